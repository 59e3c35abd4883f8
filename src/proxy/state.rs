//! Holds the state and the limits that every connection to the proxy shares.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::access::ProxyAccess;
use super::forward::Forwarder;
use crate::codex::wire::events::StreamEvent;
use crate::codex::wire::request::ParsedPrefix;
use crate::session::{Session, panic_if_asked};
use crate::terms::ThreadId;

/// The largest request that is read, as sent or once decompressed. A larger one passes unread over HTTP, and closes a
/// WebSocket.
pub const REQUEST_LIMIT: usize = 128 << 20;
/// The largest server-sent event that is read. A larger one passes unread.
pub const EVENT_LIMIT: usize = 64 << 20;
/// How long a response that is about to end is still read after Codex has gone, for its usage: in all on a WebSocket,
/// and for each chunk over HTTP. It also bounds the sending of a close frame.
pub const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
/// How many threads keep a [`ParsedPrefix`]. Each prefix holds a whole request, so their number is bounded.
const PREFIXES_KEPT: usize = 16;
/// The file descriptors allowed for each idle socket. This is about three times what we hold open for one of Codex's
/// threads, which leaves most descriptors to the threads at work.
const DESCRIPTORS_PER_SOCKET: u64 = 16;
/// The most idle sockets that stay open. A thread is also idle while its tool runs, so this is well above the number
/// that work at once.
const MOST_IDLE_SOCKETS: u64 = 64;

/// The state of a serving proxy, which all of its connections share.
pub struct ProxyState {
    pub access: ProxyAccess,
    pub forwarder: Forwarder,
    pub session: Arc<Session>,
    pub idle_sockets: IdleSockets,
    /// The last HTTP request of each thread, with the most recent last. A thread's next request will begin with the
    /// same bytes, which need not be parsed again.
    pub prefixes: Mutex<IndexMap<ThreadId, ParsedPrefix>>,
}

impl ProxyState {
    /// Keeps a thread's prefix, and forgets the oldest if there are too many.
    pub fn keep_prefix(&self, thread: ThreadId, prefix: ParsedPrefix) {
        let mut prefixes = self.prefixes.lock();
        prefixes.shift_remove(&thread);
        prefixes.insert(thread, prefix);
        if prefixes.len() > PREFIXES_KEPT {
            prefixes.shift_remove_index(0);
        }
    }

    /// Runs a parser, and gives `None` if it fails or panics. What cannot be parsed, even for a bug of ours, passes
    /// unread.
    pub fn parse<T>(&self, parse: impl FnOnce() -> Option<T>) -> Option<T> {
        self.session.shielded(|| {
            panic_if_asked("parsing");
            parse()
        })?
    }

    /// Parses an event of a response. One that cannot be parsed counts as an event of no interest.
    pub fn parse_event<'a>(&self, json: &'a str) -> StreamEvent<'a> {
        self.parse(|| Some(StreamEvent::parse(json))).unwrap_or_default()
    }
}

/// Bounds how many of Codex's WebSockets stay open between calls.
///
/// Codex keeps one for each thread, and we keep several behind it, so we would run out of descriptors long before Codex
/// does. When one is closed, Codex silently opens another for its next call, and sends its whole input.
pub struct IdleSockets {
    limit: usize,
    /// A sender for each idle socket, with the longest idle first. Dropping one tells its socket to close.
    senders: Mutex<VecDeque<oneshot::Sender<()>>>,
}

impl IdleSockets {
    /// Sets the bound by the process's limit on open files, if that is known.
    pub fn new(open_file_limit: Option<u64>) -> Self {
        let limit = open_file_limit
            .map_or(MOST_IDLE_SOCKETS, |files| (files / DESCRIPTORS_PER_SOCKET).clamp(1, MOST_IDLE_SOCKETS));
        Self { limit: limit as usize, senders: Mutex::default() }
    }

    /// Counts a socket as idle. The receiver resolves when the socket has to close to make room, and dropping it says
    /// that the socket is no longer idle.
    pub fn register(&self) -> oneshot::Receiver<()> {
        let (sender, eviction) = oneshot::channel();
        let mut senders = self.senders.lock();
        senders.retain(|sender| !sender.is_closed());
        if senders.len() == self.limit {
            senders.pop_front();
        }
        senders.push_back(sender);
        eviction
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot::error::TryRecvError::{Closed, Empty};

    use super::*;

    #[test]
    fn the_longest_idle_makes_way_and_one_that_is_at_work_again_takes_no_place() {
        let idle = IdleSockets::new(Some(2 * DESCRIPTORS_PER_SOCKET));
        let mut oldest = idle.register();
        drop(idle.register());
        let mut newer = idle.register();
        assert_eq!(oldest.try_recv(), Err(Empty));

        let mut newest = idle.register();
        assert_eq!([oldest.try_recv(), newer.try_recv(), newest.try_recv()], [Err(Closed), Err(Empty), Err(Empty)]);
    }
}
