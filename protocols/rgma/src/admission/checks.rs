//! Checking offered rows, and completing them with the system columns.

use jiff::SignedDuration;
use reqwest::Url;
use serde_json::Value;
use xsieve_broker::{Broker, Error, Result, Span, Time};

use super::offered::OfferedRows;
use crate::executor::rows_outside;
use crate::model::Declaration;
use crate::schema::{Definition, RgmaRow, read_timestamp, timestamp, write_timestamp};
use crate::sql::Predicate;

/// A row from further ahead would hide every newer one of its key.
const CLOCK_SKEW: Span = Span::hours(1);
const MOST_ROW_BYTES: usize = 500_000;

/// The server writes this into each row.
pub(crate) struct RowStamp {
    pub now: Time,
    server: String,
    client: String,
}

impl RowStamp {
    pub fn new(broker: &Broker, client: &str) -> Self {
        let server = match Url::parse(&broker.node.settings().public_url) {
            Ok(url) => url.authority().into(),
            Err(_) => String::new(),
        };
        Self {
            now: broker.node.now(),
            server,
            client: client.into(),
        }
    }
}

/// Checks rows against the table and the producer's predicate. One bad row refuses them all.
pub(crate) fn admit(
    table: &Definition,
    declaration: &Declaration,
    offers: Vec<OfferedRows>,
    stamp: &RowStamp,
) -> Result<Vec<RgmaRow>> {
    let refused = |index: usize, cause: String| {
        let number = index + 1;
        Error::invalid(format!(
            "row {number} of {}: {cause}; no row was stored",
            table.name
        ))
    };

    let builder = RgmaRowBuilder::new(table, declaration, stamp);
    let mut rows = Vec::new();
    for offer in offers {
        let indexes = offer
            .indexes_in(table)
            .map_err(|cause| refused(rows.len(), cause))?;
        for values in offer.rows {
            match builder.build(&indexes, values) {
                Ok(row) => rows.push(row),
                Err(cause) => return Err(refused(rows.len(), cause)),
            }
        }
    }

    if let Some(predicate) = &declaration.predicate
        && let Some(&index) = rows_outside(table, predicate, &rows)?.first()
    {
        return Err(refused(index, outside(predicate)));
    }
    Ok(rows)
}

/// Keeps the good rows of an offer that cannot be made again. Why each of the others is left out is
/// added to `faults`.
pub(crate) fn admit_what_fits(
    table: &Definition,
    declaration: &Declaration,
    offer: OfferedRows,
    stamp: &RowStamp,
    faults: &mut Vec<String>,
) -> Result<Vec<RgmaRow>> {
    let builder = RgmaRowBuilder::new(table, declaration, stamp);
    let indexes = offer.indexes_in(table).map_err(Error::invalid)?;
    let mut rows = Vec::new();
    for values in offer.rows {
        match builder.build(&indexes, values) {
            Ok(row) => rows.push(row),
            Err(cause) => faults.push(cause),
        }
    }

    let Some(predicate) = &declaration.predicate else {
        return Ok(rows);
    };
    let outsiders = rows_outside(table, predicate, &rows)?;
    let mut kept = Vec::new();
    for (index, row) in rows.into_iter().enumerate() {
        if outsiders.binary_search(&index).is_ok() {
            faults.push(outside(predicate));
        } else {
            kept.push(row);
        }
    }
    Ok(kept)
}

fn outside(predicate: &str) -> String {
    format!("it is outside the producer's predicate, {predicate}")
}

/// A row's timestamp, and until when the row can be the latest of its key.
#[derive(Clone)]
struct RowTimes {
    timestamp: String,
    expiry: String,
}

struct RgmaRowBuilder<'t> {
    table: &'t Definition,
    /// Every row starts as a copy of this one.
    blank: RgmaRow,
    /// A row that gives no timestamp gets these.
    usual_times: RowTimes,
    now: Time,
    keep_latest: Span,
}

impl<'t> RgmaRowBuilder<'t> {
    fn new(table: &'t Definition, declaration: &Declaration, stamp: &RowStamp) -> Self {
        let mut blank = vec![Value::Null; table.width()];
        blank[table.server_index()] = stamp.server.as_str().into();
        blank[table.client_index()] = stamp.client.as_str().into();

        // A value that the predicate fixes need not be repeated in every row.
        let region = Predicate::region_of(declaration.predicate.as_deref());
        for (name, value) in region.fixed_values() {
            if let Some(index) = table.index_of(name)
                && index < table.columns.len()
            {
                blank[index] = value.clone();
            }
        }

        Self {
            table,
            blank,
            usual_times: RowTimes {
                timestamp: timestamp(stamp.now),
                expiry: timestamp(stamp.now + declaration.keep_latest),
            },
            now: stamp.now,
            keep_latest: declaration.keep_latest,
        }
    }

    fn build(&self, indexes: &[usize], values: Vec<Option<Value>>) -> Result<RgmaRow, String> {
        if values.len() != indexes.len() {
            return Err(format!(
                "it has {} values for {} columns",
                values.len(),
                indexes.len()
            ));
        }

        let mut row = self.blank.clone();
        for (&index, value) in indexes.iter().zip(values) {
            if let Some(value) = value {
                row[index] = value;
            }
        }
        for (column, cell) in self.table.columns.iter().zip(&mut row) {
            *cell = column.admit(cell.take())?;
        }

        let times = match &row[self.table.timestamp_index()] {
            Value::Null => self.usual_times.clone(),
            given => self.times_from(given)?,
        };
        row[self.table.timestamp_index()] = times.timestamp.into();
        row[self.table.expiry_index()] = times.expiry.into();

        let bytes: usize = row.iter().filter_map(Value::as_str).map(str::len).sum();
        if bytes > MOST_ROW_BYTES {
            return Err("it is larger than 500 kB".into());
        }
        Ok(row)
    }

    fn times_from(&self, given: &Value) -> Result<RowTimes, String> {
        let Some(time) = given.as_str().and_then(read_timestamp) else {
            return Err("RgmaTimestamp must be written YYYY-MM-DD hh:mm:ss".into());
        };
        let text = write_timestamp(time);
        if text > timestamp(self.now + CLOCK_SKEW) {
            return Err(format!(
                "its timestamp {text} is over an hour ahead of the server's clock, which is in UTC"
            ));
        }

        let life = SignedDuration::from_secs(self.keep_latest.as_seconds());
        Ok(RowTimes {
            timestamp: text,
            expiry: write_timestamp(time.saturating_add(life)),
        })
    }
}
