//! 95% intervals in which a task is one trial, however often it was repeated. Pure.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

/// The chance of missing the truth on each side.
const TAIL: f64 = 0.025;
const RESAMPLES: usize = 10_000;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Interval {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// From the share of each task's runs that passed.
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

    /// A percentile interval, for amounts that have no bounds.
    pub fn bootstrap(values: &[f64], seed: u64) -> Option<Self> {
        let observed = mean(values.iter().copied().map(Some))?;
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let resample = |_| mean(values.iter().map(|_| Some(values[random.random_range(0..values.len())])));
        let mut means: Vec<f64> = (0..RESAMPLES).filter_map(resample).collect();
        means.sort_by(f64::total_cmp);
        let outside = (RESAMPLES as f64 * TAIL) as usize;
        Some(Self { mean: observed, low: means[outside], high: means[RESAMPLES - 1 - outside] })
    }
}

/// How many tasks with equal results it takes to rule out a fall of more than this in the pass rate.
pub fn tasks_to_rule_out(fall: f64) -> usize {
    ((TAIL / 2.0).ln() / (1.0 - fall).ln()).ceil() as usize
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
        assert!(low(tasks_to_rule_out(0.05) - 1) < -0.05 && low(tasks_to_rule_out(0.05)) > -0.05);
    }

    /// The mean of many draws is nearly normal, so the interval has to be the textbook one.
    #[test]
    fn a_bootstrap_is_about_two_standard_errors_each_way() {
        let values: Vec<f64> = (0..100).map(f64::from).collect();
        let interval = Interval::bootstrap(&values, 7).unwrap();
        let standard_error = (9999.0_f64 / 12.0 / 100.0).sqrt();
        assert_eq!(interval.mean, 49.5);
        assert!(
            (interval.high - 49.5 - 1.96 * standard_error).abs() < 0.2
                && (49.5 - interval.low - 1.96 * standard_error).abs() < 0.2,
            "{interval:?}"
        );
    }
}
