//! Relaying one of Codex's sockets. Whenever anything is in doubt, Codex is asked for its whole input.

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

use super::history::InputHistory;
use super::lanes::{LaneId, Lanes};
use crate::codex::wire::errors::UpstreamError;
use crate::codex::wire::events::{self, EventKind, MODEL_HEADERS, RESEND_WHOLE_INPUT};
use crate::codex::wire::items::RawItem;
use crate::codex::wire::json::Object;
use crate::codex::wire::request::Request;
use crate::conversation::{Caller, Incoming};
use crate::proxy::disguise;
use crate::proxy::forward::{header_text, header_texts};
use crate::proxy::relay::{LAST_WORDS, ProxyRelay};
use crate::session::{Call, Then};
use crate::terms::{Transport, names_model};

const CREATE: &str = "response.create";

pub struct Driver {
    relay: Arc<ProxyRelay>,
    caller: Caller,
    downstream: Peekable<WebSocketStream<TokioIo<Upgraded>>>,
    lanes: Lanes,
    /// The lane of the latest call.
    active: LaneId,
    history: InputHistory,
    flight: Option<Flight>,
}

/// A call that awaits the end of its response.
struct Flight {
    call: Call,
    /// Codex's frame, unless it could not be read or placed in the history.
    frame: Option<Utf8Bytes>,
    /// It went on a socket that had lain idle, and nothing has come back yet.
    may_be_stale: bool,
}

/// Codex's socket is closed, or is to be.
struct HangUp;

impl Driver {
    pub fn new(
        relay: Arc<ProxyRelay>,
        caller: Caller,
        downstream: WebSocketStream<TokioIo<Upgraded>>,
        lanes: Lanes,
    ) -> Self {
        Self {
            relay,
            caller,
            downstream: downstream.peekable(),
            lanes,
            active: LaneId::Own,
            history: InputHistory::default(),
            flight: None,
        }
    }

    pub async fn run(mut self) {
        let mut dismissal = None;
        loop {
            dismissal = match self.flight {
                Some(_) => None,
                None => dismissal.or_else(|| Some(self.relay.idle_sockets.join())),
            };
            let step = tokio::select! {
                Some(_) = OptionFuture::from(dismissal.as_mut()) => Err(HangUp),
                message = self.downstream.next() => match message {
                    Some(Err(Error::Capacity(_))) => self.hang_up(Some(too_large())).await,
                    message => self.handle_codex(message.and_then(Result::ok)).await,
                },
                (lane, message) = self.lanes.next() => self.handle_upstream(lane, message).await,
            };
            if step.is_err() {
                break;
            }
        }
        let _ = tokio::time::timeout(LAST_WORDS, async {
            while self.flight.as_ref().is_some_and(|flight| flight.call.is_finishing()) {
                let (lane, message) = self.lanes.next().await;
                let _ = self.handle_upstream(lane, message).await;
            }
        })
        .await;
    }

    async fn handle_codex(&mut self, message: Option<Message>) -> Result<(), HangUp> {
        let message = match message.ok_or(HangUp)? {
            Message::Close(_) => return Err(HangUp),
            Message::Ping(_) | Message::Pong(_) => return Ok(()),
            Message::Text(frame) => {
                let is_create = |body: &Object<'_>| body.text("type").as_deref() == Some(CREATE);
                match self.relay.parse(|| Request::parse(&frame, None)).filter(|request| is_create(&request.body)) {
                    Some(request) => return self.create(&frame, request).await,
                    None if self.relay.parse(|| Object::parse(&frame)).is_none_or(|other| is_create(&other)) => {
                        return self.create_unread(frame).await;
                    }
                    None => Message::Text(frame),
                }
            }
            other => other,
        };
        // An interrupt, or something newer than we are: it concerns the response under way.
        if let Some(lane) = self.lanes.get(&self.active) {
            let _ = lane.socket.send(message).await;
        }
        Ok(())
    }

