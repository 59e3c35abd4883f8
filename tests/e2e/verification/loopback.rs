//! A check has a loopback of its own, and reaches nothing beyond it.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use super::bounds::LISTEN;
use super::tested::{node_project, test};
use crate::support::openai::{Seen, run};
use crate::support::records::{Outcome, Unverified};
use crate::support::world::World;

/// The body of a test that starts a server on loopback, and calls it.
const SERVES_ITSELF: &str = "const server = require('http').createServer((_, reply) => reply.end());
    await new Promise((listening, failed) => server.on('error', failed).listen(0, '127.0.0.1', listening));
    await fetch(`http://localhost:${server.address().port}`); server.close(); server.closeAllConnections()";

/// Tries each way to the test's own listeners, which stand for the machine's services, and prints how many routes and
/// proxies it has.
const PROBE: &str = r#"
const [net, http] = [require('net'), require('http')], [port, socket] = process.argv.slice(2);
const attempt = (open) => new Promise((end) => open().on('error', end).on('connect', end).on('response', end));
const proxies = Object.keys(process.env).filter((name) => /^(https?|all)_proxy$/i.test(name));
Promise.all([attempt(() => net.connect(port, '127.0.0.1')), attempt(() => net.connect(socket))]).then(async () => {
  // Whatever else listens on this loopback may be a proxy.
  for (const [, hex] of require('fs').readFileSync('/proc/net/tcp', 'utf8').matchAll(/0100007F:(\w+) 0+:0+ 0A/g)) {
    await attempt(() => http.get({ host: '127.0.0.1', port: parseInt(hex, 16), path: `http://127.0.0.1:${port}/` }));
  }
  console.log(require('fs').readFileSync('/proc/net/route', 'utf8').trim().split('\n').length - 1, proxies.length);
  process.exit();
});"#;

#[test]
fn a_check_reaches_neither_the_network_nor_the_machines_services() {
    let mut world = World::new();
    world.configure("verify.judge = 'off'");
    world.write("project/probe.js", PROBE);
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let socket = UnixListener::bind(world.path("tmp/s")).unwrap();
    service.set_nonblocking(true).unwrap();
    socket.set_nonblocking(true).unwrap();
    let port = service.local_addr().unwrap().port();
    let check = format!("{LISTEN} && node probe.js {port} ../tmp/s >seen");
    world.run(&["--verify", &check, "exec", "hi"]).succeeded();
    assert_eq!(world.read("project/seen"), "0 0\n");
    assert!(service.accept().is_err(), "the check reached a port of the machine's");
    assert!(socket.accept().is_err(), "the check reached a Unix socket");

    // The user's own rules for Codex's proxy would apply to a check too, and so it gets no loopback.
    world.configure_codex("features.network_proxy = { enabled = false, allow_local_binding = true }");
    world.run(&["--verify", LISTEN, "exec", "hi"]).exited(3);
}

#[test]
fn a_right_fix_to_a_server_passes_and_without_a_loopback_is_not_sent_back() {
    let world = node_project(&test("serves", SERVES_ITSELF));
    world.write("new.js", format!("const test = require('node:test');\n{}", test("serves_again", SERVES_ITSELF)));
    let work = || run("cp ../new.js test/new.test.js; echo '// Serves.' >>answer.js");
    world.openai.script([work()]);
    world.run(&["--require-pass", "exec", "work"]).succeeded();

    world.shell("git checkout -q . && git clean -qf");
    world.configure("verify.loopback = false");
    world.openai.script([work()]);
    world.run(&["exec", "work"]).succeeded().says("verify.loopback = true");
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::Environment));
}

#[test]
fn a_check_that_times_out_keeps_what_it_printed() {
    let world = World::new();
    world.configure("verify.timeout = 6");
    world.openai.script([run("touch new")]);
    world.run(&["--verify", "echo waiting for $((6*7)); sleep 600", "exec", "hi"]).exited(3);
    assert!(world.openai.calls(Seen::is_judge)[0].mentions("waiting for 42"));
}
