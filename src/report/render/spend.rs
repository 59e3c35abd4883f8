//! Makes `report spend`: it groups [all of the user's Codex use](AllUse) into rows, and lays them out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use serde::Serialize;

use super::chart::{CostChart, Period};
use super::document::{Document, Figure};
use crate::history::PRUNED;
use crate::history::all_use::AllUse;
use crate::history::breakdown::BreakdownKey;
use crate::ledger::lines::quota::{percentage, window_length};
use crate::ledger::lines::words::{how_to_price, percent, ratio};
use crate::ledger::records::SCHEMA;
use crate::ledger::store::queries::UnreadableRuns;
use crate::ledger::sum::Sum;
use crate::platform::text::{counted, joined};
use crate::report::summary::DayRow;
use crate::row;
use crate::terms::Cost;
use crate::terms::prices::PRICE_DATE;

/// What each row of `report spend` stands for, as `--by` chooses.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, strum::Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grouping {
    Day,
    Week,
    Month,
    Project,
    Session,
    Model,
}

/// What `report spend` shows: the rows, their total, and what is known to be missing. This is public JSON.
#[derive(Serialize)]
pub struct SpendReport {
    schema: u32,
    pub by: Grouping,
    price_date: Date,
    pub totals: SpendFigures,
    /// The rows: in order of time if they are periods, and otherwise dearest first.
    pub rows: Vec<SpendRow>,
    /// The models that have completed calls with no price.
    unpriced_models: Vec<String>,
    /// How many routed calls have had their records pruned. Their tokens are known, but their model is not.
    pruned_calls: usize,
    /// How many calls an older Codex logged without their service tier.
    calls_of_unknown_tier: usize,
    quota_by_day: Vec<QuotaOnDay>,
    unreadable_logs: u64,
    unreadable_runs: UnreadableRuns,
    /// What was spent on each day, for the chart and the range of dates.
    #[serde(skip)]
    days: Vec<DayRow>,
}

/// One row of a [`SpendReport`].
#[derive(Serialize)]
pub struct SpendRow {
    #[serde(flatten)]
    pub name: RowName,
    #[serde(flatten)]
    pub figures: SpendFigures,
}

/// What a [`SpendRow`] stands for. In JSON, the variant is the name of the field.
#[derive(PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RowName {
    #[strum(transparent)]
    Day(Date),
    /// A week, named by its Monday.
    #[strum(transparent)]
    Week(Date),
    #[strum(transparent)]
    Month(String),
    #[strum(transparent)]
    Project(String),
    /// A session, named as in [`BreakdownKey::session`].
    #[strum(transparent)]
    Session(String),
    #[strum(transparent)]
    Model(String),
}

/// The part of a [`Sum`] that `report spend` and `bench replay` print: calls, tokens and cost.
#[derive(Clone, Copy, Serialize)]
pub struct SpendFigures {
    pub calls: usize,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    #[serde(flatten)]
    pub cost: Cost,
}

/// The highest use of one of the plan's windows on one day.
#[derive(Serialize)]
struct QuotaOnDay {
    day: Date,
    window_minutes: u64,
    highest_used_percent: f64,
}

impl From<Sum> for SpendFigures {
    fn from(Sum { calls, input_tokens, cached_tokens, output_tokens, cost, .. }: Sum) -> Self {
        Self { calls, input_tokens, cached_tokens, output_tokens, cost }
    }
}

impl SpendReport {
    pub fn new(mut all_use: AllUse, by: Grouping) -> Self {
        let name = |BreakdownKey { day, project, session, model }: &BreakdownKey| match by {
            Grouping::Day => RowName::Day(*day),
            Grouping::Week => RowName::Week(Period::Week.start(*day)),
            Grouping::Month => RowName::Month(Period::Month.name(*day)),
            Grouping::Project => RowName::Project(project.clone()),
            Grouping::Session => RowName::Session(session.clone()),
            Grouping::Model => RowName::Model(model.clone()),
        };
        let sums = all_use.spent.by(name).into_iter();
        let mut rows: Vec<_> = sums.map(|(name, sum)| SpendRow { name, figures: sum.into() }).collect();
        if matches!(by, Grouping::Project | Grouping::Session | Grouping::Model) {
            rows.sort_by_key(|row| Reverse(row.figures.cost.cost_at_least_usd));
        }
        let on_day =
            |((day, window_minutes), highest_used_percent)| QuotaOnDay { day, window_minutes, highest_used_percent };
        Self {
            schema: SCHEMA,
            by,
            price_date: PRICE_DATE,
            totals: all_use.total().into(),
            rows,
            pruned_calls: all_use.unpriced.remove(PRUNED).unwrap_or(0),
            unpriced_models: all_use.unpriced.into_keys().collect(),
            quota_by_day: all_use.quota.into_iter().map(on_day).collect(),
            unreadable_logs: all_use.unreadable_logs,
            unreadable_runs: all_use.unreadable_runs,
            calls_of_unknown_tier: all_use.calls_of_unknown_tier,
            days: DayRow::all(&all_use.spent, BTreeMap::new()),
        }
    }

