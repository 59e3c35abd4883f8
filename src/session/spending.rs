//! Telling a conversation what has been spent, if it has a budget, and holding a run to its cap.

use std::sync::Arc;
use std::time::Duration;

use jiff::ZonedDateTime;

use super::driver::Session;
use crate::conversation::{ConversationId, Event, TaskId};
use crate::routing::Budget;
use crate::terms::{AccountDigest, Spending};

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

    pub(super) async fn read_spending(self: &Arc<Self>, id: &ConversationId) {
        let budget = self.conversations.lock().budget_of(id);
        if let Some((task, budget)) = budget {
            self.read_spending_of(id, task, &budget).await;
        }
    }

    pub(super) async fn read_spending_of(self: &Arc<Self>, id: &ConversationId, task: TaskId, budget: &Budget) {
        let now = ZonedDateTime::now();
        let mut spending = Spending { date: now.date(), ..Spending::default() };
        if budget.day.is_some() || budget.quota_percent.is_some() {
            let midnight = now.start_of_day().map_or(now.timestamp(), |start| start.timestamp());
            let account = self.account.lock().clone();
            match tokio::time::timeout(PATIENCE, self.recorder.spent_by_all_runs(midnight, account)).await {
                Ok(Some(shared)) => (spending.today, spending.quota) = (shared.cost, shared.quota),
                _ => self.recorder.notice(UNKNOWN),
            }
        }
        spending.task = self.recorder.cost_of(task.0);
        self.handle(id, Event::SpendingRead(spending));
    }
}
