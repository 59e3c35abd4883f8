//! Follows a ChatGPT plan's quota through the readings that come with each response, and works out how far
//! its use rose where that can be known.
//!
//! A quota has several *windows*, each a limit over a length of time, such as five hours or seven days. A *reading* is
//! how much of a window was used at one moment ([`QuotaWindow`]). A *bucket* is a separate allowance, such as one
//! model's, with windows of its own. The windows that are in no bucket are *the plan's own*.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::records::CallRecord;
use crate::terms::{AccountDigest, CallKind, QuotaWindow, Step};

/// How far a window's end may move without counting as a reset. The upstream works the end out anew for each response,
/// so it wavers.
const RESET_TOLERANCE_SECONDS: u64 = 120;
/// How far a window's use may fall without counting as a reset. Calls that run side by side can be read out of order.
const USE_TOLERANCE_PERCENT: f64 = 1.0;
/// How long a prewarm's reading can serve as the starting point of the work. A prewarm comes when Codex starts, which
/// may be long before the user asks for anything.
const PREWARM_READING_LIFETIME: SignedDuration = SignedDuration::from_mins(1);

/// How a plan's quota changed over a task or a run, for the account that did the latest work.
///
/// There is one [`QuotaChange`] for each window. The plan's own windows come first, and within a bucket the shortest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct QuotaChanges(Vec<QuotaChange>);

/// How one window of the quota changed over some work: its first reading and its last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QuotaChange {
    pub before: QuotaWindow,
    pub after: QuotaWindow,
    /// How far the window's use rose, through all clients of the plan together. The rise is unknown from a single
    /// reading, and across a reset.
    pub rise_percent: Option<f64>,
    #[serde(default)]
    pub was_reset: bool,
    /// When `after` was read.
    #[serde(skip)]
    seen_at: Timestamp,
    /// Whether the only reading so far came from a prewarm.
    #[serde(skip)]
    is_of_prewarm: bool,
    /// The account whose quota was read.
    #[serde(skip)]
    account: Option<AccountDigest>,
}

/// One window of the quota as some run last saw it, and when that was.
#[derive(Clone, Debug, Serialize)]
pub struct QuotaReading {
    #[serde(flatten)]
    pub window: QuotaWindow,
    pub seen_at: Timestamp,
}

impl QuotaChanges {
    pub fn changes(&self) -> &[QuotaChange] {
        &self.0
    }

    /// Takes in the readings of a call. Newer work on another account starts afresh, since the readings of two accounts
    /// cannot be compared.
    pub fn follow(&mut self, call: &CallRecord) {
        let is_of_another_account = self.0.iter().any(|change| change.account != call.account);
        if is_of_another_account && !call.quota.is_empty() {
            // The judge is another Codex, which may have found a newer login on disk than the user's Codex has.
            let is_outside_the_work = call.step == Step::Verification || call.kind == CallKind::Prewarm;
            let is_outdated = self.0.iter().any(|change| change.seen_at > call.sent_at());
            if is_outside_the_work || is_outdated {
                return;
            }
            self.0.clear();
        }
        for window in call.quota.iter().filter(|window| window.exists()) {
            let reading = QuotaChange {
                before: window.clone(),
                after: window.clone(),
                rise_percent: None,
                was_reset: false,
                seen_at: call.sent_at(),
                is_of_prewarm: call.kind == CallKind::Prewarm,
                account: call.account.clone(),
            };
            match self.0.binary_search_by(|change| window_key(&change.after).cmp(&window_key(window))) {
                Ok(index) => self.0[index].extend(reading),
                Err(index) => self.0.insert(index, reading),
            }
        }
    }
}

impl<'a> FromIterator<&'a CallRecord> for QuotaChanges {
    fn from_iter<I: IntoIterator<Item = &'a CallRecord>>(calls: I) -> Self {
        let mut quota = Self::default();
        for call in calls {
            quota.follow(call);
        }
        quota
    }
}

impl QuotaChange {
    /// Moves the end of this change on to `next`, which is a single reading of the same window.
    fn extend(&mut self, next: Self) {
        // Skip an older reading, which comes when a long call ends after later ones. Skip a later thread's prewarm too,
        // which is no part of the work.
        if next.seen_at < self.seen_at || (next.is_of_prewarm && !self.is_of_prewarm) {
            return;
        }
        // A prewarm's reading is the starting point only if the work follows it promptly.
        let is_long_after = next.seen_at.duration_since(self.seen_at) > PREWARM_READING_LIFETIME;
        if self.is_of_prewarm && (next.is_of_prewarm || is_long_after) {
            *self = next;
            return;
        }
        self.was_reset |= was_reset_between(&self.after, &next.after);
        self.after = next.after;
        self.seen_at = next.seen_at;
        self.is_of_prewarm = false;
        // Rounding removes the noise of floating point, and `abs` turns a rise of -0 into 0.
        let rise = ((self.after.used_percent - self.before.used_percent) * 1e6).round() / 1e6;
        self.rise_percent = (!self.was_reset && rise >= 0.0).then_some(rise.abs());
    }
}

