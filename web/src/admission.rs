//! Refusing what there is no room for, and giving up on a body that trickles, so that no queue
//! grows without bound.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use xsieve_broker::{Error, Limits};

use crate::Problem;
use crate::extract::discard;

/// Each this many bytes earn a body another second.
const SLOWEST_BYTES_A_SECOND: f64 = 1024.0;

pub(crate) struct Admission {
    requests: Arc<Semaphore>,
    bytes: AtomicUsize,
    most_bytes: usize,
    patience: Duration,
}

/// What a request holds until it is answered.
pub(crate) struct Share {
    admission: Arc<Admission>,
    bytes: AtomicUsize,
    refusal: OnceLock<Problem>,
    _request: OwnedSemaphorePermit,
}

impl Admission {
    pub fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            requests: Arc::new(Semaphore::new(limits.requests_at_once.get() as usize)),
            bytes: AtomicUsize::new(0),
            most_bytes: limits.bytes_at_once,
            patience: limits.client_timeout.into(),
        })
    }
}

impl Share {
    /// A request that is alone is bounded by its own route's limit.
    fn has_room_for(&self, more: usize) -> bool {
        let own = self.bytes.fetch_add(more, Ordering::Relaxed);
        let all = self.admission.bytes.fetch_add(more, Ordering::Relaxed);
        all == own || all + more <= self.admission.most_bytes
    }

    /// For what a body has grown by in being unpacked and converted.
    pub fn grow(&self, more: usize) -> Result<(), Problem> {
        (more == 0 || self.has_room_for(more))
            .then_some(())
            .ok_or_else(no_room)
    }

    fn release(&self) {
        self.admission
            .bytes
            .fetch_sub(self.bytes.swap(0, Ordering::Relaxed), Ordering::Relaxed);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.release();
    }
}

fn no_room() -> Problem {
    Problem::overloaded("too much data is arriving at once (limits.bytes_at_once)")
}

fn watched(body: Body, share: Arc<Share>) -> Body {
    let (patience, chunks) = (share.admission.patience, body.into_data_stream());
    let watched = stream::try_unfold(
        (chunks, share, None),
        move |(mut chunks, share, deadline)| async move {
            let deadline: Instant = deadline.unwrap_or_else(|| Instant::now() + patience);
            let refusal = match tokio::time::timeout_at(deadline, chunks.next()).await {
                Ok(None) => return Ok(None),
                Ok(Some(Err(error))) => return Err(error),
                Ok(Some(Ok(chunk))) if share.has_room_for(chunk.len()) => {
                    let earned = deadline
                        + Duration::from_secs_f64(chunk.len() as f64 / SLOWEST_BYTES_A_SECOND);
                    return Ok(Some((
                        chunk,
                        (chunks, share, Some(earned.min(Instant::now() + patience))),
                    )));
                }
                Ok(Some(Ok(_))) => {
                    share.release();
                    // Draining here would keep what was read so far in memory.
                    tokio::spawn(discard(Body::from_stream(chunks)));
                    no_room()
                }
                Err(_) => Problem::new(
                    StatusCode::REQUEST_TIMEOUT,
                    "the body came too slowly (limits.client_timeout)",
                ),
            };
            Err(axum::Error::new(
                share.refusal.get_or_init(|| refusal).detail.clone(),
            ))
        },
    );
    Body::from_stream(watched.fuse())
}

pub(crate) async fn admit(
    State(admission): State<Arc<Admission>>,
    request: Request,
    next: Next,
) -> Response {
    let Ok(permit) = admission.requests.clone().try_acquire_owned() else {
        discard(request.into_body()).await;
        return Problem::overloaded("too many requests are under way (limits.requests_at_once)")
            .into_response();
    };
    let share = Arc::new(Share {
        admission,
        bytes: AtomicUsize::new(0),
        refusal: OnceLock::new(),
        _request: permit,
    });
    let (is_safe, mut request) = (
        request.method().is_safe(),
        request.map(|body| watched(body, share.clone())),
    );
    request.extensions_mut().insert(share.clone());
    let answer = async move {
        let response = next.run(request).await;
        share
            .refusal
            .get()
            .map_or(response, |refusal| refusal.clone().into_response())
    };
    if is_safe {
        return answer.await;
    }
    // A write goes on when its client gives up, so it must keep its share.
    tokio::spawn(answer)
        .await
        .unwrap_or_else(|error| Problem::from(Error::internal(error)).into_response())
}
