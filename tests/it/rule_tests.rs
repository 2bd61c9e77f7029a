//! `xsieve test`.

use xsieve_testkit::{CannedReply, HttpReceiver};

use crate::support::{Finished, Server, run, xsieve};

const SITE: &str = r#"
view = [{ name = "v", split = "/c/h", key = "@n" }]
channel = [{ name = "mine", kind = "feed" }]
subscription = [{ name = "Load", view = "v", xpath = "//h[@load > 5]", channels = ["mine"] }]
"#;

const TEST: &str = r#"[[test]]
name = "Load"
until = "1h"
step = [
  { at = "1m", publish = "v", data = "<c><h n='a' load='9'/></c>" },
  { at = "2m", publish = "v", data = "<c><h n='a' load='1'/></c>" },
]
expect = [
  { at = "1m", to = "admin/mine", status = "matched", key = "a" },
  { at = "6m", to = "admin/mine", status = "restored" },
]
"#;

fn test_with(config: &str, site: &str, test: &str) -> Finished {
    let folder = Server::folder_with(config);
    std::fs::write(folder.path().join("site.toml"), site).unwrap();
    std::fs::write(folder.path().join("a.test.toml"), test).unwrap();
    run(
        xsieve()
            .args(["test", "a.test.toml"])
            .current_dir(folder.path()),
        b"",
    )
}

#[track_caller]
fn assert_passes(finished: &Finished) {
    assert_eq!(finished.code, 0, "{}{}", finished.stdout, finished.stderr);
}

#[test]
fn any_difference_fails_and_shows_the_timeline() {
    assert_passes(&test_with("", SITE, TEST));
    let failures = [
        (
            "\"6m\"",
            "\"2m\"",
            "12:02:00 UTC   MISSING     admin/mine: restored (a.test.toml: line 10)",
        ),
        (
            "{ at = \"6m\"",
            "# ",
            "12:06:00 UTC   UNEXPECTED  admin/mine: restored",
        ),
        (
            "key = \"a\"",
            "key = \"b\"",
            "MISSING     admin/mine: matched key=\"b\"",
        ),
        (
            "key = \"a\"",
            "severity = 'critical'",
            "MISSING     admin/mine: matched severity=critical",
        ),
        (
            "step = [",
            "step = [{ at = '0s', ack = 'admin' },",
            "FAILED      admin finds no open alert",
        ),
    ];
    for (right, wrong, line) in failures {
        let finished = test_with("", SITE, &TEST.replace(right, wrong));
        assert_eq!(finished.code, 1, "{wrong}: {}", finished.stderr);
        assert!(finished.stdout.contains(line), "{}", finished.stdout);
    }
}

#[test]
fn a_faulty_file_is_no_failed_test() {
    let faults = [
        (
            "\"6m\"",
            "\"2h\"",
            "a.test.toml: line 10: at: 2h is after the test's end",
        ),
        ("\"6m\"", "\"6\"", "line 10: at: \"6\" is no duration"),
        (
            "\"restored\"",
            "\"fixed\"",
            "line 10: status: unknown variant `fixed`",
        ),
        (
            "admin/mine",
            "mine",
            "line 9: to: there is no channel \"mine\"; the site has: admin/mine",
        ),
        (
            "publish = \"v\"",
            "publish = \"w\"",
            "line 5: there is no view \"w\"",
        ),
        (
            "load='1'/></c>",
            "load='1'/>",
            "line 6: the data is refused",
        ),
        (
            "\"2m\",",
            "\"2m\", every = '0s',",
            "line 6: every would repeat this",
        ),
        (
            "until",
            "timezone = 'Europe/Rome'\nstart = '2027-03-28 02:30'\nuntil",
            "line 4: start: the clocks skip or repeat",
        ),
    ];
    for (sound, faulty, cause) in faults {
        test_with("", SITE, &TEST.replace(sound, faulty)).assert_failed_with(cause);
    }
    test_with("", &SITE.replace("> 5", ">"), TEST).assert_failed_with("site.toml: line 4");
}

#[test]
fn a_vague_expectation_leaves_a_precise_one_its_notice() {
    let two = TEST.replace("<c>", "<c><h n='b' load='9'/>").replace(
        "expect = [",
        "expect = [{ at = '1m', to = 'admin/mine', status = 'matched' },",
    );
    assert_passes(&test_with("", SITE, &two));
    assert_passes(&test_with(
        "",
        SITE,
        &two.replace("key = \"a\"", "key = 'b'"),
    ));
}

#[tokio::test]
async fn nothing_is_sent_or_run_and_no_secret_is_needed() {
    let receiver = HttpReceiver::start(CannedReply::empty(200));
    let webhook = SITE.replace(
        "\"feed\"",
        &format!("'webhook', address = '{}'", receiver.url),
    );
    assert_passes(&test_with("", &webhook, TEST));
    assert!(receiver.calls().is_empty());

    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("ran");
    let config = format!(
        "smtp = {{ host = 'mail.invalid', from = 'a@b.invalid', username = 'u', password = {{ env = 'UNSET' }} }}\n\
         [[action]]\nname = 'mark'\nusers = []\non = ['matched']\ncommand = ['touch', '{}']",
        trace.display()
    );
    let action = SITE.replace("\"feed\"", "'action', address = 'mark'");
    assert_passes(&test_with(
        &config,
        &action,
        &TEST.replace("{ at = \"6m\"", "# "),
    ));
    assert!(!trace.exists());

    let email = SITE.replace("\"feed\"", "'email', address = { env = 'UNSET' }");
    assert_passes(&test_with(&config, &email, TEST));
}

#[test]
fn a_test_that_would_check_nothing_is_refused() {
    let empty = "[[test]]\nname = 'Load'\nuntil = '1h'\n";
    test_with("", SITE, empty).assert_failed_with("it has no step and expects nothing");
    let deaf = TEST.replace("until", "channels = []\nuntil");
    test_with("", SITE, &deaf).assert_failed_with("channels must name a channel");
}

#[test]
fn a_channel_is_checked_though_its_secrets_have_no_values() {
    let with_webhook = |rest: &str| {
        let webhook = format!("kind = 'webhook', address = {{ env = 'URL' }}, {rest}");
        test_with("", &SITE.replace("kind = \"feed\"", &webhook), TEST)
    };
    with_webhook("body = '{{ nosuch '").assert_failed_with("body");
    with_webhook("headers = { Host = 'a' }").assert_failed_with("headers");
    with_webhook("format = 'pagerduty'").assert_failed_with("integration key");
    for format in ["xsieve", "pagerduty", "telegram", "matrix"] {
        let rest = format!("format = '{format}', token = {{ file = 'my key' }}");
        assert_passes(&with_webhook(&rest));
    }
}
