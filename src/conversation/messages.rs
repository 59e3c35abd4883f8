//! What a conversation is told, as an [`Event`], and what it asks to have done, as an [`Effect`].
//!
//! A field named `off` says whether routing is switched off at that moment. The user can switch it at any time, so
//! each event that may lead to a decision brings the current value.

use std::path::PathBuf;
use std::sync::Arc;

use super::job::{BacklogState, CheckpointToClose, ClosedCheckpoint, Job, JobOutcome, SnapshotJob};
use super::numbers::{CallId, QuestionId, SnapshotId, TaskNumber};
use crate::codex::catalog::ModelSettings;
use crate::codex::hooks::{Correction, StopInput};
use crate::codex::wire::errors::UpstreamError;
use crate::codex::wire::items::{LoggedOutcome, RawItem};
use crate::codex::wire::request::Envelope;
use crate::jev::Consultation;
use crate::ledger::records::{CallRecord, RecordUpdate};
use crate::routing::deny::{DenyRule, PrivacyRefusal};
use crate::routing::disclosure::{Disclosure, Said};
use crate::routing::edit::Edit;
use crate::routing::mandate::Pin;
use crate::routing::pairs::Exclusion;
use crate::routing::policy::Settings;
use crate::terms::protocol::State;
use crate::terms::{BudgetUse, Check, LastLines, Pair, TakeoverReason, ThreadId, Transport, TurnId};

/// Something that has happened, which a conversation has to know of.
pub enum Event<'a> {
    /// The prompt is known from the command line, so Jev can be asked while Codex is still starting.
    RequestForeseen { request: &'a str, host: &'a Pair },
    /// Codex has made a request, which now waits for an [`Effect::Order`].
    CallBegan { call: CallId, incoming: IncomingCall<'a>, switches: Switches },
    /// Codex has made a request that we could not parse. It passes as it is, and is only recorded.
    UnreadCallBegan { call: CallId, transport: Transport, off: bool },
    /// The answer to [`Effect::ReadProject`].
    ProjectRead { task: TaskNumber, project: ProjectFacts, off: bool },
    /// The answer to [`Effect::Inspect`].
    Inspected { finding: Result<PrivacyContext, PrivacyRefusal> },
    /// How much of the budget is used. It comes before each call and each verdict, if the conversation has a budget.
    BudgetUseRead(BudgetUse),
    /// The answer to [`Effect::AskJev`].
    JevAnswered { question: QuestionId, consultation: Consultation },
    /// The model has finished one item of its response, such as a message or a call of a tool.
    ItemFinished { call: CallId, item: RawItem<'a> },
    /// One sending of a request has ended, well or badly.
    CallEnded { call: CallId, ending: Box<CallEnding> },
    /// The proxy is done with a request. If that had not ended, Codex left before it was sent.
    CallDropped { call: CallId },
    /// Codex's log of a thread has been read. Even with no news, this tells that the thread has a log.
    LogRead {
        thread: ThreadId,
        /// How the commands and patches fared that have ended since the last reading.
        statuses: Vec<LoggedOutcome>,
        /// Whether the log shows the thread between turns.
        turn_is_over: bool,
        /// The latest turn that the log shows to have ended, if it names one.
        ended_turn: Option<TurnId>,
    },
    /// The answer to [`Effect::LookAhead`]: Codex has the response, and is running its tools.
    ToolsRunning { thread: ThreadId, off: bool },
    /// Codex has run the Stop hook, which now waits for an [`Effect::Hook`]. None follows if the turn is not the
    /// current task's, or if the task moves on meanwhile. The session then lets the turn end.
    TurnStopped { stop: StopInput, off: bool },
    /// An app-server has told its client that a turn is complete.
    TurnCompleted { turn: TurnId },
    /// Codex has exited.
    RunEnded,
    /// The answer to [`Effect::CloseCheckpoint`].
    CheckpointClosed { task: TaskNumber, closed: ClosedCheckpoint },
    /// The answer to [`HookStep::Verify`].
    VerificationReturned { job: Box<Job>, outcome: JobOutcome },
}

/// Something that a conversation cannot do itself, and asks the session to do.
pub enum Effect {
    /// Read a new task's project from the disk, and answer with [`Event::ProjectRead`].
    ReadProject {
        task: TaskNumber,
        /// The thread, if it came to us with a history. Its backlog then has to be looked up.
        thread: Option<ThreadId>,
        /// Every folder that the thread has worked in, in order.
        folders: Vec<PathBuf>,
        /// The end of the request, which may name the file of an approved plan.
        last_words: Option<Said>,
    },
    /// Hold what the conversation has touched against `privacy.deny`. [`Event::Inspected`] must always follow, because
    /// calls wait for it.
    Inspect(Box<Inspection>),
    /// Put a question to Jev, and answer with [`Event::JevAnswered`].
    AskJev {
        question: QuestionId,
        state: Arc<State>,
        /// Whether it goes to the version of Jev that is asked for comparison only.
        second_opinion: bool,
        /// Whether this is the first question about a request. Jev is then also asked if that calls for a change.
        is_first: bool,
    },
    /// Tell the proxy what to do with a call that has begun or has just failed. If a failure leads to no order, Codex
    /// gets that failure as it is.
    Order { call: CallId, order: Order },
    /// Answer with [`Event::ToolsRunning`] once the end of the response has left for Codex, so that asking Jev ahead
    /// does not delay it.
    LookAhead { thread: ThreadId },
    /// Take or discard the snapshot of a task's start.
    Snapshot(SnapshotJob),
    /// Close a task's checkpoint, and answer with [`Event::CheckpointClosed`].
    CloseCheckpoint(CheckpointToClose),
    /// Send [`Event::LogRead`] from time to time, while the task's checkpoint is open. No hook fires when a turn is
    /// interrupted or fails, so only Codex's log tells of that.
    WatchLogs(TaskNumber),
    /// Take the next step for the Stop hook that is waiting.
    Hook(HookStep),
    /// Print the answer that `exec` would have printed, had Codex not ended the turn on an error of our making.
    AnswerForCodex(Arc<str>),
    /// Store a record.
    Record(Box<RecordUpdate>),
    /// Show the user the end of a failed check's output, with the attempt that was just recorded.
    KeepLastLines(TaskNumber, LastLines),
    /// Tell the user something later, with the summary of the task or the run.
    Notice(String),
    /// Tell the user something at once, because it should not wait for the summary.
    Alert(String),
    /// Give the user a piece of advice, unless this run has given it already.
    Hint(String),
}

/// A request that has reached the proxy, as far as routing needs to know it.
#[derive(Clone, Copy)]
pub struct IncomingCall<'a> {
    pub envelope: &'a Envelope,
    /// The request's whole input, also when only its end came over the wire.
    pub input: &'a [RawItem<'a>],
    pub transport: Transport,
    pub caller: Caller,
}

