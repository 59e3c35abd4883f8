//! What a conversation is told, and what it asks to have done.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use crate::codex::catalog::ModelSettings;
use crate::codex::hooks::{Correction, Stop};
use crate::codex::sandbox::Surroundings;
use crate::codex::wire::errors::UpstreamError;
use crate::codex::wire::items::{LoggedTool, RawItem};
use crate::codex::wire::request::Envelope;
use crate::jev::Consultation;
use crate::ledger::records::{CallRecord, Record};
use crate::routing::deny::{Refusal, Rule};
use crate::routing::disclosure::{Disclosure, Said};
use crate::routing::edit::Edit;
use crate::routing::escalation::Defect;
use crate::routing::mandate::Pin;
use crate::routing::pairs::Exclusion;
use crate::routing::settings::Settings;
use crate::terms::protocol::{Content, State};
use crate::terms::{
    Attempt, BudgetUse, Check, LastLines, Pair, Takeover, TaskId, ThreadId, Transport, TurnId, Unverified,
};

/// One request of Codex's, however often it is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CallId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TaskNumber(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QuestionId(pub u32);

/// Named for the task that took it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SnapshotId(pub u32);

pub enum Event<'a> {
    /// The prompt on the command line, before Codex has started.
    RequestForeseen {
        request: &'a str,
        host: &'a Pair,
    },
    CallBegan {
        call: CallId,
        incoming: Incoming<'a>,
        switches: Switches,
    },
    /// A request that could not be read, and which passes as it is.
    UnreadCallBegan {
        call: CallId,
        transport: Transport,
        off: bool,
    },
    ProjectRead {
        task: TaskNumber,
        project: Project,
        off: bool,
    },
    Inspected {
        finding: Result<PrivacyContext, Refusal>,
    },
    /// Comes before each call and each verdict, if the conversation has a budget.
    BudgetUseRead(BudgetUse),
    JevAnswered {
        question: QuestionId,
        consultation: Consultation,
    },
    ItemFinished {
        call: CallId,
        item: RawItem<'a>,
    },
    CallEnded {
        call: CallId,
        ending: Box<Ending>,
    },
    /// The proxy is done with it. If it had not ended, Codex left before it was sent.
    CallDropped {
        call: CallId,
    },
    /// News from Codex's log. Even with none, it tells that the thread has a log.
    LogRead {
        thread: ThreadId,
        statuses: Vec<LoggedTool>,
        turn_is_over: bool,
        ended_turn: Option<TurnId>,
    },
    ToolsRunning {
        thread: ThreadId,
        off: bool,
    },
    TurnStopped {
        stop: Stop,
        off: bool,
    },
    /// Codex has told its client so.
    TurnCompleted {
        turn: TurnId,
    },
    /// Codex has exited.
    RunEnded,
    CheckpointClosed {
        task: TaskNumber,
        closed: Closed,
    },
    VerificationReturned {
        job: Box<Job>,
        outcome: Outcome,
    },
}

pub enum Effect {
    /// Answered by `ProjectRead`. The folders are all that the thread has worked in, in order.
    ReadProject {
        task: TaskNumber,
        /// Named if it came to us with a history.
        thread: Option<ThreadId>,
        folders: Vec<PathBuf>,
        last_words: Option<Said>,
    },
    /// Always answered by `Inspected`.
    Inspect(Box<Inspection>),
    /// Answered by `JevAnswered`.
    AskJev {
        question: QuestionId,
        state: Arc<State>,
        second_opinion: bool,
        /// Whether this is the first question about a request.
        is_first: bool,
    },
    /// For a call that has begun, or has just failed. With none, Codex gets the failure as it is.
    Order {
        call: CallId,
        order: Order,
    },
    /// Answered by `ToolsRunning`, once the end of the response has left for Codex.
    LookAhead {
        thread: ThreadId,
    },
    Snapshot(SnapshotJob),
    /// Answered by `CheckpointClosed`.
    CloseCheckpoint(Closing),
    /// No hook fires when a turn is interrupted or fails. Answered by `LogRead`, for as long as the task is at work.
    WatchLogs(TaskNumber),
    Hook(HookStep),
    /// Codex has ended the turn on an error of our making, and this is the answer that `exec` would have printed.
    AnswerForCodex(Arc<str>),
    Record(Box<Record>),
    /// For the user's eyes, with the attempt that was just recorded.
    ShowLastLines(TaskNumber, LastLines),
    /// Something that the user should know.
    Notice(String),
    /// The same, when it should not wait for the conclusion.
    Alert(String),
    /// Advice, which is given once in a run.
    Hint(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caller {
    Codex,
    Judge(TaskNumber),
}

#[derive(Clone, Copy)]
pub struct Incoming<'a> {
    pub envelope: &'a Envelope,
    /// Whole, also when only its end came over the wire.
    pub input: &'a [RawItem<'a>],
    pub transport: Transport,
    pub caller: Caller,
}

