//! The limits on a publication's size and shape.

use serde_json::json;
use xsieve_testkit::wait_until;

use crate::support::{ADMIN, Server};

const PUBLISH: &str = "POST /views/v/publications";

fn table(rows: usize) -> String {
    let rows: String = (0..rows).map(|row| format!("h{row:04},7.2\n")).collect();
    format!("host,load\n{rows}")
}

#[tokio::test]
async fn the_size_limit_counts_what_was_sent() {
    let server = Server::start("[limits]\npublication_bytes = 10_000");
    let view = json!({"split": "/table/row", "key": "host"});
    server.ok(ADMIN, "PUT /views/v", view).await;

    let receipt = server.ok(ADMIN, PUBLISH, table(999).into()).await;
    assert_eq!(receipt["records"], 999);

    let reply = server.call(ADMIN, PUBLISH, table(1000).into()).await;
    reply.assert_problem(413, "limits.publication_bytes");
}

#[tokio::test]
async fn files_that_are_read_together_count_together() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str| std::fs::write(folder.path().join(name), table(400)).unwrap();
    write("a.csv");
    write("b.csv");
    let server = Server::start(&format!(
        "[limits]\npublication_bytes = 10_000\n\
         [[view]]\nname = 'v'\nsplit = '/table/row'\nkey = 'host'\n\
         [[source]]\nkind = 'file'\npath = '{}/*.csv'\ntogether = true\n\
         view = 'v'\nevery = '1s'\n",
        folder.path().display()
    ));

    let has_both = async || server.get("/views/v").await["records"] == 800;
    wait_until("both files are published", has_both).await;

    write("c.csv");
    let is_refused = async || {
        let failure = server.get("/views/v").await["failure"].to_string();
        failure.contains("limits.publication_bytes")
    };
    wait_until("three files are refused", is_refused).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_shape_that_would_fill_the_memory_is_refused_before_it_does() {
    const SIZE: usize = 4 << 20;
    let filled = |piece: &str| piece.repeat(SIZE / piece.len());
    let bomb = format!(
        "<!DOCTYPE a [<!ENTITY e '{}'>]><a>{}</a>",
        "x".repeat(1000),
        "&e;".repeat(100)
    );

    for (format, body, limit) in [
        ("xml", filled("<a/>"), "limits.documents"),
        ("jsonl", filled("{\"a\":1}\n"), "limits.documents"),
        ("xml", filled(&bomb), "limits.expansion_bytes"),
        ("csv", format!("a,b\n1{}", filled(",")), "limits.columns"),
        ("netlogger", filled("a= "), "limits.columns"),
    ] {
        let server = Server::start("[limits]\ndocuments = 100_000");
        server.ok(ADMIN, "PUT /views/v", json!({})).await;
        let before = server.peak_memory();

        let route = format!("{PUBLISH}?format={format}");
        let reply = server.call(ADMIN, &route, body.into()).await;
        reply.assert_problem(413, limit);
        let taken = server.peak_memory() - before;
        assert!(taken < 15 * SIZE, "{format} took {taken} bytes ({limit})");
    }
}

#[tokio::test]
async fn too_many_records_are_refused_and_open_nothing() {
    let server = Server::start("[limits]\nrecords = 100");
    let view = json!({"split": "/table/row", "key": "host"});
    server.ok(ADMIN, "PUT /views/v", view).await;
    server.ok(ADMIN, PUBLISH, table(100).into()).await;

    let reply = server.call(ADMIN, PUBLISH, table(101).into()).await;
    reply.assert_problem(413, "limits.records");
    assert_eq!(server.get("/views/v").await["records"], 100);
}

#[tokio::test]
async fn a_users_regular_expressions_count_against_a_quota() {
    let server = Server::start("[limits]\ncompiled_bytes_per_user = 100_000");
    server.ok(ADMIN, "PUT /views/v", json!({})).await;
    let ada = server
        .ok(ADMIN, "POST /users", json!({"name": "ada"}))
        .await;
    let ada = ada["token"].as_str().unwrap();
    let with = |pattern: &str| {
        let xpath = format!("//h[matches(@name, '{pattern}')]");
        json!({"name": "n", "view": "v", "xpath": xpath})
    };

    server.ok(ada, "POST /subscriptions", with("^wn")).await;
    let large = with("(a{100}){100}");
    let reply = server.call(ada, "POST /subscriptions", large.clone()).await;
    reply.assert_problem(403, "limits.compiled_bytes_per_user");
    server.ok(ADMIN, "POST /subscriptions", large).await;

    let usage = server.get("/usage").await;
    assert_eq!(usage["items"][0]["name"], "admin");
    assert_eq!(usage["items"][1]["subscriptions"], 1);
}

#[tokio::test]
async fn a_user_at_the_quota_can_still_delete_a_channel() {
    let server = Server::start("[limits]\ncompiled_bytes_per_user = 10_000");
    server.ok(ADMIN, "PUT /views/v", json!({})).await;
    let ada = server
        .ok(ADMIN, "POST /users", json!({"name": "ada"}))
        .await;
    let ada = ada["token"].as_str().unwrap();
    let feed = server
        .ok(ada, "POST /channels", json!({"kind": "feed"}))
        .await;
    let feed = feed["id"].as_str().unwrap();

    let another = json!({"name": "n", "view": "v", "xpath": "//h[@load > 5]", "channels": [feed]});
    while server
        .call(ada, "POST /subscriptions", another.clone())
        .await
        .status
        != 403
    {}
    server
        .ok(ada, &format!("DELETE /channels/{feed}"), json!(null))
        .await;
}
