//! Producers, their rows, and how long both last.

use serde_json::json;

use crate::grid::{Grid, text};

const LEVELS: &str = "SELECT Level FROM Load";

/// 5.2.1, 5.1.2
#[tokio::test]
async fn a_producer_can_bring_a_new_table_and_every_row_has_a_time() {
    let grid = Grid::new().await;
    let id = grid
        .producer(json!({"table": "CREATE TABLE default.Note (N INT PRIMARY KEY, T TEXT)"}))
        .await;
    let rows = json!([
        {"n": 1, "T": "it's"},
        {"N": "2", "RgmaTimestamp": "2026-01-05T12:30:00.5+01:00"},
    ]);
    assert_eq!(grid.insert_objects(&id, rows).await, 2);

    assert_eq!(
        grid.latest("SELECT * FROM default.Note").await,
        "1 it's 2026-01-05 12:00:00, 2 NULL 2026-01-05 11:30:00.5"
    );
    assert_eq!(
        grid.latest("SELECT DISTINCT RgmaOriginalServer, RgmaOriginalClient FROM Note")
            .await,
        "here admin"
    );
    assert!(
        grid.latest("CREATE TABLE note (N INT)")
            .await
            .ends_with("there already is a table Note, with other columns")
    );
}

/// 5.2.2, 5.2.3, 5.2.4
#[tokio::test]
async fn a_row_that_breaks_the_table_or_the_predicate_is_refused_with_its_batch() {
    let grid = Grid::new().await;
    let id = grid
        .producer(json!({"where": "WHERE Site = 'RAL' AND (Host LIKE 'w%' OR Level % 2 = 0)"}))
        .await;
    for (insert, cause) in [
        (
            "VALUES ('w1', 'RAL', 1), ('x', 'RAL', 1)",
            "row 2 of Load: it is outside the producer's predicate",
        ),
        ("VALUES ('w1', NULL, 1)", "outside the producer's predicate"),
        (
            "VALUES ('w1', 'RAL', 'high')",
            "Level is INTEGER, which \"high\" is not",
        ),
        ("VALUES ('w1', 'RAL', 1.5)", "Level is INTEGER"),
        (
            "VALUES ('w12345678', 'RAL', 1)",
            "Host takes 8 characters, not 9",
        ),
        ("(Level) VALUES (2)", "Host cannot be NULL"),
        (
            "(Host, Colour) VALUES ('w', 1)",
            "Load has no column \"Colour\"; it has Host, Site, Level",
        ),
        ("VALUES ('w1', 'RAL')", "it has 2 values for 3 columns"),
        (
            "(Host, RgmaLRT) VALUES ('w', 1)",
            "RgmaLRT is set by the server",
        ),
        (
            "(Host, RgmaTimestamp) VALUES ('w', '2027-01-01 00:00:00')",
            "ahead of the server's clock",
        ),
        (
            "VALUES ('w1', 'RAL', 1 + 1)",
            "expected a comma or ), found + at Line: 1, Column: 41",
        ),
    ] {
        let request = json!({"sql": format!("INSERT INTO Load {insert}"), "producer": id});
        let refusal = grid
            .ask(&grid.admin, request)
            .await
            .unwrap_err()
            .to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }

    // The predicate fills in the site.
    grid.insert_objects(&id, json!([{"Host": "x", "Level": 2}]))
        .await;
    assert_eq!(
        grid.said(&grid.admin, "history", "SELECT Host, Site FROM Load")
            .await,
        "x RAL"
    );
    for predicate in [
        "Colour = 1",
        "1) OR (1",
        "Host IN (SELECT 1)",
        "1 /*",
        "Host = ?",
        "Host IN sqlite_master",
    ] {
        let made = grid
            .producer_of(&grid.admin, json!({"where": predicate}))
            .await;
        assert!(made.is_err(), "{predicate}");
    }
}

/// 5.2.5, 5.3.3
#[tokio::test]
async fn a_slow_consumer_of_a_circular_buffer_is_told_what_it_missed() {
    let grid = Grid::new().await;
    let id = grid
        .producer(json!({"kind": "circular", "buffer": 3, "where": "Site = 'A'"}))
        .await;
    let elsewhere = "SELECT Level FROM Load WHERE Site = 'B'";
    let start = grid.stream(LEVELS, None).await;
    let other = grid.stream(elsewhere, None).await;
    grid.insert(&id, "('a', 'A', 1), ('a', 'A', 2)").await;
    let quick = grid.stream(LEVELS, Some(&start)).await;
    grid.insert(&id, "('a', 'A', 3), ('a', 'A', 4), ('a', 'A', 5)")
        .await;

    let quick = grid.stream(LEVELS, Some(&quick)).await;
    assert_eq!(text(&quick), "3, 4, 5");
    assert_eq!(quick.missed, 0);

    let slow = grid.stream(LEVELS, Some(&start)).await;
    assert_eq!(text(&slow), "3, 4, 5");
    assert_eq!(slow.missed, 2);

    assert_eq!(grid.stream(elsewhere, Some(&other)).await.missed, 0);
    assert_eq!(grid.levels("history").await, "a 3, a 4, a 5");
}