/// Which program made a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caller {
    /// The Codex that the user works in.
    Codex,
    /// The Codex that we started to judge this task.
    Judge(TaskNumber),
}

/// What reaches a call by other ways than its request, as it stands when the call begins: the user's `off` and `pin`,
/// and what an app-server's client has said of the thread.
#[derive(Clone, Debug, Default)]
pub struct Switches {
    /// Whether routing is off, by `--off` or by `route-codex off`.
    pub off: bool,
    /// A `route-codex pin` or `unpin` that no call has taken up yet.
    pub pin: Option<Pin>,
    /// What is known of the thread, if an app-server's client opened it.
    pub client: Option<ClientThread>,
}

/// What the requests of an app-server's client, such as an editor, tell of a thread. The wire may not show it.
#[derive(Clone, Debug)]
pub struct ClientThread {
    /// The folder that the client opened the thread in.
    pub folder: PathBuf,
    /// Whether the client has sent a model or an effort, even if only the default one.
    pub names_a_model: bool,
    /// Whether Codex keeps no log of the thread.
    pub is_ephemeral: bool,
    /// Whether the thread's turn only makes up a title for another thread, and so is no task of the user's.
    pub is_titling: bool,
    /// The id of the provider that Codex sends the thread's calls to.
    pub provider: Option<String>,
}

