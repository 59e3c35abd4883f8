//! The summary: what was spent, then eight figures for each group of like tasks, and the detail behind them.

use jiff::Timestamp;

use super::document::{Document, Figure};
use super::spending;
use crate::ledger::lines::quota;
use crate::ledger::lines::words::{known, percent, ratio};
use crate::ledger::records::QuestionAsked;
use crate::ledger::sum::Sum;
use crate::platform::text::{counted, joined};
use crate::report::summary::{Summary, TaskGroup, TaskRate};
use crate::report::tally::Conditions;
use crate::row;
use crate::terms::Cost;

pub fn document(summary: &Summary, shadow: Option<String>) -> Document {
    let mut document = Document::new("summary", spending::period(summary));
    if !summary.quota.is_empty() {
        document.lead(format!("Quota: {}", joined(quota::latest(&summary.quota, Timestamp::now()), "; ")));
    }
    if let Some(notice) = summary.unreadable_runs.notice() {
        document.lead(notice);
    }
    if summary.totals.spend.tasks == 0 {
        return document;
    }
    if let Some(answer) = shadow {
        document.lead(format!("Shadow: {answer}"));
    }
    spending::describe(&mut document, summary);
    document.heading("How the tasks went");
    document.paragraph(
        "The groups below did different work, so a difference between them is no saving; \
         `route-codex bench compare` measures that.",
    );
    for group in &summary.groups {
        let Conditions { mode, jev_version, question_version, policy_version, price_date } = &group.conditions;
        let jev = jev_version.as_deref().unwrap_or("Jev version UNKNOWN");
        let question = match question_version {
            QuestionAsked::Ours(version) => format!("question {version}"),
            QuestionAsked::ByService => "the decider service's own question, with no confidence floor".into(),
        };
        document.heading(format!("{} · {}", counted(group.tally.tasks as usize, "task"), mode.explanation()));
        document.figures(figures(group));
        detail(&mut document, group);
        document.paragraph(format!("Versions: {jev}, {question}, policy {policy_version}, prices of {price_date}."));
    }
    document
}

fn figures(group: &TaskGroup) -> [Figure; 8] {
    let tally = &group.tally;
    let of_verified = |label, rate: TaskRate| {
        let basis = format!("{} of {} verified; {} unverified", rate.numerator, rate.denominator, rate.left_out);
        Figure::new(label, percent(rate.value), basis)
    };
    let mean = |label, rate: TaskRate, places: usize| {
        let value = known(rate.value.map(|value| format!("{value:.places$}")));
        let tasks = counted(rate.denominator as usize, "task");
        Figure::new(label, value, format!("{} in {tasks}; {} unknown", rate.numerator, rate.left_out))
    };
    let tasks = counted(tally.tasks as usize, "task");
    let unknown = tally.tasks_of_unknown_cost;
    let per_verified =
        format!("{} per verified task, of which {} passed", known(group.cost_per_verified_task), tally.passed);
    [
        of_verified("Completion rate", group.completion_rate),
        of_verified("First-pass rate", group.first_pass_rate),
        of_verified("Critical failure rate", group.critical_failure_rate),
        Figure::new(
            "Last-attempt rate",
            percent(group.takeover_rate.value),
            format!("{} of {tasks}; {} unverified", group.takeover_rate.numerator, tally.unverified),
        ),
        Figure::new("Cost per task", known(group.cost_per_task), format!("{tasks}; {unknown} unknown; {per_verified}")),
        mean("Astra tokens per task", group.frontier_tokens_per_task, 0),
        Figure::new(
            "Jev's share of cost",
            known(group.jev_share_of_cost.map(|share| format!("{:.2}%", share * 100.0))),
            format!("in {}; {unknown} unknown", counted((tally.tasks - unknown) as usize, "task")),
        ),
        mean("Switches per task", group.switches_per_task, 1),
    ]
}

fn detail(document: &mut Document, group: &TaskGroup) {
    let tally = &group.tally;
    let all_calls: usize = group.by_pair.values().map(|share| share.calls).sum();
    let pairs = group
        .by_pair
        .iter()
        .map(|(pair, share)| row![pair, share.calls, percent(ratio(share.calls as u64, all_calls as u64)), share.cost]);
    document.table(1, row!["Pair", "Calls", "Share", "Cost"], pairs);
    document.table(
        1,
        row!["Fallback", "Calls"],
        tally.fallbacks.iter().map(|(reason, count)| row![reason.explanation(), count]),
    );
    let side = |(name, calls): (&str, &Sum)| {
        let each: Option<Cost> = calls.cost.per(calls.calls);
        each.map(|each| row![name, calls.calls, percent(ratio(calls.cached_tokens, calls.input_tokens)), each])
    };
    let sides = [("switched", &group.switched_calls), ("unswitched", &group.unswitched_calls)];
    let header = row!["After a task's first call", "Calls", "Cache hits", "Cost per call"];
    document.table(1, header, sides.into_iter().filter_map(side));
    let dropped = tally.calls_with_dropped_reasoning.iter().map(|(reason, count)| row![reason, count]);
    document.table(1, row!["Reasoning dropped by the upstream", "Calls"], dropped);

    let latency = group
        .jev_latency_ms
        .iter()
        .map(|took| row![took.requests, format!("{} ms", took.median), format!("{} ms", took.p95)]);
    document.table(0, row!["Jev's decisions", "Median latency", "95th percentile"], latency);
    let agreement = tally
        .agreement_with_pin
        .iter()
        .map(|(version, with)| row![version, with.compared, percent(ratio(with.same_choice, with.compared))]);
    document.table(1, row!["Shadow version", "Compared", "Agrees with the pin"], agreement);
    let ratings = tally
        .competence
        .iter()
        .map(|(pair, rated)| row![pair, rated.stretches, rated.partial, format!("{:.2}", rated.mean_score)]);
    document.table(1, row!["Rated by the decider", "Stretches", "Seen in part", "Mean competence"], ratings);
}
