//! Whose word counts: the project's tests, the judge's, and the user's.

use serde_json::{Value, json};

use super::corrections::{CHECK, attempts, outcome};
use super::tested::NO_SECOND_TRY;
use crate::support::client::Client;
use crate::support::jev::{NEEDS_A_CHANGE, choose};
use crate::support::openai::{Seen, judgement, run, say};
use crate::support::world::World;

fn with_tests(command: &str, settings: &str) -> World {
    let world = World::new();
    world.write("project/Makefile", format!("test:\n\t@{command}\n"));
    world.write("project/answer", "42\n");
    world.configure(settings);
    world
}

fn in_an_editor(world: &World, mut thread: Value, answers: &[&str]) -> Vec<String> {
    let mut client = Client::of(world);
    thread["cwd"] = json!(world.project);
    let thread = client.open_thread(thread);
    world.openai.script(attempts(answers));
    let lines = answers.iter().map(|_| client.turn(&thread, "work", json!({}))).collect();
    client.close().succeeded();
    lines
}

#[test]
fn the_usual_tests_run_in_an_editor_only_in_a_trusted_project_and_a_sandbox() {
    let mut world = with_tests(CHECK, NO_SECOND_TRY);
    assert!(in_an_editor(&world, json!({}), &["41"])[0].contains("`make test` failed"));

    let named_once = |lines: Vec<String>| {
        assert!(lines[0].contains("no check ran") && lines[0].contains("make test"), "{lines:?}");
        assert!(lines[1].contains("judge only") && !lines[1].contains("make test"), "{lines:?}");
    };
    named_once(in_an_editor(&world, json!({"sandbox": "danger-full-access"}), &["1", "2"]));
    world.configure_codex(&format!("projects.{}.trust_level = 'untrusted'", json!(world.project)));
    named_once(in_an_editor(&world, json!({"approvalPolicy": "never"}), &["3", "4"]));
}

#[test]
fn usual_tests_that_take_too_long_are_left_out_for_the_rest_of_the_run() {
    let world = with_tests("sleep 600", "verify.timeout = 1\nverify.judge = 'off'");
    let lines = in_an_editor(&world, json!({}), &["1", "2"]);
    assert!(lines[0].contains("name a narrower one") && !lines[1].contains("make test"), "{lines:?}");
    assert_eq!(world.task()["verifications"][0]["checks"], json!([]));
}

#[test]
fn after_a_fail_a_named_model_is_held_to_the_same_tests_and_a_question_to_none() {
    let world = with_tests(CHECK, NO_SECOND_TRY);
    world.openai.script(attempts(&["41"]));
    world.run(&["exec", "work"]).says("FAIL");
    for (command, verdict) in [
        ("cat answer", "no_changes"),
        ("echo 1 >other", "FAIL"),
        ("echo 42 >answer", "PASS"),
        ("rm answer", "not_routed"),
    ] {
        world.openai.script([run(command)]);
        world.run(&["exec", "resume", "--last", "-m", "gpt-6.3-astra", "again"]).succeeded();
        assert!(outcome(&world).to_string().contains(verdict), "{command}: {}", outcome(&world));
    }
}

#[test]
fn a_judge_alone_sends_back_no_stronger_model() {
    let world = World::new();
    world.configure("verify.judge = 'luna/high'");
    world.jev.always(choose("sol/low"));
    world.openai.script(attempts(&["1"]));
    world.openai.judge([judgement("unmet", "slip")]);
    world.run(&["exec", "work"]).succeeded().says("the judge has doubts").says("unmet");
    assert_eq!((outcome(&world), world.openai.turns().len()), (json!(["UNVERIFIED", "judge_doubts", 0, null]), 2));
}

#[test]
fn a_claim_with_nothing_changed_is_verified_and_a_question_is_not() {
    let world = World::new();
    world.configure(&format!("verify.checks = ['{CHECK}']"));
    for arguments in [&["exec", "what is this?"][..], &["exec", "-s", "read-only", NEEDS_A_CHANGE]] {
        world.run(arguments).succeeded();
        assert_eq!(
            (outcome(&world), world.openai.calls(Seen::is_judge).len()),
            (json!(["UNVERIFIED", "no_changes", 0, null]), 0)
        );
    }
    for judge in ["luna/high", "off"] {
        world.configure(&format!("verify.checks = ['{CHECK}']\nverify.judge = '{judge}'"));
        world.shell("rm -f answer");
        world.openai.script([vec![say("Fixed. All tests pass.")], attempts(&["42"])].concat());
        world.openai.judge([judgement("unmet", "slip")]);
        world.run(&["exec", NEEDS_A_CHANGE]).succeeded();
        assert_eq!(outcome(&world), json!(["PASS", null, 1, null]), "{judge}");
    }
    let asked = world.jev.asked();
    assert!(asked.iter().all(|asked| asked.body["questions"]["needs_change"].is_null() || asked.rounds() == 0));
}

#[test]
fn a_turn_that_waits_for_a_decision_reaches_the_user_and_excuses_nothing() {
    const ASKING: &str = "CLAIM that half is done. Shall I drop the old table?";
    let judged = |awaits: bool| {
        let unmet = json!({"condition": "It is migrated", "status": "unmet", "evidence": "Half of it is."});
        say(&json!({"conditions": [unmet], "cause": "slip", "awaits_decision": awaits}).to_string())
    };
    let world = World::new();
    world.openai.script([run("echo HALF >first"), say(ASKING), run("echo 1 >second")]);
    world.openai.judge([judged(true)]);
    assert_eq!(world.run(&["exec", "migrate"]).succeeded().stdout.trim(), ASKING);
    assert_eq!(outcome(&world), json!(["UNVERIFIED", "awaits_user", 0, null]));
    world.run(&["exec", "resume", "--last", "yes"]).succeeded();
    let cases = world.openai.calls(Seen::is_judge);
    assert!(cases[0].mentions("Shall I drop") && !cases[0].mentions("CLAIM") && cases[1].mentions("+HALF"));

    world.openai.script([run("echo 2 >first"), say("Done. Want docs too?")]);
    world.openai.judge([judged(false)]);
    world.run(&["exec", "migrate"]).succeeded();
    assert_eq!(world.task()["correction_cycles"], 1);

    world.configure("verify.judge = 'off'");
    world.openai.script([run("echo 41 >answer"), say("Done. Want docs too?")]);
    world.run(&["--verify", CHECK, "exec", "work"]).exited(3);
    assert_eq!(outcome(&world), json!(["FAIL", null, 0, null]));
}
