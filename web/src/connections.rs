//! Accepting connections, plain or with TLS.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::client::RemoteClient;
use crate::tls::Tls;

/// How long requests under way may take to finish at a shutdown.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);
/// Further clients wait in the kernel's queue, which is bounded too.
const MAX_CONNECTIONS: usize = 16_384;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(200);

pub struct Listener {
    pub socket: TcpListener,
    pub tls: Option<Arc<Tls>>,
}

impl Listener {
    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub(crate) async fn serve(
        self,
        routes: Router,
        client_timeout: Duration,
        stop: CancellationToken,
    ) {
        let server = Arc::new(HttpServer {
            tls: self.tls,
            routes,
            client_timeout,
            stop: stop.clone(),
        });
        let connections = TaskTracker::new();

        stop.run_until_cancelled(server.accept_all(self.socket, &connections))
            .await;

        connections.close();
        let _ = timeout(SHUTDOWN_GRACE, connections.wait()).await;
    }
}

/// A connection with or without TLS. Hyper's server is compiled once, for this type.
trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

/// What the connections of one listener share.
struct HttpServer {
    tls: Option<Arc<Tls>>,
    routes: Router,
    /// This bounds a handshake, a request's head, the pause between two requests, and the wait for
    /// a client that does not read.
    client_timeout: Duration,
    stop: CancellationToken,
}

impl HttpServer {
    async fn accept_all(self: Arc<Self>, socket: TcpListener, connections: &TaskTracker) {
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let permit = room.clone().acquire_owned().await;
            match socket.accept().await {
                Ok((stream, address)) => {
                    let server = self.clone();
                    connections.spawn(async move {
                        server.serve_connection(stream, address).await;
                        drop(permit);
                    });
                }
                Err(error) => {
                    // The process is most likely out of file descriptors, which only time can mend.
                    tracing::error!("cannot accept a connection: {error}");
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    async fn serve_connection(&self, stream: TcpStream, address: SocketAddr) {
        let _ = stream.set_nodelay(true);
        let mut client = RemoteClient {
            address,
            certificate: None,
        };
        let Some(tls) = &self.tls else {
            return self.serve_requests(Box::new(stream), client).await;
        };

        let handshake = timeout(self.client_timeout, tls.accept(stream));
        let Some(Ok(outcome)) = self.stop.run_until_cancelled(handshake).await else {
            return;
        };
        match outcome {
            Ok(stream) => {
                client.certificate = tls.client_certificate(&stream);
                self.serve_requests(Box::new(stream), client).await;
            }
            Err(error) => tracing::info!(%address, "a TLS handshake failed: {error}"),
        }
    }

    async fn serve_requests(&self, stream: Box<dyn Transport>, client: RemoteClient) {
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(self.client_timeout));

        let routes = TowerToHyperService::new(self.routes.clone());
        let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(client.clone());
            routes.call(request)
        });

        let connection = http1::Builder::new()
            // gLite's C and C++ clients find `Content-Length` in this spelling alone.
            .title_case_headers(true)
            .timer(TokioTimer::new())
            .header_read_timeout(self.client_timeout)
            .serve_connection(TokioIo::new(Box::pin(stream)), service);
        let mut connection = pin!(connection);
        if self
            .stop
            .run_until_cancelled(&mut connection)
            .await
            .is_none()
        {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}
