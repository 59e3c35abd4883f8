//! The stand-in's two transports, and the few other routes that Codex needs.

use std::io::Write;

use axum::Json;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures_util::{SinkExt, StreamExt, stream};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};

use super::super::dead_address;
use super::{Framing, OpenAi, Reply, Seen, Step};

/// Answers any request to the stand-in: a model call over HTTP, a WebSocket handshake, or one to another route.
pub async fn handle(State(openai): State<OpenAi>, mut request: Request) -> Response {
    let upgrade = hyper::upgrade::on(&mut request);
    let (parts, body) = request.into_parts();
    let raw = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default().to_vec();
    let mut seen = Seen {
        uri: parts.uri.to_string(),
        headers: parts.headers,
        raw,
        body: Value::Null,
        input: Vec::new(),
        socket: None,
    };
    if !parts.uri.path().ends_with("/responses") {
        return other(&openai, parts.uri.path(), seen);
    }
    let (signed_in, has_websocket, is_out_of_sockets, mut headers) = {
        let state = openai.state.lock();
        let headers: HeaderMap =
            state.headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        (
            state.accepted_tokens.iter().any(|token| seen.header("authorization") == format!("Bearer {token}")),
            state.has_websocket,
            state.most_sockets == Some(state.sockets),
            headers,
        )
    };
    if !signed_in {
        return (
            StatusCode::UNAUTHORIZED,
            Json(json!({"error": {"code": "invalid_api_key", "message": "Incorrect key"}})),
        )
            .into_response();
    }
    if seen.headers.contains_key("upgrade") {
        if !has_websocket {
            return StatusCode::UPGRADE_REQUIRED.into_response();
        }
        if is_out_of_sockets {
            return StatusCode::TOO_MANY_REQUESTS.into_response();
        }
        // A socket is counted before its handshake is answered, so that the next handshake always finds it counted.
        let (number, later_sockets_served_by) = {
            let state = &mut *openai.state.lock();
            state.sockets += 1;
            (state.sockets, state.later_sockets_served_by)
        };
        if number > 1
            && let Some(model) = later_sockets_served_by
        {
            headers.insert("openai-model", model.parse().unwrap());
        }
        let accept = derive_accept_key(seen.header("sec-websocket-key").as_bytes());
        tokio::spawn(async move { converse(openai, upgrade.await.ok()?, seen, number).await });
        let upgrade = [("upgrade", "websocket"), ("connection", "Upgrade"), ("sec-websocket-accept", &accept)];
        return (StatusCode::SWITCHING_PROTOCOLS, headers, upgrade, ()).into_response();
    }
    let json = if seen.header("content-encoding") == "zstd" {
        zstd::decode_all(&seen.raw[..]).unwrap()
    } else {
        seen.raw.clone()
    };
    let Ok(body) = serde_json::from_slice::<Value>(&json) else {
        openai.state.lock().other_requests.push((seen.uri, seen.headers, seen.raw));
        return StatusCode::BAD_REQUEST.into_response();
    };
    seen.input = input_of(&body);
    seen.body = body;
    let reply = openai.answer(seen);
    if let Some((status, error)) = reply.error {
        return (
            StatusCode::from_u16(status).unwrap(),
            AppendHeaders(reply.error_headers),
            Json(json!({"error": error})),
        )
            .into_response();
    }
    headers.insert("openai-model", reply.served_by.as_ref().unwrap().parse().unwrap());
    if reply.framing == Framing::Gzip {
        headers.insert("content-encoding", "gzip".parse().unwrap());
    }
    let (sender, mut chunks) = mpsc::channel(1);
    tokio::spawn(stream_events(openai, reply, sender));
    let body = Body::from_stream(stream::poll_fn(move |context| chunks.poll_recv(context)).map(std::io::Result::Ok));
    (headers, [("content-type", "text/event-stream")], body).into_response()
}

/// Answers a request that is not a model call, and records it.
fn other(openai: &OpenAi, path: &str, seen: Seen) -> Response {
    let state = &mut *openai.state.lock();
    state.other_requests.push((seen.uri, seen.headers, seen.raw));
    let (origin, residency) =
        state.workspace.clone().unwrap_or((format!("https://{}", dead_address()), "NO_CONSTRAINT"));
    let token = &state.refreshed_token;
    Json(match path {
        "/backend-api/wham/accounts/check" => {
            json!({"accounts": [{"id": "account", "workspace_backend_origin": origin, "account_routing_override": residency}]})
        }
        "/oauth/token" => json!({"id_token": token, "access_token": token, "refresh_token": "next"}),
        "/v1/alpha/search" => json!({"output": "Nothing was found."}),
        _ if path.ends_with("/models") => state.catalog.clone().unwrap_or(json!({"models": []})),
        _ => return (StatusCode::NOT_FOUND, [("x-stand-in", "other")], "no such route").into_response(),
    })
    .into_response()
}

