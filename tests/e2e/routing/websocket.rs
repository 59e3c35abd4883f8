//! The WebSocket relay keeps a socket and a chain for each pair, and what it sends adds up to what HTTP sends.

use std::sync::Arc;

use axum::extract::Request;
use axum::response::IntoResponse;
use futures_util::{SinkExt, StreamExt};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::support::bare_proxy::client;
use crate::support::jev::choose;
use crate::support::openai::{Reply, Seen, Step, run, say, stall};
use crate::support::serve;
use crate::support::signal::Signal;
use crate::support::terminal::Terminal;
use crate::support::world::{Transport, World};
use crate::{LUNA, SOL};

/// A world whose prewarm goes to Sol, whether or not Jev has answered by then.
fn starting_on_sol() -> World {
    let world = World::new();
    world.configure("routing.pairs = ['sol/high', 'luna/high']");
    world
}

#[test]
fn each_pair_has_a_socket_and_is_sent_only_what_it_has_not_seen() {
    let world = starting_on_sol();
    world.jev.route(&["sol/high", "luna", "luna", "sol/high"]);
    world.openai.script([run("echo 1"), run("echo 2"), run("echo 3")]);
    world.run(&["exec", "go"]).succeeded();

    let calls = world.openai.turns();
    assert_eq!(world.openai.pairs(), [SOL, LUNA, LUNA, SOL]);
    let sockets: Vec<_> = calls.iter().map(|call| call.socket.unwrap()).collect();
    assert_eq!(sockets, [2, 3, 3, 2]);
    let sent: Vec<_> = calls.iter().map(|call| (call.is_chained(), call.sent_input().len())).collect();
    // A step is reasoning, a tool call and its result. Sol has missed one result and two steps.
    assert_eq!(sent, [(true, calls[0].input.len()), (false, calls[0].input.len() + 3), (true, 1), (true, 7)]);
    assert_eq!(world.openai.calls(Seen::is_prewarm)[0].socket, Some(2));
}

#[test]
fn an_idle_socket_that_closes_is_opened_again_unseen() {
    let world = starting_on_sol();
    world.jev.route(&["sol/high", "luna", "sol/high"]);
    let mut then_closes = run("echo 1");
    then_closes.steps.push(Step::Cut);
    world.openai.script([then_closes, run("echo 2")]);
    world.run(&["exec", "go"]).succeeded().never_says("Reconnecting");
    assert_eq!(world.openai.turns().iter().map(|call| call.socket.unwrap()).collect::<Vec<_>>(), [2, 3, 4]);
}

#[test]
fn an_upstream_that_allows_one_socket_gets_every_pair_on_it_with_no_chain_between_them() {
    let world = starting_on_sol();
    world.openai.state.lock().most_sockets = Some(1);
    world.jev.route(&["sol/high", "luna", "luna"]);
    world.openai.script([run("echo 1"), run("echo 2")]);
    world.run(&["exec", "go"]).succeeded().never_says("Reconnecting").never_says("flagged");
    let calls = world.openai.turns();
    assert_eq!(world.openai.pairs(), [SOL, LUNA, LUNA]);
    assert_eq!(calls.iter().map(|call| call.socket).collect::<Vec<_>>(), [Some(1); 3]);
    assert_eq!(calls.iter().map(Seen::is_chained).collect::<Vec<_>>(), [true, false, true]);
}

