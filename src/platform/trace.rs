//! Lets the program go on from a failure without losing sight of it.

use std::fmt::Display;

/// Logs the error of a step whose failure should not stop the work around it.
///
/// The log must never hold a prompt, tool output, file content or credential, so this is not for errors that can quote
/// their input.
pub trait OrLog<T> {
    /// Returns the value, or else writes the error to `ROUTE_CODEX_LOG`. `what` says what could not be done, as in
    /// "cannot read the proof".
    fn or_log(self, what: &str) -> Option<T>;
}

impl<T, E: Display> OrLog<T> for Result<T, E> {
    fn or_log(self, what: &str) -> Option<T> {
        self.inspect_err(|error| tracing::warn!("{what}: {error:#}")).ok()
    }
}
