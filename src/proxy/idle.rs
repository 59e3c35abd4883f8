//! Bounding how many of Codex's sockets stay open between calls.
//!
//! Codex keeps one for each thread, and we keep several behind it, so we would run out of descriptors long before
//! Codex does. When one is closed, Codex silently opens another for its next call, and sends its whole input.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// About three times what a thread holds, which leaves most descriptors to the threads at work.
const DESCRIPTORS_FOR_EACH: u64 = 16;
/// A thread is also idle while its tool runs, so this is well above the number that work at once.
const MOST_KEPT: u64 = 64;

pub struct IdleSockets {
    limit: usize,
    /// Longest idle first. Dropping one dismisses its socket.
    places: Mutex<VecDeque<oneshot::Sender<()>>>,
}

impl IdleSockets {
    pub fn within(open_file_limit: Option<u64>) -> Self {
        let limit = open_file_limit.map_or(MOST_KEPT, |files| (files / DESCRIPTORS_FOR_EACH).clamp(1, MOST_KEPT));
        Self { limit: limit as usize, places: Mutex::default() }
    }

    /// Resolves when the socket has to make way. Dropping it gives up the place.
    pub fn join(&self) -> oneshot::Receiver<()> {
        let (place, dismissal) = oneshot::channel();
        let mut places = self.places.lock();
        places.retain(|place| !place.is_closed());
        if places.len() == self.limit {
            places.pop_front();
        }
        places.push_back(place);
        dismissal
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot::error::TryRecvError::{Closed, Empty};

    use super::*;

    #[test]
    fn the_longest_idle_makes_way_and_one_that_is_at_work_again_takes_no_place() {
        let idle = IdleSockets::within(Some(2 * DESCRIPTORS_FOR_EACH));
        let mut oldest = idle.join();
        drop(idle.join());
        let mut newer = idle.join();
        assert_eq!(oldest.try_recv(), Err(Empty));

        let mut newest = idle.join();
        assert_eq!([oldest.try_recv(), newer.try_recv(), newest.try_recv()], [Err(Closed), Err(Empty), Err(Empty)]);
    }
}
