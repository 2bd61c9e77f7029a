//! The input formats.

mod cases;
mod limits;
mod properties;

use xsieve_formats::{Format, InputLimits, Origin, ReadOptions, text};

/// The XML, or why there is none.
fn convert_as(format: Option<Format>, input: impl AsRef<[u8]>) -> String {
    let reading = ReadOptions {
        format,
        ..ReadOptions::default()
    };
    let limits = InputLimits::of_size(1 << 20);
    match reading.convert(input.as_ref().into(), Origin::default(), limits) {
        Ok(converted) => text::lossy(&converted.xml).trim_end().into(),
        Err(error) => format!("refused: {error}"),
    }
}

fn convert(input: impl AsRef<[u8]>) -> String {
    convert_as(None, input)
}
