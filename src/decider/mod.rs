//! `route-codex decider serve`: an HTTP service that asks Jev on behalf of a team, so that the key is kept in one
//! place.
//!
//! [`serve`] reads the [`settings`] from the environment, and has [`connections`] accept clients. Each `POST
//! /v1/decisions` carries a [`State`] in the [five-field protocol](crate::terms::protocol), and [`Service::decide`]
//! takes it through these steps, all under one deadline:
//!
//! - [`access`] refuses web pages, foreign host names, and callers without the auth header, if one is set.
//! - The body is read and checked, and its state is trimmed to the size that Jev may be shown.
//! - The [`queue`] holds the request until it may call Jev, or refuses it if the answer would come too late.
//! - The [`mode`] supplies the questions, and turns Jev's reply into a [`Decision`]. That names one of the state's
//!   *branches*, which are the options that the client offers. For route-codex, each is a pair.
//!
//! A step that fails gives a [`NoDecision`], which becomes an HTTP error. A decision is one call to Jev, never retried,
//! and no body or credential is logged. The client's side is [`JevClient::ask_service`].

mod access;
mod connections;
mod mode;
mod queue;
mod settings;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State as Shared};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::StreamExt;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use self::access::{DeciderAccess, Denial};
use self::queue::{Queue, TooLate};
use self::settings::{BODY_LIMIT, DeciderSettings};
use crate::jev::client::{JevClient, JevError};
use crate::platform::environment::Environment;
use crate::platform::{console, http, system};
use crate::terms::protocol::{DEADLINE_HEADER, Decision, FittedState, State};

/// The size of the largest body that is read without one of the [`Service::large_bodies`] permits. It is small enough
/// for every connection to hold such a body at once.
const SMALL_BODY_LIMIT: u64 = 64 << 10;
/// How many bodies that are over [`SMALL_BODY_LIMIT`], or of unknown length, are held at once.
const MOST_LARGE_BODIES: usize = 8;

/// Runs the service until it is asked to stop, and then lets the decisions under way finish.
pub async fn serve() -> Result<()> {
    let environment = Environment::default();
    let settings = DeciderSettings::read(&environment)?;
    let DeciderSettings { host, port, .. } = &settings;
    let listener = TcpListener::bind((host.as_str(), *port))
        .await
        .with_context(|| format!("cannot listen on {host}:{port}; check HOST and PORT"))?;
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() && settings.auth.is_none() {
        console::say(
            "warning: anyone who reaches this address can spend your Jev key; set DECIDER_AUTH_HEADER_NAME and DECIDER_AUTH_HEADER_VALUE",
        );
    }
    let shutdown = system::shutdown_signal()?;
    let jev = JevClient { http: http::HttpClients::new(&environment)?, endpoint: settings.endpoint.clone() };
    let limits = settings.connections;
    console::say(format!("deciding with {} at http://{address}/v1/decisions", settings.model));

    let service = Arc::new(Service {
        access: DeciderAccess::new(address.ip(), settings.auth.clone(), settings.allowed_hosts.clone()),
        queue: Queue::new(settings.concurrency),
        large_bodies: Semaphore::new(MOST_LARGE_BODIES),
        settings,
        jev,
    });
    let health = get(async || Json(json!({"status": "ok"})));
    let router = Router::new().route("/v1/decisions", post(handle)).route("/health", health).with_state(service);
    connections::serve(http::without_delay(listener), router, limits, shutdown).await;
    Ok(())
}

/// Answers one `POST /v1/decisions`, within the service's timeout or the client's, whichever is shorter.
async fn handle(Shared(service): Shared<Arc<Service>>, request: Request) -> Response {
    let limit = service.settings.timeout;
    let deadline = Instant::now() + client_timeout(&request).unwrap_or(limit).min(limit);
    let decided = timeout_at(deadline, service.decide(request, deadline)).await;
    let response = decided.unwrap_or(Err(NoDecision::Timeout)).map(Json).into_response();
    tracing::info!(status = response.status().as_u16(), "decision");
    response
}

/// Reads how long the client says that it will wait. A header that is not a number is ignored.
fn client_timeout(request: &Request) -> Option<Duration> {
    let milliseconds = request.headers().get(DEADLINE_HEADER)?.to_str().ok()?;
    milliseconds.parse().ok().map(Duration::from_millis)
}

