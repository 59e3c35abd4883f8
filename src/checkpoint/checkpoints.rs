//! Stores deltas as checkpoints, in one SQLite file that only the user can read and that does not depend on their
//! repository.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use sha2::{Digest, Sha256};

use super::delta::Delta;
use crate::platform::files;
use crate::terms::{RunId, TaskId, ThreadId};

/// The steps of the schema: step n takes the file from version n to the next. A released step is never changed.
const MIGRATIONS: [&str; 2] = [include_str!("checkpoints/1.sql"), include_str!("checkpoints/2.sql")];
const VERSION: u32 = MIGRATIONS.len() as u32;
/// How long to wait while another process writes to the database.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// The store of checkpoints, which all of the user's processes share. A checkpoint is a [`Delta`] under a
/// [`CheckpointLabel`].
///
/// More of its methods are in [`activity`](super::activity) and [`undo`](super::undo).
pub struct Checkpoints {
    /// The database, in which verification also keeps its backlog and the checks that passed.
    pub connection: Connection,
    /// The folder of the database, which also holds the lock files.
    pub(super) folder: PathBuf,
}

/// How long checkpoints are kept, and in how many bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retention {
    pub age: SignedDuration,
    pub bytes: u64,
}

/// What is known of a checkpoint without reading its [`Delta`]: whose it is, when it was closed, and whether it records
/// an attempt or an undo.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckpointLabel {
    /// The checkpoint's key: the task's id, a dot, and then the attempt's number or `undo`.
    pub id: String,
    pub task: TaskId,
    pub thread: ThreadId,
    /// The project's folder.
    pub root: PathBuf,
    /// When the attempt ended, or the undo was planned. Checkpoints are listed in this order, and expire by it.
    pub closed_at: Timestamp,
    pub kind: LabelKind,
    /// Whether we saw the attempt end. If not, the checkpoint may hold what the user did afterwards.
    pub end_was_seen: bool,
    /// The other tasks that are undone in one step with this one.
    pub earlier_tasks: Vec<TaskId>,
}

/// What a checkpoint records.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum LabelKind {
    /// The checkpoint holds what a task had changed when one of its attempts ended.
    Attempt,
    /// The checkpoint holds the steps of an undo, and that undo or its redo has not finished.
    Undoing,
    /// The checkpoint holds the steps of an undo that has finished.
    Undone,
}

impl CheckpointLabel {
    /// Whether the checkpoint is about this task, alone or among others.
    pub fn takes_in(&self, task: &TaskId) -> bool {
        self.task == *task || self.earlier_tasks.contains(task)
    }

    pub fn is_an_attempt(&self) -> bool {
        self.kind == LabelKind::Attempt
    }
}

/// Picks each task's last attempt from labels that are given newest first.
pub fn last_attempts(labels: Vec<CheckpointLabel>) -> impl Iterator<Item = CheckpointLabel> {
    let mut seen = HashSet::new();
    labels.into_iter().filter(move |label| label.is_an_attempt() && seen.insert(label.task.clone()))
}

impl Checkpoints {
    /// Opens the store in this folder, and creates it if there is none.
    pub fn open(folder: &Path) -> Result<Self> {
        let file = Self::file_in(folder);
        let connection = connect(folder, &file).with_context(|| format!("cannot use {}", file.display()))?;
        Ok(Self { connection, folder: folder.into() })
    }

    /// Opens the store without creating it. Gives `None` if no task has ever begun.
    pub fn open_existing(folder: &Path) -> Result<Option<Self>> {
        Self::file_in(folder).exists().then(|| Self::open(folder)).transpose()
    }

    fn file_in(folder: &Path) -> PathBuf {
        folder.join("checkpoints.db")
    }

