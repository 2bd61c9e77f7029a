//! What particular tools print: syslog, the audit log, dialects of JSON, alerts and checks.

use fastrand::Rng;
use serde_json::json;
use xsieve_formats::{Format, check_to_xml, yaml_to_json};

use crate::{assert_refused, convert, convert_as, convert_with, one_of, sample, select, settings};

fn text_of(random: &mut Rng) -> String {
    let signs = (0..random.usize(..8)).map(|_| one_of("a1 :[]='\"\\<&-é", random));
    format!("x{}y", String::from_iter(signs))
}

#[test]
fn syslog_is_known_by_sight_in_both_forms() {
    let xml = convert(sample("rfc5424.log"));
    assert_eq!(
        select(&xml, "//line[1]/*"),
        [
            "daemon",
            "err",
            "3",
            "2026-03-04T10:00:00Z",
            "wn01",
            "app",
            "77",
            "error: disk full"
        ]
    );
    assert_eq!(select(&xml, "//data[@id = 'meta']/seq"), ["2"]);

    let xml = convert(sample("messages.log"));
    assert_eq!(
        select(&xml, "//line[2]/*"),
        ["Mar  4 10:00:05", "wn01", "sshd", "1", "error: bad key"]
    );
}

#[test]
fn no_line_of_syslog_loses_its_text() {
    for (line, host_and_app, message) in [
        (
            "2026-03-04T10:00:00.1+01:00 wn01 kernel: [ 12.5] up",
            "wn01 kernel",
            "[ 12.5] up",
        ),
        ("<13>Mar  4 10:00:00 cron[7]: ran", "cron", "ran"),
        (
            "<13>Mar  4 10:00:00 wn01 last message repeated",
            "wn01",
            "last message repeated",
        ),
        ("<14>error: no header\0", "", "error: no header"),
        ("<14>1 - - - - - [broken text", "", "[broken text"),
        ("<999>1 apple", "", "<999>1 apple"),
    ] {
        let xml = convert_as(Some(Format::Syslog), line);
        assert_eq!(select(&xml, "//host | //app").join(" "), host_and_app);
        assert_eq!(select(&xml, "//message"), [message]);
    }
}

#[test]
fn any_entry_of_syslog_is_read_back() {
    let mut random = Rng::with_seed(1);
    for _ in 0..1000 {
        let priority = random.usize(..192);
        let level = (priority % 8).to_string();
        let message = text_of(&mut random);
        let value = text_of(&mut random);
        let escaped = value
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace(']', "\\]");

        let new = format!("<{priority}>1 - h a - - [d v=\"{escaped}\"] {message}");
        let old = format!("<{priority}>Dec 31 23:59:59 h a[1]: {message}");
        let xml = convert(format!("{new}\n{old}"));
        let read = select(&xml, "//level | //v | //message");
        assert_eq!(
            read,
            [&level, &value, &message, &level, &message].map(String::as_str)
        );
    }
}

#[test]
fn the_audit_log_nests_pairs() {
    let xml = convert(sample("audit-nested.log"));
    assert_eq!(
        select(&xml, "//op | //acct | //res"),
        ["PAM:authentication", "ada", "failed"]
    );
    assert_eq!(select(&convert("a=1 q='x=1' x=2"), "//x"), ["2"]);
}

