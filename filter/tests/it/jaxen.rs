//! Jaxen's XPath 1.0 test suite, read where it lies beside the checkout.

use std::path::Path;

use xsieve_filter::{Document, Node, Options, XPath};

use crate::filter_nodes;

const NOT_XPATH_1: [&str; 5] = [
    "evaluate(",
    "document(",
    "upper-case(",
    "lower-case(",
    "ends-with(",
];

fn options(case: roxmltree::Node<'_, '_>) -> Options {
    // The suite expects one unbound variable to match nothing; XPath makes it an error.
    let mut options = Options::new()
        .strict_namespaces(true)
        .variable("artist", "");
    for namespace in case.namespaces() {
        options = options.namespace(namespace.name().unwrap_or_default(), namespace.uri());
    }
    let variables = case
        .ancestors()
        .flat_map(|node| node.attributes())
        .filter(|attribute| attribute.namespace().is_some());
    for variable in variables {
        options = options.variable(variable.name(), variable.value());
    }
    options
}

/// Runs a case and those within it, and returns how many ran.
fn run(case: roxmltree::Node<'_, '_>, doc: &Document, context: Node) -> usize {
    let Some(text) = case.attribute("select") else {
        return 0;
    };
    if NOT_XPATH_1.iter().any(|name| text.contains(name)) {
        return 0;
    }

    let options = options(case);
    let compiled = XPath::with_options(text, &options);
    if case.attribute("exception") == Some("true") {
        assert!(compiled.is_err(), "{text} should be refused");
        return 1;
    }
    let xpath = compiled.unwrap_or_else(|error| panic!("{text}: {error}"));
    if case.has_tag_name("valueOf") {
        let value = xpath.on(doc).string(context).unwrap();
        assert_eq!(value, case.text().unwrap_or_default(), "{text}");
        return 1;
    }

    let nodes = xpath.on(doc).select(context).unwrap();
    if let Some(expected) = case.attribute("count") {
        let count = if xpath.selects_nodes() {
            nodes.len()
        } else {
            1
        };
        assert_eq!(count.to_string(), expected, "{text}");
    }
    if context == Node::ROOT {
        assert_eq!(filter_nodes(doc, text, &options), nodes, "{text}");
    }

    let mut ran = usize::from(case.has_tag_name("test"));
    for node in nodes {
        for inner in case.children() {
            ran += run(inner, doc, node);
        }
    }
    ran
}

#[test]
#[ignore = "needs ../shared/xpath-suite"]
fn every_xpath_1_case_passes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/xpath-suite");
    let text = std::fs::read_to_string(folder.join("xml/test/tests.xml")).unwrap();
    let suite = roxmltree::Document::parse(&text).unwrap();
    let documents = suite
        .descendants()
        .filter(|node| node.has_tag_name("document"));

    let mut ran = 0;
    for document in documents {
        let path = folder.join(document.attribute("url").unwrap());
        let doc = Document::parse(std::fs::read(path).unwrap()).unwrap();
        for context in document.children() {
            ran += run(context, &doc, Node::ROOT);
        }
    }
    println!("{ran} cases ran");
    assert!(ran >= 270, "only {ran} cases ran");
}
