//! The entry to a conversation: which handler each event goes to.

use super::context::Context;
use super::messages::Event;
use super::state::Conversation;

impl Conversation {
    /// Takes in one event. Whatever is to be done about it is added to the effects in `context`.
    pub fn handle(&mut self, event: Event<'_>, context: &mut Context<'_>) {
        self.last_active = context.now;
        self.holds_parsed_histories = true;
        match event {
            // The life of a call is in `call.rs`.
            Event::RequestForeseen { request, host } => self.request_foreseen(request, host, context),
            Event::CallBegan { call, incoming, switches } => self.call_began(call, incoming, switches, context),
            Event::UnreadCallBegan { call, transport, off } => self.unread_call_began(call, transport, off, context),
            Event::ProjectRead { task, project, off } => self.project_read(task, project, off, context),
            Event::Inspected { finding } => self.inspected(finding, context),
            Event::JevAnswered { question, consultation } => self.jev_answered(question, consultation, context),
            Event::ItemFinished { call, item } => self.item_finished(call, item, context),
            Event::CallEnded { call, ending } => self.call_ended(call, *ending, context),
            Event::ToolsRunning { thread, off } => self.ask_ahead(&thread, off, context),

            // The end of a turn is in `turn.rs`.
            Event::LogRead { thread, statuses, turn_is_over, ended_turn } => {
                self.log_read(&thread, statuses, turn_is_over, ended_turn.as_ref(), context)
            }
            Event::TurnStopped { stop, off } => self.turn_stopped(stop, off, context),
            Event::VerificationReturned { job, outcome } => self.verification_returned(*job, outcome, context),
            Event::TurnCompleted { turn } if self.task_of_turn(&turn).is_some() => self.turn_ended(context),
            Event::TurnCompleted { .. } => {}
            Event::RunEnded => self.abandon_turn(context),
            Event::CheckpointClosed { task, closed } => self.checkpoint_closed(task, closed, context),

            // These two concern one part alone.
            Event::BudgetUseRead(budget_use) => self.choices.note_budget_use(budget_use),
            Event::CallDropped { call } => {
                self.calls.remove(call);
            }
        }
    }
}
