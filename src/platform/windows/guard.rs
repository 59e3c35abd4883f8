//! Child processes that cannot outlive us. Each is in a job, whose processes the system ends when we close it, or die.

use std::io;

use tokio::process::{Child, Command};
use win32job::{ExtendedLimitInfo, Job};

/// `CREATE_NEW_PROCESS_GROUP`, which Ctrl-C does not reach.
const OWN_GROUP: u32 = 0x200;

pub struct Guarded {
    pub child: Child,
    own_group: bool,
    job: Option<Job>,
}

impl Guarded {
    /// A child that shares our console. What it leaves running when it ends by itself goes on.
    pub fn foreground(command: &mut Command) -> io::Result<Self> {
        Self::spawn(command, false)
    }

    /// A child in a group of its own, all of which is killed when this value is dropped.
    pub fn background(command: &mut Command) -> io::Result<Self> {
        Self::spawn(command.creation_flags(OWN_GROUP), true)
    }

    fn spawn(command: &mut Command, own_group: bool) -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close().limit_breakaway_ok())?;
        let child = command.kill_on_drop(true).spawn()?;
        if let Some(handle) = child.raw_handle() {
            // It fails for a child that has ended already, and in a sandbox that forbids jobs. Neither should stop a run.
            let _ = job.assign_process(handle as isize);
        }
        Ok(Self { child, own_group, job: Some(job) })
    }

    /// Ctrl-C cannot be sent to one process on a console, so the child is ended.
    pub fn interrupt(&mut self) {
        // First by itself, because a process that ends with its job exits with 0.
        let _ = self.child.start_kill();
        self.kill_group();
    }

    pub fn kill_group(&mut self) {
        self.job = None;
    }

    /// Ends whatever a dead child left running.
    pub async fn end_descendants(mut self) {
        self.kill_group();
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        let is_released = !self.own_group && self.child.id().is_none();
        if let Some(job) = self.job.as_ref().filter(|_| is_released) {
            let _ = job.set_extended_limit_info(ExtendedLimitInfo::new().limit_breakaway_ok());
        }
    }
}
