//! Serves HTTP, with a bound on how many connections are open and on how long each may idle.
//!
//! To make room, or to shut down, a connection is *dismissed*: it may finish the request that is under way, and is then
//! closed.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// The size of each connection's buffer, and so also the most that a request's headers may take.
const BUFFER_LIMIT: usize = 64 << 10;
/// How long a new connection waits for a dismissed one to close, before the next is dismissed too.
const DISMISSAL_INTERVAL: Duration = Duration::from_millis(20);
/// How old a connection has to be before its dismissal takes effect, since its first request may still be on its way.
const LEAST_AGE: Duration = Duration::from_millis(250);

/// The bounds on the connections that [`serve`] keeps.
#[derive(Clone, Copy)]
pub struct ConnectionLimits {
    /// How many connections are served at once.
    pub open: usize,
    /// How long a connection may take to send the headers of its next request.
    pub idle: Duration,
    /// How long a dismissed connection has to finish: time enough for a decision under way.
    pub grace: Duration,
}

/// Serves `router` until `shutdown` resolves, and then lets the decisions under way finish.
pub async fn serve(mut listener: impl Listener, router: Router, limits: ConnectionLimits, shutdown: impl Future) {
    let mut connections = OpenConnections::default();
    let accept = async {
        loop {
            let (stream, _) = listener.accept().await;
            connections.make_room(limits.open).await;
            let (sender, dismissed) = oneshot::channel();
            connections.keep_open.push_back(sender);
            connections.tasks.spawn(serve_one(stream, router.clone(), limits, dismissed));
        }
    };
    tokio::select! {
        _ = shutdown => {}
        () = accept => {}
    }
    drop(listener);
    connections.keep_open.clear();
    while connections.tasks.join_next().await.is_some() {}
}

/// The connections that are being served, each by a task of its own.
#[derive(Default)]
struct OpenConnections {
    tasks: JoinSet<()>,
    /// A sender for each connection that has not been dismissed, oldest first. Dropping a sender dismisses its
    /// connection.
    keep_open: VecDeque<oneshot::Sender<()>>,
}

impl OpenConnections {
    /// Waits until fewer than `limit` connections are open. The oldest are dismissed first, idle or not, so that
    /// no connection can keep a new client out.
    async fn make_room(&mut self, limit: usize) {
        while self.tasks.try_join_next().is_some() {}
        self.keep_open.retain(|sender| !sender.is_closed());
        while self.tasks.len() >= limit {
            self.keep_open.pop_front();
            // If no connection ends in this time, the loop dismisses the next oldest too.
            let _ = timeout(DISMISSAL_INTERVAL, self.tasks.join_next()).await;
        }
    }
}

/// Serves one connection until it closes, or is dismissed and has had its grace.
async fn serve_one(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    limits: ConnectionLimits,
    dismissed: oneshot::Receiver<()>,
) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits.idle)
        .max_buf_size(BUFFER_LIMIT)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = pin!(connection);
    let dismissed_and_old_enough = async {
        sleep(LEAST_AGE).await;
        dismissed.await
    };
    tokio::select! {
        // The connection is polled first, so that a request that has arrived is read, and counts as under way.
        biased;
        _ = &mut connection => return,
        _ = dismissed_and_old_enough => connection.as_mut().graceful_shutdown(),
    }
    // The connection is closed however this ends. A client that hangs up or stalls is no failure of ours.
    let _ = timeout(limits.grace, connection).await;
}
