//! All that the setup decides for a run. In the TUI and an app-server, they can change between turns.

use crate::codex::catalog::{Catalog, ModelSettings};
use crate::codex::launch::arguments::Interface;
use crate::jev::route::Reach;
use crate::ledger::records::TaskRecord;
use crate::routing::Policy;
use crate::routing::settings::Settings;
use crate::terms::prices::Prices;
use crate::terms::{Check, Detection, Pair, Reason, SignIn, Unverified, Verdict};

pub struct Rules {
    pub run_id: String,
    pub interface: Interface,
    /// `--off`, which no switch undoes.
    pub always_off: bool,
    /// The user's, before any project's settings.
    pub policy: Policy,
    /// Those of the project that the run starts in, which hold until a thread names its own.
    pub settings_at_launch: Vec<Settings>,
    /// No proof of switching has passed.
    pub is_unproven: bool,
    pub catalog: Catalog,
    /// From the user's config for Codex, as it was at launch: an editor may save the user's pick there later.
    pub default_model: ModelSettings,
    /// `--route`.
    pub routes_named_models: bool,
    pub prices: Prices,
    pub sign_in: SignIn,
    /// Which versions of Jev are asked. `None` if there is no way to reach Jev.
    pub jev: Option<JevVersions>,
    /// Why Jev's choice is only to be recorded.
    pub shadow: Option<Reason>,
    /// Whether Jev may be asked in the launch folder. It counts only until a thread names its own.
    pub starts_in_public: bool,
    /// Work is to be verified, and Codex will not run the hook that does it.
    pub cannot_check_work: bool,
    /// The pairs for a task's calls, in order and over again, with no Jev. Empty to route as usual.
    pub forced_route: Vec<Pair>,
    pub keeps_checkpoints: bool,
    pub verification: Verification,
}

#[derive(Clone, Debug)]
pub struct JevVersions {
    pub reach: Reach,
    /// The version of Jev, as it is configured.
    pub pinned: String,
    /// Asked for comparison only.
    pub second_opinion: Option<String>,
}

/// Which tasks are verified, and with what.
#[derive(Clone, Debug, Default)]
pub struct Verification {
    /// False with `--no-verify`, and for a review.
    pub wanted: bool,
    /// The checks from `--verify`.
    pub flag_checks: Vec<Check>,
    /// The checks from the user's config.
    pub configured_checks: Vec<Check>,
    pub judge: Option<Pair>,
    pub require_pass: bool,
    /// Whether a task that changed files is verified even if it never left the host pair.
    pub always: bool,
    pub detection: Detection,
    pub fresh_takeover: bool,
    /// Whether any call can leave the host pair. If none can, most tasks need no snapshot.
    pub may_route: bool,
}

impl Verification {
    /// With routing off, only the checks on the command line are left.
    pub fn is_enabled(&self, off: bool) -> bool {
        self.wanted && (!off || !self.flag_checks.is_empty())
    }

    /// Whether every task is verified, whatever it did.
    pub fn is_demanded(&self) -> bool {
        self.require_pass || !self.flag_checks.is_empty()
    }

    /// Whether a run's last task lacks what the user demanded.
    pub fn falls_short(&self, last_task: Option<&TaskRecord>) -> bool {
        let Some(task) = last_task else { return self.is_demanded() };
        let checks_ran =
            task.current_attempt().is_some_and(|attempt| attempt.checks.iter().all(|check| check.outcome.ran()));
        let ran_as_given = checks_ran && task.unverified != Some(Unverified::CheckRewritten);
        (self.require_pass && task.verdict != Verdict::Pass)
            || (!self.flag_checks.is_empty() && (task.verdict == Verdict::Fail || !ran_as_given))
    }
}
