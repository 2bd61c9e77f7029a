//! The filter selects exactly what the plain evaluator does, however it is changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use xsieve_filter::{Document, Filter, Node, Options, Records, Scratch, SubscriptionId, XPath};

use crate::generate::Generator;
use crate::{seeds, select, select_nodes};

/// A filter, and each of its subscriptions as a plain expression.
#[derive(Clone, Default)]
struct Subscriptions {
    filter: Filter,
    plain: BTreeMap<SubscriptionId, XPath>,
}

impl Subscriptions {
    /// Adds a new expression, or now and then a twin of one that is there.
    fn add_random(&mut self, generator: &mut Generator, options: &Options) {
        let twin = self.plain.values().nth(generator.random.usize(..2000));
        let text = match twin {
            Some(twin) => twin.to_string(),
            None => generator.expression(),
        };
        let added = self.filter.add_with_options(&text, options);
        let id = added.unwrap_or_else(|error| panic!("{text}: {error}"));
        let xpath = XPath::with_options(&text, options).unwrap();
        assert!(self.plain.insert(id, xpath).is_none(), "an id was in use");
    }

    fn remove_a_few(&mut self, generator: &mut Generator) {
        self.plain.retain(|&id, _| {
            let stays = generator.random.u8(..100) > 3;
            if !stays {
                assert!(self.filter.remove(id));
            }
            stays
        });
    }

    /// Checks every way of reading the matches, and returns how many subscriptions matched.
    fn compare(&self, xml: &str, scratch: &mut Scratch) -> usize {
        let doc = Document::parse(xml).unwrap();
        let records = Records::new(&doc, &select_nodes(&doc, "//b"));
        let in_parts: Vec<_> = self
            .filter
            .matches_on_threads(&doc, scratch, 3)
            .nodes()
            .collect();
        let mut matches = self.filter.matches(&doc, scratch);
        assert_eq!(matches.over_budget(), []);

        let anywhere = matches.subscriptions().to_vec();
        let mut by_record = Vec::new();
        matches.by_record(&records, |record, ids| {
            for &id in ids {
                by_record.push((record, id));
            }
        });

        let mut found: BTreeMap<SubscriptionId, Vec<Node>> = BTreeMap::new();
        let mut expected_by_record = BTreeSet::new();
        for (node, id) in matches.nodes() {
            found.entry(id).or_default().push(node);
            expected_by_record.insert((records.containing(node), id));
        }
        assert!(matches.nodes().eq(in_parts));
        assert!(found.keys().eq(&anywhere));
        assert!(expected_by_record.iter().eq(&by_record));

        for (id, xpath) in &self.plain {
            let plain = xpath.on(&doc).select(Node::ROOT).unwrap();
            let indexed = found.remove(id).unwrap_or_default();
            assert_eq!(indexed, plain, "{xpath}\n{}\n{xml}", xpath.explain());
        }
        assert!(found.is_empty(), "removed subscriptions matched");
        anywhere.len()
    }
}

#[test]
fn while_subscriptions_come_and_go() {
    let mut matched = 0;
    let mut tried = 0;
    for seed in seeds(30) {
        let mut generator = Generator::new(seed);
        let options = Options::new()
            .namespace("p", "urn:p")
            .strict_namespaces(seed % 5 == 0)
            .budget(u64::MAX, 0);
        let cache_limit = if seed % 3 == 0 { 2000 } else { 1 << 20 };
        let mut scratch = Scratch::with_cache_limit(cache_limit);
        let mut current = Subscriptions::default();
        let mut earlier = current.clone();

        for round in 0..20 {
            let additions = if round % 7 == 0 { 150 } else { 4 };
            for _ in 0..additions {
                current.add_random(&mut generator, &options);
            }
            current.remove_a_few(&mut generator);

            let xml = generator.document();
            matched += current.compare(&xml, &mut scratch);
            tried += current.plain.len();
            if round % 5 == 4 {
                earlier.compare(&xml, &mut scratch);
                earlier = current.clone();
            }
        }

        for &id in current.plain.keys() {
            assert!(current.filter.remove(id));
        }
        let empty = Filter::new().to_dot();
        assert_eq!(current.filter.to_dot(), empty, "states were left behind");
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
        assert_eq!(select(xml, xpath).len(), 0, "{xpath}");
    }
    assert_eq!(select(xml, "/h[m/@n='load'][m/@v > 5]").len(), 1);
}

#[test]
fn needles_longer_than_the_index_holds_are_checked() {
    let long = "0123456789".repeat(6);
    for (function, needle) in [
        ("contains", format!("{long}b")),
        ("starts-with", format!("a{long}b")),
        ("ends-with", format!("a{long}b")),
    ] {
        let xpath = format!("/t[{function}(., '{needle}')]");
        let with_needle = format!("<t>a{long}b</t>");
        let with_part_of_it = format!("<t>a{long}c{long}x</t>");
        assert_eq!(select(with_needle, &xpath).len(), 1);
        assert_eq!(select(with_part_of_it, &xpath).len(), 0);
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
                let matched = filter.matches(&doc, &mut scratch).subscriptions().len();
                assert_eq!(matched, filter.len().min(500));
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

#[test]
fn a_subscription_is_evaluated_plainly_with_its_own_literals() {
    let mut filter = Filter::new();
    filter.add("//h[m[@name = 'load']/@val > 9]").unwrap();
    let id = filter.add("//h[m[@name = 'swap']/@val > 1]").unwrap();
    let xml = "<c><h><m name='swap' val='2'/></h><h><m name='swap' val='N/A'/></h></c>";
    let doc = Document::parse(xml).unwrap();

    let mut evaluation = filter.evaluation(id, &doc).unwrap();
    let selected = evaluation.select(Node::ROOT).unwrap();
    assert_eq!(selected.len(), 1);
    assert_eq!(
        evaluation.readings(selected[0]),
        [("swap".into(), "2".into())]
    );

    let mut lenient = evaluation.with_unknowns_matching().unwrap();
    assert_eq!(lenient.select(Node::ROOT).unwrap().len(), 2);
}
