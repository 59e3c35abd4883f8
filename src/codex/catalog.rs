//! Describes the models that the user's Codex knows, and resolves names to them as Codex would.

use serde::{Deserialize, Serialize};

use crate::terms::{Effort, Family, Pair};

/// The models that Codex knows, as `codex debug models` prints them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Catalog {
    pub models: Vec<Model>,
}

impl Catalog {
    /// The model with this name. As in Codex, an unknown name may be a known one behind a gateway's prefix, such as
    /// `openai/`.
    pub fn find(&self, name: &str) -> Option<&Model> {
        self.with_slug(name).or_else(|| self.with_slug(split_prefix(name)?.1))
    }

    fn with_slug(&self, slug: &str) -> Option<&Model> {
        self.models.iter().find(|model| model.slug.eq_ignore_ascii_case(slug))
    }

    /// The name under which to request `model`, which the user asked for as `wanted`.
    ///
    /// A gateway may need a prefix before the slug. If `wanted` is a family, the prefix is taken from the `host`
    /// model's name. A full name keeps its own prefix.
    pub fn name_for(&self, model: &Model, wanted: &str, host: &str) -> String {
        let prefix_source = if wanted.parse::<Family>().is_ok() { host } else { wanted };
        match split_prefix(prefix_source) {
            Some((prefix, _)) if self.with_slug(prefix_source).is_none() && !model.slug.contains('/') => {
                format!("{prefix}/{}", model.slug)
            }
            _ => model.slug.clone(),
        }
    }

    /// The models on offer to the user, best first.
    pub fn listed(&self) -> Vec<&Model> {
        let mut listed: Vec<_> = self.models.iter().filter(|model| model.visibility == "list").collect();
        listed.sort_by_key(|model| model.priority);
        listed
    }

    /// The models that a name could mean, best first: a family's, or the one with that slug.
    pub fn meant_by(&self, name: &str) -> Vec<&Model> {
        match name.parse::<Family>() {
            Ok(family) => self.listed().into_iter().filter(|model| Family::of(&model.slug) == Some(family)).collect(),
            Err(_) => self.find(name).into_iter().collect(),
        }
    }

    /// The pair with its model's name resolved: a family is replaced by its best model. `None` if no model has the
    /// name.
    pub fn resolve(&self, pair: &Pair, host: &Pair) -> Option<Pair> {
        let best = *self.meant_by(&pair.model).first()?;
        Some(Pair::new(self.name_for(best, &pair.model, &host.model), pair.effort.clone()))
    }
}

/// One model of the [`Catalog`]. The fields have Codex's names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Model {
    /// The name by which a request asks for the model, such as `gpt-6.2-sol`.
    pub slug: String,
    /// The model's rank in Codex's list. Lower is better.
    pub priority: i64,
    /// `list` if Codex offers the model to the user.
    pub visibility: String,
    pub supported_reasoning_levels: Vec<ReasoningLevel>,
    /// The effort that Codex uses when the user has chosen none.
    pub default_reasoning_level: Option<String>,
    /// The effort that Codex sends when the user chooses `ultra`.
    multi_agent_reasoning_effort: Option<Effort>,
    /// Whether requests have the "lite" shape, in which instructions and tools are items of the input.
    pub use_responses_lite: Option<bool>,
    /// How the model calls tools, for instance from a script ("code mode").
    pub tool_mode: Option<String>,
    /// Codex's mark of which models can share a history. Codex compacts before it changes to a model with another mark.
    pub comp_hash: Option<String>,
    /// The field of work that the model is made for, such as security.
    pub model_specialty: Option<String>,
    pub context_window: Option<u64>,
    /// The share of the context window that Codex lets a thread fill.
    pub effective_context_window_percent: Option<u64>,
    #[serde(default)]
    pub input_modalities: Vec<Modality>,
    /// Whether Codex must review this model's use of its Node REPL tool. Codex goes by the flag of the model that it
    /// asked for, so a model that we put in its place would escape a review that only it requires.
    #[serde(default)]
    pub node_repl_auto_review_required: bool,
    /// Whether a `configuration_update` item can change the effort, which keeps the prompt cache.
    #[serde(default)]
    pub supports_reasoning_effort_updates: bool,
    #[serde(default)]
    pub service_tiers: Vec<ServiceTier>,
}

