//! Relays a model call over HTTP, whose answer comes as server-sent events.
//!
//! When a try fails, the [`Call`] says with a [`ProxyStep`] what follows, such as sending the request again with
//! another edit, or with none.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request as HttpRequest;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use url::Url;

use super::body::{self, OriginalRequest, OutgoingRequest, ReceivedBody};
use super::forward::{bad_gateway, end_to_end, header_text, header_texts, respond};
use super::rewrite;
use super::sse::{self, EventSplitter};
use super::state::{DRAIN_TIMEOUT, EVENT_LIMIT, ProxyState};
use crate::codex::account;
use crate::codex::wire::errors::UpstreamError;
use crate::codex::wire::request::{ParsedPrefix, Request, THREAD_HEADER};
use crate::conversation::{Caller, IncomingCall};
use crate::platform::http::body_within;
use crate::platform::trace::OrLog;
use crate::session::{Call, ProxyStep};
use crate::terms::{CallKind, ThreadId, Transport};

/// The most bytes of an error's body that are read.
const ERROR_BODY_LIMIT: usize = 4 << 20;

/// Serves one model call: reads and parses the request, waits for its routing, sends it, and streams the answer back. A
/// request that cannot be parsed or edited is sent as it came.
pub async fn call(state: Arc<ProxyState>, caller: Caller, url: Url, request: HttpRequest) -> Response {
    let (parts, body) = request.into_parts();
    let thread = ThreadId::from(header_text(&parts.headers, THREAD_HEADER).unwrap_or_default());
    let account = account::of_request(|name| header_text(&parts.headers, name));
    let original = match body::receive(parts.headers, body).await {
        Ok(ReceivedBody::Whole(original)) => original,
        Ok(ReceivedBody::TooLarge(headers, stream)) => return pass_oversized(state, url, &headers, stream).await,
        Err(_) => return StatusCode::BAD_REQUEST.into_response(),
    };
    let request = state.parse(|| original.parse(state.prefixes.lock().get(&thread)));
    let mut call = match &request {
        Some(request @ Request { envelope, input, .. }) => {
            // The prefix is kept for a thread that may make another call. A call of an unknown kind counts too: it may
            // be from a thread of the user's that Codex has not marked, which only `Call::begin` finds out.
            let may_go_on = matches!(envelope.kind, CallKind::Turn | CallKind::Subagent | CallKind::Unknown);
            if caller == Caller::Codex
                && may_go_on
                && let Some(prefix) = state.parse(|| ParsedPrefix::of(request, &original.json))
            {
                state.keep_prefix(thread, prefix);
            }
            let incoming = IncomingCall { envelope, input, transport: Transport::Http, caller };
            match Call::begin(&state.session, incoming, account).await {
                Ok(call) => call,
                Err(answer) => return Unserved::Answer(answer).into_response(),
            }
        }
        None => Call::passing_through(&state.session, Transport::Http).await,
    };
    let outgoing = match state.session.shielded(|| original.outgoing(request.as_ref().zip(call.edit()))) {
        Some(edited) => edited,
        None => {
            call.fail_unsent();
            call = Call::passing_through(&state.session, Transport::Http).await;
            original.outgoing(None)
        }
    };
    drop(request);

    let mut http_call = HttpCall { state, url, original: Some(original), call };
    let reply = http_call.send(outgoing).await;
    reply.map_or_else(Unserved::into_response, |reply| relay_events(http_call, reply))
}

/// Serves a call whose body is too large to keep. It is not routed, and can be sent only once.
async fn pass_oversized(state: Arc<ProxyState>, url: Url, headers: &HeaderMap, stream: reqwest::Body) -> Response {
    let call = Call::passing_through(&state.session, Transport::Http).await;
    let request = state.forwarder.request(Method::POST, url.clone(), headers);
    let sent = state.forwarder.send(request.body(stream)).await;
    let mut http_call = HttpCall { state, url, original: None, call };
    match http_call.outcome_of(sent).await {
        SendOutcome::Accepted(reply) => relay_events(http_call, reply),
        SendOutcome::Unserved(unserved) => unserved.into_response(),
        SendOutcome::Send(_) => StatusCode::BAD_GATEWAY.into_response(),
    }
}

