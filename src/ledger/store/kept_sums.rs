//! Sums that a summary has made of the runs that started in one slot of time. Any write to such a run forgets them.

use std::cell::Cell;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::{SLOT_US, Store};

pub struct KeptSums<'a> {
    store: &'a Store,
    /// A store that is locked, full or read-only is still summed up.
    is_writable: Cell<bool>,
}

impl<'a> KeptSums<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, is_writable: Cell::new(true) }
    }

    /// The slots in which a run started before this time.
    pub fn slots_before(&self, end: Timestamp) -> Result<Vec<i64>> {
        let query = "SELECT DISTINCT started_us / ? FROM runs WHERE started_us < ? ORDER BY 1";
        let mut query = self.store.connection.prepare(query)?;
        Ok(query.query_map([SLOT_US, end.as_microsecond()], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn runs_in(&self, slot: i64) -> Result<Vec<String>> {
        let query = "SELECT id FROM runs WHERE started_us >= ?1 * ?2 AND started_us < (?1 + 1) * ?2";
        let mut query = self.store.connection.prepare_cached(query)?;
        Ok(query.query_map([slot, SLOT_US], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The basis is all else that they depend on.
    pub fn get(&self, slot: i64, basis: &str) -> Option<String> {
        let query = "SELECT sums FROM rollups WHERE slot = ? AND basis = ?";
        self.store.connection.query_row(query, params![slot, basis], |row| row.get(0)).ok()
    }

    /// No lock is held while reading: a write in the meantime deletes the claim, and the sums that missed it are not kept.
    pub fn claim(&self, slot: i64, basis: &str) -> i64 {
        let claim = rand::random();
        self.try_write("REPLACE INTO rollups VALUES (?, ?, ?, NULL)", params![slot, claim, basis]);
        claim
    }

    pub fn keep(&self, slot: i64, claim: i64, sums: &str) {
        self.try_write("UPDATE rollups SET sums = ? WHERE slot = ? AND claim = ?", params![sums, slot, claim]);
    }

    fn try_write(&self, statement: &str, values: impl rusqlite::Params) {
        self.is_writable.set(self.is_writable.get() && self.store.connection.execute(statement, values).is_ok());
    }
}
