//! `diff`, `undo` and `redo` show, take back and bring back exactly what a real task did.

use rustix::process::Signal as Kill;
use serde_json::json;

use super::corrections::{CHECK, attempts};
use crate::support::client::Client;
use crate::support::openai::{patch, run, stall};
use crate::support::records::Verdict;
use crate::support::signal::Signal;
use crate::support::terminal::Terminal;
use crate::support::world::World;

/// The kind, mode and content of everything in the project, git's own files included.
fn fingerprint(world: &World) -> String {
    world.shell("find . -printf '%p %y %m %l\\n' | sort; find . -type f -exec cksum {} + | sort")
}

#[test]
fn a_task_is_shown_taken_back_and_brought_back_exactly() {
    let world = World::new();
    world.shell(
        "seq 9 >list; echo .env >.gitignore; mkdir old; echo 1 >old/tool; chmod 700 old/tool; git add .; git commit -qm more
         echo mine >>list; echo staged >new; git add new; echo KEY=PLANTED >.env",
    );
    let before = fingerprint(&world);
    world.shell("cp -a . ../start");
    let command = r"rm -r old; mkdir -p a/b; printf '\0\1\2\3' >a/b/logo; ln -s list link; echo MORE=1 >>.env";
    world.openai.script([patch("*** Update File: list\n@@\n-2\n+two"), run(command)]);
    world.run(&["exec", "work"]).succeeded().says("Changed a/b/logo, link, list, old/tool");
    assert_eq!(world.task().files, ["a/b/logo", "link", "list", "old/tool"]);
    assert!(world.files_holding(&world.path("ours"), "PLANTED").is_empty());
    world.shell("echo KEY=PLANTED >.env");
    let after = fingerprint(&world);

    world.shell("route-codex diff >../change.patch; cd ../start && git apply ../change.patch && diff -r . ../project");
    world.run(&["diff", "--stat"]).says("4 files changed").says("not in the patch: .env");
    world.run(&["undo"]).exited(1).says("restore list").says("delete link").says("add --yes");
    assert_eq!(fingerprint(&world), after);

    let undone = world.run(&["undo", "--yes"]).succeeded().says("Cannot be restored: .env (git ignores it)");
    undone.says("a command may have written it, or you: a/b/logo, link, old/tool");
    assert_eq!(fingerprint(&world), before);
    world.run(&["undo", "--yes"]).succeeded().says("nothing left to undo");
    world.run(&["redo", "--yes"]).succeeded();
    assert_eq!(fingerprint(&world), after);
}

#[test]
fn a_later_edit_is_merged_or_stops_the_undo_and_redo_takes_even_a_forced_one_back() {
    let mut world = World::new();
    world.environment.retain(|name, _| !name.starts_with("TYPESAFE"));
    // The project has to be outside any git repository, and the worlds lie in this one.
    let plain = tempfile::tempdir().unwrap();
    world.project = plain.path().into();
    world.shell("seq 9 >a; seq 9 >b");
    world.openai.script([run("sed -i s/1/one/ a b")]);
    world.run(&["--no-verify", "exec", "--skip-git-repo-check", "work"]).succeeded();
    world.shell("echo later >>a; sed -i s/one/uno/ b");
    let edited = fingerprint(&world);

    world.run(&["undo", "--yes"]).exited(1).says("does not merge: b Add --force");
    assert_eq!(fingerprint(&world), edited);
    world
        .run(&["undo", "--yes", "--force"])
        .succeeded()
        .says("a, keeping your later edit")
        .says("b, losing your later");
    assert_eq!(world.shell("head -qn1 a b; tail -n1 a"), "1\n1\nlater\n");
    world.run(&["redo", "--yes"]).succeeded();
    assert_eq!(fingerprint(&world), edited);
}

#[test]
fn a_full_disk_changes_nothing_and_the_undo_can_be_repeated() {
    let world = World::new();
    world.shell("seq 200000 >large; echo 1 >small");
    let before = fingerprint(&world);
    world.openai.script([run("rm large; echo 2 >small")]);
    world.run(&["--no-verify", "exec", "work"]).succeeded();
    let after = fingerprint(&world);
    world.try_shell("trap '' XFSZ; ulimit -f 2000; route-codex undo --yes").exited(1).says("nothing was changed");
    assert_eq!(fingerprint(&world), after);
    world.run(&["undo", "--yes"]).succeeded();
    assert_eq!(fingerprint(&world), before);
}

