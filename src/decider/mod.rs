//! `decider serve`: the five-field decision service, for a team that keeps Jev's key in one place.

mod access;
mod connections;
mod pace;
mod policy;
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
use crate::jev::client::{Client, JevError};
use crate::platform::environment::Environment;
use crate::platform::http;
use crate::platform::{console, system};
use crate::terms::protocol::{DEADLINE_HEADER, Decision, Fitted, State};

/// Each connection may hold a body of this size.
const SMALL_BODY: u64 = 64 << 10;
/// How many bodies that are larger, or of unknown length, are held at once.
const LARGE_BODIES: usize = 8;

struct Service {
    settings: DeciderSettings,
    jev: Client,
    access: DeciderAccess,
    queue: Queue,
    large_bodies: Semaphore,
}

enum NoDecision {
    Invalid(String),
    Denied(Denial),
    TooLarge(&'static str),
    UpstreamRejected(u16),
    UpstreamInvalid,
    Overloaded,
    Timeout,
}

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
    let jev = Client { http: http::Pool::new(&environment)?, endpoint: settings.endpoint.clone() };
    let limits = settings.connections;
    console::say(format!("deciding with {} at http://{address}/v1/decisions", settings.model));

    let service = Arc::new(Service {
        access: DeciderAccess::new(address.ip(), settings.auth.clone(), settings.allowed_hosts.clone()),
        queue: Queue::new(settings.concurrency),
        large_bodies: Semaphore::new(LARGE_BODIES),
        settings,
        jev,
    });
    let health = get(async || Json(json!({"status": "ok"})));
    let router = Router::new().route("/v1/decisions", post(handle)).route("/health", health).with_state(service);
    connections::serve(http::without_delay(listener), router, limits, shutdown).await;
    Ok(())
}

async fn handle(Shared(service): Shared<Arc<Service>>, request: Request) -> Response {
    let limit = service.settings.timeout;
    let deadline = Instant::now() + patience_of(&request).unwrap_or(limit).min(limit);
    let decided = timeout_at(deadline, service.decide(request, deadline)).await;
    let response = decided.unwrap_or(Err(NoDecision::Timeout)).map(Json).into_response();
    tracing::info!(status = response.status().as_u16(), "decision");
    response
}

fn patience_of(request: &Request) -> Option<Duration> {
    Some(Duration::from_millis(request.headers().get(DEADLINE_HEADER)?.to_str().ok()?.parse().ok()?))
}

impl Service {
    async fn decide(&self, request: Request, deadline: Instant) -> Result<Decision, NoDecision> {
        let DeciderSettings { mode, model, .. } = &self.settings;
        self.access.admit(request.headers()).map_err(NoDecision::Denied)?;
        // Before the turn is taken, so that a slow sender holds up no decision, and what waits is small.
        let fitted = self.take_in(request.into_body()).await?;
        let questions = mode.questions(&fitted.state);
        let call = self.jev.ask(model, &fitted.state, &questions);
        let reply = self.queue.run(deadline, call).await.map_err(|TooLate| NoDecision::Overloaded)?;
        let reply = reply.map_err(|error: JevError| {
            error.http_status().map_or(NoDecision::UpstreamInvalid, NoDecision::UpstreamRejected)
        })?;
        mode.decide(&reply, &fitted).ok_or(NoDecision::UpstreamInvalid)
    }

    async fn take_in(&self, body: Body) -> Result<Fitted, NoDecision> {
        let is_small = body.size_hint().upper().is_some_and(|length| length <= SMALL_BODY);
        let _room = if is_small { None } else { Some(self.large_bodies.acquire().await) };
        let body = read(body).await?;
        let state =
            State::parse(&body).and_then(|state| self.settings.mode.admit(state)).map_err(NoDecision::Invalid)?;
        state
            .fit(self.settings.state_budget)
            .ok_or(NoDecision::TooLarge("latest_user and branches exceed the state budget"))
    }
}

/// Into one buffer: kept apart, a body's many tiny chunks would take far more than their length.
async fn read(body: Body) -> Result<Vec<u8>, NoDecision> {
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
            Self::UpstreamRejected(status) => {
                (StatusCode::BAD_GATEWAY, json!({"error": "upstream_rejected", "upstream_status": status}))
            }
            Self::UpstreamInvalid => (StatusCode::BAD_GATEWAY, json!({"error": "upstream_invalid"})),
            Self::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, json!({"error": "overloaded"})),
            Self::Timeout => (StatusCode::GATEWAY_TIMEOUT, json!({"error": "upstream_timeout"})),
        };
        (status, Json(body)).into_response()
    }
}