/// The state that all requests share.
struct Service {
    settings: DeciderSettings,
    jev: JevClient,
    access: DeciderAccess,
    queue: Queue,
    /// The permits to read a large body, of which there are [`MOST_LARGE_BODIES`].
    large_bodies: Semaphore,
}

impl Service {
    /// Takes one request from its headers to a decision. The caller enforces `deadline`; here it only tells the queue
    /// how long the request can wait.
    async fn decide(&self, request: Request, deadline: Instant) -> Result<Decision, NoDecision> {
        let DeciderSettings { mode, model, .. } = &self.settings;
        self.access.admit(request.headers()).map_err(NoDecision::Denied)?;
        // The state is read before joining the queue, so that a slow sender holds no permit to call Jev, and a request
        // that waits holds only its trimmed state. A slow sender can still delay other large bodies.
        let fitted = self.read_state(request.into_body()).await?;
        let questions = mode.questions(&fitted.state);
        let call = self.jev.ask(model, &fitted.state, &questions);
        let reply = self.queue.run(deadline, call).await.map_err(|TooLate| NoDecision::Overloaded)?;
        let reply = reply
            .map_err(|error: JevError| error.http_status().map_or(NoDecision::JevFailed, NoDecision::JevRejected))?;
        mode.decide(&reply, &fitted).ok_or(NoDecision::JevFailed)
    }

    /// Reads and checks a request's state, and trims it to [`DeciderSettings::state_budget`].
    async fn read_state(&self, body: Body) -> Result<FittedState, NoDecision> {
        let is_small = body.size_hint().upper().is_some_and(|length| length <= SMALL_BODY_LIMIT);
        let _permit = if is_small { None } else { Some(self.large_bodies.acquire().await) };
        let body = read_body(body).await?;
        let state = State::parse(&body).map_err(NoDecision::Invalid)?;
        self.settings.mode.check_branches(&state).map_err(NoDecision::Invalid)?;
        state
            .fit(self.settings.state_budget)
            .ok_or(NoDecision::TooLarge("latest_user and branches exceed the state budget"))
    }
}

/// Reads a body of at most [`BODY_LIMIT`] bytes into one buffer. If they were kept apart, a body's many tiny chunks
/// would take far more memory than their length.
async fn read_body(body: Body) -> Result<Vec<u8>, NoDecision> {
    let mut bytes = Vec::with_capacity(body.size_hint().lower().min(BODY_LIMIT as u64) as usize);
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| NoDecision::Invalid("the body broke off".into()))?;
        if bytes.len() + chunk.len() > BODY_LIMIT {
            return Err(NoDecision::TooLarge("the body exceeds 4 MiB"));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Why a request gets an HTTP error in place of a [`Decision`].
enum NoDecision {
    /// The body broke off, or is not a valid state, for the reason given.
    Invalid(String),
    Denied(Denial),
    /// The body or its state is too large, for the reason given.
    TooLarge(&'static str),
    /// Jev refused the request with this HTTP status.
    JevRejected(u16),
    /// Jev could not be reached, or its answer could not be used.
    JevFailed,
    /// The queue refused the request, so Jev was not asked, and nothing was spent.
    Overloaded,
    /// The deadline passed before there was a decision.
    Timeout,
}

impl IntoResponse for NoDecision {
    fn into_response(self) -> Response {
        let (status, body) = match self {
            Self::Invalid(why) => (StatusCode::BAD_REQUEST, json!({"error": why})),
            Self::Denied(Denial::FromWebPage) => {
                (StatusCode::FORBIDDEN, json!({"error": "a request with an Origin header is taken for a web page's"}))
            }
            Self::Denied(Denial::ForeignHost) => {
                (StatusCode::FORBIDDEN, json!({"error": "this Host is not in DECIDER_ALLOWED_HOSTS"}))
            }
            Self::Denied(Denial::Unauthorized) => (StatusCode::UNAUTHORIZED, json!({"error": "unauthorized"})),
            Self::TooLarge(why) => (StatusCode::PAYLOAD_TOO_LARGE, json!({"error": why})),
            Self::JevRejected(status) => {
                (StatusCode::BAD_GATEWAY, json!({"error": "upstream_rejected", "upstream_status": status}))
            }
            Self::JevFailed => (StatusCode::BAD_GATEWAY, json!({"error": "upstream_invalid"})),
            Self::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, json!({"error": "overloaded"})),
            Self::Timeout => (StatusCode::GATEWAY_TIMEOUT, json!({"error": "upstream_timeout"})),
        };
        (status, Json(body)).into_response()
    }
}
