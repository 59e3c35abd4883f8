//! Model calls over a WebSocket, on which Codex sends only what is new.
//!
//! One socket from Codex fans out into one upstream socket for each pair in use. Each has a chain
//! of responses of its own, because a `previous_response_id` means nothing to another model.

mod chain;
mod driver;
mod history;
mod lanes;

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use tracing::Instrument;
use url::Url;

use self::driver::Driver;
use self::lanes::{Dialer, Lanes, NotOpened, socket};
use super::forward::{bad_gateway, respond, streamed};
use super::relay::ProxyRelay;
use crate::conversation::Caller;

/// Connects upstream first, so that Codex sees the upstream's own refusal or handshake headers.
pub async fn accept(relay: Arc<ProxyRelay>, caller: Caller, url: Url, mut request: Request) -> Response {
    let key = request.headers().get(header::SEC_WEBSOCKET_KEY);
    let Some(accept_key) = key.and_then(|key| derive_accept_key(key.as_bytes()).parse().ok()) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let upgrade = hyper::upgrade::on(&mut request);
    let dialer = Dialer { relay: relay.clone(), url, headers: request.into_parts().0.headers };
    let (own, mut headers) = match dialer.dial(None).await {
        Ok(opened) => opened,
        Err(NotOpened::Refused(reply)) => return streamed(*reply),
        Err(NotOpened::Unreachable(error)) => return bad_gateway(error),
        Err(NotOpened::BadHandshake) => return StatusCode::BAD_GATEWAY.into_response(),
    };
    let lanes = Lanes::new(dialer, own, headers.clone());
    headers.insert(header::SEC_WEBSOCKET_ACCEPT, accept_key);
    tokio::spawn(
        async move {
            if let Ok(upgraded) = upgrade.await {
                let downstream = socket(TokioIo::new(upgraded), Role::Server).await;
                Driver::new(relay, caller, downstream, lanes).run().await;
            }
        }
        .in_current_span(),
    );
    respond(StatusCode::SWITCHING_PROTOCOLS, headers, ())
}