/// What the disk says of a task's project when the task begins.
#[derive(Clone, Debug, Default)]
pub struct ProjectFacts {
    /// The folder that the task works in.
    pub folder: PathBuf,
    /// The checks in the project's own file. It is `None` if that file cannot be read.
    pub checks: Option<Vec<Check>>,
    /// The text of a plan that the request names by its file.
    pub approved_plan: Option<String>,
    /// The model that the project's own config for Codex names.
    pub model: ModelSettings,
    /// The settings in the project's own files, outermost first.
    pub settings: Vec<Settings>,
    /// Whether the user has told Codex to trust the project.
    pub is_trusted: bool,
    /// What the checkpoints say of this thread's earlier work, as after a resume.
    pub backlog_state: BacklogState,
}

/// The question whether a conversation has been anywhere that `privacy.deny` covers.
pub struct Inspection {
    /// The user's thread.
    pub root: ThreadId,
    /// Whether the thread's past has to be inspected too, because it was resumed or the rules were replaced.
    pub includes_past: bool,
    /// What the conversation has done since the last inspection.
    pub trails: Vec<Trail>,
    pub privacy_context: PrivacyContext,
}

/// A stretch of one thread's history that has yet to be inspected.
pub struct Trail {
    /// Every folder that the thread has worked in, in order.
    pub folders: Vec<PathBuf>,
    /// The new items of its history, as JSON.
    pub items: Vec<String>,
    /// Whether all those items are the output of tools, which Jev is never shown.
    pub is_only_output: bool,
}

/// What the inspections of a conversation have learnt while finding nothing denied. Each hands it on to the next, and
/// it decides how much Jev is shown.
#[derive(Debug, Default)]
pub struct PrivacyContext {
    /// Every rule of `privacy.deny` that has been in force where the conversation went. The rules are kept so that the
    /// agent cannot lift one by editing its file.
    pub rules: Vec<DenyRule>,
    /// The folders that the latest commands ran in, from which relative paths in their output start.
    pub workdirs: Vec<PathBuf>,
    /// Whether the thread's user messages may hold what an editor attached.
    pub is_from_editor: bool,
}

impl PrivacyContext {
    /// How much Jev may be shown, or `None` if it may not be asked.
    pub fn disclosure(&self) -> Option<Disclosure> {
        Disclosure::of(!self.rules.is_empty(), self.is_from_editor)
    }
}

/// What the proxy is to do with a request.
pub enum Order {
    /// Send the request upstream, and report with [`Event::ItemFinished`] and [`Event::CallEnded`].
    Send(Box<Dispatch>),
    /// Send nothing, and give Codex this text as the model's whole answer.
    Answer(Arc<str>),
    /// Give Codex a broken stream, which makes it retry.
    BreakOff,
}

/// How a request is to be sent upstream.
#[derive(Debug)]
pub struct Dispatch {
    /// The number of this sending's record in the run.
    pub number: u32,
    /// The record, with all that is known before the request leaves.
    pub record: CallRecord,
    /// What to change in the request, or `None` to send it as it came.
    pub edit: Option<Edit>,
    /// The configured pairs that were not on offer, each with the reason. They are only logged.
    pub excluded: Vec<(Pair, Exclusion)>,
    /// The snapshot that has to be complete before Codex is given a tool to run.
    pub snapshot: Option<SnapshotId>,
}

/// How one sending of a request ended.
pub struct CallEnding {
    /// The record from the [`Dispatch`], with what the response has added to it.
    pub record: CallRecord,
    /// What went wrong, if the upstream failed.
    pub fault: Option<CallFault>,
}

/// A failure of the upstream, and how far the response had come.
pub struct CallFault {
    pub error: UpstreamError,
    /// Whether Codex has had part of an answer. The request then cannot be sent again without Codex noticing.
    pub after_output: bool,
}

/// What happens next while the Stop hook waits for its reply.
pub enum HookStep {
    /// Run this job, and answer with [`Event::VerificationReturned`].
    Verify(Box<Job>),
    /// Let the turn end.
    EndTurn(TaskNumber),
    /// Have Codex go on with the turn, because the work failed.
    SendBack(SendBack),
}

/// A FAIL, on its way back to the agent.
pub struct SendBack {
    pub task: TaskNumber,
    pub correction: Correction,
    /// Why the next attempt is a takeover, if it is one.
    pub takeover: Option<TakeoverReason>,
    /// What the agent is told of the failure.
    pub facts: String,
}
