//! Reads the parts of a message, and tells what the user typed from what Codex injected or a pipe brought.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json;
use super::quotations::quotations_in;
use crate::codex::catalog::Modality;
use crate::terms::TurnId;
use crate::terms::protocol::Content;

/// How much is kept, for the judge, of data that was piped in beside a prompt.
const PIPED_BYTES_KEPT: usize = 50_000;
/// The opening of the part in which Codex supplies AGENTS.md.
const AGENTS_MD: &str = "# AGENTS.md instructions";

/// The openings of texts that Codex sends in the user's role, and that the user did not write.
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

/// One part of a message or of a tool's output: a text, an image or a sound.
#[derive(Deserialize)]
pub(super) struct ContentPart<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    /// The part's text, which is empty for an image or a sound.
    #[serde(borrow, default)]
    pub text: Cow<'a, str>,
}

/// What Codex notes on a message for its own use. It is not sent to a provider other than OpenAI.
#[derive(Default, Deserialize)]
pub(super) struct MessageMetadata {
    pub turn_id: Option<TurnId>,
    /// Where each part of the content came from, in order, such as `user.text`. Older versions do not say.
    content_item_kinds: Option<Vec<String>>,
}

/// The parts of some content, which is a list of parts or one bare string.
pub(super) fn parts(content: &RawValue) -> Vec<ContentPart<'_>> {
    match json::string(content.get()) {
        Some(text) => vec![ContentPart { kind: "input_text", text }],
        None => serde_json::from_str(content.get()).unwrap_or_default(),
    }
}

/// The kind of each part that is not text.
pub(super) fn media(parts: &[ContentPart<'_>]) -> Vec<Modality> {
    parts.iter().filter_map(modality).collect()
}

/// What the user gave in a message. An image, a sound or piped data is only noted as being there.
pub(super) fn users_words(parts: &[ContentPart<'_>], metadata: &MessageMetadata) -> Vec<Content> {
    let mut words = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        if let Some(kind) = modality(part) {
            words.push(Content::Unavailable { source_kind: kind.to_string() });
        } else if is_typed(part.text.trim(), index, metadata) {
            words.extend(without_piped_data(&part.text));
        }
    }
    words
}

/// The start of any data that was piped in beside the user's words.
pub(super) fn piped_data<'a>(parts: &'a [ContentPart<'_>]) -> Option<&'a str> {
    let (_, data) = parts.iter().find_map(|part| split_off_piped_data(&part.text))?;
    Some(&data[..data.floor_char_boundary(PIPED_BYTES_KEPT)])
}

/// The text of AGENTS.md, if this is the part in which Codex supplies it.
pub(super) fn agents_md_in(text: &str) -> Option<&str> {
    let (_, wrapped) = text.trim().strip_prefix(AGENTS_MD)?.split_once("<INSTRUCTIONS>")?;
    wrapped.strip_suffix("</INSTRUCTIONS>")
}

/// Whether the user typed the part at `index`. Without Codex's word on that, the look of the text has to tell. A known
/// opening rules a part out in either case, since Codex also marks the tag of an attached image as the user's text.
fn is_typed(text: &str, index: usize, metadata: &MessageMetadata) -> bool {
    let seems_typed = match &metadata.content_item_kinds {
        Some(kinds) => kinds.get(index).is_some_and(|kind| kind == "user.text"),
        None => !is_tagged_block(text) || quotations_in(text).is_some(),
    };
    seems_typed && !text.is_empty() && !INJECTED.iter().any(|opening| text.starts_with(opening))
}

/// Splits a text into the prompt and the data that was piped in beside it, which `exec` appends in `<stdin>` tags. The
/// data may hold those tags too, so the first opening tag counts.
fn split_off_piped_data(text: &str) -> Option<(&str, &str)> {
    text.trim_end().strip_suffix("</stdin>")?.split_once("\n\n<stdin>\n")
}

fn without_piped_data(text: &str) -> Vec<Content> {
    let Some((prompt, _)) = split_off_piped_data(text) else {
        return vec![Content::text(text)];
    };
    vec![Content::text(prompt), Content::Unavailable { source_kind: "stdin".into() }]
}

/// Whether a text is one `<snake_case>` element. Codex wraps what it injects in such tags, and people do not type them.
fn is_tagged_block(text: &str) -> bool {
    let tag = text.strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    tag.is_some_and(|tag| tag.contains('_') && text.ends_with(&format!("</{tag}>")))
}

fn modality(part: &ContentPart<'_>) -> Option<Modality> {
    match part.kind {
        "input_image" => Some(Modality::Image),
        "input_audio" => Some(Modality::Audio),
        _ => None,
    }
}
