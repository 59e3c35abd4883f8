//! A long session stays usable: the log of its tasks, undo across several of them, and settings that take hold as it
//! runs.

use regex::Regex;
use serde_json::json;

use crate::screens::assert_shown;
use crate::support::openai::{run, say};
use crate::support::records::{LoggedTask, Outcome};
use crate::support::terminal::Terminal;
use crate::support::world::World;
use crate::verification::tested::{node_project, test};
use crate::{HOST, LUNA};

const GUIDE: &str = "docs/guide.md";

/// Types a request, and waits until its task has its verdict and Codex is idle.
fn turn(world: &World, tui: &Terminal, request: &str) {
    let ended = || std::fs::read_to_string(world.path("turns")).unwrap_or_default().lines().count();
    let before = ended();
    tui.enter(request);
    tui.eventually(&format!("the turn of {request:?} ends"), || ended() > before);
    tui.wait_until("an idle screen", |text| !text.contains("to interrupt") && !text.contains("verifying"));
}

/// One field of each task in the log, newest first.
fn logged<Field>(world: &World, field: impl Fn(LoggedTask) -> Field) -> Vec<Field> {
    world.log().into_iter().map(field).collect()
}

#[test]
fn five_turns_with_a_failure_a_revert_and_a_change_of_setting() {
    let world = node_project(&test("prints", "console.log('noise\\n'.repeat(200))"));
    world.configure(r#"prices."jev-1.14.0" = { input = 0, output = 0 }"#);
    let mut tui = Terminal::tui(&world, &["--turn-log", "../turns"]);
    turn(&world, &tui, "what is the answer?");

    let set = |value| [run(&format!("echo 'exports.value = {value}' >answer.js")), say("Done.")];
    world.openai.script([set("41"), set("6 * 7")].concat());
    turn(&world, &tui, "compute the answer");
    tui.wait_for("PASS after 1 correction");
    let rows = tui.rows();
    let place = |words| rows.iter().position(|row| row.contains(words)).unwrap_or_else(|| panic!("{rows:#?}"));
    assert!(place("PASS after") - place("FAIL, so") <= 40, "{rows:#?}");
    let told = &rows[place("FAIL, so")..];
    let told = told[..told.iter().position(|row| row.contains("41 == 42")).unwrap() + 1].join("\n");
    assert_eq!(rows.iter().filter(|row| row.contains("41 == 42")).count(), 1, "{rows:#?}");
    assert_shown(GUIDE, "route-codex", &format!("› compute the answer\n…\n{told}\n…\n"));

    tui.run(&world, "route-codex config set budget.day_usd 5");
    tui.wait_for("budget.day_usd = 5");
    world.openai.script([run("echo one >notes.md")]);
    turn(&world, &tui, "take a note");
    tui.wait_for("of $5.00");
    world.openai.script([run("echo two >>notes.md")]);
    turn(&world, &tui, "add to the note");

    // The first Esc primes, and the second opens the last message.
    tui.press("\x1b");
    tui.wait_for("esc again");
    tui.press("\x1b");
    tui.wait_until("the last message", |text| !text.contains("esc again"));
    tui.press("\r");
    tui.wait_for("1 reverted turn still in your files");
    tui.press("\x15");
    tui.run(&world, "route-codex undo --reverted --yes");
    tui.wait_for("Put back 1 file");
    assert_eq!(world.read("project/notes.md"), "one\n");

    world.write("ours/config.toml", "verify = ");
    turn(&world, &tui, "anything else?");
    tui.wait_for("the earlier settings stay in force");
    tui.wait_for("of $5.00");
    tui.quit();
    world.configure("");

    assert_eq!(logged(&world, |task| task.reverted), [false, true, false, false, false]);
    let varying = [(r"(?m)^  [0-9a-f]{6}-", "  2da5dc-"), (r"\d\d:\d\d", "09:30")];
    let steady = |text: String, (pattern, sample): &(&str, &str)| {
        Regex::new(pattern).unwrap().replace_all(&text, *sample).into_owned()
    };
    let log = varying.iter().fold(world.shell("route-codex log"), steady);
    assert_shown(GUIDE, "route-codex log", &log);
}

/// Starts a new session, and runs one unverified task in it for each command.
fn write_in_turns(world: &World, commands: &[&str]) {
    for (index, command) in commands.iter().enumerate() {
        world.openai.script([run(command)]);
        let resume = if index == 0 { "" } else { "resume --last" };
        world.shell(&format!("route-codex --no-verify exec {resume} 'request {index}'"));
    }
}

#[test]
fn each_undo_goes_one_task_further_within_the_session_and_redo_comes_forward_again() {
    let world = World::new();
    write_in_turns(&world, &["echo 0 >older"]);
    write_in_turns(&world, &["echo 1 >a", "echo 2 >gone", "echo 3 >a"]);
    world.shell("rm gone");
    let after = |command: &str| {
        world.shell(&format!("route-codex {command} --yes >/dev/null; cat older a 2>/dev/null | tr -d '\\n'"))
    };
    assert_eq!(["undo", "undo", "undo", "redo", "redo"].map(after), ["01", "0", "0", "01", "03"]);
}

#[test]
fn several_tasks_are_shown_and_undone_as_one_step_that_keeps_the_users_edits() {
    let world = World::new();
    world.write("project/a", "1\n2\n3\n4\n5\n6\n7\n");
    write_in_turns(&world, &["echo kept >kept", "sed -i s/1/one/ a; mkdir new; touch new/b"]);
    world.shell("sed -i s/4/MINE/ a");
    write_in_turns(&world, &["sed -i s/7/seven/ a; echo b >new/b"]);
    let first = world.log().remove(1).id;
    world.run(&["diff", "--since", &first]).says("+one").says("+seven").never_says("+MINE").never_says("kept");

    world.shell("sed -i s/one/uno/ a");
    world.run(&["undo", "--since", &first, "--yes"]).exited(1).says("nothing was written");
    assert_eq!(world.read("project/new/b"), "b\n");
    world.shell("sed -i s/uno/one/ a");
    world.run(&["undo", "--since", &first, "--yes"]).succeeded().says("2 tasks");
    assert_eq!(world.shell("cat a kept; ls").replace('\n', " "), "1 2 3 MINE 5 6 7 kept README.md a kept ");
    assert_eq!(logged(&world, |task| task.undone), [true, true, false]);
    world.run(&["redo", "--yes"]).succeeded();
    assert_eq!(world.shell("cat a new/b").replace('\n', " "), "one 2 3 MINE 5 6 seven b ");

    let as_the_log_shows_it = format!("{first:.6}-1");
    world.run(&["undo", "--since", &as_the_log_shows_it, "--yes"]).succeeded();
    world.run(&["redo", &as_the_log_shows_it, "--yes"]).succeeded().says("Brought back 2 files");
}

#[test]
fn each_task_goes_by_its_own_request_which_is_not_stored() {
    let world = World::new();
    let mut client = crate::support::client::Client::of(&world);
    let thread = client.open_thread(json!({}));
    for request in ["FIRST-WISH", "SECOND-WISH"] {
        client.turn(&thread, request, json!({}));
    }
    client.close();
    assert_eq!(logged(&world, |task| task.request.unwrap()), ["SECOND-WISH", "FIRST-WISH"]);
    world.run(&["report", &world.log()[0].id]).says("SECOND-WISH").never_says("FIRST-WISH");
    assert!(world.files_holding(&world.path("ours"), "-WISH").is_empty());
    world.run(&["report", "list", "--since", "Today"]).says("FIRST-WISH");
}

#[test]
fn with_keep_model_the_users_own_model_works_and_is_checked_until_setup_chooses_otherwise() {
    let world = node_project("");
    world.run(&["setup", "--keep-model"]).succeeded().says("you chose to keep your model");
    for (flags, pair) in [(&[][..], HOST), (&["-m", "luna/high"], LUNA)] {
        world.openai.script([run("echo more >>README.md")]);
        world.run(&[&["exec"], flags, &["work"]].concat()).says("PASS: the existing tests still pass");
        assert_eq!(world.openai.pairs().pop().unwrap(), pair);
    }
    assert!(world.jev.asked().is_empty());
    world.run(&["setup", "--no-jev"]).says("each task runs on gpt-6.2-sol/low");
    assert_lacks!(world.read("ours/config.toml"), "always");
}

#[test]
fn parallel_edits_of_the_config_lose_nothing_and_a_project_is_told_what_it_may_not_set() {
    let world = World::new();
    world.shell("for n in $(seq 12); do route-codex config set privacy.deny /private$n & done; wait");
    assert_eq!(world.read("ours/config.toml").matches("/private").count(), 12);
    world
        .run(&["config", "set", "verify.sandbox", "false", "--project"])
        .exited(2)
        .says("a project may not set verify.sandbox");
}

#[test]
fn exec_says_what_failed_when_it_is_sent_back_and_try_again_keeps_the_runs_rights() {
    let mut world = node_project("");
    world.configure_codex("sandbox_mode = 'read-only'");
    world.openai.script([run("echo 'exports.value = 41' >answer.js")]);
    let failed = world.run(&["exec", "-s", "workspace-write", "work"]);
    let failed = failed.says("FAIL, so correction 1 begins: `npm test` failed with exit 1; failing: answers");
    let retry = failed.stderr.split_once("Try again  ").unwrap().1.lines().next().unwrap();
    world.openai.script([run("echo 'exports.value = 6 * 7' >answer.js")]);
    world.try_shell(retry).succeeded();
}

#[test]
fn switching_is_called_unproven_only_until_a_switch_has_worked() {
    let world = World::new();
    world.run(&["exec", "work"]).says("switching is unproven").never_says("Switches").never_says("Fallbacks");
    world.jev.route(&["luna", "sol/low"]);
    world.openai.script([run("true")]);
    world.run(&["exec", "work"]).says("Switches 1").never_says("unproven");
    world.run(&["exec", "work"]).succeeded().never_says("unproven");
    world.configure("routing.require_proof = true");
    world.run(&["status"]).says("routing.require_proof is set");
}

#[test]
fn a_config_that_breaks_while_routing_is_off_takes_neither_routing_nor_checks_from_later_turns() {
    let world = World::new();
    world.run(&["off"]).succeeded();
    world.write("ours/config.toml", "verify = ");
    let mut tui = Terminal::tui(&world, &["--turn-log", "../turns"]);
    world.configure("");
    turn(&world, &tui, "what is the answer?");
    world.write("ours/config.toml", "verify = ");
    turn(&world, &tui, "and now?");
    world.run(&["on"]).succeeded();
    world.openai.script([run("echo one >notes.md")]);
    turn(&world, &tui, "take a note");
    tui.quit();
    world.configure("");
    assert_eq!(world.outcome(), Outcome::PASS);
}
