//! The files as they were and as they are, through git with an index and objects of our own.
//! The user's index, refs, objects and files are only ever read.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use crate::codex::config::project_root;
use crate::platform::files::{self, Stamp};
use crate::platform::{process, token};

/// A larger file is watched by its size and time, and its content is not read.
const LARGEST_FILE: u64 = 8 << 20;
const MOST_NEW_FILES: usize = 50_000;
/// A task's first call waits for this long at most.
const PATIENCE: Duration = Duration::from_secs(15);
pub const DIFF_LIMIT: usize = 200_000;

pub struct Snapshot {
    git: Git,
    before: Tree,
    /// The files that were new in the last change, and so are the agent's.
    latest_untracked: BTreeSet<PathBuf>,
    /// Files that a check made, as it left them.
    leftovers: BTreeMap<PathBuf, Stamp>,
}

pub struct Change {
    pub root: PathBuf,
    /// Relative to the root.
    pub paths: Vec<PathBuf>,
    pub diff: String,
    /// False if the diff was cut, or a changed file is too large to be in it.
    pub is_whole: bool,
}

struct Tree {
    id: String,
    unread: BTreeMap<PathBuf, Stamp>,
    /// All that differed from the index that it started from.
    touched: BTreeSet<PathBuf>,
}

struct Git {
    root: PathBuf,
    repository: PathBuf,
    index: PathBuf,
    objects: PathBuf,
}

impl Snapshot {
    pub async fn take(cwd: &Path, folder: &Path) -> Result<Self> {
        let take = async {
            let git = Git::prepare(cwd, folder).await?;
            let before = git.write_tree(&git.index, &BTreeMap::new()).await?;
            Ok(Self { git, before, latest_untracked: BTreeSet::new(), leftovers: BTreeMap::new() })
        };
        tokio::time::timeout(PATIENCE, take)
            .await
            .with_context(|| format!("{} is too large to read in time", cwd.display()))?
    }

    pub async fn change(&mut self) -> Result<Change> {
        let index = self.git.index.with_extension("now");
        copy_index(&self.git.index, &index)?;
        let now = self.git.write_tree(&index, &self.leftovers).await?;
        let unread = self.before.unread.keys().chain(now.unread.keys());
        let unread: BTreeSet<_> =
            unread.filter(|path| self.before.unread.get(*path) != now.unread.get(*path)).cloned().collect();
        let mut change =
            Change { root: self.git.root.clone(), paths: Vec::new(), diff: String::new(), is_whole: unread.is_empty() };
        if now.id != self.before.id {
            let diff = |options: &[&str]| {
                let mut git = self.git.command(&index);
                // Attributes from before the task, or the agent could mark its own files as binary.
                git.env("GIT_ATTR_SOURCE", &self.before.id)
                    .args(["diff-tree", "-r"])
                    .args(options)
                    .args([&self.before.id, &now.id]);
                git
            };
            change.paths = paths(&process::stdout_of(&mut diff(&["--name-only", "-z"]), b"").await?).collect();
            let patch = process::run(
                &mut diff(&["--patch", "--find-renames", "--no-ext-diff", "--no-textconv"]),
                b"",
                DIFF_LIMIT,
            )
            .await?;
            ensure!(patch.status.success(), "git failed: {}", patch.complaint());
            change.is_whole &= patch.stdout.len() <= DIFF_LIMIT;
            change.diff = String::from_utf8_lossy(&patch.stdout).into_owned();
        }
        change.paths.retain(|path| !unread.contains(path));
        change.paths.extend(unread);
        self.latest_untracked = now.touched;
        Ok(change)
    }

    pub async fn set_aside_new_files(&mut self) -> Result<()> {
        let untracked = self.git.list(&self.git.index, &["--others"]).await?;
        let made_since = untracked.into_iter().filter(|path| !self.latest_untracked.contains(path));
        self.leftovers =
            made_since.filter_map(|path| Some((path.clone(), Stamp::of(&self.git.root.join(path))?))).collect();
        Ok(())
    }
}

