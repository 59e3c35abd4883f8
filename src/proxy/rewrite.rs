//! Makes an [`Edit`] in a request, and hides it from Codex in the response. Every other byte passes.
//!
//! On the way out, the model and effort are changed in the body, and in the two places where Codex repeats them: the
//! [`ROUTING_HINT`] and the [`TURN_METADATA`]. The edit may also leave out or add input items, and drop a service tier.
//!
//! On the way back, an `openai-model` header that names the routed model gets the host's name, or Codex would warn that
//! the account was flagged. Any other name stays, so that Codex still sees a *reroute*: the upstream's serving another
//! model than was asked for.

use std::borrow::Cow;
use std::sync::LazyLock;

use axum::http::{HeaderMap, HeaderValue};
use regex::bytes::{Captures, Regex};

use super::forward::header_text;
use crate::codex::wire::events::MODEL_HEADERS;
use crate::codex::wire::items::{RawItem, developer_message, effort_update, message_to_model};
use crate::codex::wire::json::Object;
use crate::codex::wire::request::{ROUTING_HINT, Request, TURN_METADATA};
use crate::platform::text::joined;
use crate::routing::edit::{Edit, PLANNING, Slot};
use crate::terms::names_model;

/// The request's whole body with the edit made, as it is sent over HTTP.
pub fn body<'a>(request: &Request<'a>, edit: &Edit) -> Object<'a> {
    let mut body = body_except_input(request, edit);
    let adds_items = !edit.updates.is_empty() || edit.handover.is_some() || edit.instruction.is_some();
    if adds_items || !edit.omitted.is_empty() {
        body.set_raw("input", input_array(&edit.arrange(request.input.len()), &request.input));
    }
    body
}

/// The request's body with the edit made in everything but its input.
pub fn body_except_input<'a>(request: &Request<'a>, edit: &Edit) -> Object<'a> {
    let mut body = request.body.clone();
    if edit.pair.model != request.envelope.pair.model {
        body.set_text("model", &edit.pair.model);
    }
    if edit.top_level_effort != request.envelope.pair.effort
        && let Some(mut reasoning) = Object::parse(request.body.raw("reasoning").unwrap_or("{}"))
    {
        reasoning.set_raw("effort", serde_json::json!(edit.top_level_effort).to_string());
        body.set_raw("reasoning", reasoning.to_json());
    }
    if let Some(mut client) = request.body.raw("client_metadata").and_then(Object::parse)
        && let Some(metadata) = client.text(TURN_METADATA).and_then(|json| turn_metadata(&json, edit))
    {
        client.set_text(TURN_METADATA, &metadata);
        body.set_raw("client_metadata", client.to_json());
    }
    if edit.drop_service_tier {
        body.remove("service_tier");
    }
    body
}

/// The JSON of one item of an edited input.
pub fn item<'a>(slot: Slot<'_>, input: &[RawItem<'a>]) -> Cow<'a, str> {
    match slot {
        Slot::Input(index) => input[index].json.into(),
        Slot::Update(effort) => effort_update(effort).into(),
        Slot::Instruction => developer_message(PLANNING).into(),
        Slot::Handover(text) => message_to_model(text).into(),
    }
}

/// The JSON array of the items in these slots.
pub fn input_array(slots: &[Slot<'_>], input: &[RawItem<'_>]) -> String {
    let items: Vec<_> = slots.iter().map(|slot| item(*slot, input)).collect();
    let mut list = String::with_capacity(items.iter().map(|item| item.len() + 1).sum::<usize>() + 2);
    list.push('[');
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            list.push(',');
        }
        list.push_str(item);
    }
    list.push(']');
    list
}

/// Makes the edit in the headers that name the model: the routing hint and the turn metadata.
pub fn request_headers(headers: &mut HeaderMap, edit: &Edit) {
    let hint = header_text(headers, ROUTING_HINT).map(|hint| routing_hint(hint, edit));
    let metadata = header_text(headers, TURN_METADATA).and_then(|json| turn_metadata(json, edit));
    for (name, value) in [(ROUTING_HINT, hint), (TURN_METADATA, metadata)] {
        if let Some(value) = value.and_then(|value| value.parse().ok()) {
            headers.insert(name, value);
        }
    }
}

/// Makes the edit in a routing hint, such as `model=NAME;tier=priority`.
fn routing_hint(hint: &str, edit: &Edit) -> String {
    let parts = hint.split(';').filter_map(|part| match part.trim().split_once('=') {
        Some(("model", _)) => Some(format!("model={}", edit.pair.model)),
        Some(("tier", _)) if edit.drop_service_tier => None,
        _ => Some(part.to_owned()),
    });
    joined(parts, ";")
}

/// Makes the edit in the turn metadata. Gives `None` if nothing changes, as with older versions of Codex, which name
/// neither model nor effort there.
fn turn_metadata(json: &str, edit: &Edit) -> Option<String> {
    let mut metadata = Object::parse(json)?;
    for (name, value) in [("model", edit.pair.model.clone()), ("reasoning_effort", edit.pair.effort.to_string())] {
        if metadata.raw(name).is_some() {
            metadata.set_text(name, &value);
        }
    }
    let edited = metadata.to_json();
    (edited != json).then_some(edited)
}

