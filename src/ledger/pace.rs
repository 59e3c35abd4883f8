//! Whether a window of a ChatGPT plan's quota will run out before it resets, if its recent pace holds.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::quota::was_reset_between;
use crate::terms::QuotaWindow;

/// The pace is that of the last fifth of a window's length: an hour, for one of five hours. It takes a sixth of that to tell.
const RECENT_SHARE: i32 = 5;
const SHORTEST_SHARE: i32 = 30;
const FEWEST_READINGS: usize = 5;
/// The upstream may round to whole percents.
const LEAST_RISE: f64 = 3.0;
const MOST_READINGS: usize = 2_000;

/// The latest readings of the plan's own windows, each with its time.
#[derive(Default)]
pub struct Pace(VecDeque<(Timestamp, QuotaWindow)>);

/// A window that is on course to run out, as it was last read.
#[derive(Serialize)]
pub struct Shortfall {
    #[serde(flatten)]
    pub window: QuotaWindow,
    pub at: Timestamp,
}

impl Pace {
    pub fn follow(&mut self, at: Timestamp, windows: &[QuotaWindow]) {
        self.0.extend(
            windows
                .iter()
                .filter(|window| window.bucket.is_none() && window.exists())
                .map(|window| (at, window.clone())),
        );
        self.0.drain(..self.0.len().saturating_sub(MOST_READINGS));
    }

    /// The window that would run out first.
    pub fn shortfall(&self, now: Timestamp) -> Option<Shortfall> {
        let lengths: std::collections::BTreeSet<_> =
            self.0.iter().filter_map(|(_, window)| window.window_minutes).collect();
        lengths.into_iter().filter_map(|minutes| self.shortfall_of(minutes, now)).min_by_key(|shortfall| shortfall.at)
    }

    fn shortfall_of(&self, minutes: u64, now: Timestamp) -> Option<Shortfall> {
        let length = SignedDuration::from_mins(u32::try_from(minutes).ok()?.into());
        let is_recent = |(at, window): &&(Timestamp, QuotaWindow)| {
            window.window_minutes == Some(minutes) && now.duration_since(*at) <= length / RECENT_SHARE
        };
        let mut readings: Vec<_> = self.0.iter().filter(is_recent).collect();
        readings.sort_by_key(|(at, _)| *at);
        let (last_at, last) = *readings.last()?;
        readings.retain(|(_, window)| !was_reset_between(window, last));
        let (first_at, first) = *readings.first()?;
        let rise = last.used_percent - first.used_percent;
        if readings.len() < FEWEST_READINGS
            || last_at.duration_since(*first_at) < length / SHORTEST_SHARE
            || rise < LEAST_RISE
        {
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
