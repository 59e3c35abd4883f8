//! Following the logs of the threads that call tools.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::codex::log::{Log, LogFiles};
use crate::codex::wire::items::LoggedTool;
use crate::conversation::Event;
use crate::platform::blocking;
use crate::terms::ThreadId;

/// A thread that comes back later has its log found again.
const IDLE_LIMIT: Duration = Duration::from_secs(3600);
/// A resumed thread's log can hold gigabytes, of which only the end is of use.
const MOST_BYTES_AT_ONCE: u64 = 8 << 20;

pub struct CommandLogs {
    codex_home: PathBuf,
    followed: Mutex<HashMap<ThreadId, Followed>>,
}

struct Followed {
    /// Locked for as long as it is being read, so that no look overtakes an earlier one.
    log: Arc<tokio::sync::Mutex<LogSearch>>,
    last_used: Instant,
}

#[derive(Default)]
enum LogSearch {
    #[default]
    NotSought,
    Missing,
    Found(Box<Log>),
}

impl CommandLogs {
    pub fn new(codex_home: PathBuf) -> Self {
        Self { codex_home, followed: Mutex::default() }
    }

    /// Not before a thread's first tool call, so that its first call has no file to wait for.
    pub fn follow(&self, thread: &ThreadId) {
        let last_used = Instant::now();
        let mut followed = self.followed.lock();
        followed.entry(thread.to_owned()).or_insert(Followed { log: Arc::default(), last_used }).last_used = last_used;
    }

    /// `None` unless the thread is followed, and has a log.
    pub async fn news(&self, thread: &ThreadId) -> Option<Event<'static>> {
        let log = self.followed.lock().get(thread)?.log.clone();
        let mut log = log.lock_owned().await;
        if matches!(*log, LogSearch::Missing) {
            return None;
        }
        let codex_home = self.codex_home.clone();
        let thread = thread.to_owned();
        let read = move || {
            let files = || LogFiles::list(&codex_home).of(&thread);
            if matches!(*log, LogSearch::NotSought) {
                *log = Log::open(files()).map(Box::new).map_or(LogSearch::Missing, LogSearch::Found);
            }
            let LogSearch::Found(log) = &mut *log else { return None };
            let mut statuses = new_statuses(log);
            // Only between turns can a thread be reverted, and go on in another file.
            if log.turn_is_over {
                log.extend_to(files());
                statuses.extend(new_statuses(log));
            }
            Some(Event::LogRead {
                statuses,
                turn_is_over: log.turn_is_over,
                ended_turn: log.ended_turn.clone(),
                thread,
            })
        };
        blocking::call(read).await?
    }

    pub async fn first_with_a_log(&self, threads: Vec<ThreadId>) -> Option<ThreadId> {
        let codex_home = self.codex_home.clone();
        let find = move || {
            let files = LogFiles::list(&codex_home);
            threads.into_iter().find(|thread| !files.of(thread).is_empty())
        };
        blocking::call(find).await?
    }

    pub fn forget(&self, thread: &ThreadId) {
        self.followed.lock().remove(thread);
    }

    pub fn forget_idle(&self) {
        self.followed.lock().retain(|_, followed| followed.last_used.elapsed() < IDLE_LIMIT);
    }
}

/// How each command and patch has fared since the last look, with the tool call that it belongs to.
fn new_statuses(log: &mut Log) -> Vec<LoggedTool> {
    log.keep_last(MOST_BYTES_AT_ONCE);
    log.filter_map(|entry| entry.kind.tool()).collect()
}
