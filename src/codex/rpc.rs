//! Reads the few messages between `codex app-server` and its client that concern us, and writes the two that
//! we add ([`warning`] and [`turn_result`]). Each message is one line of JSON.

use std::path::PathBuf;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::platform::trace::OrLog;
use crate::terms::{ThreadId, TurnId};

/// A request that the client, such as an editor, sends to Codex.
#[derive(Debug, PartialEq)]
pub enum FromClient {
    /// The client starts, resumes or forks a thread.
    OpenThread {
        /// The id by which Codex's [reply](FromCodex::Reply) will name the request.
        request: RequestId,
        /// Whether the request gives a model or an effort.
        names_a_model: bool,
        /// Whether the thread is to keep no log.
        is_ephemeral: bool,
    },
    /// The client starts a turn, or changes a thread's settings.
    UseThread {
        thread: ThreadId,
        /// Whether the request gives a model or an effort.
        names_a_model: bool,
        /// The folder that the thread is to work in, if the request gives one.
        folder: Option<PathBuf>,
        /// Whether the turn's answer may hold a title and nothing else, as when an editor names a thread.
        asks_for_a_title: bool,
    },
    /// The client writes a model or an effort into Codex's config, as an editor's picker does.
    SaveModel,
    /// The client says, as it connects, that it wants no `warning` notifications.
    DeclineWarnings,
}

impl FromClient {
    /// Reads a line from the client. `None` if it does not concern us, or is not understood.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let message: RpcMessage<'_> = serde_json::from_slice(line).ok()?;
        match message.method.as_deref()? {
            "thread/start" | "thread/resume" | "thread/fork" => {
                let params = message.params()?;
                let is_ephemeral = params.ephemeral == Some(true);
                Some(Self::OpenThread { names_a_model: params.names_a_model(), is_ephemeral, request: message.id? })
            }
            "turn/start" | "thread/settings/update" | "turn/settings/update" => {
                let params = message.params()?;
                let names_a_model = params.names_a_model();
                let asks_for_a_title = params.asks_for_a_title();
                Some(Self::UseThread { thread: params.thread_id?, names_a_model, folder: params.cwd, asks_for_a_title })
            }
            "initialize" => {
                let declined = message.params()?.capabilities?.opt_out_notification_methods?;
                declined.iter().any(|method| method == "warning").then_some(Self::DeclineWarnings)
            }
            "config/value/write" | "config/batchWrite" => {
                let edit: ConfigEdit = serde_json::from_str(message.params?.get()).ok()?;
                edit.sets_the_model().then_some(Self::SaveModel)
            }
            _ => None,
        }
    }
}

/// A reply or a notification that Codex sends to its client.
#[derive(Debug, PartialEq)]
pub enum FromCodex {
    /// Codex answers a request of the client's.
    Reply {
        request: RequestId,
        /// The thread that the request opened. `None` for an error, and for a request that opens no thread.
        opened: Option<OpenedThread>,
    },
    /// A turn has ended, and its last Stop hook has returned.
    TurnCompleted { thread: ThreadId, turn: TurnId },
    /// A thread was closed, archived or deleted.
    ThreadEnded { thread: ThreadId },
    /// The user has signed in or out.
    SignInChanged,
}

impl FromCodex {
    /// Reads a line from Codex. `None` if it does not concern us, or is not understood.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let message: RpcMessage<'_> = serde_json::from_slice(line).ok()?;
        match message.method.as_deref() {
            None => {
                let opened = message.result.and_then(|result| serde_json::from_str::<OpenedThread>(result.get()).ok());
                Some(Self::Reply { request: message.id?, opened })
            }
            Some("turn/completed") => {
                let params = message.params()?;
                Some(Self::TurnCompleted { thread: params.thread_id?, turn: params.turn?.id })
            }
            Some("thread/closed" | "thread/archived" | "thread/deleted") => {
                Some(Self::ThreadEnded { thread: message.params()?.thread_id? })
            }
            Some("account/updated") => Some(Self::SignInChanged),
            Some(_) => None,
        }
    }
}

/// A request's id as the client wrote it: a number or a string.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct RequestId(Value);

/// Codex's description of a thread that it has just started, resumed or forked.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenedThread {
    pub thread: WithId<ThreadId>,
    pub cwd: PathBuf,
    pub model_provider: Option<String>,
}

/// A thread or a turn in a message, of which we read only the id.
#[derive(Debug, PartialEq, Deserialize)]
pub struct WithId<Id> {
    pub id: Id,
}

/// A `warning` notification for the client, as a line. We speak to the user this way because any other message that a
/// client shows in a thread has to belong to an item that Codex made.
pub fn warning(thread: &ThreadId, message: &str) -> String {
    format!("{}\n", json!({"method": "warning", "params": {"threadId": thread, "message": message}}))
}

