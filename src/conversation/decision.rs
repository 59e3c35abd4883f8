//! From a call that has found its place to the pair that it is sent on.

use std::sync::Arc;

use super::context::Context;
use super::messages::{CallId, Caller, Dispatch, Effect, Order, QuestionId};
use super::questions::Purpose;
use super::state::Conversation;
use super::task::Task;
use super::thread::{Activity, Call, Offer, Place, Sent, Thread, Try, Unfinished};
use crate::jev::{Consultation, question};
use crate::protocol::{State, ToolStatus};
use crate::routing::edit::{Edit, Original};
use crate::routing::gates::{Gate, Route, Situation};
use crate::routing::pairs::{Admission, Exclusion};
use crate::routing::state::View;
use crate::telemetry::records::CallRecord;
use crate::terms::{Pair, Reason, Source, Step, Takeover};

impl Conversation {
    pub(super) fn decide(&mut self, id: CallId, mut place: Place, context: &mut Context<'_>) {
        let retry = self.retry(&mut place, context);
        if place.is_turn() && !place.off && self.rescue_retry(id, &place, context) {
            return;
        }
        let number = context.numbers.calls.next();
        let is_service = context.rules.jev.as_ref().is_some_and(|jev| jev.pinned.is_none());
        let rate_last_stretch = is_service && matches!(place.step, Step::UserTurn | Step::Correction);
        let (gate, mut offer) = self.assess(&place, View { rate_last_stretch, ..View::PLAIN }, context);
        let route = match (gate, retry) {
            (Gate::Decided(route), _) => {
                offer.options.clear();
                route
            }
            (Gate::Ask(_), Some(route)) | (Gate::Shadow(route, _), Some(_)) => route,
            (Gate::Shadow(route, state), None) => {
                let purpose = Purpose::Shadow { baseline: offer.menu.baseline.clone() };
                self.questions.ask_for_call(&place, number, state, purpose, context);
                route
            }
            (Gate::Ask(state), None) => {
                let question = self.questions.ask_for_call(&place, number, state, Purpose::Decide(id), context);
                self.calls.insert(id, Call::AwaitingJev { place, number, offer });
                return self.use_answer(question, context);
            }
        };
        self.send_as_decided(id, place, number, route, offer, context);
    }

    /// The decision that a retried call takes up, unless the user has spoken since.
    fn retry(&self, place: &mut Place, context: &Context<'_>) -> Option<Route> {
        if !place.is_turn() {
            return None;
        }
        let thread = self.threads.get(place.thread.as_ref()?)?;
        let Activity::Calling(Unfinished { route, step, .. }) = &thread.activity else { return None };
        place.step = *step;
        let needs = thread.transcript.needs();
        let admission =
            Admission { catalog: &context.rules.catalog, host: &place.host, needs: &needs, upstream: context.upstream };
        let was_chosen =
            !matches!(route.source, Source::Mandate | Source::Takeover) && route.reason != Some(Reason::Off);
        (was_chosen && (route.pair == place.host || admission.admit(&route.pair).is_ok())).then(|| route.clone())
    }

    /// Takes a call through the gates. This changes nothing, so it also serves for asking ahead.
    fn assess(&self, place: &Place, view: View, context: &Context<'_>) -> (Gate<Arc<State>>, Offer) {
        let rules = context.rules;
        let unfollowed = Thread::default();
        let thread = place.thread.as_ref().and_then(|id| self.threads.get(id)).unwrap_or(&unfollowed);
        let task = self.task.as_ref();
        let escalation = task.map(Task::escalation).unwrap_or_default();
        let needs = thread.transcript.needs();
        let admission =
            Admission { catalog: &rules.catalog, host: &place.host, needs: &needs, upstream: context.upstream };
        let menu = admission.menu(&rules.policy);
        let options = menu.options(thread.current.as_ref(), escalation.frontier_is_open());

        let forced = rules.forced_route.iter().cycle().nth(task.map_or(0, Task::completed_calls)).cloned();
        let mandate = forced.or_else(|| self.mandates.demanded(&place.host));
        let takeover = escalation.takeover().map(|why| match (why, &menu.frontier) {
            (Takeover::FrontierAvoided, Some(frontier)) => frontier.clone(),
            _ => menu.root.clone(),
        });
        let situation = Situation {
            off: place.off,
            from_judge: place.caller != Caller::Codex,
            kind: place.envelope.kind,
            plan_mode: thread.transcript.in_plan_mode(),
            mandate: mandate.map(|pair| admission.admit(&pair).unwrap_or_else(|_| place.host.clone())),
            no_jev: match rules.jev {
                None => Some(Reason::NoKey),
                Some(_) => context.upstream.jev_key_fault,
            },
            shadow: rules.shadow,
            takeover,
            jev_is_down: task.is_some_and(Task::jev_is_down),
            host: &place.host,
            menu: &menu,
        };
        let gate = situation.gate(|| {
            if task.is_none_or(Task::is_private) {
                return Err(Reason::PrivacyRefusal);
            }
            self.questions.state_for(place, &thread.transcript, question::branches(&options), view)
        });
        (gate, Offer { menu, options })
    }

