//! Any text is a size, a duration and a time, or NaN.

#![no_main]

use std::sync::LazyLock;

use xsieve_filter::{DocumentBuilder, Node, Reader, XPath};

static READINGS: LazyLock<XPath> = LazyLock::new(|| {
    let all = "bytes(/a) + seconds(/a) + epoch(/a) + bytes(/a/@count) + seconds(/a/@count)";
    XPath::new(all).expect("the expression is valid")
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut builder = DocumentBuilder::new(Reader::new());
    builder.open("a");
    builder.attribute("count", "2");
    builder.attribute("unit", text);
    builder.text(text);
    builder.close();
    if let Ok(doc) = builder.finish() {
        assert!(READINGS.on(&doc).number(Node::ROOT).is_ok());
    }
});
