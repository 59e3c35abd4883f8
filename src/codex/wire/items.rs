//! Reduces each item of a thread's history to an [`Item`], and writes the few items that we add.
//!
//! Parsing drops a tool's arguments and output, and the model's reasoning, so that nothing that is built from items can
//! show those to Jev.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::content::{self, ContentPart, MessageMetadata, media, parts};
use super::json;
use super::tools::{self, Spawn};
use crate::codex::catalog::Modality;
use crate::codex::hooks::Correction;
use crate::codex::sandbox::Surroundings;
use crate::terms::protocol::{Content, ToolStatus};
use crate::terms::{Effort, TurnId};

/// The message that the TUI sends for a user who accepts a plan.
pub const PLAN_ACCEPTED: &str = "Implement the plan.";
/// The file in which the TUI leaves an accepted plan when the user also clears the context.
pub const APPROVED_PLAN_FILE: &str = "approved-plan.md";
/// The opening of the message that replaces a history which Codex has compacted itself, and not on the server.
const LOCAL_SUMMARY: &str = "Another language model started to solve this problem";

/// One item of a thread's history, reduced to what we need of it.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// A message that holds something which the user typed or attached.
    User {
        /// The start of any data that was piped in beside the words. Only the judge may see it.
        piped: Option<Arc<str>>,
        /// What the user typed, with a placeholder for each image, sound or piped input.
        words: Vec<Content>,
        /// The turn in which the message was sent, if Codex says.
        turn: Option<TurnId>,
        media: Vec<Modality>,
    },
    /// The objective that the user set with `/goal`. Codex sends it as a tool's output that has no call.
    Goal(Arc<str>),
    /// A message by which our Stop hook sent the agent back.
    Correction(Correction),
    /// A message of the model's.
    Assistant { key: OutputKey, text: Arc<str> },
    /// The model's reasoning, whose text is never read.
    Reasoning {
        /// The key of the encrypted content. `None` if the item has none, and so cannot be recognised again.
        key: Option<OutputKey>,
    },
    /// The model calls a tool.
    ToolCall {
        key: OutputKey,
        /// The tools that the call uses. A script may use several.
        names: Vec<String>,
        /// The status that the call's output will probably show if all goes well.
        likely: ToolStatus,
        /// The sub-agent that the call starts, if it starts one.
        spawn: Option<Spawn>,
        /// The sub-agent that the call interrupts, by its path, its name or its thread's id.
        interrupts: Option<Box<str>>,
    },
    /// The result of the tool call that has the same key.
    ToolOutput { key: OutputKey, status: ToolStatus, media: Vec<Modality> },
    /// A `configuration_update`, which sets the effort from here on.
    EffortUpdate(Effort),
    /// The summary that stands for a compacted history.
    Compaction,
    /// Codex's note that the user interrupted a turn.
    TurnAborted,
    /// Instructions and context, reduced to the session's mode and rights, and the AGENTS.md that an editor may repeat.
    Context {
        /// Whether the session is now in plan mode. `None` if the message states no mode.
        plan_mode: Option<bool>,
        surroundings: Box<Surroundings>,
        agents_md: Option<Arc<str>>,
    },
    /// An item that does not concern us, or is not understood.
    Other,
}

impl Item {
    pub fn parse(json: &str) -> Self {
        serde_json::from_str(json).ok().and_then(Self::from_wire).unwrap_or(Self::Other)
    }

    fn from_wire(wire: WireItem<'_>) -> Option<Self> {
        let call_key = || wire.call_id.as_deref().map(OutputKey::of);
        Some(match wire.kind.unwrap_or("message") {
            "message" => match wire.role? {
                "user" => user_message(&parts(wire.content?), wire.metadata.unwrap_or_default()),
                "assistant" => {
                    let text: String = parts(wire.content?).into_iter().map(|part| part.text).collect();
                    Self::Assistant { key: OutputKey::of(&text), text: text.into() }
                }
                _ => context(&parts(wire.content?)),
            },
            "reasoning" => {
                let content = wire.encrypted_content.and_then(|content| json::string(content.get()));
                Self::Reasoning { key: content.map(|content| OutputKey::of(&content)) }
            }
            "function_call" | "custom_tool_call" => {
                let script = wire.input.and_then(|input| json::string(input.get())).unwrap_or_default();
                let name = wire.name.as_deref()?;
                let (names, likely) = tools::names_and_likely_status(name, &script);
                let arguments = || json::string(wire.arguments?.get());
                let (spawn, interrupts) = match name {
                    "spawn_agent" => (arguments().as_deref().and_then(Spawn::parse), None),
                    "interrupt_agent" => (None, arguments().as_deref().and_then(tools::interrupt_target)),
                    _ => (None, None),
                };
                Self::ToolCall { key: call_key()?, names, likely, spawn, interrupts }
            }
            "function_call_output" | "custom_tool_call_output" => {
                let parts = parts(wire.output?);
                let texts: Vec<&str> = parts.iter().map(|part| &*part.text).collect();
                match call_key() {
                    Some(key) => Self::ToolOutput { key, status: tools::status(&texts), media: media(&parts) },
                    None if wire.name? == "goal_objective" => Self::Goal(texts.concat().into()),
                    None => Self::Other,
                }
            }
            "configuration_update" => Self::EffortUpdate(wire.reasoning?.effort),
            "compaction" | "compaction_summary" => Self::Compaction,
            _ => Self::Other,
        })
    }

