//! Something that happens, and that a test or a stand-in can wait for.

use std::sync::Arc;

use tokio::sync::watch;

use super::{PATIENCE, RUNTIME};

/// An event that counts how often it has been raised. Its clones share the count. It has nothing to do with Unix
/// signals.
#[derive(Clone, Default)]
pub struct Signal(Arc<watch::Sender<usize>>);

impl Signal {
    pub fn raise(&self) {
        self.0.send_modify(|count| *count += 1);
    }

    pub fn count(&self) -> usize {
        *self.0.borrow()
    }

    /// Waits, with no time limit, until the signal has been raised so many times in all.
    pub async fn raised(&self, times: usize) {
        self.0.subscribe().wait_for(|count| *count >= times).await.unwrap();
    }

    /// Blocks until the signal has been raised once.
    #[track_caller]
    pub fn wait(&self) {
        self.wait_for(1);
    }

    /// Blocks until the signal has been raised so many times in all, and fails the test after [`PATIENCE`].
    #[track_caller]
    pub fn wait_for(&self, times: usize) {
        let came = RUNTIME.block_on(async { tokio::time::timeout(PATIENCE, self.raised(times)).await });
        assert!(came.is_ok(), "the signal came {} times, not {times}", self.count());
    }
}
