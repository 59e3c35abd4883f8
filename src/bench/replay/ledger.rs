//! The routes that a group of sessions is re-priced on, and how they compare.

use serde::Serialize;

use super::cost_model::{ASSUMPTIONS, Simulation, Tokens};
use crate::platform::text::counted;
use crate::row;
use crate::telemetry::prices::{PRICE_DATE, Prices};
use crate::telemetry::render::document::Document;
use crate::telemetry::render::words::known;
use crate::telemetry::report::{Cost, SCHEMA};
use crate::telemetry::store::UnreadableRuns;
use crate::terms::{Pair, Usd};

pub struct TracedCall {
    pub tokens: Tokens,
    /// At the counts that the upstream reported.
    pub reported_cost: Option<Usd>,
    pub ran_on: Option<Pair>,
    /// What the user's Codex asked for.
    pub host: Option<Pair>,
    /// What Jev chose, or its fallback, on a call that it did not route.
    pub advised: Option<Pair>,
}

pub struct Ledger<'a> {
    prices: &'a Prices,
    baseline: Option<&'a Pair>,
    sessions: u64,
    calls: u64,
    in_new_session: bool,
    reported: Cost,
    as_ran: Simulation,
    own_model: Simulation,
    advised: Simulation,
    was_advised: bool,
    pinned: Vec<(&'a Pair, Simulation)>,
}

#[derive(Serialize)]
pub struct Estimate {
    schema: u32,
    basis: &'static str,
    assumptions: &'static str,
    price_date: jiff::civil::Date,
    groups: Vec<Group>,
    pub left_out: LeftOut,
    /// Real money, spent by `--ask-jev`.
    pub spent_on_jev: Cost,
}

#[derive(Default, Serialize)]
pub struct LeftOut {
    pub calls_of_unknown_usage: u64,
    pub subagent_sessions: u64,
    pub unreadable_logs: u64,
    pub unreadable_runs: UnreadableRuns,
    pub questions_unanswered: u64,
}

#[derive(Serialize)]
pub struct Group {
    source: String,
    sessions: u64,
    calls: u64,
    at_reported_counts: Cost,
    routes: Vec<Route>,
}

#[derive(Serialize)]
struct Route {
    route: String,
    #[serde(flatten)]
    cost: Cost,
    switches: u64,
    cache_loss: Cost,
    /// As a share of the other's cost. Above zero is a loss.
    against_own_model: Option<f64>,
    against_baseline: Option<f64>,
}

impl<'a> Ledger<'a> {
    /// `baseline` is among `pairs`, or is `None` for the user's own model.
    pub fn new(prices: &'a Prices, pairs: &'a [Pair], baseline: Option<&'a Pair>) -> Self {
        let [as_ran, own_model, advised] = Default::default();
        let pinned = pairs.iter().map(|pair| (pair, Simulation::default())).collect();
        Self {
            prices,
            baseline,
            sessions: 0,
            calls: 0,
            in_new_session: true,
            reported: Cost::ZERO,
            as_ran,
            own_model,
            advised,
            was_advised: false,
            pinned,
        }
    }

    pub fn begin_session(&mut self) {
        self.in_new_session = true;
        let pinned = self.pinned.iter_mut().map(|(_, simulation)| simulation);
        pinned.chain([&mut self.as_ran, &mut self.own_model, &mut self.advised]).for_each(Simulation::begin_session);
    }

    pub fn add(&mut self, call: &TracedCall) {
        self.sessions += u64::from(std::mem::take(&mut self.in_new_session));
        self.calls += 1;
        self.reported += call.reported_cost.into();
        self.was_advised |= call.advised.is_some();
        self.as_ran.call(call.ran_on.as_ref(), call.tokens, self.prices);
        self.own_model.call(call.host.as_ref(), call.tokens, self.prices);
        self.advised.call(call.advised.as_ref().or(call.ran_on.as_ref()), call.tokens, self.prices);
        self.pinned.iter_mut().for_each(|(pair, simulation)| simulation.call(Some(pair), call.tokens, self.prices));
    }

    /// Jev is paid for by the route that follows it.
    pub fn add_jev(&mut self, cost: Cost, was_followed: bool) {
        self.advised.cost += cost;
        if was_followed {
            self.as_ran.cost += cost;
            self.reported += cost;
        }
    }

