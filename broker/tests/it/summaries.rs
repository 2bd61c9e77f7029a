//! Alerts by time, and their summaries. The clock starts at noon.

use serde_json::{Value, json};
use xsieve_broker::{AckRequest, Caller, Paging, Publication, Summary};
use xsieve_testkit::{assert_contains, spec, time};

use crate::data::hosts;
use crate::world::World;

impl World {
    /// Publishes loads, which then stand for a while.
    async fn hold(&self, loads: &str, duration: &str) {
        self.publish(loads).await;
        self.after(duration).await;
    }

    async fn summary_for(&self, user: &Caller, query: Value) -> Summary {
        let query = spec(query);
        self.broker.summaries.of_alerts(user, &query).await.unwrap()
    }

    async fn summary(&self, query: Value) -> Summary {
        self.summary_for(&self.admin, query).await
    }

    /// Returns a line for each row, as in `a: 2 for 1h of 4h, 75%`.
    async fn figures(&self, query: Value) -> Vec<String> {
        let mut lines = Vec::new();
        for row in self.summary(query).await.items {
            let subscription = row.subscription.map(|subscription| subscription.name);
            let name = subscription.or(row.key).or(row.scope).unwrap();
            let mut line = format!("{name}: {} for {}", row.alerts, row.time_open);
            if let Some((watched, percent)) = row.time_watched.zip(row.availability) {
                line += &format!(" of {watched}, {percent}%");
            }
            lines.push(line);
        }
        lines
    }

    /// Returns the keys of the alerts that a filter lists, oldest first.
    async fn keys_listed(&self, filter: Value) -> String {
        let filter = spec(filter);
        let paging = Paging::default();
        let page = self.broker.alerts.list(&self.admin, &filter, &paging).await;
        let oldest_first = page.unwrap().items.into_iter().rev();
        oldest_first.map(|alert| alert.key.unwrap()).collect()
    }
}

#[tokio::test]
async fn a_period_lists_the_alerts_that_were_open_at_some_moment_of_it() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.hold("a=9 b=9", "1h").await;
    world.hold("b=9 c=9", "1h").await;
    world.hold("b=9 d=9", "1h").await;

    for (filter, keys) in [
        (json!({"since": "121m"}), "abcd"),
        (json!({"since": "2h"}), "bcd"),
        (json!({"since": "0s"}), "bd"),
        (json!({"until": "2h"}), "ab"),
        (json!({"since": "100m", "until": "80m"}), "bc"),
        (
            json!({"since": "2026-01-05T13:30:00Z", "state": "gone"}),
            "c",
        ),
        (json!({"since": "", "until": ""}), "abcd"),
    ] {
        assert_eq!(world.keys_listed(filter.clone()).await, keys, "{filter}");
    }

    world
        .change_profile(json!({"timezone": "Europe/Rome"}))
        .await;
    let in_rome = world.broker.tokens.authenticate("secret").await.unwrap();
    let in_rome: Caller = in_rome.try_into().unwrap();
    let old = spec(json!({"until": "2026-01-05 14:30"}));
    let request = AckRequest::default();
    let acknowledging = world
        .broker
        .acknowledgements
        .add_to_all(&in_rome, old, None, &request);
    assert_eq!(acknowledging.await.unwrap(), 1);
    assert_eq!(world.keys_listed(json!({"acknowledged": true})).await, "b");
}

#[tokio::test]
async fn alerts_are_clipped_to_the_period_and_the_noisiest_comes_first() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.hold("a=9 b=9", "1h").await;
    world.hold("a=9 b=1", "1h").await;
    world.restart_after("0s").await;
    world.hold("a=9 b=9", "30m").await;
    world.hold("a=9 b=1", "90m").await;

    assert_eq!(
        world.figures(json!({})).await,
        ["b: 2 for 1h 30m of 4h, 62.5%", "a: 1 for 4h of 4h, 0%"]
    );
    assert_eq!(
        world
            .figures(json!({"since": "210m", "until": "105m"}))
            .await,
        [
            "b: 2 for 45m of 1h 45m, 57.142%",
            "a: 1 for 1h 45m of 1h 45m, 0%"
        ]
    );

    let longest = world.summary(json!({"sort": "time", "limit": 1})).await;
    assert_eq!(longest.items.len(), 1);
    assert_eq!(longest.items[0].key.as_deref(), Some("a"));
    assert_eq!(longest.items[0].still_open, 1);
    assert_eq!(
        json!(longest.total),
        json!({"rows": 2, "alerts": 3, "brief": 0})
    );

    // The future has no time open, and none that was clear.
    let beyond = json!({"since": "1h", "until": "2030-01-01"});
    assert_eq!(world.figures(beyond).await, ["a: 1 for 1h of 1h, 0%"]);
}

