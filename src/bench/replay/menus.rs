//! The menu that a live run would have, worked out with no Codex to ask for its catalog.

use strum::IntoEnumIterator;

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
    Admission::at_start(&Catalog { models: pairs.iter().map(model).collect() }, host).menu(policy, prices)
}
