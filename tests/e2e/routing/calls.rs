//! How one call gets its pair: what Jev is asked, and each case in which it is bypassed or not followed.

use serde_json::json;

use crate::assertions::{assert_close, non_empty};
use crate::support::RUNTIME;
use crate::support::bare_proxy::{client, turn_request, user_says};
use crate::support::jev::{Answer, JEV_KEY, choose};
use crate::support::openai::{Step, items, run, say};
use crate::support::records::{Agreement, Mode, Reason};
use crate::support::signal::Signal;
use crate::support::world::{Transport, World};
use crate::{HOST, LUNA, SOL, SOL_LOW, TERRA, on_both_transports};

on_both_transports!(the_kill_switch_reaches_a_running_session);

/// Runs a task of one call, and returns that call's pair and decision.
fn one_call(world: &World, arguments: &[&str]) -> (String, String) {
    world.run(arguments).succeeded();
    (world.openai.pairs().pop().unwrap(), world.decisions().pop().unwrap())
}

/// What [`one_call`] is expected to return.
fn ran_on(pair: &str, decision: &str) -> (String, String) {
    (pair.into(), decision.into())
}

#[test]
fn jev_gets_one_choice_over_the_allowlisted_state() {
    let world = World::new();
    world.write("project/AGENTS.md", "PLANTED-RULES");
    world.jev.route(&["sol/high", "luna"]);
    let mut first = run("echo PLANTED-ARGUMENT; exit 1");
    first.steps.insert(0, Step::Item(crate::support::openai::message("Let me look.")));
    world.openai.script([first]);
    world.run(&["exec", "fix it"]).succeeded().says("routing each call among");

    let asked = world.jev.asked();
    assert_eq!(asked[0].options, [SOL_LOW, LUNA, SOL]);
    let second = asked.iter().find(|asked| asked.mentions("\"failed\"")).unwrap();
    assert_eq!(second.options, [SOL, LUNA, SOL_LOW]);
    let said = json!([{"kind": "text", "text": "fix it"}]);
    let steps = json!([[{"kind": "text", "text": "Let me look."}, {"kind": "tool_activity", "tool": "exec_command", "status": "failed"}]]);
    assert_eq!(second.model(), "jev-1.14.0");
    assert_eq!(*second.latest_user(), said);
    assert_eq!(
        *second.conversation(),
        json!([{"branch_id": SOL, "user": said, "status": "completed", "steps": steps}])
    );
    for asked in non_empty(&asked) {
        assert!(!asked.mentions("PLANTED"));
    }
    assert!(asked[1..].iter().any(|later| later.peer == asked[0].peer), "the connection is kept alive");

    let calls = world.calls();
    let jev = calls[0].jev();
    assert_eq!(jev.choice.as_deref(), Some(SOL));
    assert_eq!(jev.probabilities.as_ref().unwrap()[SOL], 0.9);
    assert_eq!(jev.resolved_version.as_deref(), Some("jev-1.14.0"));
    assert_close(jev.cost_usd.unwrap(), jev.input_tokens.unwrap() as f64 * 0.042e-6, 1e-15);
}

#[test]
fn openrouter_serves_when_only_its_key_is_set() {
    let mut world = World::new();
    world.set("TYPESAFE_API_KEY", " ");
    world.set("OPENROUTER_API_KEY", JEV_KEY);
    assert_eq!(one_call(&world, &["exec", "hi"]), ran_on(LUNA, "jev"));
    assert_eq!(world.calls()[0].jev().resolved_version.as_deref(), Some("typesafe/jev-1.14-20261014"));
}

#[test]
fn a_named_model_is_a_mandate_and_a_configured_one_is_not() {
    let mut world = World::new();
    assert_eq!(one_call(&world, &["exec", "-m", "gpt-6.2-sol", "hi"]), ran_on("gpt-6.2-sol/low", "mandate"));
    assert_eq!(one_call(&world, &["-c", "model=gpt-6.2-sol", "exec", "hi"]), ran_on("gpt-6.2-sol/low", "mandate"));
    assert!(world.jev.asked().is_empty());
    assert_eq!(one_call(&world, &["--route", "exec", "-m", "gpt-6.2-sol", "hi"]), ran_on(LUNA, "jev"));
    assert_eq!(one_call(&world, &["exec", "-c", "model_reasoning_effort=low", "hi"]), ran_on("gpt-6-luna/low", "jev"));
    for option in non_empty(&world.jev.asked()[1].options) {
        assert!(option.ends_with("/low"), "{option} is offered, against the user's effort");
    }
    world.configure_codex("model = 'gpt-6.2-sol'");
    assert_eq!(one_call(&world, &["exec", "hi"]), ran_on(LUNA, "jev"));
}

