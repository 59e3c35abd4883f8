//! Reading a project's `.route-codex.toml`, which holds its checks, privacy rules, routing and budget.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::codex::launch::config::{project_model, project_root, trusts};
use crate::codex::wire::items::APPROVED_PLAN_FILE;
use crate::conversation::{BacklogState, ProjectFacts};
use crate::platform::files::{self, RealPath};
use crate::platform::trace::OrLog;
use crate::routing::deny;
use crate::routing::disclosure::Said;
use crate::routing::policy::{Budget, Policy, Settings};
use crate::terms::Check;

pub const FILE_NAME: &str = ".route-codex.toml";

/// The checks and settings that hold in one folder, from the project files in it and above it.
#[derive(Clone, Debug, Default)]
pub struct ProjectRules {
    /// The checks of the nearest file that sets them.
    pub checks: Vec<Check>,
    /// The settings of each file, with its path, outermost first.
    pub settings: Vec<(PathBuf, Settings)>,
    /// A file whose checks or settings were passed over, because Codex does not trust the project.
    pub ignored_file: Option<PathBuf>,
}

/// The paths and flags with which a run looks up the checks, settings and privacy rules of any folder. It holds no
/// project itself: a run's threads may be in many, and each is read when it is needed.
#[derive(Clone, Debug)]
pub struct Projects {
    pub codex_home: PathBuf,
    /// The folder that the run began in. A thread that names no folder is taken to work here.
    pub launch_folder: PathBuf,
    /// Whether Codex was started with `--trust`, which trusts every project.
    pub trusted_by_flag: bool,
    /// The path of the user's config, which is read for its privacy rules.
    pub user_config: Option<PathBuf>,
    /// The folder in which the threads that proved private are marked.
    pub private_threads: PathBuf,
    /// Whether this run's threads are an app-server's.
    pub serves_an_editor: bool,
    /// In a comparison, the folders `(copy, original)`. The run works in the copy, where the original's privacy rules
    /// also hold.
    pub copy_of: Option<(PathBuf, PathBuf)>,
}

/// One `.route-codex.toml`, as it is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectFile {
    verify: ProjectChecks,
    routing: Policy,
    budget: Budget,
    pub privacy: ProjectPrivacy,
}

/// The `[verify]` table of a project's file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProjectChecks {
    /// `None` inherits the checks of the nearest file above that sets them. Any list, even an empty one, replaces them.
    checks: Option<Vec<Check>>,
}

/// The `[privacy]` table of a project's file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectPrivacy {
    #[serde(deserialize_with = "deny_rules")]
    pub deny: Vec<String>,
}

fn deny_rules<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    let rules = Vec::<String>::deserialize(source)?;
    rules.iter().try_for_each(|text| deny::check_syntax(text)).map_err(D::Error::custom)?;
    Ok(rules)
}

/// Whether a [`ProjectFile`] has this key.
pub fn may_set(key: &str) -> bool {
    ["verify.checks", "privacy.deny"].contains(&key)
        || Policy::KEYS.iter().chain(Budget::KEYS).any(|known| known.name == key)
}

impl ProjectFile {
    /// The file in this very folder, or `None` if it has none.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let file = folder.join(FILE_NAME);
        if file.symlink_metadata().is_err() {
            return Ok(None);
        }
        files::read_toml(&file).map(Some)
    }

    fn settings(&self) -> Settings {
        Settings { routing: self.routing.clone(), budget: self.budget.clone() }
    }

    /// Whether the file holds anything that is ignored until Codex trusts the project.
    fn needs_trust(&self) -> bool {
        self.verify.checks.is_some() || self.settings().keys().next().is_some()
    }
}

