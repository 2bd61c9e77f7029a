//! Names in place of ids, and importing a file again.

use serde_json::{Value, json};

use crate::support::{ADMIN, Server, text};

async fn start() -> (Server, Value) {
    let server = Server::start("watch_host = false");
    let feed = server
        .subscribe(json!({"kind": "feed", "name": "mine"}))
        .await;
    (server, feed["id"].clone())
}

#[tokio::test]
async fn a_request_may_have_names_and_its_reply_has_ids() {
    let (server, feed) = start().await;
    let load = server.list("/subscriptions").await.remove(0)["id"].clone();
    let fields = json!({
        "name": "Busy", "view": "v", "xpath": "//h",
        "channels": ["mine"], "unless": {"subscription": "Load"},
    });
    let made = server.ok(ADMIN, "POST /subscriptions", fields).await;
    assert_eq!(made["channels"], json!([feed]));
    assert_eq!(made["unless"]["subscription"], load);

    let escalate = r#"escalate=[{"after": "5m", "channels": ["admin/mine"]}]"#;
    let changed = server.run_client(&["subscriptions", "set", "Busy", escalate]);
    assert!(
        changed
            .stdout
            .contains(&format!("channels {}", text(&feed)))
    );

    let pattern =
        json!({"detect": "SEQ(a, a)", "within": "1h", "events": {"a": {"subscription": "Load"}}});
    let made = server
        .ok(
            ADMIN,
            "POST /subscriptions",
            json!({"name": "Twice", "pattern": pattern}),
        )
        .await;
    assert_eq!(made["pattern"]["events"]["a"]["subscription"], load);

    let silence = json!({"subscription": "Load", "for": "1h"});
    assert_eq!(
        server.ok(ADMIN, "POST /silences", silence).await["subscription"],
        load
    );
}

#[tokio::test]
async fn an_ambiguous_name_lists_its_candidates() {
    let (server, own) = start().await;
    server
        .ok(ADMIN, "PUT /teams/ops", json!({"members": ["admin"]}))
        .await;
    let shared = json!({"kind": "feed", "name": "mine", "team": "ops"});
    let shared = server.ok(ADMIN, "POST /channels", shared).await["id"].clone();
    let telling = |channel: &str| json!({"name": "n", "team": "ops", "view": "v", "xpath": "/a", "channels": [channel]});

    let candidates = format!("admin/mine ({}), ops/mine ({})", text(&own), text(&shared));
    server
        .call(ADMIN, "POST /subscriptions", telling("mine"))
        .await
        .assert_problem(422, &candidates);
    let made = server
        .ok(ADMIN, "POST /subscriptions", telling("ops/mine"))
        .await;
    assert_eq!(made["channels"], json!([shared]));

    let bob = server.add_user("bob", "subscriber").await;
    server
        .call(&bob, "POST /subscriptions", telling("ops/mine"))
        .await
        .assert_problem(404, "of which you are a member");
    let his_own = json!({"name": "n", "view": "v", "xpath": "/a", "channels": ["ops/mine"]});
    server
        .call(&bob, "POST /subscriptions", his_own)
        .await
        .assert_problem(422, "there is no channel");
}

#[tokio::test]
async fn importing_again_doubles_nothing() {
    let (server, _) = start().await;
    let line =
        json!({"name": "Busy", "view": "v", "xpath": "//h", "for": "60m", "channels": ["mine"]});
    let import = async |lines: String| {
        server
            .ok(ADMIN, "POST /subscriptions/import", lines.into())
            .await
    };

    let file = format!("{line}\n{line}\n");
    assert_eq!(
        import(file.clone()).await,
        json!({"created": 2, "unchanged": 0, "namesakes": 0})
    );
    assert_eq!(
        import(file.clone()).await,
        json!({"created": 0, "unchanged": 2, "namesakes": 0})
    );
    let edited = file.replacen("60m", "5m", 1);
    assert_eq!(
        import(edited).await,
        json!({"created": 1, "unchanged": 1, "namesakes": 1})
    );
}

#[tokio::test]
async fn a_channel_without_a_name_is_found_by_its_kind_beside_a_named_one() {
    let (server, _) = start().await;
    let feed = json!({"kind": "feed"});
    let unnamed = server.ok(ADMIN, "POST /channels", feed).await["id"].clone();

    let fields = json!({"name": "n", "view": "v", "xpath": "/a", "channels": ["feed"]});
    let made = server.ok(ADMIN, "POST /subscriptions", fields).await;
    assert_eq!(made["channels"], json!([unnamed]));
}
