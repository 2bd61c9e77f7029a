//! Any bytes are read or refused, and what is read can be written and read again.

#![no_main]

use xsieve_filter::{Document, Node, Reader, Records};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let replaces = input.len().is_multiple_of(2);
    let reader = Reader::new()
        .max_expansion(1 << 16)
        .replace_illegal_characters(replaces);

    for doc in reader.documents(input).flatten() {
        let written = Records::new(&doc, &[]).event(None);
        let reread = Document::parse(&written).expect("what was written is well-formed");
        assert_eq!(
            reread.string_value(Node::ROOT),
            doc.string_value(Node::ROOT)
        );
    }
});
