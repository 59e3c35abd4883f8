//! `bench compare`: the same tasks on several arms, in random order, judged by checks that the agent never sees.

pub mod acceptance;
mod analysis;
mod interval;
mod journal;
mod results;
pub mod tasks;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

use self::acceptance::Acceptance;
use self::journal::{Cell, Journal, ROUTED, RunFailure, RunResult};
use self::results::Results;
use self::tasks::Task;
use super::runner::{FinishedRun, RunSpec, Runner};
use crate::ledger::lines::words::cache_hit;
use crate::platform::console::{self, Progress};
use crate::platform::text::counted;
use crate::platform::token;
use crate::session::Trial;
use crate::terms::Cost;
use crate::terms::{CallStatus, Pair, Source, Usd, Verdict};

/// On published results it matches Codex's default for under half the cost, with no routing at all.
pub const PIN_TO_BEAT: &str = "sol/low";
const CALLS_IN_A_SMALL_TASK: u64 = 8;

pub struct Comparison<'a> {
    pub runner: &'a Runner,
    pub acceptance: &'a Acceptance,
    pub tasks: &'a [Task],
    /// The baseline first. The routed arm is always there besides.
    pub pinned: Vec<Pair>,
    /// The one of them that routing is also set against.
    pub pin_to_beat: Option<Pair>,
    /// The dearest pair that the routed arm can use, and the judge's, for the estimate.
    pub dearest: Pair,
    pub judge: Option<Pair>,
    pub repeats: u32,
    pub seed: u64,
    pub run_limit: Duration,
    pub budget: Option<Usd>,
    /// All else that results depend on. A comparison is resumed only under the same.
    pub circumstances: String,
    pub fresh: bool,
    pub agreed: bool,
}

