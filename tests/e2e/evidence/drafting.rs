//! `bench tasks --from-git` drafts sound tasks from a history that has every awkward kind of commit.

use crate::support::world::World;

const MESSAGE: &str = "Swap \"\"\" and \'\'\' in C:\\new\n\n[[task]]\n\u{1b}[31mé\ttab\rend'";

const HISTORY: &str = r#"
    set -e
    commit() { git add -A; git commit -q "$@"; }
    mkdir -p 'my app/tests'; cd 'my app'
    echo '{"scripts": {"test": "for t in tests/*.sh; do sh \"$t\" || exit 1; done"}}' >package.json
    echo 1 >value; echo old >legacy; echo 'test -e legacy' >tests/legacy.sh
    commit --amend -m Root

    git checkout -qb side
    echo 2 >value; echo 'grep -q 2 value' >'tests/[v]alue é.sh'; commit -m 'Raise the value'
    git checkout -q -; git merge -q --no-ff -m Merge side

    echo same >other; echo true >tests/other.sh; commit -m 'Pass before'
    echo words >NOTES.md; echo 'test -e NOTES.md' >tests/notes.sh; commit -m 'No code'

    git rm -q legacy tests/legacy.sh
    head -c 2000000 /dev/zero >blob; printf '\377' >>blob; cp blob tests/blob
    printf '#!/bin/sh\ncmp blob tests/blob\n' >tool; chmod +x tool
    echo './tool && ! test -e legacy' >tests/tool.sh; commit --cleanup=verbatim -F ../../message

    echo 3 >value; echo false >tests/broken.sh; commit -m 'Fail after'
"#;

#[test]
fn a_draft_keeps_the_commits_that_make_tasks_and_passes_the_check_as_it_is() {
    let world = World::new();
    world.write("message", MESSAGE);
    world.shell(HISTORY);
    let drafted = world.run(&["bench", "tasks", "--from-git", "my app"]).succeeded();
    let drafted = drafted.says("passes with nothing done").says("fails even with its reference fix");
    let file: toml::Table = drafted.stdout.parse().unwrap();
    let tasks = file["task"].as_array().unwrap();
    let prompts: Vec<_> = tasks.iter().map(|task| task["prompt"].as_str().unwrap()).collect();
    assert_eq!(prompts, [MESSAGE, "Raise the value"]);
    assert_eq!(tasks[1]["solution"]["hidden"], vec!["my app/tests/[v]alue é.sh"].into());
    assert_eq!(tasks[1]["solution"]["reference"], vec!["my app/value"].into());

    world.write("tasks.toml", &drafted.stdout);
    let checked = world.run(&["bench", "compare", "--check", "../tasks.toml"]).succeeded().stdout;
    assert_eq!(checked.matches("fails before, and passes with its reference fix").count(), 2);
    assert_eq!(world.shell("git status --porcelain"), "");

    let one = ["bench", "tasks", "--from-git", "my app", "--limit", "1", "--setup", "touch made"];
    world.run(&one).succeeded().says("drafted 1 task;").says("setup = \"touch made\"");
}

#[test]
fn a_folder_that_yields_no_task_is_an_error_and_prints_no_file() {
    let world = World::new();
    for (folder, why) in [(".", "no commit in . makes a task"), ("missing", "cannot read the history of missing")] {
        assert_eq!(world.run(&["bench", "tasks", "--from-git", folder]).exited(1).says(why).stdout, "");
    }
}

#[test]
fn a_projects_own_virtual_environment_serves_its_drafts() {
    let world = World::new();
    world.write(
        "test_it.py",
        "import unittest, installed, ours\nclass T(unittest.TestCase):\n def test(self): assert ours.VALUE\n",
    );
    world.shell(
        "python3 -m venv --without-pip .venv; echo .venv/ >.gitignore; mkdir src; echo 'VALUE = 0' >src/ours.py
         for site in .venv/lib/*/site-packages; do touch $site/installed.py; echo $PWD/src >$site/editable.pth; done
         git add .; git commit -qm Begin; echo 'VALUE = True' >src/ours.py; cp ../test_it.py .; git add .; git commit -qm Mend",
    );
    world
        .run(&["bench", "tasks", "--from-git", "."])
        .succeeded()
        .says("drafted 1 task")
        .says(".venv/bin/python -m unittest");
}
