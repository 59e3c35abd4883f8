//! How the tasks that each pair worked on were judged.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::history::run::TaskReport;
use crate::ledger::sum::Entry;
use crate::ledger::totals::Totals;
use crate::terms::{Pair, Step, Verdict};

/// With fewer tasks than this, a record says little.
pub const ENOUGH_TASKS: u32 = 10;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TrackRecord {
    pub judged: u32,
    pub passed_at_once: u32,
    pub failed: u32,
    pub corrections: u32,
    pub takeovers: u32,
}

impl TrackRecord {
    /// A task is put down to the pair that made most of its calls before any correction.
    pub fn note(records: &mut BTreeMap<Pair, Self>, task: &TaskReport) {
        let outcome = &task.record;
        let needed_help = outcome.correction_cycles > 0 || outcome.takeover.is_some();
        if outcome.verdict == Verdict::Unverified && !needed_help {
            return;
        }
        let first_try = task.records().take_while(|call| call.step != Step::Correction).filter(|call| call.is_work());
        let totals: Totals = first_try.map(Entry::Call).collect();
        let Some((pair, _)) = totals.work_by_pair.into_iter().max_by_key(|(_, calls)| *calls) else { return };
        let record = records.entry(pair).or_default();
        record.judged += 1;
        record.passed_at_once += u32::from(outcome.verdict == Verdict::Pass && !needed_help);
        record.failed += u32::from(outcome.verdict == Verdict::Fail);
        record.corrections += outcome.correction_cycles;
        record.takeovers += u32::from(outcome.takeover.is_some());
    }

    pub fn is_poor(&self) -> bool {
        self.judged >= ENOUGH_TASKS && self.passed_at_once * 2 < self.judged
    }
}
