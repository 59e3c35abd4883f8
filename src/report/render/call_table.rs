//! Makes the table of a task's calls, which answers "why this model?". A stretch of like calls shares one
//! row.

use indexmap::IndexSet;

use crate::history::run::{CallReport, TaskReport};
use crate::ledger::lines::words::{self, known, percent};
use crate::ledger::records::{CallRecord, JevRecord};
use crate::ledger::sum::{Sum, SumEntry};
use crate::platform::text::{counted, joined};
use crate::row;
use crate::terms::{CallKind, CallStatus, Family, Pair, PairSource, Role, Step};

/// The table's header. The cost comes early, so that a narrow screen still shows it.
pub fn header() -> Vec<String> {
    row!["Model", "Why", "Calls", "Cost", "Input", "Cached", "Output", "Time"]
}

/// A row for each stretch of calls with the same pair, reason and mishaps. A user's turn or a correction always starts
/// a new row.
pub fn rows(task: &TaskReport) -> Vec<Vec<String>> {
    let calls = shown_calls(task);
    let is_alike = |one: &&CallReport, next: &&CallReport| {
        let row_key = |call: &CallReport| (call.record.pair(), reason(call), mishaps(&call.record));
        row_key(one) == row_key(next) && !matches!(next.record.step, Step::UserTurn | Step::Correction)
    };
    calls.chunk_by(is_alike).map(row_of).collect()
}

/// The calls that a report shows. A prewarm generates nothing, and would only be noise among them.
pub fn shown_calls(task: &TaskReport) -> Vec<&CallReport> {
    task.calls.iter().filter(|call| call.record.kind != CallKind::Prewarm).collect()
}

fn row_of(calls: &[&CallReport]) -> Vec<String> {
    let sum: Sum = calls.iter().map(|call| SumEntry::Call(&call.record)).collect();
    let tokens = |count: u64| (!sum.lacks_tokens).then_some(count);
    row![
        known(calls[0].record.pair()),
        explanation(calls),
        calls.len(),
        sum.cost.compact(),
        known(tokens(sum.input_tokens)),
        percent(tokens(sum.cached_tokens).and_then(|cached| words::ratio(cached, sum.input_tokens))),
        known(tokens(sum.output_tokens)),
        words::duration(calls.iter().map(|call| call.record.duration_ms).sum())
    ]
}

/// The "Why" of a row: the reason for its pair, how sure Jev was, the tools that ran, any mishap, and any rating.
fn explanation(calls: &[&CallReport]) -> String {
    let first = calls[0];
    let mut why = reason(first);
    let is_correction = first.record.step == Step::Correction && first.record.source != PairSource::Takeover;
    if is_correction {
        why.insert_str(0, "a correction: ");
    }
    let probabilities = || calls.iter().filter_map(|call| probability_of_choice(call.jev.as_ref()?));
    if let (Some(low), Some(high)) = (probabilities().reduce(f64::min), probabilities().reduce(f64::max)) {
        let ends = IndexSet::from([low, high].map(|share| percent(Some(share))));
        why += &format!(", {} sure", joined(ends, " to "));
    }
    let tools: IndexSet<&String> = calls.iter().flat_map(|call| &call.record.tools).collect();
    let tools = (!tools.is_empty()).then(|| format!("ran {}", joined(tools, ", ")));
    let rating = first.jev.as_ref().and_then(|jev| jev.assessment.as_ref()).map(|rated| {
        let partial = if rated.partial { ", seen in part" } else { "" };
        format!("the work before, on {}, was rated {:.2}{partial}", joined(&rated.pairs, " and "), rated.score)
    });
    joined([why].into_iter().chain(tools).chain(mishaps(&first.record)).chain(rating), "; ")
}

/// Why a call ran on its pair.
fn reason(CallReport { record: call, jev, .. }: &CallReport) -> String {
    let choice = jev.as_ref().and_then(|jev| jev.choice.as_ref());
    let jev_status =
        jev.as_ref().and_then(|jev| jev.http_status).map_or(String::new(), |status| format!(" (HTTP {status})"));
    match (call.reason, choice, call.source) {
        _ if call.step == Step::Verification => "the judge, which read the change".into(),
        (Some(reason), Some(choice), _) => {
            format!("{}; its choice was {}", reason.explanation(), words::short_pair(choice))
        }
        (Some(reason), None, _) => format!("{}{jev_status}", reason.explanation()),
        (None, Some(_), _) if call.role == Some(Role::Planner) => {
            "Jev saw work to find out, decide or get going again".into()
        }
        (None, Some(_), _) if call.role == Some(Role::Worker) => "Jev saw a change under way".into(),
        (None, Some(choice), _) => {
            kind_of_work(choice, &call.offered).map_or("Jev chose it".into(), |kind| format!("Jev saw {kind}"))
        }
        (None, None, PairSource::Mandate) => "you chose the model".into(),
        (None, None, PairSource::Takeover) => "the last attempt, after a FAIL".into(),
        (None, None, _) => "a retry, on the same model".into(),
    }
}

/// Jev's probability for the pair that it chose, or its confidence if it gave no such probability.
fn probability_of_choice(jev: &JevRecord) -> Option<f64> {
    let share = jev.probabilities.as_ref().zip(jev.choice.as_ref()).and_then(|(shares, choice)| shares.get(choice));
    share.copied().or(jev.confidence)
}

/// The kind of work for which our question to Jev recommends the chosen pair, in a few words. That depends on its
/// family, and on whether the same family was also offered at a lower effort.
fn kind_of_work(choice: &Pair, offered: &[Pair]) -> Option<&'static str> {
    let family = choice.family()?;
    let lower_effort_was_offered =
        offered.iter().any(|other| other.family() == Some(family) && other.effort < choice.effort);
    let has_terra = offered.iter().any(|other| other.family() == Some(Family::Terra));
    Some(match (family, lower_effort_was_offered) {
        (Family::Luna, false) => "routine work",
        (Family::Luna, true) => "fiddly routine work",
        (Family::Terra, false) => "ordinary work",
        (Family::Terra, true) => "lengthy ordinary work",
        (Family::Sol, false) if !has_terra => "ordinary or hard work",
        (Family::Sol, false) => "hard work",
        (Family::Sol, true) => "work that invites subtle errors",
        (Family::Astra, _) => "work that needs new insight",
    })
}

/// What went wrong in a call: it did not complete, it was rerouted, or the upstream dropped earlier reasoning.
fn mishaps(call: &CallRecord) -> Vec<String> {
    let status = (call.status != CallStatus::Completed).then(|| match call.http_status {
        Some(http_status) => format!("{} with HTTP {http_status}", call.status),
        None => call.status.to_string(),
    });
    let reroute = call.rerouted_to().map(|model| format!("the provider served {model}"));
    let dropped = call.dropped_reasoning.iter().flatten();
    let dropped = dropped.map(|(why, count)| format!("{} dropped ({why})", counted(*count as usize, "reasoning item")));
    status.into_iter().chain(reroute).chain(dropped).collect()
}
