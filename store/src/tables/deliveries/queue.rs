//! Reading deliveries in order to send them, or to make up for them.

use std::collections::BTreeMap;

use xsieve_engine::codec::read_json;
use xsieve_engine::deliveries::{DeliveryKind, DeliveryLog, DeliveryState};
use xsieve_engine::reports::{Content, Debt};
use xsieve_engine::{ChannelId, DeliveryId, Result, Time};

use crate::{Row, Statement, Store, Value, sql};

const COLUMNS: &str = "sequence, id, kind, state, debt, created_at, log, body";

/// A place in the order in which all deliveries were queued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sequence(pub i64);

impl Sequence {
    pub const END: Self = Self(i64::MAX);
}

impl From<Sequence> for Value {
    fn from(sequence: Sequence) -> Self {
        sequence.0.into()
    }
}

pub struct Delivery {
    pub sequence: Sequence,
    pub id: DeliveryId,
    pub kind: DeliveryKind,
    pub state: DeliveryState,
    pub debt: Option<Debt>,
    pub created_at: Time,
    pub log: DeliveryLog,
    /// It is `None` if the row is damaged, which must hold up no other delivery.
    pub content: Option<Content>,
}

pub(super) fn select() -> Statement {
    sql!(format!("SELECT {COLUMNS} FROM deliveries WHERE"))
}

pub(super) fn read(row: &Row) -> Result<Delivery> {
    let debt: Option<String> = row.read("debt")?;
    Ok(Delivery {
        sequence: Sequence(row.read("sequence")?),
        id: row.read("id")?,
        kind: read_kind(row)?,
        state: read_state(row)?,
        debt: debt.as_deref().map(Debt::named),
        created_at: row.read("created_at")?,
        log: read_log(row)?,
        content: row.unpack("body").ok(),
    })
}

pub(super) fn read_kind(row: &Row) -> Result<DeliveryKind> {
    let name: String = row.read("kind")?;
    Ok(DeliveryKind::named(&name))
}

pub(super) fn read_state(row: &Row) -> Result<DeliveryState> {
    let name: String = row.read("state")?;
    Ok(DeliveryState::named(&name))
}

/// A damaged log reads as empty, so that it cannot keep its delivery from being sent or shown.
pub(super) fn read_log(row: &Row) -> Result<DeliveryLog> {
    let text: String = row.read("log")?;
    Ok(read_json(text).unwrap_or_default())
}

#[derive(Clone, Copy, PartialEq)]
pub enum QueueOrder {
    /// This is the order of an index, which matters as a program's queue can be very long.
    OldestFirst,
    /// Someone is waiting for a message about their account.
    ReportsLast,
}

pub struct QueueHead {
    pub delivery: Delivery,
    /// The channel has missed earlier reports.
    pub has_debts: bool,
}

pub async fn head_of_queue(
    store: &Store,
    channel: ChannelId,
    order: QueueOrder,
) -> Result<Option<QueueHead>> {
    let order = match order {
        QueueOrder::OldestFirst => "sequence",
        QueueOrder::ReportsLast => "kind = 'report', sequence",
    };
    let first_debt = "SELECT min(id) FROM deliveries WHERE channel = ? AND debt IS NOT NULL";
    let select = format!(
        "SELECT {COLUMNS}, ({first_debt}) AS first_debt FROM deliveries \
         WHERE channel = ? AND state = 'pending' ORDER BY {order} LIMIT 1"
    );
    let read_head = |row: &Row| {
        let first_debt: Option<DeliveryId> = row.read("first_debt")?;
        Ok(QueueHead {
            delivery: read(row)?,
            has_debts: first_debt.is_some(),
        })
    };
    store.first(sql!(select, channel, channel), read_head).await
}

pub async fn with_id(store: &Store, id: DeliveryId) -> Result<Option<Delivery>> {
    store.first(select().then(sql!("id = ?", id)), read).await
}

/// The channel's first pending delivery after a place in the order, other than one.
pub async fn next_pending(
    store: &Store,
    channel: ChannelId,
    after: Sequence,
    besides: Option<DeliveryId>,
) -> Result<Option<Delivery>> {
    let condition = "channel = ? AND state = 'pending' AND sequence > ? AND id <> ? \
        ORDER BY sequence LIMIT 1";
    let condition = sql!(condition, channel, after, besides.unwrap_or_default());
    store.first(select().then(condition), read).await
}

pub struct WaitingDelivery {
    pub id: DeliveryId,
    pub log: DeliveryLog,
}

/// The pending deliveries behind `head` that were made at or before a time.
pub async fn waiting_since(
    store: &Store,
    channel: ChannelId,
    head: DeliveryId,
    time: Time,
) -> Result<Vec<WaitingDelivery>> {
    let select = "SELECT id, log FROM deliveries \
        WHERE channel = ? AND state = 'pending' AND id <> ? AND created_at <= ?";
    let read = |row: &Row| {
        Ok(WaitingDelivery {
            id: row.read("id")?,
            log: read_log(row)?,
        })
    };
    store.all(sql!(select, channel, head, time), read).await
}

fn select_any_pending(channel: ChannelId) -> Statement {
    sql!(
        "SELECT 1 FROM deliveries WHERE channel = ? AND state = 'pending' LIMIT 1",
        channel
    )
}

pub async fn has_pending(store: &Store, channel: ChannelId) -> Result<bool> {
    store.finds(select_any_pending(channel)).await
}

pub async fn has_urgent_pending(store: &Store, channel: ChannelId) -> Result<bool> {
    let select = "SELECT 1 FROM deliveries \
        WHERE channel = ? AND state = 'pending' AND is_urgent = 1 LIMIT 1";
    store.finds(sql!(select, channel)).await
}

/// This is a guard.
pub fn none_pending(channel: ChannelId) -> Statement {
    sql!("SELECT 1 WHERE NOT EXISTS (")
        .then(select_any_pending(channel))
        .then(sql!(")"))
}

pub async fn oldest_pending(store: &Store) -> Result<Option<Time>> {
    let select = sql!("SELECT min(created_at) AS oldest FROM deliveries WHERE state = 'pending'");
    let oldest = store.first(select, |row| row.read("oldest")).await?;
    Ok(oldest.flatten())
}

/// They come in order.
pub async fn with_debts(store: &Store, channel: ChannelId) -> Result<Vec<Delivery>> {
    let condition = sql!(
        "channel = ? AND debt IS NOT NULL ORDER BY sequence",
        channel
    );
    store.all(select().then(condition), read).await
}

pub async fn last_finished_before(
    store: &Store,
    channel: ChannelId,
    before: Sequence,
) -> Result<Option<Delivery>> {
    let condition = "channel = ? AND state <> 'pending' AND sequence < ? \
        ORDER BY sequence DESC LIMIT 1";
    store
        .first(select().then(sql!(condition, channel, before)), read)
        .await
}

/// They come newest first. There may be thousands, so each is unpacked only when it is asked for.
pub async fn finished_among(
    store: &Store,
    ids: &[DeliveryId],
) -> Result<impl Iterator<Item = Result<Delivery>> + use<>> {
    let select = select().then(sql!("state <> 'pending' AND id IN"));
    let mut newest_last = BTreeMap::new();
    for row in store.rows_among(select, ids).await? {
        newest_last.insert(Sequence(row.read("sequence")?), row);
    }
    Ok(newest_last.into_values().rev().map(|row| read(&row)))
}
