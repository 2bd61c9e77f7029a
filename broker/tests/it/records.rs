//! Searching, sorting and paging a view's current records.

use serde_json::{Value, json};
use xsieve_broker::{Paging, RecordList, RecordQuery};
use xsieve_testkit::{assert_contains, spec};

use crate::data::hosts;
use crate::world::World;

async fn list(world: &World, query: &RecordQuery, paging: &Paging) -> RecordList {
    let records = &world.broker.records;
    records
        .list(&world.admin, "v", query, paging)
        .await
        .unwrap()
}

/// Goes through all pages, two records at a time, and writes each as `scope/key`.
async fn found(world: &World, query: Value, search: &str) -> String {
    let query = spec(query);
    let mut paging = Paging::first(2);
    paging.search = Some(search.into());
    let mut names = Vec::new();
    loop {
        let page = list(world, &query, &paging).await;
        for record in page.items {
            names.push(format!("{}/{}", record.scope, record.key.unwrap()));
        }
        paging.cursor = page.next;
        if paging.cursor.is_none() {
            assert_eq!(page.total, names.len() as u64);
            return names.join(" ");
        }
    }
}

async fn two_sites(mode: &str) -> World {
    let world = World::new(json!({"mode": mode})).await;
    world.send_to("s", &hosts("c=10 a=9 e=")).await.unwrap();
    world
        .send_to("n", &hosts("b=N/A a=9.5 d=-1"))
        .await
        .unwrap();
    world
}

#[tokio::test]
async fn numbers_sort_as_numbers_and_come_before_text_and_blanks() {
    for mode in ["snapshot", "update"] {
        let world = two_sites(mode).await;
        for (query, expected) in [
            (json!({}), "n/a n/b n/d s/a s/c s/e"),
            (json!({"sort": "load"}), "n/d s/a n/a s/c n/b s/e"),
            (
                json!({"sort": "@load", "descending": true}),
                "s/c n/a s/a n/d n/b s/e",
            ),
        ] {
            assert_eq!(found(&world, query, "").await, expected, "{mode}");
        }
    }
}

#[tokio::test]
async fn records_are_found_by_scope_key_and_words() {
    for mode in ["snapshot", "update"] {
        let world = two_sites(mode).await;
        for (query, search, expected) in [
            (json!({"scope": "s"}), "", "s/a s/c s/e"),
            (json!({"key": "a"}), "", "n/a s/a"),
            (json!({}), "n/a", "n/b"),
            (json!({}), "9 .5", "n/a"),
            (json!({}), "%", ""),
        ] {
            assert_eq!(found(&world, query, search).await, expected, "{mode}");
        }
    }
}

#[tokio::test]
async fn a_list_follows_publications_and_edits() {
    for mode in ["snapshot", "update"] {
        let world = two_sites(mode).await;
        assert_eq!(found(&world, json!({}), "77").await, "");
        world.send_to("s", &hosts("a=77")).await.unwrap();
        assert_eq!(found(&world, json!({}), "77").await, "s/a", "{mode}");

        let view = json!({"mode": mode, "fields": {"twice": "2 * @load"}});
        world.put_view(view).await;
        assert_eq!(found(&world, json!({}), "154").await, "s/a", "{mode}");
    }
}

#[tokio::test]
async fn a_cursor_holds_while_records_come_and_go() {
    let world = World::new(json!({})).await;
    world.send(&hosts("a=1 b=1 c=1 d=1")).await;
    let query = RecordQuery::default();
    let mut paging = Paging::first(2);
    paging.cursor = list(&world, &query, &paging).await.next;

    world.send(&hosts("c=1 d=1")).await;
    let second = list(&world, &query, &paging).await;
    assert_eq!(second.items[0].key.as_deref(), Some("c"));
}

#[tokio::test]
async fn a_field_that_no_record_has_is_named() {
    let world = two_sites("snapshot").await;
    let query = RecordQuery {
        fields: vec!["load".into(), "lod".into()],
        ..RecordQuery::default()
    };
    let page = list(&world, &query, &Paging::first(1)).await;
    assert_eq!(page.items[0].values.len(), 1);
    assert_eq!(page.warnings, ["no record has a field \"lod\""]);
}

#[tokio::test]
async fn a_stream_lists_its_latest_records_first() {
    let world = World::new(json!({"mode": "stream"})).await;
    for loads in ["a=1 a=2", "b=1"] {
        world.advance("1s");
        world.send(&hosts(loads)).await;
    }
    assert_eq!(found(&world, json!({}), "").await, "/b /a /a");
    let page = list(&world, &RecordQuery::default(), &Paging::first(1)).await;
    assert_contains(&page.warnings[0], "its last 2 publications");
}

#[tokio::test]
async fn long_names_are_not_multiplied_without_bound() {
    let world = World::new(json!({})).await;
    let leaves = String::from_iter((0..1400).map(|number| format!("<a{number}/>")));
    let padding = "x".repeat(900);
    let record = |number| format!("<h n='{number}'><p n='{number}{padding}'>{leaves}</p></h>");
    world
        .send(&format!(
            "<c>{}</c>",
            String::from_iter((0..10).map(record))
        ))
        .await;

    let page = list(&world, &RecordQuery::default(), &Paging::first(10)).await;
    assert_contains(&page.warnings[0], "too many different fields");
    assert!(page.items.len() < 10 && page.next.is_some());
}
