//! `decider serve`: the five-field decision service, for a team that keeps Jev's key in one place.

mod policy;
mod settings;

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::{Request, State as Shared};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::settings::{BODY_LIMIT, Settings};
use crate::jev::client::{Client, JevError};
use crate::platform::http::{self, Environment};
use crate::platform::token::equal_in_constant_time;
use crate::platform::{console, system};
use crate::protocol::{Decision, State};

struct Service {
    settings: Settings,
    jev: Client,
    permits: Semaphore,
}

enum Refusal {
    Invalid(String),
    Unauthorized,
    TooLarge(&'static str),
    UpstreamRejected(u16),
    UpstreamInvalid,
    Timeout,
}

pub async fn serve() -> Result<()> {
    let environment = Environment::default();
    let settings = Settings::read(&environment)?;
    let Settings { host, port, .. } = &settings;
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
    let jev = Client { http: http::client(&environment)?, endpoint: settings.endpoint.clone() };
    let grace = settings.timeout;
    console::say(format!("deciding with {} at http://{address}/v1/decisions", settings.model));

    let service = Arc::new(Service { permits: Semaphore::new(settings.concurrency), settings, jev });
    let health = get(async || Json(json!({"status": "ok"})));
    let router = Router::new().route("/v1/decisions", post(handle)).route("/health", health).with_state(service);
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let server =
        axum::serve(http::without_delay(listener), router).with_graceful_shutdown(async { drop(stopped.await) });
    let server = tokio::spawn(server.into_future());
    shutdown.await;
    // Decisions under way end within their own limit; a client that merely lingers is not waited for.
    drop(stop);
    let _ = tokio::time::timeout(grace + std::time::Duration::from_millis(200), server).await;
    Ok(())
}

async fn handle(Shared(service): Shared<Arc<Service>>, request: Request) -> Response {
    let decided = tokio::time::timeout(service.settings.timeout, service.decide(request)).await;
    let response = decided.unwrap_or(Err(Refusal::Timeout)).map(Json).into_response();
    tracing::info!(status = response.status().as_u16(), "decision");
    response
}

impl Service {
    async fn decide(&self, request: Request) -> Result<Decision, Refusal> {
        let Settings { auth, mode, model, state_budget, .. } = &self.settings;
        if let Some(expected) = auth {
            let offered = request.headers().get(&expected.name).map_or(&[][..], |value| value.as_bytes());
            equal_in_constant_time(expected.value.as_bytes(), offered).then_some(()).ok_or(Refusal::Unauthorized)?;
        }
        // Before the body is read, so that those who queue hold no memory.
        let _permit = self.permits.acquire().await;
        let body = axum::body::to_bytes(request.into_body(), BODY_LIMIT)
            .await
            .map_err(|_| Refusal::TooLarge("the body exceeds 4 MiB"))?;
        let state = State::parse(&body).and_then(|state| mode.admit(state)).map_err(Refusal::Invalid)?;
        drop(body);
        let fitted =
            state.fit(*state_budget).ok_or(Refusal::TooLarge("latest_user and branches exceed the state budget"))?;
        let reply = self.jev.ask(model, &fitted.state, &mode.questions(&fitted.state)).await;
        let reply = reply.map_err(|error: JevError| {
            error.http_status().map_or(Refusal::UpstreamInvalid, Refusal::UpstreamRejected)
        })?;
        mode.decide(&reply, &fitted).ok_or(Refusal::UpstreamInvalid)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, body) = match self {
            Self::Invalid(why) => {
                (StatusCode::BAD_REQUEST, json!({"error": crate::platform::text::shortened(&why, 500)}))
            }
            Self::Unauthorized => (StatusCode::UNAUTHORIZED, json!({"error": "unauthorized"})),
            Self::TooLarge(why) => (StatusCode::PAYLOAD_TOO_LARGE, json!({"error": why})),
            Self::UpstreamRejected(status) => {
                (StatusCode::BAD_GATEWAY, json!({"error": "upstream_rejected", "upstream_status": status}))
            }
            Self::UpstreamInvalid => (StatusCode::BAD_GATEWAY, json!({"error": "upstream_invalid"})),
            Self::Timeout => (StatusCode::GATEWAY_TIMEOUT, json!({"error": "upstream_timeout"})),
        };
        (status, Json(body)).into_response()
    }
}
