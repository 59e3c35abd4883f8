//! A [`RoutePricer`] prices each call of a group of sessions on every [`Route`], and then compares the routes.

use std::collections::{BTreeSet, HashMap};
use std::mem;

use indexmap::IndexSet;
use jiff::Timestamp;

use super::estimate::{EstimateRange, Route, RouteEstimate, SessionGroup};
use super::settings::{ReplaySettings, menu_for, resolved};
use super::simulation::{RouteSimulation, SimulatedCall};
use crate::bench::published::{self, PublishedQuality};
use crate::history::cache::{self, CacheVisit, CallTokens};
use crate::ledger::records::CallRecord;
use crate::routing::Policy;
use crate::routing::menu::Menu;
use crate::routing::policy::Planner;
use crate::terms::prices::Prices;
use crate::terms::{Cost, Pair, Usage, Usd};

/// The input and output tokens of a judge that never ran, on a small change and on a large one.
const JUDGE_TOKENS: [(u64, u64); 2] = [(6_000, 500), (30_000, 3_000)];

/// Prices the calls of one group of sessions on every route at once.
///
/// Calls are [added](Self::add_call) a thread at a time and in order, with a mark where each thread and task begins.
/// [`Self::into_group`] gives the result.
pub struct RoutePricer<'a> {
    settings: ReplaySettings<'a>,
    /// Every route, in the order in which they are shown.
    routes: Vec<PricedRoute>,
    /// The menu for each host that has been seen.
    menus: HashMap<Pair, Menu>,
    sessions: u64,
    /// Whether the current thread is a session that is not yet in `sessions`. It counts with its first counted call.
    session_is_uncounted: bool,
    calls: u64,
    /// The calls, Jev's and the judge's among them, that are left out because they have no price.
    pub unpriced_calls: u64,
    /// The hosts of the calls that did [work](CallRole::Work).
    hosts: BTreeSet<Pair>,
    /// What the calls really cost, at the token counts that the upstream reported.
    reported: Cost,
}

/// A past call, from our records or from Codex's logs, with all that is needed to price it on another pair.
pub struct PastCall {
    pub role: CallRole,
    pub tokens: CallTokens,
    /// The usage that the upstream reported.
    pub usage: Usage,
    /// The service tier, such as Fast, where our record or a `thread_settings_applied` line in Codex's log names one.
    pub tier: Option<String>,
    /// Whether the call's tokens were reported. An older log leaves out a compaction's, which are then only estimated.
    pub has_known_usage: bool,
    /// The call's cost at the token counts that the upstream reported.
    pub reported_cost: Option<Usd>,
    /// The pair that served the call.
    pub ran_on: Option<Pair>,
    /// The pair that the user's Codex asked for.
    pub host: Option<Pair>,
    /// The pair that following Jev would have put the call on, in a shadow run or for `--ask-jev`. `None` for any other
    /// call, including one that Jev really routed.
    pub advised: Option<Pair>,
    /// Whether an earlier call of the same turn has patched a file.
    pub follows_a_patch: bool,
}

/// What a call was for, which decides how it carries over to another route.
#[derive(Clone, Copy, PartialEq)]
pub enum CallRole {
    /// Work on the user's request, by the agent or a sub-agent. Each route puts it on a pair of its own choice.
    Work,
    /// Work after a failed verification. [`Route::AsRan`] and [`Route::AsAdvised`] pay for it in full. Any other route
    /// might not have needed it, so there its cost ranges from zero to the full price.
    Rework,
    /// A summary of the history, which takes the same tokens on any pair.
    Compaction,
    /// A call that stays on its own model on every route, such as a review, an approval or a sub-agent with a role.
    Fixed,
}

/// One route, with what it has cost so far.
struct PricedRoute {
    route: Route,
    simulation: RouteSimulation,
    /// What the judge, recorded or estimated, adds to the high end of the route's cost.
    judge_at_most: Usd,
    /// Whether some counted call gave the route a [reason to be shown](Self::is_shown_by).
    is_shown: bool,
    /// Whether the route has yet to pay for a judge of the current task, should the task come to need one.
    task_is_unjudged: bool,
}

