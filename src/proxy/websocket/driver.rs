//! Relays one of Codex's WebSockets.
//!
//! When a chain or the history is in doubt, Codex is answered with [`RESEND_WHOLE_INPUT`]
//! (`previous_response_not_found`), and silently sends everything again. A history that is past the upstream's message
//! limit closes the socket with code 1009, on which Codex falls back to HTTP.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use futures_util::stream::Peekable;
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{Error, Message, Utf8Bytes};

use super::chain::InputHistory;
use super::upstream::{SocketId, UpstreamSockets};
use crate::codex::wire::errors::UpstreamError;
use crate::codex::wire::events::{self, EventKind, MODEL_HEADER, RESEND_WHOLE_INPUT};
use crate::codex::wire::items::RawItem;
use crate::codex::wire::json::Object;
use crate::codex::wire::request::Request;
use crate::conversation::{Caller, IncomingCall};
use crate::platform::trace::OrLog;
use crate::proxy::forward::header_texts;
use crate::proxy::rewrite;
use crate::proxy::state::{DRAIN_TIMEOUT, ProxyState};
use crate::session::{Call, ProxyStep};
use crate::terms::Transport;

/// The type of the frame that begins a model call.
const CREATE: &str = "response.create";

/// Relays between one socket from Codex and the upstream sockets behind it, one call at a time.
pub struct SocketDriver {
    state: Arc<ProxyState>,
    caller: Caller,
    /// Codex's socket. It is peekable, so that a hang-up is noticed while a call waits to be routed.
    downstream: Peekable<WebSocketStream<TokioIo<Upgraded>>>,
    upstream: UpstreamSockets,
    /// The upstream socket of the latest call.
    active: SocketId,
    history: InputHistory,
    pending: Option<PendingCall>,
}

/// A call that awaits the end of its response.
struct PendingCall {
    call: Call,
    /// Codex's frame, kept to send the call again. It is absent if it could not be read or placed in the history.
    frame: Option<Utf8Bytes>,
    /// Whether the call went on a socket that had lain idle, and nothing has come back yet. That socket may have
    /// expired before the call was sent.
    may_be_stale: bool,
}

/// The error that ends the relay: Codex's socket is closed, or is to be.
struct HangUp;

impl SocketDriver {
    pub fn new(
        state: Arc<ProxyState>,
        caller: Caller,
        downstream: WebSocketStream<TokioIo<Upgraded>>,
        upstream: UpstreamSockets,
    ) -> Self {
        Self {
            state,
            caller,
            downstream: downstream.peekable(),
            upstream,
            active: SocketId::Host,
            history: InputHistory::default(),
            pending: None,
        }
    }

    /// Relays until either side hangs up, or the socket is closed to make room while it is idle.
    pub async fn run(mut self) {
        let mut eviction = None;
        loop {
            eviction = match self.pending {
                Some(_) => None,
                None => eviction.or_else(|| Some(self.state.idle_sockets.register())),
            };
            let step = tokio::select! {
                Some(_) = OptionFuture::from(eviction.as_mut()) => Err(HangUp),
                message = self.downstream.next() => match message {
                    Some(Err(Error::Capacity(_))) => self.hang_up(Some(too_large())).await,
                    message => self.handle_codex(message.and_then(Result::ok)).await,
                },
                (socket, message) = self.upstream.next() => self.handle_upstream(socket, message).await,
            };
            if step.is_err() {
                break;
            }
        }
        tokio::time::timeout(DRAIN_TIMEOUT, self.drain()).await.or_log("cannot read a response to its end");
    }

    /// Reads a response that is about to end after Codex has gone, so that its usage is recorded.
    async fn drain(&mut self) {
        while self.pending.as_ref().is_some_and(|pending| pending.call.is_finishing()) {
            let (socket, message) = self.upstream.next().await;
            // The only error is `HangUp`, and Codex's socket is already given up.
            let _ = self.handle_upstream(socket, message).await;
        }
    }

    /// Handles a message from Codex, where `None` means that its socket has ended.
    async fn handle_codex(&mut self, message: Option<Message>) -> Result<(), HangUp> {
        let message = match message.ok_or(HangUp)? {
            Message::Close(_) => return Err(HangUp),
            Message::Ping(_) | Message::Pong(_) => return Ok(()),
            Message::Text(frame) => {
                let is_create = |body: &Object<'_>| body.text("type").as_deref() == Some(CREATE);
                match self.state.parse(|| Request::parse(&frame, None)).filter(|request| is_create(&request.body)) {
                    Some(request) => return self.begin_call(&frame, request).await,
                    // A `response.create` that we cannot parse is still a call, and a frame that is no JSON object may
                    // be one. Both pass unread.
                    None if self.state.parse(|| Object::parse(&frame)).is_none_or(|other| is_create(&other)) => {
                        return self.begin_unread_call(frame).await;
                    }
                    None => Message::Text(frame),
                }
            }
            other => other,
        };
        // Any other message, such as an interrupt or one that we do not know, concerns the response under way.
        if let Some(socket) = self.upstream.get(&self.active) {
            // If sending fails, reading the socket will bring its end.
            socket.stream.send(message).await.or_log("cannot pass a message on to the upstream");
        }
        Ok(())
    }

