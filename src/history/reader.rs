//! The one reader of the past.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::run::Report;
use crate::codex::log::{EntryKind, Log, LogEntry, LoggedThread};
use crate::ledger::records::CallRecord;
use crate::ledger::store::proxied::{ModelKnownFrom, ProxiedPeriods};
use crate::ledger::store::queries::{TaskFilter, UnreadableRuns};
use crate::ledger::store::{self, Store};
use crate::terms::prices::Prices;
use crate::terms::{CallStatus, Effort, PaidTool, ThreadId, Transport};

/// Stands among the models for routed calls whose records are gone. Codex's log has them under the user's own model.
pub const PRUNED: &str = "routed, then pruned";
const LONGEST_TASK: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The user's past calls. Opening it only lists the logs, which are then read one at a time.
pub struct History<'a> {
    store_file: &'a Path,
    prices: &'a Prices,
    stretches: ProxiedPeriods,
    /// The threads that Codex has logs of, oldest first, so that a parent comes before its sub-agents.
    pub threads: Vec<LoggedThread>,
    parents: HashMap<ThreadId, ThreadId>,
    /// How many files and folders among the logs could not be opened, or are no log.
    pub unreadable_logs: u64,
}

/// One thread's log, read as [`PastEvent`]s, each with its time.
pub struct LoggedCalls<'a> {
    pub log: Log,
    history: &'a History<'a>,
    turn_began: Timestamp,
}

/// Something that a thread's log tells of.
pub enum PastEvent {
    /// A call, or a use of a paid tool, that only the log knows. It has today's price.
    Call(Box<CallRecord>),
    /// A call that [`History::each_run`] gives.
    RecordedCall,
    Other(EntryKind),
}

impl<'a> History<'a> {
    /// Leaves out the logs that have not been written `since`.
    pub fn open(store_file: &'a Path, codex_home: &Path, prices: &'a Prices, since: Option<Timestamp>) -> Result<Self> {
        let stretches = Store::open_existing(store_file)?.map(|store| store.proxied_periods()).transpose();
        let stretches = stretches.map_err(|error| store::explained(error, store_file))?.unwrap_or_default();
        let (mut threads, unreadable_logs) = LoggedThread::all_in(codex_home);
        let parents = threads.iter().filter_map(|thread| Some((thread.id.clone(), thread.parent.clone()?))).collect();
        threads.retain(|thread| since.is_none_or(|since| thread.may_have_grown_since(since)));
        Ok(Self { store_file, prices, stretches, threads, parents, unreadable_logs })
    }

    /// Visits the runs that may have a call in the filter's times, newest first. A call that had no price on its own day
    /// gets today's.
    pub fn each_run(&self, filter: &TaskFilter, mut visit: impl FnMut(&Report)) -> Result<UnreadableRuns> {
        let Some(store) = Store::open_existing(self.store_file)? else { return Ok(UnreadableRuns::default()) };
        // A task is found by its start, and its calls count by their own times.
        let since = filter.since.and_then(|since| since.checked_sub(LONGEST_TASK).ok());
        let read = store.each(&TaskFilter { since, newest: None, ..filter.clone() }, |mut run| {
            run.calls.values_mut().for_each(|call| self.price(call));
            visit(&run.into());
        });
        read.map_err(|error| store::explained(error, self.store_file))
    }

    /// `None` if the log can no longer be opened.
    pub fn read(&self, thread: &LoggedThread) -> Option<LoggedCalls<'_>> {
        let mut log = Log::open(thread.files.clone())?;
        log.reads_only_usage = true;
        Some(LoggedCalls { turn_began: log.started, log, history: self })
    }

    /// The thread of the user's own that a thread works for.
    pub fn session_of<'t>(&'t self, thread: &'t ThreadId) -> &'t ThreadId {
        let line = std::iter::successors(Some(thread), |child| self.parents.get(*child));
        // A damaged log could name itself as its parent.
        line.take(self.parents.len() + 1).last().unwrap_or(thread)
    }

    fn price(&self, call: &mut CallRecord) {
        if let (None, CallStatus::Completed, Some(model)) = (call.cost_usd, call.status, call.served_model()) {
            call.cost_usd = match model.parse::<PaidTool>() {
                Ok(tool) => tool.list_price(),
                Err(_) => self.prices.cost(model, call.service_tier.as_deref(), &call.usage),
            };
        }
    }
}

impl Iterator for LoggedCalls<'_> {
    type Item = (Timestamp, PastEvent);

    fn next(&mut self) -> Option<Self::Item> {
        let LogEntry { at, kind } = self.log.next()?;
        let mut call = match kind {
            EntryKind::Search => CallRecord::of_used_tool(PaidTool::WebSearch, Transport::Http, at),
            EntryKind::Call { pair, usage } => CallRecord {
                model: pair.as_ref().map(|pair| pair.model.clone()),
                effort: pair.as_ref().map_or(Effort::Unstated, |pair| pair.effort.clone()),
                host: pair,
                service_tier: self.log.tier.clone(),
                status: CallStatus::Completed,
                usage,
                ..CallRecord::new(0, Transport::Http, at)
            },
            other => {
                if matches!(other, EntryKind::TurnBegins(_)) {
                    self.turn_began = at;
                }
                return Some((at, PastEvent::Other(other)));
            }
        };
        match self.history.stretches.model_known_from(&self.log.id, self.turn_began, at) {
            ModelKnownFrom::OurRecords => return Some((at, PastEvent::RecordedCall)),
            ModelKnownFrom::Nowhere if !call.is_of_a_tool() => call.model = Some(PRUNED.into()),
            ModelKnownFrom::Nowhere | ModelKnownFrom::CodexLog => {}
        }
        self.history.price(&mut call);
        Some((at, PastEvent::Call(call.into())))
    }
}
