//! The course of a task: its [`Progress`] while it runs, and how the repair of a FAIL went.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::money::DayBudget;
use super::pair::Pair;

/// Where a thread's running task stands, as the footer of Codex's TUI shows it.
#[derive(Debug, PartialEq)]
pub struct Progress {
    /// The task's index in its run, from 0.
    pub task: u32,
    /// The pair of the call under way, or else of the last one.
    pub pair: Pair,
    /// The stage of verification or repair. `None` during the first attempt at the work.
    pub phase: Option<Phase>,
    /// The user's mandate, if there is one, whether it came from `route-codex pin` or from their choice of model in
    /// Codex.
    pub pin: Option<Pair>,
    /// The day's budget, if one is set.
    pub day: Option<DayBudget>,
}

/// What a task is doing after its first attempt at the work has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// The checks or the judge are running.
    Verifying,
    /// The agent was sent back after a FAIL. This is correction number `cycle`, of at most `most`.
    Correction { cycle: u8, most: u8 },
    /// The last attempt is running. It is a takeover, unless a mandate keeps the pair.
    LastAttempt,
}

/// Why a failed task went to its last attempt. [`Self::explanation`] says what each variant means.
///
/// That attempt usually runs on Root. After [`Self::FrontierAvoided`] it runs on the frontier that Jev declined, unless
/// the user has named a pair for takeovers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TakeoverReason {
    CyclesExhausted,
    RepeatedDefect,
    Scope,
    Permission,
    FrontierAvoided,
}

impl TakeoverReason {
    /// The reason as the user reads it.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::CyclesExhausted => "no correction is left",
            Self::RepeatedDefect => "the same defect came back",
            Self::Scope => "the work went outside the request",
            Self::Permission => "the work did something that was not allowed",
            Self::FrontierAvoided => "Jev declined the strongest model, and the defect stayed",
        }
    }
}

/// What became of the failed work's files when a takeover began. A new record is always `Inherited`; the other two
/// variants are found only in the stored runs of earlier releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TakeoverFiles {
    /// The last attempt worked on the files as they were.
    Inherited,
    /// The last attempt began on the files that the task started with.
    Rewound,
    /// The files were rewound, and brought back when the last attempt could not run.
    Returned,
}

impl TakeoverFiles {
    /// What became of the files, as the user reads it.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Inherited => "it went on from the failed attempt's files",
            Self::Rewound => "it began on the files as they were before the task",
            Self::Returned => "it could not run, so the files are as the attempt before it left them",
        }
    }
}

/// Why the agent got no further try after a FAIL. This covers only the reasons that cannot be worked out from the rest
/// of the task's record.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotSentBack {
    /// The last attempt was due, and the user has switched it off.
    TakeoverIsOff,
    /// The provider refused or failed the call that was to repair the work.
    CorrectionFailed,
}
