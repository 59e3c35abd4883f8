//! When each thread's calls came through us. Codex's log has them too, under the wrong model.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;

use super::Store;
use crate::terms::ThreadId;

/// One thread's part in one task, from the start of its first call to that of its last. A prewarm is in no turn.
const OF_CALLS: &str =
    "SELECT record ->> 'thread' AS thread, min(record ->> 'started_at'), max(record ->> 'started_at')
    FROM calls WHERE json_valid(record) AND thread IS NOT NULL AND record ->> 'kind' != 'prewarm'";
const BY_TASK: &str = "GROUP BY run, record ->> 'task', thread";
const LEFT_THE_HOST: &str = "max(instr(record ->> 'host', (record ->> 'model') || '/') != 1)";

#[derive(Default)]
pub struct Stretches(HashMap<ThreadId, Vec<Stretch>>);

struct Stretch {
    first_call: Timestamp,
    last_call: Timestamp,
    witness: Witness,
}

/// Who knows what served a call.
#[derive(Clone, Copy, PartialEq)]
pub enum Witness {
    OurRecords,
    CodexLog,
    /// The call was routed, and its records have been pruned.
    Nobody,
}

impl Store {
    pub fn stretches(&self) -> Result<Stretches> {
        let mut stretches = Stretches::default();
        let queries = [
            (format!("{OF_CALLS} {BY_TASK}"), Witness::OurRecords),
            ("SELECT * FROM pruned_work".into(), Witness::Nobody),
        ];
        for (query, witness) in queries {
            // A store that could not be migrated has had nothing pruned by this version.
            let Ok(mut query) = self.connection.prepare(&query) else { continue };
            let mut rows = query.query([])?;
            while let Some(row) = rows.next()? {
                let time = |column| row.get::<_, String>(column).ok()?.parse::<Timestamp>().ok();
                if let (Some(first_call), Some(last_call)) = (time(1), time(2)) {
                    stretches.0.entry(row.get(0)?).or_default().push(Stretch { first_call, last_call, witness });
                }
            }
        }
        Ok(stretches)
    }

    /// Notes when a run's calls were routed, before its records are deleted.
    pub(super) fn keep_routed_stretches(connection: &Connection, run: &str) -> Result<()> {
        let keep = format!("INSERT INTO pruned_work {OF_CALLS} AND run = ? {BY_TASK} HAVING {LEFT_THE_HOST}");
        connection.prepare_cached(&keep)?.execute([run])?;
        Ok(())
    }
}

impl Stretches {
    /// For what a log has at some time in a turn. One process runs a whole turn, so one call through us settles it.
    pub fn witness(&self, thread: &ThreadId, turn_began: Timestamp, logged_at: Timestamp) -> Witness {
        // A log's times are cut to the millisecond.
        let overlaps = |stretch: &&Stretch| {
            stretch.first_call.as_millisecond() <= logged_at.as_millisecond() && turn_began <= stretch.last_call
        };
        self.0.get(thread).into_iter().flatten().find(overlaps).map_or(Witness::CodexLog, |stretch| stretch.witness)
    }
}
