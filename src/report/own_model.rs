//! Estimates what a task's tokens would have cost on the user's own model, and what routing added to them.
//! Another model would have used other tokens, so the difference is never a saving.
//!
//! A call's *own model* is the host's, unless the user chose another by a mandate.

use std::collections::HashMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::history::cache::{CacheVisit, Caches, CallTokens};
use crate::history::run::TaskReport;
use crate::ledger::records::CallRecord;
use crate::terms::prices::Prices;
use crate::terms::{CallKind, CallStatus, Cost, Pair, PairSource, Step, ThreadId, Usage, Usd};

/// The estimated cost of some tasks under plain Codex, and the part of their real cost that we added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnModelComparison {
    /// The same tokens at the prices of the user's own model. It includes none of the overhead, which plain Codex would
    /// not have had.
    pub estimated_on_own_model: Cost,
    pub overhead: Overhead,
}

/// The parts of what was spent that plain Codex would not have had. No part overlaps another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overhead {
    pub jev: Cost,
    pub judge: Cost,
    /// The cost of the agent's and its sub-agents' calls from a task's first correction on.
    pub corrections: Cost,
    /// What our switches of pair cost in lost cache, outside corrections.
    pub estimated_lost_cache: Cost,
}

/// Makes an [`OwnModelComparison`] for each task of one run. It follows each thread's prompt cache from task to task,
/// so it has to be given the tasks in order.
pub struct OwnModelEstimator<'a> {
    prices: &'a Prices,
    caches: HashMap<Option<&'a ThreadId>, Caches>,
}

impl<'a> OwnModelEstimator<'a> {
    pub fn new(prices: &'a Prices) -> Self {
        Self { prices, caches: HashMap::new() }
    }

    /// Estimates the run's next task.
    pub fn compare(&mut self, task: &'a TaskReport) -> OwnModelComparison {
        let mut overhead = Overhead { jev: task.jev, judge: task.verification, ..Overhead::default() };
        let mut on_own_model = Cost::ZERO;
        let mut is_correcting = false;
        for call in task.records() {
            if call.is_paid_tool() {
                on_own_model += call.cost_usd.into();
                continue;
            }
            if call.step == Step::Verification || call.status == CallStatus::Refused || call.usage.total() == Some(0) {
                continue;
            }
            let (unswitched_usage, lost_cache) = self.follow_the_cache(call);
            is_correcting |= call.step == Step::Correction;
            if is_correcting && matches!(call.kind, CallKind::Turn | CallKind::Subagent) {
                overhead.corrections += call.cost_usd.into();
                continue;
            }
            overhead.estimated_lost_cache += lost_cache;
            on_own_model += self.cost_on_own_model(call, unswitched_usage).into();
        }
        if task.may_lack_a_call {
            on_own_model.mark_incomplete();
        }
        OwnModelComparison { estimated_on_own_model: on_own_model, overhead }
    }

    /// Takes a call into its thread's cache. Gives the usage that the call would have had without our switch, if that
    /// differs, and what the switch cost.
    fn follow_the_cache(&mut self, call: &'a CallRecord) -> (Option<Usage>, Cost) {
        if !call.is_listed() {
            return (None, Cost::ZERO);
        }
        let (Some(pair), Some(tokens)) = (call.pair(), CallTokens::of(call.started_at, &call.usage)) else {
            return (None, Cost::ZERO);
        };
        let caches = self.caches.entry(call.thread.as_ref()).or_default();
        let visit = CacheVisit { pair: &pair, host: call.host.as_ref(), tokens };
        let unswitched_usage = caches.without_the_switch(visit, &call.usage);
        let lost_cache = caches.loss(visit, &call.usage, call.service_tier.as_deref(), self.prices);
        caches.warm(visit);
        (unswitched_usage, lost_cache)
    }

    /// What a call would have cost on the user's own model. `unswitched_usage` is its usage without our switch, if that
    /// differs. A call keeps its recorded cost if we changed neither its model nor its usage.
    fn cost_on_own_model(&self, call: &CallRecord, unswitched_usage: Option<Usage>) -> Option<Usd> {
        let model = if was_moved(call) { call.host.as_ref().map(|host| &host.model) } else { call.model.as_ref() };
        match model {
            Some(model) if unswitched_usage.is_some() || call.model.as_ref() != Some(model) => {
                self.prices.cost(model, call.service_tier.as_deref(), &unswitched_usage.unwrap_or(call.usage))
            }
            _ => call.cost_usd,
        }
    }
}

/// Whether we, and not the user, took a call off the pair that Codex asked for.
fn was_moved(call: &CallRecord) -> bool {
    let is_elsewhere = |host: &Pair| call.model.as_ref() != Some(&host.model) || call.effort != host.effort;
    call.source != PairSource::Mandate && call.host.as_ref().is_some_and(is_elsewhere)
}

