//! One call, from its decision to its record.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio_util::task::task_tracker::TaskTrackerToken;

use super::decide::Place;
use super::live::Live;
use super::{Session, panic_if_asked};
use crate::codex::events::{self, Event, EventKind, MODEL_HEADERS, Response, UpstreamError};
use crate::codex::items::{Item, RawItem};
use crate::protocol::RoundStatus;
use crate::routing::edit::{Edit, Original};
use crate::routing::gates::Route;
use crate::telemetry::records::CallRecord;
use crate::terms::{CallKind, CallStatus, Family, Pair, Reason, Source, Unverified, Usage};

/// Nothing tells us when an interrupted tool stopped, so it is given this long to do its writing.
const TOOL_GRACE: Duration = Duration::from_secs(3);

/// Records itself when it ends. If it is dropped first, it was cancelled.
pub struct Call {
    session: Arc<Session>,
    number: u32,
    record: CallRecord,
    /// Absent for a request that could not be read.
    place: Option<Place>,
    edit: Option<Edit>,
    sent: Instant,
    progress: Progress,
    /// What was to blame for the attempt before this one, if this one succeeds.
    suspect: Option<Suspect>,
    _unrecorded: TaskTrackerToken,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    NoOutput,
    Generating,
    /// The last item was a message or a tool call, after which a response usually ends.
    Finishing,
    Recorded,
}

enum Suspect {
    Pair(Pair),
    EffortUpdates,
}

impl Call {
    pub(super) fn unread(session: Arc<Session>, number: u32, record: CallRecord) -> Self {
        let _unrecorded = session.unrecorded.token();
        Self {
            session,
            number,
            record,
            place: None,
            edit: None,
            sent: Instant::now(),
            progress: Progress::NoOutput,
            suspect: None,
            _unrecorded,
        }
    }

    pub(super) fn decided(session: Arc<Session>, number: u32, record: CallRecord, place: Place, route: Route) -> Self {
        let mut call = Self::unread(session.clone(), number, record);
        let live = &mut *session.live.lock();
        let is_routed =
            route.source != Source::Bypass && !(route.source == Source::Mandate && route.pair == place.host);
        let edit = session.edit(live, &place, Some(&route.pair).filter(|_| is_routed));
        call.set_out(live, &place, route, edit);
        call.place = Some(place);
        call
    }

    fn set_out(&mut self, live: &mut Live, place: &Place, route: Route, edit: Option<Edit>) {
        let envelope = &place.envelope;
        let record = &mut self.record;
        (record.step, record.kind, record.thread) = (place.step, envelope.kind, envelope.thread.clone());
        (record.model, record.effort) = (Some(route.pair.model.clone()), route.pair.effort.clone());
        (record.source, record.reason, record.host) = (route.source, route.reason, Some(place.host.clone()));
        record.top_level_effort = edit.as_ref().map_or(&envelope.pair.effort, |edit| &edit.top_level_effort).clone();
        record.service_tier =
            envelope.service_tier.clone().filter(|_| !edit.as_ref().is_some_and(|edit| edit.drop_service_tier));
        tracing::info!(call = self.number, step = %place.step, pair = %route.pair, source = %route.source, reason = ?route.reason);
        self.edit = edit;

        let Some(id) = &place.thread else { return };
        if place.is_turn() {
            let thread = live.thread(id);
            record.switched = thread.current.as_ref().is_some_and(|current| *current != route.pair);
            record.tool_results = thread.transcript.answered_tool_calls() as u32;
            thread.unfinished = Some((route, place.step));
            self.session.await_verdict(live, place.task, Unverified::Unfinished);
        } else if let Some(task) = live.task(place.task).filter(|_| envelope.kind == CallKind::Subagent) {
            task.busy_subagents.insert(id.clone());
        }
    }

    /// How the request has to change, if at all.
    pub fn edit(&self) -> Option<&Edit> {
        self.edit.as_ref()
    }

    /// The model that serves the call and the one that Codex believes in, if they differ.
    pub fn disguise(&self) -> Option<(&str, &str)> {
        let (routed, host) = (&self.edit.as_ref()?.pair.model, &self.place.as_ref()?.host.model);
        (routed != host).then_some((routed, host))
    }

