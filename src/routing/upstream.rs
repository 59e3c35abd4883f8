//! What a run has learnt of the services that it calls, which holds for all its threads.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::codex::wire::errors::{ErrorKind, UpstreamError};
use crate::terms::{Pair, Reason};

/// How long an unavailable pair rests, if the upstream does not say until when.
const USUAL_REST: SignedDuration = SignedDuration::from_mins(5);

/// What has failed at the upstream or at Jev in this run, so that it is not tried again.
#[derive(Clone, Debug, Default)]
pub struct UpstreamHealth {
    /// The pairs that are not to be offered for now.
    resting: BTreeMap<Pair, Rest>,
    pub unsupported: Unsupported,
    /// The reason to stop asking Jev, once it has asked for a key or has refused ours.
    pub jev_key_fault: Option<Reason>,
}

/// The things that the upstream has refused to take in a request. Each field is true once it has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unsupported {
    /// Items that change the effort in the middle of a history.
    pub effort_updates: bool,
    /// One model's reasoning in a request to another.
    pub foreign_reasoning: bool,
    /// The history of a [fresh takeover](super::edit::OriginalRequest::afresh), which has the failed attempts left out.
    pub fresh_starts: bool,
}

/// For how long a pair that has failed is left alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rest {
    ForTheRun,
    Until(Timestamp),
}

impl Rest {
    /// How long the pair that met this error should be left alone, or `None` if the error is not about the pair.
    ///
    /// A pair that was refused is out for the run. One that was unavailable rests until the time that the upstream
    /// stated, or else for five minutes.
    pub fn after(error: &UpstreamError, now: Timestamp) -> Option<Self> {
        match error.kind {
            ErrorKind::Refused | ErrorKind::Unauthorized => Some(Self::ForTheRun),
            ErrorKind::Limited | ErrorKind::Incomplete | ErrorKind::Transient => {
                Some(Self::Until(error.retry_at(now).unwrap_or(now + USUAL_REST)))
            }
            // The call is sent again on the host, which reports its true size. That keeps the pair from calls as large.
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
    /// The health at the start of a run, when nothing has failed.
    pub const UNTRIED: Self = Self {
        resting: BTreeMap::new(),
        unsupported: Unsupported { effort_updates: false, foreign_reasoning: false, fresh_starts: false },
        jev_key_fault: None,
    };

    /// What still holds after a change of sign-in or key: what the upstream does not support, and nothing else.
    pub fn for_another_account(&self) -> Self {
        Self { unsupported: self.unsupported, ..Self::UNTRIED }
    }

    pub fn rest_of(&self, pair: &Pair) -> Option<Rest> {
        self.resting.get(pair).copied()
    }

    /// Has a pair rest, or with `None`, ends its rest.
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
