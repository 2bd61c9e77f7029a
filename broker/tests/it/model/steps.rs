//! All that can happen to the site. Each step goes to the broker and to the model alike, and is
//! printed, so that a failure comes with its timeline.

use std::time::Duration;

use serde_json::json;
use xsieve_broker::{Publication, Receipt, ReplayFilter, Result};
use xsieve_notifiers::Outcome;
use xsieve_store::sql;
use xsieve_testkit::spec;

use super::site::{EVENTS_ADDRESS, FALLIBLE, ModelSite, load_above};
use super::truth::{HostLoad, Load};
use crate::data::hosts;
use crate::receiver::{DeliveredReport, retry};

const KEYS: [&str; 4] = ["a", "b", "c", "d"];
const SCOPES: [&str; 2] = ["north", "south"];
const LOADS: [Load; 6] = [
    Load::Known(1),
    Load::Known(1),
    Load::Known(4),
    Load::Known(9),
    Load::Known(99),
    Load::Unknown,
];
const READERS: [&[&str]; 5] = [&["ada", "bob"], &["ada", "bob"], &["ada"], &["bob"], &[]];

fn xml_of(records: &[HostLoad]) -> String {
    let pair = |HostLoad { key, load }: &HostLoad| match load {
        Load::Known(load) => format!("{key}={load} "),
        Load::Unknown => format!("{key}=N/A "),
    };
    let pairs: String = records.iter().map(pair).collect();
    hosts(&pairs)
}

fn many_hosts(prefix: &str, count: usize, load: u32) -> Vec<HostLoad> {
    let host = |number| HostLoad {
        key: format!("{prefix}{number}"),
        load: Load::Known(load),
    };
    (0..count).map(host).collect()
}

/// These steps publish.
impl ModelSite {
    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// Each key is left out one time in five.
    fn random_records(&mut self) -> Vec<HostLoad> {
        let mut keys = KEYS.to_vec();
        keys.retain(|_| self.random.u8(..5) > 0);

        let record = |key: &str| HostLoad {
            key: key.into(),
            load: self.choose(&LOADS),
        };
        keys.into_iter().map(record).collect()
    }

    async fn send(&self, view: &str, scope: &str, xml: String) -> Result<Receipt> {
        let broker = &self.world.broker;
        println!(
            "{} publish to {view}/{scope}: {xml:.300}",
            broker.node.now()
        );

        let publication = Publication {
            view: view.into(),
            scope: Some(scope.into()),
            body: xml.into(),
            ..Publication::default()
        };
        let credential = self.world.admin.clone().into();
        broker.publishing.publish(&credential, publication).await
    }

    fn note_snapshot(&mut self, scope: &str, records: &[HostLoad]) {
        let now = self.world.broker.node.now();
        self.truth.publish_snapshot("v", scope, records, now);
        self.truth.refused_scopes.remove(scope);
    }

    pub async fn publish(&mut self) {
        let records = self.random_records();
        match self.random.u8(..6) {
            0 => {
                let key = format!("event{}", self.truth.events.len());
                let xml = hosts(&format!("{key}=9"));
                self.send("events", "", xml).await.unwrap();
                self.truth.events.insert(key);
            }
            1 | 2 => {
                self.send("updates", "", xml_of(&records)).await.unwrap();
                let now = self.world.broker.node.now();
                self.truth.publish_update("updates", &records, now);
            }
            _ => {
                let scope = self.choose(&SCOPES);
                self.send("v", scope, xml_of(&records)).await.unwrap();
                self.note_snapshot(scope, &records);
            }
        }
    }

    /// A large snapshot is followed by a small one whose publisher does not wait, while the view's
    /// subscriptions change.
    pub async fn publish_overlapping(&mut self) {
        let scope = self.choose(&SCOPES);
        let mut older = self.random_records();
        older.extend(many_hosts("idle", 300, 1));
        let newer = self.random_records();

        let send_older = self.send("v", scope, xml_of(&older));
        let send_newer = self.send("v", scope, xml_of(&newer));
        let edit = async {
            let passing = self.world.subscribe(json!({"xpath": "//nothing"})).await;
            self.world.unsubscribe(passing).await;
        };
        let (older_receipt, newer_receipt, ()) = tokio::join!(send_older, send_newer, edit);
        older_receipt.unwrap();
        newer_receipt.unwrap();

        self.note_snapshot(scope, &older);
        self.note_snapshot(scope, &newer);
    }

    pub async fn publish_nonsense(&mut self) {
        let scope = self.choose(&SCOPES);
        let xml = self.choose(&["<c><h n='a'", "<html><body>502 Bad Gateway</body></html>"]);

        self.send("v", scope, xml.into()).await.unwrap_err();
        self.truth.refused_scopes.insert(scope.into());
    }
}

