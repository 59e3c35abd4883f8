//! Checking a task's work when its turn ends. What the agent says of its work is never looked at.

mod baseline;
pub mod channel;
pub mod checks;
mod detect;
mod git;
mod judge;
mod snapshot;
mod verdict;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use baseline::Baselines;
pub use detect::usual_test_command;
pub use judge::Judge;
pub use snapshot::Places;

use self::baseline::Baseline;
use self::checks::Ran;
use self::snapshot::Change;
use self::verdict::Judged;
use crate::codex::arguments::Interface;
use crate::codex::hooks::{Stop, StopReply};
use crate::codex::program::Program;
use crate::codex::sandbox::Rights;
use crate::platform::console::Progress;
use crate::session::{Ending, Session};
use crate::terms::Check;
use crate::terms::{Attempt, Unverified};

#[derive(Clone, Debug)]
pub struct Settings {
    /// From `--verify`.
    pub flag_checks: Vec<Check>,
    /// From the user's config.
    pub configured_checks: Vec<Check>,
    /// `--verify` or `--require-pass`: every task is verified, whatever it did.
    pub demanded: bool,
    /// False with `--no-verify`.
    pub enabled: bool,
    /// Whether any call can leave the host pair. If none can, most tasks need no snapshot.
    pub may_route: bool,
    pub interface: Interface,
    /// For each check, and for the judge.
    pub timeout: Duration,
    pub network: bool,
    pub sandbox: bool,
}

pub struct Verifier {
    pub settings: Settings,
    pub session: Arc<Session>,
    pub baselines: Arc<Baselines>,
    /// For running checks.
    pub program: Program,
    pub judge: Option<Judge>,
}

impl Verifier {
    /// Dropping the future cancels the verification, and kills all that it started.
    async fn turn_is_ending(&self, stop: Stop) -> StopReply {
        let Some(ending) = self.session.task_ending(&stop.turn_id) else {
            if !self.session.saw_turn(&stop.turn_id) {
                let notice = crate::session::NO_CALL_SEEN;
                self.session.recorder.notice(notice);
                return StopReply::allow(Some(format!("route-codex: {notice}")));
            }
            return StopReply::allow(None);
        };
        let line = || self.session.turn_line(ending.task).filter(|_| self.settings.interface == Interface::Tui);
        match self.verify(&stop, &ending).await {
            Err(why) => self.session.leave_unverified(ending.task, why),
            Ok((attempt, ran)) => {
                let (defect, facts) = (verdict::defect(&attempt, &ran), verdict::facts(&attempt, &ran));
                if let Some(correction) = self.session.conclude(ending.task, attempt, defect) {
                    return StopReply::correct(correction, &facts, line());
                }
            }
        }
        StopReply::allow(line())
    }

    async fn verify(&self, stop: &Stop, ending: &Ending) -> Result<(Attempt, Vec<Ran>), Unverified> {
        let (settings, started, off) = (&self.settings, Instant::now(), self.session.is_off());
        if !settings.enabled || (off && settings.flag_checks.is_empty()) {
            return Err(Unverified::Disabled);
        }
        let baseline = self.baselines.of(ending.task).ok_or(Unverified::NoSnapshot)?;
        let mut baseline = baseline.lock().await;
        let configured =
            if off { Vec::new() } else { baseline.configured.clone().ok_or(Unverified::BadProjectFile)? };
        let skip_unless =
            |condition: bool, why| if condition || settings.demanded || ending.has_failed { Ok(()) } else { Err(why) };
        skip_unless(ending.used_tools, Unverified::NoChanges)?;
        skip_unless(ending.left_host || !configured.is_empty(), Unverified::NotRouted)?;
        if ending.subagent_at_work {
            return Err(Unverified::SubagentAtWork);
        }
        let change = baseline
            .change()
            .await
            .inspect_err(|error| self.session.recorder.notice(format!("no snapshot: {error:#}")))
            .ok();
        skip_unless(change.is_some(), Unverified::NoSnapshot)?;
        skip_unless(change.as_ref().is_some_and(|change| !change.paths.is_empty()), Unverified::NoChanges)?;

        let progress = if settings.interface == Interface::Tui { Progress::hidden() } else { Progress::spinner() };
        let rights = self.rights(stop, ending);
        let mut ran = Vec::new();
        for (check, detected) in self.due_checks(&baseline, configured, change.as_ref()) {
            progress.show(format!("route-codex: running {}", check.run));
            let folder = check.folder.as_ref().unwrap_or(&baseline.cwd);
            ran.push(checks::run(&check.run, detected, folder, rights.as_ref(), &self.program, settings.timeout).await);
        }
        if !ran.is_empty() {
            baseline.set_aside_leftovers().await;
        }
        let mut trouble = ran.iter().find_map(Ran::trouble);
        let judged = match (self.judge.as_ref().filter(|_| !off), &change) {
            (None, _) => Judged::Off,
            (Some(_), None) => Judged::Missing(Unverified::NoSnapshot),
            (Some(judge), Some(change)) => {
                progress.show(format!("route-codex: {} is judging the change", judge.pair));
                judge.consider(ending, change, &ran, settings.timeout).await.unwrap_or_else(|error| {
                    trouble = Some(format!("{error:#}"));
                    Judged::Missing(Unverified::JudgeFailed)
                })
            }
        };
        let attempt = Attempt {
            changed_files: change.map(|change| change.paths.len()),
            trouble,
            duration_ms: started.elapsed().as_millis() as u64,
            ..verdict::draw(ran.iter().map(|ran| ran.result.clone()).collect(), judged)
        };
        Ok((attempt, ran))
    }

    /// Each check that applies, and whether it was detected and not given.
    fn due_checks(&self, baseline: &Baseline, configured: Vec<Check>, change: Option<&Change>) -> Vec<(Check, bool)> {
        if self.settings.flag_checks.is_empty() && configured.is_empty() {
            return baseline.detected.iter().map(|check| (check.clone(), true)).collect();
        }
        let applies = |check: &Check| match change {
            Some(change) if !check.paths.is_empty() => {
                let start = check.folder.as_ref().unwrap_or(&change.root);
                check
                    .paths
                    .iter()
                    .any(|limit| change.paths.iter().any(|path| change.root.join(path).starts_with(start.join(limit))))
            }
            _ => true,
        };
        self.settings
            .flag_checks
            .iter()
            .cloned()
            .chain(configured)
            .filter(applies)
            .map(|check| (check, false))
            .collect()
    }

    /// `None` if they cannot be learnt, and then no check runs.
    fn rights(&self, stop: &Stop, ending: &Ending) -> Option<Rights> {
        if !self.settings.sandbox {
            return Some(Rights::unrestricted());
        }
        let logged = stop.transcript_path.as_deref().and_then(Rights::from_log);
        let rights = logged.or_else(|| Rights::from_context(&ending.surroundings))?;
        Some(if self.settings.network { rights.with_network() } else { rights })
    }
}
