//! Takes a [`Snapshot`] of the files when a task begins, and later finds what has changed since.
//!
//! A snapshot covers the project, the repositories inside it, even ignored ones, and every other folder that
//! Codex is given to write in, such as by `--add-dir`. It leaves out the home folder and those above it, the
//! temporary folder, Codex's folder and ours, and a file to which our own output is redirected. A write anywhere else
//! is not seen.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::content::FileState;
use super::delta::{Delta, FileEdit, Omission};
use super::work_tree::WorkTree;
use crate::codex::launch::config::project_root;
use crate::platform::files::RealPath;
use crate::platform::system::temporary_folders;
use crate::platform::trace::OrLog;

/// How long a snapshot may take before it gives up. A task's first tool waits for it.
const TIMEOUT: Duration = Duration::from_secs(15);

/// Every folder that a task may write to, as it was at the task's start: one [`WorkTree`] for each repository or plain
/// folder. It gives a [`Delta`] from that start whenever it is asked.
///
/// A snapshot is never stored, and its copies are removed when it is dropped. It needs git, but no repository.
pub struct Snapshot {
    roots: Roots,
    /// The work trees, with the project's first. Each root's is followed by those of the repositories inside it.
    trees: Vec<WorkTree>,
    /// The other roots that could not be read. Every delta names them as unreadable.
    unreadable_roots: Vec<PathBuf>,
}

/// Where the snapshots of a run keep their copies, and which folders they leave out.
#[derive(Clone, Default)]
pub struct SnapshotFolders {
    /// Where snapshots keep their copies.
    pub scratch: PathBuf,
    /// Codex's folder and ours, which change during a task, and are not its work.
    pub unwatched: Vec<PathBuf>,
}

/// The project that a task is in, and the other folders that it may write to.
#[derive(Clone)]
pub struct Roots {
    pub project: PathBuf,
    others: Vec<PathBuf>,
}

/// The error for a task in the home folder or above, which gets no snapshot: every program writes there, and its
/// private files would count as the task's.
#[derive(Debug, thiserror::Error)]
#[error(
    "work in your home folder or above cannot be judged or undone, since other programs write there; start in a project"
)]
pub struct AtHome;

impl Snapshot {
    /// Notes the state of these roots. Fails if the project cannot be read within [`TIMEOUT`]. Any other root that
    /// fails is only remembered as unreadable.
    pub async fn take(roots: Roots, folders: &SnapshotFolders) -> Result<Self> {
        let excluded: Vec<_> = real_folders(&folders.unwatched).into_iter().chain(roots.all()).collect();
        let deadline = tokio::time::Instant::now() + TIMEOUT;
        let take = async |root: &Path| {
            let trees = tokio::time::timeout_at(deadline, trees_at(root, &folders.scratch, &excluded)).await;
            trees.with_context(|| format!("{} is too large to read in time", root.display()))?
        };
        let mut trees = take(&roots.project).await?;
        let mut unreadable_roots = Vec::new();
        for other in &roots.others {
            match take(other).await.or_log("cannot take a snapshot of a writable folder") {
                Some(more) => trees.extend(more),
                None => unreadable_roots.push(other.clone()),
            }
        }
        Ok(Self { roots, trees, unreadable_roots })
    }

    /// Finds all that has changed since the snapshot was taken, by anyone but a check.
    pub async fn delta(&mut self) -> Result<Delta> {
        let Roots { project, others } = self.roots.clone();
        let edits = self.unreadable_roots.iter().map(|root| FileEdit::name_only(root, Omission::Unreadable)).collect();
        let mut whole = Delta { root: project, other_roots: others, edits, ..Delta::default() };
        for tree in &mut self.trees {
            let place = tree.git.root.strip_prefix(&whole.root).unwrap_or(&tree.git.root).to_owned();
            let mut part = tree.compare(&place).await?;
            for edit in part.edits.iter_mut().chain(&mut part.previews) {
                edit.path = place.join(&edit.path);
            }
            for folder in &mut part.folders {
                folder.path = place.join(&folder.path);
            }
            if tree.git.root == whole.root {
                whole.head = part.head;
            }
            whole.edits.extend(part.edits);
            whole.folders.extend(part.folders);
            whole.moved_refs.extend(part.moved_refs);
            whole.commits.extend(part.commits);
            whole.previews.extend(part.previews);
            whole.fingerprint = whole.fingerprint.rotate_left(1) ^ part.fingerprint;
        }
        Ok(whole)
    }

