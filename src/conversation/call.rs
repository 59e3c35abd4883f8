//! A call's beginning and its end: the task that it belongs to, and what it tells us.

use super::billing::{billed_tier, priced};
use super::client::or_clients;
use super::context::Context;
use super::messages::{
    CallId, Caller, Dispatch, Effect, Ending, Incoming, Order, PrivacyContext, Project, Switches, TaskNumber, Trail,
};
use super::state::Conversation;
use super::task::{Task, Work};
use super::thread::{CallContext, OpenCall, Opening, Sent, ThreadActivity};
use crate::codex::wire::items::{Item, LoggedTool, RawItem};
use crate::codex::wire::paid_tools;
use crate::ledger::records::{CallRecord, Record};
use crate::routing::deny::Refusal;
use crate::routing::mandate::Pin;
use crate::routing::settings::layered;
use crate::routing::transcript::Transcript;
use crate::terms::protocol::RoundStatus;
use crate::terms::{CallKind, CallStatus, Pair, Reason, Step, ThreadId, Transport, TurnId};

const MOST_TOOLS_NAMED: usize = 8;

impl Conversation {
    pub(super) fn call_began(
        &mut self,
        id: CallId,
        incoming: Incoming<'_>,
        switches: Switches,
        context: &mut Context<'_>,
    ) {
        self.client = switches.client.or(self.client.take());
        let mut place = self.follow(incoming, switches.off, context);
        match (place.caller, place.envelope.kind) {
            (Caller::Judge(_), CallKind::Prewarm) => {}
            (Caller::Judge(_), _) => place.step = Step::Verification,
            (_, CallKind::Turn) => place.step = self.take_user_turn(&place, switches.pin),
            (_, CallKind::Subagent) => place.step = Step::ToolStep,
            (_, CallKind::Unknown) if !place.off => {
                context.notice("Codex made calls of a kind that route-codex does not know; they ran unrouted");
            }
            _ => {}
        }
        place.task = self.task_for(&place, context);
        if let Some(thread) = place.envelope.thread.as_ref().and_then(|thread| self.threads.get_mut(thread)) {
            thread.serving = place.envelope.turn.clone().map(|turn| (turn, place.task)).or(thread.serving.take());
        }
        if place.is_work() && !place.is_turn() {
            self.follow_subagent(&place, context);
        }
        if place.step == Step::UserTurn
            && let Some(task) = &mut self.task
        {
            task.steer();
        }
        self.decide_or_wait(id, place, context);
        self.privacy.inspect(&self.root, context);
    }

    fn decide_or_wait(&mut self, id: CallId, place: CallContext, context: &mut Context<'_>) {
        let lacks_project = place.is_turn() && self.task.as_ref().is_some_and(Task::is_preparing);
        if lacks_project || (place.is_work() && self.privacy.is_undecided()) {
            self.calls.insert(id, OpenCall::AwaitingProject(place));
        } else {
            self.decide(id, place, context);
        }
    }

    /// Brings the call's thread up to date with its input.
    fn follow(&mut self, incoming: Incoming<'_>, off: bool, context: &Context<'_>) -> CallContext {
        let Incoming { envelope, input, transport, caller } = incoming;
        let is_followed = caller == Caller::Codex
            && !matches!(envelope.kind, CallKind::Prewarm | CallKind::Review | CallKind::Unknown);
        let mut unfollowed = Transcript::default();
        let mut transcript = &mut unfollowed;
        if let Some(id) = &envelope.thread {
            let thread = self.threads.entry(id.clone()).or_default();
            thread.last_active = context.now;
            if envelope.kind == CallKind::Prewarm && matches!(thread.opening, Opening::Unseen) {
                thread.opening = Opening::Prewarmed(envelope.pair.clone());
            }
            if is_followed {
                transcript = &mut thread.transcript;
            }
        }
        let is_first_sight = transcript.items().next().is_none();
        let news = transcript.follow(input);
        let may_have_read = is_followed || (caller == Caller::Codex && transcript.has_output());
        if may_have_read && may_ask_jev(context) && !news.is_empty() {
            self.privacy.note(Trail {
                folders: or_clients(transcript.folders(), self.client.as_ref()),
                items: news.iter().map(|&index| input[index].json.to_owned()).collect(),
                is_only_output: news.iter().all(|&index| matches!(transcript.item(index), Item::ToolOutput { .. })),
            });
            if is_first_sight && transcript.has_output() && envelope.thread.as_ref() == Some(&self.root) {
                self.privacy.note_resumed();
            }
        }
        CallContext {
            envelope: envelope.clone(),
            caller,
            transport,
            host: Pair::new(&envelope.pair.model, transcript.updated_effort().unwrap_or(&envelope.pair.effort).clone()),
            task: context.numbers.newest_task(),
            step: Step::Infrastructure,
            thread: if is_followed { envelope.thread.clone() } else { None },
            off,
            arrived: context.now,
        }
    }

