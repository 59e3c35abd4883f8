//! Telling a conversation what has been spent, if it has a budget, and holding a run to its cap.

use std::sync::Arc;
use std::time::Duration;

use jiff::ZonedDateTime;

use super::driver::Session;
use crate::conversation::{ConversationId, Event, TaskNumber};
use crate::routing::Budget;
use crate::terms::{AccountDigest, BudgetUse};

/// A call waits meanwhile.
const PATIENCE: Duration = Duration::from_secs(2);
const UNKNOWN: &str = "the records could not be read, so budget.day_usd and budget.quota_percent may not have held";

impl Session {
    pub fn signed_in_as(&self, account: Option<AccountDigest>) {
        *self.account.lock() = account;
    }

    /// Once the cap is reached this never resolves, and so the call never leaves.
    pub async fn within_cap(&self) {
        if let Some(stop) = self.recorder.stop_at(self.services().cap) {
            self.recorder.notice(stop);
            self.stopped_by_cap.cancel();
            std::future::pending().await
        }
    }

    pub(super) async fn read_budget_use(self: &Arc<Self>, id: &ConversationId) {
        let budget = self.conversations.lock().budget_of(id);
        if let Some((task, budget)) = budget {
            self.read_budget_use_of(id, task, &budget).await;
        }
    }

    pub(super) async fn read_budget_use_of(self: &Arc<Self>, id: &ConversationId, task: TaskNumber, budget: &Budget) {
        let now = ZonedDateTime::now();
        let mut budget_use = BudgetUse { date: now.date(), ..BudgetUse::default() };
        if budget.day.is_some() || budget.quota_percent.is_some() {
            let midnight = now.start_of_day().map_or(now.timestamp(), |start| start.timestamp());
            let account = self.account.lock().clone();
            match tokio::time::timeout(PATIENCE, self.recorder.spent_by_all_runs(midnight, account)).await {
                Ok(Some(shared)) => (budget_use.today, budget_use.quota) = (shared.cost, shared.quota),
                _ => self.recorder.notice(UNKNOWN),
            }
        }
        budget_use.task = self.recorder.cost_of(task.0);
        self.handle(id, Event::BudgetUseRead(budget_use));
    }
}
