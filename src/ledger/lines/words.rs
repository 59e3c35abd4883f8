//! The phrases that every form of report shares.

use std::fmt::Display;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::ledger::records::{CallRecord, RunRecord, TaskRecord};
use crate::platform::text::{counted, joined};
use crate::terms::{Attempt, Cause, SignIn};

pub fn known(value: Option<impl Display>) -> String {
    value.map_or_else(|| "UNKNOWN".into(), |value| value.to_string())
}

pub fn percent(share: Option<f64>) -> String {
    known(share.map(|share| format!("{:.0}%", share * 100.0)))
}

pub fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

pub fn cache_hit(call: &CallRecord) -> Option<f64> {
    ratio(call.usage.cached_tokens?, call.usage.input_tokens?)
}

pub fn duration(milliseconds: u64) -> String {
    match milliseconds {
        ..1_000 => format!("{milliseconds} ms"),
        _ => format!("{:.1} s", milliseconds as f64 / 1000.0),
    }
}

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn verdict(task: &TaskRecord) -> String {
    let mut text = task.verdict.to_string();
    if task.correction_cycles > 0 {
        text += &format!(" after {}", counted(task.correction_cycles as usize, "correction"));
    }
    if let Some(takeover) = task.takeover {
        let joint = if task.correction_cycles > 0 { "and" } else { "after" };
        text += &format!(" {joint} a takeover ({})", takeover.explanation());
    }
    if task.current_attempt().is_some_and(Attempt::is_judge_only) {
        text += ", judge only";
    }
    if let Some(why) = task.unverified {
        text += &format!(": {}", why.explanation());
    }
    text
}

pub fn attempt(attempt: &Attempt) -> String {
    let why = attempt.unverified.map(|why| why.explanation().to_owned());
    let cause = attempt.cause.filter(|cause| *cause != Cause::None).map(|cause| format!("cause {cause}"));
    let changed = attempt.changed_files.map(|count| format!("{} changed", counted(count, "file")));
    joined(
        [Some(attempt.verdict.to_string()), why, cause, changed, Some(duration(attempt.duration_ms))]
            .into_iter()
            .flatten(),
        ", ",
    )
}

pub fn price_basis(run: &RunRecord) -> String {
    let plan = if run.sign_in == SignIn::Chatgpt { ", which your plan does not bill" } else { "" };
    format!("at list prices of {}{plan}", run.price_date)
}

/// The first few by name.
pub fn files(files: &[String]) -> String {
    const MOST_NAMED: usize = 5;
    let named = joined(files.iter().take(MOST_NAMED), ", ");
    if files.len() > MOST_NAMED { format!("{named} and {} more", files.len() - MOST_NAMED) } else { named }
}
