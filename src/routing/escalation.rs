//! What follows a failed verification: a correction, a takeover, or the end.

use std::collections::BTreeSet;

use super::policy::{Policy, TakeoverPair};
use crate::terms::{Cause, Family, Pair, TakeoverReason};

/// One task's way from its first failure to its last attempt.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Escalation {
    /// How many corrections have been asked for.
    corrections: u8,
    last_defect: Option<Defect>,
    /// Why the task was taken over, once it has been.
    takeover: Option<TakeoverReason>,
    frontier: FrontierOffer,
    failed_on: BTreeSet<Pair>,
}

/// A digest of a failure, which is equal for two failures that are the same one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Defect(pub u64);

/// What is known of an attempt that has just failed.
pub struct FailedAttempt {
    pub cause: Cause,
    pub defect: Defect,
    /// The pairs that worked on the attempt.
    pub ran_on: BTreeSet<Pair>,
}

/// Whether the frontier pair is among the options. It is only ever offered, and Jev may still decline it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum FrontierOffer {
    #[default]
    Closed,
    OpenForOneCall,
    /// Jev was offered the frontier in this attempt, and chose another pair.
    Declined,
}

/// What follows a failed attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AfterFailure {
    /// The agent is sent back, and its calls are routed as usual.
    SendBack,
    /// One last attempt is made, for this reason. Its pair is usually Root.
    TakeOver(TakeoverReason),
    /// The FAIL stands.
    End,
}

impl Escalation {
    /// Takes in a failed attempt, and says what follows.
    ///
    /// Nothing follows a takeover, or a failure that the environment caused. Work out of scope or without permission is
    /// taken over at once. So is a defect that comes twice, and any failure once the corrections are used up.
    pub fn after(&mut self, failure: FailedAttempt, policy: &Policy) -> AfterFailure {
        let repeated = self.last_defect == Some(failure.defect);
        let declined = self.frontier == FrontierOffer::Declined;
        self.last_defect = Some(failure.defect);
        self.frontier = FrontierOffer::Closed;
        let by_sol = failure.ran_on.iter().any(|pair| pair.family() == Some(Family::Sol));
        self.failed_on.extend(failure.ran_on);
        let takeover = match failure.cause {
            _ if self.takeover.is_some() => return AfterFailure::End,
            Cause::Environment => return AfterFailure::End,
            Cause::Scope => TakeoverReason::Scope,
            Cause::Permission => TakeoverReason::Permission,
            _ if repeated && declined => TakeoverReason::FrontierAvoided,
            _ if repeated => TakeoverReason::RepeatedDefect,
            _ if self.corrections >= policy.corrections => TakeoverReason::CyclesExhausted,
            cause => {
                self.corrections += 1;
                if cause == Cause::Reasoning && by_sol {
                    self.frontier = FrontierOffer::OpenForOneCall;
                }
                return AfterFailure::SendBack;
            }
        };
        if policy.takeover == TakeoverPair::Off {
            return AfterFailure::End;
        }
        self.takeover = Some(takeover);
        AfterFailure::TakeOver(takeover)
    }

    /// Whether the next call is offered the frontier pair.
    pub fn frontier_is_open(&self) -> bool {
        self.frontier == FrontierOffer::OpenForOneCall
    }

    /// Notes that a call has been routed, which uses up any offer of the frontier. `jev_declined` is whether Jev itself
    /// chose another pair, as opposed to a gate or the baseline.
    pub fn call_decided(&mut self, jev_declined: bool) {
        if self.frontier_is_open() {
            self.frontier = if jev_declined { FrontierOffer::Declined } else { FrontierOffer::Closed };
        }
    }

    /// The pairs that worked on any attempt that failed.
    pub fn failed_on(&self) -> &BTreeSet<Pair> {
        &self.failed_on
    }

    pub fn takeover(&self) -> Option<TakeoverReason> {
        self.takeover
    }

    /// How often the agent has been sent back, counting the takeover. It is 0 during the first attempt.
    pub fn cycle(&self) -> u8 {
        self.corrections + u8::from(self.takeover.is_some())
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::routing::policy::MOST_CORRECTIONS;

    fn two_corrections() -> Policy {
        Policy { corrections: MOST_CORRECTIONS, ..Policy::default() }
    }

    fn failure(cause: Cause, defect: u64, by_sol: bool) -> FailedAttempt {
        let pair = Pair::typed(if by_sol { "sol/low" } else { "luna/low" }).unwrap();
        FailedAttempt { cause, defect: Defect(defect), ran_on: [pair].into() }
    }

    /// Follows every sequence of failures and answers from Jev, and returns the longest.
    fn explore(state: Escalation, history: &[AfterFailure]) -> usize {
        let mut longest = 0;
        for cause in Cause::iter() {
            for bits in 0..8 {
                let (same_defect, by_sol, declines) = (bits & 1 != 0, bits & 2 != 0, bits & 4 != 0);
                let defect = state.last_defect.map_or(0, |Defect(last)| last + u64::from(!same_defect));
                let mut state = state.clone();
                let next = state.after(failure(cause, defect, by_sol), &two_corrections());
                assert_eq!(
                    state.frontier_is_open(),
                    next == AfterFailure::SendBack && cause == Cause::Reasoning && by_sol
                );
                let was_taken_over = history.iter().any(|earlier| *earlier != AfterFailure::SendBack);
                assert!(!was_taken_over || next == AfterFailure::End, "{next:?} follows the takeover in {history:?}");
                assert!(next != AfterFailure::SendBack || history.len() < 2, "a third correction follows {history:?}");
                state.call_decided(declines);
                assert!(!state.frontier_is_open());
                let further =
                    if next == AfterFailure::End { 0 } else { 1 + explore(state, &[history, &[next]].concat()) };
                longest = longest.max(further);
            }
        }
        longest
    }

    #[test]
    fn every_path_ends_within_two_corrections_and_one_takeover() {
        assert_eq!(explore(Escalation::default(), &[]), 3);
    }

    #[test]
    fn each_takeover_has_its_reason() {
        let last = |failures: &[(Cause, u64)], declines| {
            let mut state = Escalation::default();
            let step = |&(cause, defect): &(Cause, u64)| {
                state.call_decided(declines);
                state.after(failure(cause, defect, true), &two_corrections())
            };
            *failures.iter().map(step).collect::<Vec<_>>().last().unwrap()
        };
        let (slip, reasoning) = (Cause::Slip, Cause::Reasoning);
        assert_eq!(
            last(&[(slip, 1), (slip, 2), (slip, 3)], true),
            AfterFailure::TakeOver(TakeoverReason::CyclesExhausted)
        );
        assert_eq!(last(&[(slip, 1), (slip, 1)], true), AfterFailure::TakeOver(TakeoverReason::RepeatedDefect));
        assert_eq!(last(&[(Cause::Scope, 1)], true), AfterFailure::TakeOver(TakeoverReason::Scope));
        assert_eq!(last(&[(Cause::Permission, 1)], true), AfterFailure::TakeOver(TakeoverReason::Permission));
        assert_eq!(
            last(&[(reasoning, 1), (reasoning, 1)], true),
            AfterFailure::TakeOver(TakeoverReason::FrontierAvoided)
        );
        assert_eq!(
            last(&[(reasoning, 1), (reasoning, 1)], false),
            AfterFailure::TakeOver(TakeoverReason::RepeatedDefect)
        );
        assert_eq!(last(&[(Cause::Environment, 1)], true), AfterFailure::End);
    }
}
