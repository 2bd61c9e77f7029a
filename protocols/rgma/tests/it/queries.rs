//! What a query can do, and what it cannot.

use serde_json::json;

use crate::grid::{Grid, text};

/// 5.3.2, 5.3.4
#[tokio::test]
async fn any_select_sees_the_newest_row_of_each_key_whoever_has_it() {
    let grid = Grid::new().await;
    let first = grid.producer(json!({})).await;
    let second = grid.producer(json!({})).await;
    grid.insert(&first, "('a', 'A', 9), ('b', 'A', 2), ('c', 'B', 5)")
        .await;
    grid.after("1m").await;
    grid.insert(&second, "('a', 'A', 1)").await;
    for (sql, rows) in [
        ("SELECT Host FROM Load WHERE Level > 4", "c"),
        (
            "SELECT Site, sum(Level) FROM load GROUP BY Site HAVING count(*) > 1",
            "A 3",
        ),
        (
            "SELECT x.Host, y.Host FROM Load x JOIN Load y \
             ON x.Site = y.Site AND x.Level < y.Level",
            "a b",
        ),
        (
            "WITH top AS (SELECT max(Level) AS m FROM Load) \
             SELECT Host FROM Load, top WHERE Level = m",
            "c",
        ),
        (
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) \
             SELECT count(*) FROM n",
            "5",
        ),
        (
            "SELECT Host, rank() OVER (ORDER BY Level) FROM Load ORDER BY 2 DESC LIMIT 1; -- last",
            "c 3",
        ),
        (
            "SELECT trim('xaxy', 'yx'), instr('éab', 'b'), \
             replace(1212, 1, 'x'), rtrim(NULL, 'a')",
            "a 3 x2x2 NULL",
        ),
        (
            "SELECT length(ltrim(printf('%.*c', 900000, 'a'), \
             printf('%.*c', 900000, 'b') || 'a'))",
            "0",
        ),
        (
            "SELECT Level FROM Load WHERE Level = '5' AND 'a''''b' = 'a' || '''''b'",
            "5",
        ),
    ] {
        assert_eq!(grid.latest(sql).await, rows, "{sql}");
    }

    let recent = json!({"sql": "SELECT Level FROM Load", "query": "history", "since": "30s"});
    let answer = grid.ask(&grid.admin, recent).await.unwrap();
    assert_eq!(text(&answer), "1");

    grid.latest("CREATE TABLE Summary (Site TEXT PRIMARY KEY, Mean REAL)")
        .await;
    grid.latest("INSERT INTO Summary SELECT Site, avg(Level) FROM Load GROUP BY Site")
        .await;
    assert_eq!(
        grid.latest("SELECT Site, Mean FROM Summary").await,
        "A 1.5, B 5.0"
    );
}

#[tokio::test]
async fn sql_reaches_only_monitoring_tables_and_is_bounded() {
    let grid = Grid::new().await;
    grid.latest("INSERT INTO Load VALUES ('a', 'A', 1)").await;
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
    for (sql, cause) in [
        ("SELECT * FROM tokens", "there is no table \"tokens\""),
        ("SELECT * FROM sqlite_master", "there is no table"),
        (
            "SELECT (WITH sqlite_master AS (SELECT 1) SELECT 1), name FROM sqlite_master, Load",
            "prohibited",
        ),
        (
            "SELECT (WITH pragma_database_list AS (SELECT 1) SELECT 1), \
             file FROM pragma_database_list, Load",
            "prohibited",
        ),
        (
            "SELECT * FROM temp.Load",
            "the only virtual database is default",
        ),
        ("SELECT load_extension('x')", "not authorized"),
        ("ATTACH 'x' AS y", "only SELECT"),
        ("PRAGMA table_list", "only SELECT"),
        ("DELETE FROM Load", "only SELECT"),
        ("SELECT 1; DROP TABLE Load", "one statement at a time"),
        ("SELECT \"Colour\" FROM Load", "no such column"),
        ("SELECT zeroblob(2000000000)", "too big"),
        (
            &format!("{endless} SELECT max(i) FROM n"),
            "ran for longer than 2s (rgma.timeout)",
        ),
        (
            &format!("{endless} SELECT i FROM n"),
            "more than 30000 rows (rgma.max_rows)",
        ),
    ] {
        let said = grid.latest(sql).await;
        assert!(
            said.starts_with("refused: ") && said.contains(cause),
            "{sql}: {said}"
        );
    }
    for sql in [
        "SELECT max(Level) FROM Load",
        "SELECT 1 FROM Load a, Load b",
        "SELECT Host FROM Load ORDER BY 1",
    ] {
        let said = grid.said(&grid.admin, "continuous", sql).await;
        assert!(said.contains("each row of one table alone"), "{sql}");
    }
}

#[tokio::test]
async fn a_table_that_is_dropped_and_made_again_is_empty() {
    let grid = Grid::new().await;
    grid.latest("INSERT INTO Load VALUES ('a', 'A', 1)").await;
    assert_eq!(grid.levels("latest").await, "a 1");
    grid.latest("DROP TABLE Load").await;
    grid.latest("CREATE TABLE Load (Host TEXT, Level REAL)")
        .await;
    grid.after("1m").await;
    grid.latest("INSERT INTO Load VALUES ('b', 1), ('c', -2)")
        .await;
    assert_eq!(grid.levels("history").await, "b 1.0, c -2.0");
    assert_eq!(grid.stored_batches().await, 1);

    let keyless = grid
        .ask(&grid.admin, json!({"sql": "SELECT Host FROM Load"}))
        .await
        .unwrap();
    assert_eq!(text(&keyless), "c");
    assert!(keyless.warnings[0].contains("no primary key"));
}

#[tokio::test]
async fn a_row_on_which_a_stream_fails_is_left_out_and_counted() {
    let grid = Grid::new().await;
    let sql = "SELECT json_extract(Site, '$[0]') FROM Load";
    let start = grid.stream(sql, None).await;
    grid.latest("INSERT INTO Load (Host, Site) VALUES ('a', '[1]'), ('b', 'oops'), ('c', '[3]')")
        .await;
    let answer = grid.stream(sql, Some(&start)).await;
    assert_eq!(text(&answer), "1, 3");
    assert_eq!(answer.missed, 1);
}

#[tokio::test]
async fn a_row_that_was_replaced_stays_so_when_the_newer_one_expires() {
    let grid = Grid::new().await;
    let long = grid.producer(json!({})).await;
    let short = grid.producer(json!({"keep_history": "1m"})).await;
    grid.insert(&long, "('a', 'A', 1)").await;
    assert_eq!(grid.levels("latest").await, "a 1");
    grid.after("1s").await;
    grid.insert(&short, "('a', 'A', 2)").await;
    grid.after("1h").await;
    assert_eq!(grid.levels("latest").await, "");
}
