//! A request to the Responses API, as an HTTP body or a WebSocket frame.

use std::ops::Range;

use bytes::Bytes;
use serde::Deserialize;

use super::items::RawItem;
use super::json::{Object, offset_in};
use crate::terms::{CallKind, Effort, Pair, ThreadId, TurnId};

/// A header, and a key of `client_metadata`; on a WebSocket only the second is current.
pub const TURN_METADATA: &str = "x-codex-turn-metadata";
pub const THREAD_HEADER: &str = "thread-id";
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
    pub source: ThreadSource,
    pub thread: Option<ThreadId>,
    pub parent_thread: Option<ThreadId>,
    /// The user's turn that the call serves, also when a sub-agent makes it.
    pub turn: Option<TurnId>,
    /// A compaction that makes room for a turn which is about to begin.
    pub precedes_turn: bool,
}

/// Whose thread a call is made in, whatever the call is for.
#[derive(Clone, Debug, PartialEq)]
pub enum ThreadSource {
    User,
    /// Under the name that its parent gave it.
    Spawned(String),
    /// The source is none of Codex's own: a program gave it one, or none.
    Unclaimed,
    Other,
}

impl Envelope {
    /// The same call, in a thread that is known to be the user's.
    pub fn claimed_for_user(&self) -> Option<Self> {
        let is_turn = self.kind == CallKind::Unknown && self.turn.is_some();
        let kind = if is_turn { CallKind::Turn } else { self.kind };
        (self.source == ThreadSource::Unclaimed).then(|| Self { kind, source: ThreadSource::User, ..self.clone() })
    }

    /// The same call, in a thread that is known to do what Codex's own title thread does.
    pub fn as_housekeeping(&self) -> Option<Self> {
        let kind = if self.kind == CallKind::Unknown { CallKind::Housekeeping } else { self.kind };
        (self.source == ThreadSource::Unclaimed).then(|| Self { kind, source: ThreadSource::Other, ..self.clone() })
    }
}

/// A body up to the end of its last input item. Over HTTP, a thread's next call begins with the same bytes.
pub struct ParsedPrefix {
    opening: Bytes,
    /// Each item's place and digest.
    items: Vec<(Range<usize>, u64)>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    request_kind: Option<String>,
    thread_source: Option<String>,
    subagent_kind: Option<String>,
    agent_name: Option<String>,
    thread_id: Option<ThreadId>,
    parent_thread_id: Option<ThreadId>,
    turn_id: Option<TurnId>,
    root_turn_id: Option<TurnId>,
    compaction: Option<Compaction>,
}

#[derive(Deserialize)]
struct Compaction {
    phase: Option<String>,
}

impl<'a> Request<'a> {
    pub fn parse(text: &'a str, metadata_header: Option<&str>) -> Option<Self> {
        Self::parse_after(None, text, metadata_header)
    }

    /// The same, without reading again what the request shares with the one before it.
    pub fn parse_after(prefix: Option<&ParsedPrefix>, text: &'a str, metadata_header: Option<&str>) -> Option<Self> {
        let known = prefix
            .filter(|earlier| text.as_bytes().starts_with(&earlier.opening))
            .map_or(&[][..], |earlier| &earlier.items);
        let span = known.first().zip(known.last()).map_or(0..0, |((first, _), (last, _))| first.start..last.end);
        let (body, input) = Object::parse_with_list(text, Some("input"), span)?;
        let known = known.iter().map(|(place, digest)| RawItem { json: &text[place.clone()], digest: *digest });
        let effort = match body.raw("reasoning") {
            Some(reasoning) => Object::parse(reasoning)?.text("effort").map(|name| Effort::named(&name)),
            None => None,
        };
        let client = body.raw("client_metadata").and_then(Object::parse);
        let metadata = client.as_ref().and_then(|client| client.text(TURN_METADATA));
        let metadata = metadata.as_deref().or(metadata_header).and_then(|json| serde_json::from_str(json).ok());
        let metadata: Metadata = metadata.unwrap_or_default();
        let kind = if body.raw("generate") == Some("false") { CallKind::Prewarm } else { metadata.kind() };
        let source = metadata.source();
        let root_turn = if kind == CallKind::Turn { None } else { metadata.root_turn_id };
        let envelope = Envelope {
            pair: Pair::new(body.text("model")?, effort.unwrap_or_default()),
            service_tier: body.text("service_tier").map(Into::into),
            kind,
            source,
            precedes_turn: metadata.compaction.is_some_and(|about| about.phase.as_deref() == Some("pre_turn")),
            thread: metadata.thread_id,
            parent_thread: metadata.parent_thread_id,
            turn: root_turn.into_iter().chain(metadata.turn_id).find(|id| !id.as_str().is_empty()),
        };
        Some(Self {
            input: known.chain(input?.into_iter().map(RawItem::new)).collect(),
            previous_response_id: body.text("previous_response_id").map(Into::into),
            envelope,
            body,
        })
    }
}

