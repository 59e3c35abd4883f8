//! `report spend` counts each call once, from our own records and from Codex's logs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::openai::run;
use crate::support::world::World;

/// The number of calls under each model that has any.
fn calls_by_model(world: &World) -> BTreeMap<String, usize> {
    let rows = world.spend(&["--by", "model"]).rows;
    rows.into_iter().filter(|row| row.calls != 0).map(|row| (row.model.unwrap(), row.calls)).collect()
}

#[test]
fn each_call_counts_once_under_the_model_that_served_it() {
    let world = World::new();
    world.run(&["report"]).says("`route-codex report spend`");
    world.openai.script([run("true")]);
    world.shell("route-codex exec routed; codex exec resume --last plainly");
    assert_eq!(calls_by_model(&world), [("gpt-6-luna".into(), 2), ("gpt-6.3-astra".into(), 1)].into());
    let second = world.calls().remove(1).started_at;
    assert_eq!(world.spend(&["--since", &second]).totals.calls, 2);
    world.run(&["report", "prune", "--older-than", "2999-01-01"]).succeeded();
    assert_eq!(calls_by_model(&world), [("routed, then pruned".into(), 2), ("gpt-6.3-astra".into(), 1)].into());
    world.run(&["report", "spend"]).says("at least $").says("No cost for 2 calls that ran routed");
}

#[test]
fn old_logs_give_cost_and_quota_in_every_form_and_what_has_no_price_is_named() {
    let world = World::new();
    let line = |day: &str, kind: &str, payload: Value| {
        json!({"timestamp": format!("2026-{day}T10:00:00Z"), "type": kind, "payload": payload}).to_string()
    };
    let model = |name: &str| line("03-01", "turn_context", json!({"model": name}));
    let call = |day, total: u64| {
        let tokens = |input| json!({"input_tokens": input, "cached_input_tokens": 100_000, "output_tokens": 10_000});
        let quota = json!({"primary": {"used_percent": total, "window_minutes": 300}});
        let info = json!({"last_token_usage": tokens(200_000), "total_token_usage": tokens(total)});
        line(day, "event_msg", json!({"type": "token_count", "info": info, "rate_limits": quota}))
    };
    let start = line("03-01", "session_meta", json!({"id": "old", "cwd": "/=<b>|x"}));
    let search = line("03-02", "response_item", json!({"type": "web_search_call", "status": "completed"}));
    let event = |payload| line("03-02", "event_msg", payload);
    let again = [json!({"type": "web_search_end"}), json!({"type": "item_completed", "item": {"type": "WebSearch"}})]
        .map(event);
    // The first turn is in the newer form, and an older Codex resumes the thread.
    let record = json!({"usage": {"input_tokens": 200_000, "cached_input_tokens": 100_000, "output_tokens": 10_000}});
    let first = [start, model("gpt-5.4"), line("03-02", "token_usage_record", record), call("03-02", 7), search];
    let second = [event(json!({"type": "task_started"})), call("03-02", 7), model("nova"), call("04-01", 9)];
    let lines = [&first[..], &again, &second].concat();
    world.write("codex/sessions/old.jsonl", lines.join("\n"));

    let spend = world.spend(&["--by", "month"]);
    let months: Vec<_> =
        spend.rows.iter().map(|row| (row.month.as_deref().unwrap(), row.calls, row.cost_usd)).collect();
    assert_eq!(months, [("2026-03", 2, Some(0.435)), ("2026-04", 1, None)]);
    assert_eq!(spend.totals.cost_at_least_usd, 0.435);
    assert_eq!(spend.unpriced_models, ["nova"]);
    let text = world
        .run(&["report", "spend"])
        .says("5-hour")
        .says("$0.4350 2 200k 100k 10k 7%")
        .says("logged no service tier for 2 calls")
        .stdout;
    world.shell(text.split('`').find(|part| part.starts_with("route-codex config set")).unwrap());
    world.run(&["report", "spend", "--since", "2026-04-01"]).says("Total $0.1900").never_says("No price");
    world.run(&["report", "spend", "--csv"]).says("0.435,0.435,7,");
    world.run(&["report", "spend", "--by", "project", "--csv"]).says("/=<b>|x,3,400000");
    world.run(&["report", "spend", "--by", "project", "--markdown"]).says(r"| /=\<b\>\|x | $0.6250 | 3 |");
    world.run(&["report", "spend", "--by", "project", "--html", "../page.html"]).succeeded();
    let page = world.read("page.html");
    assert_contains!(page, r#"class="columns""#);
    assert_lacks!(page, "<b>");

    // Another project's call on the same day brings no reading of the quota with it.
    let start = line("03-01", "session_meta", json!({"id": "other", "cwd": world.project}));
    world.write("codex/sessions/other.jsonl", [&[start], &first[1..3]].concat().join("\n"));
    world.run(&["report", "spend", "--project", "."]).says("1 call").never_says("7%");
}
