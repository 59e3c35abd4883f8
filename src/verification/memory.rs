//! What the verifications of one piece of work have found, so that nothing is paid for twice.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::checks::Ran;
use super::judge::Evidence;
use super::verdict::Judged;
use crate::conversation::Job;

use crate::terms::{AtStart, Check, CheckOutcome, Verdict};

/// It lives and ends with its task's snapshot.
#[derive(Default)]
pub struct Memory {
    pub verdict: Option<Verdict>,
    /// For a judge that gave no answer, in case another is asked.
    pub checks: Vec<Ran>,
    /// Each check that was run on the starting files.
    pub at_start: Vec<(Check, Option<(Ran, Likeness)>)>,
    /// By [`case_key`].
    pub judgements: HashMap<u64, Judged>,
}

/// How well a copy stood in for the project.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    Faithful,
    /// A check may have failed there for want of something.
    Doubtful,
}

/// Equal for two cases that put the same question, on the same evidence, to the same judge.
pub fn case_key(job: &Job, Evidence { change, checks, commands, .. }: &Evidence<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (format!("{:?} {:?}", job.judge, job.request), change.digest(), &job.closing_question).hash(&mut hasher);
    for ran in *checks {
        (&ran.result.command, ran.result.evidence(), ran.steady_lines()).hash(&mut hasher);
    }
    // A further command may have met a condition, but it cannot make up for a check that the work has broken.
    let is_broken = |ran: &Ran| {
        ran.result.outcome == CheckOutcome::Failed && matches!(ran.result.at_start, None | Some(AtStart::Passed))
    };
    if !checks.iter().any(is_broken) {
        commands.distinct().hash(&mut hasher);
    }
    hasher.finish()
}
