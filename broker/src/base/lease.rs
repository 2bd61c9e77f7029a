//! Holding on to a channel's queue or to a source while working on it.

use std::time::Duration;

use futures_util::future::BoxFuture;
use xsieve_engine::{Span, Time};
use xsieve_store::Statement;

use super::node::Node;

/// A node that dies or hangs loses its work to another after this long.
pub(crate) const LEASE: Span = Span::seconds(12);
const RENEWAL: Duration = Duration::from_secs(4);

/// Does `work`, and meanwhile keeps a lease by writing what `renewal` makes of its new end.
pub(crate) async fn keeping_lease<T>(
    node: &Node,
    renewal: impl Fn(Time) -> Statement,
    mut work: BoxFuture<'_, T>,
) -> T {
    loop {
        if let Ok(done) = tokio::time::timeout(RENEWAL, &mut work).await {
            return done;
        }
        if let Err(error) = node.store.write(renewal(node.now() + LEASE)).await {
            tracing::warn!("cannot renew a lease: {error}");
        }
    }
}
