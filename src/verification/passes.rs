//! Remembering a check that passed, so that it is not run again on the same files. A verdict is never reused.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use jiff::{SignedDuration, Timestamp};
use rusqlite::{OptionalExtension, params};

use super::checks::Ran;
use super::run_checkpoints::RunCheckpoints;
use crate::checkpoint::take::Snapshot;
use crate::codex::sandbox::Rights;
use crate::conversation::Job;
use crate::platform::trace::OrLog;
use crate::terms::{Check, CheckOrigin, CheckOutcome, CheckResult, Repeat, secrets};

/// Tools and services outside the project change too, so a pass holds no longer than this.
const LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// Stands for one check of one thread, with the same rights, on files none of which has been written.
#[derive(Clone, Copy)]
pub struct PassKey(i64);

/// `None` for a check that depends on more than the files: one that asks git, or one from `--verify`, which is part of each request.
pub fn key(check: &Check, job: &Job, rights: &Rights, snapshot: &Snapshot) -> Option<PassKey> {
    let asks_git = check.run.split(|c: char| !c.is_alphanumeric()).any(|word| word == "git");
    let folder = check.folder.as_ref().unwrap_or(&job.folder);
    let parts = (&job.thread, &check.run, folder, rights.profile().to_string(), snapshot.state());
    let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(parts);
    (!asks_git && check.origin != CheckOrigin::Flag).then_some(PassKey(digest.cast_signed()))
}

pub fn keep(checkpoints: &RunCheckpoints, PassKey(key): PassKey, ran: &Ran) {
    let tests = ran.tests.count.map(u64::cast_signed);
    let row = params![key, Timestamp::now().as_microsecond(), ran.result.duration_ms.cast_signed(), tests];
    checkpoints
        .with(|checkpoints| {
            Ok(checkpoints.connection.execute("INSERT OR REPLACE INTO passes VALUES (?, ?, ?, ?)", row)?)
        })
        .or_log("cannot remember a check");
}

/// The earlier run, without its output, which is never stored.
pub fn find(checkpoints: &RunCheckpoints, PassKey(key): PassKey, check: &Check) -> Option<Ran> {
    let since = (Timestamp::now() - LIFETIME).as_microsecond();
    let found = checkpoints.with(|checkpoints| {
        let query = "SELECT duration_ms, tests FROM passes WHERE key = ? AND passed_us > ?";
        Ok(checkpoints
            .connection
            .query_row(query, [key, since], |row| <(i64, Option<i64>)>::try_from(row))
            .optional()?)
    });
    let (duration_ms, tests) = found.or_log("cannot look up a check")??;
    let passed =
        CheckResult::new(secrets::redacted(&check.run), check.origin == CheckOrigin::Detected, CheckOutcome::Passed);
    let result = CheckResult {
        exit_code: Some(0),
        duration_ms: duration_ms.unsigned_abs(),
        repeat: Some(Repeat::Reused),
        ..passed
    };
    let mut ran = Ran::new(result, String::new());
    ran.tests.count = tests.map(i64::unsigned_abs);
    Some(ran)
}
