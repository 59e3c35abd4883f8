//! A check finds the tools that the agent finds, and says so when one is missing.

use serde_json::json;

use super::corrections::attempts;
use crate::support::client::Client;
use crate::support::openai::{judgement, run, script};
use crate::support::records::{Outcome, Unverified};
use crate::support::world::World;

/// Has the agent run a command as it does unless it asks otherwise: in a login shell.
fn agent_runs(world: &World, command: &str) {
    world.openai.script([script(&format!("text(await tools.exec_command({{cmd: {}}}))", json!(command)))]);
}

/// Installs a `tool` that only these start-up files put on the path. Codex takes the shell from the user's account, so
/// there is one file for bash and one for zsh.
fn install_tool(world: &World, start_up_files: [&str; 2]) {
    world.write_program("home/my tools/tool", "echo managed");
    let lines = r#"printf Welcome; echo back >&2; export PATH="$HOME/my tools:/usr/bin:/bin" PRIVATE=exported"#;
    for file in start_up_files {
        world.write(&format!("home/{file}"), lines);
    }
}

#[test]
fn behind_an_editor_a_tool_from_a_start_up_file_is_found() {
    for (files, has_snapshot) in [([".profile", ".zprofile"], false), ([".bashrc", ".zshrc"], true)] {
        let mut world = World::new();
        world.configure_codex(&format!(
            "features = {{ plugins = false, apps = false, shell_snapshot = {has_snapshot} }}"
        ));
        world.configure("verify.checks = ['tool >check']");
        install_tool(&world, files);
        // Codex makes its snapshot in the background, and runs commands without it meanwhile.
        if has_snapshot {
            world.openai.script([run(r#"until ls "$CODEX_HOME"/shell_snapshots/*.sh; do sleep 0.1; done; sleep 1"#)]);
        }
        agent_runs(&world, "tool >agent");
        let mut client = Client::of(&world);
        let thread = client.open_thread(json!({"cwd": world.project}));
        client.turn(&thread, "write", json!({}));
        client.close().succeeded();
        assert_eq!(world.read("project/agent"), "managed\n", "the agent's tool, with {files:?}");
        assert_eq!(world.read("project/check"), "managed\n", "the check's tool, with {files:?}");
        assert_eq!(world.outcome(), Outcome::PASS);
    }
}

#[test]
fn start_up_files_add_to_the_path_and_nothing_else() {
    let mut world = World::new();
    world.configure("verify.judge = 'off'");
    world.configure_codex("shell_environment_policy.exclude = ['PRIVATE']");
    install_tool(&world, [".profile", ".zprofile"]);
    world.shell("for file in ~/.profile ~/.zprofile; do echo '; touch ~/escaped; sleep 600 &' >>$file; done");
    // The first tool has a namesake in the system's folders, and the second in the activated environment.
    world.write_program("home/my tools/uname", "echo newer");
    world.write_program("bin/tool", "echo activated");
    let check = r#"echo "$(uname),$(tool),$PRIVATE" >seen"#;
    world.run(&["--verify", check, "exec", "hi"]).succeeded();
    assert_eq!(world.read("project/seen"), "newer,activated,\n");
    assert!(!world.path("home/escaped").exists());

    world.run(&["--verify", "echo only this; false", "exec", "hi"]).exited(3).never_says("Welcome");
    assert_contains!(world.openai.turns().pop().unwrap().last_user_text(), "exit 1:\nonly this");
}

#[test]
fn a_check_that_never_could_start_is_no_old_failure() {
    let world = World::new();
    world.write("project/Makefile", "test:\n\tno-such-tool\n");
    for (value, setting) in [("1", "verify.checks = ['no-such-tool']"), ("2", "")] {
        world.configure(setting);
        world.openai.script(attempts(&[value]));
        world.openai.judge([judgement("met", "preexisting")]);
        let ran = world.run(&["exec", "write"]).succeeded();
        assert_eq!(world.outcome(), Outcome::unverified(Unverified::CheckDidNotRun), "{setting}");
        ran.says("is not installed");
    }
}

#[test]
fn work_that_keeps_a_failing_check_from_starting_is_sent_back() {
    let world = World::new();
    world.write_program("project/examine", "exit 1");
    world.configure("verify.checks = ['./examine']\nrouting.takeover = 'off'");
    world.openai.script([run("rm examine")]);
    world.openai.judge(vec![judgement("met", "preexisting"); 2]);
    world.run(&["exec", "write"]).succeeded();
    assert_eq!(world.outcome(), Outcome::FAIL.after_corrections(1));
}

#[test]
fn a_unittest_project_is_tested_without_pytest() {
    let world = World::new();
    let test = "import unittest\nclass Answer(unittest.TestCase):\n  def test(self): self.assertIn('42', open('answer').read())";
    world.write("project/tests/test_answer.py", test);
    world.write("project/answer", "42");
    world.openai.script(attempts(&["41", "42"]));
    world.run(&["exec", "write"]).succeeded();
    assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1));
    assert_eq!(world.first_verification().checks[0].command, "python3 -m unittest discover -s tests");
}
