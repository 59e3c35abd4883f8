//! The analysis turns runs into paired differences between arms, and decides what may be claimed. It is pure.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::interval::{CostBounds, Interval, mean};
use super::journal::{RunFailure, RunResult};
use super::schedule::{PLANNER_PREFIX, ROUTED};
use crate::terms::{Cost, Usd};

/// The fewest tasks from which anything is concluded. With fewer, even one arm winning on every task could be chance,
/// at the 5% level.
pub const LEAST_TASKS: usize = 6;
/// The largest fall in the pass rate at which quality is still said to hold.
const QUALITY_MARGIN: f64 = 0.05;

/// The passes, failures and cost of one arm, over all its runs.
#[derive(Serialize)]
pub struct ArmSummary {
    pub name: String,
    pub runs: usize,
    pub passed: usize,
    /// The share of runs that passed, as a mean over tasks.
    pub pass_rate: Option<Interval>,
    /// How many runs failed in each way.
    pub failures: BTreeMap<RunFailure, usize>,
    #[serde(flatten)]
    pub cost: Cost,
    /// The mean share of a run's first input that was cached. `None` if that is unknown for any run.
    pub first_call_cache_hit: Option<f64>,
}

/// One arm held against another, on the tasks that both have run.
#[derive(Serialize)]
pub struct Contrast {
    pub arm: String,
    pub against: String,
    /// The number of tasks that both arms have run.
    pub tasks: usize,
    /// This arm's pass rate less the other's, as a mean over tasks.
    pub pass_rate_difference: Option<Interval>,
    /// The ratio of this arm's whole cost to the other's.
    pub cost_ratio: Option<Interval>,
    /// The difference that [`Self::cost_ratio`] makes in dollars a run, for tasks of this size.
    pub cost_difference_usd: Option<Interval>,
    /// The mean difference in cost, as a share of the other arm's cost. Below zero, this arm is the cheaper.
    pub relative_cost_difference: Option<f64>,
    pub conclusion: Conclusion,
    /// The reason for the conclusion, as a clause for the user.
    pub why: &'static str,
}

/// What a [`Contrast`] allows us to claim. Only a finished comparison of at least [`LEAST_TASKS`] tasks, whose arms ran
/// as assigned and at known costs, can show a saving or a loss.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Conclusion {
    /// The cost ratio's interval is below 1, the pass rate is shown to fall by no more than [`QUALITY_MARGIN`], and
    /// both arms passed at least [`LEAST_TASKS`] of the same tasks.
    Saving,
    /// The cost ratio's interval is above 1, and the arm did not pass more often.
    Loss,
    Inconclusive,
}

impl ArmSummary {
    /// Sums up the runs of the arm called `name`.
    pub fn of(name: &str, all: &[RunResult]) -> Self {
        let runs: Vec<&RunResult> = all.iter().filter(|run| run.key.arm == name).collect();
        let mut failures = BTreeMap::new();
        for failure in runs.iter().filter_map(|run| run.failure) {
            *failures.entry(failure).or_default() += 1;
        }
        let tasks: BTreeSet<&str> = runs.iter().map(|run| run.key.task_name.as_str()).collect();
        let share_passed = |task| mean(runs.iter().filter(|run| run.key.task_name == task).map(|run| score(run)));
        let shares: Vec<f64> = tasks.into_iter().filter_map(share_passed).collect();
        Self {
            name: name.to_owned(),
            runs: runs.len(),
            passed: runs.iter().filter(|run| run.failure.is_none()).count(),
            pass_rate: Interval::of_rate(&shares),
            failures,
            cost: runs.iter().map(|run| run.cost).sum(),
            first_call_cache_hit: mean(runs.iter().map(|run| run.first_call_cache_hit)),
        }
    }
}

impl Contrast {
    /// Holds the arm called `arm` against the one called `against`. `seed` makes the interval of the cost repeatable.
    pub fn of(arm: &str, against: &str, all: &[RunResult], is_finished: bool, seed: u64) -> Self {
        // Each task's runs on the two arms: first on `arm`, and then on `against`.
        let mut by_task: BTreeMap<&str, [Vec<&RunResult>; 2]> = BTreeMap::new();
        for run in all {
            if let Some(side) = [arm, against].iter().position(|name| *name == run.key.arm) {
                by_task.entry(&run.key.task_name).or_default()[side].push(run);
            }
        }
        by_task.retain(|_, sides| sides.iter().all(|runs| !runs.is_empty()));
        let difference = |sides: &[Vec<&RunResult>; 2]| {
            let [ours, theirs] = sides.each_ref().map(|runs| mean(runs.iter().map(|run| score(run))));
            Some(ours? - theirs?)
        };
        let quality = Interval::of_rate_difference(&by_task.values().filter_map(difference).collect::<Vec<_>>());
        let costs: Vec<[CostBounds; 2]> =
            by_task.values().map(|sides| sides.each_ref().map(|runs| mean_cost(runs))).collect();
        let ratio = Interval::of_cost_ratio(&costs, seed);
        let usual_cost = mean(costs.iter().map(|[_, theirs]| Some(theirs.least)));
        let cost = ratio.zip(usual_cost).map(|(ratio, usual)| ratio.map(|times| (times - 1.0) * usual));
        let runs = || by_task.values().flatten().flatten();
        let solved_by_both = by_task
            .values()
            .filter(|sides| sides.iter().all(|runs| runs.iter().any(|run| run.failure.is_none())))
            .count();
        let is_a_routed_arm = arm == ROUTED || arm.starts_with(PLANNER_PREFIX);
        let was_never_routed = is_a_routed_arm && runs().all(|run| run.routed_calls == 0);

        let unsure = |why| (Conclusion::Inconclusive, why);
        let (conclusion, why) = match (quality, cost) {
            _ if !is_finished => unsure("the comparison is not finished"),
            _ if by_task.len() < LEAST_TASKS => unsure("there are fewer than six tasks"),
            _ if was_never_routed || runs().any(|run| !run.as_assigned) => {
                unsure("an arm did not run on the models that it stands for")
            }
            (None, _) | (_, None) => unsure("the cost of some run is unknown"),
            (Some(quality), Some(cost)) if cost.low > 0.0 && quality.mean > 0.0 => {
                unsure("it costs more, but also passed more often")
            }
            (_, Some(cost)) if cost.low > 0.0 => (Conclusion::Loss, "it costs more, and did not pass more often"),
            (Some(quality), _) if quality.mean < -QUALITY_MARGIN => unsure("it passed less often, so no saving counts"),
            (Some(quality), Some(cost)) if quality.low < -QUALITY_MARGIN && cost.high < 0.0 => {
                unsure("it costs less, but quality is not shown to hold")
            }
            _ if solved_by_both < LEAST_TASKS => {
                unsure("fewer than six tasks were passed by both arms, so quality is not shown to hold")
            }
            (_, Some(cost)) if cost.high < 0.0 => {
                (Conclusion::Saving, "it costs less, and its quality holds on these tasks")
            }
            _ => unsure("the difference in cost could be chance"),
        };
        Self {
            arm: arm.to_owned(),
            against: against.to_owned(),
            tasks: by_task.len(),
            pass_rate_difference: quality,
            cost_ratio: ratio,
            cost_difference_usd: cost,
            relative_cost_difference: ratio.map(|ratio| ratio.mean - 1.0),
            conclusion,
            why,
        }
    }
}

