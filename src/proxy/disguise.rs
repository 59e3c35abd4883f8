//! The one edit on the way back. Codex takes an `openai-model` other than its own for a sign that
//! the account was flagged, so ours is given the host's name. Any other name stays, to be seen.

use std::borrow::Cow;
use std::sync::LazyLock;

use axum::http::HeaderMap;
use regex::bytes::{Captures, Regex};

use super::forward::header_text;
use crate::codex::wire::events::MODEL_HEADERS;
use crate::terms::names_model;

/// The routed model and the host's.
pub type Disguise<'a> = Option<(&'a str, &'a str)>;

pub fn headers(headers: &mut HeaderMap, disguise: Disguise<'_>) {
    let Some((routed, Ok(host))) = disguise.map(|(routed, host)| (routed, host.parse::<axum::http::HeaderValue>()))
    else {
        return;
    };
    for name in MODEL_HEADERS {
        if header_text(headers, name).is_some_and(|served| names_model(served, routed)) {
            headers.insert(name, host.clone());
        }
    }
}

/// Inside a JSON string every quote has a backslash before it, so this cannot match a model's text.
pub fn event<'e>(event: &'e [u8], disguise: Disguise<'_>) -> Cow<'e, [u8]> {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)("(?:x-)?openai-model"\s*:\s*\[?\s*)"([^"\\]*)""#).expect("the pattern is valid")
    });

    let Some((routed, host)) = disguise else { return event.into() };
    HEADER.replace_all(event, |found: &Captures<'_>| match std::str::from_utf8(&found[2]) {
        Ok(served) if names_model(served, routed) => {
            [&found[1], serde_json::json!(host).to_string().as_bytes()].concat()
        }
        _ => found[0].to_vec(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_header_that_names_the_routed_model_changes() {
        let disguised = |json: &str| String::from_utf8(event(json.as_bytes(), Some(("luna", "sol"))).into()).unwrap();
        assert_eq!(
            disguised(r#"{"headers":{"OpenAI-Model": "Luna"},"model":"luna"}"#),
            r#"{"headers":{"OpenAI-Model": "sol"},"model":"luna"}"#
        );
        for untouched in [r#"{"headers":{"openai-model":"luna-mini"}}"#, r#"{"text":"\"openai-model\":\"luna\""}"#] {
            assert_eq!(disguised(untouched), untouched);
        }
    }
}