    /// Adds a request to the history, waits for its routing, and sends it.
    async fn begin_call(&mut self, frame: &Utf8Bytes, request: Request<'_>) -> Result<(), HangUp> {
        self.pending = None;
        if !self.history.add_request(&request) {
            // The request continues a response that the history lacks. With routing off we need no history, so the
            // frame can pass as it is.
            if self.active == SocketId::Host && self.state.session.is_off().await {
                return self.begin_unread_call(frame.clone()).await;
            }
            return self.send_to_codex(RESEND_WHOLE_INPUT).await;
        }
        if request.previous_response_id.is_none() {
            self.upstream.end_chains();
        }
        let input = self.history.input();
        let incoming = IncomingCall {
            envelope: &request.envelope,
            input: &input,
            transport: Transport::WebSocket,
            caller: self.caller,
        };
        let call = tokio::select! {
            biased;
            call = Call::begin(&self.state.session, incoming, self.upstream.account()) => call,
            // Codex has hung up. Any message of its own stays unread until the call is sent.
            None | Some(Err(_)) = std::pin::Pin::new(&mut self.downstream).peek() => return Err(HangUp),
        };
        match call {
            Ok(call) => self.send_upstream(call, frame, &request).await,
            Err(answer) => self.answer(&answer).await,
        }
    }

    /// Passes on a call's frame that we cannot parse or place in the history. Only [`SocketId::Host`] can hold the
    /// response that it may continue, so after a call on any other socket, Codex is asked for its whole input instead.
    async fn begin_unread_call(&mut self, frame: Utf8Bytes) -> Result<(), HangUp> {
        self.history = InputHistory::default();
        self.upstream.end_chains();
        if self.active != SocketId::Host {
            self.active = SocketId::Host;
            return self.send_to_codex(RESEND_WHOLE_INPUT).await;
        }
        let Some(socket) = self.upstream.get(&SocketId::Host) else {
            return self.send_to_codex(RESEND_WHOLE_INPUT).await;
        };
        let call = Call::passing_through(&self.state.session, Transport::WebSocket).await;
        self.pending = Some(PendingCall { call, frame: None, may_be_stale: false });
        socket.stream.send(Message::Text(frame)).await.map_err(|_| HangUp)
    }

    /// Sends a call on the socket for its pair, in a frame that holds what that socket lacks.
    async fn send_upstream(&mut self, mut call: Call, frame: &Utf8Bytes, request: &Request<'_>) -> Result<(), HangUp> {
        let socket = tokio::select! {
            biased;
            socket = self.upstream.socket_for(&request.envelope, call.edit()) => socket,
            None | Some(Err(_)) = std::pin::Pin::new(&mut self.downstream).peek() => None,
        };
        // Either no socket could be opened, or Codex has hung up. If it has, sending to it fails and ends the relay.
        let Some(socket) = socket else {
            call.fail_unsent();
            return self.send_to_codex(RESEND_WHOLE_INPUT).await;
        };
        self.active = socket.id.clone();
        let reroute = socket.rerouted_to.clone();
        if let Some(served) = &reroute {
            call.saw_headers(&[(MODEL_HEADER, served)]);
        }
        let handshake = socket.handshake.take();
        // The host socket's handshake was made for the host's model, and so says nothing of a call on another.
        if let Some(headers) = &handshake
            && (socket.id != SocketId::Host || call.disguise().is_none())
        {
            call.saw_headers(&header_texts(headers));
        }
        let edited = socket.chain.frame(request, &self.history.input(), call.edit());
        // Codex keeps its own frames within the limit, but one of ours can hold much more of the history.
        if edited.as_ref().is_some_and(|edited| edited.len() > socket.message_limit) {
            call.fail_unsent();
            return self.hang_up(Some(too_large())).await;
        }
        let sent = socket.stream.send(Message::Text(edited.map_or_else(|| frame.clone(), Into::into))).await;
        self.pending = Some(PendingCall { call, frame: Some(frame.clone()), may_be_stale: handshake.is_none() });
        // If sending failed, reading the socket will bring its end, and any close code that came before.
        if sent.is_ok()
            && let Some(served) = reroute
        {
            let metadata = serde_json::json!({"type": "response.metadata", "headers": {MODEL_HEADER: served}});
            return self.send_to_codex(metadata.to_string()).await;
        }
        Ok(())
    }

