//! A broker with a clock that the test keeps, and a channel that remembers what it is sent.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::{Value, json};
use xsieve_broker::*;
use xsieve_notifiers::{Capabilities, Channel, Destination, Layout, Message, Outcome, Report};
use xsieve_testkit::{TestClock, new_database};
pub use xsieve_testkit::{span, spec};

/// Gives the answer to a report that it does not take.
type Refusal = fn(&Report) -> Option<Outcome>;

#[derive(Default)]
pub struct Receiver {
    /// Every attempt, by address.
    pub got: Mutex<HashMap<String, Vec<Report>>>,
    /// Those that were taken, each with its address.
    pub delivered: Mutex<Vec<(String, Report)>>,
    pub answers: Mutex<HashMap<String, Outcome>>,
    refusals: Mutex<HashMap<String, Refusal>>,
    /// This broker loses its store as the next report is taken.
    pub to_crash: Mutex<Option<Broker>>,
}

#[async_trait]
impl Channel for Receiver {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            kind: "test",
            role: xsieve_notifiers::Role::Callback,
            max_items: 10_000,
            formats: &["program", "people"],
        }
    }

    fn layout(&self, format: &str) -> Layout {
        if format == "people" {
            Layout::ForPeople
        } else {
            Layout::Transitions
        }
    }

    fn check(&self, address: &str) -> Result<String, String> {
        Ok(address.into())
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let Message::Report(report) = message else {
            panic!("a letter went to a callback")
        };
        self.got
            .lock()
            .unwrap()
            .entry(to.address.clone())
            .or_default()
            .push(report.clone());
        let refusal = self
            .refusals
            .lock()
            .unwrap()
            .get(&to.address)
            .and_then(|refuse| refuse(report));
        let answer = refusal.or_else(|| self.answers.lock().unwrap().get(&to.address).cloned());
        let outcome = answer.unwrap_or(Outcome::Delivered("200".into()));
        if matches!(outcome, Outcome::Delivered(_)) {
            self.delivered
                .lock()
                .unwrap()
                .push((to.address.clone(), report.clone()));
            let to_crash = self.to_crash.lock().unwrap().take();
            if let Some(broker) = to_crash {
                broker.close().await;
            }
        }
        outcome
    }
}

pub struct World {
    pub broker: Broker,
    pub receiver: Arc<Receiver>,
    /// An administrator with the interval `0s`, the view `v`, and a channel at the address `main`.
    pub admin: Caller,
    pub channel: ChannelId,
    pub database: Database,
    clock: Arc<TestClock>,
    _folder: tempfile::TempDir,
}

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(spec::<Patch>(more));
    base
}

/// `a=9 b=1` as records with a name and a load.
pub fn hosts(loads: &str) -> String {
    let host = |pair: &str| format!("<h n='{}'/>", pair.replace('=', "' load='"));
    format!(
        "<c site='RAL'>{}</c>",
        loads.split_whitespace().map(host).collect::<String>()
    )
}

/// `h0=9 h1=9 …`.
pub fn loads_of(prefix: &str, count: usize, load: u32) -> String {
    (0..count)
        .map(|number| format!("{prefix}{number}={load} "))
        .collect()
}

async fn open(
    database: &Database,
    clock: &Arc<TestClock>,
    receiver: &Arc<Receiver>,
) -> Result<Broker> {
    let delivery = DeliverySettings {
        retry: vec![span("1m"), span("10m")],
        ..Default::default()
    };
    let settings = Settings {
        admin_token: Some("secret".into()),
        delivery,
        ..Settings::default()
    };
    let (database, clock, channels) = (
        database.clone(),
        clock.clone(),
        vec![receiver.clone() as Arc<dyn Channel>],
    );
    Broker::open(Parts {
        database,
        settings,
        clock,
        channels,
        views: Vec::new(),
        sources: Vec::new(),
    })
    .await
}

impl World {
    pub async fn new(view: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (database, receiver) = (new_database(folder.path()).await, Arc::default());
        let clock = TestClock::new();
        let broker = open(&database, &clock, &receiver).await.unwrap();
        let admin = broker
            .authenticate("secret")
            .await
            .unwrap()
            .try_into()
            .unwrap();
        let mut world = Self {
            broker,
            receiver,
            admin,
            channel: ChannelId::default(),
            database,
            clock,
            _folder: folder,
        };
        world.profile(json!({"interval": "0s"})).await;
        world.channel = world.channel_of(&world.admin, "main").await;
        world.put_view(view).await;
        world
    }

    /// Another broker on the same store.
    pub async fn node(&self) -> Result<Broker> {
        open(&self.database, &self.clock, &self.receiver).await
    }

    pub async fn restart_after(&mut self, downtime: &str) {
        self.broker.close().await;
        self.advance(downtime);
        self.broker = self.node().await.unwrap();
    }

    pub fn advance(&self, time: &str) {
        self.clock.advance(time);
    }

    /// Unlike time that passes, this is a jump.
    pub fn set_clock(&self, time: &str) {
        self.clock.jump_to(time);
    }

    pub async fn put_view(&self, view: Value) {
        self.broker
            .put_view(
                &self.admin,
                "v",
                spec(merged(json!({"split": "/c/h", "key": "@n"}), view)),
            )
            .await
            .unwrap();
    }

