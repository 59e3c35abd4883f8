//! The Stop hook's question, and its reply.

use std::sync::Arc;

use super::driver::Session;
use crate::codex::hooks::{Stop, StopReply};
use crate::codex::launch::arguments::Interface;
use crate::conversation::{Event, HookStep, Job, SendBack, TaskNumber};
use crate::ledger::lines::turn::Sequel;
use crate::platform::console;

pub const NO_CALL_SEEN: &str = "Codex ran a turn, but no call came through the proxy, so nothing was routed or recorded; \
    a resumed session may belong to another provider";

impl Session {
    /// Dropping the future cancels any verification.
    pub async fn turn_stopped(self: &Arc<Self>, stop: Stop) -> StopReply {
        // Its client is told when the turn has completed.
        if stop.thread.as_ref().is_some_and(|thread| self.why_thread_goes_round(thread).is_some()) {
            return StopReply::allow(None);
        }
        let off = self.is_off().await;
        let Some(id) = self.conversations.lock().of_turn(&stop.turn_id) else {
            self.recorder.notice(NO_CALL_SEEN);
            return StopReply::allow(Some(format!("route-codex: {NO_CALL_SEEN}")));
        };
        let subagents = self.conversations.lock().subagents_at_work(&id);
        for thread in &subagents {
            self.command_logs.follow(thread);
            self.read_log(&id, thread).await;
        }
        let mut event = Event::TurnStopped { stop, off };
        loop {
            event = match self.handle(&id, event) {
                Some(HookStep::Verify(job)) => {
                    let (listeners, thread) = (self.checks_began.clone(), job.thread.clone());
                    let began = move || drop(listeners.send(thread));
                    let outcome = self.services().examiner.clone().verify(Job::clone(&job), began).await;
                    self.read_budget_use(&id).await;
                    Event::VerificationReturned { job, outcome }
                }
                Some(HookStep::SendBack(SendBack { task, correction, takeover, facts })) => {
                    let sequel = takeover.map_or(Sequel::Correction(correction.cycle), Sequel::Takeover);
                    if self.services().shows_turns_in.is_none()
                        && let Some(line) = self.recorder.failure_line(task.0, sequel)
                    {
                        self.unrecorded.spawn_blocking(move || console::say(line));
                    }
                    return StopReply::correct(correction, &facts, self.turn_line(task, sequel));
                }
                Some(HookStep::EndTurn(task)) => {
                    // Elsewhere a surer sign of the end follows: Codex exits, or tells its client.
                    if self.services().shows_turns_in == Some(Interface::Tui) {
                        self.recorder.end_turn(task.0);
                    }
                    return StopReply::allow(self.turn_line(task, Sequel::End));
                }
                None => return StopReply::allow(None),
            }
        }
    }

    fn turn_line(&self, task: TaskNumber, sequel: Sequel) -> Option<String> {
        // A client gets the last line when the turn has completed, however that came about.
        let is_shown = match self.services().shows_turns_in? {
            Interface::AppServer => !matches!(sequel, Sequel::End),
            _ => true,
        };
        is_shown.then(|| self.recorder.turn_line(task.0, sequel))?
    }
}
