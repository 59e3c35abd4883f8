//! Joins the real Codex with its home and its environment, and builds the commands that run it.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};
use tokio::process::Command;

use super::arguments::Invocation;
use super::binary::{self, Binary};
use crate::platform::environment::Environment;
use crate::platform::files;

/// The variables that stand for our flags. They steer one run, and so are removed from all that it starts: a nested
/// route-codex would otherwise repeat the run's checks, or overwrite its report.
pub const FLAG_VARIABLES: [&str; 12] = [
    "ROUTE_CODEX_PLANNER",
    "ROUTE_CODEX_MAX_USD",
    "ROUTE_CODEX_SHADOW",
    "ROUTE_CODEX_ROUTE",
    "ROUTE_CODEX_VERIFY",
    "ROUTE_CODEX_VERIFY_NETWORK",
    "ROUTE_CODEX_VERIFY_UNSANDBOXED",
    "ROUTE_CODEX_NO_VERIFY",
    "ROUTE_CODEX_REQUIRE_PASS",
    "ROUTE_CODEX_REPORT_JSON",
    "ROUTE_CODEX_TURN_LOG",
    "ROUTE_CODEX_TURN_EVENTS",
];

/// The real Codex, with the home and the environment in which it runs.
#[derive(Clone, Debug)]
pub struct Program {
    pub binary: Binary,
    /// Codex's home folder; see [`codex_home`].
    pub home: PathBuf,
    /// The environment as Codex sees it: the `.env` file in its home wins over what it inherits.
    pub environment: Environment,
    /// Variables that neither Codex nor anything that it runs may see.
    pub withheld: Vec<String>,
    /// Variables that Codex, and anything that it runs, gets besides those that it inherits.
    pub added: Vec<(&'static str, OsString)>,
}

impl Program {
    /// Finds Codex, for a command of our own that passes it no command line of the user's.
    pub async fn locate() -> Result<Self> {
        Self::locate_for(&[]).await
    }

    /// Finds Codex for a command line, as [`binary::find`] describes.
    pub async fn locate_for(arguments: &[OsString]) -> Result<Self> {
        let binary = binary::find(arguments).await?;
        let home = codex_home()?;
        let entries = files::open(&home.join(".env")).into_iter().flat_map(dotenvy::from_read_iter).flatten();
        // A `.env` file cannot set Codex's own variables.
        let overrides = entries.filter(|(name, _)| !name.to_uppercase().starts_with("CODEX_")).collect();
        Ok(Self { binary, home, environment: Environment { overrides }, withheld: Vec::new(), added: Vec::new() })
    }

    /// The config file of the profile that the command line names, if it names one.
    pub fn profile_file(&self, invocation: &Invocation) -> Option<PathBuf> {
        Some(self.home.join(format!("{}.config.toml", invocation.profile.as_ref()?)))
    }

    /// Whether Codex will use `CODEX_API_KEY`. `exec` and `review` prefer it to any login; the TUI and the app-server
    /// do not.
    pub fn takes_key_from_environment(&self, invocation: &Invocation) -> bool {
        invocation.interface.is_batch() && self.environment.get("CODEX_API_KEY").is_some()
    }

    /// A command that runs Codex, with no arguments yet, and without the variables that it may not see.
    pub fn command(&self) -> Command {
        let mut command = self.with_run_environment(self.binary.command());
        command.env(binary::DEPTH_VARIABLE, (binary::depth() + 1).to_string());
        command
    }

    /// Removes the withheld variables and the [`FLAG_VARIABLES`] from any command, and sets the added ones.
    pub fn with_run_environment(&self, mut command: Command) -> Command {
        for name in self.withheld.iter().map(String::as_str).chain(FLAG_VARIABLES) {
            command.env_remove(name);
        }
        command.envs(self.added.clone());
        command
    }

    /// A command that runs Codex so that its calls to 127.0.0.1 reach us, and not a corporate proxy.
    ///
    /// 127.0.0.1 is always added to `NO_PROXY`, because a proxy may be set where we cannot see it: in the system's
    /// settings, or by a wrapper. This fails if a proxy is set and Codex's `.env` would replace our `NO_PROXY`.
    pub fn command_for_loopback(&self) -> Result<Command> {
        let mut command = self.command();
        let exceptions = self.environment.either_case("NO_PROXY").unwrap_or_default();
        if exceptions.split(',').any(|host| matches!(host.trim(), "127.0.0.1" | "*")) {
            return Ok(command);
        }
        let names_a_proxy = ["HTTP_PROXY", "ALL_PROXY"].iter().any(|name| self.environment.either_case(name).is_some());
        if names_a_proxy && self.environment.overrides.contains_key("NO_PROXY") {
            let file = self.home.join(".env");
            bail!("loopback would go to your HTTP proxy; add 127.0.0.1 to NO_PROXY in {}", file.display());
        }
        let exceptions = format!("{exceptions},127.0.0.1");
        let exceptions = exceptions.trim_start_matches(',');
        command.env("NO_PROXY", exceptions).env("no_proxy", exceptions);
        Ok(command)
    }
}

/// The folder in which Codex keeps its config, login and logs: `CODEX_HOME`, or else `~/.codex`.
pub fn codex_home() -> Result<PathBuf> {
    Ok(match std::env::var_os("CODEX_HOME").filter(|home| !home.is_empty()) {
        Some(home) => std::path::absolute(home)?,
        None => std::env::home_dir().unwrap_or_default().join(".codex"),
    })
}