    /// The key of an item that a model produced.
    pub fn output_key(&self) -> Option<OutputKey> {
        match self {
            Self::Assistant { key, .. } | Self::ToolCall { key, .. } => Some(*key),
            Self::Reasoning { key } => *key,
            _ => None,
        }
    }

    /// The images and sounds in the item, which a model has to be able to take.
    pub fn media(&self) -> &[Modality] {
        match self {
            Self::User { media, .. } | Self::ToolOutput { media, .. } => media,
            _ => &[],
        }
    }
}

/// An item's unparsed JSON, with a digest by which it is recognised in a later request without being parsed again.
#[derive(Clone, Copy, Debug)]
pub struct RawItem<'a> {
    pub json: &'a str,
    pub digest: u64,
}

impl<'a> RawItem<'a> {
    pub fn new(json: &'a str) -> Self {
        Self { json, digest: xxh3_64(json.as_bytes()) }
    }
}

/// The identity of an item that a model produced: a message, reasoning or a tool call. A tool's result has the key of
/// its call. Unlike a digest of the item's JSON, the key survives the changes that Codex makes when it sends the item
/// back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OutputKey(u64);

impl OutputKey {
    /// The key for the text that identifies an item: a call's id, a message's text, or encrypted reasoning.
    pub fn of(text: &str) -> Self {
        Self(xxh3_64(text.as_bytes()))
    }
}

/// The outcome of one command or patch, by Codex's log, with the tool call that started it. It supplies the status that
/// an [`Item::ToolOutput`] often lacks in code mode.
#[derive(Clone, Copy, Debug)]
pub struct LoggedOutcome {
    /// The key of the [`Item::ToolCall`] that started the command or the patch.
    pub call: OutputKey,
    pub is_patch: bool,
    pub status: ToolStatus,
}

/// The plan that an assistant's message proposes.
pub fn proposed_plan(text: &str) -> Option<&str> {
    Some(text.split_once("<proposed_plan>")?.1.split_once("</proposed_plan>")?.0.trim())
}

/// Whether an item is of a kind that can be the last of a response: a message or a tool call.
pub fn may_end_a_response(json: &str) -> bool {
    matches!(kind_of(json), Some("message" | "function_call" | "custom_tool_call"))
}

/// Whether an item of a response could make Codex change files. That is so for all but messages and reasoning,
/// including kinds that we do not know.
pub fn may_change_files(json: &str) -> bool {
    !matches!(kind_of(json), Some("message" | "reasoning"))
}

/// An item's type, found without building the rest of the item.
pub(super) fn kind_of(json: &str) -> Option<&str> {
    #[derive(Deserialize)]
    struct KindOnly<'a> {
        #[serde(rename = "type")]
        kind: &'a str,
    }

    serde_json::from_str(json).ok().map(|KindOnly { kind }| kind)
}

/// The JSON of a `configuration_update` item that sets the effort.
pub fn effort_update(effort: &Effort) -> String {
    format!(r#"{{"type":"configuration_update","reasoning":{{"effort":{}}}}}"#, serde_json::json!(effort))
}

/// The JSON of a message to the model in the user's role, which is the role of the context that Codex itself adds.
pub fn message_to_model(text: &str) -> String {
    text_message("user", text)
}

/// The JSON of a message to the model in the developer's role.
pub fn developer_message(text: &str) -> String {
    text_message("developer", text)
}

fn text_message(role: &str, text: &str) -> String {
    serde_json::json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}).to_string()
}

