//! `.route-codex.toml`: a project's checks and privacy rules, and nothing else.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use crate::codex::config::{main_checkout, project_root, trusts};
use crate::codex::items::APPROVED_PLAN_FILE;
use crate::conversation::Project;
use crate::platform::files;
use crate::protocol::Content;
use crate::terms::Check;

const FILE_NAME: &str = ".route-codex.toml";

#[derive(Clone, Debug, Default)]
pub struct ProjectRules {
    pub checks: Vec<Check>,
    /// Jev is never asked here.
    pub private: bool,
    /// A file that was passed over, because Codex does not trust the project.
    pub ignored_file: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Projects {
    pub codex_home: PathBuf,
    pub launch_folder: PathBuf,
    /// Codex's `--trust`.
    pub trusted_by_flag: bool,
    /// From the user's own config.
    pub private_folders: Vec<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    verify: Verify,
    privacy: Privacy,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Verify {
    checks: Vec<Check>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Privacy {
    deny: Vec<PathBuf>,
}

impl Projects {
    /// For a task in the last of these folders, with whatever the user should be told.
    pub fn for_task(&self, folders: &[PathBuf], last_words: Option<&Content>) -> (Project, Option<String>) {
        let folder = folders.last().unwrap_or(&self.launch_folder).clone();
        let (checks, notice) = match self.at(&folder) {
            Ok(rules) => (Some(rules.checks.clone()), rules.notice()),
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        // What was said in a private folder stays so when its thread is resumed elsewhere.
        let is_public = !folders.iter().chain([&self.launch_folder]).any(|folder| self.is_private(folder));
        let approved_plan = last_words.and_then(Content::as_text).and_then(|said| self.approved_plan(said));
        (Project { folder, checks, is_public, approved_plan }, notice)
    }

    /// A plan that was accepted with a cleared context comes as the path of a file in Codex's home.
    fn approved_plan(&self, said: &str) -> Option<String> {
        let start = said.find(self.codex_home.to_str()?)?;
        let length = said[start..].find(APPROVED_PLAN_FILE)? + APPROVED_PLAN_FILE.len();
        files::read_text(said[start..start + length].as_ref()).ok()
    }

    /// The rules for work in a folder: the checks of the nearest file, and the privacy rules of
    /// every file up to the project's root.
    pub fn at(&self, folder: &Path) -> Result<ProjectRules> {
        let folder = &real(folder);
        let root = project_root(folder);
        let mut project = ProjectRules::default();
        let mut private_folders = self.private_folders.clone();
        let homes: Vec<&Path> = folder
            .ancestors()
            .take_while(|above| above.starts_with(root))
            .filter(|above| above.join(FILE_NAME).exists())
            .collect();
        if homes.is_empty() || self.trusted_by_flag || trusts(&self.codex_home, folder) {
            for home in homes.into_iter().rev() {
                let file: File = files::read_toml(&home.join(FILE_NAME))?;
                private_folders.extend(file.privacy.deny.iter().map(|denied| home.join(denied)));
                project.checks =
                    file.verify.checks.into_iter().map(|check| Check { folder: Some(home.into()), ..check }).collect();
            }
        } else {
            project.ignored_file = homes.first().map(|home| home.join(FILE_NAME));
        }
        let in_main_checkout =
            main_checkout(root).zip(folder.strip_prefix(root).ok()).map(|(main, inner)| main.join(inner));
        project.private = private_folders.iter().any(|denied| folder.starts_with(real(denied)))
            || in_main_checkout.is_some_and(|twin| self.is_private(&twin));
        Ok(project)
    }

    /// Rules that cannot be read may have forbidden Jev, so they count as if they did.
    pub fn is_private(&self, folder: &Path) -> bool {
        self.at(folder).ok().is_none_or(|project| project.private)
    }
}

impl ProjectRules {
    pub fn notice(&self) -> Option<String> {
        let file = self.ignored_file.as_ref()?;
        Some(format!("{} is ignored until Codex trusts this project", file.display()))
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
