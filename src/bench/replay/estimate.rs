//! A replay ends in a [`ReplayEstimate`], which is serialized for `--json` or laid out as a document.

use std::fmt;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Serialize, Serializer};

use crate::bench::published::{self, PublishedQuality};
use crate::history::run::TaskMode;
use crate::ledger::lines::words::known;
use crate::ledger::records::SCHEMA;
use crate::ledger::store::queries::UnreadableRuns;
use crate::ledger::sum::Sum;
use crate::platform::text::counted;
use crate::report::render::document::Document;
use crate::report::render::spend::SpendFigures;
use crate::row;
use crate::terms::prices::PRICE_DATE;
use crate::terms::{Cost, Pair, Usd};

const ASSUMPTIONS: &str = "A range runs from the same tokens on every pair to the token use that published results show. \
    It does not cover work that a weaker pair would fail: see Hard and Index. \
    Sub-agents, compaction and the Fast tier count on every route; Jev and the judge only where work is routed. \
    A judge or a compaction that left no record is estimated. \
    A cache lasts 30 minutes and 20 calls, and input outside it is billed as a cache write.";

/// All that a replay found: the cost of each route for each group of sessions, and what could not be counted.
#[derive(Serialize)]
pub struct ReplayEstimate {
    schema: u32,
    /// Always `ESTIMATED`, so that no reader of the JSON takes these figures for measurements.
    basis: &'static str,
    assumptions: &'static str,
    price_date: Date,
    published_credit: &'static str,
    published_read_on: Date,
    /// The sum of all the calls of the period, as `report spend` counts them. The routes leave out trials, and only
    /// [`Route::AsRan`] pays for the judge's recorded calls.
    totals: SpendFigures,
    pub groups: Vec<SessionGroup>,
    pub left_out: LeftOut,
    /// The real money that `--ask-jev` spent on this replay.
    spent_on_jev: Cost,
    /// Why `--ask-jev` ended early. The calls from there on are left out.
    pub stopped: Option<String>,
}

/// Counts of what a replay left out or had to guess, so that the user can tell how complete it is.
#[derive(Clone, Copy, Default, Serialize)]
pub struct LeftOut {
    pub calls_of_unknown_usage: u64,
    pub calls_of_unknown_price: u64,
    /// Logged calls that ran routed and whose records are gone, so that nothing says what they ran on.
    pub pruned_calls: u64,
    pub unreadable_logs: u64,
    pub unreadable_runs: UnreadableRuns,
    /// The questions of `--ask-jev` on which Jev failed. Their calls are priced on the baseline.
    pub questions_unanswered: u64,
}

/// The sessions from one source, priced on every route. A source is our records in one mode, or Codex's logs.
#[derive(Clone, Serialize)]
pub struct SessionGroup {
    /// The source's name, as the heading shows it.
    pub source: String,
    pub sessions: u64,
    pub calls: u64,
    /// What the calls really cost, by the tokens that the upstream reported. It is shown beside the estimates because
    /// real caches miss more often than the simulated one.
    pub at_reported_counts: Cost,
    pub routes: Vec<RouteEstimate>,
}

/// What a group's calls would cost on one route, and how that compares with the user's own model and the baseline.
#[derive(Clone, Serialize)]
pub struct RouteEstimate {
    pub route: Route,
    /// The middle of [`Self::cost_range_usd`].
    #[serde(flatten)]
    pub cost: Cost,
    /// The cost, from the same tokens on every pair to the token use that published results show for the model and
    /// effort. `None` if some part has no price.
    pub cost_range_usd: Option<EstimateRange<Usd>>,
    /// What the judge adds to the high end of that range.
    #[serde(skip)]
    pub judge_at_most_usd: Usd,
    /// How many calls run on another pair than the call before them in their thread.
    pub switches: u64,
    /// The part of the cost that is due to caches which the route's own switches lost.
    pub cache_loss: Cost,
    /// The difference from the cost on the user's own model, as a share of that cost. It compares the middles of the
    /// two ranges. Above zero is a loss.
    pub against_own_model: Option<f64>,
    /// The difference from the cost on the baseline, reckoned like [`Self::against_own_model`].
    pub against_baseline: Option<f64>,
    /// [`Self::against_own_model`] at best and at worst, from the ends of the two ranges.
    pub against_own_model_range: Option<EstimateRange<f64>>,
    /// [`Self::against_baseline`] at best and at worst, from the ends of the two ranges.
    pub against_baseline_range: Option<EstimateRange<f64>>,
    /// The published results of the route's pair, if it has just one. A replay does not estimate quality, so these
    /// stand beside the cost.
    pub published: Option<PublishedQuality>,
}

