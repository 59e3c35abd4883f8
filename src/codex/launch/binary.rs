//! Finds the real Codex.
//!
//! Two things make that hard. A script, a link or a copy named `codex` may lead back to us, and an editor may start us
//! without the shell's PATH.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use tokio::process::Command;

use crate::platform::files::RealPath;
use crate::platform::{files, installs, process};

/// The variable by which the user names the real Codex.
const BINARY_VARIABLE: &str = "ROUTE_CODEX_BINARY";
/// The variable that counts the route-codex processes above a process.
pub const DEPTH_VARIABLE: &str = "ROUTE_CODEX_DEPTH";
/// The depth at which we conclude that `codex` leads back to us. Some nesting is in order, since the agent may start a
/// Codex of its own.
const MAX_DEPTH: u32 = 5;

/// The flag that asks a program whether it is route-codex. We answer it wherever it stands among our arguments. It is a
/// flag because a variable would not get past `env -i`.
pub const PROBE_FLAG: &str = "--route-codex-probe";
/// The line that we print in answer to [`PROBE_FLAG`].
pub const PROBE_ANSWER: &str = "route-codex";
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// The id of Codex's extension for VS Code.
const EXTENSION: &str = "openai.chatgpt";
/// The name that the extension gives itself when it starts Codex.
const EXTENSION_ORIGINATOR: &str = "codex_vscode";
/// The variable in which a client names itself when it starts Codex.
const ORIGINATOR_VARIABLE: &str = "CODEX_INTERNAL_ORIGINATOR_OVERRIDE";

/// The executable of the real Codex, or a launcher for it.
#[derive(Clone, Debug)]
pub struct Binary {
    pub path: PathBuf,
    /// The PATH to run it with, if it is a launcher that needs `node` and our PATH has none.
    search_path: Option<OsString>,
}

impl Binary {
    fn at(path: PathBuf) -> Self {
        let search_path = if installs::lacks_node(&path) { installs::path_with_node(&path) } else { None };
        Self { path, search_path }
    }

    /// A bare command for this executable. Most callers want [`Program::command`](super::program::Program::command),
    /// which also withholds secrets.
    pub fn command(&self) -> Command {
        let mut command = installs::command(&self.path);
        command.envs(self.search_path.iter().map(|path| ("PATH", path)));
        command
    }

    /// The copy of bubblewrap that Codex ships, whether this is the program itself or npm's launcher for it.
    pub fn bundled_bubblewrap(&self) -> Option<PathBuf> {
        const PLACES: [&str; 4] =
            [".", "vendor/*", "node_modules/@openai/codex-linux-*/vendor/*", "../codex-linux-*/vendor/*"];
        let real = self.path.real_path().ok()?;
        let package = glob::Pattern::escape(real.parent()?.parent()?.to_str()?);
        PLACES
            .iter()
            .find_map(|place| glob::glob(&format!("{package}/{place}/codex-resources/bwrap")).ok()?.flatten().next())
    }

    /// Whether running this program starts route-codex. The probe is harmless to the real Codex, which stops at
    /// `--version` and never reads the flag behind it.
    async fn leads_to_us(&self) -> bool {
        let mut command = self.command();
        command.args(["--version", PROBE_FLAG]);
        let Ok(Ok(finished)) = tokio::time::timeout(PROBE_TIMEOUT, process::run(&mut command, b"", 64 << 10)).await
        else {
            return false;
        };
        String::from_utf8_lossy(&finished.stdout).lines().any(|line| line == PROBE_ANSWER)
    }
}

/// Why no real Codex was found. Each message names the remedy.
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

/// How many route-codex processes stand above this one.
pub fn depth() -> u32 {
    std::env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0)
}

/// Finds the real Codex for a command line. The first of these is taken:
///
/// - the program that `ROUTE_CODEX_BINARY` names;
/// - the copy that came with VS Code's extension, if the extension started us;
/// - a `codex` on the PATH;
/// - a `codex` in one of the usual places of installation.
pub async fn find(arguments: &[OsString]) -> Result<Binary> {
    if depth() >= MAX_DEPTH {
        return Err(NotInstalled::Loop.into());
    }
    if let Some(name) = std::env::var_os(BINARY_VARIABLE).filter(|name| !name.is_empty()) {
        let named = which::which(&name).map_err(|_| NotInstalled::NotAProgram(name.into()))?;
        return Ok(first_real([named.clone()]).await.ok_or(NotInstalled::Ourselves(named))?);
    }
    let originator = std::env::var_os(ORIGINATOR_VARIABLE);
    let on_path: Vec<PathBuf> = which::which_all("codex").into_iter().flatten().collect();
    // The extension speaks the protocol of the Codex that it came with, so that copy is preferred.
    if originator.as_ref().is_some_and(|name| name == EXTENSION_ORIGINATOR) {
        let is_bundled = |path: &&PathBuf| path.iter().any(|name| name.to_string_lossy().starts_with(EXTENSION));
        let bundled = on_path.iter().find(is_bundled).cloned().or_else(|| bundled_with_extension().into_iter().next());
        if let Some(binary) = first_real(bundled).await {
            return Ok(binary);
        }
    }
    if let Some(binary) = first_real(on_path).await {
        return Ok(binary);
    }
    let is_for_a_client = originator.is_some() || arguments.iter().any(|argument| argument == "app-server");
    Ok(first_real(off_the_path(is_for_a_client)).await.ok_or(NotInstalled::NotOnPath)?)
}

fn bundled_with_extension() -> Vec<PathBuf> {
    installs::programs_in(&installs::extension_folders(EXTENSION), "codex")
}

/// The copies of Codex in the usual places of installation. The system's folders are searched only for a client such as
/// an editor, because a shell whose PATH leaves them out does so on purpose.
fn off_the_path(is_for_a_client: bool) -> Vec<PathBuf> {
    let mut folders = installs::user_folders();
    if is_for_a_client {
        folders.extend(installs::system_folders());
    }
    let mut found = [installs::programs_in(&folders, "codex"), bundled_with_extension()].concat();
    // A launcher for which no `node` can be found goes last.
    found.sort_by_cached_key(|path| installs::lacks_node(path) && installs::path_with_node(path).is_none());
    found
}

/// The first candidate that is not route-codex, and does not lead to it.
async fn first_real(candidates: impl IntoIterator<Item = PathBuf>) -> Option<Binary> {
    let ours = std::env::current_exe().unwrap_or_default();
    let mut distinct: Vec<PathBuf> = Vec::new();
    for candidate in candidates {
        if !distinct.iter().chain([&ours]).any(|known| files::is_same_file(known, &candidate)) {
            distinct.push(candidate);
        }
    }
    let mut candidates = distinct.into_iter().peekable();
    while let Some(candidate) = candidates.next() {
        let binary = Binary::at(std::path::absolute(&candidate).unwrap_or(candidate));
        // A probe costs a start of Codex, so the last candidate is taken on trust. If it does start us again, that
        // process has a depth above zero, and probes.
        let is_trusted = candidates.peek().is_none() && depth() == 0;
        if is_trusted || !binary.leads_to_us().await {
            return Some(binary);
        }
    }
    None
}