    /// Takes in the user's words and wishes.
    fn take_user_turn(&mut self, place: &CallContext, pin: Option<Pin>) -> Step {
        let thread = self.threads.entry(self.root.clone()).or_default();
        let step = thread.transcript.listen(&place.envelope.turn.clone().unwrap_or_default());
        thread.host = Some(place.host.clone());
        if step == Step::UserTurn {
            thread.activity = ThreadActivity::Idle;
            thread.last_answer = None;
        }
        let opening = std::mem::replace(&mut thread.opening, Opening::InUse);
        if self.client.is_some() {
            return step;
        }
        // A thread that already has answers at its first turn was resumed, on a pair that nobody chose just now.
        match opening {
            Opening::Prewarmed(restored) if thread.transcript.has_output() => self.mandates.not_chosen(&restored),
            Opening::Unseen if thread.transcript.has_output() => self.mandates.not_chosen(&place.host),
            _ => {}
        }
        if !thread.transcript.in_plan_mode() {
            self.mandates.saw(&place.host);
        }
        if let Some(pin) = pin {
            self.mandates.apply(pin, &place.host);
        }
        step
    }

    /// The task that a call counts toward, which the call may open.
    fn task_for(&mut self, place: &CallContext, context: &mut Context<'_>) -> TaskNumber {
        let envelope = &place.envelope;
        if let Caller::Judge(task) = place.caller {
            return task;
        }
        if let Some(task) = envelope.turn.as_ref().and_then(|turn| self.task_of_turn(turn)) {
            return task.id;
        }
        let is_root = envelope.thread.as_ref() == Some(&self.root);
        let is_first = context.numbers.tasks.is_unused();
        match envelope.kind {
            CallKind::Turn => return self.open_task(place, context),
            // A turn can begin by compacting, and a run can do nothing else.
            CallKind::Compaction if is_root && (envelope.precedes_turn || is_first) => {
                return self.open_task(place, context);
            }
            CallKind::Review | CallKind::Unknown => self.ensure_a_task(context),
            _ => {}
        }
        // A sub-agent can outlive the task that spawned it.
        let earlier = envelope.thread.as_ref().and_then(|id| self.threads.get(id)?.serving.as_ref());
        let earlier = earlier.filter(|(turn, _)| Some(turn) == envelope.turn.as_ref()).map(|(_, task)| *task);
        earlier.or(self.task.as_ref().map(|task| task.id)).unwrap_or(context.numbers.newest_task())
    }

    fn open_task(&mut self, place: &CallContext, context: &mut Context<'_>) -> TaskNumber {
        // That tool may have written since the last call.
        if self.is_a_subagent_in_a_tool()
            && let Some(earlier) = &mut self.task
        {
            earlier.note_work(1);
        }
        let is_first = self.task.is_none();
        self.abandon_turn(context);
        let carried = self.task.take().map(|earlier| earlier.close(context)).unwrap_or_default();
        let folder = self.client.as_ref().map(|client| client.folder.as_path());
        let task = self.task.insert(Task::open(place.envelope.turn.clone(), folder, carried, context)).id;
        self.record_early_calls(Some(task), context);
        let transcript = &self.threads.entry(self.root.clone()).or_default().transcript;
        let last_words = if place.is_turn() { transcript.request().last().cloned() } else { None };
        context.emit(Effect::ReadProject {
            task,
            thread: (is_first && transcript.has_output()).then(|| self.root.clone()),
            folders: or_clients(transcript.folders(), self.client.as_ref()),
            last_words,
        });
        task
    }

