//! The handlers for the life of a call, in the order in which a call meets them.

use std::sync::Arc;

use super::calls::{CallContext, OpenCall, SentCall};
use super::context::Context;
use super::messages::{
    CallEnding, Caller, Dispatch, Effect, IncomingCall, Order, PrivacyContext, ProjectFacts, Switches, Trail,
};
use super::numbers::{CallId, QuestionId, TaskNumber};
use super::questions::{Occasion, Purpose};
use super::state::Conversation;
use super::tap::{billed_tier, priced};
use super::task::Task;
use super::threads::{Thread, ThreadActivity, ThreadOpening};
use crate::codex::wire::items::{Item, RawItem};
use crate::codex::wire::paid_tools;
use crate::jev::Consultation;
use crate::jev::route::Reach;
use crate::ledger::records::{CallRecord, RecordUpdate};
use crate::routing::deny::PrivacyRefusal;
use crate::routing::gates::{GateOutcome, Route};
use crate::routing::state::StateOptions;
use crate::routing::transcript::Transcript;
use crate::terms::protocol::ToolStatus;
use crate::terms::{CallKind, CallStatus, Pair, PairSource, Reason, Step, ThreadId, Transport};

/// How many of a response's tools are named in its record.
const MOST_TOOLS_NAMED: usize = 8;

impl Conversation {
    /// Asks Jev about the prompt on the command line, while Codex is still starting.
    pub(super) fn request_foreseen(&mut self, request: &str, host: &Pair, context: &mut Context<'_>) {
        if let Some(state) = self.assessor().foresee(request, host, context) {
            let task = context.numbers.newest_task();
            self.questions.ask(task, Occasion::Ahead, Arc::new(state), Purpose::Foreseen, context);
        }
    }

    /// Places a new call in its thread and its task, and decides it as soon as that can be done.
    pub(super) fn call_began(
        &mut self,
        id: CallId,
        incoming: IncomingCall<'_>,
        switches: Switches,
        context: &mut Context<'_>,
    ) {
        self.choices.note_client(switches.client);
        let mut call = self.take_input(incoming, switches.off, context);
        match (call.caller, call.envelope.kind) {
            (Caller::Judge(_), CallKind::Prewarm) => {}
            (Caller::Judge(_), _) => call.step = Step::Verification,
            (_, CallKind::Turn) => {
                let root = self.threads.root_or_new();
                call.step = root.update_request(&call);
                let opening = std::mem::replace(&mut root.opening, ThreadOpening::InUse);
                self.choices.note_turn(&call.host, opening, &root.transcript, switches.pin);
            }
            (_, CallKind::Subagent) => call.step = Step::ToolStep,
            (_, CallKind::Unknown) if !call.off => {
                context.notice("Codex made calls of a kind that route-codex does not know; they ran unrouted");
            }
            _ => {}
        }
        call.task = self.task_for(&call, context);
        self.threads.note_task_served(&call);
        if call.is_subagent() {
            if let Some(task) = &mut self.task {
                task.subagent_called(context);
            }
            let serves_current_task = self.task.as_ref().is_some_and(|task| task.number == call.task);
            self.threads.note_subagent_call(&call, serves_current_task);
        }
        if call.step == Step::UserTurn
            && let Some(task) = &mut self.task
        {
            task.steer();
        }
        self.decide_or_wait(id, call, context);
        self.privacy.inspect(self.threads.root_id(), context);
    }

    /// Lets a request that could not be parsed pass as it is, with a record.
    pub(super) fn unread_call_began(&mut self, id: CallId, transport: Transport, off: bool, context: &mut Context<'_>) {
        if !off {
            context.notice("a request could not be read, and went to the upstream unrouted");
        }
        self.ensure_a_task(context);
        let number = context.numbers.calls.next();
        let record = CallRecord {
            reason: Some(if off { Reason::Off } else { Reason::Infrastructure }),
            ..CallRecord::new(context.numbers.newest_task().0, transport, context.now)
        };
        self.calls.insert(id, OpenCall::Unread { number });
        let dispatch = Dispatch { number, record, edit: None, excluded: Vec::new(), snapshot: None };
        context.emit(Effect::Order { call: id, order: Order::Send(dispatch.into()) });
    }

