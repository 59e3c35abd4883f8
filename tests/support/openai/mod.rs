//! A stand-in for the Responses API that refuses what the real one is known to refuse.

mod reply;
mod rules;
mod server;

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;

use axum::http::HeaderMap;
use parking_lot::Mutex;
use serde_json::{Value, json};

pub use self::reply::*;
use super::signal::Signal;
use super::{each, serve};

pub const API_KEY: &str = "made-up-openai-key";

/// A model call, as the upstream received it.
#[derive(Clone, Debug)]
pub struct Seen {
    pub uri: String,
    /// On a WebSocket, the handshake's.
    pub headers: HeaderMap,
    pub raw: Vec<u8>,
    pub body: Value,
    /// With the previous response resolved.
    pub input: Vec<Value>,
    /// The number of the WebSocket that it came on.
    pub socket: Option<usize>,
}

impl Seen {
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// With the effort that is in force.
    pub fn pair(&self) -> String {
        let setting = self.items("configuration_update").next_back().unwrap_or(&self.body);
        format!("{}/{}", self.model(), setting["reasoning"]["effort"].as_str().unwrap_or_default())
    }

    pub fn items(&self, kind: &str) -> impl DoubleEndedIterator<Item = &Value> {
        self.input.iter().filter(move |item| item["type"] == kind)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn metadata(&self) -> Value {
        serde_json::from_str(self.body["client_metadata"]["x-codex-turn-metadata"].as_str().unwrap_or("{}")).unwrap()
    }

    pub fn is_prewarm(&self) -> bool {
        self.body["generate"] == false
    }

    pub fn is_judge(&self) -> bool {
        !self.is_prewarm() && self.body["text"]["format"]["schema"]["properties"]["conditions"].is_object()
    }

    pub fn is_compaction(&self) -> bool {
        self.metadata()["request_kind"] == "compaction"
    }

    /// A call of the user's own turn.
    pub fn is_turn(&self) -> bool {
        let metadata = self.metadata();
        let is_users = matches!(metadata["thread_source"].as_str(), None | Some("user" | "a_program"));
        metadata["request_kind"] == "turn" && is_users && !self.is_judge()
    }

    pub fn mentions(&self, text: &str) -> bool {
        json!(self.input).to_string().contains(text)
    }

    pub fn last_user_text(&self) -> &str {
        let message = self.input.iter().rfind(|item| item["role"] == "user").unwrap();
        each(&message["content"]).next_back().unwrap()["text"].as_str().unwrap()
    }
}

type Rule = Box<dyn FnMut(&Seen) -> Option<Reply> + Send>;

#[derive(Default)]
pub struct State {
    pub calls: Vec<Seen>,
    /// What a strict upstream would have refused.
    pub violations: Vec<String>,
    /// Requests to any other path.
    pub other_requests: Vec<(String, HeaderMap, Vec<u8>)>,
    pub accepted_tokens: Vec<String>,
    pub has_websocket: bool,
    /// Past this many, a handshake is answered with 429.
    pub most_sockets: Option<usize>,
    /// A larger WebSocket message is answered with close code 1009, and counted.
    pub message_limit: Option<usize>,
    pub oversized_messages: usize,
    /// Sent with every response and handshake.
    pub headers: Vec<(&'static str, String)>,
    /// Where the workspace of a ChatGPT account lives, and its residency.
    pub workspace: Option<(String, &'static str)>,
    /// What `/models` answers. With none, Codex keeps the catalog that it ships.
    pub catalog: Option<Value>,
    /// What a refresh of a ChatGPT login yields.
    pub refreshed_token: String,
    turns: VecDeque<Reply>,
    judgements: VecDeque<Reply>,
    rules: Vec<Rule>,
    /// The input last seen by each prompt cache.
    caches: HashMap<String, Vec<Value>>,
    sockets: usize,
    responses: usize,
}

#[derive(Clone)]
pub struct OpenAi {
    pub address: SocketAddr,
    pub state: Arc<Mutex<State>>,
    /// Raised when a client leaves in the middle of a response.
    pub hung_up: Signal,
}

impl OpenAi {
    pub fn start() -> Self {
        let state = State { accepted_tokens: vec![API_KEY.into()], has_websocket: true, ..State::default() };
        let mut openai = Self {
            address: ([127, 0, 0, 1], 0).into(),
            state: Arc::new(Mutex::new(state)),
            hung_up: Signal::default(),
        };
        openai.address = openai.listen_again();
        openai
    }

    /// The same stand-in, under another origin.
    pub fn listen_again(&self) -> SocketAddr {
        serve(axum::Router::new().fallback(server::handle).with_state(self.clone()))
    }

    /// The answers to the next calls of the user's turns. When they run out, the answer is "Done."
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().turns.extend(replies);
    }

    /// The answers to the judge. When they run out, it finds the request met.
    pub fn judge(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().judgements.extend(replies);
    }

    /// Answers any call for which the rule has a reply, ahead of the script.
    pub fn when(&self, rule: impl FnMut(&Seen) -> Option<Reply> + Send + 'static) {
        self.state.lock().rules.push(Box::new(rule));
    }

    pub fn calls(&self, wanted: impl Fn(&Seen) -> bool) -> Vec<Seen> {
        self.state.lock().calls.iter().filter(|call| wanted(call)).cloned().collect()
    }

    pub fn turns(&self) -> Vec<Seen> {
        self.calls(Seen::is_turn)
    }

    pub fn pairs(&self) -> Vec<String> {
        self.turns().iter().map(Seen::pair).collect()
    }

    /// The reply to a call, with ids and usage filled in.
    fn answer(&self, seen: Seen) -> Reply {
        let state = &mut *self.state.lock();
        let refusal = rules::refusal(&seen).map(|(code, why)| {
            state.violations.push(why.clone());
            error(400, code, &why)
        });
        let reply =
            refusal.or_else(|| state.rules.iter_mut().find_map(|rule| rule(&seen))).unwrap_or_else(|| match () {
                () if seen.is_prewarm() => items([]),
                () if seen.is_judge() => state.judgements.pop_front().unwrap_or_else(|| judgement("met", "none")),
                () if seen.is_turn() => state.turns.pop_front().unwrap_or_else(|| say("Done.")),
                () if seen.items("compaction_trigger").next().is_some() => {
                    items([json!({"type": "compaction", "encrypted_content": "summary"})])
                }
                () => say(r#"{"title":"A task"}"#),
            });
        state.responses += 1;
        let reply = reply.for_call(&seen, state.responses, rules::usage(&seen, &mut state.caches));
        state.calls.push(seen);
        reply
    }
}
