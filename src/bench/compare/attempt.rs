//! An attempt runs one task on one arm, has the work graded, and reads the cost from the run's records.
//!
//! An attempt here is a whole run. In the glossary's sense, a routed run may make several.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use super::acceptance::AcceptanceRunner;
use super::copy::TaskCopy;
use super::grader::{Grade, Grader};
use super::journal::{RunFailure, RunResult};
use super::schedule::{Arm, RunKey, ScheduledRun};
use crate::bench::runner::{RunSpec, Runner};
use crate::codex::launch::discovery::Discovery;
use crate::codex::launch::overrides::Override;
use crate::history::run::RunReport;
use crate::ledger::lines::words::{cache_hit, known};
use crate::ledger::records::{CallRecord, PlaceInComparison};
use crate::session::Trial;
use crate::terms::{CallKind, CallStatus, Cost, Pair, PairSource, Reason, Usd, Verdict};
use crate::verification::checks::CheckRun;

/// The most times that the judge is asked to grade one run. The work has been paid for, so an unusable answer is worth
/// another try.
const TRIES_TO_GRADE: usize = 3;

/// Carries out a [`ScheduledRun`]: it starts the agent through the [`Runner`], has the work graded, and gives a
/// [`RunResult`]. It holds what all the runs of a comparison share.
pub struct AttemptRunner<'a> {
    pub runner: &'a Runner,
    pub acceptance: &'a AcceptanceRunner,
    /// What was found out about the user's Codex, which is needed to seal a run.
    pub discovery: &'a Discovery,
    /// The pair that grades [judged](super::tasks::BenchTask::judged) tasks, which have no hidden checks.
    pub grading_pair: Pair,
    /// The time after which a run is killed.
    pub run_limit: Duration,
}

impl AttemptRunner<'_> {
    /// Runs the agent in `copy`, and grades its work. `at_start` is how a judged task's checks went before the work.
    ///
    /// An error is a fault that should count against no arm, such as an outage of the upstream or of Jev, or a full
    /// disk. The run then has no result, and is to be made again.
    pub async fn make(
        &self,
        copy: &TaskCopy<'_>,
        scheduled: &ScheduledRun<'_>,
        at_start: &[CheckRun],
    ) -> Result<RunResult> {
        let ScheduledRun { arm, key, .. } = scheduled;
        let pin = arm.pin();
        let planner_flag = match arm {
            Arm::WithPlanner(planner) => Some(format!("--planner={planner}")),
            Arm::Pinned(_) | Arm::Routed => None,
        };
        let mut spec = self.spec(copy, pin, key);
        spec.our_flags.extend(planner_flag.as_deref());
        let (report, ended_in_time) = match self.runner.run(spec).await? {
            Some(finished) => (Some(finished.report), true),
            None => (self.runner.recorded_in(&copy.root).pop(), false),
        };
        let Some(report) = report.filter(|report| ended_in_time || report.calls().any(CallRecord::is_work)) else {
            bail!("the upstream did not answer within --run-timeout");
        };
        ensure_it_was_served(&report)?;
        let work = || report.calls().filter(|call| call.is_work());
        let routed_calls =
            work().filter(|call| call.source == PairSource::Jev || call.reason == Some(Reason::NoJev)).count();
        let is_jevs_outage =
            |reason: &Reason| matches!(reason, Reason::Transport | Reason::KeyRefused | Reason::VersionMismatch);
        if routed_calls == 0
            && let Some(reason) = work().filter_map(|call| call.reason).find(is_jevs_outage)
        {
            bail!("{}", reason.explanation());
        }
        let (has_passed, grading) = match (ended_in_time, copy.task.judged) {
            (false, _) => (false, Cost::ZERO),
            (true, false) => {
                copy.restore_task_tests().await?;
                (self.acceptance.failed_checks(copy).await?.is_empty(), Cost::ZERO)
            }
            (true, true) => self.grade(copy, key, at_start).await?,
        };
        if !has_passed {
            copy.ensure_disk_space()?;
        }
        Ok(RunResult {
            key: key.clone(),
            run: Some(report.run.id.clone()),
            failure: (!has_passed).then(|| failure_of(&report, ended_in_time)),
            cost: report.cost,
            cost_at_most_usd: cost_at_most(&report, ended_in_time),
            grading,
            routed_calls,
            as_assigned: pin.is_none() || work().all(|call| call.pair().as_ref() == pin),
            first_call_cache_hit: work().next().and_then(cache_hit),
        })
    }

    /// Describes the run. A pinned arm is plain Codex, whose calls we only relay and record. A routed arm runs as the
    /// user's own runs do.
    fn spec<'a>(&self, copy: &'a TaskCopy<'_>, pin: Option<&Pair>, key: &RunKey) -> RunSpec<'a> {
        let task = copy.task;
        let mut overrides =
            copy.confinement(&self.acceptance.answers).overrides(self.discovery, &self.acceptance.program.home);
        let mut exec_arguments: Vec<OsString> = vec!["--ignore-rules".into()];
        let our_flags = match pin {
            Some(pair) => {
                overrides.extend(Override::effort_of(pair));
                exec_arguments.extend(["-m".into(), (&pair.model).into()]);
                vec!["--no-verify"]
            }
            None => task.verify.iter().flat_map(|check| ["--verify", check]).chain(["--route"]).collect(),
        };
        let trial = Trial {
            comparison: Some(PlaceInComparison::Work { task: key.task_name.clone(), arm: key.arm.clone() }),
            project: task.project(),
            copy_of: task.original().map(|original| (copy.root.clone(), original.into())),
            confines_checks: task.judged,
            ..Trial::default()
        };
        RunSpec {
            folder: copy.folder(),
            trial,
            our_flags,
            overrides,
            exec_arguments,
            variables: copy.variables(),
            prompt: &task.prompt,
            time_limit: self.run_limit,
        }
    }

    /// Grades a judged task. Gives whether it passed, and what the grading cost.
    async fn grade(&self, copy: &TaskCopy<'_>, key: &RunKey, at_start: &[CheckRun]) -> Result<(bool, Cost)> {
        let Self { runner, acceptance, discovery, grading_pair: pair, .. } = self;
        let grader = Grader { runner, acceptance, discovery, pair };
        let mut cost = Cost::ZERO;
        let Some(evidence) = grader.gather_evidence(copy, at_start).await? else { return Ok((false, cost)) };
        let mut trouble = anyhow!("it gave no usable answer");
        for _ in 0..TRIES_TO_GRADE {
            let Grade { has_passed, report } = grader.grade(copy, key, &evidence).await?;
            cost += report.as_ref().map_or(Cost::from(None), |report| report.cost);
            if let Some(has_passed) = has_passed {
                return Ok((has_passed, cost));
            }
            if let Some(report) = &report
                && let Err(error) = ensure_it_was_served(report)
            {
                trouble = error;
            }
        }
        Err(trouble.context(format!("the judge, {pair}, could not grade a run")))
    }
}

