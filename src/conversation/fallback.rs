//! What follows when a call fails.
//!
//! Nothing that we chose or started may end a turn that plain Codex would have finished. So when an edited request
//! fails, the host stands in. There are three exceptions, which reach Codex as they are: the user interrupted the call,
//! a policy blocked it (routing is no way round a block), or the whole account has hit a limit (no model can be paid
//! for). A rate limit or a plan's usage limit is not among them, since it can be one model's alone.
//!
//! **Before any output,** the original request is sent, and Codex sees nothing of the failure. A server error or a
//! lost connection is first tried once more as it was, since the host's cache is cold. If the original succeeds, the
//! run learns from that, and if it fails too, Codex gets its failure:
//!
//! | The edited request | Reason recorded | Afterwards |
//! |---|---|---|
//! | met a limit, a server error or a lost connection, or was cut short | `unavailable` | The pair [rests][rest]. |
//! | got `invalid_encrypted_content` | `rejected` | Each model is sent only its own reasoning, from the resend on. |
//! | was too large | `rejected` | The size that the resend reports decides which windows fit. |
//! | was refused, and was a fresh takeover | `rejected` | A takeover gets the whole history. |
//! | was refused, and held our effort items | `rejected` | Effort is changed at the top level. |
//! | was refused otherwise | `rejected` | The pair is out for the run. |
//!
//! [rest]: Rest::after
//!
//! **Once output has begun,** a request cannot be sent again unseen, so Codex gets a broken stream and retries. Its
//! retry keeps the route after one cut or stall. After a second, or after any other failure, it goes to the host. That
//! needs the provider's `stream_max_retries` to be 2 or more, as it is by default.
//!
//! **A correction** that cannot finish, even for a policy block, is given up, and the turn ends on the answer that the
//! agent gave before we sent it back.

use super::calls::{CallContext, Sending, SentCall, Suspect};
use super::context::Context;
use super::dispatch::Dispatcher;
use super::messages::{CallFault, Caller, Effect, Order};
use super::numbers::CallId;
use super::threads::ThreadActivity;
use crate::codex::wire::errors::{ErrorKind, UpstreamError};
use crate::routing::gates::Route;
use crate::routing::upstream::Rest;
use crate::terms::{CallKind, PairSource, Reason};

/// How often a call may break off or stall on the pair that we chose, before Codex's retry goes to the host.
const MOST_FAILURES: u8 = 2;
/// How often a login may be refused before we take it that Codex's refresh will not cure it.
const MOST_SIGN_IN_FAILURES: u8 = 2;

