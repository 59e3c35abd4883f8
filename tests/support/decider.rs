//! Starts the real decider service on a free port, and sends requests to it.

use std::io::{BufRead, BufReader};
use std::process::Child;

use serde_json::{Value, json};

use super::RUNTIME;
use super::bare_proxy::client;
use super::jev::JEV_KEY;
use super::programs::route_codex;
use super::world::World;

/// A running `route-codex decider serve`, which asks the world's stand-in for Jev. It is killed when dropped.
pub struct Decider {
    pub url: String,
    /// What the service printed before it began to serve.
    pub greeting: String,
    pub process: Child,
    pub client: reqwest::Client,
}

impl World {
    /// Starts the decider service with these further variables, and waits until it listens.
    pub fn decider(&self, variables: &[(&str, &str)]) -> Decider {
        self.write("openrouter-key", format!("\u{feff}{JEV_KEY}\r\n"));
        let mut command = self.command(route_codex());
        command.args(["decider", "serve"]).env("PORT", "0").env("OPENROUTER_API_KEY_FILE", self.path("openrouter-key"));
        let mut process = command.envs(variables.iter().copied()).spawn().unwrap();
        let (mut greeting, mut stderr) = (String::new(), BufReader::new(process.stderr.as_mut().unwrap()));
        while !greeting.contains("/v1/decisions") {
            assert!(stderr.read_line(&mut greeting).unwrap() > 0, "the decider did not start: {greeting}");
        }
        let port = greeting.rsplit(':').next().unwrap().split('/').next().unwrap();
        Decider { url: format!("http://127.0.0.1:{port}"), process, client: client(), greeting }
    }
}

impl Decider {
    /// A request for a decision, not yet sent.
    pub fn request(&self, body: impl ToString) -> reqwest::RequestBuilder {
        self.client.post(format!("{}/v1/decisions", self.url)).body(body.to_string())
    }

    /// Asks for a decision, and returns the status and the body.
    pub fn decide(&self, body: impl ToString) -> (u16, Value) {
        RUNTIME.block_on(reply(self.request(body)))
    }
}

impl Drop for Decider {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Sends a request, and returns the status and the body, which is null if it is not JSON.
pub async fn reply(request: reqwest::RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

/// A sound request for a decision, with a round for each of these texts.
pub fn decision_request(rounds: &[&str], assessment_from: Option<usize>) -> Value {
    let text = |text: &str| json!([{"kind": "text", "text": text}]);
    let tool = json!({"kind": "tool_activity", "tool": "shell", "status": "failed"});
    let round = |said: &&str| json!({"branch_id": "smart_saving_simple", "user": text(said), "status": "completed", "steps": [[tool]]});
    json!({
        "branches": {"smart_saving_simple": "Small edits", "smart_saving_complex": "Hard debugging"},
        "latest_user": text("It still fails."),
        "visible_conversation": rounds.iter().map(round).collect::<Vec<_>>(),
        "history_partial": false,
        "assessment_from": assessment_from,
    })
}
