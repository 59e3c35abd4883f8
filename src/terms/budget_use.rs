//! What a budget is held against.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::call::QuotaWindow;
use super::money::Usd;

#[derive(Clone, Debug, Default)]
pub struct BudgetUse {
    pub task: Usd,
    /// What every run of this user's has spent since local midnight.
    pub today: Usd,
    pub date: Date,
    /// The signed-in account's windows, as any run last saw them.
    pub quota: Vec<QuotaWindow>,
}

/// Named for its key under `[budget]`.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, Serialize, Deserialize)]
pub enum Limit {
    #[serde(rename = "task_usd")]
    #[strum(serialize = "task_usd")]
    Task,
    #[serde(rename = "day_usd")]
    #[strum(serialize = "day_usd")]
    Day,
    #[serde(rename = "quota_percent")]
    #[strum(serialize = "quota_percent")]
    Quota,
}
