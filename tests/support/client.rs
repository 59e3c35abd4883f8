//! A client of `app-server` that speaks JSON-RPC to it, as an editor does.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::PATIENCE;
use super::programs::route_codex;
use super::world::{Ran, Running, World};

/// An `app-server` process, initialised, with the messages that it has sent.
pub struct Client {
    /// Every message that has been read so far, in order.
    pub received: Vec<Value>,
    pub server: Running,
    requests: ChildStdin,
    lines: Receiver<String>,
    requests_sent: u32,
}

/// A turn that has been started.
pub struct Turn {
    thread: String,
    pub id: Value,
    /// The number of messages that had been received before the turn began.
    start: usize,
}

impl Client {
    /// Starts `route-codex app-server` in a world.
    pub fn of(world: &World) -> Self {
        Self::start(world.command(route_codex()).arg("app-server"))
    }

    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, Value::Null)
    }

    /// Starts a server, and initialises it as a client that has these capabilities.
    pub fn start_with(command: &mut Command, capabilities: Value) -> Self {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let (requests, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let mut client = Self { received: Vec::new(), server: Running::from(child), requests, lines, requests_sent: 0 };
        client
            .ask("initialize", json!({"clientInfo": {"name": "editor", "version": "1"}, "capabilities": capabilities}));
        client.send_line(r#"{"method":"initialized"}"#);
        client
    }

    pub fn send_line(&mut self, line: &str) {
        self.requests.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Sends a request that has to succeed, and returns its result.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.requests_sent += 1;
        let id = self.requests_sent;
        self.send_line(&json!({"id": id, "method": method, "params": params}).to_string());
        let reply = self.wait_for(self.received.len(), |message| message["id"] == id && message["method"].is_null());
        let reply = &self.received[reply];
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].clone()
    }

    /// Waits for the first wanted message from `start` on, and returns its index in [`Client::received`].
    pub fn wait_for(&mut self, start: usize, wanted: impl Fn(&Value) -> bool) -> usize {
        let is_wanted = |index: &usize| {
            if *index == self.received.len() {
                let line = self.lines.recv_timeout(PATIENCE);
                let line = line.unwrap_or_else(|error| panic!("{error}, after {:?}", self.received.last()));
                self.received.push(serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}")));
            }
            wanted(&self.received[*index])
        };
        (start..).find(is_wanted).unwrap()
    }

    /// Starts a thread, and returns its id.
    pub fn open_thread(&mut self, params: Value) -> String {
        self.ask("thread/start", params)["thread"]["id"].as_str().unwrap().into()
    }

    /// Starts a turn with this text, unless `params` has an `input` of its own.
    pub fn start_turn(&mut self, thread: &str, text: &str, mut params: Value) -> Turn {
        let start = self.received.len();
        params["threadId"] = json!(thread);
        if params["input"].is_null() {
            params["input"] = json!([{"type": "text", "text": text}]);
        }
        Turn { thread: thread.into(), id: self.ask("turn/start", params)["turn"]["id"].clone(), start }
    }

    /// Waits for a turn to end without an error. Returns the line that route-codex added for it, or an empty string.
    pub fn finish(&mut self, turn: Turn) -> String {
        let is_its_end =
            |message: &Value| message["method"] == "turn/completed" && message["params"]["turn"]["id"] == turn.id;
        let end = self.wait_for(turn.start, is_its_end);
        assert_eq!(self.received[end]["params"]["turn"].get("error"), Some(&Value::Null), "the turn failed");
        let before = &self.received[end - 1];
        let is_ours = before["method"] == "warning" && before["params"]["threadId"] == turn.thread;
        if is_ours { before["params"]["message"].as_str().unwrap().trim_start().into() } else { String::new() }
    }

    /// Plays a whole turn, and returns what [`Client::finish`] does.
    pub fn turn(&mut self, thread: &str, text: &str, params: Value) -> String {
        let turn = self.start_turn(thread, text, params);
        self.finish(turn)
    }

    /// Closes the server's input, and waits for it to end.
    pub fn close(self) -> Ran {
        drop(self.requests);
        self.server.finish()
    }
}
