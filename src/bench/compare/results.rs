//! A comparison's results: quality first, and cost second.

use serde::Serialize;

use super::analysis::{Arm, Conclusion, Contrast, QUALITY_MARGIN};
use super::interval::{Interval, tasks_to_rule_out};
use super::journal::{Entries, ROUTED, RunResult};
use crate::ledger::lines::words::{known, percent};
use crate::ledger::records::SCHEMA;
use crate::platform::text::counted;
use crate::report::render::document::Document;
use crate::row;
use crate::terms::Cost;
use crate::terms::prices::PRICE_DATE;

const CACHE_CONDITIONS: &str = "Each run is a new session, with a prompt cache key of its own and nothing warmed for it. \
    The upstream may still share a cached opening between runs; the random order spreads that over the arms, \
    and the cache hits of first calls show how much there was.";

#[derive(Serialize)]
pub struct Results {
    schema: u32,
    pub finished: bool,
    planned_runs: usize,
    seed: u64,
    baseline: String,
    price_date: jiff::civil::Date,
    cache_conditions: &'static str,
    arms: Vec<Arm>,
    contrasts: Vec<Contrast>,
    /// Routing against the pin to beat, if that could be an arm.
    against_pin: Option<Contrast>,
    /// Runs that were cut off and started again. They are in what was spent, and in no arm.
    interrupted_runs: u32,
    spent: Cost,
    runs: Vec<RunResult>,
}

impl Results {
    /// The first arm is the baseline.
    pub fn new(arms: &[String], pin: Option<&str>, entries: Entries, planned_runs: usize, seed: u64) -> Self {
        let finished = entries.runs.len() == planned_runs;
        let baseline = arms.first().cloned().unwrap_or_default();
        Self {
            schema: SCHEMA,
            finished,
            planned_runs,
            seed,
            price_date: PRICE_DATE,
            cache_conditions: CACHE_CONDITIONS,
            arms: arms.iter().map(|name| Arm::of(name, &entries.runs)).collect(),
            contrasts: arms
                .iter()
                .skip(1)
                .map(|name| Contrast::of(name, &baseline, &entries.runs, finished, seed))
                .collect(),
            against_pin: pin.map(|pin| Contrast::of(ROUTED, pin, &entries.runs, finished, seed)),
            baseline,
            interrupted_runs: entries.interrupted_runs,
            spent: entries.spent(),
            runs: entries.runs,
        }
    }

    pub fn document(&self) -> Document {
        let subtitle = format!(
            "{} of {} runs, against the baseline {}, in the order of seed {}.",
            self.runs.len(),
            self.planned_runs,
            self.baseline,
            self.seed
        );
        let mut document = Document::new("comparison", subtitle);
        let contrast = |arm: &Arm| self.contrasts.iter().find(|contrast| contrast.arm == arm.name);
        let difference =
            |arm: &Arm, of: fn(&Contrast) -> Option<Interval>, show: fn(f64) -> String| match contrast(arm).map(of) {
                None => row!["baseline", ""],
                Some(interval) => row![
                    known(interval.map(|it| show(it.mean))),
                    known(interval.map(|it| format!("{} to {}", show(it.low), show(it.high))))
                ],
            };

        document.heading("Quality");
        let quality = |arm: &Arm| {
            let points =
                difference(arm, |contrast| contrast.pass_rate_difference, |share| format!("{:+.0}", share * 100.0));
            let rate = arm.pass_rate.map(|it| format!("{:.0} to {:.0}%", it.low * 100.0, it.high * 100.0));
            [row![arm.name, format!("{} of {}", arm.passed, arm.runs), known(rate)], points].concat()
        };
        document.table(1, row!["Arm", "Passed", "Rate, 95%", "Points", "95% interval"], self.arms.iter().map(quality));
        document.paragraph(format!(
            "A task is one trial, however often it is repeated. It takes at least {} tasks with equal results to \
            show that the pass rate falls by no more than {:.0} points.",
            tasks_to_rule_out(QUALITY_MARGIN),
            QUALITY_MARGIN * 100.0
        ));
        let failures =
            self.arms.iter().flat_map(|arm| arm.failures.iter().map(|(kind, count)| row![arm.name, kind, count]));
        document.table(2, row!["Arm", "Failure", "Runs"], failures);

        document.heading("Cost");
        let cost = |arm: &Arm| {
            let dollars = difference(arm, |contrast| contrast.cost_difference_usd, |usd| format!("{usd:+.4}"));
            [row![arm.name, known(arm.cost.per(arm.runs))], dollars].concat()
        };
        document.table(1, row!["Arm", "Per run", "Difference, $", "95% interval"], self.arms.iter().map(cost));
        let interrupted = counted(self.interrupted_runs as usize, "interrupted run");
        document.paragraph(format!(
            "At list prices of {}, with Jev, the judge, corrections, takeovers and failed runs. Spent in all: {}, with {interrupted}.",
            self.price_date, self.spent
        ));

        document.heading("Conclusion");
        for contrast in &self.contrasts {
            document.lead(format!("{}: {}", contrast.arm, finding(contrast)));
        }
        if let Some(contrast) = &self.against_pin {
            document.heading("Against the pin to beat");
            document.lead(format!("{} against {}: {}", contrast.arm, contrast.against, finding(contrast)));
            let dollars = contrast.cost_difference_usd.map(|it| with_ends(it, 1.0, 4));
            let points = contrast.pass_rate_difference.map(|it| with_ends(it, 100.0, 0));
            document.paragraph(format!(
                "Routing less the pin, with 95% intervals: {} points of pass rate, and {} dollars a run.",
                known(points),
                known(dollars)
            ));
        }
        document.heading("Cache conditions");
        document.paragraph(self.cache_conditions);
        let hits = self.arms.iter().map(|arm| row![arm.name, percent(arm.first_call_cache_hit)]);
        document.table(1, row!["Arm", "Cache hits of first calls"], hits);
        document
    }
}

fn finding(Contrast { tasks, conclusion, why, relative_cost_difference, .. }: &Contrast) -> String {
    let size = match relative_cost_difference {
        Some(share) if *conclusion != Conclusion::Inconclusive => format!(" of {}", percent(Some(share.abs()))),
        _ => String::new(),
    };
    format!("{conclusion}{size}, over {}: {why}.", counted(*tasks, "task"))
}

fn with_ends(interval: Interval, scale: f64, decimals: usize) -> String {
    let [mean, low, high] = [interval.mean, interval.low, interval.high].map(|value| value * scale);
    format!("{mean:+.decimals$} ({low:+.decimals$} to {high:+.decimals$})")
}