impl Git {
    async fn prepare(cwd: &Path, folder: &Path) -> Result<Self> {
        let cwd = &cwd.canonicalize()?;
        let own = folder.join(format!("snapshots-{}", &token::sha256_hex(cwd.as_os_str().as_bytes())[..12]));
        let (root, objects) = (project_root(cwd).to_owned(), own.join("objects"));
        files::create_private_dir(&objects.join("info"))?;
        let mut git =
            Self { repository: own.clone(), index: own.join(format!("index-{}", token::short_id())), root, objects };
        let mut locate = Command::new("git");
        locate.current_dir(&git.root).args([
            "rev-parse",
            "--path-format=absolute",
            "--git-dir",
            "--git-path",
            "index",
            "--git-path",
            "objects",
        ]);
        if git.root.join(".git").exists() {
            let found = process::stdout_of(&mut locate, b"").await?;
            let found: Vec<&Path> = found
                .trim_ascii_end()
                .split(|&byte| byte == b'\n')
                .map(|line| Path::new(OsStr::from_bytes(line)))
                .collect();
            let [repository, index, objects] = found[..] else {
                anyhow::bail!("git is too old; 2.31 or later is needed")
            };
            git.repository = repository.to_owned();
            fs::write(git.objects.join("info/alternates"), objects.as_os_str().as_bytes())?;
            copy_index(index, &git.index)?;
        } else {
            process::stdout_of(Command::new("git").args(["init", "--quiet", "--bare", "--template="]).arg(&own), b"")
                .await?;
        }
        Ok(git)
    }

    fn command(&self, index: &Path) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.root).env("GIT_DIR", &self.repository).env("GIT_WORK_TREE", &self.root);
        git.env("GIT_INDEX_FILE", index).env("GIT_OBJECT_DIRECTORY", &self.objects);
        // Each of these would write into the user's repository, run their hooks, or refuse a file.
        for setting in [
            "core.splitIndex=false",
            "core.fsmonitor=false",
            "core.hooksPath=/dev/null",
            "core.safecrlf=false",
            "core.quotePath=false",
        ] {
            git.args(["-c", setting]);
        }
        git
    }

    async fn list(&self, index: &Path, kinds: &[&str]) -> Result<BTreeSet<PathBuf>> {
        let listed =
            process::stdout_of(self.command(index).args(["ls-files", "-z", "--exclude-standard"]).args(kinds), b"")
                .await?;
        Ok(paths(&listed).collect())
    }

    /// Brings an index up to date with the files, and writes it as a tree.
    async fn write_tree(&self, index: &Path, set_aside: &BTreeMap<PathBuf, Stamp>) -> Result<Tree> {
        let mut touched = self.list(index, &["--modified", "--others"]).await?;
        ensure!(
            touched.len() <= MOST_NEW_FILES,
            "{} holds more than {MOST_NEW_FILES} files that git neither tracks nor ignores",
            self.root.display()
        );
        let (mut gone, mut present, mut unread) = (Vec::new(), Vec::new(), BTreeMap::new());
        touched.retain(|path| {
            let file = self.root.join(path);
            let entry = || [path.as_os_str().as_bytes(), b"\0"].concat();
            match Stamp::of(&file) {
                Some(stamp) if set_aside.get(path) == Some(&stamp) => return false,
                Some(stamp) if stamp.bytes > LARGEST_FILE => unread.extend([(path.clone(), stamp)]),
                // A repository inside this one, which git lists with a slash and does not enter.
                Some(_) if path.as_os_str().as_bytes().ends_with(b"/") => {}
                Some(stamp) if !file.is_symlink() && File::open(&file).is_err() => {
                    unread.extend([(path.clone(), stamp)])
                }
                Some(_) => present.extend(entry()),
                None => gone.extend(entry()),
            }
            true
        });
        if !gone.is_empty() || !present.is_empty() {
            let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            process::stdout_of(self.command(index).args(update), &[gone, present].concat()).await?;
        }
        let id = process::stdout_of(self.command(index).args(["write-tree", "--missing-ok"]), b"").await?;
        Ok(Tree { id: String::from_utf8_lossy(id.trim_ascii()).into_owned(), unread, touched })
    }
}

