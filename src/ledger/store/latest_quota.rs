//! These queries find the latest readings of an account's quota, whichever run took them.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::OptionalExtension;

use super::Store;
use crate::ledger::pace::Pace;
use crate::ledger::quota::{QuotaReading, window_key};
use crate::terms::{AccountDigest, QuotaWindow};

/// Selects the quota that each recent call reported. Under a budget, a model call waits for this query, so only the
/// newest 5,000 calls are searched. Runs on a provider's own credentials are left out, since a gateway's figures are
/// not the plan's.
const RECENT_READINGS_SQL: &str = r#"
    SELECT calls.record -> 'quota', calls.record ->> 'started_at', calls.record ->> 'routing_ms',
           calls.record ->> 'account' AS account
    FROM calls CROSS JOIN runs ON run = id
    WHERE calls.rowid > (SELECT max(rowid) FROM calls) - 5000
      AND instr(calls.record, '"quota":[{') AND json_valid(calls.record)
      AND NOT instr(runs.record, '"sign_in":"provider"')"#;

/// How many of an account's latest calls are searched for the last reading of each bucket.
const CALLS_FOR_LATEST_QUOTA: u32 = 200;
/// How many of an account's latest calls its [`Pace`] is worked out from.
const CALLS_FOR_PACE: u32 = 1_000;

/// When a call was sent, and the windows of the quota that its response reported.
type CallReading = (Timestamp, Vec<QuotaWindow>);

impl Store {
    /// An account's quota: for each bucket, the windows of the latest call that reported that bucket. The plan's own
    /// windows come first.
    pub fn latest_quota(&self, account: &AccountDigest) -> Result<Vec<QuotaReading>> {
        self.readings_of(Some(&account.0))
    }

    /// The [latest quota](Self::latest_quota) of whichever account was read last, for commands that do not ask Codex
    /// who is signed in.
    pub fn quota_of_last_account(&self) -> Result<Vec<QuotaReading>> {
        let newest = format!("{RECENT_READINGS_SQL} ORDER BY calls.rowid DESC LIMIT 1");
        let account =
            self.connection.query_row(&newest, [], |row| row.get::<_, Option<String>>("account")).optional()?;
        self.readings_of(account.flatten().as_deref())
    }

    /// The latest quota of an account, where `None` stands for the records that name no account.
    fn readings_of(&self, account: Option<&str>) -> Result<Vec<QuotaReading>> {
        self.recent_call_readings(account, CALLS_FOR_LATEST_QUOTA).map(latest_of_each_bucket)
    }

    /// The recent readings of an account's quota, from which to foresee whether it will run out.
    pub fn pace(&self, account: &AccountDigest) -> Result<Pace> {
        let mut pace = Pace::default();
        for (at, windows) in self.recent_call_readings(Some(&account.0), CALLS_FOR_PACE)?.iter().rev() {
            pace.follow(*at, windows);
        }
        Ok(pace)
    }

    /// The readings of at most `most` of an account's latest calls, newest first.
    fn recent_call_readings(&self, account: Option<&str>, most: u32) -> Result<Vec<CallReading>> {
        let query = format!("{RECENT_READINGS_SQL} AND account IS ? ORDER BY calls.rowid DESC LIMIT {most}");
        let mut query = self.connection.prepare_cached(&query)?;
        let mut rows = query.query([account])?;
        let mut calls = Vec::new();
        while let Some(row) = rows.next()? {
            calls.extend(readings_of_call(row));
        }
        Ok(calls)
    }
}

/// Parses a row of [`RECENT_READINGS_SQL`], or gives `None` if its record is damaged.
fn readings_of_call(row: &rusqlite::Row<'_>) -> Option<CallReading> {
    let windows = serde_json::from_str(&row.get::<_, String>(0).ok()?).ok()?;
    let started_at: Timestamp = row.get::<_, String>(1).ok()?.parse().ok()?;
    let routing = Duration::from_millis(row.get::<_, u32>(2).ok()?.into());
    Some((started_at.checked_add(routing).ok()?, windows))
}

/// Keeps, for each bucket, only the windows of the latest call that reported it, shortest first.
fn latest_of_each_bucket(mut calls: Vec<CallReading>) -> Vec<QuotaReading> {
    // Calls are stored in the order in which they ended, but the quota is read as they start.
    calls.sort_by_key(|(seen_at, _)| *seen_at);
    let mut buckets: BTreeMap<Option<String>, Vec<QuotaReading>> = BTreeMap::new();
    for (seen_at, windows) in calls {
        for window in windows.into_iter().filter(QuotaWindow::exists) {
            let readings = buckets.entry(window.bucket.clone()).or_default();
            readings.retain(|earlier| earlier.seen_at == seen_at && window_key(&earlier.window) != window_key(&window));
            readings.push(QuotaReading { window, seen_at });
            readings.sort_by_key(|reading| reading.window.window_minutes);
        }
    }
    buckets.into_values().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bucket_is_as_its_latest_call_saw_it() {
        let window = |bucket: Option<&str>, minutes, used_percent| QuotaWindow {
            bucket: bucket.map(Into::into),
            used_percent,
            window_minutes: Some(minutes),
            reset_at: None,
        };
        let at = |second| Timestamp::from_second(second).unwrap();
        let readings = latest_of_each_bucket(vec![
            (at(1), vec![window(None, 60, 99.0), window(Some("luna"), 300, 70.0)]),
            (at(2), vec![window(None, 300, 12.0), window(None, 10_080, 40.0), window(None, 300, 13.0)]),
            (at(0), vec![window(None, 300, 5.0)]),
            (at(3), vec![window(None, 0, 0.0)]),
        ]);
        let seen: Vec<_> = readings.iter().map(|reading| (reading.window.used_percent, reading.seen_at)).collect();
        assert_eq!(seen, [(13.0, at(2)), (40.0, at(2)), (70.0, at(1))]);
    }
}
