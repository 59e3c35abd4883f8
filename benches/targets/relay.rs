//! What the proxy adds to a tool step. The upstream here parses nothing, so that it adds no noise.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::response::IntoResponse;
use futures_util::{SinkExt, StreamExt};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::support::bare_proxy::{BareProxy, client, history, tool_result, turn_request};
use crate::support::programs::eventually;
use crate::support::records::{Call, Source};
use crate::support::world::{Running, World};
use crate::support::{RUNTIME, serve};
use crate::{median_ms, megabytes, side_by_side, verdict};

const STEPS: usize = 300;
/// The pause that stands for a tool, during which Jev answers the questions asked ahead.
const TOOL: Duration = Duration::from_millis(8);

pub fn tool_call(id: &str) -> Value {
    json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": "text(await tools.exec_command({cmd: 'true'}))"})
}

/// A response with one item.
pub fn events(id: &str, item: Value) -> [String; 3] {
    let usage = json!({"input_tokens": 50_000, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 9, "total_tokens": 50_009});
    let done = json!({"type": "response.output_item.done", "item": item});
    [
        json!({"type": "response.created"}),
        done,
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
    .map(|event| event.to_string())
}

/// A world whose upstream answers every call at once, with a tool call.
pub fn quick_world() -> (World, SocketAddr) {
    world_answering(|| events("r", tool_call("next")))
}

pub fn world_answering(events: impl Fn() -> [String; 3] + Clone + Send + Sync + 'static) -> (World, SocketAddr) {
    let answer = async move |mut request: Request| {
        let Some(key) = request.headers().get("sec-websocket-key").map(|key| derive_accept_key(key.as_bytes())) else {
            request.into_body().into_data_stream().count().await;
            return events().map(|event| format!("data: {event}\n\n")).concat().into_response();
        };
        let upgrade = hyper::upgrade::on(&mut request);
        tokio::spawn(async move {
            let mut socket =
                WebSocketStream::from_raw_socket(TokioIo::new(upgrade.await.unwrap()), Role::Server, None).await;
            while let Some(Ok(Message::Text(_))) = socket.next().await {
                for event in events() {
                    let _ = socket.send(event.into()).await;
                }
            }
        });
        (
            axum::http::StatusCode::SWITCHING_PROTOCOLS,
            [("upgrade", "websocket"), ("connection", "Upgrade"), ("sec-websocket-accept", &key)],
        )
            .into_response()
    };
    let (mut world, upstream) = (World::new(), serve(axum::Router::new().fallback(answer)));
    world.configure_codex(&format!("openai_base_url = 'http://{upstream}/v1'"));
    (world, upstream)
}

/// The median time to the first event for each base URL, in milliseconds. At every step each URL has its turn.
pub fn http_steps(urls: &[&str], bytes: usize, steps: usize) -> Vec<f64> {
    let (client, mut input, mut times) = (client(), history(bytes), vec![Vec::new(); urls.len()]);
    for step in 0..steps {
        let body = bytes::Bytes::from(turn_request(&input).to_string());
        // Whoever goes first finds the processor's caches cold, so each has its turn at that.
        for index in (0..urls.len()).map(|turn| (turn + step) % urls.len()) {
            let url = urls[index];
            std::thread::sleep(TOOL);
            times[index].push(RUNTIME.block_on(async {
                let started = Instant::now();
                let mut reply = client
                    .post(format!("{url}/responses"))
                    .body(body.clone())
                    .send()
                    .await
                    .unwrap()
                    .error_for_status()
                    .unwrap();
                reply.chunk().await.unwrap();
                let first_event = started.elapsed();
                reply.bytes().await.unwrap();
                first_event
            }));
        }
        input.extend([tool_call("next"), tool_result("next", "")]);
    }
    times.into_iter().map(median_ms).collect()
}

/// Ends the run, and asserts that so many calls were rewritten. A figure counts only if they really were.
pub fn assert_routed(world: &World, proxy: BareProxy, calls: usize) {
    proxy.running.signal(rustix::process::Signal::TERM);
    proxy.running.finish();
    let is_rewritten = |call: &&Call| call.source == Source::Jev && call.model.as_ref().unwrap() != "gpt-6.3-astra";
    assert_eq!(world.calls().iter().filter(is_rewritten).count(), calls, "the calls that were routed");
}

pub fn http() {
    let (world, upstream) = quick_world();
    let [codex_port, nginx_port] =
        [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|free| free.local_addr().unwrap().port());
    let temporary: String =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path tmp;")).concat();
    world.write("nginx.conf", format!(
        "daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {temporary} client_max_body_size 0; client_body_buffer_size 2m;
         upstream model {{ server {upstream}; keepalive 2; }} server {{ listen 127.0.0.1:{nginx_port};
         location / {{ proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection ''; proxy_buffering off; }} }} }}"
    ));
    let _nginx =
        Running::of(world.command("nginx").args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(world.path("")));
    let line = format!(
        "echo made-up | codex responses-api-proxy --http-shutdown --port {codex_port} --upstream-url http://{upstream}/v1/responses"
    );
    let theirs = Running::of(world.command("sh").args(["-c", &line]));
    eventually("both peers listen", || {
        [codex_port, nginx_port].iter().all(|port| TcpStream::connect(("127.0.0.1", *port)).is_ok())
    });

    for (bytes, target) in [(100_000, 1.5), (1_000_000, 3.0)] {
        let proxy = world.bare_proxy(&["--no-verify"]);
        let [direct, nginx, codex] =
            [upstream.port(), nginx_port, codex_port].map(|port| format!("http://127.0.0.1:{port}/v1"));
        let times = http_steps(&[&direct, &nginx, &codex, &proxy.url], bytes, STEPS);
        let [nginx, codex, ours] = [1, 2, 3].map(|index| times[index] - times[0]);
        let detail =
            format!("added: ours {ours:.2} ms, Codex's {codex:.2} ms, nginx {nginx:.2} ms; direct {:.2} ms", times[0]);
        verdict(&format!("{} kB, against responses-api-proxy", bytes / 1000), ours / codex, target, &detail);
        assert_routed(&world, proxy, STEPS);
    }
    let _ = RUNTIME.block_on(client().get(format!("http://127.0.0.1:{codex_port}/shutdown")).send());
    theirs.finish();
}

