//! A request that is too large or cannot be read passes unrouted, and memory and open files stay bounded.

use serde_json::json;

use crate::assertions::non_empty;
use crate::support::RUNTIME;
use crate::support::bare_proxy::{client, history, turn_request, user_says};
use crate::support::client::Client;
use crate::support::openai::run;
use crate::support::programs::route_codex;
use crate::support::world::{Transport, World};
use crate::{HOST, LUNA};

const MEGABYTE: usize = 1 << 20;

/// Takes the body of the oldest request that the stand-in could not read as a model call.
fn next_body(world: &World) -> Vec<u8> {
    let (_, _, body) = world.openai.state.lock().other_requests.remove(0);
    body
}

#[test]
fn a_request_past_the_limit_passes_as_it_is_also_when_it_only_unpacks_to_that() {
    let world = World::over(Transport::Http);
    let proxy = world.bare_proxy(&[]);
    let before = proxy.memory("VmHWM");
    // The body is not JSON, so that the stand-in only counts it.
    let plain = vec![b'x'; 129 * MEGABYTE];
    RUNTIME.block_on(proxy.post(&client(), plain.clone()).send()).unwrap();
    // These bodies are too large for `assert_eq!` to print.
    assert!(next_body(&world) == plain, "the large body was changed");
    assert!(proxy.memory("VmHWM") - before < 30 << 10, "a body that says that it is too large is streamed");

    let bomb = zstd::encode_all(&plain[..], 1).unwrap().repeat(4);
    RUNTIME.block_on(proxy.post(&client(), bomb.clone()).header("content-encoding", "zstd").send()).unwrap();
    assert!(next_body(&world) == bomb, "the compressed body was changed");
    assert!(proxy.memory("VmHWM") - before < 300 << 10, "the body was unpacked past the limit");
    assert!(world.jev.asked().is_empty());
}

#[test]
fn what_cannot_be_read_passes_as_it_is_and_deep_nesting_is_no_obstacle() {
    let world = World::over(Transport::Http);
    let proxy = world.bare_proxy(&[]);
    let post = |body: String| {
        RUNTIME.block_on(async { proxy.post(&client(), body).send().await.unwrap().text().await.unwrap() })
    };
    let request = turn_request(&[user_says("hi")]).to_string();

    let twice = request.replacen('{', r#"{"model":"gpt-6.3-astra","#, 1);
    post(twice.clone());
    assert_eq!(world.openai.pairs(), [HOST]);
    assert_eq!(world.openai.turns()[0].raw, twice.into_bytes());

    let nest = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    post(request.replacen(
        r#""input":["#,
        &format!(r#""input":[{{"type":"message","role":"user","content":{nest}}},"#),
        1,
    ));
    let received = String::from_utf8(next_body(&world)).unwrap();
    assert!(received.contains(&nest), "the nested content was changed");
    assert!(received.contains(r#""model":"gpt-6-luna""#), "the call was not routed");
}

#[test]
fn a_large_history_keeps_from_a_pair_whose_window_it_does_not_fit() {
    let world = World::over(Transport::Http);
    let proxy = world.bare_proxy(&[]);
    for bytes in [MEGABYTE / 10, MEGABYTE, 10 * MEGABYTE] {
        let mut request = turn_request(&history(bytes));
        request["prompt_cache_key"] = json!(bytes);
        RUNTIME
            .block_on(async { proxy.post(&client(), request.to_string()).send().await.unwrap().text().await.unwrap() });
    }
    assert_eq!(world.openai.pairs(), [LUNA, crate::SOL_LOW, HOST]);
}

#[test]
fn idle_threads_do_not_use_up_a_servers_open_files() {
    const THREADS: usize = 48;
    let world = World::new();
    world.configure("routing.pairs = ['luna/high', 'terra/medium', 'sol/high']");
    world.jev.route(&["luna", "terra", "sol/high"]);
    let limited = r#"ulimit -n 256; exec "$0" app-server"#;
    let mut client = Client::start(world.command("sh").args(["-c", limited]).arg(route_codex()));
    let mut threads = Vec::new();
    for _ in 0..THREADS {
        let thread = threads.push_mut(client.open_thread(json!({"cwd": world.project})));
        world.openai.script([run("true"), run("true")]);
        client.turn(thread, "hi", json!({}));
    }
    client.turn(&threads[0], "and again", json!({}));

    for message in non_empty(&client.received) {
        assert_ne!(message["method"], "error", "{message}");
    }
    client.close().succeeded();
    assert_eq!(world.decisions(), ["jev"; 3 * THREADS + 1]);
    for call in non_empty(world.openai.turns()) {
        assert!(call.socket.is_some(), "a call fell back to HTTP");
    }
}
