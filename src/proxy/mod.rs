//! The loopback server between Codex and its upstream. It holds no credential: it forwards Codex's.
//!
//! Beside it are the two other things that Codex or its client connects to: the [`channel`], for the Stop hook and the footer,
//! and the relay on an [`app_server`]'s stdio.

mod access;
pub mod app_server;
mod body;
pub mod channel;
mod cookies;
mod disguise;
mod forward;
mod http;
mod idle;
mod relay;
mod rewrite;
mod sse;
mod websocket;

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tracing::Instrument;

use self::access::{ProxyAccess, Target};
use self::forward::{Forwarder, header_text, header_texts};
use self::idle::IdleSockets;
use self::relay::ProxyRelay;
use crate::codex::upstream::{ACCOUNT_HEADER, RESIDENCY_HEADER, SESSION_HEADER, Upstream};
use crate::codex::wire::paid_tools::{self, ToolUser};
use crate::conversation::Caller;
use crate::platform::http::Pool;
use crate::platform::loopback::OwnListener;
use crate::platform::system;
use crate::session::{Session, ToolRequest};
use crate::terms::ThreadId;

/// Bound, and not yet serving.
pub struct Proxy {
    listener: OwnListener,
    access: ProxyAccess,
}

impl Proxy {
    pub async fn bind(upstream: &Upstream) -> Result<Self> {
        let listener = OwnListener::bind().await.context("cannot listen on 127.0.0.1")?;
        Ok(Self { access: ProxyAccess::new(listener.address(), upstream), listener })
    }

    /// The base URL by which each caller is known.
    pub fn urls(&self) -> impl Fn(Caller) -> String + use<> {
        let access = self.access.clone();
        move |caller| access.url_for(caller)
    }

    /// Serves until the program ends.
    pub fn serve(self, session: Arc<Session>, client: Pool) {
        client.load_soon();
        let relay = Arc::new(ProxyRelay {
            access: self.access,
            forwarder: Forwarder::new(client),
            session,
            idle_sockets: IdleSockets::within(system::open_file_limit()),
            prefixes: Mutex::default(),
        });
        let server = axum::serve(self.listener, Router::new().fallback(handle).with_state(relay));
        tokio::spawn(server.into_future());
    }
}

async fn handle(State(relay): State<Arc<ProxyRelay>>, mut request: Request) -> Response {
    let headers = request.headers();
    let upstream = relay.session.upstream_for(
        header_text(headers, SESSION_HEADER).map(ThreadId::from).as_ref(),
        headers.contains_key(ACCOUNT_HEADER),
    );
    let (caller, target) = match relay.access.admit(&request, &upstream) {
        Ok(admitted) => admitted,
        Err(status) => return status.into_response(),
    };
    if let Some(residency) = upstream.residency.as_ref().and_then(|name| name.parse().ok()) {
        request.headers_mut().insert(RESIDENCY_HEADER, residency);
    }
    let span = tracing::info_span!("request", method = %request.method(), path = target.path);
    dispatch(relay, caller, target, request).instrument(span).await
}

async fn dispatch(relay: Arc<ProxyRelay>, caller: Caller, target: Target, request: Request) -> Response {
    tracing::debug!("received");
    match (target.path == "/responses", request.headers().contains_key(header::UPGRADE)) {
        (true, true) => websocket::accept(relay, caller, target.url, request).await,
        (true, false) if request.method() == Method::POST => http::call(relay, caller, target.url, request).await,
        _ => pass(&relay, target, request).await,
    }
}

/// Unchanged and unread, though one that costs money is recorded.
async fn pass(relay: &ProxyRelay, target: Target, request: Request) -> Response {
    let tool = paid_tools::at_path(&target.path).filter(|_| request.method() == Method::POST);
    if tool.is_some() {
        relay.session.within_cap().await;
    }
    let paid = tool.map(|tool| {
        ToolRequest::begin(&relay.session, tool, ToolUser::from_headers(|name| header_text(request.headers(), name)))
    });
    let response = relay.forwarder.pass(target.url, request).await;
    if let Some(paid) = paid {
        paid.answered(response.status().as_u16(), &header_texts(response.headers()));
    }
    response
}
