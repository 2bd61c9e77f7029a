//! The library, through its public interface. Ignored tests need libxml2 or shared files: see
//! `tests/peers/run`.

mod equivalence;
mod expressions;
mod generate;
mod jaxen;
mod libxml2;
mod limits;
mod reading;
mod records;

use xsieve_filter::{Document, Filter, Node, Scratch, XPath};

/// The string-values of what `xpath` selects, after checking that the filter agrees with the plain
/// evaluator.
fn select(xml: impl AsRef<[u8]>, xpath: &str) -> Vec<String> {
    let doc = Document::parse(xml).unwrap();
    let plain = XPath::new(xpath)
        .unwrap()
        .on(&doc)
        .select(Node::ROOT)
        .unwrap();
    let mut filter = Filter::new();
    filter.add(xpath).unwrap();
    let indexed: Vec<Node> = filter
        .matches(&doc, &mut Scratch::new())
        .nodes()
        .map(|found| found.0)
        .collect();
    assert_eq!(indexed, plain, "{xpath}");
    plain
        .into_iter()
        .map(|node| doc.string_value(node).into_owned())
        .collect()
}

fn string(xml: impl AsRef<[u8]>, xpath: &str) -> String {
    XPath::new(xpath)
        .unwrap()
        .on(&Document::parse(xml).unwrap())
        .string(Node::ROOT)
        .unwrap()
}

/// How many seeds a property test tries. `XSIEVE_SEEDS` asks for a longer search.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("XSIEVE_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
