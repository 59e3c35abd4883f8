//! What the upstream says back: response events, error bodies and headers.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::errors::UpstreamError;
use super::quota;
use crate::terms::{Effort, QuotaWindow, Usage};

/// The headers by which the upstream names the model that served a call.
pub const MODEL_HEADERS: [&str; 2] = ["openai-model", "x-openai-model"];

#[derive(Debug, Default)]
pub struct Event<'a> {
    pub kind: EventKind<'a>,
    /// The model named by headers inside the event.
    pub served_by: Option<String>,
}

#[derive(Debug, Default)]
pub enum EventKind<'a> {
    /// The model has begun an item.
    ItemAdded,
    Delta,
    ItemDone(&'a str),
    Completed(Response),
    /// Cut short, by an interrupt or by a limit.
    Incomplete(Response),
    Failed(Response, UpstreamError),
    Quota(Vec<QuotaWindow>),
    #[default]
    Other,
}

#[derive(Debug, Default)]
pub struct Response {
    pub id: Option<String>,
    pub model: Option<String>,
    pub effort: Effort,
    pub service_tier: Option<String>,
    pub usage: Usage,
    /// Earlier reasoning that the upstream withheld, counted by its reason.
    pub dropped_reasoning: Option<BTreeMap<String, u32>>,
}

/// The error on which Codex reconnects and sends its whole input, without a word to the user.
pub const RESEND_WHOLE_INPUT: &str = r#"{"type":"error","status":400,"error":{"type":"invalid_request_error","code":"previous_response_not_found","param":"previous_response_id","message":"Previous response not found."}}"#;

/// The events of a whole response that only says this. With no id, Codex continues from it by sending its whole input.
pub fn answer(text: &str) -> [String; 2] {
    let message = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
    [
        json!({"type": "response.output_item.done", "item": message}),
        json!({"type": "response.completed", "response": {"id": ""}}),
    ]
    .map(|event| event.to_string())
}

/// Each part is read on its own, so that a surprise in one does not cost the others.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Wire<'a> {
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
}

fn read<'a, T: Deserialize<'a>>(part: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(part?.get()).ok()
}

impl<'a> Event<'a> {
    pub fn parse(json: &'a str) -> Self {
        let Ok(event) = serde_json::from_str::<Wire<'a>>(json) else { return Self::default() };
        let response: Wire<'a> = read(event.response).unwrap_or_default();
        let kind = match &*event.kind {
            "response.output_item.added" => EventKind::ItemAdded,
            "response.output_item.done" => event.item.map_or(EventKind::Other, |item| EventKind::ItemDone(item.get())),
            "response.completed" => EventKind::Completed(Response::from(&response)),
            "response.incomplete" => EventKind::Incomplete(Response::from(&response)),
            "response.failed" | "error" => {
                EventKind::Failed(Response::from(&response), UpstreamError::from_event(json))
            }
            "codex.rate_limits" => quota::from_event(json).map_or(EventKind::Other, EventKind::Quota),
            kind if kind.ends_with(".delta") => EventKind::Delta,
            _ => EventKind::Other,
        };
        Self { kind, served_by: served_by(response.headers).or_else(|| served_by(event.headers)) }
    }
}

impl From<&Wire<'_>> for Response {
    fn from(wire: &Wire<'_>) -> Self {
        #[derive(Deserialize)]
        struct Reasoning {
            effort: Effort,
        }
        #[derive(Deserialize)]
        struct Transformation {
            #[serde(rename = "type")]
            kind: String,
            reason: String,
        }

        let count_reasons = |all: Vec<Transformation>| {
            let mut counts = BTreeMap::new();
            for removal in all.into_iter().filter(|one| one.kind == "reasoning") {
                *counts.entry(removal.reason).or_default() += 1;
            }
            counts
        };
        Self {
            id: read(wire.id),
            model: read(wire.model),
            effort: read(wire.reasoning).map(|Reasoning { effort }| effort).unwrap_or_default(),
            service_tier: read(wire.service_tier),
            usage: read::<WireUsage>(wire.usage).map(Usage::from).unwrap_or_default(),
            dropped_reasoning: read(wire.input_transformations).map(count_reasons),
        }
    }
}

#[derive(Deserialize)]
struct WireUsage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<Details>,
    output_tokens_details: Option<Details>,
}

#[derive(Default, Deserialize)]
struct Details {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    cache_write_tokens_details: Option<Lifetimes>,
    reasoning_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct Lifetimes {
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

fn served_by(headers: Option<&RawValue>) -> Option<String> {
    let headers: BTreeMap<String, &RawValue> = read(headers)?;
    let (_, value) = headers.into_iter().find(|(name, _)| MODEL_HEADERS.contains(&name.to_lowercase().as_str()))?;
    read(Some(value)).or_else(|| read::<Vec<String>>(Some(value))?.into_iter().next())
}