/// A call whose pairs are all known and have prices, with the menu that a live run would have had for it.
struct PriceableCall<'a> {
    past: &'a PastCall,
    ran_on: &'a Pair,
    host: &'a Pair,
    menu: &'a Menu,
}

impl<'a> RoutePricer<'a> {
    pub fn new(settings: ReplaySettings<'a>) -> Self {
        let usual = [Route::AsRan, Route::AsAdvised, Route::OwnModel, Route::Baseline, Route::WithPlanner];
        let pins: IndexSet<Pair> = settings.pins.iter().cloned().collect();
        Self {
            settings,
            routes: usual.into_iter().chain(pins.into_iter().map(Route::Pinned)).map(PricedRoute::new).collect(),
            menus: HashMap::new(),
            sessions: 0,
            session_is_uncounted: false,
            calls: 0,
            unpriced_calls: 0,
            hosts: BTreeSet::new(),
            reported: Cost::ZERO,
        }
    }

    /// Marks the start of a thread that counts as one of the user's sessions.
    pub fn begin_session(&mut self) {
        self.begin_thread();
        self.session_is_uncounted = true;
    }

    /// Marks the start of a thread that does not count as a session. Its caches start empty on every route.
    pub fn begin_thread(&mut self) {
        self.session_is_uncounted = false;
        for priced in &mut self.routes {
            priced.simulation.begin_thread();
            priced.task_is_unjudged = false;
        }
    }

    /// Marks the start of a task, for which each route pays at most one estimated judge.
    pub fn begin_task(&mut self) {
        for priced in &mut self.routes {
            priced.task_is_unjudged = true;
        }
    }

    /// The menu that a live run on `host` would have.
    pub fn menu(&mut self, host: &Pair) -> &Menu {
        let ReplaySettings { policy, prices, .. } = self.settings;
        self.menus.entry(host.clone()).or_insert_with(|| menu_for(host, policy, prices))
    }

    /// Prices a call on every route. A call from before the period is not counted, but still warms the caches.
    ///
    /// A call that has no price is left out of every route, so that all are compared on the same calls.
    pub fn add_call(&mut self, past: &PastCall) {
        let is_counted = self.settings.covers(past.tokens.at);
        if is_counted {
            self.reported += past.reported_cost.into();
        }
        let Some((ran_on, host)) = past.priced_pairs(self.settings.prices) else {
            self.unpriced_calls += u64::from(is_counted);
            return;
        };
        let menu = self.menu(host).clone();
        let call = PriceableCall { past, ran_on, host, menu: &menu };
        for priced in &mut self.routes {
            priced.add_call(&call, self.settings);
        }
        if is_counted {
            self.sessions += u64::from(mem::take(&mut self.session_is_uncounted));
            self.calls += u64::from(past.has_known_usage);
            if past.role == CallRole::Work {
                self.hosts.insert(host.clone());
            }
        }
    }

    /// Adds a call that the judge really made. Only [`Route::AsRan`] pays for it, since plain Codex has no judge.
    pub fn add_judge(&mut self, cost: Option<Usd>) {
        self.reported += cost.into();
        self.charge(&[Route::AsRan], cost);
        if let Some(as_ran) = self.routes.iter_mut().find(|priced| priced.route == Route::AsRan) {
            as_ran.judge_at_most += cost.unwrap_or(Usd::ZERO);
        }
    }

    /// Adds a request to Jev. The two routes that need Jev pay for it, and so does [`Route::AsRan`] if the run followed
    /// Jev.
    pub fn add_jev(&mut self, cost: Option<Usd>, was_followed: bool) {
        let mut payers = vec![Route::AsAdvised, Route::WithPlanner];
        if was_followed {
            self.reported += cost.into();
            payers.push(Route::AsRan);
        }
        self.charge(&payers, cost);
    }

