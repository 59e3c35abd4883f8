//! Plain Codex and route-codex meet the same upstream. Whenever Codex finishes, so do we, alike.

use serde_json::json;

use crate::support::dead_address;
use crate::support::openai::{Framing, Reply, Seen, Step, error, items, message, run, say, stall};
use crate::support::records::{CallStatus, Reason};
use crate::support::signal::Signal;
use crate::support::world::{Ran, Transport, World, chatgpt_token};
use crate::{HOST, LUNA, SOL, SOL_LOW, on_both_transports};

on_both_transports!(
    a_refused_model_or_effort_is_resent_and_then_left_out,
    a_refusal_of_the_original_too_blames_no_pair,
    an_expired_login_is_refreshed,
    a_call_that_overflows_a_smaller_window_goes_to_the_host,
    a_rate_limit_on_every_model_reaches_codex,
    the_quota_that_comes_with_a_refusal_is_recorded,
    a_rate_limit_on_the_chosen_model_alone_sends_the_call_to_the_host,
    a_server_error_is_retried_on_the_same_pair,
    rejected_reasoning_of_another_model_is_left_out,
    a_cut_stream_is_retried_on_the_same_decision,
    a_stalled_stream_times_out_as_it_would,
    compressed_split_and_unknown_events_pass,
    no_usage_and_no_price_are_never_zero,
    a_real_reroute_stays_visible,
    usage_is_kept_when_codex_hangs_up_just_before_the_end,
    codexs_own_effort_update_and_service_tier_suit_the_target,
    automatic_approvals_are_not_routed,
);

/// Runs plain Codex and route-codex on the same script, and asserts that their output and exit codes are equal.
/// Afterwards the stand-in remembers only the calls of our run, which is returned.
pub fn alike(world: &World, arguments: &[&str], script: impl Fn() -> Vec<Reply>) -> Ran {
    let arguments = [&["exec"], arguments, &["work"]].concat();
    world.openai.script(script());
    let plain = world.run_plain(&arguments);
    world.openai.state.lock().calls.clear();
    world.openai.script(script());
    let ours = world.run(&arguments);
    assert_eq!(ours.code, plain.code, "plain:\n{}\nours:\n{}", plain.stderr, ours.stderr);
    assert_eq!(ours.stdout, plain.stdout, "plain:\n{}\nours:\n{}", plain.stderr, ours.stderr);
    ours
}

fn statuses(world: &World) -> Vec<CallStatus> {
    world.calls().iter().map(|call| call.status).collect()
}

fn a_refused_model_or_effort_is_resent_and_then_left_out(transport: Transport) {
    let in_the_stream =
        json!({"type": "response.failed", "response": {"error": {"code": "model_not_found", "message": "No."}}});
    let in_the_stream = Reply { steps: vec![Step::Event(in_the_stream)], ..Reply::default() };
    for refusal in [error(404, "model_not_found", "No."), error(400, "unsupported_value", "No."), in_the_stream] {
        let world = World::over(transport);
        world.openai.when(move |call| (call.pair() == LUNA).then(|| refusal.clone()));
        alike(&world, &[], || vec![run("true")]).succeeded().says("refused gpt-6-luna/high").never_says("Reconnecting");
        assert_eq!(world.openai.pairs(), [LUNA, HOST, SOL_LOW]);
        assert_eq!(world.decisions(), ["jev", "fallback:rejected", "jev"]);
        assert_eq!(statuses(&world)[0], CallStatus::Refused);
        assert_eq!(world.calls()[0].cost_usd, Some(0.0));
        assert!(world.task().cost_usd.is_some());
        assert!(!world.jev.asked().last().unwrap().options.contains(&LUNA.into()), "Luna is still on offer");
    }
}

fn a_refusal_of_the_original_too_blames_no_pair(transport: Transport) {
    let world = World::over(transport);
    world.openai.when(|call| call.is_turn().then(|| error(400, "invalid_value", "Not this prompt.")));
    alike(&world, &[], Vec::new).exited(1).says("Not this prompt.").never_says("out for this run");
    assert_eq!(world.openai.pairs(), [LUNA, HOST]);
}

fn a_call_that_overflows_a_smaller_window_goes_to_the_host(transport: Transport) {
    let world = World::over(transport);
    let overflow = json!({"type": "response.failed", "response": {"error": {"code": "context_length_exceeded", "message": "Too long."}}});
    world.openai.when(move |call| {
        (call.pair() == LUNA).then(|| Reply { steps: vec![Step::Event(overflow.clone())], ..Reply::default() })
    });
    alike(&world, &[], Vec::new).succeeded().never_says("out for this run");
    assert_eq!(world.openai.pairs(), [LUNA, HOST]);
}

