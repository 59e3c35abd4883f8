//! Catches Ctrl-C and reads exit codes, on the console that we share with Codex.

use std::io;
use std::process::ExitStatus;

use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::process::Command;
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

use super::guard::GuardedChild;

/// The exit code of a process that Ctrl-C ended, which Windows calls `STATUS_CONTROL_C_EXIT`.
const INTERRUPTED: i32 = 0xC000_013A_u32.cast_signed();

/// A request to stop: Ctrl-C, Ctrl-Break, or the closing of the console.
pub struct Signal;

/// Starts catching Ctrl-C, Ctrl-Break and the closing of the console, and returns a stream for each.
pub fn catch_signals() -> io::Result<Vec<BoxStream<'static, Signal>>> {
    let mut interrupts = ctrl_c()?;
    let mut breaks = ctrl_break()?;
    let mut closings = ctrl_close()?;
    Ok(vec![
        stream::poll_fn(move |context| interrupts.poll_recv(context)).map(|()| Signal).boxed(),
        stream::poll_fn(move |context| breaks.poll_recv(context)).map(|()| Signal).boxed(),
        stream::poll_fn(move |context| closings.poll_recv(context)).map(|()| Signal).boxed(),
    ])
}

/// Does nothing: the console has told Codex already, as it tells every process on it.
pub fn forward_signal(_: Signal, _: &GuardedChild) {}

/// Whether a process was ended by Ctrl-C.
pub fn was_killed(status: ExitStatus) -> bool {
    status.code() == Some(INTERRUPTED)
}

/// Returns the exit code for this status as a byte. Ctrl-C gives 130, as on Unix. Any other code that does not fit
/// gives 1, so that it cannot wrap round to success.
pub fn exit_code(status: ExitStatus) -> u8 {
    match status.code() {
        Some(INTERRUPTED) => 130,
        code => code.and_then(|code| code.try_into().ok()).unwrap_or(1),
    }
}

/// Does nothing, since no process can take another's place on Windows. The caller then runs the command as a child.
pub fn replace_process(_: &mut Command) -> io::Result<()> {
    Ok(())
}

/// Waits for `work`. Nothing needs restoring, since PowerShell and cmd set the console's modes afresh at each prompt.
pub async fn restore_after<T>(work: impl Future<Output = T>) -> T {
    work.await
}

/// Does nothing. Windows does not tell us whether the program that captures our stderr is drawing a TUI, so its console
/// is left alone.
pub fn write_past_stderr(_: &str) {}