    /// Starts the task whose project has been read, and decides the calls that waited for that.
    pub(super) fn project_read(
        &mut self,
        task: TaskNumber,
        project: ProjectFacts,
        off: bool,
        context: &mut Context<'_>,
    ) {
        let Some(task) = self.task.as_mut().filter(|current| current.number == task) else { return };
        if let Some(plan) = &project.approved_plan
            && let Some(root) = self.threads.root_mut()
        {
            root.transcript.extend_request(plan);
        }
        let surroundings = self.threads.root().map(|root| root.transcript.surroundings()).unwrap_or_default();
        task.start(&project, self.threads.root_id(), surroundings.writable_roots(), off, context);
        self.choices.note_project(&project, context.rules);
        self.decide_waiting_calls(context);
        self.privacy.inspect(self.threads.root_id(), context);
    }

    /// Takes in whether the conversation is private, and goes on with all that waited to know.
    pub(super) fn inspected(&mut self, finding: Result<PrivacyContext, PrivacyRefusal>, context: &mut Context<'_>) {
        let postponed = self.privacy.conclude(finding, context);
        self.decide_waiting_calls(context);
        for look_ahead in postponed {
            self.ask_ahead(&look_ahead.thread, look_ahead.off, context);
        }
        self.privacy.inspect(self.threads.root_id(), context);
    }

    pub(super) fn jev_answered(&mut self, question: QuestionId, consultation: Consultation, context: &mut Context<'_>) {
        self.questions.take_answer(question, consultation, self.choices.policy().confidence_floor, context);
        self.use_answer(question, context);
    }

    /// Adds a finished item of a response to its thread's transcript, and notes any tool that it calls.
    pub(super) fn item_finished(&mut self, id: CallId, item: RawItem<'_>, context: &mut Context<'_>) {
        let Some(sent) = self.calls.sent_mut(id) else { return };
        if let Some(tool) = paid_tools::in_item(item.json) {
            let used = CallRecord::of_used_tool(tool, sent.call.transport, context.now);
            let number = context.numbers.calls.next();
            context.record(RecordUpdate::Call(number, CallRecord { task: sent.call.task.0, ..used }));
        }
        // A compaction's summary is no message to the user, and quotes what Jev may not see.
        if sent.call.envelope.kind == CallKind::Compaction {
            return;
        }
        let Some(thread) = self.threads.of_mut(&sent.call) else { return };
        match thread.transcript.push(item, Some(&sent.route.pair)) {
            Item::ToolCall { interrupts, names, .. } => {
                sent.tool_calls += 1;
                sent.tools.extend(names.iter().take(MOST_TOOLS_NAMED - sent.tools.len()).cloned());
                let interrupted = interrupts.clone();
                if context.rules.may_ask_jev() {
                    let items = vec![item.json.to_owned()];
                    self.privacy.note(Trail { folders: thread.transcript.folders(), items, is_only_output: false });
                }
                if let (Some(caller), Some(target)) = (&sent.call.thread, interrupted) {
                    self.threads.interrupt_subagent(caller, &target);
                }
            }
            Item::Assistant { text, .. } => thread.last_answer = Some(text.clone()),
            _ => {}
        }
    }

    /// Prices and records one sending of a call, learns from it, and handles its failure if it failed.
    pub(super) fn call_ended(
        &mut self,
        id: CallId,
        CallEnding { mut record, fault }: CallEnding,
        context: &mut Context<'_>,
    ) {
        let sent = match self.calls.remove(id) {
            Some(OpenCall::Sent(sent)) => sent,
            Some(OpenCall::Unread { number }) => {
                return context.record(RecordUpdate::Call(number, priced(record, &context.rules.prices)));
            }
            _ => return,
        };
        record.tool_calls = sent.tool_calls;
        record.tools.clone_from(&sent.tools);
        let tier = billed_tier(sent.service_tier(), record.service_tier.as_deref(), context.rules.sign_in);
        record.service_tier = tier.map(Into::into);
        let record = priced(record, &context.rules.prices);
        self.learn_from(&sent, &record, context);
        let status = record.status;
        self.calls.record(sent.number, record, self.task.as_ref().map(|task| task.number), context);

        let mut dispatcher = self.dispatcher();
        let host_would_refuse_history = context.upstream.unsupported.foreign_reasoning
            && dispatcher.edit(&sent.call, None, context).is_some_and(|edit| !edit.omitted.is_empty());
        if host_would_refuse_history {
            context.notice(
                "this provider refuses one model's reasoning on another, so each now gets only its own; \
                 plain `codex resume` will be refused, so resume with route-codex, which works with --off too",
            );
        }
        match fault {
            Some(fault) => dispatcher.call_failed(id, sent, fault, context),
            None if status == CallStatus::Completed => sent.succeeded(context),
            None => {}
        }
    }

