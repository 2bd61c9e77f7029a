//! Finding the events in a file: an array of them, or an object that has one as `traceEvents`.
//!
//! Events are taken one at a time, because the format lets a program that was stopped leave out the
//! closing bracket, and because a tree of the whole file would take many times its size.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use xsieve_broker::{Error, ErrorKind, Result};

use super::event::ChromeEvent;
use super::remarks::Remarks;

const MOST_EVENTS: usize = 1_000_000;

pub(super) fn read_events(json: &str, remarks: &mut Remarks) -> Result<Vec<ChromeEvent>> {
    let mut collector = EventCollector {
        events: Vec::new(),
        remarks,
        has_found_list: false,
        is_inside_event: false,
    };
    let mut parser = serde_json::Deserializer::from_str(json);
    let outcome = parser.deserialize_any(WholeFile(&mut collector));

    if collector.events.len() > MOST_EVENTS {
        return Err(Error::too_large(format!(
            "the file has more than {MOST_EVENTS} events; record less time or fewer categories"
        )));
    }
    match outcome.and_then(|()| parser.end()) {
        Ok(()) if collector.has_found_list => {}
        Ok(()) => {
            let cause = "the file is not in Chrome's trace-event format: it has no traceEvents";
            return Err(Error::invalid(cause));
        }
        Err(error) if error.is_eof() && collector.has_found_list => collector.note_early_end(),
        Err(error) => {
            let error = Error::caused_by(ErrorKind::Malformed, error);
            return Err(error.with_context("the file is not Chrome's trace-event JSON"));
        }
    }
    Ok(collector.events)
}

struct EventCollector<'r> {
    events: Vec<ChromeEvent>,
    remarks: &'r mut Remarks,
    has_found_list: bool,
    is_inside_event: bool,
}

impl EventCollector<'_> {
    fn note_early_end(&mut self) {
        self.remarks.lacks_closing_bracket = true;
        if self.is_inside_event {
            self.remarks
                .skip("events that the end of the file cuts off");
        }
    }
}

struct WholeFile<'c, 'r>(&'c mut EventCollector<'r>);

impl<'de> Visitor<'de> for WholeFile<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array of events, or an object with traceEvents")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<(), A::Error> {
        EventList(self.0).visit_seq(list)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            if name == "traceEvents" {
                fields.next_value_seed(EventList(self.0))?;
                continue;
            }
            fields.next_value::<IgnoredAny>()?;
            match name.as_str() {
                "samples" => self.0.remarks.skip("lists of samples"),
                "systemTraceEvents" => self.0.remarks.skip("kernel traces"),
                _ => {}
            }
        }
        Ok(())
    }
}

struct EventList<'c, 'r>(&'c mut EventCollector<'r>);

impl<'de> DeserializeSeed<'de> for EventList<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for EventList<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array of events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        self.0.has_found_list = true;
        while list.next_element_seed(OneEvent(self.0))?.is_some() {
            if self.0.events.len() > MOST_EVENTS {
                return Err(de::Error::custom("there are too many events"));
            }
        }
        Ok(())
    }
}

struct OneEvent<'c, 'r>(&'c mut EventCollector<'r>);

impl<'de> DeserializeSeed<'de> for OneEvent<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        let collector = self.0;
        collector.is_inside_event = true;
        let json = Value::deserialize(parser)?;
        collector.is_inside_event = false;

        match ChromeEvent::read(json) {
            Ok(event) => collector.events.push(event),
            Err(what) => collector.remarks.skip(what),
        }
        Ok(())
    }
}
