//! A request to the Responses API, as an HTTP body or a WebSocket frame.

use serde::Deserialize;

use super::items::RawItem;
use super::json::Object;
use crate::terms::{CallKind, Effort, Pair};

/// A header, and a key of `client_metadata`; on a WebSocket only the second is current.
pub const TURN_METADATA: &str = "x-codex-turn-metadata";
pub const ROUTING_HINT: &str = "x-codex-routing-hint";

pub struct Request<'a> {
    pub body: Object<'a>,
    pub input: Vec<RawItem<'a>>,
    pub envelope: Envelope,
    pub previous_response_id: Option<String>,
}

/// What a request says of itself, apart from its input.
#[derive(Clone, Debug)]
pub struct Envelope {
    /// With the top-level effort, which an item in the input can override.
    pub pair: Pair,
    pub service_tier: Option<String>,
    pub kind: CallKind,
    pub thread: Option<String>,
    /// The user's turn that the call serves, also when a sub-agent makes it.
    pub turn: Option<String>,
    /// A compaction that makes room for a turn which is about to begin.
    pub precedes_turn: bool,
}

#[derive(Default, Deserialize)]
struct Metadata {
    request_kind: Option<String>,
    thread_source: Option<String>,
    subagent_kind: Option<String>,
    thread_id: Option<String>,
    turn_id: Option<String>,
    root_turn_id: Option<String>,
    compaction: Option<Compaction>,
}

#[derive(Deserialize)]
struct Compaction {
    phase: Option<String>,
}

impl<'a> Request<'a> {
    pub fn parse(text: &'a str, metadata_header: Option<&str>) -> Option<Self> {
        let (body, input) = Object::parse_with_list(text, Some("input"))?;
        let effort = match body.raw("reasoning") {
            Some(reasoning) => Object::parse(reasoning)?.text("effort").map(|name| Effort::named(&name)),
            None => None,
        };
        let client = body.raw("client_metadata").and_then(Object::parse);
        let metadata = client.as_ref().and_then(|client| client.text(TURN_METADATA));
        let metadata = metadata.as_deref().or(metadata_header).and_then(|json| serde_json::from_str(json).ok());
        let metadata: Metadata = metadata.unwrap_or_default();
        let kind = if body.raw("generate") == Some("false") { CallKind::Prewarm } else { metadata.kind() };
        let root_turn = metadata.root_turn_id.filter(|_| kind != CallKind::Turn);
        let envelope = Envelope {
            pair: Pair::new(body.text("model")?, effort.unwrap_or_default()),
            service_tier: body.text("service_tier").map(Into::into),
            kind,
            precedes_turn: metadata.compaction.is_some_and(|about| about.phase.as_deref() == Some("pre_turn")),
            thread: metadata.thread_id,
            turn: root_turn.into_iter().chain(metadata.turn_id).find(|id| !id.is_empty()),
        };
        Some(Self {
            input: input?.into_iter().map(RawItem::new).collect(),
            previous_response_id: body.text("previous_response_id").map(Into::into),
            envelope,
            body,
        })
    }
}

impl Metadata {
    fn kind(&self) -> CallKind {
        let identified = self.thread_id.is_some() && self.turn_id.as_ref().is_some_and(|id| !id.is_empty());
        match (self.request_kind.as_deref(), self.thread_source.as_deref(), self.subagent_kind.as_deref()) {
            (Some("turn"), Some("user"), None) if identified => CallKind::Turn,
            (Some("turn"), Some("subagent"), Some("thread_spawn")) => CallKind::Subagent,
            (Some("turn"), Some("subagent"), Some("review")) => CallKind::Review,
            (Some("prewarm"), ..) => CallKind::Prewarm,
            (Some("compaction"), ..) => CallKind::Compaction,
            (Some("memory"), ..)
            | (
                _,
                Some("thread_title" | "guardian_review" | "memory_consolidation" | "tui_side_chat" | "subagent"),
                _,
            ) => CallKind::Housekeeping,
            _ => CallKind::Unknown,
        }
    }
}
