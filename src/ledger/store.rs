//! The store is the SQLite file that holds every run's records. Each record is one row of JSON, beside the columns that
//! find it.
//!
//! This file opens and migrates the [`Store`], writes [`PendingRows`] to it, and prunes it. Its modules read it:
//!
//! - [`queries`] loads runs for reports, and what has been spent for the budget.
//! - [`latest_quota`] finds the latest readings of a plan's quota.
//! - [`proxied`] tells which calls in Codex's logs came through us.
//! - [`rollups`] caches the sums behind `report summary`.

mod latest_quota;
pub mod proxied;
pub mod queries;
pub mod rollups;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior, params};

use super::records::{RecordUpdate, RunRecord};
use crate::platform::files;
use crate::platform::home::ScratchFolder;
use crate::platform::trace::OrLog;
use crate::terms::RunId;

/// The steps that build the schema: step n takes a store from version n to the next. A released step is never changed.
const MIGRATIONS: &[&str] = &[include_str!("store/1.sql"), include_str!("store/2.sql")];
/// How long SQLite waits for another process to release the store.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
/// The size of SQLite's cache in [`Store::open_for_adding`].
const CACHED_PAGES: u32 = 64;
/// The SQL for a record's `started_at` in seconds, or null if the record is damaged. It must match the indexes in
/// `2.sql` word for word, or SQLite will not use them.
const STARTED_SQL: &str = "iif(json_valid(record), unixepoch(record ->> 'started_at', 'subsec'), NULL)";
/// The length of the time slot that one of the [`rollups`] covers: six hours. A longer slot has more to read again
/// after a change, and a shorter one makes more sums to add up.
pub const SLOT_MICROSECONDS: i64 = 6 * 3_600_000_000;

/// An open connection to the store.
pub struct Store {
    connection: Connection,
    /// The folder in which each live run holds a marker that [protects it from pruning](Self::protect_from_pruning).
    live_runs_folder: PathBuf,
}

/// What [`Store::prune`] did.
#[derive(Default)]
pub struct Pruned {
    /// The ids of the runs that were deleted.
    pub deleted: Vec<RunId>,
    /// How many runs were old enough to delete, but were kept because they are still going.
    pub still_going: usize,
}

/// A table whose rows are keyed by a run's id and a number. It displays as the table's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum RecordTable {
    Tasks,
    Calls,
    JevRequests,
}

/// The rows that one run has yet to write. A later version of a row replaces an earlier one.
#[derive(Debug, Default)]
pub struct PendingRows {
    /// The run's own record, if it has changed.
    pub run: Option<RunRecord>,
    /// The JSON of each other record, by its table and number.
    rows: BTreeMap<(RecordTable, u32), String>,
}

impl PendingRows {
    pub fn add(&mut self, record: &RecordUpdate) {
        let (table, number, json) = match record {
            RecordUpdate::Task(number, task) => (RecordTable::Tasks, number, serde_json::to_string(task)),
            RecordUpdate::Call(number, call) => (RecordTable::Calls, number, serde_json::to_string(call)),
            RecordUpdate::JevAsked(number, jev)
            | RecordUpdate::JevAnswered(number, jev)
            | RecordUpdate::JevUsed(number, jev) => (RecordTable::JevRequests, number, serde_json::to_string(jev)),
            RecordUpdate::TaskClosed(_) => return,
        };
        if let Some(json) = json.or_log("cannot encode a record") {
            self.rows.insert((table, *number), json);
        }
    }
}

impl Store {
    /// Opens the store, creating or migrating it as needed. A file that is damaged, or that a newer release wrote, is
    /// an error and is left exactly as it is.
    pub fn open(path: &Path) -> Result<Self> {
        Self::connect(path).map_err(|error| explained(error, path))
    }

    /// Opens the store for a live run, with a small cache. A run only adds at the end, so SQLite's usual 2 MB of cache
    /// would fill with pages that it never reads again.
    pub fn open_for_adding(path: &Path) -> Result<Self> {
        let store = Self::open(path)?;
        store.connection.pragma_update(None, "cache_size", CACHED_PAGES)?;
        Ok(store)
    }

    /// Opens the store, or gives `None` if nothing was ever recorded.
    pub fn open_existing(path: &Path) -> Result<Option<Self>> {
        path.exists().then(|| Self::open(path)).transpose()
    }

    /// Protects a run from being pruned, until the returned value is dropped or the process is killed.
    pub fn protect_from_pruning(path: &Path, run_id: &RunId) -> Result<ScratchFolder> {
        ScratchFolder::create_in(&live_runs_folder(path), run_id.as_str())
    }

