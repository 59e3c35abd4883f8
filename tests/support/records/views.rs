//! What `status`, `log`, `report list`, `report summary` and `report spend` print with `--json`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::run::{Cost, Mode};

/// What a run would do now, as `status` tells it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Status {
    pub routing: bool,
    pub codex_version: String,
    pub sign_in: String,
    pub upstream: String,
    pub host: String,
    pub offered: Vec<String>,
    pub baseline: String,
    pub proof: String,
    pub detected_check: Option<String>,
    pub quota: Vec<QuotaReading>,
    pub settings: Vec<Setting>,
    pub checkpoint_bytes: Option<u64>,
}

/// A key of the config, and where the value in force came from: a file's path, or `default`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Setting {
    pub key: String,
    pub origin: String,
}

/// The last that was seen of one window of a ChatGPT plan's quota.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct QuotaReading {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bucket: Option<String>,
    pub used_percent: f64,
    pub reset_at: Option<u64>,
    pub seen_at: String,
}

/// The output of `log`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct TaskLog {
    pub tasks: Vec<LoggedTask>,
}

/// One line of `log`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct LoggedTask {
    pub id: String,
    pub request: Option<String>,
    pub undone: bool,
    pub reverted: bool,
}

/// The output of `report list`, with the newest run first.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct RunList {
    pub runs: Vec<ListedRun>,
    pub unreadable_runs: usize,
}

/// One line of `report list`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct ListedRun {
    pub id: String,
    pub started_at: String,
    pub project: PathBuf,
    pub tasks: usize,
    pub calls: usize,
    pub cost_at_least_usd: f64,
}

/// The output of `report summary`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Summary {
    pub quota: Vec<QuotaReading>,
    pub totals: SummaryTotals,
    pub by_day: Vec<SummaryRow>,
    pub by_project: Vec<SummaryRow>,
    pub by_model: Vec<SummaryRow>,
    pub groups: Vec<TaskGroup>,
    pub unreadable_runs: usize,
}

/// All the tasks of a [`Summary`] together.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct SummaryTotals {
    pub tasks: usize,
    pub calls: usize,
    pub cost_usd: Option<f64>,
    pub cost_at_least_usd: f64,
    pub estimated_on_own_model: Cost,
    pub overhead: Overhead,
}

/// What routing itself cost.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Overhead {
    pub estimated_lost_cache: Cost,
}

/// One day, project or model of a [`Summary`]. A row has only the name by which its list goes.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct SummaryRow {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<PathBuf>,
    pub tasks: usize,
    pub calls: usize,
    pub cost_usd: Option<f64>,
    pub cost_at_least_usd: f64,
}

/// The tasks of a [`Summary`] that ran in the same mode, under the same versions of Jev and of the policy.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct TaskGroup {
    pub mode: Mode,
    /// The version of our question to Jev. It is null if a decider service put its own.
    pub question_version: Option<u32>,
    pub tasks: usize,
    pub tasks_of_unknown_cost: usize,
    pub completion_rate: Rate,
    pub first_pass_rate: Rate,
    pub critical_failure_rate: Rate,
    pub takeover_rate: Rate,
    pub switches_per_task: Rate,
    pub frontier_tokens_per_task: Rate,
    pub cost_at_least_usd: f64,
    pub cost_per_task: Option<Cost>,
    pub cost_per_verified_task: Option<Cost>,
    /// How many calls fell back, by reason.
    pub fallbacks: BTreeMap<String, usize>,
    pub calls_with_dropped_reasoning: BTreeMap<String, usize>,
    /// How each other version of Jev compared with the pinned one.
    pub agreement_with_pin: BTreeMap<String, Agreement>,
}

/// A figure for each task, with the number of tasks for which it is not known.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Rate {
    pub value: Option<f64>,
    pub numerator: u64,
    pub denominator: u64,
    pub left_out: u64,
}

/// How often two versions of Jev were both asked, and how often they chose alike.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Agreement {
    pub compared: usize,
    pub same_choice: usize,
}

/// The output of `report spend`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Spend {
    pub totals: Amounts,
    pub rows: Vec<SpendRow>,
    pub unpriced_models: Vec<String>,
}

/// The totals that `report spend` and `bench replay` share. This record has all their fields.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Amounts {
    pub calls: usize,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
    pub cost_at_least_usd: f64,
}

/// One row of `report spend`. A row has only the name that `--by` asked for.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct SpendRow {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub month: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub calls: usize,
    pub cost_usd: Option<f64>,
    pub cost_at_least_usd: f64,
}
