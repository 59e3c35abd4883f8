//! The geometry of a run's chart, on a canvas of 1000 by 300.

use indexmap::IndexSet;

use super::chart;
use crate::history::run::{CallReport, Report, TaskReport};
use crate::ledger::lines::words;
use crate::ledger::sum::Sum;
use crate::terms::{CallKind, Step, Usd, Verdict};

const LEFT: f64 = 70.0;
const WIDTH: f64 = 928.0;
/// The top and the bottom of each panel.
const TOKENS: (f64, f64) = (40.0, 185.0);
const COST: (f64, f64) = (210.0, 290.0);

#[derive(Default)]
pub struct Timeline {
    /// Each model's colour and name.
    pub legend: IndexSet<(String, String)>,
    pub scale: Vec<(f64, String)>,
    pub bars: Vec<CallBar>,
    pub verdicts: Vec<(f64, String)>,
    pub cost_line: String,
}

pub struct CallBar {
    pub x: f64,
    pub width: f64,
    pub top: f64,
    /// The heights of its two parts.
    pub fresh: f64,
    pub cached: f64,
    pub colour: String,
    pub title: String,
    /// Written under it, where there is room.
    pub label: &'static str,
}

/// A prewarm generates nothing, and would only be noise among the calls.
pub fn shown_calls(task: &TaskReport) -> Vec<&CallReport> {
    task.calls.iter().filter(|call| call.record.kind != CallKind::Prewarm).collect()
}

impl Timeline {
    pub fn of(report: &Report) -> Self {
        let slot = WIDTH / report.tasks.iter().map(|task| shown_calls(task).len()).sum::<usize>().max(1) as f64;
        let most_tokens = report.calls().filter_map(|call| call.usage.input_tokens).max().unwrap_or(0).max(1);
        let height = |tokens: Option<u64>| (TOKENS.1 - TOKENS.0) * tokens.unwrap_or(0) as f64 / most_tokens as f64;
        let total = report.cost.cost_at_least_usd;
        let level =
            |spent: Usd| COST.1 - (COST.1 - COST.0) * spent.approximate() / total.approximate().max(f64::MIN_POSITIVE);
        let scale = [
            (TOKENS.0, most_tokens.to_string()),
            (TOKENS.1, "0".into()),
            (COST.0, total.to_string()),
            (COST.1, "$0".into()),
        ];
        let mut chart = Self { scale: scale.into(), cost_line: format!("{LEFT},{}", COST.1), ..Self::default() };
        let mut x = LEFT;
        let mut before_task = Usd::ZERO;
        for task in &report.tasks {
            let calls = shown_calls(task);
            let mut spent = before_task;
            before_task += task.cost.cost_at_least_usd;
            for (index, report) in calls.iter().enumerate() {
                let call = &report.record;
                let model = words::known(call.model.as_ref());
                let colour = chart::colour(&model);
                let (whole, cached) = (height(call.usage.input_tokens).max(2.0), height(call.usage.cached_tokens));
                let width = (slot * 0.8).min(64.0);
                let title = format!(
                    "{} on {}: {} cached, {}",
                    call.step,
                    words::known(call.pair()),
                    words::percent(words::cache_hit(call)),
                    words::known(call.cost_usd)
                );
                let label = match call.step {
                    Step::Verification if slot > 40.0 => "judge",
                    Step::Correction if slot > 60.0 => "correction",
                    _ => "",
                };
                let bar = CallBar {
                    x: x + (slot - width) / 2.0,
                    width,
                    top: TOKENS.1 - whole,
                    fresh: (whole - cached).max(0.0),
                    cached,
                    colour,
                    title,
                    label,
                };
                chart.legend.insert((bar.colour.clone(), model));
                chart.bars.push(bar);

                x += slot;
                spent += report.entries().collect::<Sum>().cost.cost_at_least_usd;
                match calls.get(index + 1) {
                    Some(next) if next.record.step == Step::Correction && call.step != Step::Correction => {
                        chart.verdicts.push((x, Verdict::Fail.to_string()))
                    }
                    Some(_) => {}
                    None => {
                        spent = before_task;
                        chart.verdicts.push((x, task.record.verdict.to_string()));
                    }
                }
                chart.cost_line += &format!(" {x:.1},{:.1}", level(spent));
            }
        }
        chart
    }
}
