//! Running work elsewhere than in the caller's task.
//!
//! The work is boxed before it reaches tokio, whose task code would otherwise be compiled anew for
//! every caller. It runs within the caller's tracing span.

use futures_util::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinHandle;
use tracing::{Instrument, Span};

use xsieve_engine::{Error, Result};

use crate::workers::{Job, WORKERS};

const MOST_JOBS_AT_ONCE: usize = 512;

/// Runs parsing, matching or other long computing on a thread that serves no async task.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    start_job(Box::new(move || {
        let value = work();
        Box::new(move || {
            // The caller may have given up, and then nobody wants the value.
            let _ = sender.send(value);
        })
    }))
    .await?;
    receiver.await.map_err(Error::internal_from)
}

/// Runs a future in a task of its own, so that a caller who gives up cannot stop it half way.
pub async fn to_completion<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    let task = spawn(Box::pin(async move {
        let _ = sender.send(work.await);
    }));
    task.await.map_err(Error::internal_from)?;
    receiver.await.map_err(Error::internal_from)
}

async fn start_job(job: Job) -> Result {
    static PLACES: Semaphore = Semaphore::const_new(MOST_JOBS_AT_ONCE);
    let place = PLACES.acquire().await.map_err(Error::internal_from)?;
    let span = Span::current();
    let runtime = Handle::current();
    let in_context = move || {
        let _place = place;
        let _runtime = runtime.enter();
        span.in_scope(job)
    };
    WORKERS
        .start(Box::new(in_context))
        .map_err(Error::internal_from)
}

fn spawn(work: BoxFuture<'static, ()>) -> JoinHandle<()> {
    tokio::spawn(work.in_current_span())
}
