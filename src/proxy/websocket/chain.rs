//! Tracks a thread's whole input and how much of it each upstream socket holds, to find what a call still has to send.

use crate::codex::wire::items::RawItem;
use crate::codex::wire::request::Request;
use crate::proxy::rewrite;
use crate::routing::edit::{Edit, Slot};

/// A thread's whole input, rebuilt from the increments that Codex sends and the output that it is sent.
#[derive(Default)]
pub struct InputHistory {
    /// The items of the thread's input, each as JSON with its digest.
    items: Vec<(Box<str>, u64)>,
    /// The id of the response that the history ends with. It is absent during a call, and after one that did not
    /// complete.
    last_response: Option<String>,
}

impl InputHistory {
    /// Adds a request's items, or starts again from them if it continues no response. Gives `false`, and adds nothing,
    /// if it continues a response that the history does not end with.
    pub fn add_request(&mut self, request: &Request<'_>) -> bool {
        let last_response = self.last_response.take();
        if request.previous_response_id.is_none() {
            self.items.clear();
        } else if request.previous_response_id != last_response {
            return false;
        }
        for item in &request.input {
            self.push(*item);
        }
        true
    }

    pub fn push(&mut self, item: RawItem<'_>) {
        self.items.push((item.json.into(), item.digest));
    }

    /// Notes that a response has completed, so that the next request may continue it.
    pub fn complete(&mut self, response_id: Option<String>) {
        self.last_response = response_id;
    }

    pub fn input(&self) -> Vec<RawItem<'_>> {
        self.items.iter().map(|(json, digest)| RawItem { json, digest: *digest }).collect()
    }
}

/// What one upstream socket remembers: its last response, and the items that led up to it.
#[derive(Default)]
pub struct ResponseChain {
    /// The id of the socket's last response. It is absent until a response has completed, and again once the next is
    /// asked for.
    response_id: Option<String>,
    /// The digests of every item that the socket holds, input and output.
    held: Vec<u64>,
}

impl ResponseChain {
    /// Builds the frame for a call with this whole input, and counts it as sent. The frame continues the last response
    /// if the edited input begins with what the socket holds, and otherwise holds everything. Gives `None` if Codex's
    /// own frame is the right one.
    pub fn frame(&mut self, request: &Request<'_>, input: &[RawItem<'_>], edit: Option<&Edit>) -> Option<String> {
        let slots = edit.map_or_else(|| (0..input.len()).map(Slot::Input).collect(), |edit| edit.arrange(input.len()));
        let digest = |slot: &Slot<'_>| match slot {
            Slot::Input(index) => input[*index].digest,
            Slot::Update(_) | Slot::Handover(_) | Slot::Instruction => {
                RawItem::new(&rewrite::item(*slot, input)).digest
            }
        };
        let wanted: Vec<u64> = slots.iter().map(digest).collect();
        let can_continue = wanted.starts_with(&self.held);
        let last_response = self.response_id.take();
        let previous = if can_continue { last_response } else { None };
        let already_held = if previous.is_some() { self.held.len() } else { 0 };
        let new_items = &slots[already_held..];
        self.held = wanted;
        if edit.is_none() && previous == request.previous_response_id && new_items.len() == request.input.len() {
            return None;
        }
        let mut body = edit.map_or_else(|| request.body.clone(), |edit| rewrite::body_except_input(request, edit));
        body.set_raw("input", rewrite::input_array(new_items, input));
        match previous {
            Some(id) => body.set_text("previous_response_id", &id),
            None => body.remove("previous_response_id"),
        }
        Some(body.to_json())
    }

    /// Notes an item of output, which the socket now holds too.
    pub fn push(&mut self, output: RawItem<'_>) {
        self.held.push(output.digest);
    }

    /// Notes that a response has completed, so that the next frame may continue it.
    pub fn complete(&mut self, response_id: Option<String>) {
        self.response_id = response_id;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::terms::{Effort, Pair};

    /// An upstream socket, which remembers its last response and nothing else.
    #[derive(Default)]
    struct Upstream {
        chain: ResponseChain,
        last: Option<(String, Vec<Value>)>,
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_socket_resolves_the_whole_input_and_is_sent_nothing_twice(
            calls in prop::collection::vec((0..3usize, 1..3usize, 0..3usize, prop::bool::weighted(0.15)), 1..20),
        ) {
            let (mut history, mut upstreams) = (InputHistory::default(), <[Upstream; 3]>::default());
            let (mut whole, mut previous) = (Vec::<Value>::new(), None::<String>);
            for (call, (socket, inputs, outputs, compacts)) in calls.into_iter().enumerate() {
                if compacts {
                    (whole, previous) = (Vec::new(), None);
                    upstreams.iter_mut().for_each(|upstream| *upstream = Upstream::default());
                }
                let new_items: Vec<Value> = (0..inputs).map(|n| json!({"in": [call, n]})).collect();
                whole.extend(new_items.clone());
                let sent = json!({"model": "host", "input": new_items, "previous_response_id": previous}).to_string();
                let request = Request::parse(&sent, None).unwrap();
                prop_assert!(history.add_request(&request));

                let pair = Pair::new(format!("model-{socket}"), Effort::Low);
                let edit = Edit { pair, top_level_effort: Effort::Low, drop_service_tier: false, handover: None, instruction: None, omitted: vec![], updates: vec![] };
                let upstream = &mut upstreams[socket];
                let frame = upstream.chain.frame(&request, &history.input(), (socket > 0).then_some(&edit));
                let frame: Value = serde_json::from_str(frame.as_ref().unwrap_or(&sent)).unwrap();
                let (parent, mut resolved) = upstream.last.take().map_or((Value::Null, vec![]), |(id, items)| (json!(id), items));
                prop_assert_eq!(&frame["previous_response_id"], &parent);
                resolved.extend(frame["input"].as_array().unwrap().clone());
                prop_assert_eq!(&resolved, &whole);

                for output in (0..outputs).map(|n| json!({"out": [call, n]})) {
                    history.push(RawItem::new(&output.to_string()));
                    upstream.chain.push(RawItem::new(&output.to_string()));
                    whole.push(output);
                }
                previous = Some(format!("r{call}"));
                history.complete(previous.clone());
                upstream.chain.complete(previous.clone());
                upstream.last = previous.clone().map(|id| (id, whole.clone()));
            }
        }
    }

    #[test]
    fn a_history_does_not_continue_from_a_response_that_it_did_not_see_complete() {
        let mut history = InputHistory::default();
        history.complete(Some("r1".into()));
        let request = Request::parse(r#"{"model":"m","input":[],"previous_response_id":"r1"}"#, None).unwrap();
        assert!(history.add_request(&request));
        assert!(!history.add_request(&request));
    }
}
