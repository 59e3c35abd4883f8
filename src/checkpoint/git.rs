//! Builds every git command. Those that are run through [`output`] are limited by [`TIMEOUT`].
//!
//! For a snapshot, the user's repository is only asked for lists, with commands that open no file of the work tree. So
//! none of its filters, hooks or other programs run, and it may belong to another user.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio::process::Command;
use walkdir::WalkDir;

use crate::codex::launch::config::is_repository;
use crate::platform::files;
use crate::platform::process;
use crate::platform::stamp::Stamp;
use crate::platform::system::{GIT_INDEX_TIME, NO_GIT_HOOKS, git_path, os_string};

/// Settings for every git that we run: it starts no program of the user's, and prints file names as they are.
const SETTINGS: [&str; 4] =
    ["core.fsmonitor=false", NO_GIT_HOOKS, "core.precomposeUnicode=false", "core.quotePath=false"];
/// Turns off git's maintenance, which would go on in the background and move objects from under our next command. Older
/// git knows only `gc`.
const NO_MAINTENANCE: [&str; 2] = ["maintenance.auto=false", "gc.auto=0"];
/// The author of the commits that are made through [`in_folder`].
const IDENTITY: [&str; 3] = ["user.name=route-codex", "user.email=bench@localhost", "commit.gpgSign=false"];
/// The variables that tell git which repository to use. Git sets them for a hook or an alias, and they would lead any
/// git started below that to the user's repository.
pub const PLACING_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE"];
/// How long [`output`] waits for git, which would itself wait for ever on a named pipe in the place of `.gitignore`.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Read-only access to one work tree through git. The work tree need not be a repository: a plain folder works.
pub struct Git {
    /// The top folder of the work tree.
    pub root: PathBuf,
    /// The folder that holds the user's refs and objects.
    pub common_dir: PathBuf,
    /// A temporary bare repository of ours that can read the user's objects.
    own_repository: TempDir,
}

impl Git {
    /// Opens the work tree at `root`, and makes a temporary repository for it under `scratch`.
    pub async fn open(root: &Path, scratch: &Path) -> Result<Self> {
        files::create_private_dir(scratch)?;
        let own_repository = tempfile::Builder::new().prefix("snapshot-").tempdir_in(scratch)?;
        let mut git = Self { root: root.into(), common_dir: root.join(".git"), own_repository };
        let mut init = command(git.own_repository());
        init.args(["init", "--quiet", "--bare", "--template="]);
        if is_repository(root) {
            let layout = RepositoryLayout::of(root).await?;
            git.common_dir = layout.common_dir;
            init.arg("--object-format").arg(layout.object_format);
        }
        output(&mut init, b"").await?;
        git.link_objects()?;
        Ok(git)
    }

