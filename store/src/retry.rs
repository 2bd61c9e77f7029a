//! Trying a write again when another writer got in first.

use std::time::Duration;

use xsieve_engine::{Error, ErrorKind, Result};

const MOST_ROUNDS: u64 = 20;

/// Calls `attempt` until it ends in anything but [`ErrorKind::Outdated`].
pub async fn retrying<T, F: Future<Output = Result<T>>>(
    mut attempt: impl FnMut() -> F,
) -> Result<T> {
    for round in 0..MOST_ROUNDS {
        match attempt().await {
            Err(error) if error.is(ErrorKind::Outdated) => back_off(round).await,
            outcome => return outcome,
        }
    }
    Err(Error::outdated())
}

/// The pause is random, so that two writers do not keep meeting.
async fn back_off(round: u64) {
    let millis = rand::random_range(0..=round * round);
    tokio::time::sleep(Duration::from_millis(millis)).await;
}
