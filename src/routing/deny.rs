//! Which paths a rule of `privacy.deny` covers, going by their text alone. Letter case never matters.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern, PatternError};

/// Why Jev may not be asked about a thread.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PrivacyRefusal {
    #[error("a thread may have seen what privacy.deny covers, so Jev is not asked about it")]
    Denied,
    #[error(
        "Jev is not asked about an editor's thread while privacy.deny has a rule for it, since the editor may attach \
         a denied file's text; to route your other projects, keep the rule to one: \
         `route-codex config set privacy.deny FOLDER --project`"
    )]
    Attachments,
    /// A rule cannot be understood, and may have been meant to deny the thread. The text is what the user is told.
    #[error("{0}")]
    InDoubt(String),
}

/// One rule of `privacy.deny`: a path, and optionally a pattern for what is below it.
#[derive(Clone, Debug, PartialEq)]
pub struct DenyRule {
    /// The path that the rule starts from, absolute and in lower case.
    start: PathBuf,
    /// What the rule covers below its start. With no pattern, it covers everything there.
    below: Option<Pattern>,
}

impl DenyRule {
    pub fn new(start: &Path, pattern: &Path) -> Result<Self, PatternError> {
        // `data/*` means `data`, which a thread can also work in.
        let is_everything = |path: &&Path| path.ends_with("*") || path.ends_with("**");
        let pattern = pattern.ancestors().find(|path| !is_everything(path)).unwrap_or(pattern);
        let pattern = lowercase(pattern);
        let below = if pattern.is_empty() { None } else { Some(Pattern::new(&pattern)?) };
        Ok(Self { start: lowercase(start).into(), below })
    }

    /// Whether the rule covers a path, or a folder above it. The path has to be absolute and [`tidied`].
    pub fn covers(&self, path: &Path) -> bool {
        let path = PathBuf::from(lowercase(path));
        let Ok(inner) = path.strip_prefix(&self.start) else { return false };
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches = |pattern: &Pattern| inner.ancestors().any(|above| pattern.matches_path_with(above, options));
        self.below.as_ref().is_none_or(matches)
    }
}

/// Refuses a rule that can mean nothing on any disk, with the complaint for the user.
pub fn check_syntax(text: &str) -> Result<(), String> {
    if text.trim().is_empty() {
        return Err("a rule cannot be empty; write \".\" for the whole project".into());
    }
    Pattern::new(text.trim()).map(drop).map_err(|error| format!("{text:?} is no pattern: {}", error.msg))
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// A path without `.` and `..`, going by its text alone.
pub fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

/// A path in lower case. A Greek sigma has one form throughout, since its usual form depends on the letter after it,
/// which a pattern may leave open.
fn lowercase(path: &Path) -> String {
    path.to_string_lossy().to_lowercase().replace('ς', "σ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_what_it_names_and_all_below() {
        for (start, pattern, covered, spared) in [
            ("/p/Données", "", "/P/DONNÉES/a/b", "/p/données-2"),
            ("/p", "ΠΕΛΑΤΕΣ.*", "/p/ΠΕΛΑΤΕΣ.csv", "/p/ΠΕΛΑΤΗΣ.csv"),
            ("/p", "πελατες.*", "/p/ΠΕΛΑΤΕΣ.csv", "/p/ΠΕΛΑΤΗΣ.csv"),
            ("/p/data", "**/*", "/p/data", "/p"),
            ("/p", "client-*", "/p/Client-A/x", "/p/src/client-a"),
            ("/p", "**/*.CSV", "/p/a.csv", "/q/a.csv"),
            ("/p", "*/secret/**", "/p/a/secret", "/p/a/b/secret"),
            ("/p/[id]", "", "/p/src/../[id]/./x", "/p/i"),
        ] {
            let rule = DenyRule::new(start.as_ref(), pattern.as_ref()).unwrap();
            assert!(rule.covers(&tidied(covered.as_ref())), "{rule:?} should cover {covered}");
            assert!(!rule.covers(&tidied(spared.as_ref())), "{rule:?} should spare {spared}");
        }
    }
}
