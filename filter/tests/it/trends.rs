//! Functions of time: how a call is read, and what the values that are set for it select.

use xsieve_filter::{Document, Filter, Node, Options, Records, Scratch, TrendFunction, XPath};

use crate::{filter_nodes, select_nodes};

const HOSTS: &str = "<c><h n='low' x='1'><d/></h><h n='high' x='2'><d/></h><h n='new' x='3'/></c>";
const SOME_DATA: [f64; 3] = [1.0, 9.0, f64::NAN];
const NO_DATA: [f64; 3] = [f64::NAN; 3];

fn options() -> Options {
    Options::new().functions_of_time(true)
}

fn compile(text: &str) -> XPath {
    XPath::with_options(text, &options()).unwrap()
}

/// Each call in `xpath` has these values at the three hosts.
fn hosts_with(xpath: &XPath, values: [f64; 3]) -> Document {
    let mut doc = Document::parse(HOSTS).unwrap();
    let hosts = select_nodes(&doc, "//h");
    for trend in xpath.trends() {
        doc.set_trend(&trend, hosts.iter().copied().zip(values).collect());
    }
    doc
}

fn names(doc: &Document, nodes: &[Node]) -> String {
    let name =
        XPath::new("concat(ancestor-or-self::h/@n, substring('all', 1, 3 * not(..)))").unwrap();
    let names: Vec<String> = nodes
        .iter()
        .map(|&node| name.on(doc).string(node).unwrap())
        .collect();
    names.join(" ")
}

/// `R` stands for a rate. The filter must agree with the plain evaluator.
fn selected(pattern: &str, values: [f64; 3]) -> String {
    let text = pattern.replace('R', "rate(@x, '5m')");
    let xpath = compile(&text);
    let doc = hosts_with(&xpath, values);
    let nodes = xpath.on(&doc).select(Node::ROOT).unwrap();
    assert_eq!(filter_nodes(&doc, &text, &options()), nodes, "{text}");
    names(&doc, &nodes)
}

#[test]
fn too_little_data_selects_nothing_however_the_condition_is_put() {
    for (pattern, expected) in [
        ("//h[R > 5]", "high"),
        ("//h[not(R > 5)]", "low"),
        ("//h[not(not(R > 5))]", "high"),
        ("//h[R != 1]", "high"),
        ("//h[@x != R]", "high"),
        ("//h[not(R = 1)]", "high"),
        ("//h[(R > 5) = false()]", "low"),
        ("//h[not(R - 1)]", "low"),
        ("//h[string(R) != '1']", "high"),
        ("//h[R > 2 * @x]", "high"),
        ("//h[max(R, 0) < 5]", "low"),
        ("//h[R > 5 or @x = 3]", "high new"),
        ("//h/d[R > 5]", "high"),
        ("count(//h[R != 1]) = 1", "all"),
    ] {
        assert_eq!(selected(pattern, SOME_DATA), expected, "{pattern}");
    }
    for pattern in [
        "count(//h[R > 5]) < 1",
        "not(count(//h[R > 5]) > 0)",
        "not(//h[R > 5])",
    ] {
        assert_eq!(selected(pattern, NO_DATA), "", "{pattern}");
    }
}

#[test]
fn a_value_stays_a_value() {
    for (text, expected) in [
        ("format-number(rate(@x, '5m'), '0.0')", "9.0"),
        ("concat(@n, ' ', previous(@x))", "high 9"),
        ("string-length(rate(@x, '5m') * 100)", "3"),
        ("count(//h[previous(@x) != 1])", "1"),
    ] {
        let xpath = compile(text);
        let doc = hosts_with(&xpath, SOME_DATA);
        let high = select_nodes(&doc, "//h")[1];
        assert_eq!(xpath.on(&doc).string(high).unwrap(), expected, "{text}");
    }
}

#[test]
fn too_little_data_might_be_a_match() {
    for (text, values, expected) in [
        ("//h[rate(@x, '5m') > 5]", SOME_DATA, "high new"),
        ("//h[not(rate(@x, '5m') > 5)]", SOME_DATA, "low new"),
        ("//h[previous(@x) != 1]", SOME_DATA, "high new"),
        ("count(//h[rate(@x, '5m') > 5]) > 1", SOME_DATA, ""),
        ("count(//h[rate(@x, '5m') > 5]) > 1", NO_DATA, "all"),
    ] {
        let lenient = compile(text).with_unknowns_matching().unwrap();
        let doc = hosts_with(&lenient, values);
        let nodes = lenient.on(&doc).select(Node::ROOT).unwrap();
        assert_eq!(names(&doc, &nodes), expected, "{text}");
    }
}

