//! Separates a task's own work from the commits that it only brought in.
//!
//! Commits that existed before the task are not its work, whether a checkout, a merge or a pull brought them in. Their
//! changes are applied to the start of each file before it is compared. If they cannot be read, as when their files
//! exceed the 64 MB that are kept of git's output, all that differs counts as the task's.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use super::content::{FileContent, FileKind, FileState, SAMPLE_BYTES, with_crlf};
use super::git::{Conversion, Git, split_at_nuls};
use super::listing::FileStat;
use super::refs::Refs;
use crate::platform::system::os_string;

/// What existing commits did to a work tree's files when a task brought them in, and which commits the task made
/// itself.
#[derive(Default)]
pub struct ImportedChanges {
    /// The changes that imported commits made to each file, in order, as its states before and after.
    files: HashMap<PathBuf, Vec<(FileState, FileState)>>,
    /// The ids of the commits that the task made, oldest first.
    pub own_commits: Vec<String>,
}

/// A commit that the task made.
struct OwnCommit {
    id: String,
    parents: Vec<String>,
}

impl ImportedChanges {
    /// Reads from the history how `HEAD` got from `start` to `now`, for a task that `began` at that time.
    pub async fn between(start: &Refs, now: &Refs, git: &Git, began: SystemTime) -> Result<Self> {
        let mut imported = Self::default();
        let Some(head) = now.head_commit().filter(|head| Some(*head) != start.head_commit()) else {
            return Ok(imported);
        };
        let own = own_commits(start, now, head, git, began).await?;
        let is_own = |id: &str| own.iter().any(|commit| commit.id == id);
        imported.own_commits = own.iter().map(|commit| commit.id.clone()).collect();
        // `position` is the commit whose files the start holds, once what is imported so far is applied to it.
        let Some(mut position) = start.head_commit() else { return Ok(imported) };

        // The foundation is the commit that the task built on: the first below `HEAD`, by first parents, that is
        // not its own.
        let mut foundation = head;
        while let Some(parent) =
            own.iter().find(|commit| commit.id == foundation).and_then(|commit| commit.parents.first())
        {
            foundation = parent;
        }
        // A switch of branch imports all that differs between the old commit and the foundation. A foundation that no
        // ref pointed to is not a switch: it means that history was rewritten, as by an amend.
        let had_a_ref =
            foundation == head || start.targets("").chain(now.targets("refs/remotes/")).any(|id| id == foundation);
        if !now.is_on_the_branch_of(start) && had_a_ref && !is_own(foundation) {
            imported.add(git, position, foundation).await?;
            position = foundation;
        }
        // A merge, a pull or a rebase imports what each tip of other commits has changed since it forked from ours.
        let parents = own.iter().flat_map(|commit| &commit.parents).map(String::as_str);
        let foreign: Vec<_> = parents.chain([head]).filter(|id| !is_own(id)).collect();
        if !foreign.is_empty() {
            for tip in query_lines(git, &[&["merge-base", "--independent"], &foreign[..]].concat(), "").await? {
                let fork = query_lines(git, &["merge-base", position, &tip], "").await?.concat();
                imported.add(git, &fork, &tip).await?;
            }
        }
        Ok(imported)
    }

    /// The files that imported commits changed.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    /// What a file would hold now if the task had only imported commits. A change that does not merge with `start` is
    /// skipped, so that the loss of the user's uncommitted work shows. `now` is the file on the disk, which tells the
    /// mode and line endings.
    pub fn applied_to(&self, root: &Path, path: &Path, start: FileState, now: Option<&FileStat>) -> FileState {
        let Some(changes) = self.files.get(path) else { return start };
        let plain_file = now.filter(|stat| stat.kind == FileKind::File);
        let sample = plain_file.and_then(|stat| stat.read(&root.join(path), SAMPLE_BYTES as u64).ok());
        changes.iter().fold(start, |state, (from, to)| match (from, to) {
            (FileState::Unknown, _) | (_, FileState::Unknown) => FileState::Unknown,
            _ => {
                let to = as_on_disk(to, sample.as_ref().or(state.known()));
                state.merged(&as_on_disk(from, state.known()), &to).unwrap_or(state)
            }
        })
    }

