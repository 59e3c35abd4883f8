//! The routes that a group of sessions is re-priced on, and how they compare.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::cost_model::{RouteSimulation, SimulatedCall};
use super::estimate::{AS_ADVISED, AS_PLANNED, AS_RAN, Group, OWN_MODEL, RouteEstimate};
use super::menus::{menu_for, resolved};
use super::range::Range;
use crate::bench::published::{self, Quality};
use crate::history::cache::{self, CacheVisit, Tokens};
use crate::ledger::records::CallRecord;
use crate::routing::Policy;
use crate::routing::menu::Menu;
use crate::routing::policy::Planner;
use crate::terms::prices::Prices;
use crate::terms::{Cost, Pair, Usage, Usd};

/// The input and output of a judge that never ran, on a small change and on a large one.
const JUDGE_TOKENS: [(u64, u64); 2] = [(6_000, 500), (30_000, 3_000)];

pub struct TracedCall {
    pub role: CallRole,
    pub tokens: Tokens,
    pub usage: Usage,
    pub tier: Option<String>,
    /// False for a compaction that left no record, and is only estimated.
    pub is_logged: bool,
    /// At the counts that the upstream reported.
    pub reported_cost: Option<Usd>,
    pub ran_on: Option<Pair>,
    /// What the user's Codex asked for.
    pub host: Option<Pair>,
    /// What Jev chose, or its fallback, on a call that it did not route.
    pub advised: Option<Pair>,
    /// Whether an earlier call of its turn has patched a file.
    pub follows_a_patch: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CallRole {
    Work,
    /// Work after a failed verification, which another route might not have needed.
    Rework,
    Compaction,
    /// On a model of its own, which no pin changes either.
    Fixed,
}

#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub policy: &'a Policy,
    pub judge: Option<&'a Pair>,
    pub prices: &'a Prices,
    pub since: Option<Timestamp>,
    /// The pairs that are each priced as a route of their own.
    pub pins: &'a [Pair],
}

pub struct Ledger<'a> {
    terms: Terms<'a>,
    menus: HashMap<Pair, Menu>,
    sessions: u64,
    calls: u64,
    pub unpriced_calls: u64,
    session_is_uncounted: bool,
    task_is_unjudged: bool,
    hosts: BTreeSet<Pair>,
    reported: Cost,
    as_ran: RouteSimulation,
    own_model: RouteSimulation,
    baseline: RouteSimulation,
    advised: RouteSimulation,
    was_advised: bool,
    /// With a planner up to each turn's first patch, and the worker after it.
    planned: RouteSimulation,
    has_a_worker: bool,
    plan_is_unjudged: bool,
    pinned: Vec<(Pair, RouteSimulation)>,
}

impl TracedCall {
    /// `None` if its usage is not known.
    pub fn of(call: &CallRecord, role: CallRole, advised: Option<Pair>) -> Option<Self> {
        Some(Self {
            role,
            tokens: Tokens::of(call.started_at, &call.usage)?,
            usage: call.usage,
            is_logged: true,
            tier: call.service_tier.clone(),
            reported_cost: call.cost_usd,
            ran_on: call.pair(),
            host: call.host.clone(),
            advised,
            follows_a_patch: false,
        })
    }
}

impl Terms<'_> {
    pub fn covers(&self, at: Timestamp) -> bool {
        Some(at) >= self.since
    }
}

impl<'a> Ledger<'a> {
    pub fn new(terms: Terms<'a>) -> Self {
        let pins: indexmap::IndexSet<Pair> = terms.pins.iter().cloned().collect();
        Self {
            terms,
            menus: HashMap::new(),
            sessions: 0,
            calls: 0,
            unpriced_calls: 0,
            session_is_uncounted: false,
            task_is_unjudged: false,
            hosts: BTreeSet::new(),
            reported: Cost::ZERO,
            as_ran: RouteSimulation::default(),
            own_model: RouteSimulation::default(),
            baseline: RouteSimulation::default(),
            advised: RouteSimulation::default(),
            was_advised: false,
            planned: RouteSimulation::default(),
            has_a_worker: false,
            plan_is_unjudged: false,
            pinned: pins.into_iter().map(|pair| (pair, RouteSimulation::default())).collect(),
        }
    }