/// Gives Codex the head of an accepted reply, and starts the task that streams its events.
fn relay_events(http_call: HttpCall, reply: reqwest::Response) -> Response {
    let status = reply.status();
    let headers = http_call.headers_for_codex(&reply);
    let (downstream, mut pieces) = mpsc::channel(16);
    tokio::spawn(http_call.stream_to_codex(reply, downstream));
    let events = stream::poll_fn(move |context| pieces.poll_recv(context)).map(Ok::<_, Infallible>);
    respond(status, headers, Body::from_stream(events))
}

/// A model call over HTTP, through all of its tries at the upstream.
struct HttpCall {
    state: Arc<ProxyState>,
    url: Url,
    /// The request as Codex sent it, or `None` if it was too large to keep.
    original: Option<OriginalRequest>,
    call: Call,
}

/// What follows from one try at sending a request.
enum SendOutcome {
    /// The upstream has accepted the request, and its events are to come.
    Accepted(reqwest::Response),
    /// The try failed, and no other follows.
    Unserved(Unserved),
    /// The try failed, and this request is to be sent in its place.
    Send(OutgoingRequest),
}

/// What Codex gets in place of a response from the model.
enum Unserved {
    /// The upstream's own error, or a 502 if there was no reply.
    Failure(Response),
    /// A text of ours, which Codex gets as if the model had said it.
    Answer(Arc<str>),
}

impl IntoResponse for Unserved {
    fn into_response(self) -> Response {
        match self {
            Self::Failure(response) => response,
            Self::Answer(text) => ([(header::CONTENT_TYPE, "text/event-stream")], sse::answer(&text)).into_response(),
        }
    }
}

impl HttpCall {
    /// The request for another try, with the call's current edit. Gives `None` if the original was not kept.
    fn outgoing(&self) -> Option<OutgoingRequest> {
        let original = self.original.as_ref()?;
        let request = if self.call.edit().is_some() { original.parse(None) } else { None };
        Some(original.outgoing(request.as_ref().zip(self.call.edit())))
    }

    /// Sends the request, and any that the call puts in its place, until one is accepted or the call gives up.
    async fn send(&mut self, mut outgoing: OutgoingRequest) -> Result<reqwest::Response, Unserved> {
        loop {
            let forwarder = &self.state.forwarder;
            let request = || forwarder.request(Method::POST, self.url.clone(), &outgoing.headers).body(outgoing.body());
            let sent = forwarder.send_reconnecting(request).await;
            match self.outcome_of(sent).await {
                SendOutcome::Accepted(reply) => return Ok(reply),
                SendOutcome::Unserved(unserved) => return Err(unserved),
                SendOutcome::Send(next) => outgoing = next,
            }
        }
    }

    /// Shows the call the head of a reply, or the failure to get one, and finds out what follows.
    async fn outcome_of(&mut self, sent: reqwest::Result<reqwest::Response>) -> SendOutcome {
        let (error, response) = match sent {
            Err(error) if error.is_connect() => (UpstreamError::UNREACHABLE, bad_gateway(error)),
            Err(error) => (UpstreamError::LOST, bad_gateway(error)),
            Ok(reply) => {
                self.call.saw_headers(&header_texts(reply.headers()));
                if reply.status().is_success() {
                    return SendOutcome::Accepted(reply);
                }
                let status = reply.status();
                let headers = self.headers_for_codex(&reply);
                let body = body_within(reply, ERROR_BODY_LIMIT).await.unwrap_or_default();
                let error = UpstreamError::from_http(status.as_u16(), &body, |name| header_text(&headers, name));
                (error, respond(status, headers, body))
            }
        };
        match self.call.fail(&error) {
            ProxyStep::Answer(text) => SendOutcome::Unserved(Unserved::Answer(text)),
            ProxyStep::Send if let Some(next) = self.outgoing() => SendOutcome::Send(next),
            _ => SendOutcome::Unserved(Unserved::Failure(response)),
        }
    }

