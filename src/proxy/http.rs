//! A model call over HTTP, with its answer as server-sent events.

use std::convert::Infallible;
use std::io::Read;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::Request as HttpRequest;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use url::Url;

use super::forward::{bad_gateway, end_to_end, header_text, respond};
use super::shield::{self, Then};
use super::sse::Splitter;
use super::{EVENT_LIMIT, LAST_WORDS, REQUEST_LIMIT, Relay, disguise, rewrite};
use crate::codex::events::{Event, Failure};
use crate::codex::request::{Request, TURN_METADATA};
use crate::platform::http::body_within;
use crate::routing::edit::Edit;
use crate::session::{Call, Caller, Incoming};
use crate::terms::{CallStatus, Transport};

const ERROR_BODY_LIMIT: usize = 4 << 20;

pub async fn call(relay: Arc<Relay>, caller: Caller, url: Url, request: HttpRequest) -> Response {
    let (parts, body) = request.into_parts();
    let (sent, oversized) = match buffer(body).await {
        Ok(Buffered::Whole(sent)) => (sent, None),
        Ok(Buffered::TooLarge(stream)) => (Bytes::new(), Some(stream)),
        Err(_) => return StatusCode::BAD_REQUEST.into_response(),
    };
    let json = decoded(&sent, &parts.headers).unwrap_or_default();
    let original = Original { url, headers: parts.headers, sent, json };
    let request = original.parse();
    let call = match &request {
        Some(Request { envelope, input, .. }) => {
            shield::begin(&relay.session, Incoming { envelope, input, transport: Transport::Http, caller }).await
        }
        None => relay.session.begin_unread(Transport::Http),
    };
    let first = match oversized {
        Some(stream) => relay.forwarder.request(Method::POST, original.url.clone(), &original.headers).body(stream),
        None => original.prepare(&relay, request.as_ref().zip(call.edit())),
    };
    drop(request);

    let mut exchange = Exchange { relay, original, call };
    let reply = match exchange.send(first).await {
        Ok(reply) => reply,
        Err(response) => return response,
    };
    let (status, mut headers) = (reply.status(), end_to_end(reply.headers()));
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

enum Buffered {
    Whole(Bytes),
    TooLarge(reqwest::Body),
}

async fn buffer(body: Body) -> Result<Buffered, axum::Error> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut chunks = body.into_data_stream();
    let mut buffered = Vec::with_capacity(if announced <= REQUEST_LIMIT { announced } else { 0 });
    while buffered.len().max(announced) <= REQUEST_LIMIT {
        match chunks.next().await {
            Some(chunk) => buffered.extend_from_slice(&chunk?),
            None => return Ok(Buffered::Whole(buffered.into())),
        }
    }
    Ok(Buffered::TooLarge(reqwest::Body::wrap_stream(stream::iter([Ok(buffered.into())]).chain(chunks))))
}

fn decoded(sent: &Bytes, headers: &HeaderMap) -> Option<Bytes> {
    match header_text(headers, "content-encoding") {
        None => Some(sent.clone()),
        Some("zstd") => {
            let mut json = Vec::new();
            zstd::Decoder::with_buffer(&sent[..]).ok()?.take(REQUEST_LIMIT as u64 + 1).read_to_end(&mut json).ok()?;
            (json.len() <= REQUEST_LIMIT).then(|| json.into())
        }
        Some(_) => None,
    }
}

/// The request as Codex sent it, kept in case the edited one is rejected.
struct Original {
    url: Url,
    headers: HeaderMap,
    sent: Bytes,
    json: Bytes,
}

