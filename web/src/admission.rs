//! Refusing what there is no room for, and giving up on a body that trickles, so that no queue
//! grows without bound.
//!
//! Every request under way holds a `Reservation`: one of the `Capacity`'s permits, and the bytes of
//! its body that have been read so far. Both are given back when it has been answered.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};
use xsieve_broker::{Error, Limits};

use crate::body::{discard, discard_chunks};
use crate::presence::ClientPresence;
use crate::problem::Problem;

/// A body earns another second with each this many bytes.
const SLOWEST_BYTES_A_SECOND: f64 = 1024.0;

/// The room that all requests share.
pub(crate) struct Capacity {
    requests: Arc<Semaphore>,
    bytes: AtomicUsize,
    max_bytes: usize,
    client_timeout: Duration,
}

impl Capacity {
    pub fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            requests: Arc::new(Semaphore::new(limits.requests_at_once.get() as usize)),
            bytes: AtomicUsize::new(0),
            max_bytes: limits.bytes_at_once,
            client_timeout: limits.client_timeout.into(),
        })
    }
}

/// What a request holds until it is answered.
pub(crate) struct Reservation {
    capacity: Arc<Capacity>,
    bytes: AtomicUsize,
    /// Why the body was cut off. This replaces whatever the handler answers.
    refusal: OnceLock<Problem>,
    _permit: OwnedSemaphorePermit,
}

impl Reservation {
    /// Counts more bytes, which were read or which a body has grown by in being converted.
    pub fn grow(&self, more: usize) -> Result<(), Problem> {
        if more == 0 {
            return Ok(());
        }
        let own_before = self.bytes.fetch_add(more, Ordering::Relaxed);
        let all_before = self.capacity.bytes.fetch_add(more, Ordering::Relaxed);

        // A request that is alone is bounded by its own route's limit.
        let is_alone = all_before == own_before;
        if is_alone || all_before + more <= self.capacity.max_bytes {
            return Ok(());
        }
        Err(Problem::overloaded(
            "too much data is arriving at once (limits.bytes_at_once)",
        ))
    }

    fn release_bytes(&self) {
        let bytes = self.bytes.swap(0, Ordering::Relaxed);
        self.capacity.bytes.fetch_sub(bytes, Ordering::Relaxed);
    }

    /// Notes the refusal, and returns the error that ends the body.
    fn refuse(&self, problem: Problem) -> axum::Error {
        let refusal = self.refusal.get_or_init(|| problem);
        axum::Error::new(refusal.detail.clone())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release_bytes();
    }
}

/// A body whose size and speed are checked as it is read.
struct WatchedBody {
    chunks: BodyDataStream,
    reservation: Arc<Reservation>,
    /// When the next chunk is due. The clock starts when the handler begins to read.
    deadline: Option<Instant>,
}

impl WatchedBody {
    fn wrap(body: Body, reservation: Arc<Reservation>) -> Body {
        let watched = Self {
            chunks: body.into_data_stream(),
            reservation,
            deadline: None,
        };
        Body::from_stream(stream::try_unfold(watched, Self::next_chunk).fuse())
    }

    async fn next_chunk(mut self) -> Result<Option<(Bytes, Self)>, axum::Error> {
        let client_timeout = self.reservation.capacity.client_timeout;
        let deadline = self
            .deadline
            .unwrap_or_else(|| Instant::now() + client_timeout);

        let Ok(next) = timeout_at(deadline, self.chunks.next()).await else {
            let cause = "the body came too slowly (limits.client_timeout)";
            let problem = Problem::new(StatusCode::REQUEST_TIMEOUT, cause.into());
            return Err(self.reservation.refuse(problem));
        };
        let Some(chunk) = next.transpose()? else {
            return Ok(None);
        };

        if let Err(problem) = self.reservation.grow(chunk.len()) {
            self.reservation.release_bytes();
            // Draining here would keep what was read so far in memory.
            tokio::spawn(discard_chunks(self.chunks));
            return Err(self.reservation.refuse(problem));
        }

        let earned = Duration::from_secs_f64(chunk.len() as f64 / SLOWEST_BYTES_A_SECOND);
        let latest = Instant::now() + client_timeout;
        self.deadline = Some(latest.min(deadline + earned));
        Ok(Some((chunk, self)))
    }
}

/// The middleware that gives a request its reservation, or refuses it.
pub(crate) async fn admit(
    State(capacity): State<Arc<Capacity>>,
    request: Request,
    next: Next,
) -> Response {
    let Ok(permit) = capacity.requests.clone().try_acquire_owned() else {
        discard(request.into_body()).await;
        let cause = "too many requests are under way (limits.requests_at_once)";
        return Problem::overloaded(cause).into_response();
    };
    let reservation = Arc::new(Reservation {
        capacity,
        bytes: AtomicUsize::new(0),
        refusal: OnceLock::new(),
        _permit: permit,
    });

    let mut request = request.map(|body| WatchedBody::wrap(body, reservation.clone()));
    request.extensions_mut().insert(reservation.clone());
    if request.method().is_safe() {
        return answer(request, next, reservation).await;
    }

    // A write goes on when its client gives up, so it must keep its reservation.
    let _client_waits = ClientPresence::attach_to(&mut request);
    match tokio::spawn(answer(request, next, reservation)).await {
        Ok(response) => response,
        Err(error) => Problem::from(Error::internal_from(error)).into_response(),
    }
}

async fn answer(request: Request, next: Next, reservation: Arc<Reservation>) -> Response {
    let response = next.run(request).await;
    match reservation.refusal.get() {
        Some(refusal) => refusal.clone().into_response(),
        None => response,
    }
}
