//! `bench compare` runs the same tasks on several arms, in random order, each run sealed in a copy of its own. It is
//! the only command that may claim a saving.
//!
//! An [`Arm`] is one way of running a task: pinned to a pair, routed, or routed with a planner. The first pinned arm is
//! the *reference arm*, which the others are held against. A task here is a [`BenchTask`], known by its name in the
//! task file. A *judged* task has no hidden checks to decide it, so a model grades the work.
//!
//! [`Comparison::run`] takes these steps:
//!
//! 1. [`schedule`] lists the runs of the [`tasks`]. Those that the [`Journal`] already holds are skipped, so the same
//!    command resumes a comparison that stopped.
//! 2. The user agrees to the estimated cost. Then [`acceptance`] tries each task without an agent, to see that its
//!    checks can tell good work from bad.
//! 3. Each run gets a fresh [`copy`] of the task's files, with the original's [`dependencies`] linked in. [`attempt`]
//!    runs the agent there, and has the work graded by the task's checks, or else by the [`grader`]. The
//!    [`journal`] stores each result at once.
//! 4. [`analysis`] compares the arms, with 95% bounds from [`interval`], and decides what may be claimed. [`results`]
//!    shows that.

pub mod acceptance;
mod analysis;
mod attempt;
mod copy;
mod dependencies;
mod grader;
mod interval;
mod journal;
mod results;
mod schedule;
pub mod tasks;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream};

use self::acceptance::TaskSoundness;
pub use self::attempt::AttemptRunner;
pub use self::journal::Journal;
use self::results::{ComparisonDesign, EarlyEnd};
pub use self::results::{ComparisonResults, LatestComparison};
use self::schedule::{Arm, ScheduledRun};
use self::tasks::BenchTask;
pub use crate::bench::published::PIN_TO_BEAT;
use crate::bench::replay::settings::resolved;
use crate::platform::console::{self, ProgressDisplay};
use crate::platform::foreground::Signals;
use crate::platform::text::{counted, printable, shortened};
use crate::report::render::sheet::Sheet;
use crate::routing::policy::Planner;
use crate::row;
use crate::terms::{Cost, Pair, Usd};
use crate::verification::checks::CheckRun;

/// The number of calls that the estimate assumes for a task with no logged calls to go by.
const CALLS_IN_A_SMALL_TASK: u64 = 8;

/// A comparison that is ready to run: its tasks, its arms and its limits.
pub struct Comparison<'a> {
    pub attempts: AttemptRunner<'a>,
    pub tasks: &'a [BenchTask],
    /// The pair of each pinned arm, the reference arm first. The routed arm is always there besides.
    pub pinned: Vec<Pair>,
    /// The planners to try, each as a further routed arm.
    pub planners: Vec<Planner>,
    /// The user's own pair. Each arm with a planner is also held against it.
    pub host: Pair,
    /// The one of [`Self::pinned`] that is the [pin to beat](PIN_TO_BEAT), if that could be an arm. Routing is also
    /// held against it.
    pub pin_to_beat: Option<Pair>,
    /// The dearest pair that the routed arm can use, at which that arm's cost is estimated.
    pub dearest: Pair,
    /// The judge in a routed run's own verification, for the estimate.
    pub judge: Option<Pair>,
    /// Whether routed runs ask Jev. If so, the user is told before their past requests go there.
    pub uses_jev: bool,
    /// How many times each task runs on each arm.
    pub repeats: u32,
    /// The seed of the order of runs, and of the resampling for intervals.
    pub seed: u64,
    /// How many runs may be under way at once.
    pub jobs: NonZeroUsize,
    /// The spend at which no further run starts, if the user gave one.
    pub budget: Option<Usd>,
    /// Whether the user has agreed to the cost in advance, with `--yes`.
    pub agreed: bool,
}

/// How each task's checks went before any work, by the task's name. Only a judged task has any here.
type ChecksAtStart<'a> = HashMap<&'a str, Vec<CheckRun>>;

