//! Polled sources.

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use crate::support::{ADMIN, Receiver, Server, eventually};

const VIEW: &str = "watch_host = false\n[[view]]\nname = 'v'\nsplit = '/c/h'\nkey = '@n'\n";

fn source(scope: &str, settings: &str) -> String {
    format!("[[source]]\nview = 'v'\nscope = '{scope}'\nevery = '1s'\n{settings}\n")
}

async fn open_alerts(server: &Server, count: usize) -> Vec<Value> {
    eventually("alerts", async || {
        server.get("/alerts?state=open").await["items"]
            .as_array()
            .filter(|open| open.len() == count)
            .cloned()
    })
    .await
}

#[tokio::test]
async fn each_kind_feeds_its_scope_and_a_hung_one_holds_up_no_other() {
    let (web, gmond) = (
        Receiver::start(200).await,
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    let config = [
        VIEW.into(),
        source("hung", "kind = 'command'\ncommand = ['sleep', '60']"),
        source("file", "kind = 'file'\npath = 'state.xml'"),
        source(
            "command",
            "kind = 'command'\ncommand = ['cat', 'state.xml']",
        ),
        source(
            "http",
            &format!(
                "kind = 'http'\nurl = '{}'\nheaders = {{ x-key = {{ env = 'XSIEVE_ADMIN_TOKEN' }} }}",
                web.url
            ),
        ),
        source(
            "tcp",
            &format!("kind = 'tcp'\naddress = '{}'", gmond.local_addr().unwrap()),
        ),
    ];
    tokio::spawn(async move {
        while let Ok((mut client, _)) = gmond.accept().await {
            client
                .write_all(b"<c><h n='a' load='9'/></c>")
                .await
                .unwrap();
        }
    });
    let server = Server::start(&config.concat());
    std::fs::write(
        server.folder.path().join("state.xml"),
        "<c><h n='a' load='9'/></c>",
    )
    .unwrap();
    server
        .ok(
            ADMIN,
            "POST /subscriptions",
            json!({"name": "n", "view": "v", "xpath": "//h[@load > 5]"}),
        )
        .await;
    let mut scopes: Vec<String> = open_alerts(&server, 4)
        .await
        .iter()
        .map(|alert| alert["scope"].as_str().unwrap().into())
        .collect();
    scopes.sort();
    assert_eq!(scopes, ["command", "file", "http", "tcp"]);
    assert_eq!(web.call(0).await.0["x-key"], ADMIN);
    assert_eq!(server.call(ADMIN, "PUT /views/v", json!({})).await.0, 409);
}

#[tokio::test]
async fn a_failed_poll_ends_nothing_and_is_an_alert_of_its_own() {
    let server = Server::start(
        &(VIEW.to_owned() + &source("", "kind = 'command'\ncommand = ['cat', 'state.xml']")),
    );
    let state = server.folder.path().join("state.xml");
    std::fs::write(&state, "<c><h n='a' load='9'/></c>").unwrap();
    server
        .ok(
            ADMIN,
            "POST /subscriptions",
            json!({"name": "n", "view": "v", "xpath": "//h[@load > 5]"}),
        )
        .await;
    open_alerts(&server, 1).await;
    let failing = json!({"name": "n", "view": "xsieve", "xpath": "//source[@state = 'failing']", "watch": "@error"});
    server.ok(ADMIN, "POST /subscriptions", failing).await;
    let fails_with = async |cause: &str| {
        let has_cause = |open: Vec<Value>| {
            open[0]["value"]
                .as_str()
                .unwrap()
                .contains(cause)
                .then_some(())
        };
        eventually(cause, async || has_cause(open_alerts(&server, 2).await)).await;
    };
    std::fs::write(&state, "").unwrap();
    fails_with("the input is empty").await;
    std::fs::remove_file(&state).unwrap();
    fails_with("cat ended with exit status: 1: cat: state.xml").await;
}
