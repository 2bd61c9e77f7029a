//! A small site: three users, four views, six channels and seven subscriptions.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use xsieve_broker::{Caller, ChannelId, SubscriptionId};
use xsieve_testkit::spec;

use super::listener::{ChannelListener, ChannelSetup};
use super::truth::{LoadWatch, Truth};
use crate::world::{World, usual_delivery};

/// The administrator's channels never fail and are never held back.
pub const WITNESS: &str = "witness";
pub const FALLIBLE: [&str; 4] = ["ada-hook", "ada-mail", "bob-hook", "bob-chat"];
/// Only this channel subscribes to the stream.
pub const EVENTS_ADDRESS: &str = "ada-hook";

/// `Truth::severity` says the same.
const CRITICAL_WHEN: &str = "@load > 50";

const CHANNELS: [ChannelSetup; 6] = [
    ChannelSetup {
        address: WITNESS,
        user: "admin",
        format: "program",
        max_items: None,
    },
    ChannelSetup {
        address: "fleet-hook",
        user: "admin",
        format: "program",
        max_items: None,
    },
    ChannelSetup {
        address: "ada-hook",
        user: "ada",
        format: "program",
        max_items: None,
    },
    ChannelSetup {
        address: "ada-mail",
        user: "ada",
        format: "people",
        max_items: Some(4),
    },
    ChannelSetup {
        address: "bob-hook",
        user: "bob",
        format: "program",
        max_items: Some(5),
    },
    ChannelSetup {
        address: "bob-chat",
        user: "bob",
        format: "people",
        max_items: None,
    },
];

/// This is how a subscription of the site is set up. It belongs to the user of its first channel.
struct WatchSetup {
    name: &'static str,
    view: &'static str,
    above: u32,
    addresses: &'static [&'static str],
    options: Value,
}

pub struct ModelSite {
    pub world: World,
    pub truth: Truth,
    pub random: fastrand::Rng,
    pub users: BTreeMap<&'static str, Caller>,
    /// The listeners are kept by address.
    pub listeners: BTreeMap<&'static str, ChannelListener>,
    /// The channel of the stream has been disabled, and nothing is kept for it meanwhile.
    pub may_miss_events: bool,
}

pub fn load_above(threshold: u32) -> String {
    format!("//h[@load > {threshold}]")
}

impl ModelSite {
    pub async fn new(seed: u64) -> Self {
        let truth = Truth {
            readers: vec!["ada", "bob"],
            ..Truth::default()
        };
        let mut delivery = usual_delivery();
        if seed % 2 == 1 {
            delivery.alerts_in_a_portion = 2;
        }
        let mut site = Self {
            world: World::with_delivery(json!({}), delivery).await,
            truth,
            random: fastrand::Rng::with_seed(seed),
            users: BTreeMap::new(),
            listeners: BTreeMap::new(),
            may_miss_events: false,
        };

        site.add_users().await;
        site.add_views().await;
        site.add_channels().await;
        site.add_plain_subscriptions().await;
        site.add_held_back_subscription().await;
        site.add_team_subscription().await;
        site
    }

    async fn add_users(&mut self) {
        self.users.insert("admin", self.world.admin.clone());
        for name in ["ada", "bob"] {
            let (user, _) = self.world.add_user(name).await;
            self.users.insert(name, user);
        }

        let broker = &self.world.broker;
        for (name, interval) in [("admin", "5m"), ("ada", "5m"), ("bob", "0s")] {
            let user = &self.users[name];
            let profile = spec(json!({"interval": interval}));
            broker.users.change_profile(user, profile).await.unwrap();
        }
        self.world.put_team(&["ada", "bob"]).await;
    }

    /// The world has the view `v` already.
    async fn add_views(&self) {
        let broker = &self.world.broker;
        for (name, mode) in [
            ("updates", "update"),
            ("events", "stream"),
            ("fleet", "snapshot"),
        ] {
            let view = spec(json!({"mode": mode, "split": "/c/h", "key": "@n"}));
            broker
                .views
                .put(&self.world.admin, name, view)
                .await
                .unwrap();
        }
    }

