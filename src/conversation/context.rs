//! What the conversations of a run share: the rules that its setup decided, and what they learn of the upstream.

use jiff::Timestamp;

use super::messages::Effect;
use super::numbers::Numbers;
use crate::codex::catalog::{Catalog, ModelSettings};
use crate::codex::launch::arguments::Interface;
use crate::jev::route::Reach;
use crate::ledger::records::{RecordUpdate, TaskRecord};
use crate::routing::Policy;
use crate::routing::policy::Settings;
use crate::routing::upstream::UpstreamHealth;
use crate::terms::prices::Prices;
use crate::terms::{Check, Detection, Pair, Reason, RunId, SignIn, Unverified, Verdict};

/// All that a conversation may see or do beyond itself while it handles one event.
pub struct Context<'a> {
    pub rules: &'a RunRules,
    pub now: Timestamp,
    /// What the run has learnt of the upstream. Conversations share only this, and in the TUI the user's mandate.
    pub upstream: &'a mut UpstreamHealth,
    pub numbers: &'a mut Numbers,
    /// The effects that the event has led to so far, in the order in which they are to be run.
    pub effects: Vec<Effect>,
}

impl Context<'_> {
    pub fn emit(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn record(&mut self, record: RecordUpdate) {
        self.emit(Effect::Record(record.into()));
    }

    pub fn notice(&mut self, text: impl ToString) {
        self.emit(Effect::Notice(text.to_string()));
    }
}

/// All that the command line, the config and Codex's setup decide for a run.
///
/// In the TUI and in an app-server, the rules are replaced between turns if the user has changed any of those.
pub struct RunRules {
    pub run_id: RunId,
    pub interface: Interface,
    /// Whether the run was started with `--off`, which `route-codex on` cannot undo.
    pub always_off: bool,
    /// The user's own policy, before any project's settings are laid over it.
    pub policy: Policy,
    /// The settings of the project that the run starts in. They hold for a thread until it names its own folder.
    pub settings_at_launch: Vec<Settings>,
    /// Whether `prove` has yet to pass for this setup.
    pub is_unproven: bool,
    pub catalog: Catalog,
    /// The model in the user's config for Codex. It is kept as it was at launch, because an editor may save the user's
    /// pick there later, and the pick would then look like a default.
    pub default_model: ModelSettings,
    /// Whether the run was started with `--route`, under which a model that was named is routed all the same.
    pub routes_named_models: bool,
    pub prices: Prices,
    pub sign_in: SignIn,
    /// Which versions of Jev are asked. It is `None` if there is no way to reach Jev.
    pub jev: Option<JevVersions>,
    /// Why Jev's choice is only to be recorded and not followed, if that is so.
    pub shadow: Option<Reason>,
    /// Whether no privacy rule keeps Jev from being asked in the launch folder. It counts only until a thread names its
    /// own folder.
    pub starts_in_public: bool,
    /// Whether work that should be verified cannot be, because Codex will not run our Stop hook. Jev is then not asked.
    pub cannot_check_work: bool,
    /// The pairs that a task's calls are put on in rotation, without Jev, as `prove` needs. Empty to route as usual.
    pub forced_route: Vec<Pair>,
    /// Whether checkpoints outlast the run, so that `undo` can use them.
    pub keeps_checkpoints: bool,
    pub verification: VerificationRules,
}

impl RunRules {
    /// Whether any call of this run can lead to a question for Jev.
    ///
    /// If none can, nothing is inspected for privacy and no call waits for that. A later run that resumes the thread
    /// finds what it needs in Codex's log.
    pub(super) fn may_ask_jev(&self) -> bool {
        self.jev.is_some() && !self.always_off
    }

    /// Whether any task of this run can be verified.
    pub(super) fn may_verify(&self) -> bool {
        self.verification.is_enabled(self.always_off)
    }
}

/// How Jev is reached, and which of its versions are asked.
#[derive(Clone, Debug)]
pub struct JevVersions {
    pub reach: Reach,
    /// The version whose choice is followed, as it is configured.
    pub pinned: String,
    /// A further version, which is asked the same questions only so that its answers can be compared.
    pub second_opinion: Option<String>,
}

/// The part of the [`RunRules`] that says which tasks are verified, and with what.
#[derive(Clone, Debug, Default)]
pub struct VerificationRules {
    /// Whether to verify at all. It is false under `--no-verify`, and for a review.
    pub wanted: bool,
    /// The checks from `--verify`.
    pub flag_checks: Vec<Check>,
    /// The checks from the user's config.
    pub configured_checks: Vec<Check>,
    /// The pair that reads the change, or `None` if the user does without a judge.
    pub judge: Option<Pair>,
    /// Whether the run was started with `--require-pass`.
    pub require_pass: bool,
    /// Whether a task that changed files is verified even if it never left the host pair.
    pub always: bool,
    /// In which clients the project's usual test command is looked for.
    pub detection: Detection,
    /// Whether a takeover gets a summary of the failed attempts in place of their history.
    pub fresh_takeover: bool,
    /// Whether any call can leave the host pair. If none can, most tasks need no snapshot.
    pub may_route: bool,
}

impl VerificationRules {
    /// Whether anything is verified. While routing is `off`, only the checks on the command line are left.
    pub fn is_enabled(&self, off: bool) -> bool {
        self.wanted && (!off || !self.flag_checks.is_empty())
    }

    /// Whether every task is verified, whatever it did.
    pub fn is_demanded(&self) -> bool {
        self.require_pass || !self.flag_checks.is_empty()
    }

    /// Whether a run's last task lacks what the user demanded with `--require-pass` or `--verify`.
    pub fn falls_short(&self, last_task: Option<&TaskRecord>) -> bool {
        let Some(task) = last_task else { return self.is_demanded() };
        let checks_ran =
            task.current_attempt().is_some_and(|attempt| attempt.checks.iter().all(|check| check.outcome.ran()));
        let ran_as_given = checks_ran && task.unverified != Some(Unverified::CheckRewritten);
        let lacks_a_pass = self.require_pass && task.verdict != Verdict::Pass;
        let lacks_its_checks = !self.flag_checks.is_empty() && (task.verdict == Verdict::Fail || !ran_as_given);
        lacks_a_pass || lacks_its_checks
    }
}