/// Our own `routeCodex/turn` notification, as a line. It names its thread and turn as Codex's notifications do, and has
/// the fields of `result` beside them.
pub fn turn_result(thread: &ThreadId, turn: &TurnId, result: &impl Serialize) -> Option<String> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct TurnParams<'a, T> {
        thread_id: &'a ThreadId,
        turn_id: &'a TurnId,
        #[serde(flatten)]
        result: T,
    }

    // The parameters are written straight to text, because a `Value` would turn an exact cost into a float.
    let params = TurnParams { thread_id: thread, turn_id: turn, result };
    let params = serde_json::to_string(&params).or_log("cannot write a turn's result for the client")?;
    Some(format!("{{\"method\":\"routeCodex/turn\",\"params\":{params}}}\n"))
}

/// The outline of any message. One with no method is a reply.
#[derive(Deserialize)]
struct RpcMessage<'a> {
    id: Option<RequestId>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

impl RpcMessage<'_> {
    /// The message's parameters, which are empty if it has none. `None` if they are not understood.
    fn params(&self) -> Option<RpcParams> {
        match self.params {
            Some(params) => serde_json::from_str(params.get()).ok(),
            None => Some(RpcParams::default()),
        }
    }
}

/// The parameters that we read, of all methods together.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RpcParams {
    thread_id: Option<ThreadId>,
    turn: Option<WithId<TurnId>>,
    cwd: Option<PathBuf>,
    model: Option<IgnoredAny>,
    effort: Option<IgnoredAny>,
    collaboration_mode: Option<IgnoredAny>,
    config: Option<ConfigOverrides>,
    ephemeral: Option<bool>,
    output_schema: Option<Value>,
    capabilities: Option<ClientCapabilities>,
}

impl RpcParams {
    /// Whether the output schema allows a title and nothing else.
    fn asks_for_a_title(&self) -> bool {
        let fields = self.output_schema.as_ref().and_then(|schema| schema.get("properties")?.as_object());
        fields.is_some_and(|fields| fields.keys().eq(["title"]))
    }

    /// Whether a model or an effort is given in any place. A collaboration mode counts, since it always holds a model.
    fn names_a_model(&self) -> bool {
        let configured = self.config.iter().flat_map(|config| [config.model, config.model_reasoning_effort]);
        [self.model, self.effort, self.collaboration_mode].into_iter().chain(configured).any(|named| named.is_some())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientCapabilities {
    opt_out_notification_methods: Option<Vec<String>>,
}

/// The keys of Codex's config that a client sets for one thread.
#[derive(Deserialize)]
struct ConfigOverrides {
    model: Option<IgnoredAny>,
    model_reasoning_effort: Option<IgnoredAny>,
}

/// A write to Codex's config: one key, or a batch of edits.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ConfigEdit {
    key_path: Option<String>,
    #[serde(default)]
    edits: Vec<ConfigEdit>,
}

impl ConfigEdit {
    fn sets_the_model(&self) -> bool {
        let key = self.key_path.as_deref().and_then(|path| path.rsplit('.').next());
        matches!(key, Some("model" | "model_reasoning_effort")) || self.edits.iter().any(Self::sets_the_model)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_named_in_any_of_its_places_but_not_by_a_null() {
        for (params, is_named) in [
            (json!({"model": "a"}), true),
            (json!({"effort": "high"}), true),
            (json!({"config": {"model_reasoning_effort": "high"}}), true),
            (json!({"collaborationMode": {"mode": "default", "settings": {"model": "a"}}}), true),
            (json!({"model": null, "effort": null, "config": {"web_search": "live"}}), false),
            (Value::Null, false),
        ] {
            let line = json!({"id": "7", "method": "thread/start", "params": params}).to_string();
            let expected =
                FromClient::OpenThread { request: RequestId("7".into()), names_a_model: is_named, is_ephemeral: false };
            assert_eq!(FromClient::parse(line.as_bytes()), Some(expected), "{line}");
        }
    }

    #[test]
    fn only_a_schema_of_one_title_asks_for_a_title() {
        for (schema, expected) in [
            (json!({"properties": {"title": {"type": "string"}}}), true),
            (json!({"properties": {"title": {}, "patch": {}}}), false),
            (json!({"title": "Answer", "properties": {}}), false),
            (json!(true), false),
        ] {
            let params: RpcParams = serde_json::from_value(json!({"outputSchema": schema})).unwrap();
            assert_eq!(params.asks_for_a_title(), expected, "{schema}");
        }
    }

    #[test]
    fn a_request_of_codexs_own_is_not_taken_for_a_reply() {
        assert_eq!(FromCodex::parse(br#"{"id":1,"method":"item/tool/call","params":{}}"#), None);
        let refusal = FromCodex::Reply { request: RequestId(1.into()), opened: None };
        assert_eq!(FromCodex::parse(br#"{"id":1,"error":{"message":"No."}}"#), Some(refusal));
    }
}