#[tokio::test]
async fn alerts_that_overlap_count_once_towards_the_time_open() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let very_high = json!({"name": "Very high", "xpath": "//h[@load > 8]"});
    world.subscribe(very_high).await;
    world.hold("a=6 b=1", "1h").await;
    world.hold("a=9 b=1", "1h").await;
    world.hold("a=6 b=6", "1h").await;
    world.hold("a=1 b=6", "1h").await;
    world.hold("a=1 b=1", "4h").await;

    assert_eq!(
        world.figures(json!({})).await,
        ["a: 2 for 3h of 8h, 62.5%", "b: 1 for 2h of 8h, 75%"]
    );
    assert_eq!(
        world.figures(json!({"by": "subscription"})).await,
        [
            "Load: 2 for 4h of 8h, 50%",
            "Very high: 1 for 1h of 8h, 87.5%"
        ]
    );
    assert_eq!(
        world.figures(json!({"by": "scope"})).await,
        [": 3 for 4h of 8h, 50%"]
    );
}

#[tokio::test]
async fn a_match_that_has_not_outlasted_for_is_only_counted_as_brief() {
    let world = World::new(json!({})).await;
    let id = world.subscribe(json!({"for": "10m"})).await;
    world.hold("a=9 b=9", "5m").await;
    world.hold("a=1 b=9", "25m").await;
    world.hold("a=1 b=1", "29m").await;
    // What was brief stays so, whatever `for` is later.
    world.edit(id, json!({"for": "2m"})).await;
    world.hold("a=9 b=1", "1m").await;

    assert_eq!(
        world.figures(json!({})).await,
        ["b: 1 for 30m of 1h, 50%", "a: 0 for 0s of 1h, 100%"]
    );
    let summary = world.summary(json!({})).await;
    assert_eq!(summary.items[1].brief, 2);
    assert_eq!(summary.items[1].still_open, 0);
}

#[tokio::test]
async fn no_availability_is_given_where_no_recovery_was_seen() {
    let world = World::new(json!({})).await;
    let id = world.subscribe(json!({})).await;
    world.hold("a=6 b=6", "1h").await;
    world.hold("a=6 b=1", "1h").await;
    world.edit(id, json!({"xpath": "//h[@load > 7]"})).await;
    world.after("2h").await;

    assert_eq!(
        world.figures(json!({})).await,
        ["a: 1 for 2h", "b: 1 for 1h of 4h, 75%"]
    );
    assert_eq!(world.summary(json!({})).await.items[0].cancelled, 1);
    let before_the_edit = json!({"key": "a", "until": "3h"});
    assert_eq!(
        world.figures(before_the_edit).await,
        ["a: 1 for 1h of 1h, 0%"]
    );

    // A later alert shows that the key is watched again, but not how it was meanwhile.
    world.hold("a=9 b=1", "1h").await;
    world.hold("a=1 b=1", "1h").await;
    assert_eq!(
        world.figures(json!({"key": "a"})).await,
        ["a: 2 for 3h of 4h, 25%"]
    );

    world.unsubscribe(id).await;
    let by_subscription = json!({"by": "subscription"});
    assert_eq!(
        world.figures(by_subscription).await,
        ["(deleted): 3 for 3h"]
    );
}

