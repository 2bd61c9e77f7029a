//! What one user may have and ask. Administrators have no quotas.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::{Broker, Caller, Error, Result, Role, Span, UserId};

/// A user who has been quiet may make this many seconds' requests at once.
const BURST_SECONDS: f64 = 10.0;

/// For each user, the time in seconds up to which their requests have used their rate.
#[derive(Default)]
pub(crate) struct Rates(Mutex<HashMap<UserId, f64>>);

impl Broker {
    /// Each node counts for itself.
    pub fn count_request(&self, caller: Caller) -> Result<Caller> {
        if caller.0.role == Role::Admin {
            return Ok(caller);
        }
        let (now, cost) = (
            self.now().seconds(),
            1.0 / f64::from(self.settings.limits.requests_per_second.get()),
        );
        let mut rates = self.rates.0.lock().unwrap_or_else(PoisonError::into_inner);
        let used_until = rates.entry(caller.id()).or_default();
        *used_until = used_until.clamp(now - BURST_SECONDS, now);
        if *used_until + cost > now {
            return Err(Error::throttled(
                "you make more requests than limits.requests_per_second allows",
                Span::seconds(1),
            ));
        }
        *used_until += cost;
        Ok(caller)
    }
}
