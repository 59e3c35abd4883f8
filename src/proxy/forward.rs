//! Carries requests to the upstream, and its replies back, for both transports.

use std::time::{Duration, Instant};

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use cookie_store::{CookieStore, RawCookie};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use url::Url;

use crate::codex::upstream::CHATGPT_PATH;
use crate::platform::http::HttpClients;
use crate::platform::proxies::ConnectionKind;
use crate::platform::trace::OrLog;

/// The headers that describe one connection, and so are not forwarded.
const HOP_BY_HOP: [&str; 8] =
    ["host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "proxy-authorization"];

/// The pause between two tries at connecting.
const RECONNECT_PAUSE: Duration = Duration::from_secs(2);
/// The longest that one request goes on trying to connect.
const LONGEST_RECONNECTING: Duration = Duration::from_secs(1800);
/// How the names of the load balancers' cookies begin: OpenAI's own, and Cloudflare's.
const COOKIE_PREFIXES: [&str; 4] = ["__oailb", "__cf", "_cf", "cf_"];

/// The proxy's client for the upstream. It also keeps the [`Cookies`] of ChatGPT's load balancers, and remembers how
/// long an outage has lasted.
pub struct Forwarder {
    clients: HttpClients,
    cookies: Cookies,
    /// When connecting began to fail, or `None` if the last request got through.
    unreachable_since: Mutex<Option<Instant>>,
}

impl Forwarder {
    pub fn new(clients: HttpClients) -> Self {
        Self { clients, cookies: Cookies::default(), unreachable_since: Mutex::default() }
    }

    /// Builds an upstream request with Codex's headers. An upgrade that they ask for is asked of the upstream too.
    pub fn request(&self, method: Method, url: Url, headers: &HeaderMap) -> reqwest::RequestBuilder {
        let mut headers = end_to_end(headers);
        if url.path().contains(CHATGPT_PATH) {
            self.cookies.add_to(&url, &mut headers);
        }
        let connection =
            if headers.contains_key(header::UPGRADE) { ConnectionKind::WebSocket } else { ConnectionKind::Http };
        self.clients.client_for(connection).request(method, url).headers(headers)
    }

    /// Sends a request once, and notes its cookies and whether it could connect.
    pub async fn send(&self, request: reqwest::RequestBuilder) -> reqwest::Result<reqwest::Response> {
        let sent = request.send().await;
        if let Ok(reply) = &sent
            && reply.url().path().contains(CHATGPT_PATH)
        {
            self.cookies.keep(reply.url(), reply.headers());
        }
        let mut since = self.unreachable_since.lock();
        if sent.as_ref().is_err_and(reqwest::Error::is_connect) {
            since.get_or_insert_with(Instant::now);
        } else {
            *since = None;
        }
        sent
    }

    /// Sends a request, and keeps trying to connect for half as long as the outage has lasted.
    ///
    /// On its own, Codex waits out a dead network for as long as it takes. Behind the proxy it sees a 502 instead,
    /// which it retries only some thirty times. So its first tries fail at once, for the user to see, and later ones go
    /// on connecting for longer.
    pub async fn send_reconnecting(
        &self,
        request: impl Fn() -> reqwest::RequestBuilder,
    ) -> reqwest::Result<reqwest::Response> {
        let outage = self.unreachable_since.lock().map_or(Duration::ZERO, |since| since.elapsed());
        let give_up = Instant::now() + (outage / 2).min(LONGEST_RECONNECTING);
        loop {
            match self.send(request()).await {
                Err(error) if error.is_connect() && Instant::now() + RECONNECT_PAUSE < give_up => {
                    tokio::time::sleep(RECONNECT_PAUSE).await
                }
                sent => return sent,
            }
        }
    }

    /// Forwards a request and its reply unread. If the upstream agrees to an upgrade, the two connections become a
    /// tunnel.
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
                let mut downstream = TokioIo::new(downstream);
                tokio::io::copy_bidirectional(&mut upstream, &mut downstream).await.or_log("cannot keep a tunnel open");
            }
        });
        head
    }
}

/// The cookies by which ChatGPT's load balancers keep a client on one server. Codex sends them back only to ChatGPT's
/// own domains, and not to the proxy, so we send them in its place. They are kept in memory, and no other cookie is
/// kept.
#[derive(Default)]
struct Cookies(Mutex<CookieStore>);

impl Cookies {
    /// Keeps the load balancers' cookies from a response.
    fn keep(&self, url: &Url, response: &HeaderMap) {
        let offered = response.get_all(header::SET_COOKIE).iter();
        let offered = offered.filter_map(|line| RawCookie::parse(line.to_str().ok()?.to_owned()).ok());
        let wanted = offered.filter(|cookie| COOKIE_PREFIXES.iter().any(|prefix| cookie.name().starts_with(prefix)));
        self.0.lock().store_response_cookies(wanted, url);
    }

    /// Adds the kept cookies to a request. A `Cookie` header of the user's own stays as it is.
    fn add_to(&self, url: &Url, request: &mut HeaderMap) {
        let pairs: Vec<String> =
            self.0.lock().get_request_values(url).map(|(name, value)| format!("{name}={value}")).collect();
        if !pairs.is_empty()
            && let Ok(mut value) = HeaderValue::from_str(&pairs.join("; "))
        {
            value.set_sensitive(true);
            request.entry(header::COOKIE).or_insert(value);
        }
    }
}

/// Copies headers without those that describe one connection. An upgrade stays, since both connections must make it.
pub fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut passed = headers.clone();
    for name in HOP_BY_HOP {
        passed.remove(name);
    }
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

/// Turns an upstream reply into a response for Codex, whose body is forwarded as it arrives.
pub fn streamed(reply: reqwest::Response) -> Response {
    respond(reply.status(), end_to_end(reply.headers()), Body::from_stream(reply.bytes_stream()))
}

/// Logs that the upstream could not be reached, and gives the 502 that tells Codex so. The URL is left out of both.
pub fn bad_gateway(error: reqwest::Error) -> Response {
    let message = format!("route-codex cannot reach the upstream: {:#}", anyhow::Error::from(error.without_url()));
    tracing::warn!(message);
    (StatusCode::BAD_GATEWAY, Json(serde_json::json!({"error": {"message": message}}))).into_response()
}

/// A header's value, if it is there and is text.
pub fn header_text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

/// The headers that are text, with their names in lower case.
pub fn header_texts(headers: &HeaderMap) -> Vec<(&str, &str)> {
    headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?))).collect()
}
