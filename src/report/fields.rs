//! The columns of a run's CSV and the attributes of its spans are both made from the table in this file. Fields are
//! listed one by one, so that nothing is exported merely because a record gained it.

use std::fmt;

use serde::Serialize;

use self::FieldSource::{Call, Jev, Row, Run, Task};
use crate::history::run::{CallReport, TaskReport};
use crate::ledger::records::{CallRecord, JevRecord, RunRecord};
use crate::ledger::sum::{Sum, SumEntry};
use crate::terms::{CallKind, CallStatus, Step, Usd, Verdict};

/// The value of `gen_ai.provider.name`, which names the API that is spoken. Who serves it behind a gateway is not
/// recorded.
const PROVIDER: &str = "openai";

/// Every field that is exported. The order of the CSV's columns is public, so a new column goes after the last.
pub const FIELDS: &[Field] = &[
    both("task", "route_codex.task.id", Task(|task| text(&task.record.id))),
    both("verdict", "route_codex.task.verdict", Task(|task| text(task.record.verdict))),
    column("started_at", Row(|row| text(row.call.map_or(row.task.record.started_at, |call| call.record.started_at)))),
    both("step", "route_codex.call.step", Call(|call| text(call.step))),
    both("model", "gen_ai.request.model", Call(|call| text(call.model.as_ref()?))),
    both("effort", "route_codex.call.effort", Call(|call| stored_name(&call.effort))),
    both("source", "route_codex.call.source", Call(|call| text(call.source))),
    both("reason", "route_codex.call.reason", Call(|call| text(call.reason?))),
    both("status", "route_codex.call.status", Call(|call| text(call.status))),
    both("host", "route_codex.call.host", Call(|call| text(call.host.as_ref()?))),
    both("reported_model", "gen_ai.response.model", Call(|call| text(call.reported_model.as_ref()?))),
    both("input_tokens", "gen_ai.usage.input_tokens", Call(|call| count(call.usage.input_tokens?))),
    both("cached_tokens", "gen_ai.usage.cache_read.input_tokens", Call(|call| count(call.usage.cached_tokens?))),
    both(
        "cache_write_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        Call(|call| count(call.usage.cache_write_tokens?)),
    ),
    both("output_tokens", "gen_ai.usage.output_tokens", Call(|call| count(call.usage.output_tokens?))),
    both("reasoning_tokens", "gen_ai.usage.reasoning.output_tokens", Call(|call| count(call.usage.reasoning_tokens?))),
    column("duration_ms", Call(|call| count(call.duration_ms))),
    both("cost_usd", "route_codex.call.cost_usd", Call(|call| money(call.cost_usd?))),
    both("jev_choice", "route_codex.jev.choice", Jev(|jev| text(jev.choice.as_ref()?))),
    both("jev_confidence", "route_codex.jev.confidence", Jev(|jev| number(jev.model_confidence?))),
    both("jev_latency_ms", "route_codex.jev.latency_ms", Jev(|jev| count(jev.latency_ms?))),
    both("jev_cost_usd", "route_codex.jev.cost_usd", Row(|row| money(row.jev_cost()?))),
    column("cost_at_least_usd", Row(|row| money(row.sum().cost.cost_at_least_usd))),
    both("jev_reported_confidence", "route_codex.jev.reported_confidence", Jev(|jev| number(jev.confidence?))),
    // A task's span has no token counts, since a backend would add them to those of its calls.
    attribute("gen_ai.operation.name", Task(|_| text("invoke_agent"))),
    attribute("gen_ai.provider.name", Task(|_| text(PROVIDER))),
    attribute("gen_ai.agent.name", Task(|_| text("codex"))),
    attribute("gen_ai.agent.version", Run(|run, _| text(&run.codex_version))),
    attribute("gen_ai.conversation.id", Task(own_thread)),
    attribute("error.type", Task(task_error)),
    attribute("route_codex.run.id", Run(|run, _| text(&run.id))),
    attribute("route_codex.run.sign_in", Run(|run, _| stored_name(run.sign_in))),
    attribute("route_codex.run.price_date", Run(|run, _| text(run.price_date))),
    attribute("route_codex.run.policy_version", Run(|run, _| count(run.policy_version))),
    attribute("route_codex.run.question_version", Run(|run, _| count(run.question_version.our_version()?))),
    attribute("route_codex.task.project", Run(|run, task| text(task.record.folder(run)))),
    attribute("route_codex.task.mode", Task(|task| text(task.mode))),
    attribute("route_codex.task.unverified", Task(|task| text(task.record.unverified?))),
    attribute("route_codex.task.takeover", Task(|task| text(task.record.takeover?))),
    attribute("route_codex.task.correction_cycles", Task(|task| count(task.record.correction_cycles))),
    attribute("route_codex.task.switches", Task(|task| count(task.switches))),
    attribute("route_codex.task.cost_usd", Task(|task| money(task.cost.cost_usd?))),
    attribute("route_codex.task.cost_at_least_usd", Task(|task| money(task.cost.cost_at_least_usd))),
    attribute("route_codex.task.jev_cost_usd", Task(|task| money(task.jev.cost_usd?))),
    attribute("route_codex.task.verification_cost_usd", Task(|task| money(task.verification.cost_usd?))),
    attribute("gen_ai.operation.name", Call(|_| text("chat"))),
    attribute("gen_ai.provider.name", Call(|_| text(PROVIDER))),
    attribute("gen_ai.conversation.id", Call(|call| text(call.thread.as_ref()?))),
    attribute("gen_ai.response.time_to_first_chunk", Call(|call| number(call.first_event_ms? as f64 / 1000.0))),
    attribute("http.response.status_code", Call(|call| count(call.http_status?))),
    attribute("error.type", Call(call_error)),
    attribute("route_codex.task.id", Row(|row| text(&row.task.record.id))),
    attribute("route_codex.call.kind", Call(|call| stored_name(call.kind))),
    attribute("route_codex.call.transport", Call(|call| text(call.transport))),
    attribute("route_codex.call.service_tier", Call(|call| text(call.service_tier.as_ref()?))),
    attribute("route_codex.call.switched", Call(|call| Some(FieldValue::Flag(call.switched)))),
    attribute("route_codex.call.tool_calls", Call(|call| count(call.tool_calls))),
    attribute("route_codex.call.routing_ms", Call(|call| count(call.routing_ms))),
    attribute("route_codex.jev.version", Jev(|jev| text(jev.resolved_version.as_ref()?))),
    attribute("route_codex.jev.failure", Jev(|jev| text(jev.failure?))),
];

