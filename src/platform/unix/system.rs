//! Holds the operating system's own names and conventions: its shell, its folders, and what git and Codex do on it.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::signal::unix::{SignalKind, signal};

use crate::platform::files::RealPath;

/// The git setting under which git finds no hook to run.
pub const NO_GIT_HOOKS: &str = "core.hooksPath=/dev/null";
/// Which of the two times in git's index, `ctime` or `mtime`, corresponds to
/// [`Stamp::changed`](crate::platform::stamp::Stamp::changed).
pub const GIT_INDEX_TIME: &str = "ctime";
/// Codex's name for the layer of config that `-c` makes.
pub const COMMAND_LINE_LAYER: &str = "/<session-flags>/config.toml";
/// Whether we know how to quote for the shell in which Codex runs a hook.
pub const KNOWS_HOOK_SHELL: bool = true;
/// Whether a sandbox that allows local connections has a loopback of its own, and not the machine's.
pub const SANDBOX_ISOLATES_LOOPBACK: bool = cfg!(target_os = "linux");
/// Whether Codex's sandbox can allow local connections while it forbids all others.
pub const SANDBOX_CAN_ALLOW_ONLY_LOOPBACK: bool = true;
/// The usual name of the Python interpreter.
pub const PYTHON: &str = "python3";
/// The file in a virtual environment that shows pytest to be installed there.
pub const VENV_PYTEST: &str = "bin/pytest";
/// The interpreter in a virtual environment.
pub const VENV_PYTHON: &str = "bin/python";
/// The shell's exit code for a program that it cannot find.
pub const COMMAND_NOT_FOUND: i32 = 127;
/// The shell's exit code for a program that it finds, but cannot start.
pub const COMMAND_NOT_EXECUTABLE: i32 = 126;

/// Returns the program and the arguments that run a check. They print `banner`, a line of plain words, and then run
/// `script` with stderr joined to stdout. The banner shows the caller that the sandbox did start. Each of the
/// `variables` is `NAME=VALUE`.
///
/// `script` runs in `sh`. `snapshot` is Codex's saved copy of the user's shell set-up. `check.sh` reads that in a login
/// shell, and merges the resulting PATH into the check's.
pub fn shell(
    banner: &str,
    script: &str,
    variables: &[String],
    snapshot: Option<&Path>,
) -> io::Result<(PathBuf, Vec<String>)> {
    let read_snapshot = snapshot.and_then(|file| command_line([".", file.to_str()?]).ok());
    let read_snapshot = read_snapshot.as_deref().unwrap_or(":");
    let user_shell = posix_login_shell();
    let arguments =
        ["-c", include_str!("check.sh"), "sh", banner, &user_shell.to_string_lossy(), read_snapshot, script];
    Ok(("/bin/sh".into(), [&arguments.map(String::from), variables].concat()))
}

/// Returns the user's login shell if it is bash, zsh or sh. An account with another, such as fish or `nologin`, gets
/// the system's usual shell.
fn posix_login_shell() -> PathBuf {
    let own = login_shell().filter(|shell| ["bash", "zsh", "sh"].iter().any(|name| shell.ends_with(name)));
    let usual = PathBuf::from(if cfg!(target_os = "macos") { "/bin/zsh" } else { "/bin/bash" });
    own.into_iter().chain([usual]).find(|shell| shell.exists()).unwrap_or("/bin/sh".into())
}

/// Runs a check and returns its exit code, if this process was started by the command from [`shell`]. On Unix it never
/// is, so this returns `None`.
pub fn stand_in_for_shell(_: &[OsString]) -> Option<io::Result<u8>> {
    None
}

/// Returns the shell in which Codex runs a hook. Codex goes by the user's account, and not by `SHELL`.
pub fn login_shell() -> Option<PathBuf> {
    use uzers::os::unix::UserExt;
    Some(uzers::get_user_by_uid(uzers::get_current_uid())?.shell().to_owned())
}

/// Lists the files that bash, zsh or fish may read before running a command, whether or not they exist, and where their
/// links lead. `variable` looks up an environment variable.
pub fn shell_start_up_files(variable: impl Fn(&str) -> Option<String>) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let named = |name| variable(name).map(PathBuf::from);
    let fish = named("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("fish");
    let personal = [
        home.join(".bashrc"),
        named("ZDOTDIR").unwrap_or(home).join(".zshenv"),
        fish.join("config.fish"),
        fish.join("conf.d"),
    ];
    let shared = ["/etc/zshenv", "/etc/zsh/zshenv", "/etc/fish/config.fish"].map(PathBuf::from);
    let mut files = Vec::new();
    for file in personal.into_iter().chain(shared).chain(named("BASH_ENV")) {
        if let Ok(real) = file.real_path() {
            files.push(real);
        }
        files.push(file);
    }
    files
}

/// The folder in which an administrator configures Codex for every user.
pub fn codex_config_folder() -> PathBuf {
    "/etc/codex".into()
}

/// The folders in which programs keep temporary files.
pub fn temporary_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir(), "/tmp".into()]
}

/// A temporary folder whose files are on a disk. The usual one may be in memory.
pub fn temporary_folder_on_disk() -> PathBuf {
    "/var/tmp".into()
}

/// A temporary folder of this user's, in which tools keep their caches from one check to the next.
pub fn check_caches() -> PathBuf {
    std::env::temp_dir().join(format!("route-codex-{}", uzers::get_current_uid()))
}

/// Makes a path from the bytes that git prints for it, or that `OsStr::as_encoded_bytes` gives.
pub fn os_string(bytes: &[u8]) -> OsString {
    OsString::from_vec(bytes.to_vec())
}

/// Spells a path as git takes it, with forward slashes.
pub fn git_path(path: &Path) -> OsString {
    path.into()
}

/// How many files and sockets this process may have open, if there is a limit.
pub fn open_file_limit() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current
}

/// Whether stdin may have input piped or redirected to it. A terminal and the null device do not.
pub fn stdin_may_hold_data() -> bool {
    let kind = rustix::fs::fstat(io::stdin()).map(|stat| rustix::fs::FileType::from_raw_mode(stat.st_mode));
    kind != Ok(rustix::fs::FileType::CharacterDevice)
}

/// Starts listening at once, and returns a future that resolves when the user or a service manager asks us to stop.
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Moves this process out of the process group that it was started in. This is for an MCP server that Codex has
/// started, since Codex is slow to quit while such a server's group exists.
///
/// A group's leader cannot found another, so a short-lived child founds the new group, and we are left as its only
/// member.
pub fn leave_starting_group() -> io::Result<()> {
    let mut founder = std::process::Command::new(std::env::current_exe()?);
    founder.arg("--version").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut founder = founder.process_group(0).spawn()?;
    let moved = rustix::process::setpgid(None, Some(rustix::process::Pid::from_child(&founder)));
    founder.wait()?;
    Ok(moved?)
}

/// Joins words into a command line, quoted for the user's shell.
pub fn command_line<'a>(words: impl IntoIterator<Item = &'a str>) -> anyhow::Result<String> {
    Ok(shlex::try_join(words)?)
}

/// Returns a command line that prints exactly `text`.
pub fn command_that_prints(text: &str) -> anyhow::Result<String> {
    command_line(["printf", "%s", text])
}
