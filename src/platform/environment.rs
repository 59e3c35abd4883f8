//! Reads environment variables, treating a blank one as unset.

use std::collections::BTreeMap;

/// This process's environment variables, with some of them overridden. That lets us see them as Codex does, for which
/// the `.env` file in its home wins over what it inherits. The default overrides none.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// The values that take the place of the process's own, by name.
    pub overrides: BTreeMap<String, String>,
}

impl Environment {
    /// Returns a variable without the whitespace around it. A blank variable counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = self.overrides.get(name).cloned().or_else(|| std::env::var(name).ok())?;
        let value = value.trim();
        if value.is_empty() { None } else { Some(value.to_owned()) }
    }

    /// Returns the variable with this upper-case `name`, or else its lower-case form. As in Codex, a blank variable in
    /// upper case hides the one in lower case.
    pub fn either_case(&self, name: &str) -> Option<String> {
        let is_set = self.overrides.contains_key(name) || std::env::var_os(name).is_some();
        if is_set { self.get(name) } else { self.get(&name.to_lowercase()) }
    }
}
