//! A run as spans under the GenAI conventions: a trace for each task, with a child for each call.
//! Fields are named one by one, so that nothing leaves merely because a record gained it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::wire::{Attributes, Kind, Span, Status};
use crate::ledger::records::{CallRecord, JevRecord, Run, RunRecord};
use crate::report::run::{CallReport, Report, TaskReport};
use crate::terms::{CallKind, CallStatus, Effort, Step, Usd, Verdict};

/// The API that is spoken. Who serves it behind a gateway is not recorded.
const PROVIDER: &str = "openai";

/// Each task's span comes before those of its calls.
pub fn each(run: Run, mut visit: impl FnMut(Span)) {
    // A call is recorded when it ends, so its place in a task may change. Its number does not.
    let mut numbers: BTreeMap<u32, Vec<u32>> = run.tasks.keys().map(|task| (*task, Vec::new())).collect();
    for (number, call) in &run.calls {
        numbers.entry(call.task).and_modify(|calls| calls.push(*number));
    }
    let report = Report::from(run);
    for (task, numbers) in report.tasks.iter().zip(numbers.into_values()) {
        visit(task_span(&report.run, task));
        for (call, number) in task.calls.iter().zip(numbers) {
            visit(call_span(&task.record.id, number, call));
        }
    }
}

/// It has no token counts, which a backend would add to those of the calls.
fn task_span(run: &RunRecord, task: &TaskReport) -> Span {
    let record = &task.record;
    let has_failed = record.verdict == Verdict::Fail;
    let own_call = task.records().find(|call| call.kind == CallKind::Turn && call.step != Step::Verification);
    let mut attributes = Attributes::default();
    attributes.text("gen_ai.operation.name", Some("invoke_agent"));
    attributes.text("gen_ai.provider.name", Some(PROVIDER));
    attributes.text("gen_ai.agent.name", Some("codex"));
    attributes.text("gen_ai.agent.version", Some(&run.codex_version));
    attributes.text("gen_ai.conversation.id", own_call.and_then(|call| call.thread.as_ref()));
    attributes.text("error.type", has_failed.then_some("verification_failed"));
    attributes.text("route_codex.run.id", Some(&run.id));
    attributes.text("route_codex.run.sign_in", stored_name(run.sign_in));
    attributes.text("route_codex.run.price_date", Some(run.price_date));
    attributes.count("route_codex.run.policy_version", Some(run.policy_version));
    attributes.count("route_codex.run.question_version", Some(run.question_version));
    attributes.text("route_codex.task.id", Some(&record.id));
    attributes.text("route_codex.task.project", Some(record.project.as_ref().unwrap_or(&run.project)));
    attributes.text("route_codex.task.mode", Some(task.mode));
    attributes.text("route_codex.task.verdict", Some(record.verdict));
    attributes.text("route_codex.task.unverified", record.unverified);
    attributes.text("route_codex.task.takeover", record.takeover);
    attributes.count("route_codex.task.correction_cycles", Some(record.correction_cycles));
    attributes.count("route_codex.task.switches", Some(task.switches));
    attributes.number("route_codex.task.cost_usd", task.cost.cost_usd.map(Usd::approximate));
    attributes.number("route_codex.task.cost_at_least_usd", Some(task.cost.cost_at_least_usd.approximate()));
    attributes.number("route_codex.task.jev_cost_usd", task.jev.cost_usd.map(Usd::approximate));
    attributes.number("route_codex.task.verification_cost_usd", task.verification.cost_usd.map(Usd::approximate));
    Span {
        trace_id: trace_id(&record.id),
        span_id: span_id(&record.id, None),
        parent_span_id: None,
        name: "invoke_agent codex".into(),
        kind: Kind::Internal,
        start: record.started_at,
        // A task's end is not recorded.
        end: task.records().map(ended_at).fold(record.started_at, Ord::max),
        attributes,
        status: has_failed.then_some(Status::ERROR),
    }
}

