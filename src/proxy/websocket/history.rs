//! A thread's whole input, rebuilt from the increments that Codex sends and the output that it is sent.

use crate::codex::wire::items::RawItem;
use crate::codex::wire::request::Request;

#[derive(Default)]
pub struct InputHistory {
    items: Vec<(Box<str>, u64)>,
    /// The response that the history ends with. Absent during a call, and after one that did not complete.
    last_response: Option<String>,
}

impl InputHistory {
    /// False if the request continues from something that we cannot vouch for.
    pub fn take_in(&mut self, request: &Request<'_>) -> bool {
        let last_response = self.last_response.take();
        if request.previous_response_id.is_none() {
            self.items.clear();
        } else if request.previous_response_id != last_response {
            return false;
        }
        request.input.iter().for_each(|item| self.push(*item));
        true
    }

    pub fn push(&mut self, item: RawItem<'_>) {
        self.items.push((item.json.into(), item.digest));
    }

    pub fn complete(&mut self, response_id: Option<String>) {
        self.last_response = response_id;
    }

    pub fn input(&self) -> Vec<RawItem<'_>> {
        self.items.iter().map(|(json, digest)| RawItem { json, digest: *digest }).collect()
    }
}
