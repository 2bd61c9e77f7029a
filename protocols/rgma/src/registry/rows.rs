//! Checking the rows that a producer offers, and storing them all or none.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;
use xsieve_broker::{Caller, Error, Patch, Result, Span, Time, require};
use xsieve_store::Batch;

use super::{Declaration, Producer, ProducerKind, RegistryEntry, StoredTable};
use crate::access::Asker;
use crate::schema::{Definition, TableRow, read_timestamp, timestamp, write_timestamp};
use crate::sql::{Insert, InsertedRows, Predicate};
use crate::{Rgma, executor};

/// A row from further ahead would hide every newer one of its key.
const CLOCK_SKEW: Span = Span::hours(1);

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rows {
    /// Needed only if the producer has several.
    pub table: Option<String>,
    /// Each with its values by column; it may also set `RgmaTimestamp`.
    #[schema(value_type = Vec<Object>)]
    pub rows: Vec<Patch>,
}

/// Rows of one table, each as names and values.
pub(crate) struct Offered {
    pub table: Option<String>,
    /// Without them, the table's own in their order.
    pub columns: Option<Vec<String>>,
    /// `None` for a value that was not given.
    pub rows: Vec<Vec<Option<Value>>>,
}

impl Offered {
    pub fn new(table: String, columns: Option<Vec<String>>, rows: Vec<Vec<Value>>) -> Self {
        let rows = rows
            .into_iter()
            .map(|row| row.into_iter().map(Some).collect())
            .collect();
        Self {
            table: Some(table),
            columns,
            rows,
        }
    }

    pub fn of_values(
        Insert {
            table,
            columns,
            rows,
        }: Insert,
    ) -> Result<Self> {
        let InsertedRows::Values(rows) = rows else {
            return Err(Error::invalid("this INSERT must have VALUES"));
        };
        Ok(Self::new(table, columns, rows))
    }

    pub fn of_objects(Rows { table, rows }: Rows) -> Result<Self> {
        let (mut places, mut columns) = (HashMap::new(), Vec::new());
        for name in rows.iter().flat_map(Patch::keys) {
            if !places.contains_key(name) {
                let known = columns
                    .iter()
                    .position(|own: &String| own.eq_ignore_ascii_case(name));
                places.insert(name.clone(), known.unwrap_or(columns.len()));
                columns.extend(known.is_none().then(|| name.clone()));
                require(
                    columns.len() <= 256,
                    "the rows name more columns than any table has",
                )?;
            }
        }
        let spread = |row: Patch| {
            let mut values = vec![None; columns.len()];
            for (name, value) in row {
                if values[places[&name]].replace(value).is_some() {
                    return Err(Error::invalid(format!("a row gives {name} twice")));
                }
            }
            Ok(values)
        };
        Ok(Self {
            table,
            rows: rows.into_iter().map(spread).collect::<Result<_>>()?,
            columns: Some(columns),
        })
    }

    /// Where each of its values goes in a row.
    fn places(&self, table: &Definition) -> Result<Vec<usize>, String> {
        let Some(columns) = &self.columns else {
            return Ok((0..table.columns.len()).collect());
        };
        let mut places = Vec::new();
        for name in columns {
            match table.require_index(name)? {
                at if at > table.columns.len() => {
                    return Err(format!("{name} is set by the server"));
                }
                at if places.contains(&at) => return Err(format!("{name} is given twice")),
                at => places.push(at),
            }
        }
        Ok(places)
    }
}

/// What the server writes into each row.
pub(crate) struct Stamp {
    pub now: Time,
    pub server: String,
    pub client: String,
}

/// Checks rows against the table and the producer's predicate, and completes them.
pub(crate) fn admit(
    table: &Definition,
    declaration: &Declaration,
    offers: Vec<Offered>,
    stamp: &Stamp,
) -> Result<Vec<TableRow>> {
    let own = table.columns.len();
    let mut blank = vec![Value::Null; table.width()];
    // What the predicate fixes need not be repeated in every row.
    for (name, value) in Predicate::region_of(declaration.predicate.as_deref()).fixed_values() {
        table
            .index_of(name)
            .filter(|&at| at < own)
            .into_iter()
            .for_each(|at| blank[at] = value.clone());
    }
    (blank[own + 2], blank[own + 3]) = (stamp.server.as_str().into(), stamp.client.as_str().into());
    let (now, expiry) = (
        timestamp(stamp.now),
        timestamp(stamp.now + declaration.keep_latest),
    );
    let complete = |places: &[usize], values: Vec<Option<Value>>| {
        if values.len() != places.len() {
            return Err(format!(
                "it has {} values for {} columns",
                values.len(),
                places.len()
            ));
        }
        let mut row = blank.clone();
        places
            .iter()
            .zip(values)
            .filter_map(|(&at, value)| Some((at, value?)))
            .for_each(|(at, value)| row[at] = value);
        for (column, cell) in table.columns.iter().zip(&mut row) {
            *cell = column.admit(cell.take())?;
        }
        let (time, until) = match &row[own] {
            Value::Null => (now.clone(), expiry.clone()),
            given => times_from(given, stamp.now, declaration.keep_latest)?,
        };
        (row[own], row[own + 1]) = (time.into(), until.into());
        let bytes: usize = row.iter().filter_map(Value::as_str).map(str::len).sum();
        if bytes > 500_000 {
            Err("it is larger than 500 kB".into())
        } else {
            Ok(row)
        }
    };
    let refused = |at: usize, cause| {
        Error::invalid(format!(
            "row {} of {}: {cause}; no row was stored",
            at + 1,
            table.name
        ))
    };
    let mut rows = Vec::new();
    for offer in offers {
        let places = offer
            .places(table)
            .map_err(|cause| refused(rows.len(), cause))?;
        for values in offer.rows {
            rows.push(complete(&places, values).map_err(|cause| refused(rows.len(), cause))?);
        }
    }
    if let Some(predicate) = &declaration.predicate
        && let Some(at) = executor::first_outside(table, predicate, &rows)?
    {
        return Err(refused(
            at,
            format!("it is outside the producer's predicate, {predicate}"),
        ));
    }
    Ok(rows)
}