    /// Forwards the events of each try, and whatever takes the place of a failed one's.
    async fn stream_to_codex(mut self, mut reply: reqwest::Response, downstream: mpsc::Sender<Bytes>) {
        let answer = loop {
            match self.forward_events(reply, &downstream).await {
                ProxyStep::Forward | ProxyStep::BreakOff => return,
                ProxyStep::Answer(text) => break text,
                ProxyStep::Send => {}
            }
            let Some(outgoing) = self.outgoing() else { return };
            let sent = tokio::select! {
                sent = self.send(outgoing) => sent,
                () = downstream.closed() => return,
            };
            reply = match sent {
                Ok(next) => next,
                Err(Unserved::Answer(text)) => break text,
                // The stream ends, and Codex's own retry meets the error.
                Err(Unserved::Failure(_)) => return,
            };
        };
        // Sending fails only if Codex has hung up, and then nobody is left to answer.
        let _ = downstream.send(sse::answer(&answer)).await;
    }

    /// Forwards each event of one reply as it arrives, and gives what the call says should follow, where
    /// [`ProxyStep::Forward`] means that nothing is left to do. Returning drops the reply, which cancels it upstream.
    async fn forward_events(&mut self, mut reply: reqwest::Response, downstream: &mpsc::Sender<Bytes>) -> ProxyStep {
        let mut splitter = EventSplitter::new(EVENT_LIMIT);
        loop {
            let chunk = tokio::select! {
                biased;
                () = downstream.closed() => match self.drain_chunk(&mut reply).await {
                    Some(chunk) => Some(chunk),
                    None => return ProxyStep::Forward,
                },
                chunk = reply.chunk() => {
                    chunk.map_err(reqwest::Error::without_url).or_log("cannot read the upstream's response").flatten()
                }
            };
            let Some(mut chunk) = chunk else { break };
            while let Some(piece) = splitter.next(&mut chunk) {
                let event = piece.data.as_deref().map(|json| self.state.parse_event(json)).unwrap_or_default();
                let step = self.call.observe(&event).await;
                if step != ProxyStep::Forward {
                    return step;
                }
                let bytes = match event.served_by {
                    Some(_) => rewrite::response_event(&piece.bytes, self.call.disguise()).into_owned().into(),
                    None => piece.bytes,
                };
                // Sending fails only if Codex has hung up, which `downstream.closed()` above deals with.
                let _ = downstream.send(bytes).await;
                // Yielding lets this event leave before any work is done on the next.
                tokio::task::yield_now().await;
            }
        }
        // The stream has ended. That is a failure only if the response had not completed.
        let step = self.call.fail(&UpstreamError::LOST);
        if step == ProxyStep::Forward {
            // Sending fails only if Codex has hung up, and then nobody is left to read the rest.
            let _ = downstream.send(splitter.rest()).await;
        }
        step
    }

    /// The headers of an upstream reply as Codex gets them. `Content-Length` is dropped, since the body may change.
    fn headers_for_codex(&self, reply: &reqwest::Response) -> HeaderMap {
        let mut headers = end_to_end(reply.headers());
        headers.remove(header::CONTENT_LENGTH);
        rewrite::response_headers(&mut headers, self.call.disguise());
        headers
    }

    /// Reads another chunk after Codex has hung up, waiting at most [`DRAIN_TIMEOUT`]. Only two responses are read on:
    /// one that is about to end, for its usage, and one that has ended, so that its connection can return to the pool.
    async fn drain_chunk(&self, reply: &mut reqwest::Response) -> Option<Bytes> {
        let worth_reading = self.call.is_finishing() || self.call.has_ended();
        if !worth_reading {
            return None;
        }
        tokio::time::timeout(DRAIN_TIMEOUT, reply.chunk()).await.ok()?.ok()?
    }
}
