//! Finding the real Codex, and the surroundings in which it runs.

use std::path::PathBuf;

use anyhow::{Result, bail};
use tokio::process::Command;

use super::arguments::{Interface, Invocation};
use crate::platform::files;
use crate::platform::http::Environment;

#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    pub home: PathBuf,
    /// As Codex sees it: its `.env` file wins over what it inherits.
    pub environment: Environment,
    /// Variables that neither Codex nor anything that it runs may see.
    pub withheld: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("Codex is not on your PATH; install it with `npm install -g @openai/codex`")]
pub struct NotInstalled;

pub fn codex_home() -> Result<PathBuf> {
    Ok(match std::env::var_os("CODEX_HOME").filter(|home| !home.is_empty()) {
        Some(home) => std::path::absolute(home)?,
        None => std::env::home_dir().unwrap_or_default().join(".codex"),
    })
}

impl Program {
    /// Passes over ourselves, since we may be on the path under the name `codex`.
    pub fn locate() -> Result<Self> {
        let ours = std::env::current_exe().unwrap_or_default();
        let mut candidates = which::which_all("codex").into_iter().flatten();
        let path = std::path::absolute(candidates.find(|path| !files::is_same_file(path, &ours)).ok_or(NotInstalled)?)?;
        let home = codex_home()?;
        let entries = files::open(&home.join(".env")).into_iter().flat_map(dotenvy::from_read_iter).flatten();
        let overrides = entries.filter(|(name, _)| !name.to_uppercase().starts_with("CODEX_")).collect();
        Ok(Self { path, home, environment: Environment { overrides }, withheld: Vec::new() })
    }

    pub fn profile_file(&self, invocation: &Invocation) -> Option<PathBuf> {
        Some(self.home.join(format!("{}.config.toml", invocation.profile.as_ref()?)))
    }

    /// `exec` takes a key from the environment over any login; the TUI does not.
    pub fn takes_key_from_environment(&self, invocation: &Invocation) -> bool {
        invocation.interface != Interface::Tui && self.environment.get("CODEX_API_KEY").is_some()
    }

    pub fn command(&self) -> Command {
        self.without_secrets(Command::new(&self.path))
    }

    pub fn without_secrets(&self, mut command: Command) -> Command {
        for name in &self.withheld {
            command.env_remove(name);
        }
        command
    }

    /// A command whose calls to 127.0.0.1 reach us, and not a corporate proxy.
    pub fn command_for_loopback(&self) -> Result<Command> {
        let mut command = self.command();
        if ["HTTP_PROXY", "ALL_PROXY"].iter().all(|name| self.environment.either_case(name).is_none()) {
            return Ok(command);
        }
        let exceptions = self.environment.either_case("NO_PROXY").unwrap_or_default();
        if exceptions.split(',').any(|host| matches!(host.trim(), "127.0.0.1" | "*")) {
            return Ok(command);
        }
        if self.environment.overrides.contains_key("NO_PROXY") {
            let file = self.home.join(".env");
            bail!("loopback would go to your HTTP proxy; add 127.0.0.1 to NO_PROXY in {}", file.display());
        }
        let exceptions = format!("{exceptions},127.0.0.1");
        let exceptions = exceptions.trim_start_matches(',');
        command.env("NO_PROXY", exceptions).env("no_proxy", exceptions);
        Ok(command)
    }
}