pub async fn connect(url: &str) -> WebSocketStream<tokio::net::TcpStream> {
    let tcp = tokio::net::TcpStream::connect(url.split('/').nth(2).unwrap()).await.unwrap();
    tcp.set_nodelay(true).unwrap();
    tokio_tungstenite::client_async(format!("{}/responses", url.replace("http", "ws")), tcp).await.unwrap().0
}

/// A WebSocket on which the benchmark plays Codex, with the frame that it will send next.
struct Socket {
    stream: WebSocketStream<tokio::net::TcpStream>,
    next: String,
}

impl Socket {
    fn open(url: &str, bytes: usize) -> Self {
        Self { stream: RUNTIME.block_on(connect(url)), next: Self::frame(&history(bytes), None) }
    }

    fn frame(input: &[Value], previous: Option<&str>) -> String {
        let mut frame = turn_request(input);
        frame["type"] = json!("response.create");
        frame["previous_response_id"] = json!(previous);
        frame.to_string()
    }

    fn step(&mut self) -> Duration {
        std::thread::sleep(TOOL);
        let frame = std::mem::replace(&mut self.next, Self::frame(&[tool_result("next", "")], Some("r")));
        RUNTIME.block_on(async {
            let started = Instant::now();
            self.stream.send(frame.into()).await.unwrap();
            self.stream.next().await.unwrap().unwrap();
            let first_event = started.elapsed();
            self.stream.by_ref().take(2).count().await;
            first_event
        })
    }
}

pub fn websocket() {
    let [(small_world, upstream), (large_world, _)] = [(); 2].map(|()| quick_world());
    let [small, large] = [&small_world, &large_world].map(|world| world.bare_proxy(&["--no-verify"]));
    let sockets = [
        Socket::open(&format!("http://{upstream}/v1"), 0),
        Socket::open(&small.url, 100_000),
        Socket::open(&large.url, 1_000_000),
    ];
    // Few steps, so that the small history stays small.
    let [direct, at_small, at_large] = side_by_side(60, sockets, Socket::step);
    let (at_small, at_large) = (at_small - direct, at_large - direct);
    verdict(
        "a tool step at 1 MB, against 100 kB",
        at_large / at_small,
        1.5,
        &format!("added: {at_large:.2} ms and {at_small:.2} ms"),
    );
    assert_routed(&small_world, small, 60);
    assert_routed(&large_world, large, 60);
}

pub fn growth() {
    let [(usual_time, usual_memory), (time, memory)] = [1_000_000, 10_000_000].map(|bytes| {
        let (world, _) = quick_world();
        let proxy = world.bare_proxy(&["--no-verify"]);
        let idle = proxy.memory("VmHWM");
        (http_steps(&[&proxy.url], bytes, 30)[0], megabytes(proxy.memory("VmHWM") - idle))
    });
    verdict("time at 10 MB, against 1 MB", time / usual_time, 12.0, &format!("{time:.1} ms and {usual_time:.1} ms"));
    verdict(
        "memory at 10 MB, against 1 MB",
        memory / usual_memory,
        12.0,
        &format!("{memory:.1} MB and {usual_memory:.1} MB above idle"),
    );
}

pub fn memory() {
    let (world, _) = quick_world();
    let proxy = world.bare_proxy(&["--no-verify"]);
    world.jev.was_greeted.wait();
    verdict("idle, MB", megabytes(proxy.memory("VmRSS")), 15.0, "resident");
    let mut socket = Socket::open(&proxy.url, 1_000_000);
    let [halfway, end] = [(); 2].map(|()| {
        for _ in 0..1000 {
            socket.step();
        }
        megabytes(proxy.memory("VmRSS"))
    });
    verdict("after 2,000 WebSocket calls on 1 MB, MB", end, 60.0, &format!("{halfway:.1} MB after 1,000"));
    assert_routed(&world, proxy, 2000);

    let proxy = world.bare_proxy(&["--no-verify"]);
    let [halfway, end] = [(); 2].map(|()| {
        http_steps(&[&proxy.url], 1_000_000, 1000);
        megabytes(proxy.memory("VmRSS"))
    });
    verdict("after 2,000 HTTP calls on 1 MB, MB", end, 60.0, &format!("{halfway:.1} MB after 1,000"));
}
