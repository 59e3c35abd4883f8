//! Each setting that is in force, and where it came from.

use serde::Serialize;

use crate::entry::plan::{Plan, Preferences};
use crate::platform::text::joined;
use crate::routing::TakeoverPair;
use crate::terms::{Pair, Usd};

pub const DEFAULT: &str = "default";

#[derive(Serialize)]
pub struct SettingInForce {
    pub key: &'static str,
    pub value: String,
    /// A file's path, or [`DEFAULT`].
    pub origin: String,
}

pub fn settings_in_force(Plan { preferences, policy, discovery, .. }: &Plan) -> Vec<SettingInForce> {
    let Preferences { home, config, project, .. } = preferences;
    // As the catalog spells it, however it was typed.
    let spelt = |pair: &Pair| match discovery.catalog.find(&pair.model) {
        Some(model) if model.slug.eq_ignore_ascii_case(&pair.model) => format!("{}/{}", model.slug, pair.effort),
        _ => pair.to_string(),
    };
    let pair_or = |word: &str, pair: &Option<Pair>| pair.as_ref().map_or(word.into(), spelt);
    let dollars = |limit: Option<Usd>| limit.map_or("none".into(), |limit| limit.to_string());
    let takeover = match &policy.takeover {
        TakeoverPair::Root => "root".into(),
        TakeoverPair::Named(pair) => spelt(pair),
        TakeoverPair::Off => "off".into(),
    };
    let values = [
        ("routing.pairs", joined(policy.pairs.value().iter().map(spelt), ", ")),
        ("routing.planner", policy.wanted_planner().to_string()),
        ("routing.worker", spelt(&policy.worker)),
        ("routing.baseline", pair_or("host", policy.baseline.value())),
        ("routing.compaction", pair_or("host", policy.compaction.value())),
        ("routing.frontier", pair_or("off", &policy.frontier)),
        ("routing.takeover", takeover),
        ("routing.subagents", policy.subagents.to_string()),
        ("routing.confidence_floor", policy.confidence_floor.to_string()),
        ("routing.require_proof", policy.require_proof.to_string()),
        ("verify.corrections", policy.corrections.to_string()),
        ("budget.task_usd", dollars(policy.budget.task)),
        ("budget.day_usd", dollars(policy.budget.day)),
        ("budget.quota_percent", policy.budget.quota_percent.map_or("none".into(), |percent| format!("{percent}%"))),
        ("budget.pairs", joined(policy.budget.pairs.value().iter().map(spelt), ", ")),
    ];
    let users: Vec<_> = config.settings().keys().chain(config.verify.written.clone()).collect();
    let in_force = |(key, value)| {
        let projects = project.settings.iter().rfind(|(_, settings)| settings.keys().any(|set| set == key));
        let file = projects.map(|(file, _)| file.clone()).or_else(|| users.contains(&key).then(|| home.config_file()));
        SettingInForce { key, value, origin: file.map_or(DEFAULT.into(), |file| file.display().to_string()) }
    };
    values.into_iter().map(in_force).collect()
}