#[test]
fn a_fail_ends_with_steps_that_work_as_pasted() {
    let world = World::new();
    world.configure("verify.corrections = 0\nrouting.takeover = 'off'");
    world.openai.script(attempts(&["41", "42"]));
    let failed = world.run(&["--verify", CHECK, "exec", "write"]).exited(3);
    let step = |label: &str| failed.stderr.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap().to_owned();
    assert_contains!(world.shell(&step("See it")), "+41");
    world.shell(&(step("Undo it") + " --yes"));
    assert!(!world.path("project/answer").exists());
    world.shell(&step("Try again"));
    assert_eq!(world.openai.pairs().pop().unwrap(), "gpt-6.3-astra/high");
    assert_eq!(world.task().verdict, Verdict::Pass);
}

#[test]
fn it_refuses_while_a_task_is_at_work_and_works_straight_after_esc() {
    let world = World::new();
    let stalled = Signal::default();
    world.openai.script([run("echo 1 >wreck"), stall(&stalled)]);
    let mut tui = Terminal::tui(&world, &[]);
    tui.enter("work");
    stalled.wait();
    world.run(&["undo", "--yes"]).exited(1).says("is at work here");
    tui.press("\x1b");
    tui.wait_for("interrupted");
    tui.run(&world, "route-codex undo --yes");
    tui.wait_for("Put back 1 file");
    assert!(!world.path("project/wreck").exists());
    tui.quit();
}

#[test]
fn an_editors_task_can_be_undone_and_a_killed_one_says_that_it_cannot() {
    let world = World::new();
    let stalled = Signal::default();
    world.openai.script(attempts(&["1"]).into_iter().chain([run("echo 2 >answer"), stall(&stalled)]));
    let mut client = Client::of(&world);
    let thread = client.open_thread(json!({"cwd": world.project}));
    client.turn(&thread, "work", json!({}));
    world.run(&["undo", "--yes"]).succeeded();
    assert!(!world.path("project/answer").exists());

    client.start_turn(&thread, "more", json!({}));
    stalled.wait();
    client.server.signal(Kill::KILL);
    client.close();
    world.run(&["undo", "--yes"]).exited(1).says("has no checkpoint of its last work");
    assert_eq!(world.read("project/answer"), "2\n");
}

#[test]
fn checkpoints_outlast_gits_objects_and_go_with_their_runs() {
    let world = World::new();
    for (settings, flags) in [("checkpoints.keep = ' OFF'", &[][..]), ("", &["--off"])] {
        world.configure(settings);
        world.openai.script([run("date +%N >a")]);
        world.run(&[flags, &["exec", "work"]].concat()).succeeded();
        world.run(&["diff"]).exited(1).says("no task in this project has a checkpoint");
    }
    world.openai.script([run("rm README.md")]);
    world.run(&["exec", "work"]).succeeded();
    world.shell("rm -rf .git/objects/*/");
    world.run(&["diff"]).says("-A project.");
    assert!(world.status(&[]).checkpoint_bytes.unwrap() > 0);
    assert_eq!(world.shell("find ../ours/checkpoints -perm /077"), "");
    world.run(&["report", "prune", "--older-than", "0s"]).succeeded().never_says("undo");
    world.run(&["diff"]).exited(1);
}

#[test]
fn the_patch_applies_though_the_task_also_wrote_elsewhere() {
    let world = World::new();
    world.write("library/a", "1\n");
    world.openai.script([run("echo 2 >../library/a; echo 2 >README.md")]);
    world.run(&["exec", "--add-dir", world.path("library").to_str().unwrap(), "work"]).succeeded();
    world.run(&["diff"]).says("library/a (outside the project)");
    world.shell("route-codex diff | git apply --reverse");
    assert_eq!(world.read("project/README.md"), "A project.\n");
}

#[test]
fn work_with_no_checkpoint_is_neither_passed_nor_stepped_over() {
    let world = World::new();
    let stalled = Signal::default();
    world.openai.script(attempts(&["1"]));
    world.run(&["exec", "good work"]).succeeded();
    world.configure("checkpoints.max_size = '100kB'");
    world.openai.script([run("head -c 200000 /dev/urandom >noise; rm README.md"), stall(&stalled)]);
    let interrupted = world.start(&["exec", "bad work"]);
    stalled.wait();
    interrupted.signal(Kill::INT);
    interrupted.finish().says("cannot be undone");
    world.run(&["undo", "--yes"]).exited(1).says("has no checkpoint");
    assert_eq!(world.read("project/answer"), "1\n");

    world.openai.script([run("echo 1 >more")]);
    world.run(&["exec", "resume", "--last", "go on"]).succeeded();
    assert_eq!(world.task().verdict, Verdict::Unverified);
}

#[test]
fn checkpoints_expire_though_no_new_one_is_made() {
    let world = World::new();
    world.openai.script(attempts(&["1"]));
    world.run(&["exec", "work"]).succeeded();
    world.configure("checkpoints.keep = '1ms'");
    world.run(&["exec", "a question"]).succeeded();
    world.run(&["diff"]).exited(1);
}
