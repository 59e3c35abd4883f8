//! A sealed world for tests: the real binary and the real Codex, with loopback stand-ins for OpenAI and Jev.
//! The tests, the demo and the benchmark share it.
//!
//! A test makes a [`world::World`], tells its [`openai::OpenAi`] and [`jev::Jev`] what to answer, and runs route-codex
//! in it: as a command, on a [`terminal::Terminal`], or behind an editor's [`client::Client`]. It then asserts on what
//! was printed ([`world::Ran`]), on what the stand-ins received ([`openai::Seen`], [`jev::Asked`]), and on what was
//! recorded ([`records`]).

pub mod bare_proxy;
pub mod client;
pub mod corporate;
pub mod decider;
pub mod jev;
pub mod openai;
pub mod programs;
pub mod records;
pub mod signal;
pub mod story;
pub mod terminal;
pub mod world;

use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;

/// How long anything is waited for before the wait counts as a failure.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The runtime on which every stand-in is served, and on which tests, which are not async, block.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Serves a router on a free loopback port until the process ends, and returns its address.
pub fn serve(router: axum::Router) -> SocketAddr {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    RUNTIME.spawn(axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()).into_future());
    address
}

/// An address that refuses every connection. It is bound, so nothing else on the machine can listen there.
pub fn dead_address() -> SocketAddr {
    static HELD: LazyLock<TcpSocket> = LazyLock::new(|| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        socket
    });
    HELD.local_addr().unwrap()
}

/// The elements of a JSON array. Panics on anything else, such as the null that a misspelt key gives.
#[track_caller]
pub fn array(list: &serde_json::Value) -> &[serde_json::Value] {
    match list.as_array() {
        Some(elements) => elements,
        None => panic!("{list} is not an array"),
    }
}