    /// Asks Jev about a thread's next call while its tool is still running, so that the call need not wait.
    ///
    /// All of the next state is known by then but the tool's status, so Jev is asked about the two likeliest. An answer
    /// is used only if the real state and pairs turn out to equal those asked about. A tool step therefore costs two
    /// questions, or three after a wrong guess, and all are counted.
    pub(super) fn ask_ahead(&mut self, id: &ThreadId, off: bool, context: &mut Context<'_>) {
        self.questions.withdraw_guesses(id);
        self.questions.forget_finished();
        let Some(Thread { activity: ThreadActivity::RunningTools(last_call), transcript, .. }) = self.threads.get(id)
        else {
            return;
        };
        let Some(likely) = transcript.likely_status() else { return };
        if self.privacy.is_undecided() {
            self.privacy.inspect(self.threads.root_id(), context);
            return self.privacy.look_ahead_afterwards(id, off);
        }
        let Some(disclosure) = self.privacy.disclosure() else { return };
        let call = CallContext { off, ..CallContext::clone(last_call) };
        for pending in [likely, ToolStatus::Failed] {
            let (gate, _) = self.assessor().assess(&call, StateOptions { pending, ..StateOptions::PLAIN }, context);
            if let GateOutcome::Ask(state) = gate {
                let purpose = Purpose::Guess { thread: id.clone(), forecast: transcript.forecast(pending, disclosure) };
                self.questions.ask(call.task, Occasion::Ahead, state, purpose, context);
            }
        }
    }

    /// Brings the call's thread up to date with its input, and hands what is new there to [`privacy`](super::privacy).
    /// The step and the task in the result are placeholders, which [`Self::call_began`] replaces.
    fn take_input(&mut self, incoming: IncomingCall<'_>, off: bool, context: &Context<'_>) -> CallContext {
        let IncomingCall { envelope, input, transport, caller } = incoming;
        let is_followed = caller == Caller::Codex
            && !matches!(envelope.kind, CallKind::Prewarm | CallKind::Review | CallKind::Unknown);
        let is_root = self.threads.is_root(envelope.thread.as_ref());
        let mut unfollowed = Transcript::default();
        let transcript = match self.threads.note_request(envelope, context.now) {
            Some(thread) if is_followed => &mut thread.transcript,
            _ => &mut unfollowed,
        };
        let is_first_sight = transcript.items().next().is_none();
        let news = transcript.take_input(input);
        // A call that is not followed, such as a review's, can still bring the output of tools.
        let may_have_read_files = is_followed || (caller == Caller::Codex && transcript.has_output());
        if may_have_read_files && context.rules.may_ask_jev() && !news.is_empty() {
            self.privacy.note(Trail {
                folders: self.choices.folders_of(transcript),
                items: news.iter().map(|&index| input[index].json.to_owned()).collect(),
                is_only_output: news.iter().all(|&index| matches!(transcript.item(index), Item::ToolOutput { .. })),
            });
            if is_root && is_first_sight && transcript.has_output() {
                self.privacy.reinspect_past();
            }
        }
        let effort = transcript.updated_effort().unwrap_or(&envelope.pair.effort);
        CallContext {
            envelope: envelope.clone(),
            caller,
            transport,
            host: Pair::new(&envelope.pair.model, effort.clone()),
            task: context.numbers.newest_task(),
            step: Step::Infrastructure,
            thread: if is_followed { envelope.thread.clone() } else { None },
            off,
            arrived: context.now,
        }
    }

    fn decide_waiting_calls(&mut self, context: &mut Context<'_>) {
        for (id, call) in self.calls.take_awaiting_facts() {
            self.decide_or_wait(id, call, context);
        }
    }

    /// Decides a call, unless its task's project has yet to be read, or it is not yet known whether Jev may be asked.
    fn decide_or_wait(&mut self, id: CallId, call: CallContext, context: &mut Context<'_>) {
        let awaits_project = call.is_by_main_agent() && self.task.as_ref().is_some_and(Task::is_preparing);
        let awaits_inspection = call.is_by_any_agent() && self.privacy.is_undecided();
        if awaits_project || awaits_inspection {
            self.calls.insert(id, OpenCall::AwaitingFacts(call));
        } else {
            self.decide(id, call, context);
        }
    }

