//! The recommendation, from a replay of the user's history and from published results.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;

use super::settings::Settings;
use super::track_record::{ENOUGH_TASKS, TrackRecord};
use crate::bench::published::{self, Quality};
use crate::bench::replay::Replay;
use crate::bench::replay::estimate::{AS_RAN, Group, LeftOut, OWN_MODEL};
use crate::bench::replay::menus::resolved;
use crate::bench::replay::range::Range;
use crate::codex::launch::config::Config;
use crate::ledger::records::SCHEMA;
use crate::platform::files;
use crate::report::run::Mode;
use crate::terms::{Effort, Family, Pair, Usd};

#[derive(Serialize)]
pub struct Tuning {
    schema: u32,
    basis: &'static str,
    pub(super) host: Pair,
    pub(super) answer: Answer,
    /// The pin that routing has to beat, for this user.
    pub(super) pin: Pair,
    pub(super) routed_tasks: u32,
    #[serde(flatten)]
    pub settings: Settings,
    pub(super) evidence: Vec<Evidence>,
    /// The routed sessions if there are enough, or else the largest group.
    pub(super) history: Option<Group>,
    pub(super) left_out: LeftOut,
    published_credit: &'static str,
    published_read_on: Date,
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
pub(super) struct Evidence {
    pub pair: Pair,
    pub published: Option<Quality>,
    pub record: TrackRecord,
}

impl Tuning {
    pub async fn from_history(replay: &Replay<'_>) -> Result<Self> {
        let mut records = BTreeMap::new();
        let mut routed_tasks = 0;
        let estimate = replay
            .run(|report| {
                for task in &report.tasks {
                    TrackRecord::note(&mut records, task);
                    routed_tasks += u32::from(task.mode == Mode::Routed);
                }
            })
            .await?;
        let prices = replay.terms.prices;
        let host = configured_host(&files::read_toml(&replay.codex_home.join("config.toml")).unwrap_or_default());
        let settings = Settings::recommend(&host, replay.terms.policy, &records, prices);
        let to_beat = resolved(&published::pin_to_beat());
        let pin = if prices.is_dearer(&to_beat, &host) == Some(false) { to_beat } else { host.clone() };

        let is_enough =
            |group: &&Group| routed_tasks >= ENOUGH_TASKS && group.source == Group::source_for(Mode::Routed);
        let routed = estimate.groups.iter().find(is_enough);
        let costs = routed.and_then(|group| {
            let pinned = group.route(&pin.to_string()).or(group.route(OWN_MODEL))?;
            group.route(AS_RAN)?.cost_range_usd.zip(pinned.cost_range_usd)
        });
        let poor = records.iter().filter(|(_, record)| record.is_poor()).map(|(pair, _)| pair);
        let shown: indexmap::IndexSet<&Pair> = settings.pairs.iter().chain(poor).chain([&host]).collect();
        let evidence = |pair: &Pair| Evidence {
            pair: pair.clone(),
            published: Quality::of(pair),
            record: records.get(pair).copied().unwrap_or_default(),
        };
        Ok(Self {
            schema: SCHEMA,
            basis: "ESTIMATED",
            answer: costs.map_or(Answer::TooLittleHistory, |(routing, pin)| Answer::of(routing, pin)),
            evidence: shown.into_iter().map(evidence).collect(),
            history: routed.or(estimate.groups.iter().max_by_key(|group| group.calls)).cloned(),
            left_out: estimate.left_out,
            published_credit: published::CREDIT,
            published_read_on: published::READ_ON,
            applied: false,
            host,
            pin,
            routed_tasks,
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

/// Where Codex's config is silent, the defaults of Codex 0.177.3.
fn configured_host(config: &Config) -> Pair {
    let model = config.model.as_deref().unwrap_or("astra").to_lowercase();
    let default = if Family::of(&model) == Some(Family::Luna) { Effort::Medium } else { Effort::Low };
    resolved(&Pair::new(model, config.model_reasoning_effort.as_deref().map_or(default, Effort::named)))
}