/// What the user has asked for from outside the session.
#[derive(Clone, Debug, Default)]
pub struct Switches {
    pub off: bool,
    pub pin: Option<Pin>,
    /// What is known of the thread, if an app-server's client opened it.
    pub client: Option<ClientThread>,
}

/// What a client's own requests tell of a thread, and the wire may not.
#[derive(Clone, Debug)]
pub struct ClientThread {
    pub folder: PathBuf,
    /// Whether the client has sent a model or an effort, if only the default.
    pub names_a_model: bool,
    pub is_ephemeral: bool,
    /// Its turn is the client's own errand, to name another thread, and no task of the user's.
    pub is_titling: bool,
    /// The id of the provider that Codex sends its calls to.
    pub provider: Option<String>,
}

/// What the disk says of a task's surroundings when it begins.
#[derive(Clone, Debug, Default)]
pub struct Project {
    pub folder: PathBuf,
    /// The project's checks. `None` if its file cannot be read.
    pub checks: Option<Vec<Check>>,
    /// A plan that the request names by its file.
    pub approved_plan: Option<String>,
    /// The model that the project's own config for Codex names.
    pub model: ModelSettings,
    /// The settings in the project's own files, outermost first.
    pub settings: Vec<Settings>,
    pub is_trusted: bool,
    /// What the checkpoints say of this thread's earlier work, as after a resume.
    pub backlog_state: BacklogState,
}

/// What some work still lacks. The thread's next verification takes it in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BacklogState {
    #[default]
    Empty,
    NeedsVerdict,
    /// The thread's work has failed. Only further work has it verified again.
    NeedsRepair,
}

impl BacklogState {
    pub fn reminder(self) -> Option<&'static str> {
        match self {
            Self::Empty => None,
            Self::NeedsVerdict => Some("this chat was reopened with earlier work still unchecked"),
            Self::NeedsRepair => Some("this chat was reopened after a FAIL, with no PASS since"),
        }
    }
}

/// Has a conversation been anywhere that `privacy.deny` names?
pub struct Inspection {
    pub root: ThreadId,
    /// Then its past has to be looked up too.
    pub is_resumed: bool,
    pub trails: Vec<Trail>,
    pub privacy_context: PrivacyContext,
}

/// What is new in one thread.
pub struct Trail {
    /// All that it has worked in, in order.
    pub folders: Vec<PathBuf>,
    /// Items of the conversation, as JSON.
    pub items: Vec<String>,
    pub is_only_output: bool,
}

/// What one inspection leaves for the next.
#[derive(Debug, Default)]
pub struct PrivacyContext {
    /// Every rule that the conversation has met, so that the agent cannot lift one by changing its file.
    pub rules: Vec<Rule>,
    /// Where its latest commands ran, which the paths in their output start from.
    pub workdirs: Vec<PathBuf>,
    /// Whether the thread's user messages may hold what an editor attached.
    pub is_from_editor: bool,
}

impl PrivacyContext {
    pub fn disclosure(&self) -> Option<Disclosure> {
        Disclosure::of(!self.rules.is_empty(), self.is_from_editor)
    }
}

pub enum Order {
    /// Answered by `ItemFinished` and `CallEnded`.
    Send(Box<Dispatch>),
    /// Codex gets this as the model's whole answer.
    Answer(Arc<str>),
    /// Codex gets a broken stream, which it retries.
    BreakOff,
}

/// How a call is to be sent.
#[derive(Debug)]
pub struct Dispatch {
    /// The record's number in the run.
    pub number: u32,
    /// The call's record, with all that is known before it leaves.
    pub record: CallRecord,
    pub edit: Option<Edit>,
    /// Why each configured pair that was not on offer was not.
    pub excluded: Vec<(Pair, Exclusion)>,
    /// Has to have been taken before Codex is given a tool to run.
    pub snapshot: Option<SnapshotId>,
}