/// What tells one window from another, and orders them: its bucket, and its length in minutes.
pub fn window_key(window: &QuotaWindow) -> (Option<&str>, Option<u64>) {
    (window.bucket.as_deref(), window.window_minutes)
}

/// Whether a window was reset between two readings of it.
pub(super) fn was_reset_between(earlier: &QuotaWindow, later: &QuotaWindow) -> bool {
    let ends = earlier.reset_at.zip(later.reset_at);
    let has_another_end = ends.is_some_and(|(earlier, later)| earlier.abs_diff(later) > RESET_TOLERANCE_SECONDS);
    // A window begins with its first use, so the end of an unused one moves with the clock.
    let has_begun_anew = has_another_end && earlier.used_percent > 0.0;
    let has_fallen = later.used_percent < earlier.used_percent - USE_TOLERANCE_PERCENT;
    has_begun_anew || has_fallen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terms::Transport;

    /// A reading: the second at which it was taken, the percentage used, and the window's end.
    type Seen = (i64, f64, Option<i64>);

    fn call((second, used_percent, reset_at): Seen) -> CallRecord {
        let quota = vec![QuotaWindow { bucket: None, used_percent, window_minutes: Some(300), reset_at }];
        CallRecord { quota, ..CallRecord::new(0, Transport::Http, Timestamp::from_second(second).unwrap()) }
    }

    /// The last percentage, the rise, and whether there was a reset, of the only window that the calls report.
    fn outcome(calls: &[CallRecord]) -> (f64, Option<f64>, bool) {
        let quota: QuotaChanges = calls.iter().collect();
        let [change] = quota.changes() else { panic!("{quota:?}") };
        (change.after.used_percent, change.rise_percent, change.was_reset)
    }

    #[test]
    fn a_rise_is_given_only_where_it_is_known() {
        let (end, next_end) = (Some(9_000), Some(27_000));
        let check = |seen: &[Seen], expected| {
            assert_eq!(outcome(&seen.iter().copied().map(call).collect::<Vec<_>>()), expected, "{seen:?}");
        };
        check(&[(0, 12.0, end)], (12.0, None, false));
        check(&[(0, 12.1, end), (1, 12.3, Some(9_001))], (12.3, Some(0.2), false));
        check(&[(0, 90.0, end), (1, 3.0, next_end)], (3.0, None, true));
        check(&[(0, 2.0, end), (1, 5.0, next_end)], (5.0, None, true));
        check(&[(0, 10.0, None), (1, 0.0, None), (2, 15.0, None)], (15.0, None, true));
        check(&[(0, 0.0, end), (1, 4.0, next_end)], (4.0, Some(4.0), false));
        check(&[(0, 13.0, end), (1, 12.0, end)], (12.0, None, false));
        check(&[(0, 10.0, end), (9, 20.0, end), (1, 11.0, end)], (20.0, Some(10.0), false));
    }

    #[test]
    fn a_prewarm_counts_only_just_before_the_work() {
        let prewarm = |seen| CallRecord { kind: CallKind::Prewarm, ..call(seen) };
        assert_eq!(outcome(&[prewarm((0, 10.0, None)), call((1, 11.0, None))]), (11.0, Some(1.0), false));
        let long_before = [prewarm((0, 10.0, None)), call((900, 30.0, None)), call((901, 32.0, None))];
        assert_eq!(outcome(&long_before), (32.0, Some(2.0), false));
        assert_eq!(outcome(&[call((0, 10.0, None)), prewarm((900, 30.0, None))]), (10.0, None, false));
    }

    #[test]
    fn no_rise_or_reset_is_seen_between_two_accounts() {
        let by = |account: &str, seen| CallRecord { account: Some(AccountDigest(account.into())), ..call(seen) };
        let judged = CallRecord { step: Step::Verification, ..by("a", (4, 96.0, None)) };
        let [first, late] = [0, 1].map(|second| by("a", (second, 95.0, None)));
        let calls = [first, by("b", (2, 3.0, None)), late, by("b", (3, 5.0, None)), judged];
        assert_eq!(outcome(&calls), (5.0, Some(2.0), false));
    }

    #[test]
    fn buckets_stay_apart_and_a_stored_window_of_no_length_is_none() {
        let mut call = call((0, 12.0, None));
        let plan = call.quota[0].clone();
        call.quota.insert(0, QuotaWindow { bucket: Some("luna".into()), used_percent: 70.0, ..plan.clone() });
        call.quota.push(QuotaWindow { window_minutes: Some(0), ..plan });
        let quota: QuotaChanges = [&call].into_iter().collect();
        let windows: Vec<_> = quota.changes().iter().map(|change| window_key(&change.after)).collect();
        assert_eq!(windows, [(None, Some(300)), (Some("luna"), Some(300))]);
    }
}
