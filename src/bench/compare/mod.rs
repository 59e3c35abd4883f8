//! `bench compare`: the same tasks on several arms, in random order, each run sealed in a copy of its own.

pub mod acceptance;
mod analysis;
mod attempt;
mod copy;
mod dependencies;
mod grader;
mod interval;
mod journal;
mod results;
pub mod tasks;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

use self::acceptance::CheckFinding;
pub use self::attempt::Attempts;
pub use self::journal::Journal;
use self::journal::{Cell, ROUTED};
use self::results::{Design, EarlyEnd};
pub use self::results::{LatestComparison, Results};
use self::tasks::BenchTask;
use crate::bench::replay::menus::resolved;
use crate::platform::console::{self, ProgressDisplay};
use crate::platform::foreground::Signals;
use crate::platform::text::{counted, printable, shortened};
use crate::report::render::sheet::Sheet;
use crate::routing::policy::Planner;
use crate::row;
use crate::terms::{Cost, Pair, Usd};
use crate::verification::checks::Ran;

/// On published results it matches Codex's default for under half the cost, with no routing at all.
pub const PIN_TO_BEAT: &str = "sol/low";
const CALLS_IN_A_SMALL_TASK: u64 = 8;

pub struct Comparison<'a> {
    pub attempts: Attempts<'a>,
    pub tasks: &'a [BenchTask],
    /// The baseline first. The routed arm is always there besides.
    pub pinned: Vec<Pair>,
    /// The planners to try, each as a further routed arm.
    pub planners: Vec<Planner>,
    pub host: Pair,
    /// The one of them that routing is also set against.
    pub pin_to_beat: Option<Pair>,
    /// The dearest pair that the routed arm can use, and its judge's, for the estimate.
    pub dearest: Pair,
    pub judge: Option<Pair>,
    pub uses_jev: bool,
    pub repeats: u32,
    pub seed: u64,
    pub jobs: NonZeroUsize,
    pub budget: Option<Usd>,
    pub agreed: bool,
}

struct PlannedRun<'a> {
    task: &'a BenchTask,
    /// The pair that the arm is pinned to. A routed arm has none.
    pin: Option<&'a Pair>,
    planner: Option<&'a Planner>,
    cell: Cell,
}

