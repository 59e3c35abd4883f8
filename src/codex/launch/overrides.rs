//! Reads and writes Codex's `-c KEY=VALUE`, which is how we configure Codex without touching its files.

use std::ffi::OsString;

use toml::{Table, Value};

use crate::terms::Pair;

/// One `-c KEY=VALUE`, which sets a key of Codex's config for one run.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    /// The key, with dots between the names of nested tables.
    pub key: String,
    value: Value,
}

impl Override {
    pub fn new(key: &str, value: impl Into<Value>) -> Self {
        Self { key: key.to_owned(), value: value.into() }
    }

    /// Sets `section.NAME.field`. Codex splits a key at every dot, so a name that holds one has to travel inside a
    /// table.
    pub fn named(section: &str, name: &str, field: &str, value: impl Into<Value>) -> Self {
        if needs_a_table(name) {
            Self::new(section, table(name, table(field, value)))
        } else {
            Self::new(&format!("{section}.{name}.{field}"), value)
        }
    }

    /// Sets `section.NAME.field` for each of the names. Those that need a table share one, and it goes first, because a
    /// table replaces all that earlier overrides have set in its section.
    pub fn for_each_named(section: &str, names: &[String], field: &str, value: bool) -> Vec<Self> {
        let (in_table, plain): (Vec<_>, Vec<_>) = names.iter().partition(|name| needs_a_table(name));
        let shared: Table = in_table.into_iter().map(|name| (name.clone(), table(field, value).into())).collect();
        let shared = (!shared.is_empty()).then(|| Self::new(section, shared));
        shared.into_iter().chain(plain.into_iter().map(|name| Self::named(section, name, field, value))).collect()
    }

    /// The override that sets a pair's effort, or `None` if the pair states none.
    pub fn effort_of(pair: &Pair) -> Option<Self> {
        Option::<String>::from(pair.effort.clone()).map(|effort| Self::new("model_reasoning_effort", effort))
    }

    /// Reads `KEY=VALUE`. As in Codex, a value that is not TOML is a string.
    pub fn parse(text: &str) -> Option<Self> {
        let (key, value) = text.split_once('=')?;
        let value = value.trim();
        Some(Self::new(key.trim(), value.parse::<Value>().unwrap_or_else(|_| value.trim_matches(['"', '\'']).into())))
    }

    /// The value that this override gives a dotted key, directly or inside a table.
    pub fn value_at(&self, key: &str) -> Option<&Value> {
        if key == self.key {
            return Some(&self.value);
        }
        let inner = key.strip_prefix(&self.key)?.strip_prefix('.')?;
        inner.split('.').try_fold(&self.value, |value, name| value.get(name))
    }

    /// The override as two arguments of a command line.
    pub fn arguments(&self) -> [OsString; 2] {
        ["-c".into(), format!("{}={}", self.key, self.value).into()]
    }
}

/// Whether a name cannot be part of an override's key.
fn needs_a_table(name: &str) -> bool {
    name.contains(['.', '='])
}

/// A TOML table with one entry.
pub fn table(key: &str, value: impl Into<Value>) -> Table {
    Table::from_iter([(key.to_owned(), value.into())])
}
