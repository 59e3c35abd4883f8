//! Where the history ends that a fork's log has copied from its parent's. The calls in that copy are not the fork's own.

use jiff::{SignedDuration, Timestamp};

use super::shapes::{LogLine, LogPayload};
use crate::terms::ThreadId;

/// The oldest logs have no mark. Their copy is stamped with the time of the fork, and no real call ends this soon.
const UNMARKED_COPY: SignedDuration = SignedDuration::from_secs(1);

/// Follows a log from its first line, and says whether the latest is a copy.
pub(super) struct CopiedHistory {
    thread: ThreadId,
    started: Timestamp,
    /// The number of the thread's first own line, if its opening says so.
    first_own_line: Option<u64>,
    is_fork: bool,
    /// Whether the latest turn began before the thread did, if their ids tell.
    turn_is_older: Option<bool>,
    /// The number and the time of the latest line.
    pub ordinal: Option<u64>,
    at: Timestamp,
}

impl CopiedHistory {
    pub fn new(opening: &LogPayload<'_>, line: &LogLine<'_>) -> Self {
        Self {
            thread: opening.id.clone().unwrap_or_default(),
            started: line.timestamp,
            first_own_line: opening.subagent_history_start_ordinal,
            is_fork: opening.forked_from_id.is_some(),
            // A Codex that numbers its lines also gives its own first turn an id that tells.
            turn_is_older: line.ordinal.map(|_| true),
            ordinal: line.ordinal,
            at: line.timestamp,
        }
    }

    pub fn reach(&mut self, line: &LogLine<'_>) {
        (self.ordinal, self.at) = (line.ordinal, line.timestamp);
    }

    pub fn note(&mut self, kind: &str, payload: &LogPayload<'_>) {
        self.is_fork |= kind == "session_meta" && payload.id.as_ref().is_some_and(|id| *id != self.thread);
        if payload.kind == Some("task_started")
            && self.turn_is_older != Some(false)
            && let Some((turn, thread)) =
                payload.turn_id.as_ref().and_then(|turn| time_in(turn.as_str())).zip(time_in(self.thread.as_str()))
        {
            self.turn_is_older = Some(turn < thread);
        }
    }

    pub fn is_being_read(&self) -> bool {
        let age = self.at.duration_since(self.started);
        match self.ordinal.zip(self.first_own_line) {
            Some((line, first_own)) => line < first_own,
            None => age.is_negative() || (self.is_fork && self.turn_is_older.unwrap_or(age < UNMARKED_COPY)),
        }
    }
}

/// The milliseconds with which a UUID of version 7 begins, as text that sorts by time.
fn time_in(id: &str) -> Option<&str> {
    id.get(..13).filter(|_| id.get(13..15) == Some("-7"))
}
