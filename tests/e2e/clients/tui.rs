//! Turns in Codex's real TUI are routed, verified and summed up, and its keys and job control still work.

use rustix::process::Signal as Kill;
use serde_json::json;

use crate::assertions::non_empty;
use crate::support::openai::{Seen, Step, judgement, run, say, stall};
use crate::support::records::Unverified;
use crate::support::signal::Signal;
use crate::support::terminal::Terminal;
use crate::support::world::{Transport, World, send};
use crate::{HOST, LUNA, SOL, on_both_transports};

on_both_transports!(each_turn_is_routed_verified_and_summed_up);

fn each_turn_is_routed_verified_and_summed_up(transport: Transport) {
    let mut world = World::over(transport);
    // The footer is off because Codex asks for no title when it is on.
    world.set("ROUTE_CODEX_FOOTER", "0");
    world.configure("verify.judge = 'sol/medium'\nverify.detect = 'exec'");
    world.jev.route(&["sol/high", "luna"]);
    world.openai.script([run("echo 1 >a"), say("Claimed."), run("echo 2 >a"), say("Mended."), say("An answer.")]);
    world.openai.judge([judgement("unmet", "slip")]);
    world.write("project/Makefile", "test:\n");
    let mut tui = Terminal::tui(&world, &[]);
    tui.enter("write the file");
    tui.wait_for("Router Compass: PASS after 1 correction, judge only · $");
    tui.wait_for("sol/high ×1, luna/high ×3");
    tui.wait_for("Router Compass: FAIL, so correction 1 begins · $");
    tui.wait_for("to add one: `route-codex config set verify.checks 'make test' --project`");
    tui.wait_for("routing each call among");
    tui.wait_for_turns(2);
    tui.enter("a question");
    tui.wait_for("Router Compass: no change · $");
    tui.wait_for_turns(3);
    assert_eq!(tui.text().matches("to add one").count(), 1);
    assert_lacks!(tui.text(), "need review");
    assert_lacks!(tui.text(), "daemon");
    tui.quit();
    tui.wait_for("Verdict PASS after 1 correction, judge only");
    assert_lacks!(tui.text(), "UNVERIFIED");

    let titles = world.openai.calls(|call| call.is_from("thread_title") && !call.is_prewarm());
    assert!(!titles.is_empty(), "Codex asked for no title");
    for asked in non_empty(world.jev.asked()) {
        assert_lacks!(asked.request(), "title");
    }
    assert_eq!(world.report().tasks.len(), 2);
    assert_eq!(world.report().tasks[1].unverified, Some(Unverified::NoChanges));

    let mut resumed = Terminal::tui(&world, &["resume", "--last"]);
    resumed.enter("once more");
    resumed.wait_for_turns(1);
    resumed.quit();
    assert_eq!(world.decisions(), ["jev"]);
}

#[test]
fn a_failed_checks_last_lines_follow_the_turn_and_outlast_a_question() {
    let world = World::new();
    world.write("project/printed", "\x1b[31mexpected 42\x1b[0m\ngot ghp_0123456789abcdefghijklmnop\n");
    world.configure("verify.checks = ['test ! -f a || { cat printed; exit 1; }']");
    world.openai.script([run("echo 1 >a"), say("Claimed."), say("An answer.")]);
    world.openai.judge([judgement("unmet", "environment")]);
    let mut tui = Terminal::tui(&world, &[]);
    tui.enter("write the file");
    tui.wait_for("failed with exit 1 │ expected 42 │ got [secret]");
    tui.wait_for_turns(1);
    tui.enter("a question");
    tui.wait_for_turns(2);
    assert_eq!(tui.text().matches("expected 42").count(), 1);
    tui.quit();
    tui.wait_until("the conclusion", |text| {
        text.split_once("Verdict FAIL").is_some_and(|(_, below)| below.contains("│ expected 42 │ got [secret]"))
    });
    for folder in ["ours", "codex"] {
        assert!(world.files_holding(&world.path(folder), "expected 42").is_empty(), "{folder}");
    }
}

#[test]
fn pin_and_unpin_hold_and_release_the_run() {
    let world = World::new();
    let mut tui = Terminal::tui(&world, &[]);
    let steps = [
        ("pin Sol/High", "pinned to gpt-6.2-sol/high"),
        ("pin", "pinned to the model"),
        ("unpin", "routed again"),
        ("pin gpt-5.5/low", "cannot be pinned"),
    ];
    for (turns, (command, reply)) in (1..).zip(steps) {
        tui.run(&world, &format!("route-codex {command}"));
        tui.wait_for(reply);
        tui.enter(&format!("turn number {turns}"));
        tui.wait_for_turns(turns);
    }
    tui.wait_for("not routed: you chose the model");
    tui.quit();
    assert_eq!(world.openai.pairs(), [SOL, HOST, LUNA, LUNA]);
    for asked in non_empty(world.jev.asked()) {
        assert!(!asked.mentions("pinned"), "a command's output is not the user's words");
    }
    world.run(&["pin"]).exited(1).says("inside a route-codex TUI session");
}

