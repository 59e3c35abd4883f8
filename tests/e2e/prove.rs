//! `prove`, against an upstream that is sound, and against one fault for each check.

use serde_json::{Value, json};

use crate::support::each;
use crate::support::openai::{Reply, Seen, Step, error, run, say, stall};
use crate::support::signal::Signal;
use crate::support::world::{Transport, World};
use crate::{HOST, LUNA, SOL, TERRA, on_both_transports};

on_both_transports!(a_sound_upstream_is_proven_for_its_pairs_only);

/// A model that does what the proof asks.
fn obey(call: &Seen) -> Option<Reply> {
    let printed = call.items("custom_tool_call_output").next_back().map(Value::to_string).unwrap_or_default();
    let between = |opening, closing| Some(printed.split_once(opening)?.1.split_once(closing)?.0);
    call.is_turn().then(|| match (call.last_user_text(), between("run `", '`'), between("word is ", '.')) {
        (asked, ..) if asked.contains("Count from") => stall(&Signal::default()),
        (asked, ..) if asked.contains("Stop counting") => say("OK"),
        (_, _, Some(word)) => say(word),
        (_, command, _) => run(command.unwrap_or("cat start.txt")),
    })
}

fn results(proof: &Value) -> Vec<&str> {
    each(&proof["checks"]).map(|check| check["result"].as_str().unwrap()).collect()
}

fn a_sound_upstream_is_proven_for_its_pairs_only(transport: Transport) {
    let world = World::over(transport);
    world.openai.when(obey);
    world.run(&["prove"]).exited(1).says("roughly $").says("add --yes");
    assert!(world.openai.calls(|_| true).is_empty());

    let proof = world.run(&["prove", "--yes", "--json"]).succeeded().json();
    assert_eq!(results(&proof), ["PASS"; 6], "{proof:#}");
    assert_eq!(world.openai.pairs(), [SOL, LUNA, SOL, TERRA, SOL, SOL, LUNA]);
    assert_eq!(
        each(&proof["switches"]).map(|switch| switch["cached_tokens"].as_u64().unwrap() > 0).collect::<Vec<_>>(),
        [false, true, false, true]
    );
    assert!(world.jev.asked().is_empty());

    world.configure("routing.require_proof = true");
    world.run(&["exec", "Stop counting"]).succeeded().never_says("unproven");
    assert_eq!(world.decisions(), ["jev"]);
    world.configure("routing.require_proof = true\nrouting.pairs = ['luna/low', 'sol/high']");
    world.run(&["exec", "Stop counting"]).succeeded().says("run `route-codex prove`");
    assert_eq!(world.decisions(), ["bypass:unproven"]);
}

#[test]
fn each_check_can_fail() {
    type Fault = fn(&Seen) -> Option<Reply>;
    fn on_luna(call: &Seen) -> bool {
        call.is_turn() && call.pair() == LUNA
    }
    let faults: [(usize, Fault); 7] = [
        (0, |call| on_luna(call).then(|| error(401, "invalid_api_key", "Not for this model."))),
        (1, |call| {
            obey(call).filter(|_| on_luna(call)).map(|reply| Reply { served_by: Some("gpt-5.5".into()), ..reply })
        }),
        (1, |call| obey(call).filter(|_| on_luna(call)).map(|reply| reply.with("reasoning", json!({"effort": "low"})))),
        (2, |call| (call.mentions("word is") && !call.mentions("Count from")).then(|| say("I saw no word."))),
        (3, |call| on_luna(call).then(|| Reply { steps: vec![Step::Cut], ..Reply::default() })),
        (4, |call| {
            (call.mentions("Count from") && call.mentions("turn_aborted"))
                .then(|| error(400, "invalid_request", "A dangling answer."))
        }),
        (5, |call| {
            (on_luna(call) && call.items("compaction").next().is_some())
                .then(|| error(400, "invalid_request", "Not my compaction."))
        }),
    ];
    for (check, fault) in faults {
        let mut world = World::over(Transport::Http);
        let url = format!("http://{}/v1", world.openai.address);
        world.configure_codex(&format!(
            "model_provider = 'own'\nmodel_providers.own = {{ name = 'OpenAI', base_url = '{url}', requires_openai_auth = true, stream_max_retries = 0 }}"
        ));
        world.configure("routing.pairs = ['luna/medium', 'sol/high']");
        world.openai.when(fault);
        world.openai.when(obey);
        let proof = world.run(&["prove", "--yes", "--json"]).exited(1).json();
        assert_eq!(results(&proof)[check], "FAIL", "{proof:#}");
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
    world.run(&["prove", "--yes"]).exited(1).says("FAIL the upstream refused gpt-6-luna/medium");
    world.run(&["exec", "Stop counting"]).succeeded().says("the switching proof failed");
    assert_eq!(
        (world.decisions(), world.openai.pairs().pop().unwrap()),
        (vec!["bypass:unproven".to_owned()], HOST.into())
    );

    refusing.raise();
    assert_eq!(results(&world.run(&["prove", "--yes", "--json"]).succeeded().json()), ["UNKNOWN"; 6]);
    assert_eq!(world.run(&["status", "--json"]).json()["proof"], "failed");
    limited.raise();
    world.run(&["prove", "--yes"]).succeeded().says("Switching is proven");
    assert_eq!(world.run(&["status", "--json"]).json()["routing"], true);
}
