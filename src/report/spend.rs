//! All of the user's Codex use, routed or not: from our records where we have them, and else from Codex's logs.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::run::Report;
use super::spending::{JEV, UNKNOWN_MODEL};
use super::tally::merge_maps;
use crate::codex::log::{EntryKind, Log, LogEntry, LoggedThread};
use crate::ledger::records::CallRecord;
use crate::ledger::store::queries::{TaskFilter, UnreadableRuns};
use crate::ledger::store::stretches::{Stretches, Witness};
use crate::ledger::store::{self, Store};
use crate::ledger::sum::{Entry, Sum};
use crate::terms::prices::Prices;
use crate::terms::{CallStatus, PaidTool, QuotaWindow, Transport};

/// Stands among the models for routed calls whose records are gone.
pub const PRUNED: &str = "routed, then pruned";

/// More would only wait for the disk, and each holds a line of up to 8 MB.
const MOST_READERS: usize = 6;
const LONGEST_TASK: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Default)]
pub struct AllUse {
    pub sums: BTreeMap<SpendKey, Sum>,
    /// How many calls on each model have tokens and no price.
    pub unpriced: BTreeMap<String, usize>,
    /// The highest reading of the plan's allowance, by day and by the window's length in minutes.
    pub quota: BTreeMap<(Date, u64), f64>,
    pub unreadable_logs: u64,
    pub unreadable_runs: UnreadableRuns,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SpendKey {
    pub day: Date,
    pub project: String,
    pub model: String,
}

struct SpendReader<'a> {
    filter: &'a TaskFilter,
    prices: &'a Prices,
    zone: TimeZone,
}

impl AllUse {
    pub fn read(store_file: &Path, codex_home: &Path, filter: &TaskFilter, prices: &Prices) -> Result<Self> {
        let reader = SpendReader { filter, prices, zone: TimeZone::system() };
        let mut usage = Self::default();
        let mut stretches = Stretches::default();
        // A task is found by its start, and its calls count by their own times.
        let tasks = TaskFilter {
            since: filter.since.and_then(|since| since.checked_sub(LONGEST_TASK).ok()),
            until: filter.until,
            project: filter.project.clone(),
            newest: None,
        };
        if let Some(store) = Store::open_existing(store_file)? {
            let mut read = || {
                usage.unreadable_runs = store.each(&tasks, |run| reader.add_run(&run.into(), &mut usage))?;
                store.stretches()
            };
            stretches = read().map_err(|error| store::explained(error, store_file))?;
        }

        let (mut threads, unreadable) = LoggedThread::all_in(codex_home);
        usage.unreadable_logs = unreadable;
        threads.retain(|thread| filter.since.is_none_or(|since| thread.may_have_grown_since(since)));
        let next = AtomicUsize::new(0);
        let read_some = || {
            let mut part = Self::default();
            while let Some(thread) = threads.get(next.fetch_add(1, Ordering::Relaxed)) {
                reader.add_log(thread, &stretches, &mut part);
            }
            part
        };
        let count = std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MOST_READERS);
        std::thread::scope(|scope| {
            for reading in Vec::from_iter((0..count).map(|_| scope.spawn(read_some))) {
                usage.merge(reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
        });
        Ok(usage)
    }

    pub fn total(&self) -> Sum {
        let mut total = Sum::default();
        self.sums.values().for_each(|sum| total.merge(*sum));
        total
    }

    fn merge(&mut self, other: Self) {
        merge_maps(&mut self.sums, other.sums, Sum::merge);
        merge_maps(&mut self.unpriced, other.unpriced, |calls, more| *calls += more);
        merge_maps(&mut self.quota, other.quota, |highest, other| *highest = highest.max(other));
        self.unreadable_logs += other.unreadable_logs;
    }
}

impl SpendReader<'_> {
    fn add_run(&self, report: &Report, usage: &mut AllUse) {
        for task in &report.tasks {
            let project = task.record.project.as_ref().unwrap_or(&report.run.project);
            for (at, entry) in task.entries().filter(|(at, _)| self.filter.times().contains(at)) {
                match entry {
                    Entry::Call(call) => {
                        self.add_quota(at, &call.quota, usage);
                        self.add_call(call.clone(), project, usage);
                    }
                    Entry::Question(_) => self.sum_for(at, project, JEV, usage).add(entry),
                    Entry::Amount(_) => self.sum_for(at, project, UNKNOWN_MODEL, usage).add(entry),
                }
            }
        }
    }

