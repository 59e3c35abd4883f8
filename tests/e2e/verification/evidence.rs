//! Whose word counts for a verdict: that of the project's tests, the judge or the user.

use serde_json::{Value, json};

use super::corrections::{CHECK, attempts};
use super::tested::NO_SECOND_TRY;
use crate::assertions::non_empty;
use crate::support::client::Client;
use crate::support::jev::{NEEDS_A_CHANGE, choose};
use crate::support::openai::{Seen, judgement, run, say};
use crate::support::records::{Outcome, Unverified};
use crate::support::world::World;

/// A world whose `make test` runs this command, with these settings.
fn with_tests(command: &str, settings: &str) -> World {
    let world = World::new();
    world.write("project/Makefile", format!("test:\n\t@{command}\n"));
    world.write("project/answer", "42\n");
    world.configure(settings);
    world
}

/// Opens a thread with these parameters, plays one turn for each answer, and returns our line for each turn.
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
    assert_contains!(in_an_editor(&world, json!({}), &["41"])[0], "`make test` failed");

    let named_once = |lines: Vec<String>| {
        assert_contains!(lines[0], "no check ran");
        assert_contains!(lines[0], "make test");
        assert_contains!(lines[1], "judge only");
        assert_lacks!(lines[1], "make test");
    };
    named_once(in_an_editor(&world, json!({"sandbox": "danger-full-access"}), &["1", "2"]));
    world.configure_codex(&format!("projects.{}.trust_level = 'untrusted'", json!(world.project)));
    named_once(in_an_editor(&world, json!({"approvalPolicy": "never"}), &["3", "4"]));
}

#[test]
fn usual_tests_that_take_too_long_are_left_out_for_the_rest_of_the_run() {
    let world = with_tests("sleep 600", "verify.timeout = 1\nverify.judge = 'off'");
    let lines = in_an_editor(&world, json!({}), &["1", "2"]);
    assert_contains!(lines[0], "name a narrower one");
    assert_contains!(lines[1], "Router Compass");
    assert_lacks!(lines[1], "make test");
    assert_eq!(world.first_verification().checks, []);
}

#[test]
fn after_a_fail_a_named_model_is_held_to_the_same_tests_and_a_question_to_none() {
    let world = with_tests(CHECK, NO_SECOND_TRY);
    world.openai.script(attempts(&["41"]));
    world.run(&["exec", "work"]).says("FAIL");
    for (command, expected) in [
        ("cat answer", Outcome::unverified(Unverified::NoChanges)),
        ("echo 1 >other", Outcome::FAIL),
        ("echo 42 >answer", Outcome::PASS),
        ("rm answer", Outcome::unverified(Unverified::NotRouted)),
    ] {
        world.openai.script([run(command)]);
        world.run(&["exec", "resume", "--last", "-m", "gpt-6.3-astra", "again"]).succeeded();
        assert_eq!(world.outcome(), expected, "{command}");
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
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::JudgeDoubts));
    assert_eq!(world.openai.turns().len(), 2);
}

#[test]
fn a_claim_with_nothing_changed_is_verified_and_a_question_is_not() {
    let world = World::new();
    world.configure(&format!("verify.checks = ['{CHECK}']"));
    for arguments in [&["exec", "what is this?"][..], &["exec", "-s", "read-only", NEEDS_A_CHANGE]] {
        world.run(arguments).succeeded();
        assert_eq!(world.outcome(), Outcome::unverified(Unverified::NoChanges));
        assert_eq!(world.openai.calls(Seen::is_judge).len(), 0);
    }
    for judge in ["luna/high", "off"] {
        world.configure(&format!("verify.checks = ['{CHECK}']\nverify.judge = '{judge}'"));
        world.shell("rm -f answer");
        world.openai.script([vec![say("Fixed. All tests pass.")], attempts(&["42"])].concat());
        world.openai.judge([judgement("unmet", "slip")]);
        world.run(&["exec", NEEDS_A_CHANGE]).succeeded();
        assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1), "{judge}");
    }
    let asked = world.jev.asked();
    for asked in non_empty(asked.iter().filter(|asked| asked.question("needs_change").is_some())) {
        assert_eq!(asked.rounds(), 0, "Jev is asked whether a change is needed only at a task's first call");
    }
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
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::AwaitsUser));
    world.run(&["exec", "resume", "--last", "yes"]).succeeded();
    let cases = world.openai.calls(Seen::is_judge);
    assert!(cases[0].mentions("Shall I drop"));
    assert!(!cases[0].mentions("CLAIM"));
    assert!(cases[1].mentions("+HALF"));

    world.openai.script([run("echo 2 >first"), say("Done. Want docs too?")]);
    world.openai.judge([judged(false)]);
    world.run(&["exec", "migrate"]).succeeded();
    assert_eq!(world.task().correction_cycles, 1);

    world.configure("verify.judge = 'off'");
    world.openai.script([run("echo 41 >answer"), say("Done. Want docs too?")]);
    world.run(&["--verify", CHECK, "exec", "work"]).exited(3);
    assert_eq!(world.outcome(), Outcome::FAIL);
}
