//! Reads the events of the upstream's response, and writes the few that we send to Codex in its place.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::errors::UpstreamError;
use super::quota;
use crate::terms::{Effort, QuotaWindow, Usage};

/// The usual one of the [`MODEL_HEADERS`].
pub const MODEL_HEADER: &str = "openai-model";
/// The headers by which the upstream names the model that served a call.
pub const MODEL_HEADERS: [&str; 2] = [MODEL_HEADER, "x-openai-model"];

/// One event of a response, from an SSE stream or a WebSocket frame.
#[derive(Debug, Default)]
pub struct StreamEvent<'a> {
    pub kind: EventKind<'a>,
    /// The model that serves the call, if headers inside the event name it.
    pub served_by: Option<String>,
    /// The use of a ChatGPT plan, if the event reports it.
    pub quota: Vec<QuotaWindow>,
}

impl<'a> StreamEvent<'a> {
    /// Reads an event. One that is not understood has the kind [`EventKind::Other`].
    pub fn parse(json: &'a str) -> Self {
        let Ok(event) = serde_json::from_str::<WireEvent<'a>>(json) else { return Self::default() };
        let response: WireEvent<'a> = parse_part(event.response).unwrap_or_default();
        let headers = [response.headers, event.headers].map(headers_in).concat();
        let headers: Vec<(&str, &str)> = headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let header = |wanted: &str| headers.iter().find(|(name, _)| *name == wanted).map(|(_, value)| *value);
        let kind = match &*event.kind {
            "response.output_item.added" => EventKind::ItemAdded,
            "response.output_item.done" => event.item.map_or(EventKind::Other, |item| EventKind::ItemDone(item.get())),
            "response.completed" => EventKind::Completed(Response::from(&response)),
            "response.incomplete" => {
                let details: Value = parse_part(response.incomplete_details).unwrap_or_default();
                match details["reason"].as_str().unwrap_or_default() {
                    "interrupted" => EventKind::Interrupted(Response::from(&response)),
                    reason => EventKind::Incomplete(Response::from(&response), UpstreamError::incomplete(reason)),
                }
            }
            "response.failed" | "error" => {
                EventKind::Failed(Response::from(&response), UpstreamError::from_event(json, header))
            }
            kind if kind.ends_with(".delta") => EventKind::Delta,
            _ => EventKind::Other,
        };
        let quota = match &*event.kind {
            "codex.rate_limits" => quota::from_event(json).unwrap_or_default(),
            _ => quota::from_headers(&headers),
        };
        Self { kind, served_by: MODEL_HEADERS.into_iter().find_map(header).map(Into::into), quota }
    }
}

/// What a [`StreamEvent`] says has happened to the response.
#[derive(Debug, Default)]
pub enum EventKind<'a> {
    /// The model has begun an item.
    ItemAdded,
    /// The model has produced a further piece of an item.
    Delta,
    /// The model has finished an item, whose JSON this is.
    ItemDone(&'a str),
    Completed(Response),
    /// The response was ended early at Codex's wish, because the user has spoken.
    Interrupted(Response),
    /// The response was ended early by the upstream, which bills what was generated.
    Incomplete(Response, UpstreamError),
    Failed(Response, UpstreamError),
    #[default]
    Other,
}

/// What the upstream reports of a response as it ends, which may differ from what was asked for.
#[derive(Debug, Default)]
pub struct Response {
    pub id: Option<String>,
    pub model: Option<String>,
    pub effort: Effort,
    pub service_tier: Option<String>,
    pub usage: Usage,
    /// How many items of earlier reasoning the upstream withheld from the model, for each reason that it gives.
    pub dropped_reasoning: Option<BTreeMap<String, u32>>,
}

/// The error on which Codex reconnects and sends its whole input, without a word to the user.
pub const RESEND_WHOLE_INPUT: &str = r#"{"type":"error","status":400,"error":{"type":"invalid_request_error","code":"previous_response_not_found","param":"previous_response_id","message":"Previous response not found."}}"#;

/// The events of a whole response in which the model says only this text. The response has no id, so Codex continues
/// from it by sending its whole input.
pub fn answer(text: &str) -> [String; 2] {
    let message = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
    [
        json!({"type": "response.output_item.done", "item": message}),
        json!({"type": "response.completed", "response": {"id": ""}}),
    ]
    .map(|event| event.to_string())
}