#[tokio::test]
async fn an_occurrence_takes_no_time_and_is_in_one_of_two_adjoining_periods() {
    let world = World::new(json!({"mode": "stream"})).await;
    world.subscribe(json!({})).await;
    world.hold("a=9", "1h").await;
    world.hold("a=9 b=9", "1h").await;

    assert_eq!(
        world.figures(json!({})).await,
        ["a: 2 for 0s", "b: 1 for 0s"]
    );
    assert_eq!(world.summary(json!({})).await.items[0].occurred, 2);
    assert_eq!(world.summary(json!({"until": "1h"})).await.total.alerts, 1);
    assert_eq!(world.summary(json!({"since": "1h"})).await.total.alerts, 2);
}

#[tokio::test]
async fn a_key_has_a_row_in_each_view_and_scope() {
    let world = World::new(json!({})).await;
    let other = spec(json!({"split": "/c/h", "key": "@n"}));
    world
        .broker
        .views
        .put(&world.admin, "w", other)
        .await
        .unwrap();
    world.subscribe(json!({"view": "*", "scopes": "*th"})).await;

    let credential = world.admin.clone().into();
    for (view, scope) in [("v", "north"), ("v", "south"), ("w", "north")] {
        let publication = Publication {
            view: view.into(),
            scope: Some(scope.into()),
            body: hosts("a=9").into(),
            ..Publication::default()
        };
        let publishing = world.broker.publishing.publish(&credential, publication);
        publishing.await.unwrap();
        world.advance("1h");
    }

    assert_eq!(
        world.figures(json!({})).await,
        [
            "a: 1 for 3h of 3h, 0%",
            "a: 1 for 2h of 3h, 33.333%",
            "a: 1 for 1h of 3h, 66.666%"
        ]
    );
    assert_eq!(world.summary(json!({"by": "scope"})).await.total.rows, 3);
    assert_eq!(
        world.figures(json!({"by": "scope", "view": "w"})).await,
        ["north: 1 for 1h of 3h, 66.666%"]
    );
}

#[tokio::test]
async fn a_summary_covers_only_what_retention_keeps_and_says_so() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({"remind_after": null})).await;
    world.hold("a=9 b=9", "1d").await;
    world.hold("a=1 b=9", "12d").await;
    world.hold("a=1 b=1", "27d").await;

    let summary = world.summary(json!({"since": "60d"})).await;
    assert_eq!(summary.from, time("2026-01-15T12:00:00Z"));
    assert_contains(&summary.warnings[0], "kept for 30d");
    assert_eq!(
        world.figures(json!({"since": "60d"})).await,
        ["b: 1 for 3d of 30d, 90%"]
    );
    assert!(
        world
            .summary(json!({"since": "30d"}))
            .await
            .warnings
            .is_empty()
    );

    let forgotten = world.summary(json!({"until": "35d"})).await;
    assert!(forgotten.items.is_empty());
    assert_contains(&forgotten.warnings[0], "nothing is known of this period");
}

#[tokio::test]
async fn a_quiet_summary_warns_of_a_subscription_that_cannot_see() {
    let world = World::new(json!({"stale_after": "5m"})).await;
    world.subscribe(json!({})).await;
    world.hold("a=1", "8h").await;

    let summary = world.summary(json!({})).await;
    assert!(summary.items.is_empty());
    assert_contains(&summary.warnings[0], "Alerts of \"Load\" may be missing");
    assert_contains(&summary.warnings[0], "no data since 5 Jan 12:00 UTC");
    assert!(
        world
            .summary(json!({"view": "w"}))
            .await
            .warnings
            .is_empty()
    );
}

#[tokio::test]
async fn a_summary_has_only_what_its_caller_may_see() {
    let world = World::new(json!({})).await;
    let (ada, _) = world.add_user("ada").await;
    world.put_team(&["admin", "ada"]).await;
    world.subscribe(json!({})).await;
    world.subscribe(json!({"team": "ops"})).await;
    world.hold("a=9", "1h").await;

    assert_eq!(world.summary(json!({})).await.total.alerts, 2);
    assert_eq!(world.summary_for(&ada, json!({})).await.total.alerts, 1);
    world.put_view(json!({"readers": []})).await;
    assert_eq!(world.summary_for(&ada, json!({})).await.total.rows, 0);
}
