//! A user with a ChatGPT plan is told how much of its quota is used, in each place where a cost is shown.

use serde_json::{Value, json};

use crate::on_both_transports;
use crate::support::openai::{Step, run, say};
use crate::support::records::{self, TurnResult};
use crate::support::terminal::Terminal;
use crate::support::world::{Transport, World};

on_both_transports!(each_bucket_is_in_the_conclusion_status_and_the_summary);

const NEW_YEAR: u64 = 4_102_444_800;

/// A world in whose next run the plan's window goes from 12% to 13.5%, and a model's own bucket is then reported at
/// 70%.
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

    let turn: TurnResult = records::parse(&world.read("turns"));
    for (place, quota) in [("turn log", turn.quota), ("task", world.task().quota), ("run", world.report().quota)] {
        let rises: Vec<_> = quota.iter().map(|change| (change.after.bucket.as_deref(), change.rise_percent)).collect();
        assert_eq!(rises, [(None, Some(1.5)), (Some("codex_luna"), None)], "in the {place}");
    }

    let status = below("A run now", &world.run(&["status"]).stdout);
    assert!(status.starts_with("Quota 5-hour window 13.5% used "), "{status}");
    assert_contains!(status, "resets 2100");
    let summary = below("summary", &world.run(&["report", "summary"]).stdout);
    assert_contains!(summary, "Quota: 5-hour window 13.5% used");
    assert_contains!(summary, "codex_luna 5-hour");
    for (view, quota) in [("status", world.status(&[]).quota), ("summary", world.summary(&[]).quota)] {
        assert_eq!(quota[0].reset_at, Some(NEW_YEAR), "{view}");
        assert!(quota[0].seen_at.parse::<jiff::Timestamp>().is_ok(), "{view}: {quota:?}");
        assert_eq!(quota[1].bucket.as_deref(), Some("codex_luna"), "{view}");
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
