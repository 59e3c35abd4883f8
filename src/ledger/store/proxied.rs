//! Tells when each thread's calls came through our proxy. Codex's log has those calls too, but under the
//! model that Codex asked for, so a reader of both has to know which to believe.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;

use super::Store;
use crate::platform::trace::OrLog;
use crate::terms::{RunId, ThreadId};

/// Selects each [`ProxiedPeriod`]: a thread, and the starts of its first and last calls. A query may add conditions,
/// and must then add [`BY_TASK_SQL`]. Prewarms are left out, since they belong to no turn.
const PERIODS_SQL: &str =
    "SELECT record ->> 'thread' AS thread, min(record ->> 'started_at'), max(record ->> 'started_at')
    FROM calls WHERE json_valid(record) AND thread IS NOT NULL AND record ->> 'kind' != 'prewarm'";
/// Groups the calls of [`PERIODS_SQL`] into one period for each thread of each task.
const BY_TASK_SQL: &str = "GROUP BY run, record ->> 'task', thread";
/// The SQL for whether any call of a group ran on another model than its host's. The host is stored as `model/effort`,
/// so a call stayed on it if that text starts with the call's model and a slash.
const LEFT_THE_HOST_SQL: &str = "max(instr(record ->> 'host', (record ->> 'model') || '/') != 1)";

/// For each thread, the periods in which its calls came through us. Within them, the model that Codex's log names may
/// not be the one that served the call.
#[derive(Default)]
pub struct ProxiedPeriods(HashMap<ThreadId, Vec<ProxiedPeriod>>);

/// One thread's part in one task, from the start of its first call to the start of its last.
struct ProxiedPeriod {
    first_call: Timestamp,
    last_call: Timestamp,
    /// Where to look for the models of its calls. A period outlasts its records if they were pruned.
    model_known_from: ModelKnownFrom,
}

/// Where to learn which model really served a call that is in Codex's log.
#[derive(Clone, Copy, PartialEq)]
pub enum ModelKnownFrom {
    /// The call came through us, and the store has its record.
    OurRecords,
    /// The log is right: the call did not come through us, or it stayed on the host's model and has been pruned.
    CodexLog,
    /// The call's task was routed to other models, and its records have been pruned.
    Nowhere,
}

impl Store {
    /// The periods of all recorded calls, and those that pruning kept of routed work.
    pub fn proxied_periods(&self) -> Result<ProxiedPeriods> {
        let mut periods = ProxiedPeriods::default();
        let queries = [
            (format!("{PERIODS_SQL} {BY_TASK_SQL}"), ModelKnownFrom::OurRecords),
            ("SELECT * FROM pruned_work".into(), ModelKnownFrom::Nowhere),
        ];
        for (query, model_known_from) in queries {
            // A store that could not be migrated lacks `pruned_work`, and has had nothing pruned by this version.
            let Some(mut query) = self.connection.prepare(&query).or_log("cannot look for proxied calls") else {
                continue;
            };
            let mut rows = query.query([])?;
            while let Some(row) = rows.next()? {
                let time = |column| row.get::<_, String>(column).ok()?.parse::<Timestamp>().ok();
                if let (Some(first_call), Some(last_call)) = (time(1), time(2)) {
                    periods.0.entry(row.get(0)?).or_default().push(ProxiedPeriod {
                        first_call,
                        last_call,
                        model_known_from,
                    });
                }
            }
        }
        Ok(periods)
    }

    /// Before a run's records are deleted, copies to `pruned_work` each period in which a call left the host's model.
    pub(super) fn keep_routed_periods(connection: &Connection, run: &RunId) -> Result<()> {
        let keep =
            format!("INSERT INTO pruned_work {PERIODS_SQL} AND run = ? {BY_TASK_SQL} HAVING {LEFT_THE_HOST_SQL}");
        connection.prepare_cached(&keep)?.execute([run])?;
        Ok(())
    }
}

impl ProxiedPeriods {
    /// Where to learn the model of the call that a thread's log has at `logged_at`, in the turn that began at
    /// `turn_began`. One process runs a whole turn, so one call through us settles it for the rest of that turn.
    pub fn model_known_from(&self, thread: &ThreadId, turn_began: Timestamp, logged_at: Timestamp) -> ModelKnownFrom {
        // A log's times are cut to the millisecond, so ours is cut likewise.
        let overlaps = |period: &&ProxiedPeriod| {
            period.first_call.as_millisecond() <= logged_at.as_millisecond() && turn_began <= period.last_call
        };
        let period = self.0.get(thread).and_then(|periods| periods.iter().find(overlaps));
        period.map_or(ModelKnownFrom::CodexLog, |period| period.model_known_from)
    }
}
