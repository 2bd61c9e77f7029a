//! Which format a log is in, by its first line.

use std::path::Path;

use xsieve_filter::Document;
use xsieve_formats::{Format, InputLimits, Origin, ReadOptions};

/// What is not plainly something else is lines.
pub(super) fn format_of_log(reading: &ReadOptions, path: &Path, first_line: &[u8]) -> Format {
    let origin = Origin::of_file(path);
    let Ok(format) = reading.format_of(first_line, origin) else {
        return Format::Lines;
    };
    let was_said = reading.format.is_some() || reading.columns.is_some();
    let can_be_read = || {
        reading
            .convert(first_line.into(), origin, InputLimits::default())
            .is_ok()
    };
    match format {
        _ if was_said => format,
        // XML is also the guess for whatever has a tag in it.
        Format::Xml if Document::parse(first_line).is_err() => Format::Lines,
        Format::Netlogger if origin.format.is_none() && !can_be_read() => Format::Lines,
        // Subscriptions to such a log may test its whole lines, and one line shows no table.
        Format::Syslog | Format::Aligned => Format::Lines,
        _ => format,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_is_lines_unless_it_is_plainly_something_else() {
        for (first_line, format) in [
            (
                "[2026-03-04T10:00:00.123] error: Nodes wn02 not responding\n",
                Format::Lines,
            ),
            ("Mar  4 10:00:00 wn01 kernel: error\n", Format::Lines),
            ("a=1 b=2 and some words\n", Format::Lines),
            ("INFO  SERVER STARTED\n", Format::Lines),
            ("a=1 b=2\n", Format::Netlogger),
            ("{\"a\": 1}\n", Format::Jsonl),
            ("[1, \"two\"]\n", Format::Json),
        ] {
            let found = format_of_log(
                &ReadOptions::default(),
                Path::new("a.log"),
                first_line.as_bytes(),
            );
            assert_eq!(found, format, "{first_line}");
        }
    }
}
