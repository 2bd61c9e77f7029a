//! Starting up, refusing bad input, feeds, and paging.

use std::io::PipeWriter;

use serde_json::json;
use xsieve_testkit::eventually;

use crate::support::{ADMIN, Server, run, text};

#[tokio::test]
async fn with_no_configuration_it_watches_its_own_machine() {
    let server = Server::start("");
    let draft = json!({"xpath": "/host/memory[@total_mib > 1] | //process[@name = 'xsieve']"});

    let preview = eventually("the first poll", async || {
        let preview = server
            .ok(ADMIN, "POST /views/host/preview", draft.clone())
            .await;
        (preview["matches"] == 2).then_some(preview)
    })
    .await;
    assert_eq!(preview["items"][0]["key"], "memory");
    assert_eq!(preview["items"][1]["key"], "process xsieve");
}

#[test]
fn a_second_broker_on_the_same_data_is_refused() {
    let server = Server::start("");

    let second = run(&mut Server::command(server.folder()), b"");
    second.assert_failed_with("another xsieve is already using");
}

#[test]
fn a_faulty_configuration_is_refused_with_its_cause_and_no_secret() {
    let cases = [
        (
            "\n[smtp]\nhots = 'x'",
            "line 3, column 1: unknown field `hots`",
        ),
        ("[xmpp]\npassword = hunter2", "line 2, column 12"),
        (
            "[[view]]\nname = 'a'\nspilt = '/a'",
            "unknown field `spilt`",
        ),
        (
            "[[view]]\nname = 'a'\nsplit = '/a['\nkey = '.'",
            "the view \"a\": split: column 4",
        ),
        (
            "[[source]]\nview = 'a'\nkind = 'tcp'\naddress = 'x'",
            "no [[view]] defines",
        ),
        (
            "[[source]]\nview = 'a'\nkind = 'host'\npath = 'x'",
            "unknown field `path`",
        ),
        (
            "[[view]]\nname = 'a'\n[[source]]\nview = 'a'\nkind = 'host'\nschedule = '61 * * * *'",
            "line 6, column 1",
        ),
        (
            "[[source]]\nview = 'a'\nkind = 'host'\nevery = '1m'\nschedule = '0 * * * *'",
            "give either every or schedule",
        ),
        (
            "[[view]]\nname = 'a'\nsplit = '/a/b'",
            "line 3, column 1: the view \"a\": split needs key",
        ),
        (
            "[[view]]\nname = 'a'\n[[source]]\nview = 'a'\nkind = 'host'\nformat = 'csv'",
            "line 6, column 1: the source \"a\": format and its settings",
        ),
        (
            "[[source]]\nview = 'a'\nkind = 'command'\ncommand = 'true'",
            "line 4, column 1: command must be a list",
        ),
        (
            "[nats]\ntls = 'none'\nurl = 'nats://a:b@localhost'",
            "line 3, column 1: url must be",
        ),
        ("[retention]\nalerts = 30", "a duration is text with a unit"),
    ];

    for (config, cause) in cases {
        let folder = Server::folder_with(config);
        let finished = run(&mut Server::command(folder.path()), b"");
        finished.assert_failed_with(cause);
        assert!(!finished.stderr.contains("hunter2"), "{}", finished.stderr);
    }
}

#[tokio::test]
async fn bad_requests_get_a_problem_that_names_the_cause() {
    let server = Server::start("[limits]\npublication_bytes = 100000");
    server.ok(ADMIN, "PUT /views/v", json!({})).await;
    let call = async |route, body| server.call(ADMIN, route, body).await;

    let reply = call("POST /views/v/publications", json!("<a>\n<b></a>")).await;
    reply.assert_problem(400, "line 2, column 4: expected </b>");

    let reply = call("POST /views/v/publications", json!(" ".repeat(100_001))).await;
    reply.assert_problem(413, "limits.publication_bytes");

    let bad_xpath = json!({"name": "n", "view": "v", "xpath": "/a[b == 1]"});
    let reply = call("POST /subscriptions", bad_xpath).await;
    reply.assert_problem(422, "xpath: column 6");

    let misspelt = json!({"name": "n", "view": "v", "xpath": "/", "chanels": []});
    let reply = call("POST /subscriptions", misspelt).await;
    reply.assert_problem(422, "unknown field `chanels`");

    let reply = call("PUT /views/w", json!({"split": "/a/b"})).await;
    reply.assert_problem(422, "split needs key");

    let reply = call("PATCH /me", json!({"interval": "5"})).await;
    reply.assert_problem(422, "interval: \"5\" is no duration");

    let reply = call("PATCH /me", json!({"timezone": "Rome"})).await;
    reply.assert_problem(422, "Europe/Rome");

    let email = json!({"kind": "email", "address": "a@example.org"});
    let reply = call("POST /channels", email).await;
    reply.assert_problem(422, "no [smtp] section");

    let reply = call("POST /users", json!("{")).await;
    reply.assert_problem(400, "not JSON");

    let reply = call("POST /users", json!({"name": "ADMIN"})).await;
    reply.assert_problem(409, "is taken");

    let reply = call("GET /alerts?state=opened", json!("")).await;
    reply.assert_problem(400, "unknown variant");
}

#[tokio::test]
async fn a_feed_has_an_etag_and_a_link_that_can_be_replaced() {
    let server = Server::start("");
    let channel = server.subscribe(json!({"kind": "feed"})).await;
    let fetch_unless = async |etag: &str| {
        let request = server.http.get(text(&channel["url"]));
        request.header("if-none-match", etag).send().await.unwrap()
    };

    let empty = fetch_unless("").await;
    let etag = empty.headers()["etag"].to_str().unwrap();
    assert_eq!(fetch_unless(etag).await.status(), 304);

    server.publish_overloaded(1).await;
    server.attempted_delivery().await;
    let feed = fetch_unless(etag).await.text().await.unwrap();
    assert!(
        feed.contains("<title>Warning: h0 - Load (load = 9)</title>"),
        "{feed}"
    );

    let rotate = format!("POST /channels/{}/rotate", text(&channel["id"]));
    server.ok(ADMIN, &rotate, json!({})).await;
    assert_eq!(fetch_unless("").await.status(), 404);
}

#[tokio::test]
async fn lists_page_and_search() {
    let server = Server::start("");
    server.subscribe(json!({"kind": "feed"})).await;
    server.publish_overloaded(25).await;

    let mut page_sizes = Vec::new();
    let mut next_cursor = Some(String::new());
    while let Some(cursor) = next_cursor {
        let path = format!("/alerts?state=open&limit=10&cursor={cursor}");
        let page = server.get(&path).await;
        page_sizes.push(page["items"].as_array().unwrap().len());
        next_cursor = page["next"].as_str().map(String::from);
    }
    assert_eq!(page_sizes, [10, 10, 5]);

    // A search ignores case, and a percent sign is no wildcard.
    assert_eq!(server.list("/alerts?search=H2").await.len(), 6);
    assert_eq!(server.list("/alerts?search=%25").await.len(), 0);
}

fn closed_pipe() -> PipeWriter {
    let (_reader, writer) = std::io::pipe().unwrap();
    writer
}

#[test]
fn closed_output_causes_no_panic() {
    let folder = Server::folder_with("");
    let mut command = Server::command(folder.path());
    // The unknown user ends the run after its greeting, with an error of its own.
    command.args(["--reset-password", "nobody"]);
    command.stdout(closed_pipe()).stderr(closed_pipe());

    assert_eq!(command.status().unwrap().code(), Some(2));
    assert!(folder.path().join("xsieve-data").is_dir());
}
