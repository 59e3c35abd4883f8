//! A task file lists the tasks of a comparison in TOML. This file reads and checks it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::checkpoint::git::run_in;
use crate::platform::files::{self, RealPath};
use crate::terms::Usage;

/// A task file of six small tasks, which `bench tasks` prints as an example.
pub const STARTER: &str = include_str!("starter.toml");

/// Files that a task gives as text: each one's path in the repository, and its whole content.
pub type FileContents = BTreeMap<PathBuf, String>;

/// The content of a task file: a `[[task]]` table for each task.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskFile {
    #[serde(alias = "tasks")]
    pub task: Vec<BenchTask>,
}

/// One task of a comparison: a prompt, the files to start from, and the way to grade the work. It is not a task in the
/// glossary's sense, though each run of it makes one.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BenchTask {
    /// The task's name, which is unique in its file. It is not a [`TaskId`](crate::terms::TaskId).
    pub id: String,
    pub prompt: String,
    /// The repository to start from, as a path or a URL for git.
    #[serde(alias = "repo")]
    pub repository: Option<String>,
    /// The commit of [`Self::repository`] to start from, by any name that git takes.
    pub commit: Option<String>,
    /// Where in the repository the agent starts, and the checks run.
    pub folder: Option<PathBuf>,
    /// Files that are laid over the commit, or the whole of a small task that has no repository.
    #[serde(default, skip_serializing_if = "FileContents::is_empty")]
    pub files: FileContents,
    /// A command that runs in each fresh copy before the agent, outside the sandbox.
    pub setup: Option<String>,
    /// Checks for a routed run's own verification, so the agent may hear of them. A pinned arm is not verified.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verify: Vec<String>,
    /// The acceptance checks, which decide whether a run passed. The agent is not told of them.
    #[serde(default)]
    pub checks: Vec<String>,
    /// Whether a judge grades the work. The [`Self::checks`] then fail a run only for breaking what passed before the
    /// work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub judged: bool,
    /// Files that the acceptance checks need. They are written just before the checks, so the agent never sees them.
    #[serde(default, skip_serializing_if = "FileContents::is_empty")]
    pub hidden: FileContents,
    /// A fix that passes the checks, with which the task is shown to be solvable, as by `--check`.
    #[serde(default, skip_serializing_if = "FileContents::is_empty")]
    pub reference: FileContents,
    /// Further hidden and reference files, which are taken from a commit.
    pub solution: Option<Solution>,
    /// The usage of each call that the task took when the user first asked for it. Only a past request has any.
    #[serde(skip)]
    pub logged_calls: Vec<Usage>,
}

/// Hidden and reference files as a commit has them. Unlike [`FileContents`], these can be binary, huge, executable or
/// deleted.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Solution {
    pub commit: String,
    /// The paths that count as [`BenchTask::hidden`].
    #[serde(default)]
    pub hidden: Vec<PathBuf>,
    /// The paths that count as [`BenchTask::reference`].
    #[serde(default)]
    pub reference: Vec<PathBuf>,
}

/// Reads a task file, and fails if it holds no task or a faulty one. A relative repository is found from the file's
/// folder.
pub fn read(path: &Path) -> Result<Vec<BenchTask>> {
    let TaskFile { task: mut tasks } = files::parse_toml(&files::read_named_text(path)?, path)?;
    let mut ids = HashSet::new();
    for task in &mut tasks {
        task.id = task.id.trim().to_owned();
        if let Some(fault) = task.fault() {
            bail!("{}: the task {:?} {fault}", path.display(), task.id);
        }
        if !ids.insert(task.id.clone()) {
            bail!("{}: the task {:?} has the id of another", path.display(), task.id);
        }
        task.repository =
            task.repository.as_ref().map(|given| resolve_repository(given.trim(), path.parent().unwrap_or(path)));
    }
    if tasks.is_empty() {
        bail!("{} holds no [[task]]; `route-codex bench tasks` prints an example", path.display());
    }
    Ok(tasks)
}