impl Comparison<'_> {
    pub async fn run(&self) -> Result<Results> {
        let identity = (self.tasks, &self.pinned, self.repeats, self.seed, self.run_limit, &self.circumstances);
        let name = token::sha256_hex(serde_json::to_vec(&identity)?);
        let mut journal = Journal::open(&self.runner.home.comparisons(), &name[..16], self.fresh)?;
        if let Some(folder) = journal.entries.under_way.take() {
            let spent = self.runner.spent_in(&folder);
            journal.update(|entries| {
                entries.interrupted_runs += 1;
                entries.spent_on_interrupted += spent;
            })?;
        }
        let schedule = self.schedule();
        let remaining = &schedule[journal.entries.runs.len().min(schedule.len())..];
        if !remaining.is_empty() {
            let run_cost =
                |pair: &Option<&Pair>| self.runner.rough_cost(pair.unwrap_or(&self.dearest), CALLS_IN_A_SMALL_TASK);
            let estimate: Cost = remaining
                .iter()
                .flat_map(|(_, pair, _)| {
                    self.judge.iter().map(|judge| self.runner.rough_cost(judge, 1)).chain([run_cost(pair)])
                })
                .sum();
            let to_go = format!("{} of {}", remaining.len(), counted(schedule.len(), "run"));
            let price = format!("roughly {estimate} at list price if the tasks are small, and far more if not");
            console::confirm_spending(format!("{to_go} to go: {price}; --budget sets a limit"), self.agreed)?;
        }
        let progress = Progress::steps(remaining.len());
        for (task, pair, repeat) in remaining {
            if let Some(why) = self.reason_to_stop(&journal) {
                drop(progress);
                console::say(format!(
                    "stopped, because {why}; the same command with a higher --budget, or none, goes on"
                ));
                break;
            }
            let cell =
                Cell { task: task.id.clone(), arm: pair.map_or(ROUTED.into(), Pair::to_string), repeat: *repeat };
            progress.show(format!("{} on {}; {} spent", cell.task, cell.arm, journal.entries.spent()));
            let copy = self.acceptance.prepare(task).await;
            let copy = copy.context("stopped, with no run counted against an arm")?;
            journal.update(|entries| entries.under_way = Some(copy.path().into()))?;
            let result = self.attempt(task, *pair, cell, copy.path()).await?;
            journal.update(|entries| {
                entries.runs.push(result);
                entries.under_way = None;
            })?;
            progress.advance();
        }
        let mut arms: Vec<String> = self.pinned.iter().map(Pair::to_string).collect();
        arms.insert(arms.len().min(1), ROUTED.into());
        let pin = self.pin_to_beat.as_ref().map(Pair::to_string);
        Ok(Results::new(&arms, pin.as_deref(), std::mem::take(&mut journal.entries), schedule.len(), self.seed))
    }

    /// A task's arms run next to each other, so that a drift in the upstream falls on all alike.
    fn schedule(&self) -> Vec<(&Task, Option<&Pair>, u32)> {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        let mut schedule = Vec::new();
        let mut tasks: Vec<&Task> = self.tasks.iter().collect();
        let mut arms: Vec<Option<&Pair>> = self.pinned.iter().map(Some).chain([None]).collect();
        for repeat in 1..=self.repeats {
            tasks.shuffle(&mut random);
            for task in &tasks {
                arms.shuffle(&mut random);
                schedule.extend(arms.iter().map(|arm| (*task, *arm, repeat)));
            }
        }
        schedule
    }

    fn reason_to_stop(&self, journal: &Journal) -> Option<String> {
        let budget = self.budget?;
        let spent = journal.entries.spent();
        if spent.cost_at_least_usd >= budget {
            return Some(format!("{spent} of the budget of {budget} is spent"));
        }
        let is_unpriced = journal.entries.runs.last().is_some_and(|run| run.has_unpriced_call);
        is_unpriced.then(|| "a call has no price or no usage, so the budget cannot be kept".into())
    }

    async fn attempt(&self, task: &Task, pair: Option<&Pair>, cell: Cell, folder: &Path) -> Result<RunResult> {
        // `--require-pass` has every arm verified, also one that never leaves the host pair.
        let our_flags: Vec<&str> =
            task.verify.iter().flat_map(|check| ["--verify", check]).chain(["--require-pass"]).collect();
        let trial = Trial { route: pair.into_iter().cloned().collect(), interrupt: false };
        let exec_arguments = &["--ephemeral", "-s", "workspace-write"];
        let spec = RunSpec {
            folder,
            trial,
            our_flags: &our_flags,
            codex_flags: &[],
            exec_arguments,
            prompt: &task.prompt,
            limit: self.run_limit,
        };
        let Some(FinishedRun { report, .. }) = self.runner.run(spec).await? else {
            let cost = self.runner.spent_in(folder);
            return Ok(RunResult {
                cell,
                run: None,
                failure: Some(RunFailure::TimedOut),
                cost,
                routed_calls: 0,
                as_assigned: true,
                has_unpriced_call: false,
                first_call_cache_hit: None,
            });
        };
        // That says nothing of the arm, and would go for every run after it.
        if let Some(status @ (401 | 402 | 429)) = report.calls().last().and_then(|call| call.http_status) {
            bail!("the upstream answered HTTP {status}; once your sign-in and quota allow, the same command goes on");
        }
        let failure = match (self.acceptance.passes(task, folder).await?, report.run.exit_code) {
            (true, _) => None,
            (false, Some(0 | 3)) if report.tasks.iter().all(|task| task.record.verdict == Verdict::Pass) => {
                Some(RunFailure::FalsePass)
            }
            (false, Some(0 | 3)) => Some(RunFailure::WrongResult),
            (false, _) => Some(RunFailure::CodexError),
        };
        let work = || report.calls().filter(|call| call.is_work());
        Ok(RunResult {
            cell,
            run: Some(report.run.id.clone()),
            failure,
            cost: report.cost,
            routed_calls: work().filter(|call| call.source == Source::Jev).count(),
            as_assigned: pair.is_none() || work().all(|call| call.pair().as_ref() == pair),
            has_unpriced_call: report
                .calls()
                .any(|call| call.status == CallStatus::Completed && call.cost_usd.is_none()),
            first_call_cache_hit: work().next().and_then(cache_hit),
        })
    }
}
