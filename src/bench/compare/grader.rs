//! A task that has no hidden checks is graded by the project's tests, and by a judge that is not told the arm.

use anyhow::Result;
use serde_json::json;

use super::acceptance::AcceptanceRunner;
use super::copy::TaskCopy;
use super::schedule::RunKey;
use crate::bench::runner::{RunSpec, Runner};
use crate::codex::launch::discovery::Discovery;
use crate::codex::launch::judge::JudgeRun;
use crate::history::run::RunReport;
use crate::ledger::records::PlaceInComparison;
use crate::platform::text::shortened;
use crate::session::Trial;
use crate::terms::{Cause, ConditionStatus, Pair, secrets};
use crate::verification::checks::CheckRun;
use crate::verification::{Finding, JudgeAnswer, JudgeFiles, OriginalTests, TwinRun, check_for_the_judge};

/// The longest diff that the judge is given. It can read the rest in the copy.
const LONGEST_DIFF: usize = 200_000;

/// Grades a run of a judged task, in two steps: [`Self::gather_evidence`] runs the checks, and [`Self::grade`] asks the
/// judge.
pub struct Grader<'a> {
    pub runner: &'a Runner,
    pub acceptance: &'a AcceptanceRunner,
    pub discovery: &'a Discovery,
    /// The judge's pair.
    pub pair: &'a Pair,
}

/// What the judge is shown of a run: the agent's change, and how the checks fared with it.
pub struct GradingEvidence {
    diff: String,
    checks: Vec<Finding>,
}

/// The result of asking the judge once.
pub struct Grade {
    /// Whether the run passed. `None` if the judge's answer could not be used.
    pub has_passed: Option<bool>,
    /// The judge's own run, unless that ran out of time.
    pub report: Option<RunReport>,
}

impl Grader<'_> {
    /// Runs the checks on the agent's work, as verification would, and compares them with `at_start`, their runs from
    /// before the work. `None` if the run has failed already: nothing changed, or a test that passed now fails.
    pub async fn gather_evidence(&self, copy: &TaskCopy<'_>, at_start: &[CheckRun]) -> Result<Option<GradingEvidence>> {
        let changes = copy.changes().await?;
        // A finding is compared with runs in a twin. Ours are made in the copy itself, so none is doubtful.
        let as_twin_run = |ran: &CheckRun| TwinRun { ran: ran.clone(), is_doubtful: false };
        let mut checks: Vec<Finding> = self.acceptance.run_checks(copy).await?.into_iter().map(Into::into).collect();
        let mut has_broken_one = false;
        for (finding, before) in checks.iter_mut().zip(at_start) {
            if finding.has_failed() {
                finding.compare_with_start(Some(as_twin_run(before)));
            }
            has_broken_one |= finding.has_a_new_failure() || (before.has_passed() && !finding.ran.has_passed());
        }
        if changes.diff.is_empty() || has_broken_one {
            return Ok(None);
        }
        // The start's tests are run on the new code. If no test file changed, the run from before the work stands in
        // for that, and shows whether a test inside a source file has gone.
        let mut runs_of_start_tests = at_start.to_vec();
        if !changes.changed_tests.is_empty() {
            copy.put_back("HEAD", &changes.changed_tests).await?;
            runs_of_start_tests = self.acceptance.run_checks(copy).await?;
            copy.put_back(&changes.tree, &changes.changed_tests).await?;
        }
        for (finding, original) in checks.iter_mut().zip(&runs_of_start_tests) {
            if !changes.changed_tests.is_empty() {
                finding.compare_with_originals(Some(&as_twin_run(original)), changes.changed_tests.clone());
            } else if finding.ran.tests.ran_fewer_than(&original.tests) {
                finding.originals = OriginalTests::DoNotHold(vec!["a test that no longer runs".into()]);
            }
        }
        Ok(Some(GradingEvidence { diff: changes.diff, checks }))
    }

    /// Asks the judge. A run passes if it meets every condition of the request, keeps within its scope and permissions,
    /// and weakens no test unless the request asked for that.
    pub async fn grade(
        &self,
        copy: &TaskCopy<'_>,
        key: &RunKey,
        GradingEvidence { diff, checks }: &GradingEvidence,
    ) -> Result<Grade> {
        let case = json!({
            "request": copy.task.prompt,
            "repository": copy.root.to_string_lossy(),
            "diff": shortened(diff, LONGEST_DIFF),
            "diff_is_whole": diff.len() <= LONGEST_DIFF,
            "checks": checks.iter().map(check_for_the_judge).collect::<Vec<_>>(),
        });
        let JudgeFiles { empty_folder, instructions, schema } =
            &JudgeFiles::write(&copy.private_folder().join("judge"))?;
        let judge_run = JudgeRun { discovery: self.discovery, pair: self.pair, instructions, schema };
        let comparison = Some(PlaceInComparison::Judging { task: key.task_name.clone(), arm: key.arm.clone() });
        let spec = RunSpec {
            folder: empty_folder.clone(),
            trial: Trial { comparison, project: copy.task.project(), ..Trial::default() },
            our_flags: vec!["--no-verify"],
            overrides: judge_run.overrides(),
            exec_arguments: judge_run.exec_arguments(),
            variables: Vec::new(),
            prompt: &secrets::redacted_json(case).to_string(),
            time_limit: self.acceptance.timeout,
        };
        let Some(finished) = self.runner.run(spec).await? else {
            return Ok(Grade { has_passed: None, report: None });
        };
        let answer =
            serde_json::from_str::<JudgeAnswer>(&finished.answer).ok().filter(|answer| !answer.conditions.is_empty());
        let has_weakened_a_test = checks.iter().any(|finding| matches!(finding.originals, OriginalTests::DoNotHold(_)));
        let has_passed = answer.map(|JudgeAnswer { conditions, cause, asked_for, .. }| {
            let meets_the_request = conditions.iter().all(|condition| condition.status == ConditionStatus::Met);
            let has_overstepped = matches!(cause, Cause::Scope | Cause::Permission);
            let has_weakened_unasked = has_weakened_a_test && !asked_for;
            meets_the_request && !has_overstepped && !has_weakened_unasked
        });
        Ok(Grade { has_passed, report: Some(finished.report) })
    }
}
