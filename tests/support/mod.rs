//! A sealed world: the real binary and the real Codex, with loopback stand-ins for OpenAI and Jev.
//! The tests, the demo and the benchmark share it.

pub mod bare_proxy;
pub mod client;
pub mod corporate;
pub mod decider;
pub mod jev;
pub mod openai;
pub mod programs;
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

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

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

/// The elements of a JSON array, or none.
pub fn each(list: &serde_json::Value) -> std::slice::Iter<'_, serde_json::Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}
