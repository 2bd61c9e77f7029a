//! A kind of channel that remembers what it is sent, and answers as the test tells it to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use xsieve_broker::{Broker, Result};
use xsieve_notifiers::{Capabilities, Channel, Destination, Layout, Message, Outcome, Report};

/// A refusal gives the answer to a report that is not taken, and `None` for any other.
type Refusal = fn(&Report) -> Option<Outcome>;

/// Returns the outcome of an attempt that may be repeated after the usual pause.
pub fn retry(reply: &str) -> Outcome {
    Outcome::Retry(reply.into(), None)
}

#[derive(Clone)]
pub struct DeliveredReport {
    pub address: String,
    pub report: Report,
}

#[derive(Default)]
pub struct FakeReceiver(Mutex<ReceiverState>);

/// The maps are by address.
#[derive(Default)]
struct ReceiverState {
    attempts: HashMap<String, Vec<Report>>,
    answers: HashMap<String, Outcome>,
    refusals: HashMap<String, Refusal>,
    delivered: Vec<DeliveredReport>,
    links: HashMap<String, Vec<String>>,
    /// This broker loses its store as the next report is taken.
    broker_to_crash: Option<Broker>,
}

impl FakeReceiver {
    /// From now on the address gives this answer to every report.
    pub fn answer(&self, address: &str, outcome: Outcome) {
        self.state().answers.insert(address.into(), outcome);
    }

    /// The address takes reports again, apart from those that a refusal picks out.
    pub fn recover(&self, address: &str) {
        self.state().answers.remove(address);
    }

    pub fn recover_all(&self) {
        self.state().answers.clear();
    }

    pub fn refuse(&self, address: &str, refusal: Refusal) {
        self.state().refusals.insert(address.into(), refusal);
    }

    pub fn crash_at_next_delivery(&self, broker: Broker) {
        self.state().broker_to_crash = Some(broker);
    }

    pub fn call_off_crash(&self) {
        self.state().broker_to_crash = None;
    }

    /// Returns the reports that were tried at the address since the last call, taken or not.
    pub fn take_attempts(&self, address: &str) -> Vec<Report> {
        self.state().attempts.remove(address).unwrap_or_default()
    }

    /// Returns the reports that the address has taken.
    pub fn delivered(&self, address: &str) -> Vec<Report> {
        let state = self.state();
        let to_address = state
            .delivered
            .iter()
            .filter(|delivered| delivered.address == address);
        to_address
            .map(|delivered| delivered.report.clone())
            .collect()
    }

    /// Returns the reports that any address has taken, and forgets them.
    pub fn take_delivered(&self) -> Vec<DeliveredReport> {
        std::mem::take(&mut self.state().delivered)
    }

    /// Returns the links of the account emails that the address has got since the last call.
    pub fn take_links(&self, address: &str) -> Vec<String> {
        self.state().links.remove(address).unwrap_or_default()
    }

    fn state(&self) -> MutexGuard<'_, ReceiverState> {
        self.0.lock().unwrap()
    }
}

impl ReceiverState {
    fn attempt(&mut self, address: &str, report: &Report) -> Outcome {
        let attempts = self.attempts.entry(address.into()).or_default();
        attempts.push(report.clone());

        if let Some(refusal) = self.refusals.get(address)
            && let Some(outcome) = refusal(report)
        {
            return outcome;
        }
        if let Some(outcome) = self.answers.get(address) {
            return outcome.clone();
        }

        self.delivered.push(DeliveredReport {
            address: address.into(),
            report: report.clone(),
        });
        Outcome::Delivered("200".into())
    }
}

#[async_trait]
impl Channel for FakeReceiver {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            kind: "test",
            reach: xsieve_notifiers::Reach::Callback,
            max_items: 10_000,
            formats: &["program", "people", "pager"],
            choices: &[],
            takes_password_resets: false,
        }
    }

    fn layout(&self, format: &str) -> Layout {
        if format == "people" {
            Layout::ForPeople
        } else {
            Layout::Transitions
        }
    }

    fn keeps_incidents(&self, format: &str) -> bool {
        format == "pager"
    }

    fn check(&self, address: &str) -> Result<String> {
        Ok(address.into())
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let Message::Report(report) = message else {
            panic!("an account email went to a callback")
        };

        let outcome = self.state().attempt(&to.address, report);
        if matches!(outcome, Outcome::Delivered(_)) {
            let to_crash = self.state().broker_to_crash.take();
            if let Some(broker) = to_crash {
                broker.close().await;
            }
        }
        outcome
    }
}

/// The same receiver, as a kind of channel that reaches people.
pub struct FakeMail(pub Arc<FakeReceiver>);

#[async_trait]
impl Channel for FakeMail {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            kind: "mail",
            reach: xsieve_notifiers::Reach::Personal,
            max_items: 100,
            formats: &[],
            choices: &[],
            takes_password_resets: true,
        }
    }

    fn check(&self, address: &str) -> Result<String> {
        Ok(address.into())
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let Message::AccountEmail(email) = message else {
            return self.0.send(to, message).await;
        };
        let mut state = self.0.state();
        state
            .links
            .entry(to.address.clone())
            .or_default()
            .push(email.link.clone());
        Outcome::Delivered("250".into())
    }
}