impl Comparison<'_> {
    /// Once anything has been paid for, there are results, whatever stopped the rest.
    pub async fn run(&self, mut journal: Journal) -> Result<Results> {
        let mut schedule = self.schedule();
        schedule.retain(|planned| !journal.entries.left_out.contains_key(&planned.task.id));
        let is_made = |planned: &&PlannedRun<'_>| journal.entries.runs.iter().any(|run| run.cell == planned.cell);
        let mut remaining: Vec<_> = schedule.iter().filter(|planned| !is_made(planned)).collect();
        self.account_for_interrupted(&mut journal)?;
        let mut stop = None;
        if !remaining.is_empty() {
            journal.hold_to_its_grading()?;
            let budget = self.budget.or(self.default_budget(&schedule));
            self.confirm(&remaining, schedule.len(), budget)?;
            let mut signals = Signals::catch()?;
            let at_start = signals.unless_stopped(self.try_tasks(&remaining)).await?;
            let left_out = self.ungradable(&at_start, &journal)?;
            remaining.retain(|planned| !left_out.contains_key(&planned.task.id));
            journal.update(|entries| {
                entries.tasks = self.tasks.iter().map(|task| task.id.clone()).collect();
                entries.left_out.extend(left_out);
            })?;
            let work = async { Ok(self.make_all(&remaining, &at_start, budget, &mut journal).await) };
            stop = signals.unless_stopped(work).await.unwrap_or_else(|error| Some(EarlyEnd::Fault(error)));
            let accounted = self.account_for_interrupted(&mut journal);
            stop = stop.or(accounted.err().map(EarlyEnd::Fault));
        }
        let design = Design {
            pinned: &self.pinned,
            planners: &self.planners,
            host: &self.host,
            pin_to_beat: self.pin_to_beat.as_ref(),
            planned_runs: schedule
                .iter()
                .filter(|planned| !journal.entries.left_out.contains_key(&planned.task.id))
                .count(),
            seed: self.seed,
            is_judged: self.tasks.iter().any(|task| task.judged),
        };
        let results = Results::new(&design, journal.entries, stop);
        if results.finished
            && !remaining.is_empty()
            && let Err(error) = results.keep_as_latest(&self.attempts.runner.home)
        {
            console::say(format!("`route-codex status` will not show this result: {error:#}"));
        }
        Ok(results)
    }

    /// A task's arms run next to each other, so that a drift in the upstream falls on all alike.
    fn schedule(&self) -> Vec<PlannedRun<'_>> {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        let mut schedule = Vec::new();
        let mut tasks: Vec<&BenchTask> = self.tasks.iter().collect();
        let pinned = self.pinned.iter().map(|pair| (pair.to_string(), Some(pair), None));
        let planned = self.planners.iter().map(|planner| (journal::planned_arm(planner), None, Some(planner)));
        let mut arms: Vec<_> = pinned.chain([(ROUTED.to_owned(), None, None)]).chain(planned).collect();
        for repeat in 1..=self.repeats {
            tasks.shuffle(&mut random);
            for &task in &tasks {
                arms.shuffle(&mut random);
                for (arm, pin, planner) in &arms {
                    let cell = Cell { task: task.id.clone(), arm: arm.clone(), repeat };
                    schedule.push(PlannedRun { task, pin: *pin, planner: *planner, cell });
                }
            }
        }
        schedule
    }

    fn estimate(&self, PlannedRun { task, pin, planner, .. }: &PlannedRun<'_>) -> Cost {
        let Attempts { runner, grader, .. } = &self.attempts;
        let pair = match planner {
            Some(Planner::Named(pair)) => &resolved(pair),
            Some(_) => &self.host,
            None => pin.unwrap_or(&self.dearest),
        };
        let work = match &task.logged_calls[..] {
            [] => runner.rough_cost(pair, CALLS_IN_A_SMALL_TASK),
            calls => calls.iter().map(|usage| runner.prices.cost(&pair.model, None, usage)).sum(),
        };
        let judges = self.judge.iter().filter(|_| pin.is_none()).chain(task.judged.then_some(grader));
        judges.map(|judge| runner.rough_cost(judge, 1)).chain([work]).sum()
    }

    /// Twice the estimate, where that goes by what the tasks really took.
    fn default_budget(&self, schedule: &[PlannedRun<'_>]) -> Option<Usd> {
        let estimate: Cost = schedule.iter().map(|planned| self.estimate(planned)).sum();
        self.is_from_logs().then(|| estimate.cost_at_least_usd.times(2))
    }

    fn is_from_logs(&self) -> bool {
        self.tasks.iter().any(|task| !task.logged_calls.is_empty())
    }

    fn confirm(&self, remaining: &[&PlannedRun<'_>], planned: usize, budget: Option<Usd>) -> Result<()> {
        let estimate = |wanted: &dyn Fn(&BenchTask) -> bool| -> Cost {
            remaining.iter().filter(|planned| wanted(planned.task)).map(|planned| self.estimate(planned)).sum()
        };
        let mut what = format!(
            "{} of {} to go: roughly {} at list price",
            remaining.len(),
            counted(planned, "run"),
            estimate(&|_| true)
        );
        if self.is_from_logs() {
            let row = |task: &BenchTask| {
                let project =
                    task.original().and_then(std::path::Path::file_name).unwrap_or_default().to_string_lossy();
                let opening = shortened(&printable(task.prompt.trim().lines().next().unwrap_or_default()), 36);
                row![task.id, shortened(&project, 14), opening, estimate(&|other| other.id == task.id).compact()]
            };
            let rows: Vec<_> = [row!["Task", "Project", "Request", "Estimate"]]
                .into_iter()
                .chain(self.tasks.iter().map(row))
                .collect();
            let mut sheet = Sheet::default();
            sheet.table(3, &rows);
            console::err(sheet);
            what += ", going by the tokens that these took";
            what += if self.uses_jev { ".\nThese requests will go to Jev" } else { "" };
        } else {
            what += " if the tasks are small, and far more if not";
        }
        what += &budget.map_or(".\n--budget sets a limit.".into(), |budget| {
            format!(".\nNo run starts once {budget} is spent; --budget changes that.")
        });
        console::confirm_spending(what, self.agreed)
    }

    /// Before anything is paid for. Gives how the checks of each judged task go before the work.
    async fn try_tasks<'t>(&self, remaining: &[&PlannedRun<'t>]) -> Result<HashMap<&'t str, Vec<Ran>>> {
        let acceptance = self.attempts.acceptance;
        let mut at_start = HashMap::new();
        let progress = ProgressDisplay::spinner();
        for PlannedRun { task, .. } in remaining {
            if at_start.contains_key(task.id.as_str()) {
                continue;
            }
            progress.show(format!("trying the task {} without an agent", task.id));
            let mut checks = Vec::new();
            if task.judged {
                checks = acceptance.run_checks(&acceptance.prepare(task).await?).await?;
            } else {
                match acceptance.examine(task).await {
                    CheckFinding::Sound | CheckFinding::NoReference | CheckFinding::Judged => {}
                    finding @ CheckFinding::PassesUntouched => {
                        console::say(format!("the task {:?} {finding}", task.id))
                    }
                    finding => bail!("no run was started, because the task {:?} {finding}", task.id),
                }
            }
            at_start.insert(task.id.as_str(), checks);
        }
        Ok(at_start)
    }

    /// The tasks to leave out, each with the reason. One that has been graded before stays in.
    fn ungradable(&self, at_start: &HashMap<&str, Vec<Ran>>, journal: &Journal) -> Result<BTreeMap<String, String>> {
        let is_new = |id: &str| journal.entries.runs.iter().all(|run| run.cell.task != id);
        let new = at_start.iter().filter(|(id, _)| is_new(id));
        let left_out: BTreeMap<_, _> =
            new.filter_map(|(id, checks)| Some((id.to_string(), acceptance::why_no_test_runs(checks)?))).collect();
        for (id, why) in &left_out {
            console::say(printable(&format!("the task {id:?} is left out: {why}")));
        }
        if left_out.len() == self.tasks.len() {
            bail!("no run was started, because no task can be graded; give each a `setup` in a file of tasks");
        }
        Ok(left_out)
    }

    /// After a stop, the runs that are under way go on to their end.
    async fn make_all(
        &self,
        remaining: &[&PlannedRun<'_>],
        at_start: &HashMap<&str, Vec<Ran>>,
        budget: Option<Usd>,
        journal: &mut Journal,
    ) -> Option<EarlyEnd> {
        let journal = RefCell::new(journal);
        let stop = RefCell::new(None);
        let progress = ProgressDisplay::steps(remaining.len());
        let make = async |planned: &&PlannedRun<'_>| {
            let spent = journal.borrow().entries.spent();
            if let Some(budget) = budget.filter(|budget| spent.cost_at_least_usd >= *budget) {
                stop.borrow_mut().get_or_insert(EarlyEnd::Budget(budget));
            }
            if stop.borrow().is_some() {
                return;
            }
            progress.show(format!("{} on {}; {spent} spent", planned.cell.task, planned.cell.arm));
            match self.make(planned, &at_start[planned.task.id.as_str()], &journal).await {
                Ok(()) => progress.advance(),
                Err(error) => *stop.borrow_mut() = Some(EarlyEnd::Fault(error)),
            }
        };
        stream::iter(remaining).for_each_concurrent(self.jobs.get(), &make).await;
        stop.into_inner()
    }

    async fn make(&self, planned: &PlannedRun<'_>, at_start: &[Ran], journal: &RefCell<&mut Journal>) -> Result<()> {
        let copy = self.attempts.acceptance.prepare(planned.task).await?;
        journal.borrow_mut().update(|entries| entries.under_way.push(copy.private_folder().into()))?;
        let result = self.attempts.make(&copy, planned.pin, planned.planner, planned.cell.clone(), at_start).await?;
        journal.borrow_mut().update(|entries| {
            entries.runs.push(result);
            entries.under_way.retain(|folder| folder != copy.private_folder());
        })
    }

    /// What they cost is in what was spent, and in no arm.
    fn account_for_interrupted(&self, journal: &mut Journal) -> Result<()> {
        while let Some(folder) = journal.entries.under_way.pop() {
            let mut spent: Cost = self.attempts.runner.recorded_in(&folder).iter().map(|report| report.cost).sum();
            spent.mark_incomplete();
            journal.update(|entries| {
                entries.interrupted_runs += 1;
                entries.spent_on_interrupted += spent;
            })?;
        }
        Ok(())
    }
}
