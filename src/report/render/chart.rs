//! Works out the HTML page's chart of cost over time.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use jiff::civil::Date;
use jiff::{Span, ToSpan};

use crate::platform::text::{counted, joined};
use crate::report::summary::{DayRow, PeriodSpend};
use crate::terms::{Family, Usd};

/// The most columns of days or of weeks. More would be too thin to point at on a phone.
const MOST_COLUMNS: usize = 92;

/// A chart with a column for the cost of each day, week or month, stacked by model.
pub struct CostChart {
    /// The time that each column covers.
    pub period: Period,
    /// Each colour, and the names of the models that have it.
    pub legend: IndexMap<String, String>,
    /// The cost of the tallest column, which fills the chart's height.
    pub highest: Usd,
    /// The name of the first period, for the axis.
    pub first: String,
    /// The name of the last period, for the axis.
    pub last: String,
    pub columns: Vec<CostColumn>,
}

/// One period's column in a [`CostChart`].
pub struct CostColumn {
    /// The column's tooltip.
    pub title: String,
    /// The stacked parts, from the bottom. Each has a colour, and a height as a percentage of the chart's.
    pub parts: Vec<(String, f64)>,
}

/// A unit of the calendar by which days are grouped. A week starts on Monday.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Period {
    Day,
    Week,
    Month,
}

impl CostChart {
    /// Charts these days, which are oldest first, by the shortest period that fits in [`MOST_COLUMNS`], or else by
    /// month.
    pub fn of(days: &[DayRow]) -> Self {
        let fits = |period: &Period| period.starts(days).nth(MOST_COLUMNS).is_none();
        let period = [Period::Day, Period::Week].into_iter().find(fits).unwrap_or(Period::Month);
        let sums = period.sums(days);
        let highest = sums.values().map(|sum| sum.spend.sum.cost.cost_at_least_usd).max().unwrap_or_default();
        let models = models_by_colour(days);
        let idle = PeriodSpend::default();
        let column = |start: Date| {
            let PeriodSpend { spend, at_least_usd_by_model } = sums.get(&start).unwrap_or(&idle);
            let height = |models: &[&str]| {
                let cost: Usd = models.iter().filter_map(|model| at_least_usd_by_model.get(*model)).copied().sum();
                100.0 * cost.approximate() / highest.approximate().max(f64::MIN_POSITIVE)
            };
            let parts = models.iter().map(|(colour, models)| (colour.clone(), height(models)));
            CostColumn {
                title: format!("{}: {}, {}", period.name(start), spend.sum.cost, counted(spend.sum.calls, "call")),
                parts: parts.filter(|(_, height)| *height > 0.0).collect(),
            }
        };
        let name = |start: Option<&Date>| start.map(|start| period.name(*start)).unwrap_or_default();
        Self {
            period,
            highest,
            first: name(sums.keys().next()),
            last: name(sums.keys().next_back()),
            columns: period.starts(days).map(column).collect(),
            legend: models.into_iter().map(|(colour, models)| (colour, joined(models, ", "))).collect(),
        }
    }
}

impl Period {
    /// Adds days up into periods, each under its first day. A period in which nothing happened is left out.
    pub fn sums(self, days: &[DayRow]) -> BTreeMap<Date, PeriodSpend> {
        let mut sums: BTreeMap<Date, PeriodSpend> = BTreeMap::new();
        for row in days {
            sums.entry(self.start(row.day)).or_default().merge(row.spent.clone());
        }
        sums
    }

    /// The name of the period that begins on `start`.
    pub fn name(self, start: Date) -> String {
        match self {
            Self::Day => start.to_string(),
            Self::Week => format!("week of {start}"),
            Self::Month => start.strftime("%Y-%m").to_string(),
        }
    }

    /// The first day of every period from the first to the last, also of those in which nothing happened.
    fn starts(self, days: &[DayRow]) -> impl Iterator<Item = Date> {
        let first = days.first().map(|row| self.start(row.day));
        let last = days.last().map(|row| row.day);
        std::iter::successors(first, move |start| start.checked_add(self.length()).ok())
            .take_while(move |start| Some(*start) <= last)
    }

    /// The first day of the period that a day is in.
    pub fn start(self, day: Date) -> Date {
        match self {
            Self::Day => day,
            Self::Week => day.saturating_sub(i64::from(day.weekday().to_monday_zero_offset()).days()),
            Self::Month => day.first_of_month(),
        }
    }

    fn length(self) -> Span {
        match self {
            Self::Day => 1.day(),
            Self::Week => 1.week(),
            Self::Month => 1.month(),
        }
    }
}

/// The models that cost anything, grouped by colour, in order of each colour's dearest model.
fn models_by_colour(days: &[DayRow]) -> IndexMap<String, Vec<&str>> {
    let mut models: IndexMap<String, Vec<&str>> = IndexMap::new();
    let mut costs: BTreeMap<&str, Usd> = BTreeMap::new();
    for (model, cost) in days.iter().flat_map(|row| &row.spent.at_least_usd_by_model) {
        *costs.entry(model).or_default() += *cost;
    }
    let mut dearest_first = Vec::from_iter(costs.into_iter().filter(|(_, cost)| *cost > Usd::ZERO));
    dearest_first.sort_by_key(|(_, cost)| std::cmp::Reverse(*cost));
    for (model, _) in dearest_first {
        models.entry(colour(model)).or_default().push(model);
    }
    models
}

/// A model's colour, as a class in the page's style sheet. The models of one family share a colour.
pub fn colour(model: &str) -> String {
    Family::of(model).map_or("other".into(), |family| family.to_string())
}
