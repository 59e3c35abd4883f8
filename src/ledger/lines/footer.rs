//! Words the TUI's footer, which shows a task's model, cost and phase while it runs.

use super::quota::{percentage, window_name};
use super::words::short_pair;
use crate::ledger::quota::QuotaChange;
use crate::ledger::totals::Totals;
use crate::platform::text::joined;
use crate::terms::{Cost, DayBudget, Phase, Progress, SignIn};

/// The footer for a running task. `totals` are the task's own, `run_cost` is what the whole run has cost, and
/// `shortfall` is the warning that the quota will run out, if there is one.
pub fn line(
    progress: &Progress,
    totals: &Totals,
    run_cost: Cost,
    sign_in: SignIn,
    shortfall: Option<String>,
) -> String {
    let cost = totals.settled_sum().cost;
    let spent = if sign_in == SignIn::Chatgpt { quota_used(totals) } else { Some(cost.to_string()) };
    let basis = if sign_in == SignIn::Chatgpt { " at list price" } else { "" };
    let session = (run_cost != cost).then(|| format!("session {}{basis}", run_cost.compact()));
    let model = match &progress.pin {
        Some(pin) if *pin == progress.pair => format!("pinned to {pin}"),
        Some(pin) => format!("served by {} · pinned to {}", progress.pair, short_pair(pin)),
        None if let Some(planner) = totals.planner.as_ref().filter(|planner| **planner != progress.pair) => {
            format!("planned by {} · served by {}", short_pair(planner), progress.pair)
        }
        None => format!("served by {}", progress.pair),
    };
    let phase = progress.phase.map(|phase| match phase {
        Phase::Verifying => "verifying".to_owned(),
        Phase::Correction { cycle, most } => format!("correction {cycle} of {most}"),
        Phase::LastAttempt => "last attempt".to_owned(),
    });
    let today = progress.day.map(|DayBudget { spent_by_others, limit }| {
        format!("today {} of {limit}", spent_by_others + cost.cost_at_least_usd)
    });
    joined([Some(model), spent, phase, shortfall, today, session].into_iter().flatten(), " · ")
}

/// How much of each window of the quota is used. It is `None` until a call has ended, since that brings the first
/// reading.
fn quota_used(totals: &Totals) -> Option<String> {
    if totals.quota.changes().is_empty() {
        return (!totals.work_by_pair.is_empty()).then(|| "quota UNKNOWN".into());
    }
    let window = |change: &QuotaChange| {
        let name = window_name(&change.after);
        let [before, after] = [&change.before, &change.after].map(|window| percentage(window.used_percent));
        if before == after || change.was_reset {
            format!("{name} {after}")
        } else {
            format!("{name} {before} → {after}")
        }
    };
    Some(format!("{} used", joined(totals.quota.changes().iter().map(window), ", ")))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::ledger::records::CallRecord;
    use crate::terms::{Pair, QuotaWindow, Transport, Usd};

    fn shown(totals: &Totals, sign_in: SignIn, phase: Option<Phase>) -> String {
        line(
            &Progress { task: 0, pair: Pair::typed("m/low").unwrap(), phase, pin: None, day: None },
            totals,
            totals.settled_sum().cost,
            sign_in,
            None,
        )
    }

    #[test]
    fn a_question_under_way_leaves_the_cost_known_and_a_call_with_no_price_does_not() {
        let mut totals = Totals::default();
        totals.begin_question();
        let correcting = Some(Phase::Correction { cycle: 1, most: 2 });
        let expected = format!("served by m/low · {} · correction 1 of 2", Usd::ZERO);
        assert_eq!(shown(&totals, SignIn::ApiKey, correcting), expected);
        totals.add_call(&CallRecord::new(0, Transport::Http, Timestamp::UNIX_EPOCH));
        assert_eq!(shown(&totals, SignIn::ApiKey, None), "served by m/low · UNKNOWN");
    }

    #[test]
    fn a_plan_shows_its_quota_in_place_of_a_cost() {
        let mut totals = Totals::default();
        assert_eq!(shown(&totals, SignIn::Chatgpt, None), "served by m/low");
        totals.work_by_pair.insert(Pair::typed("m/low").unwrap(), 1);
        assert_eq!(shown(&totals, SignIn::Chatgpt, None), "served by m/low · quota UNKNOWN");
        let reading = |minutes, used_percent| QuotaWindow {
            bucket: None,
            used_percent,
            window_minutes: Some(minutes),
            reset_at: None,
        };
        for short in [12.0, 13.5] {
            let quota = vec![reading(300, short), reading(10_080, 40.0)];
            totals.quota.follow(&CallRecord { quota, ..CallRecord::new(0, Transport::Http, Timestamp::UNIX_EPOCH) });
        }
        assert_eq!(
            shown(&totals, SignIn::Chatgpt, Some(Phase::Verifying)),
            "served by m/low · 5-hour 12% → 13.5%, 7-day 40% used · verifying"
        );
    }
}
