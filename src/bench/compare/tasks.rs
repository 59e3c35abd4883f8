//! The file of tasks, and a fresh copy of one.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::process::Command;

use crate::platform::{files, process, system};

pub const STARTER: &str = include_str!("starter.toml");

/// Each file's path in the repository, and its whole content.
pub type Files = BTreeMap<PathBuf, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TaskFile {
    #[serde(alias = "tasks")]
    task: Vec<Task>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub id: String,
    pub prompt: String,
    /// A path or a URL for git, with the commit to start from.
    #[serde(alias = "repo")]
    repository: Option<String>,
    commit: Option<String>,
    /// Laid over the commit, or the whole of a small task that has no repository.
    #[serde(default)]
    files: Files,
    /// Run in every arm's verification, so the agent may hear of them.
    #[serde(default)]
    pub verify: Vec<String>,
    /// The acceptance checks, and the files that they need. The agent sees neither.
    pub checks: Vec<String>,
    #[serde(default)]
    pub hidden: Files,
    /// A fix that passes, for `--check`.
    #[serde(default)]
    pub reference: Files,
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
        let local = task.repository.as_ref().and_then(|given| path.parent()?.join(given.trim()).canonicalize().ok());
        task.repository = local.map(|path| path.to_string_lossy().into_owned()).or(task.repository.take());
    }
    if tasks.is_empty() {
        bail!("{} holds no [[task]]; `route-codex bench starter` prints an example", path.display());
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
        let copy = tempfile::Builder::new().prefix("task").tempdir_in(std::env::temp_dir().canonicalize()?)?;
        let git = async |arguments: &[&str]| {
            let mut git = Command::new("git");
            git.current_dir(copy.path()).env("GIT_TERMINAL_PROMPT", "0");
            let identity = ["user.name=route-codex", "user.email=bench@localhost", "commit.gpgSign=false"];
            for setting in identity.into_iter().chain([system::NO_GIT_HOOKS]) {
                git.args(["-c", setting]);
            }
            process::stdout_of(git.args(arguments), b"")
                .await
                .with_context(|| format!("cannot make a copy for the task {:?}", self.id))
        };
        if let Some((repository, commit)) = self.repository.as_deref().zip(self.commit.as_deref()) {
            git(&["clone", "--quiet", "--no-checkout", "--", repository.trim(), "."]).await?;
            git(&["read-tree", "--reset", "-u", "--end-of-options", commit.trim()]).await?;
            std::fs::remove_dir_all(copy.path().join(".git"))?;
        }
        write_files(&self.files, copy.path())?;
        git(&["init", "--quiet"]).await?;
        git(&["add", "--all", "--force"]).await?;
        git(&["commit", "--quiet", "--allow-empty", "--message", "Start"]).await?;
        Ok(copy)
    }
}

/// Replaces what is there. A link or a pipe that the agent left on the way is removed, and not written to.
pub fn write_files(files: &Files, folder: &Path) -> Result<()> {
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
