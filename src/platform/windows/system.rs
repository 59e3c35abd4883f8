//! Holds the operating system's own names and conventions: its shell, its folders, and what git and Codex do on it.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use tokio::signal::windows::{ctrl_c, ctrl_shutdown};

use super::terminal;

/// The git setting under which git finds no hook to run.
pub const NO_GIT_HOOKS: &str = "core.hooksPath=NUL";
/// Which of the two times in git's index, `ctime` or `mtime`, corresponds to
/// [`Stamp::changed`](crate::platform::stamp::Stamp::changed).
pub const GIT_INDEX_TIME: &str = "mtime";
/// Codex's name for the layer of config that `-c` makes.
pub const COMMAND_LINE_LAYER: &str = r"C:\<session-flags>\config.toml";
/// Whether we know how to quote for the shell in which Codex runs a hook. On Windows that is PowerShell or cmd, and no
/// quoting suits both.
pub const KNOWS_HOOK_SHELL: bool = false;
/// Whether a sandbox that allows local connections has a loopback of its own, and not the machine's.
pub const SANDBOX_ISOLATES_LOOPBACK: bool = false;
/// Whether Codex's sandbox can allow local connections while it forbids all others.
pub const SANDBOX_CAN_ALLOW_ONLY_LOOPBACK: bool = false;
/// The usual name of the Python interpreter.
pub const PYTHON: &str = "python";
/// The file in a virtual environment that shows pytest to be installed there.
pub const VENV_PYTEST: &str = r"Scripts\pytest.exe";
/// The interpreter in a virtual environment.
pub const VENV_PYTHON: &str = r"Scripts\python";
/// The shell's exit code for a program that it cannot find.
pub const COMMAND_NOT_FOUND: i32 = 9009;
/// The shell's exit code for a program that it finds, but cannot start.
pub const COMMAND_NOT_EXECUTABLE: i32 = 216;

/// The hidden subcommand by which we stand between Codex's sandbox and cmd.
const SHELL_COMMAND: &str = "run-in-cmd";

/// Returns the program and the arguments that run a check. They print `banner`, a line of plain words, and then run
/// `script` with stderr joined to stdout. The banner shows the caller that the sandbox did start. Each of the
/// `variables` is `NAME=VALUE`.
///
/// The script is for cmd, but the program is route-codex itself, because cmd does not undo the quoting that Codex's
/// sandbox gives an argument. See [`stand_in_for_shell`].
pub fn shell(
    banner: &str,
    script: &str,
    variables: &[String],
    _snapshot: Option<&Path>,
) -> io::Result<(PathBuf, Vec<String>)> {
    Ok((std::env::current_exe()?, [&[SHELL_COMMAND, banner, script].map(String::from), variables].concat()))
}

/// Runs a check and returns its exit code, if this process was started by the command from [`shell`]. Returns `None`
/// for any other arguments.
pub fn stand_in_for_shell(arguments: &[OsString]) -> Option<io::Result<u8>> {
    match arguments {
        [_, command, banner, script, variables @ ..] if command == SHELL_COMMAND => {
            Some(run_in_cmd(&banner.to_string_lossy(), &script.to_string_lossy(), variables))
        }
        _ => None,
    }
}

/// Prints the banner, runs a one-line script in cmd, and returns its exit code.
fn run_in_cmd(banner: &str, script: &str, variables: &[OsString]) -> io::Result<u8> {
    // cmd would run the first line alone, and a later one's failure would pass unseen.
    if script.trim().contains('\n') {
        return Err(io::Error::other("cmd runs one line only; join this check's lines with &&"));
    }
    writeln!(io::stdout(), "{banner}")?;
    let mut cmd = std::process::Command::new("cmd");
    cmd.args(["/d", "/s", "/c"]).raw_arg(format!("\"{}\"", script.trim())).stderr(io::stdout());
    // `CI` keeps test runners out of watch mode. It is set here, where no environment policy can drop it.
    cmd.env("CI", std::env::var_os("CI").unwrap_or_else(|| "true".into()));
    cmd.envs(variables.iter().filter_map(|variable| variable.to_str()?.split_once('=')));
    let status = cmd.status()?;
    match status.code() {
        #[expect(clippy::exit, reason = "this code does not fit in the byte that main returns")]
        Some(COMMAND_NOT_FOUND) => std::process::exit(COMMAND_NOT_FOUND),
        _ => Ok(terminal::exit_code(status)),
    }
}

/// Returns `None`, since an account on Windows has no shell of its own.
pub fn login_shell() -> Option<PathBuf> {
    None
}

/// Lists no files, since there is no [`login_shell`] to read any.
pub fn shell_start_up_files(_: impl Fn(&str) -> Option<String>) -> Vec<PathBuf> {
    Vec::new()
}

/// The folder in which an administrator configures Codex for every user.
pub fn codex_config_folder() -> PathBuf {
    Path::new(&std::env::var_os("ProgramData").unwrap_or_else(|| r"C:\ProgramData".into())).join(r"OpenAI\Codex")
}

/// The folders in which programs keep temporary files.
pub fn temporary_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir()]
}

/// A temporary folder whose files are on a disk. On Windows, that is the usual one.
pub fn temporary_folder_on_disk() -> PathBuf {
    std::env::temp_dir()
}

/// A temporary folder of this user's, in which tools keep their caches from one check to the next.
pub fn check_caches() -> PathBuf {
    std::env::temp_dir().join("route-codex")
}

/// Makes a path from the bytes that git prints for it, or that `OsStr::as_encoded_bytes` gives. On Windows, both are
/// UTF-8.
pub fn os_string(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Spells a path as git takes it, with forward slashes.
pub fn git_path(path: &Path) -> OsString {
    path.to_string_lossy().replace('\\', "/").into()
}

/// How many files and sockets this process may have open, if there is a limit.
pub fn open_file_limit() -> Option<u64> {
    None
}

/// Whether stdin may have input piped or redirected to it. A console does not.
pub fn stdin_may_hold_data() -> bool {
    !io::stdin().is_terminal()
}

/// Starts listening at once, and returns a future that resolves when the user or a service manager asks us to stop.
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

/// Does nothing, since Codex waits for no process group on Windows.
pub fn leave_starting_group() -> io::Result<()> {
    Ok(())
}

/// Joins words into a command line, quoted so that cmd and PowerShell both take them as text. It fails for a word that
/// cannot be quoted for both.
pub fn command_line<'a>(words: impl IntoIterator<Item = &'a str>) -> anyhow::Result<String> {
    let quoted = |word: &str| {
        ensure!(!word.contains(['"', '%', '$', '`', '\n']), "{word:?} cannot be quoted for the shell");
        let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || r"-_./\:".contains(letter));
        Ok(if is_plain && !word.is_empty() { word.to_owned() } else { format!("\"{word}\"") })
    };
    Ok(words.into_iter().map(quoted).collect::<anyhow::Result<Vec<_>>>()?.join(" "))
}

/// Always fails, since no command line prints text alike in cmd and in PowerShell.
pub fn command_that_prints(_: &str) -> anyhow::Result<String> {
    bail!("no command prints alike in cmd and in PowerShell")
}
