//! Where a repository's refs point.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::git::{self, Git};
use crate::codex::launch::config::is_repository;

const HEAD: &str = "HEAD";

/// By name, an object's id. `HEAD` has the name of its branch instead, unless it is detached.
#[derive(Default)]
pub struct Refs(BTreeMap<String, String>);

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct MovedRef {
    /// Empty for the project's own.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub repository: String,
    #[serde(rename = "ref")]
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Refs {
    pub async fn of(git: &Git) -> Result<Self> {
        if !is_repository(&git.root) {
            return Ok(Self::default());
        }
        let list = "for-each-ref --format=%(refname)%20%(objectname) refs/heads refs/tags refs/remotes refs/stash";
        let listed = text(git.ask(&list.split(' ').collect::<Vec<_>>(), b"").await?);
        let mut refs: BTreeMap<_, _> =
            listed.lines().filter_map(|line| line.split_once(' ')).map(|(name, id)| (name.into(), id.into())).collect();
        refs.insert(HEAD.into(), head_at(&git.root).await?);
        Ok(Self(refs))
    }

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

    pub fn head(&self) -> Option<&String> {
        self.0.get(HEAD)
    }

    pub fn is_on_the_branch_of(&self, other: &Self) -> bool {
        self.0.get(HEAD) == other.0.get(HEAD)
    }

    /// The objects that the refs with this prefix point to.
    pub fn targets<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(name, id)| name.starts_with(prefix) && is_id(id)).map(|(_, id)| id.as_str())
    }

    pub fn head_commit(&self) -> Option<&str> {
        let head = self.0.get(HEAD)?;
        Some(self.0.get(head).unwrap_or(head).as_str()).filter(|id| is_id(id))
    }
}

impl MovedRef {
    /// An editor that fetches in the background moves these too.
    pub fn is_remote(&self) -> bool {
        self.name.starts_with("refs/remotes/")
    }
}

/// What `HEAD` points to in the repository at this folder: the name of a branch's ref, or a commit.
pub async fn head_at(root: &Path) -> Result<String> {
    let ask = async |command| git::output(git::command(&root.join(".git")).args([command, HEAD]), b"").await;
    Ok(text(match ask("symbolic-ref").await {
        Ok(branch) => branch,
        Err(_) => ask("rev-parse").await?,
    }))
}

fn is_id(target: &str) -> bool {
    !target.starts_with("refs/")
}

fn text(output: Vec<u8>) -> String {
    String::from_utf8_lossy(output.trim_ascii()).into_owned()
}
