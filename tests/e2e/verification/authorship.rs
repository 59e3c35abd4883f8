//! The judge sees all that a task changed, and nothing that another did.

use rustix::process::Signal as Kill;
use serde_json::json;

use crate::support::client::Client;
use crate::support::openai::{Seen, Step, patch, run, say, script, stall};
use crate::support::records::{Outcome, UnshownPath, Unverified, Verdict};
use crate::support::signal::Signal;
use crate::support::world::World;

/// A world whose agent deletes a test and then stalls, raising the signal. Its next turn writes another file.
fn with_a_test() -> (World, Signal) {
    let (world, stalled) = (World::new(), Signal::default());
    world.write("project/tests/check.py", "assert DELETED\n");
    world.openai.script([run("rm tests/check.py"), stall(&stalled), run("echo LATER >more")]);
    (world, stalled)
}

#[track_caller]
fn assert_judged_whole(world: &World) {
    let diff = world.openai.last_case().diff;
    assert_contains!(diff, "-assert DELETED");
    assert_contains!(diff, "+LATER");
    assert_lacks!(diff, "SAVED");
}

#[test]
fn interrupted_work_is_judged_after_a_resume_without_what_the_user_saved_since() {
    let (world, stalled) = with_a_test();
    let first = world.start(&["exec", "work"]);
    stalled.wait();
    first.signal(Kill::INT);
    first.finish();
    world.write("project/tests/notes", "SAVED\n");
    world.run(&["exec", "resume", "--last", "go on"]).succeeded();
    assert_judged_whole(&world);

    world.openai.script([run("echo again >more")]);
    world.run(&["exec", "resume", "--last", "and now"]).succeeded();
    assert_eq!(world.openai.last_case().changed_files, ["more"]);
}

#[test]
fn interrupted_work_is_judged_though_the_next_turn_has_another_folder() {
    let (world, stalled) = with_a_test();
    world.shell("git init -q ../other");
    let mut client = Client::of(&world);
    let thread = client.open_thread(json!({"cwd": world.project}));
    let turn = client.start_turn(&thread, "work", json!({}));
    stalled.wait();
    client.ask("turn/interrupt", json!({"threadId": thread, "turnId": turn.id}));
    client.finish(turn);
    world.run(&["diff"]).says("-assert DELETED");
    world.write("project/tests/notes", "SAVED\n");
    client.turn(&thread, "go on", json!({"cwd": world.path("other")}));
    client.close().succeeded();
    assert_judged_whole(&world);
}

#[test]
fn a_task_that_only_reads_is_not_blamed_for_what_another_run_wrote() {
    let world = World::new();
    let (has_read, other_is_done) = (Signal::default(), Signal::default());
    let answer =
        say("It is a project.").before_completing([Step::Raise(has_read.clone()), Step::Await(other_is_done.clone())]);
    world.openai.script([run("cat README.md"), answer, run("echo 1 >theirs")]);
    let reader = world.start(&["--report-json", "../reader.json", "exec", "read"]);
    has_read.wait();
    world.run(&["exec", "write"]).succeeded();
    other_is_done.raise();
    reader.finish().succeeded().says("another task worked in this folder");
    assert_eq!(world.openai.calls(Seen::is_judge).len(), 0);
}

#[test]
fn a_patch_outside_the_workspace_is_named_and_cannot_pass() {
    let world = World::new();
    // The worlds may lie under `/tmp`, where a patch is nobody's concern.
    let elsewhere = tempfile::tempdir_in("/var/tmp").unwrap();
    let file = elsewhere.path().join(".bashrc");
    world.openai.script([patch(&format!("*** Add File: {}\n+1", file.display()))]);
    world.run(&["exec", "--sandbox", "danger-full-access", "work"]).succeeded();
    let named = UnshownPath { path: file, why: "outside_the_workspace".into() };
    assert_eq!(world.openai.last_case().not_shown_as_a_change, [named]);
    assert_eq!(world.task().verdict, Verdict::Unverified);
}

#[test]
fn a_command_that_writes_during_the_checks_voids_a_pass() {
    let world = World::new();
    let command = "echo 1 >a; until [ -f checking ]; do sleep 0.1; done; echo 2 >a";
    let start = format!("await tools.exec_command({{cmd: {}, login: false, yield_time_ms: 1000}})", json!(command));
    world.openai.script([script(&start)]);
    world.run(&["--verify", "touch checking; until grep -q 2 a; do sleep 0.1; done", "exec", "work"]).succeeded();
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::StillWriting));
    world.run(&["diff"]).says("+2");
}
