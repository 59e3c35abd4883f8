//! The gates: the rules that settle a call before Jev is asked. They are tried in order, and the first that fits
//! decides.
//!
//! To add a gate:
//!
//! 1. Give [`Reason`], in `terms/call.rs`, a variant for it, and the explanation that reports will show. The
//!    end-to-end tests read records by their own `Reason`, in `tests/support/records/run.rs`, so add it there too.
//! 2. If it needs a new fact, add a field to [`Situation`], and fill that in at `Assessor::situation` in
//!    `conversation/situation.rs`. At hand there are the `policy`, the `call`, its `thread`, and its `offer.needs`,
//!    such as the estimated size of its input. The user's words in this turn are `thread.transcript.request()`. Read
//!    them from that `thread`: for the prompt on the command line, it is the only one that has them.
//! 3. Add its `if` to [`Situation::gate`]. A gate overrides all that stands below it. So put it below the mandate,
//!    unless it should overrule the user, and test `self.takeover.is_none()` if the last attempt should still be made
//!    on Root.
//! 4. Add a step at the same place to the test in this file, which takes the gates away one by one. To test the way
//!    from a setting to the gate, add a script to `conversation/tests/limits.rs`. Its steps are the `Act`s of
//!    `simulation.rs`, beside it.
//! 5. Raise [`POLICY_VERSION`](super::POLICY_VERSION) if the gate can fit for a user who has changed no setting.
//! 6. Add a row to "When Jev does not choose" in `docs/routing.md`, and run
//!    `UPDATE_SNAPSHOTS=1 cargo test --bins generated_docs`, which adds the reason to `docs/reference.md`.

use super::menu::Menu;
use crate::terms::{CallKind, Pair, PairSource, Reason};

/// All the facts about one call that the gates look at.
pub struct Situation<'a> {
    /// Whether routing is switched off.
    pub off: bool,
    /// Whether our own judge makes the call.
    pub from_judge: bool,
    pub kind: CallKind,
    /// The pair to run a compaction or a prewarm on, if that should not be the host.
    pub housekeeping_pair: Option<Pair>,
    /// Whether a sub-agent's call may be routed: `routing.subagents` is on, and we saw the sub-agent being spawned.
    /// Otherwise the call stays on the host.
    pub may_route_subagent: bool,
    /// Whether the user's thread is in Codex's plan mode.
    pub plan_mode: bool,
    /// The pair that the user has asked for, if any.
    pub mandate: Option<Pair>,
    /// Why Jev is not to be asked and the call stays on the host, if that is so: Jev's key is missing or was refused,
    /// or the work could not be checked.
    pub unaskable: Option<Reason>,
    /// Whether the user uses Jev. If not, nothing selects, and the baseline is the only option.
    pub uses_jev: bool,
    /// Why Jev's choice is only to be recorded and not followed, if that is so.
    pub shadow: Option<Reason>,
    /// The pair that makes the task's last attempt, once it has come to that.
    pub takeover: Option<Pair>,
    /// Whether Jev has proved unreachable in this task.
    pub jev_is_down: bool,
    pub host: &'a Pair,
    pub menu: &'a Menu,
    /// The pairs that Jev would be shown.
    pub options: &'a [Pair],
}

/// The decision on a call: the pair that it runs on, who or what chose that, and why.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub pair: Pair,
    pub source: PairSource,
    /// Why the call was not routed by Jev, where `source` does not say it all.
    pub reason: Option<Reason>,
}

impl Route {
    pub fn new(pair: &Pair, source: PairSource, reason: impl Into<Option<Reason>>) -> Self {
        Self { pair: pair.clone(), source, reason: reason.into() }
    }
}

/// The outcome of putting a call through all the gates. `State` is what Jev would be shown, or `()` for a caller that
/// only wants to know where the call would go.
#[derive(Debug, PartialEq)]
pub enum GateOutcome<State> {
    /// A gate has settled the call, and Jev is not asked.
    Decided(Route),
    /// The call stays on the host, and Jev is asked in the background so that its choice can be recorded.
    Shadow(Route, State),
    /// No gate fits, so the call waits for Jev.
    Ask(State),
}

