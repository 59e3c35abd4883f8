//! The report of one run, as `report RUN --json` prints it, and the line that `--turn-log` appends for a turn.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// One run of route-codex, from launch to exit.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Report {
    pub id: String,
    /// When the run ended. A run that was killed has no end.
    pub ended_at: Option<String>,
    pub exit_code: Option<u8>,
    pub project: PathBuf,
    pub sign_in: String,
    pub cost_usd: Option<f64>,
    pub quota: Vec<QuotaChange>,
    pub notices: Vec<String>,
    pub tasks: Vec<Task>,
}

/// One request of the user's, with all the calls and verifications that it led to.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Task {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<PathBuf>,
    pub mode: Mode,
    pub verdict: Verdict,
    pub unverified: Option<Unverified>,
    pub correction_cycles: u32,
    pub takeover: Option<Takeover>,
    pub takeover_files: Option<TakeoverFiles>,
    /// The budget that the task reached, by its key in the config.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<String>,
    /// The files that the task changed.
    pub files: Vec<String>,
    pub cost_usd: Option<f64>,
    /// The part of the cost that went to Jev.
    pub jev: Cost,
    /// The part of the cost that went to the judge.
    pub verification: Cost,
    pub switches: usize,
    pub quota: Vec<QuotaChange>,
    pub calls: Vec<Call>,
    pub verifications: Vec<Verification>,
    /// The questions that Jev was asked ahead, and whose answers no call needed.
    pub unused_jev_requests: Vec<JevRequest>,
}

impl Task {
    pub fn outcome(&self) -> Outcome {
        let Self { verdict, unverified, correction_cycles, takeover, .. } = *self;
        Outcome { verdict, unverified, correction_cycles, takeover }
    }
}

/// How a task ended. Tests spell the one that they expect as in `Outcome::PASS.after_corrections(1)`.
///
/// Whatever is left unsaid is claimed too: plain [`Outcome::PASS`] means no correction and no takeover.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    verdict: Verdict,
    unverified: Option<Unverified>,
    correction_cycles: u32,
    takeover: Option<Takeover>,
}

impl Outcome {
    pub const PASS: Self = Self { verdict: Verdict::Pass, unverified: None, correction_cycles: 0, takeover: None };
    pub const FAIL: Self = Self { verdict: Verdict::Fail, ..Self::PASS };

    pub fn unverified(why: Unverified) -> Self {
        Self { verdict: Verdict::Unverified, unverified: Some(why), ..Self::PASS }
    }

    pub fn after_corrections(self, correction_cycles: u32) -> Self {
        Self { correction_cycles, ..self }
    }

    pub fn taken_over(self, why: Takeover) -> Self {
        Self { takeover: Some(why), ..self }
    }
}

/// One request to a model, or one use of a tool that has a price.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Call {
    pub started_at: String,
    pub step: CallStep,
    pub kind: CallKind,
    pub thread: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The effort in the request's own `reasoning` field, which an update in its input may override.
    pub top_level_effort: Option<String>,
    /// The pair that Codex asked for.
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    pub source: Source,
    pub reason: Option<Reason>,
    pub status: CallStatus,
    pub http_status: Option<u16>,
    pub service_tier: Option<String>,
    pub input_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub routing_ms: u64,
    pub jev: Option<JevRequest>,
    pub jev_second_opinion: Option<JevRequest>,
}

impl Call {
    /// Who chose the call's pair and why, as `SOURCE` or `SOURCE:REASON`.
    pub fn decision(&self) -> String {
        match self.reason {
            Some(reason) => format!("{}:{reason}", self.source),
            None => self.source.to_string(),
        }
    }

    pub fn is_on(&self, model: &str) -> bool {
        self.model.as_deref() == Some(model)
    }

    /// What Jev was asked for this call. Panics if it was not asked.
    #[track_caller]
    pub fn jev(&self) -> &JevRequest {
        self.jev.as_ref().expect("Jev was not asked about this call")
    }
}

/// One question to Jev, and what came of it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct JevRequest {
    pub asked_ahead: bool,
    pub requested_version: Option<String>,
    pub resolved_version: Option<String>,
    pub choice: Option<String>,
    pub probabilities: Option<BTreeMap<String, f64>>,
    /// The confidence that Jev reported.
    pub confidence: Option<f64>,
    /// The confidence in the chosen model, which is the figure held against the floor.
    pub model_confidence: Option<f64>,
    pub http_status: Option<u16>,
    pub assessment: Option<Assessment>,
    pub input_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub latency_ms: Option<u64>,
}

