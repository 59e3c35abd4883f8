//! For each proxy variable, our calls go where Codex's own would.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Sender};

use crate::support::PATIENCE;
use crate::support::world::{Running, World};

/// A name that only a proxy could know.
const HOST: &str = "only-the-proxy.test";

/// Listens as a proxy of either protocol, and tells its own name and the protocol whenever it is asked for the host.
fn listen_as(variable: &'static str, asked: Sender<String>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut request = [0; 512];
            let is_socks = client.read(&mut request).is_ok() && request[0] == 5;
            let has_request = !is_socks || (client.write_all(&[5, 0]).is_ok() && client.read(&mut request).is_ok());
            if has_request && memchr::memmem::find(&request, HOST.as_bytes()).is_some() {
                let _ = asked.send(format!("{variable} {}", if is_socks { "socks" } else { "http" }));
            }
        }
    });
    port
}

/// The proxy that a program's first call to the host goes through. A variable has a scheme, or is blank.
fn first_proxy_asked(program: &str, variables: &[(&'static str, &str)], url: &str, has_websocket: bool) -> String {
    let mut world = World::new();
    world.configure("jev.enabled = false");
    world.configure_codex(&if has_websocket {
        format!("openai_base_url = '{url}'")
    } else {
        format!("model_provider = 'own'\nmodel_providers.own = {{ name = 'Own', base_url = '{url}' }}")
    });
    let (sender, asked) = mpsc::channel();
    for (name, scheme) in variables {
        let address = format!("{scheme}://127.0.0.1:{}", listen_as(name, sender.clone()));
        world.set(name, if scheme.is_empty() { "" } else { &address });
    }
    let running = Running::of(world.command(program).args(["exec", "hi"]));
    let first = asked.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("{program} asked no proxy of {variables:?}"));
    running.signal(rustix::process::Signal::TERM);
    running.finish();
    first
}

#[test]
fn each_variable_counts_as_it_does_for_codex() {
    let all = [("HTTPS_PROXY", "http"), ("HTTP_PROXY", "http"), ("ALL_PROXY", "http")];
    let cases: [(&[_], _, _, _); 10] = [
        (&all, "https", true, "HTTPS_PROXY http"),
        (&all[1..], "https", true, "HTTP_PROXY http"),
        (&all[1..], "https", false, "ALL_PROXY http"),
        (&all, "http", true, "HTTP_PROXY http"),
        (&all, "http", false, "HTTP_PROXY http"),
        (&[("https_proxy", "http"), ("HTTPS_PROXY", "http")], "https", true, "HTTPS_PROXY http"),
        (&[("HTTPS_PROXY", ""), ("https_proxy", "http"), ("all_proxy", "http")], "https", false, "all_proxy http"),
        (&[("ALL_PROXY", "socks5")], "https", true, "ALL_PROXY socks"),
        (&[("https_proxy", "socks5")], "https", true, "https_proxy socks"),
        (&[("ALL_PROXY", "socks5h")], "http", true, "ALL_PROXY socks"),
    ];
    for (variables, scheme, has_websocket, expected) in cases {
        for program in ["codex", "route-codex"] {
            let first = first_proxy_asked(program, variables, &format!("{scheme}://{HOST}/v1"), has_websocket);
            assert_eq!(first, expected, "{program} with {variables:?}");
        }
    }
}
