//! Finding the real Codex, when a script, a link or a copy named `codex` may lead back to us.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tokio::process::Command;

use crate::platform::{files, process};

const BINARY_VARIABLE: &str = "ROUTE_CODEX_BINARY";
/// How many of us stand above a process. The agent may start a Codex of its own, so some are in order.
pub const DEPTH_VARIABLE: &str = "ROUTE_CODEX_DEPTH";
const DEEPEST: u32 = 5;

/// We answer this wherever it stands among our arguments. A variable would not get past `env -i`.
pub const PROBE_FLAG: &str = "--route-codex-probe";
pub const PROBE_ANSWER: &str = "route-codex";
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum NotInstalled {
    #[error("Codex is not on your PATH; install it with `npm install -g @openai/codex`, or set {BINARY_VARIABLE}")]
    NotOnPath,
    #[error("{BINARY_VARIABLE} names {}, which is not a program; set it to the real Codex", .0.display())]
    NotAProgram(PathBuf),
    #[error("{BINARY_VARIABLE} names {}, which is route-codex again; set it to the real Codex", .0.display())]
    Ourselves(PathBuf),
    #[error("`codex` keeps starting route-codex again; set {BINARY_VARIABLE} to the real Codex")]
    Loop,
}

pub fn depth() -> u32 {
    std::env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0)
}

pub async fn find() -> Result<PathBuf> {
    if depth() >= DEEPEST {
        return Err(NotInstalled::Loop.into());
    }
    let path = match std::env::var_os(BINARY_VARIABLE).filter(|name| !name.is_empty()) {
        Some(name) => {
            let named = which::which(&name).map_err(|_| NotInstalled::NotAProgram(name.into()))?;
            first_real([named.clone()]).await.ok_or(NotInstalled::Ourselves(named))?
        }
        None => {
            let on_path: Vec<PathBuf> = which::which_all("codex").into_iter().flatten().collect();
            first_real(on_path).await.ok_or(NotInstalled::NotOnPath)?
        }
    };
    Ok(std::path::absolute(path)?)
}

async fn first_real(candidates: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let ours = std::env::current_exe().unwrap_or_default();
    let mut distinct: Vec<PathBuf> = Vec::new();
    for candidate in candidates {
        if !distinct.iter().chain([&ours]).any(|known| files::is_same_file(known, &candidate)) {
            distinct.push(candidate);
        }
    }
    let mut candidates = distinct.into_iter().peekable();
    while let Some(candidate) = candidates.next() {
        // Asking costs a start of Codex, so the last is taken on trust. If it does start us, we ask then.
        let is_trusted = candidates.peek().is_none() && depth() == 0;
        if is_trusted || !leads_to_us(&candidate).await {
            return Some(candidate);
        }
    }
    None
}

/// Codex stops at `--version`, and never reads the flag behind it.
async fn leads_to_us(candidate: &Path) -> bool {
    let mut command = Command::new(candidate);
    command.args(["--version", PROBE_FLAG]);
    let Ok(Ok(finished)) = tokio::time::timeout(PROBE_TIMEOUT, process::run(&mut command, b"", 64 << 10)).await else {
        return false;
    };
    String::from_utf8_lossy(&finished.stdout).lines().any(|line| line == PROBE_ANSWER)
}