/// A decider service's rating of the work that these pairs did.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Assessment {
    pub score: f64,
    pub partial: bool,
    pub pairs: Vec<String>,
}

/// One examination of a task's work, by its checks and the judge.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Verification {
    pub changed_files: Option<usize>,
    pub changed_tests: Vec<String>,
    pub checks: Vec<Check>,
    /// The pair that judged.
    pub judge: Option<String>,
    pub evidence: Option<Evidence>,
    pub failing_tests: Vec<String>,
    pub old_failures: Vec<String>,
    /// Whether the failure is one that an earlier task left. The key is written only if it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fails_from_earlier_work: Option<bool>,
}

/// One command that a verification ran.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Check {
    pub command: String,
    pub at_start: Option<AtStart>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
}

/// A sum of money. `cost_usd` is null if a part of it is unknown.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Cost {
    pub cost_usd: Option<f64>,
    pub cost_at_least_usd: f64,
}

/// How one window of a ChatGPT plan's quota moved during a run or a task.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct QuotaChange {
    pub after: QuotaWindow,
    pub rise_percent: Option<f64>,
}

/// One window of a ChatGPT plan's quota.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct QuotaWindow {
    /// The model's own allowance that the window belongs to. The plan's main one has no name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bucket: Option<String>,
}

/// One line of `--turn-log`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct TurnResult {
    #[serde(rename = "type")]
    pub kind: String,
    pub task: String,
    pub thread: Option<String>,
    pub turn: Option<String>,
    pub project: PathBuf,
    /// How many calls each pair served.
    pub pairs: BTreeMap<String, usize>,
    pub cost_usd: Option<f64>,
    pub quota: Vec<QuotaChange>,
    pub source: Option<Source>,
    pub reason: Option<Reason>,
}

/// Whether a task's work was found right.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
    Unverified,
}

/// Why a task has neither passed nor failed.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unverified {
    Disabled,
    NoChanges,
    NotRouted,
    Unfinished,
    HookDidNotRun,
    Cancelled,
    SubagentAtWork,
    NoSnapshot,
    BadProjectFile,
    CheckDidNotRun,
    Preexisting,
    Environment,
    JudgeFailed,
    JudgeUnsure,
    JudgeDoubts,
    AwaitsUser,
    DiffNotWhole,
    NoEvidence,
    CheckRewritten,
    SharedFolder,
    StillWriting,
    TestsChanged,
    AskedToFail,
}

/// Why a stronger model made a last attempt.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Takeover {
    CyclesExhausted,
    RepeatedDefect,
    Scope,
    Permission,
    FrontierAvoided,
}

/// The files that the last attempt began on.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TakeoverFiles {
    Inherited,
    Rewound,
    Returned,
}

/// What a PASS rests on.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    NewTest,
    ExistingTests,
    JudgeOnly,
}

/// How a check fared on the files as they were when the task began.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AtStart {
    Passed,
    FailedAlike,
    FailedLess,
    FailedOtherwise,
    Unknown,
}

/// Why a check's result is not that of one fresh run.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    SecondRun,
    Reused,
}

/// How a task's calls were routed.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Routed,
    Planned,
    NoJev,
    Shadow,
    Off,
    Unrouted,
    Trial,
}

/// Where in a task a call falls.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStep {
    UserTurn,
    ToolStep,
    Correction,
    Verification,
    Infrastructure,
}

/// What Codex made a call for.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Turn,
    Subagent,
    Review,
    Prewarm,
    Compaction,
    Housekeeping,
    Unknown,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    Completed,
    Failed,
    Cancelled,
    Refused,
}

/// A call's part in a task that has a planner.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Planner,
    Worker,
}

/// Who chose a call's pair.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Source {
    Jev,
    Fallback,
    Bypass,
    Mandate,
    Takeover,
}

/// Why a call did not run on Jev's choice.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Off,
    Verification,
    Infrastructure,
    Subagent,
    Plan,
    NoKey,
    KeyRefused,
    HooksOff,
    NotSwappable,
    NothingCheaper,
    PrivacyRefusal,
    StateTooLarge,
    NoRequest,
    Shadow,
    Unproven,
    JevSkipped,
    Timeout,
    Malformed,
    VersionMismatch,
    LowConfidence,
    Transport,
    Rejected,
    Unavailable,
    NoJev,
}