impl Overhead {
    pub fn total(&self) -> Cost {
        [self.jev, self.judge, self.corrections, self.estimated_lost_cache].into_iter().sum()
    }
}

impl AddAssign for OwnModelComparison {
    fn add_assign(&mut self, other: Self) {
        self.estimated_on_own_model += other.estimated_on_own_model;
        self.overhead.jev += other.overhead.jev;
        self.overhead.judge += other.overhead.judge;
        self.overhead.corrections += other.overhead.corrections;
        self.overhead.estimated_lost_cache += other.overhead.estimated_lost_cache;
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use rust_decimal::{Decimal, dec};
    use serde_json::json;

    use super::*;
    use crate::history::run::CallReport;
    use crate::terms::Transport;

    /// A call that writes 100,000 tokens to the cache. Written and cached, those cost $1 and $0.04 on Astra, which is
    /// the host, $0.25 and $0.01 on Sol, and half of that on Terra.
    fn call(model: &str, minute: i64) -> CallRecord {
        let [input_tokens, cached_tokens, cache_write_tokens, output_tokens] = [100_000, 0, 100_000, 0].map(Some);
        let usage = Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens, ..Usage::default() };
        let host = Pair::typed("gpt-6.3-astra/low").unwrap();
        let model = Prices::model_named(model);
        CallRecord {
            step: Step::ToolStep,
            kind: CallKind::Turn,
            source: PairSource::Jev,
            thread: Some("thread".into()),
            cost_usd: Prices::default().cost(model, None, &usage),
            model: Some(model.into()),
            effort: host.effort.clone(),
            host: Some(host),
            usage,
            ..CallRecord::new(0, Transport::Http, Timestamp::from_second(minute * 60).unwrap())
        }
    }

    /// The cost on the user's own model, of corrections, and of lost cache.
    fn compare(calls: Vec<CallRecord>) -> [Option<Decimal>; 3] {
        let nothing = json!({"cost_usd": 0, "cost_at_least_usd": 0});
        let task = json!({"id": "t", "started_at": Timestamp::UNIX_EPOCH, "verdict": "PASS", "correction_cycles": 0,
            "verifications": [], "mode": "routed", "cost_usd": 0, "cost_at_least_usd": 0, "jev": nothing,
            "verification": nothing, "switches": 0, "calls": [], "unused_jev_requests": []});
        let calls =
            calls.into_iter().map(|record| CallReport { record, jev: None, jev_second_opinion: None }).collect();
        let task = TaskReport { calls, ..serde_json::from_value(task).unwrap() };
        let OwnModelComparison { estimated_on_own_model, overhead } =
            OwnModelEstimator::new(&Prices::default()).compare(&task);
        [estimated_on_own_model, overhead.corrections, overhead.estimated_lost_cache].map(|cost| Some(cost.cost_usd?.0))
    }

    #[test]
    fn the_own_model_pays_for_nothing_that_we_caused() {
        let terra = || call("terra", 1);
        for (case, second, expected) in [
            ("a switch", terra(), [dec!(1.04), dec!(0), dec!(0.12)]),
            ("back to the host", call("astra", 1), [dec!(1.04), dec!(0), dec!(0.96)]),
            ("a miss without a switch", call("sol", 1), [dec!(2), dec!(0), dec!(0)]),
            ("an expired cache", call("terra", 31), [dec!(2), dec!(0), dec!(0)]),
            ("another thread", CallRecord { thread: Some("other".into()), ..terra() }, [dec!(2), dec!(0), dec!(0)]),
            ("a correction", CallRecord { step: Step::Correction, ..terra() }, [dec!(1), dec!(0.125), dec!(0)]),
            ("the judge", CallRecord { step: Step::Verification, ..terra() }, [dec!(1), dec!(0), dec!(0)]),
            (
                "a mandate",
                CallRecord { source: PairSource::Mandate, ..call("terra", 31) },
                [dec!(1.125), dec!(0), dec!(0)],
            ),
        ] {
            assert_eq!(compare(vec![call("sol", 0), second]), expected.map(Some), "{case}");
        }
    }

    #[test]
    fn unknown_tokens_or_an_unpriced_host_leave_the_estimate_unknown() {
        let unreported = CallRecord { usage: Usage::default(), cost_usd: None, ..call("sol", 0) };
        let unpriced = CallRecord { host: Pair::typed("mine/low").ok(), ..call("sol", 0) };
        assert_eq!(compare(vec![unreported])[0], None);
        assert_eq!(compare(vec![unpriced])[0], None);
    }
}
