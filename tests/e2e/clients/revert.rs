//! A thread is still read whole after `thread/revert`, when Codex goes on in a second log under the same id.

use serde_json::json;

use crate::support::client::Client;
use crate::support::openai::{run, say, script};
use crate::support::world::World;

/// Plays two turns of two calls each, takes the second back, and returns the thread's id.
fn reverted_thread(world: &World, client: &mut Client) -> String {
    world.openai.script([run("true"), say("One."), run("true"), say("Two.")]);
    let thread = client.open_thread(json!({}));
    client.turn(&thread, "first", json!({}));
    let second = client.start_turn(&thread, "second", json!({}));
    let id = second.id.clone();
    client.finish(second);
    client.ask("thread/revert", json!({"threadId": thread, "beforeTurnId": id}));
    thread
}

/// Has plain Codex log a [`reverted_thread`], and then a turn that runs this command.
fn logged_thread(world: &World, command: &str) {
    let mut client = Client::start(world.command("codex").arg("app-server"));
    let thread = reverted_thread(world, &mut client);
    world.openai.script([run(command), say("Three.")]);
    client.turn(&thread, "third", json!({}));
    client.close();
}

#[test]
fn replay_counts_the_calls_of_both_files_as_one_session() {
    let world = World::new();
    logged_thread(&world, "true");
    let group = &world.replay(&[]).groups[0];
    assert_eq!(group.sessions, 1);
    assert_eq!(group.calls, 6);
}

#[test]
fn a_failed_command_reaches_jev_and_the_judge() {
    let world = World::new();
    let mut client = Client::of(&world);
    let thread = reverted_thread(&world, &mut client);
    // Only the log tells how this command fared.
    let hiding = script("text((await tools.exec_command({cmd: 'touch made; exit 7', login: false})).output)");
    world.openai.script([hiding, run("true"), say("Three.")]);
    client.turn(&thread, "third", json!({}));
    client.close();

    let asked = world.jev.asked().pop().unwrap();
    assert_eq!(asked.tool_status(2), Some("failed"), "{}", asked.conversation());
    let judged = world.openai.calls(|call| call.mentions("exit 7") && call.items("custom_tool_call").count() == 0);
    assert_eq!(judged.len(), 1);
}

#[test]
fn a_private_folder_that_was_read_after_the_revert_keeps_the_thread_from_jev() {
    let world = World::new();
    world.write("home/clients/list", "PLANTED");
    world.configure("privacy.deny = ['~/clients']");
    logged_thread(&world, "cat ~/clients/list");
    world.run(&["bench", "replay", "--ask-jev", "--yes"]).succeeded();
    assert!(world.jev.asked().is_empty());
}
