//! One run of one task on one arm, and what its records say of it.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use super::acceptance::Acceptance;
use super::copy::TaskCopy;
use super::grader::{Grade, Grader};
use super::journal::{Cell, RunFailure, RunResult};
use crate::bench::runner::{RunSpec, Runner};
use crate::codex::launch::discovery::Discovery;
use crate::codex::launch::overrides::Override;
use crate::history::run::Report;
use crate::ledger::lines::words::{cache_hit, known};
use crate::ledger::records::{CallRecord, PlaceInComparison};
use crate::routing::policy::Planner;
use crate::session::Trial;
use crate::terms::{CallKind, CallStatus, Cost, Pair, Reason, Source, Usd, Verdict};
use crate::verification::checks::Ran;

/// The work has been paid for, so a judge that stumbles is asked again.
const TRIES_TO_GRADE: usize = 3;

pub struct Attempts<'a> {
    pub runner: &'a Runner,
    pub acceptance: &'a Acceptance,
    pub discovery: &'a Discovery,
    /// Grades the tasks that have no hidden checks.
    pub grader: Pair,
    pub run_limit: Duration,
}

impl Attempts<'_> {
    /// An error is no result, and the run is to be made again. `at_start` is how a judged task's checks went then.
    pub async fn make(
        &self,
        copy: &TaskCopy<'_>,
        pin: Option<&Pair>,
        planner: Option<&Planner>,
        cell: Cell,
        at_start: &[Ran],
    ) -> Result<RunResult> {
        let planner = planner.map(|planner| format!("--planner={planner}"));
        let mut spec = self.spec(copy, pin, &cell);
        spec.our_flags.extend(planner.as_deref());
        let (report, has_ended) = match self.runner.run(spec).await? {
            Some(finished) => (Some(finished.report), true),
            None => (self.runner.recorded_in(&copy.root).pop(), false),
        };
        let Some(report) = report.filter(|report| report.calls().any(CallRecord::is_work) || has_ended) else {
            bail!("the upstream did not answer within --run-timeout");
        };
        ensure_it_was_served(&report)?;
        let work = || report.calls().filter(|call| call.is_work());
        let routed_calls =
            work().filter(|call| call.source == Source::Jev || call.reason == Some(Reason::NoJev)).count();
        let is_jevs_outage =
            |reason: &Reason| matches!(reason, Reason::Transport | Reason::KeyRefused | Reason::VersionMismatch);
        if routed_calls == 0
            && let Some(reason) = work().filter_map(|call| call.reason).find(is_jevs_outage)
        {
            bail!("{}", reason.explanation());
        }
        let (has_passed, grading) = match (has_ended, copy.task.judged) {
            (false, _) => (false, Cost::ZERO),
            (true, false) => {
                copy.put_the_tasks_tests_back().await?;
                (self.acceptance.failed_checks(copy).await?.is_empty(), Cost::ZERO)
            }
            (true, true) => self.grade(copy, &cell, at_start).await?,
        };
        if !has_passed {
            copy.ensure_room()?;
        }
        let said_pass = report.tasks.iter().all(|task| task.record.verdict == Verdict::Pass);
        let failure = match report.run.exit_code {
            _ if has_passed => None,
            _ if !has_ended => Some(RunFailure::TimedOut),
            Some(0 | 3) if said_pass => Some(RunFailure::FalsePass),
            Some(0 | 3) => Some(RunFailure::WrongResult),
            _ => Some(RunFailure::CodexError),
        };
        Ok(RunResult {
            cell,
            run: Some(report.run.id.clone()),
            failure,
            cost: report.cost,
            cost_at_most_usd: cost_at_most(&report, has_ended),
            grading,
            routed_calls,
            as_assigned: pin.is_none() || work().all(|call| call.pair().as_ref() == pin),
            first_call_cache_hit: work().next().and_then(cache_hit),
        })
    }

    /// A pinned arm is plain Codex: we only relay and record. The routed arm runs as the user's own runs do.
    fn spec<'a>(&self, copy: &'a TaskCopy<'_>, pin: Option<&Pair>, cell: &Cell) -> RunSpec<'a> {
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
            comparison: Some(PlaceInComparison::Work { task: cell.task.clone(), arm: cell.arm.clone() }),
            project: task.project(),
            copy_of: task.original().map(|original| (copy.root.clone(), original.into())),
            confines_checks: task.judged,
            ..Trial::default()
        };
        let (folder, variables) = (copy.folder(), copy.variables());
        RunSpec {
            folder,
            trial,
            our_flags,
            overrides,
            exec_arguments,
            variables,
            prompt: &task.prompt,
            limit: self.run_limit,
        }
    }

    async fn grade(&self, copy: &TaskCopy<'_>, cell: &Cell, at_start: &[Ran]) -> Result<(bool, Cost)> {
        let Self { runner, acceptance, discovery, grader: pair, .. } = self;
        let grader = Grader { runner, acceptance, discovery, pair };
        let mut cost = Cost::ZERO;
        let Some(evidence) = grader.examine(copy, at_start).await? else { return Ok((false, cost)) };
        let mut trouble = anyhow!("it gave no usable answer");
        for _ in 0..TRIES_TO_GRADE {
            let Grade { has_passed, report } = grader.grade(copy, cell, &evidence).await?;
            cost += report.as_ref().map_or(Cost::from(None), |report| report.cost);
            if let Some(has_passed) = has_passed {
                return Ok((has_passed, cost));
            }
            trouble = report.and_then(|report| ensure_it_was_served(&report).err()).unwrap_or(trouble);
        }
        Err(trouble.context(format!("the judge, {pair}, could not grade a run")))
    }
}

fn ensure_it_was_served(report: &Report) -> Result<()> {
    // A sub-agent may be cut off when the turn ends.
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

/// A call that broke off is allowed twice the cost of the run's dearest.
fn cost_at_most(report: &Report, has_ended: bool) -> Usd {
    let totals = report.overview().totals;
    let dearest = report.calls().filter_map(|call| call.cost_usd).max().unwrap_or_default();
    totals.at_most_apart_from_uncounted() + dearest.times(2 * (totals.uncounted_calls + usize::from(!has_ended)))
}
