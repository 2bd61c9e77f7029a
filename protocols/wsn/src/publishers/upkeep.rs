//! The background work on registrations: removing those that have ended, and keeping up the
//! subscriptions of those on demand.

use xsieve_broker::{Result, Span, Time};

use super::LEASE;
use crate::Wsn;
use crate::registration::Registration;
use crate::store::publishers;

const RETRY_INTERVAL: Span = Span::seconds(5);

enum Chore {
    Remove,
    UpdateUpstream,
}

impl Wsn {
    /// Starts a task for each registration that needs work, and whose lease this node can take.
    pub(crate) async fn check_publishers(&self) -> Result {
        let store = self.broker.node.store();
        let now = self.broker.node.now();
        let directory = self.broker.users.directory().await?;

        for row in publishers::all_unleased(store, now).await? {
            let registration = row.registration()?;
            let has_ended = row.ends_at.is_some_and(|end| end <= now);
            let has_owner = directory.user(registration.owner).is_some();

            let chore = if has_ended || !has_owner {
                Chore::Remove
            } else if self.needs_update(&registration, now).await? {
                Chore::UpdateUpstream
            } else {
                continue;
            };

            if publishers::take_lease(store, &registration.id, &row, now, now + LEASE).await? {
                // Each has a task of its own, so that a publisher that hangs holds up no other.
                tokio::spawn(self.clone().do_chore(chore, registration));
            }
        }
        Ok(())
    }

    async fn needs_update(&self, registration: &Registration, now: Time) -> Result<bool> {
        if !registration.is_on_demand {
            return Ok(false);
        }
        let upstream = &registration.upstream;
        if upstream.due_at <= now {
            return Ok(true);
        }
        // A publisher that has failed is left alone until its retry is due.
        if upstream.failure.is_some() {
            return Ok(false);
        }

        let should_be_paused = !self.is_listened_to(registration).await?;
        Ok(upstream.is_paused != should_be_paused)
    }

    async fn do_chore(self, chore: Chore, registration: Registration) {
        let outcome = match chore {
            Chore::Remove => self.remove_registration(&registration).await,
            Chore::UpdateUpstream => self.update_and_release(registration).await,
        };
        if let Err(error) = outcome {
            tracing::error!("cannot note the state of a publisher: {error}");
        }
    }

    pub(super) async fn remove_registration(&self, registration: &Registration) -> Result {
        self.unsubscribe_upstream(registration).await;
        publishers::delete(self.broker.node.store(), &registration.id).await
    }

    async fn update_and_release(&self, mut registration: Registration) -> Result {
        match self.update_upstream(&mut registration).await {
            Ok(()) => registration.upstream.failure = None,
            Err(cause) => {
                registration.upstream.failure = Some(cause);
                registration.upstream.due_at = self.broker.node.now() + RETRY_INTERVAL;
            }
        }
        publishers::save_and_release(self.broker.node.store(), &registration).await
    }
}
