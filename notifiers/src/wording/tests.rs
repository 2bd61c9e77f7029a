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
    assert_eq!(subject(&matched), "High load: wn03 (load_one = 7.2)");

    let restored = report(0, &[(Status::Restored, "wn03")]);
    assert_eq!(subject(&restored), "High load: wn03 restored, all clear");

    let items = [
        (Status::Restored, "a\r\nBcc: x"),
        (Status::Matched, "b"),
        (Status::Matched, "c"),
    ];
    let mixed = report(2, &items);
    assert_eq!(subject(&mixed), "High load: 2 new, a Bcc: x restored");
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
    let long_value = report_on_three_subscriptions("wn03", &"9".repeat(120));
    assert_eq!(
        subject(&long_value),
        "High load: wn03; Disk full: se01; and 1 more"
    );

    let long_key = report_on_three_subscriptions(&"k".repeat(200), "9");
    assert_eq!(
        subject(&long_key),
        "High load: 1 new; Disk full: 1 new; and 1 more"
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
        "High load: a not evaluated"
    );
    assert_eq!(
        subject_for(Status::WithinBudget),
        "High load: a evaluated again"
    );
}

#[test]
fn a_replay_says_that_it_is_old_and_is_never_all_clear() {
    let mut replay = report(0, &[(Status::Restored, "a")]);
    replay.is_replay = true;
    assert_eq!(subject(&replay), "Sent again: High load: a restored");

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
        "  New",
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
        "CRITICAL: Third: x (load_one = 7.2); Disk full: se01 (load_one = 7.2); and 1 more"
    );
    for text in all_texts(&report) {
        let critical = text.find("New (CRITICAL)").unwrap();
        assert!(critical < text.find("New (info)").unwrap());
    }

    let [_, html, _] = all_texts(&report);
    assert!(html.contains("background: #d00000"));
    assert!(html.contains("3px solid #667085"));
}

#[test]
fn info_is_no_bad_news_and_the_end_of_a_critical_alert_is_no_emergency() {
    let mut info = report(1, &[(Status::Matched, "a")]);
    info.items[0].severity = Severity::Info;
    assert_eq!(subject(&info), "Info: High load: a (load_one = 7.2)");
    assert!(!Wording::new(&info).has_bad_news());

    let mut ended = report(0, &[(Status::Restored, "a")]);
    ended.items[0].severity = Severity::Critical;
    assert_eq!(subject(&ended), "High load: a restored, all clear");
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
    assert_eq!(subject(&rise), "CRITICAL: High load: a raised to critical");

    let folded = shifted(Status::Matched, Severity::Warning, Severity::Critical);
    assert_eq!(
        subject(&folded),
        "CRITICAL: High load: a (was warning, load_one = 7.2)"
    );

    let fall = shifted(Status::Changed, Severity::Critical, Severity::Warning);
    assert_eq!(subject(&fall), "High load: a lowered to warning");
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
    assert!(text.contains("- Ongoing (CRITICAL): urgent"), "{text}");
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
        "High load: a acknowledged by ada, a restored, all clear"
    );

    report.items[0].status = Status::Unacknowledged;
    assert_eq!(
        subject(&report),
        "High load: a no longer acknowledged, a restored"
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
        "xsieve: you are on call for ops until 11 Jan 09:00 CET; High load: a ongoing"
    );
    for text in all_texts(&report) {
        assert!(text.contains("acknowledged by ada, load_one = 7.2"));
    }
}
