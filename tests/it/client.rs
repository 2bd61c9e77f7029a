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

#[tokio::test]
async fn what_is_added_is_answered_with_one_line_any_secret_and_the_next_step() {
    let server = Server::start("");
    let answer_to = |command: &str| {
        let arguments: Vec<&str> = command.split(' ').collect();
        let answer = server.run_client(&arguments).stdout;
        let lines: Vec<String> = answer.lines().map(String::from).collect();
        assert!(lines[lines.len() - 1].starts_with("Next: "), "{answer}");
        lines
    };

    server.run_client(&["sql", "CREATE TABLE Host (Site VARCHAR(9) PRIMARY KEY)"]);
    for (command, start) in [
        ("views add name=v split=/c/h key=@n", "The view v is ready."),
        ("subscribe v //h name=All", "Subscribed to \"All\" (sub_"),
        ("pattern SEQ(a,b) -e a=All -e b=All", "Subscribed to \"SEQ"),
        ("silences add key=a for=1h", "Made the silence sil_"),
        (
            "teams add name=ops members=admin",
            "Made the team ops, with",
        ),
        (
            "on-call add ops members=admin period=7d hand_over=2020-01-06T09:00 timezone=UTC",
            "The team ops has a rotation; admin is on call until 2",
        ),
        ("producers add name=north table=Host", "Registered the"),
        ("traces add first", "The trace first has the producer"),
    ] {
        let lines = answer_to(command);
        assert_eq!(lines.len(), 2, "{lines:?}");
        assert!(lines[0].starts_with(start), "{lines:?}");
    }

    let secret_of = |command| {
        let lines = answer_to(command);
        assert_eq!(lines.len(), 3, "{lines:?}");
        lines[1].rsplit(' ').next().unwrap().to_owned()
    };
    let token = secret_of("tokens add name=cron");
    assert_eq!(server.get_as(&token, "/me").await["name"], "admin");
    for command in [
        "channels add kind=feed",
        "boards add name=hall",
        "users invite",
        "users reset admin",
    ] {
        let response = server.http.get(secret_of(command)).send().await.unwrap();
        assert_eq!(response.status(), 200, "{command}");
    }

    let channel = server.run_client(&["channels", "show", "feed"]).stdout;
    assert!(channel.contains("verified: yes") && !channel.contains("confirmed"));
    let as_json = server.run_client(&["channels", "show", "feed", "--json"]);
    assert!(as_json.stdout.contains(r#""confirmed":false"#));
}

#[tokio::test]
async fn times_are_in_the_users_zone_and_shifts_in_their_rotations() {
    let server = Server::start("");
    let output_of = |command: &str| {
        let arguments: Vec<&str> = command.split(' ').collect();
        server.run_client(&arguments).stdout
    };
    output_of("me timezone=Asia/Tokyo");

    let local = ["silences", "add", "for=1h", "starts_at=2099-01-04 09:00"];
    run_client(&server, &local, "").assert_failed_with("write it as in 2027-01-04T09:00+01:00");
    let made = output_of("silences add for=1h starts_at=2099-01-04T09:00+01:00");
    assert!(made.contains("from 2099-01-04 17:00:00 JST until 2099-01-04 18:00:00 JST"));
    assert!(output_of("silences").contains("2099-01-04 18:00:00 JST"));
    assert!(output_of("silences --json").contains("2099-01-04T09:00:00Z"));

    output_of("teams add name=ops members=admin");
    output_of(
        "on-call add ops members=admin period=7d hand_over=2020-01-06T09:00 timezone=Asia/Kolkata",
    );
    assert!(output_of("on-call show ops").contains(" 09:00:00 IST"));
    assert!(output_of("on-call").contains(" 09:00:00 IST"));
    assert!(output_of("on-call show ops --json").contains("T03:30:00Z"));
}

#[tokio::test]
async fn a_subscription_that_cannot_match_the_data_says_why_when_it_is_made() {
    let server = Server::start("watch_host = false");
    server.run_client(&["views", "add", "name=disks", "split=/c/d", "key=@n"]);
    run_client(
        &server,
        &["publish", "disks"],
        "<c><d n='a' full='95%'/></c>",
    );

    let mistaken = server.run_client(&["subscribe", "disks", "//d[@full > 90]"]);
    assert!(mistaken.stderr.contains("`leading-number(@full)`"));
    let quiet = server.run_client(&["subscribe", "disks", "//d[leading-number(@full) > 99]"]);
    assert!(!quiet.stderr.contains("@full"), "{}", quiet.stderr);
}
