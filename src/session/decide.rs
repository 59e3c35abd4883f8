//! From a request's arrival to the decision on its pair.

use std::sync::Arc;
use std::time::Instant;

use super::call::Call;
use super::live::{Live, Task, Thread};
use super::{Session, panic_if_asked};
use crate::codex::items::{APPROVED_PLAN_FILE, RawItem};
use crate::codex::request::Envelope;
use crate::platform::files;
use crate::protocol::{Content, State};
use crate::routing::escalation::Escalation;
use crate::routing::gates::{Gate, Route, Situation};
use crate::routing::pairs::{Admission, Menu};
use crate::routing::state::View;
use crate::routing::transcript::Transcript;
use crate::telemetry::records::CallRecord;
use crate::terms::{CallKind, Pair, Reason, Source, Step, Takeover, Transport};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caller {
    Codex,
    Judge,
}

pub struct Incoming<'a> {
    pub envelope: &'a Envelope,
    /// Whole, also when only its end came over the wire.
    pub input: &'a [RawItem<'a>],
    pub transport: Transport,
    pub caller: Caller,
}

/// Where a call stands in the run.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub envelope: Envelope,
    pub caller: Caller,
    pub host: Pair,
    pub task: u32,
    pub step: Step,
    /// Set for a call that is part of a conversation which we follow.
    pub thread: Option<String>,
}

pub(super) struct Assessed {
    pub gate: Gate<Arc<State>>,
    pub menu: Menu,
    pub options: Vec<Pair>,
}

impl Place {
    pub fn is_turn(&self) -> bool {
        self.caller == Caller::Codex && self.envelope.kind == CallKind::Turn
    }
}

impl Session {
    pub async fn begin(self: &Arc<Self>, incoming: Incoming<'_>) -> Call {
        panic_if_asked("routing");
        let arrived = Instant::now();
        let (number, place, Assessed { gate, menu, options }, retry, ready) = {
            let live = &mut *self.live.lock();
            let mut place = self.place(live, &incoming);
            let retry = self.retry(live, &mut place);
            let is_fresh_start = matches!(place.step, Step::UserTurn | Step::Correction);
            let rate_last_stretch =
                is_fresh_start && self.settings.adviser.as_ref().is_some_and(|adviser| adviser.is_service());
            let assessed = self.assess(live, &place, View { rate_last_stretch, ..View::PLAIN });
            let ready = live.task(place.task).filter(|_| place.is_turn()).and_then(|task| task.ready.clone());
            (live.next_call_number(), place, assessed, retry, ready)
        };
        let was_offered = !matches!(gate, Gate::Decided(_));
        let route = match (gate, retry) {
            (Gate::Decided(route), _) | (Gate::Ask(_), Some(route)) | (Gate::Shadow(route, _), Some(_)) => route,
            (Gate::Ask(state), None) => self.consult(&place, number, state, &menu).await,
            (Gate::Shadow(route, state), None) => {
                self.unrecorded.spawn(self.consult(&place, number, state, &menu));
                route
            }
        };
        if let Some(snapshot) = ready {
            snapshot.await;
        }
        if let Some(task) = self.live.lock().task(place.task).filter(|_| place.is_turn()) {
            let declined = menu.frontier.is_some_and(|frontier| frontier != route.pair);
            // Under a mandate the last attempt stays where it is, and then nothing was taken over.
            if task.escalation.takeover().is_some() && route.source != Source::Takeover && route.pair != menu.root {
                self.recorder.update_task(place.task, |record| record.takeover = None);
            }
            task.escalation.call_decided(route.source == Source::Jev && declined);
        }
        let record = CallRecord {
            offered: if was_offered { options } else { Vec::new() },
            routing_ms: arrived.elapsed().as_millis() as u64,
            ..CallRecord::new(place.task, incoming.transport)
        };
        Call::decided(self.clone(), number, record, place, route)
    }

    /// A call whose request could not be read, and which passes as it is.
    pub fn begin_unread(self: &Arc<Self>, transport: Transport) -> Call {
        let live = &mut *self.live.lock();
        let off = self.is_off();
        if !off {
            self.recorder.notice("a request could not be read, and went to the upstream unrouted");
        }
        self.ensure_a_task(live);
        let reason = Some(if off { Reason::Off } else { Reason::Infrastructure });
        let record = CallRecord { reason, ..CallRecord::new(live.newest_task(), transport) };
        Call::unread(self.clone(), live.next_call_number(), record)
    }

