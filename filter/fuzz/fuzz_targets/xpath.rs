//! Any text is compiled or refused, and the filter selects what the plain evaluator does.

#![no_main]

use std::sync::LazyLock;

use xsieve_filter::{Document, Filter, Node, Options, Scratch, XPath};

static DOC: LazyLock<Document> = LazyLock::new(|| {
    let xml = "<a xmlns:p='u' k='1' xml:lang='en'>1\
        <b k='x' v='2'><a v='é'>2<c xml:id='x'/></a><!--3--></b>\
        <p:b k='1' p:v='3'>x</p:b><?t y?></a>";
    Document::parse(xml).expect("the sample is well-formed")
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = Options::new().namespace("p", "u").budget(20_000, 0);
    let mut filter = Filter::new();
    let added = filter.add_with_options(text, &options);
    let Ok(xpath) = XPath::with_options(text, &options) else {
        assert!(added.is_err());
        return;
    };
    let id = added.expect("the filter accepts what the plain evaluator does");

    let mut scratch = Scratch::new();
    let mut matches = filter.matches(&DOC, &mut scratch);
    if let Ok(plain) = xpath.on(&DOC).select(Node::ROOT)
        && matches.over_budget().is_empty()
    {
        let indexed: Vec<Node> = matches.nodes().map(|(node, _)| node).collect();
        assert_eq!(indexed, plain);
        let focus = plain.first().copied().unwrap_or(Node::ROOT);
        xpath.on(&DOC).readings(focus);
    }
    xpath.on(&DOC).warnings(Node::ROOT);
    xpath.explain();

    assert!(filter.remove(id));
    assert_eq!(filter.to_dot(), Filter::new().to_dot());
});
