//! Hostile sizes end in an answer or a named refusal. Cost is measured in steps, never in time.

use xsieve_filter::{
    Allowance, Document, Filter, Node, Options, Reader, Scratch, SubscriptionId, XPath,
};

use crate::filter_nodes;

/// Makes a document of `count` records, in which `#` stands for each one's number.
fn many(record: &str, count: usize) -> Document {
    let records: String = (0..count)
        .map(|number| record.replace('#', &number.to_string()))
        .collect();
    Document::parse(format!("<r>{records}</r>")).unwrap()
}

#[test]
fn documents_beyond_a_limit_are_refused_by_its_name() {
    let laughs: String = (1..10)
        .map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10)))
        .collect();
    let cases = [
        ("<a>".repeat(100_000), "depth limit of 256"),
        (
            format!("<!DOCTYPE a [<!ENTITY e0 'ha'>{laughs}]><a>&e9;</a>"),
            "expansion limit",
        ),
        (
            format!("<!DOCTYPE a [<!ENTITY e0 ''>{laughs}]><a v='&e9;'/>"),
            "expansion limit",
        ),
        (
            format!("<!DOCTYPE a [<!ELEMENT a {}", "(".repeat(100_000)),
            "limit of 64",
        ),
    ];
    for (xml, name) in cases {
        let error = Document::parse(xml).unwrap_err();
        assert!(error.cause().contains(name), "{name}");
    }

    let read = |limit| {
        Reader::new()
            .max_bytes(limit)
            .documents(b"<a>123</a><a>456</a>")
            .collect::<Result<Vec<_>, _>>()
    };
    let error = read(9).unwrap_err();
    assert!(error.cause().contains("size limit of 9 bytes"));
    assert_eq!(read(10).unwrap().len(), 2);
}

#[test]
fn expressions_beyond_a_limit_are_refused_by_its_name() {
    let cases = [
        ("(".repeat(4000), "nesting limit"),
        ("a[".repeat(4000), "nesting limit"),
        ("1=".repeat(4000) + "1", "nesting limit"),
        ("a".repeat(9000), "size limit of 8192"),
    ];
    for (xpath, name) in cases {
        let error = XPath::new(&xpath).unwrap_err();
        assert!(error.cause().contains(name), "{name}");
    }
}

#[test]
fn the_largest_expressions_run_on_an_ordinary_stack() {
    let doc = Document::parse("<a>".repeat(256) + &"</a>".repeat(256)).unwrap();
    for xpath in [
        "/a".repeat(4000),
        "//a".repeat(2700),
        "1+".repeat(4000) + "1",
        "-".repeat(8000) + "1",
        "a|".repeat(4000) + "a",
        format!("//a{}", "[a=1 or a=2]".repeat(600)),
        format!("{}a{}", "a/a/a/a/a/a/a/a[".repeat(64), "]".repeat(64)),
        format!(
            "{}1{}",
            "1 or 1 and 1=1<1+1*-not(".repeat(64),
            ")".repeat(64)
        ),
    ] {
        let matched = !filter_nodes(&doc, &xpath, &Options::new()).is_empty();
        let plain = XPath::new(&xpath).unwrap().on(&doc).boolean(Node::ROOT);
        assert_eq!(plain, Ok(matched));
    }
}

#[test]
fn a_subscription_over_its_budget_is_named_and_spoils_no_other() {
    let doc = many("<h v='#'/>", 5000);
    let mut filter = Filter::new();
    let costly = filter
        .add("/r | //h[count(following::*) = count(preceding::*) + 1]")
        .unwrap();
    let cheap = filter.add("//h[@v = 7]").unwrap();
    let mut scratch = Scratch::new();
    let mut matches = filter.matches(&doc, &mut scratch);
    assert_eq!(matches.over_budget(), [costly]);
    assert_eq!(matches.subscriptions(), [cheap]);
}

#[test]
fn what_depends_on_an_ancestor_is_computed_once_for_it() {
    let doc = many("<s><name>n#</name><counter>#</counter></s>", 5000);
    let linear = Options::new().budget(0, 30);
    for (xpath, count) in [
        ("//s[counter div ../s[name='n4000']/counter > 1]", 999),
        ("//s[counter > sum(../s/counter) div count(../s)]", 2500),
        ("//s[counter > sum(ancestor::r/s/counter) div 5000]", 2500),
        ("//s[concat('n', counter + 1) = //name]", 4999),
        (
            "/r[count(s) + count(t) > count(u) * 2]//name[string-length() > count(..) + 3]",
            4000,
        ),
        ("/r/s[last()]/name", 1),
        ("//s[following-sibling::s[1]/counter > counter]", 4999),
        ("//s/following::s/preceding-sibling::s", 4999),
        ("//*[//*[//*]]", 15001),
    ] {
        let plain = XPath::with_options(xpath, &linear).unwrap();
        let selected = plain.on(&doc).select(Node::ROOT);
        assert_eq!(selected.map(|nodes| nodes.len()), Ok(count), "{xpath}");
        assert_eq!(filter_nodes(&doc, xpath, &linear).len(), count, "{xpath}");
    }
}

#[test]
fn the_cache_keeps_to_its_limit() {
    let mut filter = Filter::new();
    filter.add("//*/x").unwrap();
    let mut scratch = Scratch::with_cache_limit(10_000);
    let doc = many("<n#><x/></n#>", 5000);

    assert_eq!(filter.matches(&doc, &mut scratch).nodes().count(), 5000);
    assert!((1..=10_000).contains(&scratch.cache_bytes()));
}

/// Each subscription has steps of its own, by its index.
struct Purses(Vec<u64>);

impl Allowance for Purses {
    fn steps_left(&mut self, subscription: SubscriptionId) -> u64 {
        self.0[subscription.index()]
    }

    fn spend(&mut self, subscription: SubscriptionId, steps: u64, _: usize) {
        self.0[subscription.index()] -= steps;
    }
}

#[test]
fn an_allowance_stops_only_those_that_need_steps_and_have_no_richer_twin() {
    let mut filter = Filter::new();
    let [poor, poor_twin, rich_twin, indexed] = [
        "//a[count(following::*) > 1]",
        "//a[count(following::*) > 2]",
        "//a[count(following::*) > 2]",
        "//a[@n > 0]",
    ]
    .map(|xpath| filter.add(xpath).unwrap());
    let doc = Document::parse(format!("<r>{}</r>", "<a n='1'/>".repeat(20))).unwrap();

    let mut purses = Purses(vec![50, 0, 10_000, 0]);
    let mut scratch = Scratch::new();
    let mut matches = filter.matches_within(&doc, &mut scratch, &mut purses);
    assert_eq!(matches.over_budget(), [poor]);
    assert_eq!(matches.subscriptions(), [poor_twin, rich_twin, indexed]);
    assert!(purses.0[2] < 10_000 - 100);
}

#[test]
fn more_threads_give_no_larger_budget() {
    let doc = Document::parse(format!("<r>{}</r>", "<g><a/><a/></g>".repeat(200))).unwrap();
    let mut scratch = Scratch::new();
    let mut outcomes = Vec::new();
    for steps in (0..6000).step_by(200) {
        let mut filter = Filter::new();
        let options = Options::new().budget(steps, 0);
        filter
            .add_with_options("//a[count(following-sibling::*) = 1]", &options)
            .unwrap();

        let is_over = !filter.matches(&doc, &mut scratch).over_budget().is_empty();
        let on_threads = filter.matches_on_threads(&doc, &mut scratch, 2);
        assert_eq!(!on_threads.over_budget().is_empty(), is_over, "{steps}");
        outcomes.push(is_over);
    }
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}
