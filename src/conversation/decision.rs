//! From a call that has found its place to the pair that it is sent on.

use super::context::Context;
use super::messages::{CallId, Dispatch, Effect, Order, QuestionId};
use super::questions::Purpose;
use super::state::Conversation;
use super::thread::{CallContext, Offer, OpenCall, Sent, Thread, ThreadActivity, Try, Unfinished};
use crate::jev::Consultation;
use crate::jev::route::Reach;
use crate::ledger::records::CallRecord;
use crate::routing::edit::{Edit, Original};
use crate::routing::gates::{Gate, Route};
use crate::routing::pairs::{Admission, Exclusion};
use crate::routing::state::View;
use crate::terms::{CallKind, Pair, Reason, Source, Step};

impl Conversation {
    pub(super) fn decide(&mut self, id: CallId, mut place: CallContext, context: &mut Context<'_>) {
        let retry = self.retry(&mut place, context);
        if place.is_work() && !place.off && self.rescue_retry(id, &place, context) {
            return;
        }
        if place.is_work() && !place.off {
            self.heed_limit(context);
        }
        let number = context.numbers.calls.next();
        let is_service = context.rules.jev.as_ref().is_some_and(|jev| jev.reach == Reach::ThroughService);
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
                self.calls.insert(id, OpenCall::AwaitingJev { place, number, offer });
                return self.use_answer(question, context);
            }
        };
        self.send_as_decided(id, place, number, route, offer, context);
    }

    /// The decision that a retried call takes up, unless the user has spoken since.
    fn retry(&self, place: &mut CallContext, context: &Context<'_>) -> Option<Route> {
        if !place.is_work() {
            return None;
        }
        let thread = self.threads.get(place.thread.as_ref()?)?;
        let ThreadActivity::Calling(Unfinished { route, step, .. }) = &thread.activity else { return None };
        place.step = *step;
        let needs = thread.transcript.needs();
        let admission =
            Admission { catalog: &context.rules.catalog, host: &place.host, needs: &needs, upstream: context.upstream };
        let was_chosen =
            !matches!(route.source, Source::Mandate | Source::Takeover) && route.reason != Some(Reason::Off);
        (was_chosen && (route.pair == place.host || admission.admit(&route.pair).is_ok())).then(|| route.clone())
    }

    pub(super) fn jev_answered(&mut self, question: QuestionId, consultation: Consultation, context: &mut Context<'_>) {
        self.questions.take_answer(question, consultation, self.policy.confidence_floor, context);
        self.use_answer(question, context);
    }

    /// If the question has both its answer and a use, routes the call that waits for it.
    fn use_answer(&mut self, question: QuestionId, context: &mut Context<'_>) {
        let floor = self.policy.confidence_floor;
        match self.questions.take_purpose(question) {
            Some(Purpose::Shadow { baseline }) => {
                self.questions.route(question, &baseline, floor, self.task.as_mut(), context);
            }
            Some(Purpose::Decide(id)) => {
                let Some(OpenCall::AwaitingJev { place, number, offer }) = self.calls.remove(&id) else { return };
                let mut route =
                    self.questions.route(question, &offer.menu.baseline, floor, self.task.as_mut(), context);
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
        place: CallContext,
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
            thread.last_turn_call = place.is_turn().then(|| place.clone().into());
        }
        if place.is_turn()
            && let Some(task) = self.task_mut(place.task)
        {
            task.resume(answer, context);
            let declined =
                route.source == Source::Jev && menu.frontier.as_ref().is_some_and(|frontier| *frontier != route.pair);
            task.call_decided(declined, route.source == Source::Takeover || route.pair == menu.root, context);
        }
        let is_routed = route.source.is_routing() || route.pair != place.host;
        let edit = match route.source {
            Source::Takeover => self.takeover_edit(&place, &route.pair, context),
            _ => self.edit(&place, is_routed.then_some(&route.pair), context),
        };
        // Every call of ours to the planner's model begins alike, or its cache would be lost.
        let is_ours = route.source.is_routing() || (place.envelope.kind == CallKind::Compaction && is_routed);
        let is_instructed = is_ours && menu.planner.as_ref().is_some_and(|planner| planner.model == route.pair.model);
        let edit =
            if is_instructed { self.amended(&place, context, |original| original.instructed(edit)) } else { edit };
        let role = if route.source.is_routing() && route.source != Source::Takeover {
            menu.role_of(&route.pair)
        } else {
            None
        };
        self.send(
            id,
            Sent {
                place,
                number,
                route,
                role,
                edit,
                attempt: Try::First,
                tool_calls: 0,
                tools: Vec::new(),
                suspect: None,
            },
            options,
            menu.excluded,
            context,
        );
    }

    /// The edit that puts a call on a pair, or with no pair, the one that it needs as it is.
    pub(super) fn edit(&mut self, place: &CallContext, pair: Option<&Pair>, context: &Context<'_>) -> Option<Edit> {
        let has_left_flex = place.is_on_flex() && self.task.as_ref().is_some_and(|task| task.has_left_flex);
        let mut unfollowed = Thread::default();
        let thread = self.thread_of(place).unwrap_or(&mut unfollowed);
        let original = Original {
            envelope: &place.envelope,
            host: &place.host,
            transcript: &thread.transcript,
            unsupported: context.upstream.unsupported,
        };
        let edit = match pair {
            Some(pair) => thread.editor.edit(&original, pair, &context.rules.catalog),
            None => original.as_made(),
        };
        if has_left_flex { original.without_its_tier(edit) } else { edit }
    }

    /// Has something further put into a call's edit.
    pub(super) fn amended(
        &self,
        place: &CallContext,
        context: &Context<'_>,
        amend: impl FnOnce(&Original<'_>) -> Option<Edit>,
    ) -> Option<Edit> {
        let unfollowed = Thread::default();
        let thread = place.thread.as_ref().and_then(|id| self.threads.get(id)).unwrap_or(&unfollowed);
        let CallContext { envelope, host, .. } = place;
        amend(&Original { envelope, host, transcript: &thread.transcript, unsupported: context.upstream.unsupported })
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
        if place.thread.as_ref() == Some(&self.root) {
            self.failed_compaction = None;
        }
        let drops_tier = edit.as_ref().is_some_and(|edit| edit.drop_service_tier);
        let mut record = CallRecord {
            step: place.step,
            kind: envelope.kind,
            thread: envelope.thread.clone(),
            model: Some(route.pair.model.clone()),
            effort: route.pair.effort.clone(),
            role: sent.role,
            source: route.source,
            reason: route.reason,
            service_tier: if drops_tier { None } else { envelope.service_tier.clone() },
            host: Some(place.host.clone()),
            offered,
            top_level_effort: edit.as_ref().map_or(&envelope.pair.effort, |edit| &edit.top_level_effort).clone(),
            ..CallRecord::new(place.task.0, place.transport, place.arrived)
        };
        if place.is_work()
            && let Some(thread) = self.thread_of(place)
        {
            record.switched = thread.current.as_ref().is_some_and(|current| *current != route.pair);
            record.tool_results = thread.transcript.answered_tool_calls() as u32;
        }
        let snapshot = self.task.as_mut().filter(|_| place.is_work()).and_then(|task| task.go_to_work(context));
        let dispatch = Dispatch { number: *number, record, edit: edit.clone(), excluded, snapshot };
        context.emit(Effect::Order { call: id, order: Order::Send(dispatch.into()) });
        self.calls.insert(id, OpenCall::Sent(sent));
    }
}
