//! Internal to xsieve: WS-Notification 1.3, as one more way into the broker and out of it.
//!
//! Topics are views, subscriptions are the broker's own, and deliveries go through its outbox by
//! the `channel`. Only `pull_points` and `publishers` have tables of their own. `operations`
//! answers requests, and `upstream` makes them.

mod channel;
mod envelope;
mod faults;
mod operations;
mod publishers;
mod pull_points;
mod subscribe;
mod topics;
mod upstream;
mod wsdl;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use channel::SoapChannel;
pub use operations::{Reply, Resource};
pub use publishers::{PublisherInfo, PublisherSpec};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use xsieve_broker::{Broker, repeat};
use xsieve_notifiers::Callbacks;

/// How soon a publisher is resumed for a subscription that was made elsewhere than through SOAP.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
const HOUSEKEEPING: Duration = Duration::from_secs(600);

/// The broker, which can only be opened after the channel that it is given.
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

    pub async fn run(&self, stop: CancellationToken) {
        let never = Notify::new();
        let tend = repeat(
            "tend the publishers",
            &self.wake_publishers,
            LOOK_AGAIN,
            || self.tend_publishers(),
        );
        let tidy = repeat("tidy the pull points", &never, HOUSEKEEPING, || {
            self.delete_idle_pull_points()
        });
        stop.run_until_cancelled(async { tokio::join!(tend, tidy) })
            .await;
    }

    fn address(&self, path: &str) -> String {
        address(&self.broker, path)
    }
}

fn address(broker: &Broker, path: &str) -> String {
    format!("{}/wsn/{path}", broker.settings().public_url)
}

/// It cannot be guessed, so knowing an address that holds it is leave to send there.
fn new_key() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// Whatever else a path holds must not reach the store.
fn clean_key(text: &str) -> &str {
    if text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        text
    } else {
        ""
    }
}
