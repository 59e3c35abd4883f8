//! A stand-in for Jev, on TypeSafe's route and on OpenRouter's two.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use futures_util::stream;
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::signal::Signal;
use super::{array, serve};

pub const JEV_KEY: &str = "made-up-jev-key";
/// The stand-in takes a request with these words, and no other, to ask for a change.
pub const NEEDS_A_CHANGE: &str = "please fix";
pub const OPENROUTER_KEY: &str = "sk-or-made-up";

/// A request, as the stand-in for Jev received it.
#[derive(Clone, Debug)]
pub struct Asked {
    pub body: Value,
    /// The options of the Choice question, in their order on the wire.
    pub options: Vec<String>,
    /// The client's end of the connection, which shows whether a connection was used again.
    pub peer: SocketAddr,
}

impl Asked {
    /// The version of Jev that was asked for.
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap()
    }

    /// The five fields that describe the task. The stand-in refuses a request that lacks any.
    pub fn state(&self) -> &Value {
        &self.body["state"]
    }

    /// The parts of the user's latest message.
    pub fn latest_user(&self) -> &Value {
        &self.state()["latest_user"]
    }

    /// [`Asked::latest_user`] as JSON text, to search in.
    pub fn request(&self) -> String {
        self.latest_user().to_string()
    }

    /// The rounds that Jev is shown, oldest first.
    pub fn conversation(&self) -> &Value {
        &self.state()["visible_conversation"]
    }

    pub fn rounds(&self) -> usize {
        array(self.conversation()).len()
    }

    /// The status of the tool with which a round begins, if there is such a round.
    pub fn tool_status(&self, round: usize) -> Option<&str> {
        self.conversation()[round]["steps"][0][0]["status"].as_str()
    }

    pub fn is_history_partial(&self) -> bool {
        self.state()["history_partial"].as_bool().unwrap()
    }

    /// The question that has this id, if it was put.
    pub fn question(&self, id: &str) -> Option<&Value> {
        self.body["questions"].get(id)
    }

    /// Whether this text is anywhere in the request, which is searched as JSON.
    pub fn mentions(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }
}

/// How the stand-in for Jev answers one request.
#[derive(Clone)]
pub enum Answer {
    /// Chooses the option whose name holds this text, or else the first, with this probability.
    Choose(String, f64),
    /// Sends a reply of Jev's own shape, with these top-level fields replaced.
    Overlaid(Value),
    /// Sends this status and this body.
    Raw(u16, String),
    /// Gives the answer after a delay.
    #[allow(dead_code, reason = "only the benchmark depends on time")]
    After(Duration, Box<Answer>),
    /// Gives the answer once the signal is raised.
    When(Signal, Box<Answer>),
    /// Sends a body of spaces, slowly and for ever.
    Trickle,
}

/// A confident choice of the option whose name holds this text.
pub fn choose(option: &str) -> Answer {
    Answer::Choose(option.into(), 0.9)
}

/// An answer that never comes.
pub fn hang() -> Answer {
    Answer::When(Signal::default(), Box::new(choose("")))
}

type Rule = Box<dyn Fn(&Asked) -> Answer + Send>;

/// A running stand-in for Jev. Until a test says otherwise, it chooses Luna.
#[derive(Clone)]
pub struct Jev {
    pub address: SocketAddr,
    /// A signal that is raised for each request that the stand-in accepts.
    pub was_asked: Signal,
    /// A signal that is raised for each `HEAD` request, by which route-codex opens its connection early.
    pub was_greeted: Signal,
    asked: Arc<Mutex<Vec<Asked>>>,
    rule: Arc<Mutex<Rule>>,
}

impl Jev {
    pub fn start() -> Self {
        let rule: Rule = Box::new(|_| choose("luna"));
        let (was_asked, was_greeted) = Default::default();
        let jev = Self {
            address: ([127, 0, 0, 1], 0).into(),
            was_asked,
            was_greeted,
            asked: Arc::default(),
            rule: Arc::new(Mutex::new(rule)),
        };
        let route = post(handle).head(async |State(jev): State<Self>| {
            jev.was_greeted.raise();
            StatusCode::METHOD_NOT_ALLOWED
        });
        let router = Router::new()
            .route("/v1/systemone", route.clone())
            .route("/api/v1/systemone", route.clone())
            .route("/api/alpha/decisions", route);
        Self { address: serve(router.with_state(jev.clone())), ..jev }
    }

    /// Answers each request from now on by this rule.
    pub fn answer(&self, rule: impl Fn(&Asked) -> Answer + Send + 'static) {
        *self.rule.lock() = Box::new(rule);
    }

    /// Gives this answer to each request from now on.
    pub fn always(&self, answer: Answer) {
        self.answer(move |_| answer.clone());
    }

    /// Chooses by how many rounds have gone before, and stays with the last choice.
    pub fn route(&self, choices: &[&str]) {
        let choices: Vec<Answer> = choices.iter().map(|choice| choose(choice)).collect();
        self.answer(move |asked| choices[asked.rounds().min(choices.len() - 1)].clone());
    }

