//! The input formats.

mod cases;
mod properties;

use xsieve_formats::{Format, Origin, Reading};

/// The XML, or why there is none.
fn convert_as(format: Option<Format>, input: impl AsRef<[u8]>) -> String {
    let converted = Reading {
        format,
        ..Reading::default()
    }
    .convert(input.as_ref().into(), Origin::default(), 1 << 20);
    converted.map_or_else(
        |error| format!("refused: {error}"),
        |own| String::from_utf8_lossy(&own.xml).trim_end().into(),
    )
}

fn convert(input: impl AsRef<[u8]>) -> String {
    convert_as(None, input)
}
