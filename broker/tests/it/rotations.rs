//! Rotations, their duties, and hand-overs.

use serde_json::{Value, json};
use xsieve_broker::{Caller, Paging, RotationInfo, SubscriptionId};
use xsieve_testkit::spec;

use crate::data::hosts;
use crate::world::World;

/// The team `ops` hands over on Mondays at 09:00 in Rome. It is ada's turn, then bob's, then cy's.
struct Site {
    world: World,
    ada: Caller,
    bob: Caller,
}

impl Site {
    async fn new() -> Self {
        let world = World::new(json!({})).await;
        let (ada, _) = world.add_user("ada").await;
        let (bob, _) = world.add_user("bob").await;
        world.add_user("cy").await;
        world.put_team(&["ada", "bob", "cy"]).await;
        let rotation = spec(json!({
            "members": ["ada", "bob", "cy"], "period": "7d",
            "hand_over": "2026-01-05 09:00", "timezone": "Europe/Rome",
        }));
        world
            .broker
            .rotations
            .put(&ada, "ops", rotation)
            .await
            .unwrap();
        Self { world, ada, bob }
    }

    async fn subscribe(&self, escalate: Value) -> SubscriptionId {
        let options = json!({"team": "ops", "channels": ["@on-call"], "escalate": escalate, "remind_after": null});
        self.world.subscribe_as(&self.ada, options).await
    }

    async fn rotation(&self) -> RotationInfo {
        self.world
            .broker
            .rotations
            .get(&self.world.admin, "ops")
            .await
            .unwrap()
    }

    async fn change(&self, patch: Value) {
        self.world
            .broker
            .rotations
            .change(&self.ada, "ops", spec(patch))
            .await
            .unwrap();
    }

    /// Returns what each member is told, as in `ada: matched a; bob: restored b`.
    async fn told(&self) -> String {
        let mut all = Vec::new();
        for member in ["ada", "bob", "cy"] {
            let told = self.world.told(member).await;
            if !told.is_empty() {
                all.push(format!("{member}: {told}"));
            }
        }
        all.join("; ")
    }

    async fn publish(&self, loads: &str) -> String {
        self.world.send(&hosts(loads)).await;
        self.told().await
    }

    async fn at(&self, moment: &str) -> String {
        self.world.advance_to(moment);
        self.told().await
    }

    async fn audited_hand_overs(&self) -> usize {
        let audit_log = &self.world.broker.audit_log;
        let paging = Paging::default();
        let page = audit_log.list(&self.world.admin, &paging).await.unwrap();
        let acts = page.items.iter().map(|entry| &entry.act);
        acts.filter(|&act| act == "team.hand_over").count()
    }

    /// Returns the first shifts, as in `ada until 2026-01-12T08:00:00Z`.
    async fn shifts(&self, count: usize) -> Vec<String> {
        let shifts = self.rotation().await.shifts.into_iter().take(count);
        shifts
            .map(|shift| format!("{} until {}", shift.user.unwrap(), shift.ends_at))
            .collect()
    }
}

fn to_the_next_one() -> Value {
    json!([{"after": "15m", "channels": ["@next-on-call"]}])
}

