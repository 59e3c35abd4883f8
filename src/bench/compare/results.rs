//! A comparison's results are given as JSON, or as a document: the detail, and then one sentence and one chart.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::analysis::{ArmSummary, Conclusion, Contrast, LEAST_TASKS};
use super::interval::Interval;
use super::journal::{JournalEntries, RunResult};
use super::schedule::{Arm, ROUTED};
use crate::ledger::lines::words::{known, percent};
use crate::ledger::records::SCHEMA;
use crate::platform::files;
use crate::platform::home::Home;
use crate::platform::text::counted;
use crate::platform::trace::OrLog;
use crate::report::render::chart::colour;
use crate::report::render::document::{Bar, Document};
use crate::routing::policy::Planner;
use crate::row;
use crate::terms::prices::PRICE_DATE;
use crate::terms::{Cost, Pair, Usd};

const CACHE_CONDITIONS: &str = "Each run is a new session, with a prompt cache key of its own and nothing warmed for it. \
The upstream may still share a cached opening between runs; the random order spreads that over the arms, \
and the cache hits of first calls show how much there was.";

/// All that a comparison has found so far. It is also the JSON output.
#[derive(Serialize)]
pub struct ComparisonResults {
    schema: u32,
    /// Whether every planned run has a result.
    pub finished: bool,
    /// Why the comparison stopped early, and how to go on.
    stopped: Option<String>,
    /// Whether an [`EarlyEnd::Fault`] stopped the comparison, which makes the command fail.
    #[serde(skip)]
    pub was_stopped_by_a_fault: bool,
    /// The result in words: routing against the pin to beat, or else against the reference arm.
    summary: String,
    /// Whether a judge graded some task, with no hidden test behind it.
    judged: bool,
    planned_runs: usize,
    seed: u64,
    /// The name of the arm that the others are held against in [`Self::contrasts`].
    #[serde(rename = "baseline")]
    reference_arm: String,
    price_date: Date,
    cache_conditions: &'static str,
    arms: Vec<ArmSummary>,
    /// Each other arm, against the reference arm.
    contrasts: Vec<Contrast>,
    /// Routing against the pin to beat, if that could be an arm.
    against_pin: Option<Contrast>,
    /// Each arm with a planner, against the pin to beat and against the user's own model.
    planner_contrasts: Vec<Contrast>,
    /// The number of runs that were cut off before they had a result. Their cost is in what was spent, and in no arm.
    interrupted_runs: u32,
    spent: Cost,
    runs: Vec<RunResult>,
    /// The tasks that could not be graded, each with the reason.
    left_out: BTreeMap<String, String>,
    /// The command that runs plain Codex on the pin, if the pin did as well as routing for no more.
    #[serde(skip)]
    how_to_pin: Option<String>,
}

/// What a comparison set out to do, which its results are read against.
pub struct ComparisonDesign<'a> {
    /// The pair of each pinned arm, the reference arm first.
    pub pinned: &'a [Pair],
    pub planners: &'a [Planner],
    pub host: &'a Pair,
    pub pin_to_beat: Option<&'a Pair>,
    /// How many runs a finished comparison has, without those of tasks that were left out.
    pub planned_runs: usize,
    pub seed: u64,
    /// Whether a judge grades some task.
    pub is_judged: bool,
}

/// Why a comparison stopped before it had made all its runs.
pub enum EarlyEnd {
    /// The budget, of this amount, is spent.
    Budget(Usd),
    /// A signal came, or something failed that should count against no arm.
    Fault(anyhow::Error),
}

/// The date and the summary of the last comparison to finish, which `status` shows.
#[derive(Serialize, Deserialize)]
pub struct LatestComparison {
    pub date: Date,
    pub summary: String,
}

