//! Holds what others have measured with Codex as the agent. It has aggregates only, and none of it is our own
//! measurement.
//!
//! The results are from two suites, whose sources are in [`CREDIT`]. *Hard* counts the tasks solved out of
//! [`HARD_TASKS`], and *Index* gives a score.

use jiff::civil::{Date, date};
use serde::Serialize;

use crate::terms::{Effort, Family, Pair, names_model};

/// The day on which the results were read from their sources.
pub const READ_ON: Date = date(2026, 12, 26);
/// The sources of the two suites, which are shown wherever their results are.
pub const CREDIT: &str = "Hard: tasks solved in VulcanBench Frontier v4 (morganlinton/VulcanBench), one run each. \
    Index: Artificial Analysis Coding Agent Index, as a third party recorded it on 2026-11-26.";
/// The number of tasks in the Hard suite.
const HARD_TASKS: u32 = 23;

/// The efforts at which the models were measured.
const EFFORTS: [Effort; 5] = [Effort::Low, Effort::Medium, Effort::High, Effort::Xhigh, Effort::Max];

/// One model's published results on the two suites, each in the order of [`EFFORTS`].
struct MeasuredModel {
    name: &'static str,
    /// The dollars for a million input tokens when the model was measured. The other rates keep nearly the same
    /// proportion to this on all four models.
    input_price: f64,
    /// The tasks solved in the Hard suite, and the dollars for a task.
    hard: [(u32, f64); 5],
    /// The score on the Index, and the dollars for a task, where they are published.
    index: [Option<(f64, f64)>; 5],
}

const MODELS: [MeasuredModel; 4] = [
    MeasuredModel {
        name: "gpt-6-luna",
        input_price: 0.1,
        hard: [(0, 0.028), (0, 0.010), (2, 0.052), (11, 0.160), (12, 0.098)],
        index: [None, None, None, None, Some((25.9, 0.19))],
    },
    MeasuredModel {
        name: "gpt-6.1-terra",
        input_price: 1.0,
        hard: [(13, 0.114), (12, 0.139), (15, 0.128), (16, 0.241), (23, 0.356)],
        index: [None, None, None, None, Some((48.6, 1.53))],
    },
    MeasuredModel {
        name: "gpt-6.2-sol",
        input_price: 2.0,
        hard: [(23, 0.233), (23, 0.325), (23, 0.407), (23, 0.459), (23, 0.549)],
        index: [Some((37.2, 0.33)), Some((45.4, 0.57)), Some((47.5, 0.76)), Some((49.8, 0.90)), Some((48.6, 1.22))],
    },
    MeasuredModel {
        name: "gpt-6.2-astra",
        input_price: 8.0,
        hard: [(23, 0.521), (23, 0.666), (23, 0.997), (23, 1.300), (23, 2.416)],
        index: [Some((35.6, 0.70)), Some((49.1, 1.20)), Some((52.3, 2.37)), Some((53.1, 3.20)), Some((53.5, 5.12))],
    },
];

/// The [`pin_to_beat`], as a user would type it.
pub const PIN_TO_BEAT: &str = "sol/low";

/// The pair that routing has to do better than. With no routing at all, it matches Codex's default on both suites for
/// under half the cost.
pub fn pin_to_beat() -> Pair {
    Pair::new("sol", Effort::Low)
}

/// A pair's published scores, which stand beside its estimated cost because we do not estimate quality.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PublishedQuality {
    /// The model that the scores were measured on.
    pub measured_on: &'static str,
    /// Whether the scores are of another model in the family of the one asked about. Tables mark such scores with `*`.
    pub is_neighbour: bool,
    pub hard_tasks_solved: u32,
    pub hard_tasks: u32,
    /// The score on the Index, if one is published.
    pub index: Option<f64>,
}

impl PublishedQuality {
    /// The scores of the measured model in the pair's family, at the pair's effort. `None` if either was not measured.
    pub fn of(pair: &Pair) -> Option<Self> {
        let model = nearest_model(pair)?;
        let effort = effort_column(pair)?;
        Some(Self {
            measured_on: model.name,
            is_neighbour: !names_model(&pair.model, model.name),
            hard_tasks_solved: model.hard[effort].0,
            hard_tasks: HARD_TASKS,
            index: model.index[effort].map(|(score, _)| score),
        })
    }

