//! Runs a command in the background to its end, and captures a bounded amount of its output.
//!
//! Codex itself, which needs the user's terminal, is run by [`foreground`](super::foreground).

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::guard::GuardedChild;
use super::trace::OrLog;

/// The most output that [`stdout_of`] takes. Git's index of half a million files lists at about half of this.
const STDOUT_LIMIT: usize = 256 << 20;
/// How long the pipes are still read after a command has exited, in case something outside its group holds them open.
const PIPE_GRACE: Duration = Duration::from_secs(1);

/// The exit status and the captured output of a command that has ended.
pub struct CommandOutput {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl CommandOutput {
    /// Says why the command failed: the last line of its stderr, shortened, or else its exit status.
    pub fn complaint(&self) -> String {
        let stderr = String::from_utf8_lossy(&self.stderr);
        let last = stderr.lines().map(str::trim).rfind(|line| !line.is_empty());
        last.map_or_else(|| self.status.to_string(), |line| super::text::shortened(line, 300))
    }
}

/// Runs a command to its end with `input` on its stdin, and keeps about `limit` bytes of each output, from its start
/// and its end. Dropping the future kills the command, and all that it started.
pub async fn run(command: &mut Command, input: &[u8], limit: usize) -> io::Result<CommandOutput> {
    let (mut stdout, mut stderr) = (HeadAndTail::new(limit), HeadAndTail::new(limit));
    let status = run_capturing(command, input, &mut stdout, &mut stderr).await?;
    Ok(CommandOutput { status, stdout: stdout.into_bytes(), stderr: stderr.into_bytes() })
}

/// How a command with a time limit has ended.
pub enum TimedOutcome {
    /// The command ended by itself in time.
    Finished(CommandOutput),
    /// The command was killed at the time limit. This is what it had printed on stdout.
    OutOfTime(Vec<u8>),
}

/// Runs a command as [`run`] does, but with no input, and kills it after `time`. `limit` is in bytes of output.
pub async fn run_within(time: Duration, command: &mut Command, limit: usize) -> io::Result<TimedOutcome> {
    let (mut stdout, mut stderr) = (HeadAndTail::new(limit), HeadAndTail::new(limit));
    Ok(match tokio::time::timeout(time, run_capturing(command, b"", &mut stdout, &mut stderr)).await {
        Ok(status) => TimedOutcome::Finished(CommandOutput {
            status: status?,
            stdout: stdout.into_bytes(),
            stderr: stderr.into_bytes(),
        }),
        Err(_) => TimedOutcome::OutOfTime(stdout.into_bytes()),
    })
}

/// Runs a command that has to succeed, and returns all of its stdout. An error names the program and quotes its
/// [complaint](CommandOutput::complaint).
pub async fn stdout_of(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let program = command.as_std().get_program().display().to_string();
    let output = run(command, input, STDOUT_LIMIT).await.with_context(|| format!("cannot run {program}"))?;
    if !output.status.success() {
        bail!("{program} failed: {}", output.complaint());
    }
    // Output that was cut is longer than the limit, by the line that marks the gap.
    ensure!(output.stdout.len() <= STDOUT_LIMIT, "{program} printed more than {} MB", STDOUT_LIMIT >> 20);
    Ok(output.stdout)
}

/// Rewrites a command to run under a `wrapper` such as `nice -n 5`: a program and its own arguments, to which the
/// command is appended. The variables and the folder carry over. An empty `wrapper` changes nothing.
pub fn under(wrapper: &[OsString], command: Command) -> Command {
    let Some((program, arguments)) = wrapper.split_first() else { return command };
    let inner = command.as_std();
    let mut outer = Command::new(program);
    outer.args(arguments).arg(inner.get_program()).args(inner.get_args());
    for (name, value) in inner.get_envs() {
        match value {
            Some(value) => outer.env(name, value),
            None => outer.env_remove(name),
        };
    }
    if let Some(folder) = inner.get_current_dir() {
        outer.current_dir(folder);
    }
    outer
}

/// Runs a command, and captures its output in buffers that the caller owns, so that they outlast a timeout.
async fn run_capturing(
    command: &mut Command,
    input: &[u8],
    kept_stdout: &mut HeadAndTail,
    kept_stderr: &mut HeadAndTail,
) -> io::Result<ExitStatus> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut process = GuardedChild::background(command)?;
    let Child { stdin, stdout, stderr, .. } = &mut process.child;
    let (stdin, stdout, stderr) = (stdin.take(), stdout.take(), stderr.take());
    let status = {
        let mut pipes = std::pin::pin!(async {
            let feed = async {
                if let Some(mut stdin) = stdin {
                    // A command is free to exit without reading its input, so a failed write is not an error.
                    let _ = stdin.write_all(input).await;
                }
            };
            tokio::join!(feed, kept_stdout.read_from(stdout), kept_stderr.read_from(stderr));
        });
        tokio::select! {
            () = &mut pipes => process.child.wait().await?,
            status = process.child.wait() => {
                // Processes that the command left running would hold the pipes open.
                process.kill_group();
                tokio::time::timeout(PIPE_GRACE, pipes).await.or_log("cannot read a command's output to its end");
                status?
            }
        }
    };
    Ok(status)
}

/// A buffer that keeps the start and the end of an output of any length.
struct HeadAndTail {
    /// The most bytes that are kept, half in `head` and half in `tail`.
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// How many bytes were dropped between `head` and `tail`.
    skipped: usize,
}

impl HeadAndTail {
    fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), skipped: 0 }
    }

    /// Reads a pipe until it closes or fails.
    async fn read_from(&mut self, pipe: Option<impl AsyncRead + Unpin>) {
        let Some(mut pipe) = pipe else { return };
        let mut chunk = Vec::with_capacity(32 << 10);
        while pipe.read_buf(&mut chunk).await.is_ok_and(|count| count > 0) {
            let room_in_head = self.limit / 2 - self.head.len();
            let (head, tail) = chunk.split_at(chunk.len().min(room_in_head));
            self.head.extend(head);
            self.tail.extend(tail);
            let excess = self.tail.len().saturating_sub(self.limit / 2);
            self.tail.drain(..excess);
            self.skipped += excess;
            chunk.clear();
        }
    }

    /// Joins the two ends, with a line between them that says how much was left out, if anything was.
    fn into_bytes(mut self) -> Vec<u8> {
        if self.skipped > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.skipped).bytes());
        }
        self.head.extend(self.tail);
        self.head
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn shell(script: &str, limit: usize) -> CommandOutput {
        run(Command::new("sh").args(["-c", script]), b"", limit).await.unwrap()
    }

    #[tokio::test]
    async fn a_flood_of_output_keeps_its_ends() {
        let output = String::from_utf8(shell("seq 1 200000", 100).await.stdout).unwrap();
        assert!(output.starts_with("1\n2\n"), "{output}");
        assert!(output.ends_with("200000\n"), "{output}");
        assert!(output.contains("bytes left out"), "{output}");
        assert!(output.len() < 150, "{output}");
    }

    #[tokio::test]
    async fn a_process_left_in_the_background_does_not_hold_up_the_result() {
        assert_eq!(shell("sleep 600 & echo done", 100).await.stdout, b"done\n");
    }

    #[tokio::test]
    async fn output_that_is_needed_whole_is_never_given_with_a_gap() {
        let mut flood = Command::new("head");
        flood.args(["-c", &(STDOUT_LIMIT + 1).to_string(), "/dev/zero"]);
        let printed = stdout_of(&mut flood, b"").await.map(|bytes| bytes.len());
        assert_eq!(printed.unwrap_err().to_string(), "head printed more than 256 MB");
    }
}
