//! How `prove`, `bench compare` and the tests direct a run that they start.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::ledger::records::PlaceInComparison;
use crate::terms::Pair;

/// The directions for a run that one of our own commands has started, passed as JSON in [`Trial::VARIABLE`]. Such a run
/// has none of the user's budgets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    /// The pairs that the turn's calls are put on in rotation, without Jev. Empty to route as usual. A sub-agent that
    /// inherited its model keeps to the last of them.
    pub route: Vec<Pair>,
    /// Whether to interrupt Codex as soon as an answer begins.
    pub interrupt: bool,
    /// The number of calls at which the run is stopped.
    pub most_calls: Option<usize>,
    /// Which task and arm of a comparison this run is.
    pub comparison: Option<PlaceInComparison>,
    /// The project under which the run is listed and its cost counted, since its own folder is temporary.
    pub project: Option<String>,
    /// The folders `(copy, original)`. The run works in the copy, where the original's privacy rules also hold.
    pub copy_of: Option<(PathBuf, PathBuf)>,
    /// Whether checks stay in the sandbox and off the network, whatever the user's config allows them.
    pub confines_checks: bool,
}

impl Trial {
    pub const VARIABLE: &str = "ROUTE_CODEX_TRIAL";

    /// The directions that this process was started with, if any.
    pub fn of_this_run() -> Result<Option<Self>> {
        let Ok(json) = std::env::var(Self::VARIABLE) else { return Ok(None) };
        serde_json::from_str(&json).map(Some).context(Self::VARIABLE)
    }
}

/// Lets the tests show that a panic costs a call its routing or its record, and no more.
pub fn panic_if_asked(place: &str) {
    if cfg!(debug_assertions) && std::env::var_os("ROUTE_CODEX_TEST_PANIC").is_some_and(|asked| asked == place) {
        panic!("asked to panic in {place}");
    }
}
