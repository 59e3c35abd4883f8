//! Holding a task to its budget.

use super::context::Context;
use super::messages::Effect;
use super::state::Conversation;
use crate::routing::Budget;
use crate::terms::Limit;

impl Conversation {
    pub(super) fn limit_reached(&self, context: &Context<'_>) -> Option<Limit> {
        self.policy.budget.reached(&self.budget_use, context.now)
    }

    /// Gives the budget that is reached, if any. The first time in a task, it records that and tells the user.
    pub(super) fn heed_limit(&mut self, context: &mut Context<'_>) -> Option<Limit> {
        let limit = self.limit_reached(context)?;
        let task = self.task.as_mut()?;
        if task.note_limit(limit, context) {
            let Budget { task: for_task, day, quota_percent, .. } = &self.policy.budget;

            let what = match limit {
                Limit::Task => format!("task {} has reached budget.task_usd, {}", task.id.0 + 1, (*for_task)?),
                Limit::Day => format!("{} has reached budget.day_usd, {}", self.budget_use.date, (*day)?),
                Limit::Quota => format!("your plan has reached budget.quota_percent, {}%", (*quota_percent)?),
            };
            context.emit(Effect::Alert(format!("{what}: only budget.pairs are used, and a FAIL is not sent back")));
        }
        Some(limit)
    }
}
