//! Lays out `report summary`: first what was spent, and then how the tasks went in each group of like tasks.

use jiff::Timestamp;

use super::chart::{self, CostChart, Period};
use super::document::{Bar, Document, Figure};
use crate::history::breakdown::JEV;
use crate::ledger::lines::quota;
use crate::ledger::lines::words::{known, percent, ratio};
use crate::ledger::records::QuestionAuthor;
use crate::ledger::sum::Sum;
use crate::platform::text::{counted, joined};
use crate::report::summary::{GrandTotal, Summary, TaskGroup, TaskRate, TaskSpend};
use crate::report::sums::GroupConditions;
use crate::row;
use crate::terms::Cost;

/// How many of the latest days get a row. With more days than this, a table of months follows.
const MOST_DAYS: usize = 14;
/// How many projects keep a row of their own when the rest are added up in one.
const MOST_PROJECTS: usize = 10;

/// How much a summary says of how the tasks went.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// One row for each group, so that a day's use fits one screen.
    Brief,
    /// Eight figures for each group, and the tables behind them.
    Whole,
}

/// Lays out a summary. `shadow` is the sentence about the tasks that ran in shadow, if there is one.
pub fn document(summary: &Summary, shadow: Option<&str>, detail: Detail) -> Document {
    let mut document = Document::new("summary", subtitle(summary));
    if !summary.quota.is_empty() {
        document.lead(format!("Quota: {}", joined(quota::latest(&summary.quota, Timestamp::now()), "; ")));
    }
    if let Some(notice) = summary.unreadable_runs.notice() {
        document.lead(notice);
    }
    if summary.totals.spend.tasks == 0 {
        return document;
    }
    if let Some(sentence) = shadow {
        document.lead(format!("Shadow: {sentence}"));
    }
    add_spending(&mut document, summary);
    if detail == Detail::Brief {
        let header = row!["Tasks", "Passed", "Failed", "Unverified", "Cost of one"];
        document.table(1, header, summary.groups.iter().map(brief_row));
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
        let GroupConditions { mode, jev_version, question_version, policy_version, price_date } = &group.conditions;
        let jev = jev_version.as_deref().unwrap_or("Jev version UNKNOWN");
        let question = match question_version {
            QuestionAuthor::Ours(version) => format!("version {version} of our question to it"),
            QuestionAuthor::ByService => "the decider service's own question, with no confidence floor".into(),
        };
        document.heading(format!("{} · {}", counted(group.counts.tasks as usize, "task"), mode.explanation()));
        document.figures(group_figures(group));
        add_group_tables(&mut document, group);
        document.paragraph(format!(
            "Run with {jev}, {question}, our rules of version {policy_version}, and prices of {price_date}."
        ));
    }
    document
}

fn subtitle(summary: &Summary) -> String {
    match summary.by_day.as_slice() {
        [] => "At list prices.".into(),
        [only] => format!("{}, at list prices.", only.day),
        [first, .., last] => format!("{} to {}, at list prices.", first.day, last.day),
    }
}

/// Adds the total and the table of models, and the tables of days and of projects if there are several.
fn add_spending(document: &mut Document, summary: &Summary) {
    add_total(document, &summary.totals);
    if summary.by_day.len() > 1 {
        add_days(document, summary);
    }
    let mut projects: Vec<_> = summary.by_project.iter().map(|row| (row.project.clone(), row.spend)).collect();
    if projects.len() > MOST_PROJECTS + 1 {
        let name = format!("{} others", projects.len() - MOST_PROJECTS);
        let mut others = TaskSpend::default();
        for (_, spend) in projects.drain(MOST_PROJECTS..) {
            others += spend;
        }
        projects.push((name, others));
    }
    if projects.len() > 1 {
        add_spend_table(document, "Project", neutral_colour, projects);
    }
    let models = summary.by_model.iter().map(|row| (known(row.model.as_ref()), row.spend));
    add_spend_table(document, "Model", chart::colour, models.collect());
}

fn add_days(document: &mut Document, summary: &Summary) {
    document.chart(CostChart::of(&summary.by_day));
    let earlier = summary.by_day.len().saturating_sub(MOST_DAYS);
    let days =
        summary.by_day[earlier..].iter().map(|row| (row.day.strftime("%Y-%m-%d %a").to_string(), row.spent.spend));
    add_spend_table(document, if earlier > 0 { "Latest days" } else { "Day" }, neutral_colour, days.collect());
    if earlier > 0 {
        let months = Period::Month.sums(&summary.by_day).into_iter();
        add_spend_table(
            document,
            "Month",
            neutral_colour,
            months.map(|(start, spent)| (Period::Month.name(start), spent.spend)).collect(),
        );
    }
}

