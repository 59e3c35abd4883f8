//! The words that every room shares. Plain data; imports nothing of ours.

mod budget_use;
mod call;
mod check;
pub mod ecosystems;
mod ids;
mod last_lines;
mod money;
mod pair;
pub mod prices;
mod progress;
pub mod protocol;
pub mod secrets;
pub mod settings;
mod verdict;

pub use budget_use::{BudgetUse, Limit};
pub use call::{
    AccountDigest, CallKind, CallStatus, PaidTool, QuotaWindow, Reason, Role, SignIn, Source, Step, Transport, Usage,
};
pub use check::{Check, CheckOrigin, Detection};
pub use ids::{TaskId, ThreadId, TurnId};
pub use last_lines::LastLines;
pub use money::{Cost, Usd};
pub use pair::{Effort, Family, NotAPair, Pair, is_snapshot_of, names_model, without_prefix};
pub use progress::{DayBudget, Phase, Progress};
pub use verdict::{
    AtStart, Attempt, Cause, CheckOutcome, CheckResult, Condition, ConditionStatus, Evidence, NotSentBack, Repeat,
    Takeover, TakeoverFiles, Unverified, Verdict,
};
