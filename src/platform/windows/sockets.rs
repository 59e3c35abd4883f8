//! Whose a TCP socket is.

use std::net::SocketAddr;

#[expect(dead_code, reason = "only Linux tells")]
pub enum Owner {
    User(u32),
    /// It has been closed.
    Nobody,
}

/// Always `None`: Windows cannot be asked without `unsafe`.
pub fn owner(_local: SocketAddr, _remote: SocketAddr) -> Option<Owner> {
    None
}
