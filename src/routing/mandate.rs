//! Telling a model that the user asked for from one that Codex merely started on.

use serde::{Deserialize, Serialize};

use crate::terms::Pair;

/// What `route-codex pin` or `unpin` asks of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pin {
    /// Stay on whichever pair Codex asks for.
    Host,
    /// Stay on this pair.
    Pair(Pair),
    /// Route again, whatever was chosen before.
    Released,
}

/// What is known of whether the user chose their pair.
///
/// A request only shows the pair that Codex asks for. It is a mandate if the user named it on the command line, pinned
/// it, or changed to it during the run.
#[derive(Clone, Debug)]
pub struct MandateEvidence {
    /// The host pairs that nobody chose in this run.
    unchosen: Vec<Pair>,
    /// The host pairs that the user changed to. Forking a thread on one does not undo that.
    chosen: Vec<Pair>,
    /// Whether the user can change the model during the run, as in the TUI or through a client that names a model.
    can_change: bool,
    /// Whether the user named a model on the command line.
    named: bool,
    pin: Option<Pin>,
}

impl MandateEvidence {
    /// Starts a run on `expected_host`, the pair that Codex is expected to ask for if the user changes nothing.
    pub fn new(expected_host: Pair, named: bool, can_change: bool) -> Self {
        Self { unchosen: vec![expected_host], chosen: Vec::new(), can_change, named, pin: None }
    }

    /// Sets whether a change of the host pair counts as the user's choice.
    pub fn allow_change(&mut self, can_change: bool) {
        self.can_change = can_change;
    }

    /// Notes a pair that Codex came up with by itself: at its start, or from a resumed thread.
    pub fn not_chosen(&mut self, host: &Pair) {
        if self.is_new(host) {
            self.unchosen.push(host.clone());
        }
    }

    /// Notes the host pair of a turn. Unless it is already known as [not chosen](Self::not_chosen), the user chose it.
    pub fn saw(&mut self, host: &Pair) {
        if self.is_new(host) {
            self.chosen.push(host.clone());
        }
    }

    fn is_new(&self, host: &Pair) -> bool {
        !self.unchosen.contains(host) && !self.chosen.contains(host)
    }

    /// Takes up a pin. `unpin` ends every kind of mandate, and accepts the host pair of the moment as unchosen.
    pub fn apply(&mut self, pin: Pin, host: &Pair) {
        if pin == Pin::Released {
            self.named = false;
            self.chosen.clear();
            self.not_chosen(host);
        }
        self.pin = Some(pin);
    }

    /// The mandate, if any, for a call in which Codex asks for `host`.
    pub fn demanded(&self, host: &Pair) -> Option<Pair> {
        match &self.pin {
            Some(Pin::Pair(pair)) => Some(pair.clone()),
            Some(Pin::Host) => Some(host.clone()),
            _ => (self.named || (self.can_change && !self.unchosen.contains(host))).then(|| host.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_holds_until_it_is_undone_or_released() {
        let [start, changed, pinned] = ["a/low", "a/high", "b/low"].map(|text| Pair::typed(text).unwrap());
        let mut mandates = MandateEvidence::new(start.clone(), false, true);
        mandates.saw(&changed);
        // As when a thread on that pair is forked.
        mandates.not_chosen(&changed);
        assert_eq!(mandates.demanded(&changed), Some(changed.clone()));
        assert_eq!(mandates.demanded(&start), None);
        mandates.apply(Pin::Pair(pinned.clone()), &start);
        assert_eq!(mandates.demanded(&changed), Some(pinned.clone()));
        mandates.apply(Pin::Released, &changed);
        assert_eq!(mandates.demanded(&changed), None);
        assert_eq!(mandates.demanded(&pinned), Some(pinned));
    }

    #[test]
    fn outside_the_tui_only_a_named_model_is_a_mandate() {
        let [expected, real] = ["a/low", "b/low"].map(|text| Pair::typed(text).unwrap());
        assert_eq!(MandateEvidence::new(expected.clone(), false, false).demanded(&real), None);
        assert_eq!(MandateEvidence::new(expected, true, false).demanded(&real), Some(real));
    }
}
