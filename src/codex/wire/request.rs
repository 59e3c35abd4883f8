//! Parses a request to the Responses API, whether it comes as an HTTP body or as a WebSocket frame.

use std::ops::Range;

use bytes::Bytes;
use serde::Deserialize;

use super::items::RawItem;
use super::json::{Object, offset_in};
use crate::terms::{CallKind, Effort, Pair, ThreadId, TurnId};

/// The name of Codex's JSON about a call, both as a header and as a key of the body's `client_metadata`. On a WebSocket
/// only the copy in the body is current.
pub const TURN_METADATA: &str = "x-codex-turn-metadata";
/// The header that holds the id of the thread that makes a request.
pub const THREAD_HEADER: &str = "thread-id";
/// The header in which Codex repeats the model and the tier for ChatGPT's backend.
pub const ROUTING_HINT: &str = "x-codex-routing-hint";

/// One model request, which borrows from the text that it was parsed from.
pub struct Request<'a> {
    /// The whole request, ready to be edited.
    pub body: Object<'a>,
    /// The items of the input. On a WebSocket, these may be only the ones that are new.
    pub input: Vec<RawItem<'a>>,
    pub envelope: Envelope,
    /// The response that the input continues from, if the input is not the whole history.
    pub previous_response_id: Option<String>,
}

impl<'a> Request<'a> {
    /// Parses a request. `metadata_header` is the value of the header [`TURN_METADATA`], which counts if the body has
    /// no copy. `None` if the request is not understood.
    pub fn parse(text: &'a str, metadata_header: Option<&str>) -> Option<Self> {
        Self::parse_after(None, text, metadata_header)
    }

    /// Parses a request as [`Self::parse`] does, but does not read again the items that it shares with the request
    /// before it.
    pub fn parse_after(prefix: Option<&ParsedPrefix>, text: &'a str, metadata_header: Option<&str>) -> Option<Self> {
        let known = match prefix {
            Some(earlier) if text.as_bytes().starts_with(&earlier.opening) => earlier.items.as_slice(),
            _ => &[],
        };
        let span = known.first().zip(known.last()).map_or(0..0, |((first, _), (last, _))| first.start..last.end);
        let (body, new) = Object::parse_with_list(text, Some("input"), span)?;
        let known = known.iter().map(|(place, digest)| RawItem { json: &text[place.clone()], digest: *digest });
        Some(Self {
            envelope: Envelope::read(&body, metadata_header)?,
            input: known.chain(new?.into_iter().map(RawItem::new)).collect(),
            previous_response_id: body.text("previous_response_id").map(Into::into),
            body,
        })
    }
}

/// What a request says of itself, apart from its input.
#[derive(Clone, Debug)]
pub struct Envelope {
    /// The model and the top-level effort. An item in the input can override that effort.
    pub pair: Pair,
    pub service_tier: Option<String>,
    pub kind: CallKind,
    pub source: ThreadSource,
    pub thread: Option<ThreadId>,
    /// The thread that spawned the call's thread, if that is a sub-agent.
    pub parent_thread: Option<ThreadId>,
    /// The user's turn that the call serves, also when a sub-agent makes it.
    pub turn: Option<TurnId>,
    /// Whether the call is a compaction that makes room for a turn which is about to begin.
    pub precedes_turn: bool,
}

impl Envelope {
    fn read(body: &Object<'_>, metadata_header: Option<&str>) -> Option<Self> {
        let effort = match body.raw("reasoning") {
            Some(reasoning) => Object::parse(reasoning)?.text("effort").map(|name| Effort::named(&name)),
            None => None,
        };
        let client = body.raw("client_metadata").and_then(Object::parse);
        let in_body = client.as_ref().and_then(|client| client.text(TURN_METADATA));
        let json = in_body.as_deref().or(metadata_header);
        let metadata: TurnMetadata = json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let kind = if body.raw("generate") == Some("false") { CallKind::Prewarm } else { metadata.kind() };
        let source = metadata.source();
        let root_turn = if kind == CallKind::Turn { None } else { metadata.root_turn_id };
        Some(Self {
            pair: Pair::new(body.text("model")?, effort.unwrap_or_default()),
            service_tier: body.text("service_tier").map(Into::into),
            kind,
            source,
            precedes_turn: metadata.compaction.is_some_and(|about| about.phase.as_deref() == Some("pre_turn")),
            thread: metadata.thread_id,
            parent_thread: metadata.parent_thread_id,
            turn: root_turn.into_iter().chain(metadata.turn_id).find(|id| !id.as_str().is_empty()),
        })
    }

