//! `log` lists this project's latest tasks, a row for each.

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::project_checkpoints::current_project_root;
use super::titles::opening_of;
use crate::checkpoint::checkpoints::{Checkpoints, LabelKind};
use crate::codex::launch::program::codex_home;
use crate::history::run::{RunReport, TaskReport};
use crate::history::turns::Turns;
use crate::ledger::records::SCHEMA;
use crate::ledger::store::Store;
use crate::ledger::store::queries::{TaskFilter, UnreadableRuns};
use crate::platform::console;
use crate::platform::home::Home;
use crate::platform::text::{clipped, counted, printable};
use crate::report::render::sheet::Sheet;
use crate::row;
use crate::terms::{Cost, TaskId, Unverified, Verdict};

/// The width of the request's column, which is what the others leave of 80.
const REQUEST_COLUMNS: usize = 24;

/// The arguments of `log`.
#[derive(Debug, Args)]
pub struct LogArguments {
    /// How many tasks
    #[arg(long, short = 'n', value_name = "COUNT", default_value_t = 20)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// All that `log` shows. Its fields are those of `log --json`.
#[derive(Serialize)]
struct TaskLog {
    schema: u32,
    /// The tasks, newest first.
    tasks: Vec<LoggedTask>,
    unreadable_runs: UnreadableRuns,
}

/// One row of the log.
#[derive(Serialize)]
struct LoggedTask {
    id: TaskId,
    started_at: Timestamp,
    /// The start of the user's request. It is read from Codex's log, since we store no prompt.
    request: Option<String>,
    verdict: Verdict,
    /// Why the task has no PASS or FAIL, if it has neither.
    unverified: Option<Unverified>,
    /// The files that the task changed.
    files: Vec<String>,
    #[serde(flatten)]
    cost: Cost,
    undone: bool,
    /// Whether Codex has taken the task's turn out of the conversation.
    reverted: bool,
}

/// Runs `log`.
pub fn log(home: &Home, LogArguments { limit, json }: LogArguments) -> Result<()> {
    let (tasks, unreadable_runs) = latest_tasks(home, limit)?;
    let undos = match Checkpoints::open_existing(&home.checkpoints())? {
        Some(checkpoints) => checkpoints.undos()?,
        None => Vec::new(),
    };
    let mut turns = Turns::new(codex_home()?);
    let logged = |task: TaskReport| {
        let turn = turns.of(&task);
        LoggedTask {
            request: turn.and_then(|turn| turn.request.as_deref()).map(opening_of),
            reverted: turn.is_some_and(|turn| turn.is_reverted),
            undone: undos.iter().any(|undo| undo.kind == LabelKind::Undone && undo.takes_in(&task.record.id)),
            id: task.record.id,
            started_at: task.record.started_at,
            verdict: task.record.verdict,
            unverified: task.record.unverified,
            files: task.record.files,
            cost: task.cost,
        }
    };
    let log = TaskLog { schema: SCHEMA, tasks: tasks.into_iter().map(logged).collect(), unreadable_runs };
    if json { console::json(&log) } else { console::out(log.sheet()) }
}

/// The newest `limit` tasks of the current project, and how many runs on the way could not be read. Trials are left
/// out, and so are tasks that did no work: the user's turn made no call, or the upstream refused them all.
fn latest_tasks(home: &Home, limit: usize) -> Result<(Vec<TaskReport>, UnreadableRuns)> {
    let (mut tasks, mut runs, mut unreadable) = (Vec::new(), 0, 0);
    let filter =
        TaskFilter { project: Some(current_project_root()?.to_string_lossy().into_owned()), ..TaskFilter::default() };
    if let Some(store) = Store::open_existing(&home.store_file())? {
        // Runs come in the order of their latest tasks, so the first `limit` of them hold all that is wanted.
        store.each_run_id(&filter, |id| {
            match store.readable(id)?.map(|run| RunReport::from(filter.applied_to(run))) {
                Some(report) if !report.run.trial => {
                    let before = tasks.len();
                    tasks.extend(report.tasks.into_iter().filter(|task| task.records().any(|call| call.is_work())));
                    if tasks.len() > before {
                        runs += 1;
                    }
                }
                Some(_) => {}
                None => unreadable += 1,
            }
            Ok(runs < limit)
        })?;
    }
    tasks.sort_by_key(|task| std::cmp::Reverse(task.record.started_at));
    tasks.truncate(limit);
    Ok((tasks, UnreadableRuns(unreadable)))
}

impl TaskLog {
    fn sheet(&self) -> Sheet {
        let mut sheet = Sheet::default();
        if self.tasks.is_empty() {
            sheet.paragraph(
                0,
                "No task has run in this project yet. `route-codex report list` shows the runs in all of them.",
            );
        } else {
            let header = row!["Task", "When", "Request", "Verdict", "Files", "Cost"];
            sheet.table(5, &[header].into_iter().chain(self.tasks.iter().map(LoggedTask::row)).collect::<Vec<_>>());
        }
        if let Some(notice) = self.unreadable_runs.notice() {
            sheet.paragraph(0, notice);
        }
        sheet
    }
}

impl LoggedTask {
    fn row(&self) -> Vec<String> {
        let [then, now] = [self.started_at, Timestamp::now()].map(|time| time.to_zoned_datetime(TimeZone::system()));
        let when = then.strftime(if then.date() == now.date() { "%H:%M" } else { "%b %d" });
        let request = clipped(&printable(self.request.as_deref().unwrap_or("-")), REQUEST_COLUMNS);
        let verdict =
            if self.unverified == Some(Unverified::NoChanges) { "no change".into() } else { self.verdict.to_string() };
        let files = match self.files.len() {
            0 => "-".into(),
            count if self.undone => format!("{count} undone"),
            count if self.reverted => format!("{count} reverted"),
            count => counted(count, "file"),
        };
        // The short id is enough, because every command accepts the start of a run's id.
        let id = self.id.short();
        row![id, when, request, verdict, files, self.cost.compact()]
    }
}
