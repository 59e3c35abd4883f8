//! Applying an edit wherever a request carries its model and effort. Every other byte stays.

use std::borrow::Cow;

use axum::http::HeaderMap;

use super::forward::header_text;
use crate::codex::wire::items::{RawItem, developer_message, effort_update, message_to_model};
use crate::codex::wire::json::Object;
use crate::codex::wire::request::{ROUTING_HINT, Request, TURN_METADATA};
use crate::platform::text::joined;
use crate::routing::edit::{Edit, PLANNING, Slot};

/// The request's body with the edit made, apart from its input.
pub fn envelope<'a>(request: &Request<'a>, edit: &Edit) -> Object<'a> {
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

/// A whole body, for HTTP.
pub fn body<'a>(request: &Request<'a>, edit: &Edit) -> Object<'a> {
    let mut body = envelope(request, edit);
    if !edit.omitted.is_empty() || !edit.updates.is_empty() || edit.handover.is_some() || edit.instruction.is_some() {
        body.set_raw("input", list(&edit.arrange(request.input.len()), &request.input));
    }
    body
}

pub fn item<'a>(slot: Slot<'_>, input: &[RawItem<'a>]) -> Cow<'a, str> {
    match slot {
        Slot::Input(index) => input[index].json.into(),
        Slot::Update(effort) => effort_update(effort).into(),
        Slot::Instruction => developer_message(PLANNING).into(),
        Slot::Handover(text) => message_to_model(text).into(),
    }
}

pub fn list(slots: &[Slot<'_>], input: &[RawItem<'_>]) -> String {
    let items: Vec<_> = slots.iter().map(|slot| item(*slot, input)).collect();
    let mut list = String::with_capacity(items.iter().map(|item| item.len() + 1).sum::<usize>() + 2);
    list.push('[');
    for (index, item) in items.iter().enumerate() {
        list.push_str(if index == 0 { "" } else { "," });
        list.push_str(item);
    }
    list.push(']');
    list
}

pub fn headers(headers: &mut HeaderMap, edit: &Edit) {
    let hint = header_text(headers, ROUTING_HINT).map(|hint| routing_hint(hint, edit));
    let metadata = header_text(headers, TURN_METADATA).and_then(|json| turn_metadata(json, edit));
    for (name, value) in [(ROUTING_HINT, hint), (TURN_METADATA, metadata)] {
        if let Some(value) = value.and_then(|value| value.parse().ok()) {
            headers.insert(name, value);
        }
    }
}

fn routing_hint(hint: &str, edit: &Edit) -> String {
    let parts = hint.split(';').filter_map(|part| match part.trim().split_once('=') {
        Some(("model", _)) => Some(format!("model={}", edit.pair.model)),
        Some(("tier", _)) if edit.drop_service_tier => None,
        _ => Some(part.to_owned()),
    });
    joined(parts, ";")
}

/// `None` if it names neither model nor effort, as in older versions.
fn turn_metadata(json: &str, edit: &Edit) -> Option<String> {
    let mut metadata = Object::parse(json)?;
    for (name, value) in [("model", edit.pair.model.clone()), ("reasoning_effort", edit.pair.effort.to_string())] {
        if metadata.raw(name).is_some() {
            metadata.set_text(name, &value);
        }
    }
    Some(metadata.to_json()).filter(|edited| edited != json)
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
}
