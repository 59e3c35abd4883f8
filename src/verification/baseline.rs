//! One task's snapshot, and the checkpoints that are made from it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;

use super::detect::Detected;
use super::keeper::Keeper;
use super::memory::Memory;

use crate::codex::log::Excerpt;
use crate::conversation::{Closed, Closing, Debt};
use crate::snapshot::authorship;
use crate::snapshot::checkpoints::{Label, Role};
use crate::snapshot::delta::Delta;
use crate::snapshot::generated::is_generated;
use crate::snapshot::take::Snapshot;

pub struct Baseline {
    pub detected: Detected,
    pub(super) memory: Memory,
    /// Or why there is none.
    pub(super) snapshot: Result<Snapshot, String>,
    /// Their ids.
    pub task: String,
    pub thread: String,
    pub began: Timestamp,
    pub roots: Vec<PathBuf>,
    /// Whether a tool has been started since the last look.
    pub(super) is_stale: bool,
    pub(super) keeper: Arc<Keeper>,
    attempts: u32,
    /// Of the last checkpoint, as the user is shown them.
    pub files: Vec<String>,
    /// Why that is not kept.
    pub trouble: Option<String>,
}

impl Baseline {
    pub fn new(task: String, thread: String, keeper: Arc<Keeper>) -> Self {
        Self {
            detected: Detected::default(),
            memory: Memory::default(),
            snapshot: Err("routing was off when the task began".into()),
            task,
            thread,
            began: Timestamp::now(),
            roots: Vec::new(),
            is_stale: false,
            keeper,
            attempts: 0,
            files: Vec::new(),
            trouble: None,
        }
    }

    /// Closes the checkpoint of an attempt that has ended, and gives it.
    pub async fn look(&mut self, log: &Excerpt, role: Role, end_was_seen: bool) -> Result<Delta> {
        let snapshot = self.snapshot.as_mut().map_err(|why| anyhow!("{why}"))?;
        let mut delta = snapshot.delta().await.context("the change could not be read")?;
        authorship::prove(&mut delta, log.patches_since(self.began));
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
                role: if delta.is_empty() { Role::Settled } else { role },
                end_was_seen,
            };
            let _ = self.keeper.with(|checkpoints| checkpoints.set_role(&self.task, Role::Settled));
            self.trouble = self.keeper.keep(&label, &delta).err().map(|error| format!("{error:#}"));
        }
        Ok(delta)
    }

    /// The turn is over. If it has just been examined, that look stands, since what came after was the checks' doing.
    pub async fn close(&mut self, closing: &Closing, codex_home: &Path) -> Closed {
        if self.is_stale {
            let log = Excerpt::since(self.began, &self.thread, &closing.subagents, codex_home);
            let role = if closing.debt == Debt::None { Role::Settled } else { Role::Unexamined };
            if let Err(error) = self.look(&log, role, closing.end_was_seen).await {
                self.trouble = Some(format!("{error:#}"));
            }
        }
        self.keeper.note_end(&self.task, &self.thread, self.trouble.is_some());
        self.keeper.note_debt(&self.thread, closing.debt);
        let trouble = self.trouble.take().filter(|_| self.keeper.lasts());
        let notice = trouble.map(|why| format!("this task cannot be undone: {why}"));
        Closed { files: self.files.clone(), notice }
    }

    /// Takes in what was written while the checks ran, and says whether their results still hold. With no command of
    /// the agent's at large, it was all the checks' doing.
    pub async fn account_for_checks(&mut self, log: &Excerpt) -> bool {
        let Ok(snapshot) = &mut self.snapshot else { return true };
        if log.may_have_a_command_running() && snapshot.has_moved_on().await.unwrap_or(true) {
            let _ = self.look(log, Role::Cancelled, true).await;
            return false;
        }
        let _ = snapshot.leave_out_what_checks_wrote().await;
        true
    }

    /// Writes the starting files of the main root into a scratch folder, and gives that root's place there.
    /// What git ignores is not among them.
    pub async fn write_start(&self, earlier: &[Delta], into: &Path) -> Result<PathBuf> {
        let snapshot = self.snapshot.as_ref().map_err(|why| anyhow!("{why}"))?;
        snapshot.write_start(earlier, into).await.context("the starting files could not be written")
    }
}
