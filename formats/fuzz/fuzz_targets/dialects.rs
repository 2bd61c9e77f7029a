#![no_main]

use xsieve_formats::{Dialect, Format, ReadOptions};

#[expect(dead_code, reason = "this target has settings of its own")]
mod check;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for dialect in [Dialect::Loose, Dialect::Journal, Dialect::Slurm] {
        let reading = ReadOptions {
            format: Some(Format::Json),
            dialect: Some(dialect),
            ..ReadOptions::default()
        };
        check::convert_with(&reading, input);
    }

    let grouped = ReadOptions {
        format: Some(Format::Prometheus),
        dialect: Some(Dialect::Grouped),
        ..ReadOptions::default()
    };
    check::convert_with(&grouped, input);
});
