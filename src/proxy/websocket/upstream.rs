//! Opens and keeps the upstream sockets behind one of Codex's.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use futures_util::StreamExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use url::Url;

use super::chain::ResponseChain;
use crate::codex::account;
use crate::codex::wire::events::MODEL_HEADERS;
use crate::codex::wire::request::Envelope;
use crate::proxy::forward::{end_to_end, header_text};
use crate::proxy::rewrite;
use crate::proxy::state::{ProxyState, REQUEST_LIMIT};
use crate::routing::edit::Edit;
use crate::terms::{AccountDigest, Pair, names_model};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const MESSAGE_LIMIT_HEADER: &str = "x-codex-websocket-max-message-bytes";

/// The connection of one WebSocket to the upstream.
type UpstreamStream = WebSocketStream<reqwest::Upgraded>;

/// All the upstream sockets behind one of Codex's. Each is opened when a call first needs it.
pub struct UpstreamSockets {
    dialer: Dialer,
    open: Vec<UpstreamSocket>,
    /// The pairs for which no socket could be opened. Their calls go on [`SocketId::Host`].
    unavailable: Vec<Pair>,
}

/// Names one of the [`UpstreamSockets`].
#[derive(Clone, Debug, PartialEq)]
pub enum SocketId {
    /// The upstream socket that repeats Codex's handshake unedited. It carries the calls that keep the host's model and
    /// top-level effort, those that we cannot read, and those for which no other socket can be opened.
    Host,
    /// The upstream socket for one model at one top-level effort, when those are not what Codex asked for.
    Routed(Pair),
}

/// One open WebSocket to the upstream, with the chain of responses that it holds.
pub struct UpstreamSocket {
    pub id: SocketId,
    /// The model and top-level effort of the socket's chain, or `None` before its first call.
    pair: Option<Pair>,
    pub stream: UpstreamStream,
    pub chain: ResponseChain,
    /// The upstream's handshake headers, until a call has been told of them.
    pub handshake: Option<HeaderMap>,
    /// The model that a routed socket's handshake names, if that is not the one that we asked for. Codex never sees
    /// that handshake, and so is told in an event. It is told at every call, since it ignores what a prewarm brings.
    pub rerouted_to: Option<String>,
    /// The largest message that the upstream says it takes.
    pub message_limit: usize,
}

/// Opens upstream sockets with the URL and headers of Codex's own handshake.
pub struct Dialer {
    pub state: Arc<ProxyState>,
    pub url: Url,
    pub headers: HeaderMap,
}

/// Why an upstream socket could not be opened.
pub enum DialError {
    /// The upstream answered the handshake with this reply, and did not upgrade.
    Refused(Box<reqwest::Response>),
    Unreachable(reqwest::Error),
    /// The handshake's key could not be sent, or the upstream's answer to it was wrong.
    BadHandshake,
}

impl UpstreamSockets {
    /// Starts with the socket that was opened for Codex's handshake, as [`SocketId::Host`].
    pub fn new(dialer: Dialer, socket: UpstreamStream, handshake: HeaderMap) -> Self {
        Self { dialer, open: vec![UpstreamSocket::new(SocketId::Host, socket, handshake)], unavailable: Vec::new() }
    }

    /// The account of Codex's handshake, which every socket repeats.
    pub fn account(&self) -> Option<AccountDigest> {
        account::of_request(|name| header_text(&self.dialer.headers, name))
    }

    pub fn get(&mut self, id: &SocketId) -> Option<&mut UpstreamSocket> {
        self.open.iter_mut().find(|socket| socket.id == *id)
    }

    /// Finds or opens the socket for a call. If the upstream will not open a further one, the call goes on
    /// [`SocketId::Host`] with its whole input, as it would if Codex itself had switched models. Gives `None` if only a
    /// new handshake from Codex can help.
    pub async fn socket_for(&mut self, envelope: &Envelope, edit: Option<&Edit>) -> Option<&mut UpstreamSocket> {
        let pair =
            edit.map_or(envelope.pair.clone(), |edit| Pair::new(&edit.pair.model, edit.top_level_effort.clone()));
        let needs_another = pair != envelope.pair && !self.unavailable.contains(&pair);
        let routed = needs_another.then(|| SocketId::Routed(pair.clone()));
        // The pair's own socket is tried first, if it needs one, and the host's is the fallback.
        for id in routed.into_iter().chain([SocketId::Host]) {
            if let Some(index) = self.open.iter().position(|socket| socket.id == id) {
                return Some(self.open[index].serving(pair));
            }
            let edit = if id == SocketId::Host { None } else { edit };
            match tokio::time::timeout(HANDSHAKE_TIMEOUT, self.dialer.dial(edit)).await {
                Ok(Ok((socket, handshake))) => {
                    return Some(self.open.push_mut(UpstreamSocket::new(id, socket, handshake)).serving(pair));
                }
                // Our copy of Codex's credentials has expired.
                Ok(Err(DialError::Refused(reply))) if reply.status() == StatusCode::UNAUTHORIZED => return None,
                _ => {
                    tracing::warn!("cannot open a socket to the upstream");
                    self.unavailable.push(pair.clone());
                }
            }
        }
        None
    }

