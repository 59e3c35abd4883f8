//! The Stop hook as a tool of an MCP server on loopback, which Codex calls with no shell in between.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::codex::hooks::{Stop, StopReply};
use crate::codex::mcp::Message;
use crate::platform::loopback::OwnListener;
use crate::platform::token::{Token, short_id};
use crate::session::Session;

const CLIENT_HEADER: &str = "mcp-session-id";

struct Server {
    secret: Token,
    session: Arc<Session>,
    /// By client and request. Each thread has a client of its own, which numbers its requests afresh.
    under_way: Mutex<HashMap<(String, Value), CancellationToken>>,
    closing: CancellationToken,
}

/// Dropping the future cancels any verification under way.
pub async fn serve(listener: OwnListener, secret: Token, session: Arc<Session>) {
    let closing = CancellationToken::new();
    let _close_on_drop = closing.clone().drop_guard();
    let server = Arc::new(Server { secret, session, under_way: Mutex::default(), closing });
    let _ = axum::serve(listener, Router::new().route("/{secret}", post(answer)).with_state(server)).await;
}

async fn answer(
    State(server): State<Arc<Server>>,
    Path(secret): Path<String>,
    headers: axum::http::HeaderMap,
    Json(message): Json<Message>,
) -> Response {
    if !server.secret.matches(&secret) {
        return StatusCode::NOT_FOUND.into_response();
    }
    let client = headers.get(CLIENT_HEADER).and_then(|id| id.to_str().ok()).map_or_else(short_id, str::to_owned);
    match (message.method.as_str(), &message.id) {
        ("notifications/cancelled", _) => {
            let request = (client, message.parameter("requestId").unwrap_or_default());
            server.under_way.lock().remove(&request).inspect(|verification| verification.cancel());
            StatusCode::ACCEPTED.into_response()
        }
        (_, None) => StatusCode::ACCEPTED.into_response(),
        ("tools/call", Some(id)) => {
            let Some(stop) = message.parameter("arguments") else { return StatusCode::BAD_REQUEST.into_response() };
            let reply = server.turn_stopped((client, id.clone()), stop).await;
            Json(message.reply(json!({"content": [{"type": "text", "text": json!(reply).to_string()}]})))
                .into_response()
        }
        // With no tool listed, the model never hears of this server.
        _ => ([(CLIENT_HEADER, client)], Json(message.routine_reply(&[]))).into_response(),
    }
}

impl Server {
    async fn turn_stopped(&self, request: (String, Value), stop: Stop) -> StopReply {
        let verification = self.closing.child_token();
        let _ended_on_drop = verification.clone().drop_guard();
        {
            let mut under_way = self.under_way.lock();
            under_way.retain(|_, earlier| !earlier.is_cancelled());
            under_way.insert(request, verification.clone());
        }
        verification.run_until_cancelled(self.session.turn_stopped(stop)).await.unwrap_or_default()
    }
}
