//! Whatever a Nagios plug-in prints becomes a well-formed document.

#![no_main]

libfuzzer_sys::fuzz_target!(|printed: &str| {
    let xml = xsieve_formats::check_to_xml("c", Some(0), printed);
    assert!(xsieve_filter::Document::parse(xml).is_ok());
});
