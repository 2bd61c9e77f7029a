//! The binary form stores no names, so these tests pin what each number and each place means. If one
//! fails, stores that exist would be misread: add a version to the form instead.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Decision, JournalWriter, write_notice_row};
use crate::catalog::Grounds;
use crate::codec::read_binary;
use crate::ids::digest;
use crate::reports::Entry;
use crate::rules::{Alert, ReportSchedule};
use crate::{
    AlertId, AlertState, ChannelId, EventId, Hold, Severity, SilenceId, Status, SubscriptionId,
    Time, WarningKind,
};

/// The names of an enum's variants, in the order of their numbers.
fn variants<T: Serialize + DeserializeOwned>() -> String {
    let all = (0..).map_while(|number: u8| read_binary::<T>(&[number]).ok());
    let names: Vec<String> = all.map(|variant| json!(variant).to_string()).collect();
    names.join(" ").replace('"', "")
}

fn from<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn details() -> Value {
    json!({"e": [EventId(11), 12, 13], "v": [["load", "9"]], "message": "high", "watched": "up"})
}

#[test]
fn variants_keep_their_numbers() {
    assert_eq!(
        variants::<AlertState>(),
        "open restored gone cancelled occurred"
    );
    assert_eq!(variants::<Hold>(), "silenced flapping for unless");
    assert_eq!(variants::<Grounds>(), "reader owner audience");
    assert_eq!(
        variants::<Status>(),
        "warning matched changed flapping reminder ongoing stale over_budget cancelled steady \
         restored gone fresh test within_budget acknowledged unacknowledged on_call"
    );
    assert_eq!(
        variants::<WarningKind>(),
        "view data subscription channel missed"
    );
}

#[test]
fn a_notice_keeps_its_form() {
    let notice = from(json!({
        "status": "changed", "at": Time(1), "alert": AlertId(2), "key": "k", "opened_at": Time(3), "details": details(),
        "previous": "down", "problem": "data", "is_held": true, "opening_values": [["load", "8"]],
    }));
    let row = write_notice_row(&[Entry::new(SubscriptionId(4), "v", "s", notice)]);
    assert_eq!(digest(row), "q3F7XgYuhdT_Hd25YG9bGqvYd_n32Rll_fmXmE19rBc");
}

#[test]
fn decisions_keep_their_form() {
    let alert: Alert = from(json!({
        "part": "p", "r": 1, "d": details(), "opening": {"message": "a"}, "ending": {"message": "b"},
        "acknowledgement": {"by": "ada", "at": Time(2), "comment": "mine", "until": Time(3)},
        "missing_since": Time(4), "hold": "for", "l": true,
        "h": {"c": [ChannelId(5)], "away": [ChannelId(6)], "at": Time(7), "reminded_at": Time(8), "watched": "w", "escalations": 9},
        "flaps": {"times": [Time(10)], "flapping": true, "told": false},
    }));
    let subscription = SubscriptionId(1);
    let channel = ChannelId(2);

    let mut journal = JournalWriter::default();
    journal.add_alert(&alert);
    journal.add_record(
        &from(json!({"key": "k", "event": "<h/>", "depth": 1, "at": Time(2)})),
        None,
    );
    journal.add(&Decision::RemoveRecord { key: Some("k") });
    journal.add(&Decision::RemoveAllRecords);
    journal.add(&Decision::Notices {
        channel,
        schedule: ReportSchedule(3),
        sections: b"s",
    });
    journal.add(&Decision::HandOver {
        subscription,
        owner: 4,
    });
    journal.add(&Decision::Move {
        subscription,
        channel,
        from: ReportSchedule(5),
        to: ReportSchedule(6),
    });
    journal.add(&Decision::RemoveView { name: "v" });
    journal.add(&Decision::Revisit {
        owner: 7,
        subscription: Some(subscription),
        view: Some("v"),
        scope: Some("s"),
    });
    assert_eq!(
        digest(&journal.finish()[0].body),
        "TyjSlPqw7z3rYPT6QFN0V8xJYFBv3OT5wtTB1jOD_Dc"
    );
}

#[test]
fn an_addendum_keeps_its_form() {
    assert_eq!(variants::<Severity>(), "info warning critical");

    let notice = from(json!({"addendum": {
        "severity": "critical", "previous_severity": "info", "host": "h", "acknowledged_by": "ada", "can_wait": true,
    }}));
    let row = write_notice_row(&[Entry::new(SubscriptionId(4), "v", "s", notice)]);
    assert!(row.ends_with(b"\x80\0\x02\x01\0\x01\x01h\x01\x03ada\x01\0\0"));

    let mut alert: Alert = from(json!({"h": {}}));
    alert.severity = Severity::Critical;
    alert.host = Some("h".into());
    alert.selected_by = vec![SilenceId(3)];
    let heard = alert.heard.as_mut().unwrap();
    heard.severity = Severity::Info;
    heard.acknowledged_by = Some("ada".into());
    let mut journal = JournalWriter::default();
    journal.add_alert(&alert);
    let entry = &journal.finish()[0].body;
    assert!(entry.starts_with(b"\0\x01\x0a\0\x02\x01\x01h"));
    assert!(entry.ends_with(b"\x02\x01\x01h\x01\x06\0\x01\x03ada\0"));
}
