//! The loopback server between Codex and its upstream. It has no credential of its own. It forwards Codex's, and keeps
//! the headers of a WebSocket's handshake in memory, to open further sockets with.
//!
//! # The path of a request
//!
//! 1. [`Proxy`] listens on 127.0.0.1, and [`access`] admits only requests whose URL holds one of the run's secrets.
//! 2. A model call goes to [`http`] or to [`websocket`]. Any other request passes through unread.
//! 3. Either transport parses the request and opens a [`Call`](crate::session::Call), which says what edit to make. The
//!    proxy does not choose a model itself.
//! 4. [`rewrite`] makes that edit, and [`forward`] sends the request. Over HTTP, [`body`] keeps the original in case it
//!    has to be sent instead.
//! 5. Each event of the response, cut out by [`sse`] if it comes over HTTP, is shown to the call and then forwarded.
//!    The call can have the request sent again instead.
//!
//! [`state`] holds what all connections share. A single OS thread relays every call, so work done for each event
//! delays them all.
//!
//! Beside the proxy are the two other things that Codex or its client connects to: the [`channel`], for the Stop hook
//! and the footer, and the relay on an [`app_server`]'s stdio.

mod access;
pub mod app_server;
mod body;
pub mod channel;
mod forward;
mod http;
mod rewrite;
mod sse;
mod state;
mod websocket;

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tracing::Instrument;

use self::access::{ProxyAccess, UpstreamTarget};
use self::forward::{Forwarder, header_text, header_texts};
use self::state::{IdleSockets, ProxyState};
use crate::codex::upstream::{ACCOUNT_HEADER, RESIDENCY_HEADER, SESSION_HEADER, Upstream};
use crate::codex::wire::paid_tools::{self, PaidToolCaller};
use crate::conversation::Caller;
use crate::platform::http::HttpClients;
use crate::platform::loopback::OwnListener;
use crate::platform::system;
use crate::session::{Session, ToolRequest};
use crate::terms::ThreadId;

/// The proxy with its port bound, but not yet serving. Binding is a step of its own, so that the URLs are known before
/// there is a session to serve.
pub struct Proxy {
    listener: OwnListener,
    access: ProxyAccess,
}

impl Proxy {
    /// Binds a port on 127.0.0.1, and makes the secrets for its URLs.
    pub async fn bind(upstream: &Upstream) -> Result<Self> {
        let listener = OwnListener::bind().await.context("cannot listen on 127.0.0.1")?;
        Ok(Self { access: ProxyAccess::new(listener.address(), upstream), listener })
    }

    /// Gives a function from a caller to the base URL that it must use. The proxy tells callers apart by that URL.
    pub fn urls(&self) -> impl Fn(Caller) -> String + use<> {
        let access = self.access.clone();
        move |caller| access.url_for(caller)
    }

    /// Serves in a background task until the program ends.
    pub fn serve(self, session: Arc<Session>, clients: HttpClients) {
        clients.load_soon();
        let state = Arc::new(ProxyState {
            access: self.access,
            forwarder: Forwarder::new(clients),
            session,
            idle_sockets: IdleSockets::new(system::open_file_limit()),
            prefixes: Mutex::default(),
        });
        let server = axum::serve(self.listener, Router::new().fallback(handle).with_state(state));
        tokio::spawn(server.into_future());
    }
}

/// Answers every request to the proxy: checks that it may be made, and finds its upstream.
async fn handle(State(state): State<Arc<ProxyState>>, mut request: Request) -> Response {
    let headers = request.headers();
    let upstream = state.session.upstream_for(
        header_text(headers, SESSION_HEADER).map(ThreadId::from).as_ref(),
        headers.contains_key(ACCOUNT_HEADER),
    );
    let (caller, target) = match state.access.admit(&request, &upstream) {
        Ok(admitted) => admitted,
        Err(status) => return status.into_response(),
    };
    if let Some(residency) = upstream.residency.as_ref().and_then(|name| name.parse().ok()) {
        request.headers_mut().insert(RESIDENCY_HEADER, residency);
    }
    let span = tracing::info_span!("request", method = %request.method(), path = target.path);
    dispatch(state, caller, target, request).instrument(span).await
}

/// Hands a model call to its transport, and passes anything else through.
async fn dispatch(state: Arc<ProxyState>, caller: Caller, target: UpstreamTarget, request: Request) -> Response {
    tracing::debug!("received");
    match (target.path == "/responses", request.headers().contains_key(header::UPGRADE)) {
        (true, true) => websocket::accept(state, caller, target.url, request).await,
        (true, false) if request.method() == Method::POST => http::call(state, caller, target.url, request).await,
        _ => pass(&state, target, request).await,
    }
}

/// Forwards a request that is no model call, unchanged and unread. One that uses a paid tool is recorded, and never
/// leaves once the spending cap is reached.
async fn pass(state: &ProxyState, target: UpstreamTarget, request: Request) -> Response {
    let tool = if request.method() == Method::POST { paid_tools::at_path(&target.path) } else { None };
    if tool.is_some() {
        state.session.halt_if_past_cap().await;
    }
    let paid = tool.map(|tool| {
        ToolRequest::begin(
            &state.session,
            tool,
            PaidToolCaller::from_headers(|name| header_text(request.headers(), name)),
        )
    });
    let response = state.forwarder.pass(target.url, request).await;
    if let Some(paid) = paid {
        paid.answered(response.status().as_u16(), &header_texts(response.headers()));
    }
    response
}
