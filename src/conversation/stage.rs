//! Where a task stands. Its record's verdict is read from here, and is kept nowhere else.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::routing::escalation::Escalation;
use crate::terms::{Pair, Unverified, Verdict};

pub enum Stage {
    /// The project's rules are being read, and the turn's calls wait for them.
    Preparing,
    Working {
        ran_on: BTreeSet<Pair>,
        standing: TaskStanding,
    },
    Verifying {
        escalation: Escalation,
        ran_on: BTreeSet<Pair>,
    },
    /// Sent back to the agent, as a correction or a takeover.
    Correcting {
        escalation: Escalation,
        ran_on: BTreeSet<Pair>,
        /// What the turn would have ended on.
        answer: Arc<str>,
        standing: TaskStanding,
    },
    /// The correction could not run, and the turn is ending on the earlier answer.
    GivingUp {
        escalation: Escalation,
        answer: Arc<str>,
    },
    /// The turn can still go on: the user's own hook may send the agent back too.
    Concluded {
        escalation: Escalation,
        standing: TaskStanding,
    },
}

/// What would be true of the task if nothing more happened.
#[derive(Clone, Copy, PartialEq)]
pub struct TaskStanding {
    pub verdict: Verdict,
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
