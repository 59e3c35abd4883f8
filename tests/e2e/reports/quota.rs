//! What a ChatGPT login is told of its allowance.

use serde_json::{Value, json};

use crate::on_both_transports;
use crate::support::openai::{Step, run, say};
use crate::support::terminal::Terminal;
use crate::support::world::{Transport, World};

on_both_transports!(each_bucket_is_in_the_conclusion_status_and_the_summary);

const NEW_YEAR: u64 = 4_102_444_800;

/// The plan's window goes from 12% to 13.5%, and then a model's own bucket is told of.
fn world_on_a_plan(transport: Transport) -> World {
    let mut world = World::over(transport);
    world.sign_in_with_chatgpt();
    world.openai.state.lock().headers = vec![
        ("x-codex-primary-used-percent", "12".into()),
        ("x-codex-primary-window-minutes", "300".into()),
        ("x-codex-secondary-used-percent", "0".into()),
        ("x-codex-secondary-window-minutes", "0".into()),
    ];
    let limits = |bucket: &str, primary: Value| {
        Step::Event(
            json!({"type": "codex.rate_limits", "metered_limit_name": bucket, "rate_limits": {"primary": primary}}),
        )
    };
    let events = [
        limits("codex", json!({"used_percent": 13.5, "window_minutes": 300, "reset_at": NEW_YEAR})),
        limits("codex_luna", json!({"used_percent": 70, "window_minutes": 300})),
    ];
    world.openai.script([run("true"), say("Done.").before_completing(events)]);
    world
}

/// The words below a heading, however they were wrapped.
fn below(heading: &str, text: &str) -> String {
    let (_, rest) = text.split_once(heading).unwrap();
    rest.lines().skip(1).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

fn each_bucket_is_in_the_conclusion_status_and_the_summary(transport: Transport) {
    let world = world_on_a_plan(transport);
    world.run(&["status", "--verbose"]).says("Quota UNKNOWN");
    let ran = world.run(&["--turn-log", "../turns", "exec", "hi"]).succeeded().says("which your plan does not bill");
    let conclusion = below("Router Compass", &ran.stderr);
    let expected = "Verdict no change Quota 5-hour window 12% → 13.5% used, +1.5% during this run, resets 2100-01-01 00:00 \
                    codex_luna 5-hour window 70% used a rise includes what other clients";
    assert!(conclusion.starts_with(expected), "{conclusion}");

    let turn: Value = serde_json::from_str(&world.read("turns")).unwrap();
    for quota in [&turn["quota"], &world.task()["quota"], &world.report()["quota"]] {
        let read = [&quota[0]["rise_percent"], &quota[1]["after"]["bucket"], &quota[1]["rise_percent"], &quota[2]];
        assert_eq!(json!(read), json!([1.5, "codex_luna", null, null]));
    }

    let status = below("A run now", &world.run(&["status"]).stdout);
    assert!(status.starts_with("Quota 5-hour window 13.5% used ") && status.contains("resets 2100"), "{status}");
    let summary = below("summary", &world.run(&["report", "summary"]).stdout);
    assert!(summary.contains("Quota: 5-hour window 13.5% used") && summary.contains("codex_luna 5-hour"), "{summary}");
    for command in [&["status", "--json"][..], &["report", "summary", "--json"]] {
        let quota = &world.run(command).json()["quota"];
        assert_eq!([&quota[0]["reset_at"], &quota[1]["bucket"]], [&json!(NEW_YEAR), &json!("codex_luna")]);
        assert!(quota[0]["seen_at"].is_string());
    }
}

#[test]
fn it_follows_the_verdict_in_the_line_after_a_turn() {
    let world = world_on_a_plan(Transport::Http);
    let mut tui = Terminal::tui(&world, &[]);
    tui.enter("a question");
    tui.wait_for("Router Compass: no change · 5-hour 14% used · luna/high ×2");
    tui.quit();
}
