//! A broker on an empty store, with a clock that the test keeps and a fake receiver.

use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;
use xsieve_broker::{
    AckRequest, AlertFilter, AlertInfo, Broker, Caller, ChannelId, Database, DeliveryId,
    DeliverySettings, Explanation, Paging, Parts, Patch, Publication, Receipt, Result, ScopeInfo,
    Settings, SilenceId, SubscriptionId, UserId,
};
use xsieve_notifiers::{Channel, Item, Report};
use xsieve_store::sql;
use xsieve_testkit::{TestClock, new_database, span, spec};

use crate::data::{hosts, outline_all, word_for};
use crate::receiver::{FakeMail, FakeReceiver};

const ADMIN_TOKEN: &str = "secret";

pub struct World {
    pub broker: Broker,
    pub receiver: Arc<FakeReceiver>,
    pub clock: Arc<TestClock>,
    /// The administrator has the interval `0s`, and owns the view `v`.
    pub admin: Caller,
    /// This is the administrator's channel, at the address `main`.
    pub channel: ChannelId,
    /// A change of these takes effect at the next restart.
    pub settings: Settings,
    database: Database,
    _folder: TempDir,
}

/// Returns an object with some of its fields replaced or added.
fn merged(mut usual: Value, changes: Value) -> Value {
    let changes: Patch = spec(changes);
    usual.as_object_mut().unwrap().extend(changes);
    usual
}

pub fn usual_delivery() -> DeliverySettings {
    DeliverySettings {
        retry: vec![span("1m"), span("10m")],
        ..DeliverySettings::default()
    }
}

async fn open(
    database: &Database,
    settings: &Settings,
    clock: &Arc<TestClock>,
    receiver: &Arc<FakeReceiver>,
) -> Result<Broker> {
    let mut channels: Vec<Arc<dyn Channel>> = vec![receiver.clone()];
    if settings.sign_up.email.is_some() {
        channels.push(Arc::new(FakeMail(receiver.clone())));
    }
    let parts = Parts {
        database: database.clone(),
        settings: settings.clone(),
        clock: clock.clone(),
        channels,
        views: Vec::new(),
        sources: Vec::new(),
    };
    Broker::open(parts).await
}

pub async fn caller_with(broker: &Broker, token: &str) -> Caller {
    let credential = broker.tokens.authenticate(token).await.unwrap();
    credential.try_into().unwrap()
}

/// These methods start the broker and move the time.
impl World {
    /// `view` has the settings of the view `v`, as for [`Self::put_view`].
    pub async fn new(view: Value) -> Self {
        Self::with_delivery(view, usual_delivery()).await
    }

    pub async fn with_delivery(view: Value, delivery: DeliverySettings) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let database = new_database(folder.path()).await;
        let receiver = Arc::default();
        let clock = TestClock::new();
        let settings = Settings {
            admin_token: Some(ADMIN_TOKEN.into()),
            delivery,
            ..Settings::default()
        };
        let broker = open(&database, &settings, &clock, &receiver).await.unwrap();
        let admin = caller_with(&broker, ADMIN_TOKEN).await;

        let mut world = Self {
            broker,
            receiver,
            clock,
            admin,
            channel: ChannelId::default(),
            settings,
            database,
            _folder: folder,
        };
        world.change_profile(json!({"interval": "0s"})).await;
        world.channel = world.add_channel(&world.admin, "main").await;
        world.put_view(view).await;
        world
    }

    /// Opens another broker on the same store.
    pub async fn open_broker(&self) -> Result<Broker> {
        open(&self.database, &self.settings, &self.clock, &self.receiver).await
    }

    pub async fn restart_after(&mut self, downtime: &str) {
        self.broker.close().await;
        self.advance(downtime);
        self.broker = self.open_broker().await.unwrap();
    }

    pub fn advance(&self, duration: &str) {
        self.clock.advance(duration);
    }

    /// Lets time pass until a moment such as `2026-03-29T07:00:00Z`.
    pub fn advance_to(&self, moment: &str) {
        let ahead = xsieve_testkit::time(moment) - self.broker.node.now();
        assert!(ahead.millis() >= 0, "{moment} is past");
        self.advance(&ahead.to_string());
    }
}

/// These methods define things. The administrator acts, unless a user is given.
impl World {
    /// Defines the view `v`. Unless `view` says otherwise, its records are those of [`hosts`].
    pub async fn put_view(&self, view: Value) {
        let view = spec(merged(json!({"split": "/c/h", "key": "@n"}), view));
        self.broker.views.put(&self.admin, "v", view).await.unwrap();
    }

