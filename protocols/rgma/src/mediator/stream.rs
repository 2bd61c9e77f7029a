//! Reading on in producers' logs. A continuous query's whole state is its cursor, so it never holds
//! a producer up.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use xsieve_broker::{Error, Result, Time};
use xsieve_store::codec::{read_json, to_json};
use xsieve_store::sql;

use super::{Gathered, QueryOptions};
use crate::Rgma;
use crate::registry::{OVERRUN, RegistryEntry};
use crate::schema::TableRow;

/// Read from one server at once, but for the rest of a batch.
const MOST_ROWS: i64 = 5000;
const MOST_BYTES: i64 = 2 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct StreamCursor {
    /// Where a producer that it has not met before is read from.
    pub since: Time,
    /// The last row that was read of each entry.
    pub entries: BTreeMap<i64, i64>,
    /// Each peer's own cursor.
    pub peers: BTreeMap<String, String>,
}

impl StreamCursor {
    pub fn read(text: &str) -> Result<Self> {
        let cursor = BASE64
            .decode(text)
            .ok()
            .and_then(|json| read_json::<Self>(json).ok());
        cursor.ok_or_else(|| Error::invalid("the cursor is not one that a continuous query gave"))
    }

    pub fn write(&self) -> String {
        BASE64.encode(to_json(self))
    }
}

/// A batch, before its rows are fetched.
struct BatchHeader {
    stored_at: Time,
    entry: i64,
    last_row: i64,
    size: i64,
    bytes: i64,
}

impl Rgma {
    /// The last row that was stored before a time.
    async fn position_at(&self, entry: &RegistryEntry, time: Time) -> Result<i64> {
        let first = "SELECT min(last_row - size) FROM rgma_batches WHERE entry = ? AND stored_at >= ? AND keep_to > ?";
        let row = self
            .broker
            .store()
            .row(sql!(first, entry.id, time, self.broker.now()))
            .await?;
        let position = row
            .map(|row| row.get::<Option<i64>>(0))
            .transpose()?
            .flatten();
        Ok(position
            .unwrap_or(entry.head)
            .clamp(entry.overwritten.min(entry.head), entry.head))
    }

    /// The next rows, oldest first, each with its entry. Moves the cursor of `findings` past them.
    pub(super) async fn read_on(
        &self,
        entries: &[&RegistryEntry],
        manner: &QueryOptions,
        is_start: bool,
        findings: &mut Gathered,
    ) -> Result<Vec<(TableRow, i64)>> {
        let since = findings.cursor.since;
        let (mut positions, mut waiting) = (BTreeMap::new(), Vec::new());
        for entry in entries {
            let known = match findings.cursor.entries.get(&entry.id) {
                Some(&position) => position.clamp(0, entry.head),
                None if is_start && manner.since.is_none() => entry.head,
                None if !is_start && entry.declaration.created_at >= since => 0,
                None => self.position_at(entry, since).await?,
            };
            let mut position = known.max(entry.overwritten - i64::from(manner.queue).min(OVERRUN));
            if position < entry.head {
                let batches = self.waiting_batches(entry, position).await?;
                position = if batches.is_empty() {
                    entry.head
                } else {
                    position
                };
                waiting.extend(
                    batches
                        .into_iter()
                        .filter(|batch| manner.until.is_none_or(|end| batch.stored_at <= end)),
                );
            }
            findings.missed += (position - known) as u64;
            positions.insert(entry.id, position);
        }
        waiting.sort_by_key(|batch| batch.stored_at);
        let (mut rows, mut bytes, mut chosen) = (0, 0, 0);
        let mut ends: BTreeMap<i64, i64> = BTreeMap::new();
        while let Some(batch) = waiting
            .get(chosen)
            .filter(|_| rows < MOST_ROWS && bytes < MOST_BYTES)
        {
            rows += batch.size.min(batch.last_row - positions[&batch.entry]);
            (bytes, chosen) = (bytes + batch.bytes, chosen + 1);
            ends.insert(batch.entry, batch.last_row);
        }
        let mut bodies = BTreeMap::new();
        for (&entry, &end) in &ends {
            let batches = self
                .batches(entry, positions[&entry], end, MOST_ROWS)
                .await?;
            bodies.extend(
                batches
                    .into_iter()
                    .map(|batch| ((entry, batch.last_row), batch)),
            );
        }
        let mut found = Vec::new();
        for BatchHeader {
            entry, last_row, ..
        } in &waiting[..chosen]
        {
            let (Some(batch), Some(position)) =
                (bodies.get(&(*entry, *last_row)), positions.get_mut(entry))
            else {
                continue;
            };
            let after = *position;
            for (row, number) in batch
                .rows(*entry)?
                .into_iter()
                .zip(batch.first_row()..)
                .filter(|own| own.1 > after)
            {
                findings.missed += (number - *position - 1) as u64;
                *position = number;
                found.push((row, *entry));
            }
        }
        findings.has_more = chosen > 0
            && entries
                .iter()
                .any(|entry| positions[&entry.id] < entry.head);
        findings.cursor.entries.extend(positions);
        Ok(found)
    }

    async fn waiting_batches(&self, entry: &RegistryEntry, after: i64) -> Result<Vec<BatchHeader>> {
        let select = "SELECT stored_at, last_row, size, CAST(length(body) AS BIGINT) FROM rgma_batches \
            WHERE entry = ? AND last_row > ? AND last_row <= ? ORDER BY last_row LIMIT ?";
        let mut stored_at = Time::default();
        let rows = self
            .broker
            .store()
            .rows(sql!(select, entry.id, after, entry.head, MOST_ROWS))
            .await?;
        rows.iter()
            .map(|row| {
                // Sorting by time must keep a producer's own order, whatever the clocks did.
                stored_at = stored_at.max(row.time(0)?);
                Ok(BatchHeader {
                    stored_at,
                    entry: entry.id,
                    last_row: row.number(1)?,
                    size: row.number(2)?,
                    bytes: row.number(3)?,
                })
            })
            .collect()
    }
}
