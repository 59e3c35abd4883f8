//! What verification remembers, so that it does not pay twice for one answer.
//!
//! A [`TaskMemory`] lasts for a task, and [`SlowTests`] for a run. A check that passed is stored for an hour under its
//! [`PassKey`]. A verdict is never reused.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use rusqlite::{OptionalExtension, params};

use super::checks::CheckRun;
use super::findings::{Finding, TwinRun, TwinView};
use super::run_checkpoints::RunCheckpoints;
use super::verdict::JudgeOutcome;
use crate::checkpoint::take::Snapshot;
use crate::codex::sandbox::Rights;
use crate::conversation::Job;
use crate::platform::trace::OrLog;
use crate::terms::{Check, CheckOutcome, CheckResult, Repeat, Verdict, secrets};

/// How long a check's pass may be reused. It is bounded because tools and services outside the project change too.
const PASS_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// What the verifications of one task have found so far. It is dropped with the task's snapshot.
#[derive(Default)]
pub struct TaskMemory {
    /// The latest attempt's verdict.
    pub verdict: Option<Verdict>,
    /// The latest attempt's checks, which a second judge is shown if the first gave no answer.
    pub checks: Vec<(Check, Finding)>,
    pub twin_runs: TwinRuns,
    /// The judge's answers, by [`case_key`](super::judge::case_key).
    pub judgements: HashMap<u64, JudgeOutcome>,
}

/// A task's runs in the twin. The value is `None` for a check that could not be run there.
pub type TwinRuns = Mutex<HashMap<TwinRunKey, Option<TwinRun>>>;

/// All that the result of a run in the twin depends on.
#[derive(PartialEq, Eq, Hash)]
pub struct TwinRunKey {
    pub view: TwinView,
    pub command: String,
    pub folder: PathBuf,
    /// The digest of the change, if the view holds any of the new files.
    pub digest: Option<u64>,
}

/// The detected checks that timed out while someone was waiting. They are left out for the rest of the run.
#[derive(Default)]
pub struct SlowTests(Mutex<Vec<Check>>);

impl SlowTests {
    pub fn has(&self, check: &Check) -> bool {
        self.0.lock().contains(check)
    }

    /// Leaves a check out from now on, and returns the notice that tells the user so.
    pub fn add(&self, check: &Check) -> String {
        self.0.lock().push(check.clone());
        format!(
            "`{}` took too long, and is left out for the rest of this run; \
             to name a narrower one: `route-codex config set verify.checks COMMAND --project`",
            check.run
        )
    }
}

/// The key under which a check's pass is stored. Two keys are equal if the thread, the command, its folder and its
/// rights are the same, and no file has been written in between.
#[derive(Clone, Copy)]
pub struct PassKey(i64);

impl PassKey {
    /// The key of a check on the files as the snapshot last saw them. `None` for a check that depends on more than the
    /// files: one that asks git, or one from `--verify`, which is part of each request.
    pub fn new(check: &Check, job: &Job, rights: &Rights, snapshot: &Snapshot) -> Option<Self> {
        let asks_git = check.run.split(|c: char| !c.is_alphanumeric()).any(|word| word == "git");
        if asks_git || check.is_part_of_the_request() {
            return None;
        }
        let folder = check.folder_or(&job.folder);
        let parts = (&job.thread, &check.run, folder, rights.profile().to_string(), snapshot.stamps_digest());
        Some(Self(BuildHasherDefault::<DefaultHasher>::new().hash_one(parts).cast_signed()))
    }

    /// Stores that the check has just passed, with its duration and its number of tests.
    pub fn remember(self, checkpoints: &RunCheckpoints, ran: &CheckRun) {
        let tests = ran.tests.count.map(u64::cast_signed);
        let row = params![self.0, Timestamp::now().as_microsecond(), ran.result.duration_ms.cast_signed(), tests];
        let statement = "INSERT OR REPLACE INTO passes VALUES (?, ?, ?, ?)";
        checkpoints
            .with(|checkpoints| Ok(checkpoints.connection.execute(statement, row)?))
            .or_log("cannot remember a check");
    }

    /// The check's pass from within [`PASS_LIFETIME`], if there is one. It has no output, which is never stored.
    pub fn recall(self, checkpoints: &RunCheckpoints, check: &Check) -> Option<CheckRun> {
        let since = (Timestamp::now() - PASS_LIFETIME).as_microsecond();
        let found = checkpoints.with(|checkpoints| {
            let query = "SELECT duration_ms, tests FROM passes WHERE key = ? AND passed_us > ?";
            let row =
                checkpoints.connection.query_row(query, [self.0, since], |row| <(i64, Option<i64>)>::try_from(row));
            Ok(row.optional()?)
        });
        let (duration_ms, tests) = found.or_log("cannot look up a check")??;
        let result = CheckResult {
            exit_code: Some(0),
            duration_ms: duration_ms.unsigned_abs(),
            repeat: Some(Repeat::Reused),
            ..CheckResult::new(secrets::redacted(&check.run), check.is_detected(), CheckOutcome::Passed)
        };
        let mut ran = CheckRun::new(result, String::new());
        ran.tests.count = tests.map(i64::unsigned_abs);
        Some(ran)
    }
}
