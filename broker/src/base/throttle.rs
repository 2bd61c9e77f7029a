//! Limits on how often something may be tried, counted over all nodes.

use xsieve_engine::{Error, Result, Span};
use xsieve_store::tables::throttles;

use super::node::Node;

pub(crate) struct Throttle {
    pub most_uses: i64,
    pub within: Span,
    pub refusal: &'static str,
}

impl Throttle {
    /// Counts one use of `key`, unless it has had too many.
    pub async fn count(&self, node: &Node, key: &str) -> Result {
        let now = node.now();
        let count = throttles::count_use(key, self.most_uses, now, now + self.within);
        if node.store.try_guard(count).await? {
            return Ok(());
        }
        let free_at = throttles::next_free_at(&node.store, key, now).await?;
        Err(Error::throttled(self.refusal, free_at - now))
    }
}
