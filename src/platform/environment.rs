//! Reading environment variables.

use std::collections::BTreeMap;

/// Environment variables, with some of the process's own overridden.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub overrides: BTreeMap<String, String>,
}

impl Environment {
    /// A blank variable counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = self.overrides.get(name).cloned().or_else(|| std::env::var(name).ok())?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// A variable in upper case, or else in lower case. As in Codex, a blank one in upper case hides the other.
    pub fn either_case(&self, name: &str) -> Option<String> {
        let is_set = self.overrides.contains_key(name) || std::env::var_os(name).is_some();
        if is_set { self.get(name) } else { self.get(&name.to_lowercase()) }
    }
}
