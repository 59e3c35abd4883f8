//! A model that we chose fails, or a call that only we would make, and the user's own run would not have.

use serde_json::json;

use crate::support::each;
use crate::support::openai::{Reply, Seen, Step, error, failure, run, say};
use crate::support::world::{Transport, World};
use crate::upstream_faults::alike;
use crate::verification::{CHECK, attempts, outcome};
use crate::{HOST, LUNA, on_both_transports};

on_both_transports!(
    an_unavailable_model_gives_way_to_the_host_and_rests,
    a_policy_block_reaches_codex_and_no_other_model,
    a_correction_that_meets_a_limit_leaves_the_answer_as_it_was,
    a_session_with_foreign_reasoning_resumes_also_with_off,
);

fn only(step: Step) -> Reply {
    Reply { steps: vec![step], ..Reply::default() }
}

fn an_unavailable_model_gives_way_to_the_host_and_rests(transport: Transport) {
    for (fault, tries) in [
        (error(429, "usage_limit_reached", "No."), 1),
        (error(503, "server_is_overloaded", "No."), 2),
        (only(failure("rate_limit_exceeded")), 1),
        (only(Step::Cut), 2),
    ] {
        let world = World::over(transport);
        world.openai.when(move |call| (call.pair() == LUNA).then(|| fault.clone()));
        alike(&world, &[], || vec![run("true")]).succeeded().says("was unavailable").never_says("Reconnecting");
        assert_eq!(world.openai.pairs()[..=tries], [vec![LUNA; tries], vec![HOST]].concat());
        assert_eq!(world.decisions()[tries..], ["fallback:unavailable", "jev"]);
        assert_ne!(world.openai.pairs()[tries + 1], LUNA);
    }
}

fn a_policy_block_reaches_codex_and_no_other_model(transport: Transport) {
    for block in [error(400, "cyber_policy", "Blocked."), only(failure("cyber_policy"))] {
        let world = World::over(transport);
        alike(&world, &[], || vec![block.clone()]).exited(1);
        assert_eq!(world.openai.pairs(), [LUNA]);
    }
}

fn a_correction_that_meets_a_limit_leaves_the_answer_as_it_was(transport: Transport) {
    let world = World::over(transport);
    world.openai.when(|call| {
        (call.is_turn() && call.last_user_text().contains("hook_prompt"))
            .then(|| error(429, "usage_limit_reached", "No."))
    });
    world.configure(&format!("verify.checks = ['{CHECK}']"));
    for (flags, code, value) in [(&[][..], 0, "1"), (&["--require-pass"], 3, "2")] {
        world.openai.script(attempts(&[value]));
        let ran = world.run(&[flags, &["exec", "-o", "../said", "write"]].concat()).exited(code).says("was given up");
        assert_eq!([ran.stdout.trim(), &world.read("said")], ["SELF-REPORT: all tests pass."; 2]);
        assert_eq!(outcome(&world), json!(["FAIL", null, 1, null]));
        assert_eq!(each(&world.task()["verifications"]).len(), 1);
    }
    world.run_plain(&["exec", "resume", "--last", "go on"]).succeeded();
}

fn a_session_with_foreign_reasoning_resumes_also_with_off(transport: Transport) {
    let world = World::over(transport);
    world.jev.route(&["sol/high", "luna"]);
    world.openai.when(|call| {
        let is_foreign =
            |item: &serde_json::Value| !item["encrypted_content"].as_str().unwrap().starts_with(call.model());
        call.items("reasoning").any(is_foreign).then(|| error(400, "invalid_encrypted_content", "Could not decrypt."))
    });
    world.openai.script([run("true"), run("true")]);
    world.run(&["exec", "work"]).succeeded().says("plain `codex resume` will be refused");
    world.run_plain(&["exec", "resume", "--last", "more"]).exited(1);
    for flags in [&[][..], &["--off"]] {
        world.openai.script([run("true"), say("Resumed.")]);
        let ran = world.run(&[flags, &["exec", "resume", "--last", "more"]].concat()).succeeded();
        assert_eq!(ran.says("plain `codex resume` will be refused").stdout, "Resumed.\n");
    }
}

#[test]
fn the_host_judges_when_the_judges_model_is_not_deployed_but_not_after_a_policy_block() {
    let world = World::new();
    world.openai.when(|call| (call.pair() == "gpt-6.2-sol/medium").then(|| error(404, "DeploymentNotFound", "No.")));
    world.openai.script(attempts(&["42"]));
    world.run(&["--verify", "echo ran >>runs", "exec", "write"]).succeeded().says("so your own judged");
    assert_eq!(outcome(&world), json!(["PASS", null, 0, null]));
    assert_eq!(
        (&world.task()["verifications"][0]["judge"], world.read("project/runs")),
        (&json!(HOST), "ran\n".into())
    );

    let world = World::new();
    world.openai.judge([error(400, "cyber_policy", "Blocked.")]);
    world.run(&["--require-pass", "exec", "write"]).exited(3);
    assert_eq!(world.openai.calls(Seen::is_judge).len(), 1);
}

#[test]
fn a_refused_key_for_jev_is_as_no_key() {
    let mut world = World::new();
    world.set("TYPESAFE_API_KEY", "revoked");
    let ran = alike(&world, &[], || vec![run("true")]).succeeded();
    assert_eq!(
        (world.openai.pairs(), world.decisions()),
        (vec![HOST.to_owned(); 2], vec!["bypass:key_refused".to_owned(); 2])
    );
    assert_eq!(ran.stderr.lines().filter(|line| line.starts_with("  Note")).count(), 1, "{}", ran.stderr);
}

#[test]
fn a_specialist_host_is_not_routed_away() {
    let mut world = World::new();
    let mut catalog = world.run_plain(&["debug", "models", "--bundled"]).json();
    let models = catalog["models"].as_array_mut().unwrap();
    models.iter_mut().find(|model| model["slug"] == "gpt-6.3-astra").unwrap()["model_specialty"] = json!("cyber");
    world.write("catalog.json", catalog.to_string());
    world.configure_codex(&format!("model_catalog_json = {}", json!(world.path("catalog.json"))));
    world.run(&["exec", "hi"]).succeeded();
    assert_eq!(
        (world.openai.pairs(), world.decisions()),
        (vec![HOST.to_owned()], vec!["bypass:not_swappable".to_owned()])
    );
}

#[test]
fn a_history_past_the_websockets_limit_goes_over_http() {
    for is_stated in [true, false] {
        let world = World::new();
        world.run_plain(&["exec", "work"]).succeeded();
        let limit = world.openai.turns()[0].raw.len() + 20_000;
        world.openai.state.lock().message_limit = Some(limit);
        if is_stated {
            world.openai.state.lock().headers = vec![("x-codex-websocket-max-message-bytes", limit.to_string())];
        }
        // Each increment fits, and the whole history, which a switch has to send, does not.
        world.jev.route(&["luna", "luna", "luna", "luna", "sol/high"]);
        alike(&world, &[], || vec![run("seq 1000 2500"); 4]).succeeded().never_says("Reconnecting");
        let sockets: Vec<bool> = world.openai.turns().iter().map(|call| call.socket.is_some()).collect();
        assert_eq!(sockets, [true, true, true, true, false]);
        assert_eq!(world.openai.state.lock().oversized_messages, usize::from(!is_stated));
    }
}
