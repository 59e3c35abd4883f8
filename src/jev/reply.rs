//! Reads Jev's reply, and decides which of its answers can be believed.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::terms::Usd;

/// Jev's reply to one request, with an answer to each of its questions.
#[derive(Debug, Deserialize)]
pub struct Reply {
    /// The version that answered. If an alias such as `jev-latest` was asked for, this is the version behind it.
    pub model: Option<String>,
    pub usage: Option<ReplyUsage>,
    /// The answers by question id. Each is parsed only when it is asked for, so that a bad one does not spoil the
    /// others.
    answers: HashMap<String, Box<RawValue>>,
}

impl Reply {
    /// Returns the option that was chosen, if it is among `options`. Unlike [`Self::choice`], this does not check the
    /// answer's figures, and so suits a caller that makes no use of them.
    pub fn chosen_option(&self, question_id: &str, options: &IndexMap<String, String>) -> Option<String> {
        #[derive(Deserialize)]
        struct Chosen {
            choice: String,
        }

        let Chosen { choice } = self.answer(question_id)?;
        options.contains_key(&choice).then_some(choice)
    }

    /// Returns the whole answer to a choice among `options`, provided that it [is sound](ChoiceAnswer::is_sound).
    pub fn choice(&self, question_id: &str, options: &IndexMap<String, String>) -> Option<ChoiceAnswer> {
        let answer: ChoiceAnswer = self.answer(question_id)?;
        answer.is_sound(options).then_some(answer)
    }

    /// Returns the answer to a three-level score, scaled from 0..=2 to 0..=1. `None` if it is missing or out of range.
    pub fn score(&self, question_id: &str) -> Option<f64> {
        #[derive(Deserialize)]
        struct Score {
            score: f64,
        }

        let Score { score } = self.answer(question_id)?;
        (0.0..=2.0).contains(&score).then_some(score / 2.0)
    }

    /// Returns the answer to a yes-or-no question. `None` if it is missing or out of range.
    pub fn probability_of_yes(&self, question_id: &str) -> Option<f64> {
        #[derive(Deserialize)]
        struct Noul {
            noul: f64,
        }

        let Noul { noul } = self.answer(question_id)?;
        (0.0..=1.0).contains(&noul).then_some(noul)
    }

    fn answer<'a, T: Deserialize<'a>>(&'a self, question_id: &str) -> Option<T> {
        serde_json::from_str(self.answers.get(question_id)?.get()).ok()
    }
}

/// What a [`Reply`] says that it used. A figure that it leaves out is unknown, and not zero.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct ReplyUsage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// The amount that was billed, which only OpenRouter states.
    pub cost: Option<Usd>,
}

/// The answer to a [`Question::Choice`](super::question::Question::Choice).
#[derive(Debug, Deserialize)]
pub struct ChoiceAnswer {
    /// The type of the answer, which has to be `choice` if it is given.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// The id of the option that was chosen.
    pub choice: String,
    /// Jev's own confidence in the choice, from 0 to 1.
    pub confidence: Option<f64>,
    /// The probability of each option, by its id.
    pub probabilities: Option<BTreeMap<String, f64>>,
}

impl ChoiceAnswer {
    /// Whether this is a choice among `options` whose figures, where it has any, make sense.
    ///
    /// The probabilities come rounded to two places, so their sum may miss 1. The choice is not checked to be the
    /// likeliest.
    fn is_sound(&self, options: &IndexMap<String, String>) -> bool {
        let is_share = |figure: &f64| (0.0..=1.0).contains(figure);
        let is_distribution = |shares: &BTreeMap<String, f64>| {
            let are_of_options = shares.iter().all(|(option, share)| options.contains_key(option) && is_share(share));
            let rounding = 0.005 * options.len() as f64 + 1e-9;
            let sum_to_one = (shares.values().sum::<f64>() - 1.0).abs() <= rounding;
            shares.contains_key(&self.choice) && are_of_options && sum_to_one
        };
        self.kind.as_deref().is_none_or(|kind| kind == "choice")
            && options.contains_key(&self.choice)
            && self.confidence.as_ref().is_none_or(is_share)
            && self.probabilities.as_ref().is_none_or(is_distribution)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn believed(answer: Value) -> bool {
        let reply: Reply = serde_json::from_str(&json!({"answers": {"q": answer}}).to_string()).unwrap();
        let options = ["a", "b", "c"].map(|name| (name.to_owned(), String::new())).into();
        reply.choice("q", &options).is_some()
    }

    #[test]
    fn rounded_and_bare_answers_are_believed() {
        assert!(believed(json!({"type": "choice", "choice": "a", "probabilities": {"a": 0.33, "b": 0.34, "c": 0.32}})));
        assert!(believed(
            json!({"type": "choice", "choice": "a", "confidence": 1, "probabilities": {"a": 1, "b": 0, "c": 0}})
        ));
        assert!(believed(json!({"type": "choice", "choice": "a"})));
    }

    #[test]
    fn nonsense_is_not_believed() {
        for answer in [
            json!({"type": "refusal"}),
            json!({"type": "choice", "choice": "z"}),
            json!({"type": "choice", "choice": "a", "confidence": 7}),
            json!({"type": "choice", "choice": "a", "probabilities": {"a": 0.9, "b": 0.9}}),
            json!({"type": "choice", "choice": "a", "probabilities": {"a": 1.5, "b": -0.5}}),
            json!({"type": "choice", "choice": "a", "probabilities": {"a": 0.5, "z": 0.5}}),
        ] {
            assert!(!believed(answer.clone()), "{answer}");
        }
    }
}
