//! What a run has learnt of the services that it calls. It holds for every thread.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::codex::wire::errors::{ErrorKind, UpstreamError};
use crate::terms::{Pair, Reason};

/// For a pair that is unavailable, when the upstream does not say until when.
const USUAL_REST: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Debug, Default)]
pub struct UpstreamHealth {
    resting: BTreeMap<Pair, Rest>,
    pub unsupported: Unsupported,
    /// Set once Jev has asked for a key, or refused ours.
    pub jev_key_fault: Option<Reason>,
}

/// What it will not take in a request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unsupported {
    pub effort_updates: bool,
    pub foreign_reasoning: bool,
    pub fresh_starts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rest {
    ForTheRun,
    Until(Timestamp),
}

impl Rest {
    /// How long the pair that met this error should be left alone. `None` if the error is not about the pair.
    pub fn after(error: &UpstreamError, now: Timestamp) -> Option<Self> {
        match error.kind {
            ErrorKind::Refused | ErrorKind::Unauthorized => Some(Self::ForTheRun),
            ErrorKind::Limited | ErrorKind::Incomplete | ErrorKind::Transient => {
                Some(Self::Until(error.retry_at(now).unwrap_or(now + USUAL_REST)))
            }
            // The usage that the original reports will keep the pair from calls of this size.
            ErrorKind::TooLarge => None,
            ErrorKind::PolicyBlock
            | ErrorKind::AccountLimit
            | ErrorKind::Reconnect
            | ErrorKind::ForeignReasoning
            | ErrorKind::Unreachable => None,
        }
    }
}

impl UpstreamHealth {
    pub const UNTRIED: Self = Self {
        resting: BTreeMap::new(),
        unsupported: Unsupported { effort_updates: false, foreign_reasoning: false, fresh_starts: false },
        jev_key_fault: None,
    };

    pub fn for_another_account(&self) -> Self {
        Self { unsupported: self.unsupported, ..Self::UNTRIED }
    }

    pub fn rest_of(&self, pair: &Pair) -> Option<Rest> {
        self.resting.get(pair).copied()
    }

    pub fn set_rest(&mut self, pair: Pair, rest: Option<Rest>) {
        match rest {
            Some(rest) => self.resting.insert(pair, rest),
            None => self.resting.remove(&pair),
        };
    }

    pub fn end_rests_due(&mut self, now: Timestamp) {
        self.resting.retain(|_, rest| !matches!(rest, Rest::Until(time) if *time <= now));
    }
}
