//! The manual's job for GitHub Actions works as written, from its task on, and keeps the key from the agent.

use crate::support::openai::{API_KEY, run};
use crate::support::world::World;

const MANUAL: &str = include_str!("../../../docs/clients.md");

/// The task's step and the one after it, as one script that stops at a failure, as Actions would.
fn job() -> String {
    let between = |start, end| MANUAL.split_once(start).unwrap().1.split_once(end).unwrap().0;
    let task = between("- run: >-", "env:").split_whitespace().collect::<Vec<_>>().join(" ");
    format!("set -e\nCODEX_API_KEY={API_KEY} {task}\n{}", between("        run: |", "- if:"))
}

fn runner() -> World {
    let mut world = World::new();
    world.shell("rm ../codex/auth.json");
    world.configure("jev.enabled = false");
    world.configure_codex("features = { plugins = false, apps = false }");
    world.set("GITHUB_STEP_SUMMARY", world.path("summary"));
    world.set("RUNNER_TEMP", world.path("tmp"));
    world
}

#[test]
fn the_agent_cannot_put_the_key_into_the_patch() {
    let world = runner();
    let hunt = "(env; cat /proc/*/environ; grep -r ^ $CODEX_HOME) | grep -aoE 'made-up-[a-z-]+|RUNNER_TEMP' >found";
    world.openai.script([run(hunt)]);
    world.shell(&job());
    let patch = world.read("tmp/fix.patch");
    assert_contains!(patch, "RUNNER_TEMP");
    assert_lacks!(patch, API_KEY);
}

#[test]
fn it_succeeds_though_nothing_changed() {
    let world = runner();
    world.shell(&job());
    assert_eq!(world.read("tmp/fix.patch"), "");
    assert_contains!(world.read("summary"), "Router Compass");
}