fn an_expired_login_is_refreshed(transport: Transport) {
    let mut world = World::over(transport);
    let fresh = chatgpt_token("second");
    let outcomes = [World::run_plain, World::run].map(|run| {
        world.sign_in_with_chatgpt();
        let state = &world.openai.state;
        state.lock().refreshed_token = fresh.clone();
        state.lock().accepted_tokens = vec![fresh.clone()];
        run(&world, &["exec", "work"]).succeeded().stdout
    });
    assert_eq!(outcomes[0], outcomes[1]);
    assert_eq!(world.openai.pairs(), [HOST, LUNA]);
    assert_eq!(world.jev.asked().len(), 1);
}

fn a_rate_limit_on_every_model_reaches_codex(transport: Transport) {
    let world = World::over(transport);
    world.openai.when(|call| call.is_turn().then(|| error(429, "rate_limit_exceeded", "Slow down.")));
    let complaint = "exceeded retry limit, last status: 429 Too Many Requests";
    world.run_plain(&["exec", "work"]).exited(1).says(complaint);
    alike(&world, &[], Vec::new).exited(1).says(complaint);
    assert_eq!(world.calls()[0].http_status, Some(429));
    assert_eq!(statuses(&world)[0], CallStatus::Refused);
}

fn the_quota_that_comes_with_a_refusal_is_recorded(transport: Transport) {
    let mut world = World::over(transport);
    world.sign_in_with_chatgpt();
    let used = |percent| vec![("x-codex-primary-used-percent", percent), ("x-codex-primary-window-minutes", "300")];
    world.openai.state.lock().headers = used("62").into_iter().map(|(name, value)| (name, value.into())).collect();
    let refusal = Reply { error_headers: used("100"), ..error(429, "usage_limit_reached", "No.") };
    world.openai.script([run("true"), refusal.clone(), refusal]);
    world.run(&["exec", "work"]).exited(1);
    world.run(&["status"]).says("5-hour window 100% used");
}

fn a_rate_limit_on_the_chosen_model_alone_sends_the_call_to_the_host(transport: Transport) {
    let world = World::over(transport);
    world.openai.when(|call| (call.pair() == LUNA).then(|| error(429, "rate_limit_exceeded", "Slow down.")));
    alike(&world, &[], Vec::new).succeeded();
    assert_eq!(world.openai.pairs(), [LUNA, HOST]);
    assert_eq!(world.decisions(), ["jev", "fallback:unavailable"]);
}

fn a_server_error_is_retried_on_the_same_pair(transport: Transport) {
    let world = World::over(transport);
    alike(&world, &[], || vec![error(500, "server_error", "Oops."), say("Recovered.")]).succeeded();
    assert_eq!(world.openai.pairs(), [LUNA; 2]);
    assert_eq!(statuses(&world), [CallStatus::Failed, CallStatus::Completed]);
}

fn rejected_reasoning_of_another_model_is_left_out(transport: Transport) {
    let world = World::over(transport);
    world.jev.route(&["sol/high", "luna", "sol/high"]);
    world.openai.when(|call| {
        call.has_foreign_reasoning().then(|| error(400, "invalid_encrypted_content", "Could not decrypt."))
    });
    alike(&world, &[], || vec![run("true"), run("true")]).succeeded().says("each now gets only its own");
    assert_eq!(world.openai.pairs(), [SOL, LUNA, HOST, SOL]);
    assert_eq!(world.openai.turns()[3].items("reasoning").count(), 1);
}

fn a_cut_stream_is_retried_on_the_same_decision(transport: Transport) {
    let world = World::over(transport);
    world.jev.route(&["luna", "sol/high"]);
    alike(&world, &[], || vec![run("echo once >>count").before_completing([Step::Cut]), say("Recovered.")]).succeeded();
    assert_eq!(world.openai.pairs(), [LUNA; 2]);
    assert_eq!(world.read("project/count"), "once\nonce\n");
    assert_eq!(statuses(&world)[..2], [CallStatus::Failed, CallStatus::Completed]);
    assert_eq!(world.task().cost_usd, None);
}

