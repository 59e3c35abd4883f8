//! The conclusion's `Resume` line is a command that goes on with the thread.

use crate::support::terminal::Terminal;
use crate::support::world::World;

#[test]
fn the_line_can_be_pasted_and_is_given_only_for_a_thread_that_codex_kept() {
    let world = World::new();
    let first = world.run(&["exec", "the first words"]).succeeded();
    let thread = world.openai.turns()[0].thread_id();
    let command = format!("route-codex exec resume {thread}");
    first.says(&format!("Resume {command}"));
    world.try_shell(&format!("{command} more")).succeeded().says(&command);
    assert!(world.openai.turns()[1].mentions("the first words"));
    assert_eq!(world.decisions(), ["jev"]);

    let mut tui = Terminal::tui(&world, &["resume", &thread]);
    tui.enter("and more");
    tui.wait_for_turns(1);
    tui.quit();
    tui.wait_for(&format!("Resume route-codex resume {thread}"));

    world.run(&["--off", "exec", "hi"]).succeeded().says("Resume route-codex --off exec resume");
    world.run(&["exec", "--ephemeral", "hi"]).succeeded().says("Router Compass").never_says("Resume");
}
