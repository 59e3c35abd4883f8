//! Reads where a repository's refs point, and finds those that a task moved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::git::{self, Git};
use crate::codex::launch::config::is_repository;

const HEAD: &str = "HEAD";

/// A repository's branches, tags, remote branches, stash and `HEAD` at one moment. Each name maps to an object's id,
/// except that `HEAD` maps to the name of its branch unless it is detached.
#[derive(Default)]
pub struct Refs(BTreeMap<String, String>);

/// A ref that was created, moved or deleted during a task. The judge is told where it pointed, and points now.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct MovedRef {
    /// The path of the ref's repository, which is empty for the project's own.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub repository: String,
    #[serde(rename = "ref")]
    pub name: String,
    /// The ref's target at the start, or `None` if it is new.
    pub from: Option<String>,
    /// The ref's target afterwards, or `None` if it was deleted.
    pub to: Option<String>,
}

impl Refs {
    /// Reads the refs of a work tree. A plain folder has none.
    pub async fn of(git: &Git) -> Result<Self> {
        if !is_repository(&git.root) {
            return Ok(Self::default());
        }
        let list = "for-each-ref --format=%(refname)%20%(objectname) refs/heads refs/tags refs/remotes refs/stash";
        let listed = trimmed_text(git.query(&list.split(' ').collect::<Vec<_>>(), b"").await?);
        let mut refs: BTreeMap<_, _> =
            listed.lines().filter_map(|line| line.split_once(' ')).map(|(name, id)| (name.into(), id.into())).collect();
        refs.insert(HEAD.into(), head_at(&git.root).await?);
        Ok(Self(refs))
    }

    /// The refs that differ between these and `now`, named as those of the repository at this path.
    pub fn moved_to(&self, now: &Self, repository: &Path) -> Vec<MovedRef> {
        let names: BTreeSet<_> = self.0.keys().chain(now.0.keys()).collect();
        let moved = names.into_iter().map(|name| MovedRef {
            repository: repository.to_string_lossy().into(),
            name: name.clone(),
            from: self.0.get(name).cloned(),
            to: now.0.get(name).cloned(),
        });
        moved.filter(|moved| moved.from != moved.to).collect()
    }

    /// What `HEAD` points to: the name of a branch's ref, or a commit.
    pub fn head(&self) -> Option<&String> {
        self.0.get(HEAD)
    }

    /// Whether `HEAD` names the same branch in both, or is detached at the same commit.
    pub fn is_on_the_branch_of(&self, other: &Self) -> bool {
        self.0.get(HEAD) == other.0.get(HEAD)
    }

    /// The objects that the refs with this prefix point to.
    pub fn targets<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(name, id)| name.starts_with(prefix) && is_id(id)).map(|(_, id)| id.as_str())
    }

    /// The commit that is checked out, or `None` if the branch has none yet.
    pub fn head_commit(&self) -> Option<&str> {
        let head = self.0.get(HEAD)?;
        Some(self.0.get(head).unwrap_or(head).as_str()).filter(|id| is_id(id))
    }
}

impl MovedRef {
    /// Whether the ref is a remote's branch. Its move is no sign of work, since an editor that fetches in the
    /// background moves it too.
    pub fn is_remote(&self) -> bool {
        self.name.starts_with("refs/remotes/")
    }
}

/// What `HEAD` points to in the repository at this folder: the name of a branch's ref, or a commit.
pub async fn head_at(root: &Path) -> Result<String> {
    let query = async |command| git::output(git::command(&root.join(".git")).args([command, HEAD]), b"").await;
    Ok(trimmed_text(match query("symbolic-ref").await {
        Ok(branch) => branch,
        Err(_) => query("rev-parse").await?,
    }))
}

fn is_id(target: &str) -> bool {
    !target.starts_with("refs/")
}

fn trimmed_text(output: Vec<u8>) -> String {
    String::from_utf8_lossy(output.trim_ascii()).into_owned()
}
