//! How long Jev has lately taken, and so which requests can still be answered in time.

use std::collections::VecDeque;
use std::time::Duration;

/// Few, so that a change in Jev's speed shows soon.
const CALLS_REMEMBERED: usize = 16;

#[derive(Default)]
pub struct Pace {
    /// Oldest first.
    calls: VecDeque<Duration>,
}

impl Pace {
    pub fn note_answer(&mut self, taken: Duration) {
        if self.calls.len() == CALLS_REMEMBERED {
            self.calls.pop_front();
        }
        self.calls.push_back(taken);
    }

    /// A call that was cut short would have taken longer. One that was cut early tells nothing.
    pub fn note_no_answer(&mut self, after: Duration) {
        if after >= self.usual() {
            self.note_answer(after * 2);
        }
    }

    /// The median, or zero before the first call.
    pub fn usual(&self) -> Duration {
        let mut calls = Vec::from(self.calls.clone());
        calls.sort();
        calls.get(calls.len().saturating_sub(1) / 2).copied().unwrap_or_default()
    }

    /// How long a request may wait for its turn. It keeps time for a call twice as slow as usual, since one
    /// that is refused costs nothing, and one that is late has been paid for.
    pub fn longest_wait(&self, time_left: Duration) -> Duration {
        time_left.saturating_sub(self.usual() * 2)
    }

    /// For the request at this place in the queue, from 1.
    pub fn expected_wait(&self, place: usize, concurrency: usize) -> Duration {
        self.usual().mul_f64(place as f64 / concurrency as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn the_pace_follows_jev_and_not_one_odd_call() {
        let mut pace = Pace::default();
        assert_eq!((pace.expected_wait(500, 32), pace.longest_wait(SECOND)), (Duration::ZERO, SECOND));

        (0..100).for_each(|_| pace.note_answer(SECOND));
        pace.note_answer(SECOND * 60);
        (0..100).for_each(|_| pace.note_no_answer(SECOND / 10));
        assert_eq!((pace.expected_wait(16, 32), pace.longest_wait(SECOND * 3)), (SECOND / 2, SECOND));

        (0..9).for_each(|_| pace.note_no_answer(SECOND * 3));
        assert_eq!(pace.usual(), SECOND * 6);
        (0..8).for_each(|_| pace.note_answer(SECOND));
        assert_eq!(pace.usual(), SECOND);
    }
}
