//! [`History`] reads the user's past calls from our store and from Codex's logs, and gives each call only once.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::run::RunReport;
use crate::codex::log::{EntryKind, Log, LogEntry, LoggedThread};
use crate::ledger::records::CallRecord;
use crate::ledger::store::proxied::{ModelKnownFrom, ProxiedPeriods};
use crate::ledger::store::queries::{TaskFilter, UnreadableRuns};
use crate::ledger::store::{self, Store};
use crate::terms::prices::Prices;
use crate::terms::{CallStatus, Effort, PaidTool, ThreadId, Transport};

/// The name that stands in place of a model for routed calls whose records have been pruned. Codex's log has them under
/// the user's own model, which would give them the wrong price.
pub const PRUNED: &str = "routed, then pruned";
/// The longest that a task is assumed to last. [`History::each_run`] looks this far back before a filter's start, for
/// tasks that began earlier and made calls after it.
const LONGEST_TASK: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The user's past calls. Opening the history only lists Codex's logs, which are then read one at a time.
pub struct History<'a> {
    store_file: &'a Path,
    prices: &'a Prices,
    proxied: ProxiedPeriods,
    /// The threads that Codex has logs of, oldest first, so that a parent comes before its sub-agents.
    pub threads: Vec<LoggedThread>,
    /// The parent of each thread that has one.
    parents: HashMap<ThreadId, ThreadId>,
    /// How many files and folders among Codex's logs could not be opened, or turned out not to be logs.
    pub unreadable_logs: u64,
}

/// An iterator over one thread's log, which gives its calls and the entries between them as [`PastEvent`]s, each with
/// its time.
pub struct PastEvents<'a> {
    /// The log that is being read. It holds the thread's state as of the latest event, such as its folder and tier.
    pub log: Log,
    history: &'a History<'a>,
    /// When the turn that is being read began. If one call of a turn came through us, so did the rest.
    turn_began: Timestamp,
}

/// Something that a thread's log tells of.
pub enum PastEvent {
    /// A call, or a use of a paid tool, that only the log knows of. It is priced at today's prices.
    Call(Box<CallRecord>),
    /// A call that came through us. [`History::each_run`] gives its record, so it is not repeated here.
    RecordedCall,
    /// Any other entry of the log, such as the start of a turn.
    Other(EntryKind),
}

impl<'a> History<'a> {
    /// Lists the logs under `codex_home`, leaving out those that were last written before `since`.
    pub fn open(store_file: &'a Path, codex_home: &Path, prices: &'a Prices, since: Option<Timestamp>) -> Result<Self> {
        let proxied = match Store::open_existing(store_file)? {
            Some(store) => store.proxied_periods().map_err(|error| store::explained(error, store_file))?,
            None => ProxiedPeriods::default(),
        };
        let (mut threads, unreadable_logs) = LoggedThread::all_in(codex_home);
        let parents = threads.iter().filter_map(|thread| Some((thread.id.clone(), thread.parent.clone()?))).collect();
        threads.retain(|thread| since.is_none_or(|since| thread.may_have_grown_since(since)));
        Ok(Self { store_file, prices, proxied, threads, parents, unreadable_logs })
    }

    /// Visits the runs that may have a call in the filter's times, newest first, and gives the number that could not be
    /// read. A call that had no price on its own day gets today's.
    ///
    /// A run may also hold calls outside those times, which the caller has to skip. [`TaskFilter::newest`] is ignored.
    pub fn each_run(&self, filter: &TaskFilter, mut visit: impl FnMut(&RunReport)) -> Result<UnreadableRuns> {
        let Some(store) = Store::open_existing(self.store_file)? else { return Ok(UnreadableRuns::default()) };
        // The store finds a task by its start, but calls count by their own times, so earlier tasks are wanted too.
        let since = filter.since.and_then(|since| since.checked_sub(LONGEST_TASK).ok());
        let read = store.each(&TaskFilter { since, newest: None, ..filter.clone() }, |mut run| {
            for call in run.calls.values_mut() {
                self.fill_in_price(call);
            }
            visit(&run.into());
        });
        read.map_err(|error| store::explained(error, self.store_file))
    }

    /// Starts reading a thread's log, or gives `None` if it can no longer be opened. For speed, the conversation's
    /// items and the agent's commands are skipped, unless the caller clears [`Log::skips_items_and_commands`].
    pub fn read(&self, thread: &LoggedThread) -> Option<PastEvents<'_>> {
        let mut log = Log::open(thread.files.clone())?;
        log.skips_items_and_commands = true;
        Some(PastEvents { turn_began: log.started, log, history: self })
    }

    /// The user's own thread that a thread works for: a sub-agent's oldest ancestor, or else the thread itself.
    pub fn user_thread_of<'t>(&'t self, thread: &'t ThreadId) -> &'t ThreadId {
        let ancestry = std::iter::successors(Some(thread), |child| self.parents.get(*child));
        // The walk is bounded, since a damaged log could name itself as its parent.
        ancestry.take(self.parents.len() + 1).last().unwrap_or(thread)
    }

    /// Gives today's price to a completed call that has no cost.
    fn fill_in_price(&self, call: &mut CallRecord) {
        if let (None, CallStatus::Completed, Some(model)) = (call.cost_usd, call.status, call.served_model()) {
            call.cost_usd = match model.parse::<PaidTool>() {
                Ok(tool) => tool.list_price(),
                Err(_) => self.prices.cost(model, call.service_tier.as_deref(), &call.usage),
            };
        }
    }
}

impl Iterator for PastEvents<'_> {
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
                // A logged call is in no task of ours, so the task's number means nothing.
                ..CallRecord::new(0, Transport::Http, at)
            },
            other => {
                if matches!(other, EntryKind::TurnBegins(_)) {
                    self.turn_began = at;
                }
                return Some((at, PastEvent::Other(other)));
            }
        };
        match self.history.proxied.model_known_from(&self.log.id, self.turn_began, at) {
            ModelKnownFrom::OurRecords => return Some((at, PastEvent::RecordedCall)),
            // The call came through us, but its record was pruned. A paid tool's price depends on no model.
            ModelKnownFrom::Nowhere if !call.is_paid_tool() => call.model = Some(PRUNED.into()),
            ModelKnownFrom::Nowhere | ModelKnownFrom::CodexLog => {}
        }
        self.history.fill_in_price(&mut call);
        Some((at, PastEvent::Call(call.into())))
    }
}
