use super::*;
use crate::{Item, Reading, Severity, Status, SubscriptionState};

fn load(value: &str) -> Vec<Reading> {
    vec![Reading {
        name: "load_one".into(),
        value: value.into(),
    }]
}

/// Makes a report on one subscription, from the status and the key of each item.
pub fn report(open: u64, items: &[(Status, &str)]) -> Report {
    let subscription = SubscriptionState {
        id: "s".into(),
        name: "High load".into(),
        open,
        ..SubscriptionState::default()
    };
    let item = |&(status, key): &(Status, &str)| Item {
        status,
        key: Some(key.into()),
        subscription: subscription.clone(),
        values: load("7.2"),
        ..Item::default()
    };
    Report {
        id: "rp_1".into(),
        items: items.iter().map(item).collect(),
        timezone: "Europe/Rome".into(),
        ..Report::default()
    }
}

fn templates() -> Templates {
    Templates::new(None).unwrap()
}

fn subject(report: &Report) -> String {
    Wording::new(report).subject(&templates()).unwrap()
}

fn is_all_clear(report: &Report) -> bool {
    Wording::new(report).groups[0].all_clear
}

#[test]
fn the_subject_says_what_happened() {
    let matched = report(1, &[(Status::Matched, "wn03")]);
    assert_eq!(
        subject(&matched),
        "Warning: wn03 - High load (load_one = 7.2)"
    );

    let restored = report(0, &[(Status::Restored, "wn03")]);
    assert_eq!(subject(&restored), "Restored: wn03 - High load (all clear)");

    let items = [
        (Status::Restored, "a\r\nBcc: x"),
        (Status::Matched, "b"),
        (Status::Matched, "c"),
    ];
    let mixed = report(2, &items);
    assert_eq!(
        subject(&mixed),
        "Warning: b, c - High load (2 new, a Bcc: x restored)"
    );
}

fn report_on_three_subscriptions(first_key: &str, first_value: &str) -> Report {
    let items = [first_key, "se01", "x"].map(|key| (Status::Matched, key));
    let mut report = report(1, &items);
    report.items[0].values = load(first_value);
    for (item, name) in report.items[1..].iter_mut().zip(["Disk full", "Third"]) {
        item.subscription = SubscriptionState {
            id: format!("s {name}"),
            name: name.into(),
            ..SubscriptionState::default()
        };
    }
    report
}

#[test]
fn the_subject_names_or_counts_each_subscription_however_long_the_first_is() {
    let long_value = report_on_three_subscriptions(&"w".repeat(40), &"9 ".repeat(60));
    assert_eq!(
        subject(&long_value),
        format!(
            "Warning: {} - High load; Warning: se01 - Disk full; and 1 more",
            "w".repeat(40)
        )
    );

    let mut long_name = report_on_three_subscriptions("wn03", "9");
    long_name.items[0].subscription.name = "n".repeat(200);
    assert_eq!(
        subject(&long_name),
        format!("{}…: 1 new; Disk full: 1 new; and 1 more", "n".repeat(22))
    );
}

#[test]
fn nothing_is_all_clear_beside_a_doubt() {
    let doubts = [
        Status::Warning,
        Status::Stale,
        Status::Flapping,
        Status::Cancelled,
        Status::OverBudget,
        Status::WithinBudget,
    ];
    for doubt in doubts {
        let doubtful = report(0, &[(Status::Restored, "a"), (doubt, "b")]);
        assert!(!is_all_clear(&doubtful), "{doubt:?}");
    }

    let mut restored = report(0, &[(Status::Restored, "a")]);
    assert!(is_all_clear(&restored));
    restored.items[0].subscription.warning = Some("A scope has no data.".into());
    assert!(!is_all_clear(&restored));
}

#[test]
fn the_end_of_a_spent_budget_is_worded_as_its_start_is() {
    let subject_for = |status| subject(&report(0, &[(status, "a")]));
    assert_eq!(
        subject_for(Status::OverBudget),
        "Not evaluated: a - High load"
    );
    assert_eq!(
        subject_for(Status::WithinBudget),
        "Evaluated again: a - High load"
    );
}

#[test]
fn a_replay_says_that_it_is_old_and_is_never_all_clear() {
    let mut replay = report(0, &[(Status::Restored, "a")]);
    replay.is_replay = true;
    assert_eq!(subject(&replay), "Sent again: Restored: a - High load");

    let templates = templates();
    let wording = Wording::new(&replay);
    let texts = [
        wording.plain_text(&templates).unwrap(),
        wording.html(&templates).unwrap(),
        wording.chat(&templates, usize::MAX).unwrap(),
    ];
    for text in texts {
        assert!(text.contains("This report of 1 Jan 01:00 CET is sent again"));
        assert!(!text.contains("all clear"));
    }
}

#[test]
fn a_key_that_came_and_went_says_so_and_an_opening_value_is_labelled() {
    let mut report = report(1, &[(Status::Restored, "a"), (Status::Ongoing, "b")]);
    report.items[0].came_and_went = true;
    report.items[1].opening_values = load("6");

    assert_eq!(detail(&report.items[0]), "came and went, load_one = 7.2");
    assert_eq!(
        detail(&report.items[1]),
        "load_one = 7.2, opened with load_one = 6"
    );
}