    async fn add_channels(&mut self) {
        let broker = &self.world.broker;
        for setup in CHANNELS {
            let channel = spec(json!({
                "kind": "test",
                "address": setup.address,
                "format": setup.format,
                "max_items": setup.max_items,
            }));
            let user = &self.users[setup.user];
            let made = broker.channels.create(user, channel).await.unwrap();

            let listener = ChannelListener::new(setup, made.id);
            self.listeners.insert(setup.address, listener);
        }
    }

    async fn add_plain_subscriptions(&mut self) {
        for setup in [
            WatchSetup {
                name: "witness",
                view: "v",
                above: 5,
                addresses: &[WITNESS],
                options: json!({"remind_after": "20m"}),
            },
            WatchSetup {
                name: "fleet",
                view: "fleet",
                above: 5,
                addresses: &["fleet-hook"],
                options: json!({"remind_after": null}),
            },
            WatchSetup {
                name: "plain",
                view: "v",
                above: 5,
                addresses: &["ada-hook", "ada-mail"],
                options: json!({"remind_after": "30m", "critical_when": CRITICAL_WHEN}),
            },
            WatchSetup {
                name: "events",
                view: "events",
                above: 5,
                addresses: &[EVENTS_ADDRESS],
                options: json!({}),
            },
        ] {
            self.subscribe(setup).await;
        }
    }

    /// `slow` is held back in every way: by `for`, by flapping, and by the subscription `down`.
    async fn add_held_back_subscription(&mut self) {
        let down = WatchSetup {
            name: "down",
            view: "updates",
            above: 50,
            addresses: &["bob-hook"],
            options: json!({"interval": "10m"}),
        };
        let down_id = self.subscribe(down).await;

        let options = json!({
            "for": "2m",
            "critical_when": CRITICAL_WHEN,
            "flapping": {"changes": 4},
            "unless": {"subscription": down_id, "same": ["key"]},
            "remind_after": null,
        });
        let slow = WatchSetup {
            name: "slow",
            view: "updates",
            above: 5,
            addresses: &["bob-hook", "bob-chat"],
            options,
        };
        self.subscribe(slow).await;
        self.truth.watch_mut("slow").unless = Some("down");
    }

    async fn add_team_subscription(&mut self) {
        let team = WatchSetup {
            name: "team",
            view: "v",
            above: 5,
            addresses: &["ada-hook"],
            options: json!({
                "team": "ops", "clear": "@load < 3", "critical_when": CRITICAL_WHEN,
                "remind_after": null,
            }),
        };
        self.subscribe(team).await;
        self.truth.watch_mut("team").clear_below = Some(3);
        self.let_bob_join().await;
    }

    async fn subscribe(&mut self, setup: WatchSetup) -> SubscriptionId {
        let user = self.listeners[setup.addresses[0]].setup.user;
        let mut options = setup.options;
        let can_be_critical = options["critical_when"] == CRITICAL_WHEN;
        options["name"] = setup.name.into();
        options["view"] = setup.view.into();
        options["xpath"] = load_above(setup.above).into();
        options["channels"] = json!(self.channels_at(setup.addresses));
        let id = self.world.subscribe_as(&self.users[user], options).await;

        let watch = LoadWatch {
            id,
            can_be_critical,
            view: setup.view,
            above: setup.above,
            clear_below: None,
            users: vec![user],
            addresses: setup.addresses.into(),
            unless: None,
            open: BTreeSet::new(),
            transitions: Vec::new(),
        };
        self.truth.watches.insert(setup.name, watch);
        id
    }

    /// Bob, who must be a member of the team, adds his chat to its subscription.
    pub async fn let_bob_join(&mut self) {
        let addresses = vec!["ada-hook", "bob-chat"];
        let patch = json!({"channels": self.channels_at(&addresses)});

        let team = self.truth.watch_mut("team");
        team.users = vec!["ada", "bob"];
        team.addresses = addresses;

        let bob = &self.users["bob"];
        self.world.try_edit_as(bob, team.id, patch).await.unwrap();
    }

    fn channels_at(&self, addresses: &[&str]) -> Vec<ChannelId> {
        addresses
            .iter()
            .map(|address| self.listeners[address].channel)
            .collect()
    }
}
