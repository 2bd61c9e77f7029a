//! `backlog`: rows of a very large commit that have yet to be spread over `alerts` and `notices`.

use serde::{Deserialize, Serialize, Serializer};
use xsieve_engine::codec::{pack, unpack};
use xsieve_engine::rules::{Alert, Notice, ReportSchedule};
use xsieve_engine::{ChannelId, Result, SubscriptionId, Time};

use super::alerts::{self, AlertRow};
use super::notices::{self, NoticeList, NoticeRow};
use super::report_schedules;
use crate::{Batch, Statement, Store, row, sql};

/// Some alerts and notices of one scope. They are written at once, or else set aside as a piece of
/// backlog.
#[derive(Default, Serialize, Deserialize)]
pub struct ScopeRows {
    new_alerts: Vec<AlertRow>,
    changed_alerts: Vec<AlertRow>,
    notices: Vec<AddressedNotices>,
}

/// It is stored as an array, so the fields must keep their order.
#[derive(Deserialize)]
struct AddressedNotices {
    channel: ChannelId,
    schedule: ReportSchedule,
    subscription: SubscriptionId,
    notices: Vec<Notice>,
}

impl Serialize for AddressedNotices {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (
            self.channel,
            self.schedule,
            self.subscription,
            &self.notices,
        )
            .serialize(serializer)
    }
}

impl ScopeRows {
    /// The number of alerts and notices.
    pub fn count(&self) -> usize {
        let notices: usize = self.notices.iter().map(|list| list.notices.len()).sum();
        self.new_alerts.len() + self.changed_alerts.len() + notices
    }

    pub fn add_new_alert(&mut self, alert: &Alert) {
        self.new_alerts.push(AlertRow::of(alert));
    }

    pub fn add_changed_alert(&mut self, alert: &Alert) {
        self.changed_alerts.push(AlertRow::of(alert));
    }

    pub fn add_notices(
        &mut self,
        channel: ChannelId,
        schedule: ReportSchedule,
        subscription: SubscriptionId,
        notices: Vec<Notice>,
    ) {
        self.notices.push(AddressedNotices {
            channel,
            schedule,
            subscription,
            notices,
        });
    }

    /// The channel of the notices that were added last.
    pub fn last_channel(&self) -> Option<ChannelId> {
        self.notices.last().map(|list| list.channel)
    }

    /// Writes them to their own tables, and wakes the schedules of their reports.
    pub fn write(self, batch: &mut Batch, view: &str, scope: &str, now: Time) {
        alerts::insert(batch, view, scope, self.new_alerts);
        alerts::update(batch, view, scope, self.changed_alerts);

        let mut schedules: Vec<_> = self
            .notices
            .iter()
            .map(|list| (list.channel, list.schedule))
            .collect();
        schedules.dedup();
        let rows = self.notices.into_iter().map(|list| NoticeRow {
            channel: list.channel,
            schedule: list.schedule,
            subscription: list.subscription,
            list: NoticeList {
                view: view.into(),
                scope: scope.into(),
                notices: list.notices,
            },
        });
        notices::insert(batch, rows, now);
        report_schedules::wake(batch, schedules, now);
    }
}

/// Pieces are spread out in the order of their ids.
#[derive(Clone, Copy, Default)]
pub struct PieceId(pub i64);

pub struct BacklogPiece {
    pub id: PieceId,
    packed: Vec<u8>,
}

impl BacklogPiece {
    pub fn new(id: PieceId, rows: &ScopeRows) -> Self {
        Self {
            id,
            packed: pack(rows),
        }
    }

    /// The batch deletes the piece under a guard, so only one node can write its rows.
    pub fn spread_out(self, view: &str, scope: &str, now: Time) -> Result<Batch> {
        let mut batch = Batch::guarded(sql!("DELETE FROM backlog WHERE id = ?", self.id.0));
        let rows: ScopeRows = unpack(&self.packed)?;
        rows.write(&mut batch, view, scope, now);
        Ok(batch)
    }
}

pub async fn next(
    store: &Store,
    view: &str,
    scope: &str,
    after: PieceId,
) -> Result<Option<BacklogPiece>> {
    let select = "SELECT id, body FROM backlog WHERE view = ? AND scope = ? AND id > ? \
        ORDER BY id LIMIT 1";
    let Some(row) = store.row(sql!(select, view, scope, after.0)).await? else {
        return Ok(None);
    };
    Ok(Some(BacklogPiece {
        id: PieceId(row.read("id")?),
        packed: row.read("body")?,
    }))
}

pub fn insert(batch: &mut Batch, view: &str, scope: &str, pieces: Vec<BacklogPiece>) {
    let rows = pieces
        .into_iter()
        .map(|piece| row![piece.id.0, view, scope, piece.packed]);
    batch.insert("INSERT INTO backlog (id, view, scope, body)", rows, "");
}

pub fn delete_view(view: &str) -> Statement {
    sql!("DELETE FROM backlog WHERE view = ?", view)
}

#[cfg(test)]
mod tests {
    use xsieve_engine::codec::{read_json, to_json};

    use super::*;

    #[test]
    fn a_backlog_keeps_its_rows_as_arrays() {
        let stored = r#"{"new_alerts": [[7, 8, 9, "h1", 1000, "open", null, true, false, 5, "{}"]],
            "changed_alerts": [],
            "notices": [["ch_0000000000002", 0, "sub_0000000000008", [{"status": "matched"}]]]}"#;
        let rows: ScopeRows = read_json(stored).unwrap();
        assert_eq!(rows.count(), 2);
        assert_eq!(rows.last_channel(), Some(ChannelId(2)));
        let written = to_json(&rows);
        assert!(written.contains(r#"[[7,8,9,"h1",1000,"open",null,true,false,5,"{}"]]"#));
        assert!(written.contains(r#"[["ch_0000000000002",0,"sub_0000000000008",["#));
    }
}
