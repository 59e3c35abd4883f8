//! A tool loop that goes from Sol to Luna and back reaches the upstream whole, under each kind of sign-in.

use rustix::process::Signal as Kill;
use serde_json::json;

use crate::assertions::{assert_close, non_empty};
use crate::support::openai::{API_KEY, Seen, run, say, stall};
use crate::support::records::{CallKind, CallStatus, CallStep, Reason, Verdict};
use crate::support::signal::Signal;
use crate::support::world::{Transport, World};
use crate::{HOST, LUNA, SOL, on_both_transports};

on_both_transports!(
    an_api_key_carries_the_loop,
    a_chatgpt_login_carries_the_loop,
    codex_prints_what_it_would_print_alone,
    an_interrupt_reaches_the_upstream,
    routing_goes_on_after_a_compaction,
    a_routed_session_resumes_wrapped_and_plain,
);

fn script_the_loop(world: &World) {
    world.jev.route(&["sol/high", "luna", "sol/high"]);
    world.openai.script([run("echo first"), run("echo second; exit 3"), say("All done.")]);
}

/// Runs the loop, checks what holds under every sign-in, and returns its calls as the upstream received them.
fn tool_loop(world: &World, token: &str) -> Vec<Seen> {
    script_the_loop(world);
    let ran = world
        .run(&["exec", "run two commands"])
        .succeeded()
        .says("Router Compass")
        .never_says("flagged")
        .never_says("Reconnecting");
    assert_eq!(ran.stdout, "All done.\n");
    assert_eq!(world.openai.pairs(), [SOL, LUNA, SOL]);
    assert_eq!(world.decisions(), ["jev", "jev", "jev"]);

    let calls = world.openai.turns();
    for call in &calls {
        assert_eq!(call.header("authorization"), format!("Bearer {token}"));
        let metadata = call.metadata();
        assert_eq!(
            format!("{}/{}", metadata["model"].as_str().unwrap(), metadata["reasoning_effort"].as_str().unwrap()),
            call.pair()
        );
    }
    let ids = |kind| calls[2].items(kind).map(|item| item["call_id"].clone()).collect::<Vec<_>>();
    assert_eq!(ids("custom_tool_call").len(), 2);
    assert_eq!(ids("custom_tool_call"), ids("custom_tool_call_output"));
    assert!(calls[1].mentions("first\\\\n"));
    assert!(calls[2].mentions("second\\\\n"));
    calls
}

fn an_api_key_carries_the_loop(transport: Transport) {
    let world = World::over(transport);
    let calls = tool_loop(&world, API_KEY);
    for call in non_empty(&calls) {
        assert_eq!(call.socket.is_some(), transport == Transport::WebSocket);
    }

    let (task, recorded) = (world.task(), world.calls());
    let steps: Vec<_> = recorded.iter().map(|call| call.step).collect();
    assert_eq!(steps, [CallStep::UserTurn, CallStep::ToolStep, CallStep::ToolStep]);
    assert_eq!(task.verdict, Verdict::Unverified);
    assert_eq!(task.switches, 2);
    assert_eq!(task.takeover, None);
    let luna = &recorded[1];
    assert_eq!(luna.model.as_deref(), Some("gpt-6-luna"));
    assert_eq!(luna.effort.as_deref(), Some("high"));
    assert_eq!(luna.host.as_deref(), Some(HOST));
    assert_eq!(luna.status, CallStatus::Completed);
    assert_eq!(luna.cached_tokens, Some(0));
    assert_eq!(luna.reasoning_tokens, Some(50));
    let expected = (luna.cache_write_tokens.unwrap() as f64 * 0.125 + 200.0 * 0.5) / 1e6;
    assert_close(luna.cost_usd.unwrap(), expected, 1e-12);
    assert!(recorded[2].cached_tokens.unwrap() > 1000, "a return to Sol finds its cache");
}

