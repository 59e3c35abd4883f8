//! Carrying requests to the upstream and its replies back.

use std::time::{Duration, Instant};

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use url::Url;

use super::cookies::Cookies;
use crate::codex::upstream::CHATGPT_PATH;
use crate::platform::http::Pool;
use crate::platform::proxies::Connection;

const HOP_BY_HOP: [&str; 8] =
    ["host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "proxy-authorization"];

const RECONNECT_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PATIENCE: Duration = Duration::from_secs(1800);

pub struct Forwarder {
    client: Pool,
    cookies: Cookies,
    unreachable_since: Mutex<Option<Instant>>,
}

impl Forwarder {
    pub fn new(client: Pool) -> Self {
        Self { client, cookies: Cookies::default(), unreachable_since: Mutex::default() }
    }

    /// An upgrade that the headers ask for is asked of the upstream too.
    pub fn request(&self, method: Method, url: Url, headers: &HeaderMap) -> reqwest::RequestBuilder {
        let mut headers = end_to_end(headers);
        if url.path().contains(CHATGPT_PATH) {
            self.cookies.add_to(&url, &mut headers);
        }
        let connection = if headers.contains_key(header::UPGRADE) { Connection::WebSocket } else { Connection::Http };
        self.client.client_for(connection).request(method, url).headers(headers)
    }

    pub async fn send(&self, request: reqwest::RequestBuilder) -> reqwest::Result<reqwest::Response> {
        let sent = request.send().await;
        if let Ok(reply) = &sent
            && reply.url().path().contains(CHATGPT_PATH)
        {
            self.cookies.keep(reply.url(), reply.headers());
        }
        let mut since = self.unreachable_since.lock();
        *since = sent.as_ref().is_err_and(reqwest::Error::is_connect).then(|| since.unwrap_or_else(Instant::now));
        sent
    }

    /// Codex waits out a dead network for as long as it takes, but gives a 502 only some thirty tries.
    /// So the first are answered at once, for the user to see, and later ones go on connecting for longer.
    pub async fn send_patiently(
        &self,
        request: impl Fn() -> reqwest::RequestBuilder,
    ) -> reqwest::Result<reqwest::Response> {
        let outage = self.unreachable_since.lock().map_or(Duration::ZERO, |since| since.elapsed());
        let give_up = Instant::now() + (outage / 2).min(LONGEST_PATIENCE);
        loop {
            match self.send(request()).await {
                Err(error) if error.is_connect() && Instant::now() + RECONNECT_PAUSE < give_up => {
                    tokio::time::sleep(RECONNECT_PAUSE).await
                }
                sent => return sent,
            }
        }
    }

    /// Passes a request of no concern to us, tunnels included.
    pub async fn pass(&self, url: Url, mut request: Request) -> Response {
        let downstream = hyper::upgrade::on(&mut request);
        let (parts, body) = request.into_parts();
        let mut outgoing = self.request(parts.method, url, &parts.headers);
        if !body.is_end_stream() {
            outgoing = outgoing.body(reqwest::Body::wrap_stream(body.into_data_stream()));
        }
        let reply = match self.send(outgoing).await {
            Ok(reply) if reply.status() == StatusCode::SWITCHING_PROTOCOLS => reply,
            Ok(reply) => return streamed(reply),
            Err(error) => return bad_gateway(error),
        };
        let head = (reply.status(), end_to_end(reply.headers())).into_response();
        tokio::spawn(async move {
            if let (Ok(mut upstream), Ok(downstream)) = (reply.upgrade().await, downstream.await) {
                let _ = tokio::io::copy_bidirectional(&mut upstream, &mut TokioIo::new(downstream)).await;
            }
        });
        head
    }
}

/// Without the headers that describe one connection, save for an upgrade, which both must make.
pub fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut passed = headers.clone();
    HOP_BY_HOP.into_iter().for_each(|name| drop(passed.remove(name)));
    if let Some(protocol) = headers.get(header::UPGRADE) {
        passed.insert(header::UPGRADE, protocol.clone());
        passed.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    }
    passed
}

pub fn respond(status: StatusCode, headers: HeaderMap, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response
}

pub fn streamed(reply: reqwest::Response) -> Response {
    respond(reply.status(), end_to_end(reply.headers()), Body::from_stream(reply.bytes_stream()))
}

pub fn bad_gateway(error: reqwest::Error) -> Response {
    let message = format!("route-codex cannot reach the upstream: {:#}", anyhow::Error::from(error.without_url()));
    tracing::warn!(message);
    (StatusCode::BAD_GATEWAY, Json(serde_json::json!({"error": {"message": message}}))).into_response()
}

pub fn header_text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

/// The headers that are text, with their names in lower case.
pub fn header_texts(headers: &HeaderMap) -> Vec<(&str, &str)> {
    headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?))).collect()
}
