//! The tasks that take lines from the network into the inbox.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::BufReader;
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::task::JoinSet;

use super::framing::{LONGEST_MESSAGE, next_message};
use super::inbox::{Inbox, ReceivedLine};

pub(super) const MOST_CONNECTIONS: usize = 2048;
/// A sender that has lost its power would otherwise keep its place for ever.
const SILENCE_BEFORE_PROBING: Duration = Duration::from_secs(300);
/// The system gives at most its own limit, `net.core.rmem_max` on Linux.
const WANTED_DATAGRAM_BUFFER: usize = 8 << 20;
/// Without a pause, a lack of file descriptors would make the loop spin.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(super) struct Reception {
    pub inbox: Arc<Inbox>,
    pub networks: Arc<[IpNet]>,
    /// One message may then hold line breaks, and have its length before it.
    pub is_syslog: bool,
}

impl Reception {
    pub async fn take_datagrams(self, socket: UdpSocket) {
        let _ = SockRef::from(&socket).set_recv_buffer_size(WANTED_DATAGRAM_BUFFER);
        let mut buffer = vec![0; LONGEST_MESSAGE];
        loop {
            let Ok((length, peer)) = socket.recv_from(&mut buffer).await else {
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                continue;
            };
            if let Some(sender) = self.admit(peer) {
                self.inbox
                    .add_or_drop(self.line(sender, buffer[..length].into()));
            }
        }
    }

    pub async fn take_connections(self, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            let Ok((stream, peer)) = listener.accept().await else {
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                continue;
            };
            let Some(sender) = self.admit(peer) else {
                continue;
            };
            while connections.try_join_next().is_some() {}
            if connections.len() < MOST_CONNECTIONS {
                connections.spawn(self.clone().take_stream(stream, sender));
            } else {
                self.inbox.note_refused_connection();
            }
        }
    }

    async fn take_stream(self, stream: TcpStream, sender: IpAddr) {
        let probing = TcpKeepalive::new().with_time(SILENCE_BEFORE_PROBING);
        let _ = SockRef::from(&stream).set_tcp_keepalive(&probing);

        let mut stream = BufReader::new(stream);
        while let Ok(Some(message)) = next_message(&mut stream, self.is_syslog).await {
            self.inbox
                .add_when_there_is_room(self.line(sender, message))
                .await;
        }
    }

    fn admit(&self, peer: SocketAddr) -> Option<IpAddr> {
        // A socket for both families gives IPv4's addresses as IPv6's.
        let sender = peer.ip().to_canonical();
        if self
            .networks
            .iter()
            .any(|network| network.contains(&sender))
        {
            return Some(sender);
        }
        self.inbox.note_stranger(sender);
        None
    }

    /// What follows a line break in a message of syslog must not pass for a message of its own.
    fn line(&self, sender: IpAddr, mut text: Vec<u8>) -> ReceivedLine {
        if self.is_syslog {
            for byte in text.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')) {
                *byte = b' ';
            }
        }
        ReceivedLine { sender, text }
    }
}