#[test]
fn calls_that_jev_may_not_see_stay_on_the_host() {
    let mut world = World::new();
    assert_eq!(one_call(&world, &["exec", "deploy with AKIAABCDEFGHIJKLMNOP"]), ran_on(HOST, "bypass:privacy_refusal"));
    assert_eq!(one_call(&world, &["exec", &"long ".repeat(5000)]), ran_on(HOST, "bypass:state_too_large"));
    assert_eq!(
        one_call(&world, &["--route", "exec", "-m", "gpt-5.5", "hi"]),
        ran_on("gpt-5.5/medium", "bypass:not_swappable")
    );
    world.configure(&format!("privacy.deny = [{}]", json!(world.path(""))));
    assert_eq!(one_call(&world, &["exec", "hi"]), ran_on(HOST, "bypass:privacy_refusal"));
    world.configure("");
    world.write("project/.route-codex.toml", "privacy.deny = ['.']");
    assert_eq!(one_call(&world, &["exec", "hi"]), ran_on(HOST, "bypass:privacy_refusal"));
    world.write("project/inner/.route-codex.toml", "verify.checks = []");
    assert_eq!(one_call(&world, &["exec", "-C", "inner", "hi"]), ran_on(HOST, "bypass:privacy_refusal"));
    let resumed_elsewhere = ["exec", "--skip-git-repo-check", "-C", "../home", "resume", "--all", "--last", "go on"];
    assert_eq!(one_call(&world, &resumed_elsewhere), ran_on(HOST, "bypass:privacy_refusal"));
    world.write("project/.route-codex.toml", "");
    world.environment.remove("TYPESAFE_API_KEY");
    world.run(&["exec", "hi"]).succeeded().says("route-codex setup");
    assert_eq!(world.decisions(), ["bypass:no_key"]);
    assert!(world.jev.asked().is_empty());
}

#[test]
fn an_unsure_jev_falls_back_to_the_baseline() {
    let world = World::new();
    world.jev.always(Answer::Choose("luna".into(), 0.64));
    assert_eq!(one_call(&world, &["exec", "hi"]), ran_on(TERRA, "fallback:low_confidence"));
    world.configure("routing.baseline = 'host'");
    assert_eq!(one_call(&world, &["exec", "hi"]), ran_on(HOST, "fallback:low_confidence"));
    world.configure("routing.confidence_floor = 0.25");
    assert_eq!(one_call(&world, &["exec", "hi"]), ran_on(LUNA, "jev"));
}

#[test]
fn shadow_records_a_choice_without_waiting_for_it() {
    let (world, answered) = (World::new(), Signal::default());
    world.jev.always(Answer::When(answered.clone(), Box::new(choose("luna"))));
    world.openai.script([say("Done.").before_completing([Step::Raise(answered)])]);
    assert_eq!(one_call(&world, &["--shadow", "exec", "hi"]), ran_on(HOST, "bypass:shadow"));
    assert_eq!(world.calls()[0].jev().choice.as_deref(), Some(LUNA));
    assert_eq!(world.task().mode, Mode::Shadow);
}

#[test]
fn a_second_version_of_jev_is_compared_and_never_followed() {
    let (world, answered) = (World::new(), Signal::default());
    world.configure("jev.shadow_model = 'jev-latest'");
    world.openai.script([say("Done.").before_completing([Step::Raise(answered.clone())])]);
    world.jev.answer(move |asked| {
        if asked.model() == "jev-latest" {
            Answer::When(answered.clone(), Box::new(choose("sol/high")))
        } else {
            choose("luna")
        }
    });
    assert_eq!(one_call(&world, &["exec", "hi"]), ran_on(LUNA, "jev"));
    world.jev.always(choose("luna"));
    world.run(&["exec", "hi"]).succeeded();
    let summary = world.summary(&[]);
    let agreement = Agreement { compared: 2, same_choice: 1 };
    assert_eq!(summary.groups[0].agreement_with_pin, [("jev-1.16.0".into(), agreement)].into());
    world.run(&["report", "summary", "--verbose"]).says("jev-1.16.0 2 50%");
}

