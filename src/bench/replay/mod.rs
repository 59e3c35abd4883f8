//! `bench replay`: real token traces, from our records and Codex's logs, priced on other routes.

mod advice;
mod cost_model;
mod ledger;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;

use self::advice::{Asking, Follower};
use self::cost_model::Tokens;
use self::ledger::{Estimate, Ledger, LeftOut, TracedCall};
use crate::codex::logs::{self, Entry, Log};
use crate::jev::Adviser;
use crate::jev::route::Provider;
use crate::platform::console::{self, Progress};
use crate::platform::home::Home;
use crate::platform::text::counted;
use crate::protocol::STATE_BUDGET;
use crate::routing::Policy;
use crate::routing::menu::Menu;
use crate::session::project::Projects;
use crate::telemetry::prices::Prices;
use crate::telemetry::report::{CallReport, Cost, Mode, Report};
use crate::telemetry::store::{Filter, Store};
use crate::terms::{Pair, Usage};

pub struct Replay<'a> {
    pub home: &'a Home,
    pub codex_home: &'a Path,
    pub policy: &'a Policy,
    pub prices: &'a Prices,
    pub since: Option<Timestamp>,
    /// With `--ask-jev`.
    pub adviser: Option<&'a Adviser>,
    pub projects: &'a Projects,
    pub agreed: bool,
}

