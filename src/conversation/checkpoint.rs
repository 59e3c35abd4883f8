//! Closing a task's checkpoint, however its turn ends.

use super::context::Context;
use super::messages::{Closed, Closing, Effect, TaskNumber};
use super::state::Conversation;
use crate::terms::ThreadId;

impl Conversation {
    /// The user's thread has stopped. A sub-agent that goes on keeps the checkpoint open.
    pub(super) fn turn_ended(&mut self, context: &mut Context<'_>) {
        if self.subagents_at_work().next().is_none() {
            self.close_checkpoint(true, context);
        }
    }

    /// The thread is moving on, or the run is. Had a log that we watch shown an earlier end, we would have closed then.
    pub(super) fn abandon_turn(&mut self, context: &mut Context<'_>) {
        let is_watched = self.threads.get(&self.root).is_some_and(|root| root.transcript.has_a_log());
        self.close_checkpoint(is_watched || context.rules.interface.is_batch(), context);
    }

    fn close_checkpoint(&mut self, end_was_seen: bool, context: &mut Context<'_>) {
        self.rescue_answer(context);
        let Some(task) = &mut self.task else { return };
        let Some((snapshot, began)) = task.stop_working() else { return };
        let backlog_state = task.backlog_state(context);
        let (task, subagents) = (task.id, self.subagents_since(began).cloned().collect());
        context.emit(Effect::CloseCheckpoint(Closing { task, snapshot, subagents, end_was_seen, backlog_state }));
    }

    pub(super) fn checkpoint_closed(
        &mut self,
        task: TaskNumber,
        Closed { files, notice, hint }: Closed,
        context: &mut Context<'_>,
    ) {
        if let Some(task) = self.task_mut(task) {
            task.note_files(files, context);
        }
        if let Some(notice) = notice {
            context.notice(notice);
        }
        if let Some(hint) = hint {
            context.emit(Effect::Hint(hint));
        }
    }

    /// The threads whose logs can tell that this task has ended. `None` once another task has taken its place.
    pub(super) fn logs_to_watch(&self, task: TaskNumber) -> Option<Vec<ThreadId>> {
        self.task.as_ref().filter(|current| current.id == task && current.is_at_work())?;
        Some(self.subagents_at_work().chain([&self.root]).cloned().collect())
    }
}
