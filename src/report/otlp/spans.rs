//! Turns a run into spans under the GenAI conventions: a trace for each task, with a child span for each
//! call. Jev gets no span of its own, and is described on the call that it routed.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{Span, Status};
use sha2::{Digest, Sha256};

use super::encoding::attribute;
use crate::history::run::{CallReport, RunReport, TaskReport};
use crate::ledger::records::{CallRecord, Run, RunRecord};
use crate::report::fields::{FIELDS, FieldRow};
use crate::terms::TaskId;

/// Visits every span of a run. A task's span comes before those of its calls.
pub fn each(run: Run, mut visit: impl FnMut(Span)) {
    // A span's id is made from its call's number in the run. The call's place in its task would not do: a call is
    // recorded when it ends, so that place can change between two exports.
    let mut numbers: BTreeMap<u32, Vec<u32>> = run.tasks.keys().map(|task| (*task, Vec::new())).collect();
    for (number, call) in &run.calls {
        numbers.entry(call.task).and_modify(|calls| calls.push(*number));
    }
    // The report drops the numbers, but keeps tasks and calls in their order, so the two can be zipped.
    let report = RunReport::from(run);
    for (task, numbers) in report.tasks.iter().zip(numbers.into_values()) {
        visit(task_span(&report.run, task));
        for (call, number) in task.calls.iter().zip(numbers) {
            visit(call_span(&report.run, task, number, call));
        }
    }
}

fn task_span(run: &RunRecord, task: &TaskReport) -> Span {
    // A task's end is not recorded, so its span ends with the last of its calls.
    let end = task.records().map(ended_at).fold(task.record.started_at, Ord::max);
    Span {
        span_id: span_id(&task.record.id, None),
        name: "invoke_agent codex".into(),
        kind: SpanKind::Internal.into(),
        start_time_unix_nano: nanoseconds(task.record.started_at),
        end_time_unix_nano: nanoseconds(end),
        ..base_span(&FieldRow::new(run, task, None))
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
        ..base_span(&FieldRow::new(run, task, Some(call)))
    }
}

