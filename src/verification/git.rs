//! One work tree, seen through git with an index and objects of our own. The user's index, refs,
//! objects and files are only ever read.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::process::Command;

use crate::codex::config::is_repository;
use crate::platform::system::{NO_GIT_HOOKS, os_string};
use crate::platform::{files, process, token};

/// Left as they are, these would write into the user's repository, run their hooks, or refuse a file.
const SETTINGS: [&str; 4] = ["core.splitIndex=false", "core.fsmonitor=false", NO_GIT_HOOKS, "core.safecrlf=false"];
/// Git itself would wait for ever on a named pipe in the place of `.gitignore`.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Its index is removed when it is dropped.
pub struct Git {
    pub root: PathBuf,
    repository: PathBuf,
    index: PathBuf,
    /// Holds our indexes and objects for this work tree.
    own: PathBuf,
}

impl Git {
    /// Starts from a copy of the user's index. A folder that is no repository gets an empty one of ours.
    pub async fn open(root: &Path, scratch: &Path) -> Result<Self> {
        let own = scratch.join(format!("snapshots-{}", &token::sha256_hex(root.as_os_str().as_encoded_bytes())[..12]));
        files::create_private_dir(&own.join("objects/info"))?;
        let mut git = Self { root: root.into(), repository: own.clone(), index: own.join(token::short_id()), own };
        if !is_repository(root) {
            let init = ["init", "--quiet", "--bare", "--template="];
            process::stdout_of(Command::new("git").args(init).arg(&git.own), b"").await?;
            return Ok(git);
        }
        let locate = "rev-parse --path-format=absolute --git-dir --git-path index --git-path objects";
        let found = process::stdout_of(Command::new("git").current_dir(root).args(locate.split(' ')), b"").await?;
        let [repository, index, objects] = &paths(&found, b'\n').collect::<Vec<_>>()[..] else {
            bail!("git is too old; 2.31 or later is needed")
        };
        git.repository.clone_from(repository);
        fs::write(git.own.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        copy_index(index, &git.index)?;
        Ok(git)
    }

    /// The same, on a copy of the index.
    pub fn fork(&self) -> Result<Self> {
        let fork = Self {
            root: self.root.clone(),
            repository: self.repository.clone(),
            index: self.own.join(token::short_id()),
            own: self.own.clone(),
        };
        copy_index(&self.index, &fork.index)?;
        Ok(fork)
    }

    /// The files that differ from the index, or are not in it. A repository inside this one is listed as a folder.
    pub async fn touched(&self) -> Result<BTreeSet<PathBuf>> {
        Ok(paths(&self.output(&["ls-files", "-z", "--exclude-standard", "--modified", "--others"], b"").await?, 0)
            .collect())
    }

    pub async fn submodules(&self) -> Result<Vec<PathBuf>> {
        if !self.root.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let listed = self.output(&["ls-files", "-z", "--stage"], b"").await?;
        let links = listed.split(|&byte| byte == 0).filter(|entry| entry.starts_with(b"160000 "));
        Ok(links.filter_map(|entry| paths(entry, b'\t').last()).collect())
    }

    /// Brings these paths up to date in the index, and gives the id of the tree that it then holds.
    pub async fn write_tree(&self, changed: &[PathBuf]) -> Result<String> {
        if !changed.is_empty() {
            let list: Vec<u8> = changed
                .iter()
                .flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"])
                .flatten()
                .copied()
                .collect();
            self.output(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &list).await?;
        }
        let id = self.output(&["write-tree", "--missing-ok"], b"").await?;
        Ok(String::from_utf8_lossy(id.trim_ascii()).into_owned())
    }

    /// Writes the files of a tree into a folder.
    pub async fn check_out(&self, tree: &str, into: &Path) -> Result<()> {
        let mut git = self.fork()?;
        files::remove(&git.index)?;
        files::create_private_dir(into)?;
        git.root = into.into();
        git.output(&["read-tree", tree], b"").await?;
        git.output(&["checkout-index", "--all", "--force"], b"").await.map(drop)
    }

    pub async fn changed_paths(&self, before: &str, now: &str) -> Result<Vec<PathBuf>> {
        Ok(paths(&self.output(&["diff-tree", "-r", "--name-only", "-z", before, now], b"").await?, 0).collect())
    }

    /// With its paths under `prefix`. It comes out longer than `limit` only if it was cut.
    pub async fn patch(&self, before: &str, now: &str, prefix: &Path, limit: usize) -> Result<String> {
        let mut git = self.command();
        // The attributes from before the task, or the agent could mark its own files as binary.
        git.env("GIT_ATTR_SOURCE", before);
        git.args(["-c", "core.quotePath=false", "diff-tree", "-r", "--patch", "--find-renames"]);
        git.arg("--src-prefix").arg(Path::new("a").join(prefix).join(""));
        git.arg("--dst-prefix").arg(Path::new("b").join(prefix).join(""));
        let patch = process::run(git.args(["--no-ext-diff", "--no-textconv", before, now]), b"", limit).await?;
        ensure!(patch.status.success(), "git failed: {}", patch.complaint());
        Ok(String::from_utf8_lossy(&patch.stdout).into_owned())
    }

    async fn output(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut git = self.command();
        let output = tokio::time::timeout(TIMEOUT, process::stdout_of(git.args(arguments), input)).await;
        output.context("git did not finish in time")?
    }

    fn command(&self) -> Command {
        let mut large_files = OsString::from("lfs.storage=");
        large_files.push(self.own.join("lfs"));
        let mut git = Command::new("git");
        git.current_dir(&self.root).env("GIT_DIR", &self.repository).env("GIT_WORK_TREE", &self.root);
        git.env("GIT_INDEX_FILE", &self.index).env("GIT_OBJECT_DIRECTORY", self.own.join("objects"));
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).arg("-c").arg(large_files);
        git
    }
}

impl Drop for Git {
    fn drop(&mut self) {
        // A git that was killed leaves its lock.
        for file in [&self.index, &self.index.with_extension("lock")] {
            let _ = files::remove(file);
        }
    }
}

/// Keeps the time of writing, by which git tells whether a file's recorded state can be trusted.
fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let Ok(written) = from.metadata().and_then(|index| index.modified()) else { return files::remove(to) };
    let mut copy = File::create(to)?;
    std::io::copy(&mut files::open(from)?, &mut copy)?;
    Ok(copy.set_modified(written)?)
}

fn paths(list: &[u8], separator: u8) -> impl Iterator<Item = PathBuf> {
    list.split(move |&byte| byte == separator).filter(|name| !name.is_empty()).map(|name| os_string(name).into())
}
