//! These queries read runs back from the store. They select by when a task ran, which in an app-server may be weeks
//! after its run began.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{RecordTable, STARTED_SQL, Store, sqlite_code};
use crate::ledger::records::{Run, RunRecord, TaskRecord};
use crate::ledger::sum::{Sum, SumEntry};
use crate::platform::text::counted;
use crate::terms::{AccountDigest, QuotaWindow, RunId, TaskId, ThreadId, TurnId, Usd};

/// The SQL for a task's own folder, which is null outside an app-server.
const OWN_PROJECT_SQL: &str = "iif(json_valid(tasks.record), tasks.record ->> 'project', NULL)";

/// The SQL for a record's cost. It matches the indexes in `2.sql` word for word, so that the budget reads no record.
const COST_SQL: &str = "iif(json_valid(record), record -> 'cost_usd', NULL)";

/// How many runs were passed over, because a record is damaged or holds a value from a later version. Such a run is
/// left out whole, since its other records would pass for all that it cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[must_use = "the reader has to be told"]
pub struct UnreadableRuns(pub usize);

/// What all runs together have used, which is what a budget is held against.
pub struct SpentByAllRuns {
    /// The known cost since the time that was asked about.
    pub cost: Usd,
    /// The account's quota as it was last read. It is empty without a ChatGPT account.
    pub quota: Vec<QuotaWindow>,
}

/// Which tasks a report covers, by their start and their project. The default takes all.
#[derive(Clone, Debug, Default)]
pub struct TaskFilter {
    /// The earliest start that is taken.
    pub since: Option<Timestamp>,
    /// The end of the range of starts, which is itself excluded.
    pub until: Option<Timestamp>,
    /// A folder. Tasks are taken from it and from all folders below it.
    pub project: Option<String>,
    /// The most runs to take tasks from, counted from the newest.
    pub newest: Option<u32>,
}

impl TaskFilter {
    /// The range of starts that the filter takes.
    pub fn times(&self) -> Range<Timestamp> {
        self.since.unwrap_or(Timestamp::MIN)..self.until.unwrap_or(Timestamp::MAX)
    }

    /// Whether the filter takes tasks from this folder.
    pub fn covers(&self, project: &str) -> bool {
        self.project.as_ref().is_none_or(|folder| Path::new(project).starts_with(folder))
    }

    fn accepts(&self, task: &TaskRecord, run: &RunRecord) -> bool {
        self.times().contains(&task.started_at) && self.covers(task.folder(run))
    }

    /// Removes from a run the tasks that the filter does not take. Their calls and requests to Jev stay.
    pub fn applied_to(&self, mut run: Run) -> Run {
        run.tasks.retain(|_, task| self.accepts(task, &run.record));
        run
    }
}

