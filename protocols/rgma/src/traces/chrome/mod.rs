//! Reading Chrome's trace-event JSON as the rows of a trace.
//!
//! `file` finds the events, and `event` reads each one. They may come in any order, so they are
//! sorted by time before `timeline` pairs begins with ends, and `flows` sends with receipts.
//! Whatever does not become a row is counted in `remarks`.

mod event;
mod file;
mod flows;
mod remarks;
#[cfg(test)]
mod tests;
mod timeline;

use xsieve_broker::{Error, Result};

use self::remarks::Remarks;
use super::tables::TraceRows;

pub(super) fn read(json: &str) -> Result<(TraceRows, Remarks)> {
    let mut remarks = Remarks::default();
    let events = file::read_events(json, &mut remarks)?;
    let rows = timeline::rows_of(events, &mut remarks);
    if !rows.processes.is_empty() {
        return Ok((rows, remarks));
    }

    let mut cause = "the file has no block, message or event".to_owned();
    for skipped in remarks.skipped() {
        cause += &format!("; skipped {}: {}", skipped.what, skipped.count);
    }
    Err(Error::invalid(cause))
}