/// These steps are what users do.
impl ModelSite {
    /// Returns the name of the user who made a subscription.
    fn maker_of(&self, subscription: &str) -> &'static str {
        self.truth.watches[subscription].users[0]
    }

    pub async fn edit_threshold(&mut self) {
        let name = self.choose(&["plain", "team", "slow"]);
        let watch = &self.truth.watches[name];
        let threshold = if watch.above == 5 { 50 } else { 5 };
        println!("edit {name} to {threshold}");

        let user = &self.users[self.maker_of(name)];
        let patch = json!({"xpath": load_above(threshold)});
        self.world.try_edit_as(user, watch.id, patch).await.unwrap();
        self.truth.set_threshold(name, threshold);
    }

    pub async fn silence(&mut self) {
        let name = self.choose(&["plain", "team", "slow", "down"]);
        let key = self.choose(&[Some("a"), Some("b"), None]);
        println!("silence {name} {key:?}");

        let broker = &self.world.broker;
        let user = &self.users[self.maker_of(name)];
        let id = self.truth.watches[name].id;
        let silence = spec(json!({"subscription": id, "key": key, "for": "15m"}));
        broker
            .silences
            .create_all(user, vec![silence])
            .await
            .unwrap();
    }

    pub async fn change_readers(&mut self) {
        let readers = self.choose(&READERS);
        println!("readers {readers:?}");

        self.world.put_view(json!({"readers": readers})).await;
        self.truth.readers = readers.into();
        self.truth.apply_access();
    }

    pub async fn change_members(&mut self) {
        if self.truth.watches["team"].users.contains(&"bob") {
            println!("bob leaves the team");
            self.world.put_team(&["ada"]).await;
            let team = self.truth.watch_mut("team");
            team.users = vec!["ada"];
            team.addresses = vec!["ada-hook"];
        } else {
            println!("bob joins the team");
            self.world.put_team(&["ada", "bob"]).await;
            self.let_bob_join().await;
        }
        self.truth.apply_access();
    }

    pub async fn delete_scope(&mut self) {
        let scope = self.choose(&SCOPES);
        println!("delete {scope}");

        let broker = &self.world.broker;
        let deletion = broker
            .views
            .delete_scope(&self.world.admin, "v", scope)
            .await;
        // The scope may not exist at this point of the timeline.
        if deletion.is_ok() {
            self.truth.delete_scope(scope);
        }
    }

    pub async fn switch_channel(&mut self) {
        let address = self.choose(&FALLIBLE);
        let was_disabled = self.listeners[address].is_disabled;
        self.set_disabled(address, !was_disabled).await;
    }

    async fn set_disabled(&mut self, address: &str, is_disabled: bool) {
        println!("{address} is disabled: {is_disabled}");
        let listener = self.listeners.get_mut(address).unwrap();
        listener.is_disabled = is_disabled;
        if address == EVENTS_ADDRESS {
            self.may_miss_events = true;
        }

        let broker = &self.world.broker;
        let user = &self.users[listener.setup.user];
        let patch = spec(json!({"disabled": is_disabled}));
        broker
            .channels
            .change(user, listener.channel, patch)
            .await
            .unwrap();
    }

    pub async fn replay_failed(&mut self) {
        println!("replay");
        for listener in self.listeners.values_mut() {
            listener.expects_repeats = true;
        }

        let broker = &self.world.broker;
        let everyones = ReplayFilter {
            all: true,
            ..ReplayFilter::default()
        };
        broker
            .deliveries
            .retry_failed(&self.world.admin, &everyones)
            .await
            .unwrap();
    }
}

/// These steps are what time and failures do.
impl ModelSite {
    pub fn let_time_pass(&mut self) {
        let seconds = self.random.u32(..600);
        self.world.advance(&format!("{seconds}s"));
    }

    pub fn change_receiver(&mut self) {
        let address = self.choose(&FALLIBLE);
        let answer = match self.random.u8(..8) {
            0 | 1 => retry("503"),
            2 => Outcome::Rejected("550".into()),
            3 => Outcome::Refused("400".into()),
            4 => Outcome::Postponed("421".into(), Duration::ZERO),
            _ => {
                println!("{address} takes reports");
                self.world.receiver.recover(address);
                return;
            }
        };
        println!("{address} answers {answer:?}");
        self.world.receiver.answer(address, answer);
    }

    /// The broker dies once a receiver has taken a report, and before that is noted.
    pub async fn crash_while_delivering(&mut self) {
        self.publish().await;
        println!("crash");

        let broker = &self.world.broker;
        self.world.receiver.crash_at_next_delivery(broker.clone());
        // This fails if there was a delivery, and with it the crash.
        let _ = broker.background.run_due().await;
        self.world.receiver.call_off_crash();

        self.world.restart_after("30s").await;
    }

    /// A storm is committed, and the broker dies while it is being applied.
    pub async fn crash_in_a_storm(&mut self) {
        let storm = many_hosts("wn", 5001, 9);
        let store = self.world.broker.node.store();

        let hide_notices = sql!("ALTER TABLE notices RENAME TO out_of_reach");
        store.write(hide_notices).await.unwrap();
        self.send("fleet", "", xml_of(&storm)).await.unwrap();
        let restore_notices = sql!("ALTER TABLE out_of_reach RENAME TO notices");
        store.write(restore_notices).await.unwrap();
        assert!(store.finds(sql!("SELECT 1 FROM journal")).await.unwrap());

        let now = self.world.broker.node.now();
        self.truth.publish_snapshot("fleet", "", &storm, now);
        self.world.restart_after("30s").await;
    }

    /// The broker does what is due, and each listener reads what has come.
    pub async fn listen(&mut self) {
        self.world.broker.background.run_due().await.unwrap();

        for DeliveredReport { address, report } in self.world.receiver.take_delivered() {
            if let Some(listener) = self.listeners.get_mut(address.as_str()) {
                listener.hear(report, &self.truth);
            }
        }
    }

    /// Every receiver works again, and all holds and pauses run out.
    pub async fn settle(&mut self) {
        println!("settle");
        self.world.receiver.recover_all();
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
}
