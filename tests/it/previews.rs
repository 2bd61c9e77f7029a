//! What pages, previews and back-tests read, and when they stop.

use serde_json::{Value, json};
use xsieve_testkit::{assert_contains, wait_until};

use crate::support::{ADMIN, Browser, Server, text};

/// Every host has the same length, so documents of as many hosts do too.
fn hosts(count: usize) -> String {
    let hosts: String = (0..count)
        .map(|number| format!("<h n='h{number:04}' load='9'/>"))
        .collect();
    format!("<c>{hosts}</c>")
}

/// Makes the view `v`, and publishes the same XML to the scopes from `s0` on.
async fn fill_view(server: &Server, mode: &str, scopes: usize, xml: &str) {
    let view = json!({"split": "/c/h", "key": "@n", "mode": mode});
    server.ok(ADMIN, "PUT /views/v", view).await;
    for scope in 0..scopes {
        let route = format!("POST /views/v/publications?scope=s{scope}");
        server.ok(ADMIN, &route, xml.into()).await;
    }
}

async fn try_draft(server: &Server, action: &str, scopes: Option<&str>) -> Value {
    let draft = json!({"xpath": "//h[@load > 5]", "scopes": scopes});
    let route = format!("POST /views/v/{action}");
    server.ok(ADMIN, &route, draft).await
}

async fn bytes_read(server: &Server) -> usize {
    server.metric("preview_bytes_total").await
}

async fn signed_in(server: &Server) -> Browser {
    let mut browser = Browser::new(server);
    browser.sign_in("admin", ADMIN).await;
    browser
}

#[tokio::test]
async fn the_page_of_a_view_reads_only_the_scope_that_it_shows() {
    let server = Server::start("");
    let xml = hosts(400);
    fill_view(&server, "snapshot", 5, &xml).await;

    let page = signed_in(&server).await.open("/views/v").await;
    page.assert_shows("s0 h0000");
    page.assert_shows("This is a sample");
    assert_eq!(bytes_read(&server).await, xml.len());
}

#[tokio::test]
async fn a_draft_reads_only_its_own_scopes() {
    let server = Server::start("");
    let xml = hosts(10);
    fill_view(&server, "snapshot", 5, &xml).await;

    let preview = try_draft(&server, "preview", Some("s3")).await;
    assert_eq!(preview["matches"], 10);
    assert_eq!(preview["warnings"], json!([]));
    assert_eq!(bytes_read(&server).await, xml.len());

    let backtest = try_draft(&server, "backtest", Some("s3")).await;
    assert_eq!(backtest["alerts"], 10);
    assert_eq!(backtest["warnings"], json!([]));
    assert_eq!(bytes_read(&server).await, 2 * xml.len());

    let nowhere = try_draft(&server, "preview", Some("other*")).await;
    assert_contains(&nowhere["warnings"], "no data in these scopes");
}

#[tokio::test]
async fn what_the_limit_cuts_short_says_so() {
    let xml = hosts(10);
    let limit = xml.len() * 5 / 2;
    let server = Server::start(&format!("[limits]\npreview_bytes = {limit}"));
    fill_view(&server, "snapshot", 6, &xml).await;

    let preview = try_draft(&server, "preview", None).await;
    assert_eq!(preview["matches"], 30);
    assert_contains(&preview["warnings"], "only the first 30 records");
    assert_contains(&preview["warnings"], "limits.preview_bytes");

    let backtest = try_draft(&server, "backtest", None).await;
    assert_eq!(backtest["publications"], 2);
    assert_contains(&backtest["warnings"], "limits.preview_bytes");
    assert_eq!(bytes_read(&server).await, 5 * xml.len());

    let mut browser = signed_in(&server).await;
    let page = browser.open("/views/v").await;
    page.assert_shows("This is a sample");
    let builder = browser.open("/subscriptions/new?view=v").await;
    let mut form = builder.form("Switch to XPath");
    form = browser
        .submit(&form)
        .await
        .form("Update the fields and the preview");
    form.fill("xpath", "//h");
    let editor = browser.submit(&form).await;
    editor.assert_shows("Only the first 30 records");
    editor.assert_shows("Older publications were not tried");
}

#[tokio::test]
async fn the_limit_holds_within_one_scope_of_records() {
    const LIMIT: usize = 30_000;
    for mode in ["update", "stream"] {
        let server = Server::start(&format!("[limits]\npreview_bytes = {LIMIT}"));
        fill_view(&server, mode, 1, &hosts(700)).await;
        let whole = try_draft(&server, "preview", None).await;
        assert_eq!(whole["records"], 700, "{mode}");
        assert_eq!(whole["warnings"], json!([]), "{mode}");

        fill_view(&server, mode, 1, &hosts(3000)).await;
        let before = bytes_read(&server).await;
        let cut = try_draft(&server, "preview", None).await;
        assert_contains(&cut["warnings"], "limits.preview_bytes");
        assert!(bytes_read(&server).await - before <= LIMIT, "{mode}");
    }
}

#[tokio::test]
async fn the_history_shows_the_start_and_the_size_of_a_long_publication() {
    let server = Server::start("");
    let xml = format!("<c>{}</c>", "é".repeat(20_000));
    fill_view(&server, "stream", 1, &xml).await;

    let item = server.list("/views/v/history").await.remove(0);
    assert_eq!(item["bytes"], xml.len());
    assert_eq!(text(&item["xml"]), &xml[..16_383]);
}

/// Its steps grow with the cube of the hosts, so it uses up its whole budget on each document.
const SLOW_XPATH: &str = "//h[following::h[following::h[@n = ../@absent]]]";
const SLOW_SCOPES: usize = 60;

/// Drops a request once it has read more than `head_start`, and returns how much it read in all.
async fn abandon<T>(server: &Server, head_start: usize, request: impl Future<Output = T>) -> usize {
    let before = bytes_read(server).await;
    let has_begun = async || bytes_read(server).await > before + head_start;
    tokio::select! {
        _ = request => panic!("the request ended before it could be dropped"),
        () = wait_until("the work has begun", has_begun) => {}
    }

    let is_idle = async || server.metric("previews_running").await == 0;
    wait_until("the work has stopped", is_idle).await;
    bytes_read(server).await - before
}

#[tokio::test]
async fn work_stops_when_its_client_has_gone() {
    let server = Server::start("[limits]\nbudget_steps = 10_000_000");
    let xml = hosts(500);
    fill_view(&server, "snapshot", SLOW_SCOPES, &xml).await;
    let all = SLOW_SCOPES * xml.len();

    for route in ["POST /views/v/preview", "POST /views/v/backtest"] {
        let request = server.call(ADMIN, route, json!({"xpath": SLOW_XPATH}));
        let read = abandon(&server, 0, request).await;
        assert!(read < all, "{route} read {read} bytes");
    }

    let mut browser = signed_in(&server).await;
    let builder = browser.open("/subscriptions/new?view=v").await;
    let editor = browser.submit(&builder.form("Switch to XPath")).await;
    let mut form = editor.form("Update the fields and the preview");
    form.fill("xpath", SLOW_XPATH);
    let read = abandon(&server, xml.len(), browser.submit(&form)).await;
    assert!(read < all, "the editor read {read} bytes");
}
