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
use super::records::{self, JudgeCase};
use super::signal::Signal;
use super::{array, serve};

pub const API_KEY: &str = "made-up-openai-key";

/// A model call, as the upstream received it.
#[derive(Clone, Debug)]
pub struct Seen {
    pub uri: String,
    /// The request's headers. For a call on a WebSocket, they are the handshake's.
    pub headers: HeaderMap,
    /// The body or the frame, byte for byte.
    pub raw: Vec<u8>,
    pub body: Value,
    /// The whole input: that of any previous response on the socket, then its output, then [`Seen::sent_input`].
    pub input: Vec<Value>,
    /// The number of the WebSocket that the call came on, counted from 1, or `None` over HTTP.
    pub socket: Option<usize>,
}

impl Seen {
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// `MODEL/EFFORT`, with the effort that is in force: that of the last update in the input, if there is one.
    pub fn pair(&self) -> String {
        let setting = self.items("configuration_update").next_back().unwrap_or(&self.body);
        format!("{}/{}", self.model(), setting["reasoning"]["effort"].as_str().unwrap_or_default())
    }

    /// The items of the input that have this type.
    pub fn items(&self, kind: &str) -> impl DoubleEndedIterator<Item = &Value> {
        self.input.iter().filter(move |item| item["type"] == kind)
    }

    /// Whether the input has an item of this type.
    pub fn has_item(&self, kind: &str) -> bool {
        self.items(kind).next().is_some()
    }

    /// The items that were really sent. On a WebSocket they may be only what follows the previous response.
    pub fn sent_input(&self) -> &[Value] {
        array(&self.body["input"])
    }

    /// Whether the call goes on from an earlier response on its WebSocket.
    pub fn is_chained(&self) -> bool {
        self.body["previous_response_id"].is_string()
    }

    /// The effort in the request's own `reasoning` field, which an update in the input may override.
    pub fn top_level_effort(&self) -> &str {
        self.body["reasoning"]["effort"].as_str().unwrap()
    }

    pub fn service_tier(&self) -> Option<&str> {
        self.body["service_tier"].as_str()
    }

    /// Whether the input has reasoning that another model wrote. The stand-in signs its reasoning with the model's
    /// name.
    pub fn has_foreign_reasoning(&self) -> bool {
        self.items("reasoning").any(|item| !item["encrypted_content"].as_str().unwrap().starts_with(self.model()))
    }

    /// A header's value, or an empty string if it was not sent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// What Codex says about the call's thread and turn.
    pub fn metadata(&self) -> Value {
        serde_json::from_str(self.body["client_metadata"]["x-codex-turn-metadata"].as_str().unwrap_or("{}")).unwrap()
    }

    pub fn thread_id(&self) -> String {
        self.metadata()["thread_id"].as_str().unwrap().into()
    }

