//! The records of a run: one for the run itself, and one for each task, model call and request to Jev.
//!
//! Records are stored as the same JSON that reports print. A field's name is therefore public, and a new field has to
//! be optional so that older records still parse. No record may hold a prompt, tool output or a key.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::proof::ProofStanding;
use crate::terms::{
    AccountDigest, Attempt, BudgetLimit, CallKind, CallStatus, Effort, NotSentBack, PATCH_TOOL, PaidTool, Pair,
    PairSource, QuotaWindow, Reason, Role, RunId, SignIn, Step, TakeoverFiles, TakeoverReason, TaskId, ThreadId,
    Transport, TurnId, Unverified, Usage, Usd, Verdict, names_model,
};

/// The `schema` number in our JSON output. Within one schema, fields are added and never renamed or removed.
pub const SCHEMA: u32 = 1;

/// All the records of one run. Tasks, calls and requests to Jev are each keyed by their number within the run.
#[derive(Clone, Debug)]
pub struct Run {
    pub record: RunRecord,
    pub tasks: BTreeMap<u32, TaskRecord>,
    pub calls: BTreeMap<u32, CallRecord>,
    pub jev_requests: BTreeMap<u32, JevRecord>,
}

/// An update to one task, call or request to Jev, with its number in the run. A record that it carries replaces any
/// earlier one under that number.
#[derive(Clone, Debug)]
pub enum RecordUpdate {
    /// A task has begun, or its record has changed.
    Task(u32, TaskRecord),
    /// The task's record will not change again.
    TaskClosed(u32),
    /// A call has ended. A call that is still under way has no record.
    Call(u32, CallRecord),
    /// A request to Jev has gone out, and its cost is not known yet.
    JevAsked(u32, JevRecord),
    /// A request to Jev has ended, with an answer or a failure.
    JevAnswered(u32, JevRecord),
    /// A call has been decided with this request's outcome. The request's cost was counted at [`Self::JevAnswered`].
    JevUsed(u32, JevRecord),
}

impl Run {
    pub fn new(record: RunRecord) -> Self {
        Self { record, tasks: BTreeMap::new(), calls: BTreeMap::new(), jev_requests: BTreeMap::new() }
    }

    /// Inserts a record, replacing any earlier one with the same number.
    pub fn add(&mut self, record: RecordUpdate) {
        match record {
            RecordUpdate::Task(number, task) => {
                self.tasks.insert(number, task);
            }
            RecordUpdate::Call(number, call) => {
                self.calls.insert(number, call);
            }
            RecordUpdate::JevAsked(number, jev)
            | RecordUpdate::JevAnswered(number, jev)
            | RecordUpdate::JevUsed(number, jev) => {
                self.jev_requests.insert(number, jev);
            }
            RecordUpdate::TaskClosed(_) => {}
        }
    }
}

/// What is recorded of one launch of route-codex as a whole: where it ran, under which versions, and how it ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    pub id: RunId,
    pub started_at: Timestamp,
    /// When the run ended. It is `None` while the run lasts, and stays so if the run was killed.
    pub ended_at: Option<Timestamp>,
    pub exit_code: Option<u8>,
    /// The path of the project's folder. In an app-server, each task has [its own](TaskRecord::project).
    pub project: String,
    /// The folder in which a trial really ran, on behalf of [`Self::project`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub temporary_folder: Option<String>,
    /// Whether the run was started by `prove` or `bench compare`, and not by a person at work.
    pub trial: bool,
    /// The run's part in a `bench compare`, if that started it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<PlaceInComparison>,
    pub codex_version: String,
    pub sign_in: SignIn,
    /// The version of Jev that we asked for. It is `None` with a decider service, which does not say which it asks for.
    pub jev_version: Option<String>,
    pub question_version: QuestionAuthor,
    /// The version of our routing rules.
    pub policy_version: u32,
    /// The date of the price list from which the run's costs were worked out.
    pub price_date: Date,
    /// What `route-codex prove` had shown for this setup.
    pub proof: ProofStanding,
    /// Whether a switch of model has worked on this account, in this run or an earlier one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_switched: bool,
    /// The warnings that the run had for the user, each once.
    pub notices: Vec<String>,
}

