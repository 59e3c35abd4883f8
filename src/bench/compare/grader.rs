//! Grading a task that has no hidden checks: by the project's tests, and by a judge that is not told the arm.

use anyhow::Result;
use serde_json::json;

use super::acceptance::Acceptance;
use super::copy::TaskCopy;
use super::journal::Cell;
use crate::bench::runner::{RunSpec, Runner};
use crate::codex::launch::discovery::Discovery;
use crate::codex::launch::judge::Detached;
use crate::ledger::records::PlaceInComparison;
use crate::platform::text::shortened;
use crate::report::run::Report;
use crate::session::Trial;
use crate::terms::{Cause, CheckOutcome, ConditionStatus, Pair, secrets};
use crate::verification::checks::Ran;
use crate::verification::{Finding, JudgeAnswer, JudgeFiles, check_for_the_judge};

/// The judge can read the rest in the copy.
const LONGEST_DIFF: usize = 200_000;

pub struct Grader<'a> {
    pub runner: &'a Runner,
    pub acceptance: &'a Acceptance,
    pub discovery: &'a Discovery,
    pub pair: &'a Pair,
}

pub enum Grade {
    /// Nothing changed, or a check that passed before now fails.
    FailedWithoutJudge,
    /// `has_passed` is absent if the judge's answer could not be used, and the report too if it ran out of time.
    Judged { has_passed: Option<bool>, report: Option<Box<Report>> },
}

impl Grader<'_> {
    pub async fn grade(&self, copy: &TaskCopy<'_>, cell: &Cell, at_start: &[Ran]) -> Result<Grade> {
        let diff = copy.diff().await?;
        let checks = self.acceptance.run_checks(copy).await?;
        let has_passed = |ran: &Ran| ran.result.outcome == CheckOutcome::Passed;
        let broke_a_check = checks.iter().zip(at_start).any(|(now, before)| has_passed(before) && !has_passed(now));
        if diff.is_empty() || broke_a_check {
            return Ok(Grade::FailedWithoutJudge);
        }
        let with_start =
            |(now, before): (Ran, &Ran)| Finding { before: (!now.has_passed()).then(|| before.clone()), ..now.into() };
        let checks: Vec<_> = checks.into_iter().zip(at_start).map(with_start).collect();
        let case = json!({
            "request": copy.task.prompt,
            "repository": copy.root.to_string_lossy(),
            "diff": shortened(&diff, LONGEST_DIFF),
            "diff_is_whole": diff.len() <= LONGEST_DIFF,
            "checks": checks.iter().map(check_for_the_judge).collect::<Vec<_>>(),
        });
        let JudgeFiles { empty_folder, instructions, schema } =
            &JudgeFiles::write(&copy.private_folder().join("judge"))?;
        let detached = Detached { discovery: self.discovery, pair: self.pair, instructions, schema };
        let comparison = Some(PlaceInComparison::Judging { task: cell.task.clone(), arm: cell.arm.clone() });
        let spec = RunSpec {
            folder: empty_folder.clone(),
            trial: Trial { comparison, project: copy.task.project(), ..Trial::default() },
            our_flags: vec!["--no-verify"],
            overrides: detached.overrides(),
            exec_arguments: detached.exec_arguments(),
            variables: Vec::new(),
            prompt: &secrets::redacted_json(case).to_string(),
            limit: self.acceptance.timeout,
        };
        let Some(finished) = self.runner.run(spec).await? else {
            return Ok(Grade::Judged { has_passed: None, report: None });
        };
        let answer =
            serde_json::from_str::<JudgeAnswer>(&finished.answer).ok().filter(|answer| !answer.conditions.is_empty());
        let has_passed = answer.map(|JudgeAnswer { conditions, cause, .. }| {
            conditions.iter().all(|found| found.status == ConditionStatus::Met)
                && !matches!(cause, Cause::Scope | Cause::Permission)
        });
        Ok(Grade::Judged { has_passed, report: Some(finished.report.into()) })
    }
}
