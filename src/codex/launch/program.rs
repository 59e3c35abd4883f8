//! The real Codex, and the surroundings in which it runs.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};
use tokio::process::Command;

use super::arguments::Invocation;
use super::binary::{self, Binary};
use crate::platform::environment::Environment;
use crate::platform::files;

/// They steer one run. A route-codex that it starts would otherwise repeat its checks, or overwrite its report.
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

#[derive(Clone, Debug)]
pub struct Program {
    pub binary: Binary,
    pub home: PathBuf,
    /// As Codex sees it: its `.env` file wins over what it inherits.
    pub environment: Environment,
    /// Variables that neither Codex nor anything that it runs may see.
    pub withheld: Vec<String>,
    /// Variables that they get besides.
    pub added: Vec<(&'static str, OsString)>,
}

pub fn codex_home() -> Result<PathBuf> {
    Ok(match std::env::var_os("CODEX_HOME").filter(|home| !home.is_empty()) {
        Some(home) => std::path::absolute(home)?,
        None => std::env::home_dir().unwrap_or_default().join(".codex"),
    })
}

impl Program {
    pub async fn locate() -> Result<Self> {
        Self::locate_for(&[]).await
    }

    pub async fn locate_for(arguments: &[OsString]) -> Result<Self> {
        let binary = binary::find(arguments).await?;
        let home = codex_home()?;
        let entries = files::open(&home.join(".env")).into_iter().flat_map(dotenvy::from_read_iter).flatten();
        let overrides = entries.filter(|(name, _)| !name.to_uppercase().starts_with("CODEX_")).collect();
        Ok(Self { binary, home, environment: Environment { overrides }, withheld: Vec::new(), added: Vec::new() })
    }

    pub fn profile_file(&self, invocation: &Invocation) -> Option<PathBuf> {
        Some(self.home.join(format!("{}.config.toml", invocation.profile.as_ref()?)))
    }

    /// `exec` takes a key from the environment over any login; the TUI and the app-server do not.
    pub fn takes_key_from_environment(&self, invocation: &Invocation) -> bool {
        invocation.interface.is_batch() && self.environment.get("CODEX_API_KEY").is_some()
    }

    pub fn command(&self) -> Command {
        let mut command = self.without_secrets(self.binary.command());
        command.env(binary::DEPTH_VARIABLE, (binary::depth() + 1).to_string());
        command
    }

    pub fn without_secrets(&self, mut command: Command) -> Command {
        for name in self.withheld.iter().map(String::as_str).chain(FLAG_VARIABLES) {
            command.env_remove(name);
        }
        command.envs(self.added.clone());
        command
    }

    /// A command whose calls to 127.0.0.1 reach us, and not a corporate proxy. One may be set where
    /// we cannot see it, in the system's settings or by a wrapper, so the exception is always made.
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