/// What a run did in a `bench compare`. `task` names one of the comparison's own tasks, so it is no [`TaskId`], and
/// `arm` names the setup that is being measured.
#[derive(Clone, Debug, strum::Display, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum PlaceInComparison {
    /// The run attempted the task.
    #[strum(to_string = "task {task} on {arm}")]
    Work { task: String, arm: String },
    /// The run graded that attempt.
    #[strum(to_string = "judging task {task} on {arm}")]
    Judging { task: String, arm: String },
}

/// Who wrote the question that was put to Jev. It is stored as the version of our question, or as null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum QuestionAuthor {
    /// Our own question, in this version.
    Ours(u32),
    /// A decider service's own question, to which no confidence floor applies.
    ByService,
}

impl QuestionAuthor {
    pub fn our_version(self) -> Option<u32> {
        match self {
            Self::Ours(version) => Some(version),
            Self::ByService => None,
        }
    }
}

/// What is recorded of one task: its verdict, how that was reached, and which files it changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskRecord {
    pub id: TaskId,
    pub started_at: Timestamp,
    /// The id of the task's turn in Codex's log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<TurnId>,
    /// The task's own folder. Only an app-server, which serves many projects in one run, records this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub verdict: Verdict,
    /// Why the verdict is UNVERIFIED, if it is.
    pub unverified: Option<Unverified>,
    /// How often the agent was sent back after a FAIL.
    pub correction_cycles: u32,
    /// Why there was a last attempt, if there was one.
    pub takeover: Option<TakeoverReason>,
    /// Which state of the project the last attempt began on, if there was one. That is always the state in which the
    /// failed work left it, except in the records of earlier releases.
    #[serde(default)]
    pub takeover_files: Option<TakeoverFiles>,
    /// The first budget limit that the task ran into.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<BudgetLimit>,
    /// Why a FAIL was left uncorrected, where the other fields do not show that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_sent_back: Option<NotSentBack>,
    /// What each verification of the task found, oldest first.
    pub verifications: Vec<Attempt>,
    /// The first thousand files that the task changed, relative to its project's root.
    #[serde(default)]
    pub files: Vec<String>,
}

impl TaskRecord {
    /// The folder of the task's project: its own if it has one, and otherwise its run's.
    pub fn folder<'a>(&'a self, run: &'a RunRecord) -> &'a str {
        self.project.as_ref().unwrap_or(&run.project)
    }

    /// Whether the task came from a client of an app-server, and not from the TUI or `exec`.
    pub fn is_in_app_server(&self) -> bool {
        self.project.is_some()
    }

    /// The attempt that gave the task its verdict, or `None` if that verdict has since been voided.
    pub fn current_attempt(&self) -> Option<&Attempt> {
        self.verifications.last().filter(|last| (last.verdict, last.unverified) == (self.verdict, self.unverified))
    }

    /// Whether the task may have a call under way, provided that its run has not ended. Such a call has no record yet,
    /// so the task's cost is only a lower bound.
    pub fn may_be_in_a_call(&self) -> bool {
        matches!(self.unverified, Some(Unverified::Unfinished | Unverified::Cancelled | Unverified::SubagentAtWork))
    }

    /// Whether the task changed nothing, and so had nothing to verify, as when the user only asked something.
    pub fn changed_nothing(&self) -> bool {
        self.unverified == Some(Unverified::NoChanges) && self.verifications.is_empty()
    }
}