    /// The cells of a table's columns Hard and Index.
    pub fn cells(quality: Option<Self>) -> [String; 2] {
        let Some(quality) = quality else { return ["-".into(), "-".into()] };
        let mark = if quality.is_neighbour { "*" } else { "" };
        [
            format!("{}/{}{mark}", quality.hard_tasks_solved, quality.hard_tasks),
            quality.index.map_or("-".into(), |score| format!("{score:.1}{mark}")),
        ]
    }

    /// The note under a table of these scores: their sources, and what its marks mean.
    pub fn legend(shown: impl IntoIterator<Item = Self>) -> String {
        let neighbours = shown.into_iter().filter(|quality| quality.is_neighbour);
        let models: std::collections::BTreeSet<_> = neighbours.map(|quality| quality.measured_on).collect();
        let mut legend = format!("{CREDIT} Read on {READ_ON}. A dash: none is published.");
        if !models.is_empty() {
            legend += &format!(" * Of a neighbouring model: {}.", Vec::from_iter(models).join(", "));
        }
        legend
    }
}

/// The least and the most by which a task's tokens may grow when it moves between pairs: from no change at all,
/// to what either suite shows. A model or an effort that was not measured could be like any that was.
pub fn token_growth(from: &Pair, to: &Pair) -> (f64, f64) {
    let (mut least, mut most) = (1.0_f64, 1.0_f64);
    if from == to {
        return (least, most);
    }
    for before in tokens_for_a_task(from) {
        for after in tokens_for_a_task(to) {
            for growth in before.iter().zip(after).filter_map(|(before, after)| Some(after? / (*before)?)) {
                least = least.min(growth);
                most = most.max(growth);
            }
        }
    }
    (least, most)
}

/// The relative tokens that a task takes on each suite, for each measured pair that this one could be like. They are
/// reckoned as a task's dollars over the model's input price.
fn tokens_for_a_task(pair: &Pair) -> Vec<[Option<f64>; 2]> {
    let models = nearest_model(pair).map_or(&MODELS[..], std::slice::from_ref);
    let efforts = effort_column(pair).map_or(0..EFFORTS.len(), |effort| effort..effort + 1);
    let tokens = |model: &MeasuredModel, effort: usize| {
        let dollars = [Some(model.hard[effort].1), model.index[effort].map(|(_, dollars)| dollars)];
        dollars.map(|dollars| Some(dollars? / model.input_price))
    };
    models.iter().flat_map(|model| efforts.clone().map(move |effort| tokens(model, effort))).collect()
}

/// The measured model of the pair's family.
fn nearest_model(pair: &Pair) -> Option<&'static MeasuredModel> {
    MODELS.iter().find(|model| Family::of(model.name) == pair.family())
}

fn effort_column(pair: &Pair) -> Option<usize> {
    EFFORTS.iter().position(|effort| *effort == pair.effort)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pin_to_beat_is_the_pair_that_its_name_stands_for() {
        assert_eq!(Pair::typed(PIN_TO_BEAT).unwrap(), pin_to_beat());
    }

    #[test]
    fn tokens_grow_with_effort_and_differ_by_model() {
        for (from, to, expected) in [
            ("sol/low", "sol/low", "1.00 1.00"),
            ("sol/low", "sol/high", "1.00 2.30"),
            ("sol/high", "sol/low", "0.43 1.00"),
            ("astra/low", "sol/low", "1.00 1.89"),
            ("gpt-5.5/low", "sol/low", "0.42 1.89"),
        ] {
            let (least, most) = token_growth(&Pair::typed(from).unwrap(), &Pair::typed(to).unwrap());
            assert_eq!(format!("{least:.2} {most:.2}"), expected, "{from} to {to}");
        }
    }

    #[test]
    fn a_neighbours_result_is_marked_and_a_missing_one_is_not_made_up() {
        let cells = |pair| PublishedQuality::cells(PublishedQuality::of(&Pair::typed(pair).unwrap()));
        assert_eq!(cells("gpt-6.3-astra/low"), ["23/23*", "35.6*"]);
        assert_eq!(cells("gpt-6-luna/medium"), ["0/23", "-"]);
        assert_eq!(cells("gpt-5.5/low"), ["-", "-"]);
    }
}