fn a_chatgpt_login_carries_the_loop(transport: Transport) {
    let mut world = World::over(transport);
    let token = world.sign_in_with_chatgpt();
    for call in tool_loop(&world, &token) {
        assert_eq!(call.uri, "/backend-api/codex/responses");
        assert_eq!(call.header("chatgpt-account-id"), "account");
        assert_eq!(call.header("x-codex-routing-hint"), format!("model={}", call.model()));
        assert_eq!(call.header("content-encoding") == "zstd", transport == Transport::Http);
    }
}

#[test]
fn the_users_own_provider_carries_the_loop() {
    let mut world = World::new();
    world.use_own_provider("GATEWAY_KEY", "made-up-gateway-key");
    for call in non_empty(tool_loop(&world, "made-up-gateway-key")) {
        assert_eq!(call.uri, "/gateway/responses?v=7");
    }
    assert_eq!(*world.jev.asked()[0].latest_user(), json!([{"kind": "text", "text": "run two commands"}]));
}

fn codex_prints_what_it_would_print_alone(transport: Transport) {
    let world = World::over(transport);
    let events = |stdout: String| -> Vec<_> {
        let events = stdout.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        events.map(|event| (event["type"].clone(), event["item"].clone())).collect()
    };
    script_the_loop(&world);
    let plain = events(world.run_plain(&["exec", "--json", "go"]).succeeded().stdout);
    script_the_loop(&world);
    assert_eq!(events(world.run(&["exec", "--json", "go"]).succeeded().stdout), plain);
    assert!(plain.len() > 5, "there are too few events to compare: {plain:?}");
}

fn an_interrupt_reaches_the_upstream(transport: Transport) {
    let (world, begun) = (World::over(transport), Signal::default());
    world.openai.script([stall(&begun)]);
    let running = world.start(&["exec", "think"]);
    begun.wait();
    running.signal(Kill::INT);
    world.openai.hung_up.wait();
    running.finish().exited(1).says("at least $");
    let call = &world.calls()[0];
    assert_eq!(call.status, CallStatus::Cancelled);
    assert_eq!(call.input_tokens, None);
    assert_eq!(world.task().cost_usd, None);
}

fn routing_goes_on_after_a_compaction(transport: Transport) {
    let world = World::over(transport);
    world.jev.answer(|asked| crate::support::jev::choose(if asked.is_history_partial() { "luna" } else { "sol/high" }));
    let large = json!({"input_tokens": 90_000, "output_tokens": 10, "total_tokens": 90_010});
    world.openai.script([run("echo one").with("usage", large), run("echo two"), say("Finished.")]);
    world.run(&["exec", "-c", "model_auto_compact_token_limit=80000", "port the parser"]).succeeded().says("Finished.");

    assert_eq!(world.openai.pairs(), [SOL, LUNA, LUNA]);
    let compactions = world.openai.calls(Seen::is_compaction);
    assert_eq!(compactions.iter().map(Seen::pair).collect::<Vec<_>>(), [crate::SOL_LOW]);
    assert_eq!(compactions[0].input.last().unwrap()["type"], "compaction_trigger");
    assert_eq!(world.openai.turns()[2].items("compaction").count(), 1);
    for asked in non_empty(world.jev.asked()) {
        assert_contains!(asked.request(), "port the parser");
    }
    let compaction = world.task().calls.into_iter().find(|call| call.kind == CallKind::Compaction);
    assert_eq!(compaction.expect("no compaction was recorded").reason, Some(Reason::Infrastructure));
}

fn a_routed_session_resumes_wrapped_and_plain(transport: Transport) {
    let world = World::over(transport);
    let config = world.read("codex/config.toml");
    script_the_loop(&world);
    world.run(&["exec", "run two commands"]).succeeded();
    world.jev.route(&["luna"]);
    world.run(&["exec", "resume", "--last", "the second request"]).succeeded();
    assert_contains!(world.jev.asked().last().unwrap().conversation().to_string(), "run two commands");
    world.run_plain(&["exec", "resume", "--last", "and again"]).succeeded();

    assert_eq!(world.openai.pairs()[3..], [LUNA, HOST]);
    let last = world.openai.turns().pop().unwrap();
    assert!(last.mentions("All done."));
    assert!(last.mentions("the second request"));
    assert_eq!(world.read("codex/config.toml"), config);
}