impl Dispatcher<'_> {
    /// Decides what follows a failed sending. If this gives no order, Codex gets the failure as it is.
    pub fn call_failed(&mut self, id: CallId, mut failed: SentCall, fault: CallFault, context: &mut Context<'_>) {
        let CallFault { error, after_output } = fault;
        if failed.call.envelope.kind == CallKind::Compaction && self.threads.is_root(failed.call.thread.as_ref()) {
            self.calls.failed_compaction = Some(error.kind);
        }
        let was_on_flex = failed.call.is_on_flex() && failed.service_tier().is_some();
        if error.is_flex_busy && was_on_flex && !after_output {
            return self.leave_flex(id, failed, context);
        }
        if error.kind.is_final() {
            return self.accept_failure(id, failed, error.kind, context);
        }
        // A judge's call is not sent again. Its pair rests, so that the host judges when the job is repeated.
        if let (Caller::Judge(_), Some(rest)) = (failed.call.caller, Rest::after(&error, context.now)) {
            return context.upstream.set_rest(failed.route.pair, Some(rest));
        }
        context.upstream.unsupported.foreign_reasoning |= error.kind == ErrorKind::ForeignReasoning;
        let least_edit = self.edit(&failed.call, None, context);
        let is_edited = least_edit != failed.edit;
        let can_resend = !after_output && !matches!(error.kind, ErrorKind::Reconnect | ErrorKind::Unreachable);
        let is_prewarm = failed.call.envelope.kind == CallKind::Prewarm;

        // The host's cache is cold, so a fault that may pass is worth a second try on the same pair.
        let is_worth_repeating = error.kind == ErrorKind::Transient && failed.sending == Sending::First && !is_prewarm;
        if can_resend && is_worth_repeating && (is_edited || self.is_correction(&failed.call)) {
            return self.send_again(id, SentCall { sending: Sending::Repeat, ..failed }, context);
        }
        if can_resend && is_edited {
            // A prewarm generates nothing, so the host's success with one would prove nothing against our pair.
            failed.suspect = if is_prewarm { None } else { failed.suspect_for(&error, context) };
            let route = Route::new(&failed.call.host, PairSource::Fallback, reason_for(&error));
            let on_host = SentCall { route, role: None, edit: least_edit, sending: Sending::Original, ..failed };
            return self.send_again(id, on_host, context);
        }
        self.leave_to_codex(id, &failed, &error, is_edited && after_output, context);
    }

    /// Settles the two kinds of call that are not routed afresh. One that belongs to an abandoned correction is
    /// answered. A retry that has failed too often is sent on the host, or its correction is given up.
    ///
    /// Gives whether an order was given. If not, the call is to be decided as usual.
    pub fn preempt_routing(&mut self, id: CallId, call: &CallContext, context: &mut Context<'_>) -> bool {
        // A correction that was given up had asked for a tool before it failed, so Codex has come back with the result.
        if call.is_by_main_agent()
            && let Some(answer) = self.task.as_ref().and_then(|task| task.closing_answer())
        {
            context.emit(Effect::Order { call: id, order: Order::Answer(answer) });
            return true;
        }
        let Some(unfinished) = self.threads.unfinished_call(call) else { return false };
        if unfinished.failures < MOST_FAILURES {
            return false;
        }
        if unfinished.route.pair == call.host {
            let is_correction = self.is_correction(call);
            if is_correction {
                self.give_up_correction(id, ErrorKind::Transient, context);
            }
            return is_correction;
        }
        let rest = Rest::after(&UpstreamError::LOST, context.now);
        let suspect = unfinished.suspect.take().or(rest.map(|rest| Suspect::Pair(unfinished.route.pair.clone(), rest)));
        let route = Route::new(&call.host, PairSource::Fallback, Reason::Unavailable);
        unfinished.route = route.clone();
        unfinished.failures = 0;
        let edit = self.edit(call, None, context);
        // The 0 is a placeholder: `send_again` numbers the record.
        let on_host = SentCall { sending: Sending::Original, suspect, ..SentCall::new(call.clone(), 0, route, edit) };
        self.send_again(id, on_host, context);
        true
    }

    /// Saves the agent's answer if a correction's compaction has failed, and Codex has ended the turn for that.
    ///
    /// We cannot answer in a summary's place, as we do for other calls, because that would replace the history. So the
    /// answer from before the correction is handed to whoever waits for one.
    pub fn rescue_answer(&mut self, context: &mut Context<'_>) {
        let Some(why) = self.calls.failed_compaction.take() else { return };
        let Some(task) = &mut self.task else { return };
        let Some(answer) = task.give_up(context) else { return };
        task.finish_giving_up();
        context.notice(given_up(why));
        context.emit(Effect::AnswerForCodex(answer));
    }

    /// Handles a failure after which we cannot send the request again ourselves, by counting it for Codex's retry.
    ///
    /// `must_be_retried` says that our edit failed after output had begun. Some errors would end Codex's turn, so Codex
    /// then gets a broken stream instead, which it always retries.
    fn leave_to_codex(
        &mut self,
        id: CallId,
        failed: &SentCall,
        error: &UpstreamError,
        must_be_retried: bool,
        context: &mut Context<'_>,
    ) {
        let break_off = Effect::Order { call: id, order: Order::BreakOff };
        if must_be_retried && !failed.call.is_by_any_agent() {
            return context.emit(break_off);
        }
        let is_correction = self.is_correction(&failed.call);
        let Some(unfinished) = self.threads.unfinished_call(&failed.call) else { return };
        match error.kind {
            ErrorKind::Reconnect => unfinished.failures = unfinished.failures.saturating_add(1),
            _ if must_be_retried => {
                let was_cut = *error == UpstreamError::LOST;
                unfinished.failures = if was_cut { unfinished.failures + 1 } else { MOST_FAILURES };
                unfinished.suspect = failed.suspect_for(error, context);
                context.emit(break_off);
            }
            ErrorKind::Unauthorized if unfinished.sign_in_failures < MOST_SIGN_IN_FAILURES => {
                unfinished.sign_in_failures += 1
            }
            _ if is_correction => self.give_up_correction(id, error.kind, context),
            ErrorKind::Unauthorized | ErrorKind::Unreachable => {}
            _ => unfinished.failures = unfinished.failures.saturating_add(1),
        }
    }

    /// Sends the same pair again at the standard tier. The task stays on that tier, so that its cache holds.
    fn leave_flex(&mut self, id: CallId, mut failed: SentCall, context: &mut Context<'_>) {
        if let Some(task) = &mut self.task {
            task.has_left_flex = true;
        }
        context.notice("the flex tier had no room, so the rest of the task ran at the standard tier and price");
        let edit = failed.edit.take();
        failed.edit = self.amend(&failed.call, context, |original| original.without_its_tier(edit));
        self.send_again(id, failed, context);
    }

    /// Lets a final failure stand. Any retry of Codex's keeps the failed route, so that no other model is tried.
    fn accept_failure(&mut self, id: CallId, failed: SentCall, why: ErrorKind, context: &mut Context<'_>) {
        if self.is_correction(&failed.call) {
            return self.give_up_correction(id, why, context);
        }
        if failed.call.is_by_any_agent()
            && let Some(unfinished) = self.threads.unfinished_call(&failed.call)
        {
            unfinished.route = failed.route;
        }
    }

    /// Ends the turn on the agent's earlier answer. The agent had finished before we sent it back, so plain Codex would
    /// have ended there.
    fn give_up_correction(&mut self, id: CallId, why: ErrorKind, context: &mut Context<'_>) {
        let Some(answer) = self.task.as_mut().and_then(|task| task.give_up(context)) else { return };
        if let Some(root) = self.threads.root_mut() {
            root.activity = ThreadActivity::Idle;
        }
        context.notice(given_up(why));
        context.emit(Effect::Order { call: id, order: Order::Answer(answer) });
    }

    /// Whether the agent makes this call only because we sent it back.
    fn is_correction(&self, call: &CallContext) -> bool {
        call.is_by_main_agent() && self.task.as_ref().is_some_and(|task| task.is_correcting())
    }
}