    /// Stores a checkpoint, in place of any with the same id. Each file's bytes are compressed, and stored once for all
    /// checkpoints.
    pub fn put(&self, label: &CheckpointLabel, delta: &Delta) -> Result<()> {
        let mut delta = delta.clone();
        let transaction = self.begin()?;
        let CheckpointLabel { id, task, thread, root, closed_at, kind, end_was_seen, earlier_tasks } = label;
        transaction.execute("DELETE FROM checkpoints WHERE id = ?", [id])?;
        let (root, record) = (root.to_string_lossy(), serde_json::to_string(&delta)?);
        transaction.execute(
            "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                id,
                task,
                thread,
                root,
                closed_at.as_microsecond(),
                kind.to_string(),
                end_was_seen,
                record,
                earlier_tasks.iter().map(TaskId::as_str).collect::<Vec<_>>().join(" ")
            ],
        )?;
        for (position, content) in (0_u32..).zip(delta.contents()) {
            let digest = Sha256::digest(&content.bytes).to_vec();
            let known = "SELECT rowid FROM contents WHERE digest = ?";
            let content: i64 = match transaction.query_row(known, [&digest], |row| row.get(0)).optional()? {
                Some(row) => row,
                None => {
                    let packed = zstd::encode_all(&content.bytes[..], 0)?;
                    transaction.execute("INSERT INTO contents VALUES (?, ?)", params![digest, packed])?;
                    transaction.last_insert_rowid()
                }
            };
            transaction.execute("INSERT INTO uses VALUES (?, ?, ?)", params![id, position, content])?;
        }
        Ok(transaction.commit()?)
    }

    /// Reads the delta of the checkpoint with this id. Fails if any file in it does not match its SHA-256.
    pub fn read(&self, id: &str) -> Result<Delta> {
        let read = || {
            let record: String =
                self.connection.query_row("SELECT record FROM checkpoints WHERE id = ?", [id], |row| row.get(0))?;
            let mut delta: Delta = serde_json::from_str(&record)?;
            let mut query = self.connection.prepare_cached(
                "SELECT digest, packed FROM uses JOIN contents ON contents.rowid = content WHERE checkpoint = ? AND position = ?",
            )?;
            for (position, content) in (0_u32..).zip(delta.contents()) {
                let (digest, packed): (Vec<u8>, Vec<u8>) =
                    query.query_row(params![id, position], |row| row.try_into())?;
                content.bytes = zstd::decode_all(&packed[..])?;
                ensure!(Sha256::digest(&content.bytes)[..] == digest, "a file in it is damaged");
            }
            Ok(delta)
        };
        read().with_context(|| format!("cannot read the checkpoint {id}"))
    }

    /// The labels of all checkpoints, newest first.
    pub fn labels(&self) -> Result<Vec<CheckpointLabel>> {
        self.labels_where("true")
    }

    /// The labels of the records of undos, newest first.
    pub fn undos(&self) -> Result<Vec<CheckpointLabel>> {
        // The subquery scans only the index of ids, so the rows of attempts, which are large, are not read.
        self.labels_where("rowid IN (SELECT rowid FROM checkpoints WHERE id GLOB '*.undo')")
    }

    fn labels_where(&self, condition: &str) -> Result<Vec<CheckpointLabel>> {
        let mut query = self.connection.prepare_cached(&format!(
            "SELECT id, task, thread, root, closed_us, role, end_was_seen, earlier_tasks FROM checkpoints
             WHERE {condition} ORDER BY closed_us DESC"
        ))?;
        let labels = query.query_and_then([], |row| {
            let earlier_tasks: String = row.get("earlier_tasks")?;
            Ok(CheckpointLabel {
                id: row.get("id")?,
                task: row.get("task")?,
                thread: row.get("thread")?,
                root: row.get::<_, String>("root")?.into(),
                closed_at: Timestamp::from_microsecond(row.get("closed_us")?)?,
                kind: row.get::<_, String>("role")?.parse()?,
                end_was_seen: row.get("end_was_seen")?,
                earlier_tasks: earlier_tasks.split_whitespace().map(Into::into).collect(),
            })
        })?;
        labels.collect()
    }

    /// Removes these checkpoints, and any file contents that no other uses.
    pub fn remove(&self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        let transaction = self.begin()?;
        for id in ids {
            transaction.execute("DELETE FROM checkpoints WHERE id = ?", [id.as_ref()])?;
        }
        transaction.execute("DELETE FROM contents WHERE rowid NOT IN (SELECT content FROM uses)", [])?;
        Ok(transaction.commit()?)
    }

    /// Removes the checkpoints, activity and backlog of these runs' tasks. The records of their undos stay.
    pub fn remove_runs(&self, runs: &[RunId]) -> Result<()> {
        let is_of_those_runs = |label: &CheckpointLabel| label.is_an_attempt() && runs.contains(&label.task.run());
        self.remove(self.labels()?.into_iter().filter(is_of_those_runs).map(|label| label.id))?;
        for table in ["work", "backlog"] {
            for run in runs {
                self.connection.execute(&format!("DELETE FROM {table} WHERE task GLOB ? || '-*'"), [run])?;
            }
        }
        Ok(())
    }

    /// Removes what has expired, and then the oldest checkpoints until the rest fits. The record of an undo may hold
    /// the only copy of a file, so it never expires, it is removed to make space only once no attempt is left, and the
    /// latest always stays.
    pub fn trim(&self, retention: Retention, now: Timestamp) -> Result<()> {
        let oldest = now.checked_sub(retention.age).unwrap_or(Timestamp::MIN);
        for (table, time) in
            [("work", "coalesce(ended_us, began_us)"), ("backlog", "began_us"), ("passes", "passed_us")]
        {
            self.connection.execute(&format!("DELETE FROM {table} WHERE {time} < ?"), [oldest.as_microsecond()])?;
        }
        let (attempts, undos): (Vec<_>, Vec<_>) = self.labels()?.into_iter().partition(CheckpointLabel::is_an_attempt);
        let (kept, expired): (Vec<_>, Vec<_>) = attempts.into_iter().partition(|label| label.closed_at >= oldest);
        if !expired.is_empty() {
            self.remove(expired.iter().map(|label| &label.id))?;
        }
        let mut next_to_go = kept.iter().rev().chain(undos.iter().skip(1).rev());
        while self.bytes()? > retention.bytes
            && let Some(label) = next_to_go.next()
        {
            self.remove([&label.id])?;
        }
        Ok(())
    }

    /// The size of the database.
    pub fn bytes(&self) -> Result<u64> {
        let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.connection.query_row(size, [], |row| row.get::<_, i64>(0))?.unsigned_abs())
    }

    /// Begins a transaction that takes the write lock at once.
    fn begin(&self) -> Result<Transaction<'_>> {
        Ok(Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?)
    }
}

