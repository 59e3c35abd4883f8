//! A takeover starts afresh, and never at the cost of anyone's work.

use serde_json::json;

use super::corrections::CHECK;
use crate::assertions::non_empty;
use crate::on_both_transports;
use crate::support::client::Client;
use crate::support::openai::{Reply, Seen, Step, error, patch, run, say, stall};
use crate::support::records::{Outcome, Takeover, TakeoverFiles, Verdict};
use crate::support::signal::Signal;
use crate::support::world::{Transport, World};

on_both_transports!(it_gets_the_files_as_they_are_and_none_of_the_failed_history);

const RULE: &str = "Never reset, stash or clean";

/// Sets up a check with no corrections, and returns the replies of an attempt that fails it: a look, an edit and a
/// claim.
fn failing(world: &World) -> [Reply; 3] {
    world.configure(&format!("verify.corrections = 0\nverify.checks = ['{CHECK}']"));
    world.write("project/answer", "42\n");
    [run("echo LOOKED"), patch("*** Update File: answer\n@@\n-42\n+41\n*** Add File: junk/file\n+1"), say("CLAIM")]
}

fn it_gets_the_files_as_they_are_and_none_of_the_failed_history(transport: Transport) {
    let world = World::over(transport);
    world.openai.script([say("EARLIER")]);
    world.openai.script(failing(&world));
    world.openai.script([run("cat answer; ls"), run("echo 42 >answer; echo 1 >notes")]);
    let mut client = Client::of(&world);
    let thread = client.open_thread(json!({"cwd": world.project}));
    client.turn(&thread, "hello", json!({}));
    assert_contains!(client.turn(&thread, "REQUEST", json!({})), "PASS");
    assert_eq!(world.shell("ls"), "README.md\nanswer\njunk\nnotes\n");
    assert_eq!(world.task().takeover_files, Some(TakeoverFiles::Inherited));
    world.run(&["diff", &format!("{}.1", world.task().id)]).says("+41");

    let takeover = world.openai.turns().remove(5);
    assert_eq!(takeover.items("custom_tool_call").count(), 1);
    assert_eq!(takeover.items("reasoning").count(), 1);
    for kept in [
        "EARLIER",
        "REQUEST",
        "echo LOOKED",
        "+41",
        "failed with exit 1",
        RULE,
        r#"to these files: [\"answer\",\"junk/file\"]"#,
    ] {
        assert!(takeover.mentions(kept), "the takeover was not told of {kept}");
    }
    assert!(!takeover.mentions("CLAIM"));
    assert_contains!(json!(takeover.input.last()).to_string(), "junk");

    client.turn(&thread, "thanks", json!({}));
    client.close().succeeded();
    world.run_plain(&["exec", "resume", &thread, "again"]).succeeded();
    for later in non_empty(&world.openai.turns()[7..]) {
        assert!(later.mentions("CLAIM"));
        assert!(!later.mentions("Another model"));
    }
}