    async fn create(&mut self, frame: &Utf8Bytes, request: Request<'_>) -> Result<(), HangUp> {
        self.flight = None;
        if !self.history.take_in(&request) {
            if self.active == LaneId::Own && self.relay.session.is_off().await {
                return self.create_unread(frame.clone()).await;
            }
            return self.tell(RESEND_WHOLE_INPUT).await;
        }
        if request.previous_response_id.is_none() {
            self.lanes.end_chains();
        }
        let input = self.history.input();
        let incoming = Incoming {
            envelope: &request.envelope,
            input: &input,
            transport: Transport::WebSocket,
            caller: self.caller,
        };
        let call = tokio::select! {
            biased;
            call = Call::begin(&self.relay.session, incoming, self.lanes.account()) => call,
            None | Some(Err(_)) = std::pin::Pin::new(&mut self.downstream).peek() => return Err(HangUp),
        };
        match call {
            Ok(call) => self.send(call, frame, &request).await,
            Err(answer) => self.answer(&answer).await,
        }
    }

    /// Passes a frame that we cannot follow. Only Codex's own lane can hold what it may refer to.
    async fn create_unread(&mut self, frame: Utf8Bytes) -> Result<(), HangUp> {
        self.history = InputHistory::default();
        self.lanes.end_chains();
        let was_own = std::mem::replace(&mut self.active, LaneId::Own) == LaneId::Own;
        let (true, Some(lane)) = (was_own, self.lanes.get(&LaneId::Own)) else {
            return self.tell(RESEND_WHOLE_INPUT).await;
        };
        let call = Call::unread(&self.relay.session, Transport::WebSocket).await;
        self.flight = Some(Flight { call, frame: None, may_be_stale: false });
        lane.socket.send(Message::Text(frame)).await.map_err(|_| HangUp)
    }

    async fn send(&mut self, mut call: Call, frame: &Utf8Bytes, request: &Request<'_>) -> Result<(), HangUp> {
        let lane = tokio::select! {
            biased;
            lane = self.lanes.lane_for(&request.envelope, call.edit()) => lane,
            None | Some(Err(_)) = std::pin::Pin::new(&mut self.downstream).peek() => None,
        };
        let Some(lane) = lane else {
            call.fail_unsent();
            return self.tell(RESEND_WHOLE_INPUT).await;
        };
        self.active = lane.id.clone();
        let handshake = lane.handshake.take();
        let mut reroute = None;
        if let Some(headers) = &handshake
            && (lane.id != LaneId::Own || call.disguise().is_none())
        {
            call.saw_headers(&header_texts(headers));
            // Codex never sees this handshake, and has to learn of a real reroute all the same.
            let served = MODEL_HEADERS.into_iter().find_map(|name| header_text(headers, name));
            reroute = served.filter(|served| call.disguise().is_some_and(|(routed, _)| !names_model(served, routed)));
        }
        let edited = lane.chain.frame(request, &self.history.input(), call.edit());
        // Codex keeps its own frames within the limit, but one of ours can hold much more of the history.
        if edited.as_ref().is_some_and(|edited| edited.len() > lane.limit) {
            call.fail_unsent();
            return self.hang_up(Some(too_large())).await;
        }
        let sent = lane.socket.send(Message::Text(edited.map_or_else(|| frame.clone(), Into::into))).await;
        self.flight = Some(Flight { call, frame: Some(frame.clone()), may_be_stale: handshake.is_none() });
        match (sent, reroute) {
            // Reading the lane will bring its end, and any close code that came before.
            (Err(_), _) => Ok(()),
            (Ok(()), Some(served)) => {
                self.tell(
                    serde_json::json!({"type": "response.metadata", "headers": {"openai-model": served}}).to_string(),
                )
                .await
            }
            (Ok(()), None) => Ok(()),
        }
    }

