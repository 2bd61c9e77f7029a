//! Who may see, publish and read.

use serde_json::json;
use xsieve_testkit::spec;

use crate::grid::Grid;

const ALL: &str = "SELECT Host, Level FROM Load ORDER BY 1";

/// 5.7.1
#[tokio::test]
async fn a_hidden_producer_and_its_rows_do_not_exist_for_others() {
    let grid = Grid::new().await;
    let (ada, bob) = (
        grid.user("ada", "subscriber").await,
        grid.user("bob", "subscriber").await,
    );
    let (open, hidden) = (
        grid.producer(json!({})).await,
        grid.producer(json!({"visible_to": ["ada"]})).await,
    );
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
        assert_eq!(
            (
                grid.said(&bob, query, ALL).await,
                grid.said(&bob, query, probe).await
            ),
            ("a 1".into(), "".into())
        );
    }
    assert!(
        grid.rgma.producer(&bob, &hidden).await.is_err()
            && grid.rgma.producer(&ada, &hidden).await.is_ok()
    );
    assert_eq!(
        grid.rgma
            .producers(&bob, &Default::default(), &Default::default())
            .await
            .unwrap()
            .items
            .len(),
        2
    );
    grid.rgma
        .change_producer(&grid.admin, &open, spec(json!({"visible_to": []})))
        .await
        .unwrap();
    assert_eq!(grid.said(&bob, "history", ALL).await, "");
    grid.rgma
        .change_producer(&grid.admin, &open, spec(json!({"visible_to": null})))
        .await
        .unwrap();
    grid.broker
        .delete_user(&grid.admin, ada.id())
        .await
        .unwrap();
    assert_eq!(
        grid.said(&grid.user("ada", "subscriber").await, "latest", ALL)
            .await,
        "a 1"
    );
}

/// 5.7.2
#[tokio::test]
async fn a_reader_gets_some_columns_of_some_rows() {
    let grid = Grid::new().await;
    let (ada, bob, eve) = (
        grid.user("ada", "publisher").await,
        grid.user("bob", "subscriber").await,
        grid.user("eve", "subscriber").await,
    );
    let readers = json!([
        {"to": ["ada", "bob"], "where": "Level < 5", "columns": ["Host"]},
        {"to": ["ada"], "where": "Site = CURRENT_USER", "columns": ["Host", "Level"]},
    ]);
    grid.rgma
        .change_table(&grid.admin, "Load", spec(json!({"readers": readers})))
        .await
        .unwrap();
    grid.latest("INSERT INTO Load VALUES ('a', 'ada', 9), ('b', 'bob', 1), ('c', 'bob', 8)")
        .await;
    assert_eq!(grid.said(&ada, "latest", ALL).await, "a 9, b NULL");
    assert_eq!(
        grid.said(&ada, "history", "SELECT Host FROM Load WHERE Level = 1")
            .await,
        ""
    );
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
    let stream = grid
        .ask(
            &ada,
            json!({"sql": "SELECT Host, Level FROM Load", "query": "continuous", "since": "1m"}),
        )
        .await;
    assert_eq!(crate::grid::text(&stream.unwrap()), "a 9, b NULL");
    assert!(
        grid.producer_of(&ada, json!({"kind": "archiver"}))
            .await
            .unwrap_err()
            .to_string()
            .contains("read all of Load")
    );

    grid.rgma
        .change_table(&grid.admin, "Load", spec(json!({"readers": null})))
        .await
        .unwrap();
    let narrow = grid
        .producer(
            json!({"readers": ["ada", {"to": ["bob"], "where": "Level > 1", "columns": ["Host"]}]}),
        )
        .await;
    grid.insert(&narrow, "('x', 'X', 1), ('y', 'X', 2)").await;
    for (user, rows) in [
        (&ada, "c 8, x 1, y 2"),
        (&bob, "c 8, y NULL"),
        (&eve, "c 8"),
    ] {
        assert_eq!(
            grid.said(
                user,
                "latest",
                "SELECT Host, Level FROM Load WHERE Host > 'b' ORDER BY 1"
            )
            .await,
            rows
        );
    }
}

/// 5.7.3
#[tokio::test]
async fn only_writers_publish_and_only_through_their_own_producers() {
    let grid = Grid::new().await;
    let (ada, bob) = (
        grid.user("ada", "publisher").await,
        grid.user("bob", "subscriber").await,
    );
    let insert = "INSERT INTO Load VALUES ('a', 'A', 1)";
    let refused = "refused: you are not among the writers of the table Load";
    assert_eq!(
        (
            grid.said(&ada, "latest", insert).await,
            grid.said(&bob, "latest", insert).await
        ),
        ("".into(), refused.into())
    );
    assert!(
        grid.said(&bob, "latest", "CREATE TABLE T (a INT)")
            .await
            .contains("only a publisher")
    );
    assert!(
        grid.said(&ada, "latest", "DROP TABLE Load")
            .await
            .contains("only its owner")
    );
    let adas = grid.producer_of(&ada, json!({})).await.unwrap();
    grid.rgma
        .change_table(&grid.admin, "Load", spec(json!({"writers": ["bob"]})))
        .await
        .unwrap();
    assert_eq!(
        (
            grid.said(&ada, "latest", insert).await,
            grid.said(&bob, "latest", insert).await
        ),
        (refused.into(), "".into())
    );
    for user in [&ada, &bob] {
        assert!(
            grid.ask(user, json!({"sql": insert, "producer": adas}))
                .await
                .is_err()
        );
    }
    assert!(grid.rgma.delete_producer(&bob, &adas).await.is_err());
}