    /// Brings the thread up to date with the request, and finds the task that it belongs to.
    fn place(&self, live: &mut Live, incoming: &Incoming<'_>) -> Place {
        let Incoming { envelope, input, caller, .. } = *incoming;
        let is_conversation = caller == Caller::Codex
            && !matches!(envelope.kind, CallKind::Prewarm | CallKind::Review | CallKind::Unknown);
        let thread = envelope.thread.clone().filter(|_| is_conversation);
        let mut unfollowed = Transcript::default();
        let transcript = thread.as_ref().map_or(&mut unfollowed, |id| &mut live.thread(id).transcript);
        transcript.follow(input);
        let host =
            Pair::new(&envelope.pair.model, transcript.updated_effort().unwrap_or(&envelope.pair.effort).clone());
        live.turns.extend(envelope.turn.clone());
        let known_task = live.task_of_turn(envelope.turn.as_deref());
        let task = known_task.unwrap_or(live.newest_task());
        let mut place = Place { envelope: envelope.clone(), caller, host, task, step: Step::Infrastructure, thread };

        match (caller, envelope.kind, &envelope.thread) {
            (Caller::Judge, kind, _) => {
                place.task = live.judged;
                place.step = if kind == CallKind::Prewarm { Step::Infrastructure } else { Step::Verification };
            }
            (_, CallKind::Prewarm, Some(id)) => {
                if live.calls_begun == 0 {
                    live.mandates.not_chosen(&place.host);
                }
                live.thread(id).first_host.get_or_insert_with(|| place.host.clone());
            }
            (_, CallKind::Turn, Some(id)) => {
                place.step = self.hear(live, id, &place);
                place.task = known_task.unwrap_or_else(|| self.open_task(live, &place));
                if let Some(task) = live.task(place.task).filter(|_| place.step == Step::UserTurn) {
                    task.escalation = Escalation::default();
                }
            }
            (_, CallKind::Subagent, _) => place.step = Step::ToolStep,
            // A turn can begin by compacting, and a run can do nothing else.
            (_, CallKind::Compaction, _)
                if known_task.is_none() && (envelope.precedes_turn || live.tasks.is_empty()) =>
            {
                place.task = self.open_task(live, &place);
            }
            (_, CallKind::Review, _) => self.ensure_a_task(live),
            (_, CallKind::Unknown, _) => {
                self.ensure_a_task(live);
                if !self.is_off() {
                    self.recorder
                        .notice("Codex made calls of a kind that route-codex does not know; they ran unrouted");
                }
            }
            _ => {}
        }
        place
    }

    /// Takes in the user's words and wishes.
    fn hear(&self, live: &mut Live, thread_id: &str, place: &Place) -> Step {
        let thread = live.thread(thread_id);
        let step = thread.transcript.listen(place.envelope.turn.as_deref().unwrap_or_default());
        if let Some(plan) =
            Some(&thread.transcript).filter(|_| step == Step::UserTurn).and_then(|said| self.approved_plan(said))
        {
            thread.transcript.extend_request(&plan);
        }
        let is_resumed = !std::mem::replace(&mut thread.has_had_a_turn, true) && thread.transcript.has_output();
        let restored = thread.first_host.get_or_insert_with(|| place.host.clone()).clone();
        if is_resumed {
            live.mandates.not_chosen(&restored);
        }
        if !live.thread(thread_id).transcript.in_plan_mode() {
            live.mandates.saw(&place.host);
        }
        if let Some(pin) = self.settings.switches.take_pin() {
            live.mandates.apply(pin, &place.host);
        }
        step
    }

    /// A plan that was accepted with a cleared context comes as the path of a file in Codex's home.
    fn approved_plan(&self, transcript: &Transcript) -> Option<String> {
        let said = transcript.request().last().and_then(Content::as_text)?;
        let start = said.find(self.settings.projects.codex_home.to_str()?)?;
        let length = said[start..].find(APPROVED_PLAN_FILE)? + APPROVED_PLAN_FILE.len();
        files::read_text(said[start..start + length].as_ref()).ok()
    }

    /// The decision that a retried call takes up, unless the user has spoken since.
    fn retry(&self, live: &mut Live, place: &mut Place) -> Option<Route> {
        let thread = live.threads.get_mut(place.thread.as_ref().filter(|_| place.is_turn())?)?;
        let (route, step) = thread.unfinished.take().filter(|_| place.step != Step::UserTurn)?;
        place.step = step;
        let needs = thread.transcript.needs();
        let admission =
            Admission { catalog: &self.settings.catalog, host: &place.host, needs: &needs, refused: &live.refused };
        let was_chosen =
            !matches!(route.source, Source::Mandate | Source::Takeover) && route.reason != Some(Reason::Off);
        (was_chosen && (route.pair == place.host || admission.admit(&route.pair).is_ok())).then_some(route)
    }

    /// Takes a call through the gates. This changes nothing, so it also serves for asking ahead.
    pub(super) fn assess(&self, live: &Live, place: &Place, view: View) -> Assessed {
        let settings = &self.settings;
        let (no_thread, no_task) = (Thread::default(), Task::default());
        let thread = place.thread.as_ref().and_then(|id| live.threads.get(id)).unwrap_or(&no_thread);
        let task = live.tasks.get(place.task as usize).unwrap_or(&no_task);
        let needs = thread.transcript.needs();
        let admission =
            Admission { catalog: &settings.catalog, host: &place.host, needs: &needs, refused: &live.refused };
        let menu = admission.menu(&settings.policy);
        let options = menu.options(thread.current.as_ref(), task.escalation.frontier_is_open());

        let forced = settings.trial.route.iter().cycle().nth(task.completed_calls).cloned();
        let mandate = forced.or_else(|| live.mandates.demanded(&place.host));
        let takeover = task.escalation.takeover().map(|why| match (why, &menu.frontier) {
            (Takeover::FrontierAvoided, Some(frontier)) => frontier.clone(),
            _ => menu.root.clone(),
        });
        let situation = Situation {
            off: self.is_off(),
            from_judge: place.caller == Caller::Judge,
            kind: place.envelope.kind,
            plan_mode: thread.transcript.in_plan_mode(),
            mandate: mandate.map(|pair| admission.admit(&pair).unwrap_or_else(|_| place.host.clone())),
            has_jev: settings.adviser.is_some(),
            shadow: settings.shadow,
            takeover,
            jev_is_down: task.jev_is_down,
            host: &place.host,
            menu: &menu,
        };
        let gate =
            situation.gate(|| if task.private { Err(Reason::PrivacyRefusal) } else { thread.state(&options, view) });
        Assessed { gate, menu, options }
    }
}
