//! `audit`: who did what. An entry is committed together with its act.

use xsieve_engine::{Result, Time};

use super::Listing;
use crate::{Row, Statement, Store, sql};

pub struct AuditRow {
    pub sequence: i64,
    pub at: Time,
    pub actor: Option<String>,
    pub act: String,
    pub subject: String,
    pub detail: String,
}

fn read(row: &Row) -> Result<AuditRow> {
    Ok(AuditRow {
        sequence: row.read("sequence")?,
        at: row.read("at")?,
        actor: row.read("actor")?,
        act: row.read("act")?,
        subject: row.read("subject")?,
        detail: row.read("detail")?,
    })
}

/// They come newest first.
pub async fn list(store: &Store, before: i64, listing: Listing<'_>) -> Result<Vec<AuditRow>> {
    let select = "SELECT sequence, at, actor, act, subject, detail FROM audit WHERE sequence < ?";
    let searched = "coalesce(actor, '') || ' ' || act || ' ' || subject || ' ' || detail";
    store
        .all(
            listing.finish(sql!(select, before), searched, "sequence DESC"),
            read,
        )
        .await
}

pub fn insert(at: Time, actor: Option<&str>, act: &str, subject: &str, detail: &str) -> Statement {
    let insert = "INSERT INTO audit (at, actor, act, subject, detail) VALUES (?, ?, ?, ?, ?)";
    sql!(insert, at, actor.map(String::from), act, subject, detail)
}

pub fn purge(before: Time) -> Statement {
    sql!("DELETE FROM audit WHERE at < ?", before)
}
