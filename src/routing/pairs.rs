//! Which pairs can take a call in the host's place.

use super::policy::Policy;
use super::upstream::{Rest, Upstream};
use crate::codex::catalog::{Catalog, Modality, Model};
use crate::terms::{Effort, Family, Pair};

/// What one call demands of whichever model takes it.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub tokens: u64,
    pub media: Vec<Modality>,
}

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
    #[error("the frontier, which only a failed verification opens")]
    Frontier,
}

pub struct Admission<'a> {
    pub catalog: &'a Catalog,
    pub host: &'a Pair,
    pub needs: &'a Needs,
    pub upstream: &'a Upstream,
}

#[derive(Clone, Debug)]
pub struct Menu {
    pub offered: Vec<Pair>,
    pub excluded: Vec<(Pair, Exclusion)>,
    pub baseline: Pair,
    pub root: Pair,
    /// Admitted, but not among the offered.
    pub frontier: Option<Pair>,
}

impl<'a> Admission<'a> {
    /// Before any call, when nothing has been refused and nothing is needed.
    pub fn at_start(catalog: &'a Catalog, host: &'a Pair) -> Self {
        static NO_NEEDS: Needs = Needs { tokens: 0, media: Vec::new() };
        static UNTRIED: Upstream = Upstream::UNTRIED;
        Self { catalog, host, needs: &NO_NEEDS, upstream: &UNTRIED }
    }

