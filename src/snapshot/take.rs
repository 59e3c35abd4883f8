//! The files as they were when a task began, and what has changed since.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::Serialize;

use super::comparison::Omission;
use super::patch::patch;
use super::refs::MovedRef;
use super::work_tree::WorkTree;
use crate::codex::launch::config::project_root;
use crate::platform::files::RealPath;
use crate::platform::system::temporary_folders;

/// A task's first tool waits for this long at most.
const TIMEOUT: Duration = Duration::from_secs(15);
const DIFF_LIMIT: usize = 200_000;

#[derive(Clone, Default)]
pub struct Places {
    /// Where snapshots keep their copies.
    pub scratch: PathBuf,
    /// Codex's folder and ours, which change during a task, and are not its work.
    pub unwatched: Vec<PathBuf>,
}

pub struct Snapshot {
    root: PathBuf,
    /// The project's first. Each is followed by those of the repositories inside it.
    trees: Vec<WorkTree>,
    /// Other roots that could not be read.
    unread: Vec<PathBuf>,
}

/// Its paths are relative to the root, or absolute if they lie outside it.
#[derive(Default)]
pub struct Change {
    pub root: PathBuf,
    /// Ignored files are not among them: running a project's tests is no change to it.
    pub paths: Vec<PathBuf>,
    pub diff: String,
    /// False if the diff was cut, or text changed that is not in it.
    pub is_whole: bool,
    /// The gravest first.
    pub unshown: Vec<Unshown>,
    pub moved_refs: Vec<MovedRef>,
    /// Of the changed files that the diff does not show.
    fingerprint: DefaultHasher,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Unshown {
    pub why: Omission,
    pub path: String,
}

impl Snapshot {
    /// Of the project that `cwd` is in, and of the other folders that the session may write to.
    pub async fn take(cwd: &Path, writable: &[PathBuf], places: &Places) -> Result<Self> {
        let root = project_root(&cwd.real_path()?).to_owned();
        let temporary = real(&temporary_folders());
        let mut others = real(writable);
        others.retain(|other| !other.starts_with(&root) && !temporary.contains(other));
        let apart: Vec<_> = real(&places.unwatched).into_iter().chain(others.clone()).chain([root.clone()]).collect();

        let deadline = tokio::time::Instant::now() + TIMEOUT;
        let take = async |root: &Path| {
            let trees = tokio::time::timeout_at(deadline, trees_at(root, &places.scratch, &apart)).await;
            trees.with_context(|| format!("{} is too large to read in time", root.display()))?
        };
        let mut trees = take(&root).await?;
        let mut unread = Vec::new();
        for other in others {
            match take(&other).await {
                Ok(more) => trees.extend(more),
                Err(_) => unread.push(other),
            }
        }
        Ok(Self { root, trees, unread })
    }

    pub async fn change(&mut self) -> Result<Change> {
        let mut change = Change { root: self.root.clone(), ..Change::default() };
        self.unread.iter().for_each(|root| change.leave_out(root, Omission::Unreadable));
        let mut ignored = Vec::new();
        for tree in &mut self.trees {
            let place = tree.git.root.strip_prefix(&self.root).unwrap_or(&tree.git.root).to_owned();
            let (comparison, moved_refs) = tree.compare(&place).await?;
            change.moved_refs.extend(moved_refs);
            change.paths.extend(comparison.paths.iter().map(|path| place.join(path)));
            comparison.unshown.iter().for_each(|(path, why)| change.leave_out(&place.join(path), *why));
            comparison.fingerprint.finish().hash(&mut change.fingerprint);
            change.diff += &patch(&tree.git, &comparison.edits, &place, DIFF_LIMIT).await?;
            ignored.push(patch(&tree.git, &comparison.ignored_edits, &place, DIFF_LIMIT).await?);
        }
        change.is_whole = change.diff.len() <= DIFF_LIMIT && !change.unshown.iter().any(|file| file.why.leaves_a_gap());
        for patch in ignored {
            if change.diff.len() + patch.len() <= DIFF_LIMIT {
                change.diff += &patch;
            }
        }
        change.diff.truncate(change.diff.floor_char_boundary(DIFF_LIMIT));
        change.unshown.sort();
        Ok(change)
    }

    /// Writes the project's starting files into a folder, and gives the place of the root there.
    pub async fn write_start(&self, into: &Path) -> Result<PathBuf> {
        let copy = into.join(self.root.file_name().unwrap_or_default());
        for tree in &self.trees {
            if let Ok(place) = tree.git.root.strip_prefix(&self.root) {
                tree.write_start(&copy.join(place)).await?;
            }
        }
        Ok(copy)
    }

    /// Keeps what has been written since the last look, by checks, out of the next change.
    pub async fn set_aside_leftovers(&mut self) -> Result<()> {
        for tree in &mut self.trees {
            tree.set_aside_leftovers().await?;
        }
        Ok(())
    }

    /// Takes whatever changed after the agent last worked as the user's, and so as part of the start.
    pub async fn accept_changes_since(&mut self, time: SystemTime) -> Result<()> {
        for tree in &mut self.trees {
            tree.accept_changes_since(time).await?;
        }
        Ok(())
    }
}

impl Change {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.moved_refs.iter().all(MovedRef::is_remote)
    }

    /// Equal for two equal changes.
    pub fn digest(&self) -> u64 {
        let Self { root, paths, diff, is_whole, unshown, moved_refs, fingerprint } = self;
        let all = (root, paths, diff, is_whole, unshown, moved_refs, fingerprint.finish());
        BuildHasherDefault::<DefaultHasher>::new().hash_one(all)
    }

    fn leave_out(&mut self, path: &Path, why: Omission) {
        self.unshown.push(Unshown { why, path: path.to_string_lossy().into() });
    }
}

/// A folder's work tree, and those of the repositories inside it. The folders `apart` are not entered.
async fn trees_at(root: &Path, scratch: &Path, apart: &[PathBuf]) -> Result<Vec<WorkTree>> {
    let mut trees = Vec::new();
    let mut roots = vec![root.to_owned()];
    while let Some(root) = roots.pop() {
        let inside = apart.iter().filter(|folder| folder.starts_with(&root) && **folder != root);
        let (tree, inner) = WorkTree::take(&root, scratch, inside.cloned().collect()).await?;
        trees.push(tree);
        roots.extend(inner);
    }
    Ok(trees)
}

/// Those that are there, without links.
fn real(folders: &[PathBuf]) -> BTreeSet<PathBuf> {
    folders.iter().filter_map(|folder| folder.real_path().ok()).filter(|folder| folder.is_dir()).collect()
}

#[cfg(test)]
mod tests;