#[test]
fn it_is_not_told_that_a_file_which_the_user_saved_is_all_the_failed_attempts() {
    let world = World::new();
    let (has_patched, has_saved) = (Signal::default(), Signal::default());
    let [look, edit, claim] = failing(&world);
    world.openai.script([
        look,
        edit,
        claim.before_completing([Step::Raise(has_patched.clone()), Step::Await(has_saved.clone())]),
    ]);
    let running = world.start(&["exec", "work"]);
    has_patched.wait();
    world.write("project/answer", "41\nmine\n");
    has_saved.raise();
    running.finish().succeeded();
    assert_eq!(world.read("project/answer"), "41\nmine\n");
    assert_eq!(world.task().takeover_files, Some(TakeoverFiles::Inherited));
    let takeover = world.openai.turns().pop().unwrap();
    let told = takeover.last_user_text();
    assert_contains!(told, r#"to these files: ["junk/file"]"#);
    assert_contains!(told, r#"did to them: ["answer"]"#);
}

#[test]
fn the_failed_work_stays_if_it_writes_nothing_or_cannot_finish() {
    for ending in [say("CLAIM"), error(429, "insufficient_quota", "No.")] {
        let world = World::new();
        world.openai.script(failing(&world).into_iter().chain([ending]));
        assert_eq!(world.run(&["exec", "work"]).succeeded().stdout, "CLAIM\n");
        assert_eq!(world.shell("cat answer junk/file"), "41\n1\n");
        world.run(&["undo", "--yes"]).succeeded().never_says("Not proven");
        assert_eq!(world.shell("ls; cat answer"), "README.md\nanswer\n42\n");
    }
}

#[test]
fn a_rewound_task_that_an_earlier_release_stored_is_still_reported_and_undone() {
    let world = World::new();
    let stored = [
        ("compass.db", include_str!("../../fixtures/store-2.sql")),
        ("checkpoints/checkpoints.db", include_str!("../../fixtures/checkpoints-1.sql")),
    ];
    for (file, dump) in stored {
        world.write(&format!("ours/{file}"), "");
        let database = rusqlite::Connection::open(world.path("ours").join(file)).unwrap();
        database.execute_batch(&dump.replace("/project", world.project.to_str().unwrap())).unwrap();
    }
    world.shell("echo 42 >answer; echo 1 >notes");
    let runs = world.list(&[]);
    let run = &runs.runs[1].id;
    world.run(&["report", run]).says("it began on the files as they were before the task");
    assert_eq!(world.report_of(run).tasks[0].takeover_files, Some(TakeoverFiles::Rewound));
    world.run(&["diff", &format!("{run}-1.1")]).says("+41");

    world.run(&["redo", "--yes"]).succeeded();
    world.run(&["undo", run, "--yes"]).succeeded();
    assert_eq!(world.shell("ls; cat answer"), "README.md\nanswer\nextra\n40\n");
}

#[test]
fn an_upstream_that_refuses_it_gets_the_whole_history() {
    let world = World::new();
    world.openai.script(failing(&world));
    world.openai.when(|call| call.mentions("Another model").then(|| error(400, "invalid_request", "No.")));
    world.openai.script([run("echo 42 >answer")]);
    world.run(&["exec", "work"]).succeeded().says("now gets the whole history");
    assert!(world.openai.turns().pop().unwrap().mentions(RULE));
    assert_eq!(world.outcome(), Outcome::PASS.taken_over(Takeover::CyclesExhausted));
}

#[test]
fn a_compaction_and_an_interrupt_within_it_leave_the_thread_whole() {
    let mut world = World::new();
    world.configure_codex("model_auto_compact_token_limit = 100000");
    let stalled = Signal::default();
    world.openai.script(failing(&world));
    world.openai.script([
        run("echo 1 >notes").with("usage", large_usage()),
        stall(&stalled),
        run("echo 2 >notes; echo 42 >answer"),
    ]);
    let mut client = Client::of(&world);
    let thread = client.open_thread(json!({"cwd": world.project}));
    let turn = client.start_turn(&thread, "work", json!({}));
    stalled.wait();
    client.ask("turn/interrupt", json!({"threadId": thread, "turnId": turn.id}));
    client.finish(turn);
    assert_contains!(client.turn(&thread, "go on", json!({})), "PASS");
    client.close().succeeded();
    assert!(world.openai.calls(Seen::is_compaction)[0].mentions("CLAIM"));
    assert_eq!(world.shell("cat answer notes"), "42\n2\n");
}

#[test]
fn it_keeps_no_reasoning_item_without_the_one_that_followed() {
    let world = World::new();
    let [mut look, edit, claim] = failing(&world);
    look.steps[0] = Step::Item(json!({"type": "reasoning", "summary": [], "encrypted_content": null}));
    world.openai.script([look, edit, claim]);
    world.run(&["exec", "work"]).succeeded();
    assert_eq!(world.openai.turns()[3].items("reasoning").count(), 0);
}

#[test]
fn the_answer_stands_if_the_compaction_that_it_needs_meets_a_limit() {
    let mut world = World::new();
    world.configure_codex("model_auto_compact_token_limit = 100000");
    world.openai.script(failing(&world).into_iter().chain([run("cat answer").with("usage", large_usage())]));
    world.openai.when(|call| call.is_compaction().then(|| error(429, "usage_limit_reached", "No.")));
    let ran = world.run(&["exec", "-o", "../last", "work"]).succeeded().says("was given up");
    assert_eq!(ran.stdout, "CLAIM\n");
    assert_eq!(world.read("last"), "CLAIM");
    assert_eq!(world.task().verdict, Verdict::Fail);
}

/// A usage that is over the limit at which these tests have Codex compact.
fn large_usage() -> serde_json::Value {
    json!({"input_tokens": 150_000, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 1, "total_tokens": 150_001})
}
