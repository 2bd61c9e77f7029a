//! Jaxen's XPath 1.0 test suite, read where it lies beside the checkout.

use std::path::Path;

use xsieve_filter::{Document, Filter, Node, Options, Scratch, XPath};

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
    variables.fold(options, |options, variable| {
        options.variable(variable.name(), variable.value())
    })
}

/// Runs a case and those within it, and returns how many ran.
fn run(case: roxmltree::Node<'_, '_>, doc: &Document, context: Node) -> usize {
    let Some(text) = case
        .attribute("select")
        .filter(|text| !NOT_XPATH_1.iter().any(|name| text.contains(name)))
    else {
        return 0;
    };
    let compiled = XPath::with_options(text, &options(case));
    if case.attribute("exception") == Some("true") {
        assert!(compiled.is_err(), "{text} should be refused");
        return 1;
    }
    let xpath = compiled.unwrap_or_else(|error| panic!("{text}: {error}"));
    if case.has_tag_name("valueOf") {
        assert_eq!(
            xpath.on(doc).string(context).unwrap(),
            case.text().unwrap_or_default(),
            "{text}"
        );
        return 1;
    }
    let nodes = xpath.on(doc).select(context).unwrap();
    if let Some(count) = case.attribute("count") {
        assert_eq!(
            if xpath.selects_nodes() {
                nodes.len()
            } else {
                1
            }
            .to_string(),
            count,
            "{text}"
        );
    }
    if context == Node::ROOT {
        let mut filter = Filter::new();
        filter.add_with_options(text, &options(case)).unwrap();
        assert!(
            filter
                .matches(doc, &mut Scratch::new())
                .nodes()
                .map(|found| found.0)
                .eq(nodes.clone()),
            "{text}"
        );
    }
    let inner = nodes
        .iter()
        .flat_map(|&node| case.children().map(move |child| run(child, doc, node)));
    usize::from(case.has_tag_name("test")) + inner.sum::<usize>()
}

#[test]
#[ignore = "needs ../shared/xpath-suite"]
fn every_xpath_1_case_passes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/xpath-suite");
    let text = std::fs::read_to_string(folder.join("xml/test/tests.xml")).unwrap();
    let suite = roxmltree::Document::parse(&text).unwrap();
    let mut ran = 0;
    for document in suite
        .descendants()
        .filter(|node| node.has_tag_name("document"))
    {
        let doc = Document::parse(
            std::fs::read(folder.join(document.attribute("url").unwrap())).unwrap(),
        )
        .unwrap();
        ran += document
            .children()
            .map(|context| run(context, &doc, Node::ROOT))
            .sum::<usize>();
    }
    println!("{ran} cases ran");
    assert!(ran >= 270, "only {ran} cases ran");
}
