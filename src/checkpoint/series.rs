//! Joins several tasks' deltas into one, without what the user did between them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::delta::{Delta, FileEdit, FolderEdit};

/// The changes of some tasks in one folder, joined so that they can be shown or undone in one step.
pub struct Series {
    /// The joined delta, from before the oldest task to after the newest.
    pub delta: Delta,
    /// The paths that were edited between two of the tasks in a way that cannot be separated from their work. Undoing
    /// the series loses those edits.
    pub entangled: Vec<PathBuf>,
}

impl Series {
    /// Joins these deltas, which are given newest first.
    pub fn of(deltas: impl IntoIterator<Item = Delta>) -> Self {
        let mut deltas = deltas.into_iter();
        let mut series = Self { delta: deltas.next().unwrap_or_default(), entangled: Vec::new() };
        for earlier in deltas {
            series.prepend(earlier);
        }
        series
    }

    /// Extends the series back over the task before it.
    fn prepend(&mut self, earlier: Delta) {
        let joined = &mut self.delta;
        let mut edits: BTreeMap<_, _> = joined.edits.drain(..).map(|edit| (edit.path.clone(), edit)).collect();
        for first in earlier.edits {
            // A loss outranks a later edit of its path: it is the sign that another file may be an only copy.
            if first.is_a_loss() {
                edits.remove(&first.path);
            }
            let Some(later) = edits.remove(&first.path) else {
                edits.insert(first.path.clone(), first);
                continue;
            };
            // The joined edit begins at the later task's start, with the earlier task's edit taken back by a merge.
            // That keeps what the user did between the two.
            let before = if !later.can_be_restored() || !first.can_be_restored() {
                // One of the two edits cannot be restored, so at most the later one can be taken back at this path.
                later.before.clone()
            } else if let Some(merged) = later.before.merged(&first.after, &first.before) {
                merged
            } else {
                self.entangled.push(first.path.clone());
                first.before.clone()
            };
            let both = FileEdit {
                before,
                omission: later.omission.into_iter().chain(first.omission).min(),
                is_proven: later.is_proven && first.is_proven,
                provenance: first.provenance.or(later.provenance),
                ..later
            };
            if both.before != both.after || !both.can_be_restored() {
                edits.insert(first.path, both);
            }
        }
        joined.edits = edits.into_values().collect();
        for FolderEdit { path, before, after } in earlier.folders {
            match joined.folders.iter_mut().find(|later| later.path == path) {
                Some(later) => later.before = before,
                None => joined.folders.push(FolderEdit { path, before, after }),
            }
        }
        joined.folders.retain(|folder| folder.before != folder.after);
        joined.folders.sort_by(|one, other| one.path.cmp(&other.path));
        joined.other_roots.extend(earlier.other_roots);
        joined.moved_refs.extend(earlier.moved_refs);
        joined.commits.extend(earlier.commits);
    }
}