impl Store {
    /// The run for `report last`, with only its tasks in `project`.
    ///
    /// This is usually the newest run that has such a task. An app-server may have started long before its latest task,
    /// though, so if the task that was written last is an app-server's, its run is taken instead.
    ///
    /// If that run cannot be read, the result is an error: no older run stands in for it.
    pub fn last(&self, project: Option<&str>) -> Result<Option<Run>> {
        let in_project = in_project_sql("?1");
        let active_app_server = format!(
            "SELECT id, record FROM (SELECT id, runs.record AS record, {OWN_PROJECT_SQL} AS own
             FROM tasks CROSS JOIN runs WHERE run = id AND {in_project} ORDER BY tasks.rowid DESC LIMIT 1)
             WHERE own IS NOT NULL"
        );
        let newest_run = format!(
            "SELECT id, record FROM runs WHERE EXISTS (SELECT 1 FROM tasks WHERE run = id AND {in_project})
             ORDER BY started_us DESC LIMIT 1"
        );
        let filter = TaskFilter { project: project.map(Into::into), ..TaskFilter::default() };
        for query in [active_app_server, newest_run] {
            let mut query = self.connection.prepare(&query)?;
            if let Some(run) = query.query_and_then([project], |row| self.load(row))?.next() {
                return Ok(Some(filter.applied_to(run?)));
            }
        }
        Ok(None)
    }

    /// The one run whose id starts with `prefix`. It is an error if there is none, or more than one.
    pub fn by_prefix(&self, prefix: &str) -> Result<Run> {
        let mut query =
            self.connection.prepare("SELECT id, record FROM runs WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2")?;
        let mut runs = query.query_and_then([prefix], |row| self.load(row))?;
        match (runs.next(), runs.next()) {
            (Some(run), None) => run,
            (None, _) => bail!("no run's id starts with {prefix:?}; `route-codex report list` shows them"),
            _ => bail!("several runs' ids start with {prefix:?}; give more of it"),
        }
    }

    /// The ids of the runs that served one of Codex's threads, newest first.
    pub fn runs_of_thread(&self, thread: &ThreadId) -> Result<Vec<RunId>> {
        let mut query = self.connection.prepare(
            "SELECT id FROM runs WHERE id IN (SELECT run FROM calls WHERE instr(record, '\"thread\":' || json_quote(?)))
             ORDER BY started_us DESC",
        )?;
        Ok(query.query_map([thread], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The ids of the tasks that served these turns of Codex's.
    pub fn tasks_of_turns(&self, turns: &[TurnId]) -> Result<Vec<TaskId>> {
        let mut query = self.connection.prepare(
            "SELECT record ->> 'id' FROM tasks
             WHERE iif(json_valid(record), record ->> 'turn', NULL) IN (SELECT value FROM json_each(?))",
        )?;
        Ok(query.query_map([serde_json::to_string(turns)?], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The trials that ran in a temporary folder or below it, and came as far as a task.
    pub fn trials_in(&self, folder: &Path) -> Result<Vec<Run>> {
        let ran_there = is_within_sql("iif(json_valid(record), record ->> 'temporary_folder', NULL)", "?1");
        let mut query = self.connection.prepare(&format!(
            "SELECT id FROM runs WHERE {ran_there} AND EXISTS (SELECT 1 FROM tasks WHERE run = id)"
        ))?;
        let ids: Vec<RunId> =
            query.query_map([folder.to_string_lossy()], |row| row.get(0))?.collect::<Result<_, _>>()?;
        ids.iter().filter_map(|id| self.readable(id).transpose()).collect()
    }

    /// Visits each run that has a task that the filter takes, with only those tasks. The run with the latest task comes
    /// first, and only one run is in memory at a time. Its calls and requests to Jev are not filtered, so select them
    /// by task before adding them up.
    pub fn each(&self, filter: &TaskFilter, mut visit: impl FnMut(Run)) -> Result<UnreadableRuns> {
        let mut wanted = filter.newest.unwrap_or(u32::MAX);
        let mut unreadable = 0;
        self.each_run_id(filter, |id| {
            match self.readable(id)?.map(|run| filter.applied_to(run)) {
                Some(run) if run.tasks.is_empty() || wanted == 0 => {}
                Some(run) => {
                    visit(run);
                    wanted -= 1;
                }
                None => unreadable += 1,
            }
            Ok(wanted > 0)
        })?;
        Ok(UnreadableRuns(unreadable))
    }

    /// Visits, like [`Self::each`], the runs with a call for which Jev's choice was recorded and not followed, and does
    /// not parse the others. It ignores [`TaskFilter::newest`], and skips unreadable runs without counting them.
    pub fn each_in_shadow(&self, filter: &TaskFilter, mut visit: impl FnMut(Run)) -> Result<()> {
        let mut shadow_calls = self.connection.prepare(
            r#"SELECT 1 FROM calls WHERE run = ?
               AND (instr(record, '"reason":"shadow"') OR instr(record, '"reason":"unproven"'))"#,
        )?;
        self.each_run_id(filter, |id| {
            if shadow_calls.exists([id])?
                && let Some(run) = self.readable(id)?
            {
                visit(filter.applied_to(run));
            }
            Ok(true)
        })
    }

    /// Visits the id of each run that may have a task that the filter takes, latest task first, for as long as `visit`
    /// returns true. A task that is too damaged to have a time goes by its run's.
    pub fn each_run_id(&self, filter: &TaskFilter, mut visit: impl FnMut(&RunId) -> Result<bool>) -> Result<()> {
        let is_in_project = format!("EXISTS (SELECT 1 FROM runs WHERE id = run AND {})", in_project_sql("?3"));
        let run_started = "(SELECT started_us / 1e6 FROM runs WHERE id = run)";
        let mut query = self.connection.prepare(&format!(
            "SELECT run, {STARTED_SQL} FROM tasks WHERE {STARTED_SQL} BETWEEN ?1 AND ?2 AND {is_in_project}
             UNION ALL SELECT run, {run_started} FROM tasks
             WHERE {STARTED_SQL} IS NULL AND {run_started} BETWEEN ?1 AND ?2 AND {is_in_project} ORDER BY 2 DESC"
        ))?;
        // SQLite rounds a time to the millisecond, so the range is widened by one at each end.
        let Range { start, end } = filter.times();
        let mut rows = query.query(params![seconds(start) - 0.001, seconds(end) + 0.001, filter.project])?;
        let mut seen = HashSet::new();
        while let Some(row) = rows.next()? {
            let id: RunId = row.get(0)?;
            if seen.insert(id.clone()) && !visit(&id)? {
                break;
            }
        }
        Ok(())
    }

    /// Loads a run, or gives `None` if it is missing, damaged, or from a later version. A failure of SQLite is an
    /// error.
    pub fn readable(&self, id: &RunId) -> Result<Option<Run>> {
        let mut query = self.connection.prepare_cached("SELECT id, record FROM runs WHERE id = ?")?;
        match query.query_and_then([id], |row| self.load(row))?.next().transpose() {
            Err(error) if sqlite_code(&error).is_none() => Ok(None),
            loaded => loaded,
        }
    }

    /// What all runs have spent since `start`, with the account's latest quota. A run that has a budget asks this
    /// before each call. Only a ChatGPT account has a quota.
    pub fn spent_since(&self, start: Timestamp, account: Option<&AccountDigest>) -> Result<SpentByAllRuns> {
        let mut sum = Sum::default();
        for table in [RecordTable::Calls, RecordTable::JevRequests] {
            let mut query = self.connection.prepare_cached(&costs_since_sql(table))?;
            let mut rows = query.query([seconds(start)])?;
            while let Some(row) = rows.next()? {
                // The cost is unknown unless the column holds a number.
                let cost = row.get_ref(0)?.as_str().ok().and_then(|cost| cost.parse().ok());
                sum.add(SumEntry::Amount(cost.map(Usd)));
            }
        }
        let readings = match account {
            Some(account) => self.latest_quota(account)?,
            None => Vec::new(),
        };
        Ok(SpentByAllRuns {
            cost: sum.cost.cost_at_least_usd,
            quota: readings.into_iter().map(|reading| reading.window).collect(),
        })
    }

    /// Loads a whole run, from a row of its id and its record.
    fn load(&self, row: &Row<'_>) -> Result<Run> {
        let id: RunId = row.get(0)?;
        let load = || {
            anyhow::Ok(Run {
                record: serde_json::from_str(row.get_ref(1)?.as_str()?)?,
                tasks: self.load_table(RecordTable::Tasks, &id)?,
                calls: self.load_table(RecordTable::Calls, &id)?,
                jev_requests: self.load_table(RecordTable::JevRequests, &id)?,
            })
        };
        load().with_context(|| {
            format!(
                "the run {id} is damaged, or a newer route-codex wrote it; upgrade, or see the others with \
                 `route-codex report list`"
            )
        })
    }

    /// Loads a run's records from one table, by their numbers.
    fn load_table<T: DeserializeOwned>(&self, table: RecordTable, run_id: &RunId) -> Result<BTreeMap<u32, T>> {
        let mut query = self.connection.prepare_cached(&format!("SELECT number, record FROM {table} WHERE run = ?"))?;
        let rows = query.query_and_then([run_id], |row| {
            anyhow::Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)?))
        })?;
        rows.collect()
    }
}

impl UnreadableRuns {
    /// The sentence that tells the reader of a report, or `None` if no run was passed over.
    pub fn notice(self) -> Option<String> {
        let runs = counted(self.0, "run");
        (self.0 > 0).then(|| format!("Passed over {runs} that cannot be read: damaged, or from a newer route-codex."))
    }
}

/// The SQL for whether a task's folder is in or below the one that `parameter` holds. A null parameter matches every
/// task.
fn in_project_sql(parameter: &str) -> String {
    let is_there = is_within_sql(&format!("coalesce({OWN_PROJECT_SQL}, project)"), parameter);
    format!("({parameter} IS NULL OR {is_there})")
}

/// The SQL for whether `path` is `folder` or lies below it.
fn is_within_sql(path: &str, folder: &str) -> String {
    let slash = format!("'{}'", std::path::MAIN_SEPARATOR);
    format!("instr({path} || {slash}, rtrim({folder}, {slash}) || {slash}) = 1")
}

fn costs_since_sql(table: RecordTable) -> String {
    format!("SELECT {COST_SQL} FROM {table} WHERE {STARTED_SQL} >= ?")
}

fn seconds(time: Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_reads_the_index_of_its_day_and_no_record() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("store")).unwrap();
        for table in [RecordTable::Calls, RecordTable::JevRequests] {
            let explain = format!("EXPLAIN QUERY PLAN {}", costs_since_sql(table));
            let plan: String = store.connection.query_row(&explain, [0], |row| row.get("detail")).unwrap();
            assert!(plan.starts_with(&format!("SEARCH {table} USING COVERING INDEX")), "{plan}");
        }
    }
}
