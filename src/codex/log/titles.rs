//! Looks up what Codex calls its threads. Whatever cannot be read leaves a thread without a title.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension};
use serde::Deserialize;

use crate::platform::files;
use crate::platform::trace::OrLog;
use crate::terms::ThreadId;

/// The titles of a Codex home's threads, from its database and its index of sessions.
pub struct Titles {
    /// The names in `session_index.jsonl`. If a thread has several lines there, the last one counts.
    names: HashMap<ThreadId, String>,
    /// Codex's database of threads, if it could be opened.
    database: Option<Connection>,
}

impl Titles {
    pub fn open(codex_home: &Path) -> Self {
        let index = files::open(&codex_home.join("session_index.jsonl")).into_iter();
        let lines = index.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
        let entries = lines.filter_map(|line| serde_json::from_slice::<IndexLine>(&line).ok());
        Self {
            names: entries.map(|entry| (entry.id, entry.thread_name)).collect(),
            database: newest_database(codex_home).and_then(|file| open_untouched(&file)),
        }
    }

    /// The name that the user or Codex gave a thread.
    pub fn name(&self, thread: &ThreadId) -> Option<String> {
        self.column("name", thread).or_else(|| self.names.get(thread).filter(|name| !name.trim().is_empty()).cloned())
    }

    /// The start of a thread's first message, by which Codex lists a thread that has no name.
    pub fn opening(&self, thread: &ThreadId) -> Option<String> {
        self.column("title", thread)
    }

    /// The start of one column of a thread's row. `None` if it is blank, or the database has no such row or column.
    fn column(&self, column: &str, thread: &ThreadId) -> Option<String> {
        let query = format!("SELECT substr({column}, 1, 2000) FROM threads WHERE id = ?");
        let row = self.database.as_ref()?.query_row(&query, [thread], |row| row.get::<_, Option<String>>(0));
        let text = row.optional().or_log("cannot read a title from Codex's database").flatten().flatten()?;
        (!text.trim().is_empty()).then_some(text)
    }
}

/// A line of `session_index.jsonl`, which gives a thread a name.
#[derive(Deserialize)]
struct IndexLine {
    id: ThreadId,
    thread_name: String,
}

/// The newest of Codex's databases `state_N.sqlite`, where N is the version of the schema.
fn newest_database(codex_home: &Path) -> Option<PathBuf> {
    let versioned = |file: PathBuf| {
        let version =
            file.file_name()?.to_str()?.strip_prefix("state_")?.strip_suffix(".sqlite")?.parse::<u32>().ok()?;
        file.is_file().then_some((version, file))
    };
    let files = std::fs::read_dir(codex_home).ok()?.flatten().map(|entry| entry.path());
    files.filter_map(versioned).max().map(|(_, file)| file)
}

/// Opens a database without writing anything. By default even a reader creates and writes files beside the database,
/// which would be in Codex's home.
fn open_untouched(file: &Path) -> Option<Connection> {
    let mut address = url::Url::from_file_path(file).ok()?;
    // Codex may exit in the middle of closing the database, and so leave a write-ahead log without its index. SQLite
    // cannot read such a log, and need not: it removes the index only once the database holds everything.
    let has_write_ahead_log = ["sqlite-wal", "sqlite-shm"].iter().all(|ending| file.with_extension(ending).exists());
    address.set_query(Some(if has_write_ahead_log { "readonly_shm=1" } else { "immutable=1" }));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection =
        Connection::open_with_flags(address.as_str(), flags).or_log("cannot open Codex's database of threads")?;
    connection.busy_timeout(Duration::from_millis(20)).or_log("cannot limit the wait for Codex's database")?;
    Some(connection)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_read_while_the_database_is_open_half_closed_and_closed() {
        let home = tempfile::tempdir().unwrap();
        let title = || Titles::open(home.path()).opening(&"thread".into());
        let codex = Connection::open(home.path().join("state_5.sqlite")).unwrap();
        codex
            .execute_batch(
                "PRAGMA journal_mode = WAL; CREATE TABLE threads (id, title); INSERT INTO threads VALUES ('thread', 'Hi')",
            )
            .unwrap();
        assert_eq!(title().as_deref(), Some("Hi"), "open");

        let log_file = home.path().join("state_5.sqlite-wal");
        let log = files::read(&log_file).unwrap();
        drop(codex);
        assert_eq!(title().as_deref(), Some("Hi"), "closed");

        std::fs::write(&log_file, log).unwrap();
        assert_eq!(title().as_deref(), Some("Hi"), "half closed");
        assert!(!home.path().join("state_5.sqlite-shm").exists());
    }
}
