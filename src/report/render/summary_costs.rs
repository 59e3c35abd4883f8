//! The opening of the summary: what was spent, when, where and on what.

use super::chart::{self, Chart, Period};
use super::document::{Bar, Document, Figure};
use crate::history::breakdown::JEV;
use crate::ledger::lines::words::known;
use crate::platform::text::counted;
use crate::report::summary::Spend;
use crate::report::summary::{GrandTotal, Summary};
use crate::row;

const MOST_DAYS: usize = 14;
const MOST_PROJECTS: usize = 10;

pub fn period(summary: &Summary) -> String {
    match summary.by_day.as_slice() {
        [] => "At list prices.".into(),
        [only] => format!("{}, at list prices.", only.day),
        [first, .., last] => format!("{} to {}, at list prices.", first.day, last.day),
    }
}

/// The total and the models, and the days and the projects if there are several.
pub fn describe(document: &mut Document, summary: &Summary) {
    total(document, &summary.totals);
    if summary.by_day.len() > 1 {
        days(document, summary);
    }
    let mut projects: Vec<_> = summary.by_project.iter().map(|of| (of.project.clone(), of.spend)).collect();
    if projects.len() > MOST_PROJECTS + 1 {
        let mut others = (format!("{} others", projects.len() - MOST_PROJECTS), Spend::default());
        projects.drain(MOST_PROJECTS..).for_each(|(_, spend)| others.1 += spend);
        projects.push(others);
    }
    if projects.len() > 1 {
        table(document, "Project", plain, projects);
    }
    let models = summary.by_model.iter().map(|on| (known(on.model.as_ref()), on.spend));
    table(document, "Model", chart::colour, models.collect());
}

fn plain(_: &str) -> String {
    "other".into()
}

fn days(document: &mut Document, summary: &Summary) {
    document.chart(Chart::of(&summary.by_day));
    let earlier = summary.by_day.len().saturating_sub(MOST_DAYS);
    let days = summary.by_day[earlier..].iter().map(|on| (on.day.strftime("%Y-%m-%d %a").to_string(), on.spent.spend));
    table(document, if earlier > 0 { "Latest days" } else { "Day" }, plain, days.collect());
    if earlier > 0 {
        let months = Period::Month.sums(&summary.by_day).into_iter();
        table(
            document,
            "Month",
            plain,
            months.map(|(start, spent)| (Period::Month.name(start), spent.spend)).collect(),
        );
    }
}

fn total(document: &mut Document, GrandTotal { spend, comparison }: &GrandTotal) {
    let overhead = &comparison.overhead;
    let parts = format!(
        "Part of the total: Jev {}, judge {}, corrections {}, and lost cache at other switches {} (ESTIMATED)",
        overhead.jev, overhead.judge, overhead.corrections, overhead.estimated_lost_cache
    );
    document.figures([
        Figure::new(
            "Total",
            spend.sum.cost,
            format!("{}; {}, with the judge's", counted(spend.tasks, "task"), counted(spend.sum.calls, "call")),
        ),
        Figure::new(
            "On your own model",
            comparison.estimated_on_own_model,
            "ESTIMATED: the same tokens, without our overhead. Your model would have needed more or fewer, so the difference \
             does not measure a saving.",
        ),
        Figure::new("Our overhead", overhead.total(), parts),
    ]);
}

fn table(document: &mut Document, subject: &str, colour: fn(&str) -> String, spends: Vec<(String, Spend)>) {
    let amount = |spend: &Spend| spend.sum.cost.cost_at_least_usd.approximate();
    let most = spends.iter().map(|(_, spend)| amount(spend)).fold(f64::MIN_POSITIVE, f64::max);
    let bar = |(name, spend): &(String, Spend)| {
        let calls = if name == JEV { String::new() } else { spend.sum.calls.to_string() };
        let cost = spend.sum.cost.compact();
        Bar { cells: row![name, spend.tasks, calls, cost], share: amount(spend) / most, colour: colour(name) }
    };
    document.bars(row![subject, "Tasks", "Calls", "Cost"], spends.iter().map(bar).collect());
}
