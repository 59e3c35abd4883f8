//! Gathers all that the user has told route-codex about a run: flags, config, key and the project's rules.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::config::Config;
use super::exit::needs_repair;
use super::flags::RunFlags;
use super::jev_access::JevAccess;
use super::variables::Variables;
use crate::codex::launch::arguments::{Interface, Invocation};
use crate::codex::launch::program::Program;
use crate::platform::home::Home;
use crate::routing::Policy;
use crate::routing::deny::PrivacyRefusal;
use crate::session::project::{ProjectRules, Projects};
use crate::session::{Trial, privacy};
use crate::terms::Effort;

/// What can be known about a run without asking Codex. An error in any of it is the user's to repair.
pub struct Preferences {
    pub home: Home,
    /// The run's flags. `off` is also set by `ROUTE_CODEX_OFF`, and when a run goes on despite broken settings.
    pub flags: RunFlags,
    pub config: Config,
    /// The way to Jev. `None` if the user has none, or has turned Jev off.
    pub access: Option<JevAccess>,
    /// The reader of any project's rules, since a thread may work outside the launch folder.
    pub projects: Projects,
    /// The rules of the project that the launch folder is in.
    pub project: ProjectRules,
    /// Why Jev will not be asked about a thread that starts in the launch folder. Each thread is inspected for itself.
    pub refusal: Option<PrivacyRefusal>,
    /// The error in the settings that keeps routing off until it is repaired.
    pub fault: Option<SettingsFault>,
    /// The directions of `prove` or `bench compare`, if one of them started this run.
    pub trial: Option<Trial>,
}

/// An error in the config, the key or a project's file, which a run outlives with routing off. An app-server always
/// does, since to stop would leave its editor without Codex. The TUI does after `route-codex off`.
pub struct SettingsFault {
    /// The error's text, with its causes.
    pub cause: String,
}

/// The part of the [`Preferences`] that comes from files which the user keeps, and which can therefore be broken.
struct UserFiles {
    config: Config,
    access: Option<JevAccess>,
    projects: Projects,
    project: ProjectRules,
}

impl Preferences {
    /// Reads our own settings. Broken ones are an error, unless routing is off or the run is an app-server: then the
    /// defaults stand in for all of them, with routing off. A run that could take in a repair gets a
    /// [`fault`](Self::fault), which a batch run or one with `--off` could not.
    pub fn load(mut flags: RunFlags, program: &Program, invocation: &Invocation) -> Result<Self> {
        flags.off |= Variables::of_this_process().routing_is_off();
        let home = Home::locate()?;
        let trial = Trial::of_this_run()?;
        let is_app_server = invocation.interface == Interface::AppServer;
        let projects = Projects {
            codex_home: program.home.clone(),
            launch_folder: launch_folder(invocation)?,
            trusted_by_flag: invocation.has("--trust"),
            user_config: None,
            private_threads: home.private_threads(),
            serves_an_editor: is_app_server,
            copy_of: trial.as_ref().and_then(|trial| trial.copy_of.clone()),
        };
        let mut fault = None;
        let UserFiles { config, access, projects, project } = match UserFiles::read(&home, &projects, trial.as_ref()) {
            Ok(files) => files,
            Err(error) => {
                let goes_on = flags.off || is_app_server || home.off_switch().exists();
                if !goes_on {
                    return Err(error);
                }
                if !flags.off && !invocation.interface.is_batch() {
                    fault = Some(SettingsFault { cause: format!("{error:#}") });
                }
                // The flag is set even if the off switch is what let the run go on. Otherwise `route-codex on` would
                // start routing without the user's rules.
                flags.off = true;
                UserFiles { config: Config::default(), access: None, projects, project: ProjectRules::default() }
            }
        };
        let refusal =
            if config.jev.enabled { privacy::inspect_folder(&projects, &projects.launch_folder).err() } else { None };
        Ok(Self { home, flags, config, access, projects, project, refusal, fault, trial })
    }

    /// The user's policy with `--planner`, before any project's settings.
    pub fn policy(&self, fixed_effort: Option<Effort>) -> Policy {
        Policy { planner_by_flag: self.flags.planner.clone(), ..self.config.policy(fixed_effort) }
    }

    /// Whether routing is off at this moment, for this run or by `route-codex off`.
    pub fn is_off(&self) -> bool {
        self.flags.off || self.home.off_switch().exists()
    }
}

impl SettingsFault {
    /// The notice that tells the user why nothing is routed.
    pub fn notice(&self) -> String {
        format!("routing is off until this is repaired: {}", self.cause)
    }
}

impl UserFiles {
    fn read(home: &Home, projects: &Projects, trial: Option<&Trial>) -> Result<Self> {
        let config = Config::load(home)?.for_trial(trial);
        let access = JevAccess::find(&config.jev, home).map_err(needs_repair)?;
        let projects = Projects { user_config: Some(home.config_file()), ..projects.clone() };
        let project = projects.at(&projects.launch_folder).map_err(needs_repair)?;
        Ok(Self { config, access, projects, project })
    }
}

/// The folder that Codex will work in: the current one, or the one that `-C` names.
///
/// An app-server gets the root of the file system. Each of its threads has a folder of its own, and no one project's
/// rules may hold for all of them.
fn launch_folder(invocation: &Invocation) -> Result<PathBuf> {
    let here = std::env::current_dir().context("the current folder cannot be read")?;
    if invocation.interface == Interface::AppServer {
        return Ok(here.ancestors().last().unwrap_or(&here).to_owned());
    }
    Ok(invocation.directory.as_ref().map_or(here.clone(), |folder| here.join(folder)))
}
