//! How far a task has come, while it runs.

use super::money::Usd;
use super::pair::Pair;

/// Where a thread's task stands.
#[derive(Debug, PartialEq)]
pub struct Progress {
    pub task: u32,
    /// The pair of the call under way, or else of the last one.
    pub pair: Pair,
    pub phase: Option<Phase>,
    /// The pair that the user holds the thread on.
    pub pin: Option<Pair>,
    pub day: Option<DayBudget>,
}

/// `budget.day_usd`, and how much of it has gone on anything but the present task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DayBudget {
    pub spent_by_others: Usd,
    pub limit: Usd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Verifying,
    Correction {
        cycle: u8,
        most: u8,
    },
    /// A takeover, unless a mandate keeps the pair.
    LastAttempt,
}
