//! The menu that a live run would have, worked out with no Codex to ask for its catalog.

use strum::IntoEnumIterator;

use crate::bench::published::pin_to_beat;
use crate::codex::catalog::{Catalog, Level, Model};
use crate::routing::Policy;
use crate::routing::menu::Menu;
use crate::routing::pairs::Admission;
use crate::terms::prices::Prices;
use crate::terms::{Effort, Family, Pair};

/// The pair, with a family's name replaced by its newest model.
pub fn resolved(pair: &Pair) -> Pair {
    Pair::new(Prices::model_named(&pair.model), pair.effort.clone())
}

/// Every model is taken to be available and able to stand in for the host. The ceiling is the live rule.
pub fn menu_for(host: &Pair, policy: &Policy, prices: &Prices) -> Menu {
    Admission::at_start(&catalog_for(host, policy), host).menu(policy, prices)
}

/// The pairs that the settings name, and the pin to beat.
pub fn usual_pins(policy: &Policy) -> Vec<Pair> {
    policy.pairs.value().iter().chain(policy.baseline.value()).chain([&pin_to_beat()]).map(resolved).collect()
}

pub fn catalog_for(host: &Pair, policy: &Policy) -> Catalog {
    let fixed = [policy.baseline.value(), policy.compaction.value()].into_iter().flatten();
    let named: Vec<Pair> = policy.pairs.value().iter().chain(fixed).chain([host]).map(resolved).collect();
    let newest = Family::iter().map(|family| resolved(&Pair::new(family.to_string(), Effort::High)));
    let pairs: Vec<Pair> = newest.chain(named).collect();
    let model = |pair: &Pair| {
        let mut model = Model::default();
        model.slug.clone_from(&pair.model);
        model.visibility = "list".into();
        model.context_window = Some(u64::MAX);
        model.supported_reasoning_levels = pairs.iter().map(|pair| Level { effort: pair.effort.clone() }).collect();
        model
    };
    Catalog { models: pairs.iter().map(model).collect() }
}
