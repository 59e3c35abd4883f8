//! One of Codex's threads, and the calls that it makes.

use jiff::Timestamp;

use super::messages::{Caller, TaskId};
use crate::codex::request::Envelope;
use crate::routing::edit::{Edit, Editor};
use crate::routing::gates::Route;
use crate::routing::pairs::Menu;
use crate::routing::transcript::Transcript;
use crate::terms::{CallKind, Pair, Step, Transport};

#[derive(Default)]
pub struct Thread {
    pub transcript: Transcript,
    pub editor: Editor,
    /// What the last call that the upstream took on ran on.
    pub current: Option<Pair>,
    /// The pair that Codex opened it on, until its first turn has been heard of.
    pub opening: Opening,
    pub activity: Activity,
    /// The turn that its latest call served, and the task that the call counted toward.
    pub serving: Option<(String, TaskId)>,
    pub last_active: Timestamp,
}

#[derive(Default)]
pub enum Opening {
    #[default]
    Unseen,
    Prewarmed(Pair),
    InUse,
}

#[derive(Default)]
pub enum Activity {
    #[default]
    Idle,
    /// A call has not completed. A retry takes up its decision.
    Calling { route: Route, step: Step },
    /// This call asked for tools, and the next will bring their results.
    RunningTools(Box<Place>),
}

/// Where a call stands in its conversation.
#[derive(Clone, Debug)]
pub struct Place {
    pub envelope: Envelope,
    pub caller: Caller,
    pub transport: Transport,
    pub host: Pair,
    pub task: TaskId,
    pub step: Step,
    /// Set for a call whose transcript we follow.
    pub thread: Option<String>,
    pub off: bool,
    pub arrived: Timestamp,
}

impl Place {
    pub fn is_turn(&self) -> bool {
        self.caller == Caller::Codex && self.envelope.kind == CallKind::Turn
    }

    /// Whether the agent or one of its sub-agents makes it.
    pub fn is_work(&self) -> bool {
        self.caller == Caller::Codex && matches!(self.envelope.kind, CallKind::Turn | CallKind::Subagent)
    }
}

pub enum Call {
    AwaitingProject(Place),
    AwaitingJev { place: Place, number: u32, offer: Offer },
    Sent(Sent),
    Unread { number: u32 },
}

/// The pairs that could take a call, and those of them that Jev is shown.
pub struct Offer {
    pub menu: Menu,
    pub options: Vec<Pair>,
}

pub struct Sent {
    pub place: Place,
    pub number: u32,
    pub route: Route,
    pub edit: Option<Edit>,
    pub tool_calls: u32,
    /// What was to blame for the attempt before this one, if this one succeeds.
    pub suspect: Option<Suspect>,
}

pub enum Suspect {
    Pair(Pair),
    EffortUpdates,
}
