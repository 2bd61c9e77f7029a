//! Computing something for each record, and adding it to the document.

use xsieve_filter::{Document, Filter, Node, XPath};

const DISKS: &str = "<h><disk dev='a'/><disk dev='b'/><disk dev='c'/>\
    <io dev='b'>2</io><io dev='a'>1</io></h>";

fn select(doc: &Document, path: &str) -> Vec<Node> {
    XPath::new(path)
        .unwrap()
        .on(doc)
        .select(Node::ROOT)
        .unwrap()
}

#[test]
fn current_is_each_record_in_turn() {
    let doc = Document::parse(DISKS).unwrap();
    for join in [
        "../io[@dev = current()/@dev]",
        "/h/io[@dev = current()/@dev]",
        "(//io)[@dev = current()/@dev]",
        "ancestor::h/io[@dev = current()/@dev]",
        "../io[parent::h[io[1]/@dev = current()/@dev]][1] | ../io[2][current()/@dev = 'a']",
    ] {
        let xpath = XPath::new(join).unwrap();
        let mut evaluation = xpath.on(&doc);
        let values: Vec<String> = select(&doc, "//disk")
            .into_iter()
            .map(|disk| evaluation.string(disk).unwrap())
            .collect();
        assert_eq!(values, ["1", "2", ""], "{join}");
    }
}

#[test]
fn a_filter_has_no_current_record() {
    let error = Filter::new()
        .add("//io[@dev = current()/@dev]")
        .unwrap_err();
    assert_eq!(error.column(), 13);
    assert!(error.cause().starts_with("current() is the record"));
    Filter::new().add("//psu[current > 5]").unwrap();
}
