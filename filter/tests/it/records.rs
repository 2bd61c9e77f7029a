//! Records, and the events made of them.

use xsieve_filter::{Document, Node, Records, XPath};

use crate::generate::Generator;
use crate::{seeds, select_nodes};

fn records<'d>(doc: &'d Document, split: &str) -> Records<'d> {
    Records::new(doc, &select_nodes(doc, split))
}

#[test]
fn an_event_is_the_record_inside_its_ancestors() {
    let xml = "<g xmlns='u' xmlns:p='v'><site>RAL</site>\
        <c p:n='a&amp;&#10;'><h>1&lt;</h><h>2</h><big><x/></big></c></g>";
    let doc = Document::parse(xml).unwrap();
    let records = records(&doc, "//h");
    let around = |inner| {
        format!(r#"<g xmlns="u" xmlns:p="v"><site>RAL</site><c p:n="a&amp;&#10;">{inner}</c></g>"#)
    };
    assert_eq!(records.event(Some(0)), around("<h>1&lt;</h>"));
    assert_eq!(records.event(None), around("<big><x/></big>"));
}

#[test]
fn events_are_well_formed_and_keep_the_records_text() {
    for seed in seeds(100) {
        let doc = Document::parse(Generator::new(seed).document()).unwrap();
        let records = records(&doc, "//b");
        for (number, node) in records.nodes().enumerate() {
            let event = records.event(Some(number));
            let serial = XPath::new("@n").unwrap().on(&doc).string(node).unwrap();
            let reread = roxmltree::Document::parse(&event).unwrap();
            let record = reread
                .descendants()
                .find(|node| node.attribute("n") == Some(&serial))
                .unwrap();
            let text: String = record
                .descendants()
                .filter(|node| node.is_text())
                .filter_map(|node| node.text())
                .collect();
            assert_eq!(text, doc.string_value(node));
        }
    }
}

/// Every node, with all that an expression can ask of it.
fn inventory(doc: &Document) -> Vec<String> {
    let describe = |node: Node| {
        let name = XPath::new("name()").unwrap().on(doc).string(node).unwrap();
        let namespace = doc.namespace_uri(node);
        let parent = doc.parent(node);
        let named = XPath::new("id(.)").unwrap().on(doc).select(node).unwrap();
        format!(
            "{node:?} {name} {namespace} {parent:?} {named:?} {}",
            doc.string_value(node)
        )
    };
    let nodes = select_nodes(doc, "/ | //node() | //@* | //namespace::*");
    nodes.into_iter().map(describe).collect()
}

#[test]
fn a_copied_event_is_what_its_text_reads_as() {
    let mut copy = Document::default();
    let with_namespaces = "<g xmlns='u' xmlns:p='v'><s xmlns:q='1' q:k='2'>t</s><!--c-->\
        <p:c xmlns='' xml:lang='en'><b xmlns:p='w' p:n='1'><?go?><b/>x</b></p:c><b xml:id=' i '><b xml:id='i'/></b></g>";
    let generated = seeds(100).map(|seed| Generator::new(seed).document());
    for xml in generated.chain([with_namespaces.into()]) {
        let doc = Document::parse(xml).unwrap();
        let records = records(&doc, "//b");
        for (number, node) in records.nodes().enumerate() {
            let text = records.event(Some(number));
            assert!(text.starts_with(&records.header()));

            let record = records.copy_event(number, &mut copy);
            assert_eq!(inventory(&copy), inventory(&Document::parse(text).unwrap()));
            assert_eq!(copy.to_xml(record), doc.to_xml(node));
        }
    }
}

#[test]
fn the_header_ends_where_the_records_ancestors_part() {
    let doc = Document::parse("<g><site>RAL</site><c n='1'><h/></c><c n='2'><h/></c></g>").unwrap();
    assert_eq!(records(&doc, "//h").header(), "<g><site>RAL</site>");
    assert_eq!(records(&doc, "/g").header(), "");
}

#[test]
fn an_element_alone_declares_what_it_inherits_and_uses() {
    let doc = Document::parse(
        "<a xmlns='d' xmlns:p='1' xmlns:q='2' xmlns:r='3'><p:b xmlns:r='4' t='q:x'><c/></p:b></a>",
    )
    .unwrap();
    let inner = doc.elements_in(doc.root_element()).next().unwrap();
    let alone = Document::parse(doc.to_xml(inner)).unwrap();

    let root = alone.root_element();
    let mut bindings: Vec<_> = alone.namespaces_at(root).collect();
    bindings.sort();
    assert_eq!(bindings, [("", "d"), ("p", "1"), ("q", "2"), ("r", "4")]);
    assert_eq!(alone.namespace_uri(root), "1");
}
