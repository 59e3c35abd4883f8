//! Verification works under a shell that prints as it starts, which would spoil the Stop hook's reply.

use super::corrections::{CHECK, attempts};
use crate::support::openai::{run, say};
use crate::support::programs::{CURRENT_CODEX, OLDER_CODEX, eventually};
use crate::support::records::Outcome;
use crate::support::terminal::Terminal;
use crate::support::world::{Transport, World};

/// A world whose shell prints as it starts. Codex takes the shell from the user's account, so bash, zsh and fish are
/// all set up.
fn noisy_world(codex: &str) -> World {
    let mut world = World::with(codex, Transport::WebSocket);
    // What is remembered of the shell while it was quiet must not outlast that.
    world.run(&["--off", "exec", "hi"]).succeeded();
    world.openai.state.lock().calls.clear();
    for file in ["home/greeting", "home/.zshenv", "home/.config/fish/config.fish"] {
        world.write(file, "echo Welcome back\n");
    }
    world.set("BASH_ENV", world.path("home/greeting"));
    world
}

#[test]
fn a_correction_still_reaches_the_agent() {
    for codex in [CURRENT_CODEX, OLDER_CODEX] {
        let world = noisy_world(codex);
        world.openai.script(attempts(&["41", "42"]));
        world.run(&["--verify", CHECK, "exec", "--ephemeral", "write"]).succeeded();
        assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1), "{codex}");
        assert_lacks!(world.openai.turns()[0].body.to_string(), "route_codex");
    }
}

#[test]
fn the_tui_shows_the_verdict_and_escape_cancels_a_check() {
    let world = noisy_world(CURRENT_CODEX);
    world.configure("verify.checks = ['test -f second || sleep 7772']");
    world.openai.script([run("echo 1 >first"), say("Done."), run("echo 2 >second")]);
    let mut tui = Terminal::tui(&world, &[]);
    tui.enter("write one");
    eventually("the check starts", || world.is_running("sleep 7772"));
    assert!(world.is_running("route_codex_hook"), "this account's shell is none of bash, zsh and fish");
    tui.press("\x1b");
    eventually("the check is killed", || !world.is_running("sleep 7772"));
    tui.wait_until("the interruption", |text| !text.contains("to interrupt"));
    tui.enter("write another");
    tui.wait_for("Compass: PASS");
    tui.wait_for_turns(1);
    tui.quit();
}
