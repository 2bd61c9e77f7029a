//! The command line as a client of a broker.

use crate::support::{ADMIN, Server, run, xsieve};

#[tokio::test]
async fn the_main_job_from_the_command_line() {
    let server = Server::start("");
    let call = |arguments: &[&str], input: &str| {
        run(
            xsieve()
                .args(arguments)
                .env("XSIEVE_URL", &server.url)
                .env("XSIEVE_TOKEN", ADMIN),
            input.as_bytes(),
        )
    };
    let ok = |arguments: &[&str]| {
        let (code, output, complaint) = call(arguments, "<c><h n='wn03' load='7.2'/></c>");
        assert_eq!(code, 0, "{arguments:?}: {complaint}");
        output
    };
    ok(&["views", "add", "name=v", "split=/c/h", "key=@n"]);
    ok(&["channels", "add", "kind=feed", "name=mine"]);
    assert!(ok(&["me", "interval=0s", "timezone=Europe/Rome"]).contains("timezone: Europe/Rome"));
    assert!(ok(&["publish", "v"]).contains("records: 1"));
    assert!(ok(&["preview", "v", "//h[@load > 5]"]).contains("wn03"));
    ok(&[
        "subscribe",
        "v",
        "//h[@load > 5]",
        "name=Load",
        "channels=mine",
        "flapping=true",
        "remind_after=",
    ]);
    assert!(ok(&["alerts"]).contains("load = 7.2"));
    server.attempted().await;
    assert!(ok(&["why", "Load"]).contains("delivered"));
    assert_eq!(
        ok(&["ack", "--subscription", "Load", "-m", "on it"]),
        "acknowledged: 1\n"
    );
    ok(&["silences", "add", "subscription=Load", "for=1h"]);
    assert_eq!(ok(&["silences", "--json"]).lines().count(), 1);
    assert!(ok(&["channels", "test", "mine"]).contains("state: delivered"));
    ok(&["subscriptions", "delete", "Load"]);
    assert!(ok(&["alerts", "--state", "cancelled"]).contains("wn03"));
    assert!(
        call(&["views", "add", "name=v", "split=/c/h", "key=@id"], "")
            .2
            .contains(r#"whose key was "@n""#)
    );
    assert_eq!(
        call(&["publish", "v"], "<c>").2,
        "xsieve: line 1, column 4: the input ends before </c>\n"
    );
}
