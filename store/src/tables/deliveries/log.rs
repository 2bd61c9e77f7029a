//! Reading deliveries for people: as a log, a feed or a stream.

use std::collections::BTreeMap;

use xsieve_engine::catalog::Owner;
use xsieve_engine::deliveries::{DeliveryKind, DeliveryLog, DeliveryState};
use xsieve_engine::{ChannelId, DeliveryId, Result, Time, UserId};

use super::queue::{self, Delivery, Sequence, read_kind, read_log, read_state};
use crate::tables::Listing;
use crate::{Row, Statement, Store, sql};

const SELECT_SUMMARY: &str = "SELECT sequence, id, deliveries.channel AS channel, owner, kind, \
    state, created_at, items, log, due_at, leased \
    FROM deliveries LEFT JOIN outlets ON outlets.channel = deliveries.channel WHERE";

/// A delivery without what it says.
pub struct DeliverySummary {
    pub sequence: Sequence,
    pub id: DeliveryId,
    pub channel: ChannelId,
    /// This is the number of its channel's user or team.
    pub owner: i64,
    pub kind: DeliveryKind,
    pub state: DeliveryState,
    pub created_at: Time,
    pub items: u64,
    pub log: DeliveryLog,
    pub queue_due_at: Option<Time>,
    /// An attempt on its channel is under way.
    pub is_queue_leased: bool,
}

fn read_summary(row: &Row) -> Result<DeliverySummary> {
    let leased: Option<i64> = row.read("leased")?;
    Ok(DeliverySummary {
        sequence: Sequence(row.read("sequence")?),
        id: row.read("id")?,
        channel: row.read("channel")?,
        owner: row.read("owner")?,
        kind: read_kind(row)?,
        state: read_state(row)?,
        created_at: row.read("created_at")?,
        items: row.read("items")?,
        log: read_log(row)?,
        queue_due_at: row.read("due_at")?,
        is_queue_leased: leased == Some(1),
    })
}

/// A delivery must fit all that is given.
#[derive(Clone, Default)]
pub struct Selection {
    pub owners: Option<Vec<Owner>>,
    pub state: Option<DeliveryState>,
    pub channel: Option<ChannelId>,
    pub created_since: Option<Time>,
}

impl Selection {
    fn narrow(self, mut query: Statement) -> Statement {
        if let Some(owners) = &self.owners {
            query.push(sql!("AND").then(is_of(owners)));
        }
        if let Some(state) = self.state {
            query.push(sql!("AND state = ?", state.name()));
        }
        if let Some(channel) = self.channel {
            query.push(sql!("AND deliveries.channel = ?", channel));
        }
        if let Some(time) = self.created_since {
            query.push(sql!("AND created_at >= ?", time));
        }
        query
    }
}

/// They come newest first.
pub async fn list(
    store: &Store,
    selection: Selection,
    before: Sequence,
    listing: Listing<'_>,
) -> Result<Vec<DeliverySummary>> {
    let select = selection.narrow(sql!(SELECT_SUMMARY).then(sql!("sequence < ?", before)));
    store
        .all(listing.finish(select, "log", "sequence DESC"), read_summary)
        .await
}

/// They come newest first. The ids must be few enough for one statement.
pub async fn summaries(store: &Store, ids: &[DeliveryId]) -> Result<Vec<DeliverySummary>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let select = sql!(SELECT_SUMMARY)
        .then(sql!("id IN").list(ids.iter().copied()))
        .then(sql!("ORDER BY sequence DESC"));
    store.all(select, read_summary).await
}

pub async fn failed_reports(
    store: &Store,
    selection: Selection,
) -> Result<BTreeMap<ChannelId, Vec<DeliveryId>>> {
    let failed =
        sql!("SELECT channel, id FROM deliveries WHERE state = 'failed' AND kind = 'report'");
    let mut by_channel: BTreeMap<ChannelId, Vec<DeliveryId>> = BTreeMap::new();
    for row in store.rows(selection.narrow(failed)).await? {
        by_channel
            .entry(row.read("channel")?)
            .or_default()
            .push(row.read("id")?);
    }
    Ok(by_channel)
}

/// The other kinds of delivery are messages about the account, which have no content.
fn select_reports_of(owners: &[Owner]) -> Statement {
    queue::select()
        .then(is_of(owners))
        .then(sql!("AND kind IN ('report', 'test')"))
}

fn is_of(owners: &[Owner]) -> Statement {
    sql!("owner IN").list(owners.iter().map(|owner| owner.number()))
}

pub async fn report(store: &Store, owners: &[Owner], id: DeliveryId) -> Result<Option<Delivery>> {
    let select = select_reports_of(owners).then(sql!("AND id = ?", id));
    store.first(select, queue::read).await
}

pub async fn report_after(
    store: &Store,
    owner: UserId,
    channel: Option<ChannelId>,
    after: Sequence,
) -> Result<Option<Delivery>> {
    let select = select_reports_of(&[Owner::User(owner)])
        .then(sql!("AND sequence > ?", after))
        .then_if(channel.map(|channel| sql!("AND channel = ?", channel)))
        .then(sql!("ORDER BY sequence LIMIT 1"));
    store.first(select, queue::read).await
}

pub async fn newest_delivered_reports(
    store: &Store,
    owner: Owner,
    channel: ChannelId,
    most: usize,
) -> Result<Vec<Delivery>> {
    let newest = "AND channel = ? AND state = 'delivered' ORDER BY sequence DESC LIMIT ?";
    let select = select_reports_of(&[owner]).then(sql!(newest, channel, most));
    store.all(select, queue::read).await
}

/// The place of one of the owner's deliveries, or without an id of their last. It is the start if
/// there is no such delivery.
pub async fn sequence_of(store: &Store, owner: UserId, id: Option<DeliveryId>) -> Result<Sequence> {
    let select = sql!("SELECT sequence FROM deliveries WHERE owner = ?", owner)
        .then_if(id.map(|id| sql!("AND id = ?", id)))
        .then(sql!("ORDER BY sequence DESC LIMIT 1"));
    store.number(select).await.map(Sequence)
}
