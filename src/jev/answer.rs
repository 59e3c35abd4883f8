//! Jev's reply, and which parts of it can be believed.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::terms::Usd;

#[derive(Debug, Deserialize)]
pub struct Reply {
    /// The version that answered, also when an alias was asked for.
    pub model: Option<String>,
    pub usage: Option<ReplyUsage>,
    answers: HashMap<String, Box<RawValue>>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct ReplyUsage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// Stated by OpenRouter only.
    pub cost: Option<Usd>,
}

#[derive(Debug, Deserialize)]
pub struct Choice {
    #[serde(rename = "type")]
    kind: Option<String>,
    pub choice: String,
    pub confidence: Option<f64>,
    pub probabilities: Option<BTreeMap<String, f64>>,
}

impl Reply {
    /// The option chosen, whatever else the answer says.
    pub fn chosen(&self, question: &str, options: &IndexMap<String, String>) -> Option<String> {
        #[derive(Deserialize)]
        struct Chosen {
            choice: String,
        }

        let Chosen { choice } = self.answer(question)?;
        options.contains_key(&choice).then_some(choice)
    }

    /// A choice among the options whose figures, where it has any, make sense. They come rounded
    /// to two places, so their sum may miss 1, and the choice need not show the largest.
    pub fn choice(&self, question: &str, options: &IndexMap<String, String>) -> Option<Choice> {
        let answer: Choice = self.answer(question)?;
        let is_share = |figure: &f64| (0.0..=1.0).contains(figure);
        let is_distribution = |shares: &BTreeMap<String, f64>| {
            let rounding = 0.005 * options.len() as f64 + 1e-9;
            shares.contains_key(&answer.choice)
                && shares.iter().all(|(option, share)| options.contains_key(option) && is_share(share))
                && (shares.values().sum::<f64>() - 1.0).abs() <= rounding
        };
        let sound = answer.kind.as_deref().is_none_or(|kind| kind == "choice")
            && options.contains_key(&answer.choice)
            && answer.confidence.as_ref().is_none_or(is_share)
            && answer.probabilities.as_ref().is_none_or(is_distribution);
        sound.then_some(answer)
    }

    /// A three-level score, brought from 0..2 to 0..1.
    pub fn score(&self, question: &str) -> Option<f64> {
        #[derive(Deserialize)]
        struct Score {
            score: f64,
        }

        let Score { score } = self.answer(question)?;
        (0.0..=2.0).contains(&score).then_some(score / 2.0)
    }

    /// The probability of a yes.
    pub fn noul(&self, question: &str) -> Option<f64> {
        #[derive(Deserialize)]
        struct Noul {
            noul: f64,
        }
        let Noul { noul } = self.answer(question)?;
        (0.0..=1.0).contains(&noul).then_some(noul)
    }

    fn answer<'a, T: Deserialize<'a>>(&'a self, question: &str) -> Option<T> {
        serde_json::from_str(self.answers.get(question)?.get()).ok()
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
    fn nonsense_is_not() {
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
