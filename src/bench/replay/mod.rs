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

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::advice::JevInReplay;
use self::estimate::{Estimate, Group, LeftOut};
pub use self::ledger::Terms;
use self::logged::Logged;
pub use self::menus::usual_pins;
use crate::codex::log::{EntryKind, Log, LogEntry, LoggedThread, ThreadOrigin};
use crate::jev::Adviser;
use crate::ledger::store::Store;
use crate::ledger::store::queries::TaskFilter;
use crate::platform::console::{self, ProgressDisplay};
use crate::platform::home::Home;
use crate::platform::text::counted;
use crate::project::Projects;
use crate::protocol::STATE_BUDGET;
use crate::report::run::Report;
use crate::terms::Cost;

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
        let mut left_out = LeftOut::default();
        let mut by_mode = BTreeMap::new();
        let mut seen = HashSet::new();
        if let Some(store) = Store::open_existing(&self.home.store_file())? {
            left_out.unreadable_runs = store.each(&TaskFilter::default(), |run| {
                let report = Report::from(run);
                seen.extend(report.calls().filter_map(|call| call.thread.clone()));
                if !report.run.trial {
                    recorded::add_run(&report, &mut by_mode, self.terms, &mut left_out);
                    visit(&report);
                }
            })?;
        }

        let threads = self.logs_to_read(&seen, &mut left_out);
        let asking = self.ask_jev.as_ref().map(|ask| self.confirm(ask, &threads)).transpose()?;
        let mut logged = Logged::new(self.terms, asking);
        let progress = ProgressDisplay::steps(threads.len());
        let mut stopped = None;
        for files in &threads {
            let Some(mut log) = Log::open(files.clone()) else { continue };
            progress.show(format!("the session of {}", log.started.strftime("%Y-%m-%d")));
            if let Err(error) = logged.add(&mut log, files).await {
                stopped = Some(format!("{error:#}"));
                break;
            }
            progress.advance();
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
        Ok(Estimate::new(groups, left_out, spent, stopped))
    }

    /// Each session's files, oldest first, so that a parent comes before its sub-agents. One that we recorded is
    /// left to our records, which know what served it.
    fn logs_to_read(&self, recorded: &HashSet<String>, left_out: &mut LeftOut) -> Vec<Vec<PathBuf>> {
        let (mut threads, unreadable) = LoggedThread::all_in(self.codex_home);
        left_out.unreadable_logs += unreadable;
        threads.retain(|thread| !recorded.contains(&thread.id));
        threads.into_iter().map(|thread| thread.files).collect()
    }

    fn confirm<'a>(&'a self, ask: &AskJev<'a>, threads: &[Vec<PathBuf>]) -> Result<JevInReplay<'a>> {
        let calls_in = |mut log: Log| {
            let is_covered =
                |entry: &LogEntry| matches!(entry.kind, EntryKind::Call { .. }) && self.terms.covers(entry.at);
            log.reads_only_usage = true;
            log.filter(is_covered).count()
        };
        let sessions = threads.iter().cloned().filter_map(Log::open).filter(|log| log.origin == ThreadOrigin::User);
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