    fn connect(path: &Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        files::create_private_dir(folder)?;
        if !path.exists() {
            files::append_private(path)?;
        }
        let mut store = Self { connection: Connection::open(path)?, live_runs_folder: live_runs_folder(path) };
        store.connection.busy_timeout(LOCK_TIMEOUT)?;
        let found_version = version(&store.connection)?;
        if found_version == 0 {
            store.migrate(folder)?;
        } else if found_version < MIGRATIONS.len() {
            // Every version has the same records, so an older store can still be read if it is locked, full or
            // read-only.
            store.migrate(folder).or_log("cannot migrate the store");
        }
        store.connection.pragma_update(None, "synchronous", "NORMAL")?;
        Ok(store)
    }

    fn migrate(&mut self, folder: &Path) -> Result<()> {
        // SQLite does not wait for another process when it changes the journal mode, so we take a lock of our own.
        let folder_lock = files::open_folder_lock(folder)?;
        folder_lock.lock()?;
        self.connection.pragma_update(None, "journal_mode", "WAL")?;
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for step in &MIGRATIONS[version(&transaction)?..] {
            transaction.execute_batch(step)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        Ok(transaction.commit()?)
    }

    /// Writes a run's pending rows in one transaction, which also deletes the rollup that they make stale.
    pub fn write(&mut self, run_id: &RunId, pending: &PendingRows) -> Result<()> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if let Some(run) = &pending.run {
            let row = params![run.id, run.started_at.as_microsecond(), run.project, serde_json::to_string(run)?];
            transaction.execute("REPLACE INTO runs VALUES (?, ?, ?, ?)", row)?;
        }
        for ((table, number), record) in &pending.rows {
            transaction
                .prepare_cached(&format!("REPLACE INTO {table} VALUES (?, ?, ?)"))?
                .execute(params![run_id, number, record])?;
        }
        if pending.run.is_some() || !pending.rows.is_empty() {
            delete_rollup_of(&transaction, run_id)?;
        }
        Ok(transaction.commit()?)
    }

    /// Deletes the runs in which no task or call has started since `before`, apart from those that are still going.
    pub fn prune(&mut self, before: Timestamp) -> Result<Pruned> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let recent = |table| format!("SELECT run FROM {table} WHERE {STARTED_SQL} >= ?1 / 1e6");
        let (with_tasks, with_calls) = (recent(RecordTable::Tasks), recent(RecordTable::Calls));
        let old: Vec<RunId> = transaction
            .prepare(&format!(
                "SELECT id FROM runs WHERE started_us < ?1 AND id NOT IN ({with_tasks} UNION {with_calls})"
            ))?
            .query_map([before.as_microsecond()], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let (going, ended): (Vec<_>, Vec<_>) =
            old.iter().partition(|id| ScratchFolder::is_held(&self.live_runs_folder.join(id.as_str())));
        for id in &ended {
            delete_rollup_of(&transaction, id)?;
            Self::keep_routed_periods(&transaction, id)?;
            for table in [RecordTable::Tasks, RecordTable::Calls, RecordTable::JevRequests] {
                transaction.prepare_cached(&format!("DELETE FROM {table} WHERE run = ?"))?.execute([id])?;
            }
            transaction.prepare_cached("DELETE FROM runs WHERE id = ?")?.execute([id])?;
        }
        transaction.commit()?;
        if !ended.is_empty() {
            // Shrinking the file takes room for a copy. The runs are gone either way, and the caller has to learn that.
            self.connection.execute_batch("VACUUM").or_log("cannot shrink the store");
        }
        Ok(Pruned { deleted: ended.into_iter().cloned().collect(), still_going: going.len() })
    }
}

/// Deletes the cached sums of the slot in which a run started.
fn delete_rollup_of(connection: &Connection, run_id: &RunId) -> Result<()> {
    let delete = "DELETE FROM rollups WHERE slot = (SELECT started_us / ? FROM runs WHERE id = ?)";
    connection.prepare_cached(delete)?.execute(params![SLOT_MICROSECONDS, run_id])?;
    Ok(())
}

/// The folder for live runs' markers. It lies beside the store, so that whoever can prune a run can see its marker.
fn live_runs_folder(store: &Path) -> PathBuf {
    store.with_file_name("running")
}

/// SQLite's code for an error, or `None` if the error is not SQLite's.
fn sqlite_code(error: &anyhow::Error) -> Option<rusqlite::ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

/// The version of the store's schema, which is 0 for a new file. A version that we do not know is an error.
fn version(connection: &Connection) -> Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > MIGRATIONS.len() {
        bail!("a newer route-codex wrote it; upgrade this one");
    }
    Ok(version as usize)
}

/// Words an error of the store for the user: it names the file, and the remedy where SQLite's code suggests one.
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
