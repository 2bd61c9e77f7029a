//! The audit log's entries for what people define.

use serde_json::json;

use crate::support::{ADMIN, Browser, Server, text};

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

#[tokio::test]
async fn entries_say_which_token_or_link_was_used() {
    let server = Server::start("watch_host = false");
    let invite = async || {
        let role = json!({"role": "publisher"});
        server.ok(ADMIN, "POST /invitations", role).await
    };
    let mut browser = Browser::new(&server);

    let invitation = invite().await;
    let page = browser.open(text(&invitation["url"])).await;
    let mut form = page.form("Make the account");
    form.fill("name", "ada");
    form.fill("password", "the first password");
    browser.submit(&form).await;

    let mut form = browser.open("/settings").await.form("Set the password");
    form.fill("current", "the first password");
    form.fill("password", "the second password");
    browser.submit(&form).await;

    let ada = server.list("/users?search=ada").await.remove(0);
    let route = format!("POST /users/{}/reset", text(&ada["id"]));
    let reset = server.ok(ADMIN, &route, json!({})).await;
    let page = browser.open(text(&reset["url"])).await;
    let mut form = page.form("Set the password");
    form.fill("password", "the third password");
    browser.submit(&form).await;

    let invitation = text(&invitation["id"]);
    let reset = text(&reset["id"]);
    assert_eq!(
        entries_by(&server, "ada").await,
        [
            format!("user.join ada: publisher, by the invitation {invitation} of admin"),
            "user.password ada: changed while signed in".into(),
            format!("user.password ada: reset by the link {reset} of admin"),
        ]
    );

    let unused = invite().await;
    let unused = text(&unused["id"]);
    let withdraw = format!("DELETE /invitations/{unused}");
    server.ok(ADMIN, &withdraw, json!({})).await;
    let laptop = json!({"name": "laptop"});
    let token = server.ok(ADMIN, "POST /tokens", laptop).await;
    let token = text(&token["id"]);
    let revoke = format!("DELETE /tokens/{token}");
    server.ok(ADMIN, &revoke, json!({})).await;
    assert_eq!(
        entries_by(&server, "admin").await,
        [
            format!("user.invite {invitation}: publisher"),
            format!("user.reset ada: made the link {reset}"),
            format!("user.invite {unused}: publisher"),
            format!("invitation.withdraw {unused}: for a new publisher"),
            format!("token.create {token}: laptop"),
            format!("token.revoke {token}: laptop"),
        ]
    );
    assert_eq!(server.list("/audit?search=laptop").await.len(), 2);
}
