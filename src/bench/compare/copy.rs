//! Each run works on a copy of its task's files, in a private folder that lasts for that run alone.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::dependencies::LinkedDependencies;
use super::tasks::{BenchTask, FileContents};
use crate::checkpoint::git::{in_folder, run_in};
use crate::codex::launch::config::main_checkout;
use crate::codex::launch::sealed::{self, Confinement};
use crate::platform::files::{self, RealPath};
use crate::platform::process;
use crate::platform::trace::OrLog;
use crate::verification::is_test_file;

/// The free space, in bytes, below which a build may have failed for want of disk.
const SPACE_NEEDED: usize = 8 << 20;

/// A private copy of a task's files, for one run or one try of its checks. Dropping it removes the copy.
pub struct TaskCopy<'a> {
    pub task: &'a BenchTask,
    /// The copy's top folder. It is a repository of one commit, so that no later history can give the answer away.
    pub root: PathBuf,
    dependencies: LinkedDependencies,
    /// The folder that holds the copy, its temporary folder, and what the agent may not write to.
    private: TempDir,
}

/// What has changed in a copy since its start.
pub struct AgentChanges {
    /// The id of a git tree that holds the copy's files with these changes, for [`TaskCopy::put_back`].
    pub tree: String,
    pub diff: String,
    /// The start's test files that were changed or deleted.
    pub changed_tests: Vec<String>,
    /// The test files that are new.
    pub added_tests: Vec<String>,
}

impl<'a> TaskCopy<'a> {
    /// Writes the task's commit and its own files into a new private folder. The copy has no start until
    /// [`Self::take_as_start`].
    pub async fn new(task: &'a BenchTask) -> Result<Self> {
        let private = tempfile::Builder::new().prefix("route-codex-").tempdir_in(std::env::temp_dir().real_path()?)?;
        files::set_mode(private.path(), 0o700)?;
        let name = task.original().and_then(Path::file_name).unwrap_or("task".as_ref());
        let root = private.path().join("copy").join(name);
        let copy = Self { task, root, dependencies: LinkedDependencies::default(), private };
        let fill = async {
            std::fs::create_dir_all(&copy.root)?;
            std::fs::create_dir(copy.temporary())?;
            if let (Some(repository), Some(commit)) = (&task.repository, &task.commit) {
                copy.check_out_whole(repository, commit.trim()).await?;
            }
            write_files(&task.files, &copy.root)?;
            run_in(&copy.root, &["init", "--quiet"]).await?;
            run_in(&copy.root, &["add", "--all", "--force"]).await
        };
        fill.await.with_context(|| format!("cannot make a copy for the task {:?}", task.id))?;
        Ok(copy)
    }

    /// Links in the original's dependencies, and commits the files as the start, so that none of them counts as the
    /// agent's change. This must follow the setup, which could otherwise write through the links.
    pub async fn take_as_start(&mut self) -> Result<()> {
        let start = async {
            if let Some(original) = self.task.original() {
                self.dependencies = LinkedDependencies::link(original, &self.root)?;
            }
            run_in(&self.root, &["add", "--all"]).await?;
            run_in(&self.root, &["commit", "--quiet", "--allow-empty", "--message", "Start"]).await?;
            let clone =
                ["clone", "--quiet", "--bare", "--no-hardlinks", "--", &*self.root.to_string_lossy(), "start.git"];
            run_in(self.private.path(), &clone).await
        };
        start.await.map(drop).with_context(|| format!("cannot set up the copy for the task {:?}", self.task.id))
    }

    /// Where the agent starts, and the checks run.
    pub fn folder(&self) -> PathBuf {
        self.task.folder.as_ref().map_or(self.root.clone(), |inner| self.root.join(inner))
    }

    /// The folder that holds the copy and all else of this run, and is removed with it.
    pub fn private_folder(&self) -> &Path {
        self.private.path()
    }

    fn temporary(&self) -> PathBuf {
        self.private.path().join("tmp")
    }

