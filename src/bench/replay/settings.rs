//! A replay goes by the user's settings, and works out from them the menu of pairs that a live run would have.

use jiff::Timestamp;
use strum::IntoEnumIterator;

use crate::bench::published::pin_to_beat;
use crate::codex::catalog::{Catalog, Model, ReasoningLevel};
use crate::routing::Policy;
use crate::routing::menu::Menu;
use crate::routing::pairs::Admission;
use crate::terms::prices::Prices;
use crate::terms::{Effort, Family, Pair};

/// The settings under which a replay prices calls.
#[derive(Clone, Copy)]
pub struct ReplaySettings<'a> {
    pub policy: &'a Policy,
    /// The pair that would judge routed work. `None` if there is no judge.
    pub judge: Option<&'a Pair>,
    pub prices: &'a Prices,
    /// The start of the period whose calls are counted. `None` counts all of history.
    pub since: Option<Timestamp>,
    /// The pairs that are each priced as a route of their own.
    pub pins: &'a [Pair],
}

impl ReplaySettings<'_> {
    /// Whether a time lies in the period whose calls are counted.
    pub fn covers(&self, at: Timestamp) -> bool {
        self.since.is_none_or(|since| at >= since)
    }
}

/// Gives the pair with a family's name, such as `sol`, replaced by that family's newest model.
pub fn resolved(pair: &Pair) -> Pair {
    Pair::new(Prices::model_named(&pair.model), pair.effort.clone())
}

/// The menu that a live run on `host` would have.
///
/// As in a live run, the host is the ceiling on default pairs. With no Codex to ask for its catalog, every model is
/// taken to be available and able to stand in for the host.
pub fn menu_for(host: &Pair, policy: &Policy, prices: &Prices) -> Menu {
    Admission::at_start(&catalog_for(host, policy), host).menu(policy, prices)
}

/// The pins that `bench replay` prices: the pairs that the settings name, and the [pin to beat](pin_to_beat).
pub fn usual_pins(policy: &Policy) -> Vec<Pair> {
    policy.pairs.value().iter().chain(policy.baseline.value()).chain([&pin_to_beat()]).map(resolved).collect()
}

/// A stand-in for Codex's catalog. It lists the host, each model that the policy names and each family's newest, all
/// with an unlimited context window and with every effort that any of them is named with.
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
        model.supported_reasoning_levels =
            pairs.iter().map(|pair| ReasoningLevel { effort: pair.effort.clone() }).collect();
        model
    };
    Catalog { models: pairs.iter().map(model).collect() }
}
