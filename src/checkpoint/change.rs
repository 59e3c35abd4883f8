//! Turns deltas into what the judge reads: a diff, and the names of the files that the diff does not show.
//!
//! [`Omission`] lists the reasons not to show a file, and which of them rule out a PASS.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::content::FileState;
use super::delta::{Delta, FileEdit, Omission};
use super::patch::{PatchForm, patch};
use super::refs::MovedRef;

/// The most bytes of diff that the judge is shown.
const DIFF_LIMIT: usize = 200_000;

/// The work under verification as the judge reads it, made from one or more [`Delta`]s. Unlike a delta, it is only for
/// reading: it is never stored, and nothing can be restored from it.
///
/// Paths are relative to the root, or absolute if they lie outside it.
#[derive(Default)]
pub struct Change {
    /// The project's folder.
    pub root: PathBuf,
    /// The paths that changed, sorted. Ignored files that were merely written are not among them.
    pub paths: Vec<PathBuf>,
    /// A unified diff of at most [`DIFF_LIMIT`] bytes.
    pub diff: String,
    /// Whether the diff shows all of the work. It does not if it was cut, or if text changed that is not in it.
    pub is_whole: bool,
    /// The files that the judge is only told of, or is not shown all of, with the gravest reason first.
    pub unshown: Vec<Unshown>,
    pub moved_refs: Vec<MovedRef>,
    /// A digest of what the diff does not show.
    fingerprint: DefaultHasher,
}

/// A written file that the diff leaves out or shows only in part, and the reason.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Unshown {
    pub why: Omission,
    pub path: String,
}

impl Change {
    /// Joins deltas, given oldest first, into one change. What the user did between two of them is in neither.
    ///
    /// UTF-16 is shown as text, and a file whose earlier content is unknown as if it were new. The previews of ignored
    /// files come last, and only if all of them fit.
    pub async fn of(root: &Path, deltas: &[&Delta], scratch: &Path) -> Result<Self> {
        let mut change = Self { root: root.into(), is_whole: true, ..Self::default() };
        let mut paths = BTreeSet::new();
        let mut optional_previews = Vec::new();
        for delta in deltas {
            let relative_to_root = |path: &Path| {
                let path = delta.root.join(path);
                path.strip_prefix(root).unwrap_or(&path).to_owned()
            };
            let readable = |edit: &FileEdit| {
                let [before, after] = [&edit.before, &edit.after].map(|state| {
                    state.known().map_or(FileState::Absent, |content| FileState::Known(content.decoded()))
                });
                FileEdit::new(&relative_to_root(&edit.path), before, after)
            };
            let mut shown = Vec::new();
            for edit in &delta.edits {
                let preview = delta.previews.iter().find(|preview| preview.path == edit.path);
                match (edit.omission, preview) {
                    (None | Some(Omission::EarlierContentUnknown), _) => shown.push(readable(edit)),
                    // The preview is the whole edit, so the file is not listed as unshown.
                    (Some(Omission::GitSettings), Some(preview)) => {
                        shown.push(readable(preview));
                        continue;
                    }
                    (_, Some(preview)) => optional_previews.push(readable(preview)),
                    (_, None) => edit.after.hash(&mut change.fingerprint),
                }
                if let Some(why) = edit.omission {
                    change.is_whole &= !why.leaves_a_gap();
                    change.unshown.push(Unshown { why, path: relative_to_root(&edit.path).to_string_lossy().into() });
                }
            }
            change.diff += &patch_text(patch(&shown, PatchForm::ToRead { limit: DIFF_LIMIT }, scratch).await?);
            change.moved_refs.extend(delta.moved_refs.iter().cloned());
            delta.fingerprint.hash(&mut change.fingerprint);
            paths.extend(delta.files().map(|path| relative_to_root(path)));
        }
        change.is_whole &= change.diff.len() <= DIFF_LIMIT;
        let previews = patch_text(patch(&optional_previews, PatchForm::ToRead { limit: DIFF_LIMIT }, scratch).await?);
        if change.diff.len() + previews.len() <= DIFF_LIMIT {
            change.diff += &previews;
        }
        change.diff.truncate(change.diff.floor_char_boundary(DIFF_LIMIT));
        change.paths = paths.into_iter().collect();
        change.unshown.sort();
        Ok(change)
    }

    /// Whether there is nothing to judge. Writing an ignored file or moving a remote's branch is no change by itself;
    /// moving any other ref is one.
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.moved_refs.iter().all(MovedRef::is_remote)
    }

    /// A hash that tells whether two changes are equal, also in what the diff does not show.
    pub fn digest(&self) -> u64 {
        let Self { root, paths, diff, is_whole, unshown, moved_refs, fingerprint } = self;
        let all = (root, paths, diff, is_whole, unshown, moved_refs, std::hash::Hasher::finish(fingerprint));
        BuildHasherDefault::<DefaultHasher>::new().hash_one(all)
    }
}

/// A patch as text for the judge, with any NUL made visible.
fn patch_text(patch: Vec<u8>) -> String {
    String::from_utf8_lossy(&patch).replace('\0', "␀")
}
