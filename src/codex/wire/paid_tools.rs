//! Recognises the use of a tool that is billed apart from the model's tokens, such as a web search.

use serde::Deserialize;

use super::items::kind_of;
use super::request::TURN_METADATA;
use crate::terms::{PaidTool, ThreadId, TurnId};

/// The header in which a request for an image names its turn.
const IMAGE_TURN_HEADER: &str = "x-codex-image-turn-id";

/// The thread and the turn that use a paid tool, as far as the headers of the tool's request say. They decide which
/// task the cost belongs to.
#[derive(Default, Deserialize)]
pub struct PaidToolCaller {
    pub thread_id: Option<ThreadId>,
    pub turn_id: Option<TurnId>,
}

impl PaidToolCaller {
    pub fn from_headers<'h>(header: impl Fn(&str) -> Option<&'h str>) -> Self {
        let named: Self = header(TURN_METADATA).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        Self { turn_id: named.turn_id.or_else(|| header(IMAGE_TURN_HEADER).map(Into::into)), ..named }
    }
}

/// The paid tool that Codex calls with a request of its own to this path, which is relative to the upstream's base URL.
pub fn at_path(path: &str) -> Option<PaidTool> {
    match path {
        "/alpha/search" => Some(PaidTool::WebSearch),
        "/images/generations" | "/images/edits" => Some(PaidTool::ImageGeneration),
        _ => None,
    }
}

/// The paid tool that the upstream ran in the course of a response, if this item of the response records one.
pub fn in_item(json: &str) -> Option<PaidTool> {
    match kind_of(json)? {
        "web_search_call" => Some(PaidTool::WebSearch),
        "image_generation_call" => Some(PaidTool::ImageGeneration),
        _ => None,
    }
}
