//! The publications that wait to be exported. Each is queued in its own commit, so none is lost
//! while a link is down.

use xsieve_filter::Document;

use crate::catalog::glob_matches;
use crate::rules::read_stored;
use crate::scopes::Accepted;
use crate::store::codec::{decompress, to_json};
use crate::store::{Batch, sql};
use crate::{Broker, Result, Time, retrying};

const NUMBERED_AT_ONCE: usize = 256;

/// A publication that is next to be exported.
pub struct Outbound {
    /// Its place in the queue.
    pub sequence: i64,
    /// Counts from 1 for each link. A gap means that publications were dropped.
    pub number: i64,
    /// Goes on rising when the numbers start again, as after a restore.
    pub numbered_at: Time,
    pub at: Time,
    pub scope: String,
    /// The sites that it came through.
    pub route: Vec<String>,
    body: Vec<u8>,
}

impl Outbound {
    /// None, if the publisher only said that it is alive.
    pub fn documents(&self) -> Result<Vec<Document>> {
        let body = decompress(&self.body)?;
        if body.is_empty() {
            Ok(Vec::new())
        } else {
            read_stored(&body)
        }
    }
}

impl Broker {
    pub(crate) fn queue_for_export(
        &self,
        view: &str,
        scope: &str,
        accepted: &Accepted,
        now: Time,
        batch: &mut Batch,
    ) {
        for export in self
            .sources()
            .iter()
            .filter(|own| own.view == view && glob_matches(&own.scope, scope))
        {
            if let Some(keep) = export.source.exports_within() {
                let insert = "INSERT INTO outbound (link, scope, at, expires_at, route, body) VALUES (?, ?, ?, ?, ?, ?)";
                let (route, body) = (
                    to_json(&accepted.options.route),
                    accepted.compressed.clone(),
                );
                batch.push(sql!(
                    insert,
                    &export.name,
                    scope,
                    now,
                    now + keep,
                    route,
                    body
                ));
            }
        }
    }

    pub async fn has_outbound(&self, link: &str) -> Result<bool> {
        Ok(self
            .store
            .row(sql!(
                "SELECT sequence FROM outbound WHERE link = ? LIMIT 1",
                link
            ))
            .await?
            .is_some())
    }

    /// The one after `previous`, or the first. There is none while the link is cut.
    pub async fn next_outbound(
        &self,
        link: &str,
        previous: Option<&Outbound>,
    ) -> Result<Option<Outbound>> {
        let next = "SELECT sequence, number, outbound.numbered_at, at, scope, route, body FROM outbound, polls \
            WHERE link = ? AND source = link AND cut = 0 AND number > ? AND sequence > ? ORDER BY sequence LIMIT 1";
        if previous.is_none() {
            retrying(|| self.number_outbound(link)).await?;
        }
        let (number, sequence) = previous.map_or((0, 0), |own| (own.number, own.sequence));
        let Some(row) = self.store.row(sql!(next, link, number, sequence)).await? else {
            return Ok(None);
        };
        Ok(Some(Outbound {
            sequence: row.number(0)?,
            number: row.number(1)?,
            numbered_at: row.time(2)?,
            at: row.time(3)?,
            scope: row.text(4)?,
            route: row.json(5)?,
            body: row.bytes(6)?,
        }))
    }

    /// A number is stored before it is sent, so that a repeat has the same one. Rows may commit out
    /// of sequence, so no more are numbered until those that have a number are gone.
    async fn number_outbound(&self, link: &str) -> Result {
        let counter = self
            .store
            .row(sql!(
                "SELECT numbered, numbered_at FROM polls WHERE source = ?",
                link
            ))
            .await?;
        let Some(counter) = counter else {
            return Ok(());
        };
        let first = sql!(
            "SELECT sequence, number FROM outbound WHERE link = ? ORDER BY sequence LIMIT ?",
            link,
            2 * NUMBERED_AT_ONCE
        );
        let mut rows = self
            .store
            .all(first, |row| {
                Ok((row.number(0)?, row.get::<Option<i64>>(1)?))
            })
            .await?;
        if rows.is_empty() || rows.iter().any(|row| row.1.is_some()) {
            return Ok(());
        }
        rows.truncate(NUMBERED_AT_ONCE);
        let (before, at) = (counter.number(0)?, counter.time(1)?.max(self.now()));
        let count = "UPDATE polls SET numbered = numbered + ?, numbered_at = ? WHERE source = ? AND numbered = ?";
        let mut batch = Batch::guarded(sql!(count, rows.len(), at, link, before));
        for ((sequence, _), number) in rows.into_iter().zip(before + 1..) {
            let set = "UPDATE outbound SET number = ?, numbered_at = ? WHERE sequence = ? AND number IS NULL";
            batch.guard(sql!(set, number, at, sequence));
        }
        self.store.write(batch).await
    }

    /// Forgets the one with this place and number, and all before it.
    pub async fn finish_outbound(&self, link: &str, sequence: i64, number: i64) -> Result {
        let done = "DELETE FROM outbound WHERE link = ? AND sequence <= ? AND number <= ?";
        self.store.write(sql!(done, link, sequence, number)).await
    }
}

/// What is dropped uses up its number, so that importers see the gap.
pub(crate) fn drop_expired(now: Time, most_bytes: u64, batch: &mut Batch) {
    let newest_first = "SELECT sequence, sum(length(body)) OVER (PARTITION BY link ORDER BY sequence DESC) AS bytes FROM outbound";
    let beyond = format!("SELECT sequence FROM ({newest_first}) AS kept WHERE bytes > ?");
    let most_bytes = most_bytes.min(i64::MAX as u64) as i64;
    batch.push(sql!(
        format!("UPDATE outbound SET expires_at = 0 WHERE sequence IN ({beyond})"),
        most_bytes
    ));
    let unnumbered = "FROM outbound WHERE link = source AND number IS NULL AND expires_at <= ?";
    let count = format!(
        "UPDATE polls SET numbered = numbered + (SELECT count(*) {unnumbered}) WHERE EXISTS (SELECT 1 {unnumbered})"
    );
    batch.push(sql!(count, now, now));
    batch.push(sql!("DELETE FROM outbound WHERE expires_at <= ?", now));
}
