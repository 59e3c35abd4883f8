//! A [`Tuning`] is worked out from a replay of the user's history and from published results, and shown on one screen.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;

use super::recommendation::{ENOUGH_TASKS, Recommendation, SettingChange, TrackRecord};
use crate::bench::published::{self, PublishedQuality};
use crate::bench::replay::estimate::{EstimateRange, LeftOut, Route, SessionGroup};
use crate::bench::replay::{Replay, ReplaySettings};
use crate::history::run::TaskMode;
use crate::ledger::lines::words::known;
use crate::ledger::records::SCHEMA;
use crate::platform::text::{counted, joined};
use crate::report::render::document::Document;
use crate::routing::obstacle::Obstacle;
use crate::routing::pairs::Admission;
use crate::routing::policy::Planner;
use crate::row;
use crate::terms::{Pair, Usd};

/// All that `tune` found: whether routing pays, the settings to use, and the evidence for both. It is also the JSON
/// output.
#[derive(Serialize)]
pub struct Tuning {
    schema: u32,
    /// Always `ESTIMATED`, so that no reader of the JSON takes these figures for measurements.
    basis: &'static str,
    host: Pair,
    #[serde(rename = "answer")]
    outlook: RoutingOutlook,
    /// The pin that routing has to beat for this user: see [`RunSetup::pin`].
    pin: Pair,
    /// Why a run started now would not be routed at all. `None` if it would be.
    not_routed: Option<String>,
    routed_tasks: u32,
    shadow_tasks: u32,
    /// How many tasks ran without Jev. `None` where Jev is used.
    tasks_without_jev: Option<u32>,
    /// The route in `history` that stands for routing, if there are enough tasks to go by.
    #[serde(skip)]
    route_for_routing: Option<Route>,
    #[serde(flatten)]
    pub settings: Recommendation,
    /// One row of the table for each recommended pair, each pair with a poor record, and the host.
    evidence: Vec<PairEvidence>,
    /// The replayed sessions that the costs come from: the routed ones if there are enough, or else the shadow ones if
    /// there are enough, or else the largest group.
    history: Option<SessionGroup>,
    left_out: LeftOut,
    published_credit: &'static str,
    published_read_on: Date,
    /// What `history` would cost with a planner. It is given only to a user who has no planner, and whose pin is not
    /// their own pair.
    with_a_planner_usd: Option<EstimateRange<Usd>>,
    /// Whether `--apply` has written the changes into the config.
    pub applied: bool,
}

/// How a run would be routed if the user started one now, in this folder. `tune` recommends only pairs that such a run
/// could use.
pub struct RunSetup<'a> {
    /// The host, and which pairs can stand in for it.
    pub admission: Admission<'a>,
    /// What would keep such a run from being routed, if anything.
    pub obstacle: Option<Obstacle>,
}

/// How the estimated cost of routing compares with that of the pin to beat.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum RoutingOutlook {
    /// There are too few routed or shadow tasks, or one of the two costs is unknown.
    TooLittleHistory,
    /// The whole range of routing's cost lies below the pin's.
    RoutingLooksCheaper,
    /// The two ranges overlap.
    PinLooksAsGood,
    /// The whole range of the pin's cost lies below routing's.
    PinLooksCheaper,
}

/// What is known of one pair's quality: its published results, and its record on the user's own tasks.
#[derive(Serialize)]
struct PairEvidence {
    pair: Pair,
    published: Option<PublishedQuality>,
    record: TrackRecord,
}

