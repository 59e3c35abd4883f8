//! From runs to paired differences, and to what may be claimed. Pure.

use std::collections::BTreeMap;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

use super::journal::{ROUTED, RunFailure, RunResult};
use crate::telemetry::report::Cost;

/// With fewer, even a difference of one sign on every task could be chance, at the 5% level.
const LEAST_TASKS: usize = 6;
/// Quality holds if the pass rate is shown to fall by no more than this.
const QUALITY_MARGIN: f64 = 0.05;
const RESAMPLES: usize = 10_000;

#[derive(Serialize)]
pub struct Arm {
    pub name: String,
    pub runs: usize,
    pub passed: usize,
    pub failures: BTreeMap<RunFailure, usize>,
    #[serde(flatten)]
    pub cost: Cost,
    pub first_call_cache_hit: Option<f64>,
}

/// One arm less the baseline, as a mean over tasks.
#[derive(Serialize)]
pub struct Contrast {
    pub arm: String,
    pub tasks: usize,
    pub pass_rate_difference: Option<Interval>,
    pub cost_difference_usd: Option<Interval>,
    /// The mean difference, as a share of the baseline's cost.
    pub relative_cost_difference: Option<f64>,
    pub conclusion: Conclusion,
    pub why: &'static str,
}

/// A 95% percentile interval, from resampling whole tasks.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Interval {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Conclusion {
    Saving,
    Loss,
    Inconclusive,
}

impl Arm {
    pub fn of(name: &str, all: &[RunResult]) -> Self {
        let runs: Vec<&RunResult> = all.iter().filter(|run| run.cell.arm == name).collect();
        let mut failures = BTreeMap::new();
        runs.iter().filter_map(|run| run.failure).for_each(|kind| *failures.entry(kind).or_default() += 1);
        Self {
            name: name.to_owned(),
            runs: runs.len(),
            passed: runs.iter().filter(|run| run.failure.is_none()).count(),
            failures,
            cost: runs.iter().map(|run| run.cost).sum(),
            first_call_cache_hit: mean(runs.iter().map(|run| run.first_call_cache_hit)),
        }
    }
}

impl Contrast {
    pub fn of(arm: &str, baseline: &str, all: &[RunResult], is_finished: bool, seed: u64) -> Self {
        let mut by_task: BTreeMap<&str, [Vec<&RunResult>; 2]> = BTreeMap::new();
        for run in all {
            if let Some(side) = [arm, baseline].iter().position(|name| *name == run.cell.arm) {
                by_task.entry(&run.cell.task).or_default()[side].push(run);
            }
        }
        by_task.retain(|_, sides| sides.iter().all(|runs| !runs.is_empty()));
        let per_task = |side: usize, measure: fn(&RunResult) -> Option<f64>| -> Option<Vec<f64>> {
            by_task.values().map(|sides| mean(sides[side].iter().map(|run| measure(run)))).collect()
        };
        let difference = |measure| {
            let differences: Vec<f64> =
                per_task(0, measure)?.iter().zip(per_task(1, measure)?).map(|(ours, theirs)| ours - theirs).collect();
            bootstrap(&differences, seed)
        };
        let price = |run: &RunResult| run.cost.cost_usd.map(|cost| cost.approximate());
        let quality = difference(|run| Some(f64::from(run.failure.is_none())));
        let cost = difference(price);
        let runs = || by_task.values().flatten().flatten();
        let solved_by_both = by_task
            .values()
            .filter(|sides| sides.iter().all(|runs| runs.iter().any(|run| run.failure.is_none())))
            .count();
        let was_never_routed = arm == ROUTED && runs().all(|run| run.routed_calls == 0);

        let unsure = |why| (Conclusion::Inconclusive, why);
        let (conclusion, why) = match (quality, cost) {
            _ if !is_finished => unsure("the comparison is not finished"),
            _ if by_task.len() < LEAST_TASKS => unsure("there are fewer than six tasks"),
            _ if was_never_routed || runs().any(|run| !run.as_assigned) => {
                unsure("an arm did not run on the models that it stands for")
            }
            (None, _) | (_, None) => unsure("the cost of some run is unknown"),
            (Some(quality), _) if quality.high < 0.0 => unsure("it passes less often, so no saving counts"),
            (Some(quality), Some(cost)) if cost.low > 0.0 && quality.low > 0.0 => {
                unsure("it costs more, but also passes more often")
            }
            (_, Some(cost)) if cost.low > 0.0 => {
                (Conclusion::Loss, "it costs more, and is not shown to pass more often")
            }
            (Some(quality), _) if quality.low < -QUALITY_MARGIN => unsure("quality is not shown to hold"),
            _ if solved_by_both < LEAST_TASKS => {
                unsure("both arms passed fewer than six tasks, so quality is not shown to hold")
            }
            (_, Some(cost)) if cost.high < 0.0 => {
                (Conclusion::Saving, "it costs less, and its quality holds on these tasks")
            }
            _ => unsure("the difference in cost could be chance"),
        };
        let usual_cost =
            per_task(1, price).and_then(|costs| mean(costs.into_iter().map(Some))).filter(|cost| *cost > 0.0);
        Self {
            arm: arm.to_owned(),
            tasks: by_task.len(),
            pass_rate_difference: quality,
            cost_difference_usd: cost,
            relative_cost_difference: cost.zip(usual_cost).map(|(difference, usual)| difference.mean / usual),
            conclusion,
            why,
        }
    }
}

