//! `report export` sends spans to a stand-in collector, and says truly what became of them.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use bytes::Bytes;
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use parking_lot::Mutex;
use prost::Message;
use serde_json::{Value, json};

use crate::support::jev::Answer;
use crate::support::world::{Transport, World};
use crate::support::{array, dead_address, serve};

const KEY: &str = "made-up-collector-key";

/// A stand-in for a collector of OTLP in JSON. It gives the answers that are queued, and then accepts everything.
#[derive(Default)]
struct Collector {
    answers: VecDeque<(u16, String)>,
    batches: Vec<Value>,
}

/// The spans of one batch in OTLP's JSON.
fn spans_in(batch: &Value) -> &[Value] {
    array(&batch["resourceSpans"][0]["scopeSpans"][0]["spans"])
}

/// Serves a collector, and returns its URL.
fn start(collector: Arc<Mutex<Collector>>) -> String {
    let receive = move |headers: HeaderMap, body: Bytes| async move {
        assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
        assert_eq!(headers["content-type"], "application/json");
        assert_eq!(headers["content-encoding"], "gzip");
        let mut collector = collector.lock();
        collector.batches.push(serde_json::from_reader(flate2::read::GzDecoder::new(&body[..])).unwrap());
        let (status, answer) = collector.answers.pop_front().unwrap_or((200, "{}".into()));
        (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], answer)
    };
    format!("http://{}", serve(axum::Router::new().route("/v1/traces", post(receive))))
}