impl Tuning {
    /// Replays the user's history, with the pairs in use, the pin to beat and the host as pins, and draws the
    /// recommendation from it.
    pub async fn from_history(replay: Replay<'_>, setup: &RunSetup<'_>) -> Result<Self> {
        let (host, pin) = (setup.admission.host.clone(), setup.pin(&replay));
        let (policy, prices) = (replay.settings.policy, replay.settings.prices);
        let menu = setup.admission.menu(policy, prices);
        let mut pins = if policy.uses_jev { menu.offered } else { vec![menu.baseline] };
        pins.extend([pin.clone(), host.clone()]);
        let replay = Replay { settings: ReplaySettings { pins: &pins, ..replay.settings }, ..replay };

        let mut records = BTreeMap::new();
        let mut tasks: BTreeMap<TaskMode, u32> = BTreeMap::new();
        let estimate = replay
            .run(|report| {
                for task in report.tasks.iter().filter(|task| replay.settings.covers(task.record.started_at)) {
                    TrackRecord::note(&mut records, task);
                    *tasks.entry(task.mode).or_default() += 1;
                }
            })
            .await?;

        let tasks_in = |mode| tasks.get(&mode).copied().unwrap_or(0);
        let group_with_enough = |mode| {
            let group = estimate.groups.iter().find(|group| group.source == SessionGroup::source_for(mode))?;
            (tasks_in(mode) >= ENOUGH_TASKS).then_some(group)
        };
        // The cost of routing is taken from routed tasks as they ran, or else from shadow tasks as Jev advised.
        let routing = match group_with_enough(TaskMode::Routed) {
            Some(routed) => Some((routed, &Route::AsRan)),
            None => group_with_enough(TaskMode::Shadow).map(|shadow| (shadow, &Route::AsAdvised)),
        };
        let costs = routing.and_then(|(group, route)| group.cost_on(route).zip(cost_of_pin(group, route, &pin, &host)));
        let outlook = costs.map_or(RoutingOutlook::TooLittleHistory, |(routing, pin)| RoutingOutlook::of(routing, pin));
        let pin_keeps_failing = pin != host && records.get(&pin).is_some_and(TrackRecord::is_poor);
        let settings = if outlook == RoutingOutlook::PinLooksCheaper && policy.uses_jev && !pin_keeps_failing {
            Recommendation::pin(&pin, &setup.admission)
        } else {
            Recommendation::recommend(&setup.admission, policy, &records, prices)
        };
        let poor = records.iter().filter(|(_, record)| record.is_poor()).map(|(pair, _)| pair);
        let shown: indexmap::IndexSet<&Pair> = settings.pairs.iter().chain(poor).chain([&host]).collect();
        let evidence = |pair: &Pair| PairEvidence {
            pair: pair.clone(),
            published: PublishedQuality::of(pair),
            record: records.get(pair).copied().unwrap_or_default(),
        };
        let largest = estimate.groups.iter().max_by_key(|group| group.calls);
        let history = routing.map(|(group, _)| group).or(largest);
        let may_plan = pin != host && *policy.wanted_planner() == Planner::Off;
        Ok(Self {
            schema: SCHEMA,
            basis: "ESTIMATED",
            outlook,
            not_routed: setup.obstacle.map(|obstacle| obstacle.to_string()),
            routed_tasks: tasks_in(TaskMode::Routed),
            shadow_tasks: tasks_in(TaskMode::Shadow),
            tasks_without_jev: (!policy.uses_jev).then(|| tasks_in(TaskMode::NoJev)),
            route_for_routing: routing.map(|(_, route)| route.clone()),
            evidence: shown.into_iter().map(evidence).collect(),
            history: history.cloned(),
            left_out: estimate.left_out,
            published_credit: published::CREDIT,
            published_read_on: published::READ_ON,
            with_a_planner_usd: match history {
                Some(group) if may_plan => group.cost_on(&Route::WithPlanner),
                _ => None,
            },
            applied: false,
            host,
            pin,
            settings,
        })
    }

    /// Lays the recommendation out on one screen, the answer first. `names` gives each pair its short name.
    pub fn document(&self, names: &Admission<'_>) -> Document {
        let mut document = Document::new("tune", "ESTIMATED, at list prices. Only `bench compare` can show a saving.");
        if let Some(why) = &self.not_routed {
            document.lead(format!("Nothing is routed now. Calls stay on {}: {why}.", self.host));
        }
        if !self.settings.pairs.is_empty() {
            document.lead(self.outlook_in_words(names));
        }
        if self.not_routed.is_none() || !self.settings.changes.is_empty() {
            document.lead(self.settings_in_words(names));
        }
        if let Some(cost) = self.with_a_planner_usd {
            document.paragraph(format!(
                "If you want {}'s own thinking, let it plan and Luna finish, with Jev: about {cost} for the same calls. \
                 To try it: `route-codex --planner host`.",
                names.short_name(&self.host)
            ));
        }
        let header = row!["Model", "Hard", "Index", "Would cost", "Passed", "Corrected", "Last try"];
        document.table(1, header, self.evidence.iter().map(|evidence| self.table_row(evidence, names)));
        let history = self.history.as_ref().map_or(String::new(), |group| {
            format!(
                "Would cost: your {} on that model alone. Passed: at once, of the tasks that it began. ",
                counted(group.calls as usize, "call")
            )
        });
        document.paragraph(
            history + &PublishedQuality::legend(self.evidence.iter().filter_map(|evidence| evidence.published)),
        );
        if let Some(notice) = self.left_out.notice() {
            document.paragraph(notice);
        }
        document
    }

