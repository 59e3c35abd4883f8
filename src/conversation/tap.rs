//! Completing a call's record: reading the response into it as that passes, and then pricing it.

use jiff::Timestamp;

use super::messages::{CallEnding, CallFault};
use crate::codex::wire::errors::{ErrorKind, UpstreamError};
use crate::codex::wire::events::{EventKind, MODEL_HEADERS, Response, StreamEvent};
use crate::codex::wire::{items, quota};
use crate::ledger::records::CallRecord;
use crate::terms::prices::Prices;
use crate::terms::{CallKind, CallStatus, SignIn, Usage};

/// Watches one response go by, and fills in the call's record from it. The session holds one for each sending.
pub struct ResponseTap {
    record: CallRecord,
    /// When the request left.
    sent: Timestamp,
    progress: TapProgress,
}

/// How far the response has come.
#[derive(Clone, Copy, PartialEq)]
enum TapProgress {
    NoOutput,
    Generating,
    /// The last item was a message or a tool call, after which a response usually ends.
    Finishing,
}

impl ResponseTap {
    /// Begins to watch, as the request leaves. The time since the call arrived is recorded as spent on routing.
    pub fn new(mut record: CallRecord, now: Timestamp) -> Self {
        record.routing_ms = milliseconds(record.started_at, now);
        Self { record, sent: now, progress: TapProgress::NoOutput }
    }

    /// Whether the response is probably about to end, so that its usage is worth a short wait.
    pub fn is_finishing(&self) -> bool {
        self.progress == TapProgress::Finishing
    }

    /// Takes in a response's headers, whose names are in lower case.
    pub fn saw_headers(&mut self, headers: &[(&str, &str)]) {
        let header = |wanted| headers.iter().find(|(name, _)| *name == wanted);
        self.record.reported_model = MODEL_HEADERS.into_iter().find_map(header).map(|(_, model)| (*model).into());
        self.record.quota = quota::from_headers(headers);
    }

    /// Takes in one event of the response, and gives the call's ending if that event is the last.
    pub fn observe(&mut self, event: &StreamEvent<'_>, now: Timestamp) -> Option<CallEnding> {
        self.record.first_event_ms.get_or_insert(milliseconds(self.sent, now));
        if event.served_by.is_some() {
            self.record.reported_model.clone_from(&event.served_by);
        }
        self.record.quota.extend_from_slice(&event.quota);
        match &event.kind {
            EventKind::ItemAdded => self.progress = TapProgress::Generating,
            EventKind::Delta => {
                self.progress = TapProgress::Generating;
                self.record.deltas = self.record.deltas.saturating_add(1);
            }
            EventKind::ItemDone(json) if items::may_end_a_response(json) => self.progress = TapProgress::Finishing,
            EventKind::ItemDone(_) => self.progress = TapProgress::Generating,
            EventKind::Completed(response) => return Some(self.responded(response, CallStatus::Completed, now)),
            EventKind::Interrupted(response) => return Some(self.responded(response, CallStatus::Cancelled, now)),
            EventKind::Incomplete(response, error) => {
                self.record.failed_on_content = true;
                let fault = Some(self.fault(error));
                return Some(CallEnding { fault, ..self.responded(response, CallStatus::Failed, now) });
            }
            EventKind::Failed(response, error) => {
                self.record.usage = response.usage;
                return Some(self.failed(error, now));
            }
            EventKind::Other => {}
        }
        None
    }

    fn responded(&mut self, response: &Response, status: CallStatus, now: Timestamp) -> CallEnding {
        let record = &mut self.record;
        record.usage = response.usage;
        record.reported_model = record.reported_model.take().or(response.model.clone());
        record.reported_effort = response.effort.clone();
        record.service_tier = response.service_tier.clone().or(record.service_tier.take());
        record.dropped_reasoning.clone_from(&response.dropped_reasoning);
        self.ended(status, now)
    }

    /// The ending for a call that the upstream failed or refused.
    pub fn failed(&mut self, error: &UpstreamError, now: Timestamp) -> CallEnding {
        self.record.http_status = error.status;
        self.record.failed_on_content = error.kind.is_caused_by_content();
        let fault = self.fault(error);
        let ending = match error.kind {
            ErrorKind::Unreachable => self.unsent(now),
            _ if error.is_refusal() && !fault.after_output => self.ended(CallStatus::Refused, now),
            _ => self.ended(CallStatus::Failed, now),
        };
        CallEnding { fault: Some(fault), ..ending }
    }

    fn fault(&self, error: &UpstreamError) -> CallFault {
        CallFault { error: *error, after_output: self.progress != TapProgress::NoOutput }
    }

    /// The ending for a request that never left, and so is known to have cost nothing.
    pub fn unsent(&mut self, now: Timestamp) -> CallEnding {
        self.record.usage = Usage::NOTHING;
        self.ended(CallStatus::Failed, now)
    }

    /// The ending with this status, and with whatever has been seen so far.
    pub fn ended(&self, status: CallStatus, now: Timestamp) -> CallEnding {
        let record = CallRecord { status, duration_ms: milliseconds(self.sent, now), ..self.record.clone() };
        CallEnding { record, fault: None }
    }
}

/// The service tier that a call is charged at.
///
/// The API reports `default` when it could not serve a faster tier, and bills that. ChatGPT reports `default` for every
/// such call, and charges for the faster tier all the same.
pub fn billed_tier<'a>(asked: Option<&'a str>, reported: Option<&'a str>, sign_in: SignIn) -> Option<&'a str> {
    match (asked, reported, sign_in) {
        (Some("priority" | "fast" | "ultrafast"), Some("default" | "auto"), SignIn::Chatgpt) => asked,
        _ => reported.or(asked),
    }
}

/// A record with its cost filled in. A call that was refused costs nothing, and so does a prewarm that reports no
/// usage.
pub fn priced(mut call: CallRecord, prices: &Prices) -> CallRecord {
    if call.status == CallStatus::Refused || (call.kind == CallKind::Prewarm && call.usage.total().is_none()) {
        call.usage = Usage::NOTHING;
    }
    let served_by = call.rerouted_to().or(call.model.as_deref()).unwrap_or_default();
    call.cost_usd = prices.cost(served_by, call.service_tier.as_deref(), &call.usage);
    call
}

fn milliseconds(from: Timestamp, to: Timestamp) -> u64 {
    u64::try_from(to.duration_since(from).as_millis()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_chatgpts_word_on_a_faster_tier_is_not_taken() {
        for (asked, reported, sign_in, billed) in [
            (Some("priority"), Some("default"), SignIn::Chatgpt, Some("priority")),
            (Some("ultrafast"), Some("default"), SignIn::Chatgpt, Some("ultrafast")),
            (Some("priority"), Some("default"), SignIn::ApiKey, Some("default")),
            (Some("flex"), Some("default"), SignIn::Chatgpt, Some("default")),
            (Some("flex"), None, SignIn::ApiKey, Some("flex")),
            (None, Some("priority"), SignIn::ApiKey, Some("priority")),
            (None, Some("default"), SignIn::Chatgpt, Some("default")),
        ] {
            assert_eq!(billed_tier(asked, reported, sign_in), billed, "{asked:?} {reported:?} {sign_in}");
        }
    }
}
