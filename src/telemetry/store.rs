//! The SQLite file. Each record is one row of JSON, beside the columns that find it.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::de::DeserializeOwned;

use super::records::{Record, Run, RunRecord};
use crate::platform::files;

/// Step n takes a store from version n to the next. A released step is never changed.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE runs (id TEXT PRIMARY KEY, started_us INTEGER NOT NULL, project TEXT NOT NULL, record TEXT NOT NULL);
    CREATE INDEX runs_by_time ON runs (started_us);
    CREATE TABLE tasks (run TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (run, number));
    CREATE TABLE calls (run TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (run, number));
    CREATE TABLE jev_requests (run TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (run, number));
"];

pub const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub struct Store(Connection);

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
            let mut store = Self(Connection::open(path)?);
            store.0.busy_timeout(LOCK_PATIENCE)?;
            if version(&store.0)? < MIGRATIONS.len() {
                // SQLite does not wait for a rival when it changes the journal mode, so we do.
                let turn = files::open_folder(folder)?;
                turn.lock()?;
                store.migrate()?;
            }
            store.0.pragma_update(None, "synchronous", "NORMAL")?;
            anyhow::Ok(store)
        };
        open().map_err(|error| explained(error, path))
    }

    /// `None` if nothing was ever recorded.
    pub fn open_existing(path: &Path) -> Result<Option<Self>> {
        path.exists().then(|| Self::open(path)).transpose()
    }

    fn migrate(&mut self) -> Result<()> {
        self.0.pragma_update(None, "journal_mode", "WAL")?;
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for step in &MIGRATIONS[version(&transaction)?..] {
            transaction.execute_batch(step)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        Ok(transaction.commit()?)
    }

    pub fn write(&mut self, run_id: &str, changes: &Changes) -> Result<()> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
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

    /// The newest run in which something was asked.
    pub fn last(&self) -> Result<Option<Run>> {
        let query = "SELECT record FROM runs WHERE EXISTS (SELECT 1 FROM tasks WHERE run = id) ORDER BY started_us DESC LIMIT 1";
        let record: Option<String> = self.0.query_row(query, [], |row| row.get(0)).optional()?;
        record.map(|record| self.load(&record)).transpose()
    }

    pub fn by_prefix(&self, prefix: &str) -> Result<Run> {
        let mut query = self.0.prepare("SELECT record FROM runs WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2")?;
        let records: Vec<String> = query.query_map([prefix], |row| row.get(0))?.collect::<Result<_, _>>()?;
        match records.as_slice() {
            [record] => self.load(record),
            [] => bail!("no run's id starts with {prefix:?}; `route-codex report list` shows them"),
            _ => bail!("several runs' ids start with {prefix:?}; give more of it"),
        }
    }

    /// Newest first, with one run in memory at a time.
    pub fn each(&self, filter: &Filter, mut visit: impl FnMut(Run)) -> Result<()> {
        let mut query = self.0.prepare(
            "SELECT record FROM runs WHERE started_us >= ?1 AND started_us < ?2
             AND (?3 IS NULL OR instr(project || '/', rtrim(?3, '/') || '/') = 1)
             AND EXISTS (SELECT 1 FROM tasks WHERE run = id) ORDER BY started_us DESC LIMIT ?4",
        )?;
        let since = filter.since.map_or(i64::MIN, Timestamp::as_microsecond);
        let until = filter.until.map_or(i64::MAX, Timestamp::as_microsecond);
        let mut rows = query.query(params![since, until, filter.project, filter.newest.map_or(-1, i64::from)])?;
        while let Some(row) = rows.next()? {
            visit(self.load(row.get_ref(0)?.as_str()?)?);
        }
        Ok(())
    }

    /// Deletes the runs that started before a time, and counts them.
    pub fn prune(&mut self, before: Timestamp) -> Result<usize> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for part in [Part::Tasks, Part::Calls, Part::JevRequests] {
            let delete = format!("DELETE FROM {part} WHERE run IN (SELECT id FROM runs WHERE started_us < ?)");
            transaction.execute(&delete, [before.as_microsecond()])?;
        }
        let count = transaction.execute("DELETE FROM runs WHERE started_us < ?", [before.as_microsecond()])?;
        transaction.commit()?;
        if count > 0 {
            self.0.execute_batch("VACUUM")?;
        }
        Ok(count)
    }

    fn load(&self, record: &str) -> Result<Run> {
        let record: RunRecord = serde_json::from_str(record).context("a run's record is damaged")?;
        Ok(Run {
            tasks: self.parts(Part::Tasks, &record.id)?,
            calls: self.parts(Part::Calls, &record.id)?,
            jev_requests: self.parts(Part::JevRequests, &record.id)?,
            record,
        })
    }

    fn parts<T: DeserializeOwned>(&self, part: Part, run_id: &str) -> Result<BTreeMap<u32, T>> {
        let mut query = self.0.prepare_cached(&format!("SELECT number, record FROM {part} WHERE run = ?"))?;
        let rows = query.query_and_then([run_id], |row| {
            anyhow::Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)?))
        })?;
        rows.collect::<Result<_>>().with_context(|| format!("the {part} of run {run_id} are damaged"))
    }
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

    let remedy = match error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code) {
        Some(NotADatabase | DatabaseCorrupt) => "; move it away to start a new one",
        Some(DatabaseBusy) => "; close the program that holds it",
        Some(DiskFull | SystemIoFailure) => "; check the disk's free space",
        Some(ReadOnly) => "; make it writable, or set ROUTE_CODEX_HOME",
        _ => "",
    };
    anyhow::anyhow!("cannot use {}: {error}{remedy}", path.display())
}
