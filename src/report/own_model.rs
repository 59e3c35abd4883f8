//! What a task's tokens would have cost on the user's own model, and what routing added to them.
//! Another model would have used other tokens, so this is an estimate and never a saving.

use std::collections::HashMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::history::cache::{CacheVisit, Caches, Tokens};
use crate::history::run::TaskReport;
use crate::ledger::records::CallRecord;
use crate::terms::prices::Prices;
use crate::terms::{CallKind, CallStatus, Cost, Source, Step, ThreadId, Usage, Usd};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnModelComparison {
    /// With none of the overhead, which plain Codex would not have had.
    pub estimated_on_own_model: Cost,
    pub overhead: Overhead,
}

/// Parts of what was spent. None overlaps another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overhead {
    pub jev: Cost,
    pub judge: Cost,
    pub corrections: Cost,
    pub estimated_lost_cache: Cost,
}

/// Follows the tasks of one run, in order.
pub struct Estimator<'a> {
    prices: &'a Prices,
    caches: HashMap<Option<&'a ThreadId>, Caches>,
}

impl<'a> Estimator<'a> {
    pub fn new(prices: &'a Prices) -> Self {
        Self { prices, caches: HashMap::new() }
    }

    pub fn compare(&mut self, task: &'a TaskReport) -> OwnModelComparison {
        let mut overhead = Overhead { jev: task.jev, judge: task.verification, ..Overhead::default() };
        let mut own = Cost::ZERO;
        let mut is_correcting = false;
        for call in task.records() {
            if call.is_of_a_tool() {
                own += call.cost_usd.into();
                continue;
            }
            if call.step == Step::Verification || call.status == CallStatus::Refused || call.usage.total() == Some(0) {
                continue;
            }
            let (warm, lost) = self.follow_the_cache(call);
            is_correcting |= call.step == Step::Correction;
            if is_correcting && matches!(call.kind, CallKind::Turn | CallKind::Subagent) {
                overhead.corrections += call.cost_usd.into();
                continue;
            }
            overhead.estimated_lost_cache += lost;
            let model = if was_moved(call) { call.host.as_ref().map(|host| &host.model) } else { call.model.as_ref() };
            own += match model {
                Some(model) if warm.is_some() || call.model.as_ref() != Some(model) => {
                    self.price(model, call, &warm.unwrap_or(call.usage)).into()
                }
                _ => call.cost_usd.into(),
            };
        }
        if task.may_lack_a_call {
            own.mark_incomplete();
        }
        OwnModelComparison { estimated_on_own_model: own, overhead }
    }

    /// The call's usage had we not switched, if that differs, and what the switch cost.
    fn follow_the_cache(&mut self, call: &'a CallRecord) -> (Option<Usage>, Cost) {
        let (Some(pair), Some(tokens), true) =
            (call.pair(), Tokens::of(call.started_at, &call.usage), call.is_listed())
        else {
            return (None, Cost::ZERO);
        };
        let caches = self.caches.entry(call.thread.as_ref()).or_default();
        let visit = CacheVisit { pair: &pair, host: call.host.as_ref(), tokens };
        let warm = caches.without_the_switch(visit, &call.usage);
        let lost = caches.loss(visit, &call.usage, call.service_tier.as_deref(), self.prices);
        caches.warm(visit);
        (warm, lost)
    }

    fn price(&self, model: &str, call: &CallRecord, usage: &Usage) -> Option<Usd> {
        self.prices.cost(model, call.service_tier.as_deref(), usage)
    }
}

/// Whether we, and not the user, took it off the pair that Codex asked for.
fn was_moved(call: &CallRecord) -> bool {
    let is_elsewhere =
        |host: &crate::terms::Pair| call.model.as_ref() != Some(&host.model) || call.effort != host.effort;
    call.source != Source::Mandate && call.host.as_ref().is_some_and(is_elsewhere)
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
    use crate::terms::{Pair, Transport};

    /// For 100,000 tokens, written and cached: Astra, the host, $1 and $0.04; Sol $0.25 and $0.01; Terra half of that.
    fn call(model: &str, minute: i64) -> CallRecord {
        let [input_tokens, cached_tokens, cache_write_tokens, output_tokens] = [100_000, 0, 100_000, 0].map(Some);
        let usage = Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens, ..Usage::default() };
        let host = Pair::typed("gpt-6.3-astra/low").unwrap();
        let model = Prices::model_named(model);
        CallRecord {
            step: Step::ToolStep,
            kind: CallKind::Turn,
            source: Source::Jev,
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
        let OwnModelComparison { estimated_on_own_model, overhead } = Estimator::new(&Prices::default()).compare(&task);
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
            ("a mandate", CallRecord { source: Source::Mandate, ..call("terra", 31) }, [dec!(1.125), dec!(0), dec!(0)]),
        ] {
            assert_eq!(compare(vec![call("sol", 0), second]), expected.map(Some), "{case}");
        }
    }

    #[test]
    fn unknown_tokens_or_an_unpriced_host_leave_the_estimate_unknown() {
        let unreported = CallRecord { usage: Usage::default(), cost_usd: None, ..call("sol", 0) };
        let unpriced = CallRecord { host: Pair::typed("mine/low").ok(), ..call("sol", 0) };
        assert_eq!([compare(vec![unreported])[0], compare(vec![unpriced])[0]], [None, None]);
    }
}
