//! Catches and forwards signals, and looks after the terminal that we share with Codex.

use std::io::{self, IsTerminal, Write, stderr, stdin, stdout};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::ExitStatus;

use futures_util::stream::{self, BoxStream, StreamExt};
use rustix::fs::{Mode, OFlags};
pub use rustix::process::Signal;
use rustix::termios::{self, LocalModes, OptionalActions, Termios};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use super::disk;
use super::guard::GuardedChild;
use crate::platform::trace::OrLog;

/// The signals that we catch and pass on to Codex. Stopping and continuing need no help, because the shell signals the
/// whole process group, which Codex is in.
const FORWARDED: [Signal; 6] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2];

/// The escape codes that undo a TUI's set-up. They leave the kitty keyboard, the alternate screen, and the paste,
/// focus, scroll and mouse modes, reset the colours, and show the cursor.
const LEAVE_TUI_MODES: &[u8] = b"\x1b[<u\x1b[?1049l\x1b[<u\x1b[?2004l\x1b[?1004l\x1b[?1007l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[0m\x1b[?25h";

/// Starts catching the [`FORWARDED`] signals, and returns a stream for each. SIGHUP is left alone if it is being
/// ignored.
pub fn catch_signals() -> io::Result<Vec<BoxStream<'static, Signal>>> {
    let listen = |kind: Signal| {
        let mut listener = signal(SignalKind::from_raw(kind.as_raw()))?;
        Ok(stream::poll_fn(move |context| listener.poll_recv(context)).map(move |()| kind).boxed())
    };
    FORWARDED.into_iter().filter(|signal| *signal != Signal::HUP || !ignores_hangups()).map(listen).collect()
}

/// Sends Codex a signal that we caught.
pub fn forward_signal(signal: Signal, codex: &GuardedChild) {
    codex.signal(signal);
}

/// Whether a process was ended by a signal.
pub fn was_killed(status: ExitStatus) -> bool {
    status.signal().is_some()
}

/// Returns the exit code that a shell would show for this status: 128 + n for a process that signal n ended.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// Replaces this process with a command, and so returns only if that fails.
pub fn replace_process(command: &mut Command) -> io::Result<()> {
    Err(command.as_std_mut().exec())
}

/// Waits for `work`, and then puts the terminal back as it was, if the work left it raw.
pub async fn restore_after<T>(work: impl Future<Output = T>) -> T {
    let before = termios::tcgetattr(stdin());
    let outcome = work.await;
    if let Ok(before) = before {
        restore(&before);
    }
    outcome
}

/// Writes directly on the terminal, when our stderr is not one, as under an SDK that captures it. Nothing is written if
/// we are in the background, or if the terminal is raw, since a TUI is then drawing on it.
pub fn write_past_stderr(text: &str) {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    if !stderr().is_terminal()
        && let Ok(terminal) = rustix::fs::open("/dev/tty", flags, Mode::empty())
        && is_in_foreground(&terminal)
        && termios::tcgetattr(&terminal).is_ok_and(|settings| !is_raw(&settings))
    {
        rustix::io::write(&terminal, text.as_bytes()).or_log("cannot write to the terminal");
    }
}

/// Whether SIGHUP is being ignored, as under `nohup`. A handler of ours would undo that for Codex too. Only Linux lets
/// us see it.
fn ignores_hangups() -> bool {
    let status =
        disk::open_without_waiting("/proc/self/status".as_ref()).and_then(io::read_to_string).unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let hangup_bit = 1 << (Signal::HUP.as_raw() - 1);
    ignored.is_some_and(|mask| mask & hangup_bit != 0)
}

/// Restores the terminal's settings and modes if it has been left raw, as it is by a TUI that dies.
fn restore(before: &Termios) {
    let left_raw = !is_raw(before) && termios::tcgetattr(stdin()).is_ok_and(|now| is_raw(&now));
    // If stdout is piped there was no TUI, and the raw mode is a pager's.
    if left_raw && is_in_foreground(stdin()) && stdout().is_terminal() {
        termios::tcsetattr(stdin(), OptionalActions::Now, before).or_log("cannot restore the terminal's settings");
        stdout().write_all(LEAVE_TUI_MODES).and_then(|()| stdout().flush()).or_log("cannot reset the terminal's modes");
    }
}

/// Whether a terminal passes on each key as it is pressed, as for a TUI, and not whole lines.
fn is_raw(settings: &Termios) -> bool {
    !settings.local_modes.contains(LocalModes::ICANON)
}

/// Whether our process group is the terminal's foreground job.
fn is_in_foreground(terminal: impl AsFd) -> bool {
    termios::tcgetpgrp(terminal).is_ok_and(|group| group == rustix::process::getpgrp())
}
