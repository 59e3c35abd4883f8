//! Reports for spreadsheets. An empty cell is unknown, or does not apply.

use std::fmt::Display;

use anyhow::Result;

use super::listing::Entry;
use crate::platform::text::printable;
use crate::report::run::{CallReport, Report, TaskReport};
use crate::report::summary::{Group, Summary};
use crate::terms::Usd;

/// A column's name, and how to fill it from a row's subject.
type Column<'a, T> = (&'a str, &'a dyn Fn(&T) -> String);

pub fn calls(report: &Report) -> Result<String> {
    let rows: Vec<(&TaskReport, &CallReport)> =
        report.tasks.iter().flat_map(|task| task.calls.iter().map(move |call| (task, call))).collect();
    table(
        &rows,
        &[
            ("task", &|(task, _)| task.record.id.clone()),
            ("verdict", &|(task, _)| task.record.verdict.to_string()),
            ("started_at", &|(_, call)| call.record.started_at.to_string()),
            ("step", &|(_, call)| call.record.step.to_string()),
            ("model", &|(_, call)| cell(call.record.model.as_ref())),
            ("effort", &|(_, call)| cell(Option::<String>::from(call.record.effort.clone()))),
            ("source", &|(_, call)| call.record.source.to_string()),
            ("reason", &|(_, call)| cell(call.record.reason)),
            ("status", &|(_, call)| call.record.status.to_string()),
            ("host", &|(_, call)| cell(call.record.host.as_ref())),
            ("reported_model", &|(_, call)| cell(call.record.reported_model.as_ref())),
            ("input_tokens", &|(_, call)| cell(call.record.usage.input_tokens)),
            ("cached_tokens", &|(_, call)| cell(call.record.usage.cached_tokens)),
            ("cache_write_tokens", &|(_, call)| cell(call.record.usage.cache_write_tokens)),
            ("output_tokens", &|(_, call)| cell(call.record.usage.output_tokens)),
            ("reasoning_tokens", &|(_, call)| cell(call.record.usage.reasoning_tokens)),
            ("duration_ms", &|(_, call)| call.record.duration_ms.to_string()),
            ("cost_usd", &|(_, call)| money(call.record.cost_usd)),
            ("jev_choice", &|(_, call)| cell(call.jev.as_ref().and_then(|jev| jev.choice.as_ref()))),
            ("jev_confidence", &|(_, call)| cell(call.jev.as_ref().and_then(|jev| jev.model_confidence))),
            ("jev_latency_ms", &|(_, call)| cell(call.jev.as_ref().and_then(|jev| jev.latency_ms))),
            ("jev_cost_usd", &|(_, call)| money(call.jev.as_ref().and_then(|jev| jev.cost_usd))),
        ],
    )
}

pub fn runs(entries: &[Entry]) -> Result<String> {
    table(
        entries,
        &[
            ("id", &|run| run.id.clone()),
            ("started_at", &|run| run.started_at.to_string()),
            ("project", &|run| run.project.clone()),
            ("mode", &|run| cell(run.mode)),
            ("verdict", &|run| cell(run.verdict)),
            ("tasks", &|run| run.tasks.to_string()),
            ("calls", &|run| run.calls.to_string()),
            ("cost_usd", &|run| money(run.cost.cost_usd)),
            ("cost_at_least_usd", &|run| run.cost.cost_at_least_usd.exact()),
            ("verdicts", &|run| run.verdicts_in_words()),
            ("title", &|run| cell(run.title.as_ref())),
        ],
    )
}

pub fn groups(summary: &Summary) -> Result<String> {
    table::<Group>(
        &summary.groups,
        &[
            ("mode", &|group| group.conditions.mode.to_string()),
            ("jev_version", &|group| cell(group.conditions.jev_version.as_ref())),
            ("question_version", &|group| group.conditions.question_version.to_string()),
            ("policy_version", &|group| group.conditions.policy_version.to_string()),
            ("price_date", &|group| group.conditions.price_date.to_string()),
            ("tasks", &|group| group.tally.tasks.to_string()),
            ("unverified", &|group| group.tally.unverified.to_string()),
            ("tasks_of_unknown_cost", &|group| group.tally.tasks_of_unknown_cost.to_string()),
            ("completion_rate", &|group| cell(group.completion_rate.value)),
            ("first_pass_rate", &|group| cell(group.first_pass_rate.value)),
            ("critical_failure_rate", &|group| cell(group.critical_failure_rate.value)),
            ("takeover_rate", &|group| cell(group.takeover_rate.value)),
            ("cost_per_task_usd", &|group| money(group.cost_per_task.and_then(|cost| cost.cost_usd))),
            ("cost_per_verified_task_usd", &|group| money(group.cost_per_verified_task.and_then(|cost| cost.cost_usd))),
            ("frontier_tokens_per_task", &|group| cell(group.frontier_tokens_per_task.value)),
            ("jev_share_of_cost", &|group| cell(group.jev_share_of_cost)),
            ("switches_per_task", &|group| cell(group.switches_per_task.value)),
        ],
    )
}

fn table<T>(rows: &[T], columns: &[Column<'_, T>]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().map(|(name, _)| name))?;
    for row in rows {
        writer.write_record(columns.iter().map(|(_, fill)| inert(&fill(row))))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn cell(value: Option<impl Display>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

fn money(amount: Option<Usd>) -> String {
    cell(amount.map(Usd::exact))
}

/// A spreadsheet runs a cell that looks like a formula, unless an apostrophe comes first.
fn inert(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
