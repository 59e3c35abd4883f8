//! Starts child processes that cannot outlive us.
//!
//! Each child is put in a job object, whose processes the system ends when we close the job, or die.

use std::io;

use tokio::process::{Child, Command};
use win32job::{ExtendedLimitInfo, Job};

use crate::platform::trace::OrLog;

/// The creation flag that gives a child a process group of its own, which Ctrl-C does not reach.
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// A child process that is ended when this value is dropped, or when we are killed.
pub struct GuardedChild {
    pub child: Child,
    /// Whether the child leads a process group of its own, as a background child does.
    has_own_group: bool,
    /// The job that holds the child and its descendants, until it is closed to kill them.
    job: Option<Job>,
}

impl GuardedChild {
    /// Starts a child that shares our console. If it ends by itself, what it leaves running goes on.
    pub fn foreground(command: &mut Command) -> io::Result<Self> {
        Self::spawn(command, false)
    }

    /// Starts a child in a process group of its own, all of which is killed when this value is dropped.
    pub fn background(command: &mut Command) -> io::Result<Self> {
        Self::spawn(command.creation_flags(CREATE_NEW_PROCESS_GROUP), true)
    }

    fn spawn(command: &mut Command, has_own_group: bool) -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close().limit_breakaway_ok())?;
        let child = command.kill_on_drop(true).spawn()?;
        if let Some(handle) = child.raw_handle() {
            // Assigning fails for a child that has ended already, and in a sandbox that forbids jobs. Neither should
            // stop a run.
            job.assign_process(handle as isize).or_log("cannot put a child process in a job");
        }
        Ok(Self { child, has_own_group, job: Some(job) })
    }

    /// Ends the child, since Ctrl-C cannot be sent to just one process on a console.
    pub fn interrupt(&mut self) {
        // The child is killed by itself first, because a process that ends with its job exits with 0.
        self.child.start_kill().or_log("cannot kill a child process");
        self.kill_group();
    }

    /// Kills the child and all that it started, by closing their job.
    pub fn kill_group(&mut self) {
        self.job = None;
    }

    /// Ends whatever a dead child left running.
    pub async fn end_descendants(mut self) {
        self.kill_group();
    }
}

impl Drop for GuardedChild {
    fn drop(&mut self) {
        // What a foreground child left running when it ended by itself goes on, so closing the job must not kill it.
        let is_released = !self.has_own_group && self.child.id().is_none();
        if is_released && let Some(job) = &self.job {
            job.set_extended_limit_info(ExtendedLimitInfo::new().limit_breakaway_ok())
                .or_log("cannot release what a child process left running");
        }
    }
}
