//! Runs, one to a line.

use jiff::Timestamp;
use serde::Serialize;

use super::document::Document;
use super::words::{known, local_time};
use crate::row;
use crate::telemetry::report::{Cost, Mode, Report, by_pair};
use crate::telemetry::store::UnreadableRuns;
use crate::terms::Verdict;

#[derive(Serialize)]
pub struct Entry {
    pub id: String,
    pub started_at: Timestamp,
    pub project: String,
    pub tasks: usize,
    pub calls: usize,
    /// Those of the last task.
    pub mode: Option<Mode>,
    pub verdict: Option<Verdict>,
    #[serde(flatten)]
    pub cost: Cost,
}

impl From<Report> for Entry {
    fn from(report: Report) -> Self {
        Self {
            tasks: report.tasks.len(),
            calls: by_pair(report.calls()).values().map(|share| share.calls).sum(),
            mode: report.tasks.last().map(|task| task.mode),
            verdict: report.tasks.last().map(|task| task.record.verdict),
            cost: report.cost,
            id: report.run.id,
            started_at: report.run.started_at,
            project: report.tasks.last().and_then(|task| task.record.project.clone()).unwrap_or(report.run.project),
        }
    }
}

pub fn document(entries: &[Entry], unreadable_runs: UnreadableRuns) -> Document {
    let mut document =
        Document::new("runs", "Newest first, at list prices. `route-codex report ID` shows one in full.");
    if let Some(notice) = unreadable_runs.notice() {
        document.lead(notice);
    }
    let row = |entry: &Entry| {
        let id = entry.id.get(..8).unwrap_or(&entry.id);
        let project = entry.project.rsplit(std::path::is_separator).next().unwrap_or_default();
        let cost = entry.cost.to_string().replace("at least ", "≥");
        row![id, local_time(entry.started_at), project, known(entry.mode), known(entry.verdict), entry.calls, cost]
    };
    document.table(5, row!["Run", "Started", "Project", "Mode", "Verdict", "Calls", "Cost"], entries.iter().map(row));
    document
}
