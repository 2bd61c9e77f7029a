//! Reading an entry that the migration to format 4 took over from the table `backlog`.

use serde::Deserialize;

use super::{AlertRow, Decision, JournalWriter, NoticeLists};
use crate::codec::{decompress, new_binary, read_json};
use crate::rules::{Notice, ReportSchedule};
use crate::{AlertId, AlertState, ChannelId, EventId, Result, SubscriptionId, Time};

#[derive(Deserialize)]
struct BacklogRow {
    new_alerts: Vec<JsonAlert>,
    changed_alerts: Vec<JsonAlert>,
    notices: Vec<JsonNotices>,
}

/// It was stored as an array, so the fields must keep their order.
#[derive(Deserialize)]
struct JsonAlert {
    id: i64,
    subscription: i64,
    owner: i64,
    key: Option<String>,
    opened_at: i64,
    state: AlertState,
    ended_at: Option<i64>,
    is_live: bool,
    is_acknowledged: bool,
    event: Option<EventId>,
    data: String,
}

/// This was stored as an array too.
#[derive(Deserialize)]
struct JsonNotices {
    channel: ChannelId,
    schedule: ReportSchedule,
    subscription: SubscriptionId,
    notices: Vec<Notice>,
}

impl JsonAlert {
    fn decision(&self, is_new: bool) -> Decision<'_> {
        Decision::Alert(AlertRow {
            id: AlertId(self.id),
            is_new,
            subscription: SubscriptionId(self.subscription),
            owner: self.owner,
            key: self.key.as_deref(),
            opened_at: Time(self.opened_at),
            state: self.state,
            ended_at: self.ended_at.map(Time),
            is_live: self.is_live,
            is_acknowledged: self.is_acknowledged,
            event: self.event,
            body: self.data.as_bytes(),
        })
    }
}

/// Gives the same decisions in the binary form.
pub(super) fn convert(json: &[u8], view: &str, scope: &str) -> Result<Vec<u8>> {
    let row: BacklogRow = read_json(json)?;
    let mut writer = JournalWriter::default();
    for alert in &row.new_alerts {
        writer.add(&alert.decision(true));
    }
    for alert in &row.changed_alerts {
        writer.add(&alert.decision(false));
    }

    let mut lists = NoticeLists::default();
    for list in &row.notices {
        for notice in &list.notices {
            lists.add(list.channel, list.schedule, list.subscription, notice);
        }
    }
    writer.add_notices(lists, view, scope);

    let mut body = new_binary();
    for entry in writer.finish() {
        body.extend(decompress(&entry.body)?.into_iter().skip(1));
    }
    Ok(body)
}
