//! Child processes that cannot outlive us.

use std::io::{self, PipeWriter, Write};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::{Child, Command};

/// Waits on a pipe from us. If that closes unannounced, we were killed, and it signals the child.
/// Unless released, it then ends the descendants, which only Linux lets it find, by their mark.
/// It takes SIGKILL to end a sandbox that lost its parent while starting.
const WATCH: &str = r#"
read signal target || exit
read ending || kill -s "$signal" -- "$target"
[ "$ending" = released ] && exit
for signal in TERM 0 0 0 0 0 0 0 0 0 KILL KILL; do
    marked=$(grep -ls "$1" /proc/[0-9]*/environ)
    [ -n "$marked" ] || exit
    for file in $marked; do folder=${file%/*}; kill -s "$signal" "${folder##*/}"; done
    sleep 0.2
done
"#;

pub struct Guarded {
    pub child: Child,
    pid: Pid,
    own_group: bool,
    watcher: Child,
    to_watcher: PipeWriter,
}

impl Guarded {
    /// A child that shares our process group, and so our terminal. It is asked to end with us.
    pub fn foreground(command: &mut Command) -> io::Result<Self> {
        Self::spawn(command, false)
    }

    /// A child in a group of its own, all of which is killed when this value is dropped.
    pub fn background(command: &mut Command) -> io::Result<Self> {
        Self::spawn(command.process_group(0), true)
    }

    fn spawn(command: &mut Command, own_group: bool) -> io::Result<Self> {
        // A name of its own, so that a guard further down does not replace it.
        let mark = format!("ROUTE_CODEX_GUARD_{}", crate::platform::token::short_id());
        let (reader, to_watcher) = io::pipe()?;
        let watcher = Command::new("/bin/sh")
            .args(["-c", WATCH, "route-codex-guard", &mark])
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
        let mut guarded = Self { child, pid, own_group, watcher, to_watcher };
        let target = if own_group { "KILL -" } else { "TERM " };
        guarded.tell_watcher(&format!("{target}{}", pid.as_raw_nonzero()));
        Ok(guarded)
    }

    pub(super) fn signal(&self, signal: Signal) {
        let _ = kill_process(self.pid, signal);
    }

    pub fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    pub fn kill_group(&self) {
        let _ = kill_process_group(self.pid, Signal::KILL);
    }

    /// Ends whatever a dead child left running, and waits until that is gone.
    pub async fn end_descendants(mut self) {
        self.tell_watcher("sweep");
        let _ = self.watcher.wait().await;
    }

    fn tell_watcher(&mut self, line: &str) {
        let _ = self.to_watcher.write_all(format!("{line}\n").as_bytes());
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        let is_cut_short = self.child.id().is_some();
        if self.own_group {
            self.kill_group();
        } else if is_cut_short {
            self.signal(Signal::TERM);
        }
        self.tell_watcher(if is_cut_short { "sweep" } else { "released" });
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

    use super::*;

    #[tokio::test]
    async fn a_descendant_that_left_the_group_and_ignores_sigterm_ends_with_the_child() {
        let script = r#"setsid sh -c 'trap "" TERM; echo ready; exec sleep 60' & wait"#;
        let mut guarded = Guarded::background(Command::new("sh").args(["-c", script]).stdout(Stdio::piped())).unwrap();
        let mut held_open = BufReader::new(guarded.child.stdout.take().unwrap());
        held_open.read_line(&mut String::new()).await.unwrap();
        drop(guarded);
        let closed = tokio::time::timeout(std::time::Duration::from_secs(30), held_open.read_u8()).await;
        assert_eq!(closed.expect("it still runs").unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }
}