/// The least and the most that one of these runs cost on average.
fn mean_cost(runs: &[&RunResult]) -> CostBounds {
    let each = |total: Usd| total.approximate() / runs.len() as f64;
    CostBounds {
        least: each(runs.iter().map(|run| run.cost.cost_at_least_usd).sum()),
        most: each(runs.iter().map(|run| run.cost_at_most_usd).sum()),
    }
}

/// Scores a pass as 1 and a failure as 0, in the form that [`mean`] takes.
fn score(run: &RunResult) -> Option<f64> {
    Some(f64::from(run.failure.is_none()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::compare::schedule::RunKey;

    /// Whether a run passed, and its cents.
    type PassAndCents = (bool, Option<i64>);
    const CHEAP: PassAndCents = (true, Some(5));
    const USUAL: PassAndCents = (true, Some(10));

    /// Makes the runs of two arms. The routed arm has one outcome for each task, and the other arm always the same.
    fn runs(routed: &[PassAndCents], fixed: PassAndCents, repeats: u32) -> Vec<RunResult> {
        let run = |task: usize, arm: &str, repeat, (passed, cents): PassAndCents| RunResult {
            key: RunKey { task_name: task.to_string(), arm: arm.into(), repeat },
            run: None,
            failure: (!passed).then_some(RunFailure::WrongResult),
            cost: cents.map(|cents| Usd(rust_decimal::Decimal::new(cents, 2))).into(),
            routed_calls: 1,
            as_assigned: true,
            cost_at_most_usd: Usd(rust_decimal::Decimal::new(cents.unwrap_or(0), 2)),
            grading: Cost::ZERO,
            first_call_cache_hit: None,
        };
        let cells = (0..repeats).flat_map(|repeat| (0..routed.len()).map(move |task| (task, repeat)));
        cells
            .flat_map(|(task, repeat)| [run(task, "routed", repeat, routed[task]), run(task, "fixed", repeat, fixed)])
            .collect()
    }

    #[test]
    fn a_saving_needs_enough_tasks_known_costs_and_quality() {
        use Conclusion::{Inconclusive, Loss, Saving};
        let cheap_but = |count, last| [vec![CHEAP; count], vec![last]].concat();
        for (routed, fixed, conclusion, why) in [
            (vec![CHEAP; 86], USUAL, Saving, "its quality holds"),
            (vec![CHEAP; 12], USUAL, Inconclusive, "quality is not shown to hold"),
            (cheap_but(85, (false, Some(5))), USUAL, Inconclusive, "quality is not shown to hold"),
            (cheap_but(5, (false, Some(5))), USUAL, Inconclusive, "it passed less often"),
            (vec![(false, Some(5)); 86], (false, Some(10)), Inconclusive, "fewer than six tasks were passed by both"),
            (vec![CHEAP; 5], USUAL, Inconclusive, "there are fewer than six tasks"),
            (cheap_but(5, (true, None)), USUAL, Inconclusive, "the cost of some run is unknown"),
            (cheap_but(5, (true, Some(40))), USUAL, Inconclusive, "could be chance"),
            (vec![CHEAP; 6], USUAL, Inconclusive, "could be chance"),
            (vec![USUAL; 12], CHEAP, Loss, "it costs more"),
            (vec![USUAL; 12], (false, Some(5)), Inconclusive, "also passed more often"),
        ] {
            let found = Contrast::of("routed", "fixed", &runs(&routed, fixed, 1), true, 1);
            assert_eq!(found.conclusion, conclusion, "{why}");
            assert!(found.why.contains(why), "expected {why:?}, found {:?}", found.why);
        }
    }

    #[test]
    fn repeats_of_a_task_are_not_further_trials() {
        let lows = |repeats| {
            let runs = runs(&[CHEAP; 6], USUAL, repeats);
            let difference = Contrast::of("routed", "fixed", &runs, true, 1).pass_rate_difference;
            [ArmSummary::of("routed", &runs).pass_rate, difference].map(|interval| interval.unwrap().low)
        };
        assert_eq!(lows(1), lows(100));
    }
}
