//! The work that is waiting to be verified, which can outlive the task that did it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::context::{Context, RunRules};
use super::job::BacklogState;
use super::messages::ProjectFacts;
use crate::ledger::records::CallRecord;
use crate::terms::prices::Prices;
use crate::terms::{Check, Pair, Role};

/// What is known of a thread's work since its last verdict. If a task ends unverified, the next one takes this on.
#[derive(Clone, Default)]
pub struct Work {
    /// Where and with what the work is verified. It is `None` until the first task's project has been read.
    pub setup: Option<WorkSetup>,
    /// Whether any call ran on another pair than the host.
    pub left_host: bool,
    /// Whether any call used a tool. If none did, no file can have changed.
    pub used_tools: bool,
    /// Whether the thread has had a FAIL, and no PASS since.
    pub has_failed: bool,
    /// Every model that is known to have had a part in the work.
    pub models: BTreeSet<String>,
    /// Whether some of the work is from before a resume, so that `models` may lack some.
    has_unknown_models: bool,
    /// Whether the latest patch was made by the worker of a planned task.
    was_last_edited_by_a_worker: bool,
}

/// Where and with which checks the work is verified. This is fixed as the work begins, so that the agent cannot change
/// its own examination.
#[derive(Clone)]
pub struct WorkSetup {
    pub began: Timestamp,
    pub folder: PathBuf,
    /// The checks in the user's config and in the project's file. It is `None` if the project's file cannot be read.
    pub checks: Option<Vec<Check>>,
    /// Whether the user has told Codex to trust the project.
    pub is_trusted: bool,
}

impl Work {
    /// Goes on in a new task's project, and takes in what the checkpoints say was left there before a resume.
    ///
    /// Work that is carried on in the same folder keeps its setup. In another folder it keeps only when it began.
    pub fn continue_in(&mut self, project: &ProjectFacts, context: &Context<'_>) {
        match project.backlog_state {
            BacklogState::Empty => {}
            BacklogState::NeedsVerdict => {
                self.left_host = true;
                self.used_tools = true;
                self.has_unknown_models = true;
            }
            BacklogState::NeedsRepair => self.has_failed = true,
        }
        if self.setup.as_ref().is_some_and(|setup| setup.folder == project.folder) {
            return;
        }
        let users_checks = &context.rules.verification.configured_checks;
        self.setup = Some(WorkSetup {
            began: self.setup.as_ref().map_or(context.now, |earlier| earlier.began),
            folder: project.folder.clone(),
            checks: project.checks.as_ref().map(|checks| [users_checks.as_slice(), checks].concat()),
            is_trusted: project.is_trusted,
        });
    }

    /// Takes in a call that the upstream took on.
    pub fn note_call(&mut self, call: &CallRecord) {
        self.left_host |= call.pair() != call.host;
        self.models.extend(call.model.clone());
        if call.has_patched() {
            self.was_last_edited_by_a_worker = call.role == Some(Role::Worker);
        }
    }

    /// What the next task takes on once this work needs no verdict: only whether the thread has a FAIL to mend.
    pub fn after_verdict(&self) -> Self {
        Self { has_failed: self.has_failed, ..Self::default() }
    }

    /// Whether the user's config or the project names any check.
    pub fn has_checks(&self) -> bool {
        self.setup.as_ref().and_then(|setup| setup.checks.as_ref()).is_some_and(|checks| !checks.is_empty())
    }

    /// Whether work of this kind is verified, once there is any.
    pub fn is_to_be_verified(&self, rules: &RunRules) -> bool {
        let is_asked_for = rules.verification.is_demanded() || rules.verification.always || self.has_checks();
        rules.may_verify() && (is_asked_for || self.left_host || self.has_failed)
    }

    /// Whether this judge's word alone can fail the work.
    ///
    /// A judge never sends back a stronger model than itself. Work that a planner began and a worker finished counts as
    /// the worker's.
    pub fn can_be_rejected_by(&self, judge: Option<&Pair>, prices: &Prices) -> bool {
        let Some(judge) = judge else { return false };
        let none_is_stronger = self.models.iter().all(|model| prices.is_no_dearer_model(model, &judge.model));
        self.was_last_edited_by_a_worker || (none_is_stronger && !self.has_unknown_models)
    }
}
