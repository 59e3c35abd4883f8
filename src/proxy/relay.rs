//! What every connection to the proxy shares.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::access::ProxyAccess;
use super::forward::Forwarder;
use super::idle::IdleSockets;
use crate::codex::wire::events::StreamEvent;
use crate::codex::wire::request::ParsedPrefix;
use crate::session::{Session, panic_if_asked};
use crate::terms::ThreadId;

/// A larger request, as sent or once decompressed, passes unread.
pub const REQUEST_LIMIT: usize = 128 << 20;
/// A larger event passes unread.
pub const EVENT_LIMIT: usize = 64 << 20;
/// How long a response that is about to end is still read after Codex has gone, for its usage.
pub const LAST_WORDS: Duration = Duration::from_secs(1);
/// Each holds a whole request.
const PREFIXES_KEPT: usize = 16;

pub struct ProxyRelay {
    pub access: ProxyAccess,
    pub forwarder: Forwarder,
    pub session: Arc<Session>,
    pub idle_sockets: IdleSockets,
    /// By thread, the last call over HTTP, with which its next will begin. The latest is last.
    pub prefixes: Mutex<IndexMap<ThreadId, ParsedPrefix>>,
}

impl ProxyRelay {
    pub fn keep_prefix(&self, thread: ThreadId, prefix: ParsedPrefix) {
        let mut prefixes = self.prefixes.lock();
        prefixes.shift_remove(&thread);
        prefixes.insert(thread, prefix);
        if prefixes.len() > PREFIXES_KEPT {
            prefixes.shift_remove_index(0);
        }
    }

    /// What cannot be parsed, even for a bug of ours, passes unread.
    pub fn parse<T>(&self, parse: impl FnOnce() -> Option<T>) -> Option<T> {
        self.session.shielded(|| {
            panic_if_asked("parsing");
            parse()
        })?
    }

    pub fn parse_event<'a>(&self, json: &'a str) -> StreamEvent<'a> {
        self.parse(|| Some(StreamEvent::parse(json))).unwrap_or_default()
    }
}
