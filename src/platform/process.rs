//! Running a command to its end, with bounded output.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::guard::Guarded;

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Finished {
    /// The last thing that a failed program said.
    pub fn complaint(&self) -> String {
        let stderr = String::from_utf8_lossy(&self.stderr);
        let last = stderr.lines().map(str::trim).rfind(|line| !line.is_empty());
        last.map_or_else(|| self.status.to_string(), |line| super::text::shortened(line, 300))
    }
}

/// Runs a command to its end, and keeps about `limit` bytes of each output. Dropping the future
/// kills the command, and all that it started.
pub async fn run(command: &mut Command, input: &[u8], limit: usize) -> io::Result<Finished> {
    let (mut stdout, mut stderr) = (HeadAndTail::new(limit), HeadAndTail::new(limit));
    let status = drive(command, input, &mut stdout, &mut stderr).await?;
    Ok(Finished { status, stdout: stdout.into_bytes(), stderr: stderr.into_bytes() })
}

/// How a command with a time limit has ended.
pub enum Timed {
    Finished(Finished),
    /// The process was killed, and this is what it had printed on stdout.
    OutOfTime(Vec<u8>),
}

/// Like [`run`] with no input, for no longer than `time`.
pub async fn run_within(time: Duration, command: &mut Command, limit: usize) -> io::Result<Timed> {
    let (mut stdout, mut stderr) = (HeadAndTail::new(limit), HeadAndTail::new(limit));
    Ok(match tokio::time::timeout(time, drive(command, b"", &mut stdout, &mut stderr)).await {
        Ok(status) => {
            Timed::Finished(Finished { status: status?, stdout: stdout.into_bytes(), stderr: stderr.into_bytes() })
        }
        Err(_) => Timed::OutOfTime(stdout.into_bytes()),
    })
}

/// The same command, started by another program that takes a command as its last arguments.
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

async fn drive(
    command: &mut Command,
    input: &[u8],
    kept_stdout: &mut HeadAndTail,
    kept_stderr: &mut HeadAndTail,
) -> io::Result<ExitStatus> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut process = Guarded::background(command)?;
    let Child { stdin, stdout, stderr, .. } = &mut process.child;
    let (stdin, stdout, stderr) = (stdin.take(), stdout.take(), stderr.take());
    let status = {
        let mut pipes = std::pin::pin!(async {
            let feed = async {
                if let Some(mut stdin) = stdin {
                    let _ = stdin.write_all(input).await;
                }
            };
            tokio::join!(feed, kept_stdout.drain(stdout), kept_stderr.drain(stderr));
        });
        tokio::select! {
            () = &mut pipes => process.child.wait().await?,
            status = process.child.wait() => {
                // What the command left running would hold the pipes open.
                process.kill_group();
                let _ = tokio::time::timeout(Duration::from_secs(1), pipes).await;
                status?
            }
        }
    };
    Ok(status)
}

/// The stdout of a command that has to succeed.
pub async fn stdout_of(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let program = command.as_std().get_program().display().to_string();
    let finished = run(command, input, 64 << 20).await.with_context(|| format!("cannot run {program}"))?;
    if !finished.status.success() {
        bail!("{program} failed: {}", finished.complaint());
    }
    Ok(finished.stdout)
}

/// The start and the end of an output of any length.
struct HeadAndTail {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    skipped: usize,
}

impl HeadAndTail {
    fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), skipped: 0 }
    }

    async fn drain(&mut self, pipe: Option<impl AsyncRead + Unpin>) {
        let Some(mut pipe) = pipe else { return };
        let mut chunk = Vec::with_capacity(32 << 10);
        while pipe.read_buf(&mut chunk).await.is_ok_and(|count| count > 0) {
            let (head, tail) = chunk.split_at(chunk.len().min(self.limit / 2 - self.head.len()));
            self.head.extend(head);
            self.tail.extend(tail);
            let excess = self.tail.len().saturating_sub(self.limit / 2);
            self.tail.drain(..excess);
            self.skipped += excess;
            chunk.clear();
        }
    }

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

    async fn shell(script: &str, limit: usize) -> Finished {
        run(Command::new("sh").args(["-c", script]), b"", limit).await.unwrap()
    }

    #[tokio::test]
    async fn a_flood_of_output_keeps_its_ends() {
        let output = String::from_utf8(shell("seq 1 200000", 100).await.stdout).unwrap();
        assert!(output.starts_with("1\n2\n") && output.ends_with("200000\n"), "{output}");
        assert!(output.len() < 150 && output.contains("bytes left out"));
    }

    #[tokio::test]
    async fn a_process_left_in_the_background_does_not_hold_up_the_result() {
        assert_eq!(shell("sleep 600 & echo done", 100).await.stdout, b"done\n");
    }
}
