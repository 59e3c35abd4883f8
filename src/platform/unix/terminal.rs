//! Signals, and the terminal that we share with Codex.

use std::io::{self, IsTerminal, Write, stderr, stdin, stdout};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::ExitStatus;

use futures_util::stream::{self, BoxStream, StreamExt};
use rustix::fs::{Mode, OFlags};
pub use rustix::process::Signal;
use rustix::termios::{self, LocalModes, OptionalActions, Termios};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use super::disk;
use super::guard::Guarded;

/// Stopping and continuing need no help: the shell signals the whole group, which Codex is in.
const FORWARDED: [Signal; 6] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2];

/// Leaves the kitty keyboard, the alternate screen, paste, focus, scroll and mouse modes, and shows the cursor.
const LEAVE_TUI_MODES: &[u8] = b"\x1b[<u\x1b[?1049l\x1b[<u\x1b[?2004l\x1b[?1004l\x1b[?1007l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[0m\x1b[?25h";

pub fn signals() -> io::Result<Vec<BoxStream<'static, Signal>>> {
    let listen = |kind: Signal| {
        let mut listener = signal(SignalKind::from_raw(kind.as_raw()))?;
        Ok(stream::poll_fn(move |context| listener.poll_recv(context)).map(move |()| kind).boxed())
    };
    FORWARDED.into_iter().filter(|signal| *signal != Signal::HUP || !ignores_hangups()).map(listen).collect()
}

pub fn pass_on(signal: Signal, codex: &Guarded) {
    codex.signal(signal);
}

pub fn was_killed(status: ExitStatus) -> bool {
    status.signal().is_some()
}

/// The number that a shell would show for this ending.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// Replaces this process with a command, and so returns only if that fails.
pub fn replace_process(command: &mut Command) -> io::Result<()> {
    Err(command.as_std_mut().exec())
}

/// Puts the terminal back as it was before the work.
pub async fn restoring<T>(work: impl Future<Output = T>) -> T {
    let before = termios::tcgetattr(stdin()).ok();
    let outcome = work.await;
    before.inspect(restore);
    outcome
}

/// Writes on the terminal of a program that has taken our stderr, unless it is in the background or draws a screen.
pub fn write_past_stderr(text: &str) {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    if !stderr().is_terminal()
        && let Ok(terminal) = rustix::fs::open("/dev/tty", flags, Mode::empty())
        && termios::tcgetpgrp(&terminal).is_ok_and(|group| group == rustix::process::getpgrp())
        && termios::tcgetattr(&terminal).is_ok_and(|settings| settings.local_modes.contains(LocalModes::ICANON))
    {
        let _ = rustix::io::write(&terminal, text.as_bytes());
    }
}

/// Under `nohup`, a handler of ours would undo that for Codex too. Only Linux lets us see it.
fn ignores_hangups() -> bool {
    let status = disk::open_at_once("/proc/self/status".as_ref()).and_then(io::read_to_string).unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & 1 << (Signal::HUP.as_raw() - 1) != 0)
}

/// A TUI that dies leaves the terminal raw.
fn restore(before: &Termios) {
    let is_raw = |settings: &Termios| !settings.local_modes.contains(LocalModes::ICANON);
    let left_raw = !is_raw(before) && termios::tcgetattr(stdin()).is_ok_and(|now| is_raw(&now));
    let in_foreground = termios::tcgetpgrp(stdin()).is_ok_and(|group| group == rustix::process::getpgrp());
    // With stdout piped there was no TUI, and the raw mode is a pager's.
    if left_raw && in_foreground && stdout().is_terminal() {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, before);
        let _ = stdout().write_all(LEAVE_TUI_MODES).and_then(|()| stdout().flush());
    }
}
