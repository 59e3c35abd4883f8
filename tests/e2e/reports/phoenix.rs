//! `report export` sends spans to a real Phoenix, from whose API they are read back.

use std::fs::File;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Stdio};

use reqwest::Client;
use serde_json::{Value, json};

use crate::support::programs::{eventually, python_with_pins};
use crate::support::records::Verdict;
use crate::support::world::World;
use crate::support::{RUNTIME, array, dead_address};
use crate::verification::corrections::{CHECK, attempts};

const VERSION: &str = "20.26.1";
/// Versions to hold back, because Phoenix imports a name that OpenTelemetry's SDK dropped in 1.46.
const PINS: [&str; 2] = ["opentelemetry-sdk==1.45.3", "opentelemetry-exporter-otlp==1.45.3"];
/// A script that starts Phoenix without its gRPC port, which it would open on every interface, with no setting to
/// prevent that.
const SERVE_WITHOUT_GRPC: &str = "
from phoenix.server.grpc_server import GrpcServer
async def stay_closed(self): pass
GrpcServer.__aenter__ = stay_closed
from phoenix.server.main import main
main()";

/// A running Phoenix, which is killed when dropped.
struct Phoenix {
    address: SocketAddr,
    process: Child,
}

impl Phoenix {
    fn start(world: &World) -> Self {
        let mut command = world.command(python_with_pins("arize-phoenix", VERSION, &PINS).join("bin/python"));
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        command.args(["-c", SERVE_WITHOUT_GRPC, "serve", "--host", "127.0.0.1", "--port", &address.port().to_string()]);
        command.env("PHOENIX_TELEMETRY_ENABLED", "false").env("PHOENIX_ALLOW_EXTERNAL_RESOURCES", "false");
        command.env("PHOENIX_DISABLE_AGENT_ASSISTANT", "true").env("PHOENIX_ENABLE_MCP_SERVER", "false");
        command.env("HTTPS_PROXY", format!("http://{}", dead_address()));
        command.current_dir(world.path("home")).stdout(Stdio::null());
        command.stderr(File::create(world.path("phoenix.log")).unwrap());
        Self { address, process: command.spawn().unwrap() }
    }

    fn wait_until_ready(&mut self, world: &World) {
        eventually("Phoenix listens", || {
            assert!(self.process.try_wait().unwrap().is_none(), "Phoenix ended: {}", world.read("phoenix.log"));
            TcpStream::connect(self.address).is_ok()
        });
    }

    fn spans(&self) -> Vec<Value> {
        let client = Client::builder().no_proxy().build().unwrap();
        let request = client.get(format!("http://{}/v1/projects/default/spans", self.address));
        let found: Value = RUNTIME.block_on(async { request.send().await?.json().await }).unwrap();
        array(&found["data"]).to_vec()
    }
}

impl Drop for Phoenix {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
#[ignore = "Phoenix is large, and slow to start on a busy machine; .ci/run runs this alone"]
fn phoenix_needs_no_setting_and_shows_each_task_and_call_once_however_often_it_is_sent() {
    let mut world = World::new();
    let mut phoenix = Phoenix::start(&world);
    let address = format!("http://{}", phoenix.address);
    world.jev.route(&["sol/high", "luna"]);
    let mut recorded = Vec::new();
    let mut count = 0;
    // The second export repeats the first run.
    for (values, code) in [(&["42"][..], 0), (&["1", "1", "1"], 3)] {
        world.openai.script(attempts(values));
        world.run(&["--verify", CHECK, "exec", "write"]).exited(code);
        let task = world.task();
        count += 1 + task.calls.len();
        recorded.push(task);
        phoenix.wait_until_ready(&world);
        world.run(&["report", "export", "--otlp", &address]).succeeded();
    }
    eventually("Phoenix has every span", || phoenix.spans().len() >= count);

    let spans = phoenix.spans();
    assert_eq!(spans.len(), count);
    for task in recorded {
        let own = spans.iter().filter(|span| span["attributes"]["route_codex.task.id"] == task.id);
        let (roots, mut calls): (Vec<_>, Vec<_>) = own.partition(|span| span["name"] == "invoke_agent codex");
        let [root] = roots[..] else { panic!("{spans:?}") };
        assert_eq!(root["attributes"]["route_codex.task.verdict"], json!(task.verdict));
        assert_eq!(root["status_code"] == "ERROR", task.verdict == Verdict::Fail);
        calls.sort_by_key(|span| span["start_time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
        assert_eq!(calls.len(), task.calls.len());
        for (span, call) in calls.into_iter().zip(&task.calls) {
            assert_eq!(span["parent_id"], root["context"]["span_id"]);
            assert_eq!(span["name"], format!("chat {}", call.model.as_ref().unwrap()));
            assert_eq!(span["attributes"]["gen_ai.usage.input_tokens"], call.input_tokens.unwrap());
            assert_eq!(span["attributes"]["route_codex.call.cost_usd"], call.cost_usd.unwrap());
        }
    }

    world.set("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json");
    world.run(&["report", "export", "--otlp", &address]).exited(1).says("415").says("OTEL_EXPORTER_OTLP_PROTOCOL");
}
