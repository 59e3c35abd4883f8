//! What a conversation asks of verification, and what it gets back.
//!
//! A task meets verification three times. A [`SnapshotJob`] has its start recorded. A [`Job`] has an attempt examined,
//! which gives a [`JobOutcome`]. A [`CheckpointToClose`] has its checkpoint closed, however the turn ended.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::numbers::{SnapshotId, TaskNumber};
use crate::codex::sandbox::Surroundings;
use crate::routing::escalation::Defect;
use crate::terms::protocol::Content;
use crate::terms::{Attempt, Check, LastLines, Pair, TaskId, ThreadId, Unverified};

/// An order about the snapshot of a task's start.
#[derive(Debug, PartialEq)]
pub enum SnapshotJob {
    /// Record the files as they are now, before the task's first tool runs.
    Take {
        id: SnapshotId,
        task: TaskId,
        thread: ThreadId,
        /// The folder that the task works in.
        folder: PathBuf,
        /// The other folders in which Codex's sandbox lets the task write.
        writable: Vec<PathBuf>,
    },
    /// Delete the snapshot, because its task has been closed for good.
    Discard(SnapshotId),
}

/// All that verification needs to know to examine one attempt at a task.
#[derive(Clone, Debug)]
pub struct Job {
    pub task: TaskNumber,
    /// The user's thread, which the task is a turn of.
    pub thread: ThreadId,
    /// The folder that the work began in, where the checks run.
    pub folder: PathBuf,
    /// The snapshot of the task's start. It is `None` if routing was off when the task began.
    pub snapshot: Option<SnapshotId>,
    /// The checks that the user named. If there are none, the project's usual tests may stand in.
    pub checks: Vec<Check>,
    pub usual_tests: UsualTests,
    /// The pair that reads the change, or `None` to go by the checks alone.
    pub judge: Option<Pair>,
    /// Whether the judge's word alone can fail the work: no stronger or unknown model took part, or the worker of a
    /// planned task made the last patch.
    pub judge_can_reject: bool,
    /// Whether this job repeats the last one with another judge, so that the checks need not run again.
    pub reuses_checks: bool,
    /// Whether an earlier task of the thread may have left work that has yet to pass.
    pub inherits_work: bool,
    pub if_unchanged: IfUnchanged,
    /// All that the user has said or accepted in this turn.
    pub request: Vec<Content>,
    /// What the user said in the thread's earlier turns, oldest first.
    pub earlier_words: Vec<Content>,
    /// What was piped to `codex exec` beside the request.
    pub piped_data: Option<Arc<str>>,
    /// The assistant's last message before the request, which may be what a "yes" agrees to.
    pub proposal: Option<Arc<str>>,
    /// The questions in the agent's last answer, without the rest of what it said. With no judge, these are only the
    /// ones in its last paragraph.
    pub closing_question: Option<String>,
    /// When the work began, which may be in an earlier task.
    pub began: Timestamp,
    /// The sub-agents that have been active since the work began.
    pub subagents: Vec<ThreadId>,
    /// The sandbox and the shell that the agent worked in, which the checks get too.
    pub surroundings: Surroundings,
}

/// Whether the project's usual test command may run, although the user never named it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UsualTests {
    /// The tests run like any check, since nobody is waiting at a terminal.
    Run,
    /// The tests run only in a sandbox and with a short time limit, since someone is waiting for them.
    RunGuarded,
    /// The tests do not run: the project is not trusted, or the user has turned detection off here.
    Withheld,
}

/// What verification does if it finds that the task changed nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IfUnchanged {
    /// Give no verdict, since the task only answered a question.
    Skip,
    /// Verify as usual, since the user demanded that, or the task has failed before.
    Verify,
    /// Have the judge say whether no change was right: the request seems to call for one, and a cheaper model than the
    /// user's may have stopped short of it. Unlike with [`Self::Verify`], passing checks alone give no PASS.
    Doubt,
}

/// What came of a [`Job`].
pub struct JobOutcome {
    /// The examination, or the reason why none took place.
    pub examination: Result<Examination, Unverified>,
    /// Advice about the user's setup, which is given only once in a run.
    pub hint: Option<String>,
    /// What the user should know about this attempt.
    pub notices: Vec<String>,
}

/// A verdict, with all that is needed to show it to the user and to send the agent back.
pub struct Examination {
    /// The verdict and its grounds, as they are recorded.
    pub attempt: Attempt,
    /// A digest of the failure, by which a repeat of it is recognised.
    pub defect: Defect,
    /// What the agent is told, if it is sent back.
    pub facts: String,
    pub handover: Handover,
    /// The end of what a failed check printed. It is shown to the user, and never stored.
    pub last_lines: LastLines,
    /// The files that the task changed.
    pub files: Vec<String>,
}

/// What a takeover is told beside the facts of the failure.
#[derive(Default)]
pub struct Handover {
    /// The failed attempts' commands and diff, which a fresh takeover gets in place of their history.
    pub failed_work: String,
    /// A paragraph that says which changes in the project are the failed attempt's, and that all others have to stay.
    pub whose_changes: String,
}

/// The order to close a task's checkpoint, because its turn is over.
#[derive(Debug, PartialEq)]
pub struct CheckpointToClose {
    pub task: TaskNumber,
    pub snapshot: SnapshotId,
    /// The sub-agents that have been active since the task began.
    pub subagents: Vec<ThreadId>,
    /// Whether we saw the turn end when it did. If we did not, the user may have edited files since.
    pub end_was_seen: bool,
    /// What the thread's work still needs after this turn.
    pub backlog_state: BacklogState,
}

/// What came of a [`CheckpointToClose`].
#[derive(Default)]
pub struct ClosedCheckpoint {
    /// The files that the task changed.
    pub files: Vec<String>,
    /// What the user should know about this checkpoint.
    pub notice: Option<String>,
    /// Advice about the user's setup, which is given only once in a run.
    pub hint: Option<String>,
}

/// What a thread's work still needs before it can be called good. The thread's next verification takes that work in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BacklogState {
    /// No work is waiting.
    #[default]
    Empty,
    /// Some work was never examined, as when the user interrupted its turn.
    NeedsVerdict,
    /// The work has failed. It is verified again only once further work has been done.
    NeedsRepair,
}

impl BacklogState {
    /// What the user is told on resuming a thread whose backlog is in this state.
    pub fn reminder(self) -> Option<&'static str> {
        match self {
            Self::Empty => None,
            Self::NeedsVerdict => Some("this chat was reopened with earlier work still unchecked"),
            Self::NeedsRepair => Some("this chat was reopened after a FAIL, with no PASS since"),
        }
    }
}
