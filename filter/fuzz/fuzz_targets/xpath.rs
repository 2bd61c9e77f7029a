//! Any text is compiled or refused, and the filter selects what the plain evaluator does.

#![no_main]

use std::sync::LazyLock;

use xsieve_filter::{Document, Filter, Node, Options, Scratch, XPath};

static DOC: LazyLock<Document> = LazyLock::new(|| {
    let xml = "<a xmlns:p='u' k='1' xml:lang='en'>1<b k='x' v='2'><a v='é'>2<c xml:id='x'/></a><!--3--></b><p:b k='1' p:v='3'>x</p:b><?t y?></a>";
    Document::parse(xml).expect("the sample is well-formed")
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = Options::new().namespace("p", "u").budget(20_000, 0);
    let mut filter = Filter::new();
    let added = filter.add_with_options(text, &options);
    let Ok(xpath) = XPath::with_options(text, &options) else {
        return assert!(added.is_err());
    };
    let mut scratch = Scratch::new();
    let mut matches = filter.matches(&DOC, &mut scratch);
    if let (Ok(plain), []) = (xpath.on(&DOC).select(Node::ROOT), matches.over_budget()) {
        assert_eq!(
            matches.nodes().map(|found| found.0).collect::<Vec<_>>(),
            plain
        );
        xpath
            .on(&DOC)
            .readings(plain.first().copied().unwrap_or(Node::ROOT));
    }
    xpath.on(&DOC).warnings(Node::ROOT);
    xpath.explain();
    assert!(added.is_ok_and(|id| filter.remove(id)));
    assert_eq!(filter.to_dot(), Filter::new().to_dot());
});