/// 5.2.6
#[tokio::test]
async fn a_database_producer_loses_rows_only_to_its_retention() {
    let mut grid = Grid::new().await;
    let id = grid
        .producer(json!({"keep_history": "1h", "keep_latest": "1d"}))
        .await;
    for values in [
        "('a', 'A', 1), ('b', 'A', 2)",
        "('a', 'A', 3)",
        "('a', 'A', 4)",
    ] {
        grid.insert(&id, values).await;
    }
    grid.after("59m").await;
    grid.restart().await;
    assert_eq!(grid.levels("history").await, "a 1, a 3, a 4, b 2");
    grid.after("5m").await;
    assert_eq!(grid.stored_batches().await, 2);
    grid.restart().await;
    assert_eq!(grid.levels("history").await, "");
    assert_eq!(grid.levels("latest").await, "a 4, b 2");

    grid.after("23h").await;
    assert_eq!(grid.levels("latest").await, "");
    assert_eq!(grid.stored_batches().await, 0);
}

/// 5.3.1, 5.5.4
#[tokio::test]
async fn a_registration_is_soft_state() {
    let grid = Grid::new().await;
    let id = grid
        .producer(json!({"where": "Site = 'A'", "ttl": "10m", "keep_history": "1h"}))
        .await;
    let state = async || {
        let mut states = String::new();
        for producer in grid.producers_seen_by(&grid.admin).await {
            states += &format!("{} {}", producer.state, producer.predicate.unwrap());
        }
        states
    };
    let made = json!(grid.rgma.producer(&grid.admin, &id).await.unwrap());
    assert_eq!(made["valid_from"], "2026-01-05T12:00:00Z");
    assert_eq!(made["valid_to"], "2026-01-05T12:10:00Z");
    assert_eq!(made["keep_to"], "2026-01-05T13:10:00Z");

    grid.after("11m").await;
    assert_eq!(state().await, "silent Site = 'A'");
    grid.insert(&id, "('a', 'A', 1)").await;
    assert_eq!(state().await, "active Site = 'A'");
    grid.after("69m").await;
    assert_eq!(state().await, "silent Site = 'A'");
    grid.after("1m").await;
    assert_eq!(state().await, "");
}

/// 5.1.1
#[tokio::test]
async fn archived_and_fresh_rows_are_one_table_with_no_row_twice() {
    let mut grid = Grid::new().await;
    let id = grid
        .producer(json!({"keep_history": "10m", "keep_latest": "1d"}))
        .await;
    grid.insert(&id, "('a', 'A', 1), ('b', 'B', 2)").await;
    for _ in 0..2 {
        grid.producer(json!({"kind": "archiver", "where": "Site = 'A'"}))
            .await;
    }
    grid.after("5m").await;
    grid.insert(&id, "('a', 'A', 3)").await;
    grid.restart().await;
    grid.after("6m").await;
    grid.insert(&id, "('a', 'A', 4)").await;
    assert_eq!(grid.levels("history").await, "a 1, a 3, a 4");
    assert_eq!(grid.levels("latest").await, "a 4, b 2");

    grid.after("0s").await;
    grid.rgma.delete_producer(&grid.admin, &id).await.unwrap();
    grid.after("1h").await;
    assert_eq!(grid.levels("history").await, "a 1, a 3, a 4");
    assert_eq!(grid.levels("latest").await, "a 4");
}

/// 5.1.3
#[tokio::test(flavor = "multi_thread")]
async fn a_stream_gives_each_row_of_many_producers_once_and_in_their_order() {
    let grid = Grid::new().await;
    let sql = "SELECT Host, Level FROM Load";
    let mut answer = grid.stream(sql, None).await;
    let produce = async |number: usize| {
        let id = grid.producer(json!({})).await;
        for batch in 0..4 {
            let rows: Vec<_> = (0..100)
                .map(|row| json!({"Host": number, "Level": 100 * batch + row}))
                .collect();
            grid.insert_objects(&id, rows.into()).await;
        }
    };
    let consume = async {
        let mut next = [0; 30];
        while next != [400; 30] {
            let cursor = &answer.cursor;
            let request =
                json!({"sql": sql, "query": "continuous", "cursor": cursor, "wait": "30s"});
            answer = grid.ask(&grid.admin, request).await.unwrap();
            assert_eq!(answer.missed, 0);
            assert!(!answer.rows.is_empty());

            for row in &answer.rows {
                let producer: usize = row[0].as_str().unwrap().parse().unwrap();
                assert_eq!(row[1], next[producer]);
                next[producer] += 1;
            }
        }
    };
    tokio::join!(
        futures_util::future::join_all((0..30).map(produce)),
        consume
    );
    assert_eq!(
        grid.latest("SELECT count(*), min(Level) FROM Load").await,
        "30 399"
    );
}

#[tokio::test]
async fn a_name_in_use_keeps_its_predicate_even_before_its_first_row() {
    let grid = Grid::new().await;
    let north = json!({"name": "p", "where": "Site = 'N'"});
    let id = grid.producer(north.clone()).await;

    let south = json!({"name": "p", "where": "Site = 'S'"});
    let refusal = grid.producer_of(&grid.admin, south).await.unwrap_err();
    assert!(refusal.to_string().contains("Site = 'N'"), "{refusal}");
    assert_eq!(grid.producer(north).await, id);
}
