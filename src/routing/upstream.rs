//! What a run has learnt of its upstream. It holds for every thread.

use std::collections::BTreeSet;

use crate::terms::Pair;

#[derive(Clone, Debug, Default)]
pub struct Upstream {
    pub refused: BTreeSet<Pair>,
    pub unsupported: Unsupported,
}

/// What it will not take in a request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unsupported {
    pub effort_updates: bool,
    pub foreign_reasoning: bool,
}

impl Upstream {
    pub const UNTRIED: Self =
        Self { refused: BTreeSet::new(), unsupported: Unsupported { effort_updates: false, foreign_reasoning: false } };
}