impl ParsedPrefix {
    /// `json` is what the request was parsed from.
    pub fn of(request: &Request<'_>, json: &Bytes) -> Option<Self> {
        let place = |item: &RawItem<'_>| offset_in(json, item.json)..offset_in(json, item.json) + item.json.len();
        // An object's end is plain to see, where a number could go on in the next body.
        let last = request.input.last().filter(|item| item.json.ends_with('}'))?;
        Some(Self {
            opening: json.slice(..place(last).end),
            items: request.input.iter().map(|item| (place(item), item.digest)).collect(),
        })
    }
}

impl Metadata {
    fn source(&self) -> ThreadSource {
        let name = self.agent_name.as_deref().and_then(|path| path.rsplit('/').next());
        let is_ordinary = matches!(self.request_kind.as_deref(), Some("turn" | "prewarm" | "compaction"));
        match (self.thread_source.as_deref(), self.subagent_kind.as_deref(), name) {
            (Some("user"), None, _) => ThreadSource::User,
            (_, Some("thread_spawn"), Some(name)) => ThreadSource::Spawned(name.to_owned()),
            (source, None, _) if is_ordinary && !source.is_some_and(is_housekeeping) => ThreadSource::Unclaimed,
            _ => ThreadSource::Other,
        }
    }

    fn kind(&self) -> CallKind {
        let identified = self.thread_id.is_some() && self.turn_id.as_ref().is_some_and(|id| !id.as_str().is_empty());
        match (self.request_kind.as_deref(), self.thread_source.as_deref(), self.subagent_kind.as_deref()) {
            (Some("turn"), Some("user"), None) if identified => CallKind::Turn,
            (Some("turn"), Some("subagent"), Some("thread_spawn")) => CallKind::Subagent,
            (Some("turn"), Some("subagent"), Some("review")) => CallKind::Review,
            (Some("prewarm"), ..) => CallKind::Prewarm,
            (Some("compaction"), ..) => CallKind::Compaction,
            (Some("memory"), ..) => CallKind::Housekeeping,
            (_, Some(source), _) if is_housekeeping(source) => CallKind::Housekeeping,
            _ => CallKind::Unknown,
        }
    }
}

fn is_housekeeping(thread_source: &str) -> bool {
    matches!(thread_source, "thread_title" | "guardian_review" | "memory_consolidation" | "tui_side_chat" | "subagent")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn outline(request: Option<Request<'_>>) -> Option<String> {
        request.map(|read| format!("{:?} {:?} {}", read.input, read.envelope, read.body.to_json()))
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_parsed_prefix_never_changes_what_is_read(
            items in prop::collection::vec(r#"\{\}| \{"é":"\],[a-c]"\} ?"#, 1..5),
            sequel in r#"(,\{"n":[0-9]\}|, 7|x)*\](,"reasoning":\{"effort":"high"\}|,"input":\[\])?\}"#,
            model in "a|b",
        ) {
            let earlier = Bytes::from(format!(r#"{{"model":"a","input":[{}]}}"#, items.join(",")));
            let prefix = ParsedPrefix::of(&Request::parse(std::str::from_utf8(&earlier).unwrap(), None).unwrap(), &earlier);
            let later = format!(r#"{{"model":"{model}","input":[{}{sequel}"#, items.join(","));
            prop_assert_eq!(outline(Request::parse_after(prefix.as_ref(), &later, None)), outline(Request::parse(&later, None)));
        }
    }
}
