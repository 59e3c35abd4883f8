//! What follows when a call fails. Nothing that we chose or started may end a turn that plain Codex would finish,
//! so the host takes the call unless there is a reason not to.

use super::context::Context;
use super::messages::{CallId, Caller, Effect, Fault, Order};
use super::state::Conversation;
use super::task::Task;
use super::thread::{CallContext, Sent, Suspect, ThreadActivity, Try};
use crate::codex::wire::errors::{ErrorKind, UpstreamError};
use crate::routing::gates::Route;
use crate::routing::upstream::Rest;
use crate::terms::{CallKind, Reason, Source};

/// Codex retries a call that broke off or stalled. After so many, we stop trying what we chose.
const MOST_FAILURES: u8 = 2;
/// A login that a refresh can cure has been refused this often by then.
const MOST_SIGN_IN_FAILURES: u8 = 2;

impl Conversation {
    pub(super) fn call_failed(&mut self, id: CallId, mut failed: Sent, fault: Fault, context: &mut Context<'_>) {
        let Fault { error, after_output } = fault;
        if failed.place.envelope.kind == CallKind::Compaction && failed.place.thread.as_ref() == Some(&self.root) {
            self.failed_compaction = Some(error.kind);
        }
        let was_on_flex = failed.place.is_on_flex() && failed.edit.as_ref().is_none_or(|edit| !edit.drop_service_tier);
        if error.is_flex_busy && was_on_flex && !after_output {
            return self.leave_flex(id, failed, context);
        }
        if error.kind.is_final() {
            return self.accept_failure(id, failed, error.kind, context);
        }
        if let (Caller::Judge(_), Some(rest)) = (failed.place.caller, Rest::after(&error, context.now)) {
            return context.upstream.set_rest(failed.route.pair, Some(rest));
        }
        context.upstream.unsupported.foreign_reasoning |= error.kind == ErrorKind::ForeignReasoning;
        let original = self.edit(&failed.place, None, context);
        let is_edited = original != failed.edit;
        let is_correction = self.is_correcting(&failed.place);
        let can_resend = !after_output && !matches!(error.kind, ErrorKind::Reconnect | ErrorKind::Unreachable);
        let is_prewarm = failed.place.envelope.kind == CallKind::Prewarm;

        // The host's cache is cold, so a fault that may pass is worth a second try.
        if can_resend
            && error.kind == ErrorKind::Transient
            && failed.attempt == Try::First
            && !is_prewarm
            && (is_edited || is_correction)
        {
            return self.send_again(id, Sent { attempt: Try::Second, ..failed }, context);
        }
        if can_resend && is_edited {
            // A prewarm generates nothing, so the host's success with one proves nothing.
            failed.suspect = if is_prewarm { None } else { failed.suspect_for(&error, context) };
            let route = Route::new(&failed.place.host, Source::Fallback, reason_for(&error));
            return self.send_again(
                id,
                Sent { route, role: None, edit: original, attempt: Try::Original, ..failed },
                context,
            );
        }

        if is_edited && after_output && !failed.place.is_work() {
            return context.emit(Effect::Order { call: id, order: Order::BreakOff });
        }

        let suspect = failed.suspect_for(&error, context);
        let Some(ThreadActivity::Calling(call)) = self.thread_of(&failed.place).map(|thread| &mut thread.activity)
        else {
            return;
        };
        match error.kind {
            ErrorKind::Reconnect => call.failures = call.failures.saturating_add(1),
            // Some errors end Codex's turn. A broken stream makes it try again, and that goes to the host.
            _ if is_edited && after_output => {
                call.failures = if error == UpstreamError::LOST { call.failures + 1 } else { MOST_FAILURES };
                call.suspect = suspect;
                context.emit(Effect::Order { call: id, order: Order::BreakOff });
            }
            ErrorKind::Unauthorized if call.sign_in_failures < MOST_SIGN_IN_FAILURES => call.sign_in_failures += 1,
            _ if is_correction => self.give_up_correction(id, error.kind, context),
            ErrorKind::Unauthorized | ErrorKind::Unreachable => {}
            _ => call.failures = call.failures.saturating_add(1),
        }
    }

    /// Sends the same pair again at the standard tier. The task stays there, so that its cache holds.
    fn leave_flex(&mut self, id: CallId, mut failed: Sent, context: &mut Context<'_>) {
        if let Some(task) = &mut self.task {
            task.has_left_flex = true;
        }
        context.notice("the flex tier had no room, so the rest of the task ran at the standard tier and price");
        let edit = failed.edit.take();
        let edit = self.amended(&failed.place, context, |original| original.without_its_tier(edit));
        self.send_again(id, Sent { edit, ..failed }, context);
    }

    /// No other model is tried, by us or through a retry of Codex's.
    fn accept_failure(&mut self, id: CallId, failed: Sent, why: ErrorKind, context: &mut Context<'_>) {
        if self.is_correcting(&failed.place) {
            return self.give_up_correction(id, why, context);
        }
        if failed.place.is_work()
            && let Some(ThreadActivity::Calling(call)) =
                self.thread_of(&failed.place).map(|thread| &mut thread.activity)
        {
            call.route = failed.route;
        }
    }

