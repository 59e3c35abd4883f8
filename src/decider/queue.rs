//! Taking turns at Jev, and refusing a request whose answer would come too late.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout};

use super::pace::Pace;

pub struct Queue {
    concurrency: usize,
    turns: Semaphore,
    waiting: AtomicUsize,
    pace: Mutex<Pace>,
}

#[derive(Debug, PartialEq)]
pub struct TooLate;

/// A place among those who wait, which is left also when the client goes away.
struct QueuePlace<'a>(&'a AtomicUsize);

/// Times one call, however it ends.
struct Stopwatch<'a> {
    pace: &'a Mutex<Pace>,
    started: Instant,
    is_answered: bool,
}

impl Queue {
    pub fn new(concurrency: usize) -> Self {
        Self { concurrency, turns: Semaphore::new(concurrency), waiting: AtomicUsize::new(0), pace: Mutex::default() }
    }

    /// Makes the call in its turn, or not at all.
    pub async fn run<T>(&self, deadline: Instant, call: impl Future<Output = T>) -> Result<T, TooLate> {
        let _turn = self.turn(deadline).await?;
        let mut stopwatch = Stopwatch { pace: &self.pace, started: Instant::now(), is_answered: false };
        let answer = call.await;
        stopwatch.is_answered = true;
        Ok(answer)
    }

    async fn turn(&self, deadline: Instant) -> Result<SemaphorePermit<'_>, TooLate> {
        let time_left = || deadline.saturating_duration_since(Instant::now());
        if let Ok(turn) = self.turns.try_acquire() {
            // One call always goes, or we would never learn that a slow Jev has recovered.
            let is_alone = self.turns.available_permits() + 1 == self.concurrency;
            return if is_alone || self.pace.lock().usual() < time_left() { Ok(turn) } else { Err(TooLate) };
        }

        let ahead = self.waiting.fetch_add(1, Ordering::Relaxed);
        let _place = QueuePlace(&self.waiting);
        let longest_wait = || self.pace.lock().longest_wait(time_left());
        let expected_wait = self.pace.lock().expected_wait(ahead + 1, self.concurrency);
        if expected_wait > longest_wait() {
            return Err(TooLate);
        }
        match timeout(longest_wait(), self.turns.acquire()).await {
            // The calls that ended meanwhile may have shown Jev to be slower.
            Ok(Ok(turn)) if !longest_wait().is_zero() => Ok(turn),
            _ => Err(TooLate),
        }
    }
}

impl Drop for QueuePlace<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        let mut pace = self.pace.lock();
        if self.is_answered {
            pace.note_answer(self.started.elapsed());
        } else {
            pace.note_no_answer(self.started.elapsed());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    #[tokio::test]
    async fn what_would_be_late_is_refused_at_once_and_the_rest_waits() {
        let queue = Queue::new(2);
        queue.pace.lock().note_answer(MINUTE);
        let call = |time_left| Box::pin(queue.run(Instant::now() + time_left, std::future::pending::<()>()));

        // Each is kept, and so holds the turn or the place that it got.
        let mut calls = Vec::new();
        for (what, minutes_left, is_refused) in [
            ("the only call", 0.5, false),
            ("a free turn, with less time than usual", 0.5, true),
            ("a free turn", 1.1, false),
            ("the first to wait, with no time for that", 2.4, true),
            ("the first to wait", 2.6, false),
            ("the second to wait, with no time for that", 2.6, true),
            ("the second to wait", 3.1, false),
        ] {
            let call = calls.push_mut(call(MINUTE.mul_f64(minutes_left)));
            assert_eq!(call.now_or_never(), is_refused.then_some(Err(TooLate)), "{what}");
        }
        calls.clear();
        assert_eq!((queue.waiting.load(Ordering::Relaxed), queue.turns.available_permits()), (0, 2));
    }
}
