//! What a verification is about: this task's checkpoint, after those of the thread that were never verified.

use std::path::Path;

use anyhow::Result;

use super::baseline::Baseline;
use super::keeper::Keeper;
use crate::codex::log::Excerpt;
use crate::snapshot::change::Change;
use crate::snapshot::checkpoints::Role;
use crate::snapshot::delta::Delta;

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
}

impl Examined {
    pub fn earlier_files(&self) -> Vec<String> {
        self.earlier.iter().flat_map(Delta::files).map(|path| path.to_string_lossy().into_owned()).collect()
    }
    pub async fn read(baseline: &mut Baseline, keeper: &Keeper, log: &Excerpt, scratch: &Path) -> Result<Self> {
        // It counts as cancelled until the verification has returned.
        let own = baseline.look(log, Role::Cancelled, true).await?;
        let carried = keeper.carried(&baseline.thread, &baseline.task);
        let deltas: Vec<_> = carried.deltas.iter().chain([&own]).collect();
        let mut change = Change::of(&own.root, &deltas, scratch).await?;
        change.is_whole &= carried.is_whole;
        Ok(Self {
            is_news: !own.is_empty() || carried.labels.iter().any(|label| label.role == Role::Unexamined),
            is_shared: baseline.is_shared,
            change,
            own,
            earlier: carried.deltas,
        })
    }
}
