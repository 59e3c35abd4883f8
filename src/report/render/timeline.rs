//! Works out the geometry of a run's chart on the HTML page, on an SVG canvas of 1000 by 300.

use indexmap::IndexSet;

use super::call_table::shown_calls;
use super::chart;
use crate::history::run::RunReport;
use crate::ledger::lines::words;
use crate::ledger::records::CallRecord;
use crate::ledger::sum::Sum;
use crate::terms::{Step, Usd, Verdict};

/// Where the panels begin, to the right of the scale's labels. `page.html` has some of these positions too.
const LEFT: f64 = 70.0;
const WIDTH: f64 = 928.0;
const TOKENS_TOP: f64 = 40.0;
const TOKENS_BOTTOM: f64 = 185.0;
const COST_TOP: f64 = 210.0;
const COST_BOTTOM: f64 = 290.0;

/// The chart of one run. Its upper panel has a bar for each call's input tokens, and its lower panel a line for the
/// cost so far.
#[derive(Default)]
pub struct Timeline {
    /// Each model's colour and name.
    pub legend: IndexSet<(String, String)>,
    /// The `y` and the label of each horizontal grid line.
    pub scale: Vec<(f64, String)>,
    pub bars: Vec<CallBar>,
    /// The `x` and the word of each verdict's mark. There is one at the end of each task, and a FAIL before each
    /// correction.
    pub verdicts: Vec<(f64, String)>,
    /// The line of the cost so far, as the `points` of an SVG polyline.
    pub cost_line: String,
}

/// One call's bar in a [`Timeline`].
pub struct CallBar {
    pub x: f64,
    pub width: f64,
    pub top: f64,
    /// The height of the upper part, for the input that did not come from the cache.
    pub fresh: f64,
    /// The height of the lower part, for the input that came from the cache.
    pub cached: f64,
    pub colour: String,
    /// The bar's tooltip.
    pub title: String,
    /// The word under the bar, for the judge or a correction where there is room. It is otherwise empty.
    pub label: &'static str,
}

impl Timeline {
    pub fn of(report: &RunReport) -> Self {
        let call_count: usize = report.tasks.iter().map(|task| shown_calls(task).len()).sum();
        let slot = WIDTH / call_count.max(1) as f64;
        let most_tokens = report.calls().filter_map(|call| call.usage.input_tokens).max().unwrap_or(0).max(1);
        let total = report.cost.cost_at_least_usd;
        let cost_y = |spent: Usd| {
            COST_BOTTOM - (COST_BOTTOM - COST_TOP) * spent.approximate() / total.approximate().max(f64::MIN_POSITIVE)
        };
        let scale = vec![
            (TOKENS_TOP, most_tokens.to_string()),
            (TOKENS_BOTTOM, "0".into()),
            (COST_TOP, total.to_string()),
            (COST_BOTTOM, "$0".into()),
        ];
        let mut timeline = Self { scale, cost_line: format!("{LEFT},{COST_BOTTOM}"), ..Self::default() };
        let mut x = LEFT;
        let mut spent_by_task_end = Usd::ZERO;
        for task in &report.tasks {
            let calls = shown_calls(task);
            let mut spent = spent_by_task_end;
            spent_by_task_end += task.cost.cost_at_least_usd;
            for (index, call) in calls.iter().enumerate() {
                let model = words::known(call.record.model.as_ref());
                let colour = chart::colour(&model);
                timeline.legend.insert((colour.clone(), model));
                timeline.bars.push(CallBar::new(&call.record, colour, x, slot, most_tokens));
                x += slot;
                spent += call.entries().collect::<Sum>().cost.cost_at_least_usd;
                match calls.get(index + 1) {
                    Some(next) if next.record.step == Step::Correction && call.record.step != Step::Correction => {
                        timeline.verdicts.push((x, Verdict::Fail.to_string()));
                    }
                    Some(_) => {}
                    None => {
                        // The task's last point also takes in the costs that have no bar.
                        spent = spent_by_task_end;
                        timeline.verdicts.push((x, task.record.verdict.to_string()));
                    }
                }
                timeline.cost_line += &format!(" {x:.1},{:.1}", cost_y(spent));
            }
        }
        timeline
    }
}

impl CallBar {
    /// Centres a call's bar in the slot that begins at `left`. An input of `most_tokens` fills the panel's height.
    fn new(call: &CallRecord, colour: String, left: f64, slot: f64, most_tokens: u64) -> Self {
        let height =
            |tokens: Option<u64>| (TOKENS_BOTTOM - TOKENS_TOP) * tokens.unwrap_or(0) as f64 / most_tokens as f64;
        let whole = height(call.usage.input_tokens).max(2.0);
        let cached = height(call.usage.cached_tokens);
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
        Self {
            x: left + (slot - width) / 2.0,
            width,
            top: TOKENS_BOTTOM - whole,
            fresh: (whole - cached).max(0.0),
            cached,
            colour,
            title,
            label,
        }
    }
}
