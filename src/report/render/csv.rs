//! Writes reports as CSV, for spreadsheets. An empty cell is unknown, or does not apply.

use std::fmt::Display;

use anyhow::Result;

use super::listing::ListedRun;
use super::spend::{SpendReport, SpendRow};
use crate::history::run::RunReport;
use crate::platform::text::printable;
use crate::report::fields::{FIELDS, FieldRow};
use crate::report::summary::{Summary, TaskGroup};
use crate::terms::Usd;

/// A column's name, and how to fill it from a row's subject.
type CsvColumn<'a, T> = (&'a str, &'a dyn Fn(&T) -> String);

/// A run as one row for each call. What belongs to no call goes on its task's last row, so that the costs add up to the
/// run's. A task with no calls still gets a row.
pub fn calls(report: &RunReport) -> Result<String> {
    let mut rows = Vec::new();
    for task in &report.tasks {
        let mut task_rows: Vec<_> =
            task.calls.iter().map(|call| FieldRow::new(&report.run, task, Some(call))).collect();
        let mut last = task_rows.pop().unwrap_or_else(|| FieldRow::new(&report.run, task, None));
        last.entries.extend(task.entries_of_no_call());
        rows.extend(task_rows);
        rows.push(last);
    }
    let columns: Vec<_> = FIELDS.iter().filter_map(|field| Some((field.column?, field))).collect();
    write(&rows, &columns, |field, row| cell(field.read(row)))
}

/// `report list` as one row for each run.
pub fn runs(runs: &[ListedRun]) -> Result<String> {
    table(
        runs,
        &[
            ("id", &|run| run.id.to_string()),
            ("started_at", &|run| run.started_at.to_string()),
            ("project", &|run| run.project.clone()),
            ("mode", &|run| cell(run.mode)),
            ("verdict", &|run| cell(run.verdict)),
            ("tasks", &|run| run.tasks.to_string()),
            ("calls", &|run| run.calls.to_string()),
            ("cost_usd", &|run| money(run.cost.cost_usd)),
            ("cost_at_least_usd", &|run| run.cost.cost_at_least_usd.exact()),
            ("verdicts", &|run| run.verdicts_in_csv()),
            ("title", &|run| cell(run.title.as_ref())),
        ],
    )
}

/// `report summary` as one row for each group of like tasks.
pub fn groups(summary: &Summary) -> Result<String> {
    table::<TaskGroup>(
        &summary.groups,
        &[
            ("mode", &|group| group.conditions.mode.to_string()),
            ("jev_version", &|group| cell(group.conditions.jev_version.as_ref())),
            ("question_version", &|group| cell(group.conditions.question_version.our_version())),
            ("policy_version", &|group| group.conditions.policy_version.to_string()),
            ("price_date", &|group| group.conditions.price_date.to_string()),
            ("tasks", &|group| group.counts.tasks.to_string()),
            ("unverified", &|group| group.counts.unverified.to_string()),
            ("tasks_of_unknown_cost", &|group| group.counts.tasks_of_unknown_cost.to_string()),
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

/// `report spend` as one row for each of its rows, without the total.
pub fn spend(report: &SpendReport) -> Result<String> {
    let quota =
        |row: &SpendRow, minutes| report.quota_of(&row.name, minutes).map(|used| used.to_string()).unwrap_or_default();
    table::<SpendRow>(
        &report.rows,
        &[
            (&report.by.to_string(), &|row| row.name.to_string()),
            ("calls", &|row| row.figures.calls.to_string()),
            ("input_tokens", &|row| row.figures.input_tokens.to_string()),
            ("cached_tokens", &|row| row.figures.cached_tokens.to_string()),
            ("output_tokens", &|row| row.figures.output_tokens.to_string()),
            ("cost_usd", &|row| money(row.figures.cost.cost_usd)),
            ("cost_at_least_usd", &|row| row.figures.cost.cost_at_least_usd.exact()),
            ("quota_5_hour_percent", &|row| quota(row, 5 * 60)),
            ("quota_7_day_percent", &|row| quota(row, 7 * 24 * 60)),
        ],
    )
}

fn table<T>(rows: &[T], columns: &[CsvColumn<'_, T>]) -> Result<String> {
    write(rows, columns, |fill, row| fill(row))
}

/// Writes the header and the rows. `fill` makes the cell of a column in a row.
fn write<T, C>(rows: &[T], columns: &[(&str, C)], fill: impl Fn(&C, &T) -> String) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().map(|(name, _)| name))?;
    for row in rows {
        writer.write_record(columns.iter().map(|(_, column)| escape_formula(&fill(column, row))))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn cell(value: Option<impl Display>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

fn money(amount: Option<Usd>) -> String {
    cell(amount.map(Usd::exact))
}

/// Makes a cell safe to open. A spreadsheet runs a cell that looks like a formula, unless an apostrophe comes first.
fn escape_formula(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
