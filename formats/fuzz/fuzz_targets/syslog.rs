#![no_main]

mod check;

libfuzzer_sys::fuzz_target!(|input: &[u8]| check::convert(
    Some(xsieve_formats::Format::Syslog),
    input
));
