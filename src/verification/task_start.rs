//! One task's snapshot, and the checkpoints that are made from it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;

use super::backlog::{Backlog, WorkStanding};
use super::detect::Detected;
use super::memory::Memory;
use super::run_checkpoints::RunCheckpoints;
use crate::checkpoint::activity::{Activity, ActivityStatus};
use crate::checkpoint::checkpoints::{Label, LabelKind};
use crate::checkpoint::delta::Delta;
use crate::checkpoint::generated::is_generated;
use crate::checkpoint::take::{AtHome, Snapshot};
use crate::checkpoint::{authorship, refs};
use crate::codex::log::Excerpt;
use crate::conversation::{Closed, Closing};
use crate::platform::trace::OrLog;
use crate::terms::{TaskId, ThreadId};

pub struct TaskStart {
    pub detected: Detected,
    pub(super) memory: Memory,
    /// The files as they were when the task began, or the reason why they were not read.
    pub(super) snapshot: Result<Snapshot, NoSnapshot>,
    /// The ids of the task and of its thread.
    pub task: TaskId,
    pub thread: ThreadId,
    pub began: Timestamp,
    pub roots: Vec<PathBuf>,
    /// Whether a tool has been started since the last look.
    is_stale: bool,
    checkpoints: Arc<RunCheckpoints>,
    pub(super) backlog: Arc<Backlog>,
    codex_home: PathBuf,
    attempts: u32,
    /// Whether, at the last look, another task may have written what this one is not proven to have.
    pub(super) is_shared: bool,
    /// The files of the last checkpoint, as the user is shown them.
    pub files: Vec<String>,
    /// Why that is not kept.
    pub trouble: Option<String>,
}

/// Why a task has no snapshot.
#[derive(Debug, thiserror::Error)]
pub enum NoSnapshot {
    /// This is by design, and is said once in a run.
    #[error(transparent)]
    AtHome(AtHome),
    #[error("{0}")]
    Failed(String),
}

impl TaskStart {
    pub fn new(
        task: TaskId,
        thread: ThreadId,
        checkpoints: Arc<RunCheckpoints>,
        backlog: Arc<Backlog>,
        codex_home: PathBuf,
    ) -> Self {
        Self {
            detected: Detected::default(),
            memory: Memory::default(),
            snapshot: Err(NoSnapshot::Failed("routing was off when the task began".into())),
            task,
            thread,
            began: Timestamp::now(),
            roots: Vec::new(),
            is_stale: false,
            checkpoints,
            backlog,
            codex_home,
            attempts: 0,
            is_shared: false,
            files: Vec::new(),
            trouble: None,
        }
    }

    /// Closes the checkpoint of an attempt that has ended, and gives it.
    pub async fn look(&mut self, log: &Excerpt, standing: WorkStanding, end_was_seen: bool) -> Result<Delta> {
        let snapshot = self.snapshot.as_mut().map_err(|why| anyhow!("{why}"))?;
        let mut delta = snapshot.delta().await.context("the change could not be read")?;
        self.keep_own_work(&mut delta, log).await;
        self.is_stale = false;
        self.files = delta.files().map(|path| path.to_string_lossy().into_owned()).collect();

        let is_only_output = delta.is_empty() && delta.edits.iter().all(|edit| is_generated(&delta.root, &edit.path));
        // A later attempt that takes everything back has to be kept too.
        if !is_only_output || self.attempts > 0 {
            self.attempts += 1;
            let label = Label {
                id: format!("{}.{}", self.task, self.attempts),
                task: self.task.clone(),
                thread: self.thread.clone(),
                root: delta.root.clone(),
                closed_at: Timestamp::now(),
                kind: LabelKind::Attempt,
                end_was_seen,
                earlier_tasks: Vec::new(),
            };
            self.trouble = self.checkpoints.keep(&label, &delta).err().map(|error| format!("{error:#}"));
            let kept = self.trouble.is_none().then_some(&*label.id);
            self.backlog.enter(&self.task, &self.thread, self.began, standing, kept);
        }
        if delta.is_empty() {
            self.backlog.remove(&self.task);
        }
        Ok(delta)
    }

