//! The file of tasks.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::checkpoint::git::run_in;
use crate::platform::files::{self, RealPath};
use crate::terms::Usage;

pub const STARTER: &str = include_str!("starter.toml");

/// Each file's path in the repository, and its whole content.
pub type Files = BTreeMap<PathBuf, String>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskFile {
    #[serde(alias = "tasks")]
    pub task: Vec<BenchTask>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BenchTask {
    pub id: String,
    pub prompt: String,
    /// A path or a URL for git, with the commit to start from.
    #[serde(alias = "repo")]
    pub repository: Option<String>,
    pub commit: Option<String>,
    /// Where in the repository the agent starts, and the checks run.
    pub folder: Option<PathBuf>,
    /// Laid over the commit, or the whole of a small task that has no repository.
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub files: Files,
    /// Run in each fresh copy, before the agent.
    pub setup: Option<String>,
    /// Run in every arm's verification, so the agent may hear of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verify: Vec<String>,
    /// The acceptance checks, and the files that they need. The agent sees neither.
    #[serde(default)]
    pub checks: Vec<String>,
    /// Graded by a judge, and by any of the checks that passed before the work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub judged: bool,
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub hidden: Files,
    /// A fix that passes, for `--check`.
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub reference: Files,
    pub solution: Option<Solution>,
    /// The calls that it took when the user first asked for it.
    #[serde(skip)]
    pub logged_calls: Vec<Usage>,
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

pub fn read(path: &Path) -> Result<Vec<BenchTask>> {
    let TaskFile { task: mut tasks } = files::parse_toml(&files::read_named_text(path)?, path)?;
    let mut ids = HashSet::new();
    for task in &mut tasks {
        task.id = task.id.trim().to_owned();
        if let Some(fault) = task.fault().or((!ids.insert(task.id.clone())).then_some("has the id of another")) {
            bail!("{}: the task {:?} {fault}", path.display(), task.id);
        }
        task.repository = task.repository.as_ref().map(|given| located(given.trim(), path.parent().unwrap_or(path)));
    }
    if tasks.is_empty() {
        bail!("{} holds no [[task]]; `route-codex bench tasks` prints an example", path.display());
    }
    Ok(tasks)
}

impl BenchTask {
    fn fault(&self) -> Option<&'static str> {
        let leaves = |path: &PathBuf| {
            !path
                .components()
                .all(|part| part == Component::CurDir || matches!(part, Component::Normal(name) if name != ".git"))
        };
        let faults = [
            (self.id.is_empty() || self.prompt.trim().is_empty(), "needs an id and a prompt"),
            (
                (self.checks.is_empty() && !self.judged)
                    || self.checks.iter().chain(&self.verify).any(|check| check.trim().is_empty()),
                "needs a command in each check, and at least one",
            ),
            (self.repository.is_some() != self.commit.is_some(), "needs both a repository and a commit, or neither"),
            (self.repository.is_none() && self.solution.is_some(), "needs a repository for its solution"),
            (self.repository.is_none() && self.files.is_empty(), "needs a repository and a commit, or files"),
            (
                [&self.files, &self.hidden, &self.reference]
                    .into_iter()
                    .flat_map(Files::keys)
                    .chain(&self.folder)
                    .any(leaves),
                "names a file outside its repository",
            ),
        ];
        faults.into_iter().find_map(|(present, fault)| present.then_some(fault))
    }

    /// The repository, if it is a folder on this machine.
    pub fn original(&self) -> Option<&Path> {
        self.repository.as_deref().map(Path::new).filter(|path| path.is_absolute() && path.is_dir())
    }

    /// What reports count its runs under.
    pub fn project(&self) -> Option<String> {
        self.original().map(|original| original.display().to_string())
    }

    /// Puts each commit's full id in the place of a name that could move, such as a branch. `known` keeps them.
    pub async fn fix_commits(&mut self, known: &mut BTreeMap<String, String>) -> Result<()> {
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

    pub fn has_reference(&self) -> bool {
        !self.reference.is_empty() || self.solution.as_ref().is_some_and(|solution| !solution.reference.is_empty())
    }
}

/// A local repository's real path, from the folder of the file that names it. Any other stays as it is.
fn located(given: &str, folder: &Path) -> String {
    let from_url = Url::parse(given).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
    let path = from_url.unwrap_or_else(|| files::typed_path(folder, given));
    let Ok(mut path) = path.real_path() else { return given.to_owned() };
    if path.ends_with(".git") {
        path.pop();
    }
    path.to_string_lossy().into_owned()
}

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
    // In two steps, since a name such as `:/words` takes no suffix. A bare clone has no `origin/`.
    let object = match (resolve(name).await, name.strip_prefix("origin/")) {
        (Err(_), Some(branch)) if place == clone.path() => resolve(branch).await?,
        (found, _) => found?,
    };
    resolve(&format!("{object}^{{commit}}")).await
}
