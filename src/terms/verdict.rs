//! What verification can find.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use super::pair::Pair;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
    Unverified,
}

/// Why a task has neither passed nor failed.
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

/// What lies behind a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, Serialize, Deserialize, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    None,
    Slip,
    Reasoning,
    Preexisting,
    Environment,
    Permission,
    Scope,
    Unclear,
}

impl Cause {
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

/// Why Root took a task over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Takeover {
    CyclesExhausted,
    RepeatedDefect,
    Scope,
    Permission,
    FrontierAvoided,
}

impl Takeover {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::CyclesExhausted => "no correction is left",
            Self::RepeatedDefect => "the same defect came back",
            Self::Scope => "the work went outside the request",
            Self::Permission => "the work did something that was not allowed",
            Self::FrontierAvoided => "Jev declined the strongest model, and the defect stayed",
        }
    }
}

/// What became of the failed work's files when a takeover began. A new record is always `Inherited`; the other two
/// stand in stored runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TakeoverFiles {
    /// The last attempt worked on the files as they were.
    Inherited,
    /// The last attempt began on the files that the task started with.
    Rewound,
    /// They were rewound, and brought back when it could not run.
    Returned,
}

impl TakeoverFiles {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Inherited => "it went on from the failed attempt's files",
            Self::Rewound => "it began on the files as they were before the task",
            Self::Returned => "it could not run, so the files are as the attempt before it left them",
        }
    }
}

/// What a PASS rests on, beside the judge's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    NewTest,
    ExistingTests,
    JudgeOnly,
}

impl Evidence {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::NewTest => "a new test fails without the change",
            Self::ExistingTests => "the existing tests still pass",
            Self::JudgeOnly => "judge only",
        }
    }
}

/// One round of verification.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub verdict: Verdict,
    pub unverified: Option<Unverified>,
    pub cause: Option<Cause>,
    pub changed_files: Option<usize>,
    pub checks: Vec<CheckResult>,
    /// The pair that was asked to judge.
    pub judge: Option<Pair>,
    pub conditions: Vec<Condition>,
    /// The turn ended on a question that is the user's to answer, so the agent is not sent back.
    #[serde(default)]
    pub awaits_user: bool,
    /// What a PASS rests on. It is absent from any other verdict, and from the records of earlier releases.
    #[serde(default)]
    pub evidence: Option<Evidence>,
    /// The tests that fail, apart from those that failed at the start too.
    #[serde(default)]
    pub failing_tests: Vec<String>,
    #[serde(default)]
    pub old_failures: Vec<String>,
    /// The tests of the start that no longer hold. Where no name can be read, or they were not run, the files that changed.
    #[serde(default)]
    pub changed_tests: Vec<String>,
    /// Whether all that fails was left so by an earlier task's FAIL, and this request does not ask to have it mended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fails_from_earlier_work: bool,
    /// What went wrong with verification itself.
    pub trouble: Option<String>,
    pub duration_ms: u64,
}

impl Attempt {
    /// Whether a judge was asked, and found nothing either way.
    pub fn lacks_a_judgement(&self) -> bool {
        self.judge.is_some() && self.conditions.is_empty()
    }

    /// Whether it passed on the judge's word alone.
    pub fn is_judge_only(&self) -> bool {
        self.verdict == Verdict::Pass && (self.checks.is_empty() || self.evidence == Some(Evidence::JudgeOnly))
    }

    /// An attempt with no evidence yet.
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

/// A check's output is never part of this: it is tool output, which is not stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub command: String,
    /// True for the project's usual test command, false for one that the user gave.
    pub detected: bool,
    pub outcome: CheckOutcome,
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// Whether the work changed a script that the command runs.
    #[serde(default)]
    pub rewritten: bool,
    /// For a check that failed. One from `--verify` counts either way, and has none.
    pub at_start: Option<AtStart>,
    /// Why its result is not that of one plain run, if it is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
}

/// How a check that passed relates to another run of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    /// The check failed at first, and passed when it was run again.
    SecondRun,
    /// The check had passed on these very files, and was not run again.
    Reused,
}

/// How a check that fails now fares on the files that the task started with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AtStart {
    Passed,
    /// Every test that fails now failed there, and no fewer ran. Where no test is named, it printed all that it prints now.
    FailedAlike,
    /// The check failed at the start too, but not for every test that fails now.
    FailedLess,
    FailedOtherwise,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckOutcome {
    Passed,
    Failed,
    /// Failed with the marks of a sandbox refusal, and the judge blamed the environment.
    Blocked,
    TimedOut,
    NotStarted,
}

impl CheckOutcome {
    pub fn has_failed(self) -> bool {
        matches!(self, Self::Failed | Self::Blocked)
    }

    pub fn ran(self) -> bool {
        !matches!(self, Self::TimedOut | Self::NotStarted)
    }
}

impl CheckResult {
    pub fn new(command: String, detected: bool, outcome: CheckOutcome) -> Self {
        Self {
            command,
            detected,
            outcome,
            exit_code: None,
            duration_ms: 0,
            rewritten: false,
            at_start: None,
            repeat: None,
        }
    }

    pub fn evidence(&self) -> String {
        let code = self.exit_code.map_or("a signal".into(), |code| format!("exit {code}"));
        match self.outcome {
            CheckOutcome::Passed if self.rewritten => "passed, after the work changed what it runs".into(),
            CheckOutcome::Passed => match self.repeat {
                None => "passed".into(),
                Some(Repeat::SecondRun) => "passed on a second run, so a test is flaky".into(),
                Some(Repeat::Reused) => "passed earlier, on the same files".into(),
            },
            CheckOutcome::Failed if self.at_start == Some(AtStart::FailedAlike) => {
                format!("failed with {code}, as it did before the task")
            }
            CheckOutcome::Failed => format!("failed with {code}"),
            CheckOutcome::Blocked => format!(
                "failed with {code}, blocked by the sandbox; allow it with --verify-network \
                 or --verify-unsandboxed"
            ),
            CheckOutcome::TimedOut => "did not finish in time".into(),
            CheckOutcome::NotStarted => "could not be started".into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub condition: String,
    pub status: ConditionStatus,
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ConditionStatus {
    Met,
    Unmet,
    Unknown,
}

/// Why a FAIL was left as it is, where nothing else in its task's record says so.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotSentBack {
    TakeoverIsOff,
    /// The provider refused or failed the call that was to repair it.
    CorrectionFailed,
}
