//! Ctrl-C, and the console that we share with Codex.

use std::io;
use std::process::ExitStatus;

use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::process::Command;
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

use super::guard::Guarded;

/// `STATUS_CONTROL_C_EXIT`
const INTERRUPTED: i32 = 0xC000_013A_u32.cast_signed();

/// Ctrl-C, Ctrl-Break, or the closing of the console.
pub struct Signal;

pub fn signals() -> io::Result<Vec<BoxStream<'static, Signal>>> {
    let mut interrupts = ctrl_c()?;
    let mut breaks = ctrl_break()?;
    let mut closings = ctrl_close()?;
    Ok(vec![
        stream::poll_fn(move |context| interrupts.poll_recv(context)).map(|()| Signal).boxed(),
        stream::poll_fn(move |context| breaks.poll_recv(context)).map(|()| Signal).boxed(),
        stream::poll_fn(move |context| closings.poll_recv(context)).map(|()| Signal).boxed(),
    ])
}

/// The console has told Codex already, as it tells every process on it.
pub fn pass_on(_: Signal, _: &Guarded) {}

pub fn was_killed(status: ExitStatus) -> bool {
    status.code() == Some(INTERRUPTED)
}

/// A code that does not fit in a byte must not wrap round to success.
pub fn exit_code(status: ExitStatus) -> u8 {
    match status.code() {
        Some(INTERRUPTED) => 130,
        code => code.and_then(|code| code.try_into().ok()).unwrap_or(1),
    }
}

/// No process can take another's place here.
pub fn replace_process(_: &mut Command) -> io::Result<()> {
    Ok(())
}

/// PowerShell and cmd set the console's modes afresh at each prompt.
pub async fn restoring<T>(work: impl Future<Output = T>) -> T {
    work.await
}

/// Nothing tells us whether the program that has taken our stderr draws a screen, so its console is left alone.
pub fn write_past_stderr(_: &str) {}
