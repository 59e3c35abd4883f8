//! Lists, for `status`, each setting for routing or a budget that is in force, and the file that it came from.
//!
//! A new key of `[routing]` or `[budget]` is listed without any change here, with its value as it is written. It needs
//! a line in [`settings_in_force`] only to be worded in some other way.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::entry::plan::Plan;
use crate::entry::preferences::Preferences;
use crate::platform::files;
use crate::platform::text::joined;
use crate::routing::policy::Budget;
use crate::routing::{Policy, TakeoverPair};
use crate::terms::settings::SettingKey;
use crate::terms::{Pair, Usd};

/// The origin of a setting that no file sets.
pub const DEFAULT: &str = "default";

/// One setting, with the value that a run would use.
#[derive(Serialize)]
pub struct SettingInForce {
    pub key: &'static str,
    pub value: String,
    /// The path of the file that sets it, or [`DEFAULT`].
    pub origin: String,
}

/// Every key of `[routing]`, then `verify.corrections`, and then every key of `[budget]`.
pub fn settings_in_force(Plan { preferences, policy, discovery, .. }: &Plan) -> Vec<SettingInForce> {
    // A model is shown as the catalog spells it, however it was typed.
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
    let mut values = vec![
        ("routing.pairs", joined(policy.pairs.value().iter().map(spelt), ", ")),
        ("routing.planner", policy.wanted_planner().to_string()),
        ("routing.worker", spelt(&policy.worker)),
        ("routing.baseline", pair_or("host", policy.baseline.value())),
        ("routing.compaction", pair_or("host", policy.compaction.value())),
        ("routing.frontier", pair_or("off", &policy.frontier)),
        ("routing.takeover", takeover),
    ];
    add_remaining_keys(&mut values, Policy::KEYS, preferences);
    values.extend([
        ("verify.corrections", policy.corrections.to_string()),
        ("budget.task_usd", dollars(policy.budget.task)),
        ("budget.day_usd", dollars(policy.budget.day)),
        ("budget.quota_percent", policy.budget.quota_percent.map_or("none".into(), |percent| format!("{percent}%"))),
        ("budget.pairs", joined(policy.budget.pairs.value().iter().map(spelt), ", ")),
    ]);
    add_remaining_keys(&mut values, Budget::KEYS, preferences);

    let with_origin = |(key, value)| {
        let origin = file_that_sets(key, preferences).map_or(DEFAULT.into(), |file| file.display().to_string());
        SettingInForce { key, value, origin }
    };
    values.into_iter().map(with_origin).collect()
}

/// Adds each key of a table that is not among the `values` yet, with its value as it is written.
fn add_remaining_keys(values: &mut Vec<(&'static str, String)>, table: &[SettingKey], preferences: &Preferences) {
    for key in table {
        if values.iter().all(|(listed, _)| *listed != key.name) {
            values.push((key.name, written_value(key, file_that_sets(key.name, preferences).as_deref())));
        }
    }
}

/// The file whose value for a key is in force: the innermost project file that sets it, or else the user's config.
/// `None` if the key has its default.
fn file_that_sets(key: &str, Preferences { home, config, project, .. }: &Preferences) -> Option<PathBuf> {
    if let Some((file, _)) = project.settings.iter().rfind(|(_, settings)| settings.keys().any(|set| set == key)) {
        return Some(file.clone());
    }
    let user_sets_it = config.settings().keys().any(|set| set == key) || config.verify.written.contains(&key);
    user_sets_it.then(|| home.config_file())
}

/// A key's value as `file` has it, or with no file, its default. `UNKNOWN` if the file can no longer be read for it.
fn written_value(key: &SettingKey, file: Option<&Path>) -> String {
    let Some(file) = file else {
        return key.default.parse().map_or("none".into(), |default| in_words(&default));
    };
    let Ok(document) = files::read_toml::<toml::Value>(file) else { return "UNKNOWN".into() };
    let value = key.name.split('.').try_fold(&document, |table, part| table.get(part));
    value.map_or("UNKNOWN".into(), in_words)
}

/// A value without TOML's quotes and brackets.
fn in_words(value: &toml::Value) -> String {
    match value {
        toml::Value::String(text) => text.clone(),
        toml::Value::Float(number) => number.to_string(),
        toml::Value::Array(items) => joined(items.iter().map(in_words), ", "),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new_key(default: &'static str) -> SettingKey {
        SettingKey { name: "routing.new", default, doc: "" }
    }

    #[test]
    fn a_key_that_no_file_sets_shows_its_default() {
        for (default, shown) in [("true", "true"), ("0.3", "0.3"), (r#"["a", "b"]"#, "a, b"), ("", "none")] {
            assert_eq!(written_value(&new_key(default), None), shown);
        }
    }

    #[test]
    fn a_key_that_a_file_sets_shows_that_value() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("config.toml");
        for (text, shown) in [
            ("[routing]\r\nnew = false # why\r\n", "false"),
            ("routing.new = 1.0", "1"),
            ("routing = { new = 0.50 }", "0.5"),
            ("routing.other = 1", "UNKNOWN"),
        ] {
            files::write_private(&file, text).unwrap();
            assert_eq!(written_value(&new_key("true"), Some(&file)), shown, "{text}");
        }
    }
}
