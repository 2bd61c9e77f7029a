//! Publishing on demand: the broker subscribes to a publisher, renews that, and pauses it while
//! nobody listens.

use url::Url;
use xsieve_broker::{Result, Span};
use xsieve_formats::Markup;

use super::client::CallFailure;
use crate::Wsn;
use crate::operations::Operation;
use crate::registration::{Registration, UpstreamSubscription};
use crate::soap::{Envelope, Fault, Reference, write_reference};

/// The broker asks for a long life, so that the publisher keeps what it misses while it is down.
const REQUESTED_LIFE: &str = "P1D";
/// A renewal also finds out whether the publisher has forgotten the subscription.
const RENEWAL_INTERVAL: Span = Span::seconds(30);

impl Wsn {
    pub(super) async fn is_listened_to(&self, registration: &Registration) -> Result<bool> {
        let registered = registration.topic_set();
        let is_open_ended = registration.is_open_ended();
        self.broker
            .consumers
            .has_listeners(|topic| registered.contains(topic), is_open_ended)
            .await
    }

    /// Brings the subscriptions at the publisher to what is wanted now. After a failure, the
    /// registration still records each step that succeeded.
    pub(super) async fn update_upstream(
        &self,
        registration: &mut Registration,
    ) -> Result<(), String> {
        let is_renewal_due = registration.upstream.due_at <= self.broker.node.now();
        let is_listened_to = self
            .is_listened_to(registration)
            .await
            .map_err(|error| error.to_string())?;
        registration.upstream.is_paused = !is_listened_to;

        // A registration without topics has one subscription, to everything.
        let count = registration.topics.len().max(1);
        registration.upstream.subscriptions.resize(count, None);

        for index in 0..count {
            let mut subscription = match registration.upstream.subscriptions[index].clone() {
                Some(known) if is_renewal_due => {
                    self.renew_upstream(registration, index, known).await?
                }
                Some(known) => known,
                None => self.subscribe_upstream(registration, index).await?,
            };
            // It is recorded before the next call, which may fail.
            registration.upstream.subscriptions[index] = Some(subscription.clone());

            if subscription.is_paused != registration.upstream.is_paused {
                self.toggle_pause(registration, &mut subscription).await?;
                registration.upstream.subscriptions[index] = Some(subscription);
            }
        }

        if is_renewal_due {
            registration.upstream.due_at = self.broker.node.now() + RENEWAL_INTERVAL;
        }
        Ok(())
    }

    /// Subscribes to the registration's topic at this index.
    async fn subscribe_upstream(
        &self,
        registration: &Registration,
        index: usize,
    ) -> Result<UpstreamSubscription, String> {
        let publisher = registration.publisher.as_ref().ok_or("it has no address")?;
        let version = registration.version;
        let without_end = self.subscribe_content(registration, index);
        let with_end = without_end.clone() + &requested_life("wsnt:InitialTerminationTime");

        let subscribe = |content| self.call(publisher, version, Operation::Subscribe, content);
        let response = match subscribe(&with_end).await {
            Ok(response) => response,
            Err(CallFailure::Unreachable(cause)) => return Err(cause),
            // The publisher may allow only a shorter life, and then chooses for itself.
            Err(_) => subscribe(&without_end).await?,
        };

        let mut manager = read_manager(&response).map_err(|fault| fault.reason)?;
        share_login(publisher, &mut manager);
        Ok(UpstreamSubscription {
            manager,
            is_paused: false,
        })
    }

    fn subscribe_content(&self, registration: &Registration, index: usize) -> String {
        let inbox = self.inbox_address(registration);
        let mut xml = Markup::default();
        write_reference(&mut xml, "wsnt:ConsumerReference", &inbox);
        if let Some(expression) = registration.topics.get(index) {
            xml.open("wsnt:Filter");
            expression.write(&mut xml, "TopicExpression");
            xml.close();
        }
        xml.finish()
    }

    /// Gives the same subscription, or a new one if the publisher has forgotten it.
    async fn renew_upstream(
        &self,
        registration: &Registration,
        index: usize,
        subscription: UpstreamSubscription,
    ) -> Result<UpstreamSubscription, String> {
        let manager = &subscription.manager;
        let content = requested_life("wsnt:TerminationTime");
        let renewal = self.call(manager, registration.version, Operation::Renew, &content);
        match renewal.await {
            // A publisher that refuses the new end still has the subscription.
            Ok(_) | Err(CallFailure::Refused(_)) => Ok(subscription),
            Err(CallFailure::ResourceUnknown(_)) => {
                self.subscribe_upstream(registration, index).await
            }
            Err(CallFailure::Unreachable(cause)) => Err(cause),
        }
    }

    async fn toggle_pause(
        &self,
        registration: &Registration,
        subscription: &mut UpstreamSubscription,
    ) -> Result<(), String> {
        let operation = if subscription.is_paused {
            Operation::ResumeSubscription
        } else {
            Operation::PauseSubscription
        };
        self.call(&subscription.manager, registration.version, operation, "")
            .await?;
        subscription.is_paused = !subscription.is_paused;
        Ok(())
    }

    pub(super) async fn unsubscribe_upstream(&self, registration: &Registration) {
        let version = registration.version;
        for subscription in registration.upstream.subscriptions.iter().flatten() {
            let manager = &subscription.manager;
            // A subscription that cannot be ended now lapses by itself.
            let _ = self
                .call(manager, version, Operation::Unsubscribe, "")
                .await;
        }
    }
}

fn requested_life(element: &str) -> String {
    let mut xml = Markup::default();
    xml.leaf(element, REQUESTED_LIFE);
    xml.finish()
}

fn read_manager(response: &Envelope) -> Result<Reference, Fault> {
    let content = response.content()?;
    Reference::read(content.required_child("SubscriptionReference")?)
}

/// The publisher's login goes to its subscription manager only if that is the same server.
fn share_login(publisher: &Reference, manager: &mut Reference) {
    let Ok(publisher_url) = Url::parse(&publisher.address) else {
        return;
    };
    let Ok(mut manager_url) = Url::parse(&manager.address) else {
        return;
    };
    if publisher_url.origin() != manager_url.origin() {
        return;
    }

    // These fail only for a URL that cannot hold a login.
    let _ = manager_url.set_username(publisher_url.username());
    let _ = manager_url.set_password(publisher_url.password());
    manager.address = manager_url.into();
}
