//! Undo never destroys the only copy of a file, and what it does write is exact.

use crate::support::openai::{patch, run};
use crate::support::terminal::Terminal;
use crate::support::world::World;

/// Runs one unverified task in which the agent runs this command, and returns the task's id.
pub fn task(world: &World, command: &str) -> String {
    world.openai.script([run(command)]);
    world.run(&["--no-verify", "exec", "work"]).succeeded();
    world.task().id
}

/// A world with files of which no checkpoint has a copy: ignored, too large, or outside the project. They hold `ONLY`.
fn project() -> World {
    let world = World::new();
    world.shell(
        "printf 'out\ndist\nnode_modules\n' >.gitignore; echo 1 >tracked; git add .; git commit -qm more
         mkdir out dist; echo ONLY >out/results.csv; echo 1 >dist/bundle; (echo ONLY; seq 1500000) >large
         echo ONLY >../tmp/download; touch -d 2020-01-01 ../tmp/download",
    );
    world
}

#[test]
fn the_only_copy_of_a_file_is_left_alone_and_named_however_it_came_there() {
    for (command, holder) in [
        ("mv out/results.csv .", "results.csv"),
        ("gzip large", "large.gz"),
        ("mv $TMPDIR/download tracked", "tracked"),
        ("cat out/results.csv >>tracked; rm out/results.csv", "tracked"),
        ("head large >tracked; : >large", "tracked"),
    ] {
        let world = project();
        world.openai.script([patch("*** Add File: patched\n+1")]);
        task(&world, command);
        world.run(&["undo", "--yes", "--force"]).succeeded().says(&format!(" {holder} (")).says("Put back 1 file");
        world.shell(&format!("gzip -cdf {holder} | grep -q ONLY && test ! -e patched"));
    }
}

#[test]
fn a_move_that_can_be_taken_back_is_and_so_is_work_beside_a_clean_build() {
    let world = project();
    task(&world, "mv tracked renamed; echo 2 >>renamed; mv README.md README; rm -r dist; echo 1 >new");
    world.run(&["undo", "--yes"]).succeeded().never_says("Left alone");
    assert_eq!(world.shell("git status --short"), "?? large\n");
}

#[test]
fn what_an_undo_overwrote_outlasts_expiry_and_goes_in_a_prune_only_with_leave() {
    let world = project();
    let first = task(&world, "cat $TMPDIR/download >copy; rm $TMPDIR/download");
    world.run(&["undo", "--yes"]).succeeded();
    task(&world, "echo 2 >tracked");
    world.run(&["undo", "--yes"]).succeeded();
    world.configure("checkpoints.keep = '1ms'");
    world.run(&["exec", "a question"]).succeeded();
    world.run(&["report", "prune", "--older-than", "0s"]).succeeded().says("Kept 2 undo records");
    world.run(&["redo", &first, "--yes"]).succeeded();
    assert_eq!(world.read("project/copy"), "ONLY\n");

    let mut prune = Terminal::start(&world, &["route-codex", "report", "prune", "--older-than", "0s"]);
    prune.wait_for("Go ahead?");
    prune.press("y\r");
    assert_eq!(prune.exit_code(), 0);
    world.run(&["redo", "--yes"]).exited(1).says("nothing to redo");
}

#[test]
fn a_file_keeps_its_extended_attributes() {
    let world = project();
    let file = world.path("project/tracked");
    xattr::set(&file, "user.origin", b"mine").unwrap();
    task(&world, "echo 2 >>tracked");
    world.run(&["undo", "--yes"]).succeeded();
    assert_eq!(xattr::get(&file, "user.origin").unwrap().as_deref(), Some(&b"mine"[..]));
}

#[test]
fn a_step_that_fails_takes_the_earlier_ones_back() {
    let world = project();
    task(&world, "echo 2 >README.md; echo 1 >new; echo 2 >tracked");
    // Nothing can be renamed onto a file that is itself mounted.
    let undo = "unshare --user --map-root-user --mount sh -c 'mount --bind tracked tracked; route-codex undo --yes'";
    world.try_shell(undo).exited(1).says("nothing was changed: cannot write tracked");
    assert_eq!(world.shell("cat README.md new tracked; ls -A | grep -c restoring || true"), "2\n1\n2\n0\n");
    world.run(&["redo", "--yes"]).exited(1).says("nothing to redo");
}

#[test]
fn stashed_work_stays_undoable_and_another_branch_is_named() {
    let world = project();
    task(&world, "echo 2 >tracked");
    world.shell("git stash -q");
    world.run(&["undo", "--yes"]).succeeded().says("nothing left to undo").never_says("branch");
    world.shell("git checkout -qb other; git stash pop");
    world.run(&["undo", "--yes"]).succeeded().says("ended on the branch main, and you are now on the branch other");
    assert_eq!(world.read("project/tracked"), "1\n");
}

#[test]
fn a_prompt_that_waits_keeps_no_other_undo_waiting_and_then_finds_the_files_changed() {
    let world = project();
    task(&world, "echo 2 >tracked");
    let mut waiting = Terminal::start(&world, &["route-codex", "undo"]);
    waiting.wait_for("Go ahead?");
    world.run(&["undo", "--yes"]).succeeded();
    waiting.press("y\r");
    assert_eq!(waiting.exit_code(), 1);
    waiting.wait_for("a file changed meanwhile");
}

#[test]
fn a_binary_diff_applies_in_a_sha_256_repository() {
    let world = World::new();
    world.shell(
        r"rm -rf .git; git init -q --object-format=sha256; printf '\0\1\2' >logo; git add .; git commit -qm start",
    );
    task(&world, r"printf '\0\3\4' >logo");
    assert_eq!(world.shell("route-codex diff | git apply --reverse; git status --short"), "");
}
