//! The answers to the two questions that come over the loopback channel: the Stop hook's, and the TUI footer's.

use std::sync::Arc;

use super::state::Session;
use crate::codex::hooks::{StopInput, StopReply};
use crate::codex::launch::arguments::Interface;
use crate::conversation::{Event, HookStep, Job, SendBack, TaskNumber};
use crate::ledger::lines::turn::AfterStop;
use crate::platform::text::counted;
use crate::platform::{blocking, console};
use crate::terms::ThreadId;

/// What the user is told if a turn bypassed the proxy.
pub const NO_CALL_SEEN: &str = "Codex ran a turn, but no call came through the proxy, so nothing was routed or recorded; \
    a resumed session may belong to another provider";

impl Session {
    /// Answers the Stop hook, once any verification has run: either the turn may end, or the agent is sent back.
    ///
    /// Dropping the future cancels the verification.
    pub async fn turn_stopped(self: &Arc<Self>, stop: StopInput) -> StopReply {
        // A thread that bypasses the proxy is not checked. Its client is told why once the turn has completed.
        if stop.thread.as_ref().is_some_and(|thread| self.why_thread_bypasses_proxy(thread).is_some()) {
            return StopReply::allow(None);
        }
        let off = self.is_off().await;
        let Some(id) = self.conversations.lock().of_turn(&stop.turn_id) else {
            self.recorder.notice(NO_CALL_SEEN);
            return StopReply::allow(Some(format!("route-codex: {NO_CALL_SEEN}")));
        };
        // A sub-agent's log may show that it has stopped, which the wire does not.
        let subagents = self.conversations.lock().subagents_at_work(&id);
        for thread in &subagents {
            self.thread_logs.follow(thread);
            self.read_log(&id, thread).await;
        }
        // The outcome of a verification is the next event, until the conversation gives the hook its reply.
        let mut event = Event::TurnStopped { stop, off };
        loop {
            event = match self.handle(&id, event) {
                Some(HookStep::Verify(job)) => {
                    let (listeners, thread) = (self.checks_began.clone(), job.thread.clone());
                    let began = move || {
                        // Sending fails only if nobody listens, as outside an app-server.
                        let _ = listeners.send(thread);
                    };
                    let outcome = self.services().examiner.clone().verify(Job::clone(&job), began).await;
                    self.tell_budget_use_if_set(&id).await;
                    Event::VerificationReturned { job, outcome }
                }
                Some(HookStep::SendBack(SendBack { task, correction, takeover, facts })) => {
                    let after_stop = takeover.map_or(AfterStop::Correction(correction.cycle), AfterStop::Takeover);
                    if self.services().is_batch()
                        && let Some(line) = self.recorder.failure_line(task.0, after_stop)
                    {
                        self.awaited_at_exit.spawn_blocking(move || console::say(line));
                    }
                    return StopReply::correct(correction, &facts, self.turn_line(task, after_stop));
                }
                Some(HookStep::EndTurn(task)) => {
                    // In the TUI, the hook is our last news of a turn, so its end is recorded here. Other interfaces
                    // give a surer sign later: Codex exits, or tells its client.
                    if self.services().shows_turns_in == Some(Interface::Tui) {
                        self.recorder.end_turn(task.0);
                    }
                    return StopReply::allow(self.turn_line(task, AfterStop::End));
                }
                None => return StopReply::allow(None),
            }
        }
    }

    /// The line for the TUI's footer under a thread, if there is anything to say.
    pub async fn footer_line(&self, thread: &ThreadId, is_idle: bool) -> Option<String> {
        let pending_pin = self.services().switches.pending_pin().await;
        let (count_reverted, thread_id) = (self.services().reverted_tasks.clone(), thread.clone());
        let reverted = if is_idle { blocking::call(move || count_reverted(&thread_id)).await.unwrap_or(0) } else { 0 };
        if reverted > 0 {
            let turns = counted(reverted, "reverted turn");
            return Some(format!("{turns} still in your files: !route-codex undo --reverted --yes"));
        }
        let progress = self.conversations.lock().progress(thread, is_idle, pending_pin.as_ref())?;
        self.recorder.footer_line(&progress)
    }

    /// The line that the hook's reply shows to the user, if this interface shows one there.
    fn turn_line(&self, task: TaskNumber, after_stop: AfterStop) -> Option<String> {
        // An app-server's client gets the last line when the turn has completed, however that came about.
        if self.services().shows_turns_in? == Interface::AppServer && matches!(after_stop, AfterStop::End) {
            return None;
        }
        self.recorder.turn_line(task.0, after_stop)
    }
}
