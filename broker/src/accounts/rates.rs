//! How many requests one user may make. Each node counts for itself.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use xsieve_engine::{Error, Result, Role, Span, UserId};

use crate::base::caller::Caller;
use crate::base::node::Node;

/// A user who has been quiet may make this many seconds' requests at once.
const BURST_SECONDS: f64 = 10.0;

pub struct RequestRates {
    node: Arc<Node>,
    /// Each user's requests have used their rate up to this time, in seconds.
    used_until: Mutex<HashMap<UserId, f64>>,
}

impl RequestRates {
    pub(crate) fn new(node: Arc<Node>) -> Self {
        Self {
            node,
            used_until: Mutex::default(),
        }
    }

    /// Administrators have no limit.
    pub fn count(&self, caller: &Caller) -> Result {
        if caller.role() == Role::Admin {
            return Ok(());
        }
        let now = self.node.now().seconds();
        let rate = self.node.settings.limits.requests_per_second;
        let cost = 1.0 / f64::from(rate.get());

        let mut all = self
            .used_until
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let used_until = all.entry(caller.id()).or_default();
        *used_until = used_until.clamp(now - BURST_SECONDS, now);
        if *used_until + cost > now {
            let refusal = "you make more requests than limits.requests_per_second allows";
            return Err(Error::throttled(refusal, Span::seconds(1)));
        }
        *used_until += cost;
        Ok(())
    }
}