/// Enters `/plan` until Codex takes it. Codex refuses it while it is still starting, and shows no sign of when that
/// ends.
fn plan(world: &World, tui: &Terminal) {
    tui.enter("/plan think it over");
    let mut retries = 0;
    tui.eventually("Codex takes the command", || {
        if tui.text().matches("'/plan' is disabled").count() > retries {
            retries += 1;
            tui.press("\r");
        }
        !world.openai.turns().is_empty()
    });
}

#[test]
fn changing_the_effort_is_a_mandate_and_plan_mode_is_not() {
    let world = World::new();
    world.openai.script([say("<proposed_plan>\nPaint the shed.\n</proposed_plan>")]);
    let mut tui = Terminal::tui(&world, &[]);
    plan(&world, &tui);
    tui.choose("Implement this plan?", "\r");
    tui.wait_for_turns(2);
    assert_contains!(world.jev.asked()[0].request(), "Paint the shed.");

    // Alt and a full stop raise the effort; Alt and a comma lower it again.
    for (turns, (keys, shown)) in (3..).zip([("\x1b.", "astra medium"), ("\x1b,", "astra low")]) {
        tui.press(keys);
        tui.wait_until(shown, |text| text.to_lowercase().rsplit("router compass").next().unwrap().contains(shown));
        tui.enter(&format!("turn number {turns}"));
        tui.wait_for_turns(turns);
    }
    tui.quit();
    assert_eq!(world.decisions(), ["bypass:plan", "jev", "mandate", "jev"]);
    assert_eq!(world.openai.pairs()[2], "gpt-6.3-astra/medium");
}

#[test]
fn escape_cancels_a_check_and_its_changes_carry_into_the_next_task() {
    let world = World::new();
    let check = "test -f second || { touch started; sleep 7771; }";
    world.write("project/.gitignore", "started");
    world.configure(&format!("verify.checks = [{}]", json!(check)));
    world.openai.script([run("echo 1 >first"), say("Done."), say("Plain.")]);
    world.openai.script([run("cat first"), say("Looked."), run("echo 2 >second")]);
    let mut tui = Terminal::tui(&world, &[]);
    tui.enter("write one");
    tui.eventually("the check starts", || world.path("project/started").exists());
    assert!(world.is_running("sleep 7771"));
    tui.press("\x1b");
    tui.eventually("the check is killed", || !world.is_running("sleep 7771"));
    tui.wait_until("the interruption", |text| !text.contains("to interrupt"));
    for (question, answer) in [("what is a file?", "Plain."), ("what is in it?", "Looked.")] {
        tui.enter(question);
        tui.wait_until("the answer", |text| text.contains(answer) && !text.contains("to interrupt"));
    }
    tui.enter("write another");
    tui.wait_for("Compass: PASS");
    tui.wait_for_turns(1);
    tui.quit();
    assert_eq!(world.report().tasks[0].unverified, Some(Unverified::Cancelled));
    assert!(world.openai.calls(Seen::is_judge)[0].mentions("b/first"));
}

#[test]
fn job_control_works_and_a_dead_tui_leaves_a_usable_terminal() {
    let (mut world, begun, resumed) = (World::new(), Signal::default(), Signal::default());
    world.set("PS1", "shell> ");
    world.wrap_codex("echo $$ >../launcher");
    let held = [Step::Raise(begun.clone()), Step::Await(resumed.clone())];
    world.openai.script([say("Thought.").before_completing(held)]);
    let shell = Terminal::start(&world, &["bash", "--norc", "--noediting", "-i"]);
    shell.press("route-codex; echo \"ended with $?\"\r");
    shell.await_prompt();
    // Codex is not stopped while it starts: a child that it is forking can take the signal and leave the job, never to
    // be continued.
    shell.enter("think");
    begun.wait();
    shell.press("\x1a");
    shell.wait_for("Stopped");
    shell.press("fg; echo \"back with $?\"; stty -a\r");
    shell.wait_until("the TUI again", |text| !text.contains("Stopped"));
    resumed.raise();
    shell.wait_for_turns(1);
    assert!(shell.is_on_alternate_screen());

    send(world.read("launcher").trim().parse().unwrap(), Kill::TERM);
    shell.wait_for("back with 143");
    shell.wait_for("Router Compass · run");
    shell.wait_for(" icanon ");
    assert!(!shell.is_on_alternate_screen());
}

#[test]
fn a_plan_accepted_with_a_cleared_context_and_a_goal_are_the_request() {
    let (world, pursued) = (World::new(), Signal::default());
    world.openai.script([say("<proposed_plan>\nPaint the shed.\n</proposed_plan>"), say("Painted."), stall(&pursued)]);
    let tui = Terminal::tui(&world, &[]);
    plan(&world, &tui);
    tui.choose("Implement this plan?", "2");
    tui.wait_for("Painted.");
    tui.wait_for_turns(1);
    tui.enter("/goal keep it dry");
    pursued.wait();
    let asked = world.jev.asked();
    assert_contains!(asked[0].request(), "Paint the shed.");
    assert_contains!(asked[1].request(), "keep it dry");
}