    /// The sandbox's rules for the agent and the checks. They may write only to the copy and its temporary folder. The
    /// original is hidden, apart from the borrowed dependencies, because it holds the finished work. The paths in
    /// `answers` are hidden too, because they may give that work away.
    pub fn confinement(&self, answers: &[PathBuf]) -> Confinement {
        let kept = [&self.dependencies.folders[..], &[self.private.path().into()]].concat();
        let mut places = answers.to_vec();
        if let Some(original) = self.task.original() {
            places.push(original.into());
            places.extend(main_checkout(original));
        }
        let mut hidden: Vec<PathBuf> = places.iter().flat_map(|place| sealed::all_but(place, &kept)).collect();
        hidden.sort();
        hidden.dedup_by(|inner, outer| inner.starts_with(outer));
        Confinement { writable: vec![self.root.clone(), self.temporary()], hidden }
    }

    /// The environment variables that point the agent and the checks at the copy, and at its temporary folder.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        let python_path = self.dependencies.python_path().map(|path| ("PYTHONPATH", path));
        [("TMPDIR", self.temporary().into())].into_iter().chain(python_path).collect()
    }

    /// Runs git on the copy's files, with a repository of our own in place of the copy's `.git`. The agent could have
    /// changed the config in there, and git runs what a config tells it to.
    async fn own_git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut git = in_folder(&self.root);
        git.arg("--git-dir").arg(self.private.path().join("start.git")).arg("--work-tree").arg(&self.root);
        process::stdout_of(git.args(arguments), input).await
    }

    /// Notes the files as they are now, and compares them with the start.
    pub async fn changes(&self) -> Result<AgentChanges> {
        self.own_git(&["read-tree", "HEAD"], b"").await?;
        // Git adds all that it can, even when it fails on a path such as a repository that the agent left empty.
        self.own_git(&["add", "--all", "--ignore-errors"], b"").await.or_log("cannot note some file");
        self.ensure_disk_space()?;
        let text = async |arguments: &[&str]| {
            anyhow::Ok(String::from_utf8_lossy(&self.own_git(arguments, b"").await?).into_owned())
        };
        let tests = async |kinds: &str| {
            let names = text(&["diff", "--cached", "--name-only", "--no-renames", "-z", kinds, "HEAD"]).await?;
            anyhow::Ok(
                names.split_terminator('\0').filter(|name| is_test_file(name.as_ref())).map(Into::into).collect(),
            )
        };
        Ok(AgentChanges {
            tree: text(&["write-tree"]).await?.trim().into(),
            diff: text(&["diff", "--cached", "--no-ext-diff", "--no-textconv", "--no-color", "HEAD"]).await?,
            // The filter `A` keeps the added files, and `a` all the others.
            changed_tests: tests("--diff-filter=a").await?,
            added_tests: tests("--diff-filter=A").await?,
        })
    }

    /// Restores `paths` from `tree`, which is an [`AgentChanges::tree`], or `HEAD` for the start.
    pub async fn put_back(&self, tree: &str, paths: &[String]) -> Result<()> {
        let restore = ["--literal-pathspecs", "restore", "--staged", "--worktree", "--source", tree];
        let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        if !paths.is_empty() {
            self.own_git(&[&restore[..], &from_input].concat(), paths.join("\0").as_bytes()).await?;
        }
        Ok(())
    }

    /// Undoes the agent's changes to test files, so that the task's own tests decide. With a solution, the tests that
    /// the agent added go too; without one, they stay beside the start's.
    pub async fn restore_task_tests(&self) -> Result<()> {
        let AgentChanges { mut changed_tests, added_tests, .. } = self.changes().await?;
        if self.task.solution.is_some() {
            changed_tests.extend(added_tests);
        }
        // A test file that the reference fix changes is left as the agent has it, since the request calls for a change.
        let is_in_reference =
            |path: &String| self.task.reference.keys().any(|fixed| self.root.join(fixed) == self.root.join(path));
        changed_tests.retain(|path| !is_in_reference(path));
        self.put_back("HEAD", &changed_tests).await?;
        let Some(solution) = &self.task.solution else { return Ok(()) };
        let tests: Vec<_> = solution.reference.iter().filter(|path| is_test_file(path)).cloned().collect();
        self.write_from_commit(&solution.commit, &tests).await
    }

    /// Fails if the disk is nearly full, so that a failure which that caused is not held against an arm.
    pub fn ensure_disk_space(&self) -> Result<()> {
        let probe = self.private.path().join("probe");
        let written = std::fs::write(&probe, vec![1; SPACE_NEEDED]);
        files::remove(&probe)?;
        written.with_context(|| format!("{} has no room left", std::env::temp_dir().display()))
    }

    /// Writes the files that the acceptance checks need into the copy.
    pub async fn write_hidden(&self) -> Result<()> {
        if let Some(solution) = &self.task.solution {
            self.write_from_commit(&solution.commit, &solution.hidden).await?;
        }
        write_files(&self.task.hidden, &self.root)
    }

    /// Writes the task's reference fix into the copy.
    pub async fn write_reference(&self) -> Result<()> {
        if let Some(solution) = &self.task.solution {
            self.write_from_commit(&solution.commit, &solution.reference).await?;
        }
        write_files(&self.task.reference, &self.root)
    }

    /// Makes `paths` in the copy as a commit of the task's repository has them, deleting any that it lacks.
    async fn write_from_commit(&self, commit: &str, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let restore = ["--literal-pathspecs", "restore", "--source", commit.trim(), "--"].map(OsString::from);
        let arguments: Vec<OsString> = restore.into_iter().chain(paths.iter().map(Into::into)).collect();
        let (Some(repository), Some(start)) = (&self.task.repository, &self.task.commit) else { return Ok(()) };
        let restored = self.through_a_clone(repository, start.trim(), &self.root, &arguments).await;
        restored.map(drop).with_context(|| format!("cannot read the solution of the task {:?}", self.task.id))
    }

    /// Writes a commit's files, and those of each submodule that is checked out in a repository on this machine.
    async fn check_out_whole(&self, repository: &str, commit: &str) -> Result<()> {
        let mut waiting = vec![(repository.to_owned(), commit.to_owned(), self.root.clone())];
        while let Some((repository, commit, place)) = waiting.pop() {
            let write = ["read-tree", "--reset", "-u", &commit].map(Into::into);
            self.through_a_clone(&repository, &commit, &place, &write).await?;
            if !place.join(".gitmodules").exists() {
                continue;
            }
            let listed = self
                .through_a_clone(&repository, &commit, &place, &["ls-files", "--stage", "-z"].map(Into::into))
                .await?;
            let listed = String::from_utf8_lossy(&listed);
            // The index lists a submodule with the mode 160000.
            let submodules = listed.split('\0').filter_map(|entry| entry.strip_prefix("160000 ")?.split_once(" 0\t"));
            for (commit, path) in submodules {
                let inner = Path::new(&repository).join(path);
                if inner.is_absolute() && inner.join(".git").exists() {
                    waiting.push((inner.to_string_lossy().into_owned(), commit.into(), place.join(path)));
                }
            }
        }
        Ok(())
    }

    /// Runs git with `place` as its work tree, and with the commit `start` in its index. The repository is a clone that
    /// is removed straight afterwards, so that the history is never in the agent's reach.
    async fn through_a_clone(
        &self,
        repository: &str,
        start: &str,
        place: &Path,
        arguments: &[OsString],
    ) -> Result<Vec<u8>> {
        let clone = tempfile::tempdir_in(self.private.path())?;
        // The clone is shared, since a hard link would touch the original's files.
        run_in(clone.path(), &["clone", "--quiet", "--shared", "--no-checkout", "--", repository, "."]).await?;
        // Git deletes a path only if the index has it.
        run_in(clone.path(), &["read-tree", "--end-of-options", start]).await?;
        process::stdout_of(in_folder(clone.path()).arg("--work-tree").arg(place).args(arguments), b"").await
    }
}

impl Drop for TaskCopy<'_> {
    /// Removes the folder ourselves, since a check may have left a part of it read-only, as Go does.
    fn drop(&mut self) {
        files::remove_folder(self.private.path());
    }
}

/// Writes files under `folder`, replacing what is there. A link or a pipe that the agent left on the way is removed,
/// and not written to.
fn write_files(files: &FileContents, folder: &Path) -> Result<()> {
    for (path, content) in files {
        let on_the_way: Vec<&Path> = path.ancestors().filter(|part| !part.as_os_str().is_empty()).collect();
        let is_odd = |part: &PathBuf| part.symlink_metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        if let Some(odd) = on_the_way.iter().rev().map(|part| folder.join(part)).find(is_odd) {
            files::remove(&odd)?;
        }
        std::fs::create_dir_all(folder.join(path).parent().unwrap_or(folder))?;
        files::write_output(&folder.join(path), content)?;
    }
    Ok(())
}