/// Each call's input, without what Codex adds to an output item when it sends that back, or what varies by itself.
fn resolved_inputs(world: &World) -> Vec<(String, Vec<String>)> {
    let varying = regex::Regex::new(r#"Wall time[^\\]*|chunk_id\W+\w+|wall_time_seconds\W+[\d.e-]+|(call|item)_\d+_\d+| \d+_\d+|/w[A-Za-z0-9]{6}/|codex-arg0\w+"#).unwrap();
    let normal = |item: &Value| {
        let mut item = item.as_object().unwrap().clone();
        item.retain(|key, value| {
            !["id", "status", "internal_chat_message_metadata_passthrough"].contains(&key.as_str()) && !value.is_null()
        });
        varying.replace_all(&json!(item).to_string(), "").into_owned()
    };
    let of_the_thread = |call: &Seen| call.is_from("user") && !call.is_prewarm() && !call.is_judge();
    world
        .openai
        .calls(of_the_thread)
        .iter()
        .map(|call| (call.pair(), call.input.iter().map(normal).collect()))
        .collect()
}

#[test]
fn resolved_inputs_equal_https_through_a_cut_a_compaction_steering_and_an_interrupt() {
    let [over_http, over_websocket] = [Transport::Http, Transport::WebSocket].map(|transport| {
        let (world, [steerable, steered, interruptible]) =
            (World::over(transport), [(); 3].map(|()| Signal::default()));
        world.configure("routing.pairs = ['luna/high', 'sol/low', 'sol/high']");
        world.jev.answer(|asked| choose(["sol/low", "sol/high", "luna"][asked.rounds() % 3]));
        let large = json!({"input_tokens": 90_000, "output_tokens": 10, "total_tokens": 90_010});
        let mut slow = run("echo 5");
        slow.steps.splice(..0, [Step::Raise(steerable.clone()), Step::Await(steered.clone())]);
        let cut: Reply = run("echo 2").before_completing([Step::Cut]);
        let script = [
            run("echo 1"),
            cut,
            run("echo 3").with("usage", large),
            run("echo 4"),
            slow,
            say("First."),
            stall(&interruptible),
            run("echo 6"),
        ];
        world.openai.script(script);

        let mut tui = Terminal::tui(&world, &["-c", "model_auto_compact_token_limit=80000"]);
        tui.enter("start the work");
        steerable.wait();
        tui.enter("and mind the tests");
        tui.wait_for("First.");
        tui.wait_for_turns(1);
        tui.enter("another thing");
        interruptible.wait();
        tui.wait_for("Thinking aloud");
        tui.press("\x1b");
        tui.wait_until("the interruption", |text| !text.contains("to interrupt"));
        tui.enter("carry on now");
        tui.wait_for_turns(2);
        tui.quit();
        resolved_inputs(&world)
    });
    assert_eq!(over_http.len(), 10);
    assert_eq!(over_websocket.len(), 10);
    for (number, ((http_pair, http_input), (pair, input))) in over_http.iter().zip(&over_websocket).enumerate() {
        assert_eq!(pair, http_pair, "call {number}");
        assert_eq!(input.len(), http_input.len(), "call {number}");
        for (item, http_item) in input.iter().zip(http_input) {
            assert_eq!(item, http_item, "call {number}");
        }
    }
    let last = over_websocket[9].1.concat();
    for mark in ["\"compaction\"", "mind the tests", "turn_aborted", "configuration_update"] {
        assert_contains!(last, mark);
    }
}

/// Puts a recorder between Codex and the proxy, and gives the bodies and frames that Codex sends.
pub fn tap_what_codex_sends(world: &World) -> Arc<Mutex<Vec<Vec<u8>>>> {
    let (sent, address_file) = (Arc::<Mutex<Vec<Vec<u8>>>>::default(), world.path("proxy"));
    let recorded = sent.clone();
    let relay = async move |mut request: Request| {
        let upgrade = hyper::upgrade::on(&mut request);
        let (mut parts, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        if !body.is_empty() {
            recorded.lock().push(body.to_vec());
        }
        parts.headers.remove("host");
        let url = format!("http://{}{}", std::fs::read_to_string(&address_file).unwrap().trim(), parts.uri);
        let reply = client().request(parts.method, url).headers(parts.headers).body(body).send().await.unwrap();
        let head = (reply.status(), reply.headers().clone());
        if head.0 != 101 {
            return (head.0, reply.bytes().await.unwrap()).into_response();
        }
        tokio::spawn(async move {
            let (to_proxy, mut from_proxy) =
                WebSocketStream::from_raw_socket(reply.upgrade().await.ok()?, Role::Client, None).await.split();
            let (mut to_codex, from_codex) =
                WebSocketStream::from_raw_socket(TokioIo::new(upgrade.await.ok()?), Role::Server, None).await.split();
            let from_codex = from_codex
                .inspect(|frame| recorded.lock().extend(frame.iter().map(|frame| frame.clone().into_data().to_vec())));
            tokio::select! {
                ended = from_codex.forward(to_proxy) => ended.ok(),
                ended = to_codex.send_all(&mut from_proxy) => ended.ok(),
            }
        });
        head.into_response()
    };
    let recorder = serve(axum::Router::new().fallback(relay));
    world.wrap_codex(&format!(
        r#"for argument; do
             shift
             case "$argument" in openai_base_url=*)
               echo "$argument" | cut -d/ -f3 >../proxy
               argument=$(echo "$argument" | sed 's|//[^/]*|//{recorder}|');;
             esac
             set -- "$@" "$argument"
           done"#
    ));
    sent
}
