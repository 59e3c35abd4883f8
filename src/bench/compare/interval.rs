//! Computes 95% intervals in which a task is one trial, however often it was repeated. It is pure.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

/// The chance of missing the truth on each side.
const TAIL: f64 = 0.025;
const RESAMPLES: usize = 4_000;
/// The least factor by which the imagined task of [`Interval::of_cost_ratio`] is dearer on one arm.
const UNSEEN_RATIO: f64 = 2.0;

/// An observed value, and the ends of its 95% interval. For a rate, `mean` is a mean over tasks. For a cost, it is a
/// ratio of totals.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Interval {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

/// The least and the most that some runs can have cost, in dollars.
#[derive(Clone, Copy)]
pub struct CostBounds {
    pub least: f64,
    pub most: f64,
}

impl Interval {
    /// The exact interval of a pass rate, from the share of each task's runs that passed. `None` if there are no tasks.
    pub fn of_rate(shares: &[f64]) -> Option<Self> {
        clopper_pearson(shares, TAIL)
    }

    /// The interval of a difference in pass rates, from each task's difference in the share of runs that passed.
    ///
    /// Gains and losses are bounded apart, each with half of the risk. Resampling would not do, because it cannot draw
    /// a loss that has not been seen yet.
    pub fn of_rate_difference(differences: &[f64]) -> Option<Self> {
        let towards = |sign: f64| {
            let parts: Vec<f64> = differences.iter().map(|difference| (sign * difference).max(0.0)).collect();
            clopper_pearson(&parts, TAIL / 2.0)
        };
        let gains = towards(1.0)?;
        let losses = towards(-1.0)?;
        Some(Self { mean: gains.mean - losses.mean, low: gains.low - losses.high, high: gains.high - losses.low })
    }

    /// The interval of the ratio of one arm's whole cost to another's, from each task's two costs. `None` if there are
    /// no tasks, or some task has no known cost above zero.
    ///
    /// A plain bootstrap is too narrow with few tasks, because it cannot draw one worse than those seen. So each end
    /// comes from a Bayesian bootstrap with one imagined task added. That task is of average size, and its ratio is the
    /// most extreme seen in that direction, or [`UNSEEN_RATIO`] if that is more. This is Gaffke's bound, with the
    /// imagined task standing in for the largest possible value.
    pub fn of_cost_ratio(tasks: &[[CostBounds; 2]], seed: u64) -> Option<Self> {
        let total = |side: usize| tasks.iter().map(|costs| costs[side].least).sum::<f64>();
        if tasks.is_empty() || tasks.iter().flatten().any(|cost| cost.least <= 0.0) {
            return None;
        }
        // This gives the upper end for the cost of side `over` divided by that of side `under`, each 0 or 1. With the
        // sides swapped, its inverse is the lower end.
        let highest = |over: usize, under: usize| {
            let mut parts: Vec<(f64, f64)> = tasks.iter().map(|costs| (costs[over].most, costs[under].least)).collect();
            let worst = parts.iter().map(|(above, below)| above / below).fold(UNSEEN_RATIO, f64::max);
            let usual = total(1) / tasks.len() as f64;
            // At either end, the imagined task has the usual cost on side 1.
            parts.push(if under == 1 { (usual * worst, usual) } else { (usual, usual / worst) });
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let mut resample = || {
                let (mut numerator, mut denominator) = (0.0, 0.0);
                for (above, below) in &parts {
                    // Exponential weights are Dirichlet weights but for their scale, which the ratio cancels.
                    let weight = -(1.0 - random.random::<f64>()).ln();
                    numerator += above * weight;
                    denominator += below * weight;
                }
                numerator / denominator
            };
            let mut ratios: Vec<f64> = (0..RESAMPLES).map(|_| resample()).collect();
            *ratios.select_nth_unstable_by((RESAMPLES as f64 * (1.0 - TAIL)) as usize, f64::total_cmp).1
        };
        Some(Self { mean: total(0) / total(1), low: 1.0 / highest(1, 0), high: highest(0, 1) })
    }

    /// Converts the interval to other units. `scale` must keep the order of its arguments.
    pub fn map(self, scale: impl Fn(f64) -> f64) -> Self {
        Self { mean: scale(self.mean), low: scale(self.low), high: scale(self.high) }
    }
}

/// The mean of some values. `None` if any value is unknown, or there are none.
pub fn mean(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    let values: Vec<f64> = values.collect::<Option<_>>()?;
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// The exact binomial interval for the mean of `shares`, with a risk of `tail` on each side. A sum that is no whole
/// number of tasks is rounded outwards.
fn clopper_pearson(shares: &[f64], tail: f64) -> Option<Interval> {
    // Rounding up must not turn three thirds of a task into more than one.
    const ROUNDING_ERROR: f64 = 1e-9;
    let mean = mean(shares.iter().copied().map(Some))?;
    let trials = shares.len();
    let high = |rate: f64| highest_rate((rate * trials as f64 - ROUNDING_ERROR).ceil() as usize, trials, tail);
    Some(Interval { mean, low: 1.0 - high(1.0 - mean), high: high(mean) })
}

/// Finds by bisection the rate at which there is just this `chance` of so few successes.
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

/// The binomial chance of at most so many successes. It is worked out in logarithms, since the first terms underflow
/// when there are many trials.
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
        assert!(low(85) < -0.05, "85 tasks cannot rule out a fall of 5 points");
        assert!(low(86) > -0.05, "86 tasks can rule out a fall of 5 points");
    }

    /// Tasks differ in size as in real logs. Routing makes most cheaper, and some dearer by a takeover.
    #[test]
    fn the_interval_for_a_ratio_of_costs_covers_the_truth_at_small_sizes() {
        const COMPARISONS: u64 = 200;
        let mut random = ChaCha8Rng::seed_from_u64(1);
        // Each draw is a log-normal factor with a mean of one, and a uniform number.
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
                        .map(|cost| CostBounds { least: cost, most: cost })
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
            let costs = [CostBounds { least: 1.0, most }, CostBounds { least: 2.0, most: 2.0 }];
            Interval::of_cost_ratio(&vec![costs; tasks], 1).unwrap()
        };
        assert!(interval(6, 1.0).high > 1.0, "6 tasks at half the cost leave room for a loss");
        assert!(interval(24, 1.0).high < 0.75, "24 tasks narrow the interval");
        assert_eq!(interval(24, 1.0).mean, 0.5);
        assert!(interval(24, 1.5).high > 0.85, "a cost that may be higher widens the interval");
    }
}
