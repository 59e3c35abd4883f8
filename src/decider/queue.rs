//! Limits the calls to Jev that are under way, and refuses a request whose answer would come too late.
//!
//! A refusal costs nothing, while a late answer has been paid for. So the queue keeps track of how long Jev has lately
//! taken, and refuses as early as it can.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout};

/// How many calls [`RecentLatencies`] keeps. They are few, so that a change in Jev's speed shows soon.
const CALLS_REMEMBERED: usize = 16;

/// Limits how many calls to Jev are under way at once. Other requests wait in the order of their arrival.
pub struct Queue {
    concurrency: usize,
    /// The permits to call Jev, of which there are `concurrency`.
    permits: Semaphore,
    /// How many requests are waiting for a permit.
    waiting: AtomicUsize,
    latencies: Mutex<RecentLatencies>,
}

/// The [`Queue`]'s refusal of a request that it does not expect to be answered by its deadline.
#[derive(Debug, PartialEq)]
pub struct TooLate;

impl Queue {
    pub fn new(concurrency: usize) -> Self {
        Self {
            concurrency,
            permits: Semaphore::new(concurrency),
            waiting: AtomicUsize::new(0),
            latencies: Mutex::default(),
        }
    }

    /// Makes `call` once it has a permit, or never starts it if [`Self::wait_for_permit`] refuses. Once the call
    /// has started, it is for the caller to enforce `deadline`, by dropping this future.
    pub async fn run<T>(&self, deadline: Instant, call: impl Future<Output = T>) -> Result<T, TooLate> {
        let _permit = self.wait_for_permit(deadline).await?;
        let mut stopwatch = Stopwatch { latencies: &self.latencies, started: Instant::now(), has_returned: false };
        let answer = call.await;
        stopwatch.has_returned = true;
        Ok(answer)
    }

    /// Takes a free permit if the time left is enough for a usual call, or if no other call is under way. With none
    /// free, waits for one for as long as [`RecentLatencies::longest_wait`] allows, and refuses at once if the wait is
    /// expected to be longer.
    async fn wait_for_permit(&self, deadline: Instant) -> Result<SemaphorePermit<'_>, TooLate> {
        let time_left = || deadline.saturating_duration_since(Instant::now());
        if let Ok(permit) = self.permits.try_acquire() {
            // A call with no other under way always goes, or we would never learn that a slow Jev has recovered.
            let is_alone = self.permits.available_permits() + 1 == self.concurrency;
            let has_time = self.latencies.lock().median() < time_left();
            return if is_alone || has_time { Ok(permit) } else { Err(TooLate) };
        }

        let ahead = self.waiting.fetch_add(1, Ordering::Relaxed);
        let _place = QueuePlace(&self.waiting);
        let longest_wait = || self.latencies.lock().longest_wait(time_left());
        let expected_wait = self.latencies.lock().expected_wait(ahead + 1, self.concurrency);
        if expected_wait > longest_wait() {
            return Err(TooLate);
        }
        match timeout(longest_wait(), self.permits.acquire()).await {
            // The calls that ended meanwhile may have shown Jev to be slower.
            Ok(Ok(permit)) if !longest_wait().is_zero() => Ok(permit),
            _ => Err(TooLate),
        }
    }
}

/// A request's place in the count of those that wait. It is given up on drop, and so also when the client goes away.
struct QueuePlace<'a>(&'a AtomicUsize);

impl Drop for QueuePlace<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Times one call, and notes the result on drop, so that a call that is cut short is counted too.
struct Stopwatch<'a> {
    latencies: &'a Mutex<RecentLatencies>,
    started: Instant,
    /// Whether the call returned, with a reply or an error, before it was dropped.
    has_returned: bool,
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        let mut latencies = self.latencies.lock();
        if self.has_returned {
            latencies.note_duration(self.started.elapsed());
        } else {
            latencies.note_cut_short(self.started.elapsed());
        }
    }
}

