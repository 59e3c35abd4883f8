//! A task's files, in a private folder that lasts for one run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::dependencies::Dependencies;
use super::tasks::{BenchTask, Files};
use crate::codex::launch::config::main_checkout;
use crate::codex::launch::sealed::{self, Confinement};
use crate::platform::files::{self, RealPath};
use crate::platform::process;
use crate::snapshot::git::{in_folder, run_in};

/// Enough for a build to have failed on.
const ROOM_NEEDED: usize = 8 << 20;

/// Removed when it is dropped.
pub struct TaskCopy<'a> {
    pub task: &'a BenchTask,
    /// A repository of one commit, so that no later history can give the answer away.
    pub root: PathBuf,
    dependencies: Dependencies,
    /// Holds the copy, its temporary folder, and what the agent may not write to.
    private: TempDir,
}

impl<'a> TaskCopy<'a> {
    pub async fn new(task: &'a BenchTask) -> Result<Self> {
        let private = tempfile::Builder::new().prefix("route-codex-").tempdir_in(std::env::temp_dir().real_path()?)?;
        files::set_mode(private.path(), 0o700)?;
        let name = task.original().and_then(Path::file_name).unwrap_or("task".as_ref());
        let root = private.path().join("copy").join(name);
        let copy = Self { task, root, dependencies: Dependencies::default(), private };
        let fill = async {
            std::fs::create_dir_all(&copy.root)?;
            std::fs::create_dir(copy.temporary())?;
            if let Some(commit) = &task.commit {
                copy.check_out(&["read-tree", "--reset", "-u", commit.trim()].map(Into::into)).await?;
            }
            write_files(&task.files, &copy.root)?;
            run_in(&copy.root, &["init", "--quiet"]).await?;
            run_in(&copy.root, &["add", "--all", "--force"]).await
        };
        fill.await.with_context(|| format!("cannot make a copy for the task {:?}", task.id))?;
        Ok(copy)
    }

    /// After the setup, which could otherwise write through the links. What is there now is nobody's change.
    pub async fn take_as_start(&mut self) -> Result<()> {
        let start = async {
            if let Some(original) = self.task.original() {
                self.dependencies = Dependencies::link(original, &self.root)?;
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

    pub fn private_folder(&self) -> &Path {
        self.private.path()
    }

    fn temporary(&self) -> PathBuf {
        self.private.path().join("tmp")
    }

    /// The original holds the finished work, and so may the `answers`.
    pub fn confinement(&self, answers: &[PathBuf]) -> Confinement {
        let kept = [&self.dependencies.folders[..], &[self.private.path().into()]].concat();
        let original = self.task.original();
        let places: Vec<PathBuf> = original
            .map(Into::into)
            .into_iter()
            .chain(original.and_then(main_checkout))
            .chain(answers.to_vec())
            .collect();
        let mut hidden: Vec<PathBuf> = places.iter().flat_map(|place| sealed::all_but(place, &kept)).collect();
        hidden.sort();
        hidden.dedup_by(|inner, outer| inner.starts_with(outer));
        Confinement { writable: vec![self.root.clone(), self.temporary()], hidden }
    }

    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        let python_path = self.dependencies.python_path().map(|path| ("PYTHONPATH", path));
        [("TMPDIR", self.temporary().into())].into_iter().chain(python_path).collect()
    }

    /// By a repository of our own, since git runs what a repository's config tells it to.
    pub async fn diff(&self) -> Result<String> {
        let git = async |arguments: &[&str]| {
            let mut git = in_folder(&self.root);
            git.arg("--git-dir").arg(self.private.path().join("start.git")).arg("--work-tree").arg(&self.root);
            process::stdout_of(git.args(arguments), b"").await
        };
        git(&["read-tree", "HEAD"]).await?;
        // It adds all that it can. A repository that the agent began and left empty is not among that.
        let _ = git(&["add", "--all", "--ignore-errors"]).await;
        self.ensure_room()?;
        let diff = git(&["diff", "--cached", "--no-ext-diff", "--no-textconv", "--no-color", "HEAD"]).await?;
        Ok(String::from_utf8_lossy(&diff).into_owned())
    }

    pub fn ensure_room(&self) -> Result<()> {
        let probe = self.private.path().join("probe");
        let written = std::fs::write(&probe, vec![1; ROOM_NEEDED]);
        files::remove(&probe)?;
        written.with_context(|| format!("{} has no room left", std::env::temp_dir().display()))
    }

    pub async fn write_hidden(&self) -> Result<()> {
        if let Some(solution) = &self.task.solution {
            self.restore(&solution.commit, &solution.hidden).await?;
        }
        write_files(&self.task.hidden, &self.root)
    }

    pub async fn write_reference(&self) -> Result<()> {
        if let Some(solution) = &self.task.solution {
            self.restore(&solution.commit, &solution.reference).await?;
        }
        write_files(&self.task.reference, &self.root)
    }

    async fn restore(&self, commit: &str, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let restore = ["--literal-pathspecs", "restore", "--source", commit.trim(), "--"].map(OsString::from);
        let arguments: Vec<OsString> = restore.into_iter().chain(paths.iter().map(Into::into)).collect();
        self.check_out(&arguments)
            .await
            .with_context(|| format!("cannot read the solution of the task {:?}", self.task.id))
    }

    /// Runs git on the copy's files through a clone that lasts only this long, so that the history is never in reach.
    async fn check_out(&self, arguments: &[OsString]) -> Result<()> {
        let (Some(repository), Some(start)) = (&self.task.repository, &self.task.commit) else { return Ok(()) };
        let clone = tempfile::tempdir_in(self.private.path())?;
        // Shared, since a hard link would touch the original's files.
        run_in(clone.path(), &["clone", "--quiet", "--shared", "--no-checkout", "--", repository, "."]).await?;
        // Git deletes a path only if the index has it.
        run_in(clone.path(), &["read-tree", "--end-of-options", start.trim()]).await?;
        process::stdout_of(in_folder(clone.path()).arg("--work-tree").arg(&self.root).args(arguments), b"").await?;
        Ok(())
    }
}

impl Drop for TaskCopy<'_> {
    /// A check may have left a folder read-only, as Go does.
    fn drop(&mut self) {
        files::remove_folder(self.private.path());
    }
}

/// Replaces what is there. A link or a pipe that the agent left on the way is removed, and not written to.
fn write_files(files: &Files, folder: &Path) -> Result<()> {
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