    pub async fn change_profile(&self, patch: Value) {
        self.broker
            .users
            .change_profile(&self.admin, spec(patch))
            .await
            .unwrap();
    }

    /// Adds a subscriber with the interval `0s`, and a channel whose address is their name.
    pub async fn add_user(&self, name: &str) -> (Caller, ChannelId) {
        let new_user = spec(json!({"name": name}));
        let made = self
            .broker
            .users
            .create(&self.admin, new_user)
            .await
            .unwrap();
        let user = caller_with(&self.broker, &made.token.unwrap()).await;

        let profile = spec(json!({"interval": "0s"}));
        self.broker
            .users
            .change_profile(&user, profile)
            .await
            .unwrap();

        let channel = self.add_channel(&user, name).await;
        (user, channel)
    }

    pub async fn try_change_user(&self, user: UserId, change: Value) -> Result {
        self.broker
            .users
            .change(&self.admin, user, spec(change))
            .await?;
        Ok(())
    }

    pub async fn change_user(&self, user: UserId, change: Value) {
        self.try_change_user(user, change).await.unwrap();
    }

    /// Unless `options` says otherwise, it tells every owner of their loads above 5.
    pub async fn subscribe_owners(&self, options: Value) -> SubscriptionId {
        self.subscribe(merged(
            json!({"audience": "owners", "channels": []}),
            options,
        ))
        .await
    }

    /// Makes the team `ops`, or changes its members.
    pub async fn put_team(&self, members: &[&str]) {
        let team = spec(json!({"members": members}));
        self.broker
            .teams
            .put(&self.admin, "ops", team)
            .await
            .unwrap();
    }

    pub async fn add_channel(&self, user: &Caller, address: &str) -> ChannelId {
        self.add_channel_with(user, address, json!({})).await
    }

    pub async fn add_channel_with(
        &self,
        user: &Caller,
        address: &str,
        options: Value,
    ) -> ChannelId {
        let channel = spec(merged(json!({"kind": "test", "address": address}), options));
        self.broker.channels.create(user, channel).await.unwrap().id
    }

    /// Acknowledges all of the user's open alerts.
    pub async fn acknowledge_as(&self, user: &Caller) {
        let request = AckRequest::default();
        let done = self
            .broker
            .acknowledgements
            .add_to_all(user, AlertFilter::default(), None, &request)
            .await;
        assert!(done.unwrap() > 0);
    }

    /// Changes the channel `main`.
    pub async fn change_channel(&self, patch: Value) {
        self.broker
            .channels
            .change(&self.admin, self.channel, spec(patch))
            .await
            .unwrap();
    }

    /// Makes a subscription from just these fields.
    pub async fn create_subscription(
        &self,
        user: &Caller,
        fields: Value,
    ) -> Result<SubscriptionId> {
        let made = self.broker.subscriptions.create(user, spec(fields)).await?;
        Ok(made.id)
    }

    /// Unless `options` says otherwise, the subscription tells `main` of loads above 5 in `v`.
    pub async fn try_subscribe_as(&self, user: &Caller, options: Value) -> Result<SubscriptionId> {
        let usual = json!({
            "name": "Load",
            "view": "v",
            "xpath": "//h[@load > 5]",
            "channels": [self.channel],
        });
        self.create_subscription(user, merged(usual, options)).await
    }

    pub async fn subscribe_as(&self, user: &Caller, options: Value) -> SubscriptionId {
        self.try_subscribe_as(user, options).await.unwrap()
    }

    pub async fn subscribe(&self, options: Value) -> SubscriptionId {
        self.subscribe_as(&self.admin, options).await
    }

    pub async fn try_edit_as(&self, user: &Caller, id: SubscriptionId, patch: Value) -> Result {
        self.broker
            .subscriptions
            .change(user, id, spec(patch))
            .await?;
        Ok(())
    }

    pub async fn edit(&self, id: SubscriptionId, patch: Value) {
        self.try_edit_as(&self.admin, id, patch).await.unwrap();
    }

    pub async fn unsubscribe(&self, id: SubscriptionId) {
        self.broker
            .subscriptions
            .delete(&self.admin, id)
            .await
            .unwrap();
    }

    pub async fn silence(&self, silence: Value) -> SilenceId {
        let silences = vec![spec(silence)];
        let made = self.broker.silences.create_all(&self.admin, silences).await;
        made.unwrap()[0].id
    }

    pub async fn end_silence(&self, id: SilenceId) {
        self.broker.silences.delete(&self.admin, id).await.unwrap();
    }
}

