//! Internal to xsieve: WS-Notification 1.3, as one more way into the broker and out of it.
//!
//! Topics are views, subscriptions are the broker's own, and deliveries go through its outbox by
//! the `channel`. A request starts in `requests`, which hands it to `notify`, `subscriptions`,
//! `pull_points` or `publishers`. Only the last two have tables of their own, and all SQL is in
//! `store`.

mod channel;
mod keys;
mod namespaces;
mod notify;
mod operations;
mod payloads;
mod publishers;
mod pull_points;
mod registration;
mod requests;
mod soap;
mod store;
mod subscriptions;
mod termination;
mod topics;
mod wsdl;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use channel::SoapChannel;
pub use publishers::{PublisherInfo, PublisherSpec};
pub use requests::{Reply, Resource};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use xsieve_broker::{Broker, repeat};
use xsieve_notifiers::Callbacks;

/// A subscription that is not made through SOAP wakes nobody, so it resumes a paused publisher
/// only after this long.
const PUBLISHER_CHECK_INTERVAL: Duration = Duration::from_secs(1);
const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(600);

/// Holds the broker, which can only be opened after the channel that it is given.
pub type Opened = Arc<OnceLock<Broker>>;

#[derive(Clone)]
pub struct Wsn {
    broker: Broker,
    callbacks: Callbacks,
    wake_publishers: Arc<Notify>,
}

impl Wsn {
    pub fn new(broker: Broker, callbacks: Callbacks) -> Self {
        Self {
            broker,
            callbacks,
            wake_publishers: Arc::default(),
        }
    }

    /// Runs the background work until it is told to stop.
    pub async fn run(&self, stop: CancellationToken) {
        let publishers = repeat(
            "check the publishers",
            &self.wake_publishers,
            PUBLISHER_CHECK_INTERVAL,
            || self.check_publishers(),
        );

        let never = Notify::new();
        let pull_points = repeat(
            "tidy the pull points",
            &never,
            HOUSEKEEPING_INTERVAL,
            || self.delete_idle_pull_points(),
        );

        let both = async { tokio::join!(publishers, pull_points) };
        stop.run_until_cancelled(both).await;
    }

    fn address(&self, path: &str) -> String {
        address(&self.broker, path)
    }
}

/// Gives the public URL of a path beneath `/wsn/`.
fn address(broker: &Broker, path: &str) -> String {
    format!("{}/wsn/{path}", broker.node.settings().public_url)
}
