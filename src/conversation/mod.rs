//! The life of each thread, as a state machine: an event and the time go in, and effects come out.
//! Pure: no socket, file, process, lock or clock.
//!
//! [`messages`] has the events and the effects, and [`machine`] names the rule for each event. The [`registry`] finds the
//! conversation that an event belongs to. A [`call`] is placed in its [`thread`] and its [`task`]; [`situation`] gathers what the
//! gates need, [`questions`] asks Jev, and [`decision`] sends the call. [`fallback`] handles one that fails. When the turn stops,
//! [`turn_end`] has the task verified, and may send it back.

pub mod advice;
mod billing;
mod call;
mod checkpoint;
mod client;
mod context;
mod decision;
mod fallback;
mod foresight;
mod limits;
mod machine;
mod messages;
mod privacy;
mod progress;
mod questions;
mod registry;
mod rules;
mod situation;
mod stage;
mod state;
mod subagent;
mod takeover;
mod tap;
mod task;
#[cfg(test)]
mod tests;
mod thread;
mod turn_end;

#[cfg(test)]
pub use messages::Trail;
pub use messages::{
    BacklogState, CallId, Caller, ClientThread, Closed, Closing, Dispatch, Effect, Ending, Event, Examination,
    Handover, HookStep, IfUnchanged, Incoming, Inspection, Job, Order, Outcome, PrivacyContext, Project, SendBack,
    SnapshotId, SnapshotJob, Switches, TaskNumber, UsualTests,
};
pub use registry::{ConversationId, Conversations};
pub use rules::{JevVersions, Rules, Verification};
pub use tap::Tap;
