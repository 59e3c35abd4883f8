//! A task's checkpoint holds its own work, and a bare `undo` does not guess.

use rustix::process::Signal as Kill;
use serde_json::json;

use super::last_copies::task;
use crate::assertions::non_empty;
use crate::support::client::Client;
use crate::support::openai::{Reply, Seen, Step, patch, run, say, script, stall};
use crate::support::programs::eventually;
use crate::support::records::{Outcome, Unverified};
use crate::support::signal::Signal;
use crate::support::world::{Ran, World};

/// Runs a task that makes one call of a tool, and does something else before that task ends.
fn during(world: &World, arguments: &[&str], work: Reply, meanwhile: impl FnOnce()) -> Ran {
    let (has_worked, may_end) = (Signal::default(), Signal::default());
    let answer = say("Done.").before_completing([Step::Raise(has_worked.clone()), Step::Await(may_end.clone())]);
    world.openai.script([work, answer]);
    let running = world.start(arguments);
    has_worked.wait();
    meanwhile();
    may_end.raise();
    running.finish().succeeded()
}

#[test]
fn what_another_task_patched_in_the_same_folder_is_neither_judged_nor_undone() {
    let world = World::new();
    world.shell("seq 20 >both");
    let stalled = Signal::default();
    let mut other = None;
    during(&world, &["exec", "work"], patch("*** Update File: both\n@@\n-2\n+OURS"), || {
        world
            .openai
            .script([patch("*** Add File: theirs\n+1\n*** Update File: both\n@@\n-19\n+THEIRS"), stall(&stalled)]);
        other = Some(world.start(&["exec", "other work"]));
        stalled.wait();
    })
    .says("PASS");
    for judge in non_empty(world.openai.calls(Seen::is_judge)) {
        assert!(!judge.mentions("THEIRS"));
    }
    let ours = world.list(&[]).runs.remove(1).id;
    let other = other.unwrap();
    other.signal(Kill::INT);
    other.finish();
    world.run(&["undo", &ours, "--yes"]).succeeded().never_says("Not proven");
    assert_eq!(world.shell("cat theirs; grep '[A-Z]' both"), "1\nTHEIRS\n");
}

#[test]
fn a_linked_worktree_in_which_another_task_works_is_left_out() {
    let world = World::new();
    world.shell("git worktree add -q .worktrees/b");
    let stalled = Signal::default();
    let mut other = None;
    during(&world, &["exec", "work"], run("echo 1 >ours"), || {
        world.openai.script([run("echo 1 >theirs"), stall(&stalled)]);
        other = Some(world.start(&["exec", "-C", ".worktrees/b", "other work"]));
        stalled.wait();
        world.shell("git -C .worktrees/b commit -qm theirs --allow-empty");
    })
    .says("PASS");
    world.run(&["undo", "--yes"]).succeeded().says("Put back 1 file").never_says("Refs that moved");
    assert_eq!(world.shell("ls . .worktrees/b"), ".:\nREADME.md\n\n.worktrees/b:\nREADME.md\ntheirs\n");
}

#[test]
fn a_session_that_cannot_write_has_changed_only_what_was_approved() {
    let world = World::new();
    during(&world, &["exec", "-s", "read-only", "ask"], run("git log"), || world.write("project/saved", "1"));
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::NoChanges));
    world.run(&["diff"]).exited(1);

    let escalated = r#"await tools.exec_command({cmd: "touch by-command", sandbox_permissions: "require_escalated", justification: "x"})"#;
    let mut client = Client::of(&world);
    let thread =
        client.open_thread(json!({"cwd": world.project, "sandbox": "read-only", "approvalPolicy": "on-request"}));
    for (work, saved, expected) in [
        (patch("*** Add File: by-patch\n+1"), "project/more", "by-patch"),
        (script(escalated), "elsewhere", "by-command"),
    ] {
        world.openai.script([work]);
        let start = client.received.len();
        let turn = client.start_turn(&thread, "work", json!({}));
        let asked = client.wait_for(start, |message| {
            message["method"].as_str().is_some_and(|method| method.ends_with("requestApproval"))
        });
        client.send_line(&json!({"id": client.received[asked]["id"], "result": {"decision": "accept"}}).to_string());
        world.write(saved, "1");
        client.finish(turn);
        world.run(&["diff", "--stat"]).says(expected).says("1 file changed");
    }
}

#[test]
fn a_bare_undo_passes_over_ignored_files_and_stops_after_a_question_or_a_run_that_was_off() {
    let world = World::new();
    world.write("project/.gitignore", "local\n");
    let first = task(&world, "echo 1 >work");
    task(&world, "echo 1 >local");
    world.run(&["undo"]).says(&format!("Undo task {first}"));

    world.openai.script([run("echo 1 >more")]);
    world.run(&["--off", "exec", "work"]).succeeded();
    world.run(&["undo", "--yes"]).exited(1).says(&world.task().id).says(&format!("undo {first}"));

    during(&world, &["exec", "ask"], run("cat README.md"), || world.write("project/saved", "1"));
    let question = format!("undo {}", world.task().id);
    world
        .run(&["undo", "--yes"])
        .exited(1)
        .says("seems only to have read")
        .says(&question)
        .says(&format!("undo {first}"));
    assert_eq!(world.shell("cat work more saved"), "1\n1\n1");
}

#[test]
fn the_home_folder_gets_no_snapshot_and_named_checks_still_run() {
    let mut world = World::new();
    world.project = world.path("home");
    world.configure("verify.checks = ['test -f made']");
    let ran = during(&world, &["exec", "--skip-git-repo-check", "work"], run("touch made"), || {
        world.write("home/.zsh_history", "PLANTED");
    });
    assert_eq!(ran.says("`test -f made` passed").stderr.matches("work in your home folder").count(), 1);
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::NoSnapshot));
    assert!(world.openai.calls(|call| call.mentions("PLANTED")).is_empty());
    world.run(&["undo", "--yes"]).exited(1).says("no task in this project has a checkpoint");
}

#[test]
fn a_second_ctrl_c_still_saves_the_checkpoint() {
    let world = World::new();
    let git = which::which("git").unwrap();
    // Once the agent has worked, listing the files outlasts the moment that a signal leaves for anything else.
    let slow = "case \"$*\" in *--others*) [ -f wreck ] && touch ../listing && sleep 2;; esac";
    world.write_program("bin/git", &format!("{slow}\nexec {} \"$@\"", git.display()));
    let stalled = Signal::default();
    world.openai.script([run("echo 1 >wreck"), stall(&stalled)]);
    let running = world.start(&["exec", "work"]);
    stalled.wait();
    running.signal(Kill::INT);
    eventually("the checkpoint is being closed", || world.path("listing").exists());
    running.signal(Kill::INT);
    running.finish();
    world.run(&["undo", "--yes"]).succeeded().says("delete wreck");
}