    /// Says whether routing pays, and on what grounds.
    fn outlook_in_words(&self, names: &Admission<'_>) -> String {
        if let Some(tasks) = self.tasks_without_jev {
            return format!(
                "Without Jev, every task runs on one model, and nothing is routed ({} so far).",
                counted(tasks as usize, "task")
            );
        }
        let pin = names.short_name(&self.pin);
        let routed = counted(self.routed_tasks as usize, "routed task");
        let in_shadow = format!("{} in shadow", counted(self.shadow_tasks as usize, "task"));
        let outlook = match self.outlook {
            RoutingOutlook::TooLittleHistory => {
                let tasks = if self.shadow_tasks > 0 { format!("{routed}, {in_shadow}") } else { routed };
                let grounds = if self.pin == self.host {
                    format!("Your own {pin} is the one to beat, and there may be little to gain.")
                } else {
                    format!(
                        "Pinning {pin} may be as good as routing: it matches Codex's default for under half the cost."
                    )
                };
                return format!(
                    "Too little history to say if routing pays ({tasks}; it takes {ENOUGH_TASKS} with prices), \
                     so this goes by the table of published results. {grounds}"
                );
            }
            RoutingOutlook::RoutingLooksCheaper => format!("Routing looks cheaper than pinning {pin}."),
            RoutingOutlook::PinLooksAsGood => format!("Pinning {pin} looks as good as routing."),
            RoutingOutlook::PinLooksCheaper => {
                format!("Routing does not look to be paying: pinning {pin} looks cheaper.")
            }
        };
        let routing = self.history.as_ref().and_then(|group| group.estimate_for(self.route_for_routing.as_ref()?));
        let tasks_came = match self.route_for_routing {
            Some(Route::AsAdvised) => format!("{in_shadow} would have come"),
            _ => format!("{routed} came"),
        };
        format!(
            "{outlook} Your {tasks_came} to about {}, with Jev and the judge; against your own model, {}.",
            known(routing.and_then(|route| route.cost_range_usd)),
            known(routing.and_then(|route| route.against_own_model_range)),
        )
    }

    /// Says which settings to use, and why.
    fn settings_in_words(&self, names: &Admission<'_>) -> String {
        let settings = &self.settings;
        if settings.changes.contains(&SettingChange::JevEnabled(false)) {
            return format!("Pin {}. {}", names.short_name(&self.pin), settings.reasons.join(" "));
        }
        let advice = if settings.changes.is_empty() { "Keep your settings" } else { "Change your settings to" };
        let reasons = if settings.reasons.is_empty() {
            format!("None is dearer than your own {}, and none has a poor record.", names.short_name(&self.host))
        } else {
            settings.reasons.join(" ")
        };
        let pairs = joined(settings.pairs.iter().map(|pair| names.short_name(pair)), ", ");
        format!("{advice}: pairs {pairs}; baseline {}. {reasons}", names.short_name(&settings.baseline))
    }

    fn table_row(&self, PairEvidence { pair, published, record }: &PairEvidence, names: &Admission<'_>) -> Vec<String> {
        let [hard, index] = PublishedQuality::cells(*published);
        let route = self.history.as_ref().and_then(|group| group.estimate_for(&Route::Pinned(pair.clone())));
        let cost = route.map_or("-".into(), |route| known(route.cost_range_usd));
        let passed = format!("{}/{}", record.passed_at_once, record.judged);
        row![names.short_name(pair), hard, index, cost, passed, record.corrections, record.takeovers]
    }
}

impl RunSetup<'_> {
    /// The pin that routing has to beat: the [published one](published::pin_to_beat) if it can stand in for the host
    /// and is known to be no dearer, or else the host.
    fn pin(&self, replay: &Replay<'_>) -> Pair {
        let host = self.admission.host;
        let to_beat = self.admission.admit(&published::pin_to_beat()).ok();
        to_beat
            .filter(|pair| replay.settings.prices.is_dearer(pair, host) == Some(false))
            .unwrap_or_else(|| host.clone())
    }
}

/// What a group's calls would cost on a pin. The range runs from plain Codex on that pair to the pin that `tune` would
/// set, whose work is still judged unless it is the host's. That judge is taken to cost what it does on `routing`.
fn cost_of_pin(group: &SessionGroup, routing: &Route, pin: &Pair, host: &Pair) -> Option<EstimateRange<Usd>> {
    let EstimateRange { low, high } = group.cost_on(&Route::Pinned(pin.clone()))?;
    let judge = if pin == host { Usd::ZERO } else { group.estimate_for(routing)?.judge_at_most_usd };
    Some(EstimateRange { low, high: high + judge })
}

impl RoutingOutlook {
    fn of(routing: EstimateRange<Usd>, pin: EstimateRange<Usd>) -> Self {
        if routing.high < pin.low {
            Self::RoutingLooksCheaper
        } else if pin.high < routing.low {
            Self::PinLooksCheaper
        } else {
            Self::PinLooksAsGood
        }
    }
}