impl ComparisonResults {
    pub fn new(design: &ComparisonDesign<'_>, entries: JournalEntries, early_end: Option<EarlyEnd>) -> Self {
        let ComparisonDesign { pinned, planners, host, pin_to_beat, planned_runs, seed, is_judged } = *design;
        let finished = entries.runs.len() == planned_runs;
        // The arms are listed with the reference arm first, and the routed arm next.
        let mut names: Vec<String> = pinned.iter().map(Pair::to_string).collect();
        names.insert(names.len().min(1), ROUTED.into());
        let planner_arms: Vec<_> = planners.iter().map(|planner| Arm::WithPlanner(planner).to_string()).collect();
        names.extend(planner_arms.clone());
        let planners_rivals: indexmap::IndexSet<_> =
            pin_to_beat.into_iter().chain([host]).map(Pair::to_string).collect();
        let contrast = |arm: &str, against: &str| Contrast::of(arm, against, &entries.runs, finished, seed);
        let routings_rival = pin_to_beat.or(pinned.first());
        let headline = contrast(ROUTED, &routings_rival.map(Pair::to_string).unwrap_or_default());
        let pin_wins = finished
            && headline.cost_ratio.is_some_and(|ratio| ratio.mean >= 1.0)
            && headline.pass_rate_difference.is_some_and(|difference| difference.mean <= 0.0);
        let how_to_pin = match routings_rival {
            Some(pin) if pin_wins => Some(format!("codex -m {} -c model_reasoning_effort={}", pin.model, pin.effort)),
            _ => None,
        };
        Self {
            schema: SCHEMA,
            finished,
            was_stopped_by_a_fault: matches!(early_end, Some(EarlyEnd::Fault(_))),
            stopped: early_end.map(|end| match end {
                EarlyEnd::Budget(budget) => {
                    format!("the budget of {budget} is spent; the same command with a higher --budget goes on")
                }
                EarlyEnd::Fault(error) => {
                    format!("{error:#}; that counts against no arm, and the same command goes on")
                }
            }),
            summary: sentence(
                &headline,
                [ROUTED, &headline.against].map(|name| ArmSummary::of(name, &entries.runs)),
                is_judged,
            ),
            how_to_pin,
            judged: is_judged,
            planned_runs,
            seed,
            price_date: PRICE_DATE,
            cache_conditions: CACHE_CONDITIONS,
            arms: names.iter().map(|name| ArmSummary::of(name, &entries.runs)).collect(),
            contrasts: names[1..].iter().map(|name| contrast(name, &names[0])).collect(),
            against_pin: pin_to_beat.is_some().then_some(headline),
            planner_contrasts: planner_arms
                .iter()
                .flat_map(|arm| planners_rivals.iter().map(|rival| contrast(arm, rival)))
                .collect(),
            reference_arm: names[0].clone(),
            interrupted_runs: entries.interrupted_runs,
            spent: entries.spent(),
            runs: entries.runs,
            left_out: entries.left_out,
        }
    }

    /// Stores the summary as the [`LatestComparison`].
    pub fn keep_as_latest(&self, home: &Home) -> Result<()> {
        let latest = LatestComparison { date: jiff::ZonedDateTime::now().date(), summary: self.summary.clone() };
        files::write_private(&home.latest_comparison(), serde_json::to_vec(&latest)?)
    }

    pub fn document(&self) -> Document {
        let interrupted = match self.interrupted_runs {
            0 => String::new(),
            count => format!(", with {}", counted(count as usize, "interrupted run")),
        };
        let (made, planned) = (self.runs.len(), self.planned_runs);
        let subtitle = format!("{made} of {planned} runs; {} spent at list prices{interrupted}.", self.spent);
        let mut document = Document::new("comparison", subtitle);
        if let Some(why) = &self.stopped {
            document.lead(format!("Stopped: {why}."));
        }
        for (task, why) in &self.left_out {
            document.paragraph(format!("The task {task} was left out: {why}."));
        }
        // A single contrast needs no table, since the closing sentence says it all.
        if self.contrasts.len() > 1 {
            document.heading(format!("Against {}, with 95% intervals", self.reference_arm));
            let row = |contrast: &Contrast| {
                let points =
                    contrast.pass_rate_difference.map(|interval| with_ends(interval.map(|share| share * 100.0), 0));
                row![
                    contrast.arm,
                    contrast.conclusion,
                    known(contrast.cost_ratio.map(|interval| with_ends(interval, 2))),
                    known(points)
                ]
            };
            document.table(
                2,
                row!["Arm", "Finding", "Times the cost", "Points of passes"],
                self.contrasts.iter().map(row),
            );
        }
        let of_planners = self.planner_contrasts.iter().map(|contrast| {
            row![
                contrast.arm,
                contrast.against,
                contrast.conclusion,
                known(contrast.cost_ratio.map(|interval| with_ends(interval, 2)))
            ]
        });
        document.table(3, row!["Planner", "Against", "Finding", "Times the cost"], of_planners);
        let failed: Vec<_> = self
            .runs
            .iter()
            .filter_map(|run| Some(row![run.key.task_name, run.key.arm, run.failure?, known(run.run.as_ref())]))
            .collect();
        if !failed.is_empty() {
            document.heading("Failed runs");
            document.table(4, row!["Task", "Arm", "Failure", "Run"], failed);
            document.paragraph("`route-codex diff RUN` shows a run's change, and `route-codex report RUN` its calls.");
        }
        document.heading("Result");
        document.lead(&self.summary);
        self.add_chart(&mut document);
        if let Some(command) = &self.how_to_pin {
            document.paragraph("The pin did as well for no more. To use it:");
            document.command(command);
        }
        document
    }

