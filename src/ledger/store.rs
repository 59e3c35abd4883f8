//! The SQLite file. Each record is one row of JSON, beside the columns that find it.

pub mod kept_sums;
mod latest_quota;
pub mod queries;
pub mod stretches;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior, params};

use super::records::{Record, RunRecord};
use crate::platform::files;
use crate::platform::home::Scratch;

/// Step n takes a store from version n to the next. A released step is never changed.
const MIGRATIONS: &[&str] = &[include_str!("store/1.sql"), include_str!("store/2.sql")];
pub const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const CACHED_PAGES: u32 = 64;
/// When a record's subject began, in seconds. SQLite uses an index only for the very words that made it.
const STARTED: &str = "iif(json_valid(record), unixepoch(record ->> 'started_at', 'subsec'), NULL)";
/// A longer slot has more to read again after a change, and a shorter one makes more sums to add up.
pub const SLOT_US: i64 = 6 * 3_600_000_000;

pub struct Store {
    connection: Connection,
    claims: PathBuf,
}

#[derive(Default)]
pub struct Pruned {
    /// The runs' ids.
    pub deleted: Vec<String>,
    pub still_going: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum RecordTable {
    Tasks,
    Calls,
    JevRequests,
}

/// What one run has yet to write. A later version of a row replaces an earlier one.
#[derive(Debug, Default)]
pub struct Changes {
    pub run: Option<RunRecord>,
    parts: BTreeMap<(RecordTable, u32), String>,
}

impl Changes {
    pub fn add(&mut self, record: &Record) {
        let (part, number, json) = match record {
            Record::Task(number, task) => (RecordTable::Tasks, number, serde_json::to_string(task)),
            Record::Call(number, call) => (RecordTable::Calls, number, serde_json::to_string(call)),
            Record::JevAsked(number, jev) | Record::JevAnswered(number, jev) | Record::JevUsed(number, jev) => {
                (RecordTable::JevRequests, number, serde_json::to_string(jev))
            }
            Record::TaskClosed(_) => return,
        };
        self.parts.extend(json.map(|json| ((part, *number), json)));
    }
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
            let found = version(&store.connection)?;
            // Every version has the same records, so one that is locked, full or read-only can still be read.
            if found < MIGRATIONS.len()
                && let Err(error) = store.migrate(folder)
                && found == 0
            {
                return Err(error);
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

    fn migrate(&mut self, folder: &Path) -> Result<()> {
        // SQLite does not wait for a rival when it changes the journal mode, so we do.
        let turn = files::open_folder_lock(folder)?;
        turn.lock()?;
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
        if changes.run.is_some() || !changes.parts.is_empty() {
            forget_sums_of(&transaction, run_id)?;
        }
        Ok(transaction.commit()?)
    }

    /// Deletes the runs in which nothing has happened since a time, apart from those that are still going.
    pub fn prune(&mut self, before: Timestamp) -> Result<Pruned> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let recent = |part| format!("SELECT run FROM {part} WHERE {STARTED} >= ?1 / 1e6");
        let (with_tasks, with_calls) = (recent(RecordTable::Tasks), recent(RecordTable::Calls));
        let old: Vec<String> = transaction
            .prepare(&format!(
                "SELECT id FROM runs WHERE started_us < ?1 AND id NOT IN ({with_tasks} UNION {with_calls})"
            ))?
            .query_map([before.as_microsecond()], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let (going, ended): (Vec<_>, Vec<_>) = old.iter().partition(|id| Scratch::is_held(&self.claims.join(id)));
        for id in &ended {
            forget_sums_of(&transaction, id)?;
            Self::keep_routed_stretches(&transaction, id)?;
            for part in [RecordTable::Tasks, RecordTable::Calls, RecordTable::JevRequests] {
                transaction.prepare_cached(&format!("DELETE FROM {part} WHERE run = ?"))?.execute([id])?;
            }
            transaction.prepare_cached("DELETE FROM runs WHERE id = ?")?.execute([id])?;
        }
        transaction.commit()?;
        if !ended.is_empty() {
            self.connection.execute_batch("VACUUM")?;
        }
        Ok(Pruned { deleted: ended.into_iter().cloned().collect(), still_going: going.len() })
    }
}

fn forget_sums_of(connection: &Connection, run_id: &str) -> Result<()> {
    let forget = "DELETE FROM rollups WHERE slot = (SELECT started_us / ? FROM runs WHERE id = ?)";
    connection.prepare_cached(forget)?.execute(params![SLOT_US, run_id])?;
    Ok(())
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
