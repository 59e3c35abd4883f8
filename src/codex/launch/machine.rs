//! What is slow to learn of the machine before Codex starts, and so is remembered.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::discovery_cache::Cache;
use super::program::Program;
use crate::platform::home::Home;
use crate::platform::http::Pool;
use crate::platform::stamp::Stamp;
use crate::platform::{process, system};

const SHELL_PATIENCE: Duration = Duration::from_millis(500);

/// That it is remembered at all shows that the system's certificates could be loaded.
#[derive(Serialize, Deserialize)]
pub struct Machine {
    /// A shell that prints as it starts would garble the hook's reply.
    pub hook_must_avoid_shell: bool,
}

impl Machine {
    pub async fn learn(program: &Program, home: &Home) -> Result<(Self, Pool)> {
        let shell = system::login_shell();
        let start_up = system::shell_start_up_files(|name| program.environment.get(name));
        let stamps: Vec<_> = shell.iter().chain(&start_up).map(|file| (file, Stamp::of(file))).collect();
        let authorities = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| program.environment.get(name));
        let cache = Cache::keyed_by(&(stamps, authorities), home);
        if let Some(known) = cache.load() {
            return Ok((known, Pool::deferred(&program.environment)?));
        }
        let pool = Pool::new(&program.environment)?;
        let is_noisy = match &shell {
            Some(shell) => is_noisy(shell, program).await,
            None => Some(false),
        };
        // One that is slow to show it is as well avoided, though only this time.
        let machine = Self { hook_must_avoid_shell: !system::KNOWS_HOOK_SHELL || is_noisy.unwrap_or(true) };
        if is_noisy.is_some() {
            cache.store(&machine);
        }
        Ok((machine, pool))
    }
}

async fn is_noisy(shell: &Path, program: &Program) -> Option<bool> {
    let mut command = program.without_secrets(Command::new(shell));
    command.args(["-c", "true"]).envs(&program.environment.overrides);
    let finished = tokio::time::timeout(SHELL_PATIENCE, process::run(&mut command, b"", 100)).await.ok()?;
    Some(finished.is_ok_and(|finished| !finished.stdout.trim_ascii().is_empty()))
}
