//! The upstream sockets behind one of Codex's.

use std::sync::Arc;
use std::task::Poll;

use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use futures_util::StreamExt;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use url::Url;

use super::chain::Chain;
use crate::codex::request::Envelope;
use crate::proxy::forward::{end_to_end, header_text};
use crate::proxy::{Relay, rewrite};
use crate::routing::edit::Edit;
use crate::terms::Pair;

type Socket = WebSocketStream<reqwest::Upgraded>;

#[derive(Clone, Debug, PartialEq)]
pub enum LaneId {
    /// For whatever Codex itself asks for.
    Own,
    /// For one model at one top-level effort.
    Routed(Pair),
}

impl LaneId {
    pub fn of(envelope: &Envelope, edit: Option<&Edit>) -> Self {
        let pair = edit.map(|edit| Pair::new(&edit.pair.model, edit.top_level_effort.clone()));
        pair.filter(|pair| *pair != envelope.pair).map_or(Self::Own, Self::Routed)
    }
}

pub struct Lane {
    id: LaneId,
    pub socket: Socket,
    pub chain: Chain,
    /// The upstream's handshake headers, until a call has been told of them.
    pub handshake: Option<HeaderMap>,
}

pub struct Lanes {
    dialer: Dialer,
    open: Vec<Lane>,
}

/// Opens sockets as Codex opened its own.
pub struct Dialer {
    pub relay: Arc<Relay>,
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
        let (key, mut headers) = (generate_key(), self.headers.clone());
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
        Ok((super::socket(io, Role::Client).await, headers))
    }
}

impl Lanes {
    pub fn new(dialer: Dialer, socket: Socket, handshake: HeaderMap) -> Self {
        Self {
            dialer,
            open: vec![Lane { id: LaneId::Own, socket, chain: Chain::default(), handshake: Some(handshake) }],
        }
    }

    pub fn get(&mut self, id: &LaneId) -> Option<&mut Lane> {
        self.open.iter_mut().find(|lane| lane.id == *id)
    }

    pub async fn get_or_open(&mut self, id: &LaneId, edit: Option<&Edit>) -> Result<&mut Lane, NotOpened> {
        if let Some(index) = self.open.iter().position(|lane| lane.id == *id) {
            return Ok(&mut self.open[index]);
        }
        let (socket, handshake) = self.dialer.dial(edit).await?;
        Ok(self.open.push_mut(Lane { id: id.clone(), socket, chain: Chain::default(), handshake: Some(handshake) }))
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