impl BenchTask {
    /// What is wrong with the task as it is written, as the end of a sentence about it.
    fn fault(&self) -> Option<&'static str> {
        let lacks_checks = self.checks.is_empty() && !self.judged;
        let has_a_blank_check = self.checks.iter().chain(&self.verify).any(|check| check.trim().is_empty());
        let file_paths = [&self.files, &self.hidden, &self.reference].into_iter().flat_map(FileContents::keys);
        let names_a_path_outside = file_paths.chain(&self.folder).any(|path| !stays_in_the_work_tree(path));
        let faults = [
            (self.id.is_empty() || self.prompt.trim().is_empty(), "needs an id and a prompt"),
            (lacks_checks || has_a_blank_check, "needs a command in each check, and at least one"),
            (self.repository.is_some() != self.commit.is_some(), "needs both a repository and a commit, or neither"),
            (self.repository.is_none() && self.solution.is_some(), "needs a repository for its solution"),
            (self.repository.is_none() && self.files.is_empty(), "needs a repository and a commit, or files"),
            (names_a_path_outside, "names a file outside its repository"),
        ];
        faults.into_iter().find_map(|(present, fault)| present.then_some(fault))
    }

    /// The repository, if it is a folder on this machine.
    pub fn original(&self) -> Option<&Path> {
        self.repository.as_deref().map(Path::new).filter(|path| path.is_absolute() && path.is_dir())
    }

    /// The project that reports count the runs of this task under, if its repository is on this machine.
    pub fn project(&self) -> Option<String> {
        self.original().map(|original| original.display().to_string())
    }

    /// Replaces each name of a commit, which could move as a branch does, by the commit's full id. `known` remembers
    /// the ids, so that a resumed comparison uses the same ones.
    pub async fn resolve_commits(&mut self, known: &mut BTreeMap<String, String>) -> Result<()> {
        let (Some(repository), Some(start)) = (&self.repository, &mut self.commit) else { return Ok(()) };
        for name in [start].into_iter().chain(self.solution.as_mut().map(|solution| &mut solution.commit)) {
            let key = format!("{repository} {}", name.trim());
            if !known.contains_key(&key) {
                let found = commit_id(repository, name.trim()).await;
                let lacking = || format!("the task {:?} names {name:?}, which is no commit of {repository}", self.id);
                known.insert(key.clone(), found.with_context(lacking)?);
            }
            name.clone_from(&known[&key]);
        }
        Ok(())
    }

    /// Whether the task has a reference fix, as text or in its solution.
    pub fn has_reference(&self) -> bool {
        !self.reference.is_empty() || self.solution.as_ref().is_some_and(|solution| !solution.reference.is_empty())
    }
}

/// Whether a path is relative, and passes through neither `..` nor `.git`.
fn stays_in_the_work_tree(path: &Path) -> bool {
    path.components().all(|part| match part {
        Component::CurDir => true,
        Component::Normal(name) => name != ".git",
        _ => false,
    })
}

/// Gives a local repository's real path, taking a relative one from `folder`. Any other repository stays as it was
/// given.
fn resolve_repository(given: &str, folder: &Path) -> String {
    let from_url = Url::parse(given).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
    let path = from_url.unwrap_or_else(|| files::typed_path(folder, given));
    let Ok(mut path) = path.real_path() else { return given.to_owned() };
    if path.ends_with(".git") {
        path.pop();
    }
    path.to_string_lossy().into_owned()
}

/// Finds the full id of the commit that `name` stands for. A repository that is not a local folder is cloned for that.
async fn commit_id(repository: &str, name: &str) -> Result<String> {
    let clone = tempfile::tempdir()?;
    let mut place = Path::new(repository);
    if !(place.is_absolute() && place.is_dir()) {
        run_in(clone.path(), &["clone", "--quiet", "--bare", "--", repository, "."]).await?;
        place = clone.path();
    }
    let resolve = async |name: &str| {
        let id = run_in(place, &["rev-parse", "--verify", "--end-of-options", name]).await?;
        anyhow::Ok(String::from_utf8(id)?.trim().to_owned())
    };
    // The name is resolved first and peeled to a commit after, since a name such as `:/words` takes no suffix.
    // A bare clone has its branches without the `origin/`.
    let object = match (resolve(name).await, name.strip_prefix("origin/")) {
        (Err(_), Some(branch)) if place == clone.path() => resolve(branch).await?,
        (found, _) => found?,
    };
    resolve(&format!("{object}^{{commit}}")).await
}
