//! `.route-codex.toml`: a project's checks, privacy rules, routing and budget.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::codex::launch::config::{project_model, project_root, trusts};
use crate::codex::wire::items::APPROVED_PLAN_FILE;
use crate::conversation::{BacklogState, Project};
use crate::platform::files::{self, RealPath};
use crate::routing::deny;
use crate::routing::disclosure::Said;
use crate::routing::policy::{Budget, Policy};
use crate::routing::settings::Settings;
use crate::terms::Check;

pub const FILE_NAME: &str = ".route-codex.toml";

#[derive(Clone, Debug, Default)]
pub struct ProjectRules {
    pub checks: Vec<Check>,
    /// The settings of each file, with its path, outermost first.
    pub settings: Vec<(PathBuf, Settings)>,
    /// A file whose checks or settings were passed over, because Codex does not trust the project.
    pub ignored_file: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Projects {
    pub codex_home: PathBuf,
    /// Stands in for the folder of a thread that names none.
    pub launch_folder: PathBuf,
    /// Codex's `--trust`.
    pub trusted_by_flag: bool,
    /// The user's config, for its privacy rules.
    pub user_config: Option<PathBuf>,
    /// Where the threads that proved private are marked.
    pub private_threads: PathBuf,
    /// Whether this run's threads are an app-server's.
    pub serves_an_editor: bool,
    /// A comparison's copy, and the repository whose privacy it shares.
    pub copy_of: Option<(PathBuf, PathBuf)>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectFile {
    verify: ProjectChecks,
    routing: Policy,
    budget: Budget,
    pub privacy: ProjectPrivacy,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProjectChecks {
    checks: Vec<Check>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectPrivacy {
    #[serde(deserialize_with = "rules")]
    pub deny: Vec<String>,
}

fn rules<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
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
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let file = folder.join(FILE_NAME);
        file.symlink_metadata().is_ok().then(|| files::read_toml(&file)).transpose()
    }

    fn settings(&self) -> Settings {
        Settings { routing: self.routing.clone(), budget: self.budget.clone() }
    }

    fn needs_trust(&self) -> bool {
        !self.verify.checks.is_empty() || self.settings().keys().next().is_some()
    }
}

impl Projects {
    /// For a task in the last of these folders, with whatever the user should be told.
    pub fn for_task(&self, folders: &[PathBuf], last_words: Option<&Said>) -> (Project, Option<String>) {
        let folder = folders.last().unwrap_or(&self.launch_folder).clone();
        let (checks, settings, notice) = match self.at(&folder) {
            Ok(rules) => (Some(rules.checks.clone()), rules.settings(), rules.notice()),
            Err(error) => (None, Vec::new(), Some(format!("{error:#}"))),
        };
        let approved_plan = last_words.and_then(|said| self.approved_plan(said.whole().as_text()?));
        let is_trusted = self.trusts(&real(&folder));
        let model = project_model(&self.codex_home, &folder);
        (
            Project { folder, checks, approved_plan, model, settings, is_trusted, backlog_state: BacklogState::Empty },
            notice,
        )
    }

    fn trusts(&self, folder: &Path) -> bool {
        self.trusted_by_flag || trusts(&self.codex_home, folder)
    }

    /// A plan that was accepted with a cleared context comes as the path of a file in Codex's home.
    fn approved_plan(&self, said: &str) -> Option<String> {
        let start = said.find(self.codex_home.to_str()?)?;
        let length = said[start..].find(APPROVED_PLAN_FILE)? + APPROVED_PLAN_FILE.len();
        files::read_text(said[start..start + length].as_ref()).ok()
    }

    /// The checks of the nearest file, and the settings of each up to the project's root. They run commands
    /// and spend money, so unlike privacy they need trust.
    pub fn at(&self, folder: &Path) -> Result<ProjectRules> {
        let folder = &real(folder);
        let root = project_root(folder);
        let inside = folder.ancestors().take_while(|above| above.starts_with(root));
        let homes: Vec<&Path> = inside.filter(|above| above.join(FILE_NAME).exists()).collect();
        let mut rules = ProjectRules::default();
        if !homes.is_empty() && !self.trusts(folder) {
            let needs_trust =
                |home: &&Path| ProjectFile::read(home).ok().flatten().is_some_and(|file| file.needs_trust());
            rules.ignored_file = homes.into_iter().find(needs_trust).map(|home| home.join(FILE_NAME));
            return Ok(rules);
        }
        for home in homes.into_iter().rev() {
            let file = ProjectFile::read(home)?.unwrap_or_default();
            rules.settings.push((home.join(FILE_NAME), file.settings()));
            rules.checks =
                file.verify.checks.into_iter().map(|check| Check { folder: Some(home.into()), ..check }).collect();
        }
        Ok(rules)
    }
}

impl ProjectRules {
    pub fn settings(&self) -> Vec<Settings> {
        self.settings.iter().map(|(_, settings)| settings.clone()).collect()
    }

    pub fn notice(&self) -> Option<String> {
        let file = self.ignored_file.as_ref()?;
        Some(format!("the checks and settings in {} are ignored until Codex trusts this project", file.display()))
    }
}

fn real(path: &Path) -> PathBuf {
    path.real_path().unwrap_or_else(|_| path.to_owned())
}
