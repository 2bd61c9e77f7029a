//! The page that runs SQL.

use serde_json::json;

use crate::support::{ADMIN, Browser, Server, WebPage};

async fn with_a_table() -> (Server, Browser) {
    let server = Server::start("watch_host = false");
    let table = json!({"sql": "CREATE TABLE Host (Name TEXT, Note TEXT)"});
    server.ok(ADMIN, "POST /sql", table).await;
    let mut browser = Browser::new(&server);
    browser.sign_in("admin", ADMIN).await;
    (server, browser)
}

async fn run(browser: &mut Browser, sql: &str) -> WebPage {
    let mut form = browser.open("/query").await.form("Run");
    form.fill("sql", sql);
    form.fill("query", "history");
    browser.submit(&form).await
}

#[tokio::test]
async fn an_answer_has_an_address_and_no_address_changes_anything() {
    let (_server, mut browser) = with_a_table().await;
    let note = format!("{}the end", "long ".repeat(60));
    let stored = run(
        &mut browser,
        &format!("INSERT INTO Host VALUES ('a', '{note}')"),
    )
    .await;
    stored.assert_shows("1 row is stored.");

    browser.open(stored.url.as_str()).await;
    let forged = browser.open(&format!("{}&do=run", stored.url)).await;
    forged.assert_shows("A link can only run a SELECT");

    // A diagram's script sends on whatever its page's address says.
    let mut form = stored.form("Draw");
    let (message, _) = browser.submit(&form).await.refusal();
    assert_eq!(message, "SQL: only a SELECT can be drawn.");
    form.fill("sql", "DROP TABLE Host");
    assert_eq!(
        browser.post("/query/answer", &form.fields).await.status,
        422
    );

    let answer = run(&mut browser, "SELECT Note FROM Host").await;
    let reloaded = browser.open(answer.url.as_str()).await;
    reloaded.assert_shows("1 row.");
    reloaded.assert_shows(&note);

    let too_long_for_an_address = format!("SELECT Note FROM Host -- {}", "x".repeat(5000));
    let answer = run(&mut browser, &too_long_for_an_address).await;
    answer.assert_shows("1 row.");
}

#[tokio::test]
async fn a_statement_that_destroys_says_what_and_waits_for_a_yes() {
    let (server, mut browser) = with_a_table().await;
    let question = run(&mut browser, "ALTER TABLE Host DROP COLUMN Note").await;
    question.assert_shows("deletes the column Note of the table Host");

    // The yes was to the column, and not to what the statement has become.
    let mut edited = question.form("Delete it");
    edited.fill("sql", "DROP TABLE Host");
    let question = browser.submit(&edited).await;
    question.assert_shows("deletes the table Host");
    let table = server.get("/tables/Host").await;
    assert_eq!(table["columns"][1]["name"], "Note");

    let done = browser.submit(&question.form("Delete it")).await;
    done.assert_shows("The table Host is dropped.");
}
