//! route-codex works with no account for Jev, and `setup` and `--shadow` tell a newcomer what one would add.

use crate::support::jev::JEV_KEY;
use crate::support::openai::{run, say};
use crate::support::records::Mode;
use crate::support::terminal::Terminal;
use crate::support::world::World;
use crate::{HOST, LUNA, SOL_LOW};

fn world_with_no_key() -> World {
    let mut world = World::new();
    world.environment.remove("TYPESAFE_API_KEY");
    // If the URL stayed set, a run would take the stand-in for a server of the user's own, which needs no key.
    world.environment.remove("TYPESAFE_BASE_URL");
    world
}

#[test]
fn once_it_is_chosen_a_task_runs_on_the_pin_and_your_model_takes_over() {
    let world = world_with_no_key();
    world.run(&["exec", "hi"]).succeeded().says("`route-codex setup` takes one").says("`route-codex setup --no-jev`");
    world.run(&["setup"]).exited(1).says("nothing was changed");
    let setup = world.run(&["setup", "--no-jev"]).succeeded().says("for 1 call in the last 30 days");
    setup
        .says(&format!("each task runs on {SOL_LOW}, without Jev"))
        .says("To measure route-codex bench compare --history");

    world.write("project/Makefile", "test:\n\ttest ! -e a || grep -q 3 a\n");
    world.openai.script((1..=3).flat_map(|attempt| [run(&format!("echo {attempt} >a")), say("Done.")]));
    world.run(&["exec", "work"]).succeeded().says("PASS on the last attempt").never_says("Fallbacks");
    assert_eq!(world.openai.pairs(), [HOST, SOL_LOW, SOL_LOW, SOL_LOW, SOL_LOW, HOST, HOST]);
    assert_eq!(world.decisions()[0], "fallback:no_jev");
    world.run(&["tune"]).says("(1 task so far)").never_says("luna");
    let groups = &world.summary(&[]).groups;
    assert_eq!(groups[1].mode, Mode::NoJev);
    assert!(groups[1].fallbacks.is_empty(), "{:?}", groups[1].fallbacks);
}

#[test]
fn with_it_chosen_a_key_is_not_used_until_setup_is_run_again() {
    let world = World::new();
    world.run(&["setup", "--no-jev"]).succeeded();
    world.run(&["exec", "hi"]).succeeded();
    assert!(world.jev.asked().is_empty());
    assert_eq!(world.jev.was_greeted.count(), 0);

    let mut terminal = Terminal::start(&world, &["route-codex", "setup"]);
    for (prompts, key) in [(1, "wrong"), (2, JEV_KEY)] {
        terminal.wait_until("the prompt", |text| text.matches("key (not shown)").count() == prompts);
        terminal.wait_until_echo_is_off();
        terminal.press(&format!("{key}\r"));
    }
    terminal.wait_for("routing each call among");
    assert_eq!(terminal.exit_code(), 0);
    assert_contains!(terminal.text(), "Try again");
    world.run(&["exec", "hi"]).succeeded();
    assert_eq!(world.openai.pairs(), [SOL_LOW, LUNA]);
}

#[test]
fn setup_tries_the_decider_service_when_that_is_what_is_set() {
    let world = world_with_no_key();
    world.configure(&format!("jev.decider_url = 'http://{}'", crate::support::dead_address()));
    world.run(&["setup"]).exited(1).says("asking a decider service at");
}

#[test]
fn shadow_says_what_jev_would_have_chosen_and_estimates_its_cost() {
    let world = World::new();
    world.openai.script([run("true")]);
    let answers = |ran: crate::support::world::Ran| ran.says("Shadow").says(&format!("{LUNA} ×2")).says("ESTIMATED");
    answers(world.run(&["--shadow", "exec", "work"]).succeeded());
    answers(world.run(&["report", "summary"]));
    world.run(&["tune"]).succeeded().says("1 task");
    assert_eq!(world.openai.pairs(), [HOST; 2]);
}

#[test]
fn the_readmes_first_commands_work_with_only_a_signed_in_codex() {
    let mut world = world_with_no_key();
    world.configure_codex("projects = {}\nsandbox_mode = 'read-only'");
    world.write("project/Makefile", "test:\n\ttest -e fixed\n");
    world.shell("codex exec 'last month'");
    world.openai.script([run("touch fixed")]);
    let (_, block) = include_str!("../../../README.md").split_once("```sh\ncargo install").unwrap();
    let commands = block.split_once('\n').unwrap().1.split_once("```").unwrap().0;
    let ran = world.try_shell(&format!("set -e\n{}", commands.replace("route-codex undo", "route-codex undo --yes")));
    ran.succeeded().says("Total $").says("Verdict PASS").says("b/fixed").says("Put back 1 file");
    assert_eq!(world.openai.pairs(), [HOST, HOST, HOST]);

    // The README's next step is to route, which has to work from there.
    let ran = world.try_shell("set -e; route-codex setup --no-jev; route-codex exec again; route-codex report");
    ran.succeeded().says("you chose to run without Jev");
    assert_eq!(world.openai.pairs()[3..], [SOL_LOW]);
}
