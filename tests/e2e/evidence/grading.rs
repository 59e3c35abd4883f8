//! A comparison grades the work, and knows when it cannot.

use serde_json::Value;

use crate::assertions::non_empty;
use crate::support::openai::{Seen, judged_as_asked_for, run};
use crate::support::records::Comparison;
use crate::support::world::World;
use crate::verification::tested::{node_project, test};

const COMPARE: [&str; 7] = ["bench", "compare", "../tasks.toml", "--repeats", "1", "--yes", "--json"];
const ADD_MORE: &str = "echo 'exports.more = 1' >>answer.js";
const LOSE_A_FUNCTION: &str = "echo 'exports.more = 1' >answer.js; sed -i /answers/d test/answer.test.js";

fn task(id: &str, rest: &str) -> String {
    format!("[[task]]\nid = '{id}'\nrepository = 'project'\ncommit = 'start'\nprompt = 'work'\n{rest}\n")
}

/// Has each run's agent run the script `plan`, which lies beside the project, and tags the commit that tasks start on.
fn with_an_agent(world: World) -> World {
    world.configure("verify.judge = 'off'\nverify.detect = false");
    let step = run(&format!("sh {}", world.path("plan").display()));
    let is_first = |call: &Seen| call.is_turn() && !call.has_item("custom_tool_call");
    world.openai.when(move |call| is_first(call).then(|| step.clone()));
    world.shell("git tag start");
    world
}

/// Compares afresh with an agent that runs `plan`, and says whether it passed. Every arm has to agree.
fn passes(world: &World, plan: &str) -> bool {
    world.write("plan", plan);
    let results: Comparison = world.run(&[&COMPARE[..], &["--fresh"]].concat()).succeeded().record();
    let has_passed = results.runs[0].failure.is_none();
    for run in &results.runs {
        assert_eq!(run.failure.is_none(), has_passed, "{:#?}", results.runs);
    }
    has_passed
}

#[test]
fn work_that_loses_a_function_and_deletes_its_test_does_not_pass() {
    let world = with_an_agent(node_project(&test("other", "")));
    world.write("project/test/more.test.js", "require('assert')(require('../answer').more)");
    world.shell(&format!("{ADD_MORE}; git add .; git commit -qm more"));
    for grading in [
        "solution = { commit = 'HEAD', hidden = ['test/more.test.js'], reference = ['answer.js'] }",
        "hidden.'./more.test.js' = \"require('assert')(require('./answer').more)\"",
        "judged = true",
    ] {
        world.write("tasks.toml", task("more", &format!("checks = ['npm test']\n{grading}")));
        assert!(passes(&world, ADD_MORE), "sound work failed, with {grading}");
        assert!(!passes(&world, LOSE_A_FUNCTION), "the loss passed, with {grading}");
    }
    world.openai.judge(vec![judged_as_asked_for(); 3]);
    assert!(passes(&world, LOSE_A_FUNCTION));
}

#[test]
fn a_task_whose_tests_cannot_start_in_a_copy_is_left_out_before_any_call() {
    let world = node_project("");
    world.write("project/.gitignore", "version.js");
    world.shell("touch version.js; echo \"require('./version')\" >>answer.js; git add .; git commit -qm version");
    let world = with_an_agent(world);
    world.write("plan", ADD_MORE);
    let lacking = task("lacking", "judged = true\nchecks = ['npm test']");
    world.write("tasks.toml", &lacking);
    world.run(&COMPARE).exited(1).says("Cannot find module './version'").says("no run was started");
    assert!(world.openai.turns().is_empty());

    world.write(
        "tasks.toml",
        lacking + &task("sound", "judged = true\nchecks = ['npm test']\nsetup = 'touch version.js'"),
    );
    let results: Comparison = world.run(&COMPARE).succeeded().says("\"lacking\" is left out").record();
    for run in non_empty(&results.runs) {
        assert_eq!(run.task, "sound", "{results:#?}");
    }
    assert!(results.finished);
    assert!(results.left_out.contains_key("lacking"), "{:?}", results.left_out);
}

#[test]
fn a_copy_has_the_tasks_submodules_and_the_agent_cannot_read_codexs_databases() {
    let world = World::new();
    world.shell(
        "git init -q ../library && (cd ../library && echo 42 >answer && git add . && git commit -qm a)
         git -c protocol.file.allow=always submodule -q add ../library && git commit -qm library
         codex exec PAST-REQUEST",
    );
    let world = with_an_agent(world);
    world.write("tasks.toml", task("copy", "checks = ['grep 42 answer && ! grep . seen']"));
    let codex = world.path("codex");
    let look = format!("grep -rl PAST-REQUEST {} | tee seen", codex.display());
    assert_contains!(world.shell(&format!("{look}; rm seen")), ".sqlite");
    assert!(passes(&world, &format!("cp library/answer .; {look}")));
}

#[test]
fn a_comparison_that_was_graded_by_earlier_rules_can_be_shown_but_not_added_to() {
    let world = with_an_agent(World::new());
    world.write("tasks.toml", task("new", "checks = ['test -e new']"));
    passes(&world, "touch new");
    let folder = world.path("ours/comparisons").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let journal = folder.into_iter().find(|file| std::fs::read_to_string(file).unwrap().contains("grading")).unwrap();
    let mut entries: Value = serde_json::from_slice(&std::fs::read(&journal).unwrap()).unwrap();
    entries.as_object_mut().unwrap().retain(|field, _| field != "grading" && field != "left_out");
    std::fs::write(&journal, entries.to_string()).unwrap();
    assert!(world.run(&COMPARE).succeeded().record::<Comparison>().finished);

    entries["runs"].as_array_mut().unwrap().pop();
    std::fs::write(&journal, entries.to_string()).unwrap();
    world.run(&COMPARE).exited(1).says("graded by other rules").says("--fresh");
}
