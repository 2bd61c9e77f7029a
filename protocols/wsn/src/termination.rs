//! The times at which subscriptions and registrations end. `None` stands for never.

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use xsieve_broker::Time;
use xsieve_formats::Markup;

use crate::namespaces::XSI;
use crate::soap::{Element, Fault, FaultName};

/// Reads the end that a Subscribe or a RegisterPublisher may ask for.
pub(crate) fn read_initial_end(request: Element<'_>, now: Time) -> Result<Option<Time>, Fault> {
    match request.child("InitialTerminationTime") {
        Some(element) => read_end(element, now, FaultName::UnacceptableInitialTerminationTime),
        None => Ok(None),
    }
}

/// Reads the end that a Renew must ask for.
pub(crate) fn read_renewed_end(request: Element<'_>, now: Time) -> Result<Option<Time>, Fault> {
    let element = request.required_child("TerminationTime")?;
    read_end(element, now, FaultName::UnacceptableTerminationTime)
}

fn read_end(element: Element<'_>, now: Time, refusal: FaultName) -> Result<Option<Time>, Fault> {
    if element.has_true_attribute("nil") {
        return Ok(None);
    }

    let text = element.text();
    let Ok(end) = parse_time(&text, now.into()) else {
        let reason = format!("{text:?} is no dateTime or duration");
        return Err(Fault::of_time(refusal, reason, now));
    };

    let end = Time::from(end);
    if end <= now {
        let reason = format!("{text} is not in the future");
        return Err(Fault::of_time(refusal, reason, now));
    }
    Ok(Some(end))
}

/// The text is a duration from now, or a dateTime, which is in UTC unless it says otherwise.
fn parse_time(text: &str, now: Timestamp) -> Result<Timestamp, jiff::Error> {
    let is_duration = text.trim_start_matches('-').starts_with('P');
    if is_duration {
        let duration: jiff::Span = text.parse()?;
        let end = now.to_zoned_datetime(TimeZone::UTC).checked_add(duration)?;
        return Ok(end.into());
    }

    if let Ok(time) = text.parse::<Timestamp>() {
        return Ok(time);
    }
    let without_zone: civil::DateTime = text.parse()?;
    TimeZone::UTC.to_timestamp(without_zone)
}

pub(crate) fn write_end(xml: &mut Markup, end: Option<Time>) {
    xml.open("wsnt:TerminationTime");
    match end {
        Some(end) => xml.text(&Timestamp::from(end).to_string()),
        None => xml.attribute("xmlns:xsi", XSI).attribute("xsi:nil", "true"),
    };
    xml.close();
}

pub(crate) fn write_current_time(xml: &mut Markup, now: Time) {
    xml.leaf("wsnt:CurrentTime", &Timestamp::from(now).to_string());
}
