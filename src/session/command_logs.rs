//! Following the logs of the threads that call tools.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::codex::log::command_log::{self, CommandLog};
use crate::conversation::Event;
use crate::platform::blocking;

/// A thread that comes back later has its log found again.
const IDLE_LIMIT: Duration = Duration::from_secs(3600);

pub struct CommandLogs {
    codex_home: PathBuf,
    followed: Mutex<HashMap<String, Followed>>,
}

struct Followed {
    /// Locked for as long as it is being read, so that no look overtakes an earlier one.
    log: Arc<tokio::sync::Mutex<Log>>,
    last_used: Instant,
}

#[derive(Default)]
enum Log {
    #[default]
    NotSought,
    Missing,
    Found(CommandLog),
}

impl CommandLogs {
    pub fn new(codex_home: PathBuf) -> Self {
        Self { codex_home, followed: Mutex::default() }
    }

    /// Not before a thread's first tool call, so that its first call has no file to wait for.
    pub fn follow(&self, thread: &str) {
        let last_used = Instant::now();
        let mut followed = self.followed.lock();
        followed.entry(thread.to_owned()).or_insert(Followed { log: Arc::default(), last_used }).last_used = last_used;
    }

    /// `None` unless the thread is followed, and has a log.
    pub async fn news(&self, thread: &str) -> Option<Event<'static>> {
        let log = self.followed.lock().get(thread)?.log.clone();
        let mut log = log.lock_owned().await;
        if matches!(*log, Log::Missing) {
            return None;
        }
        let codex_home = self.codex_home.clone();
        let thread = thread.to_owned();
        let read = move || {
            if matches!(*log, Log::NotSought) {
                *log = CommandLog::find(&codex_home, &thread).map_or(Log::Missing, Log::Found);
            }
            let Log::Found(log) = &mut *log else { return None };
            Some(Event::LogRead { statuses: log.read_on()?, turn_is_over: log.reader.turn_is_over, thread })
        };
        blocking::call(read).await?
    }

    pub async fn first_with_a_log(&self, threads: Vec<String>) -> Option<String> {
        let codex_home = self.codex_home.clone();
        let has_a_log = move |thread: &String| command_log::file_of(&codex_home, thread).is_some();
        blocking::call(move || threads.into_iter().find(has_a_log)).await?
    }

    pub fn forget(&self, thread: &str) {
        self.followed.lock().remove(thread);
    }

    pub fn forget_idle(&self) {
        self.followed.lock().retain(|_, followed| followed.last_used.elapsed() < IDLE_LIMIT);
    }
}