/// `None` if any value is unknown, or there are none.
fn mean(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    let values: Vec<f64> = values.collect::<Option<_>>()?;
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn bootstrap(values: &[f64], seed: u64) -> Option<Interval> {
    let observed = mean(values.iter().copied().map(Some))?;
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let resample = |_| mean(values.iter().map(|_| Some(values[random.random_range(0..values.len())])));
    let mut means: Vec<f64> = (0..RESAMPLES).filter_map(resample).collect();
    means.sort_by(f64::total_cmp);
    Some(Interval { mean: observed, low: means[RESAMPLES / 40], high: means[RESAMPLES - 1 - RESAMPLES / 40] })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::compare::journal::Cell;
    use crate::terms::Usd;

    /// For each task: whether the routed arm passed and its cents. The baseline always passes, for 10.
    fn conclusion(routed: &[(bool, Option<i64>)]) -> (Conclusion, &'static str) {
        let run = |task: usize, arm: &str, (passed, cents): (bool, Option<i64>)| RunResult {
            cell: Cell { task: task.to_string(), arm: arm.into(), repeat: 0 },
            run: None,
            failure: (!passed).then_some(RunFailure::WrongResult),
            cost: cents.map(|cents| Usd(rust_decimal::Decimal::new(cents, 2))).into(),
            routed_calls: 1,
            as_assigned: true,
            has_unpriced_call: false,
            first_call_cache_hit: None,
        };
        let runs: Vec<_> = routed
            .iter()
            .enumerate()
            .flat_map(|(task, ran)| [run(task, "routed", *ran), run(task, "fixed", (true, Some(10)))])
            .collect();
        let contrast = Contrast::of("routed", "fixed", &runs, true, 1);
        (contrast.conclusion, contrast.why)
    }

    #[test]
    fn a_saving_needs_enough_tasks_known_costs_and_quality() {
        let cheap = [(true, Some(5)); 6];
        let but = |last| conclusion(&[&cheap[..5], &[last]].concat());
        assert_eq!(conclusion(&cheap).0, Conclusion::Saving);
        assert_eq!(conclusion(&[(true, Some(12)); 6]).0, Conclusion::Loss);
        assert_eq!(conclusion(&cheap[..5]), (Conclusion::Inconclusive, "there are fewer than six tasks"));
        assert_eq!(but((true, None)), (Conclusion::Inconclusive, "the cost of some run is unknown"));
        assert_eq!(but((false, Some(5))), (Conclusion::Inconclusive, "quality is not shown to hold"));
        assert_eq!(but((true, Some(40))), (Conclusion::Inconclusive, "the difference in cost could be chance"));
    }

    /// The mean of many draws is nearly normal, so the interval has to be the textbook one.
    #[test]
    fn the_interval_is_about_two_standard_errors_each_way() {
        let values: Vec<f64> = (0..100).map(f64::from).collect();
        let interval = bootstrap(&values, 7).unwrap();
        let standard_error = (9999.0_f64 / 12.0 / 100.0).sqrt();
        assert_eq!(interval.mean, 49.5);
        assert!(
            (interval.high - 49.5 - 1.96 * standard_error).abs() < 0.2
                && (49.5 - interval.low - 1.96 * standard_error).abs() < 0.2,
            "{interval:?}"
        );
    }
}
