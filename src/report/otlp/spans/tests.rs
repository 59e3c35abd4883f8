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
    assert_eq!([&sent[0]["spanId"], &sent[1]["spanId"]], ["2b9ddf45af6b2760", "b93f4aae55b35d08"]);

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
        assert_eq!([passed, call, failed].map(is_error), [false, error.is_some(), true]);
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
