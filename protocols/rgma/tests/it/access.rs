//! Who may see, publish and read.

use serde_json::json;

use crate::grid::{Grid, text};

const ALL: &str = "SELECT Host, Level FROM Load ORDER BY 1";

/// 5.7.1
#[tokio::test]
async fn a_hidden_producer_and_its_rows_do_not_exist_for_others() {
    let grid = Grid::new().await;
    let ada = grid.user("ada", "subscriber").await;
    let bob = grid.user("bob", "subscriber").await;
    let open = grid.producer(json!({})).await;
    let hidden = grid.producer(json!({"visible_to": ["ada"]})).await;
    grid.producer(json!({"kind": "archiver"})).await;

    grid.insert(&open, "('a', 'A', 1)").await;
    grid.after("1s").await;
    grid.insert(&hidden, "('a', 'A', 2), ('s', 'A', 7)").await;
    grid.after("1s").await;
    assert_eq!(grid.said(&ada, "latest", ALL).await, "a 2, s 7");

    // An error on a hidden row would give it away.
    let probe = "SELECT Level FROM Load WHERE Host = 's' AND abs(-9223372036854775801 - Level)";
    assert!(grid.said(&ada, "latest", probe).await.contains("overflow"));
    for query in ["latest", "history"] {
        assert_eq!(grid.said(&bob, query, ALL).await, "a 1");
        assert_eq!(grid.said(&bob, query, probe).await, "");
    }
    assert!(grid.rgma.producer(&ada, &hidden).await.is_ok());
    assert!(grid.rgma.producer(&bob, &hidden).await.is_err());
    assert_eq!(grid.producers_seen_by(&bob).await.len(), 2);

    // Hiding a producer hides the archiver's copies of its rows too.
    grid.change_producer(&open, json!({"visible_to": []})).await;
    assert_eq!(grid.said(&bob, "history", ALL).await, "");
    grid.change_producer(&open, json!({"visible_to": null}))
        .await;

    // A new user does not inherit what an earlier one of that name could see.
    grid.broker
        .users
        .delete(&grid.admin, ada.id())
        .await
        .unwrap();
    let new_ada = grid.user("ada", "subscriber").await;
    assert_eq!(grid.said(&new_ada, "latest", ALL).await, "a 1");
}

/// 5.7.2
#[tokio::test]
async fn a_reader_gets_some_columns_of_some_rows() {
    let grid = Grid::new().await;
    let ada = grid.user("ada", "publisher").await;
    let bob = grid.user("bob", "subscriber").await;
    let eve = grid.user("eve", "subscriber").await;
    let readers = json!([
        {"to": ["ada", "bob"], "where": "Level < 5", "columns": ["Host"]},
        {"to": ["ada"], "where": "Site = CURRENT_USER", "columns": ["Host", "Level"]},
    ]);
    grid.change_load(json!({"readers": readers})).await;
    grid.latest("INSERT INTO Load VALUES ('a', 'ada', 9), ('b', 'bob', 1), ('c', 'bob', 8)")
        .await;

    let by_hidden_cell = "SELECT Host FROM Load WHERE Level = 1";
    assert_eq!(grid.said(&ada, "latest", ALL).await, "a 9, b NULL");
    assert_eq!(grid.said(&ada, "history", by_hidden_cell).await, "");
    assert_eq!(
        grid.said(&bob, "latest", "SELECT * FROM Load").await,
        "b 2026-01-05 12:00:00"
    );
    assert_eq!(
        grid.said(&bob, "latest", ALL).await,
        "refused: no such column: Level"
    );
    assert_eq!(
        grid.said(&eve, "latest", ALL).await,
        "refused: there is no table \"Load\""
    );

    let sql = "SELECT Host, Level FROM Load";
    let request = json!({"sql": sql, "query": "continuous", "since": "1m"});
    let stream = grid.ask(&ada, request).await.unwrap();
    assert_eq!(text(&stream), "a 9, b NULL");

    let archiver = grid.producer_of(&ada, json!({"kind": "archiver"})).await;
    let refusal = archiver.unwrap_err().to_string();
    assert!(refusal.contains("read all of Load"));

    // A producer can have readers of its own.
    grid.change_load(json!({"readers": null})).await;
    let readers = json!(["ada", {"to": ["bob"], "where": "Level > 1", "columns": ["Host"]}]);
    let narrow = grid.producer(json!({"readers": readers})).await;
    grid.insert(&narrow, "('x', 'X', 1), ('y', 'X', 2)").await;
    let sql = "SELECT Host, Level FROM Load WHERE Host > 'b' ORDER BY 1";
    assert_eq!(grid.said(&ada, "latest", sql).await, "c 8, x 1, y 2");
    assert_eq!(grid.said(&bob, "latest", sql).await, "c 8, y NULL");
    assert_eq!(grid.said(&eve, "latest", sql).await, "c 8");
}

/// 5.7.3
#[tokio::test]
async fn only_writers_publish_and_only_through_their_own_producers() {
    let grid = Grid::new().await;
    let ada = grid.user("ada", "publisher").await;
    let bob = grid.user("bob", "subscriber").await;
    let insert = "INSERT INTO Load VALUES ('a', 'A', 1)";
    let refused = "refused: you are not among the writers of the table Load";
    assert_eq!(grid.said(&ada, "latest", insert).await, "");
    assert_eq!(grid.said(&bob, "latest", insert).await, refused);

    let creating = grid.said(&bob, "latest", "CREATE TABLE T (a INT)").await;
    assert!(creating.contains("only a publisher"));
    let dropping = grid.said(&ada, "latest", "DROP TABLE Load").await;
    assert!(dropping.contains("only its owner"));

    let adas_producer = grid.producer_of(&ada, json!({})).await.unwrap();
    grid.change_load(json!({"writers": ["bob"]})).await;
    assert_eq!(grid.said(&ada, "latest", insert).await, refused);
    assert_eq!(grid.said(&bob, "latest", insert).await, "");
    for user in [&ada, &bob] {
        let request = json!({"sql": insert, "producer": adas_producer});
        assert!(grid.ask(user, request).await.is_err());
    }
    assert!(
        grid.rgma
            .delete_producer(&bob, &adas_producer)
            .await
            .is_err()
    );
}