/// Keeps the time of writing, by which git tells whether a file's recorded state can be trusted.
fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let Ok(written) = from.metadata().and_then(|index| index.modified()) else {
        return files::remove(to);
    };
    fs::copy(from, to)?;
    Ok(File::open(to)?.set_modified(written)?)
}

fn paths(list: &[u8]) -> impl Iterator<Item = PathBuf> {
    list.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(|name| OsStr::from_bytes(name).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs `before`, takes a snapshot, runs `task`, and gives the change.
    async fn change(before: &str, task: &str) -> (Change, Snapshot, [tempfile::TempDir; 2]) {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        shell(folders[0].path(), before).await;
        let repository = "find .git -type f -exec cksum {} + 2>/dev/null | sort";
        let untouched = shell(folders[0].path(), repository).await;
        let mut snapshot = Snapshot::take(folders[0].path(), folders[1].path()).await.unwrap();
        shell(folders[0].path(), task).await;
        let change = snapshot.change().await.unwrap();
        assert_eq!(shell(folders[0].path(), repository).await, untouched);
        (change, snapshot, folders)
    }

    async fn shell(folder: &Path, script: &str) -> Vec<u8> {
        let script = format!(
            "commit() {{ git add . && git -c user.name=a -c user.email=a@example.com commit -qm a; }}; {script}"
        );
        process::stdout_of(Command::new("sh").args(["-ec", &script]).current_dir(folder), b"").await.unwrap()
    }

    fn names(change: &Change) -> Vec<&str> {
        change.paths.iter().map(|path| path.to_str().unwrap()).collect()
    }

    #[tokio::test]
    async fn the_users_own_changes_are_not_the_tasks() {
        let before = "git init -q; echo 1 >a; echo 1 >b; echo 1 >c; echo out >.gitignore; commit; echo mine >>a; echo staged >s; git add s; echo mine >u";
        let (change, ..) = change(before, "echo theirs >>a; rm c; echo new >'nëw \"file\"'; echo x >out").await;
        assert_eq!(names(&change), ["a", "c", "nëw \"file\""]);
        assert!(
            change.is_whole && change.diff.contains("+theirs") && !change.diff.contains("+mine"),
            "{}",
            change.diff
        );
    }

    #[tokio::test]
    async fn works_with_no_commit_and_with_no_repository() {
        for before in ["git init -q; echo 1 >a; echo 1 >b", "echo 1 >a; echo 1 >b"] {
            assert_eq!(names(&change(before, "echo 2 >a").await.0), ["a"]);
            assert!(change(before, "true").await.0.paths.is_empty());
        }
    }

    #[tokio::test]
    async fn what_cannot_be_shown_is_noticed_all_the_same() {
        let huge = "git init -q; head -c 9000000 /dev/zero >huge";
        assert!(change(huge, "echo 1 >a").await.0.is_whole);
        let (grown, ..) = change(huge, "echo 1 >>huge").await;
        assert_eq!((names(&grown), grown.is_whole), (vec!["huge"], false));
        assert!(!change("git init -q", "seq 1 100000 >long").await.0.is_whole);
    }

    #[tokio::test]
    async fn what_a_check_leaves_behind_is_not_the_agents() {
        let (_, mut snapshot, folders) = change("git init -q", "echo 1 >a").await;
        shell(folders[0].path(), "echo 1 >cache; echo 1 >other").await;
        snapshot.set_aside_new_files().await.unwrap();
        shell(folders[0].path(), "echo 2 >>other").await;
        assert_eq!(names(&snapshot.change().await.unwrap()), ["a", "other"]);
    }
}
