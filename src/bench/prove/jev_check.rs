//! This check shows where Jev sends the bundled situations. It informs the user, and has no part in the proof's
//! standing.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use strum::IntoEnumIterator;

use super::situations::{self, Difficulty, LabelledSituation};
use crate::conversation::advice;
use crate::jev::Adviser;
use crate::platform::console::ProgressDisplay;
use crate::platform::text::counted;
use crate::report::render::document::{Document, Figure};
use crate::routing::menu::Menu;
use crate::row;
use crate::terms::prices::Prices;
use crate::terms::{Cost, Family, Pair, Usd};

/// The number of failures in a row at which the check gives up on Jev.
const MOST_FAILURES_IN_A_ROW: u32 = 3;
/// The tokens that the estimate allows for a question: more than the longest situation takes, with the question and its
/// options.
const TOKENS_IN_A_QUESTION: u64 = 1_500;

/// The bundled situations, ready to be put to Jev.
pub struct SituationQuestions<'a> {
    adviser: &'a Adviser,
    menu: &'a Menu,
    confidence_floor: f64,
    situations: Vec<LabelledSituation>,
}

/// The result of the look at Jev's choices, or the reason why there was none.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum JevCheck {
    LeftOut { why: &'static str },
    Asked(JevTally),
}

/// Jev's answers to the situations, and how they compare with the labels.
#[derive(Default, Serialize)]
pub struct JevTally {
    /// The version of our question to Jev. `None` if a decider service asked its own, which has no confidence floor.
    question_version: Option<u32>,
    /// The number of situations that there were to ask about.
    situations: usize,
    /// How many answers went to the label's family. A question that Jev failed to answer counts neither way.
    agreed: usize,
    /// How many of the answered situations are labelled hard.
    hard: usize,
    /// How many hard situations went to Luna. `None` where Luna is not on offer.
    hard_to_luna: Option<usize>,
    last_failure: Option<String>,
    #[serde(flatten)]
    cost: Cost,
    answers: Vec<SituationAnswer>,
}

/// Where one situation would have been routed, beside where its label says that it should be.
#[derive(Serialize)]
struct SituationAnswer {
    situation: String,
    label: Difficulty,
    /// The pair that the label stands for, among those on offer.
    expected: Pair,
    /// The pair that a call would have run on.
    routed: Pair,
    /// Whether Jev was less sure than the floor, in which case `routed` is the baseline.
    low_confidence: bool,
}

impl<'a> SituationQuestions<'a> {
    /// Prepares the questions. The inner error says why there is nothing to ask, and the outer that the bundled file is
    /// unreadable.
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

    /// Roughly what all the questions cost. `None` for a decider service, and for a version of Jev with no price.
    pub fn rough_cost(&self, prices: &Prices) -> Option<Usd> {
        self.adviser.rough_cost(TOKENS_IN_A_QUESTION * self.count() as u64, prices)
    }

    /// Asks about each situation in turn. It stops at a failure that will last, or after too many in a row.
    pub async fn ask(&self, prices: &Prices) -> JevTally {
        let progress = ProgressDisplay::steps(self.count());
        progress.show("asking Jev about the bundled situations");
        let question_version = advice::question_author(self.adviser.reach).our_version();
        let mut tally = JevTally { question_version, situations: self.count(), ..JevTally::default() };
        let mut failures_in_a_row = 0;
        for situation in &self.situations {
            let state = situation.state(self.menu);
            let consultation = self.adviser.consult(&state).await;
            progress.advance();
            tally.cost += consultation.cost(prices).into();
            if let Err(error) = &consultation.advice {
                tally.last_failure = Some(error.to_string());
                failures_in_a_row += 1;
                if failures_in_a_row == MOST_FAILURES_IN_A_ROW || !error.may_be_temporary() {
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

impl JevTally {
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
        let mut figures =
            vec![Figure::new("agreement", format!("{} of {answered}", self.agreed), "went to the label's family")];
        if let Some(to_luna) = self.hard_to_luna
            && self.hard > 0
        {
            figures.push(Figure::new(
                "hard work to Luna",
                format!("{to_luna} of {}", self.hard),
                "the mistake that costs most",
            ));
        }
        if self.question_version.is_some() {
            figures.push(Figure::new("low confidence", format!("{unsure} of {answered}"), "went to the baseline"));
        }
        figures.push(Figure::new("cost", self.cost, "for these questions"));
        document.figures(figures);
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

impl SituationAnswer {
    /// Compares the routed pair with the label's by family, since the labels say nothing of effort.
    fn against_label(&self) -> Ordering {
        self.routed.family().cmp(&self.expected.family())
    }
}
