//! Running Codex on our own terminal, so that it behaves as if nobody stood between.

use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::stream::{self, BoxStream, SelectAll, StreamExt};
use tokio::process::Command;

use super::guard::Guarded;
use super::os::terminal::{self, Signal};
pub use super::os::terminal::{exit_code, write_past_stderr};

/// What a step of winding down still gets after a signal. It is ample for writing the records.
const GRACE: Duration = Duration::from_millis(500);

/// Our signals. Once caught, none ends this process by itself, so every later wait has to heed them.
pub struct Signals {
    received: SelectAll<BoxStream<'static, Signal>>,
    /// One came when Codex was no longer there to take it.
    is_hurried: bool,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        Ok(Self { received: stream::select_all(terminal::signals()?), is_hurried: false })
    }

    /// Drops the work if a signal comes first, so that all that it holds is cleared away.
    pub async fn unless_stopped<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            done = work => done,
            _ = self.received.next() => Err(anyhow!("interrupted")),
        }
    }

    /// Waits for a step of winding down, but only for a moment once a signal has come. `None` if it was cut short.
    pub async fn unless_hurried<T>(&mut self, step: impl Future<Output = T>) -> Option<T> {
        self.with_grace(GRACE, step).await
    }

    /// Waits for a step of winding down, but no longer than `grace` once a signal has come. `None` if it was cut short.
    pub async fn with_grace<T>(&mut self, grace: Duration, step: impl Future<Output = T>) -> Option<T> {
        let hurry = async {
            if !self.is_hurried {
                self.received.next().await;
                self.is_hurried = true;
            }
            tokio::time::sleep(grace).await;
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
    terminal::restoring(async { wait(start(command)?, signals, interrupt).await }).await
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
            Some(received) = signals.received.next() => terminal::pass_on(received, &codex),
            Some(()) = interrupt.next() => codex.interrupt(),
            status = codex.child.wait() => break status?,
        }
    };
    // Codex's npm launcher, when killed, leaves the real Codex running.
    if terminal::was_killed(status) {
        signals.unless_hurried(codex.end_descendants()).await;
    }
    Ok(status)
}

/// Lets the command take our place. Where the system cannot do that, we wait for it, and give its exit code.
pub async fn hand_over(command: &mut Command) -> Result<u8> {
    terminal::replace_process(command)?;
    Ok(exit_code(run(command, &mut Signals::catch()?, std::future::pending()).await?))
}
