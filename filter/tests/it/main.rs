//! The library, through its public interface. Ignored tests need libxml2 or shared files: see
//! `tests/peers/run`.

mod equivalence;
mod expressions;
mod fields;
mod generate;
mod jaxen;
mod libxml2;
mod limits;
mod margins;
mod numbers;
mod patterns;
mod reading;
mod records;
mod trends;

use xsieve_filter::{Document, Filter, Node, Options, Scratch, XPath};

/// The nodes that the plain evaluator selects.
fn select_nodes(doc: &Document, xpath: &str) -> Vec<Node> {
    let xpath = XPath::new(xpath).unwrap();
    xpath.on(doc).select(Node::ROOT).unwrap()
}

/// The nodes that a filter with this one subscription selects.
fn filter_nodes(doc: &Document, xpath: &str, options: &Options) -> Vec<Node> {
    let mut filter = Filter::new();
    filter.add_with_options(xpath, options).unwrap();
    let mut scratch = Scratch::new();
    let mut matches = filter.matches(doc, &mut scratch);
    matches.nodes().map(|(node, _)| node).collect()
}

/// The string-values of what `xpath` selects, after checking that the filter agrees with the plain
/// evaluator.
fn select(xml: impl AsRef<[u8]>, xpath: &str) -> Vec<String> {
    let doc = Document::parse(xml).unwrap();
    let plain = select_nodes(&doc, xpath);
    let indexed = filter_nodes(&doc, xpath, &Options::new());
    assert_eq!(indexed, plain, "{xpath}");
    plain
        .into_iter()
        .map(|node| doc.string_value(node).into_owned())
        .collect()
}

fn string(xml: impl AsRef<[u8]>, xpath: &str) -> String {
    let doc = Document::parse(xml).unwrap();
    let xpath = XPath::new(xpath).unwrap();
    xpath.on(&doc).string(Node::ROOT).unwrap()
}

/// How many seeds a property test tries. `XSIEVE_SEEDS` asks for a longer search.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    match std::env::var("XSIEVE_SEEDS") {
        Ok(count) => 0..count.parse().unwrap(),
        Err(_) => 0..usual,
    }
}