fn a_stalled_stream_times_out_as_it_would(transport: Transport) {
    let mut world = World::over(transport);
    world.use_own_provider("GATEWAY_KEY", "made-up");
    let websockets = format!("model_providers.own.supports_websockets={}", transport == Transport::WebSocket);
    let flags = ["-c", "model_providers.own.stream_idle_timeout_ms=3000", "-c", &websockets];
    alike(&world, &flags, || vec![stall(&Signal::default()), say("Recovered.")]).succeeded();
    assert_eq!(statuses(&world), [CallStatus::Cancelled, CallStatus::Completed]);
    world.openai.hung_up.wait_for(2);
}

fn compressed_split_and_unknown_events_pass(transport: Transport) {
    let world = World::over(transport);
    let novel = [
        Step::Event(json!({"type": "response.novelty", "response": 7, "item": [], "headers": "x"})),
        Step::Item(json!({"type": "novel_item"})),
    ];
    let script = || {
        let split = Reply { framing: Framing::ByteByByte, ..run("echo é語") };
        vec![split, run("true").before_completing(novel.clone()), Reply { framing: Framing::Gzip, ..say("Fin, 完.") }]
    };
    alike(&world, &[], script).succeeded().says("Fin, 完.").never_says("flagged");
    assert_eq!(statuses(&world), [CallStatus::Completed; 3]);
    assert!(world.task().cost_usd.is_some());
}

fn no_usage_and_no_price_are_never_zero(transport: Transport) {
    let world = World::over(transport);
    alike(&world, &[], || vec![run("true"), say("Done.").with("usage", json!(null))]).succeeded().says("at least $");
    assert_eq!(world.calls()[1].input_tokens, None);
    assert_eq!(world.report().cost_usd, None);
    world.run(&["exec", "-m", "codex-auto-review", "hi"]).succeeded().says("Cost UNKNOWN");
    world.configure("prices.codex-auto-review = { input = 0, output = 10 }");
    world.run(&["exec", "-m", "codex-auto-review", "hi"]).succeeded().says("Cost $0.0020");
}

fn a_real_reroute_stays_visible(transport: Transport) {
    let world = World::over(transport);
    let rerouted = || vec![Reply { served_by: Some("gpt-5.5".into()), ..say("Done.") }];
    alike(&world, &[], rerouted)
        .succeeded()
        .says("model rerouted")
        .says("flagged")
        .says("the provider served gpt-5.5 in place of gpt-6-luna");
    assert!(world.calls()[0].cost_usd.unwrap() > 200.0 * 30e-6, "it is priced as what served it");
}

#[test]
fn a_reroute_in_a_routed_sockets_handshake_reaches_codex_though_a_prewarm_comes_first() {
    // The first pair has another model than its host. The second has only another effort.
    for (host, routed) in [("gpt-6.2-sol", LUNA), ("gpt-5.5", "gpt-5.5/low")] {
        let mut world = World::new();
        world.configure_codex(&format!("model = '{host}'\nmodel_reasoning_effort = 'high'"));
        world.configure(&format!("jev.enabled = false\nrouting.pairs = ['{routed}']\nrouting.baseline = '{routed}'"));
        world.openai.state.lock().later_sockets_served_by = Some("gpt-5.2");
        world.run(&["exec", "hi"]).succeeded().says(&format!("model rerouted: {host} -> gpt-5.2"));
        assert_eq!(world.openai.pairs(), [routed]);
    }
}

fn usage_is_kept_when_codex_hangs_up_just_before_the_end(transport: Transport) {
    use futures_util::{SinkExt, StreamExt};
    use tokio_tungstenite::tungstenite::client::IntoClientRequest;

    use crate::support::bare_proxy::{client, turn_request, user_says};

    let (world, gone) = (World::over(transport), Signal::default());
    let proxy = world.bare_proxy(&[]);
    world.openai.script([items([message("Done.")]).before_completing([Step::Await(gone.clone())])]);
    let mut request = turn_request(&[user_says("hi")]);
    crate::support::RUNTIME.block_on(async {
        if transport == Transport::Http {
            let mut reply = proxy.post(&client(), request.to_string()).send().await.unwrap();
            while !String::from_utf8_lossy(&reply.chunk().await.unwrap().unwrap()).contains("output_item.done") {}
            return;
        }
        let mut handshake = format!("{}/responses", proxy.url.replace("http", "ws")).into_client_request().unwrap();
        handshake
            .headers_mut()
            .insert("authorization", format!("Bearer {}", crate::support::openai::API_KEY).parse().unwrap());
        let stream = tokio::net::TcpStream::connect(proxy.authority()).await.unwrap();
        let (mut socket, _) = tokio_tungstenite::client_async(handshake, stream).await.unwrap();
        request["type"] = json!("response.create");
        socket.send(request.to_string().into()).await.unwrap();
        while !socket.next().await.unwrap().unwrap().to_string().contains("output_item.done") {}
    });
    // A request that is made after the hang-up is answered after the proxy has seen it.
    crate::support::RUNTIME.block_on(client().get(format!("{}/models", proxy.url)).send()).unwrap();
    gone.raise();
    proxy.running.signal(rustix::process::Signal::TERM);
    proxy.running.finish();
    assert_eq!(statuses(&world), [CallStatus::Completed]);
    assert_eq!(world.calls()[0].output_tokens, Some(200));
}

