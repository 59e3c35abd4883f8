//! A summary is added up one slot of six hours at a time. Each slot's sums are cached in the store, so that the next
//! summary need not read those records again.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::own_model::OwnModelEstimator;
use super::sums::{SummaryBasis, SummarySums};
use crate::history::run::RunReport;
use crate::ledger::store::queries::{TaskFilter, UnreadableRuns};
use crate::ledger::store::rollups::RollupTable;
use crate::ledger::store::{SLOT_MICROSECONDS, Store};
use crate::terms::RunId;

/// The version of what a [`Rollup`] holds, and of how it is counted. Rollups of another format, or of another release,
/// are made anew.
const FORMAT: u32 = 3;

/// The sums of the runs that started in one slot, as the [`RollupTable`] caches them.
#[derive(Default, Serialize, Deserialize)]
struct Rollup {
    /// When the first and the last of the tasks started. In an app-server, that may be weeks after the slot.
    #[serde(rename = "span")]
    first_and_last_start: Option<(Timestamp, Timestamp)>,
    /// The sums for each task's folder, kept apart so that `--project` can choose among them.
    #[serde(rename = "sums")]
    sums_by_folder: BTreeMap<String, SummarySums>,
    /// The ids of the runs that could not be read. A rollup that has any is not cached.
    unreadable_runs: Vec<RunId>,
}

/// Adds up the tasks that the filter takes, from cached rollups where it can. It also counts the runs that are missing
/// from the sums because they could not be read.
pub fn sums(store: &Store, filter: &TaskFilter, basis: &SummaryBasis) -> Result<(SummarySums, UnreadableRuns)> {
    let slots = SlotReader::new(store, basis);
    let wanted = filter.times();
    let mut total = SummarySums::default();
    let mut unreadable = HashSet::new();
    for slot in slots.table.slots_before(wanted.end)? {
        let mut rollup = slots.cached_or_read(slot)?;
        unreadable.extend(std::mem::take(&mut rollup.unreadable_runs));
        let Some((first, last)) = rollup.first_and_last_start else { continue };
        if last < wanted.start || wanted.end <= first {
            continue;
        }
        let is_wanted_whole = wanted.contains(&first) && wanted.contains(&last);
        if !is_wanted_whole {
            rollup = slots.read(slot, &wanted)?;
        }
        for (folder, sums) in rollup.sums_by_folder {
            if filter.covers(&folder) {
                total.merge(sums);
            }
        }
    }
    Ok((total, count_wanted(store, filter, &unreadable)?))
}

/// Counts those of the unreadable runs that may have a task that the filter takes.
fn count_wanted(store: &Store, filter: &TaskFilter, unreadable: &HashSet<RunId>) -> Result<UnreadableRuns> {
    let mut passed_over = 0;
    if !unreadable.is_empty() {
        store.each_run_id(filter, |id| {
            passed_over += usize::from(unreadable.contains(id));
            let should_go_on = passed_over < unreadable.len();
            Ok(should_go_on)
        })?;
    }
    Ok(UnreadableRuns(passed_over))
}

/// Gives the [`Rollup`] of any slot, on one basis.
struct SlotReader<'a> {
    store: &'a Store,
    table: RollupTable<'a>,
    basis: &'a SummaryBasis,
    /// A hash of the format, the release and the basis.
    fingerprint: u64,
}

impl<'a> SlotReader<'a> {
    fn new(store: &'a Store, basis: &'a SummaryBasis) -> Self {
        let inputs = format!("{FORMAT} {} {:?} {:?}", env!("CARGO_PKG_VERSION"), basis.zone.iana_name(), basis.prices);
        let fingerprint = xxhash_rust::xxh3::xxh3_64(inputs.as_bytes());
        Self { store, table: RollupTable::new(store), basis, fingerprint }
    }

    /// The rollup of a whole slot, which is read from the records and cached if the cache lacks it.
    fn cached_or_read(&self, slot: i64) -> Result<Rollup> {
        // The key includes the zone's offset, since a zone may have no name.
        let offset = self.basis.zone.to_offset(Timestamp::from_microsecond(slot * SLOT_MICROSECONDS)?);
        let key = format!("{:x} {offset}", self.fingerprint);
        if let Some(json) = self.table.get(slot, &key)
            && let Ok(rollup) = serde_json::from_str(&json)
        {
            return Ok(rollup);
        }
        // A write to these runs while we read them voids the claim, so that stale sums are not kept.
        let claim = self.table.claim(slot, &key);
        let rollup = self.read(slot, &TaskFilter::default().times())?;
        if rollup.unreadable_runs.is_empty() {
            self.table.keep(slot, claim, &serde_json::to_string(&rollup)?);
        }
        Ok(rollup)
    }

    /// Reads a slot's runs from their records, and adds up the tasks that started at a wanted time.
    fn read(&self, slot: i64, wanted: &Range<Timestamp>) -> Result<Rollup> {
        let mut rollup = Rollup::default();
        for id in self.table.runs_in(slot)? {
            match self.store.readable(&id)? {
                Some(run) => rollup.add(&run.into(), self.basis, wanted),
                None => rollup.unreadable_runs.push(id),
            }
        }
        Ok(rollup)
    }
}

impl Rollup {
    fn add(&mut self, report: &RunReport, basis: &SummaryBasis, wanted: &Range<Timestamp>) {
        let mut estimator = OwnModelEstimator::new(&basis.prices);
        for task in &report.tasks {
            let started = task.record.started_at;
            let (first, last) = self.first_and_last_start.unwrap_or((started, started));
            self.first_and_last_start = Some((first.min(started), last.max(started)));
            // Even a task that is not wanted is estimated, since the next task may use its prompt cache.
            let comparison = estimator.compare(task);
            if wanted.contains(&started) {
                let sums = self.sums_by_folder.entry(task.record.folder(&report.run).into()).or_default();
                sums.add(&report.run, task, comparison, &basis.zone);
            }
        }
    }
}
