//! A listener on loopback for this user's own processes.
//!
//! The secrets that guard our listeners are in Codex's arguments, which every user of the machine can read.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use axum::serve::Listener;
use tokio::net::{TcpListener, TcpStream};

use super::os::sockets::{self, Owner};

/// Can read our memory and our files anyway.
const ROOT: u32 = 0;

pub struct OwnListener {
    listener: TcpListener,
    address: SocketAddr,
}

impl OwnListener {
    pub async fn bind() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where the system cannot tell whose a connection is, the secret alone guards it.
    fn admits(&self, stream: &TcpStream, peer: SocketAddr) -> bool {
        match sockets::owner(peer, self.address) {
            // Our own user is asked for in the same way, since a sandbox may give a process a made-up one.
            Some(Owner::User(user)) => match sockets::owner(self.address, (Ipv4Addr::UNSPECIFIED, 0).into()) {
                Some(Owner::User(us)) => user == us || user == ROOT,
                _ => true,
            },
            Some(Owner::Nobody) => false,
            // A socket that was reset has no record either, though what it sent may still be there to read.
            None => stream.peer_addr().is_ok(),
        }
    }
}

impl Listener for OwnListener {
    type Io = TcpStream;
    type Addr = SocketAddr;

    /// Outlasts an error such as too many open files.
    async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.listener).await;
            if self.admits(&stream, peer) {
                // Small writes leave at once, instead of waiting for an acknowledgement.
                let _ = stream.set_nodelay(true);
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
        while ends.iter().any(|end| matches!(sockets::owner(*end, address), Some(Owner::User(_)))) {
            tokio::task::yield_now().await;
        }

        let held = TcpStream::connect(address).await.unwrap();
        assert_eq!(listener.accept().await.1, held.local_addr().unwrap());
    }
}