    /// While a tool runs, all of the next state is known but its status: ask about the two likeliest.
    pub(super) fn ask_ahead(&mut self, id: &str, off: bool, context: &mut Context<'_>) {
        self.questions.withdraw_guesses(id);
        self.questions.forget_finished();
        let Some(Thread { activity: Activity::RunningTools(place), transcript, .. }) = self.threads.get(id) else {
            return;
        };
        let Some(likely) = transcript.likely_status() else { return };
        let place = Place { off, ..Place::clone(place) };
        for pending in [likely, ToolStatus::Failed] {
            if let (Gate::Ask(state), _) = self.assess(&place, View { pending, ..View::PLAIN }, context) {
                let purpose = Purpose::Guess { thread: id.to_owned(), forecast: transcript.forecast(pending) };
                self.questions.ask(place.task, None, state, purpose, context);
            }
        }
    }

    pub(super) fn jev_answered(&mut self, question: QuestionId, consultation: Consultation, context: &mut Context<'_>) {
        self.questions.take_answer(question, consultation, context);
        self.use_answer(question, context);
    }

    /// If the question has both its answer and a use, routes the call that waits for it.
    fn use_answer(&mut self, question: QuestionId, context: &mut Context<'_>) {
        match self.questions.take_purpose(question) {
            Some(Purpose::Shadow { baseline }) => {
                self.questions.route(question, &baseline, self.task.as_mut(), context);
            }
            Some(Purpose::Decide(id)) => {
                let Some(Call::AwaitingJev { place, number, offer }) = self.calls.remove(&id) else { return };
                let mut route = self.questions.route(question, &offer.menu.baseline, self.task.as_mut(), context);
                if route.reason.is_some_and(Reason::is_about_the_key) {
                    route = Route::new(&place.host, Source::Bypass, route.reason);
                }
                self.send_as_decided(id, place, number, route, offer, context);
            }
            _ => {}
        }
    }

    fn send_as_decided(
        &mut self,
        id: CallId,
        place: Place,
        number: u32,
        route: Route,
        Offer { menu, options }: Offer,
        context: &mut Context<'_>,
    ) {
        let mut answer = None;
        if place.is_work()
            && let Some(thread) = self.thread_of(&place)
        {
            answer = thread.last_answer.clone();
            thread.note_decision(&route, place.step);
        }
        if place.is_turn()
            && let Some(task) = self.task_mut(place.task)
        {
            task.resume(answer, context);
            let declined = route.source == Source::Jev && menu.frontier.is_some_and(|frontier| frontier != route.pair);
            task.call_decided(declined, route.source == Source::Takeover || route.pair == menu.root, context);
        }
        let is_routed =
            route.source != Source::Bypass && !(route.source == Source::Mandate && route.pair == place.host);
        let edit = self.edit(&place, is_routed.then_some(&route.pair), context);
        self.send(
            id,
            Sent { place, number, route, edit, attempt: Try::First, tool_calls: 0, suspect: None },
            options,
            menu.excluded,
            context,
        );
    }

    /// The edit that puts a call on a pair, or with no pair, the one that it needs as it is.
    pub(super) fn edit(&mut self, place: &Place, pair: Option<&Pair>, context: &Context<'_>) -> Option<Edit> {
        let thread = self.thread_of(place)?;
        let original = Original {
            envelope: &place.envelope,
            host: &place.host,
            transcript: &thread.transcript,
            unsupported: context.upstream.unsupported,
        };
        match pair {
            Some(pair) => thread.editor.edit(&original, pair, &context.rules.catalog),
            None => original.as_made(),
        }
    }

    pub(super) fn send(
        &mut self,
        id: CallId,
        sent: Sent,
        offered: Vec<Pair>,
        excluded: Vec<(Pair, Exclusion)>,
        context: &mut Context<'_>,
    ) {
        let Sent { place, number, route, edit, .. } = &sent;
        let envelope = &place.envelope;
        let drops_tier = edit.as_ref().is_some_and(|edit| edit.drop_service_tier);
        let mut record = CallRecord {
            step: place.step,
            kind: envelope.kind,
            thread: envelope.thread.clone(),
            model: Some(route.pair.model.clone()),
            effort: route.pair.effort.clone(),
            source: route.source,
            reason: route.reason,
            service_tier: if drops_tier { None } else { envelope.service_tier.clone() },
            host: Some(place.host.clone()),
            offered,
            top_level_effort: edit.as_ref().map_or(&envelope.pair.effort, |edit| &edit.top_level_effort).clone(),
            ..CallRecord::new(place.task.0, place.transport, place.arrived)
        };
        if place.is_turn()
            && let Some(thread) = self.thread_of(place)
        {
            record.switched = thread.current.as_ref().is_some_and(|current| *current != route.pair);
            record.tool_results = thread.transcript.answered_tool_calls() as u32;
        }
        let snapshot = if place.is_turn() { self.task.as_ref().and_then(|task| task.work().snapshot()) } else { None };
        let dispatch = Dispatch { number: *number, record, edit: edit.clone(), excluded, snapshot };
        context.emit(Effect::Order { call: id, order: Order::Send(dispatch.into()) });
        self.calls.insert(id, Call::Sent(sent));
    }
}
