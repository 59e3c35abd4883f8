//! Finds which user owns a TCP socket on loopback. Only Linux tells.

use std::net::SocketAddr;

/// Who holds a TCP socket.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux tells"))]
pub enum SocketOwner {
    /// The id of the user who holds the socket. The kernel translates it into our user namespace, whichever namespace
    /// the socket was made in.
    User(u32),
    /// The socket has been closed.
    Nobody,
}

/// Always returns `None`: macOS cannot be asked who holds a socket without `unsafe`.
#[cfg(not(target_os = "linux"))]
pub fn owner(_local: SocketAddr, _remote: SocketAddr) -> Option<SocketOwner> {
    None
}

/// Finds who holds the loopback socket with these two ends, also if it is an IPv6 socket that speaks IPv4. `None` if
/// there is no such socket, or if the kernel will not say.
///
/// This asks sock_diag(7) for the one socket. `/proc/net/tcp` lists them all, slowly, and can skip one while others
/// come and go.
#[cfg(target_os = "linux")]
pub fn owner(local: SocketAddr, remote: SocketAddr) -> Option<SocketOwner> {
    use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

    const SOCK_DIAG_BY_FAMILY: [u8; 2] = 20_u16.to_ne_bytes();
    const REQUEST_LENGTH: u32 = 72;
    const IS_REQUEST: u16 = 1;
    const IPV4_TCP: [u8; 4] = [2, 6, 0, 0];
    const ANY: u32 = u32::MAX;
    /// The index of the loopback interface. A request without it would not find a socket that is bound to that
    /// interface.
    const LOOPBACK_INTERFACE: u32 = 1;

    let (SocketAddr::V4(local), SocketAddr::V4(remote)) = (local, remote) else { return None };
    let ports = [local.port().to_be_bytes(), remote.port().to_be_bytes()].concat();
    let request: [&[u8]; _] = [
        // The header is an `nlmsghdr`, with no sequence number or sender.
        &REQUEST_LENGTH.to_ne_bytes(),
        &SOCK_DIAG_BY_FAMILY,
        &IS_REQUEST.to_ne_bytes(),
        &[0; 8],
        // The body is an `inet_diag_req_v2`, for a socket in any state and with any cookie.
        &IPV4_TCP,
        &ANY.to_ne_bytes(),
        &ports,
        &local.ip().octets(),
        &[0; 12],
        &remote.ip().octets(),
        &[0; 12],
        &LOOPBACK_INTERFACE.to_ne_bytes(),
        &ANY.to_ne_bytes(),
        &ANY.to_ne_bytes(),
    ];
    let kernel =
        net::socket_with(AddressFamily::NETLINK, SocketType::DGRAM, SocketFlags::CLOEXEC, Some(netlink::SOCK_DIAG))
            .ok()?;
    net::send(&kernel, &request.concat(), SendFlags::empty()).ok()?;
    // The kernel has answered by the time that `send` returns. The reply is an `nlmsghdr` and an `inet_diag_msg`.
    let mut reply = [0; 88];
    net::recv(&kernel, &mut reply, RecvFlags::DONTWAIT).ok()?;

    let describes_a_socket = reply[4..6] == SOCK_DIAG_BY_FAMILY;
    // If there is no such connection, the kernel describes a listener on the local port instead.
    let has_our_ports = reply[20..24] == ports;
    if !describes_a_socket || !has_our_ports {
        return None;
    }
    let [user, inode] = [80, 84].map(|at| u32::from_ne_bytes(std::array::from_fn(|index| reply[at + index])));
    // A closed socket lingers with no inode, and the kernel then reports root as its user.
    Some(if inode == 0 { SocketOwner::Nobody } else { SocketOwner::User(user) })
}
