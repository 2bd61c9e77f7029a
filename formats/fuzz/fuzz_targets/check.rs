//! Any bytes are converted or refused, and what is converted is well-formed.

use xsieve_filter::Reader;
use xsieve_formats::{Format, InputLimits, Origin, ReadOptions, indented};

pub fn convert(format: Option<Format>, input: &[u8]) {
    let reading = ReadOptions {
        format,
        ..ReadOptions::default()
    };
    convert_with(&reading, input);
}

pub fn convert_with(reading: &ReadOptions, input: &[u8]) {
    let limits = InputLimits::of_size(1 << 20);
    let Ok(converted) = reading.convert(input.into(), Origin::default(), limits) else {
        return;
    };
    // XML is passed on unread, so nothing is promised of it.
    if converted.format == Format::Xml {
        return;
    }
    for xml in [indented(&converted.xml), converted.xml] {
        assert!(Reader::new().documents(&xml).all(|doc| doc.is_ok()));
    }
}