/// One way of choosing a pair for each call. Its `Display` is its name on the screen and in JSON.
#[derive(Clone, PartialEq)]
pub enum Route {
    /// Each call on the pair that really served it.
    AsRan,
    /// Each call on the pair that Jev advised, in a shadow run or for `--ask-jev`, or else as it ran.
    AsAdvised,
    /// Each call on its host, as in plain Codex.
    OwnModel,
    /// The route with every call on the baseline. The others are compared with it, and it has no row of its own.
    Baseline,
    /// Each turn on the planner up to its first patch, and on the worker after that.
    WithPlanner,
    /// Each call on one given pair.
    Pinned(Pair),
}

/// The two ends of an estimate: a cost as `Usd`, or a difference between two costs as an `f64` share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct EstimateRange<T> {
    pub low: T,
    pub high: T,
}

impl ReplayEstimate {
    pub fn new(
        total: Sum,
        groups: Vec<SessionGroup>,
        left_out: LeftOut,
        spent_on_jev: Cost,
        stopped: Option<String>,
    ) -> Self {
        Self {
            schema: SCHEMA,
            basis: "ESTIMATED",
            assumptions: ASSUMPTIONS,
            price_date: PRICE_DATE,
            published_credit: published::CREDIT,
            published_read_on: published::READ_ON,
            totals: total.into(),
            groups,
            left_out,
            spent_on_jev,
            stopped,
        }
    }

    pub fn document(&self) -> Document {
        let subtitle =
            format!("Every figure is ESTIMATED, at list prices of {}. None is a measured saving.", self.price_date);
        let mut document = Document::new("replay", subtitle);
        if self.groups.is_empty() {
            document.lead("There is no session to replay. Use Codex or route-codex first, or widen --since.");
        } else {
            for group in &self.groups {
                group.add_to(&mut document);
            }
            document.heading("Assumptions");
            document.paragraph(self.assumptions);
            let routes = self.groups.iter().flat_map(|group| &group.routes);
            document.paragraph(PublishedQuality::legend(routes.filter_map(|route| route.published)));
        }
        if let Some(notice) = self.left_out.notice() {
            document.paragraph(notice);
        }
        if self.left_out.questions_unanswered > 0 {
            let failed = counted(self.left_out.questions_unanswered as usize, "question");
            document.lead(format!(
                "Jev failed on {failed}. Those calls are priced on the baseline, which was not its choice."
            ));
        }
        if let Some(why) = &self.stopped {
            document.lead(format!("Later calls in Codex's logs are left out, because Jev stopped answering: {why}"));
        }
        if self.spent_on_jev != Cost::ZERO {
            document.paragraph(format!("Asking Jev for this replay cost {}.", self.spent_on_jev));
        }
        document
    }
}

impl SessionGroup {
    /// The [`Self::source`] of the group that holds our records in one mode.
    pub fn source_for(mode: TaskMode) -> String {
        format!("Our records, {mode}")
    }

    pub fn estimate_for(&self, route: &Route) -> Option<&RouteEstimate> {
        self.routes.iter().find(|estimate| estimate.route == *route)
    }

    /// The estimated cost of a route. `None` if the group does not show that route, or its cost is unknown.
    pub fn cost_on(&self, route: &Route) -> Option<EstimateRange<Usd>> {
        self.estimate_for(route)?.cost_range_usd
    }