    /// `None` if it has no calls.
    pub fn group(self, source: &str) -> Option<Group> {
        let baseline = self
            .pinned
            .iter()
            .find(|(pair, _)| Some(*pair) == self.baseline)
            .map_or(&self.own_model, |(_, pinned)| pinned);
        let route = |(route, simulation): (String, &Simulation)| {
            let against = |other: &Simulation| {
                let other_cost = other.cost.cost_usd.filter(|cost| *cost > Usd::ZERO)?;
                Some(simulation.cost.cost_usd?.approximate() / other_cost.approximate() - 1.0)
            };
            let Simulation { cost, cache_loss, switches, .. } = *simulation;
            Route {
                route,
                cost,
                switches,
                cache_loss,
                against_own_model: against(&self.own_model),
                against_baseline: against(baseline),
            }
        };
        let followed = [
            Some(("as it ran", &self.as_ran)),
            self.was_advised.then_some(("as Jev would route", &self.advised)),
            Some(("your own model", &self.own_model)),
        ];
        let followed = followed.into_iter().flatten().map(|(name, simulation)| (name.to_owned(), simulation));
        let routes = followed
            .chain(self.pinned.iter().map(|(pair, simulation)| (pair.to_string(), simulation)))
            .map(route)
            .collect();
        (self.calls > 0).then(|| Group {
            source: source.to_owned(),
            sessions: self.sessions,
            calls: self.calls,
            at_reported_counts: self.reported,
            routes,
        })
    }
}

impl Estimate {
    pub fn new(groups: Vec<Group>, left_out: LeftOut, spent_on_jev: Cost) -> Self {
        Self {
            schema: SCHEMA,
            basis: "ESTIMATED",
            assumptions: ASSUMPTIONS,
            price_date: PRICE_DATE,
            groups,
            left_out,
            spent_on_jev,
        }
    }

    pub fn document(&self) -> Document {
        let subtitle =
            format!("Every figure is ESTIMATED, at list prices of {}. None is a measured saving.", self.price_date);
        let mut document = Document::new("replay", subtitle);
        if self.groups.is_empty() {
            document.lead("There is no session to replay. Use Codex or route-codex first, or widen --since.");
            return document;
        }
        let difference = |share: Option<f64>| {
            known(share.map(|share| match share * 100.0 {
                percent if percent.abs() < 0.5 => "same".into(),
                percent => format!("{:.0}% {}", percent.abs(), if percent > 0.0 { "dearer" } else { "cheaper" }),
            }))
        };
        for group in &self.groups {
            let sessions = counted(group.sessions as usize, "session");
            document.heading(format!("{} · {sessions}, {}", group.source, counted(group.calls as usize, "call")));
            let routes = group.routes.iter().map(|route| {
                row![route.route, route.cost, difference(route.against_own_model), difference(route.against_baseline)]
            });
            document.table(1, row!["Route", "ESTIMATED cost", "To own model", "To baseline"], routes);
            let switching = group
                .routes
                .iter()
                .filter(|route| route.switches > 0)
                .map(|route| row![route.route, route.switches, route.cache_loss]);
            document.table(1, row!["Route", "Switches", "ESTIMATED cost of lost cache"], switching);
            document.paragraph(format!(
                "To check the cache model: at the token counts that were reported, the route as it ran comes to {}.",
                group.at_reported_counts
            ));
        }
        document.heading("Assumptions");
        document.paragraph(self.assumptions);
        let LeftOut {
            calls_of_unknown_usage,
            subagent_sessions,
            unreadable_logs,
            unreadable_runs,
            questions_unanswered,
        } = self.left_out;
        document.paragraph(format!(
            "Left out: {} of unknown usage, {}, {}. A model with no price shows as UNKNOWN; [prices] in the config adds one.",
            counted(calls_of_unknown_usage as usize, "call"),
            counted(subagent_sessions as usize, "sub-agent session"),
            counted(unreadable_logs as usize, "unreadable log"),
        ));
        if let Some(notice) = unreadable_runs.notice() {
            document.paragraph(notice);
        }
        if questions_unanswered > 0 {
            let failed = counted(questions_unanswered as usize, "question");
            document.lead(format!(
                "Jev failed on {failed}. Those calls are priced on the baseline, which was not its choice."
            ));
        }
        if self.spent_on_jev != Cost::ZERO {
            document.paragraph(format!("Asking Jev for this replay cost {}.", self.spent_on_jev));
        }
        document
    }
}
