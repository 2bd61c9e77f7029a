//! The table `wsn_publishers`, which has a row for each registration.
//!
//! A node that deals with a publisher holds a lease on its row, until `held_until`.

use xsieve_broker::{Result, Time, UserId};
use xsieve_store::codec::{read_json, to_json};
use xsieve_store::{Batch, Row, Statement, Store, sql};

use crate::keys::{InboxKey, RegistrationId};
use crate::registration::Registration;

/// A row on which no node held a lease when it was read.
pub(crate) struct UnleasedRow {
    /// [`take_lease`] compares this text, to find out whether the row has changed since.
    data: String,
    /// This overrides the registration's own end, as [`mark_ended`] changes only the column.
    pub ends_at: Option<Time>,
}

impl UnleasedRow {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            data: row.read("data")?,
            ends_at: row.read("ends_at")?,
        })
    }

    pub fn registration(&self) -> Result<Registration> {
        read_json(&self.data)
    }
}

fn select_active(now: Time) -> Statement {
    sql!(
        "SELECT data FROM wsn_publishers WHERE (ends_at IS NULL OR ends_at > ?)",
        now
    )
}

fn read_registration(row: &Row) -> Result<Registration> {
    row.read_json("data")
}

pub(crate) async fn all_active(store: &Store, now: Time) -> Result<Vec<Registration>> {
    store.all(select_active(now), read_registration).await
}

pub(crate) async fn active_by_id(
    store: &Store,
    id: &RegistrationId,
    now: Time,
) -> Result<Option<Registration>> {
    let select = select_active(now).then(sql!("AND id = ?", id));
    store.first(select, read_registration).await
}

pub(crate) async fn active_by_inbox(
    store: &Store,
    inbox: &InboxKey,
    now: Time,
) -> Result<Option<Registration>> {
    let select = select_active(now).then(sql!("AND inbox = ?", inbox));
    store.first(select, read_registration).await
}

pub(crate) async fn inbox_exists(store: &Store, inbox: &InboxKey) -> Result<bool> {
    let select = sql!("SELECT 1 FROM wsn_publishers WHERE inbox = ?", inbox);
    store.finds(select).await
}

pub(crate) async fn count_owned_by(store: &Store, owner: UserId) -> Result<i64> {
    let select = sql!(
        "SELECT count(*) AS owned FROM wsn_publishers WHERE owner = ?",
        owner
    );
    let owned = store.first(select, |row| row.read("owned")).await?;
    Ok(owned.unwrap_or(0))
}

pub(crate) async fn all_unleased(store: &Store, now: Time) -> Result<Vec<UnleasedRow>> {
    let select = sql!(
        "SELECT data, ends_at FROM wsn_publishers WHERE held_until <= ?",
        now
    );
    store.all(select, UnleasedRow::read).await
}

pub(crate) async fn insert_leased(
    store: &Store,
    registration: &Registration,
    held_until: Time,
) -> Result {
    let insert = sql!(
        "INSERT INTO wsn_publishers (id, inbox, owner, ends_at, held_until, data) \
         VALUES (?, ?, ?, ?, ?, ?)",
        &registration.id,
        &registration.inbox,
        registration.owner,
        registration.ends_at,
        held_until,
        to_json(registration)
    );
    store.write(insert).await
}

/// Returns false if another node has taken the lease, or has changed the row since it was read.
pub(crate) async fn take_lease(
    store: &Store,
    id: &RegistrationId,
    as_read: &UnleasedRow,
    now: Time,
    held_until: Time,
) -> Result<bool> {
    let update = sql!(
        "UPDATE wsn_publishers SET held_until = ? WHERE id = ? AND held_until <= ? AND data = ?",
        held_until,
        id,
        now,
        &as_read.data
    );
    store.try_write(Batch::guarded(update)).await
}

pub(crate) async fn save_and_release(store: &Store, registration: &Registration) -> Result {
    let update = sql!(
        "UPDATE wsn_publishers SET data = ?, held_until = 0 WHERE id = ?",
        to_json(registration),
        &registration.id
    );
    store.write(update).await
}

/// The row stays until the broker's subscriptions at the publisher have been ended.
pub(crate) async fn mark_ended(store: &Store, id: &RegistrationId) -> Result {
    let update = sql!("UPDATE wsn_publishers SET ends_at = 0 WHERE id = ?", id);
    store.write(update).await
}

pub(crate) async fn delete(store: &Store, id: &RegistrationId) -> Result {
    let delete = sql!("DELETE FROM wsn_publishers WHERE id = ?", id);
    store.write(delete).await
}
