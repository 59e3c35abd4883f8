//! Starts child processes that cannot outlive us.
//!
//! A process that is killed cannot clean up after itself, so each child has a watcher: a small shell script that
//! notices when our end of a pipe closes. A child that ends by itself releases its watcher, so a daemon that it has
//! started on purpose goes on, unless it has stayed in a background child's process group.

use std::io::{self, PipeWriter, Write};
use std::process::Stdio;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::{Child, Command};

use crate::platform::token::short_id;
use crate::platform::trace::OrLog;

/// The script of a child's watcher. Its argument is the child's *mark*: the name of a variable that is set for the
/// child, and that its descendants inherit. It reads two lines from us:
///
/// - The first has the signal and the target with which to end the child.
/// - The second is `released`, to leave the child's descendants running, or `sweep`, to end them. If the pipe closes
///   instead, we were killed, and the watcher signals the child and then sweeps.
///
/// A sweep finds the descendants by their mark, which only Linux allows. They get SIGTERM and, two seconds later,
/// SIGKILL, which is needed for a sandbox that lost its parent while starting. The rounds with signal 0 send nothing,
/// and only let the watcher exit as soon as all are gone. A search that finds nothing is made once more, because a
/// process shows no variables while it changes to another program.
const WATCHER_SCRIPT: &str = r#"
read signal target || exit
read ending || kill -s "$signal" -- "$target"
[ "$ending" = released ] && exit
search() { marked=$(grep -ls "$1" /proc/[0-9]*/environ); [ -n "$marked" ]; }
for signal in TERM 0 0 0 0 0 0 0 0 0 KILL KILL; do
    search "$1" || { sleep 0.1; search "$1"; } || exit
    for file in $marked; do folder=${file%/*}; kill -s "$signal" "${folder##*/}"; done
    sleep 0.2
done
"#;

/// A child process that is ended when this value is dropped, or when we are killed.
pub struct GuardedChild {
    pub child: Child,
    pid: Pid,
    /// Whether the child leads a process group of its own, as a background child does.
    has_own_group: bool,
    /// The shell that runs [`WATCHER_SCRIPT`].
    watcher: Child,
    to_watcher: PipeWriter,
}

impl GuardedChild {
    /// Starts a child that shares our process group, and so our terminal. It gets SIGTERM if we end before it does.
    pub fn foreground(command: &mut Command) -> io::Result<Self> {
        Self::spawn(command, false)
    }

    /// Starts a child in a process group of its own, all of which is killed when this value is dropped.
    pub fn background(command: &mut Command) -> io::Result<Self> {
        Self::spawn(command.process_group(0), true)
    }

    fn spawn(command: &mut Command, has_own_group: bool) -> io::Result<Self> {
        // The mark's name is unique, so that a route-codex among the child's descendants adds its own marks without
        // replacing this one.
        let mark = format!("ROUTE_CODEX_GUARD_{}", short_id());
        let (reader, to_watcher) = io::pipe()?;
        let watcher = Command::new("/bin/sh")
            .args(["-c", WATCHER_SCRIPT, "route-codex-guard", &mark])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir("/")
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let child = command.env(mark, "1").spawn()?;
        let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        let mut guarded = Self { child, pid, has_own_group, watcher, to_watcher };
        let pid = pid.as_raw_nonzero();
        guarded.tell_watcher(&if has_own_group { format!("KILL -{pid}") } else { format!("TERM {pid}") });
        Ok(guarded)
    }

    pub(super) fn signal(&self, signal: Signal) {
        log_unless_gone(kill_process(self.pid, signal));
    }

    /// Sends the child SIGINT, as Ctrl-C would.
    pub fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    /// Kills every process in a background child's group.
    pub fn kill_group(&self) {
        log_unless_gone(kill_process_group(self.pid, Signal::KILL));
    }

    /// Ends whatever a dead child left running, and waits until that is gone.
    pub async fn end_descendants(mut self) {
        self.tell_watcher("sweep");
        self.watcher.wait().await.or_log("cannot wait for a child's watcher");
    }

    fn tell_watcher(&mut self, line: &str) {
        // The write fails once the watcher has ended, as it has when `end_descendants` drops this value.
        let _ = self.to_watcher.write_all(format!("{line}\n").as_bytes());
    }
}

impl Drop for GuardedChild {
    fn drop(&mut self) {
        let is_still_running = self.child.id().is_some();
        if self.has_own_group {
            self.kill_group();
        } else if is_still_running {
            self.signal(Signal::TERM);
        }
        self.tell_watcher(if is_still_running { "sweep" } else { "released" });
    }
}

/// Logs a signal that could not be sent, unless its target had simply ended already.
fn log_unless_gone(sent: Result<(), Errno>) {
    if sent != Err(Errno::SRCH) {
        sent.or_log("cannot signal a child process");
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

    use super::*;

    #[tokio::test]
    async fn a_descendant_that_left_the_group_and_ignores_sigterm_ends_with_the_child() {
        let script = r#"setsid sh -c 'trap "" TERM; echo ready; while :; do sleep 1; done' & wait"#;
        let mut guarded =
            GuardedChild::background(Command::new("sh").args(["-c", script]).stdout(Stdio::piped())).unwrap();
        let mut held_open = BufReader::new(guarded.child.stdout.take().unwrap());
        held_open.read_line(&mut String::new()).await.unwrap();
        drop(guarded);
        let closed = tokio::time::timeout(std::time::Duration::from_secs(30), held_open.read_u8()).await;
        assert_eq!(closed.expect("it still runs").unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }
}