/// These methods publish to the view `v`, and show what comes of it.
impl World {
    /// Publishes to a scope. Nothing is told until the test asks what was.
    pub async fn send_to(&self, scope: &str, xml: &str) -> Result<Receipt> {
        let publication = Publication {
            view: "v".into(),
            scope: Some(scope.into()),
            body: xml.into(),
            ..Publication::default()
        };
        let credential = self.admin.clone().into();
        self.broker
            .publishing
            .publish(&credential, publication)
            .await
    }

    /// Publishes to the scope with no name. Nothing is told until the test asks what was.
    pub async fn send(&self, xml: &str) -> Receipt {
        self.send_to("", xml).await.unwrap()
    }

    /// Makes the publications in the journal like those that are committed and not yet answered.
    /// Reads and edits do not wait for those.
    pub async fn take_journal_as_unanswered(&self) {
        let unanswered = sql!("UPDATE journal SET is_awaited = 1");
        self.broker.node.store().write(unanswered).await.unwrap();
    }

    /// Has a delivery sent again. Nothing is told until the test asks what was.
    pub async fn replay(&self, user: &Caller, id: DeliveryId) {
        self.broker.deliveries.retry(user, id).await.unwrap();
    }

    /// Publishes a document, and returns what `main` is then told.
    pub async fn publish_xml(&self, xml: &str) -> String {
        self.send(xml).await;
        self.told("main").await
    }

    /// Publishes loads such as `a=9 b=1`, and returns what `main` is then told.
    pub async fn publish(&self, loads: &str) -> String {
        self.publish_xml(&hosts(loads)).await
    }

    /// Lets time pass, and returns what `main` is then told.
    pub async fn after(&self, duration: &str) -> String {
        self.advance(duration);
        self.told("main").await
    }

    /// Does all that is due, and returns the new attempts at an address.
    pub async fn reports(&self, address: &str) -> Vec<Report> {
        self.broker.background.run_due().await.unwrap();
        self.receiver.take_attempts(address)
    }

    /// Returns the first of the [`Self::reports`].
    pub async fn first_report(&self, address: &str) -> Report {
        self.reports(address).await.remove(0)
    }

    /// Returns the first item of the [`Self::first_report`].
    pub async fn first_item(&self, address: &str) -> Item {
        self.first_report(address).await.items.remove(0)
    }

    /// Sums up the [`Self::reports`], as in `matched a, restored b | gone c`.
    pub async fn told(&self, address: &str) -> String {
        outline_all(&self.reports(address).await)
    }

    /// Returns the administrator's alerts, oldest first.
    pub async fn alerts(&self) -> Vec<AlertInfo> {
        self.alerts_of(&self.admin).await
    }

    pub async fn alerts_of(&self, user: &Caller) -> Vec<AlertInfo> {
        let filter = AlertFilter::default();
        let paging = Paging::first(1000);
        let newest_first = self.broker.alerts.list(user, &filter, &paging).await;
        newest_first.unwrap().items.into_iter().rev().collect()
    }

    /// Sums up the [`Self::alerts`], as in `a open, b restored`.
    pub async fn states(&self) -> String {
        self.states_of(&self.admin).await
    }

    pub async fn states_of(&self, user: &Caller) -> String {
        let mut states = Vec::new();
        for alert in self.alerts_of(user).await {
            let key = alert.key.as_deref().unwrap_or("null");
            states.push(format!("{key} {}", word_for(alert.state)));
        }
        states.join(", ")
    }

    /// Explains why the newest alert was or was not told.
    pub async fn why(&self) -> Explanation {
        let newest = self.alerts().await.pop().unwrap();
        self.broker
            .explanations
            .of_alert(&self.admin, newest.id)
            .await
            .unwrap()
    }

    /// Explains why the oldest alert was or was not told.
    pub async fn why_oldest(&self) -> Explanation {
        let oldest = self.alerts().await.remove(0);
        self.broker
            .explanations
            .of_alert(&self.admin, oldest.id)
            .await
            .unwrap()
    }

    pub async fn scopes(&self, user: &Caller) -> Vec<ScopeInfo> {
        let page = self
            .broker
            .views
            .list_scopes(user, "v", &Paging::default())
            .await;
        page.unwrap().items
    }

    /// Returns why the last attempt at `main` failed, if it did.
    pub async fn channel_failure(&self) -> Option<String> {
        let channel = self.broker.channels.get(&self.admin, self.channel).await;
        channel.unwrap().failure
    }
}