fn codexs_own_effort_update_and_service_tier_suit_the_target(transport: Transport) {
    let mut world = World::over(transport);
    let url = format!("http://{}/v1", world.openai.address);
    let websockets = transport == Transport::WebSocket;
    let provider = format!(
        "{{ name = 'OpenAI', base_url = '{url}', requires_openai_auth = true, supports_websockets = {websockets} }}"
    );
    let mut catalog = world.run_plain(&["debug", "models", "--bundled"]).json();
    let models = catalog["models"].as_array_mut().unwrap();
    models.iter_mut().find(|model| model["slug"] == "gpt-6-luna").unwrap()["service_tiers"] = json!([]);
    world.write("catalog.json", catalog.to_string());
    let catalog = json!(world.path("catalog.json"));
    world.configure_codex(&format!("model_provider = 'own'\nmodel_providers.own = {provider}\nservice_tier = 'fast'\nmodel_catalog_json = {catalog}"));
    world.jev.route(&["luna", "sol/high"]);
    alike(&world, &[], || vec![run("true")]).succeeded();
    assert_eq!(world.openai.pairs(), [LUNA, SOL]);
    assert_eq!(world.openai.turns().iter().map(Seen::service_tier).collect::<Vec<_>>(), [None, Some("priority")]);

    // Codex opens a session with an update only over HTTP. Once in the history, that travels on either transport.
    world.run_plain(&["exec", "-c", "model_providers.own.supports_websockets=false", "work"]).succeeded();
    world.jev.route(&["luna"]);
    let [plain, ours] = [World::run_plain, World::run].map(|start| {
        start(&world, &["exec", "resume", "--last", "more"]).succeeded();
        let call = world.openai.turns().pop().unwrap();
        assert_eq!(call.socket.is_some(), websockets);
        (call.pair(), call.has_item("configuration_update"))
    });
    assert_eq!(plain, (HOST.into(), true), "plain Codex sends its update to the host");
    assert_eq!(ours, (LUNA.into(), false), "Luna is sent no update");
}

fn automatic_approvals_are_not_routed(transport: Transport) {
    let mut world = World::over(transport);
    world.sign_in_with_chatgpt();
    world.openai.state.lock().catalog = Some(world.run_plain(&["debug", "models", "--bundled"]).json());
    let is_guardian = |call: &Seen| call.is_from("guardian_review") && !call.is_prewarm();
    world.openai.when(move |call| is_guardian(call).then(|| say(r#"{"outcome":"allow"}"#)));
    let escalated = "text(await tools.exec_command({cmd: 'echo x >>../approved', login: false, sandbox_permissions: 'require_escalated', justification: 'Needed.'}))";
    alike(&world, &["--approve-for-me"], || vec![crate::support::openai::script(escalated)]).succeeded();
    assert_eq!(world.read("approved"), "x\nx\n");
    assert_eq!(world.openai.calls(is_guardian)[0].model(), "codex-auto-review");
    let approval = world.task().calls.into_iter().find(|call| call.is_on("codex-auto-review"));
    assert_eq!(approval.expect("the approval was not recorded").reason, Some(Reason::Infrastructure));
}

#[test]
fn an_upstream_that_cannot_be_reached_is_named_and_costs_nothing() {
    let mut world = World::over(Transport::Http);
    world.configure_codex(&format!(
        "model_provider = 'own'\nmodel_providers.own = {{ name = 'Own', base_url = 'http://{}/v1', request_max_retries = 0, stream_max_retries = 0 }}",
        dead_address()
    ));
    world.run(&["exec", "work"]).exited(1).says("route-codex cannot reach the upstream");
    assert_eq!(statuses(&world), [CallStatus::Failed]);
    assert_eq!(world.calls()[0].cost_usd, Some(0.0));
}