impl SentCall {
    /// Draws the lesson from a sending that completed: whatever was suspected of the failure before it is now blamed.
    pub fn succeeded(self, context: &mut Context<'_>) {
        if let Caller::Judge(_) = self.call.caller {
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

    /// What to blame for this sending's failure, if the original request now succeeds.
    fn suspect_for(&self, error: &UpstreamError, context: &Context<'_>) -> Option<Suspect> {
        let edit = self.edit.as_ref()?;
        match error.kind {
            // The history is at fault and not our edit, so any earlier suspect stays.
            ErrorKind::ForeignReasoning => self.suspect.clone(),
            ErrorKind::Refused if edit.handover.is_some() => Some(Suspect::FreshStart),
            ErrorKind::Refused if !edit.updates.is_empty() => Some(Suspect::EffortUpdates),
            // The planner is the host itself, which must not rest because our instruction to it failed.
            _ if edit.instruction.is_some() && edit.pair == self.call.host => None,
            _ => Some(Suspect::Pair(edit.pair.clone(), Rest::after(error, context.now)?)),
        }
    }
}

fn given_up(why: ErrorKind) -> String {
    format!("a correction met {why} and was given up; the answer is the agent's last before it")
}

/// The reason that is recorded when the host stands in after this error.
fn reason_for(error: &UpstreamError) -> Reason {
    match error.kind {
        ErrorKind::Limited | ErrorKind::Incomplete | ErrorKind::Transient => Reason::Unavailable,
        _ => Reason::Rejected,
    }
}