    /// Adds a bar for each arm, whose length is the cost of one of its runs.
    fn add_chart(&self, document: &mut Document) {
        let each = |arm: &ArmSummary| arm.cost.per(arm.runs);
        let dollars = |arm: &ArmSummary| each(arm).map_or(0.0, |cost| cost.cost_at_least_usd.approximate());
        let highest = self.arms.iter().map(dollars).fold(f64::MIN_POSITIVE, f64::max);
        let bar = |arm: &ArmSummary| Bar {
            cells: row![arm.name, format!("{} of {}", arm.passed, arm.runs), known(each(arm).map(Cost::compact))],
            share: dollars(arm) / highest,
            colour: colour(arm.name.split('/').next().unwrap_or_default()),
        };
        let passes = if self.judged { "Judged passes" } else { "Passes" };
        document.bars(row!["Arm", passes, "Cost of a run"], self.arms.iter().map(bar).collect());
    }
}

impl LatestComparison {
    /// Reads the stored summary. `None` if there is none, or it cannot be read.
    pub fn read(home: &Home) -> Option<Self> {
        let file = home.latest_comparison();
        if !file.exists() {
            return None;
        }
        let json = files::read(file).or_log("cannot read the latest comparison")?;
        // The file holds only a date and a sentence of ours, so an error that quotes it is safe to log.
        serde_json::from_slice(&json).or_log("cannot parse the latest comparison")
    }
}

/// Says how routing did against a pin: the passes, the cost, and what may be concluded.
fn sentence(contrast: &Contrast, [routed, pinned]: [ArmSummary; 2], is_judged: bool) -> String {
    let Some(ratio) = contrast.cost_ratio else {
        return format!("No task has a cost both routed and on {}, so there is nothing to compare.", contrast.against);
    };
    let noun = if routed.runs == contrast.tasks { "task" } else { "run" };
    let of = if pinned.runs == routed.runs { String::new() } else { format!(" of {}", pinned.runs) };
    let by = if is_judged { ", by a judge" } else { "" };
    let passes = format!(
        "Routing passed {} of {}, and {} {}{of}{by}.",
        routed.passed,
        counted(routed.runs, noun),
        contrast.against,
        pinned.passed
    );
    let cost = format!("It cost {:.2} times as much (95% interval {:.2} to {:.2}).", ratio.mean, ratio.low, ratio.high);
    match contrast.conclusion {
        Conclusion::Saving => format!("{passes} {cost} That is a saving of {}.", percent(Some(1.0 - ratio.mean))),
        Conclusion::Loss => format!("{passes} {cost} That is a loss."),
        Conclusion::Inconclusive if contrast.tasks < LEAST_TASKS => {
            format!("{passes} That is too few to conclude anything.")
        }
        Conclusion::Inconclusive => format!("{passes} {cost} That shows no saving: {}.", contrast.why),
    }
}

/// Formats an interval, as in `0.52 (0.40 to 0.71)`.
fn with_ends(Interval { mean, low, high }: Interval, decimals: usize) -> String {
    format!("{mean:.decimals$} ({low:.decimals$} to {high:.decimals$})")
}