    pub fn is_finishing(&self) -> bool {
        self.progress == Progress::Finishing
    }

    pub fn has_ended(&self) -> bool {
        self.progress == Progress::Recorded
    }

    pub fn saw_headers<'h>(&mut self, header: impl Fn(&str) -> Option<&'h str>) {
        self.record.reported_model = MODEL_HEADERS.into_iter().find_map(&header).map(Into::into);
        self.record.quota = events::quota(header);
    }

    pub fn observe(&mut self, event: &Event<'_>) {
        if self.has_ended() {
            return;
        }
        self.record.first_event_ms.get_or_insert_with(|| self.sent.elapsed().as_millis() as u64);
        self.record.reported_model = event.served_by.clone().or(self.record.reported_model.take());
        match &event.kind {
            EventKind::ItemAdded => self.progress = Progress::Generating,
            EventKind::Delta => {
                self.progress = Progress::Generating;
                self.record.deltas = self.record.deltas.saturating_add(1);
                if self.session.settings.trial.interrupt {
                    self.session.answer_began.notify_one();
                }
            }
            EventKind::ItemDone(json) => self.saw_item(json),
            EventKind::Quota(windows) => self.record.quota.extend(windows),
            EventKind::Completed(response) => self.saw_end(response, CallStatus::Completed),
            EventKind::Incomplete(response) => self.saw_end(response, CallStatus::Cancelled),
            EventKind::Failed(response, failure) => {
                self.record.usage = response.usage;
                self.fail(failure);
            }
            EventKind::Other => {}
        }
    }

    fn saw_item(&mut self, json: &str) {
        self.progress = Progress::Generating;
        panic_if_asked("tap");
        let Some(id) = self.place.as_ref().and_then(|place| place.thread.as_ref()) else { return };
        let live = &mut *self.session.live.lock();
        let item = live.thread(id).transcript.push(RawItem::new(json), self.record.pair().as_ref());
        self.record.tool_calls += u32::from(matches!(item, Item::ToolCall { .. }));
        if matches!(item, Item::ToolCall { .. } | Item::Assistant { .. }) {
            self.progress = Progress::Finishing;
        }
    }

    fn saw_end(&mut self, response: &Response, status: CallStatus) {
        let record = &mut self.record;
        record.usage = response.usage;
        record.reported_model = record.reported_model.take().or(response.model.clone());
        record.reported_effort = response.effort.clone();
        record.service_tier = response.service_tier.clone().or(record.service_tier.take());
        record.dropped_reasoning.clone_from(&response.dropped_reasoning);
        self.end(status);
    }

    pub fn fail(&mut self, failure: &UpstreamError) {
        self.record.http_status = failure.status;
        let turned_down = failure.is_rejection() || failure.status.is_some_and(|status| status < 500);
        self.end(if turned_down && self.progress == Progress::NoOutput {
            CallStatus::Refused
        } else {
            CallStatus::Failed
        });
    }

    /// The request never left, so it is known to have cost nothing.
    pub fn fail_unsent(&mut self) {
        self.record.usage = Usage::NOTHING;
        self.end(CallStatus::Failed);
    }

    /// After a rejection, becomes the call as Codex made it, if that is another request.
    pub fn retreat_from(&mut self, failure: &UpstreamError) -> bool {
        let can_retreat = failure.is_rejection()
            && self.progress == Progress::NoOutput
            && !self.session.settings.switches.off_by_flag;
        let Some(place) = self.place.clone().filter(|_| can_retreat) else { return false };
        let session = self.session.clone();
        let as_made = {
            let live = &mut *session.live.lock();
            live.unsupported.foreign_reasoning |= failure.is_about_reasoning();
            session.edit(live, &place, None)
        };
        if as_made == self.edit {
            return false;
        }
        let suspect = match &self.edit {
            _ if failure.is_about_reasoning() => {
                session
                    .recorder
                    .notice("the upstream refuses one model's reasoning on another, so each now gets only its own");
                self.suspect.take()
            }
            // The usage that the resend reports will keep the pair from calls of this size.
            _ if failure.is_about_size() => None,
            Some(edit) if edit.updates.is_empty() => Some(Suspect::Pair(edit.pair.clone())),
            edit => edit.as_ref().map(|_| Suspect::EffortUpdates),
        };
        let record = CallRecord::new(place.task, self.record.transport);
        self.fail(failure);

        let live = &mut *session.live.lock();
        (self.number, self.record, self.sent) = (live.next_call_number(), record, Instant::now());
        (self.progress, self.suspect) = (Progress::NoOutput, suspect);
        self.set_out(live, &place, Route::new(&place.host, Source::Fallback, Reason::Rejected), as_made);
        true
    }

    pub fn end(&mut self, status: CallStatus) {
        if std::mem::replace(&mut self.progress, Progress::Recorded) == Progress::Recorded {
            return;
        }
        let record = &mut self.record;
        (record.status, record.duration_ms) = (status, self.sent.elapsed().as_millis() as u64);
        if status == CallStatus::Refused || (record.kind == CallKind::Prewarm && record.usage.total().is_none()) {
            record.usage = Usage::NOTHING;
        }
        let served_by = record.rerouted_to().or(record.model.as_deref()).unwrap_or_default();
        record.cost_usd = self.session.settings.prices.cost(served_by, record.service_tier.as_deref(), &record.usage);
        self.session.recorder.add_call(self.number, record.clone());
        if let Some(place) = &self.place {
            let suspect = self.suspect.take().filter(|_| status == CallStatus::Completed);
            self.session.call_ended(place, &self.record, suspect);
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.end(CallStatus::Cancelled);
    }
}

