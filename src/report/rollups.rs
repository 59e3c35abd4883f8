//! Sums for each slot of six hours in which runs started, kept so that a summary need not read their records again.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::sums::{Basis, Sums, SumsByProject};
use crate::history::run::Report;
use crate::ledger::store::queries::{TaskFilter, UnreadableRuns};
use crate::ledger::store::rollups::RollupTable;
use crate::ledger::store::{SLOT_MICROSECONDS, Store};

/// Sums of another format, or of another release, are made anew.
const FORMAT: u32 = 3;

#[derive(Default, Serialize, Deserialize)]
struct Rollup {
    /// When the first and the last of its tasks started: weeks later, in an app-server.
    span: Option<(Timestamp, Timestamp)>,
    sums: SumsByProject,
    unreadable_runs: Vec<String>,
}

/// The sums of the tasks that the filter wants.
pub fn sums(store: &Store, filter: &TaskFilter, basis: &Basis) -> Result<(Sums, UnreadableRuns)> {
    let kept = RollupTable::new(store);
    let all = format!("{FORMAT} {} {:?} {:?}", env!("CARGO_PKG_VERSION"), basis.zone.iana_name(), basis.prices);
    let fingerprint = xxhash_rust::xxh3::xxh3_64(all.as_bytes());
    let read = |slot, wanted: &Range<Timestamp>| Rollup::read(store, kept.runs_in(slot)?, basis, wanted);
    let wanted = filter.times();
    let mut total = Sums::default();
    let mut unreadable = HashSet::new();

    for slot in kept.slots_before(wanted.end)? {
        // With the offset, since a zone may have no name.
        let key =
            format!("{fingerprint:x} {}", basis.zone.to_offset(Timestamp::from_microsecond(slot * SLOT_MICROSECONDS)?));
        let mut rollup = match kept.get(slot, &key).and_then(|json| serde_json::from_str(&json).ok()) {
            Some(rollup) => rollup,
            None => {
                let claim = kept.claim(slot, &key);
                let rollup = read(slot, &TaskFilter::default().times())?;
                if rollup.unreadable_runs.is_empty() {
                    kept.keep(slot, claim, &serde_json::to_string(&rollup)?);
                }
                rollup
            }
        };
        unreadable.extend(std::mem::take(&mut rollup.unreadable_runs));
        match rollup.span {
            Some((first, last)) if wanted.contains(&first) && wanted.contains(&last) => {}
            Some((first, last)) if first < wanted.end && wanted.start <= last => rollup = read(slot, &wanted)?,
            _ => continue,
        }
        for (project, sums) in rollup.sums.0 {
            if filter.covers(&project) {
                total.merge(sums);
            }
        }
    }

    let mut passed_over = 0;
    if !unreadable.is_empty() {
        store.each_id(filter, |id| {
            passed_over += usize::from(unreadable.contains(id));
            Ok(passed_over < unreadable.len())
        })?;
    }
    Ok((total, UnreadableRuns(passed_over)))
}

impl Rollup {
    fn read(store: &Store, runs: Vec<String>, basis: &Basis, wanted: &Range<Timestamp>) -> Result<Self> {
        let mut rollup = Self::default();
        for id in runs {
            let Some(run) = store.readable(&id)? else {
                rollup.unreadable_runs.push(id);
                continue;
            };
            let report = Report::from(run);
            for time in report.tasks.iter().map(|task| task.record.started_at) {
                let (first, last) = rollup.span.unwrap_or((time, time));
                rollup.span = Some((first.min(time), last.max(time)));
            }
            rollup.sums.add(&report, basis, |time| wanted.contains(&time));
        }
        Ok(rollup)
    }
}
