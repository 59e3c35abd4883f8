//! The upstream sockets behind one of Codex's.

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

use super::chain::Chain;
use crate::codex::account;
use crate::codex::wire::request::Envelope;
use crate::proxy::forward::{end_to_end, header_text};
use crate::proxy::relay::{ProxyRelay, REQUEST_LIMIT};
use crate::proxy::rewrite;
use crate::routing::edit::Edit;
use crate::terms::{AccountDigest, Pair};

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
const MESSAGE_LIMIT: &str = "x-codex-websocket-max-message-bytes";

type Socket = WebSocketStream<reqwest::Upgraded>;

#[derive(Clone, Debug, PartialEq)]
pub enum LaneId {
    /// The socket for whatever Codex itself asks for.
    Own,
    /// The socket for one model at one top-level effort.
    Routed(Pair),
}

pub struct Lane {
    pub id: LaneId,
    /// The model and top-level effort of its chain.
    pair: Option<Pair>,
    pub socket: Socket,
    pub chain: Chain,
    /// The upstream's handshake headers, until a call has been told of them.
    pub handshake: Option<HeaderMap>,
    /// The largest message that the upstream says it takes.
    pub limit: usize,
}

pub struct Lanes {
    dialer: Dialer,
    open: Vec<Lane>,
    /// The pairs for which no lane could be opened.
    unavailable: Vec<Pair>,
}

/// Opens sockets as Codex opened its own.
pub struct Dialer {
    pub relay: Arc<ProxyRelay>,
    pub url: Url,
    pub headers: HeaderMap,
}

pub enum NotOpened {
    Refused(Box<reqwest::Response>),
    Unreachable(reqwest::Error),
    BadHandshake,
}

impl Dialer {
    /// Through the HTTP client, so that proxies and authorities apply to both transports alike.
    pub async fn dial(&self, edit: Option<&Edit>) -> Result<(Socket, HeaderMap), NotOpened> {
        let key = generate_key();
        let mut headers = self.headers.clone();
        headers.insert(header::SEC_WEBSOCKET_KEY, HeaderValue::from_str(&key).map_err(|_| NotOpened::BadHandshake)?);
        // The library has no permessage-deflate, which the protocol lets us decline.
        headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
        edit.inspect(|edit| rewrite::headers(&mut headers, edit));
        let forwarder = &self.relay.forwarder;
        let reply = forwarder
            .send(forwarder.request(Method::GET, self.url.clone(), &headers))
            .await
            .map_err(NotOpened::Unreachable)?;
        if reply.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(NotOpened::Refused(Box::new(reply)));
        }
        if header_text(reply.headers(), "sec-websocket-accept") != Some(&derive_accept_key(key.as_bytes())) {
            return Err(NotOpened::BadHandshake);
        }
        let headers = end_to_end(reply.headers());
        let io = reply.upgrade().await.map_err(NotOpened::Unreachable)?;
        Ok((socket(io, Role::Client).await, headers))
    }
}

impl Lane {
    fn new(id: LaneId, socket: Socket, handshake: HeaderMap) -> Self {
        let limit = header_text(&handshake, MESSAGE_LIMIT).and_then(|bytes| bytes.trim().parse().ok());
        Self {
            id,
            pair: None,
            socket,
            chain: Chain::default(),
            handshake: Some(handshake),
            limit: limit.unwrap_or(usize::MAX),
        }
    }

    /// A chain never crosses to another model or top-level effort.
    fn serving(&mut self, pair: Pair) -> &mut Self {
        if self.pair.replace(pair) != self.pair {
            self.chain = Chain::default();
        }
        self
    }
}

impl Lanes {
    pub fn new(dialer: Dialer, socket: Socket, handshake: HeaderMap) -> Self {
        Self { dialer, open: vec![Lane::new(LaneId::Own, socket, handshake)], unavailable: Vec::new() }
    }

    /// The account of Codex's handshake, which every lane repeats.
    pub fn account(&self) -> Option<AccountDigest> {
        account::of_request(|name| header_text(&self.dialer.headers, name))
    }

    pub fn get(&mut self, id: &LaneId) -> Option<&mut Lane> {
        self.open.iter_mut().find(|lane| lane.id == *id)
    }

    /// The lane for a call. Where the upstream will not open one, the call goes on Codex's own, as
    /// after a switch of Codex's own making. `None` if only a new socket from Codex can help.
    pub async fn lane_for(&mut self, envelope: &Envelope, edit: Option<&Edit>) -> Option<&mut Lane> {
        let pair =
            edit.map_or(envelope.pair.clone(), |edit| Pair::new(&edit.pair.model, edit.top_level_effort.clone()));
        let routed = (pair != envelope.pair && !self.unavailable.contains(&pair)).then(|| LaneId::Routed(pair.clone()));
        for id in routed.into_iter().chain([LaneId::Own]) {
            if let Some(index) = self.open.iter().position(|lane| lane.id == id) {
                return Some(self.open[index].serving(pair));
            }
            let edit = if id == LaneId::Own { None } else { edit };
            match tokio::time::timeout(HANDSHAKE_PATIENCE, self.dialer.dial(edit)).await {
                Ok(Ok((socket, handshake))) => {
                    return Some(self.open.push_mut(Lane::new(id, socket, handshake)).serving(pair));
                }
                // Our copy of Codex's credentials has expired.
                Ok(Err(NotOpened::Refused(reply))) if reply.status() == StatusCode::UNAUTHORIZED => return None,
                _ => self.unavailable.push(pair.clone()),
            }
        }
        None
    }

    pub fn close(&mut self, id: &LaneId) {
        self.open.retain(|lane| lane.id != *id);
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn end_chains(&mut self) {
        self.open.iter_mut().for_each(|lane| lane.chain = Chain::default());
    }

    /// The next message on any lane, or `None` for one that has broken. Reading idle lanes too
    /// is what answers their pings.
    pub async fn next(&mut self) -> (LaneId, Option<Message>) {
        std::future::poll_fn(|context| {
            let ready = self.open.iter_mut().find_map(|lane| match lane.socket.poll_next_unpin(context) {
                Poll::Ready(message) => Some((lane.id.clone(), message.and_then(Result::ok))),
                Poll::Pending => None,
            });
            ready.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

pub async fn socket<Io: AsyncRead + AsyncWrite + Unpin>(io: Io, role: Role) -> WebSocketStream<Io> {
    let config = WebSocketConfig::default()
        .read_buffer_size(32 << 10)
        .max_message_size(Some(REQUEST_LIMIT))
        .max_frame_size(Some(REQUEST_LIMIT));
    WebSocketStream::from_raw_socket(io, role, Some(config)).await
}
