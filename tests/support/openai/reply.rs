//! The replies that a test can script for the stand-in, and short ways to build the usual ones.

use serde_json::{Value, json};

use super::super::signal::Signal;
use super::Seen;

/// The stand-in's answer to one call: an HTTP error, or a stream that it plays step by step.
#[derive(Clone, Default)]
pub struct Reply {
    /// The status and the error object that are sent in place of a stream.
    pub error: Option<(u16, Value)>,
    /// The headers that are sent with the error. On a WebSocket they are part of its frame.
    pub error_headers: Vec<(&'static str, &'static str)>,
    pub steps: Vec<Step>,
    /// Fields that replace or add to those of the completed response.
    pub response: serde_json::Map<String, Value>,
    /// The model that `openai-model` names. By default it is the one that was asked for.
    pub served_by: Option<String>,
    pub framing: Framing,
}

/// One thing that the stand-in does while it streams a [`Reply`].
#[derive(Clone)]
pub enum Step {
    /// Sends this event as it is.
    Event(Value),
    /// Sends this item of output, with its ids filled in.
    Item(Value),
    /// Tells the test that the stream has come this far.
    Raise(Signal),
    /// Holds the stream until the signal is raised, or the client leaves.
    Await(Signal),
    /// Ends the stream, or drops the socket, with no final event.
    Cut,
    /// Sends `response.completed`.
    Complete,
    /// Sends `response.incomplete`, with this reason.
    Incomplete(&'static str),
}

/// How events travel over HTTP.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Framing {
    #[default]
    Plain,
    Gzip,
    ByteByByte,
}

/// A reply that has these items of output, and completes.
pub fn items(output: impl IntoIterator<Item = Value>) -> Reply {
    Reply { steps: output.into_iter().map(Step::Item).chain([Step::Complete]).collect(), ..Reply::default() }
}

/// An item of output in which the assistant says this text.
pub fn message(text: &str) -> Value {
    json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
}

/// A reply that streams this text as the answer, and so ends the turn.
pub fn say(text: &str) -> Reply {
    let mut reply = items([message(text)]);
    reply.steps.splice(..0, begin_saying(text));
    reply
}

/// The events that open a message and stream its text, without finishing it.
pub fn begin_saying(text: &str) -> [Step; 2] {
    [
        Step::Event(json!({"type": "response.output_item.added", "item": message("")})),
        Step::Event(json!({"type": "response.output_text.delta", "delta": text})),
    ]
}

/// A reply with some reasoning, and then a code-mode script for Codex to run.
pub fn script(source: &str) -> Reply {
    items([
        json!({"type": "reasoning", "summary": []}),
        json!({"type": "custom_tool_call", "name": "exec", "input": source}),
    ])
}

/// A reply that has Codex run a shell command, outside a login shell.
pub fn run(command: &str) -> Reply {
    script(&format!("text(await tools.exec_command({{cmd: {}, login: false}}))", json!(command)))
}

/// A reply that has Codex apply a patch. `text` is what stands between the patch's first line and its last.
pub fn patch(text: &str) -> Reply {
    script(&format!("text(await tools.apply_patch({}))", json!(format!("*** Begin Patch\n{text}\n*** End Patch"))))
}

/// A reply in which the judge gives its one condition this status, and names this cause.
pub fn judgement(status: &str, cause: &str) -> Reply {
    say(&judgement_of(status, cause).to_string())
}

/// A reply in which the judge finds that the user asked for what the work did to the tests.
pub fn judged_as_asked_for() -> Reply {
    let mut judgement = judgement_of("met", "none");
    judgement["asked_for"] = true.into();
    say(&judgement.to_string())
}

fn judgement_of(status: &str, cause: &str) -> Value {
    let condition =
        json!({"condition": "The request is carried out", "status": status, "evidence": "Seen in the diff."});
    json!({"conditions": [condition], "cause": cause})
}

/// A reply that is an HTTP error.
pub fn error(status: u16, code: &str, message: &str) -> Reply {
    let body = json!({"type": "invalid_request_error", "code": code, "message": message});
    Reply { error: Some((status, body)), ..Reply::default() }
}

/// The event by which a stream that has begun fails with this code.
pub fn failure(code: &str) -> Step {
    Step::Event(json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}}))
}

/// A reply that begins an answer, raises `begun`, and never ends.
pub fn stall(begun: &Signal) -> Reply {
    let steps = begin_saying("Thinking aloud\n\n")
        .into_iter()
        .chain([Step::Raise(begun.clone()), Step::Await(Signal::default())]);
    Reply { steps: steps.collect(), ..Reply::default() }
}

impl Reply {
    /// Puts steps just before the response completes.
    pub fn before_completing(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        let end = self.steps.len() - 1;
        self.steps.splice(end..end, steps);
        self
    }

    /// Puts another item of output first.
    pub fn after(mut self, item: Value) -> Self {
        self.steps.insert(0, Step::Item(item));
        self
    }

    /// Sets a field of the completed response, such as `usage`.
    pub fn with(mut self, field: &str, value: Value) -> Self {
        self.response.insert(field.into(), value);
        self
    }

    /// Turns items and the completion into events.
    pub(super) fn for_call(mut self, seen: &Seen, number: usize, usage: Value) -> Self {
        let id = format!("resp_{number}");
        let served_by = self.served_by.get_or_insert_with(|| seen.model().into()).clone();
        let mut response = json!({"id": id, "model": served_by, "reasoning": seen.body["reasoning"], "usage": usage});
        response.as_object_mut().unwrap().extend(self.response.clone());
        for (index, step) in self.steps.iter_mut().enumerate() {
            match step {
                Step::Item(item) => {
                    let name = format!("{number}_{index}");
                    match item["type"].as_str().unwrap() {
                        "reasoning" if item.get("encrypted_content").is_none() => {
                            item["encrypted_content"] = json!(format!("{} {name}", seen.model()))
                        }
                        "custom_tool_call" | "function_call" => item["call_id"] = json!(format!("call_{name}")),
                        _ => {}
                    }
                    item["id"] = json!(format!("item_{name}"));
                    *step = Step::Event(json!({"type": "response.output_item.done", "item": item}));
                }
                Step::Complete => *step = Step::Event(json!({"type": "response.completed", "response": response})),
                Step::Incomplete(reason) => {
                    response["incomplete_details"] = json!({"reason": reason});
                    *step = Step::Event(json!({"type": "response.incomplete", "response": response}));
                }
                _ => {}
            }
        }
        let created =
            json!({"type": "response.created", "response": {"id": id, "headers": {"openai-model": served_by}}});
        self.steps.insert(0, Step::Event(created));
        self
    }
}
