//! The filter selects exactly what the plain evaluator does, however it is changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use xsieve_filter::{Document, Filter, Node, Options, Records, Scratch, SubscriptionId, XPath};

use crate::generate::Generator;
use crate::seeds;

type Live = BTreeMap<SubscriptionId, XPath>;

/// Returns how many subscriptions matched.
fn compare(filter: &Filter, live: &Live, xml: &str, scratch: &mut Scratch) -> usize {
    let doc = Document::parse(xml).unwrap();
    let records = Records::new(
        &doc,
        &XPath::new("//b")
            .unwrap()
            .on(&doc)
            .select(Node::ROOT)
            .unwrap(),
    );
    let mut matches = filter.matches(&doc, scratch);
    assert_eq!(matches.over_budget(), []);
    let anywhere = matches.subscriptions().to_vec();
    let mut by_record = Vec::new();
    matches.by_record(&records, |record, ids| {
        by_record.extend(ids.iter().map(|&id| (record, id)))
    });
    let mut found: BTreeMap<SubscriptionId, Vec<Node>> = BTreeMap::new();
    matches
        .nodes()
        .for_each(|(node, id)| found.entry(id).or_default().push(node));

    assert!(found.keys().eq(&anywhere));
    let pairs = found
        .iter()
        .flat_map(|(&id, nodes)| nodes.iter().map(move |&node| (node, id)));
    assert!(
        pairs
            .map(|(node, id)| (records.containing(node), id))
            .collect::<BTreeSet<_>>()
            .iter()
            .eq(&by_record)
    );
    for (id, xpath) in live {
        let plain = xpath.on(&doc).select(Node::ROOT).unwrap();
        assert_eq!(
            found.remove(id).unwrap_or_default(),
            plain,
            "{xpath}\n{}\n{xml}",
            xpath.explain()
        );
    }
    assert!(found.is_empty(), "removed subscriptions matched");
    anywhere.len()
}

#[test]
fn while_subscriptions_come_and_go() {
    let (mut matched, mut tried) = (0, 0);
    for seed in seeds(30) {
        let mut generator = Generator::new(seed, false);
        let options = Options::new()
            .namespace("p", "urn:p")
            .strict_namespaces(seed % 5 == 0)
            .budget(u64::MAX, 0);
        let mut scratch = Scratch::with_cache_limit(if seed % 3 == 0 { 2000 } else { 1 << 20 });
        let (mut filter, mut live) = (Filter::new(), Live::new());
        let mut earlier = (filter.clone(), live.clone());
        for round in 0..20 {
            for _ in 0..if round % 7 == 0 { 150 } else { 4 } {
                let twin = live
                    .values()
                    .nth(generator.random.usize(..2000))
                    .map(XPath::to_string);
                let text = twin.unwrap_or_else(|| generator.expression());
                let id = filter
                    .add_with_options(&text, &options)
                    .unwrap_or_else(|error| panic!("{text}: {error}"));
                assert!(
                    live.insert(id, XPath::with_options(&text, &options).unwrap())
                        .is_none()
                );
            }
            live.retain(|&id, _| generator.random.u8(..100) > 3 || !filter.remove(id));
            let xml = generator.document();
            matched += compare(&filter, &live, &xml, &mut scratch);
            tried += live.len();
            if round % 5 == 4 {
                compare(&earlier.0, &earlier.1, &xml, &mut scratch);
                earlier = (filter.clone(), live.clone());
            }
        }
        assert!(live.keys().all(|&id| filter.remove(id)));
        assert_eq!(
            filter.to_dot(),
            Filter::new().to_dot(),
            "states were left behind"
        );
    }
    assert!(
        matched * 5 > tried,
        "only {matched} of {tried} matched, which tests little"
    );
}

#[test]
fn two_predicates_must_hold_on_the_same_element() {
    let xml = "<h><m n='load' v='1'/><m n='temp' v='90'/></h>";
    for xpath in [
        "/h[m[@n='load']/@v > 5]",
        "/h[m[@n='load' and @v > 5]]",
        "/h[m[@v > 5][@v < 2]]",
    ] {
        assert_eq!(crate::select(xml, xpath).len(), 0, "{xpath}");
    }
    assert_eq!(crate::select(xml, "/h[m/@n='load'][m/@v > 5]").len(), 1);
}

#[test]
fn needles_longer_than_the_index_holds_are_checked() {
    let long = "0123456789".repeat(6);
    for (function, needle) in [
        ("contains", format!("{long}b")),
        ("starts-with", format!("a{long}b")),
        ("ends-with", format!("a{long}b")),
    ] {
        assert_eq!(
            crate::select(
                format!("<t>a{long}b</t>"),
                &format!("/t[{function}(., '{needle}')]")
            )
            .len(),
            1
        );
        assert_eq!(
            crate::select(
                format!("<t>a{long}c{long}x</t>"),
                &format!("/t[{function}(., '{needle}')]")
            )
            .len(),
            0
        );
    }
}

#[test]
fn threads_match_with_clones_while_another_edits() {
    let doc = Document::parse("<h load='500'/>").unwrap();
    let shared = Arc::new(Mutex::new(Filter::new()));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut scratch = Scratch::new();
            loop {
                let filter = shared.lock().unwrap().clone();
                assert_eq!(
                    filter.matches(&doc, &mut scratch).subscriptions().len(),
                    filter.len().min(500)
                );
                if filter.len() == 1000 {
                    break;
                }
            }
        });
        let mut filter = Filter::new();
        for limit in 0..1000 {
            filter.add(&format!("/h[@load > {limit}]")).unwrap();
            *shared.lock().unwrap() = filter.clone();
        }
    });
}
