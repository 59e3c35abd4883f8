//! What the verifications of one task have found, so that nothing is paid for twice.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use parking_lot::Mutex;

use super::findings::{Finding, InTwin, View};
use super::judge::Exhibits;
use super::verdict::Judged;
use crate::conversation::Job;
use crate::terms::{Check, Verdict};

/// A task's runs in the twin, by view, command and, where the view depends on it, the digest of the change.
pub type TwinRuns = Mutex<HashMap<(View, String, Option<u64>), Option<InTwin>>>;

/// One task's findings so far. They live and end with its snapshot.
#[derive(Default)]
pub struct Memory {
    /// The latest attempt's verdict.
    pub verdict: Option<Verdict>,
    /// The latest attempt's checks, for a second judge if the first gave no answer.
    pub checks: Vec<(Check, Finding)>,
    pub twin_runs: TwinRuns,
    /// The judge's answers, by [`case_key`].
    pub judgements: HashMap<u64, Judged>,
}

/// Equal for two cases that put the same question, on the same evidence, to the same judge.
pub fn case_key(job: &Job, Exhibits { change, checks, commands, .. }: &Exhibits<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (format!("{:?} {:?}", job.judge, job.request), change.digest(), &job.closing_question).hash(&mut hasher);
    for Finding { ran, .. } in checks.iter().filter(|finding| !finding.ran.has_passed()) {
        (&ran.result.command, ran.result.evidence(), ran.steady_lines()).hash(&mut hasher);
    }
    // A further command may have met a condition, but it cannot make up for a check that the work has broken.
    let is_broken = |finding: &Finding| {
        finding.has_a_new_failure() || (finding.has_failed() && finding.ran.result.at_start.is_none())
    };
    if !checks.iter().any(is_broken) {
        commands.distinct().hash(&mut hasher);
    }
    hasher.finish()
}
