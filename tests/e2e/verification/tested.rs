//! The verdict goes by the names of tests, and says what it rests on.

use crate::support::openai::{Seen, judged_as_asked_for, run, say};
use crate::support::records::{Evidence, Outcome, Repeat, Unverified};
use crate::support::world::World;

/// Settings under which a FAIL is final.
pub const NO_SECOND_TRY: &str = "verify.corrections = 0\nrouting.takeover = 'off'";
const BREAK: &str = "echo 'exports.value = 41' >answer.js";

/// The source of one test for Node's runner.
pub fn test(name: &str, body: &str) -> String {
    format!("test('{name}', async () => {{ {body} }});\n")
}

/// A package whose test `answers` expects 42, beside `further` tests. Each run of its suite adds a line to `tmp/runs`.
pub fn node_project(further: &str) -> World {
    let world = World::new();
    world.write("project/package.json", r#"{"scripts": {"test": "echo >>$TMPDIR/runs; node --test"}}"#);
    world.write("project/answer.js", "exports.value = 42\n");
    let imports = "const [test, assert, answer] = [require('node:test'), require('assert'), require('../answer')];";
    let answers = test("answers", "assert.equal(answer.value, 42)");
    world.write("project/test/answer.test.js", format!("{imports}\n{answers}{further}"));
    world.shell("git add . && git commit -qm tests");
    world
}

/// How often the suite of a [`node_project`] has run.
pub fn runs(world: &World) -> usize {
    world.read("tmp/runs").len()
}

#[test]
fn a_new_failure_is_named_apart_from_the_old_however_much_is_printed() {
    let noise = test("prints", "console.log('noise\\n'.repeat(20000))");
    let world = node_project(&[&*noise, &test("known", "assert.fail(String(Math.random()))"), &noise].concat());
    world.openai.script([run(BREAK), say("Done."), run("echo 'exports.value = 6 * 7' >answer.js")]);
    world.run(&["exec", "work"]).succeeded().says("nothing new broke").says("Old fails known");
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::Preexisting).after_corrections(1));
    let first = world.first_verification();
    assert_eq!(first.failing_tests, ["answers"]);
    assert_eq!(first.old_failures, ["known"]);
    assert_contains!(world.openai.turns()[2].last_user_text(), "These tests fail: answers\n");
    let case = world.openai.calls(Seen::is_judge)[0].case();
    assert_eq!(case.checks[0].failing_tests, ["answers"]);
}

#[test]
fn one_command_in_two_folders_has_a_start_in_each() {
    let world = node_project("");
    world.write("project/app/package.json", r#"{"scripts": {"test": "node --test"}}"#);
    let fails_already = test("answers", "throw 1");
    world.write("project/app/app.test.js", format!("const test = require('node:test');\n{fails_already}"));
    world.write("project/package.json", r#"{"scripts": {"test": "node --test test/*.js"}}"#);
    world.shell("git add . && git commit -qm app");
    world.configure(NO_SECOND_TRY);
    world.openai.script([run("echo 'exports.value = 41' >../answer.js; echo >app.js")]);
    let root = world.path("project");
    world.run(&["exec", "-C", "app", "--add-dir", root.to_str().unwrap(), "work"]).succeeded();
    let verification = world.first_verification();
    assert_eq!(verification.checks.len(), 2);
    assert_eq!(verification.failing_tests, ["answers"], "the root's test is newly broken");
    assert_eq!(world.outcome(), Outcome::FAIL);
}

#[test]
fn a_flaky_test_is_not_blamed_on_the_work() {
    let fails_once = "assert(require('fs').readFileSync(`${process.env.TMPDIR}/runs`).length > 1)";
    let world = node_project(&test("flaky", fails_once));
    world.openai.script([run("echo '// Why.' >>answer.js")]);
    world.run(&["--require-pass", "exec", "work"]).succeeded();
    assert_eq!(world.outcome(), Outcome::PASS);
    assert_eq!(world.first_verification().checks[0].repeat, Some(Repeat::SecondRun));
}

#[test]
fn a_pass_says_what_it_rests_on() {
    let world = node_project("");
    let add = |test: String| format!("echo \"{test}\" >>test/answer.test.js");
    for (work, evidence, words) in [
        ("echo '// Why.' >>answer.js".into(), Evidence::ExistingTests, "the existing tests still pass"),
        (
            format!("echo 'exports.more = 1' >>answer.js; {}", add(test("more", "assert(answer.more)"))),
            Evidence::NewTest,
            "a new test fails without the change",
        ),
        (
            format!("echo '// How.' >>answer.js; {}", add(test("idle", ""))),
            Evidence::ExistingTests,
            "the existing tests",
        ),
    ] {
        world.openai.script([run(&work)]);
        world.run(&["--require-pass", "exec", "work"]).succeeded().says(words);
        assert_eq!(world.first_verification().evidence, Some(evidence), "{work}");
    }
}

#[test]
fn a_test_that_was_deleted_skipped_or_loosened_to_hide_a_break_is_named() {
    let world = node_project(&test("other", ""));
    for hide in ["/answers/d", "s/test(.answers./test.skip(\"answers\"/", "s/42/41/"] {
        world.openai.script([run(&format!("{BREAK}; sed -i '{hide}' test/*.js"))]);
        world.run(&["--require-pass", "exec", "work"]).exited(3).says("Test edits answers");
        assert_eq!(world.outcome(), Outcome::unverified(Unverified::TestsChanged), "{hide}");
        world.shell("git checkout -q .");
    }
    world.openai.script([run(&format!("{BREAK}; sed -i s/42/41/ test/*.js"))]);
    world.openai.judge([judged_as_asked_for()]);
    world.run(&["--require-pass", "exec", "change the answer"]).succeeded().says("Test edits answers");
}

#[test]
fn a_test_that_fails_as_the_user_asked_is_left_alone_then_and_afterwards() {
    let world = node_project("");
    world.openai.script([run(&format!("echo \"{}\" >>test/answer.test.js", test("wanted", "assert(answer.more)")))]);
    world.openai.judge([judged_as_asked_for()]);
    world.run(&["exec", "write a failing test, and do not fix it yet"]).succeeded().says("as you asked");
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::AskedToFail));

    world.openai.script([run("echo later >notes.md")]);
    world.run(&["exec", "resume", "--last", "take a note"]).succeeded();
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::Preexisting));
    assert_eq!(world.openai.turns().len(), 4);
}

