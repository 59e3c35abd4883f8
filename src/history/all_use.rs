//! Adds up all of the user's Codex use, routed or not, for `report spend`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::breakdown::{Attribution, Breakdown, UNKNOWN, day_of, merge_maps};
use super::reader::{History, PastEvent};
use super::run::RunReport;
use crate::codex::log::LoggedThread;
use crate::ledger::store::queries::{TaskFilter, UnreadableRuns};
use crate::ledger::sum::{Sum, SumEntry};
use crate::terms::prices::Prices;
use crate::terms::{CallStatus, QuotaWindow, ThreadId};

/// The most OS threads that read logs at once. More would only wait for the disk, and each holds a line of up to 8 MB.
const MOST_READERS: usize = 6;

/// The sums of every call that a filter takes, and what is known to be missing from them.
///
/// A call that came through route-codex is counted from our record, since Codex's log names the model that Codex asked
/// for and not the one that served it. Web searches are counted. The calls that a forked thread copies from its
/// original are not counted again. Input tokens include the cached ones.
#[derive(Default)]
pub struct AllUse {
    pub spent: Breakdown,
    /// How many completed calls on each model have no price.
    pub unpriced: BTreeMap<String, usize>,
    /// The highest percentage of the plan's allowance that was seen to be used, by day and by the length in minutes of
    /// the window that the allowance is for.
    pub quota: BTreeMap<(Date, u64), f64>,
    /// How many calls were logged by a Codex too old to say on which service tier they ran.
    pub calls_of_unknown_tier: usize,
    /// How many of Codex's logs could not be read in full.
    pub unreadable_logs: u64,
    pub unreadable_runs: UnreadableRuns,
}

impl AllUse {
    /// Reads our records, and then Codex's logs in parallel.
    pub fn read(store_file: &Path, codex_home: &Path, filter: &TaskFilter, prices: &Prices) -> Result<Self> {
        let history = History::open(store_file, codex_home, prices, filter.since)?;
        let zone = TimeZone::system();
        let mut all_use = Self { unreadable_logs: history.unreadable_logs, ..Self::default() };
        all_use.unreadable_runs = history.each_run(filter, |report| all_use.add_run(report, filter, &zone))?;
        // Each reader takes the next log that is left, and adds it to a part of its own.
        let next = AtomicUsize::new(0);
        let read_some = || {
            let mut part = Self::default();
            while let Some(thread) = history.threads.get(next.fetch_add(1, Ordering::Relaxed)) {
                part.add_log(&history, thread, filter, &zone);
            }
            part
        };
        let count = std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MOST_READERS);
        std::thread::scope(|scope| {
            let readers: Vec<_> = (0..count).map(|_| scope.spawn(read_some)).collect();
            for reader in readers {
                all_use.merge(reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
        });
        Ok(all_use)
    }

    /// The sum of everything. Its cost is only a lower bound if any log or run was passed over.
    pub fn total(&self) -> Sum {
        let mut total = self.spent.total();
        if self.unreadable_logs > 0 || self.unreadable_runs.0 > 0 {
            total.cost.mark_incomplete();
        }
        total
    }

    /// Takes in what another reader found in Codex's logs.
    fn merge(&mut self, other: Self) {
        self.spent.merge(other.spent);
        merge_maps(&mut self.unpriced, other.unpriced, |calls, more| *calls += more);
        merge_maps(&mut self.quota, other.quota, |highest, other| *highest = highest.max(other));
        self.calls_of_unknown_tier += other.calls_of_unknown_tier;
        self.unreadable_logs += other.unreadable_logs;
    }

    fn add_run(&mut self, report: &RunReport, filter: &TaskFilter, zone: &TimeZone) {
        for task in &report.tasks {
            let project = task.record.folder(&report.run);
            let attribution = Attribution { project, session: task.thread().map_or(UNKNOWN, ThreadId::as_str), zone };
            for (at, entry) in task.entries().filter(|(at, _)| filter.times().contains(at)) {
                if let SumEntry::Call(call) = entry {
                    self.add_quota(at, &call.quota, zone);
                }
                self.add(at, entry, attribution);
            }
        }
    }

    fn add_log(&mut self, history: &History<'_>, thread: &LoggedThread, filter: &TaskFilter, zone: &TimeZone) {
        let Some(mut events) = history.read(thread) else {
            self.unreadable_logs += 1;
            return;
        };
        let session = history.user_thread_of(&thread.id);
        loop {
            let event = events.next();
            let project = &events.log.cwd.as_deref().unwrap_or(Path::new(UNKNOWN)).to_string_lossy();
            let is_wanted = |at| filter.times().contains(&at) && filter.covers(project);
            // A reading of the quota is not an event. `events.next()` stores the latest in `events.log.quota`, even
            // when it gives `None`, so that is taken before the loop ends.
            if let Some((at, windows)) = events.log.quota.take()
                && is_wanted(at)
            {
                self.add_quota(at, &windows, zone);
            }
            let Some((at, event)) = event else { break };
            if let PastEvent::Call(call) = event
                && is_wanted(at)
            {
                self.calls_of_unknown_tier += usize::from(!events.log.states_its_tier && !call.is_paid_tool());
                self.add(at, SumEntry::Call(&call), Attribution { project, session: session.as_str(), zone });
            }
        }
        self.unreadable_logs += u64::from(events.log.has_gaps());
    }

    fn add(&mut self, at: Timestamp, entry: SumEntry<'_>, attribution: Attribution<'_>) {
        let is_unpriced =
            matches!(entry, SumEntry::Call(call) if call.cost_usd.is_none() && call.status == CallStatus::Completed);
        if let Some(model) = self.spent.add(at, entry, attribution)
            && is_unpriced
        {
            *self.unpriced.entry(model.into()).or_default() += 1;
        }
    }

    /// Notes a reading of the plan's own allowance. A separate allowance, such as one model's, is left out.
    fn add_quota(&mut self, at: Timestamp, windows: &[QuotaWindow], zone: &TimeZone) {
        for window in windows.iter().filter(|window| window.bucket.is_none() && window.exists()) {
            if let Some(minutes) = window.window_minutes {
                // Some versions report a window's length as a minute short of the hour.
                let minutes = if minutes % 60 == 59 { minutes + 1 } else { minutes };
                let highest = self.quota.entry((day_of(at, zone), minutes)).or_default();
                *highest = highest.max(window.used_percent);
            }
        }
    }
}
