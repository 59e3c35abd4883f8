//! Relays model calls over a WebSocket, on which Codex sends only the items that are new.
//!
//! One socket from Codex fans out into one upstream socket for each model and top-level effort in use. Each has a chain
//! of responses of its own, because a `previous_response_id` means nothing to another model. The
//! *top-level effort* is the one in the request's `reasoning`, which an item in the input can override.
//!
//! [`accept`] makes the handshake and starts a [`driver`]. For each call, the driver adds the new items to the thread's
//! [`InputHistory`](chain::InputHistory), has the call routed, and picks a socket from [`upstream`]. That socket's
//! [`ResponseChain`](chain::ResponseChain) builds the frame: the whole input for a first call, and after that only what
//! the socket has not seen.

mod chain;
mod driver;
mod upstream;

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use tracing::Instrument;
use url::Url;

use self::driver::SocketDriver;
use self::upstream::{DialError, Dialer, UpstreamSockets, websocket_over};
use super::forward::{bad_gateway, respond, streamed};
use super::state::ProxyState;
use crate::conversation::Caller;
use crate::platform::trace::OrLog;

/// Answers Codex's WebSocket handshake, and starts the task that relays the socket. It connects upstream first, so that
/// Codex sees the upstream's own refusal or handshake headers.
pub async fn accept(state: Arc<ProxyState>, caller: Caller, url: Url, mut request: Request) -> Response {
    let key = request.headers().get(header::SEC_WEBSOCKET_KEY);
    let Some(accept_key) = key.and_then(|key| derive_accept_key(key.as_bytes()).parse().ok()) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let upgrade = hyper::upgrade::on(&mut request);
    let dialer = Dialer { state: state.clone(), url, headers: request.into_parts().0.headers };
    let (host_socket, mut headers) = match dialer.dial(None).await {
        Ok(opened) => opened,
        Err(DialError::Refused(reply)) => return streamed(*reply),
        Err(DialError::Unreachable(error)) => return bad_gateway(error),
        Err(DialError::BadHandshake) => return StatusCode::BAD_GATEWAY.into_response(),
    };
    let upstream = UpstreamSockets::new(dialer, host_socket, headers.clone());
    headers.insert(header::SEC_WEBSOCKET_ACCEPT, accept_key);
    tokio::spawn(
        async move {
            if let Some(upgraded) = upgrade.await.or_log("cannot upgrade Codex's connection") {
                let downstream = websocket_over(TokioIo::new(upgraded), Role::Server).await;
                SocketDriver::new(state, caller, downstream, upstream).run().await;
            }
        }
        .in_current_span(),
    );
    respond(StatusCode::SWITCHING_PROTOCOLS, headers, ())
}
