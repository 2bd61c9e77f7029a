//! The input formats.

mod aligned;
mod cases;
mod doubts;
mod grouped;
mod limits;
mod properties;
mod proposals;
mod tools;

use xsieve_filter::{Document, Node, Reader, XPath};
use xsieve_formats::{Format, InputLimits, Origin, ReadOptions, is_gzip, text};

/// The XML, or why there is none.
fn convert_as(format: Option<Format>, input: impl AsRef<[u8]>) -> String {
    let reading = ReadOptions {
        format,
        ..ReadOptions::default()
    };
    convert_with(&reading, input)
}

fn convert_with(reading: &ReadOptions, input: impl AsRef<[u8]>) -> String {
    let limits = InputLimits::of_size(1 << 20);
    match reading.convert(input.as_ref().into(), Origin::default(), limits) {
        Ok(converted) => {
            check_direct_way(reading, input.as_ref(), &converted.xml);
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

/// Settings as the API would get them.
fn settings(json: serde_json::Value) -> ReadOptions {
    serde_json::from_value(json).unwrap()
}

fn sample(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/samples");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

/// The text of all that the path selects in the documents.
#[track_caller]
fn select(xml: &str, path: &str) -> Vec<String> {
    let path = XPath::new(path).unwrap();
    let mut texts = Vec::new();
    for doc in Reader::new().documents(xml.as_bytes()) {
        let doc = doc.unwrap_or_else(|_| panic!("{xml}"));
        texts.extend(path.on(&doc).strings(Node::ROOT).unwrap());
    }
    texts
}

#[track_caller]
fn assert_refused(outcome: &str, cause: &str) {
    assert!(outcome.starts_with("refused: "), "{outcome}");
    assert!(outcome.contains(cause), "{outcome}");
}

fn one_of(signs: &str, random: &mut fastrand::Rng) -> char {
    random.choice(Vec::from_iter(signs.chars())).unwrap()
}
