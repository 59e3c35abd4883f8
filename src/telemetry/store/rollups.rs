//! Sums kept for each slot of six hours in which runs started, so that a summary need not read their records again.
//!
//! They leave the store's version as it is. Triggers delete a slot's row when any program changes one
//! of its records, so an older binary keeps them true without knowing of them.

use std::cell::Cell;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Transaction, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::{Filter, Store, UnreadableRuns};
use crate::telemetry::report::Report;
use crate::telemetry::spending::{Basis, Sums, SumsByProject};

/// Sums of another format, or of another release, are made anew.
const FORMAT: u32 = 1;
/// A longer slot has more to read again after a change, and a shorter one makes more rows to add up.
const SLOT_US: i64 = 6 * 3_600_000_000;
const TABLE: &str = "rollups (slot INTEGER PRIMARY KEY, claim INTEGER NOT NULL, basis TEXT NOT NULL, sums TEXT)";

#[derive(Default, Serialize, Deserialize)]
struct Rollup {
    /// When the first and the last of its tasks started: weeks later, in an app-server.
    span: Option<(Timestamp, Timestamp)>,
    sums: SumsByProject,
}

struct Rollups<'a> {
    store: &'a Store,
    basis: &'a Basis,
    fingerprint: u64,
    is_set_up: bool,
    /// A store that is locked, full or read-only is still summed up.
    is_writable: Cell<bool>,
}

impl Store {
    /// Of the tasks that started within the filter's times, whenever their runs did.
    pub fn sums(&self, filter: &Filter, basis: &Basis) -> Result<(Sums, UnreadableRuns)> {
        let rollups = Rollups::new(self, basis);
        let wanted = filter.since.unwrap_or(Timestamp::MIN)..filter.until.unwrap_or(Timestamp::MAX);
        let slots: Vec<i64> = self
            .connection
            .prepare("SELECT DISTINCT started_us / ? FROM runs WHERE started_us < ? ORDER BY 1")?
            .query_map([SLOT_US, wanted.end.as_microsecond()], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let mut total = Sums::default();
        let mut unreadable = 0;
        for slot in slots {
            let (mut rollup, is_whole) = match rollups.kept(slot) {
                Some(rollup) => (rollup, true),
                None => rollups.renew(slot)?,
            };
            if !is_whole {
                let runs = Filter { project: filter.project.clone(), ..runs_of(slot)? };
                let runs =
                    Filter { since: runs.since.max(filter.since), until: runs.until.min(Some(wanted.end)), ..runs };
                unreadable += self.each(&runs, drop)?.0;
            }
            match rollup.span {
                Some((first, last)) if wanted.contains(&first) && wanted.contains(&last) => {}
                Some((first, last)) if first < wanted.end && wanted.start <= last => {
                    rollup = rollups.read(slot, &wanted)?.0
                }
                _ => continue,
            }
            for (project, sums) in rollup.sums.0 {
                if filter.project.as_ref().is_none_or(|folder| Path::new(&project).starts_with(folder)) {
                    total.merge(sums);
                }
            }
        }
        Ok((total, UnreadableRuns(unreadable)))
    }
}

impl<'a> Rollups<'a> {
    fn new(store: &'a Store, basis: &'a Basis) -> Self {
        let all = format!("{FORMAT} {} {:?} {:?}", env!("CARGO_PKG_VERSION"), basis.zone.iana_name(), basis.prices);
        let is_set_up = set_up(store).is_ok();
        let fingerprint = xxhash_rust::xxh3::xxh3_64(all.as_bytes());
        Self { store, basis, fingerprint, is_set_up, is_writable: Cell::new(is_set_up) }
    }

    /// With the offset, since a zone may have no name.
    fn basis_of(&self, slot: i64) -> Option<String> {
        let offset = self.basis.zone.to_offset(start_of(slot).ok()?);
        Some(format!("{:x} {offset}", self.fingerprint))
    }