#[test]
fn the_index_decides_a_threshold_on_a_call() {
    for text in ["//h[rate(@x, '5m') > 5]", "//h[@x > 2 * previous(@x)]"] {
        let explanation = compile(text).explain();
        assert!(explanation.contains("the lookups decide"), "{explanation}");
    }
}

#[test]
fn calls_of_one_shape_keep_their_own_values() {
    let mut filter = Filter::new();
    let mut doc = Document::parse(HOSTS).unwrap();
    let mut ids = Vec::new();
    for (call, value) in [
        ("rate(@x, '5m')", 1.0),
        ("rate(@x, '1h')", 9.0),
        ("previous(@x)", 2.0),
    ] {
        let id = filter
            .add_with_options(&format!("//h[{call} > 5]"), &options())
            .unwrap();
        doc.set_trend(&filter.trends(id)[0], vec![(Node::ROOT, value)]);
        ids.push(id);
    }
    let mut scratch = Scratch::new();
    assert_eq!(filter.matches(&doc, &mut scratch).subscriptions(), [ids[1]]);
}

#[test]
fn calls_that_mean_the_same_are_one_and_inner_ones_come_first() {
    let trends = compile(
        "time-until(rate(./x,'300s'), @max, '1h') < rate( x , '5m' ) + \
         time-until(rate(x, '5m'), concat('(', ','), '60m')",
    )
    .trends();
    let series: Vec<&str> = trends.iter().map(|trend| &**trend.series()).collect();
    // Stores hold these texts.
    let outer = "time-until(rate(x, '300s'), '3600s')";
    assert_eq!(series, ["rate(x, '300s')", outer, outer]);
    assert_eq!(trends[1].function(), TrendFunction::TimeUntil);
    assert_eq!(trends[1].window_seconds(), Some(3600.0));
}

#[test]
fn a_record_keeps_its_value_in_its_event_and_its_readings() {
    let xpath = compile("//h[rate(@x,  '5m') > 0]");
    let doc = hosts_with(&xpath, [1.0, 2.0 / 3.0, 3.0]);
    let records = Records::new(&doc, &select_nodes(&doc, "//h"));
    let mut event = Document::default();
    let record = records.copy_event(1, &mut event);

    let reading = ("rate(@x, '5m')".to_owned(), "0.6667".to_owned());
    assert_eq!(xpath.on(&event).readings(record), [reading]);
}

#[test]
fn a_faulty_call_says_where_and_why() {
    for (text, column, cause) in [
        (
            "1 + rate(@x)",
            5,
            "rate() is written as in rate(@errors, '5m')",
        ),
        (
            "previous()",
            1,
            "previous() is written as in previous(@load)",
        ),
        ("time-until(@x, '1h')", 1, "time-until(@free, 0, '1h')"),
        ("rate(@x, '5')", 10, "a duration in quotes"),
        ("rate(@x, 5m)", 10, "a duration in quotes"),
        ("rate(@x, 'soon')", 10, "a duration in quotes"),
        ("rate(@x, '0s')", 10, "from a second to a year"),
        ("rate('x', '5m')", 1, "takes no quotes"),
        ("rate(@x, '5m'", 1, "never closed"),
        ("rate(@x +, '5m')", 10, "expected a value"),
        ("avg_over(@x, '5m')", 1, "did you mean `avg-over`?"),
        (
            "previous(previous(previous(previous(@x))))",
            28,
            "at most 3 deep",
        ),
    ] {
        let error = XPath::with_options(text, &options()).unwrap_err();
        assert!(error.cause().contains(cause), "{text}: {error}");
        assert_eq!(error.column(), column, "{text}");
    }

    let error = XPath::new("rate(@x, '5m')").unwrap_err();
    assert!(error.cause().contains("needs earlier values"));
    XPath::new("//rate[@change > previous]").unwrap();
}
