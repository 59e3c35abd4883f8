//! The facts that are kept. They are stored as the JSON that reports print, so a field's name is
//! a promise, and a new field has to be optional. None may hold a prompt, tool output or a key.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::proof::ProofStanding;
use crate::terms::{
    AccountDigest, Attempt, CallKind, CallStatus, Effort, Limit, NotSentBack, PaidTool, Pair, QuotaWindow, Reason,
    Role, SignIn, Source, Step, Takeover, TakeoverFiles, TaskId, ThreadId, Transport, TurnId, Unverified, Usage, Usd,
    Verdict,
};

pub const SCHEMA: u32 = 1;

/// Each part is keyed by its number within the run.
#[derive(Clone, Debug)]
pub struct Run {
    pub record: RunRecord,
    pub tasks: BTreeMap<u32, TaskRecord>,
    pub calls: BTreeMap<u32, CallRecord>,
    pub jev_requests: BTreeMap<u32, JevRecord>,
}

/// News of one part of a run, under its number. It replaces what was known of that part.
#[derive(Clone, Debug)]
pub enum Record {
    Task(u32, TaskRecord),
    /// The task's record will not change again.
    TaskClosed(u32),
    Call(u32, CallRecord),
    JevAsked(u32, JevRecord),
    JevAnswered(u32, JevRecord),
    JevUsed(u32, JevRecord),
}

impl Run {
    pub fn new(record: RunRecord) -> Self {
        Self { record, tasks: BTreeMap::new(), calls: BTreeMap::new(), jev_requests: BTreeMap::new() }
    }

