//! Words a ChatGPT plan's quota. Other clients share the quota, so a rise is said to come "during" our work,
//! and never "by" it.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::words::local_time;
use crate::ledger::pace::Shortfall;
use crate::ledger::quota::{QuotaChange, QuotaChanges, QuotaReading};
use crate::platform::text::{counted, joined};
use crate::terms::{QuotaWindow, SignIn};

const SHARED_PLAN_NOTE: &str = "a rise includes what other clients of your plan used meanwhile";

/// A window's name, such as `5-hour`, or `codex_luna 7-day` for one in a bucket.
pub fn window_name(window: &QuotaWindow) -> String {
    let length = window.window_minutes.map_or("unnamed".into(), window_length);
    joined(window.bucket.iter().chain([&length]), " ")
}

/// A window's length in the largest unit that divides it, such as `5-hour`.
pub fn window_length(minutes: u64) -> String {
    match minutes {
        _ if minutes.is_multiple_of(1440) => format!("{}-day", minutes / 1440),
        _ if minutes.is_multiple_of(60) => format!("{}-hour", minutes / 60),
        _ => format!("{minutes}-minute"),
    }
}

/// Formats a value that is already in percent, with at most two decimal places.
pub fn percentage(value: f64) -> String {
    format!("{}%", (value * 100.0).round() / 100.0)
}

/// The use of the plan's own windows, such as `5-hour 15%, 7-day 40% used`, for the line after a turn.
pub fn in_brief(quota: &QuotaChanges) -> Option<String> {
    let windows = quota.changes().iter().map(|change| &change.after).filter(|window| window.bucket.is_none());
    let parts = joined(windows.map(|window| format!("{} {:.0}%", window_name(window), window.used_percent)), ", ");
    (!parts.is_empty()).then(|| parts + " used")
}

/// A line for each window, on how it changed during some work. `span` is the word for that work: "task" or "run".
pub fn windows(quota: &QuotaChanges, span: &str, now: Timestamp) -> Vec<String> {
    let line = |change: &QuotaChange| {
        let [before, after] = [&change.before, &change.after].map(|window| percentage(window.used_percent));
        let course = if before == after { after } else { format!("{before} → {after}") };
        let used = format!("{} window {course} used", window_name(&change.after));
        joined([Some(used), rise(change, span), reset(&change.after, now)].into_iter().flatten(), ", ")
    };
    quota.changes().iter().map(line).collect()
}

/// The lines about the quota in a run's conclusion or report. There are none for a sign-in that has no quota.
pub fn of_run(quota: &QuotaChanges, sign_in: SignIn, now: Timestamp) -> Vec<String> {
    let mut lines = windows(quota, "run", now);
    if lines.is_empty() && sign_in == SignIn::Chatgpt {
        lines.push("UNKNOWN: the upstream reported none".into());
    }
    if quota.changes().iter().any(|change| change.rise_percent.is_some_and(|rise| rise > 0.0)) {
        lines.push(SHARED_PLAN_NOTE.into());
    }
    lines
}

/// A line for each window as any run last saw it, with the reading's age. A window that has reset since is UNKNOWN.
pub fn latest(readings: &[QuotaReading], now: Timestamp) -> Vec<String> {
    let line = |QuotaReading { window, seen_at }: &QuotaReading| {
        let name = window_name(window);
        let seen = format!("{} used {}", percentage(window.used_percent), age(*seen_at, now));
        let length = window.window_minutes.map(|minutes| i64::try_from(minutes).unwrap_or(i64::MAX));
        let is_outlived = length.is_some_and(|minutes| now.duration_since(*seen_at).as_mins() >= minutes);
        if window.has_reset(now) || (window.reset_at.is_none() && is_outlived) {
            return format!("{name} window UNKNOWN: it has reset since it was {seen}");
        }
        joined([format!("{name} window {seen}")].into_iter().chain(reset(window, now)), ", ")
    };
    readings.iter().map(line).collect()
}

/// The warning that a window will run out, and when.
pub fn running_out(Shortfall { window, at }: &Shortfall, now: Timestamp) -> String {
    format!("{} quota runs out at about {}", window_name(window), clock_time(*at, now))
}

/// A local time, with its date unless that is today's.
fn clock_time(time: Timestamp, now: Timestamp) -> String {
    let [then, today] = [time, now].map(|time| time.to_zoned_datetime(TimeZone::system()));
    if then.date() == today.date() { then.strftime("%H:%M").to_string() } else { local_time(time) }
}

fn rise(change: &QuotaChange, span: &str) -> Option<String> {
    if change.was_reset {
        return Some(format!("it reset during this {span}"));
    }
    Some(format!("+{} during this {span}", percentage(change.rise_percent?)))
}

fn reset(window: &QuotaWindow, now: Timestamp) -> Option<String> {
    let when = clock_time(window.reset_time()?, now);
    Some(if window.has_reset(now) { format!("it has since reset, at {when}") } else { format!("resets {when}") })
}

fn age(seen_at: Timestamp, now: Timestamp) -> String {
    match usize::try_from(now.duration_since(seen_at).as_mins()).unwrap_or(0) {
        0 => "just now".into(),
        minutes @ 1..120 => format!("{} ago", counted(minutes, "minute")),
        minutes @ 120..2880 => format!("{} ago", counted(minutes / 60, "hour")),
        minutes => format!("{} ago", counted(minutes / 1440, "day")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::records::CallRecord;
    use crate::terms::Transport;

    fn at(minute: i64) -> Timestamp {
        Timestamp::from_second(minute * 60).unwrap()
    }

    fn window(used_percent: f64, reset_at: Option<i64>) -> QuotaWindow {
        QuotaWindow { bucket: None, used_percent, window_minutes: Some(300), reset_at }
    }

    #[test]
    fn a_turn_says_what_is_known_of_its_use() {
        let end = Timestamp::from_second(900_000).unwrap();
        for (readings, expected) in [
            (vec![window(12.0, None)], "5-hour window 12% used".to_owned()),
            (
                vec![window(90.0, None), window(3.0, None)],
                "5-hour window 90% → 3% used, it reset during this task".into(),
            ),
            (
                vec![window(12.0, None), window(13.333_333, Some(end.as_second()))],
                format!("5-hour window 12% → 13.33% used, +1.33% during this task, resets {}", local_time(end)),
            ),
        ] {
            let call = CallRecord { quota: readings, ..CallRecord::new(0, Transport::Http, at(0)) };
            assert_eq!(windows(&[&call].into_iter().collect(), "task", at(1)), [expected]);
        }
    }

    #[test]
    fn an_old_reading_has_its_age_and_does_not_outlive_its_window() {
        for (reset_at, minute, expected) in [
            (None, 0, "5-hour window 85% used just now"),
            (Some(i64::MAX), 7, "5-hour window 85% used 7 minutes ago"),
            (Some(60), 180, "5-hour window UNKNOWN: it has reset since it was 85% used 3 hours ago"),
            (None, 4_320, "5-hour window UNKNOWN: it has reset since it was 85% used 3 days ago"),
        ] {
            assert_eq!(
                latest(&[QuotaReading { window: window(85.0, reset_at), seen_at: at(0) }], at(minute)),
                [expected]
            );
        }
    }
}