    fn add_to(&self, document: &mut Document) {
        let sessions = counted(self.sessions as usize, "session");
        document.heading(format!("{} · {sessions}, {}", self.source, counted(self.calls as usize, "call")));
        let routes = self.routes.iter().map(|route| {
            let [hard, index] = PublishedQuality::cells(route.published);
            row![route.route, known(route.cost_range_usd), known(route.against_own_model_range), hard, index]
        });
        document.table(1, row!["Route", "ESTIMATED cost", "Against yours", "Hard", "Index"], routes);
        let switching = self.routes.iter().filter(|route| route.switches > 0);
        let switching = switching
            .map(|route| row![route.route, known(route.against_baseline_range), route.switches, route.cache_loss]);
        document.table(1, row!["Route", "Against the fallback", "Switches", "Lost cache"], switching);
        document.paragraph(format!("What it really cost, by the reported tokens: {}.", self.at_reported_counts));
    }
}

impl LeftOut {
    /// The note that tells the user what was left out. `None` if nothing was.
    pub fn notice(&self) -> Option<String> {
        let parts = [
            (self.calls_of_unknown_usage, "call", " of unknown usage"),
            (self.calls_of_unknown_price, "call", " with no price (`route-codex report spend` says how to add one)"),
            (self.pruned_calls, "call", " that ran routed, and whose records were pruned"),
            (self.unreadable_logs, "unreadable log", ""),
        ];
        let parts = parts.iter().filter(|(count, ..)| *count > 0);
        let parts: Vec<_> = parts.map(|(count, noun, rest)| counted(*count as usize, noun) + rest).collect();
        let mut sentences = Vec::new();
        if !parts.is_empty() {
            sentences.push(format!("Left out of every route: {}.", parts.join(", ")));
        }
        sentences.extend(self.unreadable_runs.notice());
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AsRan => formatter.write_str("as it ran"),
            Self::AsAdvised => formatter.write_str("as Jev would route"),
            Self::OwnModel => formatter.write_str("your own model"),
            Self::Baseline => formatter.write_str("the fallback"),
            Self::WithPlanner => formatter.write_str("with a planner"),
            Self::Pinned(pair) => pair.fmt(formatter),
        }
    }
}

impl Serialize for Route {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl EstimateRange<Usd> {
    pub fn exactly(cost: Usd) -> Self {
        Self { low: cost, high: cost }
    }

    /// A cost multiplied by the least and by the most of two factors.
    pub fn scaled(cost: Usd, (least, most): (f64, f64)) -> Self {
        let times = |factor| Usd(cost.0.saturating_mul(Decimal::try_from(factor).unwrap_or(Decimal::ONE)).round_dp(12));
        Self { low: times(least), high: times(most) }
    }

    pub fn middle(self) -> Usd {
        Usd(self.low.0.saturating_add(self.high.0) / Decimal::TWO)
    }

    /// The difference from another cost, as a share of that cost, at best and at worst. Above zero is a loss. `None` if
    /// the other cost may be zero.
    pub fn against(self, other: Self) -> Option<EstimateRange<f64>> {
        let share = |cost: Usd, of: Usd| cost.approximate() / of.approximate() - 1.0;
        (other.low > Usd::ZERO)
            .then(|| EstimateRange { low: share(self.low, other.high), high: share(self.high, other.low) })
    }
}

impl std::ops::AddAssign for EstimateRange<Usd> {
    fn add_assign(&mut self, other: Self) {
        self.low += other.low;
        self.high += other.high;
    }
}

impl fmt::Display for EstimateRange<Usd> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.low == self.high { self.low.fmt(formatter) } else { write!(formatter, "{}-{}", self.low, self.high) }
    }
}

impl fmt::Display for EstimateRange<f64> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [self.low, self.high].map(|share| (share * 100.0).round() as i64) {
            [0, 0] => write!(formatter, "same"),
            [low, high] if low == high && low > 0 => write!(formatter, "{low}% dearer"),
            [low, high] if low == high => write!(formatter, "{}% cheaper", -low),
            [low, high] if low >= 0 => write!(formatter, "{low}-{high}% dearer"),
            [low, high] if high <= 0 => write!(formatter, "{}-{}% cheaper", -high, -low),
            [low, high] => write!(formatter, "{low}% to +{high}%"),
        }
    }
}
