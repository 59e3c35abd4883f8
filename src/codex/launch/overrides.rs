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
        if name.contains(['.', '=']) {
            Self::new(section, table(name, table(field, value)))
        } else {
            Self::new(&format!("{section}.{name}.{field}"), value)
        }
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

/// A TOML table with one entry.
pub fn table(key: &str, value: impl Into<Value>) -> Table {
    Table::from_iter([(key.to_owned(), value.into())])
}
