//! The life of each thread, as a state machine: an [`Event`] and the time go in, and [`Effect`]s come out.
//!
//! This room is pure. It opens no socket or file, starts no process and reads no clock, so whatever it needs from the
//! world it asks for with an effect, and the session brings the answer back as an event. That is why the tests can
//! play a whole task, with failures and retries, from a one-line script.
//!
//! # The parts
//!
//! A run has one [`Conversations`], which finds the [`Conversation`](state::Conversation) that an event belongs to. A
//! conversation is one thread of the user's with its sub-agents, and is made of six parts. Each owns its state:
//!
//! | Part | What it keeps |
//! |---|---|
//! | [`Threads`](threads::Threads) | Each thread's history and what it is doing, and which threads are sub-agents. |
//! | [`Task`](task::Task) | The current turn: its [`stage`], its verdicts, and the [`work`] that is to be verified. |
//! | [`Calls`](calls::Calls) | The calls that have begun and not ended. |
//! | [`Questions`](questions::Questions) | The questions put to Jev, and their answers. |
//! | [`Privacy`](privacy::Privacy) | Whether Jev may be asked at all. |
//! | [`UserChoices`](choices::UserChoices) | The settings, the mandate and the budget that hold here. |
//!
//! # The path of an event
//!
//! [`machine`] hands each event to a handler in [`call`] or [`turn`]. Only the handlers see all the parts, and calls
//! between them go one way: `machine`, then `call`, then `turn`.
//!
//! 1. A call begins. [`call`] places it in its thread and its task, and has it wait until the project has been read
//!    and its privacy is known.
//! 2. The [`Assessor`](situation::Assessor), which only reads, gathers the facts and puts them to the gates. Either a
//!    gate settles the call, or Jev is asked and [`advice`] reads its answer.
//! 3. The [`Dispatcher`](dispatch::Dispatcher) works out the edit, and orders the call sent.
//! 4. A [`ResponseTap`] reads the response into the call's record. If the call fails, [`fallback`] says what follows.
//! 5. The turn stops. [`verify`] makes a [`Job`] of its work, and [`turn`] acts on the verdict: it sends the agent
//!    back, or ends the task.
//!
//! # Words
//!
//! - A *sending* is one trip of a call to the upstream, and has its own record. We may send a call again without Codex
//!   knowing, whereas a *retry* is a new call, which Codex makes after it has seen one fail.
//! - A call is *followed* if its input and output go into its thread's transcript.
//! - To *ask ahead* is to put a question to Jev before the call that will need the answer has been made.
//! - A pair that has failed *rests*: it is not offered for a while, or for the remainder of the run.
//! - A *fresh* takeover is sent a summary of the failed attempts in place of their history.

pub mod advice;
mod call;
mod calls;
mod choices;
mod context;
mod dispatch;
mod fallback;
mod job;
mod machine;
mod messages;
mod numbers;
mod privacy;
mod questions;
mod registry;
mod situation;
mod stage;
mod state;
mod tap;
mod task;
#[cfg(test)]
mod tests;
mod threads;
mod turn;
mod verify;
mod work;

pub use context::{JevVersions, RunRules, VerificationRules};
pub use job::{
    BacklogState, CheckpointToClose, ClosedCheckpoint, Examination, Handover, IfUnchanged, Job, JobOutcome,
    SnapshotJob, UsualTests,
};
#[cfg(test)]
pub use messages::Trail;
pub use messages::{
    CallEnding, Caller, ClientThread, Dispatch, Effect, Event, HookStep, IncomingCall, Inspection, Order,
    PrivacyContext, ProjectFacts, SendBack, Switches,
};
pub use numbers::{CallId, SnapshotId, TaskNumber};
pub use registry::{ConversationId, Conversations};
pub use tap::ResponseTap;
