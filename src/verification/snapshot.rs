//! The files as they were when a task began, and what has changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::git::Git;
use crate::codex::config::{is_repository, project_root};
use crate::platform::files::{self, Stamp};

/// A larger file is watched by its size and time, and its content is not read.
const LARGEST_FILE: u64 = 8 << 20;
const MOST_NEW_FILES: usize = 50_000;
/// A task's first tool waits for this long at most.
const TIMEOUT: Duration = Duration::from_secs(15);
const DIFF_LIMIT: usize = 200_000;

#[derive(Clone, Default)]
pub struct Places {
    /// Where snapshots keep their indexes and objects.
    pub scratch: PathBuf,
    /// Codex's folder and ours, which change during a task, and are not its work.
    pub unwatched: Vec<PathBuf>,
}

pub struct Snapshot {
    root: PathBuf,
    /// The project's, and then those of the repositories inside it.
    trees: Vec<WorkTree>,
}

pub struct Change {
    pub root: PathBuf,
    /// Relative to the root.
    pub paths: Vec<PathBuf>,
    pub diff: String,
    /// False if the diff was cut, or something changed that is not in it.
    pub is_whole: bool,
}

struct WorkTree {
    git: Git,
    unwatched: Vec<PathBuf>,
    before: Reading,
    /// What differed from the start at the last look, and so is the agent's.
    agents_files: BTreeSet<PathBuf>,
    /// Files that a check wrote, as it left them.
    leftovers: BTreeMap<PathBuf, Stamp>,
}

#[derive(Default)]
struct Reading {
    tree: String,
    /// Files that are too large or cannot be opened, and, with no stamp, repositories inside this one.
    unread: BTreeMap<PathBuf, Option<Stamp>>,
}

impl Snapshot {
    pub async fn take(cwd: &Path, places: &Places) -> Result<Self> {
        let root = project_root(&cwd.canonicalize()?).to_owned();
        let take = async {
            let mut trees = Vec::new();
            let mut roots = vec![root.clone()];
            while let Some(root) = roots.pop() {
                let git = Git::open(&root, &places.scratch).await?;
                // A linked worktree lies inside Codex's folder.
                let unwatched = places
                    .unwatched
                    .iter()
                    .filter_map(|folder| folder.canonicalize().ok())
                    .filter(|folder| !root.starts_with(folder));
                let mut tree = WorkTree {
                    git,
                    unwatched: unwatched.collect(),
                    before: Reading::default(),
                    agents_files: BTreeSet::new(),
                    leftovers: BTreeMap::new(),
                };
                tree.before = tree.read(&tree.git, tree.git.touched().await?).await?;
                let inner: BTreeSet<_> =
                    tree.git.submodules().await?.into_iter().chain(tree.before.unread.keys().cloned()).collect();
                roots.extend(inner.iter().map(|path| root.join(path)).filter(|folder| is_repository(folder)));
                trees.push(tree);
            }
            anyhow::Ok(trees)
        };
        let trees = tokio::time::timeout(TIMEOUT, take).await;
        Ok(Self { trees: trees.with_context(|| format!("{} is too large to read in time", root.display()))??, root })
    }

    pub async fn change(&mut self) -> Result<Change> {
        let mut change = Change { root: self.root.clone(), paths: Vec::new(), diff: String::new(), is_whole: true };
        let watched: Vec<PathBuf> = self.trees.iter().map(|tree| tree.git.root.clone()).collect();
        for tree in self.trees.iter_mut().filter(|tree| tree.git.root.exists()) {
            let git = tree.git.fork()?;
            let root = &tree.git.root;
            let is_leftover = |path: &PathBuf| {
                tree.leftovers.get(path).is_some_and(|left| Stamp::of(&root.join(path)) == Some(*left))
            };
            tree.agents_files = git.touched().await?.into_iter().filter(|path| !is_leftover(path)).collect();
            let before = &tree.before;
            let now = tree.read(&git, tree.agents_files.clone()).await?;
            let prefix = root.strip_prefix(&self.root)?;
            let mut paths: BTreeSet<PathBuf> = before.unread.keys().chain(now.unread.keys()).cloned().collect();
            paths.retain(|path| {
                before.unread.get(path) != now.unread.get(path)
                    && !(watched.contains(&root.join(path)) && root.join(path).exists())
            });
            change.is_whole &= paths.is_empty();
            if now.tree != before.tree {
                paths.extend(git.changed_paths(&before.tree, &now.tree).await?);
                change.diff += &git.patch(&before.tree, &now.tree, prefix, DIFF_LIMIT).await?;
            }
            change.paths.extend(paths.iter().map(|path| prefix.join(path)));
        }
        change.is_whole &= change.diff.len() <= DIFF_LIMIT;
        change.diff.truncate(change.diff.floor_char_boundary(DIFF_LIMIT));
        Ok(change)
    }

