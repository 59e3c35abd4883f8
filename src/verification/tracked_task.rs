//! A [`TrackedTask`] holds the snapshot of one task's starting files, and makes checkpoints by comparing with it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;

use super::backlog::{Backlog, WorkStanding};
use super::detect::DetectedChecks;
use super::memory::TaskMemory;
use super::run_checkpoints::RunCheckpoints;
use crate::checkpoint::activity::{Activity, ActivityStatus};
use crate::checkpoint::checkpoints::{CheckpointLabel, LabelKind};
use crate::checkpoint::delta::Delta;
use crate::checkpoint::generated::is_generated;
use crate::checkpoint::take::{AtHome, Snapshot};
use crate::checkpoint::{authorship, refs};
use crate::codex::log::Excerpt;
use crate::conversation::{CheckpointToClose, ClosedCheckpoint};
use crate::platform::trace::OrLog;
use crate::terms::{TaskId, ThreadId};

/// All that verification keeps of one open task: how the project stood when the task began, and what has been learnt
/// since. [`TrackedTasks`](super::TrackedTasks) owns one for each task, and hands it to one operation at a time.
pub struct TrackedTask {
    /// The project's usual tests, as they were when the task began.
    pub detected: DetectedChecks,
    /// What the task's verifications have found so far.
    pub(super) memory: TaskMemory,
    /// The files as they were when the task began, or the reason why they were not read.
    pub(super) snapshot: Result<Snapshot, NoSnapshot>,
    pub task: TaskId,
    pub thread: ThreadId,
    /// When the snapshot began to be taken.
    pub began: Timestamp,
    /// The folders that the snapshot covers.
    pub roots: Vec<PathBuf>,
    /// Whether a tool has been started since the last checkpoint, so that files may have changed.
    needs_checkpoint: bool,
    checkpoints: Arc<RunCheckpoints>,
    pub(super) backlog: Arc<Backlog>,
    codex_home: PathBuf,
    /// How many checkpoints the task has had. Each one's id ends with its number.
    checkpoint_count: u32,
    /// Whether, at the last checkpoint, another task may have written a change that is not proven to be this one's.
    pub(super) is_shared: bool,
    /// The files of the last checkpoint, as the user is shown them.
    pub changed_files: Vec<String>,
    /// Why the last checkpoint could not be taken or stored, if it could not.
    checkpoint_trouble: Option<String>,
}

/// Why a task has no snapshot.
#[derive(Debug, thiserror::Error)]
pub enum NoSnapshot {
    /// The task runs in the home folder or above it, which by design is never snapshotted.
    #[error(transparent)]
    AtHome(AtHome),
    /// The snapshot failed or was never tried, for the reason given.
    #[error("{0}")]
    Failed(String),
}

impl TrackedTask {
    /// A start that has no snapshot yet.
    pub fn new(
        task: TaskId,
        thread: ThreadId,
        checkpoints: Arc<RunCheckpoints>,
        backlog: Arc<Backlog>,
        codex_home: PathBuf,
    ) -> Self {
        Self {
            detected: DetectedChecks::default(),
            memory: TaskMemory::default(),
            snapshot: Err(NoSnapshot::Failed("routing was off when the task began".into())),
            task,
            thread,
            began: Timestamp::now(),
            roots: Vec::new(),
            needs_checkpoint: false,
            checkpoints,
            backlog,
            codex_home,
            checkpoint_count: 0,
            is_shared: false,
            changed_files: Vec::new(),
            checkpoint_trouble: None,
        }
    }

    /// Reads what the task has changed since its start, stores that as a checkpoint, and returns it. The task gets
    /// `standing` in the backlog, or leaves the backlog if it changed nothing.
    ///
    /// `end_was_seen` is false if the turn ended unobserved, so that the user may have edited files since. A checkpoint
    /// that cannot be stored is no error here: the user is told of it when the task closes.
    pub async fn take_checkpoint(
        &mut self,
        log: &Excerpt,
        standing: WorkStanding,
        end_was_seen: bool,
    ) -> Result<Delta> {
        let snapshot = self.snapshot.as_mut().map_err(|why| anyhow!("{why}"))?;
        let mut delta = snapshot.delta().await.context("the change could not be read")?;
        self.narrow_to_own_work(&mut delta, log).await;
        self.needs_checkpoint = false;
        self.changed_files = delta.files().map(|path| path.to_string_lossy().into_owned()).collect();

        let is_only_output = delta.is_empty() && delta.edits.iter().all(|edit| is_generated(&delta.root, &edit.path));
        // Build output alone needs no checkpoint, but a later attempt that takes everything back has to be kept.
        if !is_only_output || self.checkpoint_count > 0 {
            self.checkpoint_count += 1;
            let label = CheckpointLabel {
                id: format!("{}.{}", self.task, self.checkpoint_count),
                task: self.task.clone(),
                thread: self.thread.clone(),
                root: delta.root.clone(),
                closed_at: Timestamp::now(),
                kind: LabelKind::Attempt,
                end_was_seen,
                earlier_tasks: Vec::new(),
            };
            self.checkpoint_trouble = self.checkpoints.keep(&label, &delta).err().map(|error| format!("{error:#}"));
            let kept = self.checkpoint_trouble.is_none().then_some(&*label.id);
            self.backlog.enter(&self.task, &self.thread, self.began, standing, kept);
        }
        if delta.is_empty() {
            self.backlog.remove(&self.task);
        }
        Ok(delta)
    }