impl Replay<'_> {
    pub async fn run(&self) -> Result<Estimate> {
        // No catalog is asked for, so that this works offline and without Codex.
        let resolve = |pair: &Pair| Pair::new(Prices::model_named(&pair.model), pair.effort.clone());
        let offered: Vec<Pair> = self.policy.pairs.value().iter().map(resolve).collect();
        let baseline = self.policy.baseline.value().as_ref().map(resolve);
        let mut pinned = offered.clone();
        pinned.extend(baseline.clone().filter(|pair| !offered.contains(pair)));
        let ledger = || Ledger::new(self.prices, &pinned, baseline.as_ref());

        let mut left_out = LeftOut::default();
        let mut by_mode = BTreeMap::new();
        let mut seen = HashSet::new();
        if let Some(store) = Store::open_existing(&self.home.store_file())? {
            left_out.unreadable_runs = store.each(&Filter::default(), |run| {
                let report = Report::from(run);
                seen.extend(report.calls().filter_map(|call| call.thread.clone()));
                if !report.run.trial && Some(report.run.started_at) >= self.since {
                    add_run(&report, &mut by_mode, &ledger, &mut left_out);
                }
            })?;
        }

        let files = self.logs_to_read(&mut seen, &mut left_out);
        let fallback = baseline.clone().or(offered.last().cloned()).context("routing.pairs is empty")?;
        let menu = Menu {
            offered,
            excluded: Vec::new(),
            compaction: fallback.clone(),
            root: fallback.clone(),
            baseline: fallback,
            frontier: None,
        };
        let asking = self.adviser.map(|adviser| Asking {
            adviser,
            menu: &menu,
            confidence_floor: self.policy.confidence_floor,
            projects: self.projects,
        });
        if let Some(adviser) = self.adviser {
            self.confirm(adviser, &files)?;
        }
        let mut from_logs = ledger();
        let mut spent = Cost::ZERO;
        let progress = Progress::steps(files.len());
        for mut log in files.iter().filter_map(|file| Log::open(file)) {
            progress.show(format!("the session of {}", log.started.strftime("%Y-%m-%d")));
            spent += self.add_log(&mut log, &mut from_logs, asking.as_ref(), &mut left_out).await?;
            progress.advance();
        }
        from_logs.add_jev(spent, false);

        let recorded = by_mode.into_iter().filter_map(|(mode, ledger)| ledger.group(&format!("Our records, {mode}")));
        Ok(Estimate::new(recorded.chain(from_logs.group("Codex's own logs")).collect(), left_out, spent))
    }

    /// Each session once. One that we recorded is left to our records, which know what served it.
    fn logs_to_read(&self, seen: &mut HashSet<String>, left_out: &mut LeftOut) -> Vec<PathBuf> {
        let is_wanted = |file: &PathBuf| match Log::open(file) {
            Some(log) if Some(log.started) < self.since || !seen.insert(log.id.clone()) => false,
            Some(log) => {
                left_out.subagent_sessions += u64::from(log.is_subagent);
                !log.is_subagent
            }
            None => {
                left_out.unreadable_logs += 1;
                false
            }
        };
        logs::files(self.codex_home).filter(is_wanted).collect()
    }

    fn confirm(&self, adviser: &Adviser, files: &[PathBuf]) -> Result<()> {
        let calls_in = |mut log: Log| {
            std::iter::from_fn(|| log.next(false)).filter(|entry| matches!(entry, Entry::Call { .. })).count()
        };
        let calls: usize = files.iter().filter_map(|file| Log::open(file)).map(calls_in).sum();
        let tokens = Usage { input_tokens: Some((calls * STATE_BUDGET / 4) as u64), ..Usage::default() };
        let model = adviser.version.as_ref().map(|version| Provider::TypeSafe.name_for(version));
        let cost = Cost::from(model.and_then(|model| self.prices.cost(&model, None, &tokens)));
        let what = format!("your requests and the assistant's replies in {}", counted(files.len(), "session"));
        console::confirm_spending(
            format!("this sends {what} to Jev, in up to {}, for roughly {cost} at most", counted(calls, "question")),
            self.agreed,
        )
    }

    /// Returns what asking Jev cost.
    async fn add_log(
        &self,
        log: &mut Log,
        ledger: &mut Ledger<'_>,
        asking: Option<&Asking<'_>>,
        left_out: &mut LeftOut,
    ) -> Result<Cost> {
        let mut follower = Follower::default();
        let mut spent = Cost::ZERO;
        ledger.begin_session();
        while let Some(entry) = log.next(asking.is_some()) {
            match (entry, asking) {
                (Entry::TurnBegins(turn), _) => follower.turn = turn,
                (Entry::Compacted, _) => follower.compact(),
                (Entry::Item(json), Some(asking)) => {
                    spent += follower.read(&json, log.cwd.as_deref(), asking, self.prices).await?
                }
                (Entry::Item(_), None) => {}
                (Entry::Call { at, pair, usage }, _) => {
                    let reported_cost = pair.as_ref().and_then(|pair| self.prices.cost(&pair.model, None, &usage));
                    let traced = |tokens| TracedCall {
                        tokens,
                        reported_cost,
                        ran_on: pair.clone(),
                        host: pair,
                        advised: follower.advised.take(),
                    };
                    tokens(at, &usage).map(traced).inspect(|call| ledger.add(call));
                }
            }
        }
        left_out.questions_unanswered += follower.unanswered;
        Ok(spent)
    }
}

fn add_run<'a>(
    report: &Report,
    by_mode: &mut BTreeMap<Mode, Ledger<'a>>,
    new: &impl Fn() -> Ledger<'a>,
    left_out: &mut LeftOut,
) {
    let mut session = None;
    for task in &report.tasks {
        let ledger = by_mode.entry(task.mode).or_insert_with(new);
        ledger.add_jev(task.jev, task.mode == Mode::Routed);
        for CallReport { record: call, jev, .. } in task.calls.iter().filter(|call| call.record.is_work()) {
            if session.replace((task.mode, &call.thread)) != session {
                ledger.begin_session();
            }
            let advised = match jev {
                Some(jev) if task.mode == Mode::Shadow => jev.fallback.clone().or(jev.choice.clone()),
                _ => None,
            };
            match tokens(call.started_at, &call.usage) {
                Some(tokens) => ledger.add(&TracedCall {
                    tokens,
                    reported_cost: call.cost_usd,
                    ran_on: call.pair(),
                    host: call.host.clone(),
                    advised,
                }),
                None => left_out.calls_of_unknown_usage += 1,
            }
        }
    }
}

fn tokens(at: Timestamp, usage: &Usage) -> Option<Tokens> {
    Some(Tokens { at, input: usage.input_tokens?, output: usage.output_tokens? })
}
