//! What a replay found, and how it is shown.

use jiff::civil::Date;
use serde::Serialize;

use super::range::Range;
use crate::bench::published::{self, Quality};
use crate::history::run::Mode;
use crate::ledger::lines::words::known;
use crate::ledger::records::SCHEMA;
use crate::ledger::store::queries::UnreadableRuns;
use crate::ledger::sum::Sum;
use crate::platform::text::counted;
use crate::report::render::document::Document;
use crate::report::render::spend::Amounts;
use crate::row;
use crate::terms::prices::PRICE_DATE;
use crate::terms::{Cost, Usd};

pub const AS_RAN: &str = "as it ran";
pub const AS_ADVISED: &str = "as Jev would route";
pub const AS_PLANNED: &str = "with a planner";
pub const OWN_MODEL: &str = "your own model";

const ASSUMPTIONS: &str = "A range runs from the same tokens on every pair to the token use that published results show. \
    It does not cover work that a weaker pair would fail: see Hard and Index. \
    Sub-agents, compaction and the Fast tier count on every route; Jev and the judge only where work is routed. \
    A judge or a compaction that left no record is estimated. \
    A cache lasts 30 minutes and 20 calls, and input outside it is billed as a cache write.";

#[derive(Serialize)]
pub struct Estimate {
    schema: u32,
    basis: &'static str,
    assumptions: &'static str,
    price_date: Date,
    published_credit: &'static str,
    published_read_on: Date,
    /// All the calls of the period, as `report spend` counts them. The routes leave out the judge's, and those of trials.
    totals: Amounts,
    pub groups: Vec<Group>,
    pub left_out: LeftOut,
    /// Real money, spent by `--ask-jev`.
    spent_on_jev: Cost,
    /// Why `--ask-jev` ended early. The calls from there on are left out.
    pub stopped: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct LeftOut {
    pub calls_of_unknown_usage: u64,
    pub calls_of_unknown_price: u64,
    pub pruned_calls: u64,
    pub unreadable_logs: u64,
    pub unreadable_runs: UnreadableRuns,
    pub questions_unanswered: u64,
}

#[derive(Clone, Serialize)]
pub struct Group {
    pub source: String,
    pub sessions: u64,
    pub calls: u64,
    pub at_reported_counts: Cost,
    pub routes: Vec<RouteEstimate>,
}

#[derive(Clone, Serialize)]
pub struct RouteEstimate {
    pub route: String,
    /// The middle of the range. The two shares that are no range compare such middles.
    #[serde(flatten)]
    pub cost: Cost,
    pub cost_range_usd: Option<Range<Usd>>,
    pub switches: u64,
    pub cache_loss: Cost,
    /// The difference in cost, as a share of the other route's. Above zero is a loss.
    pub against_own_model: Option<f64>,
    pub against_baseline: Option<f64>,
    pub against_own_model_range: Option<Range<f64>>,
    pub against_baseline_range: Option<Range<f64>>,
    pub published: Option<Quality>,
}

impl Group {
    pub fn source_for(mode: Mode) -> String {
        format!("Our records, {mode}")
    }

    pub fn route(&self, name: &str) -> Option<&RouteEstimate> {
        self.routes.iter().find(|route| route.route == name)
    }

    fn describe(&self, document: &mut Document) {
        let sessions = counted(self.sessions as usize, "session");
        document.heading(format!("{} · {sessions}, {}", self.source, counted(self.calls as usize, "call")));
        let routes = self.routes.iter().map(|route| {
            let [hard, index] = Quality::cells(route.published);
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
    pub fn notice(&self) -> Option<String> {
        let parts = [
            (self.calls_of_unknown_usage, "call", " of unknown usage"),
            (self.calls_of_unknown_price, "call", " with no price (`route-codex report spend` says how to add one)"),
            (self.pruned_calls, "call", " that ran routed, and whose records were pruned"),
            (self.unreadable_logs, "unreadable log", ""),
        ];
        let parts = parts.iter().filter(|(count, ..)| *count > 0);
        let parts: Vec<_> = parts.map(|(count, noun, rest)| counted(*count as usize, noun) + rest).collect();
        let calls = (!parts.is_empty()).then(|| format!("Left out of every route: {}.", parts.join(", ")));
        calls.into_iter().chain(self.unreadable_runs.notice()).reduce(|calls, runs| format!("{calls} {runs}"))
    }
}

impl Estimate {
    pub fn new(total: Sum, groups: Vec<Group>, left_out: LeftOut, spent_on_jev: Cost, stopped: Option<String>) -> Self {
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
                group.describe(&mut document);
            }
            document.heading("Assumptions");
            document.paragraph(self.assumptions);
            let routes = self.groups.iter().flat_map(|group| &group.routes);
            document.paragraph(Quality::legend(routes.filter_map(|route| route.published)));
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