    /// Takes out of a delta what is known to be the work of others, and marks what is proven to be the agent's.
    ///
    /// - A session that wrote only by patches has changed only the files that those patches name.
    /// - What another task patched meanwhile counts as part of the start, and its separate worktree is left out.
    /// - If another task used tools in the same folder, and a changed file is accounted for by neither's patches, the
    ///   folder [is shared](Self::is_shared). The verdict is then UNVERIFIED (`shared_folder`).
    async fn narrow_to_own_work(&mut self, delta: &mut Delta, log: &Excerpt) {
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

        // A task that was killed has no known end, and may have stopped long before this one began.
        others.retain(|other| other.status != ActivityStatus::Killed);
        let (in_this_folder, in_other_worktrees): (Vec<_>, Vec<_>) =
            others.iter().partition(|other| other.could_write_to(&self.roots));
        for other in in_other_worktrees {
            // If this task's worktree lies inside the other's, leaving that out would leave out this task's work too.
            if delta.root.starts_with(&other.root) {
                continue;
            }
            let branch = refs::head_at(&other.root).await.or_log("cannot tell a worktree's branch");
            authorship::leave_out_worktree(delta, &other.root, branch.as_deref());
        }
        self.is_shared =
            !in_this_folder.is_empty() && delta.edits.iter().any(|edit| edit.is_a_change() && !edit.is_proven);
        delta.seems_only_read = log.seems_only_to_read(self.began);
    }

    /// The hint that a task in the home folder has no snapshot. The user is told that once in a run, in place of a
    /// notice for each task.
    pub(super) fn home_folder_hint(&self) -> Option<String> {
        matches!(self.snapshot, Err(NoSnapshot::AtHome(_))).then(|| AtHome.to_string())
    }

    /// Records the end of the turn, and takes a last checkpoint if a tool has run since the one before. If none has,
    /// the checkpoint that was examined stands, since whatever came after it was the checks' doing.
    pub async fn close(&mut self, closing: &CheckpointToClose) -> ClosedCheckpoint {
        if self.needs_checkpoint {
            let log = Excerpt::since(self.began, &self.thread, &closing.subagents, &self.codex_home);
            if let Err(error) = self.take_checkpoint(&log, WorkStanding::Unsettled, closing.end_was_seen).await {
                self.checkpoint_trouble = Some(format!("{error:#}"));
            }
        }
        let has_trouble = self.checkpoint_trouble.is_some();
        self.checkpoints
            .with(|checkpoints| checkpoints.note_end(&self.task, has_trouble, Timestamp::now()))
            .or_log("cannot note a task's end");
        self.backlog.note_state(&self.thread, closing.backlog_state);
        let hint = self.home_folder_hint();
        let undo_is_expected = self.checkpoints.lasts() && hint.is_none();
        let notice = match self.checkpoint_trouble.take() {
            Some(why) if undo_is_expected => Some(format!("this task cannot be undone: {why}")),
            _ => None,
        };
        ClosedCheckpoint { files: self.changed_files.clone(), notice, hint }
    }

    /// Accounts for what was written while the checks ran. If no command of the agent's is still running, it was all
    /// the checks' doing, and the files that only they wrote are left out of the task's change. Returns the project's
    /// existing files that were overwritten meanwhile, apart from generated ones.
    ///
    /// Returns `None` if files changed while such a command may be running. The checks' results then do not hold, and
    /// cannot give a PASS (`still_writing`).
    pub async fn account_for_checks(&mut self, log: &Excerpt) -> Option<Vec<PathBuf>> {
        let Ok(snapshot) = &mut self.snapshot else { return Some(Vec::new()) };
        if log.may_have_a_command_running()
            && snapshot.was_written_since_delta().await.or_log("cannot tell whether files changed").unwrap_or(true)
        {
            self.take_checkpoint(log, WorkStanding::VerificationUnfinished, true)
                .await
                .or_log("cannot read the change again");
            return None;
        }
        let overwritten = snapshot.leave_out_what_checks_wrote().await.or_log("cannot tell what the checks wrote");
        Some(overwritten.unwrap_or_default())
    }

    /// Notes that a tool is about to run, so that the task needs another checkpoint, and enters the task in the
    /// backlog.
    pub(super) fn note_tool(&mut self) {
        if !self.needs_checkpoint {
            self.needs_checkpoint = true;
            self.checkpoints.with(|checkpoints| checkpoints.note_tool(&self.task)).or_log("cannot note a tool");
            self.backlog.enter(&self.task, &self.thread, self.began, WorkStanding::Unsettled, None);
        }
    }
}
