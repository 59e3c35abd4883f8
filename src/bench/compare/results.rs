//! A comparison's results: quality first, and cost second.

use serde::Serialize;

use super::analysis::{Arm, Conclusion, Contrast, Interval};
use super::journal::{Entries, RunResult};
use crate::platform::text::counted;
use crate::row;
use crate::telemetry::prices::PRICE_DATE;
use crate::telemetry::render::document::Document;
use crate::telemetry::render::words::{known, percent, ratio};
use crate::telemetry::report::{Cost, SCHEMA};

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
    /// Runs that were cut off and started again. They are in what was spent, and in no arm.
    interrupted_runs: u32,
    spent: Cost,
    runs: Vec<RunResult>,
}

impl Results {
    /// The first arm is the baseline.
    pub fn new(arms: &[String], entries: Entries, planned_runs: usize, seed: u64) -> Self {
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
            let rate = percent(ratio(arm.passed as u64, arm.runs as u64));
            [row![arm.name, format!("{} of {}", arm.passed, arm.runs), rate], points].concat()
        };
        document.table(1, row!["Arm", "Passed", "Rate", "Points", "95% interval"], self.arms.iter().map(quality));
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
        for Contrast { arm, tasks, conclusion, why, relative_cost_difference, .. } in &self.contrasts {
            let size = match relative_cost_difference {
                Some(share) if *conclusion != Conclusion::Inconclusive => format!(" of {}", percent(Some(share.abs()))),
                _ => String::new(),
            };
            document.lead(format!("{arm}: {conclusion}{size}, over {}: {why}.", counted(*tasks, "task")));
        }
        document.heading("Cache conditions");
        document.paragraph(self.cache_conditions);
        let hits = self.arms.iter().map(|arm| row![arm.name, percent(arm.first_call_cache_hit)]);
        document.table(1, row!["Arm", "Cache hits of first calls"], hits);
        document
    }
}