fn call_span(task_id: &str, number: u32, call: &CallReport) -> Span {
    let record = &call.record;
    let error = match record.status {
        CallStatus::Completed | CallStatus::Cancelled => None,
        CallStatus::Failed | CallStatus::Refused => match record.http_status {
            Some(status @ 400..) => Some(status.to_string()),
            _ => Some(record.status.to_string()),
        },
    };
    let mut attributes = conventional(record);
    attributes.text("error.type", error.as_ref());
    attributes.text("route_codex.task.id", Some(task_id));
    attributes.text("route_codex.call.step", Some(record.step));
    attributes.text("route_codex.call.kind", stored_name(record.kind));
    attributes.text("route_codex.call.status", Some(record.status));
    attributes.text("route_codex.call.transport", Some(record.transport));
    attributes.text("route_codex.call.effort", (record.effort != Effort::Unstated).then_some(&record.effort));
    attributes.text("route_codex.call.host", record.host.as_ref());
    attributes.text("route_codex.call.source", Some(record.source));
    attributes.text("route_codex.call.reason", record.reason);
    attributes.text("route_codex.call.service_tier", record.service_tier.as_ref());
    attributes.flag("route_codex.call.switched", record.switched);
    attributes.count("route_codex.call.tool_calls", Some(record.tool_calls));
    attributes.count("route_codex.call.routing_ms", Some(record.routing_ms));
    attributes.number("route_codex.call.cost_usd", record.cost_usd.map(Usd::approximate));
    if let Some(jev) = &call.jev {
        add_jev(&mut attributes, jev);
    }
    Span {
        trace_id: trace_id(task_id),
        span_id: span_id(task_id, Some(number)),
        parent_span_id: Some(span_id(task_id, None)),
        name: record.model.as_ref().map_or_else(|| "chat".into(), |model| format!("chat {model}")),
        kind: Kind::Client,
        start: sent_at(record),
        end: ended_at(record),
        attributes,
        status: error.map(|_| Status::ERROR),
    }
}

fn conventional(call: &CallRecord) -> Attributes {
    let mut attributes = Attributes::default();
    attributes.text("gen_ai.operation.name", Some("chat"));
    attributes.text("gen_ai.provider.name", Some(PROVIDER));
    attributes.text("gen_ai.conversation.id", call.thread.as_ref());
    attributes.text("gen_ai.request.model", call.model.as_ref());
    attributes.text("gen_ai.response.model", call.reported_model.as_ref());
    attributes.number("gen_ai.response.time_to_first_chunk", call.first_event_ms.map(|ms| ms as f64 / 1000.0));
    attributes.count("gen_ai.usage.input_tokens", call.usage.input_tokens);
    attributes.count("gen_ai.usage.cache_read.input_tokens", call.usage.cached_tokens);
    attributes.count("gen_ai.usage.cache_creation.input_tokens", call.usage.cache_write_tokens);
    attributes.count("gen_ai.usage.output_tokens", call.usage.output_tokens);
    attributes.count("gen_ai.usage.reasoning.output_tokens", call.usage.reasoning_tokens);
    attributes.count("http.response.status_code", call.http_status);
    attributes
}

/// Jev gets no span of its own, because when it was asked is not recorded.
fn add_jev(attributes: &mut Attributes, jev: &JevRecord) {
    attributes.text("route_codex.jev.version", jev.resolved_version.as_ref());
    attributes.text("route_codex.jev.choice", jev.choice.as_ref());
    attributes.text("route_codex.jev.failure", jev.failure);
    attributes.number("route_codex.jev.confidence", jev.confidence);
    attributes.count("route_codex.jev.latency_ms", jev.latency_ms);
    attributes.number("route_codex.jev.cost_usd", jev.cost_usd.map(Usd::approximate));
}

fn sent_at(call: &CallRecord) -> Timestamp {
    later(call.started_at, call.routing_ms)
}

fn ended_at(call: &CallRecord) -> Timestamp {
    later(sent_at(call), call.duration_ms)
}

fn later(time: Timestamp, milliseconds: u64) -> Timestamp {
    let wait = i64::try_from(milliseconds).ok().map(SignedDuration::from_millis);
    wait.and_then(|wait| time.checked_add(wait).ok()).unwrap_or(time)
}

/// As `report --json` spells it.
fn stored_name(value: impl Serialize) -> Option<String> {
    serde_json::from_value(serde_json::to_value(value).ok()?).ok()
}

// Backends know a span that comes again by these ids, so how they are made must never change.
fn trace_id(task_id: &str) -> String {
    digest(&format!("route-codex trace {task_id}"), 16)
}

fn span_id(task_id: &str, call: Option<u32>) -> String {
    match call {
        Some(number) => digest(&format!("route-codex call {task_id} {number}"), 8),
        None => digest(&format!("route-codex task {task_id}"), 8),
    }
}

fn digest(text: &str, bytes: usize) -> String {
    Sha256::digest(text).iter().take(bytes).map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests;