/// What is recorded of one sending of a model call, or of one use of a paid tool: what served it, why, and at what
/// cost. A call that is sent again has a record for each sending.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallRecord {
    /// The number of the call's task within the run.
    pub task: u32,
    /// When Codex's request reached us. It went upstream at [`Self::sent_at`].
    pub started_at: Timestamp,
    pub step: Step,
    pub kind: CallKind,
    pub thread: Option<ThreadId>,
    pub transport: Transport,
    /// The model that the call was sent to. It is unknown only for a request that could not be read.
    pub model: Option<String>,
    pub effort: Effort,
    /// The pair's part in the task, if the task has a planner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// Who chose the pair.
    pub source: PairSource,
    /// Why the call bypassed routing or fell back, if it did.
    pub reason: Option<Reason>,
    pub status: CallStatus,
    /// The HTTP status of the upstream's error, if the call ended in one.
    pub http_status: Option<u16>,
    /// Whether the call ended in a policy block, a context overflow, or an answer that was cut short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed_on_content: bool,
    #[serde(flatten)]
    pub usage: Usage,
    /// The cost at list prices, or `None` if the usage or the price is unknown.
    pub cost_usd: Option<Usd>,
    pub service_tier: Option<String>,
    /// The pair that Codex asked for.
    pub host: Option<Pair>,
    /// The pairs among which Jev could choose.
    pub offered: Vec<Pair>,
    /// The effort at the top level of the request. It differs from `effort` when an item in the input sets the real
    /// one.
    pub top_level_effort: Effort,
    /// The model that the upstream says it served.
    pub reported_model: Option<String>,
    /// The effort that the upstream says it used.
    pub reported_effort: Effort,
    /// Whether the thread's previous call ran on another pair.
    pub switched: bool,
    /// How many earlier reasoning items the upstream withheld from the model, by the reason that it gave.
    pub dropped_reasoning: Option<BTreeMap<String, u32>>,
    /// The windows of the plan's quota, as the response reported them.
    pub quota: Vec<QuotaWindow>,
    /// The account to which [`Self::quota`] belongs. It is absent without a ChatGPT login, and in the records of
    /// earlier releases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<AccountDigest>,
    /// How many tool calls the response made.
    pub tool_calls: u32,
    /// The names of the first few tools that the response called.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    /// How many tool calls of the previous response have a result in this request, matched by id.
    pub tool_results: u32,
    /// How many incremental events the response streamed.
    pub deltas: u32,
    /// The time from the request's arrival until its pair was decided.
    pub routing_ms: u64,
    /// The time from sending the request until the response's first event, if one came.
    pub first_event_ms: Option<u64>,
    /// The time from sending the request until the call ended.
    pub duration_ms: u64,
}

impl CallRecord {
    /// The record of a call that has only just begun. It counts as cancelled until its ending is filled in.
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
            source: PairSource::Bypass,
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

    /// The record of a paid tool's use that has only just begun. The tool's name stands in place of a model's, and
    /// [`Self::task`] is 0 until the caller fills it in.
    pub fn of_tool(tool: PaidTool, transport: Transport, started_at: Timestamp) -> Self {
        Self { kind: CallKind::Housekeeping, model: Some(tool.to_string()), ..Self::new(0, transport, started_at) }
    }

    /// The record of a paid tool's use that completed, at the tool's list price.
    pub fn of_used_tool(tool: PaidTool, transport: Transport, started_at: Timestamp) -> Self {
        let begun = Self::of_tool(tool, transport, started_at);
        Self { status: CallStatus::Completed, usage: Usage::NOTHING, cost_usd: tool.list_price(), ..begun }
    }

    /// Whether `apply_patch` is among the recorded [`Self::tools`].
    pub fn has_patched(&self) -> bool {
        self.tools.iter().any(|tool| tool == PATCH_TOOL)
    }

    /// Whether this records the use of a [`PaidTool`], and not a call to a model.
    pub fn is_paid_tool(&self) -> bool {
        self.model.as_deref().is_some_and(|name| name.parse::<PaidTool>().is_ok())
    }

    /// When the request went upstream, which is about when the upstream read the quota.
    pub fn sent_at(&self) -> Timestamp {
        self.started_at.checked_add(Duration::from_millis(self.routing_ms)).unwrap_or(self.started_at)
    }