/// One exported value: what it is called in CSV and in OTLP, and how it is read from the records.
pub struct Field {
    /// The name of the field's column, or `None` if CSV leaves it out.
    pub column: Option<&'static str>,
    /// The name of the field's attribute, or `None` if spans leave it out.
    pub attribute: Option<&'static str>,
    source: FieldSource,
}

/// The record from which a field is read, with the function that reads it. The function gives `None` for a value that
/// is unknown or does not apply. The variant also decides whether the task's span or the call's gets the attribute.
enum FieldSource {
    Run(fn(&RunRecord, &TaskReport) -> Option<FieldValue>),
    Task(fn(&TaskReport) -> Option<FieldValue>),
    Call(fn(&CallRecord) -> Option<FieldValue>),
    /// The request to Jev whose answer routed the call.
    Jev(fn(&JevRecord) -> Option<FieldValue>),
    /// The whole row, for a field that needs more than one record, or that repeats a task's value on each call.
    Row(fn(&FieldRow<'_>) -> Option<FieldValue>),
}

/// The value of a [`Field`], with its type. It displays as the text of a CSV cell.
pub enum FieldValue {
    Text(String),
    Count(i64),
    Number(f64),
    Money(Usd),
    Flag(bool),
}

/// What one row of CSV, or one span, describes: a call of a task, or the task alone.
pub struct FieldRow<'a> {
    pub run: &'a RunRecord,
    pub task: &'a TaskReport,
    pub call: Option<&'a CallReport>,
    /// All that this row pays for: its call and that call's requests to Jev, and whatever the caller adds.
    pub entries: Vec<SumEntry<'a>>,
}

impl Field {
    /// The field's value in a row, or `None` if that is unknown or does not apply.
    pub fn read(&self, row: &FieldRow<'_>) -> Option<FieldValue> {
        match self.source {
            Run(read) => read(row.run, row.task),
            Task(read) => read(row.task),
            Call(read) => read(&row.call?.record),
            Jev(read) => read(row.call?.jev.as_ref()?),
            Row(read) => read(row),
        }
    }

