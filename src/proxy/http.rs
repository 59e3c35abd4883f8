//! A model call over HTTP, with its answer as server-sent events.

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

use super::body::{self, OriginalBody, Outgoing, Received};
use super::disguise;
use super::forward::{bad_gateway, end_to_end, header_text, header_texts, respond};
use super::relay::{EVENT_LIMIT, LAST_WORDS, ProxyRelay};
use super::sse::{self, Splitter};
use crate::codex::account;
use crate::codex::wire::errors::UpstreamError;
use crate::codex::wire::request::{ParsedPrefix, Request, THREAD_HEADER};
use crate::conversation::{Caller, Incoming};
use crate::platform::http::body_within;
use crate::session::{Call, Then};
use crate::terms::{CallKind, ThreadId, Transport};

const ERROR_BODY_LIMIT: usize = 4 << 20;

pub async fn call(relay: Arc<ProxyRelay>, caller: Caller, url: Url, request: HttpRequest) -> Response {
    let (parts, body) = request.into_parts();
    let thread = ThreadId::from(header_text(&parts.headers, THREAD_HEADER).unwrap_or_default());
    let account = account::of_request(|name| header_text(&parts.headers, name));
    let original = match body::receive(parts.headers, body).await {
        Ok(Received::Whole(original)) => original,
        Ok(Received::TooLarge(headers, stream)) => return pass_oversized(relay, url, &headers, stream).await,
        Err(_) => return StatusCode::BAD_REQUEST.into_response(),
    };
    let request = relay.parse(|| original.parse(relay.prefixes.lock().get(&thread)));
    let mut call = match &request {
        Some(request @ Request { envelope, input, .. }) => {
            // A client's thread is not yet told from one of an unknown kind.
            let may_go_on = matches!(envelope.kind, CallKind::Turn | CallKind::Subagent | CallKind::Unknown);
            if caller == Caller::Codex
                && may_go_on
                && let Some(prefix) = relay.parse(|| ParsedPrefix::of(request, &original.json))
            {
                relay.keep_prefix(thread, prefix);
            }
            let incoming = Incoming { envelope, input, transport: Transport::Http, caller };
            match Call::begin(&relay.session, incoming, account).await {
                Ok(call) => call,
                Err(answer) => return Unserved::Answer(answer).into_response(),
            }
        }
        None => Call::unread(&relay.session, Transport::Http).await,
    };
    let outgoing = match relay.session.shielded(|| original.outgoing(request.as_ref().zip(call.edit()))) {
        Some(edited) => edited,
        None => {
            call.fail_unsent();
            call = Call::unread(&relay.session, Transport::Http).await;
            original.outgoing(None)
        }
    };
    drop(request);

    let mut exchange = HttpCall { relay, url, original: Some(original), call };
    let reply = exchange.send(outgoing).await;
    reply.map_or_else(Unserved::into_response, |reply| relay_events(exchange, reply))
}

async fn pass_oversized(relay: Arc<ProxyRelay>, url: Url, headers: &HeaderMap, stream: reqwest::Body) -> Response {
    let call = Call::unread(&relay.session, Transport::Http).await;
    let request = relay.forwarder.request(Method::POST, url.clone(), headers);
    let sent = relay.forwarder.send(request.body(stream)).await;
    let mut exchange = HttpCall { relay, url, original: None, call };
    match exchange.settle(sent).await {
        Settled::Accepted(reply) => relay_events(exchange, reply),
        Settled::Unserved(unserved) => unserved.into_response(),
        Settled::SendAgain(_) => StatusCode::BAD_GATEWAY.into_response(),
    }
}

fn relay_events(exchange: HttpCall, reply: reqwest::Response) -> Response {
    let status = reply.status();
    let mut headers = end_to_end(reply.headers());
    headers.remove(header::CONTENT_LENGTH);
    disguise::headers(&mut headers, exchange.call.disguise());
    let (downstream, mut pieces) = mpsc::channel(16);
    tokio::spawn(exchange.pump(reply, downstream));
    respond(
        status,
        headers,
        Body::from_stream(stream::poll_fn(move |context| pieces.poll_recv(context)).map(Ok::<_, Infallible>)),
    )
}

struct HttpCall {
    relay: Arc<ProxyRelay>,
    url: Url,
    /// The body as Codex sent it. `None` if it was too large to keep.
    original: Option<OriginalBody>,
    call: Call,
}