impl Session {
    /// The edit that puts a call on a pair, or with no pair, the one that it needs as it is.
    fn edit(&self, live: &mut Live, place: &Place, pair: Option<&Pair>) -> Option<Edit> {
        let thread = live.threads.get_mut(place.thread.as_ref()?)?;
        let original = Original {
            envelope: &place.envelope,
            host: &place.host,
            transcript: &thread.transcript,
            unsupported: live.unsupported,
        };
        match pair {
            Some(pair) => thread.editor.edit(&original, pair, &self.settings.catalog),
            None => original.as_made(),
        }
    }

    fn call_ended(self: &Arc<Self>, place: &Place, record: &CallRecord, to_blame: Option<Suspect>) {
        let live = &mut *self.live.lock();
        match to_blame {
            Some(Suspect::Pair(pair)) => {
                self.recorder.notice(format!(
                    "the upstream refused {pair}, so it is out for this run; if that lasts, take it from routing.pairs"
                ));
                live.refused.insert(pair);
            }
            Some(Suspect::EffortUpdates) => {
                self.recorder
                    .notice("the upstream refused configuration_update, so each effort now has a cache of its own");
                live.unsupported.effort_updates = true;
            }
            None => {}
        }
        let Some(id) = &place.thread else { return };
        if let Some(task) = live.task(place.task) {
            task.used_tools |= record.tool_calls > 0;
            if matches!(record.kind, CallKind::Turn | CallKind::Subagent) {
                task.worked_until =
                    Some(SystemTime::now() + if record.tool_calls > 0 { TOOL_GRACE } else { Duration::ZERO });
            }
            if record.tool_calls == 0 && record.kind == CallKind::Subagent {
                task.busy_subagents.remove(id);
            }
        }
        if record.status == CallStatus::Refused {
            return;
        }
        let completed = record.status == CallStatus::Completed;
        let round_status = match record.status {
            CallStatus::Completed => RoundStatus::Completed,
            CallStatus::Cancelled => RoundStatus::Interrupted,
            _ => RoundStatus::Failed,
        };
        let thread = live.thread(id);
        thread.transcript.settle(round_status, record.usage.total());
        if place.is_turn() {
            thread.current = record.pair();
            thread.unfinished.take_if(|_| completed);
        }
        if let Some(task) = live.task(place.task).filter(|_| place.is_turn()) {
            task.left_host |= record.pair().as_ref() != Some(&place.host);
            task.by_sol |= record.model.as_deref().and_then(Family::of) == Some(Family::Sol);
            task.completed_calls += usize::from(completed);
            match record.tool_calls {
                0 if completed => self.await_verdict(live, place.task, Unverified::HookDidNotRun),
                _ if completed => self.ask_ahead(place),
                _ => {}
            }
        }
    }
}