    /// This envelope as it would be in a thread of the user's, for an [unclaimed](ThreadSource::Unclaimed) thread that
    /// is known to be one. `None` for a thread of any other source.
    pub fn claimed_for_user(&self) -> Option<Self> {
        let is_turn = self.kind == CallKind::Unknown && self.turn.is_some();
        let kind = if is_turn { CallKind::Turn } else { self.kind };
        (self.source == ThreadSource::Unclaimed).then(|| Self { kind, source: ThreadSource::User, ..self.clone() })
    }

    /// This envelope as it would be in Codex's own title thread, for an [unclaimed](ThreadSource::Unclaimed) thread
    /// that is known to do the same job. `None` for a thread of any other source.
    pub fn as_housekeeping(&self) -> Option<Self> {
        let kind = if self.kind == CallKind::Unknown { CallKind::Housekeeping } else { self.kind };
        (self.source == ThreadSource::Unclaimed).then(|| Self { kind, source: ThreadSource::Other, ..self.clone() })
    }
}

/// Whose thread a call is made in, by the request's own metadata, whatever the call is for.
#[derive(Clone, Debug, PartialEq)]
pub enum ThreadSource {
    /// A thread that Codex marks as the user's.
    User,
    /// A sub-agent, with the name that its parent gave it.
    Spawned(String),
    /// A thread that may be the user's, though it is not marked so: the program that opened it named a source of its
    /// own, or none. A caller that knows what the thread is for settles it with [`Envelope::claimed_for_user`] or
    /// [`Envelope::as_housekeeping`].
    Unclaimed,
    /// Any other thread, such as one that Codex runs for a title, a review or a memory.
    Other,
}

/// A request's body up to the end of its last input item, with the places of its items. Over HTTP a thread's next call
/// begins with the same bytes, which [`Request::parse_after`] can then skip.
pub struct ParsedPrefix {
    opening: Bytes,
    /// The byte range and the digest of each input item.
    items: Vec<(Range<usize>, u64)>,
}

impl ParsedPrefix {
    /// The prefix of a request. `json` has to be the very bytes that the request was parsed from.
    pub fn of(request: &Request<'_>, json: &Bytes) -> Option<Self> {
        let place = |item: &RawItem<'_>| offset_in(json, item.json)..offset_in(json, item.json) + item.json.len();
        // The last item has to be an object, whose end is certain. A number could go on in the next body.
        let last = request.input.last().filter(|item| item.json.ends_with('}'))?;
        Some(Self {
            opening: json.slice(..place(last).end),
            items: request.input.iter().map(|item| (place(item), item.digest)).collect(),
        })
    }
}

/// The fields that we read from the JSON under [`TURN_METADATA`].
#[derive(Default, Deserialize)]
struct TurnMetadata {
    request_kind: Option<String>,
    thread_source: Option<String>,
    subagent_kind: Option<String>,
    /// The agent's path among its parents, such as `/root/scout`.
    agent_name: Option<String>,
    thread_id: Option<ThreadId>,
    parent_thread_id: Option<ThreadId>,
    turn_id: Option<TurnId>,
    /// The turn of the user's that a sub-agent works for.
    root_turn_id: Option<TurnId>,
    compaction: Option<CompactionMetadata>,
}

#[derive(Deserialize)]
struct CompactionMetadata {
    phase: Option<String>,
}

impl TurnMetadata {
    fn source(&self) -> ThreadSource {
        let name = self.agent_name.as_deref().and_then(|path| path.rsplit('/').next());
        let is_ordinary = matches!(self.request_kind.as_deref(), Some("turn" | "prewarm" | "compaction"));
        match (self.thread_source.as_deref(), self.subagent_kind.as_deref(), name) {
            (Some("user"), None, _) => ThreadSource::User,
            (_, Some("thread_spawn"), Some(name)) => ThreadSource::Spawned(name.to_owned()),
            (source, None, _) if is_ordinary && !source.is_some_and(is_opened_by_codex) => ThreadSource::Unclaimed,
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
            (_, Some(source), _) if is_opened_by_codex(source) => CallKind::Housekeeping,
            _ => CallKind::Unknown,
        }
    }
}

/// Whether a `thread_source` is one that Codex gives to the threads that it opens itself. `subagent` is among them, so
/// a caller has to pick out the sub-agents that work for the user first.
fn is_opened_by_codex(thread_source: &str) -> bool {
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
            prop_assert!(prefix.is_some(), "without a prefix, both sides below would be the same call");
            let later = format!(r#"{{"model":"{model}","input":[{}{sequel}"#, items.join(","));
            prop_assert_eq!(outline(Request::parse_after(prefix.as_ref(), &later, None)), outline(Request::parse(&later, None)));
        }
    }
}