    pub fn add(&mut self, record: Record) {
        match record {
            Record::Task(number, task) => drop(self.tasks.insert(number, task)),
            Record::Call(number, call) => drop(self.calls.insert(number, call)),
            Record::JevAsked(number, jev) | Record::JevAnswered(number, jev) | Record::JevUsed(number, jev) => {
                self.jev_requests.insert(number, jev);
            }
            Record::TaskClosed(_) => {}
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    pub id: String,
    pub started_at: Timestamp,
    /// Absent while the run lasts, and for ever if it was killed.
    pub ended_at: Option<Timestamp>,
    pub exit_code: Option<u8>,
    pub project: String,
    /// Where a trial ran, on behalf of `project`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub temporary_folder: Option<String>,
    /// Started by `prove` or `bench compare`, not by a person at work.
    pub trial: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<PlaceInComparison>,
    pub codex_version: String,
    pub sign_in: SignIn,
    /// The pin. A decider service does not tell its own.
    pub jev_version: Option<String>,
    pub question_version: QuestionAsked,
    pub policy_version: u32,
    pub price_date: Date,
    pub proof: ProofStanding,
    /// Whether a switch of model has worked on this account, in this run or an earlier one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_switched: bool,
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, strum::Display, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum PlaceInComparison {
    #[strum(to_string = "task {task} on {arm}")]
    Work { task: String, arm: String },
    #[strum(to_string = "judging task {task} on {arm}")]
    Judging { task: String, arm: String },
}

/// Whose question Jev was put. It is stored as the version of ours, or as null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum QuestionAsked {
    Ours(u32),
    /// No confidence floor goes with it.
    ByService,
}

impl QuestionAsked {
    pub fn our_version(self) -> Option<u32> {
        match self {
            Self::Ours(version) => Some(version),
            Self::ByService => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskRecord {
    pub id: TaskId,
    pub started_at: Timestamp,
    /// The id of its turn in Codex's log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<TurnId>,
    /// The task's own folder, in a run that serves many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub verdict: Verdict,
    pub unverified: Option<Unverified>,
    pub correction_cycles: u32,
    pub takeover: Option<Takeover>,
    #[serde(default)]
    pub takeover_files: Option<TakeoverFiles>,
    /// The first budget that it ran into.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_sent_back: Option<NotSentBack>,
    pub verifications: Vec<Attempt>,
    /// The first thousand that it changed, from its project's root.
    #[serde(default)]
    pub files: Vec<String>,
}

impl TaskRecord {
    /// The attempt that gave the verdict, unless that has been voided since.
    pub fn current_attempt(&self) -> Option<&Attempt> {
        self.verifications.last().filter(|last| (last.verdict, last.unverified) == (self.verdict, self.unverified))
    }

    /// Whether a call of it may be under way, and so not yet recorded, as long as its run has not ended.
    pub fn may_be_in_a_call(&self) -> bool {
        matches!(self.unverified, Some(Unverified::Unfinished | Unverified::Cancelled | Unverified::SubagentAtWork))
    }

    /// Whether it changed nothing, and so had nothing to verify.
    pub fn is_question(&self) -> bool {
        self.unverified == Some(Unverified::NoChanges) && self.verifications.is_empty()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallRecord {
    pub task: u32,
    pub started_at: Timestamp,
    pub step: Step,
    pub kind: CallKind,
    pub thread: Option<ThreadId>,
    pub transport: Transport,
    /// Unknown only for a request that could not be read.
    pub model: Option<String>,
    pub effort: Effort,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    pub source: Source,
    pub reason: Option<Reason>,
    pub status: CallStatus,
    pub http_status: Option<u16>,
    /// It ended in a policy block, an overflow, or an answer that was cut short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed_on_content: bool,
    #[serde(flatten)]
    pub usage: Usage,
    pub cost_usd: Option<Usd>,
    pub service_tier: Option<String>,
    pub host: Option<Pair>,
    pub offered: Vec<Pair>,
    /// Differs from `effort` when an item in the input sets that.
    pub top_level_effort: Effort,
    pub reported_model: Option<String>,
    pub reported_effort: Effort,
    /// The thread's previous call ran on another pair.
    pub switched: bool,
    pub dropped_reasoning: Option<BTreeMap<String, u32>>,
    pub quota: Vec<QuotaWindow>,
    /// Whose quota that is. Absent without a ChatGPT login, and in the records of earlier releases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<AccountDigest>,
    pub tool_calls: u32,
    /// The names of the first few.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    /// Results in the input that answer, by id, the tool calls of the call before.
    pub tool_results: u32,
    pub deltas: u32,
    /// The time from the request's arrival until its pair was decided.
    pub routing_ms: u64,
    pub first_event_ms: Option<u64>,
    pub duration_ms: u64,
}

impl CallRecord {
    /// A call that has only just begun, and so far counts as cancelled.
    pub fn new(task: u32, transport: Transport, started_at: Timestamp) -> Self {
        Self {
            task,
            started_at,
            step: Step::Infrastructure,
            kind: CallKind::Unknown,
            thread: None,
            transport,
            model: None,
            effort: Effort::Unstated,
            role: None,
            source: Source::Bypass,
            reason: Some(Reason::Infrastructure),
            status: CallStatus::Cancelled,
            http_status: None,
            failed_on_content: false,
            usage: Usage::default(),
            cost_usd: None,
            service_tier: None,
            host: None,
            offered: Vec::new(),
            top_level_effort: Effort::Unstated,
            reported_model: None,
            reported_effort: Effort::Unstated,
            switched: false,
            dropped_reasoning: None,
            quota: Vec::new(),
            account: None,
            tool_calls: 0,
            tools: Vec::new(),
            tool_results: 0,
            deltas: 0,
            routing_ms: 0,
            first_event_ms: None,
            duration_ms: 0,
        }
    }

    /// Listed under the tool's name in place of a model's.
    pub fn of_tool(tool: PaidTool, transport: Transport, started_at: Timestamp) -> Self {
        Self { kind: CallKind::Housekeeping, model: Some(tool.to_string()), ..Self::new(0, transport, started_at) }
    }

    /// The same for a use that completed.
    pub fn of_used_tool(tool: PaidTool, transport: Transport, started_at: Timestamp) -> Self {
        let unused = Self::of_tool(tool, transport, started_at);
        Self { status: CallStatus::Completed, usage: Usage::NOTHING, cost_usd: tool.list_price(), ..unused }
    }

    pub fn has_patched(&self) -> bool {
        self.tools.iter().any(|tool| tool == "apply_patch")
    }

    pub fn is_of_a_tool(&self) -> bool {
        self.model.as_deref().is_some_and(|name| name.parse::<PaidTool>().is_ok())
    }

    /// When its request left, which is about when the upstream read the quota.
    pub fn sent_at(&self) -> Timestamp {
        self.started_at.checked_add(Duration::from_millis(self.routing_ms)).unwrap_or(self.started_at)
    }

    pub fn pair(&self) -> Option<Pair> {
        Some(Pair::new(self.model.clone()?, self.effort.clone()))
    }

    /// The model that served the call, when the upstream says that it is not the one asked for.
    pub fn rerouted_to(&self) -> Option<&str> {
        let asked = self.model.as_deref()?;
        self.reported_model.as_deref().filter(|reported| !crate::terms::names_model(reported, asked))
    }

    pub fn served_model(&self) -> Option<&str> {
        self.rerouted_to().or(self.model.as_deref())
    }

    pub fn has_generated(&self) -> bool {
        self.kind != CallKind::Prewarm && self.status != CallStatus::Refused
    }

    /// Whether it has no cost, though the upstream began to answer. An HTTP error is not billed.
    pub fn is_uncounted(&self) -> bool {
        let was_answered = self.status == CallStatus::Completed || self.first_event_ms.is_some();
        self.cost_usd.is_none() && self.http_status.is_none() && was_answered
    }

    /// Whether it counts among its pair's calls, as the judge's do not.
    pub fn is_listed(&self) -> bool {
        self.has_generated() && self.step != Step::Verification
    }

    pub fn listed_pair(&self) -> Pair {
        self.pair().unwrap_or_else(|| Pair::new("UNKNOWN", Effort::Unstated))
    }

    /// A call of the user's own turn that the upstream took on.
    pub fn is_work(&self) -> bool {
        self.kind == CallKind::Turn && self.step != Step::Verification && self.status != CallStatus::Refused
    }
}

/// One request to Jev, whether or not its answer was used.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JevRecord {
    pub task: u32,
    /// When Jev was asked. Version 1 of the store did not keep this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    /// Absent for a question asked ahead about a state that never came.
    pub call: Option<u32>,
    pub asked_ahead: bool,
    /// Put to `jev.shadow_model`, for comparison only.
    pub second_opinion: bool,
    pub requested_version: Option<String>,
    pub resolved_version: Option<String>,
    pub choice: Option<Pair>,
    pub probabilities: Option<BTreeMap<Pair, f64>>,
    /// Jev's own figure, and the one that was held against the floor.
    pub confidence: Option<f64>,
    pub model_confidence: Option<f64>,
    /// How likely the request is to ask for files to be changed. It is asked beside a task's first choice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs_change: Option<f64>,
    /// Why the answer could not be followed, and what stood in for it.
    pub failure: Option<Reason>,
    pub fallback: Option<Pair>,
    pub http_status: Option<u16>,
    pub assessment: Option<Competence>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<Usd>,
    pub latency_ms: Option<u64>,
}

/// A decider service's rating of the stretch of work before a call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Competence {
    pub score: f64,
    pub partial: bool,
    pub pairs: Vec<Pair>,
}
