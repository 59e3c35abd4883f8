//! The user's settings for routing, and their defaults.

use crate::terms::{Effort, Pair};

/// Recorded with each run. Raise it when a rule in this room changes what a call runs on.
pub const POLICY_VERSION: u32 = 2;

#[derive(Clone, Debug)]
pub struct Policy {
    pub pairs: Setting<Vec<Pair>>,
    /// `None` is the host pair, here and for compaction.
    pub baseline: Setting<Option<Pair>>,
    pub compaction: Setting<Option<Pair>>,
    pub frontier: Pair,
    pub subagents: bool,
    pub confidence_floor: f64,
    /// An effort named on the command line, which every pair then takes.
    pub fixed_effort: Option<Effort>,
}

/// The host is a ceiling on our defaults, and not on what the user wrote.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting<T> {
    Default(T),
    Written(T),
}

impl<T> Setting<T> {
    pub fn value(&self) -> &T {
        let (Self::Default(value) | Self::Written(value)) = self;
        value
    }

    pub fn is_default(&self) -> bool {
        matches!(self, Self::Default(_))
    }
}

impl Default for Policy {
    fn default() -> Self {
        let terra = Pair::new("terra", Effort::Medium);
        let sol = Pair::new("sol", Effort::Low);
        let pairs = vec![Pair::new("luna", Effort::Medium), terra.clone(), sol.clone(), Pair::new("sol", Effort::High)];
        Self {
            pairs: Setting::Default(pairs),
            baseline: Setting::Default(Some(terra)),
            compaction: Setting::Default(Some(sol)),
            frontier: Pair::new("astra", Effort::High),
            subagents: true,
            confidence_floor: 0.3,
            fixed_effort: None,
        }
    }
}