    /// Gives a home to the calls of a run that has no turn of the user's, such as a review.
    pub(super) fn ensure_a_task(&mut self, context: &mut Context<'_>) {
        if context.numbers.tasks.is_unused() {
            self.task = Some(Task::open(None, None, Work::default(), context));
        }
    }

    pub(super) fn project_read(&mut self, id: TaskNumber, mut project: Project, off: bool, context: &mut Context<'_>) {
        let Some(task) = self.task.as_mut().filter(|task| task.id == id) else { return };
        if let Some((plan, thread)) = project.approved_plan.take().zip(self.threads.get_mut(&self.root)) {
            thread.transcript.extend_request(&plan);
        }
        let surroundings = self.threads.get(&self.root).map(|thread| thread.transcript.surroundings());
        task.start(project.clone(), &self.root, surroundings.unwrap_or_default().writable_roots(), off, context);
        self.heed_client(&project, context);
        self.policy = layered(&context.rules.policy, &project.settings).into();
        self.decide_waiting_calls(context);
        self.privacy.inspect(&self.root, context);
    }

    pub(super) fn inspected(&mut self, finding: Result<PrivacyContext, Refusal>, context: &mut Context<'_>) {
        let looking_ahead = self.privacy.conclude(finding, context);
        self.decide_waiting_calls(context);
        for (thread, off) in looking_ahead {
            self.ask_ahead(&thread, off, context);
        }
        self.privacy.inspect(&self.root, context);
    }

    fn decide_waiting_calls(&mut self, context: &mut Context<'_>) {
        let waiting = self.calls.extract_if(|_, call| matches!(call, OpenCall::AwaitingProject(_)));
        for (id, call) in waiting.collect::<Vec<_>>() {
            if let OpenCall::AwaitingProject(place) = call {
                self.decide_or_wait(id, place, context);
            }
        }
    }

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

    pub(super) fn log_read(
        &mut self,
        id: &ThreadId,
        statuses: Vec<LoggedTool>,
        turn_is_over: bool,
        ended_turn: Option<&TurnId>,
        context: &mut Context<'_>,
    ) {
        let Some(thread) = self.threads.get_mut(id) else { return };
        thread.transcript.note_logged(statuses);
        // Nothing on the wire tells a sub-agent that the user interrupted, or that gave up, from one that will call again.
        if turn_is_over && *id != self.root {
            thread.activity = ThreadActivity::Idle;
        }
        // A `!command` is a turn too, and may begin at once. Where the log names no turn, a call under way is of a later one.
        let has_ended = ended_turn.is_some_and(|turn| self.task_of_turn(turn).is_some());
        if *id == self.root && (has_ended || (turn_is_over && !self.calls.values().any(OpenCall::is_work))) {
            self.turn_ended(context);
        }
    }

    pub(super) fn item_finished(&mut self, id: CallId, item: RawItem<'_>, context: &mut Context<'_>) {
        let Some(OpenCall::Sent(sent)) = self.calls.get_mut(&id) else { return };
        if let Some(tool) = paid_tools::in_item(item.json) {
            let used = CallRecord {
                task: sent.place.task.0,
                ..CallRecord::of_used_tool(tool, sent.place.transport, context.now)
            };
            let number = context.numbers.calls.next();
            context.record(Record::Call(number, used));
        }
        // A summary is no message to the user, and quotes what Jev may not see.
        if sent.place.envelope.kind == CallKind::Compaction {
            return;
        }
        let Some(thread) = sent.place.thread.as_ref().and_then(|thread| self.threads.get_mut(thread)) else { return };
        match thread.transcript.push(item, Some(&sent.route.pair)) {
            Item::ToolCall { interrupts, names, .. } => {
                sent.tool_calls += 1;
                sent.tools.extend(names.iter().take(MOST_TOOLS_NAMED - sent.tools.len()).cloned());
                let interruption = interrupts.clone().zip(sent.place.thread.clone());
                if may_ask_jev(context) {
                    let items = vec![item.json.to_owned()];
                    self.privacy.note(Trail { folders: thread.transcript.folders(), items, is_only_output: false });
                }
                if let Some((target, caller)) = interruption {
                    self.interrupt_subagent(&caller, &target);
                }
            }
            Item::Assistant { text, .. } => thread.last_answer = Some(text.clone()),
            _ => {}
        }
    }

