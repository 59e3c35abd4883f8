//! The loopback server between Codex and its upstream. It holds no credential: it forwards Codex's.

mod access;
mod body;
mod disguise;
mod forward;
mod http;
mod rewrite;
mod shield;
mod sse;
mod websocket;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tokio::net::TcpListener;

use self::access::Access;
use self::forward::Forwarder;
use crate::codex::request::ParsedPrefix;
use crate::codex::upstream::Upstream;
use crate::platform::http::without_delay;
use crate::session::{Caller, Session};

/// A larger request, as sent or once decompressed, passes unread.
const REQUEST_LIMIT: usize = 128 << 20;
/// A larger event passes unread.
const EVENT_LIMIT: usize = 64 << 20;
/// How long a response that is about to end is still read after Codex has gone, for its usage.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Bound, and not yet serving.
pub struct Proxy {
    listener: TcpListener,
    access: Access,
}

struct Relay {
    access: Access,
    forwarder: Forwarder,
    session: Arc<Session>,
    /// The last call of a user's turn over HTTP, with which the next one will begin.
    prefix: Mutex<Option<ParsedPrefix>>,
}

impl Proxy {
    pub async fn bind(upstream: &Upstream) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("cannot listen on 127.0.0.1")?;
        Ok(Self { access: Access::new(listener.local_addr()?, upstream), listener })
    }

    pub fn url_for(&self, caller: Caller) -> String {
        self.access.url_for(caller)
    }

    /// Serves until the program ends.
    pub fn serve(self, session: Arc<Session>, upstream: Upstream, client: reqwest::Client) {
        let relay = Arc::new(Relay {
            access: self.access,
            forwarder: Forwarder::new(client, upstream),
            session,
            prefix: Mutex::default(),
        });
        let server = axum::serve(without_delay(self.listener), Router::new().fallback(handle).with_state(relay));
        tokio::spawn(server.into_future());
    }
}

async fn handle(State(relay): State<Arc<Relay>>, request: Request) -> Response {
    let (caller, target) = match relay.access.admit(&request) {
        Ok(admitted) => admitted,
        Err(status) => return status.into_response(),
    };
    tracing::debug!(method = %request.method(), path = target.path, "request");
    match (target.path == "/responses", request.headers().contains_key(header::UPGRADE)) {
        (true, true) => websocket::accept(relay, caller, target.url, request).await,
        (true, false) if request.method() == Method::POST => http::call(relay, caller, target.url, request).await,
        _ => relay.forwarder.pass(target.url, request).await,
    }
}
