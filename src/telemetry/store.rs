//! The SQLite file. Each record is one row of JSON, beside the columns that find it.

mod latest_quota;
mod rollups;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use rusqlite::{Connection, Row, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::records::{Record, Run, RunRecord};
use crate::platform::files;
use crate::platform::home::Scratch;
use crate::platform::text::counted;
use crate::terms::{AccountDigest, QuotaWindow, Usd};

/// Step n takes a store from version n to the next. A released step is never changed.
/// A new step locks older binaries out, so what can be derived belongs in `rollups`.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE runs (id TEXT PRIMARY KEY, started_us INTEGER NOT NULL, project TEXT NOT NULL, record TEXT NOT NULL);
    CREATE INDEX runs_by_time ON runs (started_us);
    CREATE TABLE tasks (run TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (run, number));
    CREATE TABLE calls (run TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (run, number));
    CREATE TABLE jev_requests (run TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (run, number));
"];

/// The folder of a task in a run that serves many, and otherwise null.
const OWN_PROJECT: &str = "iif(json_valid(tasks.record), tasks.record ->> 'project', NULL)";

pub const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const CACHED_PAGES: u32 = 64;

pub struct Store {
    connection: Connection,
    claims: PathBuf,
}

/// How many runs were passed over, because a record is damaged or holds a value from a later version.
/// Such a run goes whole: its other records would pass for all that it cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[must_use = "the reader has to be told"]
pub struct UnreadableRuns(pub usize);

/// What every run together has spent.
pub struct Spent {
    pub cost: Usd,
    pub quota: Vec<QuotaWindow>,
}

#[derive(Default)]
pub struct Pruned {
    pub deleted: usize,
    pub still_going: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Part {
    Tasks,
    Calls,
    JevRequests,
}

/// What one run has yet to write. A later version of a row replaces an earlier one.
#[derive(Debug, Default)]
pub struct Changes {
    pub run: Option<RunRecord>,
    parts: BTreeMap<(Part, u32), String>,
}

impl Changes {
    pub fn add(&mut self, record: &Record) {
        let (part, number, json) = match record {
            Record::Task(number, task) => (Part::Tasks, number, serde_json::to_string(task)),
            Record::Call(number, call) => (Part::Calls, number, serde_json::to_string(call)),
            Record::JevAsked(number, jev) | Record::JevAnswered(number, jev) | Record::JevUsed(number, jev) => {
                (Part::JevRequests, number, serde_json::to_string(jev))
            }
            Record::TaskClosed(_) => return,
        };
        self.parts.extend(json.map(|json| ((part, *number), json)));
    }
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
    /// This folder and all below it.
    pub project: Option<String>,
    pub newest: Option<u32>,
}

impl Store {
    /// A file that is damaged, or newer than we are, is left exactly as it is.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let folder = path.parent().unwrap_or(path);
            files::create_private_dir(folder)?;
            if !path.exists() {
                files::append_private(path)?;
            }
            let mut store = Self { connection: Connection::open(path)?, claims: claims(path) };
            store.connection.busy_timeout(LOCK_PATIENCE)?;
            if version(&store.connection)? < MIGRATIONS.len() {
                // SQLite does not wait for a rival when it changes the journal mode, so we do.
                let turn = files::open_folder_lock(folder)?;
                turn.lock()?;
                store.migrate()?;
            }
            store.connection.pragma_update(None, "synchronous", "NORMAL")?;
            anyhow::Ok(store)
        };
        open().map_err(|error| explained(error, path))
    }

    /// A run only adds at the end, so SQLite's usual 2 MB of cache would fill with pages that it never reads again.
    pub fn open_for_adding(path: &Path) -> Result<Self> {
        let store = Self::open(path)?;
        store.connection.pragma_update(None, "cache_size", CACHED_PAGES)?;
        Ok(store)
    }

    /// `None` if nothing was ever recorded.
    pub fn open_existing(path: &Path) -> Result<Option<Self>> {
        path.exists().then(|| Self::open(path)).transpose()
    }

    /// Keeps a run from being pruned, until the value is dropped or the process is killed.
    pub fn claim(path: &Path, run_id: &str) -> Result<Scratch> {
        Scratch::create_in(&claims(path), run_id)
    }

