//! Runs Codex on our own terminal, so that it behaves as if nobody stood between it and the user.
//!
//! While Codex runs, the [`Signals`] that we catch are passed on to it. Once it has ended, a signal cuts our own
//! remaining work short.

use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::stream::{self, BoxStream, SelectAll, StreamExt};
use tokio::process::Command;

use super::guard::GuardedChild;
use super::os::terminal::{self, Signal};
pub use super::os::terminal::{exit_code, write_past_stderr};

/// How long a step of winding down may still take after a signal. It is ample for writing the records.
const GRACE: Duration = Duration::from_millis(500);

/// The signals sent to this process, such as Ctrl-C. Once they are caught, none ends the process by itself, so every
/// later wait has to heed them.
pub struct Signals {
    received: SelectAll<BoxStream<'static, Signal>>,
    /// Whether a signal has come while we wound down, when Codex was no longer there to take it. It hurries every later
    /// step too.
    has_been_signalled: bool,
}

impl Signals {
    /// Starts catching signals, for the rest of the life of the process.
    pub fn catch() -> Result<Self> {
        Ok(Self { received: stream::select_all(terminal::catch_signals()?), has_been_signalled: false })
    }

    /// Waits for `work`, but fails with "interrupted" if a signal comes first. The work is then dropped, so that all
    /// that it holds is cleared away.
    pub async fn unless_stopped<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            done = work => done,
            _ = self.received.next() => Err(anyhow!("interrupted")),
        }
    }

    /// Waits for a step of winding down, but no longer than [`GRACE`] once a signal has come. `None` if it was cut
    /// short.
    pub async fn with_short_grace<T>(&mut self, step: impl Future<Output = T>) -> Option<T> {
        self.with_grace(GRACE, step).await
    }

    /// Waits for a step of winding down, but no longer than `grace` once a signal has come. `None` if it was cut short.
    pub async fn with_grace<T>(&mut self, grace: Duration, step: impl Future<Output = T>) -> Option<T> {
        let grace_ended = async {
            if !self.has_been_signalled {
                self.received.next().await;
                self.has_been_signalled = true;
            }
            tokio::time::sleep(grace).await;
        };
        tokio::select! {
            biased;
            done = step => Some(done),
            () = grace_ended => None,
        }
    }
}

/// Runs Codex to its end, as [`start`] and [`wait`] do, and then restores the terminal if Codex left it raw.
pub async fn run(
    command: &mut Command,
    signals: &mut Signals,
    interrupt: impl Future<Output = ()>,
) -> Result<ExitStatus> {
    terminal::restore_after(async { wait(start(command)?, signals, interrupt).await }).await
}

/// Starts Codex in our process group, and so on our terminal.
pub fn start(command: &mut Command) -> Result<GuardedChild> {
    GuardedChild::foreground(command).context("cannot start Codex")
}

/// Waits for Codex to end. Meanwhile it is passed our signals, and is interrupted when `interrupt` resolves.
pub async fn wait(
    mut codex: GuardedChild,
    signals: &mut Signals,
    interrupt: impl Future<Output = ()>,
) -> Result<ExitStatus> {
    let mut interrupt = std::pin::pin!(stream::once(interrupt));
    let status = loop {
        tokio::select! {
            // Signals are read first. If the one that ended Codex were left unread, it would later be taken for a new
            // signal, and cut our winding down short.
            biased;
            Some(received) = signals.received.next() => terminal::forward_signal(received, &codex),
            Some(()) = interrupt.next() => codex.interrupt(),
            status = codex.child.wait() => break status?,
        }
    };
    // Codex's npm launcher, when killed, leaves the real Codex running.
    if terminal::was_killed(status) {
        signals.with_short_grace(codex.end_descendants()).await;
    }
    Ok(status)
}

/// Replaces this process with the command. Where the system cannot do that, this runs the command, and returns its exit
/// code.
pub async fn hand_over(command: &mut Command) -> Result<u8> {
    // On Unix this returns only with an error. On Windows it does nothing, and the command runs as a child below.
    terminal::replace_process(command)?;
    Ok(exit_code(run(command, &mut Signals::catch()?, std::future::pending()).await?))
}