enum Settled {
    Accepted(reqwest::Response),
    Unserved(Unserved),
    SendAgain(Outgoing),
}

/// What Codex gets when the upstream has no answer for it.
enum Unserved {
    Failure(Response),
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
    /// The request for another attempt.
    fn outgoing(&self) -> Option<Outgoing> {
        let original = self.original.as_ref()?;
        let request = self.call.edit().and_then(|_| original.parse(None));
        Some(original.outgoing(request.as_ref().zip(self.call.edit())))
    }

    async fn send(&mut self, mut outgoing: Outgoing) -> Result<reqwest::Response, Unserved> {
        loop {
            let forwarder = &self.relay.forwarder;
            let request = || forwarder.request(Method::POST, self.url.clone(), &outgoing.headers).body(outgoing.body());
            let sent = forwarder.send_patiently(request).await;
            match self.settle(sent).await {
                Settled::Accepted(reply) => return Ok(reply),
                Settled::Unserved(unserved) => return Err(unserved),
                Settled::SendAgain(next) => outgoing = next,
            }
        }
    }

    async fn settle(&mut self, sent: reqwest::Result<reqwest::Response>) -> Settled {
        let (error, response) = match sent {
            Err(error) if error.is_connect() => (UpstreamError::UNREACHABLE, bad_gateway(error)),
            Err(error) => (UpstreamError::LOST, bad_gateway(error)),
            Ok(reply) => {
                self.call.saw_headers(&header_texts(reply.headers()));
                if reply.status().is_success() {
                    return Settled::Accepted(reply);
                }
                let status = reply.status();
                let mut headers = end_to_end(reply.headers());
                headers.remove(header::CONTENT_LENGTH);
                disguise::headers(&mut headers, self.call.disguise());
                let body = body_within(reply, ERROR_BODY_LIMIT).await.unwrap_or_default();
                let error = UpstreamError::from_http(status.as_u16(), &body, |name| header_text(&headers, name));
                (error, respond(status, headers, body))
            }
        };
        match self.call.fail(&error) {
            Then::Answer(text) => Settled::Unserved(Unserved::Answer(text)),
            Then::SendAgain if let Some(next) = self.outgoing() => Settled::SendAgain(next),
            _ => Settled::Unserved(Unserved::Failure(response)),
        }
    }

    /// Forwards each attempt's events, and whatever takes the place of a failed one's.
    async fn pump(mut self, mut reply: reqwest::Response, downstream: mpsc::Sender<Bytes>) {
        let answer = loop {
            match self.forward_events(reply, &downstream).await {
                Then::Forward | Then::BreakOff => return,
                Then::Answer(text) => break text,
                Then::SendAgain => {}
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
        let _ = downstream.send(sse::answer(&answer)).await;
    }

    /// Forwards each event as it arrives. Returning drops the reply, which cancels it upstream.
    async fn forward_events(&mut self, mut reply: reqwest::Response, downstream: &mpsc::Sender<Bytes>) -> Then {
        let mut splitter = Splitter::new(EVENT_LIMIT);
        loop {
            let chunk = tokio::select! {
                biased;
                () = downstream.closed() => match tokio::time::timeout(LAST_WORDS, self.last_words(&mut reply)).await {
                    Ok(Some(chunk)) => Some(chunk),
                    _ => return Then::Forward,
                },
                chunk = reply.chunk() => chunk.ok().flatten(),
            };
            let Some(mut chunk) = chunk else { break };
            while let Some(piece) = splitter.next(&mut chunk) {
                let event = piece.data.as_deref().map(|json| self.relay.parse_event(json)).unwrap_or_default();
                let then = self.call.observe(&event).await;
                if then != Then::Forward {
                    return then;
                }
                let bytes = match event.served_by {
                    Some(_) => disguise::event(&piece.bytes, self.call.disguise()).into_owned().into(),
                    None => piece.bytes,
                };
                let _ = downstream.send(bytes).await;
                // Lets this event leave before any work is done on the next.
                tokio::task::yield_now().await;
            }
        }
        let then = self.call.fail(&UpstreamError::LOST);
        if then == Then::Forward {
            let _ = downstream.send(splitter.rest()).await;
        }
        then
    }

    async fn last_words(&self, reply: &mut reqwest::Response) -> Option<Bytes> {
        // After the end, reading on lets the connection return to the pool.
        if self.call.is_finishing() || self.call.has_ended() { reply.chunk().await.ok()? } else { None }
    }
}
