//! What one upstream socket already holds, and so what a call on it still has to send.

use crate::codex::wire::items::RawItem;
use crate::codex::wire::request::Request;
use crate::proxy::rewrite;
use crate::routing::edit::{Edit, Slot};

#[derive(Default)]
pub struct Chain {
    /// Absent until a response has completed, and again once the next is asked for.
    response_id: Option<String>,
    /// The digests of every item up to there, in and out.
    held: Vec<u64>,
}

impl Chain {
    /// The frame for a call with this whole input, or `None` if Codex's own frame is the right one.
    pub fn frame(&mut self, request: &Request<'_>, input: &[RawItem<'_>], edit: Option<&Edit>) -> Option<String> {
        let slots = edit.map_or_else(|| (0..input.len()).map(Slot::Input).collect(), |edit| edit.arrange(input.len()));
        let digest = |slot: &Slot<'_>| match slot {
            Slot::Input(index) => input[*index].digest,
            Slot::Update(_) | Slot::Handover(_) | Slot::Instruction => {
                RawItem::new(&rewrite::item(*slot, input)).digest
            }
        };
        let wanted: Vec<u64> = slots.iter().map(digest).collect();
        let mut previous = self.response_id.take();
        if !wanted.starts_with(&self.held) {
            previous = None;
        }
        let news = &slots[previous.as_ref().map_or(0, |_| self.held.len())..];
        self.held = wanted;
        if edit.is_none() && previous == request.previous_response_id && news.len() == request.input.len() {
            return None;
        }
        let mut body = edit.map_or_else(|| request.body.clone(), |edit| rewrite::envelope(request, edit));
        body.set_raw("input", rewrite::list(news, input));
        match previous {
            Some(id) => body.set_text("previous_response_id", &id),
            None => body.remove("previous_response_id"),
        }
        Some(body.to_json())
    }

    pub fn push(&mut self, output: RawItem<'_>) {
        self.held.push(output.digest);
    }

    pub fn complete(&mut self, response_id: Option<String>) {
        self.response_id = response_id;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::proxy::websocket::history::InputHistory;
    use crate::terms::{Effort, Pair};

    /// An upstream socket, which remembers its last response and nothing else.
    #[derive(Default)]
    struct Upstream {
        chain: Chain,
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
            for (call, (lane, inputs, outputs, compacts)) in calls.into_iter().enumerate() {
                if compacts {
                    (whole, previous) = (Vec::new(), None);
                    upstreams.iter_mut().for_each(|upstream| *upstream = Upstream::default());
                }
                let news: Vec<Value> = (0..inputs).map(|n| json!({"in": [call, n]})).collect();
                whole.extend(news.clone());
                let sent = json!({"model": "host", "input": news, "previous_response_id": previous}).to_string();
                let request = Request::parse(&sent, None).unwrap();
                prop_assert!(history.take_in(&request));

                let pair = Pair::new(format!("model-{lane}"), Effort::Low);
                let edit = Edit { pair, top_level_effort: Effort::Low, drop_service_tier: false, handover: None, instruction: None, omitted: vec![], updates: vec![] };
                let upstream = &mut upstreams[lane];
                let frame = upstream.chain.frame(&request, &history.input(), Some(&edit).filter(|_| lane > 0));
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
        assert!(history.take_in(&request));
        assert!(!history.take_in(&request));
    }
}
