//! The input formats.

mod cases;
mod limits;
mod properties;

use xsieve_filter::{Document, Node, Reader, XPath};
use xsieve_formats::{Format, InputLimits, Origin, ReadOptions, is_gzip, text};

/// The XML, or why there is none.
fn convert_as(format: Option<Format>, input: impl AsRef<[u8]>) -> String {
    let reading = ReadOptions {
        format,
        ..ReadOptions::default()
    };
    let limits = InputLimits::of_size(1 << 20);
    match reading.convert(input.as_ref().into(), Origin::default(), limits) {
        Ok(converted) => {
            check_direct_way(&reading, input.as_ref(), &converted.xml);
            text::lossy(&converted.xml).trim_end().into()
        }
        Err(error) => format!("refused: {error}"),
    }
}

/// Every case must give the same documents without the XML text as with it.
fn check_direct_way(reading: &ReadOptions, input: &[u8], xml: &[u8]) {
    let Ok(parsed) = Reader::new().documents(xml).collect::<Result<Vec<_>, _>>() else {
        return;
    };
    if is_gzip(input) {
        return;
    }
    let limits = InputLimits::of_size(1 << 20);
    let direct = reading.documents_from(1, input, Origin::default(), limits, Reader::new());

    let nodes = XPath::new("count(//node() | //@*)").unwrap();
    let describe = |doc: &Document| {
        let count = nodes.on(doc).string(Node::ROOT).unwrap();
        (doc.to_xml(doc.root_element()), count)
    };
    let direct: Vec<_> = direct.unwrap().documents.iter().map(describe).collect();
    assert_eq!(direct, Vec::from_iter(parsed.iter().map(describe)));
}

fn convert(input: impl AsRef<[u8]>) -> String {
    convert_as(None, input)
}
