//! What keeps a whole run's calls on the host pair, as far as that is known before the first.

use crate::terms::Reason;

/// One reason why a run's calls stay on the host pair. Its text tells the user how to change that.
///
/// The variants are in order of precedence: where several hold, the first is the one to name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Obstacle {
    #[strum(serialize = "routing is off")]
    OffByFlag,
    #[strum(serialize = "routing is off; `route-codex on` resumes it")]
    SwitchedOff,
    #[strum(
        serialize = "an administrator's config for Codex fixes its base URL, so no call can come through route-codex"
    )]
    ManagedUrl,
    #[strum(serialize = "you named the model; --route has it routed all the same")]
    NamedModel,
    #[strum(serialize = "you chose to keep your model; `route-codex setup` starts routing")]
    KeptModel,
    #[strum(
        serialize = "there is no key for Jev; `route-codex setup` takes one, and `route-codex setup --no-jev` does without"
    )]
    NoKey,
    #[strum(
        serialize = "an administrator's allow_managed_hooks_only keeps cheaper work from being checked; --no-verify has it routed unchecked"
    )]
    ManagedHooks,
    #[strum(
        serialize = "Codex's hooks are off, so cheaper work could not be checked; --no-verify has it routed unchecked"
    )]
    HooksOff,
    #[strum(serialize = "no model on offer can stand in for it; `route-codex status --verbose` says why")]
    NoPairs,
    #[strum(serialize = "nothing on offer is cheaper")]
    NothingCheaper,
    #[strum(serialize = "privacy.deny lists this folder")]
    Private,
    #[strum(
        serialize = "your config's privacy.deny holds for every thread, and an editor may attach a denied file's text"
    )]
    DenyRuleWithEditor,
    #[strum(serialize = "a rule of privacy.deny is in doubt; `route-codex status` says which")]
    PrivacyInDoubt,
    #[strum(serialize = "shadow mode only records Jev's choice")]
    Shadow,
    #[strum(serialize = "the switching proof failed; this lasts until `route-codex prove` passes")]
    ProofFailed,
    #[strum(serialize = "routing.require_proof is set; run `route-codex prove`")]
    ProofRequired,
}

/// The obstacles that hold for a run, in order of precedence.
#[derive(Clone, Debug)]
pub struct Obstacles(Vec<Obstacle>);

impl Obstacles {
    /// Takes every obstacle, each with whether it holds.
    pub fn new(all: impl IntoIterator<Item = (Obstacle, bool)>) -> Self {
        let mut holding: Vec<_> = all.into_iter().filter_map(|(obstacle, holds)| holds.then_some(obstacle)).collect();
        holding.sort();
        Self(holding)
    }

    pub fn first(&self) -> Option<Obstacle> {
        self.0.first().copied()
    }

    /// Why Jev's choice is only to be recorded, if that is so.
    pub fn shadow(&self) -> Option<Reason> {
        self.0.iter().find_map(|obstacle| match obstacle {
            Obstacle::Shadow => Some(Reason::Shadow),
            Obstacle::ProofFailed | Obstacle::ProofRequired => Some(Reason::Unproven),
            _ => None,
        })
    }

    /// The obstacle that keeps any work from being verified, if one holds.
    pub fn blocking_verification(&self) -> Option<Obstacle> {
        self.0.iter().copied().find(|obstacle| matches!(obstacle, Obstacle::ManagedHooks | Obstacle::HooksOff))
    }

    /// Whether the first call will have a question for Jev: there is no obstacle, or only ones that make the run a
    /// shadow.
    pub fn let_jev_be_asked(&self) -> bool {
        self.first().is_none_or(|first| first >= Obstacle::Shadow)
    }

    /// Whether a call may yet leave the host pair: there is no obstacle, or the first is `route-codex off`, which can
    /// be taken back during a run. `pin` and `unpin` are not considered, so an interactive run may leave it regardless.
    pub fn may_leave_host(&self) -> bool {
        self.first().is_none_or(|first| first == Obstacle::SwitchedOff)
    }
}
