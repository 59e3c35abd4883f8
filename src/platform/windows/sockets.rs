//! Stands in for finding which user owns a TCP socket on loopback. Only Linux tells.

use std::net::SocketAddr;

/// Who holds a TCP socket.
#[expect(dead_code, reason = "only Linux tells")]
pub enum SocketOwner {
    /// The id of the user who holds the socket.
    User(u32),
    /// The socket has been closed.
    Nobody,
}

/// Always returns `None`: Windows cannot be asked who holds a socket without `unsafe`.
pub fn owner(_local: SocketAddr, _remote: SocketAddr) -> Option<SocketOwner> {
    None
}
