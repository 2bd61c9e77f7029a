//! Any bytes are converted or refused, and what is converted is well-formed.

use xsieve_filter::Reader;
use xsieve_formats::{Format, Origin, Reading, indented};

pub fn convert(format: Option<Format>, input: &[u8]) {
    let converted = Reading {
        format,
        ..Reading::default()
    }
    .convert(input.into(), Origin::default(), 1 << 20);
    if let Some(xml) = converted
        .ok()
        .filter(|own| own.format != Format::Xml)
        .map(|own| own.xml)
    {
        for xml in [indented(&xml), xml] {
            assert!(Reader::new().documents(&xml).all(|doc| doc.is_ok()));
        }
    }
}