/// The fields that we read from an item, for all types of item together.
#[derive(Deserialize)]
struct WireItem<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    role: Option<&'a str>,
    name: Option<String>,
    call_id: Option<String>,
    reasoning: Option<WireReasoning>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    output: Option<&'a RawValue>,
    #[serde(borrow)]
    encrypted_content: Option<&'a RawValue>,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    metadata: Option<MessageMetadata>,
}

/// The setting in a `configuration_update` item.
#[derive(Deserialize)]
struct WireReasoning {
    effort: Effort,
}

/// Reads a message in the user's role. Codex sends much in that role that the user did not write.
fn user_message(parts: &[ContentPart<'_>], metadata: MessageMetadata) -> Item {
    let opening = parts.first().map_or("", |part| part.text.trim_start());
    if opening.starts_with(LOCAL_SUMMARY) {
        return Item::Compaction;
    }
    if opening.starts_with("<turn_aborted>") {
        return Item::TurnAborted;
    }
    if let Some(correction) = parts.iter().find_map(|part| Correction::in_hook_prompt(&part.text)) {
        return Item::Correction(correction);
    }
    let words = content::users_words(parts, &metadata);
    if words.is_empty() {
        return context(parts);
    }
    Item::User { piped: content::piped_data(parts).map(Into::into), words, turn: metadata.turn_id, media: media(parts) }
}

/// Reads a message of instructions or context, which neither the user nor the model wrote.
fn context(parts: &[ContentPart<'_>]) -> Item {
    let mut plan_mode = None;
    let mut surroundings = Box::<Surroundings>::default();
    for text in parts.iter().map(|part| part.text.trim_start()) {
        if let Some(mode) = text.strip_prefix("<collaboration_mode>") {
            plan_mode = Some(mode.trim_start().starts_with("# Plan Mode"));
        }
        if text.starts_with("<turn_aborted>") {
            return Item::TurnAborted;
        }
        surroundings.learn(text);
    }
    let agents_md = parts.iter().find_map(|part| content::agents_md_in(&part.text)).map(Into::into);
    Item::Context { plan_mode, surroundings, agents_md }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn words(texts: &[&str], kinds: Option<&[&str]>) -> Vec<Content> {
        let content: Vec<_> = texts.iter().map(|text| json!({"type": "input_text", "text": text})).collect();
        let marks = kinds.map(|kinds| json!({"content_item_kinds": kinds}));
        let item = json!({"role": "user", "content": content, "internal_chat_message_metadata_passthrough": marks});
        match Item::parse(&item.to_string()) {
            Item::User { words, .. } => words,
            _ => Vec::new(),
        }
    }

    #[test]
    fn only_typed_text_counts_as_the_users() {
        assert_eq!(words(&["rules", "hi"], Some(&["agents_md.instructions", "user.text"])), [Content::text("hi")]);
        assert_eq!(words(&["<image name=[Image #1] path=\"a.png\">"], Some(&["user.text"])), []);
    }

    #[test]
    fn without_kinds_injected_text_is_known_by_its_look() {
        for injected in [
            "# AGENTS.md instructions for /p",
            "<user_shell_command>\noutput\n</user_shell_command>",
            "<hook_prompt hook_run_id=\"stop:0\">theirs</hook_prompt>",
            "<some_future_context>x</some_future_context>",
        ] {
            assert_eq!(words(&[injected], None), [], "{injected}");
        }
        let html = "<div>is this valid?</div>";
        assert_eq!(words(&[html], None), [Content::text(html)]);
    }

    #[test]
    fn data_piped_beside_a_prompt_is_unavailable() {
        let expected = [Content::text("sum this"), Content::Unavailable { source_kind: "stdin".into() }];
        for data in ["a,1", "a\n</stdin>\n\n<stdin>\nb"] {
            assert_eq!(words(&[&format!("sum this\n\n<stdin>\n{data}\n</stdin>")], None), expected);
        }
        let unclosed = "why?\n\n<stdin>\nline 1: error";
        assert_eq!(words(&[unclosed], None), [Content::text(unclosed)]);
    }

    #[test]
    fn a_goal_is_an_output_without_a_call() {
        let goal = json!({"type": "function_call_output", "name": "goal_objective", "output": "Ship it"});
        assert_eq!(Item::parse(&goal.to_string()), Item::Goal("Ship it".into()));
    }
}
