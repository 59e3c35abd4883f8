//! Laying one file's `[routing]` and `[budget]` over another's.

use super::policy::{Budget, Policy};

/// The `[routing]` and `[budget]` of one file: the user's config, or a project's. Only the keys that the file sets
/// count.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub routing: Policy,
    pub budget: Budget,
}

impl Settings {
    /// Lays this file over a `weaker` policy: each key that the file sets replaces the policy's value.
    pub fn over(&self, mut weaker: Policy) -> Policy {
        weaker.take_written(&self.routing);
        weaker.budget.take_written(&self.budget);
        weaker
    }

    /// The keys that this file sets.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> + use<> {
        [&self.routing.written[..], &self.budget.written].concat().into_iter()
    }
}

/// A policy with each file's settings laid over those of the files before it.
pub fn layered<'a>(policy: &Policy, files: impl IntoIterator<Item = &'a Settings>) -> Policy {
    files.into_iter().fold(policy.clone(), |weaker, settings| settings.over(weaker))
}
