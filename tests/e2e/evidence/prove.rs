//! `prove` passes a sound upstream, and each of its checks fails for the fault that it looks for.

use serde_json::{Value, json};

use crate::routing::subagents::{collaborate, is_subagent, spawn_agent};
use crate::support::jev::{Answer, choose};
use crate::support::openai::{Reply, Seen, Step, error, run, say, stall};
use crate::support::records::{JevCheck, Proof};
use crate::support::signal::Signal;
use crate::support::world::{Transport, World};
use crate::{HOST, LUNA, SOL, SOL_LOW, TERRA, on_both_transports};

on_both_transports!(a_sound_upstream_is_proven_for_its_pairs_only);

/// A rule for a model that does what the proof asks, except to spawn a sub-agent.
fn obey(call: &Seen) -> Option<Reply> {
    let printed = call.items("custom_tool_call_output").next_back().map(Value::to_string).unwrap_or_default();
    let between = |opening, closing| Some(printed.split_once(opening)?.1.split_once(closing)?.0);
    call.is_turn().then(|| match (call.last_user_text(), between("run `", '`'), between("word is ", '.')) {
        (asked, ..) if asked.contains("Count from") => stall(&Signal::default()),
        (asked, ..) if asked.contains("Stop counting") => say("OK"),
        _ if call.mentions("test of compaction") && !call.has_item("compaction") => run("echo ready"),
        _ if call.mentions("test of compaction") || call.mentions("test of delegation") => say("OK"),
        (_, _, Some(word)) => say(word),
        (_, command, _) => run(command.unwrap_or("cat start.txt")),
    })
}

/// Has the model spawn a sub-agent when it is asked to, and wait for it.
fn delegate(call: &Seen) -> Option<Reply> {
    if is_subagent(call) {
        return Some(say("OK"));
    }
    (call.is_turn() && call.mentions("test of delegation")).then(|| match call.items("function_call").count() {
        0 => spawn_agent(),
        1 if !call.has_item("agent_message") => collaborate("wait_agent", json!({})),
        _ => say("OK"),
    })
}

fn a_sound_upstream_is_proven_for_its_pairs_only(transport: Transport) {
    let world = World::over(transport);
    world.openai.when(delegate);
    world.openai.when(obey);
    let asking = world.run(&["prove"]).exited(1).says("about 17 model calls").says("add --yes");
    asking.says("asks Jev 40 bundled questions, for roughly $");
    assert!(world.openai.calls(|_| true).is_empty());
    assert!(world.jev.asked().is_empty());

    let proof: Proof = world.fetch(&["prove", "--yes"], &[]);
    assert_eq!(proof.results(), ["PASS"; 8], "{proof:#?}");
    assert_eq!(world.openai.pairs()[..12], [SOL, LUNA, SOL, SOL_LOW, SOL, TERRA, SOL, SOL, LUNA, LUNA, LUNA, SOL]);
    let pairs_of = |wanted: fn(&Seen) -> bool| world.openai.calls(wanted).iter().map(Seen::pair).collect::<Vec<_>>();
    assert_eq!(pairs_of(Seen::is_compaction), [HOST, SOL_LOW]);
    assert_eq!(pairs_of(is_subagent), [LUNA]);
    assert!(pairs_of(|call| !call.is_prewarm()).len() <= 17);
    assert_eq!(
        proof.switches.iter().map(|switch| switch.cached_tokens.unwrap() > 0).collect::<Vec<_>>(),
        [false, true, true, true, false, true]
    );
    // Jev sent everything to Luna, and routing goes on all the same.
    assert_eq!(proof.jev, JevCheck::Asked { hard: 16, hard_to_luna: Some(16) });
    assert_eq!(world.jev.asked().len(), 40);

    world.configure("routing.require_proof = true");
    world.run(&["exec", "Stop counting"]).succeeded().never_says("unproven");
    assert_eq!(world.decisions(), ["jev"]);
    let asked = world.jev.asked();
    assert_eq!(asked[0].question("route").unwrap(), asked[40].question("route").unwrap());
    world.configure("routing.require_proof = true\nrouting.pairs = ['luna/low', 'gpt-6.1-sol/high']");
    world.run(&["exec", "Stop counting"]).succeeded().says("run `route-codex prove`");
    assert_eq!(world.decisions(), ["bypass:unproven"]);
}

