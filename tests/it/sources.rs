//! Polled sources.

use std::net::SocketAddr;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use xsieve_testkit::{CannedReply, ClosedPort, HttpReceiver, eventually, wait_until};

use crate::support::{ADMIN, Server, text};

const VIEW: &str = "watch_host = false\n[[view]]\nname = 'v'\nsplit = '/c/h'\nkey = '@n'\n";
const CAT_STATE: &str = "kind = 'command'\ncommand = ['cat', 'state.xml']";
const OVERLOADED: &str = "<c><h n='a' load='9'/></c>";

fn source(scope: &str, settings: &str) -> String {
    format!("[[source]]\nview = 'v'\nscope = '{scope}'\nevery = '1s'\n{settings}\n")
}

/// The server writes its state to whoever connects, as Ganglia's gmond does.
fn start_tcp_server() -> SocketAddr {
    let port = ClosedPort::reserve();
    let address = port.address();
    let listener = port.listen();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            client.write_all(OVERLOADED.as_bytes()).await.unwrap();
        }
    });
    address
}

async fn subscribe_to_load(server: &Server) {
    let subscription = json!({"name": "n", "view": "v", "xpath": "//h[@load > 5]"});
    server.ok(ADMIN, "POST /subscriptions", subscription).await;
}

/// Waits until exactly this many alerts are open, and returns them, newest first.
async fn open_alerts(server: &Server, count: usize) -> Vec<Value> {
    eventually(&format!("{count} open alerts"), async || {
        let open = server.list("/alerts?state=open").await;
        (open.len() == count).then_some(open)
    })
    .await
}

#[tokio::test]
async fn each_kind_feeds_its_scope_and_a_hung_one_holds_up_no_other() {
    let web = HttpReceiver::start(CannedReply {
        body: OVERLOADED,
        ..CannedReply::empty(200)
    });
    let headers = "headers = { x-key = { env = 'XSIEVE_ADMIN_TOKEN' } }";
    let http = format!("kind = 'http'\nurl = '{}'\n{headers}", web.url);
    let tcp = format!("kind = 'tcp'\naddress = '{}'", start_tcp_server());
    let config = [
        VIEW.into(),
        source("hung", "kind = 'command'\ncommand = ['sleep', '60']"),
        source("file", "kind = 'file'\npath = 'state.xml'"),
        source("command", CAT_STATE),
        source("http", &http),
        source("tcp", &tcp),
    ];

    let server = Server::start(&config.concat());
    std::fs::write(server.file("state.xml"), OVERLOADED).unwrap();
    subscribe_to_load(&server).await;

    let alerts = open_alerts(&server, 4).await;
    let mut scopes: Vec<&str> = alerts.iter().map(|alert| text(&alert["scope"])).collect();
    scopes.sort_unstable();
    assert_eq!(scopes, ["command", "file", "http", "tcp"]);
    assert_eq!(web.call(0).await.headers["x-key"], ADMIN);

    // The configuration defines the view, so the API may not change it.
    let redefinition = server.call(ADMIN, "PUT /views/v", json!({})).await;
    assert_eq!(redefinition.status, 409);
}

#[tokio::test]
async fn a_failed_poll_ends_nothing_and_is_an_alert_of_its_own() {
    let server = Server::start(&format!("{VIEW}{}", source("", CAT_STATE)));
    let state = server.file("state.xml");
    std::fs::write(&state, OVERLOADED).unwrap();
    subscribe_to_load(&server).await;
    open_alerts(&server, 1).await;

    let to_failing_sources = json!({
        "name": "n",
        "view": "xsieve",
        "xpath": "//source[@state = 'failing']",
        "watch": "@error",
    });
    server
        .ok(ADMIN, "POST /subscriptions", to_failing_sources)
        .await;
    let wait_for_failure = async |cause: &str| {
        wait_until(cause, async || {
            let open = open_alerts(&server, 2).await;
            text(&open[0]["value"]).contains(cause)
        })
        .await;
    };

    std::fs::write(&state, "").unwrap();
    wait_for_failure("the input is empty").await;

    std::fs::remove_file(&state).unwrap();
    wait_for_failure("cat ended with exit status: 1: cat: state.xml").await;
}
