//! Sending a call whose route is decided: the edit that puts it on its pair, its record, and the order to the proxy.

use super::calls::{CallContext, Calls, Offer, OpenCall, SentCall};
use super::context::Context;
use super::messages::{Dispatch, Effect, Order};
use super::numbers::CallId;
use super::task::Task;
use super::threads::{Thread, Threads};
use crate::ledger::records::CallRecord;
use crate::routing::edit::{Edit, OriginalRequest};
use crate::routing::gates::Route;
use crate::routing::menu::Menu;
use crate::routing::pairs::Exclusion;
use crate::routing::transcript::Transcript;
use crate::terms::{CallKind, Pair, PairSource};

/// The parts of a conversation that change when a call is sent. It chooses no route for a new call, and cannot ask Jev.
///
/// What it does when a call fails is in [`fallback`](super::fallback).
pub struct Dispatcher<'a> {
    pub threads: &'a mut Threads,
    pub task: Option<&'a mut Task>,
    pub calls: &'a mut Calls,
}

impl Dispatcher<'_> {
    /// Sends a call for the first time, on the route that the gates or Jev gave it. `number` is that of its record.
    pub fn send_as_decided(
        &mut self,
        id: CallId,
        call: CallContext,
        number: u32,
        route: Route,
        Offer { menu, options, .. }: Offer,
        context: &mut Context<'_>,
    ) {
        self.note_decision(&call, &route, &menu, context);
        let edit = self.edit_for_route(&call, &route, &menu, context);
        let has_a_role = route.source.is_routing() && route.source != PairSource::Takeover;
        let role = if has_a_role { menu.role_of(&route.pair) } else { None };
        let sent = SentCall { role, ..SentCall::new(call, number, route, edit) };
        self.send(id, sent, options, menu.excluded, context);
    }

    /// Sends a call that has been sent before. This sending gets a record of its own.
    pub fn send_again(&mut self, id: CallId, mut sent: SentCall, context: &mut Context<'_>) {
        sent.call.arrived = context.now;
        sent.number = context.numbers.calls.next();
        sent.tool_calls = 0;
        sent.tools.clear();
        self.send(id, sent, Vec::new(), Vec::new(), context);
    }

    /// The edit that puts a call on a pair. With no pair, it is the least that the call needs to run as Codex made it.
    pub fn edit(&mut self, call: &CallContext, pair: Option<&Pair>, context: &Context<'_>) -> Option<Edit> {
        let has_left_flex = call.is_on_flex() && self.task.as_ref().is_some_and(|task| task.has_left_flex);
        let mut unfollowed = Thread::default();
        let thread = self.threads.of_mut(call).unwrap_or(&mut unfollowed);
        let original = original(call, &thread.transcript, context);
        let edit = match pair {
            Some(pair) => thread.editor.edit(&original, pair, &context.rules.catalog),
            None => original.as_made(),
        };
        if has_left_flex { original.without_its_tier(edit) } else { edit }
    }

    /// Runs `amend` on the call as Codex made it, so that it can add something to an edit.
    pub fn amend(
        &self,
        call: &CallContext,
        context: &Context<'_>,
        amend: impl FnOnce(&OriginalRequest<'_>) -> Option<Edit>,
    ) -> Option<Edit> {
        let unfollowed = Transcript::default();
        let transcript = self.threads.of(call).map_or(&unfollowed, |thread| &thread.transcript);
        amend(&original(call, transcript, context))
    }

    /// Tells the call's thread and task that it is going out, and on which route.
    fn note_decision(&mut self, call: &CallContext, route: &Route, menu: &Menu, context: &mut Context<'_>) {
        let mut last_answer = None;
        if call.is_by_any_agent()
            && let Some(thread) = self.threads.of_mut(call)
        {
            last_answer = thread.last_answer.clone();
            thread.note_decision(call, route);
        }
        if call.is_by_main_agent()
            && let Some(task) = &mut self.task
            && task.number == call.task
        {
            task.go_on(last_answer, context);
            let passes_over_frontier = menu.frontier.as_ref().is_some_and(|frontier| *frontier != route.pair);
            let jev_declined_frontier = route.source == PairSource::Jev && passes_over_frontier;
            let is_on_takeover_pair = route.source == PairSource::Takeover || route.pair == menu.takeover;
            task.note_decision(jev_declined_frontier, is_on_takeover_pair, context);
        }
    }

    /// The whole edit for a route: the pair, and what a takeover or a planner needs besides.
    fn edit_for_route(
        &mut self,
        call: &CallContext,
        route: &Route,
        menu: &Menu,
        context: &Context<'_>,
    ) -> Option<Edit> {
        let is_routed = route.source.is_routing() || route.pair != call.host;
        let mut edit = self.edit(call, is_routed.then_some(&route.pair), context);
        if route.source == PairSource::Takeover {
            edit = self.without_failed_attempts(call, edit, context);
        }
        // Every call that we put on the planner's model has to begin alike, or that model's cache would be lost.
        let is_our_choice = route.source.is_routing() || (call.envelope.kind == CallKind::Compaction && is_routed);
        let is_on_planner = menu.planner.as_ref().is_some_and(|planner| planner.model == route.pair.model);
        if is_our_choice && is_on_planner {
            edit = self.amend(call, context, |original| original.instructed(edit));
        }
        edit
    }

    /// A takeover's edit with the task's handover in place of the failed attempts, where that can be done. A strong
    /// model that inherits a weak one's history does little better than the weak one did.
    fn without_failed_attempts(&self, call: &CallContext, edit: Option<Edit>, context: &Context<'_>) -> Option<Edit> {
        if call.is_by_main_agent()
            && let Some(handover) = self.task.as_ref().and_then(|task| task.handover.as_ref())
            && let Some(root) = self.threads.root()
        {
            let original = original(call, &root.transcript, context);
            return original.afresh(edit.clone(), handover, &context.rules.catalog).or(edit);
        }
        edit
    }

    /// Orders one sending, with its record begun. `offered` and `excluded` say what there was to choose from.
    fn send(
        &mut self,
        id: CallId,
        sent: SentCall,
        offered: Vec<Pair>,
        excluded: Vec<(Pair, Exclusion)>,
        context: &mut Context<'_>,
    ) {
        let SentCall { call, number, route, edit, .. } = &sent;
        let envelope = &call.envelope;
        if self.threads.is_root(call.thread.as_ref()) {
            self.calls.failed_compaction = None;
        }
        let mut record = CallRecord {
            step: call.step,
            kind: envelope.kind,
            thread: envelope.thread.clone(),
            model: Some(route.pair.model.clone()),
            effort: route.pair.effort.clone(),
            role: sent.role,
            source: route.source,
            reason: route.reason,
            service_tier: sent.service_tier().map(Into::into),
            host: Some(call.host.clone()),
            offered,
            top_level_effort: edit.as_ref().map_or(&envelope.pair.effort, |edit| &edit.top_level_effort).clone(),
            ..CallRecord::new(call.task.0, call.transport, call.arrived)
        };
        let mut snapshot = None;
        if call.is_by_any_agent() {
            if let Some(thread) = self.threads.of(call) {
                record.switched = thread.current.as_ref().is_some_and(|current| *current != route.pair);
                record.tool_results = thread.transcript.answered_tool_calls() as u32;
            }
            snapshot = self.task.as_mut().and_then(|task| task.open_checkpoint(context));
        }
        let dispatch = Dispatch { number: *number, record, edit: edit.clone(), excluded, snapshot };
        context.emit(Effect::Order { call: id, order: Order::Send(dispatch.into()) });
        self.calls.insert(id, OpenCall::Sent(sent));
    }
}

fn original<'a>(call: &'a CallContext, transcript: &'a Transcript, context: &Context<'_>) -> OriginalRequest<'a> {
    OriginalRequest {
        envelope: &call.envelope,
        host: &call.host,
        transcript,
        unsupported: context.upstream.unsupported,
    }
}
