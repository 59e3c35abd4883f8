//! What one answer from Jev comes to: a choice and a record.

use crate::jev::Consultation;
use crate::jev::client::JevError;
use crate::jev::question::QUESTION_VERSION;
use crate::jev::route::Reach;
use crate::ledger::records::{Competence, JevRecord, QuestionAsked};
use crate::routing::confidence;
use crate::terms::prices::Prices;
use crate::terms::protocol::State;
use crate::terms::{Pair, Reason};

pub fn question_asked(reach: Reach) -> QuestionAsked {
    match reach {
        Reach::Directly(_) => QuestionAsked::Ours(QUESTION_VERSION),
        Reach::ThroughService => QuestionAsked::ByService,
    }
}

/// Jev's choice, or why it cannot be followed.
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

/// What is held against the floor, which is a part of our own question.
fn model_confidence(consultation: &Consultation, state: &State) -> Option<f64> {
    let Reach::Directly(_) = consultation.reach else { return None };
    let advice = consultation.advice.as_ref().ok()?;
    let offered: Vec<Pair> = state.branches.keys().filter_map(|id| id.clone().try_into().ok()).collect();
    confidence::in_model(&advice.choice, &offered, advice.probabilities.as_ref(), advice.confidence)
}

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
                let cut = state.history_partial && state.assessment_from == Some(0);
                Competence { score: rated.score, partial: rated.partial || cut, pairs }
            });
        }
    }
}