#[tokio::test]
async fn an_open_incident_is_handed_over_across_a_change_of_daylight_saving() {
    let mut site = Site::new().await;
    site.subscribe(json!([])).await;
    site.world
        .add_channel_with(
            &site.ada,
            "phone",
            json!({"format": "people", "on_call": true}),
        )
        .await;

    // The clocks go forward on Sunday, 29 March, in cy's week.
    assert_eq!(site.at("2026-03-28T12:00:00Z").await, "");
    assert_eq!(site.publish("a=9 b=9").await, "cy: matched a, matched b");
    assert_eq!(site.publish("a=9 b=1").await, "cy: restored b");
    site.world.acknowledge_as(&site.bob).await;

    assert_eq!(site.at("2026-03-30T06:59:59Z").await, "");
    assert_eq!(site.world.told("phone").await, "");
    site.world.restart_after("1s").await;
    let reports = site.world.reports("phone").await;
    let mut items: Vec<_> = reports.iter().flat_map(|report| &report.items).collect();
    items.sort_by_key(|item| item.status);
    assert_eq!(items.len(), 2);
    assert_eq!(items[0].key.as_deref(), Some("a"));
    assert_eq!(items[0].acknowledged_by.as_deref(), Some("bob"));
    assert_eq!(
        items[1].message.as_deref(),
        Some("you are on call for ops until 6 Apr 07:00 UTC")
    );

    // Whoever went off duty hears the end of what they knew, and nothing new.
    assert_eq!(site.publish("a=1 c=9").await, "cy: restored a");
    assert_eq!(site.world.told("phone").await, "restored a, matched c");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn two_nodes_hand_over_once() {
    let site = Site::new().await;
    let opened = site.world.open_broker().await;
    let second_node = opened.expect("XSIEVE_TEST_POSTGRES must name a server");
    site.subscribe(json!([])).await;
    site.at("2026-03-28T12:00:00Z").await;
    assert_eq!(site.publish("a=9").await, "cy: matched a");

    let earlier_hand_overs = site.audited_hand_overs().await;
    site.world.advance_to("2026-03-30T07:00:00Z");
    let first_node = &site.world.broker;
    tokio::try_join!(
        first_node.background.run_due(),
        second_node.background.run_due()
    )
    .unwrap();
    assert_eq!(site.told().await, "ada: matched a");
    assert_eq!(site.audited_hand_overs().await, earlier_hand_overs + 1);
}

#[tokio::test]
async fn the_next_one_is_called_in_even_in_quiet_hours() {
    let site = Site::new().await;
    site.subscribe(to_the_next_one()).await;
    let asleep = spec(json!({"quiet_hours": "10:00-20:00", "critical_waits": true}));
    site.world
        .broker
        .users
        .change_profile(&site.bob, asleep)
        .await
        .unwrap();

    assert_eq!(site.publish("a=9").await, "ada: matched a");
    assert_eq!(site.at("2026-01-05T12:14:59Z").await, "");
    site.world.advance("1s");
    assert!(site.world.first_item("bob").await.escalated);

    // A hand-over makes cy the next one, who is not needed for an alert that is in hand.
    site.world.acknowledge_as(&site.bob).await;
    assert_eq!(site.at("2026-01-12T08:00:00Z").await, "");
    assert_eq!(
        site.publish("a=1").await,
        "ada: restored a; bob: restored a"
    );
}

#[tokio::test]
async fn news_that_waits_at_a_hand_over_is_not_overtaken() {
    let site = Site::new().await;
    site.change(json!({"members": ["ada", "bob"]})).await;
    site.subscribe(to_the_next_one()).await;
    let asleep = spec(json!({"quiet_hours": "06:00-10:00"}));
    site.world
        .broker
        .users
        .change_profile(&site.ada, asleep)
        .await
        .unwrap();

    site.at("2026-01-12T07:55:00Z").await;
    assert_eq!(site.publish("a=9").await, "");
    assert_eq!(site.at("2026-01-12T08:00:00Z").await, "bob: matched a");
    assert_eq!(site.publish("a=1").await, "bob: restored a");
    assert_eq!(
        site.at("2026-01-12T10:00:00Z").await,
        "ada: matched a, restored a"
    );
}

#[tokio::test]
async fn an_override_stands_in_and_gives_the_pager_back() {
    let site = Site::new().await;
    site.subscribe(json!([])).await;
    let stand_in =
        spec(json!({"user": "bob", "from": "2026-01-06 18:00", "until": "2026-01-07 08:00"}));
    site.world
        .broker
        .rotations
        .add_override(&site.bob, "ops", stand_in)
        .await
        .unwrap();
    assert_eq!(
        site.shifts(4).await,
        [
            "ada until 2026-01-06T17:00:00Z",
            "bob until 2026-01-07T07:00:00Z",
            "ada until 2026-01-12T08:00:00Z",
            "bob until 2026-01-19T08:00:00Z",
        ]
    );

    assert_eq!(site.publish("a=9").await, "ada: matched a");
    assert_eq!(site.at("2026-01-06T17:00:00Z").await, "bob: matched a");
    assert_eq!(site.rotation().await.next_on_call.unwrap(), "cy");
    assert_eq!(site.publish("a=9 b=9").await, "bob: matched b");
    let back = site.at("2026-01-07T07:00:00Z").await;
    assert!(
        back.contains("matched a") && back.contains("matched b") && back.starts_with("ada"),
        "{back}"
    );
}

#[tokio::test]
async fn turns_keep_their_time_of_day_when_the_clocks_change() {
    let site = Site::new().await;
    site.change(json!({"period": "1d", "hand_over": "2026-01-05 02:30"}))
        .await;

    // There is no 02:30 on 29 March, and there are two on 25 October.
    site.at("2026-03-28T12:00:00Z").await;
    assert_eq!(
        site.shifts(2).await,
        [
            "bob until 2026-03-29T01:30:00Z",
            "cy until 2026-03-30T00:30:00Z"
        ]
    );
    site.at("2026-10-24T12:00:00Z").await;
    assert_eq!(
        site.shifts(2).await,
        [
            "bob until 2026-10-25T00:30:00Z",
            "cy until 2026-10-26T01:30:00Z"
        ]
    );
}

#[tokio::test]
async fn the_turn_of_somebody_who_is_disabled_or_has_left_passes_on() {
    let site = Site::new().await;
    site.subscribe(json!([])).await;
    assert_eq!(site.publish("a=9").await, "ada: matched a");

    site.world
        .change_user(site.ada.id(), json!({"disabled": true}))
        .await;
    assert_eq!(site.told().await, "bob: matched a");
    site.world.put_team(&["cy"]).await;
    assert_eq!(site.told().await, "bob: warning; cy: matched a");
}

#[tokio::test]
async fn a_duty_through_which_nobody_is_told_is_a_warning() {
    let site = Site::new().await;
    let id = site.subscribe(to_the_next_one()).await;
    let broker = &site.world.broker;
    let warning = async || {
        broker
            .subscriptions
            .get(&site.ada, id)
            .await
            .unwrap()
            .warning
    };
    site.publish("a=9").await;

    let channels = broker
        .channels
        .list(&site.ada, &Paging::default())
        .await
        .unwrap();
    broker
        .channels
        .delete(&site.ada, channels.items[0].id)
        .await
        .unwrap();
    assert_eq!(
        warning().await.unwrap(),
        "ada is on call, and has no channel."
    );
    assert_eq!(site.rotation().await.unreachable, ["ada"]);

    site.world.add_channel(&site.ada, "ada").await;
    assert_eq!(site.told().await, "ada: matched a");
    site.change(json!({"members": ["ada"]})).await;
    assert_eq!(warning().await.unwrap(), "Nobody is next on call.");
}

#[tokio::test]
async fn a_duty_needs_a_rotation_and_keeps_it() {
    let site = Site::new().await;
    let personal = site
        .world
        .try_subscribe_as(&site.ada, json!({"channels": ["@on-call"]}))
        .await;
    assert!(personal.unwrap_err().to_string().contains("give team"));

    site.subscribe(json!([])).await;
    let refusal = site
        .world
        .broker
        .rotations
        .delete(&site.ada, "ops")
        .await
        .unwrap_err();
    assert!(refusal.to_string().contains("tells whoever is on call"));
}

#[tokio::test]
async fn a_rotation_that_cannot_work_is_refused() {
    let site = Site::new().await;
    for (patch, cause) in [
        (json!({"members": []}), "from 1 to"),
        (json!({"members": ["admin"]}), "no member of the team"),
        (json!({"period": "0s"}), "from 1h"),
        (json!({"timezone": "Rome"}), "unknown"),
        (json!({"hand_over": "2026-01-05T09:00:00Z"}), "with no zone"),
    ] {
        let refusal = site
            .world
            .broker
            .rotations
            .change(&site.ada, "ops", spec(patch))
            .await
            .unwrap_err();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn a_calendars_link_works_while_its_user_is_a_member() {
    let site = Site::new().await;
    let rotations = &site.world.broker.rotations;
    let url = rotations.get(&site.bob, "ops").await.unwrap().calendar_url;
    let token = url.rsplit('/').nth(1).unwrap();

    let shifts = rotations.calendar(token).await.unwrap().shifts;
    assert_eq!(shifts.len(), 31);
    assert!(
        shifts
            .windows(2)
            .all(|pair| pair[0].ends_at == pair[1].starts_at)
    );
    site.world.put_team(&["ada"]).await;
    assert!(rotations.calendar(token).await.is_err());
}

#[tokio::test]
async fn whoever_takes_over_is_told_what_is_flapping() {
    let site = Site::new().await;
    let id = site.subscribe(json!([])).await;
    site.world
        .try_edit_as(&site.ada, id, json!({"flapping": {"changes": 3}}))
        .await
        .unwrap();
    site.at("2026-01-12T07:55:00Z").await;
    site.publish("a=9").await;
    site.publish("a=1").await;
    assert_eq!(site.publish("a=9").await, "ada: flapping a");

    assert_eq!(site.at("2026-01-12T08:00:00Z").await, "bob: flapping a");
    assert_eq!(
        site.at("2026-01-12T08:10:00Z").await,
        "ada: steady a; bob: steady a, matched a"
    );
}

#[tokio::test]
async fn the_next_one_is_called_in_though_their_channel_is_listed_too() {
    let site = Site::new().await;
    let id = site.subscribe(to_the_next_one()).await;
    let broker = &site.world.broker;
    let bobs = broker
        .channels
        .list(&site.bob, &Paging::default())
        .await
        .unwrap()
        .items[0]
        .id;
    site.world
        .try_edit_as(&site.bob, id, json!({"channels": ["@on-call", bobs]}))
        .await
        .unwrap();
    let asleep = spec(json!({"quiet_hours": "10:00-20:00"}));
    broker
        .users
        .change_profile(&site.bob, asleep)
        .await
        .unwrap();

    assert_eq!(site.publish("a=9").await, "ada: matched a");
    assert_eq!(site.at("2026-01-05T12:15:00Z").await, "bob: matched a");
}

#[tokio::test]
async fn whoever_is_off_duty_hears_that_no_end_will_come() {
    let site = Site::new().await;
    let id = site.subscribe(json!([])).await;
    site.publish("a=9").await;
    site.at("2026-01-12T08:00:00Z").await;

    site.world
        .broker
        .subscriptions
        .delete(&site.bob, id)
        .await
        .unwrap();
    assert_eq!(site.world.told("ada").await, "warning");
}

#[tokio::test]
async fn a_clock_that_is_a_little_behind_does_not_hand_the_pager_back() {
    let site = Site::new().await;
    site.at("2026-01-12T08:00:00Z").await;
    site.world.clock.jump_to("2026-01-12T07:59:57Z");
    site.told().await;
    assert_eq!(site.rotation().await.on_call.unwrap(), "bob");
}

#[tokio::test]
async fn nobody_is_told_of_a_shift_that_ended_in_their_quiet_hours() {
    let site = Site::new().await;
    let world = &site.world;
    world
        .add_channel_with(&site.bob, "phone", json!({"format": "people"}))
        .await;
    let asleep = spec(json!({"quiet_hours": "22:00-07:00"}));
    world
        .broker
        .users
        .change_profile(&site.bob, asleep)
        .await
        .unwrap();
    site.change(json!({"overrides": [
        {"user": "bob", "from": "2026-01-06 00:00", "until": "2026-01-06 02:00"},
        {"user": "bob", "from": "2026-01-06 06:00", "until": "2026-01-06 12:00"},
    ]}))
    .await;

    for hour in ["05T23", "06T01", "06T05"] {
        site.at(&format!("2026-01-{hour}:00:00Z")).await;
    }
    site.at("2026-01-06T07:00:00Z").await;
    let report = world.first_report("phone").await;
    let messages: Vec<_> = report.items.iter().flat_map(|item| &item.message).collect();
    assert_eq!(messages, ["you are on call for ops until 6 Jan 11:00 UTC"]);
}

#[tokio::test]
async fn the_explanation_has_whoever_was_told_in_an_earlier_shift() {
    let site = Site::new().await;
    let id = site.subscribe(json!([])).await;
    site.publish("a=9").await;
    site.at("2026-01-12T08:00:00Z").await;

    let explanations = &site.world.broker.explanations;
    let why = explanations
        .of_subscription(&site.bob, id, None)
        .await
        .unwrap();
    let reasons: Vec<_> = why.channels.iter().map(|channel| channel.reason).collect();
    assert_eq!(reasons, ["told", "told"]);
}
