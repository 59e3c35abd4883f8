//! The operating system's own names and conventions.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use tokio::signal::windows::{ctrl_c, ctrl_shutdown};

use super::terminal;

/// The git setting under which no hook is found.
pub const NO_GIT_HOOKS: &str = "core.hooksPath=NUL";
/// The time in git's index that `Stamp::changed` agrees with.
pub const GIT_INDEX_TIME: &str = "mtime";
/// Codex's name for the layer of config that `-c` makes.
pub const COMMAND_LINE_LAYER: &str = r"C:\<session-flags>\config.toml";
/// Codex runs a hook in PowerShell or in cmd, and no quoting suits both.
pub const KNOWS_HOOK_SHELL: bool = false;
pub const SANDBOX_HAS_OWN_LOOPBACK: bool = false;
pub const SANDBOX_OFFERS_LOOPBACK: bool = false;
pub const PYTHON: &str = "python";
/// The file that shows pytest to be in a virtual environment, and the interpreter there.
pub const VENV_PYTEST: &str = r"Scripts\pytest.exe";
pub const VENV_PYTHON: &str = r"Scripts\python";
/// The shell's exit code for a program that it cannot find.
pub const COMMAND_NOT_FOUND: i32 = 9009;
/// The same for one that it finds, and cannot start.
pub const COMMAND_NOT_EXECUTABLE: i32 = 216;

/// The hidden subcommand by which we stand between Codex's sandbox and cmd.
const SHELL_COMMAND: &str = "run-in-cmd";

/// The program and the arguments that print a line of plain words, and then run a script with stderr joined to stdout.
/// The program is ours, because cmd does not undo the quoting that Codex's sandbox gives an argument.
pub fn shell(
    banner: &str,
    script: &str,
    variables: &[String],
    _snapshot: Option<&Path>,
) -> io::Result<(PathBuf, Vec<String>)> {
    Ok((std::env::current_exe()?, [&[SHELL_COMMAND, banner, script].map(String::from), variables].concat()))
}

/// The exit code, if `shell` started this process.
pub fn stand_in_for_shell(arguments: &[OsString]) -> Option<io::Result<u8>> {
    match arguments {
        [_, command, banner, script, variables @ ..] if command == SHELL_COMMAND => {
            Some(run_in_cmd(&banner.to_string_lossy(), &script.to_string_lossy(), variables))
        }
        _ => None,
    }
}

fn run_in_cmd(banner: &str, script: &str, variables: &[OsString]) -> io::Result<u8> {
    // cmd would run the first line alone, and a later one's failure would pass unseen.
    if script.trim().contains('\n') {
        return Err(io::Error::other("cmd runs one line only; join this check's lines with &&"));
    }
    writeln!(io::stdout(), "{banner}")?;
    let mut cmd = std::process::Command::new("cmd");
    cmd.args(["/d", "/s", "/c"]).raw_arg(format!("\"{}\"", script.trim())).stderr(io::stdout());
    // It keeps test runners out of watch mode, and is set here, where no environment policy can drop it.
    cmd.env("CI", std::env::var_os("CI").unwrap_or_else(|| "true".into()));
    cmd.envs(variables.iter().filter_map(|variable| variable.to_str()?.split_once('=')));
    let status = cmd.status()?;
    match status.code() {
        #[expect(clippy::exit, reason = "this code does not fit in the byte that main returns")]
        Some(COMMAND_NOT_FOUND) => std::process::exit(COMMAND_NOT_FOUND),
        _ => Ok(terminal::exit_code(status)),
    }
}

/// An account has no shell of its own.
pub fn login_shell() -> Option<PathBuf> {
    None
}

pub fn shell_start_up_files(_: impl Fn(&str) -> Option<String>) -> Vec<PathBuf> {
    Vec::new()
}

/// Where an administrator configures Codex for every user.
pub fn codex_config_folder() -> PathBuf {
    Path::new(&std::env::var_os("ProgramData").unwrap_or_else(|| r"C:\ProgramData".into())).join(r"OpenAI\Codex")
}

pub fn temporary_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir()]
}

pub fn temporary_folder_on_disk() -> PathBuf {
    std::env::temp_dir()
}

pub fn check_caches() -> PathBuf {
    std::env::temp_dir().join("route-codex")
}

/// From the bytes that git prints for a path, or that `OsStr::as_encoded_bytes` gives. Both are UTF-8.
pub fn os_string(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// A path as git takes it.
pub fn git_path(path: &Path) -> OsString {
    path.to_string_lossy().replace('\\', "/").into()
}

/// How many files and sockets this process may have open, if there is a limit.
pub fn open_file_limit() -> Option<u64> {
    None
}

/// False for a console.
pub fn stdin_may_hold_data() -> bool {
    !io::stdin().is_terminal()
}

/// Listens from now on, and resolves once the user or a service manager asks us to stop.
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = ctrl_c()?;
    let mut shutdown = ctrl_shutdown()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = shutdown.recv() => {}
        }
    })
}

/// Codex waits for no group here.
pub fn leave_own_group() -> io::Result<()> {
    Ok(())
}

/// These words, quoted so that cmd and PowerShell both take them as text.
pub fn command_line<'a>(words: impl IntoIterator<Item = &'a str>) -> anyhow::Result<String> {
    let quoted = |word: &str| {
        ensure!(!word.contains(['"', '%', '$', '`', '\n']), "{word:?} cannot be quoted for the shell");
        let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || r"-_./\:".contains(letter));
        Ok(if is_plain && !word.is_empty() { word.to_owned() } else { format!("\"{word}\"") })
    };
    Ok(words.into_iter().map(quoted).collect::<anyhow::Result<Vec<_>>>()?.join(" "))
}

pub fn command_that_prints(_: &str) -> anyhow::Result<String> {
    bail!("no command prints alike in cmd and in PowerShell")
}