    /// A thread of the user's own.
    pub fn begin_session(&mut self) {
        self.begin_thread();
        self.session_is_uncounted = true;
    }

    pub fn begin_thread(&mut self) {
        self.session_is_uncounted = false;
        self.task_is_unjudged = false;
        let followed =
            [&mut self.as_ran, &mut self.own_model, &mut self.baseline, &mut self.advised, &mut self.planned];
        self.pinned
            .iter_mut()
            .map(|(_, simulation)| simulation)
            .chain(followed)
            .for_each(RouteSimulation::begin_thread);
    }

    pub fn begin_task(&mut self) {
        self.task_is_unjudged = true;
        self.plan_is_unjudged = true;
    }

    pub fn menu(&mut self, host: &Pair) -> &Menu {
        let Terms { policy, prices, .. } = self.terms;
        self.menus.entry(host.clone()).or_insert_with(|| menu_for(host, policy, prices))
    }

    /// A call that has no price is left out of every route, so that all are compared on the same calls.
    pub fn add(&mut self, call: &TracedCall) {
        let prices = self.terms.prices;
        let is_counted = self.terms.covers(call.tokens.at);
        let tier = call.tier.as_deref();
        let is_priced = |pair: &&Pair| cache::price(&pair.model, tier, &call.tokens.with_cached(0), prices).is_some();
        let pairs = [&call.ran_on, &call.host].map(|pair| pair.as_ref().filter(is_priced));
        let ([Some(ran_on), Some(host)], true) = (pairs, call.advised.iter().all(|pair| is_priced(&pair))) else {
            if is_counted {
                self.unpriced_calls += 1;
                self.reported += call.reported_cost.into();
            }
            return;
        };
        let Menu { baseline, compaction, .. } = self.menu(host).clone();
        let has_left_the_host = self.advised.caches.previous().is_some_and(|previous| previous != host);
        let advised = match call.role {
            CallRole::Compaction if has_left_the_host => &compaction,
            _ => call.advised.as_ref().unwrap_or(ran_on),
        };
        let is_rework = call.role == CallRole::Rework;
        let follow = |simulation: &mut RouteSimulation, pair: &Pair, may_be_spared: bool, reported: Option<&Usage>| {
            let pair = if call.role == CallRole::Fixed { ran_on } else { pair };
            // A summary's cost is the context that it reads, whoever writes it.
            let (least, most) =
                if call.role == CallRole::Compaction { (1.0, 1.0) } else { published::token_growth(ran_on, pair) };
            let visit = CacheVisit { pair, host: Some(host), tokens: call.tokens };
            let growth = (if may_be_spared { 0.0 } else { least }, most);
            if is_counted {
                simulation.call(SimulatedCall { visit, tier, growth, reported, is_rework }, prices);
            } else {
                // A call that is not counted still leaves its cache behind.
                simulation.caches.warm(visit);
            }
        };
        follow(&mut self.as_ran, ran_on, false, Some(&call.usage));
        follow(&mut self.advised, advised, false, None);
        follow(&mut self.own_model, host, is_rework, None);
        follow(&mut self.baseline, &baseline, is_rework, None);
        let is_a_workers = call.follows_a_patch && call.role == CallRole::Work;
        let planned = match self.terms.policy.wanted_planner() {
            _ if is_a_workers => resolved(&self.terms.policy.worker),
            Planner::Named(pair) => resolved(pair),
            Planner::Host | Planner::Off => host.clone(),
        };
        let before = self.planned.range.low;
        follow(&mut self.planned, &planned, is_rework, None);
        if is_counted && is_a_workers {
            // The worker may need twice the tokens, and a stall would send some calls back to the planner.
            let on_the_host = cache::price(&host.model, tier, &call.tokens.with_cached(call.tokens.input), prices);
            let high = Usd(self.planned.range.low.0 - before.0) + on_the_host.unwrap_or_default();
            self.planned.charge(Range { low: Usd::ZERO, high });
            self.has_a_worker = true;
        }
        for (pair, simulation) in &mut self.pinned {
            follow(simulation, pair, is_rework, None);
        }
        if !is_counted {
            return;
        }
        self.sessions += u64::from(std::mem::take(&mut self.session_is_uncounted));
        self.calls += u64::from(call.is_logged);
        self.reported += call.reported_cost.into();
        self.was_advised |= call.advised.is_some();
        if call.role == CallRole::Work {
            self.hosts.insert(host.clone());
        }
        if call.advised.as_ref().is_some_and(|pair| pair != host) && std::mem::take(&mut self.task_is_unjudged) {
            self.imagine_judge(call.tokens.at, |ledger| &mut ledger.advised);
        }
        if is_a_workers && std::mem::take(&mut self.plan_is_unjudged) {
            self.imagine_judge(call.tokens.at, |ledger| &mut ledger.planned);
        }
    }