impl Projects {
    /// Reads the facts for a task that works in the last of these folders, and gives any notice for the user with them.
    /// `last_words` is the end of the request, which may name an approved plan.
    pub fn for_task(&self, folders: &[PathBuf], last_words: Option<&Said>) -> (ProjectFacts, Option<String>) {
        let folder = folders.last().unwrap_or(&self.launch_folder).clone();
        let (checks, settings, notice) = match self.at(&folder) {
            Ok(rules) => (Some(rules.checks.clone()), rules.settings(), rules.notice()),
            Err(error) => (None, Vec::new(), Some(format!("{error:#}"))),
        };
        let approved_plan = last_words.and_then(|said| self.approved_plan(said.whole().as_text()?));
        let is_trusted = self.trusts(&real_or_given(&folder));
        let model = project_model(&self.codex_home, &folder);
        let backlog_state = BacklogState::Empty;
        (ProjectFacts { folder, checks, approved_plan, model, settings, is_trusted, backlog_state }, notice)
    }

    fn trusts(&self, folder: &Path) -> bool {
        self.trusted_by_flag || trusts(&self.codex_home, folder)
    }

    /// The text of the plan that these words name. A plan that was accepted with a cleared context comes as the path of
    /// a file in Codex's home.
    fn approved_plan(&self, said: &str) -> Option<String> {
        let start = said.find(self.codex_home.to_str()?)?;
        let length = said[start..].find(APPROVED_PLAN_FILE)? + APPROVED_PLAN_FILE.len();
        files::read_text(said[start..start + length].as_ref()).or_log("cannot read the approved plan")
    }

    /// The rules in a folder: the checks of the nearest file that sets them, and the settings of each file up to the
    /// project's root.
    ///
    /// Checks run commands and settings spend money, so both are ignored until Codex trusts the project. Privacy rules
    /// need no trust, and are read by [`privacy`](super::privacy).
    pub fn at(&self, folder: &Path) -> Result<ProjectRules> {
        let folder = &real_or_given(folder);
        let root = project_root(folder);
        let inside = folder.ancestors().take_while(|above| above.starts_with(root));
        let folders_with_file: Vec<&Path> = inside.filter(|above| above.join(FILE_NAME).exists()).collect();
        let mut rules = ProjectRules::default();
        if !folders_with_file.is_empty() && !self.trusts(folder) {
            let needs_trust = |above: &&Path| matches!(ProjectFile::read(above), Ok(Some(file)) if file.needs_trust());
            rules.ignored_file = folders_with_file.into_iter().find(needs_trust).map(|above| above.join(FILE_NAME));
            return Ok(rules);
        }
        for above in folders_with_file.into_iter().rev() {
            let file = ProjectFile::read(above)?.unwrap_or_default();
            rules.settings.push((above.join(FILE_NAME), file.settings()));
            if let Some(checks) = file.verify.checks {
                rules.checks = checks.into_iter().map(|check| Check { folder: Some(above.into()), ..check }).collect();
            }
        }
        Ok(rules)
    }
}

impl ProjectRules {
    pub fn settings(&self) -> Vec<Settings> {
        self.settings.iter().map(|(_, settings)| settings.clone()).collect()
    }

    /// What to tell the user if a file was ignored.
    pub fn notice(&self) -> Option<String> {
        let file = self.ignored_file.as_ref()?;
        Some(format!("the checks and settings in {} are ignored until Codex trusts this project", file.display()))
    }
}

fn real_or_given(path: &Path) -> PathBuf {
    path.real_path().unwrap_or_else(|_| path.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checks_are_those_of_the_nearest_file_that_sets_them() {
        let root = tempfile::tempdir().unwrap();
        let projects = Projects {
            codex_home: root.path().join("codex"),
            launch_folder: root.path().into(),
            trusted_by_flag: true,
            user_config: None,
            private_threads: root.path().join("marks"),
            serves_an_editor: false,
            copy_of: None,
        };
        files::write_private(&root.path().join(".git/HEAD"), "").unwrap();
        files::write_private(&root.path().join(FILE_NAME), "verify.checks = ['outer']").unwrap();
        let inner = root.path().join("inner");
        for (text, expected) in [
            ("verify.checks = ['inner']", &["inner"][..]),
            ("verify.checks = []", &[]),
            ("privacy.deny = ['data']", &["outer"]),
        ] {
            files::write_private(&inner.join(FILE_NAME), text).unwrap();
            let commands: Vec<_> = projects.at(&inner).unwrap().checks.into_iter().map(|check| check.run).collect();
            assert_eq!(commands, expected, "{text}");
        }
    }
}
