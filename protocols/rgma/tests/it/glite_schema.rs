//! gLite's schema servlet, with the XML that its clients read.

use serde_json::json;

use crate::calls::{FALSE, TRUE};
use crate::grid::Grid;

#[tokio::test]
async fn glite_schema_and_its_rules() {
    let grid = Grid::new().await;
    let ada = grid.user("ada", "publisher").await;
    let create = "Schema/createTable&vdbName=default\
        &createTableStatement=create table T (a integer primary key, b varchar(9))\
        &tableAuthz=WHERE b = 'x:y'::R";
    assert_eq!(grid.call(create).await, TRUE);
    assert_eq!(grid.call(create).await, FALSE);
    grid.latest("INSERT INTO T VALUES (1, 'x:y'), (2, 'z')")
        .await;

    let insert = "INSERT INTO T VALUES (3, 'z')";
    assert_eq!(grid.said(&ada, "latest", "SELECT a FROM T").await, "1");
    assert!(grid.said(&ada, "latest", insert).await.contains("writers"));

    let set_rule = async |rule: &str| {
        let request = format!("Schema/setAuthorizationRules&tableName=T&tableAuthz={rule}");
        grid.call(&request).await
    };
    assert_eq!(set_rule("::RW").await, TRUE);
    assert_eq!(set_rule("::RW").await, FALSE);
    assert_eq!(grid.said(&ada, "latest", insert).await, "");
    let refusal = set_rule(":[VO] = 'x':R").await;
    assert!(refusal.starts_with("<p m=\"the rule") && refusal.contains("VOMS"));

    let columns = grid.cells("Schema/getTableDefinition&tableName=T").await;
    let first_columns = "T a INTEGER 0 true true T b VARCHAR 9 false false T RgmaTimestamp";
    assert!(columns.starts_with(first_columns));
    assert_eq!(grid.cells("Schema/getAllTables").await, "Load T");
    assert_eq!(grid.call("Schema/dropTable&tableName=T").await, TRUE);
    assert_eq!(grid.call("Schema/dropTable&tableName=T").await, FALSE);

    let on_demand = "OnDemandProducer/createOnDemandProducer&hostName=nowhere.invalid&port=1";
    assert!(grid.call(on_demand).await.contains("must first configure"));
}

impl Grid {
    async fn alter_load(&self, change: &str) -> String {
        let request = format!("Schema/alter&tableOrView=TABLE&tableName=Load&action={change}");
        self.call(&request).await
    }
}

#[tokio::test]
async fn stored_rows_outlive_every_change_of_the_columns() {
    let mut grid = Grid::new().await;
    let archiver = grid.producer(json!({"kind": "archiver"})).await;
    let producer = grid.producer(json!({})).await;
    let all = "SELECT Host, Level, Note FROM Load ORDER BY Host";
    let start = grid.stream("SELECT Host FROM Load", None).await;
    grid.insert(&producer, "('a', 'A', 1)").await;
    assert_eq!(grid.levels("latest").await, "a 1");

    assert_eq!(grid.alter_load("ADD&name=Note&type=VARCHAR(2)").await, TRUE);
    assert_eq!(
        grid.alter_load("ADD&name=note&type=VARCHAR(2)").await,
        FALSE
    );
    grid.insert(&producer, "('b', 'B', 2, 'x')").await;
    grid.after("1s").await;
    assert_eq!(grid.alter_load("DROP&name=Site").await, TRUE);
    assert_eq!(grid.alter_load("DROP&name=Site").await, FALSE);
    assert_eq!(
        grid.alter_load("MODIFY&name=Note&type=VARCHAR(9)").await,
        TRUE
    );
    grid.insert(&producer, "('c', 3, 'longer')").await;

    let rows = "a 1 NULL, b 2 x, c 3 longer";
    assert_eq!(grid.latest(all).await, rows);
    let streamed = grid
        .stream("SELECT Host, Level, Note FROM Load", Some(&start))
        .await;
    assert_eq!(crate::grid::text(&streamed), rows);

    // The archiver's copies were made under several versions, and a name that comes back is empty.
    grid.after("1s").await;
    grid.rgma
        .delete_producer(&grid.admin, &producer)
        .await
        .unwrap();
    grid.latest("ALTER TABLE Load DROP COLUMN Level").await;
    grid.latest("ALTER TABLE Load ADD Level REAL").await;
    grid.restart().await;
    assert_eq!(
        grid.latest(all).await,
        "a NULL NULL, b NULL x, c NULL longer"
    );
    let archiver = grid.rgma.producer(&grid.admin, &archiver).await.unwrap();
    assert_eq!((archiver.rows, archiver.failure), (3, None));
}

#[tokio::test]
async fn a_change_that_would_break_rows_or_rules_is_refused() {
    let grid = Grid::new().await;
    grid.producer(json!({"where": "Site = 'A'"})).await;
    grid.change_load(json!({"readers": [{"columns": ["Level"]}]}))
        .await;
    for (change, cause) in [
        ("DROP&name=Host", "part of the key"),
        ("DROP&name=RgmaLRT", "cannot be dropped"),
        ("DROP&name=Site", "Site is in use"),
        ("DROP&name=Level", "a grant names it"),
        ("ADD&name=Site&type=INTEGER", "of another type"),
        ("ADD&name=N&type=INTEGER NOT NULL", "cannot be NOT NULL"),
        ("ADD&name=N&type=INTEGER, M INTEGER", "is no type"),
        ("MODIFY&name=Site&type=VARCHAR(2)", "at least as long"),
        ("MODIFY&name=Level&type=VARCHAR(9)", "from text to text"),
    ] {
        let reply = grid.alter_load(change).await;
        assert!(
            reply.starts_with("<p m=") && reply.contains(cause),
            "{reply}"
        );
    }
}

#[tokio::test]
async fn indexes_are_made_listed_and_dropped() {
    let grid = Grid::new().await;
    grid.latest("INSERT INTO Load VALUES ('a', 'A', 1)").await;
    let create = "Schema/createIndex&createIndexStatement=create index i on Load (site, level)";
    let list = "Schema/getTableIndexes&tableName=Load";
    let drop = "Schema/dropIndex&tableName=Load&indexName=I";

    assert_eq!(grid.call(create).await, TRUE);
    assert_eq!(grid.call(create).await, FALSE);
    assert_eq!(grid.cells(list).await, "i Site i Level");
    assert_eq!(
        grid.latest("SELECT Host FROM Load WHERE Site = 'A'").await,
        "a"
    );
    assert!(grid.alter_load("DROP&name=Site").await.contains("index i"));
    assert!(
        grid.latest("CREATE INDEX i ON Load (Host)")
            .await
            .contains("other columns")
    );

    assert_eq!(grid.call(drop).await, TRUE);
    assert_eq!(grid.call(drop).await, FALSE);
    assert_eq!(grid.latest("CREATE INDEX j ON Load (Level)").await, "");
    assert_eq!(grid.latest("DROP INDEX j ON Load").await, "");
    assert_eq!(grid.cells(list).await, "");
}
