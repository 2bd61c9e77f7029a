//! gLite's schema servlet, with the XML that its clients read.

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