/// A span with only what is made alike for tasks and calls: its trace, its attributes and its status.
fn base_span(row: &FieldRow<'_>) -> Span {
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

/// The id of a task's trace. Backends recognise a span that is sent again by its ids, so how this is made must never
/// change.
fn trace_id(task_id: &TaskId) -> Vec<u8> {
    Sha256::digest(format!("route-codex trace {task_id}"))[..16].to_vec()
}

/// The id of a task's span, or of the span of its call with this number. Like [`trace_id`], it must never change.
fn span_id(task_id: &TaskId, call: Option<u32>) -> Vec<u8> {
    let name = match call {
        Some(number) => format!("route-codex call {task_id} {number}"),
        None => format!("route-codex task {task_id}"),
    };
    Sha256::digest(name)[..8].to_vec()
}

#[cfg(test)]
mod tests {
    use opentelemetry_proto::tonic::common::v1::any_value::Value::{self, DoubleValue, IntValue, StringValue};
    use rust_decimal::dec;
    use serde_json::json;

    use super::*;
    use crate::ledger::records::JevRecord;
    use crate::ledger::store::queries::TaskFilter;
    use crate::terms::{Attempt, CallStatus, Condition, ConditionStatus, Transport, Usd, Verdict};

    const START: &str = "2026-12-01T09:00:00Z";

    /// Tasks 1 and 2, in two folders, with no calls.
    fn run() -> Run {
        let record = json!({"id": "abc", "started_at": START, "ended_at": START, "project": "/api", "trial": false,
        "codex_version": "0.177.3", "sign_in": "api_key", "question_version": 1, "policy_version": 2,
        "price_date": "2026-12-01", "proof": "unproven", "notices": ["PRIVATE notice"]});
        let mut run = Run::new(serde_json::from_value(record).unwrap());
        for (number, project, verdict) in [(1, None, "PASS"), (2, Some("/web"), "FAIL")] {
            let task = json!({"id": format!("abc-{number}"), "started_at": START, "project": project,
            "verdict": verdict, "correction_cycles": 0, "verifications": []});
            run.tasks.insert(number, serde_json::from_value(task).unwrap());
        }
        run
    }

    fn call(task: u32) -> CallRecord {
        CallRecord::new(task, Transport::Http, START.parse().unwrap())
    }

    fn spans(run: Run) -> Vec<Span> {
        let mut spans = Vec::new();
        each(run, |span| spans.push(span));
        spans
    }

    fn value<'a>(span: &'a Span, key: &str) -> Option<&'a Value> {
        span.attributes.iter().find(|attribute| attribute.key == key)?.value.as_ref()?.value.as_ref()
    }

    fn is_error(span: &Span) -> bool {
        span.status.as_ref().unwrap().code() == StatusCode::Error
    }

    #[test]
    fn a_call_is_a_child_of_its_task_and_begins_when_it_was_sent() {
        let mut call = call(1);
        call.model = Some("gpt-6-luna".into());
        call.usage.input_tokens = Some(1000);
        call.usage.cached_tokens = Some(0);
        call.cost_usd = Some(Usd(dec!(0.25)));
        call.routing_ms = 300;
        call.duration_ms = 1200;
        let mut run = run();
        run.calls.insert(7, call);
        let [task, call, _] = &spans(run)[..] else { panic!() };

        let sent = serde_json::to_value(call).unwrap();
        assert_eq!(sent["name"], "chat gpt-6-luna");
        assert_eq!(sent["kind"], 3);
        assert_eq!(sent["startTimeUnixNano"], "1796115600300000000");
        assert_eq!(sent["endTimeUnixNano"], "1796115601500000000");
        assert_eq!(task.end_time_unix_nano, call.end_time_unix_nano);
        assert_eq!(call.parent_span_id, task.span_id);
        assert_eq!(value(call, "gen_ai.usage.input_tokens"), Some(&IntValue(1000)));
        assert_eq!(value(call, "gen_ai.usage.cache_read.input_tokens"), Some(&IntValue(0)));
        assert_eq!(value(task, "gen_ai.usage.input_tokens"), None);
        assert_eq!(value(task, "route_codex.task.cost_usd"), Some(&DoubleValue(0.25)));
        assert_eq!(value(task, "route_codex.run.sign_in"), Some(&StringValue("api_key".into())));
    }

    #[test]
    fn ids_stay_as_released_when_an_earlier_call_ends_later() {
        let mut run = run();
        run.calls.insert(7, call(1));
        let before = spans(run.clone());
        let sent = json!(before);
        assert_eq!(sent[1]["traceId"], "ac6a5e3c5343ee097545aa248f82c53d");
        assert_eq!(sent[0]["spanId"], "2b9ddf45af6b2760");
        assert_eq!(sent[1]["spanId"], "b93f4aae55b35d08");

        run.calls.insert(6, call(1));
        let after = spans(run);
        assert_eq!(after[2], before[1]);
        assert_ne!(after[1].span_id, after[2].span_id);
        assert_ne!(after[3].trace_id, after[0].trace_id);
    }

    #[test]
    fn a_folder_keeps_its_own_spans_unchanged() {
        let mut run = run();
        run.calls.extend([(1, call(1)), (2, call(2))]);
        assert_eq!(
            spans(TaskFilter { project: Some("/web".into()), ..TaskFilter::default() }.applied_to(run.clone())),
            spans(run)[2..]
        );
    }

    #[test]
    fn what_is_unknown_is_absent() {
        let mut run = run();
        run.calls.extend([(1, call(1)), (2, CallRecord { cost_usd: Some(Usd(dec!(2))), ..call(1) })]);
        run.jev_requests.insert(1, JevRecord { task: 1, call: Some(1), ..JevRecord::default() });
        let spans = spans(run);
        let sent = serde_json::to_string(&spans[1]).unwrap();
        for unknown in ["usage", "cost", "model", "effort", "jev", "first_chunk", "null"] {
            assert!(!sent.contains(unknown), "{unknown} in {sent}");
        }
        assert_eq!(value(&spans[0], "route_codex.task.cost_usd"), None);
        assert_eq!(value(&spans[0], "route_codex.task.cost_at_least_usd"), Some(&DoubleValue(2.0)));
    }

    #[test]
    fn a_failure_is_an_error_and_an_interrupt_is_not() {
        for (status, http_status, error) in [
            (CallStatus::Completed, Some(200), None),
            (CallStatus::Cancelled, None, None),
            (CallStatus::Failed, Some(200), Some("failed")),
            (CallStatus::Refused, Some(429), Some("429")),
        ] {
            let mut run = run();
            run.calls.insert(1, CallRecord { status, http_status, ..call(1) });
            let [passed, call, failed] = &spans(run)[..] else { panic!() };
            assert_eq!(value(call, "error.type"), error.map(|error| StringValue(error.into())).as_ref());
            assert_eq!(is_error(call), error.is_some(), "{status}");
            assert!(!is_error(passed), "{status}");
            assert!(is_error(failed), "{status}");
        }
    }

    #[test]
    fn no_free_text_leaves() {
        let mut attempt = Attempt::new(Verdict::Pass, None);
        attempt.trouble = Some("PRIVATE".into());
        attempt.conditions =
            vec![Condition { condition: "PRIVATE".into(), status: ConditionStatus::Met, evidence: "PRIVATE".into() }];
        let check = json!({"command": "PRIVATE", "detected": false, "outcome": "passed", "duration_ms": 1});
        attempt.checks = vec![serde_json::from_value(check).unwrap()];
        let mut run = run();
        run.tasks.get_mut(&1).unwrap().verifications.push(attempt);
        assert!(!serde_json::to_string(&spans(run)).unwrap().contains("PRIVATE"));
    }
}