    fn migrate(&mut self) -> Result<()> {
        self.connection.pragma_update(None, "journal_mode", "WAL")?;
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for step in &MIGRATIONS[version(&transaction)?..] {
            transaction.execute_batch(step)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        Ok(transaction.commit()?)
    }

    pub fn write(&mut self, run_id: &str, changes: &Changes) -> Result<()> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if let Some(run) = &changes.run {
            let row = params![run.id, run.started_at.as_microsecond(), run.project, serde_json::to_string(run)?];
            transaction.execute("REPLACE INTO runs VALUES (?, ?, ?, ?)", row)?;
        }
        for ((part, number), record) in &changes.parts {
            transaction
                .prepare_cached(&format!("REPLACE INTO {part} VALUES (?, ?, ?)"))?
                .execute(params![run_id, number, record])?;
        }
        Ok(transaction.commit()?)
    }

    /// The newest run in which something was asked, or the app-server that had the latest task.
    /// No older run stands in for one that cannot be read.
    pub fn last(&self, project: Option<&str>) -> Result<Option<Run>> {
        let in_project = in_project("?1");
        let server = format!(
            "SELECT id, record FROM (SELECT id, runs.record AS record, {OWN_PROJECT} AS own FROM tasks CROSS JOIN runs
             WHERE run = id AND {in_project} ORDER BY tasks.rowid DESC LIMIT 1) WHERE own IS NOT NULL"
        );
        let newest = format!(
            "SELECT id, record FROM runs WHERE EXISTS (SELECT 1 FROM tasks WHERE run = id AND {in_project})
             ORDER BY started_us DESC LIMIT 1"
        );
        for query in [server, newest] {
            if let Some(run) = self.connection.prepare(&query)?.query_and_then([project], |row| self.load(row))?.next()
            {
                return Ok(Some(run?.within(project)));
            }
        }
        Ok(None)
    }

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

    /// Newest first, with one run in memory at a time.
    pub fn each(&self, filter: &Filter, mut visit: impl FnMut(Run)) -> Result<UnreadableRuns> {
        let mut query = self.connection.prepare(&format!(
            "SELECT id, record FROM runs WHERE started_us >= ?1 AND started_us < ?2
             AND EXISTS (SELECT 1 FROM tasks WHERE run = id AND {}) ORDER BY started_us DESC",
            in_project("?3")
        ))?;
        let since = filter.since.map_or(i64::MIN, Timestamp::as_microsecond);
        let until = filter.until.map_or(i64::MAX, Timestamp::as_microsecond);
        let mut rows = query.query(params![since, until, filter.project])?;
        let mut wanted = filter.newest.unwrap_or(u32::MAX);
        let mut unreadable = 0;
        while wanted > 0
            && let Some(row) = rows.next()?
        {
            match self.load(row) {
                Ok(run) => {
                    visit(run.within(filter.project.as_deref()));
                    wanted -= 1;
                }
                Err(error) if sqlite_code(&error).is_some() => return Err(error),
                Err(_) => unreadable += 1,
            }
        }
        Ok(UnreadableRuns(unreadable))
    }

    /// Asked before each call of a run that has a budget. A request to Jev goes by its task's time.
    pub fn spent_since(&self, start: Timestamp, account: Option<&AccountDigest>) -> Result<Spent> {
        let mut costs = self.connection.prepare_cached(
            "WITH recent AS MATERIALIZED (
                 SELECT id FROM runs WHERE coalesce(unixepoch(record ->> 'ended_at') >= ?1, TRUE))
             SELECT (SELECT total(record ->> 'cost_usd') FROM calls
                     WHERE run IN recent AND unixepoch(record ->> 'started_at') >= ?1)
                  + (SELECT total(jev.record ->> 'cost_usd') FROM jev_requests AS jev
                     JOIN tasks ON tasks.run = jev.run AND tasks.number = jev.record ->> 'task'
                     WHERE jev.run IN recent AND unixepoch(tasks.record ->> 'started_at') >= ?1)",
        )?;
        let cost: f64 = costs.query_row([start.as_second()], |row| row.get(0))?;
        let readings = account.map(|account| self.latest_quota(account)).transpose()?;
        let quota = readings.into_iter().flatten().map(|reading| reading.window).collect();
        Ok(Spent { cost: Usd(cost.try_into()?), quota })
    }

    /// Deletes the runs that started before a time, apart from those that are still going.
    pub fn prune(&mut self, before: Timestamp) -> Result<Pruned> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let old: Vec<String> = transaction
            .prepare("SELECT id FROM runs WHERE started_us < ?")?
            .query_map([before.as_microsecond()], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let (going, ended): (Vec<_>, Vec<_>) = old.iter().partition(|id| Scratch::is_held(&self.claims.join(id)));
        for id in &ended {
            for part in [Part::Tasks, Part::Calls, Part::JevRequests] {
                transaction.prepare_cached(&format!("DELETE FROM {part} WHERE run = ?"))?.execute([id])?;
            }
            transaction.prepare_cached("DELETE FROM runs WHERE id = ?")?.execute([id])?;
        }
        transaction.commit()?;
        if !ended.is_empty() {
            self.connection.execute_batch("VACUUM")?;
        }
        Ok(Pruned { deleted: ended.len(), still_going: going.len() })
    }

    /// From a row of a run's id and its record.
    fn load(&self, row: &Row<'_>) -> Result<Run> {
        let id: String = row.get(0)?;
        let load = || {
            anyhow::Ok(Run {
                record: serde_json::from_str(row.get_ref(1)?.as_str()?)?,
                tasks: self.parts(Part::Tasks, &id)?,
                calls: self.parts(Part::Calls, &id)?,
                jev_requests: self.parts(Part::JevRequests, &id)?,
            })
        };
        load().with_context(|| {
            format!(
                "the run {id} is damaged, or a newer route-codex wrote it; upgrade, or see the others with \
                 `route-codex report list`"
            )
        })
    }

    fn parts<T: DeserializeOwned>(&self, part: Part, run_id: &str) -> Result<BTreeMap<u32, T>> {
        let mut query = self.connection.prepare_cached(&format!("SELECT number, record FROM {part} WHERE run = ?"))?;
        let rows = query.query_and_then([run_id], |row| {
            anyhow::Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)?))
        })?;
        rows.collect()
    }
}