    pub fn close(&mut self, id: &SocketId) {
        self.open.retain(|socket| socket.id != *id);
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Forgets what every socket holds, so that the next call on each sends its whole input.
    pub fn end_chains(&mut self) {
        for socket in &mut self.open {
            socket.chain = ResponseChain::default();
        }
    }

    /// Waits for the next message on any socket, which is `None` for one that has broken. Reading idle sockets too is
    /// what answers their pings.
    pub async fn next(&mut self) -> (SocketId, Option<Message>) {
        std::future::poll_fn(|context| {
            let ready = self.open.iter_mut().find_map(|socket| match socket.stream.poll_next_unpin(context) {
                Poll::Ready(message) => Some((socket.id.clone(), message.and_then(Result::ok))),
                Poll::Pending => None,
            });
            ready.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

impl UpstreamSocket {
    fn new(id: SocketId, stream: UpstreamStream, handshake: HeaderMap) -> Self {
        let message_limit = header_text(&handshake, MESSAGE_LIMIT_HEADER).and_then(|bytes| bytes.trim().parse().ok());
        let served_by = MODEL_HEADERS.into_iter().find_map(|name| header_text(&handshake, name));
        let rerouted_to = match (&id, served_by) {
            (SocketId::Routed(asked_for), Some(served)) if !names_model(served, &asked_for.model) => {
                Some(served.into())
            }
            _ => None,
        };
        Self {
            id,
            rerouted_to,
            pair: None,
            stream,
            chain: ResponseChain::default(),
            handshake: Some(handshake),
            message_limit: message_limit.unwrap_or(usize::MAX),
        }
    }

    /// Readies the socket for a call on this pair. A chain never crosses to another model or top-level effort, so a
    /// change of pair starts a new one.
    fn serving(&mut self, pair: Pair) -> &mut Self {
        if self.pair.as_ref() != Some(&pair) {
            self.pair = Some(pair);
            self.chain = ResponseChain::default();
        }
        self
    }
}

impl Dialer {
    /// Opens a socket, with the edit made in its headers, and gives it with the upstream's handshake headers. It goes
    /// through the HTTP client, so that proxies and certificate authorities apply to both transports alike.
    pub async fn dial(&self, edit: Option<&Edit>) -> Result<(UpstreamStream, HeaderMap), DialError> {
        let key = generate_key();
        let mut headers = self.headers.clone();
        headers.insert(header::SEC_WEBSOCKET_KEY, HeaderValue::from_str(&key).map_err(|_| DialError::BadHandshake)?);
        // The library has no permessage-deflate, which the protocol lets us decline.
        headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
        if let Some(edit) = edit {
            rewrite::request_headers(&mut headers, edit);
        }
        let forwarder = &self.state.forwarder;
        let reply = forwarder
            .send(forwarder.request(Method::GET, self.url.clone(), &headers))
            .await
            .map_err(DialError::Unreachable)?;
        if reply.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(DialError::Refused(Box::new(reply)));
        }
        if header_text(reply.headers(), "sec-websocket-accept") != Some(&derive_accept_key(key.as_bytes())) {
            return Err(DialError::BadHandshake);
        }
        let headers = end_to_end(reply.headers());
        let io = reply.upgrade().await.map_err(DialError::Unreachable)?;
        Ok((websocket_over(io, Role::Client).await, headers))
    }
}

/// Speaks WebSocket over a connection that has been upgraded, with our limits on sizes.
pub async fn websocket_over<Io: AsyncRead + AsyncWrite + Unpin>(io: Io, role: Role) -> WebSocketStream<Io> {
    let config = WebSocketConfig::default()
        .read_buffer_size(32 << 10)
        .max_message_size(Some(REQUEST_LIMIT))
        .max_frame_size(Some(REQUEST_LIMIT));
    WebSocketStream::from_raw_socket(io, role, Some(config)).await
}