    /// The pair, under its model's full name, or why it cannot take the call.
    pub fn admit(&self, wanted: &Pair) -> Result<Pair, Exclusion> {
        let host = self.catalog.find(&self.host.model).ok_or(Exclusion::HostUnknown)?;
        let candidates = self.catalog.meant_by(&wanted.model);
        let model = candidates.iter().find(|model| swappable(model, host).is_ok()).or(candidates.first());
        let model = model.ok_or(Exclusion::NotInCatalog)?;
        swappable(model, host)?;
        let pair = Pair::new(&model.slug, wanted.effort.clone());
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

    pub fn menu(&self, policy: &Policy) -> Menu {
        let admit = |pair: &Pair| {
            self.admit(&Pair::new(&pair.model, policy.fixed_effort.as_ref().unwrap_or(&pair.effort).clone()))
        };
        let frontier = admit(&policy.frontier).ok();
        let (mut offered, mut excluded) = (Vec::new(), Vec::new());
        for wanted in &policy.pairs {
            match admit(wanted) {
                Ok(pair) if frontier.as_ref() == Some(&pair) => excluded.push((wanted.clone(), Exclusion::Frontier)),
                Ok(pair) if offered.contains(&pair) => {}
                Ok(pair) => offered.push(pair),
                Err(why) => excluded.push((wanted.clone(), why)),
            }
        }
        let configured_sol =
            offered.iter().filter(|pair| pair.family() == Some(Family::Sol)).max_by_key(|pair| &pair.effort);
        let root = match self.host.family() {
            Some(Family::Luna | Family::Terra) => {
                configured_sol.cloned().or_else(|| admit(&Pair::new("sol", Effort::High)).ok())
            }
            _ => None,
        };
        let baseline = policy.baseline.as_ref().and_then(|pair| admit(pair).ok());
        let or_host = |pair: Option<Pair>| pair.unwrap_or_else(|| self.host.clone());
        Menu { offered, excluded, baseline: or_host(baseline), root: or_host(root), frontier }
    }
}

impl Menu {
    /// The options for Jev. It leans to the first, so that is the pair whose cache is warm.
    pub fn options(&self, current: Option<&Pair>, frontier_open: bool) -> Vec<Pair> {
        let mut options = self.offered.clone();
        if frontier_open {
            options.extend(self.frontier.clone());
        }
        options.sort_by_key(|pair| pair != current.unwrap_or(&self.baseline));
        options
    }
}

/// The judge's pair. Where the user's catalog does not apply or has no such model, the host's stands in.
pub fn judge(wanted: &Pair, catalog: &Catalog, host: &Pair) -> Pair {
    if wanted.model.parse::<Family>().is_err() {
        return wanted.clone();
    }
    catalog.find(&host.model).and_then(|_| catalog.resolve(wanted)).unwrap_or_else(|| host.clone())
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
    use crate::platform::text::joined;

    fn pair(text: &str) -> Pair {
        Pair::typed(text).unwrap()
    }

    fn menu(host: &str, policy: &Policy, needs: &Needs, refused: &[&str]) -> Menu {
        let mut upstream = Upstream::default();
        refused.iter().for_each(|text| upstream.set_rest(pair(text), Some(Rest::ForTheRun)));
        Admission { catalog: &Catalog::sample(), host: &pair(host), needs, upstream: &upstream }.menu(policy)
    }

    fn usual(host: &str) -> Menu {
        menu(host, &Policy::default(), &Needs::default(), &[])
    }

    #[test]
    fn a_family_names_its_best_swappable_model() {
        let menu = usual("gpt-6.3-astra/low");
        assert_eq!(joined(&menu.offered, " "), "gpt-6-luna/medium gpt-6.1-terra/medium gpt-6.2-sol/high");
        assert_eq!(menu.root, pair("gpt-6.3-astra/low"));

        let menu = usual("gpt-6-luna/low");
        assert_eq!(joined(&menu.offered, " "), "gpt-6-luna/medium gpt-5.6-sol/high");
        assert_eq!(menu.excluded, [(pair("terra/medium"), Exclusion::NeedsReview)]);
        assert_eq!((menu.baseline, menu.root), (pair("gpt-6-luna/low"), pair("gpt-5.6-sol/high")));
    }

    #[test]
    fn a_host_of_another_shape_or_none_has_no_pairs() {
        assert!(usual("gpt-5.5/high").excluded.iter().all(|(_, why)| *why == Exclusion::OtherShape));
        assert!(usual("gpt-5.5/high").offered.is_empty() && usual("my-model/high").offered.is_empty());
    }

    #[test]
    fn the_call_itself_can_exclude_a_pair() {
        let reasons = |needs: Needs, refused: &[&str]| -> Vec<Exclusion> {
            menu("gpt-6.2-sol/low", &Policy::default(), &needs, refused)
                .excluded
                .into_iter()
                .map(|(_, why)| why)
                .collect()
        };
        assert_eq!(reasons(Needs { tokens: 260_000, media: vec![] }, &[]), [Exclusion::WindowTooSmall]);
        assert_eq!(reasons(Needs::default(), &["gpt-6-luna/medium"]), [Exclusion::Refused]);
        let audio = Exclusion::NoSuchInput(Modality::Audio);
        assert_eq!(reasons(Needs { tokens: 0, media: vec![Modality::Audio] }, &[]), [audio.clone(), audio]);
    }

    #[test]
    fn a_named_effort_fixes_every_pair() {
        let pairs = ["sol/low", "sol/high", "luna/medium"].map(pair).into();
        let policy = Policy { pairs, fixed_effort: Some(Effort::Low), ..Policy::default() };
        let fixed = menu("gpt-6.2-sol/low", &policy, &Needs::default(), &[]);
        assert_eq!(joined(&fixed.offered, " "), "gpt-6.2-sol/low gpt-6-luna/low");
        let policy = Policy { fixed_effort: Some(Effort::Max), ..policy };
        assert_eq!(menu("gpt-6.2-sol/max", &policy, &Needs::default(), &[]).excluded[0].1, Exclusion::NoSuchEffort);
    }

    #[test]
    fn the_current_pair_goes_first_and_the_frontier_only_when_open() {
        let menu = usual("gpt-6.3-astra/low");
        assert_eq!(joined(menu.options(None, false), " "), "gpt-6.1-terra/medium gpt-6-luna/medium gpt-6.2-sol/high");
        assert_eq!(
            joined(menu.options(Some(&pair("gpt-6.2-sol/high")), true), " "),
            "gpt-6.2-sol/high gpt-6-luna/medium gpt-6.1-terra/medium gpt-6.3-astra/high"
        );
    }
}
