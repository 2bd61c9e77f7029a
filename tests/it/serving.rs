//! Starting up, refusing bad input, feeds, the stream, and paging.

use serde_json::json;

use crate::support::{ADMIN, Server, eventually, run};

#[tokio::test]
async fn with_no_configuration_it_watches_its_own_machine() {
    let server = Server::start("");
    let preview = async || {
        server
            .ok(
                ADMIN,
                "POST /views/host/preview",
                json!({"xpath": "/host/memory[@total_mib > 1] | //process[@name = 'xsieve']"}),
            )
            .await
    };
    let found = eventually("the first poll", async || {
        Some(preview().await).filter(|found| found["matches"] == 2)
    })
    .await;
    assert_eq!(
        [&found["items"][0]["key"], &found["items"][1]["key"]],
        ["memory", "process xsieve"]
    );
    let (code, _, complaint) = run(&mut Server::command(server.folder.path()), b"");
    assert!(
        code == 2 && complaint.contains("another xsieve is already using"),
        "{complaint}"
    );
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
        ("[retention]\nalerts = 30", "a duration is text with a unit"),
    ];
    for (config, message) in cases {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("xsieve.toml"), config).unwrap();
        let (code, _, complaint) = run(&mut Server::command(folder.path()), b"");
        assert!(
            code == 2 && complaint.contains(message) && !complaint.contains("hunter2"),
            "{config}: {complaint}"
        );
    }
}

#[tokio::test]
async fn bad_requests_get_a_problem_that_names_the_cause() {
    let server = Server::start("[limits]\npublication_bytes = 100000");
    server.ok(ADMIN, "PUT /views/v", json!({})).await;
    let cases = [
        (
            "POST /views/v/publications",
            json!("<a>\n<b></a>"),
            400,
            "line 2, column 4: expected </b>",
        ),
        (
            "POST /views/v/publications",
            json!(" ".repeat(100_001)),
            413,
            "limits.publication_bytes",
        ),
        (
            "POST /subscriptions",
            json!({"name": "n", "view": "v", "xpath": "/a[b == 1]"}),
            422,
            "xpath: column 6",
        ),
        (
            "POST /subscriptions",
            json!({"name": "n", "view": "v", "xpath": "/", "chanels": []}),
            422,
            "unknown field `chanels`",
        ),
        (
            "PUT /views/w",
            json!({"split": "/a/b"}),
            422,
            "split needs key",
        ),
        (
            "PATCH /me",
            json!({"interval": "5"}),
            422,
            "interval: \"5\" is no duration",
        ),
        ("PATCH /me", json!({"timezone": "Rome"}), 422, "Europe/Rome"),
        (
            "POST /channels",
            json!({"kind": "email", "address": "a@example.org"}),
            422,
            "no [smtp] section",
        ),
        ("POST /users", json!("{"), 400, "not JSON"),
        ("POST /users", json!({"name": "ADMIN"}), 409, "is taken"),
        (
            "GET /alerts?state=opened",
            json!(""),
            400,
            "unknown variant",
        ),
    ];
    for (route, body, status, detail) in cases {
        let (got, problem) = server.call(ADMIN, route, body).await;
        assert!(
            got == status && problem["detail"].as_str().unwrap().contains(detail),
            "{route}: {problem}"
        );
    }
}

#[tokio::test]
async fn a_feed_has_an_etag_and_a_link_that_can_be_replaced() {
    let server = Server::start("");
    let channel = server.subscribe(json!({"kind": "feed"})).await;
    let fetch = async |tag: &str| {
        server
            .http
            .get(channel["url"].as_str().unwrap())
            .header("if-none-match", tag)
            .send()
            .await
            .unwrap()
    };
    let empty = fetch("").await.headers()["etag"]
        .to_str()
        .unwrap()
        .to_owned();
    assert_eq!(fetch(&empty).await.status(), 304);
    server.publish(1).await;
    server.attempted().await;
    assert!(
        fetch(&empty)
            .await
            .text()
            .await
            .unwrap()
            .contains("<title>Load: h0 (load = 9)</title>")
    );
    server
        .ok(
            ADMIN,
            &format!("POST /channels/{}/rotate", channel["id"].as_str().unwrap()),
            json!({}),
        )
        .await;
    assert_eq!(fetch("").await.status(), 404);
}

#[tokio::test]
async fn the_stream_resumes_after_the_last_id() {
    let server = Server::start("");
    server.subscribe(json!({"kind": "feed"})).await;
    let open = || {
        server
            .http
            .get(format!("{}/api/v1/reports/stream", server.url))
            .bearer_auth(ADMIN)
            .timeout(std::time::Duration::from_secs(30))
    };
    let next_report = async |stream: &mut reqwest::Response| {
        let mut text = String::new();
        while !(text.contains("data:") && text.ends_with("\n\n")) {
            text += std::str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
        }
        serde_json::from_str::<serde_json::Value>(text.split_once("data:").unwrap().1.trim())
            .unwrap()
    };
    let mut stream = open().send().await.unwrap();
    server.publish(1).await;
    let first = next_report(&mut stream).await;
    server.publish(2).await;
    let mut resumed = open()
        .header("last-event-id", first["id"].as_str().unwrap())
        .send()
        .await
        .unwrap();
    assert_eq!(
        [
            &first["items"][0]["key"],
            &next_report(&mut resumed).await["items"][0]["key"]
        ],
        ["h0", "h1"]
    );
}

#[tokio::test]
async fn lists_page_and_search() {
    let server = Server::start("");
    server.subscribe(json!({"kind": "feed"})).await;
    server.publish(25).await;
    let (mut sizes, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page = server
            .get(&format!("/alerts?state=open&limit=10&cursor={after}"))
            .await;
        sizes.push(page["items"].as_array().unwrap().len());
        cursor = page["next"].as_str().map(String::from);
    }
    assert_eq!(sizes, [10, 10, 5]);
    assert_eq!(
        server.get("/alerts?search=H2").await["items"]
            .as_array()
            .unwrap()
            .len(),
        6
    );
    assert_eq!(server.get("/alerts?search=%25").await["items"], json!([]));
}

#[test]
fn closed_output_causes_no_panic() {
    let closed = || std::io::pipe().unwrap().1;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("xsieve.toml"), "").unwrap();
    // The unknown user ends the run after its greeting, with an error of its own.
    let mut command = Server::command(folder.path());
    let status = command
        .args(["--reset-password", "nobody"])
        .stdout(closed())
        .stderr(closed())
        .status()
        .unwrap();
    assert_eq!(status.code(), Some(2));
    assert!(folder.path().join("xsieve-data").is_dir());
}
