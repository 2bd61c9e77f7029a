//! Running work elsewhere than in the caller's task.
//!
//! The work is boxed before it reaches tokio, whose task code would otherwise be compiled anew for
//! every caller. It runs within the caller's tracing span.

use futures_util::future::BoxFuture;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tracing::{Instrument, Span};

use xsieve_engine::{Error, Result};

/// Runs parsing, matching or other long computing on a thread that serves no async task.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    let task = spawn_blocking(Box::new(move || {
        // The caller may have given up, and then nobody wants the value.
        let _ = sender.send(work());
    }));
    value_of(task, receiver).await
}

/// Runs a future in a task of its own, so that a caller who gives up cannot stop it half way.
pub async fn to_completion<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    let task = spawn(Box::pin(async move {
        let _ = sender.send(work.await);
    }));
    value_of(task, receiver).await
}

fn spawn_blocking(work: Box<dyn FnOnce() + Send>) -> JoinHandle<()> {
    let span = Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work))
}

fn spawn(work: BoxFuture<'static, ()>) -> JoinHandle<()> {
    tokio::spawn(work.in_current_span())
}

async fn value_of<T>(task: JoinHandle<()>, mut receiver: oneshot::Receiver<T>) -> Result<T> {
    task.await.map_err(Error::internal_from)?;
    receiver.try_recv().map_err(Error::internal_from)
}
