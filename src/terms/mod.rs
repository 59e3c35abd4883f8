//! The vocabulary that the other rooms share: plain data, and the rules that need nothing but that data. This room is
//! pure, and imports no other.
//!
//! A task meets these types in roughly this order:
//!
//! 1. The user starts a turn in a thread, and we call that a task. [`ids`] has an id type for each of the three.
//! 2. Codex makes model calls, each on a [`Pair`]: a model and an [`Effort`]. To have the pair chosen, we show Jev the
//!    five fields of the [`protocol`], unless [`secrets`] finds a credential in them.
//! 3. [`call`] describes each call: what it was for ([`CallKind`], [`Step`]), who chose its pair and why
//!    ([`PairSource`], [`Reason`]), how it ended ([`CallStatus`]) and how many tokens it took ([`Usage`]).
//! 4. [`prices`] turns that usage into dollars. [`money`] has the exact amount ([`Usd`]), the sum that may have unknown
//!    parts ([`Cost`]), and what a budget is compared with ([`BudgetUse`]).
//! 5. When the turn ends, each [`Check`] runs and gives a [`CheckResult`]. If the user named none, the table in
//!    [`ecosystems`] says how the project's language is tested.
//! 6. The checks and the judge's [`Condition`]s make an [`Attempt`], which has a [`Verdict`].
//! 7. After a FAIL, [`task`] has the words for what follows: the [`Phase`] of the repair, and why a task came to
//!    its last attempt ([`TakeoverReason`]).
//!
//! [`mod@settings`] stands apart: it is the macro with which other rooms declare their tables of the config.
//!
//! The types that derive `Serialize` are stored in records or printed as JSON, so their serialized names cannot change.

mod call;
mod check;
pub mod ecosystems;
mod ids;
mod money;
mod pair;
pub mod prices;
pub mod protocol;
pub mod secrets;
pub mod settings;
mod task;
mod verdict;

pub use call::{
    AccountDigest, CallKind, CallStatus, PATCH_TOOL, PaidTool, PairSource, QuotaWindow, Reason, Role, SignIn, Step,
    Transport, Usage,
};
pub use check::{AtStart, Check, CheckOrigin, CheckOutcome, CheckResult, Detection, LastLines, Repeat};
pub use ids::{RunId, TaskId, ThreadId, TurnId};
pub use money::{BudgetLimit, BudgetUse, Cost, DayBudget, Usd};
pub use pair::{Effort, Family, NotAPair, Pair, is_snapshot_of, names_model, without_prefix};
pub use task::{NotSentBack, Phase, Progress, TakeoverFiles, TakeoverReason};
pub use verdict::{Attempt, Cause, Condition, ConditionStatus, PassEvidence, Unverified, Verdict};
