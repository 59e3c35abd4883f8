//! Where a repository's refs point, and what a checkout brought along.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::content::{Content, Kind};
use super::git::{Git, fields};
use crate::codex::launch::config::is_repository;
use crate::platform::system::os_string;

const HEAD: &str = "HEAD";

/// By name, an object's id. `HEAD` has the name of its branch instead, unless it is detached.
#[derive(Default)]
pub struct Refs(BTreeMap<String, String>);

#[derive(Debug, PartialEq, Hash, Serialize)]
pub struct MovedRef {
    /// Empty for the project's own.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub repository: String,
    #[serde(rename = "ref")]
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

/// A file that differs between the commit that a task began on and the one that it switched to.
pub struct Switched {
    pub from: Option<Content>,
    pub to: Option<Content>,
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
        let head = match git.ask(&["symbolic-ref", HEAD], b"").await {
            Ok(branch) => branch,
            Err(_) => git.ask(&["rev-parse", HEAD], b"").await?,
        };
        refs.insert(HEAD.into(), text(head));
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

    pub fn accept(&mut self, moved: MovedRef) {
        match moved.to {
            Some(to) => self.0.insert(moved.name, to),
            None => self.0.remove(&moved.name),
        };
    }

    /// If `HEAD` is now elsewhere, what that alone changed. Only commits that were there at the start count as such.
    pub async fn switched_files(&self, now: &Self, git: &Git) -> Result<HashMap<PathBuf, Switched>> {
        let (Some(from), Some(head)) = (self.head_commit(), now.head_commit()) else { return Ok(HashMap::new()) };
        if self.0.get(HEAD) == now.0.get(HEAD) {
            return Ok(HashMap::new());
        }
        let old: String = self.0.values().filter(|id| is_id(id)).map(|id| format!("^{id}\n")).collect();
        let list = ["rev-list", "--ignore-missing", "--first-parent", "--parents", head, "--stdin"];
        let new_commits = text(git.ask(&list, old.as_bytes()).await?);
        let base = match new_commits.lines().next_back() {
            // A parent that no ref pointed to means that history was rewritten, as by an amend.
            Some(oldest) => oldest.split(' ').nth(1).filter(|parent| self.0.values().any(|id| id == parent)),
            None => Some(head),
        };
        let Some(base) = base else { return Ok(HashMap::new()) };

        // Each file is `:MODE MODE ID ID STATUS` and then its path.
        let listed = git.ask(&["diff-tree", "-r", "-z", "--ignore-submodules", from, base], b"").await?;
        let listed: Vec<_> = fields(&listed).collect();
        let mut files = Vec::new();
        for [change, path] in listed.as_chunks().0 {
            if let [from_mode, to_mode, from, to, _] = str::from_utf8(change)?.split(' ').collect::<Vec<_>>()[..] {
                files.push((PathBuf::from(os_string(path)), (from_mode, from), (to_mode, to)));
            }
        }
        let blobs = git.blobs(&files.iter().flat_map(|(_, from, to)| [from.1, to.1]).collect::<Vec<_>>()).await?;
        let content = |(mode, id): (&str, &str)| {
            let kind = match mode.trim_start_matches(':') {
                "100755" => Kind::Program,
                "120000" => Kind::Link,
                _ => Kind::File,
            };
            Some(Content { kind, bytes: blobs.get(id)?.clone() })
        };
        Ok(files
            .into_iter()
            .map(|(path, from, to)| (path, Switched { from: content(from), to: content(to) }))
            .collect())
    }

    fn head_commit(&self) -> Option<&str> {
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

fn is_id(target: &str) -> bool {
    !target.starts_with("refs/")
}

fn text(output: Vec<u8>) -> String {
    String::from_utf8_lossy(output.trim_ascii()).into_owned()
}
