//! SQL views, through gLite's schema servlet and in plain SQL.

use serde_json::json;

use crate::calls::{FALSE, TRUE};
use crate::grid::{Grid, LOAD};

const CREATE: &str = "Schema/createView\
    &createViewStatement=create view Busy as select Level, Site from Load\
    &viewAuthz=WHERE Level > 1::R";

async fn with_private_load() -> Grid {
    let grid = Grid::new().await;
    grid.change_load(json!({"readers": [], "writers": []}))
        .await;
    grid.latest("INSERT INTO Load VALUES ('a', 'A', 1), ('b', 'A', 2), ('c', 'A', 3)")
        .await;
    grid
}

#[tokio::test]
async fn a_view_shows_some_columns_under_rules_of_its_own() {
    let grid = with_private_load().await;
    let ada = grid.user("ada", "publisher").await;
    assert!(grid.call_as(&ada, CREATE).await.contains("no table"));
    assert_eq!(grid.call(CREATE).await, TRUE);
    assert_eq!(grid.call(CREATE).await, FALSE);

    let asked = async |sql: &str| grid.said(&ada, "latest", sql).await;
    assert_eq!(asked("SELECT Level FROM Busy ORDER BY 1").await, "2, 3");
    assert!(
        asked("SELECT Host FROM Busy")
            .await
            .contains("no such column")
    );
    assert!(asked("SELECT Host FROM Load").await.contains("no table"));
    assert!(
        asked("INSERT INTO Busy VALUES (4, 'A')")
            .await
            .contains("is a view")
    );
    assert!(asked("DROP VIEW Busy").await.contains("only its owner"));
    let stream = json!({"sql": "SELECT * FROM Busy", "query": "continuous", "since": "1m"});
    let answer = grid.ask(&ada, stream).await.unwrap();
    assert_eq!(answer.columns, ["Level", "Site", "RgmaTimestamp"]);
    assert_eq!(answer.rows.len(), 2);

    let both = "SELECT count(*) FROM Busy JOIN Load USING (Level)";
    assert_eq!(grid.latest(both).await, "3");
    let definition = grid.cells("Schema/getTableDefinition&tableName=Busy").await;
    assert!(definition.starts_with("Busy Level INTEGER 0 false false Load Busy Site"));
    let rules = grid
        .cells("Schema/getAuthorizationRules&tableName=Busy")
        .await;
    assert_eq!(rules, "WHERE Level &gt; 1::R");
    let open = "Schema/setAuthorizationRules&tableName=Busy&tableAuthz=:RW";
    assert!(grid.call(open).await.contains("only allow reading"));

    let alter = async |change: &str| {
        let request = format!("Schema/alter&tableOrView=VIEW&tableName=Busy&action={change}");
        grid.call(&request).await
    };
    assert_eq!(alter("ADD&name=host").await, TRUE);
    assert_eq!(alter("ADD&name=Host").await, FALSE);
    assert_eq!(asked("SELECT Host FROM Busy ORDER BY 1").await, "b, c");
    assert!(
        grid.latest("ALTER TABLE Load DROP Site")
            .await
            .contains("the view Busy shows")
    );
    assert_eq!(alter("DROP&name=Site").await, TRUE);
    assert!(alter("DROP&name=Level").await.starts_with("<p m="));

    assert_eq!(grid.call("Schema/dropView&viewName=Load").await, FALSE);
    assert_eq!(grid.call("Schema/dropTable&tableName=Busy").await, FALSE);
    assert_eq!(grid.call("Schema/dropView&viewName=Busy").await, TRUE);
    assert_eq!(grid.levels("latest").await, "a 1, b 2, c 3");
}

#[tokio::test]
async fn a_view_in_plain_sql_widens_nothing_and_goes_with_its_table() {
    let grid = with_private_load().await;
    let ada = grid.user("ada", "subscriber").await;
    for select in [
        "* FROM Load",
        "Host FROM Load WHERE Level = 1",
        "Host FROM Load, Load",
    ] {
        let refusal = grid
            .latest(&format!("CREATE VIEW V AS SELECT {select}"))
            .await;
        assert!(refusal.contains("a view is CREATE VIEW"), "{select}");
    }
    assert_eq!(
        grid.latest("CREATE VIEW V AS SELECT Host FROM Load").await,
        ""
    );
    assert_eq!(grid.latest("SELECT count(*) FROM V").await, "3");
    assert!(
        grid.said(&ada, "latest", "SELECT * FROM V")
            .await
            .contains("no table")
    );

    grid.latest("CREATE INDEX i ON Load (Site)").await;
    let load = grid.rgma.table(&grid.admin, "Load").await.unwrap();
    assert_eq!(load.views, ["V"]);
    assert_eq!(load.indexes[0].columns, ["Site"]);

    grid.latest("DROP TABLE Load").await;
    grid.latest(LOAD).await;
    assert!(grid.latest("SELECT * FROM V").await.contains("no table"));
}

#[tokio::test]
async fn a_hidden_column_s_name_selects_no_producer() {
    let grid = Grid::new().await;
    let ada = grid.user("ada", "subscriber").await;
    for (site, row) in [("A", "('a', 'A', 1)"), ("B", "('b', 'B', 1)")] {
        let producer = grid
            .producer(json!({"where": format!("Site = '{site}'")}))
            .await;
        grid.insert(&producer, row).await;
    }
    grid.change_load(json!({"readers": [{"columns": ["Host"]}]}))
        .await;
    let create = "Schema/createView\
        &createViewStatement=create view V as select Host from Load&viewAuthz=::R";
    assert_eq!(grid.call(create).await, TRUE);

    for table in ["V", "Load"] {
        let sql = format!("SELECT Host, 'A' AS Site FROM {table} WHERE Site = 'A'");
        let stream = json!({"sql": sql, "query": "continuous", "since": "1m"});
        assert_eq!(
            grid.ask(&ada, stream).await.unwrap().rows.len(),
            2,
            "{table}"
        );
    }
}

#[tokio::test]
async fn an_open_view_closes_with_its_table() {
    let grid = Grid::new().await;
    let ada = grid.user("ada", "subscriber").await;
    let count = "SELECT count(*) FROM V";
    grid.latest("CREATE VIEW V AS SELECT Host FROM Load").await;
    assert_eq!(grid.said(&ada, "latest", count).await, "0");

    grid.change_load(json!({"readers": []})).await;
    assert!(grid.said(&ada, "latest", count).await.contains("no table"));
}