    fn add_log(&self, thread: &LoggedThread, stretches: &Stretches, usage: &mut AllUse) {
        let Some(mut log) = Log::open(thread.files.clone()) else { return usage.unreadable_logs += 1 };
        log.reads_only_usage = true;
        let mut turn_began = log.started;
        loop {
            let entry = log.next();
            if let Some((at, windows)) = log.quota.take().filter(|(at, _)| self.filter.times().contains(at)) {
                self.add_quota(at, &windows, usage);
            }
            let Some(LogEntry { at, kind }) = entry else { break };
            let mut call = match kind {
                EntryKind::Search => CallRecord::of_used_tool(PaidTool::WebSearch, Transport::Http, at),
                EntryKind::Call { pair, usage } => CallRecord {
                    model: pair.map(|pair| pair.model),
                    service_tier: log.tier.clone(),
                    status: CallStatus::Completed,
                    usage,
                    ..CallRecord::new(0, Transport::Http, at)
                },
                EntryKind::TurnBegins(_) => {
                    turn_began = at;
                    continue;
                }
                EntryKind::Item(_)
                | EntryKind::ToolEnded { .. }
                | EntryKind::Compacted { .. }
                | EntryKind::ExternalTool => continue,
            };
            match stretches.witness(&log.id, turn_began, at) {
                Witness::OurRecords => continue,
                Witness::Nobody if !call.is_of_a_tool() => call.model = Some(PRUNED.into()),
                Witness::Nobody | Witness::CodexLog => {}
            }
            let project = log.cwd.as_deref().unwrap_or(Path::new("UNKNOWN")).to_string_lossy();
            if self.filter.times().contains(&at) && self.filter.covers(&project) {
                self.add_call(call, &project, usage);
            }
        }
        usage.unreadable_logs += u64::from(log.has_failed());
    }

    /// A call that had no price on its own day gets today's.
    fn add_call(&self, mut call: CallRecord, project: &str, usage: &mut AllUse) {
        let model = call.served_model().unwrap_or(UNKNOWN_MODEL).to_owned();
        if call.cost_usd.is_none() && call.status == CallStatus::Completed {
            call.cost_usd = match model.parse::<PaidTool>() {
                Ok(tool) => tool.list_price(),
                Err(_) => self.prices.cost(&model, call.service_tier.as_deref(), &call.usage),
            };
            if call.cost_usd.is_none() {
                *usage.unpriced.entry(model.clone()).or_default() += 1;
            }
        }
        self.sum_for(call.started_at, project, &model, usage).add(Entry::Call(&call));
    }

    fn add_quota(&self, at: Timestamp, windows: &[QuotaWindow], usage: &mut AllUse) {
        for window in windows.iter().filter(|window| window.bucket.is_none() && window.exists()) {
            if let Some(minutes) = window.window_minutes {
                // Some versions are a minute short.
                let minutes = if minutes % 60 == 59 { minutes + 1 } else { minutes };
                let highest = usage.quota.entry((self.day_of(at), minutes)).or_default();
                *highest = highest.max(window.used_percent);
            }
        }
    }

    fn sum_for<'u>(&self, at: Timestamp, project: &str, model: &str, usage: &'u mut AllUse) -> &'u mut Sum {
        usage.sums.entry(SpendKey { day: self.day_of(at), project: project.into(), model: model.into() }).or_default()
    }

    fn day_of(&self, time: Timestamp) -> Date {
        time.to_zoned_datetime(self.zone.clone()).date()
    }
}
