//! Alerts and notices as rows.

use serde::{Deserialize, Serialize};

use crate::rules::{Alert, AlertState, Notice, ReportSchedule};
use crate::store::codec::{pack, to_json};
use crate::store::{Batch, Row, row};
use crate::{AlertId, ChannelId, Error, Result, SubscriptionId, Time};

/// What [`read_alert`] expects.
pub(crate) const ALERT_COLUMNS: &str =
    "id, subscription, owner, key, opened_at, state, ended_at, data, view, scope";

pub(crate) fn read_alert(row: &Row) -> Result<Alert> {
    let state = row.text(5)?;
    let state = AlertState::ALL
        .into_iter()
        .find(|known| known.name() == state);
    Ok(Alert {
        id: AlertId(row.number(0)?),
        subscription: SubscriptionId(row.number(1)?),
        owner: row.number(2)?,
        key: row.get::<Option<String>>(3)?.map(Into::into),
        opened_at: row.time(4)?,
        state: state.ok_or_else(|| Error::internal("an alert's state is unknown"))?,
        ended_at: row.optional_time(6)?,
        ..row.json(7)?
    })
}

/// An alert, with its view and its scope.
pub(crate) struct StoredAlert {
    pub alert: Alert,
    pub view: String,
    pub scope: String,
}

impl StoredAlert {
    pub fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            alert: read_alert(row)?,
            view: row.text(8)?,
            scope: row.text(9)?,
        })
    }
}

/// The body of a row of `notices`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Notices {
    pub view: String,
    pub scope: String,
    pub notices: Vec<Notice>,
}

/// Id, subscription, owner, key, opened, state, ended, live, acknowledged, event, data.
type AlertRow = (
    i64,
    i64,
    i64,
    Option<String>,
    i64,
    AlertState,
    Option<i64>,
    bool,
    bool,
    Option<i64>,
    String,
);

/// Rows of one scope. A large publication stores these in `backlog` first.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Rows {
    new_alerts: Vec<AlertRow>,
    changed_alerts: Vec<AlertRow>,
    notices: Vec<(ChannelId, ReportSchedule, SubscriptionId, Vec<Notice>)>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.new_alerts.len()
            + self.changed_alerts.len()
            + self.notices.iter().map(|list| list.3.len()).sum::<usize>()
    }

    pub fn push_alert(&mut self, alert: &Alert, is_new: bool) {
        if is_new {
            &mut self.new_alerts
        } else {
            &mut self.changed_alerts
        }
        .push((
            alert.id.0,
            alert.subscription.0,
            alert.owner,
            alert.key.as_deref().map(Into::into),
            alert.opened_at.0,
            alert.state,
            alert.ended_at.map(|time| time.0),
            alert.is_live(),
            alert.acknowledgement.is_some(),
            alert.details.event.map(|event| event.0),
            to_json(alert),
        ));
    }

    pub fn push_notices(
        &mut self,
        (channel, lane, subscription): (ChannelId, ReportSchedule, SubscriptionId),
        notices: Vec<Notice>,
    ) {
        self.notices.push((channel, lane, subscription, notices));
    }

    pub fn channel(&self) -> Option<ChannelId> {
        self.notices.last().map(|list| list.0)
    }

    pub fn write(self, view: &str, scope: &str, now: Time, batch: &mut Batch) {
        let alert = |(
            id,
            subscription,
            owner,
            key,
            opened_at,
            state,
            ended_at,
            live,
            acknowledged,
            event,
            data,
        ): AlertRow| {
            row![
                id,
                subscription,
                owner,
                view,
                scope,
                key,
                opened_at,
                state.name(),
                ended_at,
                live,
                acknowledged,
                event,
                data
            ]
        };
        let insert = "INSERT {whole} INTO alerts \
            (id, subscription, owner, view, scope, key, opened_at, state, ended_at, live, acknowledged, event, data)";
        batch.insert(insert, self.new_alerts.into_iter().map(alert), "");
        batch.insert(
            insert,
            self.changed_alerts.into_iter().map(alert),
            "ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, key = excluded.key, state = excluded.state, \
             ended_at = excluded.ended_at, live = excluded.live, acknowledged = excluded.acknowledged, \
             event = excluded.event, data = excluded.data",
        );
        let mut lanes: Vec<(ChannelId, ReportSchedule)> =
            self.notices.iter().map(|list| (list.0, list.1)).collect();
        lanes.dedup();
        let notices = self
            .notices
            .into_iter()
            .map(|(channel, lane, subscription, notices)| {
                row![
                    channel,
                    lane.0,
                    subscription,
                    now,
                    pack(&Notices {
                        view: view.into(),
                        scope: scope.into(),
                        notices
                    })
                ]
            });
        batch.insert(
            "INSERT {whole} INTO notices (channel, lane, subscription, at, body)",
            notices,
            "",
        );
        crate::reports::wake_lanes(lanes, now, batch);
    }
}