    /// The requests accepted so far, in order.
    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().clone()
    }

    #[allow(dead_code, reason = "only the benchmark asks more than is worth keeping")]
    pub fn forget(&self) {
        self.asked.lock().clear();
    }
}

/// The shape that Jev requires of a request.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    model: String,
    state: IndexMap<String, Value>,
    questions: IndexMap<String, Question>,
}

/// Jev's three kinds of question. A `Noul` asks how likely a statement is to be true.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Question {
    Choice { criteria: IndexMap<String, String> },
    Score { criteria: [String; 3] },
    Noul { instructions: String },
}

async fn handle(
    State(jev): State<Jev>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let refuse =
        |status: StatusCode, message: String| (status, Json(json!({"detail": {"message": message}}))).into_response();
    if !headers.contains_key("user-agent") {
        return (StatusCode::FORBIDDEN, "error code: 1010").into_response();
    }
    let keys = [JEV_KEY, OPENROUTER_KEY].map(|key| format!("Bearer {key}"));
    if headers.get("authorization").is_none_or(|given| keys.iter().all(|key| given != key)) {
        return refuse(StatusCode::UNAUTHORIZED, "Wrong key".into());
    }
    let fields = ["branches", "latest_user", "visible_conversation", "history_partial", "assessment_from"];
    let Request { model, questions, .. } = match serde_json::from_slice::<Request>(&body) {
        Ok(request) if request.state.keys().eq(fields) && body.len() < 128_000 => request,
        _ => return refuse(StatusCode::UNPROCESSABLE_ENTITY, "Not the schema".into()),
    };
    let resolved = match (uri.path(), model.as_str()) {
        ("/v1/systemone", "jev-1.13.0" | "jev-1.14.0") => model.clone(),
        ("/v1/systemone", "jev-latest") => "jev-1.16.0".into(),
        ("/api/alpha/decisions" | "/api/v1/systemone", "typesafe/jev-1.13" | "typesafe/jev-1.14") => {
            format!("{model}-20261014")
        }
        ("/v1/systemone", _) => return refuse(StatusCode::BAD_REQUEST, format!("Unknown model: {model}")),
        _ => return refuse(StatusCode::BAD_REQUEST, format!("Model {model} does not exist")),
    };
    let options = questions.values().flat_map(|question| match question {
        Question::Choice { criteria } => criteria.keys().cloned().collect(),
        Question::Score { .. } | Question::Noul { .. } => Vec::new(),
    });
    let asked = Asked { body: serde_json::from_slice(&body).unwrap(), options: options.collect(), peer };
    let mut answer = (jev.rule.lock())(&asked);
    jev.asked.lock().push(asked.clone());
    jev.was_asked.raise();

    let reply = |wanted: &str, share: f64| {
        let choice = asked.options.iter().find(|option| option.contains(wanted)).unwrap_or(&asked.options[0]);
        let rest = ((1.0 - share) / (asked.options.len() - 1).max(1) as f64 * 100.0).round() / 100.0;
        let share = if asked.options.len() == 1 { 1.0 } else { share };
        let shares: IndexMap<_, _> =
            asked.options.iter().map(|option| (option, if option == choice { share } else { rest })).collect();
        let answers = questions.iter().map(|(id, question)| match question {
            Question::Choice { .. } => {
                (id, json!({"type": "choice", "choice": choice, "confidence": share, "probabilities": shares}))
            }
            Question::Noul { instructions } => {
                let is_so = instructions.contains("files") && asked.request().contains(NEEDS_A_CHANGE);
                (id, json!({"type": "noul", "noul": if is_so { 0.97 } else { 0.04 }}))
            }
            Question::Score { criteria } => (id, json!({"type": "score", "score": 1.46, "legend": criteria})),
        });
        json!({"model": resolved, "answers": answers.collect::<IndexMap<_, _>>(), "usage": {"input_tokens": 250 + body.len() / 4, "output_tokens": 40}})
    };
    loop {
        answer = match answer {
            Answer::Choose(wanted, share) => return Json(reply(&wanted, share)).into_response(),
            Answer::Overlaid(overlay) => {
                let mut reply = reply("", 0.9);
                reply.as_object_mut().unwrap().extend(overlay.as_object().unwrap().clone());
                return Json(reply).into_response();
            }
            Answer::Raw(status, body) => {
                return (StatusCode::from_u16(status).unwrap(), body).into_response();
            }
            Answer::Trickle => {
                let drip =
                    async |()| Some((std::io::Result::Ok(" "), tokio::time::sleep(Duration::from_millis(20)).await));
                return Body::from_stream(stream::unfold((), drip)).into_response();
            }
            Answer::After(delay, then) => {
                tokio::time::sleep(delay).await;
                *then
            }
            Answer::When(signal, then) => {
                signal.raised(1).await;
                *then
            }
        }
    }
}
