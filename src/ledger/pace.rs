//! Foresees whether a window of a ChatGPT plan's quota will run out before it resets, if its recent pace
//! holds.

use std::collections::{BTreeSet, VecDeque};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::quota::was_reset_between;
use crate::terms::QuotaWindow;

/// The pace is measured over the last fifth of a window's length: an hour, for a window of five hours.
const LOOKBACK_DIVISOR: i32 = 5;
/// The readings must span a thirtieth of the window's length: ten minutes, for a window of five hours.
const SHORTEST_SAMPLE_DIVISOR: i32 = 30;
/// The fewest recent readings of a window from which its pace is worked out.
const FEWEST_READINGS: usize = 5;
/// The smallest rise from which a pace is worked out. The upstream may round to whole percents.
const LEAST_RISE_PERCENT: f64 = 3.0;
/// How many readings a [`Pace`] keeps, of all windows together. The oldest give way.
const MOST_READINGS: usize = 2_000;

/// The latest readings of the plan's own windows, each with its time, from which a [`Shortfall`] is foreseen.
#[derive(Default)]
pub struct Pace(VecDeque<(Timestamp, QuotaWindow)>);

/// A window of the quota that is on course to run out before it resets.
#[derive(Serialize)]
pub struct Shortfall {
    /// The window as it was last read.
    #[serde(flatten)]
    pub window: QuotaWindow,
    /// When the window is expected to run out.
    pub at: Timestamp,
}

impl Pace {
    /// Takes in the windows that one call reported. Only the plan's own are kept, and none that is in a bucket.
    pub fn follow(&mut self, at: Timestamp, windows: &[QuotaWindow]) {
        let plans_own = windows.iter().filter(|window| window.bucket.is_none() && window.exists());
        self.0.extend(plans_own.map(|window| (at, window.clone())));
        self.0.drain(..self.0.len().saturating_sub(MOST_READINGS));
    }

    /// The window that would run out first, if any would run out before it resets.
    pub fn shortfall(&self, now: Timestamp) -> Option<Shortfall> {
        let lengths: BTreeSet<_> = self.0.iter().filter_map(|(_, window)| window.window_minutes).collect();
        lengths.into_iter().filter_map(|minutes| self.shortfall_of(minutes, now)).min_by_key(|shortfall| shortfall.at)
    }

    /// Extrapolates the window of this length in a straight line, from its recent readings since the last reset.
    fn shortfall_of(&self, minutes: u64, now: Timestamp) -> Option<Shortfall> {
        let length = SignedDuration::from_mins(u32::try_from(minutes).ok()?.into());
        let is_recent = |(at, window): &&(Timestamp, QuotaWindow)| {
            window.window_minutes == Some(minutes) && now.duration_since(*at) <= length / LOOKBACK_DIVISOR
        };
        let mut readings: Vec<_> = self.0.iter().filter(is_recent).collect();
        readings.sort_by_key(|(at, _)| *at);
        let (last_at, last) = *readings.last()?;
        readings.retain(|(_, window)| !was_reset_between(window, last));
        let (first_at, first) = *readings.first()?;
        let rise = last.used_percent - first.used_percent;
        let covers_enough_time = last_at.duration_since(*first_at) >= length / SHORTEST_SAMPLE_DIVISOR;
        if readings.len() < FEWEST_READINGS || !covers_enough_time || rise < LEAST_RISE_PERCENT {
            return None;
        }
        // The time since the last reading counts as a pause, and slows the pace.
        let seconds_left = (100.0 - last.used_percent) / rise * now.duration_since(*first_at).as_secs_f64();
        let at = now.checked_add(SignedDuration::try_from_secs_f64(seconds_left).ok()?).ok()?;
        (seconds_left > 0.0 && at < last.reset_time()?).then(|| Shortfall { window: last.clone(), at })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In how many minutes a five-hour window runs out, after readings five minutes apart.
    fn minutes_left(used: &[f64], resets_in: i64) -> Option<i64> {
        let minute = |count: i64| Timestamp::from_second(count * 60).unwrap();
        let now = 5 * (used.len() as i64 - 1);
        let mut pace = Pace::default();
        for (step, &used_percent) in (0..).zip(used) {
            let reset_at = Some((now + resets_in) * 60);
            pace.follow(
                minute(step * 5),
                &[QuotaWindow { bucket: None, used_percent, window_minutes: Some(300), reset_at }],
            );
        }
        Some(pace.shortfall(minute(now))?.at.duration_since(minute(now)).as_mins())
    }

    #[test]
    fn a_shortfall_is_foretold_only_from_enough_readings_of_one_period() {
        assert_eq!(minutes_left(&[40.0, 45.0, 50.0, 55.0, 60.0], 120), Some(40));
        assert_eq!(minutes_left(&[40.0, 45.0, 50.0, 55.0, 60.0], 30), None, "it resets first");
        assert_eq!(minutes_left(&[40.0, 50.0, 60.0], 120), None, "too few");
        assert_eq!(minutes_left(&[97.0, 97.0, 97.0, 97.0, 98.0], 120), None, "too slight a rise");
        assert_eq!(minutes_left(&[80.0, 90.0, 99.0, 10.0, 60.0], 120), None, "it has reset");
    }
}
