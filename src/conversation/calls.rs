//! The calls of one conversation that have begun and not yet ended, and what is known of each.

use std::collections::HashMap;

use jiff::Timestamp;

use super::context::Context;
use super::messages::Caller;
use super::numbers::{CallId, TaskNumber};
use crate::codex::launch::arguments::Interface;
use crate::codex::wire::errors::ErrorKind;
use crate::codex::wire::request::Envelope;
use crate::ledger::records::{CallRecord, RecordUpdate};
use crate::routing::edit::Edit;
use crate::routing::gates::Route;
use crate::routing::menu::Menu;
use crate::routing::pairs::CallNeeds;
use crate::routing::upstream::Rest;
use crate::terms::{CallKind, Pair, Reason, Role, Step, ThreadId, Transport};

/// The open calls of a conversation, and the little that is remembered of those that have ended.
#[derive(Default)]
pub struct Calls {
    open: HashMap<CallId, OpenCall>,
    /// The records of calls that ended before the conversation had a task, each with its number.
    early_records: Vec<(u32, CallRecord)>,
    /// Why the latest call of the user's thread failed, if that call was a compaction.
    pub failed_compaction: Option<ErrorKind>,
}

/// How far an open call has come.
pub enum OpenCall {
    /// The call waits for its project to be read, or to learn whether the conversation is private.
    AwaitingFacts(CallContext),
    /// The call waits for Jev's answer. `number` is the one that its record will have.
    AwaitingJev { call: CallContext, number: u32, offer: Offer },
    /// The call has been ordered upstream.
    Sent(SentCall),
    /// The call could not be parsed, and has been ordered upstream as it came.
    Unread { number: u32 },
}

/// What a call is, and where it stands in its conversation. It is settled as the call begins.
#[derive(Clone, Debug)]
pub struct CallContext {
    /// What the request says of itself.
    pub envelope: Envelope,
    pub caller: Caller,
    pub transport: Transport,
    /// The pair that Codex asked for, counting any change of effort that it made with an item of the input.
    pub host: Pair,
    /// The task that the call counts toward.
    pub task: TaskNumber,
    pub step: Step,
    /// The thread whose transcript follows this call. It is `None` for a call that adds nothing to a thread's history,
    /// such as a prewarm or a judge's.
    pub thread: Option<ThreadId>,
    /// Whether routing was off when the call began.
    pub off: bool,
    pub arrived: Timestamp,
}

/// The pairs that could take a call, and those of them that Jev is shown.
pub struct Offer {
    pub menu: Menu,
    /// The pairs that Jev may choose from, in the order in which it sees them.
    pub options: Vec<Pair>,
    /// What the call demands of a model, by which those pairs were admitted.
    pub needs: CallNeeds,
}

/// One sending of a call, and what its response has held so far.
pub struct SentCall {
    pub call: CallContext,
    /// The number of this sending's record.
    pub number: u32,
    pub route: Route,
    /// Whether the route's pair is the planner or the worker, in a planned task.
    pub role: Option<Role>,
    pub edit: Option<Edit>,
    pub sending: Sending,
    /// How many tools the response has called.
    pub tool_calls: u32,
    /// The names of the first of those tools.
    pub tools: Vec<String>,
    /// What was to blame for the sending before this one, if this one succeeds.
    pub suspect: Option<Suspect>,
}

/// Whether a [`SentCall`] is the first sending of its call, and if not, what is sent this time.
#[derive(Clone, Copy, PartialEq)]
pub enum Sending {
    First,
    /// The same request once more, after a fault that may pass.
    Repeat,
    /// The request as Codex made it, after our edit of it failed.
    Original,
}

/// The part of our edit that may have made a call fail. It is blamed only if the unedited request then succeeds.
#[derive(Clone)]
pub enum Suspect {
    /// The pair that we chose, and for how long it rests if it is blamed.
    Pair(Pair, Rest),
    /// The items with which we set the effort.
    EffortUpdates,
    /// Leaving the failed attempts out of a takeover's input.
    FreshStart,
}

impl Calls {
    pub fn insert(&mut self, id: CallId, call: OpenCall) {
        self.open.insert(id, call);
    }

