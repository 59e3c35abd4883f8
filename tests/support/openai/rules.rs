//! What the real upstream is known to refuse, and a rough model of its prompt cache.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Seen;

const WITH_EFFORT_UPDATES: [&str; 5] =
    ["gpt-6.3-astra", "gpt-6.2-astra", "gpt-6.2-sol", "gpt-6.1-sol", "gpt-6.1-terra"];
const WITHOUT_EFFORT_UPDATES: [&str; 8] = [
    "gpt-6-astra",
    "gpt-6-sol",
    "gpt-6-luna",
    "gpt-5.6-sol",
    "gpt-5.6-terra",
    "gpt-5.6-luna",
    "gpt-5.5",
    "codex-auto-review",
];

/// The error code and the reason with which the real upstream would refuse this call, if it would.
pub fn refusal(seen: &Seen) -> Option<(&'static str, String)> {
    let (model, pair, metadata) = (seen.model(), seen.pair(), seen.metadata());
    let slug = model.trim_start_matches("openai/");
    let is_update = |item: &Value| item["type"] == "configuration_update";
    let position = |kind: &str| seen.input.iter().rposition(|item| item["type"] == kind);
    let is_lite = seen.body.get("tools").is_none() && position("additional_tools").is_some();
    let has = |suffix: &str, id: &Value| {
        seen.input
            .iter()
            .any(|item| item["call_id"] == *id && item["type"].as_str().is_some_and(|kind| kind.ends_with(suffix)))
    };
    let mut call_ids = seen.input.iter().filter_map(|item| item.get("call_id"));
    // Codex itself leaves a socket's hint stale when the user changes the model.
    let hint = seen.header("x-codex-routing-hint");
    let has_fresh_hint = !hint.is_empty() && seen.socket.is_none();
    let rules = [
        (
            !WITH_EFFORT_UPDATES.contains(&slug) && !WITHOUT_EFFORT_UPDATES.contains(&slug),
            "model_not_found",
            "no such model",
        ),
        (
            !["none", "low", "medium", "high", "xhigh", "max"].iter().any(|effort| pair.ends_with(effort)),
            "unsupported_value",
            "no such effort",
        ),
        (model == "gpt-5.5" && is_lite, "invalid_request", "a lite request"),
        (
            WITHOUT_EFFORT_UPDATES.contains(&slug) && seen.input.iter().any(is_update),
            "unsupported_value",
            "configuration_update is not supported",
        ),
        (seen.input.windows(2).any(|two| two.iter().all(is_update)), "invalid_request", "adjacent updates"),
        (
            position("configuration_update").is_some() && position("configuration_update") < position("compaction"),
            "invalid_request",
            "an update before a compaction",
        ),
        (
            call_ids.any(|id| !has("_call", id) || !has("_output", id)),
            "invalid_request",
            "a tool call without its output, or the reverse",
        ),
        (
            has_fresh_hint && hint.split(';').next() != Some(&format!("model={model}")),
            "invalid_request",
            "the hint names another model",
        ),
        (
            metadata["model"].as_str().is_some_and(|named| named != model),
            "invalid_request",
            "the metadata names another model",
        ),
    ];
    rules.into_iter().find(|(broken, ..)| *broken).map(|(_, code, why)| (code, format!("{pair}: {why}")))
}

/// The `usage` of a call, at four bytes to a token, with a prompt cache for each session, model and top-level effort.
pub fn usage(seen: &Seen, caches: &mut HashMap<String, Vec<Value>>) -> Value {
    let tokens = |items: &[Value]| items.iter().map(|item| item.to_string().len() / 4).sum::<usize>();
    let key = format!("{} {} {}", seen.body["prompt_cache_key"], seen.model(), seen.body["reasoning"]["effort"]);
    let earlier = caches.insert(key, seen.input.clone()).unwrap_or_default();
    let shared = earlier.iter().zip(&seen.input).take_while(|(before, now)| before == now).count();
    let (input, cached) = (tokens(&seen.input), tokens(&seen.input[..shared]));
    let output = if seen.is_prewarm() { 0 } else { 200 };
    json!({
        "input_tokens": input,
        "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": input - cached},
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": output / 4},
        "total_tokens": input + output,
    })
}
