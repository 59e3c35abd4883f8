//! `bench replay`: real token traces, from our records and Codex's logs, priced on other routes.

mod advice;
mod cost_model;
pub(super) mod estimate;
mod ledger;
mod logged;
pub(super) mod menus;
pub(super) mod range;
mod recorded;
pub mod shadow;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use self::advice::JevInReplay;
use self::estimate::{Estimate, Group, LeftOut};
pub use self::ledger::Terms;
use self::logged::Logged;
pub use self::menus::usual_pins;
use crate::codex::log::ThreadOrigin;
use crate::history::run::{Report, TaskReport};
use crate::history::{History, LoggedCalls, PastEvent};
use crate::jev::Adviser;
use crate::ledger::store::queries::TaskFilter;
use crate::ledger::sum::Sum;
use crate::platform::console::{self, ProgressDisplay};
use crate::platform::home::Home;
use crate::platform::text::counted;
use crate::session::project::Projects;
use crate::terms::Cost;
use crate::terms::protocol::STATE_BUDGET;

pub struct Replay<'a> {
    pub home: &'a Home,
    pub codex_home: &'a Path,
    pub terms: Terms<'a>,
    pub ask_jev: Option<AskJev<'a>>,
}

pub struct AskJev<'a> {
    pub adviser: &'a Adviser,
    pub projects: &'a Projects,
    pub agreed: bool,
}

impl Replay<'_> {
    /// `visit` is shown each recorded run that is replayed, newest first.
    pub async fn run(&self, mut visit: impl FnMut(&Report)) -> Result<Estimate> {
        let store_file = self.home.store_file();
        let history = History::open(&store_file, self.codex_home, self.terms.prices, self.terms.since)?;
        let mut left_out = LeftOut { unreadable_logs: history.unreadable_logs, ..LeftOut::default() };
        let mut by_mode = BTreeMap::new();
        let mut total = Sum::default();
        let filter = TaskFilter { since: self.terms.since, ..TaskFilter::default() };
        left_out.unreadable_runs = history.each_run(&filter, |report| {
            let entries = report.tasks.iter().flat_map(TaskReport::entries);
            entries.filter(|(at, _)| self.terms.covers(*at)).for_each(|(_, entry)| total.add(entry));
            if !report.run.trial {
                recorded::add_run(report, &mut by_mode, self.terms, &mut left_out);
                visit(report);
            }
        })?;

        let asking = self.ask_jev.as_ref().map(|ask| self.confirm(ask, &history)).transpose()?;
        let mut logged = Logged::new(self.terms, asking);
        let progress = ProgressDisplay::steps(history.threads.len());
        let mut stopped = None;
        for thread in &history.threads {
            let Some(mut calls) = history.read(thread) else {
                left_out.unreadable_logs += 1;
                continue;
            };
            progress.show(format!("the session of {}", calls.log.started.strftime("%Y-%m-%d")));
            if let Err(error) = logged.add(&mut calls, &thread.files).await {
                stopped = Some(format!("{error:#}"));
                break;
            }
            left_out.unreadable_logs += u64::from(calls.log.has_gaps());
            progress.advance();
        }
        total.merge(logged.total);
        left_out.pruned_calls = logged.pruned_calls;
        if left_out.unreadable_logs > 0 || left_out.unreadable_runs.0 > 0 || stopped.is_some() {
            total.cost.mark_incomplete();
        }

        let (spent, unanswered) = logged.asking.map_or((Cost::ZERO, 0), |asking| (asking.spent, asking.unanswered));
        logged.ledger.add_jev(Some(spent.cost_at_least_usd), false);
        left_out.questions_unanswered = unanswered;

        let recorded = by_mode.into_iter().map(|(mode, ledger)| (Group::source_for(mode), ledger));
        let mut groups = Vec::new();
        for (source, ledger) in recorded.chain([("Codex's own logs".to_owned(), logged.ledger)]) {
            left_out.calls_of_unknown_price += ledger.unpriced_calls;
            groups.extend(ledger.group(&source));
        }
        Ok(Estimate::new(total, groups, left_out, spent, stopped))
    }

    fn confirm<'a>(&'a self, ask: &AskJev<'a>, history: &History<'_>) -> Result<JevInReplay<'a>> {
        let is_asked_about = |(at, event): &(_, PastEvent)| {
            matches!(event, PastEvent::Call(call) if call.pair() == call.host) && self.terms.covers(*at)
        };
        let calls_in = |calls: LoggedCalls<'_>| calls.filter(is_asked_about).count();
        let logs = history.threads.iter().filter_map(|thread| history.read(thread));
        let sessions = logs.filter(|calls| calls.log.origin == ThreadOrigin::User);
        let sessions: Vec<usize> = sessions.map(calls_in).filter(|calls| *calls > 0).collect();
        let calls: usize = sessions.iter().sum();
        let cost = Cost::from(ask.adviser.rough_cost((calls * STATE_BUDGET / 4) as u64, self.terms.prices));
        let what = format!("your requests and the assistant's replies in {}", counted(sessions.len(), "session"));
        console::confirm_spending(
            format!("this sends {what} to Jev, in up to {}, for roughly {cost} at most", counted(calls, "question")),
            ask.agreed,
        )?;
        Ok(JevInReplay::new(ask.adviser, ask.projects, self.terms, calls))
    }
}