impl Model {
    /// The effort that Codex sends when the user has chosen this one. `ultra` and `persistent` are modes, which Codex
    /// sends under other names.
    pub fn effort_on_the_wire(&self, chosen: &str) -> Effort {
        match chosen {
            "ultra" => self.multi_agent_reasoning_effort.clone().unwrap_or(Effort::Max),
            "persistent" => Effort::named("disabled"),
            _ => Effort::named(chosen),
        }
    }

    pub fn has_effort(&self, effort: &Effort) -> bool {
        self.supported_reasoning_levels.iter().any(|level| level.effort == *effort)
    }

    /// Whether the model can be asked for this service tier. Codex asks any model for `flex`, which no catalog lists.
    pub fn has_tier(&self, tier: &str) -> bool {
        matches!(tier, "auto" | "default" | "flex") || self.service_tiers.iter().any(|offered| offered.id == tier)
    }

    /// How many tokens of context Codex itself would let this model take.
    pub fn usable_window(&self) -> Option<u64> {
        Some(self.context_window?.saturating_mul(self.effective_context_window_percent.unwrap_or(95)) / 100)
    }
}

/// A reasoning effort that a model supports.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReasoningLevel {
    pub effort: Effort,
}

/// A service tier that a model offers, such as `priority`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServiceTier {
    pub id: String,
}

/// A kind of input that a model can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Modality {
    Text,
    Image,
    Audio,
    #[serde(other)]
    Other,
}

/// What a config says of the model that a new thread starts on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModelSettings {
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl ModelSettings {
    /// Fills the gaps in these settings from weaker ones.
    pub fn over(self, weaker: &Self) -> Self {
        Self { model: self.model.or(weaker.model.clone()), effort: self.effort.or(weaker.effort.clone()) }
    }

    /// The pair that these settings name, with the gaps filled as Codex fills them.
    pub fn pair(&self, catalog: &Catalog) -> Pair {
        let best = catalog.listed().first().map(|model| model.slug.as_str());
        let model = self.model.as_deref().or(best).unwrap_or("unknown");
        let described = catalog.find(model).cloned().unwrap_or_default();
        let effort = self.effort.as_deref().or(described.default_reasoning_level.as_deref());
        Pair::new(model, effort.map_or(Effort::Unstated, |chosen| described.effort_on_the_wire(chosen)))
    }
}

/// Splits a name such as `openai/gpt-6.2-sol` into a gateway's prefix and a slug.
///
/// Codex looks past one plain prefix and no more. For any other name it builds requests of another shape.
fn split_prefix(name: &str) -> Option<(&str, &str)> {
    let (prefix, slug) = name.split_once('/')?;
    let is_plain = prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    (is_plain && !prefix.is_empty() && !slug.contains('/')).then_some((prefix, slug))
}

#[cfg(test)]
impl Catalog {
    /// A catalog for tests, shaped like that of Codex 0.177.
    pub fn sample() -> Self {
        let model = |slug: &str, priority, window, current: bool| Model {
            slug: slug.into(),
            priority,
            visibility: "list".into(),
            supported_reasoning_levels: [Effort::Low, Effort::Medium, Effort::High]
                .map(|effort| ReasoningLevel { effort })
                .into(),
            use_responses_lite: Some(slug != "gpt-5.5"),
            context_window: Some(window),
            input_modalities: vec![Modality::Text, Modality::Image],
            node_repl_auto_review_required: current,
            supports_reasoning_effort_updates: current,
            ..Model::default()
        };
        let models = vec![
            model("gpt-5.6-sol", 6, 272_000, false),
            model("gpt-6.3-astra", 1, 272_000, true),
            model("gpt-6.2-sol", 2, 500_000, true),
            model("gpt-6.1-terra", 3, 500_000, true),
            model("gpt-6-luna", 4, 272_000, false),
            model("gpt-5.5", 9, 272_000, false),
        ];
        Self { models }
    }
}
