//! What gLite's rules of access allow.

use serde_json::json;

use crate::calls::TRUE;
use crate::grid::Grid;

const JOBS: &str = "SELECT Id FROM Job ORDER BY Id";
const GET_RULES: &str = "Schema/getAuthorizationRules&tableName=Job";

/// The table `Job` has a job of ada's, one of bob's, and one of nobody's.
async fn with_jobs(rules: &[&str]) -> Grid {
    let grid = Grid::new().await;
    grid.latest("CREATE TABLE Job (Id INTEGER PRIMARY KEY, Owner VARCHAR(20))")
        .await;
    grid.latest("INSERT INTO Job VALUES (1, '/CN=ada'), (2, '/CN=bob'), (3, '')")
        .await;
    if !rules.is_empty() {
        assert_eq!(grid.set_rules(rules).await, TRUE);
    }
    grid
}

impl Grid {
    async fn set_rules(&self, rules: &[&str]) -> String {
        let rules = rules.join("&tableAuthz=");
        let request = format!("Schema/setAuthorizationRules&tableName=Job&tableAuthz={rules}");
        self.call(&request).await
    }
}

#[tokio::test]
async fn a_predicate_can_compare_with_the_readers_subject() {
    let grid = with_jobs(&["WHERE Owner = [DN]::R"]).await;
    let ada = grid.user("ada", "subscriber").await;
    let eve = grid.user("eve", "subscriber").await;
    assert_eq!(grid.said(&ada, "latest", JOBS).await, "1");
    assert!(grid.said(&eve, "latest", JOBS).await.contains("no table"));
    assert_eq!(grid.cells(GET_RULES).await, "WHERE Owner = [DN]::R");
}

#[tokio::test]
async fn credentials_can_name_several_certificates() {
    let grid = with_jobs(&[]).await;
    let ada = grid.user("ada", "subscriber").await;
    let bob = grid.user("bob", "subscriber").await;
    let cy = grid.user("cy", "subscriber").await;
    let rule = ":[DN] = '/CN=ada' OR [DN] = '/CN=bob':R";
    assert_eq!(grid.set_rules(&[rule]).await, TRUE);

    assert_eq!(grid.said(&ada, "latest", JOBS).await, "1, 2, 3");
    assert_eq!(grid.said(&bob, "latest", JOBS).await, "1, 2, 3");
    assert!(grid.said(&cy, "latest", JOBS).await.contains("no table"));

    let refusal = grid.set_rules(&[":[DN] = '/O=a:b':R"]).await;
    assert!(refusal.contains("/O=a:b is not among tls.users"));
    let refusal = grid.set_rules(&[":NOT [DN] = '/CN=ada':R"]).await;
    assert!(refusal.contains("joined by OR"));
}

#[tokio::test]
async fn a_predicate_limits_what_may_be_published() {
    let grid = with_jobs(&["::R", "WHERE Id > 10 AND Owner = [DN]::W"]).await;
    let ada = grid.user("ada", "publisher").await;
    let insert = async |values: &str| {
        let sql = format!("INSERT INTO Job VALUES {values}");
        grid.said(&ada, "latest", &sql).await
    };
    assert_eq!(insert("(11, '/CN=ada')").await, "");
    let refusal = insert("(12, '/CN=ada'), (13, '/CN=bob')").await;
    assert!(refusal.contains("row 2 of Job: the table's rules"));
    assert_eq!(grid.latest(JOBS).await, "1, 2, 3, 11");

    // An archiver would publish everyone's rows.
    let archiver = json!({"kind": "archiver", "table": "Job"});
    assert!(grid.producer_of(&ada, archiver).await.is_err());

    // A change of the writers leaves nothing that their list does not show.
    let patch = xsieve_testkit::spec(json!({"writers": ["admin"]}));
    let changed = grid.rgma.change_table(&grid.admin, "Job", patch).await;
    assert!(changed.unwrap().glite_rules.is_empty());
    assert!(insert("(12, '/CN=ada')").await.contains("writers"));
    assert_eq!(grid.cells(GET_RULES).await, "::R :[DN] = '/CN=admin':W");
}

#[tokio::test]
async fn schema_rules_say_who_sees_and_changes_the_definition() {
    let grid = with_jobs(&["::R"]).await;
    let ada = grid.user("ada", "publisher").await;
    let drop = "Schema/dropTable&tableName=Job";
    assert!(!grid.call_as(&ada, GET_RULES).await.contains("::R"));

    assert_eq!(grid.set_rules(&[":R"]).await, TRUE);
    let rules = grid.call_as(&ada, GET_RULES).await;
    assert_eq!(rules, r#"<r names="rule"><v>:R</v><e/></r>"#);
    assert!(grid.said(&ada, "latest", JOBS).await.contains("readers"));
    assert!(grid.call_as(&ada, drop).await.starts_with("<p m="));

    assert_eq!(grid.set_rules(&[":RW"]).await, TRUE);
    let bob = grid.user("bob", "subscriber").await;
    assert!(grid.call_as(&bob, drop).await.starts_with("<p m="));
    assert_eq!(grid.call_as(&ada, drop).await, TRUE);
}

#[tokio::test]
async fn a_patch_ends_the_rules_that_it_does_not_show_and_opens_nothing() {
    let grid = with_jobs(&["WHERE Id > 10::W", ":RW"]).await;
    let ada = grid.user("ada", "publisher").await;
    let eve = grid.user("eve", "subscriber").await;
    let no_writers = || xsieve_testkit::spec(json!({"writers": []}));

    // Ada may change the view only because she may change its table.
    grid.latest("CREATE VIEW V AS SELECT Id FROM Job").await;
    grid.rgma
        .change_table(&ada, "V", no_writers())
        .await
        .unwrap();
    assert!(
        grid.said(&eve, "latest", "SELECT * FROM V")
            .await
            .contains("no table")
    );

    grid.rgma
        .change_table(&grid.admin, "Job", no_writers())
        .await
        .unwrap();
    for sql in ["INSERT INTO Job VALUES (11, '')", "DROP TABLE Job"] {
        assert!(grid.said(&ada, "latest", sql).await.contains("no table"));
    }
}