fn add_total(document: &mut Document, GrandTotal { spend, comparison }: &GrandTotal) {
    let overhead = &comparison.overhead;
    let parts = format!(
        "Part of the total: Jev {}, judge {}, corrections {}, and lost cache at other switches {} (ESTIMATED)",
        overhead.jev, overhead.judge, overhead.corrections, overhead.estimated_lost_cache
    );
    document.figures([
        Figure::new(
            "Total",
            spend.sum.cost,
            format!("{}; {}, with the judge's", counted(spend.tasks, "task"), counted(spend.sum.calls, "call")),
        ),
        Figure::new(
            "On your own model",
            comparison.estimated_on_own_model,
            "ESTIMATED: the same tokens, without our overhead. Your model would have needed more or fewer, so the \
             difference does not measure a saving.",
        ),
        Figure::new("Our overhead", overhead.total(), parts),
    ]);
}

/// Adds a table with a bar for each row's cost. `subject` heads the names, and `colour` gives each name's class.
fn add_spend_table(
    document: &mut Document,
    subject: &str,
    colour: fn(&str) -> String,
    spends: Vec<(String, TaskSpend)>,
) {
    let amount = |spend: &TaskSpend| spend.sum.cost.cost_at_least_usd.approximate();
    let most = spends.iter().map(|(_, spend)| amount(spend)).fold(f64::MIN_POSITIVE, f64::max);
    let bar = |(name, spend): &(String, TaskSpend)| {
        let calls = if name == JEV { String::new() } else { spend.sum.calls.to_string() };
        let cost = spend.sum.cost.compact();
        Bar { cells: row![name, spend.tasks, calls, cost], share: amount(spend) / most, colour: colour(name) }
    };
    document.bars(row![subject, "Tasks", "Calls", "Cost"], spends.iter().map(bar).collect());
}

fn neutral_colour(_: &str) -> String {
    "other".into()
}

fn brief_row(TaskGroup { conditions, counts, cost_per_task, .. }: &TaskGroup) -> Vec<String> {
    let tasks = format!("{} {}", counts.tasks, conditions.mode.explanation());
    row![tasks, counts.passed, counts.failed, counts.unverified, known(cost_per_task.map(Cost::compact))]
}

fn group_figures(group: &TaskGroup) -> [Figure; 8] {
    let counts = &group.counts;
    let left_out = |count: u64, why| if count == 0 { String::new() } else { format!("; {count} {why}") };
    let share = |label, rate: TaskRate, what| {
        let basis = format!("{} of {} {what}", rate.numerator, rate.denominator);
        Figure::new(label, percent(rate.value), basis + &left_out(rate.left_out, "unverified"))
    };
    let mean = |label, rate: TaskRate, places: usize, what| {
        let value = known(rate.value.map(|value| format!("{value:.places$}")));
        Figure::new(label, value, format!("{} {what}{}", rate.numerator, left_out(rate.left_out, "tasks unknown")))
    };
    let unknown = left_out(counts.tasks_of_unknown_cost, "tasks of unknown cost");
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

fn add_group_tables(document: &mut Document, group: &TaskGroup) {
    let counts = &group.counts;
    let all_calls: usize = group.by_pair.values().map(|sum| sum.calls).sum();
    let pairs = group
        .by_pair
        .iter()
        .map(|(pair, sum)| row![pair, sum.calls, percent(ratio(sum.calls as u64, all_calls as u64)), sum.cost]);
    document.table(1, row!["Model, without the judge", "Calls", "Share", "Cost"], pairs);
    document.table(
        1,
        row!["Fallback", "Calls"],
        counts.fallbacks.iter().map(|(reason, count)| row![reason.explanation(), count]),
    );
    let cache_row = |(name, sum): (&str, &Sum)| {
        let cost_per_call = sum.cost.per(sum.calls)?;
        Some(row![name, sum.calls, percent(ratio(sum.cached_tokens, sum.input_tokens)), cost_per_call])
    };
    let sums = [("switched", &group.switched_calls), ("unswitched", &group.unswitched_calls)];
    let header = row!["After a task's first call", "Calls", "Cache hits", "Cost per call"];
    document.table(1, header, sums.into_iter().filter_map(cache_row));
    let dropped = counts.calls_with_dropped_reasoning.iter().map(|(reason, count)| row![reason, count]);
    document.table(1, row!["Reasoning dropped by the upstream", "Calls"], dropped);

    let latency = group
        .jev_latency_ms
        .iter()
        .map(|took| row![took.requests, format!("{} ms", took.median), format!("{} ms", took.p95)]);
    document.table(0, row!["Jev's decisions", "Median latency", "95th percentile"], latency);
    let agreement = counts
        .agreement_with_pin
        .iter()
        .map(|(version, calls)| row![version, calls.compared, percent(ratio(calls.same_choice, calls.compared))]);
    document.table(1, row!["Shadow version", "Compared", "Agrees with the pin"], agreement);
    let ratings = counts
        .competence
        .iter()
        .map(|(pair, rated)| row![pair, rated.stretches, rated.partial, format!("{:.2}", rated.mean_score)]);
    document.table(1, row!["Rated by the decider", "Stretches", "Seen in part", "Mean competence"], ratings);
}
