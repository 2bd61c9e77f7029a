//! A report on which a channel's template is tried before it is saved.

use crate::{Item, Reading, Report, Severity, Status, SubscriptionState};

/// One item has what an alert usually has, and the other lacks all that may be missing.
pub(super) fn report() -> Report {
    let subscription = SubscriptionState {
        id: "sub_sample".into(),
        name: "High load".into(),
        state: SubscriptionState::name_for(1).into(),
        open: 1,
        runbook: Some("https://wiki.example.org/load".into()),
        ..SubscriptionState::default()
    };
    let alert = Item {
        alert: Some("al_sample".into()),
        severity: Severity::Critical,
        subscription: subscription.clone(),
        view: Some("cluster".into()),
        scope: Some("north".into()),
        key: Some("wn03".into()),
        host: Some("wn03".into()),
        event: Some(r#"<host name="wn03" load="7.2"/>"#.into()),
        values: vec![Reading {
            name: "load".into(),
            value: "7.2".into(),
        }],
        opened_at: Some(jiff::Timestamp::default()),
        url: Some("https://alerts.example.org/alerts/al_sample".into()),
        ..Item::default()
    };
    let test = Item {
        status: Status::Test,
        subscription,
        message: Some("this channel works".into()),
        ..Item::default()
    };
    Report {
        id: "msg_sample".into(),
        user: "ada".into(),
        items: vec![alert, test],
        link: "https://alerts.example.org/".into(),
        part: 1,
        parts: 1,
        ..Report::default()
    }
}
