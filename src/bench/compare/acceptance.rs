//! Running a task's own commands: its setup, and the checks that tell good work from bad.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::copy::TaskCopy;
use super::tasks::BenchTask;
use crate::codex::launch::program::Program;
use crate::codex::sandbox::Rights;
use crate::platform::console;
use crate::platform::text::{counted, printable, shortened};
use crate::terms::CheckOutcome;
use crate::terms::secrets;
use crate::verification::checks::{self, Ran};

const SETUP_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Acceptance checks execute what the agent wrote, so they are confined as it was.
pub struct Acceptance {
    pub program: Program,
    pub timeout: Duration,
    pub network: bool,
    pub sandbox: bool,
    /// Files and folders that may give a task's answer away.
    pub answers: Vec<PathBuf>,
}

/// What trying a task without any agent shows.
#[derive(Debug, strum::Display)]
pub enum CheckFinding {
    #[strum(to_string = "fails before, and passes with its reference fix")]
    Sound,
    #[strum(to_string = "fails before; it has no reference fix to try")]
    NoReference,
    #[strum(to_string = "can be set up; a judge grades it")]
    Judged,
    #[strum(to_string = "passes with nothing done")]
    PassesUntouched,
    #[strum(to_string = "fails even with its reference fix: {why}")]
    FailsWithReference { why: String },
    #[strum(to_string = "cannot run: {why}")]
    CannotRun { why: String },
}

impl Acceptance {
    /// A fresh copy, set up. The setup installs things and runs nothing of the agent's, so it is not confined.
    pub async fn prepare<'a>(&self, task: &'a BenchTask) -> Result<TaskCopy<'a>> {
        let mut copy = TaskCopy::new(task).await?;
        if let Some(setup) = &task.setup {
            let rights = Rights::unrestricted();
            let ran = checks::run(setup, false, &copy.root, Some(&rights), &self.program, SETUP_TIMEOUT).await;
            let has_passed = ran.result.outcome == CheckOutcome::Passed;
            ensure!(has_passed, "the setup of the task {:?} failed: {}", task.id, account_of(&ran));
        }
        copy.take_as_start().await?;
        ensure!(copy.folder().is_dir(), "the task {:?} starts in a folder that its commit does not have", task.id);
        Ok(copy)
    }

    /// `--check`: whether each task fails as it is, and passes with its reference fix. It is free.
    pub async fn validate(&self, all: &[BenchTask]) -> Result<()> {
        let mut unsound = 0;
        for task in all {
            let finding = self.examine(task).await;
            unsound +=
                usize::from(!matches!(finding, CheckFinding::Sound | CheckFinding::NoReference | CheckFinding::Judged));
            console::out(printable(&format!("{}: {finding}", task.id)) + "\n")?;
        }
        ensure!(unsound == 0, "{} cannot tell good work from bad; see the reasons above", counted(unsound, "task"));
        Ok(())
    }

    pub async fn examine(&self, task: &BenchTask) -> CheckFinding {
        self.before_and_after(task).await.unwrap_or_else(|error| CheckFinding::CannotRun { why: format!("{error:#}") })
    }

    async fn before_and_after(&self, task: &BenchTask) -> Result<CheckFinding> {
        let mut failed = self.failed_checks(&self.prepare(task).await?).await?;
        if task.judged {
            return Ok(why_no_test_runs(&failed).map_or(CheckFinding::Judged, |why| CheckFinding::CannotRun { why }));
        }
        if failed.is_empty() {
            return Ok(CheckFinding::PassesUntouched);
        }
        let has_timed_out = |ran: &Ran| ran.result.outcome == CheckOutcome::TimedOut;
        // A check that passes with the fix can run, whatever it said before: the fix may add the missing program.
        if task.has_reference() && !failed.iter().any(has_timed_out) {
            let fixed = self.prepare(task).await?;
            fixed.write_reference().await?;
            failed = self.failed_checks(&fixed).await?;
        }
        if let Some(ran) = failed.iter().find(|ran| has_timed_out(ran)) {
            bail!("{}; `route-codex config set verify.timeout 30m` raises the limit", account_of(ran));
        }
        if let Some(ran) = failed.iter().find(|ran| ran.speaks_of_a_refusal) {
            bail!("the sandbox refused it something, so see verify.network and verify.sandbox: {}", account_of(ran));
        }
        if let Some(ran) = failed.iter().find(|ran| ran.misses_a_program()) {
            bail!("a program is missing, so install it or give the task a setup: {}", account_of(ran));
        }
        Ok(match failed.first() {
            None => CheckFinding::Sound,
            Some(ran) if task.has_reference() => CheckFinding::FailsWithReference { why: account_of(ran) },
            Some(_) => CheckFinding::NoReference,
        })
    }

    /// After an agent's work, a check that hangs or misses a program may be that work's doing, and so fails.
    pub async fn failed_checks(&self, copy: &TaskCopy<'_>) -> Result<Vec<Ran>> {
        let mut all = self.run_checks(copy).await?;
        all.retain(|ran| ran.result.outcome != CheckOutcome::Passed);
        Ok(all)
    }

    /// A request from the user's past may be to do anything, so no setting lets its checks out.
    pub async fn run_checks(&self, copy: &TaskCopy<'_>) -> Result<Vec<Ran>> {
        copy.write_hidden().await?;
        let BenchTask { id, checks, judged, .. } = copy.task;
        let rights = if self.sandbox || *judged {
            Rights::confined(&copy.confinement(&self.answers))
        } else {
            Rights::unrestricted()
        };
        let rights = if self.network && !judged { rights.with_network() } else { rights };
        let program = Program { added: copy.variables(), ..self.program.clone() };
        let mut all = Vec::new();
        for check in checks {
            let ran = checks::run(check, false, &copy.folder(), Some(&rights), &program, self.timeout).await;
            if let Some(trouble) = ran.trouble() {
                bail!("an acceptance check of the task {id:?} cannot be run: {trouble}");
            }
            all.push(ran);
        }
        Ok(all)
    }
}

/// Why a judged task cannot be graded, if its tests do not even start in a copy. Every patch would then look as good as any other.
pub fn why_no_test_runs(at_start: &[Ran]) -> Option<String> {
    let cannot_start = |ran: &&Ran| {
        let has_a_passing_test = ran.tests.count.is_some_and(|count| count > ran.tests.failing.len() as u64);
        let lacks_something = ran.misses_a_program() || ran.complaints_of_want().next().is_some();
        !ran.has_passed() && !has_a_passing_test && lacks_something
    };
    let ran = at_start.iter().find(cannot_start)?;
    let cause = ran.complaints_of_want().next().map_or_else(|| account_of(ran), |line| shortened(line.trim(), 200));
    Some(format!(
        "its tests do not start in a copy, which has no file that git ignores ({})",
        secrets::redacted(&cause)
    ))
}

fn account_of(ran: &Ran) -> String {
    let command = &ran.result.command;
    if ran.result.outcome == CheckOutcome::TimedOut {
        return format!("`{command}` timed out");
    }
    let ending = ran.result.exit_code.map_or("did not finish".into(), |code| format!("exited with {code}"));
    match ran.output.lines().next_back() {
        Some(last_line) => format!("`{command}` {ending} ({})", shortened(last_line.trim(), 200)),
        None => format!("`{command}` {ending}"),
    }
}
