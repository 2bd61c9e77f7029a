//! The times in a reply, as the clocks of a zone show them.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

/// An example is `2027-01-04 09:00:00 CET`.
pub fn written(time: Timestamp, zone: &TimeZone) -> String {
    let local = time.to_zoned_datetime(zone.clone());
    local.strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

/// The zone that a profile or a rotation names, or else UTC.
pub fn zone_of(holder: &Value) -> TimeZone {
    let name = holder["timezone"].as_str().unwrap_or_default();
    TimeZone::get(name).unwrap_or(TimeZone::UTC)
}

/// A time is known by its field's name too, so that a key or a comment stays as it is.
fn time_in(field: &str, value: &Value) -> Option<Timestamp> {
    let last_word = field.rsplit('_').next().unwrap_or(field);
    if !["at", "since", "until", "from", "to"].contains(&last_word) {
        return None;
    }
    value.as_str()?.parse().ok()
}

pub fn has_times(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_times),
        Value::Object(fields) => fields
            .iter()
            .any(|(field, value)| time_in(field, value).is_some() || has_times(value)),
        _ => false,
    }
}

pub fn localise(value: &mut Value, zone: &TimeZone) {
    match value {
        Value::Array(items) => {
            for item in items {
                localise(item, zone);
            }
        }
        Value::Object(fields) => {
            for (field, value) in fields {
                match time_in(field, value) {
                    Some(time) => *value = written(time, zone).into(),
                    None => localise(value, zone),
                }
            }
        }
        _ => {}
    }
}