/// A timestamp that the publisher gave, and until when its row can be the latest.
fn times_from(given: &Value, now: Time, keep_latest: Span) -> Result<(String, String), String> {
    let time = given
        .as_str()
        .and_then(read_timestamp)
        .ok_or("RgmaTimestamp must be written YYYY-MM-DD hh:mm:ss")?;
    let text = write_timestamp(time);
    if text > timestamp(now + CLOCK_SKEW) {
        return Err(format!(
            "its timestamp {text} is over an hour ahead of the server's clock, which is in UTC"
        ));
    }
    Ok((
        text,
        write_timestamp(time.saturating_add(SignedDuration::from_secs(keep_latest.as_seconds()))),
    ))
}

impl Rgma {
    pub(crate) fn stamp(&self, client: &str) -> Stamp {
        let url = reqwest::Url::parse(&self.broker.settings().public_url).ok();
        let server = url
            .as_ref()
            .map(|url| url.authority().into())
            .unwrap_or_default();
        Stamp {
            now: self.broker.now(),
            server,
            client: client.into(),
        }
    }

    /// Returns once the rows are on disk, with how many they are.
    pub async fn insert(&self, caller: &Caller, producer: &str, rows: Rows) -> Result<u64> {
        let asker = self.asker(Some(caller)).await?;
        let producer = self
            .own_producer(&asker, super::producers::read_id(producer)?)
            .await?;
        self.publish(&asker, &producer, vec![Offered::of_objects(rows)?], None)
            .await
    }

    /// `keep_latest` replaces what was declared.
    pub(crate) async fn publish(
        &self,
        asker: &Asker,
        producer: &Producer,
        offers: Vec<Offered>,
        keep_latest: Option<Span>,
    ) -> Result<u64> {
        require(producer.closed_at.is_none(), "this producer is closed")?;
        let takes_rows = matches!(
            producer.kind,
            ProducerKind::Circular | ProducerKind::Database
        );
        require(
            takes_rows,
            "only a circular or a database producer takes rows",
        )?;
        let mut shares: Vec<(RegistryEntry, Arc<StoredTable>, Vec<Offered>)> = Vec::new();
        for entry in self.entries_of(producer).await? {
            let table = self.table_by_id(entry.table).await?;
            shares.push((entry, table, Vec::new()));
        }
        let is_only = shares.len() == 1;
        for offer in offers {
            let name = offer.table.as_deref().map(crate::sql::plain_name);
            let share = shares
                .iter_mut()
                .find(|own| name.map_or(is_only, |name| own.1.name().eq_ignore_ascii_case(name)));
            let (_, table, offers) = share.ok_or_else(|| match name {
                Some(name) => {
                    Error::invalid(format!("this producer has not declared the table {name}"))
                }
                None => Error::invalid("say which table the rows are for"),
            })?;
            asker.require_publishing(table)?;
            offers.push(offer);
        }
        let (stamp, mut batch) = (
            self.stamp(asker.name()),
            Batch::from(producer.sign_of_life(self.broker.now())),
        );
        let prepare = move || {
            let mut count = 0;
            for (mut entry, table, offers) in shares {
                entry.declaration.keep_latest =
                    keep_latest.unwrap_or(entry.declaration.keep_latest);
                let rows = admit(&table.definition, &entry.declaration, offers, &stamp)?;
                entry.append(&rows, stamp.now, &mut batch);
                count += rows.len() as u64;
            }
            Result::<_>::Ok((count, batch))
        };
        let (count, batch) = xsieve_broker::off_thread(prepare).await??;
        if !self.broker.store().try_write(batch).await? {
            return Err(super::entries::no_producer(producer.id));
        }
        self.news.send_replace(());
        self.wake_archivers.notify_one();
        Ok(count)
    }
}
