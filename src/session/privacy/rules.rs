//! The rules of `privacy.deny` as people type them, and what each means on this disk.

use std::ffi::OsStr;
use std::path::{Path, PathBuf, is_separator};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Deserializer};
use walkdir::WalkDir;

use crate::platform::files;
use crate::platform::files::{RealPath, typed_path};
use crate::routing::deny;
use crate::routing::deny::{DenyRule, has_wildcard, tidied};
use crate::terms::settings::{checked, settings};

/// The search for something that a pattern matches gives up after so many files.
const MOST_FILES_SEARCHED: usize = 200_000;

/// One rule of `privacy.deny`, split into the part that exists on the disk and the rest.
#[derive(Clone, Debug)]
pub struct WrittenRule {
    /// The whole rule, as an absolute path or pattern.
    path: PathBuf,
    /// As much of the path as exists, spelled as on the disk. This is taken literally, so a folder named `[id]` is no
    /// pattern.
    found: PathBuf,
    /// The remainder, which is taken as a pattern.
    rest: PathBuf,
}

impl WrittenRule {
    /// The absolute form of a rule from the project's file in this folder. A pattern with a wildcard and no slash
    /// holds at any depth. Unlike in `.gitignore`, a plain name such as `.env` holds only in this folder.
    pub fn path_of(text: &str, folder: &Path) -> PathBuf {
        let text = text.trim();
        let is_a_name = !text.trim_end_matches(is_separator).contains(is_separator)
            && folder.join(text).symlink_metadata().is_err();
        if has_wildcard(text) && is_a_name { folder.join("**").join(text) } else { typed_path(folder, text) }
    }

    /// Follows a rule over the disk as far as it exists.
    pub fn resolve(path: &Path) -> Self {
        let path = tidied(path);
        let mut found = PathBuf::new();
        let mut parts = path.components().peekable();
        while let Some(child) = parts.peek().and_then(|part| child(&found, part.as_os_str())) {
            found = child;
            parts.next();
        }
        let rest = parts.collect();
        Self { path, found, rest }
    }

    /// Whether the whole rule is a path on the disk.
    pub fn is_there(&self) -> bool {
        self.rest.as_os_str().is_empty()
    }

    /// The rules to match paths against: one for this rule as it is spelled, and one for where its links lead.
    pub fn deny_rules(&self) -> Result<Vec<DenyRule>> {
        let starts = [Some(self.found.clone()), self.found.real_path().ok()];
        let rule = |start: PathBuf| DenyRule::new(&start, &self.rest);
        let rules: Result<_, _> = starts.into_iter().flatten().map(rule).collect();
        rules.map_err(|error| anyhow!("privacy.deny lists {}, which is no pattern: {}", self.path.display(), error.msg))
    }

    /// What to tell the user if the rule covers nothing, since it may be mistyped. This may walk a whole tree.
    pub fn notice_if_unmatched(&self) -> Option<String> {
        if !has_wildcard(&self.rest.iter().next()?.to_string_lossy()) {
            return Some(format!(
                "privacy.deny lists {}, which is not there; the rule still holds",
                self.path.display()
            ));
        }
        let rule = DenyRule::new(&self.found, &self.rest).ok()?;
        let is_deep = self.rest.iter().any(|part| part == "**");
        let depth = if is_deep { usize::MAX } else { self.rest.iter().count() };
        let files = WalkDir::new(&self.found).max_depth(depth).into_iter();
        let mut files = files.filter_entry(|file| file.file_name() != ".git").flatten().take(MOST_FILES_SEARCHED);
        let has_a_match = files.any(|file| rule.covers(file.path()));
        (!has_a_match)
            .then(|| format!("privacy.deny lists {}, and nothing was found that matches it", self.path.display()))
    }
}

/// The entry of a folder that has this name, in any letter case.
fn child(folder: &Path, name: &OsStr) -> Option<PathBuf> {
    let as_typed = folder.join(name);
    if as_typed.exists() {
        return Some(as_typed);
    }
    let lowercase = |name: &OsStr| name.to_string_lossy().to_lowercase();
    let mut entries = folder.read_dir().ok()?.flatten();
    let path = entries.find(|entry| lowercase(&entry.file_name()) == lowercase(name))?.path();
    path.exists().then_some(path)
}

settings! {
    /// The `[privacy]` table of the user's own config.
    pub struct UserRules in "privacy" {
        /// Files and folders. A session that touches one is kept from Jev.
        deny: Vec<PathBuf> = "[]", denied_paths;
    }
}

impl UserRules {
    /// The rules in a config file. It is read afresh for each inspection, so that a new rule holds at once.
    pub fn in_config(file: &Path) -> Result<Self> {
        /// The user's config, of which only the `[privacy]` table is read.
        #[derive(Deserialize)]
        struct ConfigFile {
            #[serde(default)]
            privacy: UserRules,
        }

        // A config that mentions no rule is not parsed, so that a mistake elsewhere in it does not keep Jev from
        // being asked.
        let has_no_rule = |text: String| !["privacy", "deny"].iter().any(|word| text.to_lowercase().contains(word));
        if !file.exists() || files::read_text(file).is_ok_and(has_no_rule) {
            return Ok(Self::default());
        }
        Ok(files::read_toml::<ConfigFile>(file)?.privacy)
    }
}

fn denied_paths<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<PathBuf>, D::Error> {
    let rule = |text: &String| {
        let path = files::full_path(text)?;
        deny::check_syntax(text).map_err(anyhow::Error::msg)?;
        Ok(path)
    };
    checked(source, |all: Vec<String>| all.iter().map(rule).collect())
}