    pub fn remove(&mut self, id: CallId) -> Option<OpenCall> {
        self.open.remove(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn shrink(&mut self) {
        self.open.shrink_to_fit();
    }

    /// The call with this id, if it has been sent.
    pub fn sent_mut(&mut self, id: CallId) -> Option<&mut SentCall> {
        match self.open.get_mut(&id)? {
            OpenCall::Sent(sent) => Some(sent),
            _ => None,
        }
    }

    /// Removes and gives the calls that wait for their project or for an inspection.
    pub fn take_awaiting_facts(&mut self) -> Vec<(CallId, CallContext)> {
        let waiting = self.open.extract_if(|_, open| matches!(open, OpenCall::AwaitingFacts(_)));
        waiting
            .filter_map(|(id, open)| match open {
                OpenCall::AwaitingFacts(call) => Some((id, call)),
                _ => None,
            })
            .collect()
    }

    /// Whether the agent or one of its sub-agents has a call open.
    pub fn has_an_agents_call(&self) -> bool {
        self.open.values().any(|open| match open {
            OpenCall::AwaitingFacts(call) | OpenCall::AwaitingJev { call, .. } => call.is_by_any_agent(),
            OpenCall::Sent(sent) => sent.call.is_by_any_agent(),
            OpenCall::Unread { .. } => false,
        })
    }

    /// Whether a call of this thread is waiting for Jev's answer.
    pub fn awaits_jev(&self, thread: &ThreadId) -> bool {
        let mut open = self.open.values();
        open.any(|open| matches!(open, OpenCall::AwaitingJev { call, .. } if call.thread.as_ref() == Some(thread)))
    }

    /// The pair that is answering this thread just now.
    pub fn pair_under_way(&self, thread: &ThreadId) -> Option<&Pair> {
        self.open.values().find_map(|open| match open {
            OpenCall::Sent(SentCall { call, route, .. })
                if call.is_by_any_agent() && call.thread.as_ref() == Some(thread) =>
            {
                Some(&route.pair)
            }
            _ => None,
        })
    }

    /// Records a call that has ended. `task` is the conversation's current one.
    ///
    /// An app-server prewarms a thread before its first turn, when the run's newest task is another thread's. The
    /// record of such a call is held back until [`Self::record_early_calls`] knows its task.
    pub fn record(&mut self, number: u32, mut record: CallRecord, task: Option<TaskNumber>, context: &mut Context<'_>) {
        let is_prewarm = record.kind == CallKind::Prewarm && record.reason != Some(Reason::Verification);
        if is_prewarm && context.rules.interface == Interface::AppServer {
            let Some(task) = task else {
                self.early_records.push((number, record));
                return;
            };
            record.task = task.0;
        }
        context.record(RecordUpdate::Call(number, record));
    }

    /// Records the calls that were held back. If no task ever came, each counts toward the one that was then newest.
    pub fn record_early_calls(&mut self, task: Option<TaskNumber>, context: &mut Context<'_>) {
        for (number, mut record) in std::mem::take(&mut self.early_records) {
            if let Some(task) = task {
                record.task = task.0;
            }
            context.record(RecordUpdate::Call(number, record));
        }
    }
}

impl CallContext {
    /// Whether the call asks for the half-price flex tier, and we may move it off that tier.
    pub fn is_on_flex(&self) -> bool {
        !self.off && self.envelope.service_tier.as_deref() == Some("flex")
    }

    /// Whether the agent makes the call, in the user's own thread.
    pub fn is_by_main_agent(&self) -> bool {
        self.caller == Caller::Codex && self.envelope.kind == CallKind::Turn
    }

    /// Whether a sub-agent makes the call.
    pub fn is_subagent(&self) -> bool {
        self.caller == Caller::Codex && self.envelope.kind == CallKind::Subagent
    }

    /// Whether the agent or one of its sub-agents makes the call.
    pub fn is_by_any_agent(&self) -> bool {
        self.is_by_main_agent() || self.is_subagent()
    }
}

impl SentCall {
    /// The first sending of a call.
    pub fn new(call: CallContext, number: u32, route: Route, edit: Option<Edit>) -> Self {
        let (sending, tools) = (Sending::First, Vec::new());
        Self { call, number, route, role: None, edit, sending, tool_calls: 0, tools, suspect: None }
    }

    /// The service tier that this sending asked for, once our edit was made.
    pub fn service_tier(&self) -> Option<&str> {
        match &self.edit {
            Some(edit) if edit.drop_service_tier => None,
            _ => self.call.envelope.service_tier.as_deref(),
        }
    }
}
