//! A run as spans under the GenAI conventions: a trace for each task, with a child for each call.
//! Jev gets no span of its own, and is described on the call that it routed.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{Span, Status};
use sha2::{Digest, Sha256};

use super::wire::attribute;
use crate::history::run::{CallReport, Report, TaskReport};
use crate::ledger::records::{CallRecord, Run, RunRecord};
use crate::report::fields::{FIELDS, FieldRow};
use crate::terms::TaskId;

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
            visit(call_span(&report.run, task, number, call));
        }
    }
}

fn task_span(run: &RunRecord, task: &TaskReport) -> Span {
    // A task's end is not recorded.
    let end = task.records().map(ended_at).fold(task.record.started_at, Ord::max);
    Span {
        span_id: span_id(&task.record.id, None),
        name: "invoke_agent codex".into(),
        kind: SpanKind::Internal.into(),
        start_time_unix_nano: nanoseconds(task.record.started_at),
        end_time_unix_nano: nanoseconds(end),
        ..described(&FieldRow::new(run, task, None))
    }
}

fn call_span(run: &RunRecord, task: &TaskReport, number: u32, call: &CallReport) -> Span {
    Span {
        span_id: span_id(&task.record.id, Some(number)),
        parent_span_id: span_id(&task.record.id, None),
        name: call.record.model.as_ref().map_or_else(|| "chat".into(), |model| format!("chat {model}")),
        kind: SpanKind::Client.into(),
        start_time_unix_nano: nanoseconds(call.record.sent_at()),
        end_time_unix_nano: nanoseconds(ended_at(&call.record)),
        ..described(&FieldRow::new(run, task, Some(call)))
    }
}

/// A span with its trace, its attributes and its status.
fn described(row: &FieldRow<'_>) -> Span {
    let fields = FIELDS.iter().filter(|field| field.is_of_task() == row.call.is_none());
    let attributes: Vec<_> = fields.filter_map(|field| Some(attribute(field.attribute?, field.read(row)?))).collect();
    let has_failed = attributes.iter().any(|attribute| attribute.key == "error.type");
    let code = if has_failed { StatusCode::Error } else { StatusCode::Unset };
    let status = Status { code: code.into(), ..Status::default() };
    Span { trace_id: trace_id(&row.task.record.id), attributes, status: Some(status), ..Span::default() }
}

fn ended_at(call: &CallRecord) -> Timestamp {
    call.sent_at().checked_add(Duration::from_millis(call.duration_ms)).unwrap_or(call.sent_at())
}

fn nanoseconds(time: Timestamp) -> u64 {
    time.as_nanosecond().try_into().unwrap_or(0)
}

// Backends know a span that comes again by these ids, so how they are made must never change.
fn trace_id(task_id: &TaskId) -> Vec<u8> {
    Sha256::digest(format!("route-codex trace {task_id}"))[..16].to_vec()
}

fn span_id(task_id: &TaskId, call: Option<u32>) -> Vec<u8> {
    let name = match call {
        Some(number) => format!("route-codex call {task_id} {number}"),
        None => format!("route-codex task {task_id}"),
    };
    Sha256::digest(name)[..8].to_vec()
}

#[cfg(test)]
mod tests;