    pub fn pair(&self) -> Option<Pair> {
        Some(Pair::new(self.model.clone()?, self.effort.clone()))
    }

    /// The model that served the call, when the upstream says that it is not the one asked for.
    pub fn rerouted_to(&self) -> Option<&str> {
        let asked = self.model.as_deref()?;
        self.reported_model.as_deref().filter(|reported| !names_model(reported, asked))
    }

    /// The model that really served the call: the one that it was sent to, unless the upstream rerouted it.
    pub fn served_model(&self) -> Option<&str> {
        self.rerouted_to().or(self.model.as_deref())
    }

    /// Whether the call may have generated output, as a prewarm or a refused request cannot.
    pub fn has_generated(&self) -> bool {
        self.kind != CallKind::Prewarm && self.status != CallStatus::Refused
    }

    /// Whether the call may have been billed though its cost is unknown, because the upstream began to answer. An HTTP
    /// error is not billed.
    pub fn is_uncounted(&self) -> bool {
        let was_answered = self.status == CallStatus::Completed || self.first_event_ms.is_some();
        self.cost_usd.is_none() && self.http_status.is_none() && was_answered
    }

    /// Whether the call appears in lists of calls by pair. The judge's calls do not, nor those that generated nothing.
    pub fn is_listed(&self) -> bool {
        self.has_generated() && self.step != Step::Verification
    }

    /// The pair under which the call is listed, whose model is `UNKNOWN` if the request could not be read.
    pub fn listed_pair(&self) -> Pair {
        self.pair().unwrap_or_else(|| Pair::new("UNKNOWN", Effort::Unstated))
    }

    /// Whether this is a call of the user's own turn, and not a sub-agent's or the judge's, that the upstream did not
    /// refuse.
    pub fn is_work(&self) -> bool {
        self.kind == CallKind::Turn && self.step != Step::Verification && self.status != CallStatus::Refused
    }
}

/// What is recorded of one request to Jev, whether or not its answer was used.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JevRecord {
    /// The number of the request's task within the run.
    pub task: u32,
    /// When Jev was asked. Version 1 of the store did not keep this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    /// The number of the call that the request was for. It is `None` for a question that was asked ahead about a state
    /// that never came.
    pub call: Option<u32>,
    /// Whether Jev was asked before the call arrived, about a guess at its state.
    pub asked_ahead: bool,
    /// Whether the request went to `jev.shadow_model`, whose answer is only for comparison.
    pub second_opinion: bool,
    /// The version of Jev that was asked for.
    pub requested_version: Option<String>,
    /// The version of Jev that answered.
    pub resolved_version: Option<String>,
    pub choice: Option<Pair>,
    pub probabilities: Option<BTreeMap<Pair, f64>>,
    /// The confidence that Jev itself reported.
    pub confidence: Option<f64>,
    /// The confidence in the chosen model, whatever its effort. If this is below the confidence floor, the baseline
    /// stands in for the choice. It is `None` with a decider service, to which no floor applies.
    pub model_confidence: Option<f64>,
    /// How likely the user's request is to ask for files to be changed. Jev is asked this beside a task's first choice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs_change: Option<f64>,
    /// Why there was no answer that could be followed.
    pub failure: Option<Reason>,
    /// The pair that stood in after that failure.
    pub fallback: Option<Pair>,
    /// The HTTP status with which the request was refused, if it was.
    pub http_status: Option<u16>,
    /// The rating of the work so far, if a decider service gave one with its answer.
    pub assessment: Option<Competence>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<Usd>,
    pub latency_ms: Option<u64>,
}

/// A decider service's rating of how well the stretch of work before a call was done. Reports show it, and average it
/// for each pair.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Competence {
    /// How competent the work was, from 0 to 1.
    pub score: f64,
    /// Whether the service saw only part of that work.
    pub partial: bool,
    /// The pairs that did the work.
    pub pairs: Vec<Pair>,
}