    /// Notes the difference between two commits as imported.
    async fn add(&mut self, git: &Git, from: &str, to: &str) -> Result<()> {
        // Each file is `:MODE MODE ID ID STATUS` and then its path.
        let listed = git.query(&["diff-tree", "-r", "-z", "--ignore-submodules", from, to], b"").await?;
        let listed: Vec<_> = split_at_nuls(&listed).collect();
        let mut files = Vec::new();
        for [change, path] in listed.as_chunks().0 {
            if let [from_mode, to_mode, from, to, _] = str::from_utf8(change)?.split(' ').collect::<Vec<_>>()[..] {
                files.push((PathBuf::from(os_string(path)), (from_mode, from), (to_mode, to)));
            }
        }
        let blobs = git.blobs(&files.iter().flat_map(|(_, from, to)| [from.1, to.1]).collect::<Vec<_>>()).await?;
        let state = |(mode, id): (&str, &str)| {
            let (kind, mode) = match mode.trim_start_matches(':') {
                "100755" => (FileKind::File, 0o755),
                "120000" => (FileKind::Link, 0),
                _ => (FileKind::File, 0o644),
            };
            blobs
                .get(id)
                .map_or(FileState::Absent, |bytes| FileState::Known(FileContent::new(kind, mode, bytes.clone())))
        };
        let conversions = git.conversions(files.iter().map(|(path, ..)| path.as_path())).await?;
        for (path, from, to) in files {
            let on_disk = async |side| match (state(side), conversions.get(&path)) {
                (FileState::Known(blob), Some(Conversion::BuiltIn)) if blob.kind == FileKind::File => {
                    let bytes = git.checked_out(side.1, &path).await;
                    bytes.map_or(FileState::Unknown, |bytes| FileState::Known(FileContent { bytes, ..blob }))
                }
                // What a filter makes of a blob is not known without running it.
                (FileState::Known(_), Some(Conversion::Filter)) => FileState::Unknown,
                (state, _) => state,
            };
            let change = (on_disk(from).await, on_disk(to).await);
            self.files.entry(path).or_default().push(change);
        }
        Ok(())
    }
}

/// Gives a blob the mode and line endings of the file on the disk. Git knows of a mode only whether the file is a
/// program, and may keep other line endings than the disk's. A link has neither.
fn as_on_disk(blob: &FileState, on_disk: Option<&FileContent>) -> FileState {
    let is_a_file = |content: &&FileContent| content.kind == FileKind::File;
    let (Some(blob), Some(on_disk)) = (blob.known().filter(is_a_file), on_disk.filter(is_a_file)) else {
        return blob.clone();
    };
    let has_crlf = |content: &FileContent| memchr::memmem::find(&content.bytes, b"\r\n").is_some();
    let is_converted = has_crlf(on_disk) && !has_crlf(blob) && !blob.bytes.contains(&0);
    let mode = if on_disk.is_program() == blob.is_program() { on_disk.mode } else { blob.mode };
    let bytes = if is_converted { with_crlf(&blob.bytes) } else { blob.bytes.clone() };
    FileState::Known(FileContent::new(FileKind::File, mode, bytes))
}

/// The task's own commits among those that are new under `head`, oldest first. A new commit that is also on a remote is
/// the task's only if it was made here, or since the task began, or on top of another of the task's.
async fn own_commits(start: &Refs, now: &Refs, head: &str, git: &Git, began: SystemTime) -> Result<Vec<OwnCommit>> {
    let without = |ids: &mut dyn Iterator<Item = &str>| ids.map(|id| format!("^{id}\n")).collect::<String>();
    let old = without(&mut start.targets(""));
    let published = without(&mut now.targets("refs/remotes/").chain(["FETCH_HEAD"]));
    let list = ["rev-list", "--ignore-missing", head, "--stdin"];
    let list_in_detail = [&list[..], &["--topo-order", "--reverse", "--timestamp", "--parents"]].concat();
    let new = query_lines(git, &list_in_detail, &old).await?;
    let mut unpublished_or_made_here: HashSet<_> =
        query_lines(git, &list, &(old + &published)).await?.into_iter().collect();
    let made_here = ["rev-list", "--walk-reflogs", "--grep-reflog=^commit", "-n", "1000", "HEAD"];
    unpublished_or_made_here.extend(query_lines(git, &made_here, "").await?);

    let began = began.duration_since(UNIX_EPOCH)?.as_secs();
    let mut own: Vec<OwnCommit> = Vec::new();
    for line in new {
        // Each line is `TIME ID PARENT...`.
        let (time, ids) = line.split_once(' ').unwrap_or_default();
        let mut ids = ids.split(' ').map(String::from);
        let commit = OwnCommit { id: ids.next().unwrap_or_default(), parents: ids.collect() };
        let follows_own_commit = own.iter().any(|earlier| commit.parents.contains(&earlier.id));
        if follows_own_commit || unpublished_or_made_here.contains(&commit.id) || time.parse::<u64>()? > began {
            own.push(commit);
        }
    }
    Ok(own)
}

async fn query_lines(git: &Git, arguments: &[&str], input: &str) -> Result<Vec<String>> {
    Ok(String::from_utf8(git.query(arguments, input.as_bytes()).await?)?.lines().map(Into::into).collect())
}
