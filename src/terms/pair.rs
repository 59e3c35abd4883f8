//! The [`Pair`] of a model and a reasoning effort, which is what routing chooses, and the rules for reading a model's
//! name.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

/// A model and a reasoning effort, written `gpt-6.2-sol/high`. In a setting, the name of a [`Family`] may stand for the
/// model, as in `sol/high`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Pair {
    pub model: String,
    pub effort: Effort,
}

impl Pair {
    pub fn new(model: impl Into<String>, effort: Effort) -> Self {
        Self { model: model.into(), effort }
    }

    pub fn family(&self) -> Option<Family> {
        Family::of(&self.model)
    }

    /// Reads a pair as a person types it. Unlike a stored pair, it must name a known effort. A model's name keeps its
    /// case, which matters to a gateway (an upstream that passes calls on to other providers).
    pub fn typed(text: &str) -> Result<Self, NotAPair> {
        let refusal = || NotAPair(text.to_owned());
        let (model, effort) = text.rsplit_once('/').ok_or_else(refusal)?;
        let effort = Effort::named(&effort.trim().to_lowercase());
        let model = model.trim();
        if model.is_empty() || matches!(effort, Effort::Other(_) | Effort::Unstated) {
            return Err(refusal());
        }
        match model.parse::<Family>() {
            Ok(family) => Ok(Self::new(family.to_string(), effort)),
            Err(_) => Ok(Self::new(model, effort)),
        }
    }
}

/// The error for text that cannot be read as a [`Pair`]. It holds that text.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a pair; write MODEL/EFFORT, such as \"sol/high\", with one of the efforts \
     none, minimal, low, medium, high, xhigh or max"
)]
pub struct NotAPair(String);

impl fmt::Display for Pair {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{}/{}", self.model, self.effort))
    }
}

impl From<Pair> for String {
    fn from(pair: Pair) -> Self {
        pair.to_string()
    }
}

impl TryFrom<String> for Pair {
    type Error = NotAPair;

    fn try_from(text: String) -> Result<Self, NotAPair> {
        match text.rsplit_once('/') {
            Some((model, effort)) => Ok(Self::new(model, Effort::named(effort))),
            None => Err(NotAPair(text)),
        }
    }
}

/// How hard a model is asked to reason. The known efforts are ordered from least to most.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Display, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(into = "Option<String>", from = "Option<String>")]
pub enum Effort {
    /// The request named no effort, and left it to the upstream.
    #[default]
    #[strum(serialize = "default")]
    Unstated,
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
    /// An effort that we do not know, kept as it was written.
    #[strum(default)]
    Other(String),
}

impl Effort {
    /// The effort with this name. An unknown name is kept as [`Self::Other`].
    pub fn named(name: &str) -> Self {
        Self::from_str(name).unwrap_or_else(|_| Self::Other(name.to_owned()))
    }
}

impl From<Effort> for Option<String> {
    fn from(effort: Effort) -> Self {
        (effort != Effort::Unstated).then(|| effort.to_string())
    }
}

impl From<Option<String>> for Effort {
    fn from(name: Option<String>) -> Self {
        name.as_deref().map_or(Self::Unstated, Self::named)
    }
}

/// OpenAI's model families, cheapest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Family {
    Luna,
    Terra,
    Sol,
    Astra,
}

impl Family {
    /// The family whose name is one of the words, between dashes, of a model's name.
    pub fn of(model: &str) -> Option<Self> {
        model.split('-').find_map(|word| word.parse().ok())
    }
}

/// Whether `reported`, a name that the upstream gave, stands for `model`. This is [`is_snapshot_of`], except that a
/// gateway's prefix on either name is ignored.
pub fn names_model(reported: &str, model: &str) -> bool {
    is_snapshot_of(without_prefix(reported), without_prefix(model))
}

/// A model's name without a gateway's prefix: `gpt-6.2-sol` for `openai/gpt-6.2-sol`.
pub fn without_prefix(model: &str) -> &str {
    model.rsplit_once('/').map_or(model, |(_, name)| name)
}

/// Whether `reported` is `model` itself or a dated version of it, such as `gpt-6.2-sol-2026-11-01`, which OpenAI calls
/// a snapshot. Case is ignored.
pub fn is_snapshot_of(reported: &str, model: &str) -> bool {
    let is_date = |rest: &str| rest.len() > 8 && rest.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit());
    let parts = reported.split_at_checked(model.len());
    parts.is_some_and(|(name, rest)| name.eq_ignore_ascii_case(model) && (rest.is_empty() || is_date(rest)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typed_pair_may_have_capitals_and_spaces() {
        assert_eq!(Pair::typed(" Sol / High ").unwrap(), Pair::new("sol", Effort::High));
        assert_eq!(Pair::typed("openai/gpt-6-luna/low").unwrap().model, "openai/gpt-6-luna");
        assert_eq!(Pair::typed("Team-Judge/High").unwrap(), Pair::new("Team-Judge", Effort::High));
    }

    #[test]
    fn a_model_is_known_under_a_gateways_prefix_and_with_a_date() {
        assert!(names_model("gpt-6.2-sol-2026-11-01", "openai/gpt-6.2-sol"));
        assert!(names_model("OpenAI/gpt-6.2-sol", "gpt-6.2-sol"));
        assert!(!names_model("openai/gpt-6.2-sol-mini", "openai/gpt-6.2-sol"));
    }

    #[test]
    fn a_typed_pair_needs_both_halves() {
        for text in ["sol", "/high", "sol/", "sol/hihg", "sol/default"] {
            assert!(Pair::typed(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_stored_pair_keeps_any_effort() {
        for effort in [Effort::Unstated, Effort::Xhigh, Effort::named("disabled")] {
            let pair = Pair::new("m", effort);
            assert_eq!(Pair::try_from(pair.to_string()).unwrap(), pair);
        }
    }
}