/// Opens the database, after creating it for the user alone or bringing it up to [`VERSION`] if need be.
fn connect(folder: &Path, file: &Path) -> Result<Connection> {
    files::create_private_dir(folder)?;
    if !file.exists() {
        files::append_private(file)?;
    }
    let connection = Connection::open(file)?;
    connection.busy_timeout(LOCK_TIMEOUT)?;
    if version(&connection)? < VERSION {
        migrate(&connection, folder)?;
    }
    ensure!(version(&connection)? == VERSION, "a newer route-codex wrote it; upgrade this one");
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")?;
    Ok(connection)
}

/// Runs the [`MIGRATIONS`] that the database lacks, in one transaction.
fn migrate(connection: &Connection, folder: &Path) -> Result<()> {
    // SQLite does not wait for another process when it changes the journal mode, so we take a lock of our own.
    let lock = files::open_folder_lock(folder)?;
    lock.lock()?;
    if version(connection)? == 0 {
        connection.execute_batch(
            "PRAGMA synchronous = OFF; PRAGMA page_size = 1024; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL",
        )?;
    }
    if let Some(steps @ [_, ..]) = MIGRATIONS.get(version(connection)? as usize..) {
        let steps = steps.concat();
        connection.execute_batch(&format!("BEGIN IMMEDIATE; {steps} PRAGMA user_version = {VERSION}; COMMIT"))?;
    }
    Ok(())
}

fn version(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}
