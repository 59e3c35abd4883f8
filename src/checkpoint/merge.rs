//! Making a change to a file that has meanwhile changed in another way.

use anyhow::Result;

use super::content::{FileContent, FileState, Kind};
use super::git;
use crate::platform::files;
use crate::platform::trace::OrLog;

impl FileState {
    /// This state, with the change from `base` to `changed` made to it too. `None` if the two do not merge cleanly.
    /// It blocks.
    pub fn merged(&self, base: &Self, changed: &Self) -> Option<Self> {
        if self == base || self == changed {
            return Some(changed.clone());
        }
        let [ours, base, theirs] = [self.known()?, base.known()?, changed.known()?];
        let is_text = |content: &FileContent| content.kind == Kind::File && !content.bytes.contains(&0);
        let bytes = if ours.bytes == base.bytes && ours.kind == base.kind && base.kind == theirs.kind {
            theirs.bytes.clone()
        } else if [ours, base, theirs].into_iter().all(is_text) {
            merged_text([ours, base, theirs]).or_log("cannot merge")??
        } else {
            return None;
        };
        let mode = if ours.mode == base.mode { theirs.mode } else { ours.mode };
        Some(Self::Known(FileContent::new(ours.kind, mode, bytes)))
    }
}

/// Merges ours, the base and theirs, in that order. Git does it, since it takes milliseconds over a rewritten
/// file on which a library without its shortcuts takes seconds.
fn merged_text(sides: [&FileContent; 3]) -> Result<Option<Vec<u8>>> {
    const NAMES: [&str; 3] = ["ours", "base", "theirs"];
    let folder = tempfile::tempdir()?;
    for (name, side) in NAMES.into_iter().zip(sides) {
        files::write_private(&folder.path().join(name), &side.bytes)?;
    }
    let mut merge = git::command(folder.path()).into_std();
    let merged = merge.current_dir(folder.path()).args(["merge-file", "--stdout", "--quiet"]).args(NAMES).output()?;
    Ok(merged.status.success().then_some(merged.stdout))
}
