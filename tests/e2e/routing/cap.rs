//! `--max-usd` stops a run once the cap is reached, and refuses one whose cost it could not count.

use serde_json::{Value, json};

use crate::on_both_transports;
use crate::support::openai::{Reply, Step, run};
use crate::support::records::{self, Report};
use crate::support::world::{Transport, World};

on_both_transports!(no_call_leaves_once_it_is_reached, a_call_that_cannot_be_counted_is_the_last);

/// A reply that runs this command, and costs sixty cents on Luna.
fn dear(command: &str) -> Reply {
    let details = json!({"cached_tokens": 0});
    run(command).with(
        "usage",
        json!({"input_tokens": 1, "input_tokens_details": details, "output_tokens": 1_200_000, "total_tokens": 2}),
    )
}

fn no_call_leaves_once_it_is_reached(transport: Transport) {
    let world = World::over(transport);
    world.openai.when(|call| (call.is_turn() && call.model() == "gpt-6-luna").then(|| dear("echo more >>a")));
    world.openai.when(|call| call.is_turn().then(|| run("echo more >>a")));
    let ran = world.run(&["--max-usd", "$0.50", "--report-json", "../report.json", "exec", "work"]);
    ran.exited(4).says("stopped at --max-usd, $0.5");
    assert_eq!(world.openai.calls(|call| !call.is_prewarm()).len(), 1);
    let report: Report = records::parse(&world.read("report.json"));
    assert_eq!(report.exit_code, Some(4));
    assert_eq!(world.task().files, ["a"]);
    world.run(&["undo", "--yes"]).succeeded();
    assert_eq!(world.shell("git status --porcelain"), "");
}

fn a_call_that_cannot_be_counted_is_the_last(transport: Transport) {
    for uncounted in [run("true").with("usage", Value::Null), run("true").before_completing([Step::Cut])] {
        let mut world = World::over(transport);
        world.set("ROUTE_CODEX_MAX_USD", "5");
        world.openai.script([uncounted]);
        world.run(&["exec", "work"]).exited(4).says("a call's cost is unknown");
        assert_eq!(world.openai.turns().len(), 1);
    }
}

#[test]
fn it_refuses_to_start_where_it_could_not_count_and_is_unseen_below_the_cap() {
    let world = World::new();
    let refused =
        |arguments: &[&str], why: &str| world.run(&[&["--max-usd", "5"], arguments].concat()).exited(2).says(why);
    refused(&["exec", "-m", "nova", "hi"], "nova has no price");
    refused(&["exec", "--oss", "hi"], "nothing was run");
    refused(&["app-server"], "it is for `exec` and `review`");
    refused(&["prove", "--yes"], "it is for `exec` and `review`");
    refused(&["bench", "compare", "--history", "--yes"], "--budget");
    world.configure(&format!("jev.decider_url = 'http://{}'", world.jev.address));
    refused(&["exec", "hi"], "a decider service");
    assert!(world.openai.calls(|_| true).is_empty());
    // With routing off, the service is never asked.
    world.run(&["--off", "--max-usd", "5", "exec", "hi"]).succeeded();
    world.configure("");
    world.run(&["--max-usd", "5", "exec", "hi"]).succeeded().never_says("--max-usd");
}

#[test]
fn a_session_of_another_provider_does_not_go_round_it() {
    let mut world = World::new();
    world.use_own_provider("GATEWAY_KEY", crate::support::openai::API_KEY);
    world.shell("codex exec first");
    world.configure_codex("model_provider = 'openai'");
    let session = world.openai.turns()[0].thread_id();
    world.run(&["--max-usd", "5", "exec", "resume", &session, "go on"]).exited(1).says("model provider");
    assert_eq!(world.openai.turns().len(), 1);
}
