//! A receiver of callbacks, and a port at which it is not up yet.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::AppendHeaders;
use serde_json::Value;
use tokio::net::{TcpListener, TcpSocket};

use crate::eventually;

/// A receiver answers every request with this.
#[derive(Clone, Copy)]
pub struct CannedReply {
    pub status: u16,
    pub headers: &'static [(&'static str, &'static str)],
    pub body: &'static str,
}

impl CannedReply {
    pub fn empty(status: u16) -> Self {
        Self {
            status,
            headers: &[],
            body: "",
        }
    }
}

/// A request that a receiver has had.
#[derive(Clone, Debug)]
pub struct HttpCall {
    pub headers: HeaderMap,
    pub body: String,
}

impl HttpCall {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// An HTTP server that keeps every request, to whichever path. It ends with the test's runtime.
pub struct HttpReceiver {
    pub url: String,
    calls: Arc<Mutex<Vec<HttpCall>>>,
}

impl HttpReceiver {
    pub fn start(reply: CannedReply) -> Self {
        Self::start_at(ClosedPort::reserve(), reply)
    }

    pub fn start_at(port: ClosedPort, reply: CannedReply) -> Self {
        let receiver = Self {
            url: port.url(),
            calls: Arc::default(),
        };

        let calls = receiver.calls.clone();
        let status = StatusCode::from_u16(reply.status).unwrap();
        let router = Router::new().fallback(async move |headers: HeaderMap, body: String| {
            calls.lock().unwrap().push(HttpCall { headers, body });
            (status, AppendHeaders(reply.headers.to_vec()), reply.body)
        });
        tokio::spawn(axum::serve(port.listen(), router).into_future());

        receiver
    }

    /// Returns the requests so far, oldest first.
    pub fn calls(&self) -> Vec<HttpCall> {
        self.calls.lock().unwrap().clone()
    }

    /// Waits for the request with this number. The first is 0.
    pub async fn call(&self, number: usize) -> HttpCall {
        let what = format!("call {number} to the receiver");
        eventually(&what, async || self.calls().get(number).cloned()).await
    }
}

/// A port on loopback that refuses connections. It is bound, so no other test can take it.
pub struct ClosedPort(TcpSocket);

impl ClosedPort {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        Self(socket)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }

    /// A receiver that is started at this port will have this URL.
    pub fn url(&self) -> String {
        format!("http://{}/hook", self.address())
    }

    pub fn listen(self) -> TcpListener {
        self.0.listen(128).unwrap()
    }
}
