//! Going on from a failure without losing sight of it.

use std::fmt::Display;

/// For a step whose failure should not stop the work around it.
pub trait OrLog<T> {
    /// Gives the value, or else writes to `ROUTE_CODEX_LOG` what could not be done, as in "cannot read the proof", and why.
    fn or_log(self, what: &str) -> Option<T>;
}

impl<T, E: Display> OrLog<T> for Result<T, E> {
    fn or_log(self, what: &str) -> Option<T> {
        self.inspect_err(|error| tracing::warn!("{what}: {error:#}")).ok()
    }
}