#[test]
fn the_text_groups_by_what_happened_in_the_users_time_zone() {
    let report = report(1, &[(Status::Gone, "a"), (Status::Matched, "<b>")]);
    let wording = Wording::new(&report);

    let text = wording.plain_text(&templates()).unwrap();
    let expected = [
        "High load - 1 open",
        "",
        "  Warning, new",
        "    <b>: load_one = 7.2 (01:00:00 CET)",
        "",
        "  Gone",
        "    a: load_one",
    ];
    assert!(text.starts_with(&expected.join("\n")), "{text}");

    let html = wording.html(&templates()).unwrap();
    assert!(html.contains("<b>&lt;b&gt;</b>"));
}

fn all_texts(report: &Report) -> [String; 3] {
    let templates = templates();
    let wording = Wording::new(report);
    [
        wording.plain_text(&templates).unwrap(),
        wording.html(&templates).unwrap(),
        wording.chat(&templates, usize::MAX).unwrap(),
    ]
}

#[test]
fn critical_news_comes_first_and_is_marked() {
    let mut report = report_on_three_subscriptions("wn03", "9");
    report.items[0].severity = Severity::Info;
    report.items[2].severity = Severity::Critical;
    assert_eq!(
        subject(&report),
        "CRITICAL: x - Third (load_one = 7.2); Warning: se01 - Disk full (load_one = 7.2); \
         and 1 more"
    );
    for text in all_texts(&report) {
        let critical = text.find("CRITICAL, new").unwrap();
        assert!(critical < text.find("Info, new").unwrap());
    }

    let [_, html, _] = all_texts(&report);
    assert!(html.contains("background: #d00000"));
    assert!(html.contains("3px solid #667085"));
}

#[test]
fn info_is_no_bad_news_and_the_end_of_a_critical_alert_is_no_emergency() {
    let mut info = report(1, &[(Status::Matched, "a")]);
    info.items[0].severity = Severity::Info;
    assert_eq!(subject(&info), "Info: a - High load (load_one = 7.2)");
    assert!(!Wording::new(&info).has_bad_news());

    let mut ended = report(0, &[(Status::Restored, "a")]);
    ended.items[0].severity = Severity::Critical;
    assert_eq!(subject(&ended), "Restored: a - High load (all clear)");
}

#[test]
fn milder_alerts_are_not_counted_as_critical() {
    let mut mixed = report(4, &["a", "b", "c", "d"].map(|key| (Status::Matched, key)));
    mixed.items[1].severity = Severity::Critical;
    assert_eq!(
        subject(&mixed),
        "CRITICAL: b - High load (load_one = 7.2, and 3 less severe)"
    );
}

#[test]
fn a_rise_and_a_fall_are_named_and_a_fall_is_not_all_clear() {
    let shifted = |status, from, to| {
        let mut report = report(0, &[(status, "a")]);
        report.items[0].previous_severity = Some(from);
        report.items[0].severity = to;
        report
    };
    let rise = shifted(Status::Changed, Severity::Warning, Severity::Critical);
    assert_eq!(
        subject(&rise),
        "CRITICAL: a - High load (was warning, load_one = 7.2)"
    );

    let folded = shifted(Status::Matched, Severity::Warning, Severity::Critical);
    assert_eq!(
        subject(&folded),
        "CRITICAL: a - High load (was warning, load_one = 7.2)"
    );

    let fall = shifted(Status::Changed, Severity::Critical, Severity::Warning);
    assert_eq!(
        subject(&fall),
        "Warning: a - High load (was critical, still open, load_one = 7.2)"
    );
    for text in all_texts(&fall) {
        assert!(text.contains("was critical, still open"));
        assert!(!text.contains("all clear"));
    }
}

#[test]
fn a_chat_that_is_too_long_keeps_its_critical_lines() {
    let mut report = report(60, &[(Status::Matched, "usual"); 60]);
    report.items[59].status = Status::Ongoing;
    report.items[59].key = Some("urgent".into());
    report.items[59].severity = Severity::Critical;
    let text = Wording::new(&report).chat(&templates(), 200).unwrap();
    assert!(text.contains("- CRITICAL, ongoing: urgent"), "{text}");
}

#[test]
fn every_text_links_to_the_runbook_and_to_acknowledging() {
    let mut report = report(1, &[(Status::Matched, "a")]);
    report.items[0].subscription.runbook = Some("https://wiki.example.org/load".into());
    report.items[0].acknowledge_url = Some("https://x.example.org/ack-a".into());
    for text in all_texts(&report) {
        assert!(text.contains("Runbook") && text.contains("wiki.example.org"));
        assert!(text.contains("Acknowledge") && text.contains("ack-a"));
    }

    report.items[0].subscription.runbook = Some("javascript:alert(1)".into());
    for text in all_texts(&report) {
        assert!(!text.contains("javascript"));
    }
}

