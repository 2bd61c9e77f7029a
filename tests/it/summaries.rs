//! Alerts by time and their summary, in the API, on the command line and on the pages.

use serde_json::json;

use crate::support::{ADMIN, Browser, Server};

/// The key `=1+1` has had two alerts, both over. That of `<b>` is still open.
async fn server_after_a_night() -> Server {
    let server = Server::start("watch_host = false");
    server.subscribe(json!({"kind": "feed"})).await;
    for load in [9, 1, 9, 1] {
        let snapshot = format!("<c><h n='=1+1' load='{load}'/><h n='&lt;b>' load='9'/></c>");
        server
            .ok(ADMIN, "POST /views/v/publications", snapshot.into())
            .await;
    }
    server
}

#[tokio::test]
async fn the_api_and_the_command_line_give_the_same_summary() {
    let server = server_after_a_night().await;
    let summary = server.get("/alerts/summary?since=12h").await;
    assert_eq!(summary["items"][0]["key"], "=1+1");
    assert_eq!(summary["items"][0]["alerts"], 2);
    assert_eq!(summary["items"][1]["still_open"], 1);

    let url = format!("{}/api/v1/alerts/summary?format=csv", server.url);
    let response = server
        .http
        .get(url)
        .bearer_auth(ADMIN)
        .send()
        .await
        .unwrap();
    assert_eq!(
        response.headers()["content-type"],
        "text/csv; charset=utf-8"
    );
    let served = response.text().await.unwrap();
    let printed = server.run_client(&["summary", "--csv"]).stdout;
    for csv in [served, printed] {
        let lines: Vec<&str> = csv.lines().collect();
        assert_eq!(lines.len(), 3, "{csv}");
        assert!(
            lines[0].starts_with(r#""view","scope","key","alerts","#),
            "{csv}"
        );
        assert!(
            lines[1].starts_with(r#""v","","'=1+1",2,0,0,0,0,"#),
            "{csv}"
        );
    }

    let table = server
        .run_client(&["summary", "--by", "subscription"])
        .stdout;
    let row: Vec<&str> = table.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(row[..3], ["Load", "3", "1"]);
    let cut = server.run_client(&["summary", "--since", "90d", "--limit", "1"]);
    assert!(cut.stderr.contains("kept for 30d"), "{}", cut.stderr);
    assert!(
        cut.stderr.contains("the first 1 of 2 rows"),
        "{}",
        cut.stderr
    );

    let count_of = |arguments: &[&str]| server.run_client(arguments).stdout.lines().count();
    assert_eq!(count_of(&["alerts", "--json"]), 1);
    assert_eq!(count_of(&["alerts", "--json", "--since", "1h"]), 3);
    assert_eq!(count_of(&["alerts", "--json", "--until", "1h"]), 0);

    for (query, status, cause) in [
        (
            "/alerts?since=yesterday",
            422,
            "since: \"yesterday\" is no duration",
        ),
        ("/alerts/summary?since=1h&until=2h", 422, "must be earlier"),
        (
            "/alerts/summary?by=host",
            400,
            "`key`, `scope`, `subscription`",
        ),
        ("/alerts/summary?format=xls", 400, "`json` or `csv`"),
    ] {
        let reply = server.call(ADMIN, &format!("GET {query}"), json!("")).await;
        reply.assert_problem(status, cause);
    }
}

#[tokio::test]
async fn the_pages_keep_to_their_period() {
    let server = server_after_a_night().await;
    let mut browser = Browser::new(&server);
    browser.sign_in("admin", ADMIN).await;

    let page = browser.open("/alerts/summary").await;
    page.assert_shows("<b>3 alerts</b>");
    page.assert_shows("&lt;b&gt;");
    let refused = browser.open("/alerts/summary?since=soon").await;
    refused.assert_shows("is no duration or time");
    refused.assert_shows(r#"value="soon""#);
    let file = browser.open("/alerts/summary.csv?by=scope").await;
    assert_eq!(file.html.lines().count(), 2);

    let history = browser.open("/alerts?until=1h").await;
    history.assert_shows("None of those that are kept was open in this period");
    history.assert_shows("?until=1h&amp;state=restored");
    let refused = browser.open("/alerts?since=soon").await;
    refused.assert_shows(r#"value="soon""#);
    let home = browser.open("/?until=1h").await;
    home.assert_shows("no open alerts that opened before 1h ago");
}
