//! An account's quota, as any run last saw it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::OptionalExtension;

use super::Store;
use crate::ledger::pace::Pace;
use crate::ledger::quota::{Reading, identity};
use crate::terms::{AccountDigest, QuotaWindow};

/// A call may wait for the answer, so only the newest calls are looked at. A gateway's figures are not the plan's.
const RECENT_READINGS: &str = r#"
    SELECT calls.record -> 'quota', calls.record ->> 'started_at', calls.record ->> 'routing_ms',
           calls.record ->> 'account' AS account
    FROM calls CROSS JOIN runs ON run = id
    WHERE calls.rowid > (SELECT max(rowid) FROM calls) - 5000
      AND instr(calls.record, '"quota":[{') AND json_valid(calls.record)
      AND NOT instr(runs.record, '"sign_in":"provider"')"#;

impl Store {
    /// For each bucket, the windows of the account's latest call that told of it. The plan's own come first.
    pub fn latest_quota(&self, account: &AccountDigest) -> Result<Vec<Reading>> {
        self.readings_of(Some(&account.0))
    }

    /// The same for whichever account was read last, where Codex is not asked who is signed in.
    pub fn quota_of_last_account(&self) -> Result<Vec<Reading>> {
        let newest = format!("{RECENT_READINGS} ORDER BY calls.rowid DESC LIMIT 1");
        let account =
            self.connection.query_row(&newest, [], |row| row.get::<_, Option<String>>("account")).optional()?;
        self.readings_of(account.flatten().as_deref())
    }

    /// `None` stands for the records that name no account.
    fn readings_of(&self, account: Option<&str>) -> Result<Vec<Reading>> {
        self.read_by_calls(account, 200).map(latest)
    }

    pub fn pace(&self, account: &AccountDigest) -> Result<Pace> {
        let mut pace = Pace::default();
        self.read_by_calls(Some(&account.0), 1_000)?.iter().rev().for_each(|(at, windows)| pace.follow(*at, windows));
        Ok(pace)
    }

    /// The windows that each of an account's latest calls told of, with its time. The newest come first.
    fn read_by_calls(&self, account: Option<&str>, most: u32) -> Result<Vec<(Timestamp, Vec<QuotaWindow>)>> {
        let query = format!("{RECENT_READINGS} AND account IS ? ORDER BY calls.rowid DESC LIMIT {most}");
        let mut query = self.connection.prepare_cached(&query)?;
        let mut rows = query.query([account])?;
        let mut calls = Vec::new();
        while let Some(row) = rows.next()? {
            calls.extend(readings_of_call(row));
        }
        Ok(calls)
    }
}

/// `None` for a record that is damaged.
fn readings_of_call(row: &rusqlite::Row<'_>) -> Option<(Timestamp, Vec<QuotaWindow>)> {
    let windows = serde_json::from_str(&row.get::<_, String>(0).ok()?).ok()?;
    let started_at: Timestamp = row.get::<_, String>(1).ok()?.parse().ok()?;
    let routing = Duration::from_millis(row.get::<_, u32>(2).ok()?.into());
    Some((started_at.checked_add(routing).ok()?, windows))
}

fn latest(mut calls: Vec<(Timestamp, Vec<QuotaWindow>)>) -> Vec<Reading> {
    // They were written as they ended.
    calls.sort_by_key(|(seen_at, _)| *seen_at);
    let mut buckets: BTreeMap<Option<String>, Vec<Reading>> = BTreeMap::new();
    for (seen_at, windows) in calls {
        for window in windows.into_iter().filter(QuotaWindow::exists) {
            let readings = buckets.entry(window.bucket.clone()).or_default();
            readings.retain(|earlier| earlier.seen_at == seen_at && identity(&earlier.window) != identity(&window));
            readings.push(Reading { window, seen_at });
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
        let readings = latest(vec![
            (at(1), vec![window(None, 60, 99.0), window(Some("luna"), 300, 70.0)]),
            (at(2), vec![window(None, 300, 12.0), window(None, 10_080, 40.0), window(None, 300, 13.0)]),
            (at(0), vec![window(None, 300, 5.0)]),
            (at(3), vec![window(None, 0, 0.0)]),
        ]);
        let seen: Vec<_> = readings.iter().map(|reading| (reading.window.used_percent, reading.seen_at)).collect();
        assert_eq!(seen, [(13.0, at(2)), (40.0, at(2)), (70.0, at(1))]);
    }
}
