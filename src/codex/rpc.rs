//! The few messages between `codex app-server` and its client that concern us. Each is one line of JSON.

use std::path::PathBuf;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::terms::{ThreadId, TurnId};

/// A request's id as the client wrote it: a number or a string.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct RequestId(Value);

#[derive(Debug, PartialEq)]
pub enum FromClient {
    /// The client starts, resumes or forks a thread.
    OpenThread {
        request: RequestId,
        names_a_model: bool,
        is_ephemeral: bool,
    },
    /// The client starts a turn, or changes a thread's settings.
    UseThread {
        thread: ThreadId,
        names_a_model: bool,
        folder: Option<PathBuf>,
        asks_for_a_title: bool,
    },
    /// It writes a model or an effort into Codex's config, as an editor's picker does.
    SaveModel,
    DeclineWarnings,
}

#[derive(Debug, PartialEq)]
pub enum FromCodex {
    /// The thread is absent from an error, and from the reply to any request that opens none.
    Reply {
        request: RequestId,
        opened: Option<Opened>,
    },
    TurnCompleted {
        thread: ThreadId,
        turn: TurnId,
    },
    ThreadEnded {
        thread: ThreadId,
    },
    SignInChanged,
}

#[derive(Deserialize)]
struct RpcMessage<'a> {
    id: Option<RequestId>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    thread_id: Option<ThreadId>,
    turn: Option<Identified<TurnId>>,
    cwd: Option<PathBuf>,
    model: Option<IgnoredAny>,
    effort: Option<IgnoredAny>,
    collaboration_mode: Option<IgnoredAny>,
    config: Option<ConfigOverrides>,
    ephemeral: Option<bool>,
    output_schema: Option<Value>,
    capabilities: Option<Capabilities>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Capabilities {
    opt_out_notification_methods: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ConfigOverrides {
    model: Option<IgnoredAny>,
    model_reasoning_effort: Option<IgnoredAny>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    pub thread: Identified<ThreadId>,
    pub cwd: PathBuf,
    pub model_provider: Option<String>,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Identified<Id> {
    pub id: Id,
}

/// One key that is written, or a batch of them.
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

impl FromClient {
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

impl FromCodex {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let message: RpcMessage<'_> = serde_json::from_slice(line).ok()?;
        match message.method.as_deref() {
            None => {
                let opened = message.result.and_then(|result| serde_json::from_str::<Opened>(result.get()).ok());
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

impl RpcMessage<'_> {
    fn params(&self) -> Option<Params> {
        self.params.map_or_else(|| Some(Params::default()), |params| serde_json::from_str(params.get()).ok())
    }
}

impl Params {
    /// The answer may hold a title and nothing else.
    fn asks_for_a_title(&self) -> bool {
        let fields = self.output_schema.as_ref().and_then(|schema| schema.get("properties")?.as_object());
        fields.is_some_and(|fields| fields.keys().eq(["title"]))
    }

    /// A collaboration mode always holds a model.
    fn names_a_model(&self) -> bool {
        let configured = self.config.iter().flat_map(|config| [config.model, config.model_reasoning_effort]);
        [self.model, self.effort, self.collaboration_mode].into_iter().chain(configured).any(|named| named.is_some())
    }
}

/// A line for the client, of the one kind that it shows in a thread and that needs no item of Codex's.
pub fn warning(thread: &ThreadId, message: &str) -> String {
    format!("{}\n", json!({"method": "warning", "params": {"threadId": thread, "message": message}}))
}

/// A notification of our own, which names its thread and turn as Codex's do.
pub fn turn_result(thread: &ThreadId, turn: &TurnId, result: &impl Serialize) -> Option<String> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct About<'a, T> {
        thread_id: &'a ThreadId,
        turn_id: &'a TurnId,
        #[serde(flatten)]
        result: T,
    }

    // Not by way of a `Value`, which would turn an exact cost into a float.
    let params = serde_json::to_string(&About { thread_id: thread, turn_id: turn, result }).ok()?;
    Some(format!("{{\"method\":\"routeCodex/turn\",\"params\":{params}}}\n"))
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
            let params: Params = serde_json::from_value(json!({"outputSchema": schema})).unwrap();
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
