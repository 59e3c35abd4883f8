//! The life of each thread, as a state machine: an event and the time go in, and effects come out.
//! Pure: no socket, file, process, lock or clock.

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
    Bearings, CallId, Caller, ClientThread, Closed, Closing, Debt, Dispatch, Effect, Ending, Event, Examination,
    Handover, HookStep, IfUnchanged, Incoming, Inspection, Job, Order, Outcome, Project, SendBack, SnapshotId,
    SnapshotJob, Switches, TaskId, UsualTests,
};
pub use registry::{ConversationId, Conversations};
pub use rules::{JevVersions, Rules, Verification};
pub use tap::Tap;
