//! Commits that existed before a task are not its work, whether a checkout, a merge or a pull brought them in.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use super::content::{FileContent, FileState, Kind, SAMPLE, with_crlf};
use super::git::{Conversion, Git, fields};
use super::listing::Found;
use super::refs::Refs;
use crate::platform::system::os_string;

#[derive(Default)]
pub struct Arrivals {
    /// What the commits of others did to each file, from one state to another, in order.
    files: HashMap<PathBuf, Vec<(FileState, FileState)>>,
    /// The task's own, oldest first.
    pub commits: Vec<String>,
}

impl Arrivals {
    pub async fn between(start: &Refs, now: &Refs, git: &Git, began: SystemTime) -> Result<Self> {
        let mut arrivals = Self::default();
        let Some(head) = now.head_commit().filter(|head| Some(*head) != start.head_commit()) else {
            return Ok(arrivals);
        };
        let own = own_commits(start, now, head, git, began).await?;
        let is_own = |id: &str| own.iter().any(|commit| commit[0] == id);
        arrivals.commits = own.iter().map(|commit| commit[0].clone()).collect();
        let Some(mut position) = start.head_commit() else { return Ok(arrivals) };

        let mut foundation = head;
        while let Some(parent) = own.iter().find(|commit| commit[0] == foundation).and_then(|commit| commit.get(1)) {
            foundation = parent;
        }
        // Own commits on a parent that no ref pointed to mean that history was rewritten, as by an amend.
        let is_a_known_place =
            foundation == head || start.targets("").chain(now.targets("refs/remotes/")).any(|id| id == foundation);
        if !now.is_on_the_branch_of(start) && is_a_known_place && !is_own(foundation) {
            arrivals.add(git, position, foundation).await?;
            position = foundation;
        }
        let parents = own.iter().flat_map(|commit| &commit[1..]).map(String::as_str);
        let others: Vec<_> = parents.chain([head]).filter(|id| !is_own(id)).collect();
        if !others.is_empty() {
            for tip in lines(git, &[&["merge-base", "--independent"], &others[..]].concat(), "").await? {
                let fork = lines(git, &["merge-base", position, &tip], "").await?.concat();
                arrivals.add(git, &fork, &tip).await?;
            }
        }
        Ok(arrivals)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    /// What a file would hold now had the task only brought those commits in. What does not merge stays, so that the
    /// loss of the user's uncommitted work shows.
    pub fn applied_to(&self, root: &Path, path: &Path, start: FileState, now: Option<&Found>) -> FileState {
        let Some(changes) = self.files.get(path) else { return start };
        let sample = now.and_then(|found| found.read(&root.join(path), SAMPLE as u64).ok());
        changes.iter().fold(start, |state, (from, to)| match (from, to) {
            (FileState::Unknown, _) | (_, FileState::Unknown) => FileState::Unknown,
            _ => {
                let to = as_on_disk(to, sample.as_ref().or(state.known()));
                state.merged(&as_on_disk(from, state.known()), &to).unwrap_or(state)
            }
        })
    }

    async fn add(&mut self, git: &Git, from: &str, to: &str) -> Result<()> {
        // Each file is `:MODE MODE ID ID STATUS` and then its path.
        let listed = git.ask(&["diff-tree", "-r", "-z", "--ignore-submodules", from, to], b"").await?;
        let listed: Vec<_> = fields(&listed).collect();
        let mut files = Vec::new();
        for [change, path] in listed.as_chunks().0 {
            if let [from_mode, to_mode, from, to, _] = str::from_utf8(change)?.split(' ').collect::<Vec<_>>()[..] {
                files.push((PathBuf::from(os_string(path)), (from_mode, from), (to_mode, to)));
            }
        }
        let blobs = git.blobs(&files.iter().flat_map(|(_, from, to)| [from.1, to.1]).collect::<Vec<_>>()).await?;
        let state = |(mode, id): (&str, &str)| {
            let (kind, mode) = match mode.trim_start_matches(':') {
                "100755" => (Kind::File, 0o755),
                "120000" => (Kind::Link, 0),
                _ => (Kind::File, 0o644),
            };
            blobs
                .get(id)
                .map_or(FileState::Absent, |bytes| FileState::Known(FileContent::new(kind, mode, bytes.clone())))
        };
        let conversions = git.conversions(files.iter().map(|(path, ..)| path.as_path())).await?;
        for (path, from, to) in files {
            let on_disk = async |side| match (state(side), conversions.get(&path)) {
                (FileState::Known(blob), Some(Conversion::BuiltIn)) if blob.kind == Kind::File => {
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

/// Git knows of a mode only whether the file is a program, and may keep other line endings than the disk's.
fn as_on_disk(blob: &FileState, on_disk: Option<&FileContent>) -> FileState {
    let Some((blob, on_disk)) = blob.known().zip(on_disk).filter(|(blob, _)| blob.kind == Kind::File) else {
        return blob.clone();
    };
    let has_crlf = |content: &FileContent| memchr::memmem::find(&content.bytes, b"\r\n").is_some();
    let is_converted = has_crlf(on_disk) && !has_crlf(blob) && !blob.bytes.contains(&0);
    let mode = if on_disk.is_program() == blob.is_program() { on_disk.mode } else { blob.mode };
    let bytes = if is_converted { with_crlf(&blob.bytes) } else { blob.bytes.clone() };
    FileState::Known(FileContent::new(Kind::File, mode, bytes))
}

/// Each with its parents after it, oldest first. A commit on a remote is the task's own if it was made here, or
/// since the task began.
async fn own_commits(start: &Refs, now: &Refs, head: &str, git: &Git, began: SystemTime) -> Result<Vec<Vec<String>>> {
    let without = |ids: &mut dyn Iterator<Item = &str>| ids.map(|id| format!("^{id}\n")).collect::<String>();
    let old = without(&mut start.targets(""));
    let published = without(&mut now.targets("refs/remotes/").chain(["FETCH_HEAD"]));
    let list = ["rev-list", "--ignore-missing", head, "--stdin"];
    let new =
        lines(git, &[&list[..], &["--topo-order", "--reverse", "--timestamp", "--parents"]].concat(), &old).await?;
    let mut ours: HashSet<_> = lines(git, &list, &(old + &published)).await?.into_iter().collect();
    ours.extend(lines(git, &["rev-list", "--walk-reflogs", "--grep-reflog=^commit", "-n", "1000", "HEAD"], "").await?);

    let began = began.duration_since(UNIX_EPOCH)?.as_secs();
    let mut own = Vec::new();
    for line in new {
        let (time, family) = line.split_once(' ').unwrap_or_default();
        let family: Vec<String> = family.split(' ').map(Into::into).collect();
        let follows_one = own.iter().any(|earlier: &Vec<String>| family.contains(&earlier[0]));
        if follows_one || ours.contains(&family[0]) || time.parse::<u64>()? > began {
            own.push(family);
        }
    }
    Ok(own)
}

async fn lines(git: &Git, arguments: &[&str], input: &str) -> Result<Vec<String>> {
    Ok(String::from_utf8(git.ask(arguments, input.as_bytes()).await?)?.lines().map(Into::into).collect())
}
