//! Cost over time, as columns that are stacked by model.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use jiff::civil::Date;
use jiff::{Span, ToSpan};

use crate::platform::text::{counted, joined};
use crate::report::summary::Day;
use crate::report::summary::OnDay;
use crate::terms::{Family, Usd};

/// More would be too thin to point at on a phone.
const MOST_COLUMNS: usize = 92;

pub struct Chart {
    pub period: Period,
    /// Each colour, and the models that have it.
    pub legend: IndexMap<String, String>,
    pub highest: Usd,
    pub first: String,
    pub last: String,
    pub columns: Vec<Column>,
}

pub struct Column {
    pub title: String,
    /// From the bottom: a colour, and a percentage of the chart's height.
    pub parts: Vec<(String, f64)>,
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Period {
    Day,
    Week,
    Month,
}

impl Chart {
    pub fn of(days: &[OnDay]) -> Self {
        let fits = |period: &Period| period.starts(days).nth(MOST_COLUMNS).is_none();
        let period = [Period::Day, Period::Week].into_iter().find(fits).unwrap_or(Period::Month);
        let sums = period.sums(days);
        let highest = sums.values().map(|sum| sum.spend.sum.cost.cost_at_least_usd).max().unwrap_or_default();
        let mut models: IndexMap<String, Vec<&str>> = IndexMap::new();
        let mut costs: BTreeMap<&str, Usd> = BTreeMap::new();
        for (model, cost) in days.iter().flat_map(|on| &on.spent.at_least_usd_by_model) {
            *costs.entry(model).or_default() += *cost;
        }
        let mut dearest_first = Vec::from_iter(costs.into_iter().filter(|(_, cost)| *cost > Usd::ZERO));
        dearest_first.sort_by_key(|(_, cost)| std::cmp::Reverse(*cost));
        for (model, _) in dearest_first {
            models.entry(colour(model)).or_default().push(model);
        }
        let idle = Day::default();
        let column = |start: Date| {
            let Day { spend, at_least_usd_by_model } = sums.get(&start).unwrap_or(&idle);
            let height = |models: &[&str]| {
                let cost: Usd = models.iter().filter_map(|model| at_least_usd_by_model.get(*model)).copied().sum();
                100.0 * cost.approximate() / highest.approximate().max(f64::MIN_POSITIVE)
            };
            let parts = models.iter().map(|(colour, models)| (colour.clone(), height(models)));
            Column {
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
    /// By the first day of each period in which something happened.
    pub fn sums(self, days: &[OnDay]) -> BTreeMap<Date, Day> {
        let mut sums: BTreeMap<Date, Day> = BTreeMap::new();
        days.iter().for_each(|on| sums.entry(self.start(on.day)).or_default().merge(on.spent.clone()));
        sums
    }

    pub fn name(self, start: Date) -> String {
        match self {
            Self::Day => start.to_string(),
            Self::Week => format!("week of {start}"),
            Self::Month => start.strftime("%Y-%m").to_string(),
        }
    }

    /// The first day of every period from the first to the last, also of those in which nothing happened.
    fn starts(self, days: &[OnDay]) -> impl Iterator<Item = Date> {
        let first = days.first().map(|on| self.start(on.day));
        let last = days.last().map(|on| on.day);
        std::iter::successors(first, move |start| start.checked_add(self.length()).ok())
            .take_while(move |start| Some(*start) <= last)
    }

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

/// A model's class in the page's style.
pub fn colour(model: &str) -> String {
    Family::of(model).map_or("other".into(), |family| family.to_string())
}
