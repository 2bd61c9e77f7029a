//! Limits on how often something may be tried, counted over all nodes.

use xsieve_engine::{Error, Result, Span, Time};
use xsieve_store::Statement;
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
        if node.store.try_guard(self.one_use(key, now)).await? {
            return Ok(());
        }
        self.refuse(node, key, now).await
    }

    /// Refuses a key that has had too many uses, and counts none. Returns how many it has had.
    pub async fn check(&self, node: &Node, key: &str) -> Result<i64> {
        let now = node.now();
        let uses = throttles::uses(&node.store, key, now).await?;
        if uses < self.most_uses {
            return Ok(uses);
        }
        self.refuse(node, key, now).await
    }

    /// The statement changes nothing if the key has had too many uses.
    pub fn one_use(&self, key: &str, now: Time) -> Statement {
        throttles::count_use(key, self.most_uses, now, now + self.within)
    }

    async fn refuse<T>(&self, node: &Node, key: &str, now: Time) -> Result<T> {
        let free_at = throttles::next_free_at(&node.store, key, now).await?;
        Err(Error::throttled(self.refusal, free_at - now))
    }
}
