//! The user's settings for routing, and their defaults.

use crate::terms::{Effort, Pair, Usd};

/// Recorded with each run. Raise it when a rule in this room changes what a call runs on.
pub const POLICY_VERSION: u32 = 3;
pub const MOST_CORRECTIONS: u8 = 2;

#[derive(Clone, Debug)]
pub struct Policy {
    pub uses_jev: bool,
    pub pairs: Setting<Vec<Pair>>,
    /// `None` is the host pair, here and for compaction.
    pub baseline: Setting<Option<Pair>>,
    pub compaction: Setting<Option<Pair>>,
    /// `None` is off.
    pub frontier: Option<Pair>,
    pub takeover: TakeoverPair,
    pub corrections: u8,
    pub budget: Budget,
    pub require_proof: bool,
    pub subagents: bool,
    pub confidence_floor: f64,
    /// An effort named on the command line, which every pair then takes.
    pub fixed_effort: Option<Effort>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TakeoverPair {
    Root,
    Named(Pair),
    Off,
}

#[derive(Clone, Debug)]
pub struct Budget {
    pub task: Option<Usd>,
    pub day: Option<Usd>,
    pub quota_percent: Option<f64>,
    /// All that is offered once a limit is reached.
    pub pairs: Setting<Vec<Pair>>,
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

impl Policy {
    /// With no Jev to tell hard work from easy, the baseline has to be up to all of it.
    pub fn without_jev() -> Self {
        Self { uses_jev: false, baseline: Setting::Default(Some(Pair::new("sol", Effort::Low))), ..Self::default() }
    }
}

impl Default for Policy {
    fn default() -> Self {
        let luna = Pair::new("luna", Effort::High);
        let terra = Pair::new("terra", Effort::Medium);
        let sol = Pair::new("sol", Effort::Low);
        let pairs = vec![luna.clone(), sol.clone(), Pair::new("sol", Effort::High)];
        let budget =
            Budget { task: None, day: None, quota_percent: None, pairs: Setting::Default(vec![luna, terra.clone()]) };
        Self {
            uses_jev: true,
            pairs: Setting::Default(pairs),
            baseline: Setting::Default(Some(terra)),
            compaction: Setting::Default(Some(sol)),
            frontier: Some(Pair::new("astra", Effort::High)),
            takeover: TakeoverPair::Root,
            corrections: 1,
            budget,
            require_proof: false,
            subagents: true,
            confidence_floor: 0.3,
            fixed_effort: None,
        }
    }
}
