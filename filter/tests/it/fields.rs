//! Computing something for each record, and adding it to the document.

use xsieve_filter::{Document, Filter, Node, XPath};

const DISKS: &str = "<h><disk dev='a'/><disk dev='b'/><disk dev='c'/>\
    <io dev='b'>2</io><io dev='a'>1</io></h>";

use crate::select_nodes;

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
        let values: Vec<String> = select_nodes(&doc, "//disk")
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

#[test]
fn a_copy_with_attributes_is_what_reading_them_would_give() {
    let doc = Document::parse(
        "<c xmlns:p='u'><h n='1' p:z='9'><h/>text</h><p:x xml:id='i'>y</p:x><h n='3'/></c>",
    )
    .unwrap();
    let attributes = vec![("n", "<new>".to_owned()), ("a_long_name", "z".to_owned())];
    let additions: Vec<_> = select_nodes(&doc, "//h")
        .into_iter()
        .map(|element| (element, attributes.clone()))
        .collect();
    let (copy, elements) = doc.with_attributes(&additions).unwrap();

    let expected = Document::parse(
        "<c xmlns:p='u'><h n='&lt;new>' p:z='9' a_long_name='z'><h n='&lt;new>' a_long_name='z'/>\
         text</h><p:x xml:id='i'>y</p:x><h n='&lt;new>' a_long_name='z'/></c>",
    )
    .unwrap();
    let xml_of = |doc: &Document| doc.to_xml(doc.root_element());
    assert_eq!(xml_of(&copy), xml_of(&expected));
    assert_eq!(elements, select_nodes(&expected, "//h"));
    for path in [
        "//@a_long_name/..",
        "id('i')",
        "//*[namespace-uri() = 'u']",
        "//text()/following::node()",
    ] {
        assert_eq!(
            select_nodes(&copy, path),
            select_nodes(&expected, path),
            "{path}"
        );
    }
}

#[test]
fn attributes_that_xml_could_not_have_give_no_copy() {
    let doc = Document::parse("<c><h/></c>").unwrap();
    let root = doc.root_element();
    for name in ["", "a b", "p:a", "1a", "xmlns"] {
        let additions = [(root, vec![(name, String::new())])];
        assert!(doc.with_attributes(&additions).is_none(), "{name}");
    }
    assert!(doc.with_attributes(&[(Node::ROOT, vec![])]).is_none());
    assert!(
        doc.with_attributes(&[(root, vec![]), (root, vec![])])
            .is_none()
    );
}