    /// Whether Codex names this as the source of the call's thread, such as `user` or `thread_title`.
    pub fn is_from(&self, thread_source: &str) -> bool {
        self.metadata()["thread_source"] == thread_source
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

    /// Whether this is a call of the user's own turn, and not of a sub-agent, the judge or Codex's housekeeping.
    pub fn is_turn(&self) -> bool {
        let metadata = self.metadata();
        let is_users = matches!(metadata["thread_source"].as_str(), None | Some("user" | "a_program"));
        metadata["request_kind"] == "turn" && is_users && !self.is_judge()
    }

    /// Whether this text is anywhere in the input. The input is searched as JSON, so quotes and line breaks are
    /// escaped.
    pub fn mentions(&self, text: &str) -> bool {
        json!(self.input).to_string().contains(text)
    }

    pub fn last_user_text(&self) -> &str {
        let message = self.input.iter().rfind(|item| item["role"] == "user").unwrap();
        array(&message["content"]).last().unwrap()["text"].as_str().unwrap()
    }

    /// The case that a call to the judge carries.
    #[track_caller]
    pub fn case(&self) -> JudgeCase {
        records::parse(self.last_user_text())
    }
}

/// Answers the calls that it cares about, and leaves the others to the next rule or to the script.
type Rule = Box<dyn FnMut(&Seen) -> Option<Reply> + Send>;

/// What the stand-in has received, and the settings by which a test changes how it behaves.
#[derive(Default)]
pub struct State {
    pub calls: Vec<Seen>,
    /// The reason for each request that the real upstream would have refused.
    pub violations: Vec<String>,
    /// The URI, headers and body of each request that was not a model call.
    pub other_requests: Vec<(String, HeaderMap, Vec<u8>)>,
    /// The bearer tokens that are not answered with 401.
    pub accepted_tokens: Vec<String>,
    pub has_websocket: bool,
    /// The number of WebSockets after which a handshake is answered with 429.
    pub most_sockets: Option<usize>,
    /// The largest WebSocket message, in bytes. A larger one is answered with close code 1009, and counted.
    pub message_limit: Option<usize>,
    pub oversized_messages: usize,
    /// The headers to send with every response and handshake.
    pub headers: Vec<(&'static str, String)>,
    /// The model that every handshake but the first names as the one that serves.
    pub later_sockets_served_by: Option<&'static str>,
    /// Where the workspace of a ChatGPT account lives, and its residency.
    pub workspace: Option<(String, &'static str)>,
    /// What `/models` answers. If it is `None`, Codex keeps the catalog that it ships.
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

impl State {
    /// The reply to a call that no rule answers.
    fn scripted_reply(&mut self, seen: &Seen) -> Reply {
        if seen.is_prewarm() {
            items([])
        } else if seen.is_judge() {
            self.judgements.pop_front().unwrap_or_else(|| judgement("met", "none"))
        } else if seen.is_turn() {
            self.turns.pop_front().unwrap_or_else(|| say("Done."))
        } else if seen.has_item("compaction_trigger") {
            items([json!({"type": "compaction", "encrypted_content": "summary"})])
        } else {
            say(r#"{"title":"A task"}"#)
        }
    }
}

/// A running stand-in for OpenAI. A test scripts its replies, and afterwards reads the calls that it received.
#[derive(Clone)]
pub struct OpenAi {
    pub address: SocketAddr,
    pub state: Arc<Mutex<State>>,
    /// A signal that is raised when a client leaves in the middle of a response.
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

    /// Serves the same stand-in on one more port, and so under another origin.
    pub fn listen_again(&self) -> SocketAddr {
        serve(axum::Router::new().fallback(server::handle).with_state(self.clone()))
    }

    /// Queues the answers to the next calls of the user's turns. When they run out, the answer is "Done."
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().turns.extend(replies);
    }

    /// Queues the judge's answers. When they run out, the judge finds the request met.
    pub fn judge(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().judgements.extend(replies);
    }

    /// Answers any call for which the rule has a reply, ahead of the script.
    pub fn when(&self, rule: impl FnMut(&Seen) -> Option<Reply> + Send + 'static) {
        self.state.lock().rules.push(Box::new(rule));
    }

    /// The calls received so far that fit a condition, in order.
    pub fn calls(&self, wanted: impl Fn(&Seen) -> bool) -> Vec<Seen> {
        self.state.lock().calls.iter().filter(|call| wanted(call)).cloned().collect()
    }

    /// The calls of the user's own turns, in order.
    pub fn turns(&self) -> Vec<Seen> {
        self.calls(Seen::is_turn)
    }

    /// The pair of each call of the user's own turns, in order.
    pub fn pairs(&self) -> Vec<String> {
        self.turns().iter().map(Seen::pair).collect()
    }

    /// The case that the judge was last shown.
    #[track_caller]
    pub fn last_case(&self) -> JudgeCase {
        self.calls(Seen::is_judge).last().expect("the judge was not called").case()
    }

    /// The reply to a call, with ids and usage filled in.
    fn answer(&self, seen: Seen) -> Reply {
        let state = &mut *self.state.lock();
        let refusal = rules::refusal(&seen).map(|(code, why)| {
            state.violations.push(why.clone());
            error(400, code, &why)
        });
        let by_rule = refusal.or_else(|| state.rules.iter_mut().find_map(|rule| rule(&seen)));
        let reply = by_rule.unwrap_or_else(|| state.scripted_reply(&seen));
        state.responses += 1;
        let reply = reply.for_call(&seen, state.responses, rules::usage(&seen, &mut state.caches));
        state.calls.push(seen);
        reply
    }
}
