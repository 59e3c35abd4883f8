//! Following Codex's logs of the threads that call tools.
//!
//! The log tells two things that the wire does not. One is how a command fared: in Codex's code mode the model runs
//! commands from a script, which can hide an exit code. The other is that a turn has ended, if no hook fired. With
//! `--ephemeral` there is no log, and only what the wire shows is known.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::codex::log::{Log, LogFiles};
use crate::codex::wire::items::LoggedOutcome;
use crate::conversation::Event;
use crate::platform::blocking;
use crate::terms::ThreadId;

/// How long a log is followed after the last [`ThreadLogs::follow`] for it. A thread that comes back later has its log
/// found again.
const IDLE_LIMIT: Duration = Duration::from_secs(3600);
/// How much of a log is read at once. A resumed thread's log can hold gigabytes, of which only the end is of use.
const MOST_BYTES_AT_ONCE: u64 = 8 << 20;

/// Codex's logs of the threads that we follow, each open at the place where we last read it.
pub struct ThreadLogs {
    codex_home: PathBuf,
    followed: Mutex<HashMap<ThreadId, FollowedLog>>,
}

struct FollowedLog {
    /// The log, which stays locked for as long as it is being read, so that no reading overtakes an earlier one.
    log: Arc<tokio::sync::Mutex<LogSearch>>,
    renewed_at: Instant,
}

/// What came of looking for a thread's log, which is done only once.
#[derive(Default)]
enum LogSearch {
    #[default]
    NotSought,
    Missing,
    Found(Box<Log>),
}

impl ThreadLogs {
    pub fn new(codex_home: PathBuf) -> Self {
        Self { codex_home, followed: Mutex::default() }
    }

    /// Follows a thread's log from now on, or renews the time for which it is followed. No caller does so before the
    /// log is needed, so that a thread's first model call has no file to wait for.
    pub fn follow(&self, thread: &ThreadId) {
        let renewed_at = Instant::now();
        let mut followed = self.followed.lock();
        let entry = followed.entry(thread.to_owned()).or_insert(FollowedLog { log: Arc::default(), renewed_at });
        entry.renewed_at = renewed_at;
    }

    /// What is new in a thread's log, as an event. It is `None` unless the thread is followed and has a log.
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
            // A thread that the user reverts to an earlier turn goes on in a new file. That only happens between turns.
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

    /// The first of these threads that Codex has kept a log of.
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
        self.followed.lock().retain(|_, followed| followed.renewed_at.elapsed() < IDLE_LIMIT);
    }
}

/// How each command and patch has fared since the last look, with the tool call that it belongs to.
fn new_statuses(log: &mut Log) -> Vec<LoggedOutcome> {
    log.keep_last(MOST_BYTES_AT_ONCE);
    log.filter_map(|entry| entry.kind.tool()).collect()
}