/// How a run that did not pass went wrong.
fn failure_of(report: &RunReport, ended_in_time: bool) -> RunFailure {
    let said_pass = report.tasks.iter().all(|task| task.record.verdict == Verdict::Pass);
    match report.run.exit_code {
        _ if !ended_in_time => RunFailure::TimedOut,
        // Exit code 3 means that Codex succeeded and the verification did not.
        Some(0 | 3) if said_pass => RunFailure::FalsePass,
        Some(0 | 3) => RunFailure::WrongResult,
        _ => RunFailure::CodexError,
    }
}

/// Fails if the run says nothing about its arm: the upstream failed its last call for a reason other than the content,
/// or a completed call has no cost.
fn ensure_it_was_served(report: &RunReport) -> Result<()> {
    // A sub-agent's calls are ignored, since one may be cut off when the turn ends.
    let last = report.calls().filter(|call| matches!(call.kind, CallKind::Turn | CallKind::Compaction)).last();
    match last {
        Some(call) if call.status == CallStatus::Completed || call.failed_on_content => {}
        Some(CallRecord { http_status: Some(status), .. }) => bail!("the upstream answered HTTP {status}"),
        _ => bail!("the upstream could not be reached, failed or stalled"),
    }
    let unpriced = report.calls().find(|call| call.status == CallStatus::Completed && call.cost_usd.is_none());
    ensure!(unpriced.is_none(), "a call on {} has no price or no usage", known(unpriced.and_then(CallRecord::pair)));
    Ok(())
}

/// The most that a run is taken to have cost. A late answer from Jev counts at its highest price, and each call that
/// broke off counts as twice the run's dearest call. A run that was killed is taken to have had one more such call.
fn cost_at_most(report: &RunReport, ended_in_time: bool) -> Usd {
    let totals = report.overview().totals;
    let dearest = report.calls().filter_map(|call| call.cost_usd).max().unwrap_or_default();
    totals.at_most_apart_from_uncounted() + dearest.times(2 * (totals.uncounted_calls + usize::from(!ended_in_time)))
}
