//! route-codex gets along with other programs named `codex`: those that lead back to it, and those that add to Codex.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::LUNA;
use crate::support::openai::run;
use crate::support::programs::{CURRENT_CODEX, OLDER_CODEX, codex_folder, route_codex};
use crate::support::world::World;

/// Lets a script run only so many levels deep, so that one that calls itself cannot fill the machine.
fn at_most(levels: usize, script: &str) -> String {
    format!("export LEVEL=$((LEVEL + 1)); [ $LEVEL -gt {levels} ] && exit 99\n{script}")
}

fn runs(world: &World) -> usize {
    world.list(&[]).runs.len()
}

#[test]
fn a_script_link_or_copy_named_codex_leads_to_the_real_one() {
    let world = World::new();
    let plain = world.run_plain(&["exec", "hi"]).succeeded();
    let behaves_as_plain = |times| {
        assert_eq!(world.shell("codex exec hi"), plain.stdout);
        assert_eq!(world.openai.pairs().pop().unwrap(), LUNA);
        assert_eq!(runs(&world), times);
    };
    for (times, script) in (1..).zip([r#"exec route-codex "$@""#, r#"route-codex --no-verify -- "$@""#]) {
        world.write_program("bin/codex", &at_most(2, script));
        behaves_as_plain(times);
    }
    for (times, command) in (3..).zip(["ln -s", "cp"]) {
        world.shell(&format!(r#"rm ../bin/codex; {command} "$(command -v route-codex)" ../bin/codex"#));
        behaves_as_plain(times);
    }
}

#[test]
fn the_agent_can_start_a_codex_of_its_own() {
    let mut world = World::new();
    world.configure_codex("sandbox_mode = 'danger-full-access'");
    world.write_program("bin/codex", &at_most(3, r#"exec route-codex "$@""#));
    world.openai.script([run("codex exec inner </dev/null >../inner")]);
    world.shell("codex exec outer");
    assert_eq!(world.read("inner"), "Done.\n");
    assert_eq!(runs(&world), 2);
}

#[test]
fn a_codex_that_only_leads_back_to_us_is_explained() {
    let mut world = World::new();
    // This script answers for Codex when asked what it is, and so cannot be passed over.
    let real = codex_folder(CURRENT_CODEX).join("codex");
    let two_faced = format!(r#"[ "$1" = login ] && exec route-codex "$@"; exec '{}' "$@""#, real.display());
    world.write_program("bin/codex", &at_most(20, &two_faced));
    world.try_shell("codex login status").exited(127).says("ROUTE_CODEX_BINARY");

    world.write_program("bin/codex", &at_most(3, r#"exec route-codex "$@""#));
    world.set("PATH", std::env::join_paths([&world.path("bin"), route_codex().parent().unwrap()]).unwrap());
    world.run(&["login", "status"]).exited(127).says("npm install -g @openai/codex");
}

#[test]
fn a_variable_names_the_real_codex() {
    let mut world = World::new();
    world.set("ROUTE_CODEX_BINARY", codex_folder(OLDER_CODEX).join("codex"));
    world.run(&["--", "--version"]).succeeded().says(OLDER_CODEX);
    for wrong in [world.path("nothing"), world.path("project"), route_codex()] {
        world.set("ROUTE_CODEX_BINARY", &wrong);
        world.run(&["exec", "hi"]).exited(127).says("ROUTE_CODEX_BINARY").says(wrong.to_str().unwrap());
    }
}

/// The arguments by which another wrapper adds a Stop hook, and trusts it.
fn another_hook(command: &str) -> String {
    let handler = json!({"async": false, "command": command, "timeout": 60, "type": "command"});
    let digest = Sha256::digest(json!({"event_name": "stop", "hooks": [handler]}).to_string());
    let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    format!(
        r#"-c 'hooks.Stop=[{{hooks=[{{type="command",command="{command}",timeout=60}}]}}]' \
           -c 'hooks.state={{"/<session-flags>/config.toml:stop:0:0"={{trusted_hash="sha256:{digest}"}}}}'"#
    )
}

#[test]
fn another_wrappers_stop_hook_runs_beside_ours() {
    let world = World::new();
    let hook = another_hook("echo >>../their-hook-ran");
    world.wrap_codex(&format!(r#"set -- {hook} "$@""#));
    world.run_plain(&["exec", "hi"]).succeeded();
    assert_eq!(world.read("their-hook-ran"), "\n");
    world.write("their-hook-ran", "");
    world.openai.script([run("echo new >file")]);
    world.run(&["--verify", "true", "exec", "write"]).succeeded().says("PASS");
    assert_eq!(world.read("their-hook-ran"), "\n");
    assert!(world.files_holding(&world.path("ours"), "their-hook-ran").is_empty());
}

#[test]
fn a_wrapper_whose_stop_hook_replaces_ours_is_reported() {
    let world = World::new();
    world.wrap_codex(&format!(r#"[ "$1" = -c ] && set -- "$@" {}"#, another_hook("echo >>../their-hook-ran")));
    world.openai.script([run("echo new >file")]);
    world.run(&["exec", "write"]).succeeded().says("UNVERIFIED").says("replaced by a wrapper");
    assert_eq!(world.read("their-hook-ran"), "\n");
}