    /// Whether the field goes on a task's span. All other fields go on a call's.
    pub fn is_of_task(&self) -> bool {
        matches!(self.source, Run(_) | Task(_))
    }
}

impl<'a> FieldRow<'a> {
    pub fn new(run: &'a RunRecord, task: &'a TaskReport, call: Option<&'a CallReport>) -> Self {
        Self { run, task, call, entries: call.into_iter().flat_map(CallReport::entries).collect() }
    }

    fn sum(&self) -> Sum {
        self.entries.iter().copied().collect()
    }

    /// What the row's requests to Jev cost, or `None` if there were none or their cost is unknown.
    fn jev_cost(&self) -> Option<Usd> {
        let was_asked = self.entries.iter().any(|entry| matches!(entry, SumEntry::Question(_)));
        if was_asked { self.sum().jev.cost_usd } else { None }
    }
}

impl fmt::Display for FieldValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(formatter),
            Self::Count(count) => count.fmt(formatter),
            Self::Number(number) => number.fmt(formatter),
            Self::Money(amount) => amount.exact().fmt(formatter),
            Self::Flag(flag) => flag.fmt(formatter),
        }
    }
}

/// The user's own thread in a task, and never a sub-agent's or the judge's.
fn own_thread(task: &TaskReport) -> Option<FieldValue> {
    let call = task.records().find(|call| call.kind == CallKind::Turn && call.step != Step::Verification)?;
    text(call.thread.as_ref()?)
}

fn task_error(task: &TaskReport) -> Option<FieldValue> {
    if task.record.verdict == Verdict::Fail { text("verification_failed") } else { None }
}

fn call_error(call: &CallRecord) -> Option<FieldValue> {
    match (call.status, call.http_status) {
        (CallStatus::Completed | CallStatus::Cancelled, _) => None,
        (CallStatus::Failed | CallStatus::Refused, Some(status @ 400..)) => text(status),
        (CallStatus::Failed | CallStatus::Refused, _) => text(call.status),
    }
}

/// A field that is both a column and an attribute.
const fn both(column: &'static str, attribute: &'static str, source: FieldSource) -> Field {
    Field { column: Some(column), attribute: Some(attribute), source }
}

const fn column(name: &'static str, source: FieldSource) -> Field {
    Field { column: Some(name), attribute: None, source }
}

const fn attribute(name: &'static str, source: FieldSource) -> Field {
    Field { column: None, attribute: Some(name), source }
}

fn text(text: impl ToString) -> Option<FieldValue> {
    Some(FieldValue::Text(text.to_string()))
}

/// A value's name, as `report --json` spells it.
fn stored_name(value: impl Serialize) -> Option<FieldValue> {
    text(serde_json::to_value(value).ok()?.as_str()?)
}

fn count(count: impl TryInto<i64>) -> Option<FieldValue> {
    count.try_into().ok().map(FieldValue::Count)
}

fn number(number: f64) -> Option<FieldValue> {
    number.is_finite().then_some(FieldValue::Number(number))
}

fn money(amount: Usd) -> Option<FieldValue> {
    Some(FieldValue::Money(amount))
}