    /// Lays the report out. `title` gives what a session is called, or `None` where that may not be shown.
    pub fn document(&self, title: impl Fn(&str) -> Option<String>) -> Document {
        let (Some(first), Some(last)) = (self.days.first(), self.days.last()) else {
            let mut document = Document::new("spend", "Neither Codex's logs nor our records have a call that matches.");
            for notice in self.notices() {
                document.paragraph(notice);
            }
            return document;
        };
        let subtitle = format!("All your Codex use from {} to {}, at list prices.", first.day, last.day);
        let mut document = Document::new("spend", subtitle);
        let SpendFigures { calls, input_tokens, cached_tokens, cost, .. } = self.totals;
        let cached = percent(ratio(cached_tokens, input_tokens));
        document.figures([Figure::new(
            "Total",
            cost,
            format!("{}; {cached} of the input was cached", counted(calls, "call")),
        )]);
        document.chart(CostChart::of(&self.days));
        self.add_table(&mut document, title);
        for notice in self.notices() {
            document.paragraph(notice);
        }
        document
    }

    fn add_table(&self, document: &mut Document, title: impl Fn(&str) -> Option<String>) {
        let window_lengths = self.window_lengths();
        let quota_cell = |name: &RowName, minutes| self.quota_of(name, minutes).map_or("-".into(), percentage);
        let name_cells = |name: &RowName| match name {
            RowName::Session(id) => row![id, title(id).unwrap_or_default()],
            other => row![other],
        };
        // A session's title goes on a line beneath its row.
        let text_columns = 1 + usize::from(self.by == Grouping::Session);
        let label_cells = |name: &str| row![name, ""][..text_columns].to_vec();
        let rows = self.rows.iter().map(|SpendRow { name, figures }| {
            [
                name_cells(name),
                figures.cells(),
                window_lengths.iter().map(|minutes| quota_cell(name, *minutes)).collect(),
            ]
            .concat()
        });
        let total = (self.rows.len() > 1).then(|| [label_cells("Total"), self.totals.cells()].concat());
        let by = format!("By {}", self.by);
        let header = [
            label_cells(&by),
            row!["Cost", "Calls", "Input", "Cached", "Output"],
            window_lengths.iter().copied().map(window_length).collect(),
        ];
        document.wide_table(text_columns, 1..text_columns, header.concat(), rows.chain(total));
        if !window_lengths.is_empty() {
            document.paragraph(
                "A ChatGPT plan does not bill these prices. Each percentage is the day's highest use of its quota.",
            );
        }
    }

    /// The lengths, in minutes, of the quota's windows that get a column. Only rows of days have such columns.
    fn window_lengths(&self) -> BTreeSet<u64> {
        if self.by != Grouping::Day {
            return BTreeSet::new();
        }
        self.quota_by_day.iter().map(|quota| quota.window_minutes).collect()
    }

    /// The highest use of a window on a row's day, in percent. It is `None` if the row is not a day, or has no reading.
    pub fn quota_of(&self, name: &RowName, window_minutes: u64) -> Option<f64> {
        let is_wanted =
            |quota: &&QuotaOnDay| *name == RowName::Day(quota.day) && quota.window_minutes == window_minutes;
        Some(self.quota_by_day.iter().find(is_wanted)?.highest_used_percent)
    }

    /// A sentence for each thing that the figures are known to lack.
    pub fn notices(&self) -> Vec<String> {
        let unpriced = self.unpriced_models.first().map(|example| {
            format!(
                "No price, or none for its service tier: {}. {}",
                joined(&self.unpriced_models, ", "),
                how_to_price(example)
            )
        });
        let pruned = (self.pruned_calls > 0).then(|| {
            format!("No cost for {} that ran routed: their records were pruned.", counted(self.pruned_calls, "call"))
        });
        let logs = (self.unreadable_logs > 0).then(|| {
            format!("{} of Codex's could not be read in full.", counted(self.unreadable_logs as usize, "log"))
        });
        let tier = (self.calls_of_unknown_tier > 0).then(|| {
            let calls = counted(self.calls_of_unknown_tier, "call");
            format!(
                "An older Codex logged no service tier for {calls}, so any that ran on Fast cost more than is shown."
            )
        });
        [unpriced, pruned, tier, logs, self.unreadable_runs.notice()].into_iter().flatten().collect()
    }
}

impl SpendFigures {
    /// The cells for cost, calls, input, cached input and output.
    fn cells(&self) -> Vec<String> {
        let tokens = |count: u64| match count {
            ..10_000 => count.to_string(),
            10_000..10_000_000 => format!("{:.0}k", count as f64 / 1e3),
            _ => format!("{:.0}M", count as f64 / 1e6),
        };
        // Jev's row has a cost, but no calls or tokens to show.
        if self.calls == 0 {
            return row![self.cost.compact(), "-", "-", "-", "-"];
        }
        row![
            self.cost.compact(),
            self.calls,
            tokens(self.input_tokens),
            tokens(self.cached_tokens),
            tokens(self.output_tokens)
        ]
    }
}