impl UnreadableRuns {
    pub fn notice(self) -> Option<String> {
        let runs = counted(self.0, "run");
        (self.0 > 0).then(|| format!("Passed over {runs} that cannot be read: damaged, or from a newer route-codex."))
    }
}

/// The condition that a task's folder is in or below the one that the parameter holds, if that holds one.
fn in_project(parameter: &str) -> String {
    let slash = format!("'{}'", std::path::MAIN_SEPARATOR);
    let folder = format!("rtrim({parameter}, {slash}) || {slash}");
    format!("({parameter} IS NULL OR instr(coalesce({OWN_PROJECT}, project) || {slash}, {folder}) = 1)")
}

/// Beside the store, so that whoever can prune a run can see its claim.
fn claims(store: &Path) -> PathBuf {
    store.with_file_name("running")
}

fn sqlite_code(error: &anyhow::Error) -> Option<rusqlite::ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

fn version(connection: &Connection) -> Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > MIGRATIONS.len() {
        bail!("a newer route-codex wrote it; upgrade this one");
    }
    Ok(version as usize)
}

/// Names the file, and the way out where SQLite's code tells of one.
pub fn explained(error: anyhow::Error, path: &Path) -> anyhow::Error {
    use rusqlite::ErrorCode::{DatabaseBusy, DatabaseCorrupt, DiskFull, NotADatabase, ReadOnly, SystemIoFailure};

    let remedy = match sqlite_code(&error) {
        Some(NotADatabase | DatabaseCorrupt) => "; move it away to start a new one",
        Some(DatabaseBusy) => "; close the program that holds it",
        Some(DiskFull | SystemIoFailure) => "; check the disk's free space",
        Some(ReadOnly) => "; make it writable, or set ROUTE_CODEX_HOME",
        _ => "",
    };
    anyhow::anyhow!("cannot use {}: {error}{remedy}", path.display())
}
