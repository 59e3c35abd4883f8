//! Whose a TCP socket is.

use std::net::SocketAddr;

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux tells"))]
pub enum Owner {
    /// As our user namespace numbers them, whichever the socket was made in.
    User(u32),
    /// It has been closed.
    Nobody,
}

/// Always `None`: macOS cannot be asked without `unsafe`.
#[cfg(not(target_os = "linux"))]
pub fn owner(_local: SocketAddr, _remote: SocketAddr) -> Option<Owner> {
    None
}

/// Of the loopback socket with these ends, also if it is an IPv6 one that speaks IPv4. `None` if there is none, or
/// if the kernel will not say. This asks sock_diag(7) for the one socket: `/proc/net/tcp` lists them all, slowly, and
/// can skip one while others come and go.
#[cfg(target_os = "linux")]
pub fn owner(local: SocketAddr, remote: SocketAddr) -> Option<Owner> {
    use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

    const SOCK_DIAG_BY_FAMILY: [u8; 2] = 20_u16.to_ne_bytes();
    const REQUEST_LENGTH: u32 = 72;
    const IS_REQUEST: u16 = 1;
    const IPV4_TCP: [u8; 4] = [2, 6, 0, 0];
    const ANY: u32 = u32::MAX;
    /// Without it, a socket that is bound to this interface would not be found.
    const LOOPBACK_INTERFACE: u32 = 1;

    let (SocketAddr::V4(local), SocketAddr::V4(remote)) = (local, remote) else { return None };
    let ports = [local.port().to_be_bytes(), remote.port().to_be_bytes()].concat();
    let request: [&[u8]; _] = [
        // nlmsghdr, with no sequence number or sender.
        &REQUEST_LENGTH.to_ne_bytes(),
        &SOCK_DIAG_BY_FAMILY,
        &IS_REQUEST.to_ne_bytes(),
        &[0; 8],
        // inet_diag_req_v2, for a socket in any state and with any cookie.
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
    // The kernel has answered by the time that `send` returns. This is nlmsghdr and inet_diag_msg.
    let mut reply = [0; 88];
    net::recv(&kernel, &mut reply, RecvFlags::DONTWAIT).ok()?;

    // For want of a connection, the kernel offers a listener on its port.
    if reply[4..6] != SOCK_DIAG_BY_FAMILY || reply[20..24] != ports {
        return None;
    }
    let [user, inode] = [80, 84].map(|at| u32::from_ne_bytes(std::array::from_fn(|index| reply[at + index])));
    // A closed socket lingers with no inode, and is then put down to root.
    Some(if inode == 0 { Owner::Nobody } else { Owner::User(user) })
}
