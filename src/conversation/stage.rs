//! The stages of a task. The verdict in a task's record is read from its stage, and is kept nowhere else.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::routing::escalation::Escalation;
use crate::terms::{Pair, Unverified, Verdict};

/// How far a task has come. [`Task`](super::task::Task) makes every move between stages.
///
/// Several stages carry the same facts along: `ran_on` holds the pairs that have worked since the last verdict,
/// `escalation` the failures so far, and `answer` what the agent had said when we sent it back.
pub enum Stage {
    /// The project's file is being read, and the turn's calls wait for it.
    Preparing,
    /// The agent is at work on the request, and has not failed.
    Working { ran_on: BTreeSet<Pair>, standing: TaskStanding },
    /// The turn has stopped, and its work is being examined while the Stop hook waits.
    Verifying { escalation: Escalation, ran_on: BTreeSet<Pair> },
    /// The work has failed and was sent back to the agent, as a correction or a takeover.
    Correcting { escalation: Escalation, ran_on: BTreeSet<Pair>, answer: Arc<str>, standing: TaskStanding },
    /// The correction could not run, and the turn is ending on the earlier answer.
    GivingUp { escalation: Escalation, answer: Arc<str> },
    /// The task has its verdict, or is known to get none. The turn can still go on, because a hook of the user's may
    /// send the agent back too.
    Concluded { escalation: Escalation, standing: TaskStanding },
}

/// The verdict that a task would end with if nothing more happened.
#[derive(Clone, Copy, PartialEq)]
pub struct TaskStanding {
    pub verdict: Verdict,
    /// Why there is no verdict, if it is UNVERIFIED.
    pub unverified: Option<Unverified>,
}

impl TaskStanding {
    pub const FAILED: Self = Self { verdict: Verdict::Fail, unverified: None };
    pub const UNFINISHED: Self = Self::unverified(Unverified::Unfinished);

    pub const fn unverified(why: Unverified) -> Self {
        Self { verdict: Verdict::Unverified, unverified: Some(why) }
    }
}

impl Stage {
    pub fn standing(&self) -> TaskStanding {
        match self {
            Self::Preparing => TaskStanding::UNFINISHED,
            Self::Verifying { .. } => TaskStanding::unverified(Unverified::Cancelled),
            Self::GivingUp { .. } => TaskStanding::FAILED,
            Self::Working { standing, .. } | Self::Correcting { standing, .. } | Self::Concluded { standing, .. } => {
                *standing
            }
        }
    }

    pub fn escalation(&self) -> Escalation {
        match self {
            Self::Preparing | Self::Working { .. } => Escalation::default(),
            Self::Verifying { escalation, .. }
            | Self::Correcting { escalation, .. }
            | Self::GivingUp { escalation, .. }
            | Self::Concluded { escalation, .. } => escalation.clone(),
        }
    }

    /// The pairs that have worked on the task since its last verdict.
    pub fn ran_on(&self) -> BTreeSet<Pair> {
        match self {
            Self::Working { ran_on, .. } | Self::Verifying { ran_on, .. } | Self::Correcting { ran_on, .. } => {
                ran_on.clone()
            }
            Self::Preparing | Self::GivingUp { .. } | Self::Concluded { .. } => BTreeSet::new(),
        }
    }
}
