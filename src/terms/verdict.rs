//! What verification concludes about a task's work: an [`Attempt`], with its [`Verdict`] and the grounds for it.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use super::check::CheckResult;
use super::pair::Pair;

/// The stored result of verifying a task's work once. A task that is sent back has one for each time that it was
/// examined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub verdict: Verdict,
    /// The reason, if the verdict is [`Verdict::Unverified`].
    pub unverified: Option<Unverified>,
    /// What lies behind a failure. It is `None` if no judge answered and the work did not fail, and `Some(Cause::None)`
    /// if a judge answered and found no failure.
    pub cause: Option<Cause>,
    /// How many files the work changed. `None` if the change could not be read.
    pub changed_files: Option<usize>,
    pub checks: Vec<CheckResult>,
    /// The pair that was asked to judge.
    pub judge: Option<Pair>,
    /// The conditions that the judge drew from the request. Empty if no judge answered.
    pub conditions: Vec<Condition>,
    /// Whether the turn ended on a question that is the user's to answer, so that the agent is not sent back.
    #[serde(default)]
    pub awaits_user: bool,
    /// What a PASS rests on. It is absent from any other verdict, and from the records of earlier releases.
    #[serde(default)]
    pub evidence: Option<PassEvidence>,
    /// The tests that fail, apart from those that failed at the start too.
    #[serde(default)]
    pub failing_tests: Vec<String>,
    /// The tests that fail now, and failed at the start too.
    #[serde(default)]
    pub old_failures: Vec<String>,
    /// The names of the edited tests whose original versions fail on the new code. It holds the paths of the changed
    /// test files instead if the runner gives no names, or if the originals were removed or not run.
    #[serde(default)]
    pub changed_tests: Vec<String>,
    /// Whether every failure was left by an earlier task's FAIL, and this request does not ask to have it mended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fails_from_earlier_work: bool,
    /// What went wrong with verification itself, such as a judge or a check that could not start.
    pub trouble: Option<String>,
    pub duration_ms: u64,
}

impl Attempt {
    /// Whether a judge was asked but gave no [`Condition`], as when its call failed.
    pub fn lacks_a_judgement(&self) -> bool {
        self.judge.is_some() && self.conditions.is_empty()
    }

    /// Whether the attempt passed on the judge's word alone.
    pub fn is_judge_only(&self) -> bool {
        self.verdict == Verdict::Pass && (self.checks.is_empty() || self.evidence == Some(PassEvidence::JudgeOnly))
    }

    /// An attempt with only its verdict filled in, and the reason if that is UNVERIFIED.
    pub fn new(verdict: Verdict, unverified: Option<Unverified>) -> Self {
        Self {
            verdict,
            unverified,
            cause: None,
            changed_files: None,
            checks: Vec::new(),
            judge: None,
            conditions: Vec::new(),
            awaits_user: false,
            evidence: None,
            failing_tests: Vec::new(),
            old_failures: Vec::new(),
            changed_tests: Vec::new(),
            fails_from_earlier_work: false,
            trouble: None,
            duration_ms: 0,
        }
    }
}

/// Whether a task's work was shown to be right, shown to be wrong, or neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
    /// Neither a pass nor a failure was shown. An [`Unverified`] says why.
    Unverified,
}

/// Why a task has neither passed nor failed. [`Self::explanation`] says what each variant means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Unverified {
    Disabled,
    NoChanges,
    NotRouted,
    Unfinished,
    HookDidNotRun,
    Cancelled,
    SubagentAtWork,
    NoSnapshot,
    BadProjectFile,
    CheckDidNotRun,
    Preexisting,
    Environment,
    JudgeFailed,
    JudgeUnsure,
    JudgeDoubts,
    AwaitsUser,
    DiffNotWhole,
    NoEvidence,
    CheckRewritten,
    SharedFolder,
    StillWriting,
    TestsChanged,
    AskedToFail,
}

impl Unverified {
    /// The reason as the user reads it.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Disabled => "verification is off",
            Self::NoChanges => "no file changed",
            Self::NotRouted => "every call ran on your own model",
            Self::Unfinished => "the turn did not reach its end",
            Self::HookDidNotRun => "Codex did not run the Stop hook, by which work is checked",
            Self::Cancelled => "verification was cancelled",
            Self::SubagentAtWork => "a sub-agent was still at work",
            Self::NoSnapshot => "the files could not be snapshotted",
            Self::BadProjectFile => ".route-codex.toml could not be read",
            Self::CheckDidNotRun => "a check did not run to its end",
            Self::Preexisting => "nothing new broke, but a check fails as it did before the task",
            Self::Environment => "a check fails because of its environment",
            Self::JudgeFailed => "the judge gave no usable answer",
            Self::JudgeUnsure => "the judge could not confirm every condition",
            Self::DiffNotWhole => "part of the change was too large for the judge, or could not be read",
            Self::SharedFolder => "another task worked in this folder too, and may have made the change",
            Self::StillWriting => "a command of the agent's still changed files during the checks",
            Self::JudgeDoubts => "the judge has doubts, but is a weaker model than the one that did the work",
            Self::AwaitsUser => "the agent is waiting for your decision",
            Self::NoEvidence => "the judge is off, and no check was given",
            Self::TestsChanged => "a test that was there before the task no longer holds",
            Self::AskedToFail => "a test fails, as you asked",
            Self::CheckRewritten => "the work changed a check, and no judge looked at that",
        }
    }
}

/// The one cause that best explains a failure, as the judge names it. It decides whether the agent is sent back, and to
/// which model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, Serialize, Deserialize, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    /// Nothing failed.
    None,
    /// The work has an oversight or a small mistake, in a sound approach.
    Slip,
    /// The approach is wrong, or the problem was misunderstood.
    Reasoning,
    /// A check fails for a reason that is older than the work.
    Preexisting,
    /// A tool, dependency, network or permission is missing, which no change to the code would cure.
    Environment,
    /// The work did something that the user forbade.
    Permission,
    /// The work changed things well outside the request.
    Scope,
    /// The judge could not tell, gave no cause, or gave one that the tests contradict.
    Unclear,
}

impl Cause {
    /// The cause as the user reads it, or `None` if there is nothing to say.
    pub fn explanation(self) -> Option<&'static str> {
        Some(match self {
            Self::None | Self::Unclear => return None,
            Self::Slip => "a small mistake",
            Self::Reasoning => "a wrong approach",
            Self::Preexisting => "a fault older than this task",
            Self::Environment => "a fault of the environment",
            Self::Permission => "it did what you forbade",
            Self::Scope => "it went outside the request",
        })
    }
}

/// The strongest evidence behind a PASS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PassEvidence {
    /// A test that the work added or edited fails on the starting files.
    NewTest,
    /// The checks pass, and the tests that were there at the start still hold.
    ExistingTests,
    /// No test vouches for the work, so the PASS rests on the judge's word.
    JudgeOnly,
}

impl PassEvidence {
    /// The evidence as the user reads it.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::NewTest => "a new test fails without the change",
            Self::ExistingTests => "the existing tests still pass",
            Self::JudgeOnly => "judge only",
        }
    }
}

/// One requirement that the judge drew from the request, and whether the work meets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// The requirement, in one sentence of the judge's.
    pub condition: String,
    pub status: ConditionStatus,
    /// The judge's grounds for the status, in one sentence.
    pub evidence: String,
}

/// Whether the work meets a [`Condition`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ConditionStatus {
    Met,
    Unmet,
    /// The evidence does not settle the matter.
    Unknown,
}