    /// Writes the starting files into a folder, and gives the place of the root there.
    pub async fn write_start(&self, into: &Path) -> Result<PathBuf> {
        let copy = into.join(self.root.file_name().unwrap_or_default());
        for tree in &self.trees {
            tree.git.check_out(&tree.before.tree, &copy.join(tree.git.root.strip_prefix(&self.root)?)).await?;
        }
        Ok(copy)
    }

    /// Keeps what has been written since the last look, by checks, out of the next change.
    pub async fn set_aside_leftovers(&mut self) -> Result<()> {
        for tree in &mut self.trees {
            let written = tree.git.touched().await?.into_iter().filter(|path| !tree.agents_files.contains(path));
            tree.leftovers =
                written.filter_map(|path| Some((path.clone(), Stamp::of(&tree.git.root.join(path))?))).collect();
        }
        Ok(())
    }

    /// Takes whatever changed after the agent last worked as the user's, and so as part of the start.
    pub async fn accept_changes_since(&mut self, time: SystemTime) -> Result<()> {
        for tree in &mut self.trees {
            // A file that is gone has changed the folder that held it.
            let is_later = |path: &PathBuf| {
                tree.git.root.join(path).ancestors().find_map(Stamp::of).is_some_and(|stamp| stamp.changed > time)
            };
            let later = tree.read(&tree.git, tree.git.touched().await?.into_iter().filter(is_later).collect()).await?;
            tree.before.tree = later.tree;
            tree.before.unread.extend(later.unread);
        }
        Ok(())
    }
}

impl Change {
    /// Equal for two equal changes.
    #[cfg_attr(not(test), expect(dead_code))]
    pub fn digest(&self) -> u64 {
        let stamps: Vec<_> = self.paths.iter().map(|path| Stamp::of(&self.root.join(path))).collect();
        let unshown = if self.is_whole { &[][..] } else { &stamps };
        BuildHasherDefault::<DefaultHasher>::new().hash_one((&self.root, &self.paths, &self.diff, unshown))
    }
}

impl WorkTree {
    /// Reads these files into an index.
    async fn read(&self, git: &Git, touched: BTreeSet<PathBuf>) -> Result<Reading> {
        let root = git.root.display();
        ensure!(
            touched.len() <= MOST_NEW_FILES,
            "{root} holds more than {MOST_NEW_FILES} files that git neither tracks nor ignores"
        );
        let mut gone = Vec::new();
        let mut present = Vec::new();
        let mut unread = BTreeMap::new();
        let our_output = Stamp::of_standard_streams();
        for path in touched {
            let file = git.root.join(&path);
            match Stamp::of(&file) {
                _ if self.unwatched.iter().any(|folder| file.starts_with(folder)) => {}
                // Redirected into the project, it would bring the agent's own account to the judge.
                Some(stamp) if our_output.iter().any(|stream| stream.is_same_file(&stamp)) => {}
                Some(_) if file.is_symlink() => present.push(path),
                Some(_) if is_repository(&file) => unread.extend([(path, None)]),
                // A folder in a file's place means that the file is gone.
                Some(_) if file.is_dir() => gone.push(path),
                Some(stamp) if stamp.bytes > LARGEST_FILE || files::open(&file).is_err() => {
                    unread.extend([(path, Some(stamp))])
                }
                Some(_) => present.push(path),
                None => gone.push(path),
            }
        }
        Ok(Reading { tree: git.write_tree(&[gone, present].concat()).await?, unread })
    }
}

#[cfg(test)]
mod tests {
    use tokio::process::Command;

    use super::*;
    use crate::platform::process;

