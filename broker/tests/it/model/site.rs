//! A small site, and all that can happen to it. Each happening goes to the broker and to the model
//! alike.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use xsieve_broker::{Caller, Publication, Receipt, ReplayFilter, Result, Time};
use xsieve_notifiers::{Outcome, Status};
use xsieve_store::sql;

use super::listener::{Listener, place_of};
use super::truth::{Load, Truth, Watch};
use crate::world::{World, hosts, span, spec};

const KEYS: [&str; 4] = ["a", "b", "c", "d"];
const SCOPES: [&str; 2] = ["north", "south"];
const LOADS: [Load; 6] = [Some(1), Some(1), Some(4), Some(9), Some(99), None];
/// The administrator's channels never fail and are never held back.
const WITNESS: &str = "witness";
const FALLIBLE: [&str; 4] = ["ada-hook", "ada-mail", "bob-hook", "bob-chat"];

pub struct Site {
    pub world: World,
    pub random: fastrand::Rng,
    truth: Truth,
    users: BTreeMap<&'static str, Caller>,
    listeners: BTreeMap<&'static str, Listener>,
    /// The channel of the stream has been disabled, and nothing is kept for it meanwhile.
    may_miss_events: bool,
}

fn xml_of(loads: &[(String, Load)]) -> String {
    let pair = |(key, load): &(String, Load)| {
        format!(
            "{key}={} ",
            load.map_or("N/A".into(), |load| load.to_string())
        )
    };
    hosts(&loads.iter().map(pair).collect::<String>())
}

fn above(threshold: u32) -> String {
    format!("//h[@load > {threshold}]")
}

impl Site {
    pub async fn new(seed: u64) -> Self {
        let world = World::new(json!({})).await;
        let mut users = BTreeMap::from([("admin", world.admin.clone())]);
        for name in ["ada", "bob"] {
            users.insert(name, world.user(name).await.0);
        }
        for (name, interval) in [("admin", "5m"), ("ada", "5m"), ("bob", "0s")] {
            world
                .broker
                .change_profile(&users[name], spec(json!({"interval": interval})))
                .await
                .unwrap();
        }
        for (name, mode) in [
            ("updates", "update"),
            ("events", "stream"),
            ("fleet", "snapshot"),
        ] {
            let view = json!({"mode": mode, "split": "/c/h", "key": "@n"});
            world
                .broker
                .put_view(&world.admin, name, spec(view))
                .await
                .unwrap();
        }
        world
            .broker
            .put_team(
                &world.admin,
                "ops",
                spec(json!({"members": ["ada", "bob"]})),
            )
            .await
            .unwrap();
        let truth = Truth {
            readers: vec!["ada", "bob"],
            ..Truth::default()
        };
        let random = fastrand::Rng::with_seed(seed);
        let mut site = Self {
            world,
            random,
            truth,
            users,
            listeners: BTreeMap::new(),
            may_miss_events: false,
        };
        site.add_channels().await;
        site.add_subscriptions().await;
        site
    }

    async fn add_channels(&mut self) {
        for (address, user, format, max_items) in [
            (WITNESS, "admin", "program", None),
            ("fleet-hook", "admin", "program", None),
            ("ada-hook", "ada", "program", None),
            ("ada-mail", "ada", "people", Some(4)),
            ("bob-hook", "bob", "program", Some(5)),
            ("bob-chat", "bob", "people", None),
        ] {
            let channel = json!({"kind": "test", "address": address, "format": format, "max_items": max_items});
            let channel = self
                .world
                .broker
                .create_channel(&self.users[user], spec(channel))
                .await
                .unwrap()
                .id;
            let mut listener = Listener::default();
            (listener.address, listener.user, listener.channel) = (address, user, channel);
            listener.is_person = format == "people";
            listener.is_cut = max_items.is_some();
            self.listeners.insert(address, listener);
        }
    }

    async fn add_subscriptions(&mut self) {
        self.subscribe(
            "witness",
            "v",
            5,
            &[WITNESS],
            json!({"remind_after": "20m"}),
        )
        .await;
        self.subscribe(
            "fleet",
            "fleet",
            5,
            &["fleet-hook"],
            json!({"remind_after": null}),
        )
        .await;
        self.subscribe(
            "plain",
            "v",
            5,
            &["ada-hook", "ada-mail"],
            json!({"remind_after": "30m"}),
        )
        .await;
        self.subscribe("events", "events", 5, &["ada-hook"], json!({}))
            .await;
        let down = self
            .subscribe(
                "down",
                "updates",
                50,
                &["bob-hook"],
                json!({"interval": "10m"}),
            )
            .await
            .id;
        let unless = json!({"subscription": down, "same": ["key"]});
        let options = json!({"for": "2m", "flapping": {"changes": 4}, "unless": unless, "remind_after": null});
        self.subscribe("slow", "updates", 5, &["bob-hook", "bob-chat"], options)
            .await
            .unless = Some("down");
        let options = json!({"team": "ops", "clear": "@load < 3", "remind_after": null});
        self.subscribe("team", "v", 5, &["ada-hook"], options)
            .await
            .clear_below = Some(3);
        self.let_bob_join().await;
    }

