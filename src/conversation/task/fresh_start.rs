//! A takeover that leaves the failed attempts behind.

use std::sync::Arc;

use super::{FreshStart, Task};
use crate::conversation::context::Context;
use crate::conversation::messages::SnapshotId;
use crate::terms::TakeoverFiles;

impl Task {
    /// From now on, the takeover's calls get this in place of the failed attempts.
    pub fn start_afresh(&mut self, handover: String) {
        self.fresh_start = Some(FreshStart { handover: handover.into(), is_under_way: false });
    }

    pub fn handover(&self) -> Option<Arc<str>> {
        Some(self.fresh_start.as_ref()?.handover.clone())
    }

    /// The snapshot to rewind to, unless the user chose a model that did some of the work.
    pub fn start_to_rewind_to(&self) -> Option<SnapshotId> {
        self.snapshot.filter(|_| !self.has_chosen_work)
    }

    pub fn note_takeover_files(&mut self, files: TakeoverFiles, context: &mut Context<'_>) {
        self.history.takeover_files = Some(files);
        self.save(context);
    }

    pub(super) fn note_takeover_runs(&mut self, does: bool) {
        if let Some(start) = &mut self.fresh_start {
            start.is_under_way = does;
        }
    }

    /// Whether the answer on screen describes work that was taken away for a takeover which has come to nothing.
    pub fn was_rewound_in_vain(&self) -> bool {
        self.history.takeover_files == Some(TakeoverFiles::Rewound)
            && self.fresh_start.as_ref().is_some_and(|start| !start.is_under_way)
    }
}
