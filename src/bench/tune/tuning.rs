//! The recommendation, from a replay of the user's history and from published results.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;

use super::settings::Recommendation;
use super::track_record::{ENOUGH_TASKS, TrackRecord};
use crate::bench::published::{self, Quality};
use crate::bench::replay::estimate::{AS_ADVISED, AS_PLANNED, AS_RAN, Group, LeftOut};
use crate::bench::replay::range::Range;
use crate::bench::replay::{Replay, Terms};
use crate::history::run::Mode;
use crate::ledger::records::SCHEMA;
use crate::routing::obstacle::Obstacle;
use crate::routing::pairs::Admission;
use crate::routing::policy::Planner;
use crate::terms::{Pair, Usd};

/// What a run started here and now would go by.
pub struct Setup<'a> {
    pub admission: Admission<'a>,
    pub obstacle: Option<Obstacle>,
}

#[derive(Serialize)]
pub struct Tuning {
    schema: u32,
    basis: &'static str,
    pub(super) host: Pair,
    pub(super) answer: Answer,
    /// The pin that routing has to beat, for this user.
    pub(super) pin: Pair,
    /// Why a run would not route at all.
    pub(super) not_routed: Option<String>,
    pub(super) routed_tasks: u32,
    pub(super) shadow_tasks: u32,
    /// How many tasks ran without Jev. `None` where Jev is used.
    pub(super) tasks_without_jev: Option<u32>,
    /// The route in `history` that stands for routing, if there are enough tasks to go by.
    #[serde(skip)]
    pub(super) routing: Option<&'static str>,
    #[serde(flatten)]
    pub settings: Recommendation,
    pub(super) evidence: Vec<PairEvidence>,
    /// The routed sessions if there are enough, or else the largest group.
    pub(super) history: Option<Group>,
    pub(super) left_out: LeftOut,
    published_credit: &'static str,
    published_read_on: Date,
    /// What the same history would cost with a planner, for a user whose own pair is dearer than the pin and who has none.
    pub(super) with_a_planner_usd: Option<Range<Usd>>,
    pub applied: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Answer {
    TooLittleHistory,
    RoutingLooksCheaper,
    PinLooksAsGood,
    PinLooksCheaper,
}

#[derive(Serialize)]
pub(super) struct PairEvidence {
    pub pair: Pair,
    pub published: Option<Quality>,
    pub record: TrackRecord,
}

impl Setup<'_> {
    /// The pin that routing has to beat, for this user.
    fn pin(&self, replay: &Replay<'_>) -> Pair {
        let host = self.admission.host;
        let to_beat = self.admission.admit(&published::pin_to_beat()).ok();
        to_beat.filter(|pair| replay.terms.prices.is_dearer(pair, host) == Some(false)).unwrap_or_else(|| host.clone())
    }
}

impl Tuning {
    pub async fn from_history(replay: Replay<'_>, setup: &Setup<'_>) -> Result<Self> {
        let (host, pin) = (setup.admission.host.clone(), setup.pin(&replay));
        let (policy, prices) = (replay.terms.policy, replay.terms.prices);
        let menu = setup.admission.menu(policy, prices);
        let pins = [if policy.uses_jev { menu.offered } else { vec![menu.baseline] }, vec![pin.clone(), host.clone()]]
            .concat();
        let replay = Replay { terms: Terms { pins: &pins, ..replay.terms }, ..replay };

        let mut records = BTreeMap::new();
        let mut tasks: BTreeMap<Mode, u32> = BTreeMap::new();
        let estimate = replay
            .run(|report| {
                for task in report.tasks.iter().filter(|task| replay.terms.covers(task.record.started_at)) {
                    TrackRecord::note(&mut records, task);
                    *tasks.entry(task.mode).or_default() += 1;
                }
            })
            .await?;

        let tasks_in = |mode| tasks.get(&mode).copied().unwrap_or(0);
        let routed = [(Mode::Routed, AS_RAN), (Mode::Shadow, AS_ADVISED)].into_iter().find_map(|(mode, route)| {
            let group = estimate.groups.iter().find(|group| group.source == Group::source_for(mode))?;
            (tasks_in(mode) >= ENOUGH_TASKS).then_some((group, route))
        });
        let costs = routed.and_then(|(group, route)| {
            group.route(route)?.cost_range_usd.zip(group.route(&pin.to_string())?.cost_range_usd)
        });
        let answer = costs.map_or(Answer::TooLittleHistory, |(routing, pin)| Answer::of(routing, pin));
        let settings = if answer == Answer::PinLooksCheaper && policy.uses_jev {
            Recommendation::pin(&pin, &setup.admission)
        } else {
            Recommendation::recommend(&setup.admission, policy, &records, prices)
        };
        let poor = records.iter().filter(|(_, record)| record.is_poor()).map(|(pair, _)| pair);
        let shown: indexmap::IndexSet<&Pair> = settings.pairs.iter().chain(poor).chain([&host]).collect();
        let evidence = |pair: &Pair| PairEvidence {
            pair: pair.clone(),
            published: Quality::of(pair),
            record: records.get(pair).copied().unwrap_or_default(),
        };
        let largest = estimate.groups.iter().max_by_key(|group| group.calls);
        let history = routed.map(|(group, _)| group).or(largest);
        let may_plan = pin != host && *policy.wanted_planner() == Planner::Off;
        Ok(Self {
            schema: SCHEMA,
            basis: "ESTIMATED",
            answer,
            not_routed: setup.obstacle.map(|obstacle| obstacle.to_string()),
            routed_tasks: tasks_in(Mode::Routed),
            shadow_tasks: tasks_in(Mode::Shadow),
            tasks_without_jev: (!policy.uses_jev).then(|| tasks_in(Mode::NoJev)),
            routing: routed.map(|(_, route)| route),
            evidence: shown.into_iter().map(evidence).collect(),
            history: history.cloned(),
            left_out: estimate.left_out,
            published_credit: published::CREDIT,
            published_read_on: published::READ_ON,
            with_a_planner_usd: history.filter(|_| may_plan).and_then(|group| group.route(AS_PLANNED)?.cost_range_usd),
            applied: false,
            host,
            pin,
            settings,
        })
    }
}

impl Answer {
    fn of(routing: Range<Usd>, pin: Range<Usd>) -> Self {
        if routing.high < pin.low {
            Self::RoutingLooksCheaper
        } else if pin.high < routing.low {
            Self::PinLooksCheaper
        } else {
            Self::PinLooksAsGood
        }
    }
}
