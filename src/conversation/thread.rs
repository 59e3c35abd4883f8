//! One of Codex's threads, and the calls that it makes.

use std::sync::Arc;

use jiff::Timestamp;

use super::messages::{Caller, TaskNumber};
use crate::codex::wire::request::Envelope;
use crate::routing::edit::{Edit, Editor};
use crate::routing::gates::Route;
use crate::routing::menu::Menu;
use crate::routing::transcript::Transcript;
use crate::routing::upstream::Rest;
use crate::terms::{CallKind, Pair, Role, Step, ThreadId, Transport, TurnId};

#[derive(Default)]
pub struct Thread {
    pub transcript: Transcript,
    pub editor: Editor,
    /// What the last call that the upstream took on ran on.
    pub current: Option<Pair>,
    pub host: Option<Pair>,
    pub last_answer: Option<Arc<str>>,
    /// The pair that Codex opened it on, until its first turn has been heard of.
    pub opening: Opening,
    /// How a sub-agent came by its model, once that is known.
    pub origin: Option<Origin>,
    /// What other agents call a sub-agent, such as `/root/scout`.
    pub agent_path: Option<String>,
    pub activity: ThreadActivity,
    /// Another agent has interrupted it, and it has begun no call since. One that was open then may still complete.
    pub is_interrupted: bool,
    /// The turn's last call, which its next will be much like.
    pub last_turn_call: Option<Box<CallContext>>,
    /// The turn that its latest call served, and the task that the call counted toward.
    pub serving: Option<(TurnId, TaskNumber)>,
    pub last_active: Timestamp,
}

impl Thread {
    /// A retry goes on counting the failures before it.
    pub fn note_decision(&mut self, route: &Route, step: Step) {
        match &mut self.activity {
            ThreadActivity::Calling(unfinished) => unfinished.route = route.clone(),
            _ => {
                let first = Unfinished { route: route.clone(), step, failures: 0, sign_in_failures: 0, suspect: None };
                self.activity = ThreadActivity::Calling(first);
            }
        }
    }
}

#[derive(Default)]
pub enum Opening {
    #[default]
    Unseen,
    Prewarmed(Pair),
    InUse,
}

/// How a sub-agent came by its model.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Inherited,
    Named,
}

#[derive(Default)]
pub enum ThreadActivity {
    #[default]
    Idle,
    Calling(Unfinished),
    /// This call asked for tools, and the next will bring their results.
    RunningTools(Box<CallContext>),
}

/// A call that has not completed. Codex's retry takes up its decision.
pub struct Unfinished {
    pub route: Route,
    pub step: Step,
    /// How many of the call's failures Codex has seen.
    pub failures: u8,
    pub sign_in_failures: u8,
    pub suspect: Option<Suspect>,
}

/// Where a call stands in its conversation.
#[derive(Clone, Debug)]
pub struct CallContext {
    pub envelope: Envelope,
    pub caller: Caller,
    pub transport: Transport,
    pub host: Pair,
    pub task: TaskNumber,
    pub step: Step,
    /// Set for a call whose transcript we follow.
    pub thread: Option<ThreadId>,
    pub off: bool,
    pub arrived: Timestamp,
}

impl CallContext {
    /// Whether it asks for the half-price tier, and is ours to move off it.
    pub fn is_on_flex(&self) -> bool {
        !self.off && self.envelope.service_tier.as_deref() == Some("flex")
    }

    pub fn is_turn(&self) -> bool {
        self.caller == Caller::Codex && self.envelope.kind == CallKind::Turn
    }

    /// Whether the agent or one of its sub-agents makes it.
    pub fn is_work(&self) -> bool {
        self.caller == Caller::Codex && matches!(self.envelope.kind, CallKind::Turn | CallKind::Subagent)
    }
}

pub enum OpenCall {
    /// For the project's checks, or to learn whether the conversation is private.
    AwaitingProject(CallContext),
    AwaitingJev {
        place: CallContext,
        number: u32,
        offer: Offer,
    },
    Sent(Sent),
    Unread {
        number: u32,
    },
}

impl OpenCall {
    pub fn is_work(&self) -> bool {
        match self {
            Self::AwaitingProject(place) | Self::AwaitingJev { place, .. } | Self::Sent(Sent { place, .. }) => {
                place.is_work()
            }
            Self::Unread { .. } => false,
        }
    }
}

/// The pairs that could take a call, and those of them that Jev is shown.
pub struct Offer {
    pub menu: Menu,
    pub options: Vec<Pair>,
}

pub struct Sent {
    pub place: CallContext,
    pub number: u32,
    pub route: Route,
    pub role: Option<Role>,
    pub edit: Option<Edit>,
    pub attempt: Try,
    pub tool_calls: u32,
    pub tools: Vec<String>,
    /// What was to blame for the attempt before this one, if this one succeeds.
    pub suspect: Option<Suspect>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Try {
    First,
    /// The same request once more.
    Second,
    /// The request is sent as Codex made it.
    Original,
}

#[derive(Clone)]
pub enum Suspect {
    Pair(Pair, Rest),
    EffortUpdates,
    FreshStart,
}