/// How long the latest calls to Jev took, from which waits are estimated.
#[derive(Default)]
struct RecentLatencies {
    /// The time that each call took, oldest first.
    calls: VecDeque<Duration>,
}

impl RecentLatencies {
    fn note_duration(&mut self, taken: Duration) {
        if self.calls.len() == CALLS_REMEMBERED {
            self.calls.pop_front();
        }
        self.calls.push_back(taken);
    }

    /// Notes a call that was cut short. It would have taken longer, so it counts as twice its time. One that was cut
    /// sooner than the median tells nothing, and is ignored.
    fn note_cut_short(&mut self, after: Duration) {
        if after >= self.median() {
            self.note_duration(after * 2);
        }
    }

    /// The time that a usual call takes, or zero before the first call.
    fn median(&self) -> Duration {
        let mut calls = Vec::from(self.calls.clone());
        calls.sort();
        calls.get(calls.len().saturating_sub(1) / 2).copied().unwrap_or_default()
    }

    /// How long a request may wait for a permit. This keeps back time for a call twice as slow as usual, since a
    /// request that is refused costs nothing, and one that is late has been paid for.
    fn longest_wait(&self, time_left: Duration) -> Duration {
        time_left.saturating_sub(self.median() * 2)
    }

    /// How long the request at this `place` in the queue, counted from 1, is likely to wait.
    fn expected_wait(&self, place: usize, concurrency: usize) -> Duration {
        self.median().mul_f64(place as f64 / concurrency as f64)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const MINUTE: Duration = Duration::from_secs(60);

    #[tokio::test]
    async fn what_would_be_late_is_refused_at_once_and_the_rest_waits() {
        let queue = Queue::new(2);
        queue.latencies.lock().note_duration(MINUTE);
        let call = |time_left| Box::pin(queue.run(Instant::now() + time_left, std::future::pending::<()>()));

        // Each call is kept, and so holds the permit or the place that it got.
        let mut calls = Vec::new();
        for (what, minutes_left, is_refused) in [
            ("the only call", 0.5, false),
            ("a free permit, with less time than usual", 0.5, true),
            ("a free permit", 1.1, false),
            ("the first to wait, with no time for that", 2.4, true),
            ("the first to wait", 2.6, false),
            ("the second to wait, with no time for that", 2.6, true),
            ("the second to wait", 3.1, false),
        ] {
            let call = calls.push_mut(call(MINUTE.mul_f64(minutes_left)));
            assert_eq!(call.now_or_never(), is_refused.then_some(Err(TooLate)), "{what}");
        }
        calls.clear();
        assert_eq!(queue.waiting.load(Ordering::Relaxed), 0, "a dropped call leaves its place");
        assert_eq!(queue.permits.available_permits(), 2, "a dropped call gives back its permit");
    }

    #[test]
    fn with_no_call_yet_no_wait_is_expected_and_any_is_allowed() {
        let latencies = RecentLatencies::default();
        assert_eq!(latencies.expected_wait(500, 32), Duration::ZERO);
        assert_eq!(latencies.longest_wait(SECOND), SECOND);
    }

    #[test]
    fn the_estimate_follows_jev_and_not_one_odd_call() {
        let mut latencies = RecentLatencies::default();
        (0..100).for_each(|_| latencies.note_duration(SECOND));
        latencies.note_duration(SECOND * 60);
        (0..100).for_each(|_| latencies.note_cut_short(SECOND / 10));
        assert_eq!(latencies.expected_wait(16, 32), SECOND / 2);
        assert_eq!(latencies.longest_wait(SECOND * 3), SECOND);

        (0..9).for_each(|_| latencies.note_cut_short(SECOND * 3));
        assert_eq!(latencies.median(), SECOND * 6, "Jev has slowed down");
        (0..8).for_each(|_| latencies.note_duration(SECOND));
        assert_eq!(latencies.median(), SECOND, "Jev has recovered");
    }
}
