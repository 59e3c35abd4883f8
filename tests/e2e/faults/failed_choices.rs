//! A run survives a failure that plain Codex would not have met: that of a model we chose, or of a call that only we
//! make.

use serde_json::json;

use super::upstream_faults::alike;
use crate::support::openai::{Reply, Seen, Step, begin_saying, error, failure, run, say};
use crate::support::records::{CallStatus, Outcome};
use crate::support::world::{Transport, World};
use crate::verification::corrections::{CHECK, attempts};
use crate::{HOST, LUNA, SOL_LOW, on_both_transports};

on_both_transports!(
    an_unavailable_model_gives_way_to_the_host_and_rests,
    an_incomplete_response_gives_way_to_the_host,
    an_incomplete_compaction_gives_way_to_the_host,
    a_policy_block_or_a_limit_of_the_account_reaches_codex_and_no_other_model,
    a_correction_that_is_blocked_or_incomplete_leaves_the_answer_as_it_was,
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

/// Two replies that end at the limit of output: one with nothing said, and one with half an answer.
fn cut_short() -> [Reply; 2] {
    let ending = Step::Incomplete("max_output_tokens");
    let half =
        Reply { steps: [&begin_saying("Half an")[..], std::slice::from_ref(&ending)].concat(), ..Reply::default() };
    [only(ending), half]
}

fn an_incomplete_response_gives_way_to_the_host(transport: Transport) {
    for reply in cut_short() {
        let world = World::over(transport);
        world.openai.when(move |call| (call.is_turn() && call.pair() == LUNA).then(|| reply.clone()));
        alike(&world, &[], Vec::new).succeeded();
        assert_eq!(world.openai.pairs(), [LUNA, HOST]);
        assert_eq!(world.decisions(), ["jev", "fallback:unavailable"]);
        assert_eq!(world.calls()[0].status, CallStatus::Failed);
        assert_eq!(world.calls()[0].output_tokens, Some(200));
    }
}

fn an_incomplete_compaction_gives_way_to_the_host(transport: Transport) {
    for reply in cut_short() {
        let world = World::over(transport);
        world.openai.when(move |call| (call.is_compaction() && call.pair() == SOL_LOW).then(|| reply.clone()));
        let large = json!({"input_tokens": 90_000, "output_tokens": 1, "total_tokens": 90_001});
        let script = || vec![run("true").with("usage", large.clone())];
        alike(&world, &["-c", "model_auto_compact_token_limit=80000"], script).succeeded();
        assert_eq!(world.openai.calls(Seen::is_compaction).iter().map(Seen::pair).collect::<Vec<_>>(), [SOL_LOW, HOST]);
    }
}

fn a_policy_block_or_a_limit_of_the_account_reaches_codex_and_no_other_model(transport: Transport) {
    for last in [
        error(400, "cyber_policy", "Blocked."),
        only(failure("cyber_policy")),
        only(failure("invalid_prompt")),
        only(failure("credit_balance_exhausted")),
    ] {
        let world = World::over(transport);
        alike(&world, &[], || vec![last.clone()]).exited(1);
        assert_eq!(world.openai.pairs(), [LUNA]);
    }
}

fn a_correction_that_is_blocked_or_incomplete_leaves_the_answer_as_it_was(transport: Transport) {
    let [_, half_an_answer] = cut_short();
    let mut after_a_tool = run("true");
    *after_a_tool.steps.last_mut().unwrap() = Step::Incomplete("content_filter");
    for (reply, tried, why) in [
        (error(400, "cyber_policy", "Blocked."), &[LUNA][..], "a policy block"),
        (after_a_tool, &[LUNA], "a policy block"),
        (half_an_answer, &[LUNA, HOST], "a response that was cut short"),
    ] {
        let world = World::over(transport);
        let is_correction = |call: &Seen| call.is_turn() && call.mentions("hook_prompt");
        world.openai.when(move |call| is_correction(call).then(|| reply.clone()));
        world.openai.script(attempts(&["1"]));
        world.configure(&format!("verify.checks = ['{CHECK}']"));
        let ran = world.run(&["exec", "write"]).succeeded().says(&format!("a correction met {why}"));
        assert_eq!(ran.stdout, "SELF-REPORT: all tests pass.\n");
        assert_eq!(world.outcome(), Outcome::FAIL.after_corrections(1));
        assert_eq!(world.openai.calls(is_correction).iter().map(Seen::pair).collect::<Vec<_>>(), tried);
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
        assert_eq!(ran.stdout.trim(), "SELF-REPORT: all tests pass.");
        assert_eq!(world.read("said"), "SELF-REPORT: all tests pass.");
        assert_eq!(world.outcome(), Outcome::FAIL.after_corrections(1));
        assert_eq!(world.task().verifications.len(), 1);
    }
    world.run_plain(&["exec", "resume", "--last", "go on"]).succeeded();
}

fn a_session_with_foreign_reasoning_resumes_also_with_off(transport: Transport) {
    let world = World::over(transport);
    world.jev.route(&["sol/high", "luna"]);
    world.openai.when(|call| {
        call.has_foreign_reasoning().then(|| error(400, "invalid_encrypted_content", "Could not decrypt."))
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
    world.openai.when(|call| (call.is_judge() && call.pair() == LUNA).then(|| error(404, "DeploymentNotFound", "No.")));
    world.openai.script(attempts(&["42"]));
    world.run(&["--verify", "echo ran >>runs", "exec", "write"]).succeeded().says("so your own judged");
    assert_eq!(world.outcome(), Outcome::PASS);
    assert_eq!(world.first_verification().judge.as_deref(), Some(HOST));
    assert_eq!(world.read("project/runs"), "ran\n");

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
    assert_eq!(world.openai.pairs(), [HOST; 2]);
    assert_eq!(world.decisions(), ["bypass:key_refused"; 2]);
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
    assert_eq!(world.openai.pairs(), [HOST]);
    assert_eq!(world.decisions(), ["bypass:not_swappable"]);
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
