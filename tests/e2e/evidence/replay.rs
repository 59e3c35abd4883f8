//! `bench replay` estimates other routes for sessions that the real Codex logged.

use serde_json::{Value, json};

use crate::assertions::{assert_close, assert_fits_80_columns};
use crate::support::jev::{Answer, choose};
use crate::support::openai::run;
use crate::support::records::Range;
use crate::support::world::World;
use crate::{LUNA, SOL_LOW, TERRA};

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
    let estimate = world.replay(&[]);
    let counts: Vec<_> = estimate.groups.iter().map(|group| (&*group.source, group.sessions, group.calls)).collect();
    assert_eq!(counts, [("Our records, routed", 1, 3), ("Our records, shadow", 1, 3), ("Codex's own logs", 1, 3)]);

    let [routed, shadow, logged] = [0, 1, 2].map(|index| &estimate.groups[index]);
    let (as_ran, reported) = (routed.route("as it ran"), routed.at_reported_counts.cost_usd.unwrap());
    assert!((as_ran.cost_usd.unwrap() / reported - 1.0).abs() < 0.02, "the cache model agrees with the stand-in's");
    assert_eq!(as_ran.switches, 2);
    assert!(as_ran.cache_loss.cost_usd.unwrap() > 0.0);
    assert!(as_ran.against_own_model.unwrap() < -0.5);
    assert!(as_ran.against_baseline.unwrap() > 0.5);
    assert_eq!(shadow.route("as Jev would route").switches, 2);
    assert_eq!(shadow.route("as it ran").switches, 0);
    let terra = logged.route(TERRA);
    let Range { low, high } = terra.cost_range_usd.unwrap();
    let [cost, own] = [terra, logged.route("your own model")].map(|route| route.cost_usd.unwrap());
    assert!(low < high, "{terra:?}");
    assert_close(cost, (low + high) / 2.0, 1e-9);
    assert_close(terra.against_own_model.unwrap(), cost / own - 1.0, 1e-9);
    assert!((low..=high).contains(&(own / 8.0)), "Terra's prices are an eighth of Astra's");

    let text = world
        .run(&["bench", "replay"])
        .says("ESTIMATED cost")
        .says("% dearer")
        .says("% cheaper")
        .says("Assumptions")
        .stdout;
    assert_fits_80_columns(&text);
    assert_eq!(world.jev.asked().len(), asked);
    assert_eq!(estimate.basis, "ESTIMATED");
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

    let estimate = world.replay(&["--ask-jev", "--yes"]);
    let asked = world.jev.asked();
    assert_eq!(asked.len(), 2, "{asked:?}");
    for asked in &asked {
        assert_contains!(asked.request(), "fix the parser");
        assert!(!asked.mentions("PLANTED"), "{asked:?}");
    }
    assert_eq!(asked[1].conversation()[0]["branch_id"], LUNA);
    assert_eq!(asked[1].tool_status(0), Some("failed"));
    assert!(estimate.groups[0].route("as Jev would route").against_own_model.unwrap() < -0.1);
    assert!(estimate.spent_on_jev.cost_usd.unwrap() > 0.0);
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

    let estimate = world.replay(&["--since", "2026-07-05"]);
    let group = &estimate.groups[0];
    assert_eq!(group.calls, 1);
    assert_eq!(estimate.left_out.calls_of_unknown_price, 1);
    assert_eq!(group.route("as it ran").cost_usd, Some(2.0), "a dollar, doubled by the Fast tier");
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
    let estimate = world.replay(&[]);
    assert_eq!(estimate.groups.iter().map(|group| group.calls).collect::<Vec<_>>(), [3, 3]);
    let task = world.task();
    assert!(task.verification.cost_usd.unwrap() > 0.0);
    assert_eq!(estimate.groups[0].at_reported_counts.cost_usd, task.cost_usd);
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
