//! Sees that each model call and each web search in a log counts once.
//!
//! A log can show the same thing several times. Codex repeats a call's usage ([`CallCounter`]), logs a search in
//! several forms ([`SearchCounter`]), and begins a fork's log with a copy of its parent's ([`CopiedHistory`]).

use jiff::{SignedDuration, Timestamp};

use super::shapes::{LogLine, LogPayload, LoggedTokens, TokenCounters};
use crate::terms::ThreadId;

/// How long after a fork's start its lines are taken for copies, in the oldest logs, which do not mark where the copy
/// ends. Their copy is stamped with the time of the fork, and no real call ends this soon.
const UNMARKED_COPY: SignedDuration = SignedDuration::from_secs(1);

/// Picks the model calls out of a log's reports of usage.
///
/// Older versions report a call in a `token_count` event, which they often repeat. Newer ones write a
/// `token_usage_record` as well, and then only that is counted.
#[derive(Default)]
pub(super) struct CallCounter {
    /// The thread's running total, as of the latest `token_count`.
    last_total: Option<LoggedTokens>,
    /// Whether the current turn has usage records.
    pub has_usage_records: bool,
    /// The input tokens of the latest usage record, until a `token_count` repeats them.
    unrepeated_input: Option<u64>,
}

impl CallCounter {
    /// Forgets that there were usage records, since an older Codex may run the new turn.
    pub fn begin_turn(&mut self) {
        self.has_usage_records = false;
    }

    /// Notes a `token_usage_record`, and returns the tokens of its call.
    pub fn note_record(&mut self, usage: Option<LoggedTokens>) -> Option<LoggedTokens> {
        self.has_usage_records = true;
        let usage = usage?;
        self.unrepeated_input = Some(usage.input_tokens);
        Some(usage)
    }

    /// Notes a `token_count` event, and returns the tokens of its call unless that has been counted already.
    pub fn note_count(&mut self, counters: TokenCounters) -> Option<LoggedTokens> {
        // An event that leaves the total as it was repeats the one before.
        let is_new = self.last_total != Some(counters.total_token_usage);
        self.last_total = Some(counters.total_token_usage);
        if self.has_usage_records {
            if self.unrepeated_input == Some(counters.last_token_usage.input_tokens) {
                self.unrepeated_input = None;
            }
            return None;
        }
        is_new.then_some(counters.last_token_usage)
    }

    /// Notes a compaction, and returns whether the latest call was the one that made the summary. Such a call is known
    /// by a usage record that no `token_count` repeats.
    pub fn note_compaction(&mut self) -> bool {
        self.unrepeated_input.take().is_some()
    }
}

/// Counts a log's web searches. Versions log a search in up to three forms, so the true number is that of the form
/// which has been seen most often.
#[derive(Default)]
pub(super) struct SearchCounter {
    /// How often each [`SearchForm`] has been seen.
    by_form: [u32; 3],
}

/// One of the ways in which Codex logs a web search.
#[derive(Clone, Copy)]
pub(super) enum SearchForm {
    /// A `web_search_call` item of the thread's history.
    Item,
    /// A `web_search_end` event.
    End,
    /// An `item_completed` event.
    Completed,
}

impl SearchCounter {
    /// Notes a search, and returns whether it is new, and not one that was already logged in another form.
    pub fn note(&mut self, form: SearchForm) -> bool {
        let is_new = self.by_form.iter().all(|count| *count <= self.by_form[form as usize]);
        self.by_form[form as usize] += 1;
        is_new
    }
}

/// Follows a log from its first line, and says whether the latest line is one that a fork copied from its parent's log.
/// The calls in that copy are not the fork's own.
pub(super) struct CopiedHistory {
    thread: ThreadId,
    started: Timestamp,
    /// The number of the thread's first own line, if the log's first line gives it.
    first_own_line: Option<u64>,
    is_fork: bool,
    /// Whether the latest turn began before the thread did, if their ids tell.
    turn_is_older: Option<bool>,
    /// The number of the latest line, if this Codex numbers them.
    pub ordinal: Option<u64>,
    /// The time of the latest line.
    at: Timestamp,
}

impl CopiedHistory {
    /// Starts at a log's first line, whose payload is `meta`.
    pub fn new(meta: &LogPayload<'_>, line: &LogLine<'_>) -> Self {
        Self {
            thread: meta.id.clone().unwrap_or_default(),
            started: line.timestamp,
            first_own_line: meta.subagent_history_start_ordinal,
            is_fork: meta.forked_from_id.is_some(),
            // A Codex that numbers its lines also gives each turn an id that tells its time. In such a log, a fork's
            // lines count as copied until a turn begins that is no older than the fork.
            turn_is_older: line.ordinal.map(|_| true),
            ordinal: line.ordinal,
            at: line.timestamp,
        }
    }

    /// Moves on to the next line.
    pub fn reach(&mut self, line: &LogLine<'_>) {
        self.ordinal = line.ordinal;
        self.at = line.timestamp;
    }

    /// Looks in the latest line's payload for signs of a fork, and of the fork's first own turn.
    pub fn note(&mut self, kind: &str, payload: &LogPayload<'_>) {
        // A second `session_meta` with another thread's id is the parent's, which was copied with the rest.
        self.is_fork |= kind == "session_meta" && payload.id.as_ref().is_some_and(|id| *id != self.thread);
        if payload.kind == Some("task_started")
            && self.turn_is_older != Some(false)
            && let Some(turn) = payload.turn_id.as_ref().and_then(|turn| time_in(turn.as_str()))
            && let Some(thread) = time_in(self.thread.as_str())
        {
            self.turn_is_older = Some(turn < thread);
        }
    }

    /// Whether the latest line belongs to the copy. The lines' numbers decide, if the log's first line said where the
    /// copy ends. Failing that, a line is a copy if it is older than the thread, or if the thread is a fork and its
    /// turn began earlier.
    pub fn covers_latest_line(&self) -> bool {
        if let (Some(line), Some(first_own)) = (self.ordinal, self.first_own_line) {
            return line < first_own;
        }
        let age = self.at.duration_since(self.started);
        let seems_copied = self.turn_is_older.unwrap_or(age < UNMARKED_COPY);
        age.is_negative() || (self.is_fork && seems_copied)
    }
}

/// The milliseconds with which a UUID of version 7 begins, as text that sorts by time.
fn time_in(id: &str) -> Option<&str> {
    let (time, rest) = id.split_at_checked(13)?;
    rest.starts_with("-7").then_some(time)
}