    /// Charges some routes for a request, or counts the request as unpriced if its cost is unknown.
    fn charge(&mut self, payers: &[Route], cost: Option<Usd>) {
        let Some(cost) = cost else {
            self.unpriced_calls += 1;
            return;
        };
        for priced in self.routes.iter_mut().filter(|priced| payers.contains(&priced.route)) {
            priced.simulation.charge(EstimateRange::exactly(cost));
        }
    }

    /// Compares the routes, as a group named `source`. `None` if no call was counted.
    pub fn into_group(self, source: &str) -> Option<SessionGroup> {
        if self.calls == 0 {
            return None;
        }
        let find = |route: Route| self.routes.iter().find(|priced| priced.route == route);
        let (own_model, baseline) = (find(Route::OwnModel)?, find(Route::Baseline)?);
        let estimate = |priced: &PricedRoute| RouteEstimate {
            route: priced.route.clone(),
            cost: priced.simulation.cost,
            cost_range_usd: priced.known_range(),
            judge_at_most_usd: priced.judge_at_most,
            switches: priced.simulation.switches,
            cache_loss: priced.simulation.cache_loss,
            against_own_model: priced.middle_against(own_model),
            against_baseline: priced.middle_against(baseline),
            against_own_model_range: priced.range_against(own_model),
            against_baseline_range: priced.range_against(baseline),
            published: self.sole_pair_of(&priced.route).and_then(PublishedQuality::of),
        };
        Some(SessionGroup {
            source: source.to_owned(),
            sessions: self.sessions,
            calls: self.calls,
            at_reported_counts: self.reported,
            routes: self.routes.iter().filter(|priced| priced.is_shown).map(estimate).collect(),
        })
    }

    /// The one pair that a route stands for: a pin, or the user's own model if that never changed.
    fn sole_pair_of<'r>(&'r self, route: &'r Route) -> Option<&'r Pair> {
        match route {
            Route::Pinned(pair) => Some(pair),
            Route::OwnModel if self.hosts.len() == 1 => self.hosts.first(),
            _ => None,
        }
    }
}

impl PastCall {
    /// Makes a past call from its record. `None` if its usage is not known.
    pub fn of(call: &CallRecord, role: CallRole, advised: Option<Pair>, follows_a_patch: bool) -> Option<Self> {
        Some(Self {
            role,
            tokens: CallTokens::of(call.started_at, &call.usage)?,
            usage: call.usage,
            has_known_usage: true,
            tier: call.service_tier.clone(),
            reported_cost: call.cost_usd,
            ran_on: call.pair(),
            host: call.host.clone(),
            advised,
            follows_a_patch,
        })
    }

    /// The pair that the call ran on, and its host. `None` if either is unknown, or if they or Jev's advice lack a
    /// price.
    fn priced_pairs(&self, prices: &Prices) -> Option<(&Pair, &Pair)> {
        let (ran_on, host) = (self.ran_on.as_ref()?, self.host.as_ref()?);
        let usage = self.tokens.with_cached(0);
        let is_priced =
            |pair: &Pair| cache::price_or_standard(&pair.model, self.tier.as_deref(), &usage, prices).is_some();
        [ran_on, host].into_iter().chain(&self.advised).all(is_priced).then_some((ran_on, host))
    }

    /// Whether a planner would have handed this call to the worker.
    fn is_for_the_worker(&self) -> bool {
        self.follows_a_patch && self.role == CallRole::Work
    }
}

impl PricedRoute {
    fn new(route: Route) -> Self {
        Self {
            route,
            simulation: RouteSimulation::default(),
            judge_at_most: Usd::ZERO,
            is_shown: false,
            task_is_unjudged: false,
        }
    }