#[test]
fn loose_json_takes_a_bare_word_for_text_but_nothing_that_is_cut_short() {
    let loose = settings(json!({"dialect": "loose"}));
    assert_refused(
        &convert_with(&loose, r#"{"a": 007, "n": 1,5}"#),
        "has no quotes",
    );
    for (name, path, word) in [
        ("pbs-leading-zero.json", "//RUN", "007"),
        ("ceph-inf.json", "//score_acting", "inf"),
    ] {
        let printed = sample(name);
        assert_refused(&convert(&printed), "dialect=loose");
        assert_eq!(select(&convert_with(&loose, &printed), path), [word]);

        for length in 1..printed.trim_end().len() {
            assert_refused(&convert_with(&loose, &printed[..length]), "JSON");
        }
    }
}

#[test]
fn any_json_is_the_same_when_read_as_yaml() {
    let mut random = Rng::with_seed(2);
    for _ in 0..500 {
        let value = json!({
            text_of(&mut random): [text_of(&mut random), random.i64(..), null, {}, [true, "1"]],
        });
        let json = yaml_to_json(&format!("{value:#}")).unwrap();
        assert_eq!(json.trim_end(), value.to_string());
    }
}

#[test]
fn the_journal_s_bytes_are_text_and_its_fields_keep_one_order() {
    let journal = settings(json!({"dialect": "journal"}));
    let xml = convert_with(&journal, sample("journal.jsonl"));
    assert_eq!(
        select(&xml, "/json/MESSAGE"),
        ["ERROR disk full", "ERROR disk full", "started"]
    );

    assert_eq!(
        convert_with(&journal, r#"{"B": ["x", [121]], "A": "1"}"#),
        "<json><A>1</A><B>x</B><B>y</B></json>"
    );
}

#[test]
fn slurm_s_number_is_not_zero_where_it_is_unlimited() {
    let slurm = settings(json!({"dialect": "slurm"}));
    let xml = convert_with(&slurm, sample("slurm-jobs-ok.json"));
    assert_eq!(select(&xml, "//time_limit/number"), ["60", "+Inf"]);
}

#[test]
fn an_alert_has_one_id_whoever_sends_it() {
    let mut random = Rng::with_seed(3);
    for _ in 0..300 {
        let host = text_of(&mut random);
        let labels = json!({"alertname": "Load", "host": host, "blank": ""});
        let from_prometheus = json!([{"labels": labels, "annotations": {"summary": host}}]);
        let from_a_webhook = json!({"alerts": [
            {"labels": labels, "status": "firing", "endsAt": "0001-01-01T00:00:00Z", "values": null},
        ]});

        let id = format!("Load{{host={}}}", json!(host));
        for (body, summary) in [(from_prometheus, host.as_str()), (from_a_webhook, "Load")] {
            let xml = convert_as(Some(Format::Alerts), body.to_string());
            assert_eq!(
                select(&xml, "//@id | //alert/summary | //ends_at"),
                [&id, summary]
            );
        }
    }
}

#[test]
fn what_is_no_list_of_alerts_is_refused() {
    for (body, cause) in [
        (r#"{"error": "no"}"#, "missing field `alerts`"),
        (r#"[{"labels": {}}]"#, "alert 1 has no label"),
        ("[1]", "expected an alert with labels"),
    ] {
        assert_refused(&convert_as(Some(Format::Alerts), body), cause);
    }
}

#[test]
fn a_check_has_a_state_its_text_and_its_performance_data() {
    let printed = "DISK CRITICAL - / is full | /=2643MB;5948;@10:20;0;5968\nmore text\n\
        | 'my disk''s'=0,5% load=U;;;0\n";
    assert_eq!(
        check_to_xml("disk", Some(2), printed),
        "<check name=\"disk\" state=\"critical\" exit=\"2\">\
         <output>DISK CRITICAL - / is full\nmore text</output>\
         <perf label=\"/\" value=\"2643\" unit=\"MB\" warn=\"5948\" crit=\"@10:20\" min=\"0\" \
         max=\"5968\"/>\
         <perf label=\"my disk's\" value=\"0.5\" unit=\"%\"/>\
         <perf label=\"load\" value=\"U\" min=\"0\"/></check>"
    );

    for exit in [Some(3), Some(127), Some(-1), None] {
        let xml = check_to_xml("c", exit, "a | b");
        assert_eq!(select(&xml, "//@state | //output"), ["unknown", "a | b"]);
    }
}

#[test]
fn any_label_and_value_of_a_check_is_read_back() {
    let mut random = Rng::with_seed(4);
    for _ in 0..1000 {
        // The plug-ins' guidelines allow a label anything but `=`.
        let label = text_of(&mut random).replace('=', "");
        let value = (f64::from(random.i32(..)) / 100.0).to_string();
        let printed = format!("OK | '{}'={value}ms;1 b=2", label.replace('\'', "''"));
        let xml = check_to_xml("c", Some(0), &printed);
        assert_eq!(
            select(&xml, "//@label | //@value"),
            [&label, &value, "b", "2"]
        );
    }
}
