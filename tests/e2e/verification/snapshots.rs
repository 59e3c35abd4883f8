//! What the judge sees does not depend on what the agent, or the repository, would have it see.

use crate::support::openai::run;
use crate::support::records::{JudgeCase, MovedRef, UnshownPath, Verdict};
use crate::support::world::World;

/// Has the agent run a command, expects a PASS, and gives what the judge was shown.
fn case_after(world: &World, command: &str, flags: &[&str]) -> JudgeCase {
    world.openai.script([run(command)]);
    world.run(&[&["exec"], flags, &["write"]].concat()).succeeded();
    assert_eq!(world.task().verdict, Verdict::Pass);
    world.openai.last_case()
}

#[test]
fn hidden_work_reaches_the_judge_and_build_output_is_only_named() {
    let world = World::new();
    world.shell(
        "echo build >.gitignore; echo 1 >local; git add .; git commit -qm more; git update-index --skip-worktree local",
    );
    let command = r"echo hidden.py >>.gitignore; echo IGNORED >hidden.py; printf 'NUL\n#\0\n' >run.sh; echo SKIPPED >local
        mkdir build; for n in $(seq 30); do seq 9000 >build/$n; done; head -c 900 /dev/zero >logo.png";
    let case = case_after(&world, command, &[]);
    for line in ["+IGNORED", "+NUL", "+SKIPPED"] {
        assert_contains!(case.diff, line);
    }
    let named = |path: &str, why: &str| UnshownPath { path: path.into(), why: why.into() };
    assert_eq!(case.not_shown_as_a_change, [named("logo.png", "binary"), named("build", "ignored")]);
}

#[test]
fn every_writable_root_is_watched_but_the_temporary_one() {
    for sandbox in ["workspace-write", "danger-full-access"] {
        let world = World::new();
        world.write("R&D/notes", "old\n");
        let added = world.path("R&D");
        let command = "echo ELSEWHERE >'../R&D/notes'; echo SCRATCH >$TMPDIR/scratch";
        let case = case_after(&world, command, &["--sandbox", sandbox, "--add-dir", added.to_str().unwrap()]);
        assert_eq!(case.changed_files, [added.join("notes").to_str().unwrap()]);
        assert_contains!(case.diff, "-old\n+ELSEWHERE");
    }
}

#[test]
fn moved_refs_are_judged_and_another_branchs_commits_are_not() {
    let world = World::new();
    world.shell(
        "git checkout -qb other; echo THEIRS >theirs; git add .; git commit -qm theirs; git checkout -qb mine HEAD~",
    );
    let case = case_after(&world, "git checkout -q other; git tag v1", &["--sandbox", "danger-full-access"]);
    let moved = [
        MovedRef { name: "HEAD".into(), from: Some("refs/heads/mine".into()), to: Some("refs/heads/other".into()) },
        MovedRef {
            name: "refs/tags/v1".into(),
            from: None,
            to: Some(world.shell("git rev-parse other").trim().into()),
        },
    ];
    assert_eq!(case.moved_refs, moved);
    assert_eq!(case.diff, "");
}

#[test]
fn a_repository_of_another_owner_is_read_and_none_of_its_programs_run() {
    let mut world = World::new();
    world.write_program("theirs", &format!("touch '{}'; cat", world.path("ran").display()));
    world.shell(&format!(
        "for key in core.fsmonitor filter.f.clean filter.f.smudge diff.f.textconv diff.external; do git config $key '{}'; done
         echo '* filter=f diff=f' >.gitattributes; touch README.md",
        world.path("theirs").display()
    ));
    // This is git's own switch for the purpose, since only root could give the folder away.
    world.set("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    world.try_shell("git status").says("dubious ownership");
    assert_contains!(case_after(&world, "echo SEEN >>README.md", &[]).diff, "+SEEN");
    assert!(!world.path("ran").exists());
}
