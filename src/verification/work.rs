//! What a verification is about: this task's checkpoint, after those of the thread that were never verified.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::backlog::WorkStanding;
use super::task_start::TaskStart;
use crate::checkpoint::change::Change;
use crate::checkpoint::delta::Delta;
use crate::codex::log::Excerpt;
use crate::conversation::Job;

/// The work that one verification is about.
pub struct Examined {
    pub change: Change,
    /// What this task itself has changed.
    pub own: Delta,
    /// The deltas of the earlier tasks, oldest first.
    pub earlier: Vec<Delta>,
    /// False if the user has cancelled the verification of all of it before.
    pub is_news: bool,
    /// Whether another task of ours may have made a part of it.
    pub is_shared: bool,
    /// Whether some of the earlier work has failed.
    pub follows_a_fail: bool,
    /// When the oldest of it began.
    pub began: Timestamp,
}

impl Examined {
    pub fn earlier_files(&self) -> Vec<String> {
        self.earlier.iter().flat_map(Delta::files).map(|path| path.to_string_lossy().into_owned()).collect()
    }

    /// All of it, oldest first.
    pub fn deltas(&self) -> Vec<&Delta> {
        self.earlier.iter().chain([&self.own]).collect()
    }

    pub async fn read(start: &mut TaskStart, job: &Job, log: &Excerpt, scratch: &Path) -> Result<Self> {
        // It counts as cancelled until the verification has returned.
        let own = start.look(log, WorkStanding::Cancelled, true).await?;
        let carried = start.backlog.carried(&start.thread, &start.task, job.inherits_work);
        let deltas: Vec<_> = carried.deltas.iter().chain([&own]).collect();
        let mut change = Change::of(&own.root, &deltas, scratch).await?;
        change.is_whole &= carried.is_whole;
        Ok(Self {
            is_news: !own.is_empty() || carried.standings.contains(&WorkStanding::Unexamined),
            follows_a_fail: carried.standings.contains(&WorkStanding::Failed),
            began: carried.began.unwrap_or(start.began),
            is_shared: start.is_shared,
            change,
            own,
            earlier: carried.deltas,
        })
    }
}
