//! `deliveries`: each channel's queue, which is also the log of what was sent.
//!
//! This file writes them. [`queue`] reads them for sending, and [`log`] for people.

mod log;
mod queue;

pub use log::*;
pub use queue::*;
use xsieve_engine::catalog::Channel;
use xsieve_engine::codec::{pack, to_json};
use xsieve_engine::deliveries::{DeliveryKind, DeliveryLog, DeliveryState};
use xsieve_engine::reports::{Content, Debt};
use xsieve_engine::{ChannelId, DeliveryId, Result, Time};

use super::purge::delete_gradually;
use crate::{Batch, Statement, Store, row, sql};

pub struct NewDelivery<'a> {
    pub id: DeliveryId,
    pub kind: DeliveryKind,
    pub content: &'a Content,
    pub state: DeliveryState,
    pub log: DeliveryLog,
}

impl<'a> NewDelivery<'a> {
    pub fn pending(id: DeliveryId, kind: DeliveryKind, content: &'a Content) -> Self {
        Self {
            id,
            kind,
            content,
            state: DeliveryState::Pending,
            log: DeliveryLog::default(),
        }
    }
}

pub fn insert(batch: &mut Batch, channel: &Channel, deliveries: &[NewDelivery<'_>], now: Time) {
    let rows = deliveries.iter().map(|delivery| {
        row![
            delivery.id,
            channel.id,
            channel.owner.number(),
            delivery.kind.name(),
            delivery.state.name(),
            now,
            delivery.content.entries.len(),
            delivery.content.has_urgent_news(),
            to_json(&delivery.log),
            pack(delivery.content)
        ]
    });
    let insert = "INSERT INTO deliveries \
        (id, channel, owner, kind, state, created_at, items, is_urgent, log, body)";
    batch.insert(insert, rows, "");
}

pub fn set_state(id: DeliveryId, state: DeliveryState, log: &DeliveryLog) -> Statement {
    let update = "UPDATE deliveries SET state = ?, log = ? WHERE id = ?";
    sql!(update, state.name(), to_json(log), id)
}

/// Puts a finished delivery back into its queue, at its old place.
pub fn requeue(id: DeliveryId, log: &DeliveryLog) -> Statement {
    set_state(id, DeliveryState::Pending, log).then(sql!("AND state <> 'pending'"))
}

pub fn set_content(id: DeliveryId, content: &Content) -> Statement {
    let update = "UPDATE deliveries SET body = ?, items = ?, is_urgent = ? WHERE id = ?";
    let is_urgent = content.has_urgent_news();
    sql!(update, pack(content), content.entries.len(), is_urgent, id)
}

/// Only a report can leave a debt.
pub fn set_debt(id: DeliveryId, debt: Debt) -> Statement {
    let update = "UPDATE deliveries SET debt = ? WHERE id = ? AND kind = 'report'";
    sql!(update, debt.name(), id)
}

/// As a guard, this holds if the delivery still had a debt.
pub fn clear_debt(id: DeliveryId) -> Statement {
    sql!(
        "UPDATE deliveries SET debt = NULL WHERE id = ? AND debt IS NOT NULL",
        id
    )
}

/// Fails what waits for a channel that is being deleted, and forgets what it is owed.
pub fn abandon_channel(batch: &mut Batch, channel: ChannelId) {
    let fail = "UPDATE deliveries SET state = 'failed' WHERE channel = ? AND state = 'pending'";
    batch.push(sql!(fail, channel));
    let forgive = "UPDATE deliveries SET debt = NULL WHERE channel = ? AND debt IS NOT NULL";
    batch.push(sql!(forgive, channel));
}

/// A delivery with a debt stays until a later report has made up for it.
pub async fn purge_finished(store: &Store, before: Time) -> Result {
    let finished = "SELECT id FROM deliveries \
        WHERE state <> 'pending' AND debt IS NULL AND created_at < ?";
    delete_gradually(store, "deliveries", sql!(finished, before)).await
}
