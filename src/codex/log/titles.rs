//! What Codex calls its threads. Whatever cannot be read leaves a thread without a title.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use serde::Deserialize;

use crate::platform::files;
use crate::terms::ThreadId;

pub struct Titles {
    /// From `session_index.jsonl`, where a thread's last line holds.
    names: HashMap<ThreadId, String>,
    state: Option<Connection>,
}

#[derive(Deserialize)]
struct Naming {
    id: ThreadId,
    thread_name: String,
}

impl Titles {
    pub fn open(codex_home: &Path) -> Self {
        let index = files::open(&codex_home.join("session_index.jsonl")).into_iter();
        let lines = index.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
        let namings = lines.filter_map(|line| serde_json::from_slice::<Naming>(&line).ok());
        Self {
            names: namings.map(|naming| (naming.id, naming.thread_name)).collect(),
            state: newest_state(codex_home).and_then(|file| open_untouched(&file)),
        }
    }

    /// The name that the user or Codex gave it.
    pub fn name(&self, thread: &ThreadId) -> Option<String> {
        self.column("name", thread).or_else(|| self.names.get(thread).filter(|name| !name.trim().is_empty()).cloned())
    }

    /// What Codex lists a thread by that has no name: the start of its first message.
    pub fn opening(&self, thread: &ThreadId) -> Option<String> {
        self.column("title", thread)
    }

    fn column(&self, column: &str, thread: &ThreadId) -> Option<String> {
        let query = format!("SELECT substr({column}, 1, 2000) FROM threads WHERE id = ?");
        let text: String = self.state.as_ref()?.query_row(&query, [thread], |row| row.get(0)).ok()?;
        (!text.trim().is_empty()).then_some(text)
    }
}

/// `state_N.sqlite`, where N is the version of its schema.
fn newest_state(codex_home: &Path) -> Option<PathBuf> {
    let versioned = |file: PathBuf| {
        let version =
            file.file_name()?.to_str()?.strip_prefix("state_")?.strip_suffix(".sqlite")?.parse::<u32>().ok()?;
        file.is_file().then_some((version, file))
    };
    let files = std::fs::read_dir(codex_home).ok()?.flatten().map(|entry| entry.path());
    files.filter_map(versioned).max().map(|(_, file)| file)
}

/// Left to itself, even a reader creates and writes files beside the database, in Codex's home.
fn open_untouched(file: &Path) -> Option<Connection> {
    let mut address = url::Url::from_file_path(file).ok()?;
    let has_log = file.with_extension("sqlite-wal").exists();
    address.set_query(Some(if has_log { "readonly_shm=1" } else { "immutable=1" }));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(address.as_str(), flags).ok()?;
    connection.busy_timeout(Duration::from_millis(20)).ok()?;
    Some(connection)
}
