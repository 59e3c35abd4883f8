//! The `rollups` table caches what a summary has added up, with one row for the runs that started in each slot of six
//! hours. Any write to such a run deletes the row.

use std::cell::Cell;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};

use super::{SLOT_MICROSECONDS, Store};
use crate::platform::trace::OrLog;
use crate::terms::RunId;

/// Access to the cached sums, which are opaque text here. [`crate::report::rollups`] makes them and reads them.
///
/// To fill a slot, [`claim`](Self::claim) it, read its runs, and then [`keep`](Self::keep) the sums. No lock is held in
/// between: a write in the meantime deletes the claim, so the sums that missed that write are not kept.
pub struct RollupTable<'a> {
    store: &'a Store,
    /// Whether every write so far has worked. After a failure no more are tried, so that a store that is locked, full
    /// or read-only is still summed up.
    is_writable: Cell<bool>,
}

impl<'a> RollupTable<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, is_writable: Cell::new(true) }
    }

    /// The slots in which a run started before `end`, oldest first.
    pub fn slots_before(&self, end: Timestamp) -> Result<Vec<i64>> {
        let query = "SELECT DISTINCT started_us / ? FROM runs WHERE started_us < ? ORDER BY 1";
        let mut query = self.store.connection.prepare(query)?;
        Ok(query.query_map([SLOT_MICROSECONDS, end.as_microsecond()], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The ids of the runs that started in a slot.
    pub fn runs_in(&self, slot: i64) -> Result<Vec<RunId>> {
        let query = "SELECT id FROM runs WHERE started_us >= ?1 * ?2 AND started_us < (?1 + 1) * ?2";
        let mut query = self.store.connection.prepare_cached(query)?;
        Ok(query.query_map([slot, SLOT_MICROSECONDS], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The cached sums of a slot, if they were made on this `basis`: a key for all that they depend on besides the
    /// records.
    pub fn get(&self, slot: i64, basis: &str) -> Option<String> {
        let query = "SELECT sums FROM rollups WHERE slot = ? AND basis = ? AND sums IS NOT NULL";
        let sums = self.store.connection.query_row(query, params![slot, basis], |row| row.get(0));
        sums.optional().or_log("cannot read a rollup").flatten()
    }

    /// Empties a slot's row and marks it with a random number, which is returned for [`Self::keep`].
    pub fn claim(&self, slot: i64, basis: &str) -> i64 {
        let claim = rand::random();
        self.try_write("REPLACE INTO rollups VALUES (?, ?, ?, NULL)", params![slot, claim, basis]);
        claim
    }

    /// Caches a slot's sums, unless the claim has been deleted or replaced since it was made.
    pub fn keep(&self, slot: i64, claim: i64, sums: &str) {
        self.try_write("UPDATE rollups SET sums = ? WHERE slot = ? AND claim = ?", params![sums, slot, claim]);
    }

    fn try_write(&self, statement: &str, values: impl rusqlite::Params) {
        if self.is_writable.get() {
            let written = self.store.connection.execute(statement, values).or_log("cannot keep a rollup");
            self.is_writable.set(written.is_some());
        }
    }
}
