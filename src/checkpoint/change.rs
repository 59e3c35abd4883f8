//! What the judge is shown of some deltas, and what it is only told.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::content::FileState;
use super::delta::{Delta, FileEdit, Omission};
use super::patch::{Form, patch};
use super::refs::MovedRef;

const DIFF_LIMIT: usize = 200_000;

/// Its paths are relative to the root, or absolute if they lie outside it.
#[derive(Default)]
pub struct Change {
    pub root: PathBuf,
    pub paths: Vec<PathBuf>,
    pub diff: String,
    /// False if the diff was cut, or text changed that is not in it.
    pub is_whole: bool,
    /// The gravest first.
    pub unshown: Vec<Unshown>,
    pub moved_refs: Vec<MovedRef>,
    /// A digest of what the diff does not show.
    fingerprint: DefaultHasher,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Unshown {
    pub why: Omission,
    pub path: String,
}

impl Change {
    /// One after another, oldest first. What the user did between two of them is in neither.
    pub async fn of(root: &Path, deltas: &[&Delta], scratch: &Path) -> Result<Self> {
        let mut change = Self { root: root.into(), is_whole: true, ..Self::default() };
        let mut paths = BTreeSet::new();
        let mut if_there_is_room = Vec::new();
        for delta in deltas {
            let placed = |path: &Path| {
                let path = delta.root.join(path);
                path.strip_prefix(root).unwrap_or(&path).to_owned()
            };
            let readable = |edit: &FileEdit| {
                let [before, after] = [&edit.before, &edit.after].map(|state| {
                    state.known().map_or(FileState::Absent, |content| FileState::Known(content.decoded()))
                });
                FileEdit::new(&placed(&edit.path), before, after)
            };
            let mut shown = Vec::new();
            for edit in &delta.edits {
                let glimpse = delta.glimpses.iter().find(|glimpse| glimpse.path == edit.path);
                match (edit.omission, glimpse) {
                    (None | Some(Omission::EarlierContentUnknown), _) => shown.push(readable(edit)),
                    (Some(Omission::GitSettings), Some(glimpse)) => {
                        shown.push(readable(glimpse));
                        continue;
                    }
                    (_, Some(glimpse)) => if_there_is_room.push(readable(glimpse)),
                    (_, None) => edit.after.hash(&mut change.fingerprint),
                }
                if let Some(why) = edit.omission {
                    change.is_whole &= !why.leaves_a_gap();
                    change.unshown.push(Unshown { why, path: placed(&edit.path).to_string_lossy().into() });
                }
            }
            change.diff += &text(patch(&shown, Form::ToRead { limit: DIFF_LIMIT }, scratch).await?);
            change.moved_refs.extend(delta.moved_refs.iter().cloned());
            delta.fingerprint.hash(&mut change.fingerprint);
            paths.extend(delta.files().map(|path| placed(path)));
        }
        change.is_whole &= change.diff.len() <= DIFF_LIMIT;
        let ignored = text(patch(&if_there_is_room, Form::ToRead { limit: DIFF_LIMIT }, scratch).await?);
        if change.diff.len() + ignored.len() <= DIFF_LIMIT {
            change.diff += &ignored;
        }
        change.diff.truncate(change.diff.floor_char_boundary(DIFF_LIMIT));
        change.paths = paths.into_iter().collect();
        change.unshown.sort();
        Ok(change)
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.moved_refs.iter().all(MovedRef::is_remote)
    }

    /// Equal for two equal changes.
    pub fn digest(&self) -> u64 {
        let Self { root, paths, diff, is_whole, unshown, moved_refs, fingerprint } = self;
        let all = (root, paths, diff, is_whole, unshown, moved_refs, std::hash::Hasher::finish(fingerprint));
        BuildHasherDefault::<DefaultHasher>::new().hash_one(all)
    }
}

fn text(patch: Vec<u8>) -> String {
    String::from_utf8_lossy(&patch).replace('\0', "␀")
}