    fn add_call(&mut self, call: &PriceableCall<'_>, settings: ReplaySettings<'_>) {
        let past = call.past;
        let pair = self.pair_for(call, settings.policy);
        let visit = CacheVisit { pair: &pair, host: Some(call.host), tokens: past.tokens };
        if !settings.covers(past.tokens.at) {
            self.simulation.caches.warm(visit);
            return;
        }
        let simulated = SimulatedCall {
            visit,
            tier: past.tier.as_deref(),
            growth: self.token_growth(call, &pair),
            reported: (self.route == Route::AsRan).then_some(&past.usage),
            is_rework: past.role == CallRole::Rework,
        };
        let low_before = self.simulation.range.low;
        self.simulation.add_call(simulated, settings.prices);
        if self.route == Route::WithPlanner && past.is_for_the_worker() {
            let least_cost = Usd(self.simulation.range.low.0 - low_before.0);
            self.simulation.charge(worker_allowance(call, least_cost, settings.prices));
        }
        if self.task_is_unjudged && self.needs_a_judge(call) {
            self.task_is_unjudged = false;
            self.charge_estimated_judge(past.tokens.at, settings);
        }
        self.is_shown |= self.is_shown_by(past);
    }

    /// The pair that this route puts a call on.
    ///
    /// On Jev's route, a compaction runs on `routing.compaction` if the thread's last call was off the host. With no
    /// planner in the settings, the planner's route takes the host for one.
    fn pair_for(&self, call: &PriceableCall<'_>, policy: &Policy) -> Pair {
        let PriceableCall { past, ran_on, host, menu } = *call;
        if past.role == CallRole::Fixed {
            return ran_on.clone();
        }
        let has_left_the_host = self.simulation.caches.previous().is_some_and(|previous| previous != host);
        match &self.route {
            Route::AsRan => ran_on.clone(),
            Route::AsAdvised if past.role == CallRole::Compaction && has_left_the_host => menu.compaction.clone(),
            Route::AsAdvised => past.advised.as_ref().unwrap_or(ran_on).clone(),
            Route::OwnModel => host.clone(),
            Route::Baseline => menu.baseline.clone(),
            Route::WithPlanner if past.is_for_the_worker() => resolved(&policy.worker),
            Route::WithPlanner => match policy.wanted_planner() {
                Planner::Named(pair) => resolved(pair),
                Planner::Host | Planner::Off => host.clone(),
            },
            Route::Pinned(pair) => pair.clone(),
        }
    }

    /// The least and the most by which a call's tokens may be multiplied when this route puts it on `pair`.
    fn token_growth(&self, call: &PriceableCall<'_>, pair: &Pair) -> (f64, f64) {
        // A summary's cost is the context that it reads, whoever writes it.
        if call.past.role == CallRole::Compaction {
            return (1.0, 1.0);
        }
        let (least, most) = published::token_growth(call.ran_on, pair);
        let repeats_rework = matches!(self.route, Route::AsRan | Route::AsAdvised);
        if call.past.role == CallRole::Rework && !repeats_rework { (0.0, most) } else { (least, most) }
    }

    /// Whether a call makes this route pay for a judge that never ran: Jev took it off the host, or the worker made it.
    fn needs_a_judge(&self, call: &PriceableCall<'_>) -> bool {
        match self.route {
            Route::AsAdvised => call.past.advised.as_ref().is_some_and(|advised| advised != call.host),
            Route::WithPlanner => call.past.is_for_the_worker(),
            Route::AsRan | Route::OwnModel | Route::Baseline | Route::Pinned(_) => false,
        }
    }

    /// Whether a call is a reason to show this route. Jev's route needs advice, and the planner's needs a worker.
    fn is_shown_by(&self, call: &PastCall) -> bool {
        match self.route {
            Route::AsRan | Route::OwnModel | Route::Pinned(_) => true,
            Route::AsAdvised => call.advised.is_some(),
            Route::WithPlanner => call.is_for_the_worker(),
            Route::Baseline => false,
        }
    }

