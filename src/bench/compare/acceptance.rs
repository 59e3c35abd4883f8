//! Runs a task's own commands: its setup, and the acceptance checks that tell good work from bad.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::copy::TaskCopy;
use super::tasks::BenchTask;
use crate::codex::launch::program::Program;
use crate::codex::sandbox::Rights;
use crate::platform::console;
use crate::platform::text::{counted, printable, shortened};
use crate::terms::{CheckOutcome, secrets};
use crate::verification::checks::{self, CheckRun};

const SETUP_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Runs a task's own commands: its setup in each fresh copy, and its *acceptance checks* ([`BenchTask::checks`]), which
/// decide whether a run passed. The checks execute what the agent wrote, so they are confined as the agent was.
pub struct AcceptanceRunner {
    /// The Codex whose sandbox runs the commands.
    pub program: Program,
    /// The time limit of one check, and of the grader's judge.
    pub timeout: Duration,
    /// Whether the checks of a task that is not judged may use the network (`verify.network`).
    pub network: bool,
    /// Whether the checks of a task that is not judged run in the sandbox (`verify.sandbox`).
    pub sandbox: bool,
    /// Files and folders that may give a task's answer away, and so are hidden from the agent and from confined checks.
    pub answers: Vec<PathBuf>,
}

/// Whether a task's checks can tell good work from bad, as trying it without an agent shows. Its `Display` ends a
/// sentence about the task.
#[derive(Debug, strum::Display)]
pub enum TaskSoundness {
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

impl AcceptanceRunner {
    /// Makes a fresh copy of a task, and runs its setup. The setup installs things and runs nothing of the agent's, so
    /// it is not confined.
    pub async fn prepare<'a>(&self, task: &'a BenchTask) -> Result<TaskCopy<'a>> {
        let mut copy = TaskCopy::new(task).await?;
        if let Some(setup) = &task.setup {
            let rights = Rights::unrestricted();
            let ran = checks::run(setup, false, &copy.root, Some(&rights), &self.program, SETUP_TIMEOUT).await;
            ensure!(ran.has_passed(), "the setup of the task {:?} failed: {}", task.id, describe_failure(&ran));
        }
        copy.take_as_start().await?;
        ensure!(copy.folder().is_dir(), "the task {:?} starts in a folder that its commit does not have", task.id);
        Ok(copy)
    }

    /// Carries out `--check`: prints whether each task fails as it is and passes with its reference fix, and fails if
    /// some task is unsound. No model is called.
    pub async fn validate(&self, all: &[BenchTask]) -> Result<()> {
        let mut unsound = 0;
        for task in all {
            let soundness = self.examine(task).await;
            if !matches!(soundness, TaskSoundness::Sound | TaskSoundness::NoReference | TaskSoundness::Judged) {
                unsound += 1;
            }
            console::out(printable(&format!("{}: {soundness}", task.id)) + "\n")?;
        }
        ensure!(unsound == 0, "{} cannot tell good work from bad; see the reasons above", counted(unsound, "task"));
        Ok(())
    }

    /// Runs a task's checks on an untouched copy, and then on one with its reference fix if it has one.
    pub async fn examine(&self, task: &BenchTask) -> TaskSoundness {
        self.before_and_after(task).await.unwrap_or_else(|error| TaskSoundness::CannotRun { why: format!("{error:#}") })
    }

    async fn before_and_after(&self, task: &BenchTask) -> Result<TaskSoundness> {
        let mut failed = self.failed_checks(&self.prepare(task).await?).await?;
        if task.judged {
            return Ok(why_no_test_runs(&failed).map_or(TaskSoundness::Judged, |why| TaskSoundness::CannotRun { why }));
        }
        if failed.is_empty() {
            return Ok(TaskSoundness::PassesUntouched);
        }
        let has_timed_out = |ran: &CheckRun| ran.result.outcome == CheckOutcome::TimedOut;
        // A check that passes with the fix can run, whatever it said before: the fix may add the missing program.
        if task.has_reference() && !failed.iter().any(has_timed_out) {
            let fixed = self.prepare(task).await?;
            fixed.write_reference().await?;
            failed = self.failed_checks(&fixed).await?;
        }
        // From here on, `failed` is from the fixed copy if one was tried, and otherwise from the untouched copy.
        if let Some(ran) = failed.iter().find(|ran| has_timed_out(ran)) {
            bail!("{}; `route-codex config set verify.timeout 30m` raises the limit", describe_failure(ran));
        }
        if let Some(ran) = failed.iter().find(|ran| ran.speaks_of_a_refusal) {
            bail!(
                "the sandbox refused it something, so see verify.network and verify.sandbox: {}",
                describe_failure(ran)
            );
        }
        if let Some(ran) = failed.iter().find(|ran| ran.misses_a_program()) {
            bail!("a program is missing, so install it or give the task a setup: {}", describe_failure(ran));
        }
        Ok(match failed.first() {
            None => TaskSoundness::Sound,
            Some(ran) if task.has_reference() => TaskSoundness::FailsWithReference { why: describe_failure(ran) },
            Some(_) => TaskSoundness::NoReference,
        })
    }

    /// Runs the checks, and gives those that did not pass. A check that hangs or misses a program is among them, since
    /// that may be the agent's doing.
    pub async fn failed_checks(&self, copy: &TaskCopy<'_>) -> Result<Vec<CheckRun>> {
        let mut all = self.run_checks(copy).await?;
        all.retain(|ran| !ran.has_passed());
        Ok(all)
    }

    /// Writes the task's hidden files into the copy, and runs its checks.
    ///
    /// A judged task's checks always stay in the sandbox and off the network, whatever the settings say, because a
    /// request from the user's past may be to do anything.
    pub async fn run_checks(&self, copy: &TaskCopy<'_>) -> Result<Vec<CheckRun>> {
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

/// Says why a judged task cannot be graded, if its tests do not even start in a copy. Every patch would then look as
/// good as any other.
pub fn why_no_test_runs(at_start: &[CheckRun]) -> Option<String> {
    let cannot_start = |ran: &&CheckRun| {
        let has_a_passing_test = ran.tests.count.is_some_and(|count| count > ran.tests.failing.len() as u64);
        let lacks_something = ran.misses_a_program() || ran.missing_file_complaints().next().is_some();
        !ran.has_passed() && !has_a_passing_test && lacks_something
    };
    let ran = at_start.iter().find(cannot_start)?;
    let cause =
        ran.missing_file_complaints().next().map_or_else(|| describe_failure(ran), |line| shortened(line.trim(), 200));
    Some(format!(
        "its tests do not start in a copy, which has no file that git ignores ({})",
        secrets::redacted(&cause)
    ))
}

/// Describes a failed command in one line: how it ended, and the last line that it printed.
fn describe_failure(ran: &CheckRun) -> String {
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
