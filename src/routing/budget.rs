//! Whether a limit has been reached, and what is offered past one.

use jiff::Timestamp;

use super::menu::Menu;
use super::pairs::Admission;
use super::policy::{Budget, Policy};
use crate::terms::prices::Prices;
use crate::terms::{BudgetUse, Limit};

impl Budget {
    pub fn is_set(&self) -> bool {
        self.task.is_some() || self.day.is_some() || self.quota_percent.is_some()
    }

    /// What has no known price counts for nothing here, so a limit is never reached early.
    pub fn reached(&self, budget_use: &BudgetUse, now: Timestamp) -> Option<Limit> {
        let has_not_reset = |reset_at: Option<i64>| reset_at.is_none_or(|time| time > now.as_second());
        // A model's own bucket may be that of the very pair that a budget leads to.
        let mut windows =
            budget_use.quota.iter().filter(|window| window.bucket.is_none() && has_not_reset(window.reset_at));
        if self.quota_percent.is_some_and(|most| windows.any(|window| window.used_percent >= most)) {
            Some(Limit::Quota)
        } else if self.day.is_some_and(|most| budget_use.today >= most) {
            Some(Limit::Day)
        } else {
            self.task.is_some_and(|most| budget_use.task >= most).then_some(Limit::Task)
        }
    }
}

impl Admission<'_> {
    /// A takeover that is under way goes on as it began.
    pub fn menu_past_budget(&self, policy: &Policy, prices: &Prices) -> Menu {
        let usual = self.menu(policy, prices);
        let narrowed = Policy { pairs: policy.budget.pairs.clone(), frontier: None, ..policy.clone() };
        let Menu { offered, weakest_first, opening, excluded, .. } = self.menu_by_difficulty(&narrowed, prices);
        let baseline = match offered.first() {
            Some(first) if !offered.contains(&usual.baseline) => first.clone(),
            _ => usual.baseline,
        };
        Menu { offered, weakest_first, opening, excluded, baseline, frontier: None, planner: None, ..usual }
    }
}