    /// Charges for a judge that never ran, which is taken to read 6,000 to 30,000 tokens ([`JUDGE_TOKENS`]).
    fn charge_estimated_judge(&mut self, at: Timestamp, settings: ReplaySettings<'_>) {
        let Some(judge) = settings.judge.map(resolved) else { return };
        let cost = |(input, output)| {
            settings.prices.cost(&judge.model, None, &CallTokens { at, input, output }.with_cached(0))
        };
        match JUDGE_TOKENS.map(cost) {
            [Some(low), Some(high)] => {
                self.simulation.charge(EstimateRange { low, high });
                self.judge_at_most += high;
            }
            _ => self.simulation.cost.mark_incomplete(),
        }
    }

    /// The range of the route's cost. `None` if some part of it has no price.
    fn known_range(&self) -> Option<EstimateRange<Usd>> {
        self.simulation.cost.cost_usd.is_some().then_some(self.simulation.range)
    }

    /// The difference between the middles of two routes' costs, as a share of the other's.
    fn middle_against(&self, other: &Self) -> Option<f64> {
        let [ours, theirs] =
            [self.simulation.cost.cost_usd?, other.simulation.cost.cost_usd?].map(EstimateRange::exactly);
        Some(ours.against(theirs)?.low)
    }

    /// The difference between two routes' costs at best and at worst. Routes with the very same range do not differ.
    fn range_against(&self, other: &Self) -> Option<EstimateRange<f64>> {
        let (ours, theirs) = (&self.simulation, &other.simulation);
        if ours.cost == theirs.cost && ours.range == theirs.range {
            return Some(EstimateRange::default());
        }
        self.known_range()?.against(other.known_range()?)
    }
}

/// What a worker's call may cost on top of its estimate, whose low end is `least_cost`. The worker may need twice the
/// tokens, and a stall would send some calls back to the planner, which is priced as a fully cached call on the host.
fn worker_allowance(call: &PriceableCall<'_>, least_cost: Usd, prices: &Prices) -> EstimateRange<Usd> {
    let PastCall { tokens, tier, .. } = call.past;
    let on_the_host =
        cache::price_or_standard(&call.host.model, tier.as_deref(), &tokens.with_cached(tokens.input), prices);
    EstimateRange { low: Usd::ZERO, high: least_cost + on_the_host.unwrap_or_default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workers_call() -> PastCall {
        let host = Pair::typed("gpt-6.3-astra/low").unwrap();
        let tokens = CallTokens { at: Timestamp::UNIX_EPOCH, input: 10_000, output: 100 };
        PastCall {
            role: CallRole::Work,
            tokens,
            usage: tokens.with_cached(0),
            tier: None,
            has_known_usage: true,
            reported_cost: None,
            ran_on: Some(host.clone()),
            host: Some(host),
            advised: None,
            follows_a_patch: true,
        }
    }

    /// The least that the planner's route costs for one call of a worker's, after `before` has been done to the pricer.
    fn planners_cost(before: impl FnOnce(&mut RoutePricer<'_>)) -> Usd {
        let (policy, prices, judge) = (Policy::default(), Prices::default(), Pair::typed("luna/high").unwrap());
        let settings = ReplaySettings { policy: &policy, judge: Some(&judge), prices: &prices, since: None, pins: &[] };
        let mut pricer = RoutePricer::new(settings);
        before(&mut pricer);
        pricer.add_call(&workers_call());
        pricer.routes.iter().find(|priced| priced.route == Route::WithPlanner).unwrap().simulation.range.low
    }

    #[test]
    fn a_thread_pays_for_no_judge_of_another_threads_task() {
        let alone = planners_cost(|_| {});
        assert!(planners_cost(|pricer| pricer.begin_task()) > alone, "a task of its own is judged");
        let after_another_thread = planners_cost(|pricer| {
            pricer.begin_task();
            pricer.begin_thread();
        });
        assert_eq!(after_another_thread, alone);
    }

    #[test]
    fn a_planner_pays_for_jev() {
        let with_jev = planners_cost(|pricer| pricer.add_jev(Some(Usd(1.into())), true));
        assert_eq!(with_jev, planners_cost(|_| {}) + Usd(1.into()));
    }
}
