//! Serving HTTP, with a bound on how many connections are open and on how long one may idle.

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

/// For each connection, and so also the most that a request's headers may take.
const BUFFER_LIMIT: usize = 64 << 10;
/// How long a new connection waits for one that was dismissed, before the next is dismissed too.
const DISMISSAL_INTERVAL: Duration = Duration::from_millis(20);
/// A connection is not dismissed so young that its first request may still be on the way.
const LEAST_AGE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub struct Limits {
    pub open: usize,
    /// How long a connection may take to send the headers of its next request.
    pub idle: Duration,
    /// How long a dismissed connection has to finish: time enough for a decision under way.
    pub grace: Duration,
}

#[derive(Default)]
struct Connections {
    tasks: JoinSet<()>,
    /// Oldest first. Dropping one dismisses its connection.
    leases: VecDeque<oneshot::Sender<()>>,
}

/// Serves until the signal, and then lets the decisions under way finish.
pub async fn serve(mut listener: impl Listener, router: Router, limits: Limits, shutdown: impl Future) {
    let mut connections = Connections::default();
    let accept = async {
        loop {
            let (stream, _) = listener.accept().await;
            connections.make_room(limits.open).await;
            let (lease, dismissed) = oneshot::channel();
            connections.leases.push_back(lease);
            connections.tasks.spawn(serve_one(stream, router.clone(), limits, dismissed));
        }
    };
    tokio::select! {
        _ = shutdown => {}
        () = accept => {}
    }
    drop(listener);
    connections.leases.clear();
    while connections.tasks.join_next().await.is_some() {}
}

impl Connections {
    /// The oldest make way, so that idle connections cannot keep a new client out.
    async fn make_room(&mut self, limit: usize) {
        while self.tasks.try_join_next().is_some() {}
        self.leases.retain(|lease| !lease.is_closed());
        while self.tasks.len() >= limit {
            self.leases.pop_front();
            let _ = timeout(DISMISSAL_INTERVAL, self.tasks.join_next()).await;
        }
    }
}

async fn serve_one(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    limits: Limits,
    dismissed: oneshot::Receiver<()>,
) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits.idle)
        .max_buf_size(BUFFER_LIMIT)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = pin!(connection);
    let dismissed = async {
        sleep(LEAST_AGE).await;
        dismissed.await
    };
    tokio::select! {
        // A request that has arrived is read first, and so counts as under way.
        biased;
        _ = &mut connection => return,
        _ = dismissed => connection.as_mut().graceful_shutdown(),
    }
    let _ = timeout(limits.grace, connection).await;
}
