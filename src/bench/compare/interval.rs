//! 95% intervals in which a task is one trial, however often it was repeated. Pure.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

/// The chance of missing the truth on each side.
const TAIL: f64 = 0.025;
const RESAMPLES: usize = 4_000;
const UNSEEN_RATIO: f64 = 2.0;

/// The least and the most that some runs can have cost, in dollars.
#[derive(Clone, Copy)]
pub struct CostRange {
    pub least: f64,
    pub most: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Interval {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// The interval of a pass rate, from the share of each task's runs that passed.
    pub fn of_rate(shares: &[f64]) -> Option<Self> {
        clopper_pearson(shares, TAIL)
    }

    /// From each task's difference in that share. Gains and losses are bounded apart, each with half of the risk.
    /// Resampling would not do: it cannot draw a loss that has not been seen yet.
    pub fn of_rate_difference(differences: &[f64]) -> Option<Self> {
        let towards = |sign: f64| {
            let parts: Vec<f64> = differences.iter().map(|difference| (sign * difference).max(0.0)).collect();
            clopper_pearson(&parts, TAIL / 2.0)
        };
        let gains = towards(1.0)?;
        let losses = towards(-1.0)?;
        Some(Self { mean: gains.mean - losses.mean, low: gains.low - losses.high, high: gains.high - losses.low })
    }

    /// Of one arm's whole cost to another's, from each task's two costs.
    ///
    /// A plain bootstrap is too narrow with few tasks, because it cannot draw one worse than those seen. So this is a
    /// Bayesian bootstrap with one task more, of average size, which is as bad as any seen and at least a factor of
    /// two: Gaffke's bound, with that as the end of the range.
    pub fn of_cost_ratio(tasks: &[[CostRange; 2]], seed: u64) -> Option<Self> {
        let total = |side: usize| tasks.iter().map(|costs| costs[side].least).sum::<f64>();
        if tasks.is_empty() || tasks.iter().flatten().any(|cost| cost.least <= 0.0) {
            return None;
        }
        // An upper bound on one ratio is a lower bound on its inverse.
        let highest = |over: usize, under: usize| {
            let mut parts: Vec<(f64, f64)> = tasks.iter().map(|costs| (costs[over].most, costs[under].least)).collect();
            let worst = parts.iter().map(|(over, under)| over / under).fold(UNSEEN_RATIO, f64::max);
            let usual = total(1) / tasks.len() as f64;
            parts.push(if under == 1 { (usual * worst, usual) } else { (usual, usual / worst) });
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let mut resample = || {
                let weighted = parts.iter().map(|part| (part, -(1.0 - random.random::<f64>()).ln()));
                let (over, under) = weighted
                    .fold((0.0, 0.0), |sums, (part, weight)| (sums.0 + part.0 * weight, sums.1 + part.1 * weight));
                over / under
            };
            let mut ratios: Vec<f64> = (0..RESAMPLES).map(|_| resample()).collect();
            *ratios.select_nth_unstable_by((RESAMPLES as f64 * (1.0 - TAIL)) as usize, f64::total_cmp).1
        };
        Some(Self { mean: total(0) / total(1), low: 1.0 / highest(1, 0), high: highest(0, 1) })
    }

    pub fn map(self, scale: impl Fn(f64) -> f64) -> Self {
        Self { mean: scale(self.mean), low: scale(self.low), high: scale(self.high) }
    }
}

/// `None` if any value is unknown, or there are none.
pub fn mean(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    let values: Vec<f64> = values.collect::<Option<_>>()?;
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// A sum that is no whole number of tasks is rounded outwards.
fn clopper_pearson(shares: &[f64], tail: f64) -> Option<Interval> {
    // So that three thirds are one task.
    const ROUNDING_ERROR: f64 = 1e-9;
    let mean = mean(shares.iter().copied().map(Some))?;
    let trials = shares.len();
    let high = |rate: f64| highest_rate((rate * trials as f64 - ROUNDING_ERROR).ceil() as usize, trials, tail);
    Some(Interval { mean, low: 1.0 - high(1.0 - mean), high: high(mean) })
}

/// The rate at which so few successes have just this chance, by bisection.
fn highest_rate(successes: usize, trials: usize, chance: f64) -> f64 {
    if successes >= trials {
        return 1.0;
    }
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..50 {
        let middle = f64::midpoint(low, high);
        if chance_of_at_most(successes, trials, middle) > chance {
            low = middle;
        } else {
            high = middle;
        }
    }
    high
}

/// In logarithms, since the first terms underflow when there are many trials.
fn chance_of_at_most(successes: usize, trials: usize, rate: f64) -> f64 {
    let log_odds = (rate / (1.0 - rate)).ln();
    let mut log_term = trials as f64 * (1.0 - rate).ln();
    let mut sum = log_term.exp();
    for count in 1..=successes {
        log_term += ((trials - count + 1) as f64 / count as f64).ln() + log_odds;
        sum += log_term.exp();
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(interval: Option<Interval>) -> String {
        format!("{:.4} {:.4}", interval.unwrap().low, interval.unwrap().high)
    }

    #[test]
    fn a_rate_has_the_textbook_exact_interval() {
        for (passed, tasks, expected) in [
            (6, 6, "0.5407 1.0000"),
            (0, 10, "0.0000 0.3085"),
            (5, 10, "0.1871 0.8129"),
            (1, 20, "0.0013 0.2487"),
            (500, 1000, "0.4685 0.5315"),
        ] {
            let shares: Vec<f64> = (0..tasks).map(|task| f64::from(task < passed)).collect();
            assert_eq!(ends(Interval::of_rate(&shares)), expected, "{passed} of {tasks}");
        }
        assert_eq!(ends(Interval::of_rate(&[0.55; 10])), "0.1871 0.8784", "from five of ten, to six of ten");
    }

    #[test]
    fn equal_results_leave_room_for_a_loss() {
        assert_eq!(ends(Interval::of_rate_difference(&[0.0; 6])), "-0.5183 0.5183");
        let low = |tasks| Interval::of_rate_difference(&vec![0.0; tasks]).unwrap().low;
        assert!(low(85) < -0.05 && low(86) > -0.05);
    }

    /// Tasks differ in size as in real logs. Routing makes most cheaper, and some dearer by a takeover.
    #[test]
    fn the_interval_for_a_ratio_of_costs_covers_the_truth_at_small_sizes() {
        const COMPARISONS: u64 = 200;
        let mut random = ChaCha8Rng::seed_from_u64(1);
        // Log-normal, with a mean of one.
        let mut spread = |sigma: f64| {
            let normal = (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0;
            ((sigma * normal - sigma * sigma / 2.0).exp(), random.random::<f64>())
        };
        for (tasks, usual, dearer, share_dearer) in [(6, 1.0, 1.0, 0.0), (6, 0.3, 1.8, 0.2), (12, 0.3, 1.8, 0.2)] {
            let truth = usual * (1.0 - share_dearer) + dearer * share_dearer;
            let mut covers = |seed: &u64| {
                let task = |_| {
                    let (size, chance) = spread(1.0);
                    let ratio = if chance < share_dearer { dearer } else { usual };
                    [size * ratio * spread(0.3).0, size * spread(0.3).0]
                        .map(|cost| CostRange { least: cost, most: cost })
                };
                let interval = Interval::of_cost_ratio(&(0..tasks).map(task).collect::<Vec<_>>(), *seed).unwrap();
                (interval.low..=interval.high).contains(&truth)
            };
            let covered = (0..COMPARISONS).filter(|seed| covers(seed)).count() as f64 / COMPARISONS as f64;
            assert!(covered >= 0.95, "{covered} at {tasks} tasks, with a true ratio of {truth}");
        }
    }

    #[test]
    fn what_is_unknown_widens_the_interval_and_more_tasks_narrow_it() {
        let interval = |tasks, most| {
            let costs = [CostRange { least: 1.0, most }, CostRange { least: 2.0, most: 2.0 }];
            Interval::of_cost_ratio(&vec![costs; tasks], 1).unwrap()
        };
        assert!(interval(6, 1.0).high > 1.0 && interval(24, 1.0).high < 0.75 && interval(24, 1.0).mean == 0.5);
        assert!(interval(24, 1.5).high > 0.85);
    }
}
