//! The host as a ceiling, what Jev is told, and what is done before a call needs it.

use serde_json::json;

use crate::support::jev::choose;
use crate::support::openai::{Seen, error, run, script};
use crate::support::world::World;
use crate::verification::corrections::{CHECK, attempts};
use crate::{HOST, LUNA, SOL, SOL_LOW, TERRA};

#[test]
fn a_cheap_host_never_pays_for_a_dearer_default() {
    let mut world = World::new();
    world.jev.always(crate::support::jev::Answer::Raw(500, String::new()));
    world.configure_codex("model = 'gpt-6-luna'\nmodel_reasoning_effort = 'high'");
    world.run(&["exec", "hi"]).succeeded().says("nothing on offer is cheaper");
    assert_eq!((world.decisions(), world.jev.asked().len()), (vec!["bypass:nothing_cheaper".to_owned()], 0));

    world.configure_codex("model = 'gpt-6.1-terra'\nmodel_reasoning_effort = 'low'");
    world.run(&["exec", "hi"]).succeeded();
    assert_eq!(world.openai.pairs(), [LUNA, "gpt-6.1-terra/low"]);
    assert_eq!(world.jev.asked()[0].options, ["gpt-6.1-terra/low", LUNA]);
    world.run(&["status", "-v"]).says("Excluded sol/low: dearer than your own model");

    world.configure("routing.pairs = ['luna/high', 'terra/medium', 'sol/high']");
    assert_eq!(world.run(&["status", "--json"]).json()["offered"], json!([LUNA, TERRA, SOL]));
}

#[test]
fn both_of_sols_efforts_share_one_cache() {
    let world = World::new();
    world.jev.route(&["sol/low", "sol/high", "sol/low"]);
    world.openai.script([run("true"), run("true")]);
    world.run(&["exec", "work"]).succeeded();
    assert_eq!(world.openai.pairs(), [SOL_LOW, SOL, SOL_LOW]);
    for two in world.calls().windows(2) {
        assert_eq!(two[1]["cached_tokens"], two[0]["input_tokens"]);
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
    assert_eq!(
        (world.openai.pairs().pop().unwrap(), world.decisions().pop().unwrap()),
        (SOL.into(), "takeover".into())
    );
}

#[test]
fn jev_learns_of_a_failure_that_the_script_hid_and_was_asked_ahead_all_the_same() {
    let hiding =
        |command: &str| script(&format!("text((await tools.exec_command({{cmd: '{command}', login: false}})).output)"));
    for (flags, expected) in [(&[][..], ["completed", "failed"]), (&["--ephemeral"], ["unknown", "unknown"])] {
        let world = World::new();
        world.openai.script([hiding("true"), hiding("exit 3")]);
        world.run(&[&["exec"], flags, &["work"]].concat()).succeeded();
        let statuses = |asked: &crate::support::jev::Asked| {
            [0, 1].map(|round| asked.body["state"]["visible_conversation"][round]["steps"][0][0]["status"].clone())
        };
        assert!(world.jev.asked().iter().any(|asked| statuses(asked) == expected), "{flags:?}");
        assert_eq!(world.jev.asked().len(), 5, "one at launch, and two for each tool");
        assert!(world.calls().iter().all(|call| call["jev"]["asked_ahead"] == true));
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
    assert_eq!((prewarms[0].pair(), prewarms[0].socket), (LUNA.into(), world.openai.turns()[0].socket));
    assert_eq!((world.jev.asked().len(), world.decisions()), (1, vec!["jev".to_owned()]));
}

#[test]
fn a_prompt_is_not_sent_early_when_what_is_piped_or_a_hook_may_forbid_it() {
    let world = World::new();
    world.shell("echo AKIAABCDEFGHIJKLMNOP | route-codex exec 'what is this'");
    assert!(world.jev.asked().iter().all(|asked| asked.request().contains("unavailable")));
    world.jev.was_greeted.wait();

    let world = World::new();
    let refusal = json!({"hooks": [{"type": "command", "command": "echo No. >&2; exit 2"}]});
    world.write("codex/hooks.json", json!({"hooks": {"UserPromptSubmit": [refusal]}}).to_string());
    world.run(&["exec", "--dangerously-bypass-hook-trust", "a secret plan"]);
    assert_eq!((world.jev.asked().len(), world.openai.turns().len()), (0, 0));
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
        let compactions = world.openai.calls(|call| call.metadata()["request_kind"] == "compaction");
        assert_eq!(compactions.iter().map(Seen::pair).collect::<Vec<_>>(), expected);
    }
}
