//! How `prove`, `bench compare` and the tests direct a run.

use serde::{Deserialize, Serialize};

use crate::terms::Pair;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    /// The pairs for the turn's calls, in order and over again, with no Jev. Empty to route as usual.
    /// A sub-agent that inherited its model keeps to the last.
    pub route: Vec<Pair>,
    /// Whether to interrupt Codex as soon as an answer begins.
    pub interrupt: bool,
}

impl Trial {
    pub const VARIABLE: &str = "ROUTE_CODEX_TRIAL";
}

/// Lets the tests show that a panic costs a call its routing or its record, and no more.
pub fn panic_if_asked(place: &str) {
    if cfg!(debug_assertions) && std::env::var_os("ROUTE_CODEX_TEST_PANIC").is_some_and(|asked| asked == place) {
        panic!("asked to panic in {place}");
    }
}
