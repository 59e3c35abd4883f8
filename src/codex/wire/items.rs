//! What each item of a conversation means to us. Whatever Jev may not see is left behind here.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::json;
use super::quotations::quotations_in;
use super::tools::{self, Spawn};
use crate::codex::catalog::Modality;
use crate::codex::hooks::Correction;
use crate::codex::sandbox::Surroundings;
use crate::terms::protocol::{Content, ToolStatus};
use crate::terms::{Effort, TurnId};

/// What the TUI says for the user who accepts a plan.
pub const PLAN_ACCEPTED: &str = "Implement the plan.";
const PIPED_BYTES_KEPT: usize = 50_000;
/// Where it leaves the plan when the user also clears the context.
pub const APPROVED_PLAN_FILE: &str = "approved-plan.md";

const AGENTS_MD: &str = "# AGENTS.md instructions";

/// Text that Codex sends in the user's role, and that the user did not write.
const INJECTED: &[&str] = &[
    AGENTS_MD,
    "<environment_context>",
    "<user_instructions>",
    "<user_shell_command>",
    "<user_action>",
    "<subagent_notification>",
    "<hook_prompt",
    "<skill>",
    "<image ",
    "<image>",
    "</image>",
];
const LOCAL_SUMMARY: &str = "Another language model started to solve this problem";

/// An item's JSON, and a digest by which it is known again without being read.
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

/// Identifies something that a model produced. Unlike a digest of its JSON, this survives the
/// changes that Codex makes when it sends the item back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OutputKey(u64);

impl OutputKey {
    pub fn of(text: &str) -> Self {
        Self(xxh3_64(text.as_bytes()))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    User {
        /// The start of any data that was piped in beside the words. Only the judge may see it.
        piped: Option<Arc<str>>,
        words: Vec<Content>,
        turn: Option<TurnId>,
        media: Vec<Modality>,
    },
    Goal(Arc<str>),
    Correction(Correction),
    Assistant {
        key: OutputKey,
        text: Arc<str>,
    },
    Reasoning {
        /// Absent if the item has no encrypted content, by which alone it could be known again.
        key: Option<OutputKey>,
    },
    ToolCall {
        key: OutputKey,
        names: Vec<String>,
        likely: ToolStatus,
        spawn: Option<Spawn>,
        interrupts: Option<Box<str>>,
    },
    ToolOutput {
        key: OutputKey,
        status: ToolStatus,
        media: Vec<Modality>,
    },
    EffortUpdate(Effort),
    Compaction,
    TurnAborted,
    /// Instructions and context, reduced to the session's mode and rights, and the AGENTS.md that an editor may repeat.
    Context {
        plan_mode: Option<bool>,
        surroundings: Box<Surroundings>,
        agents_md: Option<Arc<str>>,
    },
    Other,
}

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
    marks: Option<Marks>,
}

#[derive(Deserialize)]
struct WireReasoning {
    effort: Effort,
}

/// Absent for a provider other than OpenAI, and without kinds in older versions.
#[derive(Default, Deserialize)]
struct Marks {
    turn_id: Option<TurnId>,
    content_item_kinds: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ContentPart<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow, default)]
    text: Cow<'a, str>,
}

impl Item {
    pub fn parse(json: &str) -> Self {
        serde_json::from_str(json).ok().and_then(Self::from_wire).unwrap_or(Self::Other)
    }

    fn from_wire(wire: WireItem<'_>) -> Option<Self> {
        let call_key = || wire.call_id.as_deref().map(OutputKey::of);
        Some(match wire.kind.unwrap_or("message") {
            "message" => match wire.role? {
                "user" => user_message(&parts(wire.content?), wire.marks.unwrap_or_default()),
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
                let (names, likely) = tools::called(wire.name.as_deref()?, &script);
                let arguments_of =
                    |tool: &str| json::string(wire.arguments.filter(|_| wire.name.as_deref() == Some(tool))?.get());
                let spawn = arguments_of("spawn_agent").as_deref().and_then(Spawn::parse);
                let interrupts = arguments_of("interrupt_agent").as_deref().and_then(tools::interrupt_target);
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

    pub fn media(&self) -> &[Modality] {
        match self {
            Self::User { media, .. } | Self::ToolOutput { media, .. } => media,
            _ => &[],
        }
    }
}

pub fn may_end_a_response(json: &str) -> bool {
    matches!(kind_of(json), Some("message" | "function_call" | "custom_tool_call"))
}

/// True also of a kind that we do not know.
pub fn may_change_files(json: &str) -> bool {
    !matches!(kind_of(json), Some("message" | "reasoning"))
}

/// An item's type, found without reading the rest of the item.
pub(super) fn kind_of(json: &str) -> Option<&str> {
    #[derive(Deserialize)]
    struct KindOnly<'a> {
        #[serde(rename = "type")]
        kind: &'a str,
    }

    serde_json::from_str(json).ok().map(|KindOnly { kind }| kind)
}

pub fn effort_update(effort: &Effort) -> String {
    format!(r#"{{"type":"configuration_update","reasoning":{{"effort":{}}}}}"#, serde_json::json!(effort))
}

/// A message in the user's role, as all is that Codex itself adds.
pub fn message_to_model(text: &str) -> String {
    serde_json::json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]})
        .to_string()
}

pub fn developer_message(text: &str) -> String {
    serde_json::json!({"type": "message", "role": "developer", "content": [{"type": "input_text", "text": text}]})
        .to_string()
}

pub const PATCH_TOOL: &str = "apply_patch";

/// How a command or a patch fared, by Codex's log, with the tool call that started it.
#[derive(Clone, Copy, Debug)]
pub struct LoggedTool {
    pub call: OutputKey,
    pub is_patch: bool,
    pub status: ToolStatus,
}

/// Content is a list of parts, or one bare string.
fn parts(content: &RawValue) -> Vec<ContentPart<'_>> {
    match json::string(content.get()) {
        Some(text) => vec![ContentPart { kind: "input_text", text }],
        None => serde_json::from_str(content.get()).unwrap_or_default(),
    }
}

