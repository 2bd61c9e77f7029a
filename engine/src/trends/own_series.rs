//! The series that are followed on behalf of a record's owners.
//!
//! A reader's series may have been computed from the record's siblings, or from the time when it
//! was somebody else's. So owners have series of their own in the same track, under keys that hold
//! their names. No record has such a key, as XML has no NUL.

use crate::catalog::{OwnNames, OwnerNames};
use crate::keys::Key;

const MARK: char = '\0';

pub(crate) fn own_series_key(names: &OwnerNames, record: &Key) -> Key {
    let names: Vec<&str> = names.iter().collect();
    let names = names.join(",");
    let record = record.as_deref().unwrap_or_default();
    Some(format!("{MARK}{names}{MARK}{record}").into())
}

/// Gives the key of a series' record, if the series is of someone with these names. Without any, it
/// must be a reader's.
pub(super) fn record_of<'k>(series: &'k Key, own_names: Option<&OwnNames>) -> Option<&'k str> {
    let series = series.as_deref().unwrap_or_default();
    let owned = series
        .strip_prefix(MARK)
        .and_then(|rest| rest.split_once(MARK));
    match (owned, own_names) {
        (None, None) => Some(series),
        (Some((names, record)), Some(own)) if own.include_any(names.split(',')) => Some(record),
        _ => None,
    }
}