    fn kept(&self, slot: i64) -> Option<Rollup> {
        if !self.is_set_up {
            return None;
        }
        let mut query =
            self.store.connection.prepare_cached("SELECT sums FROM rollups WHERE slot = ? AND basis = ?").ok()?;
        let sums: String = query.query_row(params![slot, self.basis_of(slot)], |row| row.get(0)).ok()?;
        serde_json::from_str(&sums).ok()
    }

    /// Also says whether every run could be read. No lock is held while reading: a write in the
    /// meantime deletes the claim, and the sums that missed it are then not kept.
    fn renew(&self, slot: i64) -> Result<(Rollup, bool)> {
        let claim: i64 = rand::random();
        self.try_write("REPLACE INTO rollups VALUES (?, ?, ?, NULL)", params![slot, claim, self.basis_of(slot)]);
        let (rollup, unreadable) = self.read(slot, &(Timestamp::MIN..Timestamp::MAX))?;
        let is_whole = unreadable.0 == 0;
        if is_whole {
            let row = params![serde_json::to_string(&rollup)?, slot, claim];
            self.try_write("UPDATE rollups SET sums = ? WHERE slot = ? AND claim = ?", row);
        }
        Ok((rollup, is_whole))
    }

    fn read(&self, slot: i64, wanted: &Range<Timestamp>) -> Result<(Rollup, UnreadableRuns)> {
        let mut rollup = Rollup::default();
        let unreadable = self.store.each(&runs_of(slot)?, |run| {
            let report = Report::from(run);
            for time in report.tasks.iter().map(|task| task.record.started_at) {
                let (first, last) = rollup.span.unwrap_or((time, time));
                rollup.span = Some((first.min(time), last.max(time)));
            }
            rollup.sums.add(&report, self.basis, |time| wanted.contains(&time));
        })?;
        Ok((rollup, unreadable))
    }

    fn try_write(&self, statement: &str, values: impl rusqlite::Params) {
        if self.is_writable.get() {
            let written = self.store.connection.prepare_cached(statement).and_then(|mut write| write.execute(values));
            self.is_writable.set(written.is_ok());
        }
    }
}

/// All or nothing. If any part is missing, the sums may have missed a change, and are dropped.
fn set_up(store: &Store) -> Result<()> {
    let triggers = triggers();
    let parts = "SELECT count(*) FROM sqlite_schema WHERE name = 'rollups' OR name GLOB 'rollups_after_*'";
    if store.connection.query_row(parts, [], |row| row.get::<_, u32>(0))? as usize == triggers.len() + 1 {
        return Ok(());
    }
    let transaction = Transaction::new_unchecked(&store.connection, TransactionBehavior::Immediate)?;
    transaction.execute_batch(&format!("DROP TABLE IF EXISTS rollups; CREATE TABLE {TABLE}; {}", triggers.concat()))?;
    Ok(transaction.commit()?)
}

fn triggers() -> Vec<String> {
    let mut triggers = Vec::new();
    for table in ["runs", "tasks", "calls", "jev_requests"] {
        for (event, rows) in [("insert", &["new"][..]), ("update", &["old", "new"]), ("delete", &["old"])] {
            let forget = |row: &&str| match table {
                "runs" => format!("DELETE FROM rollups WHERE slot = {row}.started_us / {SLOT_US};"),
                _ => format!(
                    "DELETE FROM rollups WHERE slot = (SELECT started_us / {SLOT_US} FROM runs WHERE id = {row}.run);"
                ),
            };
            let body: String = rows.iter().map(forget).collect();
            triggers.push(format!(
                "CREATE TRIGGER IF NOT EXISTS rollups_after_{event}_{table} AFTER {event} ON {table} BEGIN {body} END;"
            ));
        }
    }
    triggers
}

fn start_of(slot: i64) -> Result<Timestamp> {
    Ok(Timestamp::from_microsecond(slot.saturating_mul(SLOT_US))?)
}

fn runs_of(slot: i64) -> Result<Filter> {
    Ok(Filter { since: Some(start_of(slot)?), until: Some(start_of(slot + 1)?), ..Filter::default() })
}
