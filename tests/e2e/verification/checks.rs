//! Which checks run, with what variables, and when their results count.

use super::corrections::{CHECK, attempts};
use crate::support::openai::{Seen, judgement, run, say};
use crate::support::records::{Outcome, ShownCheck, Takeover, Unverified, Verdict};
use crate::support::world::World;

fn last_check_shown(world: &World) -> ShownCheck {
    world.openai.last_case().checks.remove(0)
}

#[test]
fn a_check_that_the_agent_rewrote_is_no_pass_by_itself() {
    let world = World::new();
    world.write("project/check.sh", CHECK);
    world.openai.script([run("echo true >check.sh")]);
    world.run(&["--verify", "sh check.sh", "exec", "write"]).succeeded();
    assert_eq!(last_check_shown(&world).rewritten_files, ["check.sh"]);

    world.configure("verify.judge = 'off'");
    world.write("project/.gitignore", "check.sh");
    world.openai.script([run("echo 'exit 0' >check.sh")]);
    world.run(&["--verify", "sh check.sh", "exec", "write"]).exited(3).says("the work changed a check");
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::CheckRewritten));
}

#[test]
fn a_standing_check_that_already_failed_starts_no_correction() {
    let world = World::new();
    world.write("project/.gitignore", "node_modules\nruns\n");
    world.write("project/node_modules/old/index.js", "console.log('FAIL in', process.cwd()); process.exit(1)");
    let check = r#"echo >>runs; node -e "require(\"old\")""#;
    for judge in ["", "verify.judge = 'off'"] {
        world.shell("rm -f answer runs");
        world.configure(&format!("verify.checks = ['{check}']\n{judge}"));
        world.openai.script(attempts(&["42"]));
        world.run(&["exec", "write"]).succeeded().says("as it did before the task");
        assert_eq!(world.outcome(), Outcome::unverified(Unverified::Preexisting));
        assert_eq!(world.read("project/runs"), "\n");
    }
    let shown = last_check_shown(&world);
    assert!(shown.output.starts_with("FAIL in"), "{}", shown.output);
    assert_eq!(shown.before_the_change.unwrap().output, shown.output);

    world.run(&["--verify", check, "exec", "write"]).exited(3);
    assert_eq!(world.task().verdict, Verdict::Fail);
}

#[test]
fn a_copy_that_fails_for_another_reason_excuses_no_break() {
    let world = World::new();
    world.write("project/.gitignore", "node_modules\ndist\n");
    world.shell("mkdir node_modules dist; touch node_modules/tool dist/tool; echo 42 >answer");
    // The last check reads the user's tree wherever it runs, as an editable install does.
    let by_full_path = format!("grep -q 42 {}", world.path("project/answer").display());
    for check in [
        "test -f node_modules/tool && grep -q 42 answer",
        "test -f dist/tool && grep -q 42 answer",
        by_full_path.as_str(),
    ] {
        world.configure(&format!("verify.checks = ['{check}']\nverify.judge = 'off'"));
        world.openai.script(attempts(&["41", "42"]));
        world.run(&["exec", "write"]).succeeded();
        assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1), "{check}");
    }
}

#[test]
fn words_in_the_output_are_no_proof_of_a_refusal() {
    let world = World::new();
    let check = "grep -q 42 answer || { echo FAIL maps EPERM to a friendly message; false; }";
    for judge in ["", "verify.judge = 'off'"] {
        world.configure(judge);
        world.openai.script(attempts(&["41", "42"]));
        world.run(&["--verify", check, "exec", "write"]).succeeded().never_says("blocked by the sandbox");
        assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1));
    }
}

#[test]
fn a_check_has_the_agents_variables_and_ci() {
    let mut world = World::new();
    world.configure("verify.judge = 'off'");
    world.set("PRIVATE", "inherited");
    world.write("codex/work.config.toml", "shell_environment_policy.set.FROM_PROFILE = 'yes'");
    let check = r#"echo "$PRIVATE,$FROM_PROFILE,$CI" >seen"#;
    let policy = "shell_environment_policy.inherit='core'";
    for mode in ["workspace-write", "danger-full-access"] {
        world.run(&["--verify", check, "exec", "-s", mode, "-p", "work", "-c", policy, "hi"]).succeeded();
        assert_eq!(world.read("project/seen"), ",yes,true\n", "{mode}");
    }
}

#[test]
fn in_a_monorepo_the_packages_that_changed_are_tested_as_they_were_at_the_start() {
    let world = World::new();
    for package in ["api", "web"] {
        world.write(&format!("project/packages/{package}/Makefile"), "test:\n\ttrue\n");
    }
    world.openai.script([run("cd packages/api; echo 1 >a; mkdir own; printf 'test:\\n' >own/Makefile; touch go.mod")]);
    world.run(&["exec", "write"]).succeeded();
    let task = world.task();
    let commands: Vec<_> = task.verifications[0].checks.iter().map(|check| &check.command).collect();
    assert_eq!(commands, ["cd packages/api && make test"]);
    assert_eq!(task.verdict, Verdict::Pass);
}

#[test]
fn the_same_evidence_is_judged_once() {
    let world = World::new();
    world.openai.script([attempts(&["41"]), vec![say("It is right as it is.")], attempts(&["42"])].concat());
    world.openai.judge([judgement("unmet", "slip")]);
    world.run(&["--verify", CHECK, "exec", "write"]).succeeded();
    assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1).taken_over(Takeover::RepeatedDefect));
    assert_eq!(world.openai.calls(Seen::is_judge).len(), 2);
}