    async fn subscribe(
        &mut self,
        name: &'static str,
        view: &'static str,
        threshold: u32,
        addresses: &[&'static str],
        mut options: Value,
    ) -> &mut Watch {
        let user = self.listeners[addresses[0]].user;
        options["name"] = name.into();
        options["view"] = view.into();
        options["xpath"] = above(threshold).into();
        options["channels"] = addresses
            .iter()
            .map(|address| json!(self.listeners[address].channel))
            .collect();
        let id = self
            .world
            .subscribe_as(&self.users[user], options)
            .await
            .unwrap();
        self.truth.watches.entry(name).or_insert(Watch {
            id,
            view,
            above: threshold,
            clear_below: None,
            users: vec![user],
            addresses: addresses.into(),
            unless: None,
            open: BTreeSet::new(),
            transitions: Vec::new(),
        })
    }

    async fn let_bob_join(&mut self) {
        let team = self.truth.watches.get_mut("team").unwrap();
        team.users = vec!["ada", "bob"];
        team.addresses = vec!["ada-hook", "bob-chat"];
        let channels: Vec<_> = team
            .addresses
            .iter()
            .map(|address| self.listeners[address].channel)
            .collect();
        let patch = spec(json!({"channels": channels}));
        self.world
            .broker
            .change_subscription(&self.users["bob"], team.id, patch)
            .await
            .unwrap();
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn some_loads(&mut self) -> Vec<(String, Load)> {
        let keys: Vec<_> = KEYS
            .into_iter()
            .filter(|_| self.random.u8(..5) > 0)
            .collect();
        keys.into_iter()
            .map(|key| (key.into(), self.choose(&LOADS)))
            .collect()
    }

    async fn send(&self, view: &str, scope: &str, xml: String) -> Result<Receipt> {
        println!(
            "{} publish to {view}/{scope}: {xml:.300}",
            self.world.broker.now()
        );
        let publication = Publication {
            view: view.into(),
            scope: Some(scope.into()),
            body: xml.into(),
            ..Default::default()
        };
        self.world
            .broker
            .publish(&self.world.admin.clone().into(), publication)
            .await
    }

    fn note_snapshot(&mut self, scope: &str, loads: &[(String, Load)]) {
        self.truth
            .publish("v", scope, loads, true, self.world.broker.now());
        self.truth.refused.remove(scope);
    }

    pub async fn publish(&mut self) {
        let loads = self.some_loads();
        match self.random.u8(..6) {
            0 => {
                let key = format!("event{}", self.truth.events.len());
                self.send("events", "", hosts(&format!("{key}=9")))
                    .await
                    .unwrap();
                self.truth.events.insert(key);
            }
            1 | 2 => {
                self.send("updates", "", xml_of(&loads)).await.unwrap();
                self.truth
                    .publish("updates", "", &loads, false, self.world.broker.now());
            }
            _ => {
                let scope = self.choose(&SCOPES);
                self.send("v", scope, xml_of(&loads)).await.unwrap();
                self.note_snapshot(scope, &loads);
            }
        }
    }

    /// A large snapshot, and a small one whose publisher does not wait, while the view's
    /// subscriptions change.
    pub async fn publish_overlapping(&mut self) {
        let scope = self.choose(&SCOPES);
        let mut older = self.some_loads();
        older.extend((0..300).map(|number| (format!("idle{number}"), Some(1))));
        let newer = self.some_loads();
        let edits = async {
            let passing = self.world.subscribe(json!({"xpath": "//nothing"})).await;
            self.world
                .broker
                .delete_subscription(&self.world.admin, passing)
                .await
                .unwrap();
        };
        let (first, second, ()) = tokio::join!(
            self.send("v", scope, xml_of(&older)),
            self.send("v", scope, xml_of(&newer)),
            edits
        );
        first.and(second).unwrap();
        self.note_snapshot(scope, &older);
        self.note_snapshot(scope, &newer);
    }

    pub async fn publish_nonsense(&mut self) {
        let scope = self.choose(&SCOPES);
        let xml = self.choose(&["<c><h n='a'", "<html><body>502 Bad Gateway</body></html>"]);
        self.send("v", scope, xml.into()).await.unwrap_err();
        self.truth.refused.insert(scope.into());
    }

    pub fn let_time_pass(&mut self) {
        self.world.advance(&format!("{}s", self.random.u32(..600)));
    }

    pub async fn edit_threshold(&mut self) {
        let (name, user) = self.choose(&[("plain", "ada"), ("team", "ada"), ("slow", "bob")]);
        let threshold = if self.truth.watches[name].above == 5 {
            50
        } else {
            5
        };
        println!("edit {name} to {threshold}");
        let patch = spec(json!({"xpath": above(threshold)}));
        self.world
            .broker
            .change_subscription(&self.users[user], self.truth.watches[name].id, patch)
            .await
            .unwrap();
        self.truth.set_threshold(name, threshold);
    }

    pub async fn silence(&mut self) {
        let (name, user) = self.choose(&[
            ("plain", "ada"),
            ("team", "ada"),
            ("slow", "bob"),
            ("down", "bob"),
        ]);
        let key = self.choose(&[Some("a"), Some("b"), None]);
        println!("silence {name} {key:?}");
        let silence =
            json!({"subscription": self.truth.watches[name].id, "key": key, "for": "15m"});
        self.world
            .broker
            .create_silences(&self.users[user], vec![spec(silence)])
            .await
            .unwrap();
    }

    pub async fn change_readers(&mut self) {
        let readers = self.choose(&[
            &["ada", "bob"][..],
            &["ada", "bob"],
            &["ada"],
            &["bob"],
            &[],
        ]);
        println!("readers {readers:?}");
        self.world.put_view(json!({"readers": readers})).await;
        self.truth.readers = readers.into();
        self.truth.apply_access();
    }

    pub async fn change_members(&mut self) {
        let is_member = self.truth.watches["team"].users.contains(&"bob");
        let members = if is_member {
            vec!["ada"]
        } else {
            vec!["ada", "bob"]
        };
        println!("members {members:?}");
        self.world
            .broker
            .put_team(&self.world.admin, "ops", spec(json!({"members": members})))
            .await
            .unwrap();
        if is_member {
            let team = self.truth.watches.get_mut("team").unwrap();
            team.users = members;
            team.addresses = vec!["ada-hook"];
        } else {
            self.let_bob_join().await;
        }
        self.truth.apply_access();
    }

    pub async fn delete_scope(&mut self) {
        let scope = self.choose(&SCOPES);
        println!("delete {scope}");
        if self
            .world
            .broker
            .delete_scope(&self.world.admin, "v", scope)
            .await
            .is_ok()
        {
            self.truth.delete_scope(scope);
        }
    }

    pub async fn switch_channel(&mut self) {
        let address = self.choose(&FALLIBLE);
        self.set_disabled(address, !self.listeners[address].is_disabled)
            .await;
    }

    async fn set_disabled(&mut self, address: &str, is_disabled: bool) {
        println!("{address} is disabled: {is_disabled}");
        let listener = self.listeners.get_mut(address).unwrap();
        listener.is_disabled = is_disabled;
        self.may_miss_events |= address == "ada-hook";
        let patch = spec(json!({"disabled": is_disabled}));
        self.world
            .broker
            .change_channel(&self.users[listener.user], listener.channel, patch)
            .await
            .unwrap();
    }

    pub fn change_receiver(&mut self) {
        let address = self.choose(&FALLIBLE);
        let answer = match self.random.u8(..8) {
            0 | 1 => Outcome::Retry("503".into(), None),
            2 => Outcome::Rejected("550".into()),
            3 => Outcome::Refused("400".into()),
            4 => Outcome::Postponed("421".into(), Default::default()),
            _ => Outcome::Delivered("200".into()),
        };
        println!("{address} answers {answer:?}");
        self.world
            .receiver
            .answers
            .lock()
            .unwrap()
            .insert(address.into(), answer);
    }

    /// The broker dies once a receiver has taken a report, and before that is noted.
    pub async fn crash_while_delivering(&mut self) {
        self.publish().await;
        println!("crash");
        *self.world.receiver.to_crash.lock().unwrap() = Some(self.world.broker.clone());
        let _ = self.world.broker.run_due().await;
        self.world.receiver.to_crash.lock().unwrap().take();
        self.world.restart_after("30s").await;
    }

    /// A storm is acknowledged, and the broker dies before its notices are spread out.
    pub async fn crash_in_a_backlog(&mut self) {
        let loads: Vec<_> = (0..5001)
            .map(|number| (format!("wn{number}"), Some(9)))
            .collect();
        let store = self.world.broker.store();
        store
            .write(sql!("ALTER TABLE notices RENAME TO out_of_reach"))
            .await
            .unwrap();
        self.send("fleet", "", xml_of(&loads)).await.unwrap();
        store
            .write(sql!("ALTER TABLE out_of_reach RENAME TO notices"))
            .await
            .unwrap();
        assert!(
            store
                .number(sql!("SELECT count(*) FROM backlog"))
                .await
                .unwrap()
                > 0
        );
        self.truth
            .publish("fleet", "", &loads, true, self.world.broker.now());
        self.world.restart_after("30s").await;
    }

    pub async fn listen(&mut self) {
        self.world.broker.run_due().await.unwrap();
        let delivered = std::mem::take(&mut *self.world.receiver.delivered.lock().unwrap());
        for (address, report) in delivered {
            if let Some(listener) = self.listeners.get_mut(address.as_str()) {
                listener.hear(report, &self.truth);
            }
        }
    }

    /// Every receiver works again, and all holds and pauses run out.
    pub async fn settle(&mut self) {
        println!("settle");
        self.world.receiver.answers.lock().unwrap().clear();
        for address in FALLIBLE {
            if self.listeners[address].is_disabled {
                self.set_disabled(address, false).await;
            }
        }
        for pause in ["1m", "15m", "15m", "15m", "6h", "15m"] {
            self.world.advance(pause);
            self.listen().await;
        }
    }

    pub async fn replay_failed(&mut self) {
        println!("replay");
        self.listeners
            .values_mut()
            .for_each(|listener| listener.expects_repeats = true);
        let everyones = ReplayFilter {
            all: true,
            ..ReplayFilter::default()
        };
        self.world
            .broker
            .retry_failed(&self.world.admin, &everyones)
            .await
            .unwrap();
    }

    pub async fn check_beliefs(&mut self) {
        for (name, watch) in self
            .truth
            .watches
            .iter()
            .filter(|(name, _)| **name != "events")
        {
            for listener in self.listeners.values_mut() {
                listener.check(name, watch, &self.truth);
            }
            for user in watch.users.iter().filter(|_| watch.view == "v") {
                let info = self
                    .world
                    .broker
                    .subscription(&self.users[user], watch.id)
                    .await
                    .unwrap();
                let may_read = self.truth.may_read(user, "v");
                assert_eq!(
                    info.open as usize,
                    if may_read { watch.open.len() } else { 0 },
                    "{name} for {user}"
                );
                let is_blind = !may_read || !self.truth.refused.is_empty();
                assert!(
                    !is_blind || info.warning.is_some(),
                    "rule 3: {name} has no warning for {user}"
                );
            }
        }
    }

    /// Rule 4: a program that nothing holds back gets every transition, in order, and no oftener
    /// than it asked.
    pub fn check_witness(&self) {
        let reports = &self.listeners[WITNESS].reports;
        for pair in reports.windows(2) {
            assert!(Time::from(pair[1].created_at) - Time::from(pair[0].created_at) >= span("5m"));
        }
        let items = reports.iter().flat_map(|report| &report.items);
        let transitions = items.filter(|item| {
            matches!(
                item.status,
                Status::Matched | Status::Restored | Status::Gone
            )
        });
        let mut told: Vec<_> = transitions
            .map(|item| (place_of(item), item.status, Time::from(item.at)))
            .collect();
        let mut happened = self.truth.watches["witness"].transitions.clone();
        told.sort_by_key(|transition| transition.0.clone());
        happened.sort_by_key(|transition| transition.0.clone());
        assert_eq!(told, happened);
    }

    /// Rule 4: after a replay, everything that happened in the stream has arrived.
    pub fn check_events(&self) {
        let items = self.listeners["ada-hook"]
            .reports
            .iter()
            .flat_map(|report| &report.items);
        let events = items.filter(|item| item.view.as_deref() == Some("events"));
        let told: BTreeSet<String> = events.filter_map(|item| item.key.clone()).collect();
        assert!(told.is_subset(&self.truth.events));
        assert!(
            self.may_miss_events || told == self.truth.events,
            "{told:?}"
        );
    }

    pub fn kinds_received(&self) -> BTreeSet<String> {
        self.listeners
            .values()
            .flat_map(|listener| listener.kinds.clone())
            .collect()
    }
}