    fn imagine_judge(&mut self, at: Timestamp, route: fn(&mut Self) -> &mut RouteSimulation) {
        let Some(judge) = self.terms.judge.map(resolved) else { return };
        let cost =
            |(input, output)| self.terms.prices.cost(&judge.model, None, &Tokens { at, input, output }.with_cached(0));
        match JUDGE_TOKENS.map(cost) {
            [Some(low), Some(high)] => route(self).charge(Range { low, high }),
            _ => route(self).cost.mark_incomplete(),
        }
    }

    /// Only the route that had a judge pays for it: plain Codex has none.
    pub fn add_judge(&mut self, cost: Option<Usd>) {
        self.reported += cost.into();
        let Some(cost) = cost else { return self.unpriced_calls += 1 };
        self.as_ran.charge(Range::exactly(cost));
    }

    /// Jev is paid for by the route that follows it.
    pub fn add_jev(&mut self, cost: Option<Usd>, was_followed: bool) {
        if was_followed {
            self.reported += cost.into();
        }
        let Some(cost) = cost else { return self.unpriced_calls += 1 };
        self.advised.charge(Range::exactly(cost));
        if was_followed {
            self.as_ran.charge(Range::exactly(cost));
        }
    }

    /// `None` if it has no calls.
    pub fn group(self, source: &str) -> Option<Group> {
        let range_of = |simulation: &RouteSimulation| simulation.cost.cost_usd.map(|_| simulation.range);
        let route = |name: &str, simulation: &RouteSimulation, pair: Option<&Pair>| {
            let against = |other: &RouteSimulation| {
                let [cost, other] = [simulation.cost.cost_usd?, other.cost.cost_usd?].map(Range::exactly);
                Some(cost.against(other)?.low)
            };
            let range_against = |other: &RouteSimulation| {
                let is_the_same = (simulation.cost, simulation.range) == (other.cost, other.range);
                if is_the_same { Some(Range::default()) } else { range_of(simulation)?.against(range_of(other)?) }
            };
            RouteEstimate {
                route: name.to_owned(),
                cost: simulation.cost,
                cost_range_usd: range_of(simulation),
                switches: simulation.switches,
                cache_loss: simulation.cache_loss,
                against_own_model: against(&self.own_model),
                against_baseline: against(&self.baseline),
                against_own_model_range: range_against(&self.own_model),
                against_baseline_range: range_against(&self.baseline),
                published: pair.and_then(Quality::of),
            }
        };
        let mut routes = vec![route(AS_RAN, &self.as_ran, None)];
        if self.was_advised {
            routes.push(route(AS_ADVISED, &self.advised, None));
        }
        routes.push(route(OWN_MODEL, &self.own_model, self.hosts.first().filter(|_| self.hosts.len() == 1)));
        if self.has_a_worker {
            routes.push(route(AS_PLANNED, &self.planned, None));
        }
        routes.extend(self.pinned.iter().map(|(pair, simulation)| route(&pair.to_string(), simulation, Some(pair))));
        (self.calls > 0).then(|| Group {
            source: source.to_owned(),
            sessions: self.sessions,
            calls: self.calls,
            at_reported_counts: self.reported,
            routes,
        })
    }
}
