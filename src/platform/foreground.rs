//! Running Codex on our own terminal, so that it behaves as if nobody stood between.

use std::io::{IsTerminal, Write, stderr, stdin, stdout};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::stream::{self, BoxStream, SelectAll, StreamExt};
use rustix::fs::{Mode, OFlags};
use rustix::process::Signal;
use rustix::termios::{self, LocalModes, OptionalActions, Termios};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use super::guard::Guarded;

/// Stopping and continuing need no help: the shell signals the whole group, which Codex is in.
const FORWARDED: [Signal; 6] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2];

/// What a step of winding down still gets after a signal. It is ample for writing the records.
const GRACE: Duration = Duration::from_millis(500);

/// Leaves the kitty keyboard, the alternate screen, paste, focus, scroll and mouse modes, and shows the cursor.
const LEAVE_TUI_MODES: &[u8] = b"\x1b[<u\x1b[?1049l\x1b[<u\x1b[?2004l\x1b[?1004l\x1b[?1007l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[0m\x1b[?25h";

/// Our signals. Once caught, none ends this process by itself, so every later wait has to heed them.
pub struct Signals {
    received: SelectAll<BoxStream<'static, Signal>>,
    /// One came when Codex was no longer there to take it.
    is_hurried: bool,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let mut received = SelectAll::new();
        for kind in FORWARDED.into_iter().filter(|signal| *signal != Signal::HUP || !ignores_hangups()) {
            let mut listener = signal(SignalKind::from_raw(kind.as_raw()))?;
            received.push(stream::poll_fn(move |context| listener.poll_recv(context)).map(move |()| kind).boxed());
        }
        Ok(Self { received, is_hurried: false })
    }

    /// Waits for a step of winding down, but only for a moment once a signal has come. `None` if it was cut short.
    pub async fn unless_hurried<T>(&mut self, step: impl Future<Output = T>) -> Option<T> {
        let hurry = async {
            if !self.is_hurried {
                self.received.next().await;
                self.is_hurried = true;
            }
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            biased;
            done = step => Some(done),
            () = hurry => None,
        }
    }
}

/// Waits for the command, passing it our signals, and an interrupt when `interrupt` resolves.
pub async fn run(
    command: &mut Command,
    signals: &mut Signals,
    interrupt: impl Future<Output = ()>,
) -> Result<ExitStatus> {
    let terminal = termios::tcgetattr(stdin()).ok();
    let status = wait(start(command)?, signals, interrupt).await;
    terminal.inspect(restore);
    status
}

pub fn start(command: &mut Command) -> Result<Guarded> {
    Guarded::foreground(command).context("cannot start Codex")
}

pub async fn wait(
    mut codex: Guarded,
    signals: &mut Signals,
    interrupt: impl Future<Output = ()>,
) -> Result<ExitStatus> {
    let mut interrupt = std::pin::pin!(stream::once(interrupt));
    let status = loop {
        tokio::select! {
            // A signal that ended Codex must not be left over, to be taken for a second one.
            biased;
            Some(received) = signals.received.next() => codex.signal(received),
            Some(()) = interrupt.next() => codex.signal(Signal::INT),
            status = codex.child.wait() => break status?,
        }
    };
    // Codex's npm launcher, when killed, leaves the real Codex running.
    if status.signal().is_some() {
        signals.unless_hurried(codex.end_descendants()).await;
    }
    Ok(status)
}

/// Hands this process over to the command. It returns only if that fails.
pub fn replace_process(command: &mut Command) -> std::io::Error {
    command.as_std_mut().exec()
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
    let status = super::files::read_text("/proc/self/status".as_ref()).unwrap_or_default();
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