    async fn handle_upstream(&mut self, lane: LaneId, message: Option<Message>) -> Result<(), HangUp> {
        match message {
            None | Some(Message::Close(_)) => self.lose(lane, message).await,
            Some(Message::Ping(_) | Message::Pong(_)) => Ok(()),
            Some(Message::Text(json)) if lane == self.active => self.relay_event(json).await,
            Some(other) if lane == self.active => self.downstream.send(other).await.map_err(|_| HangUp),
            // An idle socket speaks only to say that it has expired, and then closes.
            Some(_) => Ok(()),
        }
    }

    async fn relay_event(&mut self, json: Utf8Bytes) -> Result<(), HangUp> {
        let Some(mut flight) = self.flight.take() else { return self.tell(json).await };
        let event = self.relay.parse_event(&json);
        flight.may_be_stale = false;
        let then = flight.call.observe(&event).await;
        if then != Then::Forward {
            return self.recover(flight, then).await;
        }
        if flight.frame.is_some()
            && let Some(lane) = self.lanes.get(&self.active)
        {
            match &event.kind {
                EventKind::ItemDone(item) => {
                    let item = RawItem::new(item);
                    self.history.push(item);
                    lane.chain.push(item);
                }
                EventKind::Completed(response) => {
                    self.history.complete(response.id.clone());
                    lane.chain.complete(response.id.clone());
                }
                _ => {}
            }
        }
        let disguised = event.served_by.map(|_| disguise::event(json.as_bytes(), flight.call.disguise()).into_owned());
        let disguised = disguised.and_then(|bytes| Utf8Bytes::try_from(bytes).ok());
        self.flight = Some(flight).filter(|flight| !flight.call.has_ended());
        self.tell(disguised.unwrap_or(json)).await
    }

    async fn recover(&mut self, flight: Flight, then: Then) -> Result<(), HangUp> {
        match then {
            Then::SendAgain => {
                let frame = flight.frame.ok_or(HangUp)?;
                self.send(flight.call, &frame, &Request::parse(&frame, None).ok_or(HangUp)?).await
            }
            Then::Answer(text) => self.answer(&text).await,
            Then::Forward | Then::BreakOff => Err(HangUp),
        }
    }

    /// An idle lane is opened again when it is needed. Otherwise Codex meets what it would have met alone.
    async fn lose(&mut self, lane: LaneId, farewell: Option<Message>) -> Result<(), HangUp> {
        self.lanes.close(&lane);
        let flight = if lane == self.active { self.flight.take() } else { None };
        let Some(mut flight) = flight else {
            return if self.lanes.is_empty() { self.hang_up(farewell).await } else { Ok(()) };
        };
        // On this code Codex goes over to HTTP, which has no such limit.
        if matches!(&farewell, Some(Message::Close(Some(close))) if close.code == CloseCode::Size) {
            flight.call.fail_unsent();
            return self.hang_up(farewell).await;
        }
        match flight.call.fail(&UpstreamError::LOST) {
            Then::Forward if flight.may_be_stale && !self.lanes.is_empty() => self.tell(RESEND_WHOLE_INPUT).await,
            Then::Forward => self.hang_up(farewell).await,
            then => self.recover(flight, then).await,
        }
    }

    async fn hang_up(&mut self, farewell: Option<Message>) -> Result<(), HangUp> {
        if let Some(farewell) = farewell {
            let _ = tokio::time::timeout(LAST_WORDS, self.downstream.send(farewell)).await;
        }
        Err(HangUp)
    }

    async fn answer(&mut self, text: &str) -> Result<(), HangUp> {
        for event in events::answer(text) {
            self.tell(event).await?;
        }
        Ok(())
    }

    async fn tell(&mut self, json: impl Into<Utf8Bytes>) -> Result<(), HangUp> {
        self.downstream.send(Message::Text(json.into())).await.map_err(|_| HangUp)
    }
}

fn too_large() -> Message {
    Message::Close(Some(CloseFrame { code: CloseCode::Size, reason: "".into() }))
}
