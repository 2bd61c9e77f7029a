//! A board's link, from its making to its end.

use serde_json::json;

use crate::support::{ADMIN, Browser, Server, text};

#[tokio::test]
async fn a_link_gives_the_board_and_nothing_else_until_it_is_revoked() {
    let server = Server::start("watch_host = false");
    let made = server.run_client(&["boards", "add", "name=<Hall>", "--json"]);
    let made: serde_json::Value = serde_json::from_str(&made.stdout).unwrap();
    let url = text(&made["url"]);
    let secret = url.rsplit('/').next().unwrap();
    let mut display = Browser::new(&server);

    let page = display.open(url).await;
    page.assert_shows("<h1>&lt;Hall&gt;</h1>");
    page.assert_shows("Nothing is watched");
    assert_eq!(page.headers["referrer-policy"], "no-referrer");
    assert_eq!(page.headers["cache-control"], "no-store");
    assert!(!page.headers.contains_key("set-cookie"));

    server.subscribe(json!({"kind": "feed"})).await;
    let page = display.open(url).await;
    page.assert_shows("has had no data yet");
    assert!(!page.html.contains("All clear"));

    server.publish_overloaded(1).await;
    server.run_client(&["ack", "--all", "-m", "<on it>"]);
    let page = display.open(url).await;
    page.assert_shows("load <b>9</b>");
    page.assert_shows("Acknowledged by admin: &lt;on it&gt;");

    let recovered = json!("<c><h n='h0' load='1'/></c>");
    server
        .ok(ADMIN, "POST /views/v/publications", recovered)
        .await;
    display.open(url).await.assert_shows("All clear");

    assert_eq!(
        server.call(secret, "GET /alerts", json!("")).await.status,
        401
    );
    assert_eq!(display.sign_in("admin", secret).await.url.path(), "/login");
    let listed = server.run_client(&["boards", "--json"]).stdout;
    assert!(listed.contains("<Hall>") && !listed.contains(secret));
    for file in ["xsieve.db", "xsieve.db-wal"] {
        let stored = std::fs::read(server.file("xsieve-data").join(file)).unwrap();
        assert!(!String::from_utf8_lossy(&stored).contains(secret));
    }

    server.run_client(&["boards", "delete", "<Hall>"]);
    let page = display.open(url).await;
    assert_eq!(page.status, 404);
    page.assert_shows("This link does not work");
}
