//! An editor's chat is told, by warnings, when checks begin and what the verdict is.

use serde_json::json;

use crate::support::client::Client;
use crate::support::openai::{judgement, run, say};
use crate::support::programs::route_codex;
use crate::support::records::Verdict;
use crate::support::world::World;

fn warnings(client: &Client) -> Vec<&str> {
    let warnings = client.received.iter().filter(|message| message["method"] == "warning");
    warnings.filter_map(|warning| warning["params"]["message"].as_str()).collect()
}

#[test]
fn it_hears_when_checks_begin_and_after_reopening_what_is_still_failed() {
    let world = World::new();
    world.openai.script([run("touch a"), say("Done. All tests pass."), say("An answer."), run("ls")]);
    world.openai.judge([judgement("unmet", "environment")]);
    let mut client = Client::of(&world);
    let thread = client.open_thread(json!({"cwd": world.project}));
    client.turn(&thread, "work", json!({}));
    let [begun, ended] = warnings(&client)[..] else { panic!("{:?}", warnings(&client)) };
    assert_eq!(begun, "\n\nroute-codex is checking the work.");
    assert!(ended.starts_with("\n\nRouter Compass: FAIL · $"), "{ended}");
    client.turn(&thread, "a question in between", json!({}));
    client.close().succeeded();

    let mut reopened = Client::of(&world);
    reopened.ask("thread/resume", json!({"threadId": thread}));
    let line = reopened.turn(&thread, "what is there?", json!({}));
    assert_contains!(line, "after a FAIL, with no PASS since");
    assert_eq!(warnings(&reopened).len(), 1, "{line}");
    let line = reopened.turn(&thread, "thanks", json!({}));
    assert_contains!(line, "Router Compass");
    assert_lacks!(line, "FAIL");
    reopened.close().succeeded();
    world.run(&["report", &thread.to_uppercase()]).succeeded().says("its earlier ones are").says("no change");
}

#[test]
fn a_client_that_declines_warnings_gets_none() {
    let world = World::new();
    world.openai.script([run("touch a")]);
    let declining = json!({"optOutNotificationMethods": ["warning"]});
    let mut client = Client::start_with(world.command(route_codex()).arg("app-server"), declining);
    let thread = client.open_thread(json!({"cwd": world.project}));
    client.turn(&thread, "work", json!({}));
    assert_eq!(warnings(&client), [""; 0]);
    client.close().succeeded();
    assert_eq!(world.task().verdict, Verdict::Pass);
}