    /// Handles a message from an upstream socket, where `None` means that the socket has broken.
    async fn handle_upstream(&mut self, socket: SocketId, message: Option<Message>) -> Result<(), HangUp> {
        match message {
            None | Some(Message::Close(_)) => self.handle_upstream_close(socket, message).await,
            Some(Message::Ping(_) | Message::Pong(_)) => Ok(()),
            Some(Message::Text(json)) if socket == self.active => self.relay_event(json).await,
            Some(other) if socket == self.active => self.downstream.send(other).await.map_err(|_| HangUp),
            // An idle socket speaks only to say that it has expired, and then closes.
            Some(_) => Ok(()),
        }
    }

    /// Shows an event to the pending call, adds any output to the history and the chain, and forwards the event.
    async fn relay_event(&mut self, json: Utf8Bytes) -> Result<(), HangUp> {
        let Some(mut pending) = self.pending.take() else { return self.send_to_codex(json).await };
        let event = self.state.parse_event(&json);
        pending.may_be_stale = false;
        let step = pending.call.observe(&event).await;
        if step != ProxyStep::Forward {
            return self.recover(pending, step).await;
        }
        if pending.frame.is_some()
            && let Some(socket) = self.upstream.get(&self.active)
        {
            match &event.kind {
                EventKind::ItemDone(item) => {
                    let item = RawItem::new(item);
                    self.history.push(item);
                    socket.chain.push(item);
                }
                EventKind::Completed(response) => {
                    self.history.complete(response.id.clone());
                    socket.chain.complete(response.id.clone());
                }
                _ => {}
            }
        }
        let disguised = if event.served_by.is_some() {
            Utf8Bytes::try_from(rewrite::response_event(json.as_bytes(), pending.call.disguise()).into_owned()).ok()
        } else {
            None
        };
        // A call that has ended is dropped here, so its conversation hears of that before Codex gets the last event.
        self.pending = Some(pending).filter(|pending| !pending.call.has_ended());
        self.send_to_codex(disguised.unwrap_or(json)).await
    }

    /// Does what a failed call asks for: sends it again, answers in its place, or hangs up.
    async fn recover(&mut self, pending: PendingCall, step: ProxyStep) -> Result<(), HangUp> {
        match step {
            ProxyStep::Send => {
                let frame = pending.frame.ok_or(HangUp)?;
                self.send_upstream(pending.call, &frame, &Request::parse(&frame, None).ok_or(HangUp)?).await
            }
            ProxyStep::Answer(text) => self.answer(&text).await,
            ProxyStep::Forward | ProxyStep::BreakOff => Err(HangUp),
        }
    }

    /// Handles the end of an upstream socket. An idle one is opened again when it is needed. If it was the last, or a
    /// call was on it and cannot recover, Codex's socket is closed in the same way, as it would be without the proxy.
    async fn handle_upstream_close(&mut self, socket: SocketId, close_frame: Option<Message>) -> Result<(), HangUp> {
        self.upstream.close(&socket);
        let pending = if socket == self.active { self.pending.take() } else { None };
        let Some(mut pending) = pending else {
            return if self.upstream.is_empty() { self.hang_up(close_frame).await } else { Ok(()) };
        };
        // Close code 1009 says that a message was too large. Codex then goes over to HTTP, which has no such limit.
        if matches!(&close_frame, Some(Message::Close(Some(close))) if close.code == CloseCode::Size) {
            pending.call.fail_unsent();
            return self.hang_up(close_frame).await;
        }
        match pending.call.fail(&UpstreamError::LOST) {
            // The socket may only have expired while idle, so Codex is asked to send again and is shown no failure.
            ProxyStep::Forward if pending.may_be_stale && !self.upstream.is_empty() => {
                self.send_to_codex(RESEND_WHOLE_INPUT).await
            }
            ProxyStep::Forward => self.hang_up(close_frame).await,
            step => self.recover(pending, step).await,
        }
    }

    /// Sends Codex this close frame, if there is one, and ends the relay.
    async fn hang_up(&mut self, close_frame: Option<Message>) -> Result<(), HangUp> {
        if let Some(close_frame) = close_frame {
            // Codex may have gone already, and the socket is closed either way.
            let closing = tokio::time::timeout(DRAIN_TIMEOUT, self.downstream.send(close_frame));
            closing.await.or_log("cannot wait for Codex to take a close frame");
        }
        Err(HangUp)
    }

    /// Sends Codex a whole response in which the model says this text.
    async fn answer(&mut self, text: &str) -> Result<(), HangUp> {
        for event in events::answer(text) {
            self.send_to_codex(event).await?;
        }
        Ok(())
    }

    async fn send_to_codex(&mut self, json: impl Into<Utf8Bytes>) -> Result<(), HangUp> {
        self.downstream.send(Message::Text(json.into())).await.map_err(|_| HangUp)
    }
}

/// The close frame for a message that is too large, with code 1009.
fn too_large() -> Message {
    Message::Close(Some(CloseFrame { code: CloseCode::Size, reason: "".into() }))
}