    /// Puts a call through the gates, and then either sends it or has it wait for Jev.
    fn decide(&mut self, id: CallId, mut call: CallContext, context: &mut Context<'_>) {
        let retried_route = self.take_up_first_try(&mut call, context);
        if call.is_by_any_agent() && !call.off {
            if self.dispatcher().preempt_routing(id, &call, context) {
                return;
            }
            if let Some(task) = &mut self.task {
                self.choices.announce_limit(task, context);
            }
        }
        let number = context.numbers.calls.next();
        // Only a decider service rates how the last stretch of work went.
        let is_service = context.rules.jev.as_ref().is_some_and(|jev| jev.reach == Reach::ThroughService);
        let rate_last_stretch = is_service && matches!(call.step, Step::UserTurn | Step::Correction);
        let (gate, mut offer) =
            self.assessor().assess(&call, StateOptions { rate_last_stretch, ..StateOptions::PLAIN }, context);
        let route = match (gate, retried_route) {
            (GateOutcome::Decided(route), _) => {
                offer.options.clear();
                route
            }
            (GateOutcome::Ask(_), Some(route)) | (GateOutcome::Shadow(route, _), Some(_)) => route,
            (GateOutcome::Shadow(route, state), None) => {
                let purpose = Purpose::Shadow { baseline: offer.menu.baseline.clone() };
                self.questions.ask_for_call(&call, number, state, purpose, context);
                route
            }
            (GateOutcome::Ask(state), None) => {
                let question = self.questions.ask_for_call(&call, number, state, Purpose::Decide(id), context);
                self.calls.insert(id, OpenCall::AwaitingJev { call, number, offer });
                // The answer may be here already, if the same question was asked ahead.
                return self.use_answer(question, context);
            }
        };
        self.dispatcher().send_as_decided(id, call, number, route, offer, context);
    }

    /// If Codex is retrying a call and the user has not spoken since, gives the retry the step of the first try, and
    /// returns that try's route if it can be kept.
    fn take_up_first_try(&mut self, call: &mut CallContext, context: &Context<'_>) -> Option<Route> {
        if !call.is_by_any_agent() {
            return None;
        }
        let first_try = self.threads.unfinished_call(call)?;
        call.step = first_try.step;
        let route = first_try.route.clone();
        self.assessor().can_keep_route(call, &route, context).then_some(route)
    }

    /// Uses Jev's answer to a question, once both the answer and a call that wants it are there.
    fn use_answer(&mut self, question: QuestionId, context: &mut Context<'_>) {
        let floor = self.choices.policy().confidence_floor;
        match self.questions.take_purpose(question) {
            Some(Purpose::Shadow { baseline }) => {
                self.questions.route(question, &baseline, floor, self.task.as_mut(), context);
            }
            Some(Purpose::Decide(id)) => {
                let Some(OpenCall::AwaitingJev { call, number, offer }) = self.calls.remove(id) else { return };
                let mut route =
                    self.questions.route(question, &offer.menu.baseline, floor, self.task.as_mut(), context);
                // A key that does not work is as no key: the call stays on the host, and does not go to the baseline.
                if route.reason.is_some_and(Reason::is_about_the_key) {
                    route = Route::new(&call.host, PairSource::Bypass, route.reason);
                }
                self.dispatcher().send_as_decided(id, call, number, route, offer, context);
            }
            _ => {}
        }
    }

    /// Tells the call's thread and task how a sending ended, and has Jev asked ahead if tools are about to run.
    fn learn_from(&mut self, sent: &SentCall, record: &CallRecord, context: &mut Context<'_>) {
        let call = &sent.call;
        let Some(id) = &call.thread else { return };
        let Some(thread) = self.threads.get_mut(id) else { return };
        thread.note_ending(sent, record);
        if !call.is_by_any_agent() {
            return;
        }
        if let Some(task) = &mut self.task {
            let is_of_this_task = task.number == call.task;
            // A sub-agent that has outlived its own task writes to the files of the current one.
            if record.tool_calls > 0 && (is_of_this_task || call.is_subagent()) {
                task.note_tool_use();
                if !is_of_this_task {
                    task.note_work_of_earlier_task(record);
                }
            }
            if is_of_this_task && record.status != CallStatus::Refused {
                task.note_call(record, context);
            }
        }
        match record.status {
            CallStatus::Completed if record.tool_calls > 0 => context.emit(Effect::LookAhead { thread: id.clone() }),
            CallStatus::Completed => self.questions.forget_finished(),
            _ => {}
        }
    }
}
