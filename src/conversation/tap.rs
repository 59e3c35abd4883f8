//! Reading a response as it passes, into the call's record.

use jiff::Timestamp;

use super::messages::{Ending, Fault};
use crate::codex::wire::errors::{ErrorKind, UpstreamError};
use crate::codex::wire::events::{EventKind, MODEL_HEADERS, Response, StreamEvent};
use crate::codex::wire::{items, quota};
use crate::ledger::records::CallRecord;
use crate::terms::{CallStatus, Usage};

pub struct Tap {
    record: CallRecord,
    sent: Timestamp,
    progress: TapProgress,
}

#[derive(Clone, Copy, PartialEq)]
enum TapProgress {
    NoOutput,
    Generating,
    /// The last item was a message or a tool call, after which a response usually ends.
    Finishing,
}

impl Tap {
    pub fn new(mut record: CallRecord, now: Timestamp) -> Self {
        record.routing_ms = milliseconds(record.started_at, now);
        Self { record, sent: now, progress: TapProgress::NoOutput }
    }

    pub fn is_finishing(&self) -> bool {
        self.progress == TapProgress::Finishing
    }

    /// Takes in a response's headers, whose names are in lower case.
    pub fn saw_headers(&mut self, headers: &[(&str, &str)]) {
        let header = |wanted| headers.iter().find(|(name, _)| *name == wanted);
        self.record.reported_model = MODEL_HEADERS.into_iter().find_map(header).map(|(_, model)| (*model).into());
        self.record.quota = quota::from_headers(headers);
    }

    /// Gives the call's ending, if this event is its last.
    pub fn observe(&mut self, event: &StreamEvent<'_>, now: Timestamp) -> Option<Ending> {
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
                return Some(Ending {
                    fault: Some(self.fault(error)),
                    ..self.responded(response, CallStatus::Failed, now)
                });
            }
            EventKind::Failed(response, error) => {
                self.record.usage = response.usage;
                return Some(self.failed(error, now));
            }
            EventKind::Other => {}
        }
        None
    }

    fn responded(&mut self, response: &Response, status: CallStatus, now: Timestamp) -> Ending {
        let record = &mut self.record;
        record.usage = response.usage;
        record.reported_model = record.reported_model.take().or(response.model.clone());
        record.reported_effort = response.effort.clone();
        record.service_tier = response.service_tier.clone().or(record.service_tier.take());
        record.dropped_reasoning.clone_from(&response.dropped_reasoning);
        self.ended(status, now)
    }

    pub fn failed(&mut self, error: &UpstreamError, now: Timestamp) -> Ending {
        self.record.http_status = error.status;
        self.record.failed_on_content = error.kind.is_the_works_own();
        let fault = self.fault(error);
        let ending = match error.kind {
            ErrorKind::Unreachable => self.unsent(now),
            _ if error.is_refusal() && !fault.after_output => self.ended(CallStatus::Refused, now),
            _ => self.ended(CallStatus::Failed, now),
        };
        Ending { fault: Some(fault), ..ending }
    }

    fn fault(&self, error: &UpstreamError) -> Fault {
        Fault { error: *error, after_output: self.progress != TapProgress::NoOutput }
    }

    /// The request never left, so it is known to have cost nothing.
    pub fn unsent(&mut self, now: Timestamp) -> Ending {
        self.record.usage = Usage::NOTHING;
        self.ended(CallStatus::Failed, now)
    }

    pub fn ended(&self, status: CallStatus, now: Timestamp) -> Ending {
        let record = CallRecord { status, duration_ms: milliseconds(self.sent, now), ..self.record.clone() };
        Ending { record, fault: None }
    }
}

fn milliseconds(from: Timestamp, to: Timestamp) -> u64 {
    u64::try_from(to.duration_since(from).as_millis()).unwrap_or(0)
}
