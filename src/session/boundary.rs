//! Where a task begins and ends: what verification learns from the session, and tells it.

use std::path::PathBuf;
use std::time::SystemTime;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jiff::Timestamp;

use super::Session;
use super::decide::Place;
use super::live::{Live, Task};
use crate::codex::hooks::Correction;
use crate::codex::sandbox::Surroundings;
use crate::protocol::Content;
use crate::routing::escalation::{Defect, FailedAttempt, Next};
use crate::telemetry::records::TaskRecord;
use crate::telemetry::render::conclusion;
use crate::terms::Check;
use crate::terms::{Attempt, Cause, Unverified, Verdict};

pub trait TaskWatcher: Send + Sync {
    /// The task's first call is held back until the future resolves.
    fn task_begins(&self, start: TaskStart) -> BoxFuture<'static, ()>;
}

pub struct TaskStart {
    pub task: u32,
    pub cwd: PathBuf,
    /// Absent if the project's file cannot be read.
    pub project_checks: Option<Vec<Check>>,
    /// An earlier task whose changes were never verified, and now count as this one's; and when its work stopped.
    pub continues: Option<(u32, SystemTime)>,
    pub off: bool,
}

/// A task whose turn is ending.
pub struct Ending {
    pub task: u32,
    pub request: Vec<Content>,
    pub earlier_words: Vec<Content>,
    pub surroundings: Surroundings,
    pub left_host: bool,
    pub used_tools: bool,
    pub subagent_at_work: bool,
    /// An earlier verification failed it, so undoing the work is no way out.
    pub has_failed: bool,
}

impl Session {
    pub(super) fn open_task(&self, live: &mut Live, place: &Place) -> u32 {
        let projects = &self.settings.projects;
        let folders = place.thread.as_ref().map(|id| live.thread(id).transcript.folders()).unwrap_or_default();
        let cwd = folders.last().unwrap_or(&projects.launch_folder).clone();
        let project = projects.at(&cwd).inspect_err(|error| self.recorder.notice(format!("{error:#}"))).ok();
        if let Some(file) = project.as_ref().and_then(|project| project.ignored_file.as_ref()) {
            self.recorder.notice(format!("{} is ignored until Codex trusts this project", file.display()));
        }
        let before = live.tasks.iter().enumerate().rfind(|(_, task)| task.thread == place.thread);
        let unverified = before.filter(|(_, task)| task.used_tools && !task.settled);
        let mut task = Task {
            turn: place.envelope.turn.clone(),
            thread: place.thread.clone(),
            // What was said in a private folder stays so when its thread is resumed elsewhere.
            private: folders.iter().chain([&projects.launch_folder]).any(|folder| projects.is_private(folder)),
            used_tools: unverified.is_some(),
            left_host: unverified.is_some_and(|(_, task)| task.left_host),
            worked_until: unverified.and_then(|(_, task)| task.worked_until),
            ..Task::default()
        };
        let start = TaskStart {
            task: live.tasks.len() as u32,
            cwd,
            project_checks: project.map(|project| project.checks),
            continues: unverified.and_then(|(number, task)| Some((number as u32, task.worked_until?))),
            off: self.is_off(),
        };
        task.ready = self
            .settings
            .watcher
            .as_ref()
            .map(|watcher| tokio::spawn(watcher.task_begins(start)).map(drop).boxed().shared());
        self.add_task(live, task, Unverified::Unfinished)
    }

    /// Gives a home to the calls of a run that has no turn of the user's, such as a review.
    pub(super) fn ensure_a_task(&self, live: &mut Live) {
        if live.tasks.is_empty() {
            self.add_task(live, Task::default(), Unverified::NotRouted);
        }
    }

    fn add_task(&self, live: &mut Live, task: Task, why: Unverified) -> u32 {
        let number = live.tasks.len() as u32;
        live.tasks.push(task);
        let record = TaskRecord {
            id: format!("{}-{}", self.settings.run_id, number + 1),
            started_at: Timestamp::now(),
            verdict: Verdict::Unverified,
            unverified: Some(why),
            correction_cycles: 0,
            takeover: None,
            verifications: Vec::new(),
        };
        self.recorder.add_task(number, record);
        number
    }

    /// Work that goes on voids any verdict. `why` stands if no new one comes.
    pub(super) fn await_verdict(&self, live: &mut Live, number: u32, why: Unverified) {
        if let Some(task) = live.task(number) {
            task.settled = false;
        }
        let is_unwatched = why == Unverified::HookDidNotRun && self.settings.watcher.is_none();
        self.record_unverified(number, if is_unwatched { Unverified::Disabled } else { why });
    }

    fn record_unverified(&self, number: u32, why: Unverified) {
        self.recorder.update_task(number, |task| (task.verdict, task.unverified) = (Verdict::Unverified, Some(why)));
    }

    /// From here the task reads as cancelled until it is concluded, which is true if we are stopped.
    pub fn task_ending(&self, turn: &str) -> Option<Ending> {
        let live = &mut *self.live.lock();
        let number = live.task_of_turn(Some(turn))?;
        let task = live.tasks.get(number as usize)?;
        let transcript = &live.threads.get(task.thread.as_ref()?)?.transcript;
        live.judged = number;
        self.record_unverified(number, Unverified::Cancelled);
        Some(Ending {
            task: number,
            request: transcript.request().to_vec(),
            earlier_words: transcript.earlier_words(),
            surroundings: transcript.surroundings(),
            left_host: task.left_host,
            used_tools: task.used_tools,
            subagent_at_work: live
                .tasks
                .iter()
                .any(|other| other.thread == task.thread && !other.busy_subagents.is_empty()),
            has_failed: task.escalation.cycle() > 0,
        })
    }

    pub fn leave_unverified(&self, number: u32, why: Unverified) {
        if let Some(task) = self.live.lock().task(number) {
            task.settled = why != Unverified::SubagentAtWork;
        }
        self.record_unverified(number, why);
    }

    /// Records a verification, and says whether the agent is to be sent back to work.
    pub fn conclude(&self, number: u32, attempt: Attempt, defect: Defect) -> Option<Correction> {
        let live = &mut *self.live.lock();
        let task = live.task(number)?;
        let cause = attempt.cause.unwrap_or(Cause::Unclear);
        let failure = FailedAttempt { cause, defect, by_sol: std::mem::take(&mut task.by_sol) };
        let next = if attempt.verdict == Verdict::Fail { task.escalation.after(failure) } else { Next::End };
        task.settled = next == Next::End;
        self.recorder.update_task(number, |record| {
            (record.verdict, record.unverified) = (attempt.verdict, attempt.unverified);
            record.verifications.push(attempt);
            match next {
                Next::Correct => record.correction_cycles += 1,
                Next::TakeOver(why) => record.takeover = Some(why),
                Next::End => {}
            }
        });
        (next != Next::End).then(|| Correction { cycle: task.escalation.cycle(), cause })
    }

    /// The line that the TUI shows when a turn ends. Each notice appears in one such line.
    pub fn turn_line(&self, number: u32) -> Option<String> {
        let report = self.recorder.report();
        let shown = std::mem::replace(&mut self.live.lock().notices_shown, report.run.notices.len());
        Some(conclusion::turn_line(report.tasks.get(number as usize)?, report.run.notices.get(shown..)?))
    }
}