    pub(super) fn call_ended(&mut self, id: CallId, Ending { mut record, fault }: Ending, context: &mut Context<'_>) {
        let sent = match self.calls.remove(&id) {
            Some(OpenCall::Sent(sent)) => sent,
            Some(OpenCall::Unread { number }) => return context.record(Record::Call(number, priced(record, context))),
            _ => return,
        };
        record.tool_calls = sent.tool_calls;
        record.tools.clone_from(&sent.tools);
        let was_dropped = sent.edit.as_ref().is_some_and(|edit| edit.drop_service_tier);
        let asked = sent.place.envelope.service_tier.as_deref().filter(|_| !was_dropped);
        record.service_tier = billed_tier(asked, record.service_tier.as_deref(), context.rules.sign_in).map(Into::into);
        let record = priced(record, context);
        self.learn_from(&sent, &record, context);
        let status = record.status;
        self.record_call(sent.number, record, context);
        if context.upstream.unsupported.foreign_reasoning
            && self.edit(&sent.place, None, context).is_some_and(|edit| !edit.omitted.is_empty())
        {
            context.notice(
                "this provider refuses one model's reasoning on another, so each now gets only its own; \
                 plain `codex resume` will be refused, so resume with route-codex, which works with --off too",
            );
        }
        match fault {
            Some(fault) => self.call_failed(id, sent, fault, context),
            None if status == CallStatus::Completed => sent.succeeded(context),
            None => {}
        }
    }

    fn learn_from(&mut self, Sent { place, edit, .. }: &Sent, call: &CallRecord, context: &mut Context<'_>) {
        let Some((id, thread)) = place.thread.as_ref().and_then(|id| Some((id, self.threads.get_mut(id)?))) else {
            return;
        };
        // A sub-agent that has outlived its task writes to the files of the current one.
        if let Some(task) = &mut self.task
            && place.is_work()
            && (task.id == place.task || !place.is_turn())
        {
            task.note_work(call.tool_calls);
        }
        // Unless the user has spoken by the next call, Codex gave up on a stalled stream.
        if let (CallStatus::Cancelled, ThreadActivity::Calling(unfinished)) = (call.status, &mut thread.activity) {
            unfinished.failures = unfinished.failures.saturating_add(1);
        }
        // Codex's next try then runs on the host.
        if place.envelope.kind == CallKind::Compaction && call.status != CallStatus::Completed {
            thread.current = None;
        }
        let status = match call.status {
            CallStatus::Refused => return,
            CallStatus::Completed => RoundStatus::Completed,
            CallStatus::Cancelled => RoundStatus::Interrupted,
            CallStatus::Failed => RoundStatus::Failed,
        };
        // A fresh takeover's count is not that of the whole history.
        let is_whole = edit.as_ref().is_none_or(|edit| edit.handover.is_none());
        thread.transcript.settle(status, call.usage.total().filter(|_| is_whole));
        if !place.is_work() {
            return;
        }
        thread.current = call.pair();
        if let Some(task) = self.task.as_mut().filter(|task| task.id == place.task) {
            task.note_call(call, context);
        }
        if status == RoundStatus::Completed && call.tool_calls > 0 {
            thread.activity = ThreadActivity::RunningTools(place.clone().into());
            context.emit(Effect::LookAhead { thread: id.clone() });
        } else if status == RoundStatus::Completed {
            thread.activity = ThreadActivity::Idle;
            self.questions.forget_finished();
        }
    }
}

/// In a run that cannot, no call waits for an inspection. A later run finds what it needs in Codex's log.
fn may_ask_jev(context: &Context<'_>) -> bool {
    context.rules.jev.is_some() && !context.rules.always_off
}