    /// What the files that only the checks have written held at the start, by their full paths.
    pub async fn start_of_what_only_checks_wrote(&self) -> Result<Vec<(PathBuf, FileState)>> {
        let mut all = Vec::new();
        for tree in &self.trees {
            all.extend(
                tree.start_of_what_only_checks_wrote()
                    .await?
                    .into_iter()
                    .map(|(path, state)| (tree.git.root.join(path), state)),
            );
        }
        Ok(all)
    }

    /// The ignored files that were written since a time, by their full paths, each with when. A folder that is too
    /// large to search stands for all in it, and has no time.
    pub async fn ignored_since(&self, time: SystemTime) -> Result<Vec<(PathBuf, Option<SystemTime>)>> {
        let mut all = Vec::new();
        for tree in &self.trees {
            all.extend(tree.ignored_since(time).await?.into_iter().map(|(path, at)| (tree.git.root.join(path), at)));
        }
        Ok(all)
    }

    /// A digest of the files' stamps at the last delta, or after the checks. It differs once any file has been written.
    pub fn stamps_digest(&self) -> u64 {
        self.trees.iter().map(|tree| tree.stamps_digest).fold(0, u64::wrapping_add)
    }

    /// Whether any watched file has been written since the last delta, apart from those that look like a tool's.
    pub async fn was_written_since_delta(&self) -> Result<bool> {
        for tree in &self.trees {
            if tree.was_written_since_delta().await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Keeps what only the checks have written out of later deltas, and is to be called when they have run. Gives the
    /// existing watched files that they rewrote or removed, apart from those that look like a tool's.
    pub async fn leave_out_what_checks_wrote(&mut self) -> Result<Vec<PathBuf>> {
        let mut rewritten = Vec::new();
        for tree in &mut self.trees {
            let place = tree.git.root.strip_prefix(&self.roots.project).unwrap_or(&tree.git.root).to_owned();
            rewritten.extend(tree.leave_out_what_checks_wrote().await?.iter().map(|path| place.join(path)));
        }
        rewritten.sort();
        Ok(rewritten)
    }
}

impl Roots {
    /// Finds the roots for a task in `cwd`. Fails with [`AtHome`] in the home folder or above. A `writable` folder is
    /// left out if it holds the home folder, is a temporary folder, or lies in the project.
    pub fn of(cwd: &Path, writable: &[PathBuf]) -> Result<Self> {
        let project = watched_root(&cwd.real_path()?).to_owned();
        ensure!(!holds_home(&project), AtHome);
        let temporary = real_folders(&temporary_folders());
        let mut others = real_folders(writable);
        others.retain(|other| !other.starts_with(&project) && !temporary.contains(other) && !holds_home(other));
        Ok(Self { project, others: others.into_iter().collect() })
    }

    /// Every root, with the project first.
    pub fn all(&self) -> Vec<PathBuf> {
        [&self.project].into_iter().chain(&self.others).cloned().collect()
    }
}

/// The folder that is watched for a task in `cwd`: its repository, unless that is one of dotfiles in the home folder.
pub fn watched_root(cwd: &Path) -> &Path {
    let project = project_root(cwd);
    if holds_home(project) { cwd } else { project }
}

/// Whether a folder is the home folder, lies above it, or is the root of a file system.
fn holds_home(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.real_path().ok());
    folder.parent().is_none() || home.is_some_and(|home| home.starts_with(folder))
}

/// Takes a folder's work tree, and those of the repositories inside it. The `excluded` folders are not entered.
async fn trees_at(root: &Path, scratch: &Path, excluded: &[PathBuf]) -> Result<Vec<WorkTree>> {
    let mut trees = Vec::new();
    let mut roots = vec![root.to_owned()];
    while let Some(root) = roots.pop() {
        let inside = excluded.iter().filter(|folder| folder.starts_with(&root) && **folder != root);
        let (tree, inner) = WorkTree::take(&root, scratch, inside.cloned().collect()).await?;
        trees.push(tree);
        roots.extend(inner);
    }
    Ok(trees)
}

/// The real paths of these folders, without any that do not exist.
fn real_folders(folders: &[PathBuf]) -> BTreeSet<PathBuf> {
    folders.iter().filter_map(|folder| folder.real_path().ok()).filter(|folder| folder.is_dir()).collect()
}

#[cfg(test)]
mod tests;
