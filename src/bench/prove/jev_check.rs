//! Where Jev sends the bundled situations. It informs the user, and has no part in the proof's standing.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use strum::IntoEnumIterator;

use super::situations::{self, Difficulty, Sample};
use crate::conversation::advice;
use crate::jev::Adviser;
use crate::platform::console::ProgressDisplay;
use crate::platform::text::counted;
use crate::report::render::document::{Document, Figure};
use crate::routing::menu::Menu;
use crate::row;
use crate::terms::prices::Prices;
use crate::terms::{Cost, Family, Pair, Usd};

const MOST_FAILURES_IN_A_ROW: u32 = 3;
/// More than the longest situation takes, with the question and its options.
const TOKENS_IN_A_QUESTION: u64 = 1_500;

pub struct SituationQuestions<'a> {
    adviser: &'a Adviser,
    menu: &'a Menu,
    confidence_floor: f64,
    situations: Vec<Sample>,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum JevCheck {
    LeftOut { why: &'static str },
    Asked(Tally),
}

#[derive(Default, Serialize)]
pub struct Tally {
    /// Absent if a decider service asked its own question, which has no floor.
    question_version: Option<u32>,
    situations: usize,
    /// Of the answers. A question that Jev failed to answer counts neither way.
    agreed: usize,
    hard: usize,
    /// How many hard situations went to Luna. `None` where Luna is not on offer.
    hard_to_luna: Option<usize>,
    last_failure: Option<String>,
    #[serde(flatten)]
    cost: Cost,
    answers: Vec<SituationAnswer>,
}

#[derive(Serialize)]
struct SituationAnswer {
    situation: String,
    label: Difficulty,
    expected: Pair,
    /// What a call would have run on.
    routed: Pair,
    /// Jev was less sure than the floor, so that is the baseline.
    low_confidence: bool,
}

impl SituationAnswer {
    /// Compares the routed pair with the label's by family, since the labels say nothing of effort.
    fn against_label(&self) -> Ordering {
        self.routed.family().cmp(&self.expected.family())
    }
}

impl<'a> SituationQuestions<'a> {
    /// The inner error says why there is nothing to ask.
    pub fn new(adviser: Option<&'a Adviser>, menu: &'a Menu, floor: f64) -> Result<Result<Self, &'static str>> {
        let families: BTreeSet<Family> = menu.offered.iter().filter_map(Pair::family).collect();
        Ok(match adviser {
            None => Err("there is no key for Jev; run `route-codex setup`"),
            Some(_) if families.len() < 2 => {
                Err("the labels choose between model families, and fewer than two are on offer")
            }
            Some(adviser) => Ok(Self {
                adviser,
                menu,
                confidence_floor: floor,
                situations: situations::bundled(menu.planner.is_some())?,
            }),
        })
    }

    pub fn count(&self) -> usize {
        self.situations.len()
    }

    /// Unknown for a decider service, and for a version with no price.
    pub fn rough_cost(&self, prices: &Prices) -> Option<Usd> {
        self.adviser.rough_cost(TOKENS_IN_A_QUESTION * self.count() as u64, prices)
    }

    pub async fn ask(&self, prices: &Prices) -> Tally {
        let progress = ProgressDisplay::steps(self.count());
        progress.show("asking Jev about the bundled situations");
        let question_version = advice::question_asked(self.adviser.reach).our_version();
        let mut tally = Tally { question_version, situations: self.count(), ..Tally::default() };
        let mut failures_in_a_row = 0;
        for situation in &self.situations {
            let state = situation.state(self.menu);
            let consultation = self.adviser.consult(&state).await;
            progress.advance();
            tally.cost += consultation.cost(prices).into();
            if let Err(error) = &consultation.advice {
                tally.last_failure = Some(error.to_string());
                failures_in_a_row += 1;
                if failures_in_a_row == MOST_FAILURES_IN_A_ROW || !error.may_pass() {
                    break;
                }
                continue;
            }
            failures_in_a_row = 0;
            let choice = advice::choice(&consultation, &state, self.confidence_floor).ok();
            tally.answers.push(SituationAnswer {
                situation: situation.name.clone(),
                label: situation.label,
                expected: situation.label.pair_among(&self.menu.offered).unwrap_or(&self.menu.baseline).clone(),
                low_confidence: choice.is_none(),
                routed: choice.unwrap_or_else(|| self.menu.baseline.clone()),
            });
        }
        let is_luna = |pair: &Pair| pair.family() == Some(Family::Luna);
        tally.agreed = tally.count(|answer| answer.against_label().is_eq());
        tally.hard = tally.count(|answer| answer.label == Difficulty::Hard);
        if self.menu.offered.iter().any(is_luna) {
            tally.hard_to_luna =
                Some(tally.count(|answer| answer.label == Difficulty::Hard && is_luna(&answer.routed)));
        }
        tally
    }
}

impl JevCheck {
    pub fn add_to(&self, document: &mut Document) {
        document.heading("Jev, on model-labelled situations");
        match self {
            Self::LeftOut { why } => document.paragraph(format!("Left out: {why}.")),
            Self::Asked(tally) => tally.add_to(document),
        }
    }
}

impl Tally {
    fn count(&self, wanted: impl Fn(&SituationAnswer) -> bool) -> usize {
        self.answers.iter().filter(|answer| wanted(answer)).count()
    }

    fn add_to(&self, document: &mut Document) {
        let answered = self.answers.len();
        if let Some(failure) = &self.last_failure {
            let all = counted(self.situations, "question");
            document.paragraph(format!("Jev answered {answered} of {all}. The last failure: {failure}"));
        }
        if answered == 0 {
            return;
        }
        if self.question_version.is_none() {
            document.paragraph("A decider service asked its own question, with no confidence floor.");
        }
        let unsure = self.count(|answer| answer.low_confidence);
        let to_luna = self.hard_to_luna.filter(|_| self.hard > 0).map(|count| format!("{count} of {}", self.hard));
        let figures = [
            Some(Figure::new("agreement", format!("{} of {answered}", self.agreed), "went to the label's family")),
            to_luna.map(|share| Figure::new("hard work to Luna", share, "the mistake that costs most")),
            self.question_version
                .map(|_| Figure::new("low confidence", format!("{unsure} of {answered}"), "went to the baseline")),
            Some(Figure::new("cost", self.cost, "for these questions")),
        ];
        document.figures(figures.into_iter().flatten());
        let by_label = Difficulty::iter().map(|label| {
            let count = |side| self.count(|answer| answer.label == label && answer.against_label() == side);
            row![label, count(Ordering::Less), count(Ordering::Equal), count(Ordering::Greater)]
        });
        document.table(1, row!["Label", "Went cheaper", "Agreed", "Went dearer"], by_label);
        let too_cheap = self.answers.iter().filter(|answer| answer.against_label().is_lt());
        let too_cheap = too_cheap.map(|answer| row![answer.situation, answer.label, answer.routed]);
        document.table(3, row!["Went cheaper", "Label", "To"], too_cheap);
        document.paragraph("The labels are a model's opinion, not outcomes. This check changes nothing about routing.");
    }
}