impl Comparison<'_> {
    /// Makes the runs that the journal lacks, and gives the results of all. Once anything has been paid for, there are
    /// results, whatever stopped the rest.
    pub async fn run(&self, mut journal: Journal) -> Result<ComparisonResults> {
        let mut schedule = schedule::shuffled(self.tasks, self.arms(), self.repeats, self.seed);
        schedule.retain(|scheduled| !journal.entries.left_out.contains_key(&scheduled.task.id));
        let is_made = |scheduled: &&ScheduledRun<'_>| journal.entries.runs.iter().any(|run| run.key == scheduled.key);
        let mut remaining: Vec<_> = schedule.iter().filter(|scheduled| !is_made(scheduled)).collect();
        self.account_for_interrupted(&mut journal)?;
        let mut early_end = None;
        if !remaining.is_empty() {
            journal.ensure_same_grading()?;
            let budget = self.budget.or(self.default_budget(&schedule));
            self.confirm(&remaining, schedule.len(), budget)?;
            let mut signals = Signals::catch()?;
            let at_start = signals.unless_stopped(self.try_tasks(&remaining)).await?;
            let left_out = self.ungradable_tasks(&at_start, &journal)?;
            remaining.retain(|scheduled| !left_out.contains_key(&scheduled.task.id));
            journal.update(|entries| {
                entries.tasks = self.tasks.iter().map(|task| task.id.clone()).collect();
                entries.left_out.extend(left_out);
            })?;
            let work = async { Ok(self.make_all(&remaining, &at_start, budget, &mut journal).await) };
            early_end = signals.unless_stopped(work).await.unwrap_or_else(|error| Some(EarlyEnd::Fault(error)));
            if let Err(error) = self.account_for_interrupted(&mut journal) {
                early_end.get_or_insert(EarlyEnd::Fault(error));
            }
        }
        let design = ComparisonDesign {
            pinned: &self.pinned,
            planners: &self.planners,
            host: &self.host,
            pin_to_beat: self.pin_to_beat.as_ref(),
            planned_runs: schedule
                .iter()
                .filter(|scheduled| !journal.entries.left_out.contains_key(&scheduled.task.id))
                .count(),
            seed: self.seed,
            is_judged: self.tasks.iter().any(|task| task.judged),
        };
        let results = ComparisonResults::new(&design, journal.entries, early_end);
        if results.finished
            && !remaining.is_empty()
            && let Err(error) = results.keep_as_latest(&self.attempts.runner.home)
        {
            console::say(format!("`route-codex status` will not show this result: {error:#}"));
        }
        Ok(results)
    }

    /// Every arm: the pinned ones, the routed one, and those with a planner.
    fn arms(&self) -> Vec<Arm<'_>> {
        let pinned = self.pinned.iter().map(Arm::Pinned);
        pinned.chain([Arm::Routed]).chain(self.planners.iter().map(Arm::WithPlanner)).collect()
    }

    /// A rough cost for one run, with its judges: by the tokens that the task took in the user's past, or else as a
    /// small task.
    fn estimate(&self, ScheduledRun { task, arm, .. }: &ScheduledRun<'_>) -> Cost {
        let AttemptRunner { runner, grading_pair, .. } = &self.attempts;
        let pair = match *arm {
            Arm::Pinned(pair) => pair,
            Arm::Routed => &self.dearest,
            Arm::WithPlanner(Planner::Named(pair)) => &resolved(pair),
            Arm::WithPlanner(_) => &self.host,
        };
        let mut cost = match &task.logged_calls[..] {
            [] => runner.rough_cost(pair, CALLS_IN_A_SMALL_TASK),
            calls => calls.iter().map(|usage| runner.prices.cost(&pair.model, None, usage)).sum(),
        };
        if let Some(judge) = &self.judge
            && arm.pin().is_none()
        {
            cost += runner.rough_cost(judge, 1);
        }
        if task.judged {
            cost += runner.rough_cost(grading_pair, 1);
        }
        cost
    }

    /// The budget when the user gave none: twice the estimate if that goes by what the tasks really took, and otherwise
    /// no limit.
    fn default_budget(&self, schedule: &[ScheduledRun<'_>]) -> Option<Usd> {
        let estimate: Cost = schedule.iter().map(|scheduled| self.estimate(scheduled)).sum();
        self.is_from_logs().then(|| estimate.cost_at_least_usd.times(2))
    }

    /// Whether the tasks are the user's past requests, whose real token counts are known.
    fn is_from_logs(&self) -> bool {
        self.tasks.iter().any(|task| !task.logged_calls.is_empty())
    }

    /// Shows what the remaining runs may cost, and fails unless the user agrees.
    fn confirm(&self, remaining: &[&ScheduledRun<'_>], scheduled: usize, budget: Option<Usd>) -> Result<()> {
        let estimate = |wanted: &dyn Fn(&BenchTask) -> bool| -> Cost {
            remaining.iter().filter(|scheduled| wanted(scheduled.task)).map(|scheduled| self.estimate(scheduled)).sum()
        };
        let mut what = format!(
            "{} of {} to go: roughly {} at list price",
            remaining.len(),
            counted(scheduled, "run"),
            estimate(&|_| true)
        );
        if self.is_from_logs() {
            let row = |task: &BenchTask| {
                let project = task.original().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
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
            if self.uses_jev {
                what += ".\nThese requests will go to Jev";
            }
        } else {
            what += " if the tasks are small, and far more if not";
        }
        what += &budget.map_or(".\n--budget sets a limit.".into(), |budget| {
            format!(".\nNo run starts once {budget} is spent; --budget changes that.")
        });
        console::confirm_spending(what, self.agreed)
    }

    /// Tries each task without an agent, before anything is paid for, and fails if one cannot be run or solved. Gives
    /// how the checks of each judged task go before the work.
    async fn try_tasks<'t>(&self, remaining: &[&ScheduledRun<'t>]) -> Result<ChecksAtStart<'t>> {
        let acceptance = self.attempts.acceptance;
        let mut at_start = HashMap::new();
        let progress = ProgressDisplay::spinner();
        for ScheduledRun { task, .. } in remaining {
            if at_start.contains_key(task.id.as_str()) {
                continue;
            }
            progress.show(format!("trying the task {} without an agent", task.id));
            let mut checks = Vec::new();
            if task.judged {
                checks = acceptance.run_checks(&acceptance.prepare(task).await?).await?;
            } else {
                match acceptance.examine(task).await {
                    TaskSoundness::Sound | TaskSoundness::NoReference | TaskSoundness::Judged => {}
                    soundness @ TaskSoundness::PassesUntouched => {
                        console::say(format!("the task {:?} {soundness}", task.id))
                    }
                    soundness => bail!("no run was started, because the task {:?} {soundness}", task.id),
                }
            }
            at_start.insert(task.id.as_str(), checks);
        }
        Ok(at_start)
    }

    /// Finds the judged tasks whose tests do not start, tells the user, and gives the reason for leaving each out. A
    /// task that has been graded before stays in. It fails if no task would be left.
    fn ungradable_tasks(&self, at_start: &ChecksAtStart<'_>, journal: &Journal) -> Result<BTreeMap<String, String>> {
        let is_new = |id: &str| journal.entries.runs.iter().all(|run| run.key.task_name != id);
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

    /// Makes the runs, [`Self::jobs`] at a time, and says why it stopped early if it did. After a fault, or once the
    /// budget is spent, no run starts, and those under way go on to their end.
    async fn make_all(
        &self,
        remaining: &[&ScheduledRun<'_>],
        at_start: &ChecksAtStart<'_>,
        budget: Option<Usd>,
        journal: &mut Journal,
    ) -> Option<EarlyEnd> {
        let journal = RefCell::new(journal);
        let early_end = RefCell::new(None);
        let progress = ProgressDisplay::steps(remaining.len());
        let make = async |scheduled: &&ScheduledRun<'_>| {
            let spent = journal.borrow().entries.spent();
            if let Some(budget) = budget
                && spent.cost_at_least_usd >= budget
            {
                early_end.borrow_mut().get_or_insert(EarlyEnd::Budget(budget));
            }
            if early_end.borrow().is_some() {
                return;
            }
            progress.show(format!("{} on {}; {spent} spent", scheduled.key.task_name, scheduled.key.arm));
            match self.make_one(scheduled, &at_start[scheduled.task.id.as_str()], &journal).await {
                Ok(()) => progress.advance(),
                Err(error) => *early_end.borrow_mut() = Some(EarlyEnd::Fault(error)),
            }
        };
        stream::iter(remaining).for_each_concurrent(self.jobs.get(), &make).await;
        early_end.into_inner()
    }

    /// Makes one run in a fresh copy. The journal lists the run as under way until it has the result.
    async fn make_one(
        &self,
        scheduled: &ScheduledRun<'_>,
        at_start: &[CheckRun],
        journal: &RefCell<&mut Journal>,
    ) -> Result<()> {
        let copy = self.attempts.acceptance.prepare(scheduled.task).await?;
        journal.borrow_mut().update(|entries| entries.under_way.push(copy.private_folder().into()))?;
        let result = self.attempts.make(&copy, scheduled, at_start).await?;
        journal.borrow_mut().update(|entries| {
            entries.runs.push(result);
            entries.under_way.retain(|folder| folder != copy.private_folder());
        })
    }

    /// Accounts for the runs that were begun and have no result. Their cost counts in what was spent, and in no arm.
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
