//! Which pairs can take a call in the host's place.

use super::upstream::{Rest, UpstreamHealth};
use crate::codex::catalog::{Catalog, Modality, Model};
use crate::terms::{Family, Pair};

/// What one call demands of whichever model takes it.
#[derive(Clone, Debug, Default)]
pub struct CallNeeds {
    /// The size of the call's input, as estimated.
    pub tokens: u64,
    /// The kinds of input that the call holds besides text.
    pub media: Vec<Modality>,
}

/// Why a configured pair is not offered for a call. `status --verbose` shows these texts.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Exclusion {
    #[error("not in your model catalog")]
    NotInCatalog,
    #[error("your own model is not in the catalog, so nothing is known to match it")]
    HostUnknown,
    #[error("takes requests of another shape than your model")]
    OtherShape,
    #[error("differs from your model in what it is specially made for")]
    OtherSpecialty,
    #[error("needs a review that Codex does not run for your model")]
    NeedsReview,
    #[error("has no such effort")]
    NoSuchEffort,
    #[error("cannot take {0} input")]
    NoSuchInput(Modality),
    #[error("its context window is too small for this call")]
    WindowTooSmall,
    #[error("refused by the upstream in this run")]
    Refused,
    #[error("resting, after the upstream could not serve it")]
    Unavailable,
    #[error("kept in reserve, for after a FAIL")]
    Frontier,
    #[error(
        "dearer than your own model, which stands in for it; `route-codex config set routing.pairs PAIR,PAIR` can list it"
    )]
    AboveCeiling,
    #[error(
        "not known to be cheaper than your own model, which stands in for it; `route-codex report spend` says how to add a price"
    )]
    PriceUnknown,
}

/// The facts that decide whether a pair can take one call. [`Self::admit`] tests one pair, and [`Self::menu`] gives the
/// admitted pairs their parts.
///
/// A new reason to exclude a pair is a variant of [`Exclusion`], and a condition in [`Self::admit`].
pub struct Admission<'a> {
    pub catalog: &'a Catalog,
    pub host: &'a Pair,
    pub needs: &'a CallNeeds,
    pub upstream: &'a UpstreamHealth,
}

impl<'a> Admission<'a> {
    /// The admission before any call, when nothing has been refused and nothing is needed.
    pub fn at_start(catalog: &'a Catalog, host: &'a Pair) -> Self {
        static NO_NEEDS: CallNeeds = CallNeeds { tokens: 0, media: Vec::new() };
        static UNTRIED: UpstreamHealth = UpstreamHealth::UNTRIED;
        Self { catalog, host, needs: &NO_NEEDS, upstream: &UNTRIED }
    }

    /// A pair's name for the config. It is the family's name where that means the same model, so that the setting
    /// follows new models.
    pub fn short_name(&self, pair: &Pair) -> String {
        let by_family = pair.family().map(|family| Pair::new(family.to_string(), pair.effort.clone()));
        by_family.filter(|named| self.admit(named).as_ref() == Ok(pair)).as_ref().unwrap_or(pair).to_string()
    }

    /// The pair under its model's full name, or the reason why it cannot take the call.
    pub fn admit(&self, wanted: &Pair) -> Result<Pair, Exclusion> {
        let host = self.catalog.find(&self.host.model).ok_or(Exclusion::HostUnknown)?;
        let candidates = self.catalog.meant_by(&wanted.model);
        let model = candidates.iter().find(|model| swappable(model, host).is_ok()).or(candidates.first());
        let model = model.ok_or(Exclusion::NotInCatalog)?;
        swappable(model, host)?;
        let pair = Pair::new(self.catalog.name_for(model, &wanted.model, &self.host.model), wanted.effort.clone());
        if !model.has_effort(&pair.effort) {
            return Err(Exclusion::NoSuchEffort);
        }
        match self.upstream.rest_of(&pair) {
            Some(Rest::ForTheRun) => return Err(Exclusion::Refused),
            Some(Rest::Until(_)) => return Err(Exclusion::Unavailable),
            None => {}
        }
        // Codex itself keeps a call within what the host can take.
        if model.slug != host.slug {
            if let Some(medium) = self.needs.media.iter().find(|medium| !model.input_modalities.contains(medium)) {
                return Err(Exclusion::NoSuchInput(*medium));
            }
            if model.usable_window().is_none_or(|window| window < self.needs.tokens) {
                return Err(Exclusion::WindowTooSmall);
            }
        }
        Ok(pair)
    }
}

/// The judge's pair, under its model's full name.
///
/// A judge that is named by model, and is not in the catalog, stays as it was typed. For one that is named by family,
/// the host stands in if the catalog lacks either that family or the host.
pub fn judge(wanted: &Pair, catalog: &Catalog, host: &Pair) -> Pair {
    if wanted.model.parse::<Family>().is_err() {
        return catalog.resolve(wanted, host).unwrap_or_else(|| wanted.clone());
    }
    catalog.find(&host.model).and_then(|_| catalog.resolve(wanted, host)).unwrap_or_else(|| host.clone())
}

/// Whether a request built for the host means the same to this model.
fn swappable(model: &Model, host: &Model) -> Result<(), Exclusion> {
    let shape = |model: &Model| (model.use_responses_lite, model.tool_mode.clone(), model.comp_hash.clone());
    if shape(model) != shape(host) {
        Err(Exclusion::OtherShape)
    } else if model.model_specialty != host.model_specialty {
        Err(Exclusion::OtherSpecialty)
    } else if model.node_repl_auto_review_required && !host.node_repl_auto_review_required {
        Err(Exclusion::NeedsReview)
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_judge_is_spelt_as_in_the_catalog_or_else_as_it_was_typed() {
        let host = Pair::typed("gpt-6.2-sol/high").unwrap();
        for (typed, sent) in [
            ("GPT-6-Luna/low", "gpt-6-luna"),
            ("Team/gpt-6-luna/low", "Team/gpt-6-luna"),
            ("Team-Judge/low", "Team-Judge"),
        ] {
            assert_eq!(judge(&Pair::typed(typed).unwrap(), &Catalog::sample(), &host).model, sent);
        }
    }

    #[test]
    fn on_a_gateway_a_family_takes_the_hosts_prefix() {
        let catalog = Catalog::sample();
        for (host, wanted, expected) in [
            ("openai/gpt-6.2-sol/high", "luna/low", Ok("openai/gpt-6-luna/low")),
            ("openai/gpt-6.2-sol/high", "azure/gpt-6-luna/low", Ok("azure/gpt-6-luna/low")),
            ("openai/gpt-6.2-sol/high", "gpt-6-luna/low", Ok("gpt-6-luna/low")),
            ("gpt-6.2-sol/high", "luna/low", Ok("gpt-6-luna/low")),
            ("router/openai/gpt-6.2-sol/high", "luna/low", Err(Exclusion::HostUnknown)),
        ] {
            let [host, wanted] = [host, wanted].map(|text| Pair::typed(text).unwrap());
            let admitted = Admission::at_start(&catalog, &host).admit(&wanted).map(String::from);
            assert_eq!(admitted, expected.map(String::from), "{wanted} beside {host}");
        }
        let [host, wanted] = ["openai/gpt-6-luna/low", "sol/low"].map(|text| Pair::typed(text).unwrap());
        assert_eq!(judge(&wanted, &catalog, &host).model, "openai/gpt-6.2-sol");
    }
}
