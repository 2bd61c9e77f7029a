//! Accepting connections, plain or with TLS.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Tls;

/// How long requests under way may take to finish at a shutdown.
const GRACE: Duration = Duration::from_secs(20);
/// Further clients wait in the kernel's queue, which is bounded too.
const MOST_CONNECTIONS: usize = 16_384;

pub struct Listener {
    pub socket: TcpListener,
    pub tls: Option<Arc<Tls>>,
}

/// Who is at the other end. Every request has it as an extension.
#[derive(Clone)]
pub(crate) struct Client {
    pub address: SocketAddr,
    /// The subject of their certificate, and the user that it stands for, if any.
    pub certificate: Option<(String, Option<String>)>,
}

impl Listener {
    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    /// `patience` is for a handshake, a request's head, the pause between two requests, and a
    /// client that does not read.
    pub(crate) async fn serve(self, routes: Router, patience: Duration, stop: CancellationToken) {
        let (connections, room) = (
            TaskTracker::new(),
            Arc::new(Semaphore::new(MOST_CONNECTIONS)),
        );
        let accept = async || {
            (
                room.clone().acquire_owned().await,
                self.socket.accept().await,
            )
        };
        while let Some((place, accepted)) = stop.run_until_cancelled(accept()).await {
            match accepted {
                Ok((stream, address)) => {
                    let talk = connect(
                        stream,
                        address,
                        self.tls.clone(),
                        routes.clone(),
                        patience,
                        stop.clone(),
                    );
                    connections.spawn(talk.map(|()| drop(place)));
                }
                Err(error) => {
                    // Out of file descriptors, most likely, which only time can mend.
                    tracing::error!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
            }
        }
        drop(self);
        connections.close();
        let _ = tokio::time::timeout(GRACE, connections.wait()).await;
    }
}

async fn connect(
    stream: TcpStream,
    address: SocketAddr,
    tls: Option<Arc<Tls>>,
    routes: Router,
    patience: Duration,
    stop: CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else {
        return converse(
            stream,
            Client {
                address,
                certificate: None,
            },
            routes,
            patience,
            stop,
        )
        .await;
    };
    match stop
        .run_until_cancelled(tokio::time::timeout(patience, tls.accept(stream)))
        .await
    {
        Some(Ok(Ok((stream, certificate)))) => {
            converse(
                stream,
                Client {
                    address,
                    certificate,
                },
                routes,
                patience,
                stop,
            )
            .await
        }
        Some(Ok(Err(error))) => tracing::info!(%address, "a TLS handshake failed: {error}"),
        _ => {}
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    client: Client,
    routes: Router,
    patience: Duration,
    stop: CancellationToken,
) {
    let mut stream = tokio_io_timeout::TimeoutWriter::new(stream);
    stream.set_timeout(Some(patience));
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(client.clone());
        routes.call(request)
    });
    let mut builder = http1::Builder::new();
    let connection = builder
        .timer(TokioTimer::new())
        .header_read_timeout(patience)
        .serve_connection(TokioIo::new(Box::pin(stream)), service);
    let mut connection = std::pin::pin!(connection);
    if stop.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
