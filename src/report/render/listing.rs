//! Makes `report list`, which has one row for each run.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::document::Document;
use crate::history::run::{RunReport, TaskMode};
use crate::ledger::lines::words::{known, local_time};
use crate::ledger::records::PlaceInComparison;
use crate::ledger::store::queries::UnreadableRuns;
use crate::platform::text::joined;
use crate::row;
use crate::terms::{Cost, RunId, Verdict};

/// What `report list` prints as JSON.
#[derive(Serialize)]
pub struct RunList {
    pub schema: u32,
    pub runs: Vec<ListedRun>,
    pub unreadable_runs: UnreadableRuns,
}

/// One run as a row of the list. This is public JSON.
#[derive(Serialize)]
pub struct ListedRun {
    pub id: RunId,
    pub started_at: Timestamp,
    /// The folder of the run's last task.
    pub project: String,
    /// The title of the run's latest thread that has one.
    pub title: Option<String>,
    /// The run's part in a `bench compare`, if that started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<PlaceInComparison>,
    pub tasks: usize,
    /// How many calls generated something, apart from the judge's.
    pub calls: usize,
    /// The mode of the run's last task.
    pub mode: Option<TaskMode>,
    /// The verdict of the run's last task.
    pub verdict: Option<Verdict>,
    /// How many of the run's tasks have each verdict.
    pub verdicts: BTreeMap<Verdict, usize>,
    #[serde(flatten)]
    pub cost: Cost,
    /// How many tasks changed nothing. They count as UNVERIFIED in `verdicts`.
    #[serde(skip)]
    tasks_with_no_change: usize,
}

impl From<RunReport> for ListedRun {
    fn from(report: RunReport) -> Self {
        let mut verdicts = BTreeMap::new();
        for task in &report.tasks {
            *verdicts.entry(task.record.verdict).or_default() += 1;
        }
        Self {
            verdicts,
            title: report.tasks.iter().rev().find_map(|task| task.title.clone()),
            comparison: report.run.comparison.clone(),
            tasks: report.tasks.len(),
            calls: report.calls().filter(|call| call.is_listed()).count(),
            mode: report.tasks.last().map(|task| task.mode),
            verdict: report.tasks.last().map(|task| task.record.verdict),
            cost: report.cost,
            tasks_with_no_change: report.tasks.iter().filter(|task| task.record.changed_nothing()).count(),
            id: report.run.id,
            started_at: report.run.started_at,
            project: report.tasks.last().and_then(|task| task.record.project.clone()).unwrap_or(report.run.project),
        }
    }
}

impl ListedRun {
    /// The verdicts for a person to read, where a task that changed nothing is "no change".
    fn verdicts_on_screen(&self) -> String {
        let of_changes = self.verdicts.iter().map(|(verdict, count)| {
            let no_change = if *verdict == Verdict::Unverified { self.tasks_with_no_change } else { 0 };
            (verdict.to_string(), count - no_change)
        });
        let counts =
            of_changes.chain([("no change".into(), self.tasks_with_no_change)]).filter(|(_, count)| *count > 0);
        joined(counts.map(|(words, count)| if self.tasks == 1 { words } else { format!("{words} ×{count}") }), ", ")
    }

    /// The verdicts as they are recorded, where a task that changed nothing is UNVERIFIED.
    pub fn verdicts_in_csv(&self) -> String {
        match self.tasks {
            1 => known(self.verdict),
            _ => joined(self.verdicts.iter().map(|(verdict, count)| format!("{verdict} ×{count}")), ", "),
        }
    }
}

/// Who a document is for. Codex names a thread after its first prompt, so a page that gets passed on shows no title.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// The user's own terminal.
    User,
    /// A page that may be passed on.
    Others,
}

/// Lays out the list of runs.
pub fn document(runs: &[ListedRun], unreadable_runs: UnreadableRuns, audience: Audience) -> Document {
    let mut document =
        Document::new("runs", "Newest first, at list prices. `route-codex report ID` shows one in full.");
    if let Some(notice) = unreadable_runs.notice() {
        document.lead(notice);
    }
    let row = |run: &ListedRun| {
        let id = format!("{:.8}", run.id);
        let project = run.project.rsplit(std::path::is_separator).next().unwrap_or_default();
        let cost = run.cost.compact();
        let (verdicts, title) = match &run.comparison {
            Some(place) => (String::new(), place.to_string()),
            None if audience == Audience::Others => (run.verdicts_on_screen(), String::new()),
            None => (run.verdicts_on_screen(), run.title.clone().unwrap_or_default()),
        };
        row![id, local_time(run.started_at), project, known(run.mode), verdicts, title, run.calls, cost]
    };
    let header = row!["Run", "Started", "Project", "Mode", "Verdicts", "Session", "Calls", "Cost"];
    // The verdicts and the session go on a line beneath their row.
    document.wide_table(6, 4..6, header, runs.iter().map(row));
    document
}
