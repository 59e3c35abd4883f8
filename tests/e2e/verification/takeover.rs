//! A takeover starts afresh, and never at the cost of anyone's work.

use serde_json::json;

use super::corrections::{CHECK, outcome};
use crate::on_both_transports;
use crate::support::client::Client;
use crate::support::openai::{Reply, Seen, Step, error, patch, run, say, stall};
use crate::support::signal::Signal;
use crate::support::world::{Transport, World};

on_both_transports!(it_gets_the_starting_files_and_none_of_the_failed_attempt);

fn failing(world: &World) -> [Reply; 3] {
    world.configure(&format!("verify.corrections = 0\nverify.checks = ['{CHECK}']"));
    world.write("project/answer", "42\n");
    [run("echo LOOKED"), patch("*** Update File: answer\n@@\n-42\n+41\n*** Add File: junk/file\n+1"), say("CLAIM")]
}

fn it_gets_the_starting_files_and_none_of_the_failed_attempt(transport: Transport) {
    let world = World::over(transport);
    world.openai.script([say("EARLIER")]);
    world.openai.script(failing(&world));
    world.openai.script([run("cat answer; ls"), patch("*** Add File: notes\n+1")]);
    let mut client = Client::of(&world);
    let thread = client.open_thread(json!({"cwd": world.project}));
    client.turn(&thread, "hello", json!({}));
    assert!(client.turn(&thread, "REQUEST", json!({})).contains("PASS"));
    assert_eq!(
        (world.shell("ls"), &world.task()["takeover_files"]),
        ("README.md\nanswer\nnotes\n".into(), &json!("rewound"))
    );
    world.run(&["diff", &format!("{}.1", world.task()["id"].as_str().unwrap())]).says("+41");

    let takeover = world.openai.turns().remove(5);
    assert_eq!((takeover.items("custom_tool_call").count(), takeover.items("reasoning").count()), (1, 1));
    for kept in ["EARLIER", "REQUEST", "echo LOOKED", "+41", "failed with exit 1", "have been put back"] {
        assert!(takeover.mentions(kept), "{kept}");
    }
    assert!(!takeover.mentions("CLAIM") && !json!(takeover.input.last()).to_string().contains("junk"));

    client.turn(&thread, "thanks", json!({}));
    client.close().succeeded();
    world.run_plain(&["exec", "resume", &thread, "again"]).succeeded();
    assert!(world.openai.turns()[7..].iter().all(|later| later.mentions("CLAIM") && !later.mentions("Another model")));
}

#[test]
fn nothing_is_put_back_if_the_user_saved_a_file_in_mid_task() {
    let world = World::new();
    let (has_patched, has_saved) = (Signal::default(), Signal::default());
    let [look, edit, claim] = failing(&world);
    world.openai.script([
        look,
        edit,
        claim.before_completing([Step::Raise(has_patched.clone()), Step::Await(has_saved.clone())]),
    ]);
    let running = world.start(&["exec", "work"]);
    has_patched.wait();
    world.write("project/answer", "41\nmine\n");
    has_saved.raise();
    running.finish().succeeded();
    assert_eq!(
        (world.read("project/answer"), &world.task()["takeover_files"]),
        ("41\nmine\n".into(), &json!("inherited"))
    );
    let takeover = world.openai.turns().pop().unwrap();
    assert!(!takeover.mentions("CLAIM") && !takeover.mentions("have been put back"));
}

#[test]
fn the_files_return_to_the_answer_on_screen_if_it_cannot_finish() {
    let world = World::new();
    world.openai.script(failing(&world));
    world.openai.script([patch("*** Update File: answer\n@@\n-42\n+half"), error(429, "insufficient_quota", "No.")]);
    assert_eq!(world.run(&["exec", "work"]).succeeded().stdout, "CLAIM\n");
    assert_eq!(
        (world.shell("cat answer junk/file"), &world.task()["takeover_files"]),
        ("41\n1\n".into(), &json!("returned"))
    );
    world.run(&["undo", "--yes"]).succeeded().never_says("Not proven");
    assert_eq!(world.shell("ls; cat answer"), "README.md\nanswer\n42\n");
}

#[test]
fn an_upstream_that_refuses_it_gets_the_whole_history() {
    let world = World::new();
    world.openai.script(failing(&world));
    world.openai.when(|call| call.mentions("Another model").then(|| error(400, "invalid_request", "No.")));
    world.openai.script([run("echo 1 >notes")]);
    world.run(&["exec", "work"]).succeeded().says("now gets the whole history");
    assert_eq!(outcome(&world), json!(["PASS", null, 0, "cycles_exhausted"]));
}

#[test]
fn a_compaction_and_an_interrupt_within_it_leave_the_thread_whole() {
    let mut world = World::new();
    world.configure_codex("model_auto_compact_token_limit = 100000");
    let stalled = Signal::default();
    let large = json!({"input_tokens": 150_000, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 1, "total_tokens": 150_001});
    world.openai.script(failing(&world));
    world.openai.script([run("echo 1 >notes").with("usage", large), stall(&stalled), run("echo 2 >notes")]);
    let mut client = Client::of(&world);
    let thread = client.open_thread(json!({"cwd": world.project}));
    let turn = client.start_turn(&thread, "work", json!({}));
    stalled.wait();
    client.ask("turn/interrupt", json!({"threadId": thread, "turnId": turn.id}));
    client.finish(turn);
    assert!(client.turn(&thread, "go on", json!({})).contains("PASS"));
    client.close().succeeded();
    assert!(world.openai.calls(Seen::is_compaction)[0].mentions("CLAIM"));
    assert_eq!(world.shell("cat answer notes"), "42\n2\n");
}