/// The models `(routed, host)` of a call, or `None` if they are the same. Where a response header names the routed
/// model, Codex is shown the host's instead.
pub type Disguise<'a> = Option<(&'a str, &'a str)>;

/// Names the host in each response header that names the routed model.
pub fn response_headers(headers: &mut HeaderMap, disguise: Disguise<'_>) {
    let Some((routed, host)) = disguise else { return };
    let Ok(host) = host.parse::<HeaderValue>() else { return };
    for name in MODEL_HEADERS {
        if header_text(headers, name).is_some_and(|served| names_model(served, routed)) {
            headers.insert(name, host.clone());
        }
    }
}

/// Does what [`response_headers`] does, for the headers that an event carries in its JSON.
pub fn response_event<'e>(event: &'e [u8], disguise: Disguise<'_>) -> Cow<'e, [u8]> {
    // Inside a JSON string every quote has a backslash before it, so this pattern cannot match a model's text.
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
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::terms::{Effort, Pair};

    fn edit(omitted: Vec<usize>, updates: Vec<(usize, Effort)>, drop_service_tier: bool) -> Edit {
        Edit {
            handover: None,
            instruction: None,
            pair: Pair::new("new", Effort::High),
            top_level_effort: Effort::Medium,
            drop_service_tier,
            omitted,
            updates,
        }
    }

    /// Members that an edit must leave alone, spelled as a round trip through a parser would not.
    fn bystanders() -> impl Strategy<Value = Vec<String>> {
        let value = r#"1\.50|1e3|-0|"\\u00e9 \\"model\\":[a-z,}]{0,5}"|\{ "model" : "x", "input":\[ \] \}|null"#;
        let named =
            |values: Vec<String>| values.iter().enumerate().map(|(n, value)| format!("\"k{n}\" :{value}")).collect();
        prop::collection::vec(value, 0..5).prop_map(named)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nothing_changes_but_what_the_edit_names(
            (others, members) in (bystanders(), r#"|"reasoning":null|"reasoning":\{\}|"reasoning": \{"effort":"low","summary":"auto"\}"#)
                .prop_flat_map(|(others, reasoning)| {
                    let metadata = json!({TURN_METADATA: r#"{"model":"old","reasoning_effort":"low","turn_id":"t"}"#, "a": "b"});
                    let ours = [r#""model":"old""#, r#""service_tier":"priority""#, r#""input":[ {"n":0.0}, {"n":1.0},{"n":2.0}]"#, &reasoning, &format!(r#""client_metadata":{metadata}"#)];
                    let all: Vec<String> = ours.iter().filter(|member| !member.is_empty()).map(|member| member.to_string()).chain(others.clone()).collect();
                    (Just(others), Just(all).prop_shuffle())
                }),
            separator in r"[ \n]?,[ \t]?",
            drop_tier: bool,
            edit_input: bool,
        ) {
            let original = format!("{{{}}}", members.join(&separator));
            let edit = if edit_input { edit(vec![1], vec![(2, Effort::High)], drop_tier) } else { edit(vec![], vec![], drop_tier) };
            let edited = body(&Request::parse(&original, None).unwrap(), &edit).to_json();

            let mut expected: Value = serde_json::from_str(&original).unwrap();
            expected["model"] = json!("new");
            expected["reasoning"]["effort"] = json!("medium");
            expected["client_metadata"][TURN_METADATA] = json!(r#"{"model":"new","reasoning_effort":"high","turn_id":"t"}"#);
            if drop_tier {
                expected.as_object_mut().unwrap().remove("service_tier");
            }
            if edit_input {
                expected["input"] = json!([{"n": 0.0}, {"n": 2.0}, {"type": "configuration_update", "reasoning": {"effort": "high"}}]);
            }
            prop_assert_eq!(serde_json::from_str::<Value>(&edited).unwrap(), expected);
            prop_assert!(others.iter().all(|member| edited.contains(member)), "{edited}");
        }
    }

    #[test]
    fn the_hint_names_the_new_model_and_loses_a_dropped_tier() {
        assert_eq!(routing_hint("model=old;tier=priority", &edit(vec![], vec![], false)), "model=new;tier=priority");
        assert_eq!(routing_hint("model=old;tier=priority", &edit(vec![], vec![], true)), "model=new");
    }

    #[test]
    fn only_a_header_that_names_the_routed_model_changes() {
        let disguised =
            |json: &str| String::from_utf8(response_event(json.as_bytes(), Some(("luna", "sol"))).into()).unwrap();
        assert_eq!(
            disguised(r#"{"headers":{"OpenAI-Model": "Luna"},"model":"luna"}"#),
            r#"{"headers":{"OpenAI-Model": "sol"},"model":"luna"}"#
        );
        for untouched in [r#"{"headers":{"openai-model":"luna-mini"}}"#, r#"{"text":"\"openai-model\":\"luna\""}"#] {
            assert_eq!(disguised(untouched), untouched);
        }
    }
}