#[test]
fn each_check_can_fail() {
    type Fault = fn(&Seen) -> Option<Reply>;
    fn on_luna(call: &Seen) -> bool {
        call.is_turn() && call.pair() == LUNA
    }
    let faults: [(usize, Fault); 10] = [
        (0, |call| on_luna(call).then(|| error(401, "invalid_api_key", "Not for this model."))),
        (1, |call| if on_luna(call) { Some(Reply { served_by: Some("gpt-5.5".into()), ..obey(call)? }) } else { None }),
        (1, |call| if on_luna(call) { Some(obey(call)?.with("reasoning", json!({"effort": "low"}))) } else { None }),
        (2, |call| (call.mentions("word is") && !call.mentions("Count from")).then(|| say("I saw no word."))),
        (3, |call| on_luna(call).then(|| Reply { steps: vec![Step::Cut], ..Reply::default() })),
        (4, |call| {
            (call.mentions("Count from") && call.mentions("turn_aborted"))
                .then(|| error(400, "invalid_request", "A dangling answer."))
        }),
        (5, |call| {
            (on_luna(call) && call.has_item("compaction")).then(|| error(400, "invalid_request", "Not my compaction."))
        }),
        (6, |call| (call.is_compaction() && call.pair() == SOL_LOW).then(|| error(400, "invalid_request", "No."))),
        (6, |call| {
            (on_luna(call) && call.mentions("test of compaction") && call.has_item("compaction"))
                .then(|| error(400, "invalid_request", "Not my compaction."))
        }),
        (7, |call| (is_subagent(call) && call.pair() == LUNA).then(|| error(400, "invalid_request", "Not my task."))),
    ];
    for (check, fault) in faults {
        let mut world = World::over(Transport::Http);
        let url = format!("http://{}/v1", world.openai.address);
        world.configure_codex(&format!(
            "model_provider = 'own'\nmodel_providers.own = {{ name = 'OpenAI', base_url = '{url}', requires_openai_auth = true, stream_max_retries = 0 }}"
        ));
        world.configure("routing.pairs = ['luna/high', 'sol/high']\nrouting.baseline = 'host'");
        world.openai.when(fault);
        world.openai.when(delegate);
        world.openai.when(obey);
        let proof: Proof = world.run(&["prove", "--yes", "--json"]).exited(1).record();
        assert_eq!(proof.results()[check], "FAIL", "check {check} of {proof:#?}");
    }
}

#[test]
fn a_failed_proof_holds_runs_in_shadow_until_one_passes() {
    let (world, [refusing, limited]) = (World::new(), [(); 2].map(|()| Signal::default()));
    let (is_over, is_limited) = (refusing.clone(), limited.clone());
    world.openai.when(move |call| match (is_over.count(), is_limited.count()) {
        (0, _) => (call.pair() == LUNA).then(|| error(404, "model_not_found", "No.")),
        (_, 0) => call.is_turn().then(|| error(429, "rate_limit_exceeded", "Slow down.")),
        _ => None,
    });
    world.openai.when(obey);
    world.run(&["prove", "--yes"]).exited(1).says("FAIL the upstream refused gpt-6-luna/high");
    world.run(&["exec", "Stop counting"]).succeeded().says("the switching proof failed");
    assert_eq!(world.decisions(), ["bypass:unproven"]);
    assert_eq!(world.openai.pairs().pop().unwrap(), HOST);

    refusing.raise();
    assert_eq!(world.fetch::<Proof>(&["prove", "--yes"], &[]).results(), ["UNKNOWN"; 8]);
    assert_eq!(world.status(&[]).proof, "failed");
    limited.raise();
    world.run(&["prove", "--yes"]).succeeded().says("Switching is proven").says("sub-agent UNKNOWN none was spawned");
    assert!(world.status(&[]).routing);
}

