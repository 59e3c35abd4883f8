//! What one answer from Jev comes to: a pair or a reason to fall back, a record, and news of Jev's health.

use std::collections::{BTreeMap, BTreeSet};

use crate::jev::Consultation;
use crate::jev::client::JevError;
use crate::jev::question::QUESTION_VERSION;
use crate::jev::route::Reach;
use crate::ledger::records::{Competence, JevRecord, QuestionAuthor};
use crate::terms::prices::Prices;
use crate::terms::protocol::State;
use crate::terms::{Pair, Reason};

/// After this many timeouts in a row, Jev counts as unreachable for the rest of the task.
const TIMEOUTS_UNTIL_DOWN: u8 = 3;

/// Whose question Jev is put: ours if we ask it directly, and otherwise the decider service's.
pub fn question_author(reach: Reach) -> QuestionAuthor {
    match reach {
        Reach::Directly(_) => QuestionAuthor::Ours(QUESTION_VERSION),
        Reach::ThroughService => QuestionAuthor::ByService,
    }
}

/// Jev's choice, or the reason why it cannot be followed. This is the one place to add a new reason for not following
/// an answer.
pub fn choice(consultation: &Consultation, state: &State, floor: f64) -> Result<Pair, Reason> {
    match &consultation.advice {
        Ok(_) if model_confidence(consultation, state).is_some_and(|confidence| confidence < floor) => {
            Err(Reason::LowConfidence)
        }
        Ok(advice) => Ok(advice.choice.clone()),
        Err(JevError::KeyMissing(_)) => Err(Reason::NoKey),
        Err(JevError::KeyRefused(_)) => Err(Reason::KeyRefused),
        Err(JevError::Timeout) => Err(Reason::Timeout),
        Err(JevError::Malformed) => Err(Reason::Malformed),
        Err(JevError::OtherVersion) => Err(Reason::VersionMismatch),
        Err(_) => Err(Reason::Transport),
    }
}

/// The confidence that is held against the floor. The floor was set for our own question, so a decider service's answer
/// has none.
fn model_confidence(consultation: &Consultation, state: &State) -> Option<f64> {
    let Reach::Directly(_) = consultation.reach else { return None };
    let advice = consultation.advice.as_ref().ok()?;
    let offered: Vec<Pair> = state.branches.keys().filter_map(|id| id.clone().try_into().ok()).collect();
    confidence_in_model(&advice.choice, &offered, advice.probabilities.as_ref(), advice.confidence)
}

/// Fills in the record of a question with what came of it.
pub(super) fn describe(
    record: &mut JevRecord,
    consultation: &Consultation,
    state: &State,
    floor: f64,
    prices: &Prices,
) {
    record.resolved_version.clone_from(&consultation.resolved_version);
    record.input_tokens = consultation.usage.input_tokens;
    record.output_tokens = consultation.usage.output_tokens;
    record.cost_usd = consultation.cost(prices);
    record.latency_ms = Some(consultation.latency.as_millis() as u64);
    record.failure = choice(consultation, state, floor).err();
    record.model_confidence = model_confidence(consultation, state);
    match &consultation.advice {
        Err(error) => record.http_status = error.http_status(),
        Ok(advice) => {
            record.choice = Some(advice.choice.clone());
            record.probabilities.clone_from(&advice.probabilities);
            record.confidence = advice.confidence;
            record.needs_change = advice.needs_change;
            record.assessment = advice.assessment.map(|rated| {
                let stretch = state.visible_conversation.iter().skip(state.assessment_from.unwrap_or(0));
                let mut pairs: Vec<Pair> =
                    stretch.filter_map(|round| round.branch_id.clone()?.try_into().ok()).collect();
                pairs.sort();
                pairs.dedup();
                // A stretch that starts at the first round shown may have begun before it.
                let is_cut_off = state.history_partial && state.assessment_from == Some(0);
                Competence { score: rated.score, partial: rated.partial || is_cut_off, pairs }
            });
        }
    }
}

/// Whether Jev is worth asking in one task. Once it is down, the task's calls stop waiting for it.
#[derive(Default)]
pub(super) struct JevHealth {
    timeouts_in_a_row: u8,
    is_down: bool,
}

impl JevHealth {
    /// Takes in how a question fared, and gives that back. The timeout that shows Jev to be down is given back as a
    /// failure of transport, so that the user is told.
    pub fn note(&mut self, choice: Result<Pair, Reason>) -> Result<Pair, Reason> {
        if self.is_down {
            return choice;
        }
        self.timeouts_in_a_row = if choice == Err(Reason::Timeout) { self.timeouts_in_a_row + 1 } else { 0 };
        self.is_down = choice == Err(Reason::Transport) || self.timeouts_in_a_row == TIMEOUTS_UNTIL_DOWN;
        if self.is_down { Err(Reason::Transport) } else { choice }
    }

    pub fn is_down(&self) -> bool {
        self.is_down
    }
}

/// How sure Jev is of the chosen model, whichever of its efforts the vote fell on.
///
/// Jev's `own` figure falls when one model's efforts share the vote. So we use `(P − 1/m) / (1 − 1/m)`, where P is the
/// summed probability of the chosen model and m the number of models. With one model, or no probabilities, Jev's figure
/// is used. With neither, the result is `None`, and the choice stands.
fn confidence_in_model(
    chosen: &Pair,
    offered: &[Pair],
    probabilities: Option<&BTreeMap<Pair, f64>>,
    own: Option<f64>,
) -> Option<f64> {
    let models = offered.iter().map(|pair| &pair.model).collect::<BTreeSet<_>>().len();
    let (Some(probabilities), 2..) = (probabilities, models) else { return own };
    let share: f64 = probabilities.iter().filter(|(pair, _)| pair.model == chosen.model).map(|(_, p)| p).sum();
    let chance = 1.0 / models as f64;
    let confidence = ((share - chance) / (1.0 - chance)).clamp(0.0, 1.0);
    // Rounded, so that a figure exactly at the floor is not put under it by binary arithmetic.
    Some((confidence * 1e6).round() / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn confidence(votes: &[(&str, f64)], own: Option<f64>) -> Option<f64> {
        let votes: Vec<_> = votes.iter().map(|(pair, p)| (Pair::typed(pair).unwrap(), *p)).collect();
        let offered: Vec<_> = votes.iter().map(|(pair, _)| pair.clone()).collect();
        confidence_in_model(&offered[0], &offered, Some(&votes.into_iter().collect()), own)
    }

    #[test]
    fn a_vote_split_between_efforts_is_no_doubt_about_the_model() {
        let split = [("luna/low", 0.33), ("luna/medium", 0.32), ("luna/high", 0.30), ("sol/high", 0.05)];
        assert_eq!(confidence(&split, Some(0.1)), Some(0.9));
        assert_eq!(confidence(&[("luna/low", 0.65), ("sol/high", 0.35)], None), Some(0.3));
    }

    #[test]
    fn with_one_model_or_no_probabilities_jevs_figure_is_used() {
        assert_eq!(confidence(&[("sol/low", 0.6), ("sol/high", 0.4)], Some(0.2)), Some(0.2));
        let offered = ["luna/low", "sol/high"].map(|text| Pair::typed(text).unwrap());
        assert_eq!(confidence_in_model(&offered[0], &offered, None, Some(0.7)), Some(0.7));
        assert_eq!(confidence_in_model(&offered[0], &offered, None, None), None);
    }
}
