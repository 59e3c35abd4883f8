//! Listens on loopback for this user's own processes.
//!
//! The secrets that guard our listeners are in Codex's arguments, which every user of the machine can read. So where
//! the system can tell whose a connection is, other users are turned away.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use axum::serve::Listener;
use tokio::net::{TcpListener, TcpStream};

use super::http::send_without_delay;
use super::os::sockets::{self, SocketOwner};

/// Root's user id. Root is admitted, because it can read our memory and our files anyway.
const ROOT_USER: u32 = 0;

/// A TCP listener on 127.0.0.1 that drops other users' connections. Only Linux tells whose a connection is, so
/// elsewhere it accepts them all.
pub struct OwnListener {
    listener: TcpListener,
    address: SocketAddr,
}

impl OwnListener {
    /// Listens on a free port that the system picks.
    pub async fn bind() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Whether a connection is from our own user or from root. Where the system cannot tell whose it is, it is
    /// admitted, and the secret alone guards the listener.
    fn admits(&self, stream: &TcpStream, peer: SocketAddr) -> bool {
        match sockets::owner(peer, self.address) {
            Some(SocketOwner::User(user)) => self.own_user().is_none_or(|us| user == us || user == ROOT_USER),
            Some(SocketOwner::Nobody) => false,
            // Either the system cannot tell, or the peer has reset the connection, and what it sent may still be there
            // to read. The second case is refused: only a connection that is still open has a peer address.
            None => stream.peer_addr().is_ok(),
        }
    }

    /// Finds our own user id by asking who holds the listening socket, so that it can be compared with a peer's.
    /// `getuid` would not do, since a sandbox may give a process a made-up id.
    fn own_user(&self) -> Option<u32> {
        match sockets::owner(self.address, (Ipv4Addr::UNSPECIFIED, 0).into())? {
            SocketOwner::User(user) => Some(user),
            SocketOwner::Nobody => None,
        }
    }
}

impl Listener for OwnListener {
    type Io = TcpStream;
    type Addr = SocketAddr;

    /// Waits for the next connection that is admitted. An error such as too many open files is waited out.
    async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.listener).await;
            if self.admits(&stream, peer) {
                send_without_delay(&stream);
                return (stream, peer);
            }
            tracing::warn!("refused a connection that is not held by this user");
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.address)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_connection_that_nobody_holds_any_more_is_passed_over() {
        let mut listener = OwnListener::bind().await.unwrap();
        let address = listener.address();
        let closed = TcpStream::connect(address).await.unwrap();
        let reset = TcpStream::connect(address).await.unwrap();
        reset.set_zero_linger().unwrap();
        // A child that another test is starting could hold a copy of each for a moment.
        let ends = [closed, reset].map(|stream| stream.local_addr().unwrap());
        while ends.iter().any(|end| matches!(sockets::owner(*end, address), Some(SocketOwner::User(_)))) {
            tokio::task::yield_now().await;
        }

        let held = TcpStream::connect(address).await.unwrap();
        assert_eq!(listener.accept().await.1, held.local_addr().unwrap());
    }
}