/// An event, or the `response` inside one. Each part is parsed on its own, so that a surprise in one does not cost the
/// others.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct WireEvent<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    id: Option<&'a RawValue>,
    item: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
    headers: Option<&'a RawValue>,
    model: Option<&'a RawValue>,
    reasoning: Option<&'a RawValue>,
    service_tier: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    input_transformations: Option<&'a RawValue>,
    incomplete_details: Option<&'a RawValue>,
}

fn parse_part<'a, T: Deserialize<'a>>(part: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(part?.get()).ok()
}

impl From<&WireEvent<'_>> for Response {
    fn from(wire: &WireEvent<'_>) -> Self {
        #[derive(Deserialize)]
        struct Reasoning {
            effort: Effort,
        }
        /// A change that the upstream made to the input. One of the type `reasoning` withheld an item of reasoning.
        #[derive(Deserialize)]
        struct InputTransformation {
            #[serde(rename = "type")]
            kind: String,
            reason: String,
        }

        let count_reasons = |all: Vec<InputTransformation>| {
            let mut counts = BTreeMap::new();
            for removal in all.into_iter().filter(|one| one.kind == "reasoning") {
                *counts.entry(removal.reason).or_default() += 1;
            }
            counts
        };
        Self {
            id: parse_part(wire.id),
            model: parse_part(wire.model),
            effort: parse_part(wire.reasoning).map(|Reasoning { effort }| effort).unwrap_or_default(),
            service_tier: parse_part(wire.service_tier),
            usage: parse_part::<WireUsage>(wire.usage).map(Usage::from).unwrap_or_default(),
            dropped_reasoning: parse_part(wire.input_transformations).map(count_reasons),
        }
    }
}

#[derive(Deserialize)]
struct WireUsage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<TokenDetails>,
    output_tokens_details: Option<TokenDetails>,
}

/// The breakdown of a response's input tokens, or of its output tokens.
#[derive(Default, Deserialize)]
struct TokenDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    cache_write_tokens_details: Option<CacheLifetimes>,
    reasoning_tokens: Option<u64>,
}

/// The tokens that were written to the cache, by how long they are kept.
#[derive(Deserialize)]
struct CacheLifetimes {
    ttl_12h_tokens: Option<u64>,
}

impl From<WireUsage> for Usage {
    fn from(wire: WireUsage) -> Self {
        let input = wire.input_tokens_details.unwrap_or_default();
        Self {
            input_tokens: wire.input_tokens,
            cached_tokens: input.cached_tokens,
            cache_write_tokens: input.cache_write_tokens,
            cache_write_12h_tokens: input.cache_write_tokens_details.and_then(|kept| kept.ttl_12h_tokens),
            output_tokens: wire.output_tokens,
            reasoning_tokens: wire.output_tokens_details.and_then(|output| output.reasoning_tokens),
        }
    }
}

/// The headers in an event, with their names in lower case. On a WebSocket, a response's headers come inside its
/// events.
fn headers_in(part: Option<&RawValue>) -> Vec<(String, String)> {
    let headers: BTreeMap<String, Value> = parse_part(part).unwrap_or_default();
    let text = |value: &Value| match value.get(0).unwrap_or(value) {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    headers.iter().filter_map(|(name, value)| Some((name.to_lowercase(), text(value)?))).collect()
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn an_error_frames_headers_are_read_whatever_their_case_and_type() {
        let headers =
            json!({"Retry-After": "7", "X-Codex-Primary-Used-Percent": 100.0, "OpenAI-Model": ["m"], "x": {}});
        let frame = json!({"type": "error", "status": 429, "headers": headers}).to_string();
        let StreamEvent { kind: EventKind::Failed(_, error), served_by, quota } = StreamEvent::parse(&frame) else {
            panic!("it is an error");
        };
        assert_eq!(error.retry_at(Timestamp::UNIX_EPOCH).map(Timestamp::as_second), Some(7));
        assert_eq!(served_by.as_deref(), Some("m"));
        assert_eq!(quota[0].used_percent, 100.0);
    }
}
