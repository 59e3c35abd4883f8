//! One app-server with many threads: at once, and one after another.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};

use crate::relay::{connect, quick_world};
use crate::support::RUNTIME;
use crate::support::bare_proxy::{history, memory, proxy_url_in, tool_result, turn_request_in};
use crate::support::client::Client;
use crate::support::programs::route_codex;
use crate::support::world::World;
use crate::{median_ms, megabytes, verdict};

const AT_ONCE: usize = 16;
const STEPS: usize = 60;
const TOOL: Duration = Duration::from_millis(100);

/// Measures what the proxy adds to a tool step with many threads at once. The real Codex opens the threads, and the
/// benchmark makes their calls.
pub fn at_once() {
    let (world, upstream) = quick_world();
    world.wrap_codex(r#"case "$*" in *openai_base_url*) printf '%s\n' "$@" >../arguments;; esac"#);
    let mut client = Client::start(world.command(route_codex()).args(["--no-verify", "app-server"]));
    let urls = [format!("http://{upstream}/v1"), proxy_url_in(&world.read("arguments"))];
    let [alone, together] = [1, AT_ONCE].map(|count| {
        let threads: Vec<_> = (0..count).map(|_| client.open_thread(json!({"cwd": world.project}))).collect();
        let [direct, ours] = urls.each_ref().map(|url| {
            let played = threads.iter().zip(0..).map(|(thread, index)| play(url, thread, TOOL * index / count as u32));
            median_ms(RUNTIME.block_on(join_all(played)).concat())
        });
        ours - direct
    });
    let detail = format!("added: {together:.2} ms and {alone:.2} ms");
    verdict(&format!("a tool step with {AT_ONCE} threads at once, against one"), together / alone, 1.5, &detail);
    client.close().succeeded();
    assert_eq!(world.decisions().iter().filter(|decision| *decision == "jev").count(), (1 + AT_ONCE) * STEPS);
}

/// Plays one thread's tool steps, and returns each step's time to its first event.
async fn play(url: &str, thread: &str, head_start: Duration) -> Vec<Duration> {
    let mut socket = connect(url).await;
    let mut input = history(100_000);
    let mut previous_response = Value::Null;
    let mut times = Vec::new();
    tokio::time::sleep(head_start).await;
    for _ in 0..STEPS {
        let mut frame = turn_request_in(thread, thread, &input);
        frame["type"] = json!("response.create");
        frame["previous_response_id"] = std::mem::replace(&mut previous_response, json!("r"));
        let frame = frame.to_string();
        tokio::time::sleep(TOOL).await;
        let started = Instant::now();
        socket.send(frame.into()).await.unwrap();
        socket.next().await.unwrap().unwrap();
        times.push(started.elapsed());
        socket.by_ref().take(2).count().await;
        input = vec![tool_result("next", "")];
    }
    times
}

/// Measures a server's memory as threads come and go. The real Codex runs one turn in each, with its snapshot and its
/// hook.
pub fn one_after_another() {
    const FEW: usize = 100;
    const MANY: usize = 1_000;

    let world = World::new();
    let mut client = Client::of(&world);
    let mut memory_after = |count: usize, is_archived: bool| {
        for _ in 0..count {
            let thread = client.open_thread(json!({"cwd": world.project}));
            client.turn(&thread, "hi", json!({}));
            if is_archived {
                client.ask("thread/archive", json!({"threadId": thread}));
            }
            client.received.clear();
            world.openai.state.lock().calls.clear();
            world.jev.forget();
        }
        megabytes(memory(client.server.pid, "VmRSS"))
    };
    let [few, many] = [FEW, MANY - FEW].map(|count| memory_after(count, true));
    let open = (memory_after(FEW, false) - many) / FEW as f64;
    let detail = format!("{many:.1} MB and {few:.1} MB; {open:.2} MB more for each that is left open");
    verdict(&format!("memory after {MANY} threads, against {FEW}"), many / few, 1.1, &detail);
    client.close().succeeded();
    assert_eq!(world.report().tasks.len(), MANY + FEW);
}
