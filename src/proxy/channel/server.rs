//! Serves the channel: answers MCP over HTTP, and hands each tool call to the session.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::header::{ALLOW, ORIGIN};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::codex::hooks::{StopInput, StopReply};
use crate::codex::mcp::{self, McpError, McpMessage};
use crate::platform::loopback::OwnListener;
use crate::platform::token::{Token, short_id};
use crate::platform::trace::OrLog;
use crate::session::Session;
use crate::terms::ThreadId;

/// The header that tells MCP clients apart. We make up its value for a client that sends none.
const CLIENT_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";

/// A call of one of the channel's tools, in the form of the parameters of MCP's `tools/call`.
#[derive(Serialize, Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "lowercase")]
pub(super) enum ChannelRequest {
    /// A turn is ending. The answer comes after any verification, and says whether the agent is sent back.
    Stop(StopInput),
    /// The TUI wants our part of a thread's footer.
    Footer { thread: ThreadId, is_idle: bool },
}

/// The state that the channel's requests share.
struct ChannelServer {
    /// The only origin that a request may name. Any other is a web page's.
    origin: String,
    secret: Token,
    session: Arc<Session>,
    /// The tokens that cancel the verifications under way, by the request that awaits each.
    under_way: Mutex<HashMap<RequestKey, CancellationToken>>,
    /// The parent of every token in [`Self::under_way`], which is cancelled when the server stops.
    closing: CancellationToken,
}

/// Names an MCP request by its client and its id. Each thread has a client of its own, which numbers its requests
/// afresh.
type RequestKey = (String, Value);

/// Serves the channel. Dropping the future cancels any verification under way.
pub async fn serve(listener: OwnListener, secret: Token, session: Arc<Session>) {
    let closing = CancellationToken::new();
    let _close_on_drop = closing.clone().drop_guard();
    let origin = format!("http://{}", listener.address());
    let server = Arc::new(ChannelServer { origin, secret, session, under_way: Mutex::default(), closing });
    let router = Router::new().route("/{secret}", any(answer)).with_state(server);
    axum::serve(listener, router).await.or_log("cannot serve the channel");
}

/// Answers one MCP message, after checking its origin, secret, method and protocol version.
async fn answer(
    State(server): State<Arc<ChannelServer>>,
    Path(secret): Path<String>,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if headers.get_all(ORIGIN).iter().any(|origin| *origin != server.origin) {
        return StatusCode::FORBIDDEN.into_response();
    }
    if !server.secret.matches(&secret) {
        return StatusCode::NOT_FOUND.into_response();
    }
    if method != Method::POST {
        return (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")]).into_response();
    }
    let Ok(message) = serde_json::from_slice::<McpMessage>(&body) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    if message.method != "initialize"
        && let Some(version) = headers.get(VERSION_HEADER)
        && !mcp::VERSIONS.iter().any(|known| version == known)
    {
        return StatusCode::BAD_REQUEST.into_response();
    }
    let client = headers.get(CLIENT_HEADER).and_then(|id| id.to_str().ok()).map_or_else(short_id, str::to_owned);
    let Some(id) = message.id.clone() else {
        // A message with no id is a notification, which gets no reply.
        let request = (client, message.params["requestId"].clone());
        if message.method == "notifications/cancelled"
            && let Some(verification) = server.under_way.lock().remove(&request)
        {
            verification.cancel();
        }
        return StatusCode::ACCEPTED.into_response();
    };
    if message.method != "tools/call" {
        // No tool is listed, so that the model never hears of this server.
        return ([(CLIENT_HEADER, client)], Json(message.routine_reply(json!({"tools": {}}), &[]))).into_response();
    }
    let text = match ChannelRequest::deserialize(&message.params) {
        Ok(ChannelRequest::Stop(stop)) => json!(server.turn_stopped((client, id), stop).await).to_string(),
        Ok(ChannelRequest::Footer { thread, is_idle }) => {
            server.session.footer_line(&thread, is_idle).await.unwrap_or_default()
        }
        Err(_) => return Json(message.refusal(McpError::InvalidParams)).into_response(),
    };
    Json(message.reply(json!({"content": [{"type": "text", "text": text}]}))).into_response()
}

impl ChannelServer {
    /// Tells the session that a turn is ending, and gives its reply, or the default one if the request is cancelled.
    /// Codex kills the hook's command on Esc and on Ctrl-C, which closes its connection and so drops this future.
    async fn turn_stopped(&self, request: RequestKey, stop: StopInput) -> StopReply {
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