impl Original {
    /// A body that continues an earlier response does not hold its whole input, so it is not ours to route.
    fn parse(&self) -> Option<Request<'_>> {
        let request = Request::parse(std::str::from_utf8(&self.json).ok()?, header_text(&self.headers, TURN_METADATA))?;
        request.previous_response_id.is_none().then_some(request)
    }

    fn prepare(&self, relay: &Relay, edited: Option<(&Request<'_>, &Edit)>) -> reqwest::RequestBuilder {
        let post = |headers| relay.forwarder.request(Method::POST, self.url.clone(), headers);
        let Some((request, edit)) = edited else {
            return post(&self.headers).body(self.sent.clone());
        };
        let mut headers = self.headers.clone();
        rewrite::headers(&mut headers, edit);
        headers.remove(header::CONTENT_LENGTH);
        let mut body = rewrite::body(request, edit).to_json().into_bytes();
        // Put back only if compressing succeeds; plain JSON is always acceptable.
        if let Some(encoding) = headers.remove(header::CONTENT_ENCODING)
            && let Ok(compressed) = zstd::bulk::compress(&body, 1)
        {
            headers.insert(header::CONTENT_ENCODING, encoding);
            body = compressed;
        }
        post(&headers).body(body)
    }
}

struct Exchange {
    relay: Arc<Relay>,
    original: Original,
    call: Call,
}

impl Exchange {
    fn prepare_again(&self) -> reqwest::RequestBuilder {
        let request = self.call.edit().and_then(|_| self.original.parse());
        self.original.prepare(&self.relay, request.as_ref().zip(self.call.edit()))
    }

    /// A successful reply, or else the response that Codex is to get.
    async fn send(&mut self, mut request: reqwest::RequestBuilder) -> Result<reqwest::Response, Response> {
        loop {
            let reply = match self.relay.forwarder.send_patiently(request).await {
                Ok(reply) => reply,
                Err(error) => {
                    if error.is_connect() {
                        self.call.fail_unsent()
                    } else {
                        self.call.end(CallStatus::Failed)
                    }
                    return Err(bad_gateway(error));
                }
            };
            self.call.saw_headers(|name| header_text(reply.headers(), name));
            if reply.status().is_success() {
                return Ok(reply);
            }
            let (status, mut headers) = (reply.status(), end_to_end(reply.headers()));
            let body = body_within(reply, ERROR_BODY_LIMIT).await.unwrap_or_default();
            let failure = Failure::from_http(status.as_u16(), &body);
            if !self.call.retreat_from(&failure) {
                self.call.fail(&failure);
                headers.remove(header::CONTENT_LENGTH);
                disguise::headers(&mut headers, self.call.disguise());
                return Err(respond(status, headers, body));
            }
            request = self.prepare_again();
        }
    }

    /// Forwards each event as it arrives. Returning drops the reply, which cancels it upstream.
    async fn pump(mut self, mut reply: reqwest::Response, downstream: mpsc::Sender<Bytes>) {
        let mut splitter = Splitter::new(EVENT_LIMIT);
        'stream: loop {
            let chunk = tokio::select! {
                biased;
                () = downstream.closed() => match tokio::time::timeout(LAST_WORDS, self.last_words(&mut reply)).await {
                    Ok(Some(chunk)) => Some(chunk),
                    _ => return,
                },
                chunk = reply.chunk() => chunk.ok().flatten(),
            };
            let Some(mut chunk) = chunk else { break };
            while let Some(piece) = splitter.next(&mut chunk) {
                let event = piece.data.as_deref().map(Event::parse).unwrap_or_default();
                if shield::observe(&self.relay.session, &mut self.call, &event) == Then::SendAgain {
                    // If this fails too, the stream ends, and Codex's own retry meets the error.
                    let Ok(next) = self.send(self.prepare_again()).await else { return };
                    (reply, splitter) = (next, Splitter::new(EVENT_LIMIT));
                    continue 'stream;
                }
                let bytes = match event.served_by {
                    Some(_) => disguise::event(&piece.bytes, self.call.disguise()).into_owned().into(),
                    None => piece.bytes,
                };
                let _ = downstream.send(bytes).await;
            }
        }
        let _ = downstream.send(splitter.rest()).await;
        self.call.end(CallStatus::Failed);
    }

    async fn last_words(&self, reply: &mut reqwest::Response) -> Option<Bytes> {
        // After the end, reading on lets the connection return to the pool.
        if self.call.is_finishing() || self.call.has_ended() { reply.chunk().await.ok()? } else { None }
    }
}