    /// Makes the user's objects readable from our repository. They are also hard-linked into it, where both are on one
    /// file system, so that they outlast a `git gc`.
    fn link_objects(&self) -> Result<()> {
        let theirs = self.common_dir.join("objects");
        let ours = self.own_repository().join("objects");
        if !theirs.is_dir() {
            return Ok(());
        }
        fs::write(ours.join("info/alternates"), git_path(&theirs).as_encoded_bytes())?;
        for folder in fs::read_dir(&theirs)?.flatten().filter(|folder| folder.file_name() != "info") {
            let links = ours.join(folder.file_name());
            files::create_private_dir(&links)?;
            for object in WalkDir::new(folder.path()).min_depth(1).max_depth(1).into_iter().flatten() {
                if fs::hard_link(object.path(), links.join(object.file_name())).is_err() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The folder of our temporary repository, which is removed with all in it when this value is dropped.
    pub fn own_repository(&self) -> &Path {
        self.own_repository.path()
    }

    /// The files that no rule ignores, tracked or not. A repository inside this one is listed as a folder.
    pub async fn unignored(&self) -> Result<Vec<PathBuf>> {
        let mut git = self.in_work_tree();
        git.env("GIT_INDEX_FILE", self.own_repository().join("no-index"));
        let listed = output(git.args(["ls-files", "-z", "--others", "--exclude-standard"]), b"").await?;
        Ok(split_at_nuls(&listed).map(|name| os_string(name).into()).collect())
    }

    /// The rule that ignores each of these files, if one does.
    pub async fn ignore_rules(&self, files: &[&Path]) -> Result<Vec<IgnoreRule>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        // Each name gets a leading `./`, so that git takes none for a pathspec's magic.
        let asked: Vec<_> =
            files.iter().map(|file| [b"./", git_path(file).as_encoded_bytes(), b"\0"].concat()).collect();
        let listed = self.query(&["check-ignore", "--no-index", "--verbose", "--stdin", "-z"], &asked.concat()).await?;
        let listed: Vec<_> = split_at_nuls(&listed).collect();
        let rule = |[source, _line, pattern, file]: &[&[u8]; 4]| IgnoreRule {
            source: os_string(source).into(),
            pattern: pattern.to_vec(),
            file: os_string(file.strip_prefix(b"./").unwrap_or(file)).into(),
        };
        Ok(listed.as_chunks().0.iter().map(rule).collect())
    }

    /// Lists each tracked file, with the blob and the time that the index has for it, if those can be trusted. The
    /// caller compares that time with the file's, because git passes over a file that is marked skip-worktree or
    /// assume-unchanged.
    pub async fn tracked(&self) -> Result<HashMap<PathBuf, Option<IndexedBlob>>> {
        let index = self.query(&["rev-parse", "--git-path", "index"], b"").await?;
        let Some(index_stamp) = Stamp::of(&self.root.join(os_string(index.trim_ascii_end()))) else {
            return Ok(HashMap::new());
        };
        let listed = self.query(&["ls-files", "-z", "--stage", "--debug"], b"").await?;
        let mut tracked = HashMap::new();
        let mut rest = &listed[..];
        while let Some((entry, after)) = split_once(rest, 0) {
            let (mode_id_stage, name) = split_once(entry, b'\t').context("git listed its index in an unknown form")?;
            let details: Vec<_> =
                after.split_inclusive(|&byte| byte == b'\n').take_while(|line| line.starts_with(b"  ")).collect();
            rest = &after[details.iter().map(|line| line.len()).sum()..];
            // The blob is trusted only for a file that is older than the index. One from the same clock tick could have
            // been written again after git read it.
            let indexed = details.iter().find_map(|time| IndexedBlob::parse(mode_id_stage, time));
            tracked.insert(os_string(name).into(), indexed.filter(|indexed| indexed.changed < index_stamp.changed));
        }
        Ok(tracked)
    }

    /// What git does to each of these files on its way to the disk, apart from changing its line endings.
    pub async fn conversions(&self, files: impl Iterator<Item = &Path>) -> Result<HashMap<PathBuf, Conversion>> {
        let asked: Vec<_> = files.map(|file| [git_path(file).as_encoded_bytes(), b"\0"].concat()).collect();
        let listed = self.query(&["check-attr", "-z", "--stdin", "--all"], &asked.concat()).await?;
        let listed: Vec<_> = listed.split(|&byte| byte == 0).collect();
        let mut conversions = HashMap::new();
        for [path, attribute, value] in listed.as_chunks().0 {
            let conversion = match (*attribute, *value) {
                (_, b"unset") => continue,
                (b"filter", _) => Conversion::Filter,
                (b"ident" | b"working-tree-encoding", _) => Conversion::BuiltIn,
                _ => continue,
            };
            let known = conversions.entry(os_string(path).into()).or_insert(conversion);
            *known = conversion.max(*known);
        }
        Ok(conversions)
    }

    /// A blob as git would write it to this path. The path must have no [`Conversion::Filter`], or the filter would
    /// run.
    pub async fn checked_out(&self, blob: &str, path: &Path) -> Result<Vec<u8>> {
        let mut git = self.in_work_tree();
        output(git.args(["cat-file", "--filters", "--path"]).arg(git_path(path)).arg(blob), b"").await
    }

    /// The size of each of these blobs that is there, by its id.
    pub async fn sizes(&self, ids: &[&str]) -> Result<HashMap<String, u64>> {
        let mut list = command(self.own_repository());
        list.args(["cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"]);
        let listed = String::from_utf8(output(&mut list, ids.join("\n").as_bytes()).await?)?;
        let rows = listed.lines().filter_map(|line| line.split_once(' '));
        Ok(rows.filter_map(|(id, size)| Some((id.to_owned(), size.parse().ok()?))).collect())
    }

    /// The content of each of these blobs that is still there, by its id.
    pub async fn blobs(&self, ids: &[&str]) -> Result<HashMap<String, Vec<u8>>> {
        let mut blobs = HashMap::new();
        if ids.is_empty() {
            return Ok(blobs);
        }
        let printed =
            output(command(self.own_repository()).args(["cat-file", "--batch"]), ids.join("\n").as_bytes()).await?;
        let mut rest = &printed[..];
        while let Some((header, after)) = split_once(rest, b'\n') {
            rest = after;
            if let [id, _kind, size] = str::from_utf8(header)?.split(' ').collect::<Vec<_>>()[..] {
                let (blob, after) = after.split_at_checked(size.parse()?).context("git's output was cut")?;
                blobs.insert(id.to_owned(), blob.to_vec());
                rest = after.get(1..).unwrap_or_default();
            }
        }
        Ok(blobs)
    }

    /// Runs a command that lists something in the user's repository.
    pub async fn query(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        output(self.in_work_tree().args(arguments), input).await
    }

    /// A git command that runs in the user's work tree. A folder that is no repository is listed through ours.
    fn in_work_tree(&self) -> Command {
        let repository = if is_repository(&self.root) { &self.root.join(".git") } else { self.own_repository() };
        let mut git = command(repository);
        git.current_dir(&self.root).env("GIT_WORK_TREE", &self.root);
        git
    }
}

/// How a repository keeps its objects: with which hash, and in which folder.
pub struct RepositoryLayout {
    /// The hash that names the objects: `sha1` or `sha256`.
    pub object_format: OsString,
    /// The folder that holds the refs and objects, which linked worktrees share.
    common_dir: PathBuf,
}

impl RepositoryLayout {
    /// Asks git for the layout of the repository whose work tree is at `root`.
    pub async fn of(root: &Path) -> Result<Self> {
        let mut git = command(&root.join(".git"));
        git.current_dir(root).args(["rev-parse", "--show-object-format", "--git-common-dir"]);
        let printed = output(&mut git, b"").await?;
        let (format, common_dir) = split_once(printed.trim_ascii_end(), b'\n').context("git is too old")?;
        Ok(Self { object_format: os_string(format), common_dir: root.join(os_string(common_dir)) })
    }
}

/// Why a file on the disk may differ from its blob, other than in line endings. If both apply to a file, the later
/// variant counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conversion {
    /// Git itself changes the file's encoding, or expands `$Id$`.
    BuiltIn,
    /// A program of the user's converts the file, such as LFS or nbstripout.
    Filter,
}

/// An ignored file, and the rule that ignores it.
pub struct IgnoreRule {
    /// The file that holds the rule.
    pub source: PathBuf,
    pub pattern: Vec<u8>,
    /// The file that is ignored.
    pub file: PathBuf,
}

/// What git's index says of a tracked file.
pub struct IndexedBlob {
    /// The id of the file's blob.
    pub blob: String,
    /// The file's [`Stamp::changed`] when git read it. If that is still the same, so is the content.
    pub changed: SystemTime,
}

impl IndexedBlob {
    /// Parses `MODE ID STAGE` and a line such as `ctime: SECONDS:NANOSECONDS`. Gives `None` for any other line, and for
    /// a file in conflict, which has no one blob.
    fn parse(mode_id_stage: &[u8], time: &[u8]) -> Option<Self> {
        let (_mode, blob) = str::from_utf8(mode_id_stage).ok()?.strip_suffix(" 0")?.split_once(' ')?;
        let (seconds, nanoseconds) =
            str::from_utf8(time).ok()?.trim().strip_prefix(GIT_INDEX_TIME)?.strip_prefix(": ")?.split_once(':')?;
        let since_epoch = Duration::new(seconds.parse::<u32>().ok()?.into(), nanoseconds.parse().ok()?);
        Some(Self { blob: blob.into(), changed: SystemTime::UNIX_EPOCH + since_epoch })
    }
}

/// A git command that uses this git directory and no other, and fetches nothing.
pub fn command(repository: &Path) -> Command {
    let mut git = base_command();
    // No protocol is allowed, so that a partial clone fetches nothing.
    git.env("GIT_DIR", repository).env("GIT_ALLOW_PROTOCOL", "").env("GIT_NO_REPLACE_OBJECTS", "1");
    git
}

/// A git command that uses whatever repository holds this folder. It may clone, and commits under our name.
pub fn in_folder(folder: &Path) -> Command {
    let mut git = base_command();
    git.arg("-C").arg(folder).env("GIT_TERMINAL_PROMPT", "0");
    git.args(IDENTITY.iter().flat_map(|setting| ["-c", setting]));
    git
}

/// Runs git as [`in_folder`] sets it up, with no time limit, and gives its stdout.
pub async fn run_in(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    process::stdout_of(in_folder(folder).args(arguments), b"").await
}

/// A git command with our settings, and without the [`PLACING_VARIABLES`] that we may have inherited.
fn base_command() -> Command {
    let mut git = Command::new("git");
    for variable in PLACING_VARIABLES {
        git.env_remove(variable);
    }
    git.args(SETTINGS.iter().chain(&NO_MAINTENANCE).flat_map(|setting| ["-c", setting]));
    git
}

/// Runs a git command with this stdin, and gives its stdout. Fails if git does, or takes longer than [`TIMEOUT`].
pub async fn output(git: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    tokio::time::timeout(TIMEOUT, process::stdout_of(git, input)).await.context("git did not finish in time")?
}

/// Splits what git printed under `-z`.
pub fn split_at_nuls(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// The variables for any git that a test runs as the user.
    pub const TEST_CONFIG: [(&str, &str); 2] = [
        ("GIT_CONFIG_GLOBAL", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/gitconfig")),
        ("GIT_CONFIG_NOSYSTEM", "1"),
    ];

    #[tokio::test]
    async fn a_commit_of_ours_starts_no_maintenance() {
        let folder = tempfile::tempdir().unwrap();
        run_in(folder.path(), &["init", "--quiet"]).await.unwrap();
        // This config asks for maintenance that is always due, leaves a mark, and is waited for.
        let eager = "[maintenance]\nautoDetach = false\n[maintenance \"commit-graph\"]\nenabled = true\nauto = -1\n";
        std::fs::write(folder.path().join(".git/config"), eager).unwrap();
        run_in(folder.path(), &["commit", "--allow-empty", "--message", "Start"]).await.unwrap();
        assert!(!folder.path().join(".git/objects/info/commit-graphs").exists());
    }
}
