//! The user's own model is the ceiling, Jev is told how tools really fared, and it is asked before a call needs it.

use serde_json::json;

use crate::assertions::non_empty;
use crate::support::jev::{Answer, Asked, choose};
use crate::support::openai::{Seen, error, run, script};
use crate::support::world::World;
use crate::verification::corrections::{CHECK, attempts};
use crate::{HOST, LUNA, SOL, SOL_LOW, TERRA};

#[test]
fn a_cheap_host_never_pays_for_a_dearer_default() {
    let mut world = World::new();
    world.jev.always(Answer::Raw(500, String::new()));
    world.configure_codex("model = 'gpt-6-luna'\nmodel_reasoning_effort = 'high'");
    world.run(&["exec", "hi"]).succeeded().says("nothing on offer is cheaper");
    assert_eq!(world.decisions(), ["bypass:nothing_cheaper"]);
    assert_eq!(world.jev.asked().len(), 0);

    world.configure_codex("model = 'gpt-6.1-terra'\nmodel_reasoning_effort = 'low'");
    world.run(&["exec", "hi"]).succeeded();
    assert_eq!(world.openai.pairs(), [LUNA, "gpt-6.1-terra/low"]);
    assert_eq!(world.jev.asked()[0].options, ["gpt-6.1-terra/low", LUNA]);
    world.run(&["status", "-v"]).says("Excluded sol/low: dearer than your own model");

    world.configure("routing.pairs = ['luna/high', 'terra/medium', 'sol/high']");
    assert_eq!(world.status(&[]).offered, [LUNA, TERRA, SOL]);
}

#[test]
fn both_of_sols_efforts_share_one_cache() {
    let world = World::new();
    world.jev.route(&["sol/low", "sol/high", "sol/low"]);
    world.openai.script([run("true"), run("true")]);
    world.run(&["exec", "work"]).succeeded();
    assert_eq!(world.openai.pairs(), [SOL_LOW, SOL, SOL_LOW]);
    for two in non_empty(world.calls().windows(2)) {
        assert_eq!(two[1].cached_tokens.unwrap(), two[0].input_tokens.unwrap());
    }
}

#[test]
fn sol_at_high_effort_never_hands_over_to_sol_at_low() {
    let mut world = World::new();
    world.configure_codex("model = 'gpt-6.2-sol'\nmodel_reasoning_effort = 'low'");
    world.configure("routing.pairs = ['luna/high', 'sol/high']\nverify.judge = 'off'");
    world.jev.always(choose("sol/high"));
    world.openai.script(attempts(&["1", "1", "42"]));
    world.run(&["--verify", CHECK, "exec", "write"]).succeeded();
    assert_eq!(world.openai.pairs().pop().unwrap(), SOL);
    assert_eq!(world.decisions().pop().unwrap(), "takeover");
}

#[test]
fn jev_learns_of_a_failure_that_the_script_hid_and_was_asked_ahead_all_the_same() {
    let hiding =
        |command: &str| script(&format!("text((await tools.exec_command({{cmd: '{command}', login: false}})).output)"));
    for (flags, expected) in [(&[][..], ["completed", "failed"]), (&["--ephemeral"], ["unknown", "unknown"])] {
        let world = World::new();
        world.openai.script([hiding("true"), hiding("exit 3")]);
        world.run(&[&["exec"], flags, &["work"]].concat()).succeeded();
        let saw_both = |asked: &Asked| [0, 1].map(|round| asked.tool_status(round)) == expected.map(Some);
        assert!(world.jev.asked().iter().any(saw_both), "with {flags:?}, Jev never saw {expected:?}");
        assert_eq!(world.jev.asked().len(), 5, "one at launch, and two for each tool");
        for call in non_empty(world.calls()) {
            assert!(call.jev().asked_ahead);
        }
    }
}

#[test]
fn jev_is_asked_while_codex_starts_and_the_prewarm_warms_its_choice() {
    let mut world = World::new();
    // Codex starts only once Jev's answer is in the log.
    world.wrap_codex(
        r#"case "$*" in *openai_base_url*) until grep -q "answered ahead" ../log; do sleep 0.01; done;; esac"#,
    );
    world.set("ROUTE_CODEX_LOG", world.path("log"));
    world.run(&["exec", "hi"]).succeeded();
    let prewarms = world.openai.calls(Seen::is_prewarm);
    assert_eq!(prewarms[0].pair(), LUNA);
    assert_eq!(prewarms[0].socket, world.openai.turns()[0].socket);
    assert_eq!(world.jev.asked().len(), 1);
    assert_eq!(world.decisions(), ["jev"]);
}

#[test]
fn a_prompt_is_not_sent_early_when_what_is_piped_or_a_hook_may_forbid_it() {
    let world = World::new();
    world.shell("echo AKIAABCDEFGHIJKLMNOP | route-codex exec 'what is this'");
    for asked in non_empty(world.jev.asked()) {
        assert_contains!(asked.request(), "unavailable");
    }
    world.jev.was_greeted.wait();

    let world = World::new();
    let refusal = json!({"hooks": [{"type": "command", "command": "touch ../refused; echo No. >&2; exit 2"}]});
    world.write("codex/hooks.json", json!({"hooks": {"UserPromptSubmit": [refusal]}}).to_string());
    world.run(&["exec", "--dangerously-bypass-hook-trust", "a secret plan"]);
    assert!(world.path("refused").exists(), "the hook did not run");
    assert_eq!(world.jev.asked().len(), 0);
    assert_eq!(world.openai.turns().len(), 0);
}

#[test]
fn a_compaction_stays_on_the_host_when_told_to_or_when_its_own_pair_fails() {
    for (setting, expected) in [("routing.compaction = 'host'", &[HOST][..]), ("", &[SOL_LOW, HOST])] {
        let world = World::new();
        world.configure(setting);
        world.openai.when(|call| (call.pair() == SOL_LOW).then(|| error(429, "usage_limit_reached", "No.")));
        world.openai.script([
            run("true").with("usage", json!({"input_tokens": 90_000, "output_tokens": 1, "total_tokens": 90_001}))
        ]);
        world.run(&["exec", "-c", "model_auto_compact_token_limit=80000", "work"]).succeeded();
        let compactions = world.openai.calls(Seen::is_compaction);
        assert_eq!(compactions.iter().map(Seen::pair).collect::<Vec<_>>(), expected);
    }
}
