//! The command line as a client of a broker.

use crate::support::{ADMIN, Finished, Server, run, xsieve};

const SNAPSHOT: &str = "<c><h n='wn03' load='7.2'/></c>";

fn run_client(server: &Server, arguments: &[&str], input: &str) -> Finished {
    let mut command = xsieve();
    command.args(arguments);
    command.env("XSIEVE_URL", &server.url);
    command.env("XSIEVE_TOKEN", ADMIN);
    run(&mut command, input.as_bytes())
}

#[tokio::test]
async fn the_main_job_from_the_command_line() {
    let server = Server::start("");
    let output_of = |arguments: &[&str]| {
        let finished = run_client(&server, arguments, SNAPSHOT);
        assert_eq!(finished.code, 0, "{arguments:?}: {}", finished.stderr);
        finished.stdout
    };

    output_of(&["views", "add", "name=v", "split=/c/h", "key=@n"]);
    output_of(&["channels", "add", "kind=feed", "name=mine"]);
    let profile = output_of(&["me", "interval=0s", "timezone=Europe/Rome"]);
    assert!(profile.contains("timezone: Europe/Rome"));

    assert!(output_of(&["publish", "v"]).contains("records: 1"));
    assert!(output_of(&["preview", "v", "//h[@load > 5]"]).contains("wn03"));

    output_of(&[
        "subscribe",
        "v",
        "//h[@load > 5]",
        "name=Load",
        "channels=mine",
        "flapping=true",
        "remind_after=",
    ]);
    assert!(output_of(&["alerts"]).contains("load = 7.2"));
    server.attempted_delivery().await;
    assert!(output_of(&["why", "Load"]).contains("delivered"));

    let acknowledged = output_of(&["ack", "--subscription", "Load", "-m", "on it"]);
    assert_eq!(acknowledged, "acknowledged: 1\n");
    output_of(&["silences", "add", "subscription=Load", "for=1h"]);
    assert_eq!(output_of(&["silences", "--json"]).lines().count(), 1);
    assert!(output_of(&["channels", "test", "mine"]).contains("state: delivered"));

    output_of(&["subscriptions", "delete", "Load"]);
    assert!(output_of(&["alerts", "--state", "cancelled"]).contains("wn03"));

    let with_another_key = ["views", "add", "name=v", "split=/c/h", "key=@id"];
    let redefined = run_client(&server, &with_another_key, "");
    assert!(redefined.stderr.contains(r#"whose key was "@n""#));

    let truncated = run_client(&server, &["publish", "v"], "<c>");
    assert_eq!(
        truncated.stderr,
        "xsieve: line 1, column 4: the input ends before </c>\n"
    );
}