fn media(parts: &[ContentPart<'_>]) -> Vec<Modality> {
    parts.iter().filter_map(modality).collect()
}

fn modality(part: &ContentPart<'_>) -> Option<Modality> {
    match part.kind {
        "input_image" => Some(Modality::Image),
        "input_audio" => Some(Modality::Audio),
        _ => None,
    }
}

fn user_message(parts: &[ContentPart<'_>], marks: Marks) -> Item {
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
    let is_typed = |index: usize, text: &str| {
        let unmarked = match &marks.content_item_kinds {
            Some(kinds) => kinds.get(index).is_some_and(|kind| kind == "user.text"),
            None => !is_tagged_block(text) || quotations_in(text).is_some(),
        };
        unmarked && !text.is_empty() && !INJECTED.iter().any(|opening| text.starts_with(opening))
    };
    let word = |(index, part): (usize, &ContentPart<'_>)| match modality(part) {
        Some(kind) => vec![Content::Unavailable { source_kind: kind.to_string() }],
        None if is_typed(index, part.text.trim()) => without_piped_data(&part.text),
        None => Vec::new(),
    };
    let words: Vec<Content> = parts.iter().enumerate().flat_map(word).collect();
    if words.is_empty() {
        return context(parts);
    }
    let piped = parts.iter().find_map(|part| split_off_piped_data(&part.text));
    let piped = piped.map(|(_, data)| data[..data.floor_char_boundary(PIPED_BYTES_KEPT)].into());
    Item::User { piped, words, turn: marks.turn_id, media: media(parts) }
}

/// `exec` appends what is piped in beside a prompt. The data may hold these tags too, so the first one counts.
fn split_off_piped_data(text: &str) -> Option<(&str, &str)> {
    text.trim_end().strip_suffix("</stdin>")?.split_once("\n\n<stdin>\n")
}

fn without_piped_data(text: &str) -> Vec<Content> {
    let Some((prompt, _)) = split_off_piped_data(text) else {
        return vec![Content::text(text)];
    };
    vec![Content::text(prompt), Content::Unavailable { source_kind: "stdin".into() }]
}

/// Codex wraps what it injects in `<snake_case>` tags, which people do not type.
fn is_tagged_block(text: &str) -> bool {
    let tag = text.strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    tag.is_some_and(|tag| tag.contains('_') && text.ends_with(&format!("</{tag}>")))
}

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
    let agents_md = parts.iter().find_map(|part| agents_md_in(&part.text)).map(Into::into);
    Item::Context { plan_mode, surroundings, agents_md }
}

fn agents_md_in(text: &str) -> Option<&str> {
    let (_, wrapped) = text.trim().strip_prefix(AGENTS_MD)?.split_once("<INSTRUCTIONS>")?;
    wrapped.strip_suffix("</INSTRUCTIONS>")
}

/// The plan that an assistant's message proposes.
pub fn proposed_plan(text: &str) -> Option<&str> {
    Some(text.split_once("<proposed_plan>")?.1.split_once("</proposed_plan>")?.0.trim())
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
        assert_eq!(words(&["<div>is this valid?</div>"], None).len(), 1);
    }

    #[test]
    fn data_piped_beside_a_prompt_is_unavailable() {
        let expected = [Content::text("sum this"), Content::Unavailable { source_kind: "stdin".into() }];
        for data in ["a,1", "a\n</stdin>\n\n<stdin>\nb"] {
            assert_eq!(words(&[&format!("sum this\n\n<stdin>\n{data}\n</stdin>")], None), expected);
        }
        assert_eq!(words(&["why?\n\n<stdin>\nline 1: error"], None).len(), 1);
    }

    #[test]
    fn a_goal_is_an_output_without_a_call() {
        let goal = json!({"type": "function_call_output", "name": "goal_objective", "output": "Ship it"});
        assert_eq!(Item::parse(&goal.to_string()), Item::Goal("Ship it".into()));
    }
}
