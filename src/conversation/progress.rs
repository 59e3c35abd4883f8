//! Where a thread stands, for the TUI's footer. Looking changes nothing.

use super::state::Conversation;
use super::task::Task;
use super::thread::OpenCall;
use crate::routing::mandate::Pin;
use crate::terms::{DayBudget, Phase, Progress, ThreadId, Usd};

impl Conversation {
    /// `None` until a call has gone out for that thread, which may be a sub-agent's.
    /// No event marks an interruption, so it takes Codex to say that the thread is idle.
    /// A `wish` is a pin that no call has taken up yet.
    pub(super) fn progress(&self, thread: &ThreadId, is_idle: bool, wish: Option<&Pin>) -> Option<Progress> {
        let last = self.threads.get(thread)?.current.as_ref();
        let task = self.task.as_ref()?;
        let under_way = self.calls.values().find_map(|call| match call {
            OpenCall::Sent(sent) if sent.place.is_work() && sent.place.thread.as_ref() == Some(thread) => {
                Some(&sent.route.pair)
            }
            _ => None,
        });
        let phase = if is_idle { None } else { phase(task, self.policy.corrections) };
        let pin = self.threads.get(&self.root).and_then(|root| root.host.as_ref()).and_then(|host| {
            let mut mandates = self.mandates.clone();
            if let Some(wish) = wish {
                mandates.apply(wish.clone(), host);
            }
            mandates.demanded(host)
        });
        let spent_by_others = Usd(self.budget_use.today.0 - self.budget_use.task.0).max(Usd::ZERO);
        let day = self.policy.budget.day.map(|limit| DayBudget { spent_by_others, limit });
        Some(Progress { task: task.id.0, pair: under_way.or(last)?.clone(), phase, pin, day })
    }
}

fn phase(task: &Task, corrections: u8) -> Option<Phase> {
    if !task.is_correcting() {
        return task.is_verifying().then_some(Phase::Verifying);
    }
    let escalation = task.escalation();
    Some(match escalation.takeover() {
        Some(_) => Phase::LastAttempt,
        None => Phase::Correction { cycle: escalation.cycle(), most: corrections },
    })
}