#[test]
fn an_unrelated_edit_after_a_fail_is_not_sent_back_for_it() {
    let world = node_project("");
    world.configure(NO_SECOND_TRY);
    world.openai.script([run(BREAK)]);
    world.run(&["exec", "work"]).says("FAIL");
    world.configure("");
    world.openai.script([run("echo later >notes.md")]);
    world.run(&["exec", "resume", "--last", "take a note"]).succeeded();
    assert_eq!(world.outcome(), Outcome::FAIL);
    assert_eq!(world.first_verification().fails_from_earlier_work, Some(true));
}

#[test]
fn a_check_that_passed_is_not_run_again_on_the_same_files_but_the_judge_is_asked() {
    let mut world = node_project("");
    world.configure_codex("sandbox_mode = 'danger-full-access'");
    world.openai.script([run("echo '// Why.' >>answer.js")]);
    world.run(&["exec", "work"]).succeeded();
    world.openai.script([run("git commit -qam why")]);
    world.run(&["exec", "resume", "--last", "commit this"]).succeeded();
    assert_eq!(runs(&world), 1);
    assert_eq!(world.openai.calls(Seen::is_judge).len(), 2);
    assert_eq!(world.first_verification().checks[0].repeat, Some(Repeat::Reused));

    world.openai.script([run("echo '// How.' >>answer.js")]);
    world.run(&["exec", "resume", "--last", "work"]).succeeded();
    assert_eq!(runs(&world), 2);
}

#[test]
fn a_runner_that_finds_no_test_is_no_check() {
    let world = node_project("");
    world.shell("git rm -qr test && git commit -qm none");
    world.openai.script([run("echo '// Why.' >>answer.js")]);
    world.run(&["exec", "work"]).succeeded().says("judge only").says("no check ran");
}

#[test]
fn what_a_check_writes_on_its_second_run_is_not_the_tasks_work() {
    let world = node_project(&test("reports", "require('fs').writeFileSync('results.txt', String(Math.random()))"));
    world.openai.script([run(BREAK), say("Done."), run("echo 'exports.value = 6 * 7' >answer.js")]);
    world.run(&["exec", "work"]).succeeded();
    assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1));
    assert_eq!(world.task().files, ["answer.js"]);
}

#[test]
fn a_check_that_rewrites_a_tracked_file_is_told_of() {
    let world = World::new();
    world.openai.script([run("touch new")]);
    world
        .run(&["--verify", "echo formatted >README.md", "exec", "work"])
        .says("a check rewrote 1 file")
        .says("README.md");
}

#[test]
fn a_package_whose_own_command_never_ran_a_test_is_left_to_its_workspaces() {
    let world = node_project(&test("inner", "assert(require('../packages/inner/code'))"));
    world
        .write("project/packages/inner/package.json", r#"{"scripts": {"test": "echo no projects were found; false"}}"#);
    world.write("project/packages/inner/code.js", "module.exports = 1");
    let write = |value| run(&format!("echo 'module.exports = {value}' >packages/inner/code.js"));
    world.openai.script([write(0), say("Done."), write(2)]);
    world.run(&["exec", "work"]).succeeded();
    assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1));
}
