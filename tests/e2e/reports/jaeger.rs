//! `report export`, read back from a real Jaeger. The one that conda-forge has, 1.31, is older than Jaeger's OTLP port,
//! so a relay reads each request with OpenTelemetry's own schema and hands the spans to the Zipkin port.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::process::Stdio;

use axum::routing::post;
use reqwest::Client;
use serde_json::{Value, json};

use crate::support::programs::{build_folder, eventually, python_with};
use crate::support::world::{Running, World};
use crate::support::{RUNTIME, each, serve};
use crate::verification::corrections::{CHECK, attempts};

struct Jaeger {
    query: SocketAddr,
    zipkin: SocketAddr,
    client: Client,
    _process: Running,
}

impl Jaeger {
    fn start(world: &World) -> Self {
        let program = which::which("jaeger-all-in-one").unwrap_or(build_folder().join("jaeger/bin/jaeger-all-in-one"));
        assert!(program.exists(), "jaeger-all-in-one is needed on the PATH; .ci/run installs it with micromamba");
        let tcp = [(); 7].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|held| held.local_addr().unwrap());
        let udp = [(); 3].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap()).map(|held| held.local_addr().unwrap());
        // Any port that is left out would be opened to the network.
        let ports = [
            "query.http-server.",
            "collector.zipkin.",
            "query.grpc-server.",
            "collector.grpc-server.",
            "collector.http-server.",
            "admin.http.",
            "http-server.",
            "processor.jaeger-binary.server-",
            "processor.jaeger-compact.server-",
            "processor.zipkin-compact.server-",
        ];
        let flags = ports.iter().zip(tcp.iter().chain(&udp)).map(|(name, at)| format!("--{name}host-port={at}"));
        let mut command = world.command(program);
        command.args(flags).arg("--log-level=error").stderr(Stdio::inherit());
        // Badger keeps a span by its ids. The store in memory keeps every copy.
        command.env("SPAN_STORAGE_TYPE", "badger").env("TMPDIR", world.path("home")).env("JAEGER_DISABLED", "true");
        let client = Client::builder().no_proxy().build().unwrap();
        let jaeger = Self { query: tcp[0], zipkin: tcp[1], client, _process: Running::of(&mut command) };
        eventually("Jaeger listens", || {
            [jaeger.query, jaeger.zipkin].iter().all(|port| std::net::TcpStream::connect(port).is_ok())
        });
        jaeger
    }

    fn otlp_relay(&self) -> SocketAddr {
        let python = python_with("opentelemetry-proto", "1.45.2").join("bin/python");
        let zipkin = self.client.post(format!("http://{}/api/v2/spans", self.zipkin));
        let zipkin = std::sync::Arc::new(zipkin.header("content-type", "application/json"));
        let relay = move |request: String| async move {
            let mut command = std::process::Command::new(python);
            command.args(["-c", include_str!("../../support/otlp_to_zipkin.py")]);
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            child.stdin.take().unwrap().write_all(request.as_bytes()).unwrap();
            let spans = Running::from(child).finish().succeeded().stdout;
            zipkin.try_clone().unwrap().body(spans).send().await.unwrap().status()
        };
        serve(axum::Router::new().route("/v1/traces", post(relay)))
    }

    fn spans(&self) -> Vec<Value> {
        let request = self.client.get(format!("http://{}/api/traces?service=route-codex", self.query));
        let found: Value = RUNTIME.block_on(async { request.send().await?.json().await }).unwrap();
        each(&found["data"]).flat_map(|trace| each(&trace["spans"])).cloned().collect()
    }
}

fn tags(span: &Value) -> BTreeMap<&str, &Value> {
    each(&span["tags"]).map(|tag| (tag["key"].as_str().unwrap(), &tag["value"])).collect()
}

#[test]
#[ignore = "needs Jaeger; .ci/run installs it and runs this"]
fn jaeger_shows_each_task_and_call_once_however_often_it_is_sent() {
    let world = World::new();
    let jaeger = Jaeger::start(&world);
    let address = format!("http://{}", jaeger.otlp_relay());
    world.jev.route(&["sol/high", "luna"]);
    let mut recorded = Vec::new();
    let mut count = 0;
    // The second export repeats the first run.
    for (values, code) in [(&["42"][..], 0), (&["1", "1", "1"], 3)] {
        world.openai.script(attempts(values));
        world.run(&["--verify", CHECK, "exec", "write"]).exited(code);
        let task = world.task();
        count += 1 + each(&task["calls"]).len();
        recorded.push(task);
        world.run(&["report", "export", "--otlp", &address]).succeeded();
    }
    eventually("Jaeger has every span", || jaeger.spans().len() >= count);

    let spans = jaeger.spans();
    assert_eq!(spans.len(), count);
    for task in recorded {
        let own = spans.iter().filter(|span| *tags(span)["route_codex.task.id"] == task["id"]);
        let (roots, mut calls): (Vec<_>, Vec<_>) = own.partition(|span| span["operationName"] == "invoke_agent codex");
        let [root] = roots[..] else { panic!("{roots:?}") };
        assert_eq!(*tags(root)["route_codex.task.verdict"], task["verdict"]);
        assert_eq!(tags(root).contains_key("error"), task["verdict"] == "FAIL");
        calls.sort_by_key(|span| span["startTime"].as_u64());
        assert_eq!(calls.len(), each(&task["calls"]).len());
        for (span, call) in calls.into_iter().zip(each(&task["calls"])) {
            let tags = tags(span);
            assert_eq!(span["references"][0]["spanID"], root["spanID"]);
            assert_eq!(span["operationName"], format!("chat {}", call["model"].as_str().unwrap()));
            assert_eq!(*tags["gen_ai.usage.input_tokens"], json!(call["input_tokens"].to_string()));
            assert_eq!(tags["route_codex.call.cost_usd"].as_str().unwrap().parse().ok(), call["cost_usd"].as_f64());
        }
    }
}
