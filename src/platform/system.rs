//! The operating system's own names and conventions.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use tokio::signal::unix::{SignalKind, signal};

/// The git setting under which no hook is found.
pub const NO_GIT_HOOKS: &str = "core.hooksPath=/dev/null";
pub const PYTEST: &str = "python3 -m pytest";
/// The file that shows pytest to be in a virtual environment, and the interpreter there.
pub const VENV_PYTEST: &str = "bin/pytest";
pub const VENV_PYTHON: &str = "bin/python";
/// The shell's exit code for a program that it cannot find.
pub const COMMAND_NOT_FOUND: i32 = 127;
/// The same for one that it finds, and cannot start.
pub const COMMAND_NOT_EXECUTABLE: i32 = 126;

/// The program and the arguments that run a script.
pub fn shell(script: &str) -> (&'static str, Vec<&str>) {
    ("/bin/sh", vec!["-c", script])
}

/// The shell in which Codex runs a hook. It goes by the user's account, and not by `SHELL`.
pub fn login_shell() -> Option<PathBuf> {
    use uzers::os::unix::UserExt;
    Some(uzers::get_user_by_uid(uzers::get_current_uid())?.shell().to_owned())
}

/// A script that prints a line of plain words, and then runs this one with stderr joined to stdout.
/// `CI` keeps test runners out of watch mode. It is set here, where no environment policy can drop it.
pub fn script_with_banner(banner: &str, script: &str) -> String {
    format!("exec 2>&1; export CI=\"${{CI:-true}}\"; echo {banner}\n{script}")
}

/// Where an administrator configures Codex for every user.
pub fn codex_config_folder() -> PathBuf {
    "/etc/codex".into()
}

pub fn temporary_folders() -> [PathBuf; 2] {
    [std::env::temp_dir(), "/tmp".into()]
}

/// From the bytes that git prints for a path, or that `OsStr::as_encoded_bytes` gives.
pub fn os_string(bytes: &[u8]) -> OsString {
    OsString::from_vec(bytes.to_vec())
}

/// False for a terminal and for the null device.
pub fn stdin_may_hold_data() -> bool {
    let kind = rustix::fs::fstat(io::stdin()).map(|stat| rustix::fs::FileType::from_raw_mode(stat.st_mode));
    kind != Ok(rustix::fs::FileType::CharacterDevice)
}

/// Listens from now on, and resolves once the user or a service manager asks us to stop.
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

/// These words, quoted for the user's shell.
pub fn command_line<'a>(words: impl IntoIterator<Item = &'a str>) -> anyhow::Result<String> {
    Ok(shlex::try_join(words)?)
}

pub fn command_that_prints(text: &str) -> anyhow::Result<String> {
    command_line(["printf", "%s", text])
}