#[test]
fn an_export_sends_the_same_batches_each_time_and_tells_what_became_of_them() {
    // HTTP has no prewarm, so a run is one call.
    let mut world = World::over(Transport::Http);
    let collector = Arc::<Mutex<Collector>>::default();
    let endpoint = start(collector.clone());
    world.set("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint);
    world.set("OTEL_EXPORTER_OTLP_HEADERS", format!("Authorization=Bearer%20{KEY}"));
    world.set("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
    world.set("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "3");
    world.set("OTEL_SERVICE_NAME", "team-a");
    world.run(&["exec", "a private wish"]).succeeded();
    world.run(&["exec", "--skip-git-repo-check", "-C", "../home", "hi"]).succeeded();
    assert!(collector.lock().batches.is_empty());
    let export = |flags: &[&str], answers: &[(u16, &str)]| {
        collector.lock().answers = answers.iter().map(|(status, answer)| (*status, answer.to_string())).collect();
        let ran = world.run(&[&["report", "export"][..], flags].concat()).never_says(KEY);
        (ran, std::mem::take(&mut collector.lock().batches))
    };

    let (ran, batches) = export(&[], &[]);
    ran.succeeded().says("Sent 2 tasks and 2 calls to http://127.0.0.1:");
    let sizes = batches.iter().map(|batch| spans_in(batch).len());
    assert_eq!(sizes.collect::<Vec<_>>(), [3, 1]);
    let sent = serde_json::to_string(&batches).unwrap();
    assert_contains!(sent, "team-a");
    assert_contains!(sent, "gen_ai.usage.input_tokens");
    assert_lacks!(sent, "private wish");

    let (ran, again) = export(&[], &[(503, "")]);
    ran.succeeded();
    assert_eq!(again[1..], batches);

    export(&["--project", "."], &[]).0.succeeded().says("Sent 1 task and 1 call");
    export(&["--since", "1h"], &[]).0.succeeded().says("Sent 2 tasks");
    export(&["--until", "1h"], &[]).0.succeeded().says("nothing was sent");

    let partial = r#"{"partialSuccess": {"rejectedSpans": "2", "errorMessage": "too old"}}"#;
    export(&[], &[(200, partial)]).0.exited(1).says("took 2 of 4 spans, rejected 2").says("too old");
    let warning = r#"{"partialSuccess": {"rejectedSpans": 0, "errorMessage": "nearly full"}}"#;
    export(&[], &[(200, warning)]).0.succeeded().says("nearly full");
    let refusal = format!(r#"{{"message": "{KEY} has expired"}}"#);
    export(&[], &[(200, ""), (401, &refusal)]).0.exited(1).says("took 3 of 4 spans").says("*** has expired");
    let (ran, batches) = export(&[], &[(200, "<html>")]);
    ran.exited(1).says("took 0 of 4 spans, and did not confirm 3");
    assert_eq!(batches.len(), 1);
    export(&[], &[(504, ""), (400, "")]).0.exited(1).says("took 0 of 4 spans, and did not confirm 3");
    let with_key = format!("{endpoint}/v1/traces?key=ab%2Bcd");
    let echo = r#"{"message": "no route for /v1/traces?key=ab%2Bcd"}"#;
    export(&["--otlp", &with_key], &[(404, echo)]).0.exited(1).says("key=***");
    let nowhere = format!("http://me:{KEY}@{}?key={KEY}", dead_address());
    export(&["--otlp", &nowhere], &[]).0.exited(1).says("took 0 of 4 spans: ");
    export(&["--otlp", "localhost:4318"], &[]).0.exited(2).says("--otlp is not an address");
}

#[test]
fn protobuf_is_spoken_when_it_is_chosen_or_json_is_refused() {
    const PROTOBUF: &str = "application/x-protobuf";
    let mut world = World::over(Transport::Http);
    // Each request is noted as its number of spans, or `None` if it was refused.
    let requests = Arc::<Mutex<Vec<Option<usize>>>>::default();
    let seen = requests.clone();
    let receive = move |headers: HeaderMap, body: Bytes| async move {
        if headers["content-type"] != PROTOBUF {
            seen.lock().push(None);
            return Err(StatusCode::UNSUPPORTED_MEDIA_TYPE);
        }
        let request = ExportTraceServiceRequest::decode(body).unwrap();
        seen.lock().push(Some(request.resource_spans[0].scope_spans[0].spans.len()));
        let warning = ExportTracePartialSuccess { rejected_spans: 0, error_message: "nearly full".into() };
        Ok((
            [("content-type", PROTOBUF)],
            ExportTraceServiceResponse { partial_success: Some(warning) }.encode_to_vec(),
        ))
    };
    world.set("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", serve(axum::Router::new().fallback(receive))));
    world.set("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "1");
    world.run(&["exec", "hi"]).succeeded();

    for (protocol, code, message, expected) in [
        ("", 0, "nearly full", &[None, Some(1), Some(1)][..]),
        ("http/protobuf", 0, "Sent 1 task and 1 call", &[Some(1), Some(1)]),
        ("http/json", 1, "check OTEL_EXPORTER_OTLP_PROTOCOL", &[None]),
    ] {
        world.set("OTEL_EXPORTER_OTLP_PROTOCOL", protocol);
        world.run(&["report", "export"]).exited(code).says(message);
        assert_eq!(std::mem::take(&mut *requests.lock()), expected, "{protocol}");
    }
}

#[test]
fn confidence_is_the_figure_that_was_held_against_the_floor_in_a_span_as_in_csv() {
    let mut world = World::over(Transport::Http);
    let collector = Arc::<Mutex<Collector>>::default();
    world.set("OTEL_EXPORTER_OTLP_ENDPOINT", start(collector.clone()));
    world.set("OTEL_EXPORTER_OTLP_HEADERS", format!("Authorization=Bearer%20{KEY}"));
    world.set("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
    world.jev.always(Answer::Choose("sol/high".into(), 0.6));
    world.configure("routing.pairs = ['luna/high', 'terra/medium', 'sol/high']");
    world.run(&["exec", "hi"]).succeeded();
    world.run(&["report", "export"]).succeeded();

    let calls = world.calls();
    let jev = calls[0].jev();
    assert_ne!(jev.model_confidence, jev.confidence);
    let row = &super::csv::rows(&world)[0];
    let span = spans_in(&collector.lock().batches[0])[1].clone();
    for (name, recorded) in
        [("confidence", jev.model_confidence.unwrap()), ("reported_confidence", jev.confidence.unwrap())]
    {
        let attribute = json!({"key": format!("route_codex.jev.{name}"), "value": {"doubleValue": recorded}});
        assert!(array(&span["attributes"]).contains(&attribute), "{attribute} is not in {span}");
        assert_eq!(row[&format!("jev_{name}")].parse(), Ok(recorded), "{name}");
    }
}
