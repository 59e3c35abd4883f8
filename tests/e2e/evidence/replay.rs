//! `bench replay`, over sessions that the real Codex logged.

use serde_json::{Value, json};

use crate::support::each;
use crate::support::jev::{Answer, choose};
use crate::support::openai::run;
use crate::support::world::World;
use crate::{LUNA, SOL_LOW, TERRA};

fn route<'a>(group: &'a Value, name: &str) -> &'a Value {
    each(&group["routes"]).find(|route| route["route"] == name).unwrap()
}

#[test]
fn each_session_counts_once_and_a_loss_is_shown_as_one() {
    let world = World::new();
    world.run(&["bench", "replay"]).succeeded().says("There is no session to replay");
    world.jev.route(&["sol/high", "luna", "sol/high"]);
    for line in ["codex exec work", "route-codex exec work", "route-codex --shadow exec work"] {
        world.openai.script([run("true"), run("true")]);
        world.shell(line);
    }
    let asked = world.jev.asked().len();
    let estimate = world.run(&["bench", "replay", "--json"]).succeeded().json();
    let counts: Value =
        each(&estimate["groups"]).map(|group| json!([group["source"], group["sessions"], group["calls"]])).collect();
    assert_eq!(
        counts,
        json!([["Our records, routed", 1, 3], ["Our records, shadow", 1, 3], ["Codex's own logs", 1, 3]])
    );

    let [routed, shadow, logged] = [0, 1, 2].map(|index| &estimate["groups"][index]);
    let (as_ran, reported) = (route(routed, "as it ran"), routed["at_reported_counts"]["cost_usd"].as_f64().unwrap());
    assert!(
        (as_ran["cost_usd"].as_f64().unwrap() / reported - 1.0).abs() < 0.02,
        "the cache model agrees with the stand-in's"
    );
    assert!(as_ran["switches"] == 2 && as_ran["cache_loss"]["cost_usd"].as_f64().unwrap() > 0.0);
    assert!(as_ran["against_own_model"].as_f64().unwrap() < -0.5 && as_ran["against_baseline"].as_f64().unwrap() > 0.5);
    assert_eq!(
        (&route(shadow, "as Jev would route")["switches"], &route(shadow, "as it ran")["switches"]),
        (&json!(2), &json!(0))
    );
    let terra = route(logged, TERRA);
    let [low, high] = ["low", "high"].map(|end| terra["cost_range_usd"][end].as_f64().unwrap());
    let [cost, own] = [terra, route(logged, "your own model")].map(|route| route["cost_usd"].as_f64().unwrap());
    assert!(low < high && (cost - (low + high) / 2.0).abs() < 1e-9, "{terra}");
    assert!((terra["against_own_model"].as_f64().unwrap() - (cost / own - 1.0)).abs() < 1e-9);
    assert!((low..=high).contains(&(own / 8.0)), "Terra's prices are an eighth of Astra's");

    let text = world
        .run(&["bench", "replay"])
        .says("ESTIMATED cost")
        .says("% dearer")
        .says("% cheaper")
        .says("Assumptions")
        .stdout;
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
    assert_eq!((world.jev.asked().len(), &estimate["basis"]), (asked, &json!("ESTIMATED")));
}

#[test]
fn jev_is_asked_about_logs_only_on_request_and_under_the_privacy_rules() {
    let world = World::new();
    world.write("project/AGENTS.md", "PLANTED-RULES");
    world.openai.script([run("echo PLANTED-OUTPUT; exit 1")]);
    world.shell("codex exec 'fix the parser'; codex exec 'use AKIAABCDEFGHIJKLMNOP'; codex exec --skip-git-repo-check -C ../home PLANTED-PRIVATE");
    world.configure("privacy.deny = ['~']");
    world.run(&["bench", "replay", "--ask-jev"]).exited(1).says("up to 4 questions").says("add --yes");
    assert!(world.jev.asked().is_empty());

    let estimate = world.run(&["bench", "replay", "--ask-jev", "--yes", "--json"]).succeeded().json();
    let asked = world.jev.asked();
    assert!(
        asked.len() == 2
            && asked
                .iter()
                .all(|asked| asked.request().contains("fix the parser") && !asked.body.to_string().contains("PLANTED")),
        "{asked:?}"
    );
    let round = &asked[1].body["state"]["visible_conversation"][0];
    assert_eq!((&round["branch_id"], &round["steps"][0][0]["status"]), (&json!(LUNA), &json!("failed")));
    assert!(route(&estimate["groups"][0], "as Jev would route")["against_own_model"].as_f64().unwrap() < -0.1);
    assert!(estimate["spent_on_jev"]["cost_usd"].as_f64().unwrap() > 0.0);
}

#[test]
fn calls_count_by_their_own_time_and_tier_and_an_unpriced_one_blanks_nothing() {
    let world = World::new();
    let line = |day: u32, kind: &str, payload: Value| {
        json!({"timestamp": format!("2026-07-{day:02}T10:00:00Z"), "type": kind, "payload": payload}).to_string()
    };
    let model = |name: &str| line(1, "turn_context", json!({"model": name, "effort": "low"}));
    let call = |day| {
        line(
            day,
            "token_usage_record",
            json!({"usage": {"input_tokens": 100_000, "cached_input_tokens": 0, "output_tokens": 0}}),
        )
    };
    let fast = json!({"type": "thread_settings_applied", "thread_settings": {"service_tier": "priority"}});
    let start = line(1, "session_meta", json!({"id": "old"}));
    let lines = [start, model("gpt-6.3-astra"), call(2), line(3, "event_msg", fast), call(9), model("nova"), call(10)];
    world.write("codex/sessions/old.jsonl", lines.join("\n"));

    let estimate = world.run(&["bench", "replay", "--since", "2026-07-05", "--json"]).succeeded().json();
    let group = &estimate["groups"][0];
    assert_eq!((&group["calls"], &estimate["left_out"]["calls_of_unknown_price"]), (&json!(1), &json!(1)));
    assert_eq!(route(group, "as it ran")["cost_usd"], 2, "a dollar, doubled by the Fast tier");
    world.run(&["bench", "replay"]).says(SOL_LOW).says("53-75% cheaper 23/23 37.2").says("1 call with no price");
}

#[test]
fn a_compaction_counts_once_and_only_routing_pays_for_the_judge() {
    let world = World::new();
    let large = json!({"input_tokens": 90_000, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 1, "total_tokens": 90_001});
    for program in ["codex", "route-codex --require-pass"] {
        world.openai.script([run("date +%N >>answer").with("usage", large.clone())]);
        world.shell(&format!("{program} exec -c model_auto_compact_token_limit=80000 work"));
    }
    let estimate = world.run(&["bench", "replay", "--json"]).succeeded().json();
    assert_eq!(each(&estimate["groups"]).map(|group| &group["calls"]).collect::<Vec<_>>(), [3, 3]);
    let task = world.task();
    assert!(task["verification"]["cost_usd"].as_f64().unwrap() > 0.0);
    assert_eq!(estimate["groups"][0]["at_reported_counts"]["cost_usd"], task["cost_usd"]);
}

#[test]
fn what_jev_has_answered_is_shown_when_it_stops_answering() {
    let world = World::new();
    world.shell("codex exec first; codex exec second");
    world
        .jev
        .answer(|asked| if asked.request().contains("first") { choose("luna") } else { Answer::Raw(401, "{}".into()) });
    let shown = world.run(&["bench", "replay", "--ask-jev", "--yes"]).exited(1);
    shown.says("as Jev would route").says("Jev stopped answering").says("Asking Jev for this replay cost $");
}