/// Plays a reply as server-sent events.
async fn stream_events(openai: OpenAi, reply: Reply, sender: mpsc::Sender<Vec<u8>>) {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    for step in reply.steps {
        match step {
            Step::Event(event) => {
                let mut bytes = format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()).into_bytes();
                if reply.framing == Framing::Gzip {
                    gzip.write_all(&bytes).and_then(|()| gzip.flush()).unwrap();
                    bytes = std::mem::take(gzip.get_mut());
                }
                for chunk in bytes.chunks(if reply.framing == Framing::ByteByByte { 1 } else { usize::MAX }) {
                    let _ = sender.send(chunk.to_vec()).await;
                }
            }
            Step::Raise(signal) => signal.raise(),
            Step::Await(signal) => tokio::select! {
                () = signal.raised(1) => {}
                () = sender.closed() => return openai.hung_up.raise(),
            },
            _ => return,
        }
    }
    if reply.framing == Framing::Gzip {
        let _ = sender.send(gzip.finish().unwrap()).await;
    }
}

/// The one response on a socket that the next call may go on from.
struct LatestResponse {
    id: Value,
    /// The model and the top-level effort, which the next call has to keep.
    made_with: (Value, Value),
    /// The response's input, and then its output.
    history: Vec<Value>,
}

/// Serves one WebSocket until it closes. Like the real one, it remembers its latest response and no other. `number`
/// counts the sockets from 1.
async fn converse(openai: OpenAi, upgraded: Upgraded, handshake: Seen, number: usize) -> Option<()> {
    let config = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
    let mut socket = WebSocketStream::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(config)).await;
    let settings = |body: &Value| (body["model"].clone(), body["reasoning"]["effort"].clone());
    let mut latest: Option<LatestResponse> = None;
    loop {
        let Message::Text(frame) = socket.next().await?.ok()? else { continue };
        if openai.state.lock().message_limit.is_some_and(|limit| frame.len() > limit) {
            openai.state.lock().oversized_messages += 1;
            return socket.close(Some(CloseFrame { code: 1009.into(), reason: "".into() })).await.ok();
        }
        let body: Value = serde_json::from_str(&frame).ok()?;
        if body["type"] != "response.create" {
            continue;
        }
        let mut input = match (&body["previous_response_id"], latest.take()) {
            (Value::Null, _) => Vec::new(),
            (id, Some(latest)) if *id == latest.id && latest.made_with == settings(&body) => latest.history,
            (id, _) => {
                openai
                    .state
                    .lock()
                    .violations
                    .push(format!("{id} is not this socket's latest response on {}", body["model"]));
                let error = json!({"type": "error", "status": 400, "error": {"code": "previous_response_not_found", "message": "Not found"}});
                socket.send(error.to_string().into()).await.ok()?;
                continue;
            }
        };
        input.extend(input_of(&body));
        let made_with = settings(&body);
        let reply = openai.answer(Seen {
            raw: frame.as_bytes().to_vec(),
            body,
            input: input.clone(),
            socket: Some(number),
            ..handshake.clone()
        });
        if let Some((status, error)) = reply.error {
            let headers = Value::from_iter(reply.error_headers);
            let frame = json!({"type": "error", "status": status, "error": error, "headers": headers});
            socket.send(frame.to_string().into()).await.ok()?;
            continue;
        }
        for step in reply.steps {
            match step {
                Step::Event(event) => {
                    match event["type"].as_str() {
                        Some("response.output_item.done") => input.push(event["item"].clone()),
                        Some("response.completed") => {
                            let id = event["response"]["id"].clone();
                            latest = Some(LatestResponse { id, made_with: made_with.clone(), history: input.clone() });
                        }
                        _ => {}
                    }
                    socket.send(event.to_string().into()).await.ok()?;
                }
                Step::Raise(signal) => signal.raise(),
                Step::Await(signal) => tokio::select! {
                    () = signal.raised(1) => {}
                    message = socket.next() => {
                        let Some(Ok(Message::Text(interrupt))) = message else {
                            openai.hung_up.raise();
                            return None;
                        };
                        let id = serde_json::from_str::<Value>(&interrupt).ok()?["response_id"].clone();
                        let ended = json!({"type": "response.incomplete", "response": {"id": id, "incomplete_details": {"reason": "interrupted"}}});
                        socket.send(ended.to_string().into()).await.ok()?;
                        latest = Some(LatestResponse { id, made_with: made_with.clone(), history: input.clone() });
                        break;
                    }
                },
                _ => return None,
            }
        }
    }
}

fn input_of(body: &Value) -> Vec<Value> {
    body["input"].as_array().cloned().unwrap_or_default()
}