    /// Takes out of a delta what is known to be the work of others, and marks what is proven to be the agent's.
    async fn keep_own_work(&mut self, delta: &mut Delta, log: &Excerpt) {
        let own_patches = log.patches_since(self.began);
        if log.wrote_only_by_patches(self.began) {
            authorship::keep_only_patched(delta, &own_patches);
        }
        let mut others =
            if delta.is_empty() { Vec::new() } else { self.checkpoints.others_at_work(&self.thread, self.began) };
        let is_near = |other: &Activity| {
            self.roots.iter().any(|root| other.root.starts_with(root) || root.starts_with(&other.root))
        };
        others.retain(is_near);
        let threads: BTreeSet<_> = others.iter().filter_map(|other| other.thread.clone()).collect();
        if !threads.is_empty() {
            for theirs in Excerpt::of_families(self.began, &Vec::from_iter(threads), &self.codex_home) {
                authorship::leave_out_patches_of_another(delta, &theirs.patches_since(self.began));
            }
        }
        authorship::prove(delta, &own_patches);

        // A task that was killed may have been so long ago.
        others.retain(|other| other.status != ActivityStatus::Killed);
        let (beside, apart): (Vec<_>, Vec<_>) = others.iter().partition(|other| other.could_write_to(&self.roots));
        for other in apart.iter().filter(|other| !delta.root.starts_with(&other.root)).collect::<Vec<_>>() {
            let branch = refs::head_at(&other.root).await.or_log("cannot tell a worktree's branch");
            authorship::leave_out_worktree(delta, &other.root, branch.as_deref());
        }
        self.is_shared = !beside.is_empty() && delta.edits.iter().any(|edit| edit.is_a_change() && !edit.is_proven);
        delta.seems_only_read = log.seems_only_to_read(self.began);
    }

    /// What the user is told once in a run, in place of a notice for each task.
    pub(super) fn hint(&self) -> Option<String> {
        matches!(self.snapshot, Err(NoSnapshot::AtHome(_))).then(|| AtHome.to_string())
    }

    /// The turn is over. If it has just been examined, that look stands, since what came after was the checks' doing.
    pub async fn close(&mut self, closing: &Closing) -> Closed {
        if self.is_stale {
            let log = Excerpt::since(self.began, &self.thread, &closing.subagents, &self.codex_home);
            if let Err(error) = self.look(&log, WorkStanding::Unexamined, closing.end_was_seen).await {
                self.trouble = Some(format!("{error:#}"));
            }
        }
        let ended = self
            .checkpoints
            .with(|checkpoints| checkpoints.note_end(&self.task, self.trouble.is_some(), Timestamp::now()));
        ended.or_log("cannot note a task's end");
        self.backlog.note_state(&self.thread, closing.backlog_state);
        let hint = self.hint();
        let trouble = self.trouble.take().filter(|_| self.checkpoints.lasts() && hint.is_none());
        let notice = trouble.map(|why| format!("this task cannot be undone: {why}"));
        Closed { files: self.files.clone(), notice, hint }
    }

    /// Takes in what was written while the checks ran, and gives the project's own files among that. With no command of the
    /// agent's at large, it was all the checks' doing. `None` if one may have written, so that their results do not hold.
    pub async fn account_for_checks(&mut self, log: &Excerpt) -> Option<Vec<PathBuf>> {
        let Ok(snapshot) = &mut self.snapshot else { return Some(Vec::new()) };
        if log.may_have_a_command_running() && snapshot.has_moved_on().await.unwrap_or(true) {
            self.look(log, WorkStanding::Cancelled, true).await.or_log("cannot read the change again");
            return None;
        }
        Some(
            snapshot
                .leave_out_what_checks_wrote()
                .await
                .or_log("cannot tell what the checks wrote")
                .unwrap_or_default(),
        )
    }

    /// Notes that a tool is about to run, and so may change files that only a later look can tell.
    pub(super) fn note_tool(&mut self) {
        if !std::mem::replace(&mut self.is_stale, true) {
            self.checkpoints.with(|checkpoints| checkpoints.note_tool(&self.task)).or_log("cannot note a tool");
            self.backlog.enter(&self.task, &self.thread, self.began, WorkStanding::Unexamined, None);
        }
    }
}
