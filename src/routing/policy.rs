//! The user's settings for routing, and their defaults.

use crate::terms::{Effort, Pair};

/// Recorded with each run. Raise it when a rule in this room changes what a call runs on.
pub const POLICY_VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct Policy {
    pub pairs: Vec<Pair>,
    /// `None` is the host pair.
    pub baseline: Option<Pair>,
    pub frontier: Pair,
    pub confidence_floor: f64,
    /// An effort named on the command line, which every pair then takes.
    pub fixed_effort: Option<Effort>,
}

impl Default for Policy {
    fn default() -> Self {
        let terra = Pair::new("terra", Effort::Medium);
        Self {
            pairs: vec![Pair::new("luna", Effort::Medium), terra.clone(), Pair::new("sol", Effort::High)],
            baseline: Some(terra),
            frontier: Pair::new("astra", Effort::High),
            confidence_floor: 0.3,
            fixed_effort: None,
        }
    }
}
