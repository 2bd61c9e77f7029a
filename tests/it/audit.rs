//! The audit log's entries for what people define.

use serde_json::json;

use crate::support::{ADMIN, Server, text};

/// The oldest comes first.
async fn entries_by(server: &Server, actor: &str) -> Vec<String> {
    let mut entries = server.list("/audit?limit=1000").await;
    entries.retain(|entry| entry["actor"] == actor);
    let lines = entries.iter().rev().map(|entry| {
        format!(
            "{} {}: {}",
            text(&entry["act"]),
            text(&entry["subject"]),
            text(&entry["detail"])
        )
    });
    lines.collect()
}

#[tokio::test]
async fn each_change_says_who_and_which_fields() {
    let server = Server::start("watch_host = false");
    let ada = server.add_user("ada", "subscriber").await;
    let webhook = json!({"kind": "webhook", "address": "https://hooks.invalid/a-secret"});
    let channel = server.subscribe_as(&ada, webhook).await;
    let channel = format!("/channels/{}", text(&channel["id"]));
    let silence = json!({"name": "work", "subscription": "Load", "for": "1h"});
    server.ok(&ada, "POST /silences", silence).await;
    for _ in 0..2 {
        let moved = json!({"address": "https://hooks.invalid/another-secret"});
        server.ok(&ada, &format!("PATCH {channel}"), moved).await;
    }
    server
        .ok(&ada, &format!("POST {channel}/rotate"), json!({}))
        .await;
    server
        .ok(&ada, &format!("DELETE {channel}"), json!({}))
        .await;

    assert_eq!(
        entries_by(&server, "ada").await,
        [
            "user.profile ada: fields: interval",
            "channel.create webhook: of ada; fields: address, kind",
            "subscription.create Load: of ada; fields: channels, name, view, xpath",
            "silence.create work: of ada; fields: ends_at, name, starts_at, subscription",
            "channel.change webhook: of ada; fields: address",
            "channel.change webhook: of ada; fields: secret",
            "channel.delete webhook: of ada",
            "subscription.change Load: of ada; fields: channels",
        ]
    );
    let of_admin = entries_by(&server, "admin").await;
    assert!(
        of_admin.last().unwrap().ends_with("fields: key, split"),
        "{of_admin:?}"
    );
}

#[tokio::test]
async fn a_large_import_is_counted() {
    let server = Server::start("watch_host = false");
    let line = json!({"name": "n", "view": "*", "xpath": "/a"});
    server
        .ok(
            ADMIN,
            "POST /subscriptions/import",
            format!("{line}\n").repeat(3000).into(),
        )
        .await;

    let entries = entries_by(&server, "admin").await;
    assert_eq!(entries.len(), 201);
    assert_eq!(
        entries[200],
        "subscription.create 2800 more: 3000 in all, in one change"
    );
}
