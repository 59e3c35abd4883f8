//! Keeps slow work off the runtime's one thread, which relays every call.

use tokio::runtime::Handle;
use tokio::sync::oneshot;

/// Runs a function on another thread. `None` if it panicked.
pub async fn call<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    tokio::task::spawn_blocking(work).await.ok()
}

/// Runs `work`, a future that also blocks, on another thread. `None` if it panicked.
///
/// Dropping the returned future drops `work` at its next `await`.
pub async fn run<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Option<T> {
    let (mut sender, result) = oneshot::channel();
    let runtime = Handle::current();
    tokio::task::spawn_blocking(move || {
        runtime.block_on(async {
            tokio::select! {
                value = work => {
                    // Sending fails only if the caller has just stopped waiting.
                    let _ = sender.send(value);
                }
                () = sender.closed() => {}
            }
        });
    });
    result.await.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_runtime_goes_on_while_the_work_blocks() {
        let (unblock, blocked) = std::sync::mpsc::channel();
        let work = run(async move { blocked.recv_timeout(std::time::Duration::from_secs(30)) });
        let (received, _) = tokio::join!(biased; work, async { unblock.send(7) });
        assert_eq!(received, Some(Ok(7)));
    }

    #[tokio::test]
    async fn dropping_the_future_drops_the_work() {
        let (held, dropped) = oneshot::channel::<()>();
        let work = run(async move {
            let _held = held;
            std::future::pending::<()>().await;
        });
        assert_eq!(futures_util::FutureExt::now_or_never(work), None);
        assert!(dropped.await.is_err());
    }
}