#[test]
fn an_acknowledgement_says_who_and_why_and_leaves_an_all_clear_alone() {
    let mut report = report(0, &[(Status::Acknowledged, "a"), (Status::Restored, "a")]);
    report.items[0].acknowledged_by = Some("ada".into());
    report.items[0].message = Some("on my way".into());
    assert_eq!(detail(&report.items[0]), "by ada: on my way");
    assert_eq!(
        subject(&report),
        "Acknowledged: a - High load (by ada, a restored, all clear)"
    );

    report.items[0].status = Status::Unacknowledged;
    assert_eq!(
        subject(&report),
        "Warning: a - High load (no longer acknowledged, a restored)"
    );
}

#[test]
fn a_hand_over_says_who_is_on_call_and_what_is_taken_on() {
    let mut report = report(1, &[(Status::Ongoing, "a"), (Status::OnCall, "")]);
    report.items[0].acknowledged_by = Some("ada".into());
    report.items[1].message = Some("you are on call for ops until 11 Jan 09:00 CET".into());
    report.items[1].subscription = SubscriptionState {
        name: "xsieve".into(),
        ..SubscriptionState::default()
    };
    assert_eq!(
        subject(&report),
        "xsieve: you are on call for ops until 11 Jan 09:00 CET; Warning: a - High load (ongoing)"
    );
    for text in all_texts(&report) {
        assert!(text.contains("acknowledged by ada, load_one = 7.2"));
    }
}

#[test]
fn a_line_starts_with_its_host_and_a_pager_keeps_its_own_title() {
    for (host, scope, key, start) in [
        ("web1", "web1", "/home", "web1 /home:"),
        ("web1", "web1", "web1", "web1:"),
        ("wn03", "north", "wn03", "wn03 in north:"),
        ("wn03", "north", "", "wn03 in north:"),
        ("wn03", "north", "sda", "wn03 sda in north:"),
        ("wn03", "", "rack/wn03", "rack/wn03:"),
    ] {
        let mut report = report(1, &[(Status::Matched, key)]);
        report.items[0].host = Some(host.into());
        report.items[0].scope = Some(scope.into());
        let [_, _, chat] = all_texts(&report);
        assert!(chat.contains(&format!("- Warning, new: {start}")), "{chat}");
        if key == "/home" {
            assert_eq!(title(&report.items[0]), "/home in web1");
        }
    }
}

#[test]
fn a_series_has_its_metrics_unit_and_its_labels_stay_out_of_the_subject() {
    let key = r#"disk_free_bytes{device="/dev/sdb1",mountpoint="/data"}"#;
    let mut report = report(1, &[(Status::Matched, key)]);
    let item = &mut report.items[0];
    item.host = Some("se01".into());
    item.scope = Some("se01".into());
    item.values = Vec::new();
    for (name, value) in [("name", "disk_free_bytes"), ("value", "1e11")] {
        item.values.push(Reading {
            name: name.into(),
            value: value.into(),
        });
    }
    assert_eq!(detail(item), "name = disk_free_bytes, value = 1e11");
    assert_eq!(
        subject(&report),
        "Warning: se01 disk_free_bytes - High load (value ≈ 93.13 GiB)"
    );
}

#[test]
fn a_storm_names_its_first_hosts_and_gives_no_severity_to_what_it_only_counts() {
    let mut storm = report(
        1000,
        &["a", "b", "c", "d"].map(|key| (Status::Matched, key)),
    );
    for item in &mut storm.items {
        item.severity = Severity::Critical;
    }
    let subscription = storm.items[0].subscription.clone();
    storm.omitted_by_subscription = vec![(subscription, Status::Matched, 996)];
    assert_eq!(
        subject(&storm),
        "CRITICAL: a, b, c, … - High load (1,000 new)"
    );
    let [_, _, chat] = all_texts(&storm);
    assert!(chat.contains("- New: 996 more"), "{chat}");
}

#[test]
fn the_subject_of_an_escalation_says_that_nobody_has_answered() {
    let mut report = report(2, &[(Status::Matched, "a"), (Status::Matched, "b")]);
    for item in &mut report.items {
        item.escalated = true;
    }
    assert_eq!(
        subject(&report),
        "Warning: a, b - High load (2 not acknowledged)"
    );
    report.items.pop();
    assert_eq!(
        subject(&report),
        "Warning: a - High load (nobody has acknowledged it)"
    );
}

#[test]
fn a_jobs_subject_ends_with_its_outcome_and_is_no_warning() {
    let mut report = report(1, &[(Status::Matched, "4711")]);
    let item = &mut report.items[0];
    item.subscription.name = "My job has ended".into();
    item.message = Some("“fit” ran out of memory, ran 1h 30m of 2h, CPU 75% of 4 cores".into());
    item.labels.outcome = Some("ran out of memory".into());
    assert_eq!(
        subject(&report),
        "My job has ended: 4711 (“fit” ran out of memory)"
    );
    for text in all_texts(&report) {
        assert!(text.contains("CPU 75% of 4 cores") && !text.contains("Warning"));
    }
}