    fn send_again(&mut self, id: CallId, sent: Sent, context: &mut Context<'_>) {
        let place = CallContext { arrived: context.now, ..sent.place };
        let again = Sent { number: context.numbers.calls.next(), place, tool_calls: 0, tools: Vec::new(), ..sent };
        self.send(id, again, Vec::new(), Vec::new(), context);
    }

    /// Takes over a call that Codex is retrying, if it has failed too often. False if it is to be decided as usual.
    pub(super) fn rescue_retry(&mut self, id: CallId, place: &CallContext, context: &mut Context<'_>) -> bool {
        // The correction had asked for a tool before it failed, so Codex has come back with the result.
        if place.is_turn()
            && let Some(answer) = self.task.as_ref().and_then(Task::closing_answer)
        {
            context.emit(Effect::Order { call: id, order: Order::Answer(answer) });
            return true;
        }
        let Some(ThreadActivity::Calling(call)) = self.thread_of(place).map(|thread| &mut thread.activity) else {
            return false;
        };
        if call.failures < MOST_FAILURES {
            return false;
        }
        if call.route.pair == place.host {
            let is_correction = self.is_correcting(place);
            if is_correction {
                self.give_up_correction(id, ErrorKind::Transient, context);
            }
            return is_correction;
        }
        let rest = Rest::after(&UpstreamError::LOST, context.now);
        let suspect = call.suspect.take().or(rest.map(|rest| Suspect::Pair(call.route.pair.clone(), rest)));
        let route = Route::new(&place.host, Source::Fallback, Reason::Unavailable);
        call.route = route.clone();
        call.failures = 0;
        let edit = self.edit(place, None, context);
        let sent = Sent {
            place: place.clone(),
            number: 0,
            route,
            role: None,
            edit,
            attempt: Try::Original,
            tool_calls: 0,
            tools: Vec::new(),
            suspect,
        };
        self.send_again(id, sent, context);
        true
    }

    fn is_correcting(&self, place: &CallContext) -> bool {
        place.is_turn() && self.task.as_ref().is_some_and(|task| task.is_correcting())
    }

    /// Codex ends a turn whose compaction fails, and we cannot answer in a summary's place: it would replace the history.
    /// If a correction called for that compaction, the agent's earlier answer is handed to whoever waits for one.
    pub(super) fn rescue_answer(&mut self, context: &mut Context<'_>) {
        let Some(why) = self.failed_compaction.take() else { return };
        let Some(task) = &mut self.task else { return };
        let Some(answer) = task.give_up(context) else { return };
        task.finish_giving_up();
        context.notice(given_up(why));
        context.emit(Effect::AnswerForCodex(answer));
    }

    /// The agent had finished before we sent it back, so the turn ends on the answer that it gave.
    fn give_up_correction(&mut self, id: CallId, why: ErrorKind, context: &mut Context<'_>) {
        let Some(answer) = self.task.as_mut().and_then(|task| task.give_up(context)) else { return };
        if let Some(thread) = self.threads.get_mut(&self.root) {
            thread.activity = ThreadActivity::Idle;
        }
        context.notice(given_up(why));
        context.emit(Effect::Order { call: id, order: Order::Answer(answer) });
    }
}

fn given_up(why: ErrorKind) -> String {
    format!("a correction met {why} and was given up; the answer is the agent's last before it")
}

fn reason_for(error: &UpstreamError) -> Reason {
    match error.kind {
        ErrorKind::Limited | ErrorKind::Incomplete | ErrorKind::Transient => Reason::Unavailable,
        _ => Reason::Rejected,
    }
}

impl Sent {
    /// What was to blame, if the original now succeeds.
    fn suspect_for(&self, error: &UpstreamError, context: &Context<'_>) -> Option<Suspect> {
        let edit = self.edit.as_ref()?;
        match error.kind {
            ErrorKind::ForeignReasoning => self.suspect.clone(),
            ErrorKind::Refused if edit.handover.is_some() => Some(Suspect::FreshStart),
            ErrorKind::Refused if !edit.updates.is_empty() => Some(Suspect::EffortUpdates),
            _ if edit.instruction.is_some() && edit.pair == self.place.host => None,
            _ => Some(Suspect::Pair(edit.pair.clone(), Rest::after(error, context.now)?)),
        }
    }

    pub fn succeeded(self, context: &mut Context<'_>) {
        if let Caller::Judge(_) = self.place.caller {
            context.upstream.set_rest(self.route.pair, None);
        }
        match self.suspect {
            Some(Suspect::Pair(pair, rest)) => {
                context.notice(match rest {
                    Rest::ForTheRun => format!(
                        "the provider refused {pair}, so it is out for this run; if that lasts, list the others: \
                         `route-codex config set routing.pairs PAIR,PAIR`"
                    ),
                    Rest::Until(_) => {
                        format!("{pair} was unavailable, so your own model stood in and it rested for a while")
                    }
                });
                context.upstream.set_rest(pair, Some(rest));
            }
            Some(Suspect::FreshStart) => {
                context.notice(
                    "the upstream refused a takeover without the failed attempts, so it now gets the whole history",
                );
                context.upstream.unsupported.fresh_starts = true;
            }
            Some(Suspect::EffortUpdates) => {
                context.notice("the upstream refused configuration_update, so each effort now has a cache of its own");
                context.upstream.unsupported.effort_updates = true;
            }
            None => {}
        }
    }
}
