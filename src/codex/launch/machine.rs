//! Learns two slow facts about the machine before Codex starts, and caches them: whether the user's shell
//! prints as it starts, and that the system's certificates load.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::cache::CacheFile;
use super::program::Program;
use crate::platform::home::Home;
use crate::platform::http::HttpClients;
use crate::platform::stamp::Stamp;
use crate::platform::trace::OrLog;
use crate::platform::{process, system};

const SHELL_TIMEOUT: Duration = Duration::from_millis(500);

/// What we have learnt of this machine. That it is in the cache at all shows that the system's certificates could be
/// loaded.
#[derive(Serialize, Deserialize)]
pub struct Machine {
    /// Whether Codex has to reach the Stop hook without a shell: either the shell prints as it starts, which would
    /// garble the hook's reply, or we do not know how to quote for it.
    pub hook_must_avoid_shell: bool,
}

impl Machine {
    /// Learns of the machine, or recalls it, and makes the HTTP clients. If the certificates are known to load, the
    /// clients put off loading them until their first use.
    pub async fn learn(program: &Program, home: &Home) -> Result<(Self, HttpClients)> {
        let shell = system::login_shell();
        let start_up = system::shell_start_up_files(|name| program.environment.get(name));
        let stamps: Vec<_> = shell.iter().chain(&start_up).map(|file| (file, Stamp::of(file))).collect();
        let authorities = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| program.environment.get(name));
        let cache = CacheFile::keyed_by(&(stamps, authorities), home);
        if let Some(known) = cache.load() {
            return Ok((known, HttpClients::deferred(&program.environment)?));
        }
        let clients = HttpClients::new(&program.environment)?;
        let is_noisy = match &shell {
            Some(shell) => is_noisy(shell, program).await,
            None => Some(false),
        };
        // A shell that is too slow to tell is avoided as well, but only in this run: that result is not cached.
        let machine = Self { hook_must_avoid_shell: !system::KNOWS_HOOK_SHELL || is_noisy.unwrap_or(true) };
        if is_noisy.is_some() {
            cache.store(&machine);
        }
        Ok((machine, clients))
    }
}

/// Whether a shell prints to stdout as it starts. `None` if it takes too long to tell.
async fn is_noisy(shell: &Path, program: &Program) -> Option<bool> {
    let mut command = program.with_run_environment(Command::new(shell));
    command.args(["-c", "true"]).envs(&program.environment.overrides);
    let finished = tokio::time::timeout(SHELL_TIMEOUT, process::run(&mut command, b"", 100)).await;
    let finished = finished.or_log("cannot tell whether the shell prints as it starts")?;
    Some(finished.is_ok_and(|finished| !finished.stdout.trim_ascii().is_empty()))
}
