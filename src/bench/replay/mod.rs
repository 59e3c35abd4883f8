//! `bench replay` estimates what the user's past calls would have cost on other routes.
//!
//! A [`Route`](estimate::Route) is one way of choosing a pair for each call: as it really ran, as Jev advised, on the
//! user's own model, with a planner, or pinned to one pair. No model is called again. Each call keeps its real token
//! counts and is priced anew, so the result is an estimate of cost and says nothing of quality.
//!
//! [`Replay::run`] takes a call along this path:
//!
//! 1. [`recorded`] reads the call from our own records, or [`logged`] from Codex's logs, and makes a
//!    [`PastCall`](routes::PastCall) of it. With `--ask-jev`, [`advice`] asks Jev what it would have chosen for a
//!    logged call.
//! 2. A [`RoutePricer`](routes::RoutePricer), one for each group of sessions, picks the call's pair on every route. It
//!    goes by the [`ReplaySettings`] in [`settings`].
//! 3. Each route's [`simulation`] follows the prompt cache, and adds up the cost.
//! 4. The sums become a [`ReplayEstimate`], which [`estimate`] shows as text or JSON.
//!
//! [`shadow`] uses the same pricing to say what following Jev would have cost in `--shadow` runs.

mod advice;
pub(super) mod estimate;
mod logged;
mod recorded;
mod routes;
pub(super) mod settings;
pub mod shadow;
mod simulation;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use self::advice::ReplayAdviser;
use self::estimate::{LeftOut, ReplayEstimate, SessionGroup};
use self::logged::LogReplay;
pub use self::settings::{ReplaySettings, usual_pins};
use crate::codex::log::ThreadOrigin;
use crate::history::run::{RunReport, TaskReport};
use crate::history::{History, PastEvent};
use crate::jev::Adviser;
use crate::ledger::store::queries::TaskFilter;
use crate::ledger::sum::Sum;
use crate::platform::console::{self, ProgressDisplay};
use crate::platform::home::Home;
use crate::platform::text::counted;
use crate::session::project::Projects;
use crate::terms::Cost;
use crate::terms::protocol::STATE_BUDGET;

/// One replay of the user's history: where that history is, and how it is to be priced.
pub struct Replay<'a> {
    /// Our own folder, which holds the records of past runs.
    pub home: &'a Home,
    /// Codex's folder, which holds its session logs.
    pub codex_home: &'a Path,
    pub settings: ReplaySettings<'a>,
    /// How to ask Jev about logged calls. `None` without `--ask-jev`, and then nothing leaves the machine.
    pub ask_jev: Option<AskJev<'a>>,
}

/// What `--ask-jev` needs in order to ask Jev about the calls in Codex's logs.
pub struct AskJev<'a> {
    pub adviser: &'a Adviser,
    /// The source of each project's privacy rules, which decide what Jev may see.
    pub projects: &'a Projects,
    /// Whether the user has agreed to the cost in advance, with `--yes`.
    pub agreed: bool,
}

impl Replay<'_> {
    /// Prices our own records, in one group for each mode, and then Codex's logs, as one more group.
    ///
    /// `visit` is shown each recorded run that is replayed, newest first. The runs of `prove` and `bench compare` count
    /// in the total, but are not replayed.
    pub async fn run(&self, mut visit: impl FnMut(&RunReport)) -> Result<ReplayEstimate> {
        let store_file = self.home.store_file();
        let history = History::open(&store_file, self.codex_home, self.settings.prices, self.settings.since)?;
        let mut left_out = LeftOut { unreadable_logs: history.unreadable_logs, ..LeftOut::default() };
        let mut by_mode = BTreeMap::new();
        let mut total = Sum::default();
        let filter = TaskFilter { since: self.settings.since, ..TaskFilter::default() };
        left_out.unreadable_runs = history.each_run(&filter, |report| {
            for (at, entry) in report.tasks.iter().flat_map(TaskReport::entries) {
                if self.settings.covers(at) {
                    total.add(entry);
                }
            }
            if !report.run.trial {
                recorded::add_run(report, &mut by_mode, self.settings, &mut left_out);
                visit(report);
            }
        })?;

        let adviser = self.ask_jev.as_ref().map(|ask| self.confirmed_adviser(ask, &history)).transpose()?;
        let mut logged = LogReplay::new(self.settings, adviser);
        let progress = ProgressDisplay::steps(history.threads.len());
        let mut stopped = None;
        for thread in &history.threads {
            let Some(mut calls) = history.read(thread) else {
                left_out.unreadable_logs += 1;
                continue;
            };
            progress.show(format!("the session of {}", calls.log.started.strftime("%Y-%m-%d")));
            if let Err(error) = logged.add_thread(&mut calls, &thread.files).await {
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

        let (spent, unanswered) = logged.adviser.map_or((Cost::ZERO, 0), |adviser| (adviser.spent, adviser.unanswered));
        logged.pricer.add_jev(Some(spent.cost_at_least_usd), false);
        left_out.questions_unanswered = unanswered;

        let recorded = by_mode.into_iter().map(|(mode, pricer)| (SessionGroup::source_for(mode), pricer));
        let mut groups = Vec::new();
        for (source, pricer) in recorded.chain([("Codex's own logs".to_owned(), logged.pricer)]) {
            left_out.calls_of_unknown_price += pricer.unpriced_calls;
            groups.extend(pricer.into_group(&source));
        }
        Ok(ReplayEstimate::new(total, groups, left_out, spent, stopped))
    }

    /// Tells the user how much would be sent to Jev and at what cost, and fails unless they agree. The adviser that it
    /// gives asks no more questions than were agreed to.
    fn confirmed_adviser<'a>(&'a self, ask: &AskJev<'a>, history: &History<'_>) -> Result<ReplayAdviser<'a>> {
        let is_asked_about = |(at, event): &(_, PastEvent)| {
            matches!(event, PastEvent::Call(call) if call.pair() == call.host) && self.settings.covers(*at)
        };
        let calls_by_session: Vec<usize> = history
            .threads
            .iter()
            .filter_map(|thread| history.read(thread))
            .filter(|calls| calls.log.origin == ThreadOrigin::User)
            .map(|calls| calls.filter(is_asked_about).count())
            .filter(|count| *count > 0)
            .collect();
        let calls: usize = calls_by_session.iter().sum();
        // Each question is taken to be as long as one can be, at four bytes to a token.
        let cost = Cost::from(ask.adviser.rough_cost((calls * STATE_BUDGET / 4) as u64, self.settings.prices));
        let what =
            format!("your requests and the assistant's replies in {}", counted(calls_by_session.len(), "session"));
        console::confirm_spending(
            format!("this sends {what} to Jev, in up to {}, for roughly {cost} at most", counted(calls, "question")),
            ask.agreed,
        )?;
        Ok(ReplayAdviser::new(ask.adviser, ask.projects, self.settings, calls))
    }
}