impl Situation<'_> {
    /// Puts the call through the gates. `state` builds what Jev would be shown, or says why it may be shown nothing.
    /// That is costly, so it is called only for a call that gets as far as needing it.
    pub fn gate<State>(&self, state: impl FnOnce() -> Result<State, Reason>) -> GateOutcome<State> {
        let bypass = |reason| Route::new(self.host, PairSource::Bypass, reason);
        if self.off {
            return GateOutcome::Decided(bypass(Reason::Off));
        }
        if self.from_judge {
            return GateOutcome::Decided(bypass(Reason::Verification));
        }
        if !matches!(self.kind, CallKind::Turn | CallKind::Subagent) {
            let pair = self.housekeeping_pair.as_ref().unwrap_or(self.host);
            return GateOutcome::Decided(Route::new(pair, PairSource::Bypass, Reason::Infrastructure));
        }
        if self.kind == CallKind::Subagent && !self.may_route_subagent {
            return GateOutcome::Decided(bypass(Reason::Subagent));
        }
        if self.plan_mode {
            return GateOutcome::Decided(bypass(Reason::Plan));
        }
        if let Some(pair) = &self.mandate {
            return GateOutcome::Decided(Route::new(pair, PairSource::Mandate, None));
        }
        if let Some(reason) = self.unaskable {
            return GateOutcome::Decided(bypass(reason));
        }
        if self.menu.offered.is_empty() {
            return GateOutcome::Decided(bypass(Reason::NotSwappable));
        }
        if self.takeover.is_none() && self.options.iter().all(|option| option == self.host) {
            return GateOutcome::Decided(bypass(Reason::NothingCheaper));
        }
        if !self.uses_jev {
            return GateOutcome::Decided(match (self.shadow, &self.takeover) {
                (Some(reason), _) => bypass(reason),
                (None, Some(root)) => Route::new(root, PairSource::Takeover, None),
                (None, None) => Route::new(&self.menu.baseline, PairSource::Fallback, Reason::NoJev),
            });
        }
        // The last gates, in order: a state that may not be shown, which keeps even a takeover on the host; a shadow
        // run; a takeover; and Jev being down.
        match (state(), self.shadow, &self.takeover) {
            (Err(reason), ..) => GateOutcome::Decided(bypass(reason)),
            (Ok(_), Some(reason), _) if self.jev_is_down => GateOutcome::Decided(bypass(reason)),
            (Ok(state), Some(reason), _) => GateOutcome::Shadow(bypass(reason), state),
            (Ok(_), None, Some(root)) => GateOutcome::Decided(Route::new(root, PairSource::Takeover, None)),
            (Ok(_), None, None) if self.jev_is_down => {
                GateOutcome::Decided(Route::new(&self.menu.baseline, PairSource::Fallback, Reason::JevSkipped))
            }
            (Ok(state), None, None) => GateOutcome::Ask(state),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Starts with every gate fitting, and takes them away from the top.
    #[test]
    fn the_first_gate_that_fits_decides() {
        let [host, pinned, root, baseline] =
            ["h/low", "p/low", "r/low", "b/low"].map(|text| Pair::typed(text).unwrap());
        let empty = Menu {
            planner: None,
            offered: vec![],
            weakest_first: vec![],
            opening: baseline.clone(),
            excluded: vec![],
            baseline: baseline.clone(),
            compaction: host.clone(),
            takeover: root.clone(),
            frontier: None,
        };
        let full = Menu { offered: vec![baseline.clone()], ..empty.clone() };
        let mut situation = Situation {
            off: true,
            from_judge: true,
            kind: CallKind::Compaction,
            housekeeping_pair: None,
            may_route_subagent: false,
            plan_mode: true,
            mandate: Some(pinned.clone()),
            unaskable: Some(Reason::NoKey),
            uses_jev: true,
            shadow: Some(Reason::Shadow),
            takeover: Some(root.clone()),
            jev_is_down: true,
            host: &host,
            menu: &empty,
            options: std::slice::from_ref(&host),
        };
        let bypass = |reason| GateOutcome::Decided(Route::new(&host, PairSource::Bypass, reason));
        let secret = || Err::<(), _>(Reason::PrivacyRefusal);

        assert_eq!(situation.gate(secret), bypass(Reason::Off));
        situation.off = false;
        assert_eq!(situation.gate(secret), bypass(Reason::Verification));
        situation.from_judge = false;
        assert_eq!(situation.gate(secret), bypass(Reason::Infrastructure));
        situation.housekeeping_pair = Some(root.clone());
        assert_eq!(
            situation.gate(secret),
            GateOutcome::Decided(Route::new(&root, PairSource::Bypass, Reason::Infrastructure))
        );
        situation.kind = CallKind::Subagent;
        assert_eq!(situation.gate(secret), bypass(Reason::Subagent));
        situation.may_route_subagent = true;
        assert_eq!(situation.gate(secret), bypass(Reason::Plan));
        situation.plan_mode = false;
        assert_eq!(situation.gate(secret), GateOutcome::Decided(Route::new(&pinned, PairSource::Mandate, None)));
        situation.mandate = None;
        assert_eq!(situation.gate(secret), bypass(Reason::NoKey));
        situation.unaskable = None;
        assert_eq!(situation.gate(secret), bypass(Reason::NotSwappable));
        situation.menu = &full;
        assert_eq!(situation.gate(secret), bypass(Reason::PrivacyRefusal));
        assert_eq!(situation.gate(|| Ok(())), bypass(Reason::Shadow));
        situation.shadow = None;
        assert_eq!(situation.gate(|| Ok(())), GateOutcome::Decided(Route::new(&root, PairSource::Takeover, None)));
        situation.takeover = None;
        assert_eq!(situation.gate(secret), bypass(Reason::NothingCheaper));
        situation.options = &full.offered;
        assert_eq!(
            situation.gate(|| Ok(())),
            GateOutcome::Decided(Route::new(&baseline, PairSource::Fallback, Reason::JevSkipped))
        );
        situation.jev_is_down = false;
        assert_eq!(situation.gate(|| Ok(())), GateOutcome::Ask(()));
        situation.shadow = Some(Reason::Unproven);
        assert_eq!(
            situation.gate(|| Ok(())),
            GateOutcome::Shadow(Route::new(&host, PairSource::Bypass, Reason::Unproven), ())
        );

        // Without Jev nothing leaves, so a secret is no obstacle.
        situation.uses_jev = false;
        assert_eq!(situation.gate(secret), bypass(Reason::Unproven));
        situation.shadow = None;
        assert_eq!(
            situation.gate(secret),
            GateOutcome::Decided(Route::new(&baseline, PairSource::Fallback, Reason::NoJev))
        );
        situation.takeover = Some(root.clone());
        assert_eq!(situation.gate(secret), GateOutcome::Decided(Route::new(&root, PairSource::Takeover, None)));
    }
}