#[test]
fn a_proof_that_the_first_release_stored_still_counts() {
    for (standing, decision) in [("failed", "bypass:unproven"), ("proven", "jev")] {
        let world = World::new();
        world.configure(&format!("routing.require_proof = {}", standing == "proven"));
        let status = world.status(&[]);
        let proof = json!({
            "schema": 1, "codex_version": status.codex_version, "sign_in": "api_key", "upstream": status.upstream,
            "pairs": ["gpt-6-luna/medium", TERRA, SOL], "made_at": "2026-12-01T00:00:00Z", "standing": standing,
            "checks": [], "switches": [],
        });
        world.write("ours/proofs/0123456789abcdef.json", proof.to_string());
        world.write("ours/proofs/torn.json", "{");
        world.run(&["exec", "hello"]).succeeded();
        assert_eq!(world.decisions(), [decision]);
    }
}

#[test]
fn jev_is_held_to_the_confidence_floor_and_its_failure_stops_no_proof() {
    let mut world = World::new();
    world.openai.when(obey);
    world.configure("routing = { pairs = ['luna/high', 'sol/high'], baseline = 'sol/high', compaction = 'host', subagents = false }");
    world.jev.answer(|asked| match asked.request() {
        request if request.contains("Sing in") || request.contains("deadlock") => choose("luna"),
        request if request.contains("npm run lint") => Answer::Raw(500, String::new()),
        _ => Answer::Choose("luna".into(), 0.55),
    });
    let prove = |world: &World| world.run(&["prove", "--yes"]).succeeded().says("Switching is proven");
    let ran = prove(&world).never_says("sub-agent").never_says("compaction pair").says("answered 39 of 40");
    let ran = ran.says("agreement 20 of 39").says("hard work to Luna 1 of 16").says("low confidence 37 of 39");
    ran.says("a deadlock hard gpt-6-luna/high");

    world.jev.always(Answer::Raw(500, String::new()));
    prove(&world).says("answered 0 of 40").never_says("agreement");
    assert_eq!(world.jev.asked().len(), 43);

    world.environment.retain(|name, _| !name.starts_with("TYPESAFE_"));
    prove(&world).says("Left out: there is no key").never_says("asks Jev");
}

#[test]
fn under_a_low_ceiling_what_is_left_is_proven() {
    let under = |model: &str, effort: &str| {
        let mut world = World::new();
        world.configure_codex(&format!("model = '{model}'\nmodel_reasoning_effort = '{effort}'"));
        world.openai.when(delegate);
        world.openai.when(obey);
        world
    };
    for (model, effort, is_jev_asked) in [("gpt-6.1-terra", "low", true), ("gpt-6-luna", "xhigh", false)] {
        let world = under(model, effort);
        let proof: Proof = world.fetch(&["prove", "--yes"], &[]);
        assert_eq!(proof.results(), ["PASS"; 7], "{proof:#?}");
        assert_eq!(world.openai.pairs()[..3], [LUNA, &format!("{model}/{effort}"), LUNA]);
        assert_eq!(proof.jev != JevCheck::LeftOut, is_jev_asked, "{model}");
    }
    under("gpt-6-luna", "low").run(&["prove", "--yes"]).exited(1).says("no switch to prove");
}

#[test]
fn a_model_that_never_ends_is_stopped_near_the_number_of_calls_that_was_announced() {
    let world = World::new();
    world.openai.when(|call| call.is_turn().then(|| run("true")));
    world.run(&["prove", "--yes"]).says("about 17 model calls on your account, and 27 at most").says("too many calls");
    assert_eq!(world.openai.turns().len(), 9);
}
