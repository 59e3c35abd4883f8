//! Codex's `-c KEY=VALUE`, the only way in which we configure it.

use std::ffi::OsString;

use toml::{Table, Value};

use crate::terms::Pair;

#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    pub key: String,
    value: Value,
}

impl Override {
    pub fn new(key: &str, value: impl Into<Value>) -> Self {
        Self { key: key.to_owned(), value: value.into() }
    }

    /// Sets `section.NAME.field`. Codex splits a key at every dot, so a name that holds one has
    /// to travel inside a table.
    pub fn named(section: &str, name: &str, field: &str, value: impl Into<Value>) -> Self {
        if name.contains(['.', '=']) {
            Self::new(section, table(name, table(field, value)))
        } else {
            Self::new(&format!("{section}.{name}.{field}"), value)
        }
    }

    pub fn effort_of(pair: &Pair) -> Option<Self> {
        Option::<String>::from(pair.effort.clone()).map(|effort| Self::new("model_reasoning_effort", effort))
    }

    /// Reads `KEY=VALUE`. As in Codex, a value that is not TOML is a string.
    pub fn parse(text: &str) -> Option<Self> {
        let (key, value) = text.split_once('=')?;
        let value = value.trim();
        Some(Self::new(key.trim(), value.parse::<Value>().unwrap_or_else(|_| value.trim_matches(['"', '\'']).into())))
    }

    /// The value that this gives a key, directly or inside a table.
    pub fn value_at(&self, key: &str) -> Option<&Value> {
        if key == self.key {
            return Some(&self.value);
        }
        let inner = key.strip_prefix(&self.key)?.strip_prefix('.')?;
        inner.split('.').try_fold(&self.value, |value, name| value.get(name))
    }

    pub fn arguments(&self) -> [OsString; 2] {
        ["-c".into(), format!("{}={}", self.key, self.value).into()]
    }
}

pub fn table(key: &str, value: impl Into<Value>) -> Table {
    Table::from_iter([(key.to_owned(), value.into())])
}
