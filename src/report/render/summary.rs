//! The summary: what was spent, then eight figures for each group of like tasks, and the detail behind them.

use jiff::Timestamp;

use super::document::{Document, Figure};
use super::summary_costs;
use crate::ledger::lines::quota;
use crate::ledger::lines::words::{known, percent, ratio};
use crate::ledger::records::QuestionAsked;
use crate::ledger::sum::Sum;
use crate::platform::text::{counted, joined};
use crate::report::summary::{Summary, TaskGroup, TaskRate};
use crate::report::tally::Conditions;
use crate::row;
use crate::terms::Cost;

/// How much a summary says of how the tasks went.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// A row for each group, so that a day's use fits one screen.
    Brief,
    Whole,
}

pub fn document(summary: &Summary, shadow: Option<&str>, wanted: Detail) -> Document {
    let mut document = Document::new("summary", summary_costs::period(summary));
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
    summary_costs::describe(&mut document, summary);
    if wanted == Detail::Brief {
        let header = row!["Tasks", "Passed", "Failed", "Unverified", "Cost of one"];
        document.table(1, header, summary.groups.iter().map(in_brief));
        document.paragraph("`route-codex report summary --verbose` has the rates, the switches and Jev's part.");
        return document;
    }
    document.heading("How the tasks went");
    if summary.groups.len() > 1 {
        document.paragraph(
            "The groups below did different work, so a difference between them is no saving; \
             `route-codex bench compare` measures that.",
        );
    }
    for group in &summary.groups {
        let Conditions { mode, jev_version, question_version, policy_version, price_date } = &group.conditions;
        let jev = jev_version.as_deref().unwrap_or("Jev version UNKNOWN");
        let question = match question_version {
            QuestionAsked::Ours(version) => format!("version {version} of our question to it"),
            QuestionAsked::ByService => "the decider service's own question, with no confidence floor".into(),
        };
        document.heading(format!("{} · {}", counted(group.tally.tasks as usize, "task"), mode.explanation()));
        document.figures(figures(group));
        detail(&mut document, group);
        document.paragraph(format!(
            "Run with {jev}, {question}, our rules of version {policy_version}, and prices of {price_date}."
        ));
    }
    document
}

fn in_brief(TaskGroup { conditions, tally, cost_per_task, .. }: &TaskGroup) -> Vec<String> {
    let tasks = format!("{} {}", tally.tasks, conditions.mode.explanation());
    row![tasks, tally.passed, tally.failed, tally.unverified, known(cost_per_task.map(Cost::compact))]
}

fn figures(group: &TaskGroup) -> [Figure; 8] {
    let tally = &group.tally;
    let left_out = |count: u64, why| if count == 0 { String::new() } else { format!("; {count} {why}") };
    let share = |label, rate: TaskRate, what| {
        let basis = format!("{} of {} {what}", rate.numerator, rate.denominator);
        Figure::new(label, percent(rate.value), basis + &left_out(rate.left_out, "unverified"))
    };
    let mean = |label, rate: TaskRate, places: usize, what| {
        let value = known(rate.value.map(|value| format!("{value:.places$}")));
        Figure::new(label, value, format!("{} {what}{}", rate.numerator, left_out(rate.left_out, "tasks unknown")))
    };
    let unknown = left_out(tally.tasks_of_unknown_cost, "tasks of unknown cost");
    let for_a_pass = group.cost_per_verified_task.map_or("none passed".into(), |cost| format!("{cost} for each PASS"));
    [
        share("Completion rate", group.completion_rate, "passed"),
        share("First-pass rate", group.first_pass_rate, "passed with no correction"),
        share("Critical failure rate", group.critical_failure_rate, "overstepped, or failed a last attempt"),
        share("Last-attempt rate", group.takeover_rate, "came to a last attempt"),
        Figure::new("Cost per task", known(group.cost_per_task), for_a_pass + &unknown),
        mean("Astra tokens per task", group.frontier_tokens_per_task, 0, "in all"),
        Figure::new(
            "Jev's share of cost",
            known(group.jev_share_of_cost.map(|share| format!("{:.2}%", share * 100.0))),
            format!("for choosing the models{unknown}"),
        ),
        mean("Switches per task", group.switches_per_task, 1, "in all, of model or effort"),
    ]
}

fn detail(document: &mut Document, group: &TaskGroup) {
    let tally = &group.tally;
    let all_calls: usize = group.by_pair.values().map(|share| share.calls).sum();
    let pairs = group
        .by_pair
        .iter()
        .map(|(pair, share)| row![pair, share.calls, percent(ratio(share.calls as u64, all_calls as u64)), share.cost]);
    document.table(1, row!["Model, without the judge", "Calls", "Share", "Cost"], pairs);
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