    /// Runs `before`, takes a snapshot, runs `task`, and gives the change.
    async fn change(before: &str, task: &str) -> (Change, Snapshot, [tempfile::TempDir; 2]) {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        shell(folders[0].path(), before).await;
        let repository = "find .git -type f -exec cksum {} + 2>/dev/null | sort";
        let untouched = shell(folders[0].path(), repository).await;
        let places = Places { scratch: folders[1].path().into(), unwatched: vec![folders[0].path().join("unwatched")] };
        let mut snapshot = Snapshot::take(folders[0].path(), &places).await.unwrap();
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
    async fn the_start_can_be_written_elsewhere() {
        let before = "git init -q; echo 1 >a; echo 2 >b; commit; echo mine >>a; echo 3 >u";
        let (first, mut snapshot, folders) = change(before, "echo 4 >a; rm b u; echo 5 >new").await;
        let copy = snapshot.write_start(&folders[1].path().join("start")).await.unwrap();
        assert_eq!(shell(&copy, "cat *").await, b"1\nmine\n2\n3\n");
        assert_eq!(snapshot.change().await.unwrap().digest(), first.digest());
        shell(folders[0].path(), "echo 6 >new").await;
        assert_ne!(snapshot.change().await.unwrap().digest(), first.digest());
    }

    #[tokio::test]
    async fn works_with_no_commit_and_with_no_repository() {
        for before in ["git init -q; echo 1 >a; echo 1 >b", "echo 1 >a; echo 1 >b", "mkdir .git; echo 1 >a"] {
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
    async fn repositories_inside_the_project_are_seen_and_unwatched_folders_are_not() {
        let before = "git init -q; mkdir unwatched; for name in inner module; do git init -q $name; (cd $name; echo 1 >a; commit); done
            git submodule -q add ./module module";
        let (inside, ..) = change(before, "echo 2 >inner/a; echo 2 >module/a; echo 2 >unwatched/log").await;
        assert_eq!((names(&inside), inside.is_whole), (vec!["module/a", "inner/a"], true));
        assert!(inside.diff.contains("+++ b/inner/a\n") && inside.diff.contains("+++ b/module/a\n"), "{}", inside.diff);
        assert!(!change("git init -q", "git init -q new; echo 1 >new/a").await.0.is_whole);
    }

    #[tokio::test]
    async fn what_the_user_does_between_tasks_is_not_carried_over() {
        let (_, mut snapshot, folders) = change("git init -q; mkdir d; echo 1 >d/a; commit", "echo 1 >agents").await;
        let stopped = Stamp::of(&folders[0].path().join("agents")).unwrap().changed;
        shell(
            folders[0].path(),
            "until [ -n \"$(find users -newer agents 2>/dev/null)\" ]; do echo 1 >users; done; rm d/a",
        )
        .await;
        snapshot.accept_changes_since(stopped).await.unwrap();
        assert_eq!(names(&snapshot.change().await.unwrap()), ["agents"]);
    }

    #[tokio::test]
    async fn a_pipe_or_a_folder_in_the_place_of_a_file_is_a_change() {
        let before = "git init -q; echo 1 >a; commit";
        let (piped, ..) = change(before, "rm a; mkfifo a").await;
        assert_eq!((names(&piped), piped.is_whole), (vec!["a"], false));
        let (nested, ..) = change(before, "rm a; mkdir a; echo 1 >a/b").await;
        assert_eq!((names(&nested), nested.is_whole), (vec!["a", "a/b"], true));
    }

    #[tokio::test]
    async fn no_index_outlasts_its_snapshot() {
        let (_, snapshot, folders) = change("git init -q; echo 1 >a; commit", "echo 2 >a").await;
        let indexes = async || shell(folders[1].path(), "grep -rl ^DIRC . | wc -l").await.trim_ascii().to_vec();
        assert_eq!(indexes().await, b"1");
        drop(snapshot);
        assert_eq!(indexes().await, b"0");
    }

    #[tokio::test]
    async fn what_a_check_leaves_behind_is_not_the_agents() {
        let (_, mut snapshot, folders) = change("git init -q", "echo 1 >a").await;
        shell(folders[0].path(), "echo 1 >cache; echo 1 >other").await;
        snapshot.set_aside_leftovers().await.unwrap();
        shell(folders[0].path(), "echo 2 >>other").await;
        assert_eq!(names(&snapshot.change().await.unwrap()), ["a", "other"]);
    }
}