    pub async fn profile(&self, profile: Value) {
        self.broker
            .change_profile(&self.admin, spec(profile))
            .await
            .unwrap();
    }

    /// A subscriber with the interval `0s`, and a channel whose address is their name.
    pub async fn user(&self, name: &str) -> (Caller, ChannelId) {
        let token = self
            .broker
            .create_user(&self.admin, spec(json!({"name": name})))
            .await
            .unwrap()
            .token
            .unwrap();
        let user: Caller = self
            .broker
            .authenticate(&token)
            .await
            .unwrap()
            .try_into()
            .unwrap();
        self.broker
            .change_profile(&user, spec(json!({"interval": "0s"})))
            .await
            .unwrap();
        let channel = self.channel_of(&user, name).await;
        (user, channel)
    }

    pub async fn channel_of(&self, user: &Caller, address: &str) -> ChannelId {
        self.broker
            .create_channel(user, spec(json!({"kind": "test", "address": address})))
            .await
            .unwrap()
            .id
    }

    /// Of `main`.
    pub async fn change_channel(&self, patch: Value) {
        self.broker
            .change_channel(&self.admin, self.channel, spec(patch))
            .await
            .unwrap();
    }

    /// With `None`, the address takes reports again.
    pub fn answer(&self, address: &str, outcome: Option<Outcome>) {
        let outcome = outcome.unwrap_or(Outcome::Delivered("200".into()));
        self.receiver
            .answers
            .lock()
            .unwrap()
            .insert(address.into(), outcome);
    }

    pub fn refuse(&self, address: &str, refusal: Refusal) {
        self.receiver
            .refusals
            .lock()
            .unwrap()
            .insert(address.into(), refusal);
    }

    /// All that the address has taken.
    pub fn delivered(&self, address: &str) -> Vec<Report> {
        let delivered = self.receiver.delivered.lock().unwrap();
        delivered
            .iter()
            .filter(|(to, _)| to == address)
            .map(|(_, report)| report.clone())
            .collect()
    }

    pub async fn subscribe_as(&self, user: &Caller, options: Value) -> Result<SubscriptionId> {
        let usual = json!({"name": "Load", "view": "v", "xpath": "//h[@load > 5]", "channels": [self.channel]});
        self.broker
            .create_subscription(user, spec(merged(usual, options)))
            .await
            .map(|made| made.id)
    }

    pub async fn subscribe(&self, options: Value) -> SubscriptionId {
        self.subscribe_as(&self.admin, options).await.unwrap()
    }

    pub async fn edit(&self, id: SubscriptionId, patch: Value) {
        self.broker
            .change_subscription(&self.admin, id, spec(patch))
            .await
            .unwrap();
    }

    pub async fn silence(&self, silence: Value) -> SilenceId {
        self.broker
            .create_silences(&self.admin, vec![spec(silence)])
            .await
            .unwrap()[0]
            .id
    }

    pub async fn publish_to(&self, scope: &str, xml: &str) -> Result<Receipt> {
        let publication = Publication {
            view: "v".into(),
            scope: Some(scope.into()),
            body: xml.into(),
            ..Publication::default()
        };
        self.broker
            .publish(&self.admin.clone().into(), publication)
            .await
    }

    /// Publishes loads, and returns what `main` is then told.
    pub async fn publish(&self, loads: &str) -> String {
        self.publish_to("", &hosts(loads)).await.unwrap();
        self.told("main").await
    }

    /// Lets time pass, and returns what `main` is then told.
    pub async fn after(&self, time: &str) -> String {
        self.advance(time);
        self.told("main").await
    }

    pub async fn reports(&self, address: &str) -> Vec<Report> {
        self.broker.run_due().await.unwrap();
        self.receiver
            .got
            .lock()
            .unwrap()
            .remove(address)
            .unwrap_or_default()
    }

    /// The new attempts, as `matched a, restored b | gone c`.
    pub async fn told(&self, address: &str) -> String {
        self.reports(address)
            .await
            .iter()
            .map(Self::outline)
            .collect::<Vec<_>>()
            .join(" | ")
    }

    pub fn outline(report: &Report) -> String {
        let item = |item: &xsieve_notifiers::Item| {
            let subject = item
                .key
                .as_deref()
                .or(item.scope.as_deref())
                .unwrap_or_default();
            format!("{} {subject}", json!(item.status).as_str().unwrap())
                .trim()
                .to_owned()
        };
        report.items.iter().map(item).collect::<Vec<_>>().join(", ")
    }

    /// Oldest first.
    pub async fn alerts(&self) -> Vec<AlertInfo> {
        let newest_first = self
            .broker
            .alerts(&self.admin, &AlertFilter::default(), &Paging::first(1000))
            .await
            .unwrap();
        newest_first.items.into_iter().rev().collect()
    }

    /// As `a open, b restored`.
    pub async fn states(&self) -> String {
        let state = |alert: &AlertInfo| {
            format!(
                "{} {}",
                alert.key.as_deref().unwrap_or("null"),
                json!(alert.state).as_str().unwrap()
            )
        };
        self.alerts()
            .await
            .iter()
            .map(state)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Why the newest alert was or was not told.
    pub async fn why(&self) -> Explanation {
        self.broker
            .explain_alert(&self.admin, self.alerts().await.pop().unwrap().id)
            .await
            .unwrap()
    }
}
