//! The life of a call: the first rule that fits decides.

use super::menu::Menu;
use crate::terms::{CallKind, Pair, Reason, Source};

/// Everything that the rules look at.
pub struct Situation<'a> {
    pub off: bool,
    pub from_judge: bool,
    pub kind: CallKind,
    /// For a compaction or a prewarm that is better off elsewhere than on the host.
    pub housekeeping_pair: Option<Pair>,
    /// Whether a sub-agent may be routed, or held to a mandate.
    pub follows_subagent: bool,
    pub plan_mode: bool,
    /// The pair that the user has asked for.
    pub mandate: Option<Pair>,
    /// Why no call may leave the host: Jev cannot be asked, or the work could not be checked.
    pub unaskable: Option<Reason>,
    /// False if the user does without Jev. Then nothing selects, and the baseline is the only option.
    pub uses_jev: bool,
    /// Why Jev's choice is only to be recorded.
    pub shadow: Option<Reason>,
    pub takeover: Option<Pair>,
    pub jev_is_down: bool,
    pub host: &'a Pair,
    pub menu: &'a Menu,
    /// What Jev would be shown.
    pub options: &'a [Pair],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub pair: Pair,
    pub source: Source,
    pub reason: Option<Reason>,
}

impl Route {
    pub fn new(pair: &Pair, source: Source, reason: impl Into<Option<Reason>>) -> Self {
        Self { pair: pair.clone(), source, reason: reason.into() }
    }
}

#[derive(Debug, PartialEq)]
pub enum Gate<State> {
    Decided(Route),
    /// Decided, with Jev asked in the background.
    Shadow(Route, State),
    Ask(State),
}

impl Situation<'_> {
    /// The state is built only for a call that gets as far as needing it.
    pub fn gate<State>(&self, state: impl FnOnce() -> Result<State, Reason>) -> Gate<State> {
        let bypass = |reason| Route::new(self.host, Source::Bypass, reason);
        if self.off {
            return Gate::Decided(bypass(Reason::Off));
        }
        if self.from_judge {
            return Gate::Decided(bypass(Reason::Verification));
        }
        if !matches!(self.kind, CallKind::Turn | CallKind::Subagent) {
            let pair = self.housekeeping_pair.as_ref().unwrap_or(self.host);
            return Gate::Decided(Route::new(pair, Source::Bypass, Reason::Infrastructure));
        }
        if self.kind == CallKind::Subagent && !self.follows_subagent {
            return Gate::Decided(bypass(Reason::Subagent));
        }
        if self.plan_mode {
            return Gate::Decided(bypass(Reason::Plan));
        }
        if let Some(pair) = &self.mandate {
            return Gate::Decided(Route::new(pair, Source::Mandate, None));
        }
        if let Some(reason) = self.unaskable {
            return Gate::Decided(bypass(reason));
        }
        if self.menu.offered.is_empty() {
            return Gate::Decided(bypass(Reason::NotSwappable));
        }
        if self.takeover.is_none() && self.options.iter().all(|option| option == self.host) {
            return Gate::Decided(bypass(Reason::NothingCheaper));
        }
        if !self.uses_jev {
            return Gate::Decided(match (self.shadow, &self.takeover) {
                (Some(reason), _) => bypass(reason),
                (None, Some(root)) => Route::new(root, Source::Takeover, None),
                (None, None) => Route::new(&self.menu.baseline, Source::Fallback, Reason::NoJev),
            });
        }
        match (state(), self.shadow, &self.takeover) {
            (Err(reason), ..) => Gate::Decided(bypass(reason)),
            (Ok(_), Some(reason), _) if self.jev_is_down => Gate::Decided(bypass(reason)),
            (Ok(state), Some(reason), _) => Gate::Shadow(bypass(reason), state),
            (Ok(_), None, Some(root)) => Gate::Decided(Route::new(root, Source::Takeover, None)),
            (Ok(_), None, None) if self.jev_is_down => {
                Gate::Decided(Route::new(&self.menu.baseline, Source::Fallback, Reason::JevSkipped))
            }
            (Ok(state), None, None) => Gate::Ask(state),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Starts with every rule fitting, and takes them away from the top.
    #[test]
    fn the_first_rule_that_fits_decides() {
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
            root: root.clone(),
            frontier: None,
        };
        let full = Menu { offered: vec![baseline.clone()], ..empty.clone() };
        let mut now = Situation {
            off: true,
            from_judge: true,
            kind: CallKind::Compaction,
            housekeeping_pair: None,
            follows_subagent: false,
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
        let bypass = |reason| Gate::Decided(Route::new(&host, Source::Bypass, reason));
        let secret = || Err::<(), _>(Reason::PrivacyRefusal);

        assert_eq!(now.gate(secret), bypass(Reason::Off));
        now.off = false;
        assert_eq!(now.gate(secret), bypass(Reason::Verification));
        now.from_judge = false;
        assert_eq!(now.gate(secret), bypass(Reason::Infrastructure));
        now.housekeeping_pair = Some(root.clone());
        assert_eq!(now.gate(secret), Gate::Decided(Route::new(&root, Source::Bypass, Reason::Infrastructure)));
        now.kind = CallKind::Subagent;
        assert_eq!(now.gate(secret), bypass(Reason::Subagent));
        now.follows_subagent = true;
        assert_eq!(now.gate(secret), bypass(Reason::Plan));
        now.plan_mode = false;
        assert_eq!(now.gate(secret), Gate::Decided(Route::new(&pinned, Source::Mandate, None)));
        now.mandate = None;
        assert_eq!(now.gate(secret), bypass(Reason::NoKey));
        now.unaskable = None;
        assert_eq!(now.gate(secret), bypass(Reason::NotSwappable));
        now.menu = &full;
        assert_eq!(now.gate(secret), bypass(Reason::PrivacyRefusal));
        assert_eq!(now.gate(|| Ok(())), bypass(Reason::Shadow));
        now.shadow = None;
        assert_eq!(now.gate(|| Ok(())), Gate::Decided(Route::new(&root, Source::Takeover, None)));
        now.takeover = None;
        assert_eq!(now.gate(secret), bypass(Reason::NothingCheaper));
        now.options = &full.offered;
        assert_eq!(now.gate(|| Ok(())), Gate::Decided(Route::new(&baseline, Source::Fallback, Reason::JevSkipped)));
        now.jev_is_down = false;
        assert_eq!(now.gate(|| Ok(())), Gate::Ask(()));
        now.shadow = Some(Reason::Unproven);
        assert_eq!(now.gate(|| Ok(())), Gate::Shadow(Route::new(&host, Source::Bypass, Reason::Unproven), ()));

        // Without Jev nothing leaves, so a secret is no obstacle.
        now.uses_jev = false;
        assert_eq!(now.gate(secret), bypass(Reason::Unproven));
        now.shadow = None;
        assert_eq!(now.gate(secret), Gate::Decided(Route::new(&baseline, Source::Fallback, Reason::NoJev)));
        now.takeover = Some(root.clone());
        assert_eq!(now.gate(secret), Gate::Decided(Route::new(&root, Source::Takeover, None)));
    }
}