pub struct Ending {
    pub record: CallRecord,
    pub fault: Option<Fault>,
}

pub struct Fault {
    pub error: UpstreamError,
    /// Codex has had part of an answer, so the request cannot be sent again unseen.
    pub after_output: bool,
}

#[derive(Debug, PartialEq)]
pub enum SnapshotJob {
    Take {
        id: SnapshotId,
        /// The ids of the task and its thread, as reports and Codex name them.
        task: TaskId,
        thread: ThreadId,
        folder: PathBuf,
        /// Where else the session may write.
        writable: Vec<PathBuf>,
    },
    Discard(SnapshotId),
}

/// A turn is over, and its checkpoint is to be closed.
#[derive(Debug, PartialEq)]
pub struct Closing {
    pub task: TaskNumber,
    pub snapshot: SnapshotId,
    /// The other threads that have had a part in it.
    pub subagents: Vec<ThreadId>,
    /// Otherwise the user may have edited files since.
    pub end_was_seen: bool,
    pub backlog_state: BacklogState,
}

#[derive(Default)]
pub struct Closed {
    pub files: Vec<String>,
    pub notice: Option<String>,
    /// Advice that is not about this task alone, and so is given once in a run.
    pub hint: Option<String>,
}

/// A FAIL, on its way back to the agent.
pub struct SendBack {
    pub task: TaskNumber,
    pub correction: Correction,
    pub takeover: Option<Takeover>,
    pub facts: String,
}

pub enum HookStep {
    /// Answered by `VerificationReturned`.
    Verify(Box<Job>),
    EndTurn(TaskNumber),
    SendBack(SendBack),
}

/// All that verification needs to know of a task.
#[derive(Clone, Debug)]
pub struct Job {
    pub task: TaskNumber,
    pub folder: PathBuf,
    /// The snapshot of the task's start. `None` if routing was off when the task began.
    pub snapshot: Option<SnapshotId>,
    /// The checks that the user named. With none, the project's usual tests may stand in.
    pub checks: Vec<Check>,
    pub usual_tests: UsualTests,
    pub judge: Option<Pair>,
    /// False if any of the work ran on a stronger model than the judge.
    pub judge_may_fail: bool,
    /// The checks have just run, and only the judge is another.
    pub reuses_checks: bool,
    /// Whether an earlier task of the thread may have left work that has yet to pass.
    pub inherits_work: bool,
    pub if_unchanged: IfUnchanged,
    pub request: Vec<Content>,
    pub earlier_words: Vec<Content>,
    pub piped_data: Option<Arc<str>>,
    /// What the assistant said last before the request.
    pub proposal: Option<Arc<str>>,
    /// What the agent asked at its end, without the rest of what it said.
    pub closing_question: Option<String>,
    /// When the work began, which may be in an earlier task.
    pub began: Timestamp,
    /// The threads that have had a part in it since.
    pub subagents: Vec<ThreadId>,
    pub surroundings: Surroundings,
    pub thread: ThreadId,
}

/// Whether the project's usual test command may run, though the user never named it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UsualTests {
    Run,
    /// Someone waits for them, so only in a sandbox, and briefly.
    RunGuarded,
    Withheld,
}

/// What is done if no change is found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IfUnchanged {
    Skip,
    Verify,
    /// The request needed one, so its absence is what is examined.
    Doubt,
}

pub struct Outcome {
    pub finding: Result<Examination, Unverified>,
    /// Unlike a notice, it is not about this task, and so is given once in a run.
    pub hint: Option<String>,
    pub notices: Vec<String>,
}

/// A verdict, with what follows from it.
pub struct Examination {
    pub attempt: Attempt,
    pub defect: Defect,
    /// What the agent is told, if it is sent back.
    pub facts: String,
    pub handover: Handover,
    pub last_lines: LastLines,
    pub files: Vec<String>,
}

/// What a takeover is told beside the facts of the failure.
#[derive(Default)]
pub struct Handover {
    /// The failed attempts' commands and diff, which a fresh takeover gets in place of their history.
    pub failed_work: String,
    /// Which changes in the project are the failed attempt's, and that all others have to stay.
    pub whose_changes: String,
}
