//! The phrases that live lines and every form of report share, for figures, verdicts and advice.

use std::fmt::Display;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::ledger::records::{CallRecord, RunRecord, TaskRecord};
use crate::platform::system;
use crate::platform::text::{counted, joined};
use crate::terms::{Attempt, Cause, NotSentBack, Pair, PassEvidence, SignIn, Unverified, Verdict};

/// Shows a value, or `UNKNOWN` if there is none.
pub fn known(value: Option<impl Display>) -> String {
    value.map_or_else(|| "UNKNOWN".into(), |value| value.to_string())
}

/// Shows a share from 0 to 1 as a whole percentage, or as `UNKNOWN`.
pub fn percent(share: Option<f64>) -> String {
    known(share.map(|share| format!("{:.0}%", share * 100.0)))
}

/// Divides `part` by `whole`, or gives `None` if `whole` is zero.
pub fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// The share of a call's input that came from the cache, if that is known.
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

/// Names a pair by its model's family, as in `sol/low`, or in full if the model has no family.
pub fn short_pair(pair: &Pair) -> String {
    pair.family().map_or(pair.to_string(), |family| format!("{family}/{}", pair.effort))
}

/// A task's verdict and how it was reached, such as `PASS after 1 correction`.
pub fn outcome(task: &TaskRecord) -> String {
    if task.changed_nothing() {
        return "no change".into();
    }
    let mut text = task.verdict.to_string();
    if task.takeover.is_some() {
        text += " on the last attempt";
    } else if task.correction_cycles > 0 {
        text += &format!(" after {}", counted(task.correction_cycles as usize, "correction"));
    }
    if task.current_attempt().is_some_and(Attempt::is_judge_only) {
        text += ", judge only";
    }
    text
}

/// What to say beside a task's verdict: the evidence for a PASS, the reason for an UNVERIFIED, or why a FAIL was not
/// corrected. It is `None` if there is nothing to add to the [`outcome`].
pub fn grounds(task: &TaskRecord) -> Option<String> {
    match task.verdict {
        Verdict::Pass => match task.current_attempt()?.evidence? {
            PassEvidence::JudgeOnly => None,
            evidence => Some(evidence.explanation().into()),
        },
        Verdict::Unverified if task.changed_nothing() => None,
        Verdict::Unverified => Some(task.unverified?.explanation().into()),
        Verdict::Fail => why_not_sent_back(task),
    }
}

fn why_not_sent_back(task: &TaskRecord) -> Option<String> {
    if task.not_sent_back == Some(NotSentBack::CorrectionFailed) {
        return Some("the provider did not carry out the correction".into());
    }
    if task.takeover.is_some() {
        return None;
    }
    let why = match (task.limit, task.verifications.last()) {
        (Some(limit), _) => format!("budget.{limit} is reached"),
        (_, Some(last)) if last.fails_from_earlier_work => "an earlier task left it failing".into(),
        (_, Some(last)) if last.awaits_user => Unverified::AwaitsUser.explanation().into(),
        (_, Some(last)) if last.cause == Some(Cause::Environment) => "no change to the code would cure it".into(),
        _ if task.not_sent_back == Some(NotSentBack::TakeoverIsOff) => "routing.takeover is off".into(),
        _ => return None,
    };
    Some(format!("not sent back{}: {why}", if task.correction_cycles > 0 { " again" } else { "" }))
}

/// A task's [`outcome`], followed by its [`grounds`].
pub fn verdict(task: &TaskRecord) -> String {
    let joint = if task.verdict == Verdict::Fail { "; " } else { ": " };
    joined([outcome(task)].into_iter().chain(grounds(task)), joint)
}

/// The lists of tests that an attempt names, each under its label, with the new failures first.
pub fn named_tests(attempt: &Attempt) -> Vec<(&'static str, &[String])> {
    let lists = [
        ("Failing", &attempt.failing_tests),
        ("Old fails", &attempt.old_failures),
        ("Test edits", &attempt.changed_tests),
    ];
    lists.into_iter().filter(|(_, names)| !names.is_empty()).map(|(label, names)| (label, &names[..])).collect()
}

/// One verification in a line: its verdict, the reason, how many files had changed, and how long it took.
pub fn attempt(attempt: &Attempt) -> String {
    let why = attempt.unverified.map(Unverified::explanation).or(attempt.evidence.map(PassEvidence::explanation));
    let why = why.or(attempt.cause.and_then(Cause::explanation));
    let changed = attempt.changed_files.map(|count| format!("{} changed", counted(count, "file")));
    let parts = [Some(attempt.verdict.to_string()), why.map(Into::into), changed, Some(duration(attempt.duration_ms))];
    joined(parts.into_iter().flatten(), ", ")
}

/// The phrase that follows a cost to say which prices it is based on.
pub fn price_basis(run: &RunRecord) -> String {
    let plan = if run.sign_in == SignIn::Chatgpt { ", which your plan does not bill" } else { "" };
    format!("at list prices of {}{plan}", run.price_date)
}

/// Lists the first five names, and counts the rest.
pub fn first_few(names: &[String]) -> String {
    const MOST_NAMED: usize = 5;
    let named = joined(names.iter().take(MOST_NAMED), ", ");
    if names.len() > MOST_NAMED { format!("{named} and {} more", names.len() - MOST_NAMED) } else { named }
}

/// Tells the user how to add a price for a model that has none.
pub fn how_to_price(model: &str) -> String {
    let key = format!("prices.{model:?}");
    let command = config_command(&key, "{input = 1, cached = 0.1, output = 8}");
    format!("To add one, in dollars for a million tokens: `{command}`")
}

/// The command that sets a key of the config, quoted for the user to paste.
pub fn config_command(key: &str, value: &str) -> String {
    let words = ["route-codex", "config", "set", key, value];
    system::command_line(words).unwrap_or_else(|_| words.join(" "))
}
