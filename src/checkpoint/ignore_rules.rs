//! Whose rule it is that has git ignore a file. A rule that the task wrote hides nothing from the judge.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::content::FileState;
use super::git::Git;
use super::start::Start;
use crate::platform::stamp::Stamp;

/// Those of these files that a rule from before `taken_at` ignores.
pub async fn ignored_by_old_rules(
    git: &Git,
    start: &Start,
    taken_at: SystemTime,
    files: &[&Path],
) -> Result<HashSet<PathBuf>> {
    let mut by_source: HashMap<_, Vec<_>> = HashMap::new();
    for rule in git.ignore_rules(files).await? {
        by_source.entry(rule.source.clone()).or_default().push(rule);
    }
    let mut ignored = HashSet::new();
    for (source, mut rules) in by_source {
        let is_untouched = Stamp::of(&git.root.join(&source)).is_some_and(|stamp| stamp.changed < taken_at);
        if !is_untouched {
            let before = start.read(git, &[&source]).await?.pop();
            let before = before.as_ref().and_then(FileState::known).map_or(&[][..], |content| &content.bytes);
            let patterns: HashSet<_> = before.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).collect();
            rules.retain(|rule| patterns.contains(rule.pattern.trim_ascii()));
        }
        ignored.extend(rules.into_iter().map(|rule| rule.file));
    }
    Ok(ignored)
}