#[test]
fn off_works_in_every_form_even_with_everything_of_ours_broken() {
    let mut world = World::new();
    world.write("ours/config.toml", "[routing]\npairs = [");
    assert_eq!(one_call(&world, &["--off", "exec", "hi"]), ran_on(HOST, "bypass:off"));
    world.run(&["off"]).succeeded();
    assert_eq!(one_call(&world, &["exec", "hi"]), ran_on(HOST, "bypass:off"));
    world.run(&["on"]).succeeded();
    world.run(&["exec", "hi"]).exited(2);
    world.set("ROUTE_CODEX_OFF", "1");
    world.write("ours/compass.db", "not a database, though long enough to be taken for one");
    world.run(&["exec", "hi"]).succeeded().says("1 call: routing is switched off");
    assert_eq!(world.openai.pairs(), [HOST; 3]);
    assert_eq!(world.jev.was_asked.count(), 0);
    assert_eq!(world.jev.was_greeted.count(), 0);
}

fn the_kill_switch_reaches_a_running_session(transport: Transport) {
    let world = World::over(transport);
    let [reached, go_on, reached_again, go_on_again] = [(); 4].map(|()| Signal::default());
    let held = |reached: &Signal, go_on: &Signal| {
        run("true").before_completing([Step::Raise(reached.clone()), Step::Await(go_on.clone())])
    };
    world.openai.script([held(&reached, &go_on), held(&reached_again, &go_on_again)]);
    let running = world.start(&["exec", "work"]);
    reached.wait();
    world.run(&["off"]).succeeded();
    go_on.raise();
    reached_again.wait();
    assert_eq!(world.jev.asked().len(), 1, "nothing is asked ahead while routing is off");
    world.run(&["on"]).succeeded();
    go_on_again.raise();
    running.finish().succeeded();
    assert_eq!(world.openai.pairs(), [LUNA, HOST, LUNA]);
}

#[test]
fn with_off_what_codex_sends_arrives_byte_for_byte() {
    for transport in [Transport::Http, Transport::WebSocket] {
        let mut world = World::over(transport);
        world.sign_in_with_chatgpt();
        let sent = crate::routing::websocket::tap_what_codex_sends(&world);
        world.openai.script([run("true")]);
        world.run(&["--off", "exec", "hi"]).succeeded();
        let (received, sent) = (world.openai.calls(|_| true), sent.lock().clone());
        assert!(received.len() >= 2, "{transport:?}");
        assert!(received.iter().map(|call| &call.raw).eq(&sent), "over {transport:?}, a request was changed");
    }
}

#[test]
fn events_pass_unchanged_and_each_before_the_next_exists() {
    let world = World::over(Transport::Http);
    let proxy = world.bare_proxy(&[]);
    let gates = [(); 3].map(|()| Signal::default());
    let event = |number: usize| json!({"type": "response.novelty", "number": number, "model": "gpt-6-luna"});
    let steps =
        gates.iter().enumerate().flat_map(|(number, gate)| [Step::Event(event(number)), Step::Await(gate.clone())]);
    world.openai.script([items([]).before_completing(steps)]);
    RUNTIME.block_on(async {
        let mut reply = proxy.post(&client(), turn_request(&[user_says("hi")]).to_string()).send().await.unwrap();
        assert_eq!(reply.headers()["openai-model"], "gpt-6.3-astra");
        let mut received = String::new();
        for (number, gate) in gates.iter().enumerate() {
            while !received.ends_with(&format!("event: response.novelty\ndata: {}\n\n", event(number))) {
                let chunk = tokio::time::timeout(crate::support::PATIENCE, reply.chunk())
                    .await
                    .expect("an event was held back");
                received += std::str::from_utf8(&chunk.unwrap().unwrap()).unwrap();
            }
            gate.raise();
        }
    });
    assert_eq!(world.openai.pairs(), [LUNA]);
}

#[test]
fn a_review_keeps_its_model() {
    let world = World::new();
    world.write("project/README.md", "Changed.\n");
    world.run(&["review", "--uncommitted"]).succeeded().says("Router Compass");
    let reviews = world.openai.calls(|_| true);
    assert!(reviews.iter().any(|call| !call.is_prewarm()), "the review made no call");
    for call in reviews {
        assert_eq!(call.pair(), HOST);
    }
    assert!(world.jev.asked().is_empty());
    for call in non_empty(world.task().calls) {
        assert_eq!(call.reason, Some(Reason::Infrastructure));
    }
}
