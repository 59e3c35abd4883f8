//! The file of tasks, and a fresh copy of one.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::platform::files::RealPath;
use crate::platform::{files, process};
use crate::snapshot::git::{in_folder, run_in};

pub const STARTER: &str = include_str!("starter.toml");

/// Each file's path in the repository, and its whole content.
pub type Files = BTreeMap<PathBuf, String>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskFile {
    #[serde(alias = "tasks")]
    pub task: Vec<Task>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub id: String,
    pub prompt: String,
    /// A path or a URL for git, with the commit to start from.
    #[serde(alias = "repo")]
    pub repository: Option<String>,
    pub commit: Option<String>,
    /// Laid over the commit, or the whole of a small task that has no repository.
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub files: Files,
    /// Run in each fresh copy, before the agent.
    pub setup: Option<String>,
    /// Run in every arm's verification, so the agent may hear of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verify: Vec<String>,
    /// The acceptance checks, and the files that they need. The agent sees neither.
    pub checks: Vec<String>,
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub hidden: Files,
    /// A fix that passes, for `--check`.
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub reference: Files,
    pub solution: Option<Solution>,
}

/// Hidden and reference files as a commit has them. Unlike text, that can be binary, huge, executable or deleted.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Solution {
    pub commit: String,
    #[serde(default)]
    pub hidden: Vec<PathBuf>,
    #[serde(default)]
    pub reference: Vec<PathBuf>,
}

pub fn read(path: &Path) -> Result<Vec<Task>> {
    let TaskFile { task: mut tasks } = files::parse_toml(&files::read_named_text(path)?, path)?;
    let mut ids = HashSet::new();
    for task in &mut tasks {
        task.id = task.id.trim().to_owned();
        if let Some(fault) = task.fault().or((!ids.insert(task.id.clone())).then_some("has the id of another")) {
            bail!("{}: the task {:?} {fault}", path.display(), task.id);
        }
        // A local path counts from the file that names it.
        let local = task.repository.as_ref().and_then(|given| path.parent()?.join(given.trim()).real_path().ok());
        task.repository = local.map(|path| path.to_string_lossy().into_owned()).or(task.repository.take());
    }
    if tasks.is_empty() {
        bail!("{} holds no [[task]]; `route-codex bench tasks` prints an example", path.display());
    }
    Ok(tasks)
}

impl Task {
    fn fault(&self) -> Option<&'static str> {
        let leaves =
            |path: &PathBuf| !path.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
        let faults = [
            (self.id.is_empty() || self.prompt.trim().is_empty(), "needs an id and a prompt"),
            (
                self.checks.is_empty() || self.checks.iter().chain(&self.verify).any(|check| check.trim().is_empty()),
                "needs a command in each check, and at least one",
            ),
            (self.repository.is_some() != self.commit.is_some(), "needs both a repository and a commit, or neither"),
            (self.repository.is_none() && self.solution.is_some(), "needs a repository for its solution"),
            (self.repository.is_none() && self.files.is_empty(), "needs a repository and a commit, or files"),
            (
                [&self.files, &self.hidden, &self.reference].into_iter().flat_map(Files::keys).any(leaves),
                "names a file outside its repository",
            ),
        ];
        faults.into_iter().find_map(|(present, fault)| present.then_some(fault))
    }

    /// A repository of one commit, so that no later history can give the answer away.
    pub async fn fresh_copy(&self) -> Result<TempDir> {
        let copy = tempfile::Builder::new().prefix("task").tempdir_in(std::env::temp_dir().real_path()?)?;
        let git = async |arguments: &[&str]| {
            let output = run_in(copy.path(), arguments).await;
            output.with_context(|| format!("cannot make a copy for the task {:?}", self.id))
        };
        if let Some((repository, commit)) = self.origin() {
            git(&["clone", "--quiet", "--no-checkout", "--", repository, "."]).await?;
            git(&["read-tree", "--reset", "-u", "--end-of-options", commit]).await?;
            std::fs::remove_dir_all(copy.path().join(".git"))?;
        }
        write_files(&self.files, copy.path())?;
        git(&["init", "--quiet"]).await?;
        git(&["add", "--all", "--force"]).await?;
        git(&["commit", "--quiet", "--allow-empty", "--message", "Start"]).await?;
        Ok(copy)
    }

    /// Folds what the setup wrote into that one commit, so that nobody takes it for the agent's change.
    pub async fn take_as_start(&self, copy: &Path) -> Result<()> {
        let amend = async {
            run_in(copy, &["add", "--all"]).await?;
            run_in(copy, &["commit", "--quiet", "--allow-empty", "--amend", "--no-edit"]).await
        };
        amend.await.map(drop).with_context(|| format!("cannot keep what the setup of the task {:?} wrote", self.id))
    }

    pub fn has_reference(&self) -> bool {
        !self.reference.is_empty() || self.solution.as_ref().is_some_and(|solution| !solution.reference.is_empty())
    }

    pub async fn write_hidden(&self, copy: &Path) -> Result<()> {
        if let Some(solution) = &self.solution {
            self.restore(&solution.commit, &solution.hidden, copy).await?;
        }
        write_files(&self.hidden, copy)
    }

    pub async fn write_reference(&self, copy: &Path) -> Result<()> {
        if let Some(solution) = &self.solution {
            self.restore(&solution.commit, &solution.reference, copy).await?;
        }
        write_files(&self.reference, copy)
    }

    /// Through a clone that lasts only this long, so that the copy never holds the history.
    async fn restore(&self, source: &str, paths: &[PathBuf], copy: &Path) -> Result<()> {
        let Some((repository, start)) = self.origin().filter(|_| !paths.is_empty()) else { return Ok(()) };
        let clone = tempfile::tempdir()?;
        let restore = async {
            run_in(clone.path(), &["clone", "--quiet", "--no-checkout", "--", repository, "."]).await?;
            // Git deletes a path only if the index has it.
            run_in(clone.path(), &["read-tree", "--end-of-options", start]).await?;
            let mut git = in_folder(clone.path());
            git.arg("--work-tree").arg(copy).args(["--literal-pathspecs", "restore", "--source", source.trim(), "--"]);
            process::stdout_of(git.args(paths), b"").await
        };
        restore.await.map(drop).with_context(|| format!("cannot read the solution of the task {:?}", self.id))
    }

    fn origin(&self) -> Option<(&str, &str)> {
        Some((self.repository.as_deref()?.trim(), self.commit.as_deref()?.trim()))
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
