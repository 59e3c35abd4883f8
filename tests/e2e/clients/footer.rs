//! The TUI's footer shows the pair, the cost and the stage as they change, and is left out where it cannot work.

use regex::Regex;

use crate::support::openai::{Step, judgement, run, say};
use crate::support::programs::{CURRENT_CODEX, OLDER_CODEX, codex_folder, eventually};
use crate::support::signal::Signal;
use crate::support::terminal::Terminal;
use crate::support::world::{Transport, World};
use crate::{LUNA, SOL};

const SERVER: &str = "route_codex_footer";

#[track_caller]
fn await_match(tui: &Terminal, pattern: &str) {
    let regex = Regex::new(pattern).unwrap();
    tui.wait_until(pattern, |text| regex.is_match(text));
}

#[test]
fn it_shows_the_pair_the_cost_and_the_stage_beside_what_codex_showed() {
    let mut world = World::new();
    world.set("HOME", world.project.parent().unwrap().to_owned());
    world.write(".profile", world.read("home/.profile"));
    let [judged, corrected, judging_again, never] = [(); 4].map(|()| Signal::default());
    let until = |signal: &Signal| [Step::Await(signal.clone())];
    world.jev.route(&["luna", "luna", "sol/high"]);
    world.openai.script([run("echo 1 >a"), say("Claimed.")]);
    world.openai.script([run("echo 2 >a").before_completing(until(&corrected)), say("Mended.")]);
    world.openai.judge([
        judgement("unmet", "slip").before_completing(until(&judged)),
        judgement("met", "none").before_completing([Step::Raise(judging_again.clone()), Step::Await(never)]),
    ]);
    let mut tui = Terminal::tui(&world, &[]);
    tui.enter("write the file");
    let cost = r"\$0\.0*[1-9]\d*";
    await_match(&tui, &format!("GPT-6.3-Astra default · ~/project · [^~]+ served by {LUNA} · {cost} · verifying"));
    judged.raise();
    await_match(&tui, &format!("served by {SOL} · {cost} · correction 1 of 1"));
    corrected.raise();
    await_match(&tui, &format!("served by {SOL} · {cost} · verifying"));
    // A call that is cut off makes the session's total a lower bound.
    judging_again.wait();
    tui.press("\x1b");
    tui.wait_for("interrupted");
    tui.wait_until("an idle footer", |text| text.contains("served by") && !text.contains("verifying"));
    tui.run(&world, "route-codex pin sol/low");
    tui.wait_for(&format!("served by {SOL} · pinned to sol/low"));
    tui.enter("a question");
    await_match(&tui, &format!("pinned to gpt-6.2-sol/low · {cost} · session ≥{cost}"));
    tui.quit();
    // Neither the agent nor the judge hears of the server.
    assert!(world.openai.calls(|call| call.mentions(SERVER)).is_empty());
}

#[test]
fn a_chatgpt_login_sees_its_quota_and_the_provider_ends_with_codex() {
    let mut world = World::over(Transport::Http);
    world.sign_in_with_chatgpt();
    world.openai.state.lock().headers =
        vec![("x-codex-primary-used-percent", "12".into()), ("x-codex-primary-window-minutes", "300".into())];
    let mut tui = Terminal::tui(&world, &[]);
    tui.enter("a question");
    tui.wait_for(&format!("served by {LUNA} · 5-hour 12% used"));
    assert!(world.is_running("route-codex footer-provider"));
    tui.quit();
    eventually("the provider ends", || !world.is_running("route-codex footer-provider"));
}

/// A world whose Codex prints its arguments in place of starting the TUI. The real one still answers questions about
/// its setup.
fn echoing_the_tuis_arguments(version: &str) -> World {
    let mut world = World::with(version, Transport::WebSocket);
    world.set("REAL_CODEX", codex_folder(version).join("codex"));
    world
        .write_program("bin/codex", r#"case "$*" in *openai_base_url*) echo "$*";; *) exec "$REAL_CODEX" "$@";; esac"#);
    world
}

#[test]
fn it_is_left_out_where_it_is_unwanted_or_cannot_work() {
    let is_offered = |world: &World, arguments: &[&str]| {
        let given = world.run(arguments).succeeded().says("openai_base_url");
        assert_eq!(given.has(SERVER), given.has("tui_extensions_statusline=true"));
        given.has(SERVER)
    };
    let mut world = echoing_the_tuis_arguments(CURRENT_CODEX);
    world.write("codex/own.config.toml", "tui.status_line = ['model']");
    assert!(is_offered(&world, &[]));
    for arguments in [
        &["--off"][..],
        &["-p", "own"],
        &["-c", "tui.status_line=[]"],
        &["-c", "tui.status_line_provider={server='theirs',tool='line'}"],
        &["-c", "features.tui_extensions_statusline=false"],
        &["--disable", "tui_extensions_statusline"],
    ] {
        assert!(!is_offered(&world, arguments), "{arguments:?}");
    }
    world.configure("tui.footer = false");
    assert!(!is_offered(&world, &[]));
    for (wish, expected) in [("0", false), (" On", true)] {
        world.set("ROUTE_CODEX_FOOTER", wish);
        assert_eq!(is_offered(&world, &[]), expected);
    }
    world.configure_codex("tui.status_line = ['git-branch']");
    assert!(!is_offered(&world, &[]));
    world.set("ROUTE_CODEX_FOOTER", "maybe");
    world.run(&[]).exited(2).says("ROUTE_CODEX_FOOTER is \"maybe\"; set it to 0 or 1");
    let older = echoing_the_tuis_arguments(OLDER_CODEX);
    assert!(!is_offered(&older, &[]));
}
