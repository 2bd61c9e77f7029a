//! What expressions mean where xsieve has a choice, and what people are told about them.

use xsieve_filter::{Document, Filter, Node, Options, XPath};

use crate::{filter_nodes, select, select_nodes, string};

const HOST: &str = "<C><H N='a'><M NAME='load_one' VAL='7.2'/><M NAME='cpu' VAL='3'/>\
    <temp>27 C</temp><instant_power>9</instant_power>\
    <fs mount='/' used='10'/><fs mount='/var' used='95'/></H></C>";

#[test]
fn a_name_without_a_prefix_matches_in_any_namespace_unless_strict() {
    let doc = Document::parse("<f xmlns='urn:a'><e/></f>").unwrap();
    let matches = |text, options: &Options| {
        let xpath = XPath::with_options(text, options).unwrap();
        xpath.on(&doc).boolean(Node::ROOT).unwrap()
    };
    let strict = Options::new().strict_namespaces(true);

    assert!(matches("/f/e", &Options::new()));
    assert!(!matches("/f/e", &strict));
    assert!(matches("/x:f/x:*", &strict.namespace("x", "urn:a")));
    assert_eq!(select("<x:r xmlns:x='u' x:id='1'/>", "/r/@id"), ["1"]);
}

#[test]
fn what_is_missing_or_not_a_number_compares_false() {
    assert_eq!(
        select("<a><v> 14 </v><v>N/A</v></a>", "/a/v[. > '9']"),
        [" 14 "]
    );
    assert_eq!(select("<h/>", "/h[free < 5]").len(), 0);
    assert_eq!(select("<a><v>N/A</v></a>", "/a/v[. != 1]"), ["N/A"]);
}

#[test]
fn any_true_result_matches() {
    for xpath in ["//t/text()", "string(//t)", "count(//t)"] {
        assert_eq!(select("<i><t>x</t></i>", xpath), ["x"]);
    }
}

#[test]
fn the_extra_functions() {
    let cases = [
        ("leading-number('40 C') + leading-number('-1.5e1kb')", "25"),
        ("leading-number('N/A')", "NaN"),
        (
            "concat(lower-case('ÀB'), upper-case('àb'), ends-with('ab', 'b'))",
            "àbÀBtrue",
        ),
        ("matches('wn042', '^wn\\d+$')", "true"),
        ("epoch('1970-01-02T01:00:00+01:00')", "86400"),
        ("epoch('1970-01-02 00:00:01')", "86401"),
        ("epoch('1970-01-02')", "86400"),
        ("epoch('Fri, 02 Jan 1970 00:00:00 GMT')", "86400"),
        ("epoch('Fri Jan  2 00:00:00 1970')", "86400"),
        ("epoch('01/02/1970')", "NaN"),
    ];
    for (xpath, value) in cases {
        assert_eq!(string("<a/>", xpath), value, "{xpath}");
    }

    let mut doc = Document::parse("<a at='40'/>").unwrap();
    doc.set_time(100.0);
    let age = XPath::new("now() - epoch(/a/@at)").unwrap();
    assert_eq!(age.on(&doc).number(Node::ROOT), Ok(60.0));
}

#[test]
fn sizes_and_durations_are_compared_by_what_they_mean() {
    let xml = "<t><r>2.0T</r><r>900M</r><r>40G</r><r>-</r>\
        <r unit='KiB'>48000000</r><r unit='KiB'>49000000</r><r unit='512B'>49000001</r></t>";
    assert_eq!(
        select(xml, "//r[bytes() < bytes('50 GB')]"),
        ["900M", "40G", "48000000", "49000001"]
    );

    let perf = "<perf value='250' unit='ms'/>";
    assert_eq!(string(perf, "seconds(/perf/@value)"), "0.25");
    assert_eq!(string(perf, "bytes(/perf/@value)"), "NaN");
    assert_eq!(string(perf, "seconds(/perf/@absent)"), "NaN");
}

#[test]
fn a_value_that_is_picked_by_its_name_is_shown_under_that_name() {
    let doc = Document::parse("<r><field name='temp C'>83</field><disk name='a'/></r>").unwrap();
    let readings = |text| {
        XPath::new(text)
            .unwrap()
            .on(&doc)
            .readings(doc.root_element())
    };
    assert_eq!(
        readings("/r[field[@name = 'temp C'] > 80]"),
        [("temp C".into(), "83".into())]
    );
    assert_eq!(readings("/r[disk[@name = 'a']]")[0].1, "a");
}

#[test]
fn a_size_is_shown_with_its_unit() {
    let doc = Document::parse("<r><free unit='KiB'>9000</free></r>").unwrap();
    let xpath = XPath::new("/r[bytes(free) < bytes('1 GB')]").unwrap();
    let readings = xpath.on(&doc).readings(doc.root_element());
    assert_eq!(readings, [("free".into(), "9000 KiB".into())]);
}

#[test]
fn sizes_and_durations_are_indexed() {
    for text in [
        "//r[bytes(avail) < bytes('50 GB')]",
        "//r[seconds(@elapsed) > 3600]",
    ] {
        let explanation = XPath::new(text).unwrap().explain();
        assert!(explanation.contains("[sorted bounds]"), "{explanation}");
        assert!(explanation.contains("the lookups decide"), "{explanation}");
    }
}

#[test]
fn what_follows_an_attribute_includes_its_elements_children() {
    assert_eq!(
        select("<r><a v='1'><b>x</b></a><c>y</c></r>", "//@v/following::*"),
        ["x", "y"]
    );
}

#[test]
fn errors_point_at_the_place_and_suggest_the_fix() {
    let cases = [
        ("/a[b = “x”]", "column 8: this is a curly quote"),
        ("/a[b == 1]", "column 6: write `=` instead of `==`"),
        ("/a[b && c]", "column 6: write `and`"),
        ("/a[b AND c]", "column 6: write `and` instead of `AND`"),
        ("/a[b &gt; 1]", "not as `&lt;` and `&gt;`"),
        ("/a[b > 5GB]", "drop `GB`"),
        ("/a[b > 0,5]", "with a point"),
        ("/a[b / 2 > 1]", "write `div`"),
        (
            "/a[contain(b, 'x')]",
            "column 4: there is no function `contain`; did you mean `contains`?",
        ),
        ("/a[NOT(b)]", "did you mean `not`?"),
        ("/a/sibling::b", "there is no axis"),
        ("/a[b", "expected `]`, but the expression ends"),
        ("/x:a", "the prefix `x` is not bound"),
        ("count(a > 1)", "takes a path"),
        (
            "/a[matches(b, '(')]",
            "column 15: this is no usable regular expression: unclosed group",
        ),
        (" ", "the expression is empty"),
    ];
    for (xpath, message) in cases {
        let error = Filter::new().add(xpath).unwrap_err().to_string();
        assert!(error.contains(message), "{xpath}: {error}");
    }
}

#[test]
fn warnings_name_likely_mistakes_and_nothing_else() {
    let doc = Document::parse(HOST).unwrap();
    let warnings = |text| {
        let xpath = XPath::new(text).unwrap();
        xpath.on(&doc).warnings(Node::ROOT).join("\n")
    };
    assert!(
        warnings("//H[temp > 20]")
            .contains("\"27 C\", which is not a number; `leading-number(temp)`")
    );
    assert_eq!(
        warnings("//H[power > 5]"),
        "`power` does not occur; did you mean `instant_power`?"
    );
    assert!(warnings("//H[N = 'a']").contains("did you mean `@N`?"));
    assert!(warnings("/H").contains("did you mean `//H`?"));
    assert!(warnings("//H[M[@NAME='load_1']/@VAL > 1]").contains("did you mean 'load_one'?"));
    assert_eq!(
        warnings("//H[@N = 'b'][leading-number(temp) > 90][M[@NAME='cpu']/@VAL > 99]"),
        ""
    );
}

#[test]
fn text_without_quotes_and_a_slash_that_should_divide_get_a_hint() {
    let xml = "<r max='4' load='2'><Status>Draining</Status><Wanted>Closed</Wanted>\
        <used>1</used><size>2</size><disk><size>3</size></disk></r>";
    let doc = Document::parse(xml).unwrap();
    for (text, warning) in [
        (
            "/r[Status = Production]",
            "`Production` does not occur as an element; if it is text, write `'Production'`",
        ),
        (
            "/r[used/size > 0.9]",
            "`used/size` is a path, which does not occur; to divide, write `used div size`",
        ),
        (
            "/r[@load/@max > 1]",
            "`@load/@max` is a path, which does not occur; to divide, write `@load div @max`",
        ),
        (
            "/r[Status = Wantd]",
            "`Wantd` does not occur; did you mean `Wanted`?",
        ),
        ("/r[Status = Wanted]", ""),
        ("/r[disk/size > 9]", ""),
    ] {
        let warnings = XPath::new(text).unwrap().on(&doc).warnings(Node::ROOT);
        assert_eq!(warnings.join("\n"), warning, "{text}");
    }
}

#[test]
fn a_hint_names_the_function_that_suits_the_value() {
    let doc = Document::parse("<r size='2.0T' time='04:00:00' age='5m'/>").unwrap();
    for (field, hint) in [
        ("@size", "`bytes(@size)`"),
        ("@time", "`seconds(@time)`"),
        ("@age", "`seconds(@age)`"),
    ] {
        let xpath = XPath::new(&format!("/r[{field} < 50]")).unwrap();
        let warnings = xpath.on(&doc).warnings(Node::ROOT).concat();
        assert!(warnings.contains(hint), "{warnings}");
    }
}

#[test]
fn doubts_are_what_misleads_even_if_the_expression_matches() {
    let xml = "<t><r size='2.0T' day='2026/03/04'/><r size='900M' day='04.03.2026'/>\
        <r size='-'/><df unit='KiB'>9</df></t>";
    let doc = Document::parse(xml).unwrap();
    let doubts = |text| {
        let xpath = XPath::new(text).unwrap();
        xpath.on(&doc).doubts(Node::ROOT).concat()
    };
    assert!(doubts("//r[epoch(@day) > 0]").contains("cannot read \"04.03.2026\" as a time"));
    assert!(doubts("//r[bytes(@size) > bytes('5 GX')]").contains("cannot read \"5 GX\""));
    assert!(doubts("//r[leading-number(@size) < 50]").contains("`bytes(@size)` heeds them"));
    assert!(doubts("//r[bytes(@size) < '50 GB']").contains("`bytes('50 GB')` reads it"));
    assert!(doubts("/t[df < bytes('5 GB')]").contains("only `bytes(df)` heeds"));
    assert!(doubts("//m[a/b = ./a/b]").contains("`a/b` is compared with itself"));
    assert_eq!(
        doubts("//r[bytes(@size) > 0 or absent or @size = ../@size]"),
        ""
    );
}

#[test]
fn readings_are_the_tested_values_whether_or_not_they_match() {
    let doc = Document::parse(HOST).unwrap();
    let host = select_nodes(&doc, "//H")[0];
    let cases = [
        ("//H[M[@NAME='load_one']/@VAL > 5]", "load_one=7.2"),
        ("//H[M[@NAME='cpu']/@VAL > 5]", "cpu=3"),
        ("/C/H/M[@NAME='cpu' and @VAL > 5]", "cpu=3"),
        ("//H[@N='a'][leading-number(temp) > 20]", "N=a temp=27 C"),
        ("//H[fs/@used > 90]", "fs used=95"),
        ("//H[fs[@mount='/']/@used > 90]", "/ used=10"),
        ("//H[count(fs) > 1]", "count(fs)=2"),
    ];
    for (xpath, expected) in cases {
        let readings = XPath::new(xpath).unwrap().on(&doc).readings(host);
        let shown: Vec<String> = readings
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        assert_eq!(shown.join(" "), expected);
    }
}

#[test]
fn a_reading_of_a_list_has_all_its_values() {
    let doc = Document::parse("<c><h><s>IDLE</s><s>DRAIN</s><a n='x'>1</a><a n='y'>2</a></h></c>")
        .unwrap();
    let host = doc.elements_in(doc.root_element()).next().unwrap();
    for (xpath, expected) in [
        ("//h[s = 'DRAIN']", "IDLE, DRAIN"),
        ("//h[(s | flags)[starts-with(., 'DR')]]", "IDLE, DRAIN"),
        ("//h[s[2] = 'DRAIN']", "DRAIN"),
        ("//h[a > 1]", "2"),
    ] {
        let readings = XPath::new(xpath).unwrap().on(&doc).readings(host);
        let values: Vec<&String> = readings.iter().map(|(_, value)| value).collect();
        assert_eq!(values, [expected], "{xpath}");
    }
}

#[test]
fn infinity_is_beyond_every_threshold() {
    const ABOVE: &str = "/m[v > 1e300]";
    const BELOW: &str = "/m[leading-number(v) < -1e300]";
    for (value, matching) in [("+Inf", Some(ABOVE)), ("-Inf", Some(BELOW)), ("Inf", None)] {
        let doc = Document::parse(format!("<m><v>{value}</v></m>")).unwrap();
        for xpath in [ABOVE, BELOW] {
            let is_matched = !filter_nodes(&doc, xpath, &Options::new()).is_empty();
            assert_eq!(is_matched, matching == Some(xpath), "{xpath} on {value}");
        }
    }
}

#[test]
fn an_unknown_value_has_the_benefit_of_the_doubt_only_where_it_decides() {
    let doc = Document::parse("<h up='yes' load='N/A' cpus='4'/>").unwrap();
    for (xpath, expected) in [
        ("/h[@load > 5]", true),
        ("/h[@load = 0]", true),
        ("/h[not(@load != 0)]", true),
        ("/h[@cpus < 2 * leading-number(@load)]", true),
        ("/h[@up = 'no' or @load > 5]", true),
        ("/h[@up = 'no' and @load > 5]", false),
        ("/h[@cpus > 5]", false),
        ("/h[@absent > 5 or @cpus < 2 * @absent]", false),
    ] {
        let doubtful = XPath::new(xpath).unwrap().with_unknowns_matching().unwrap();
        let matched = doubtful.on(&doc).boolean(Node::ROOT);
        assert_eq!(matched, Ok(expected), "{xpath}");
    }

    let of_text = XPath::new("/h[@load = 'high']").unwrap();
    assert!(of_text.with_unknowns_matching().is_none());
}

#[test]
fn an_expression_tells_what_kind_of_document_it_is_for() {
    for (xpath, names) in [
        ("/c/h", Some(vec!["c"])),
        ("(/a | b/h)[1]", Some(vec!["a", "b"])),
        ("/c | //h", None),
    ] {
        assert_eq!(XPath::new(xpath).unwrap().root_names(), names, "{xpath}");
    }

    let doc = Document::parse("<c site='x'><h/></c>").unwrap();
    let candidates = XPath::new("/c/h[@load > 5][2]")
        .unwrap()
        .without_predicates();
    let hosts = candidates.on(&doc).select(Node::ROOT).unwrap();
    for (key, is_lacking) in [
        ("concat(@n, '/', name)", true),
        ("concat(../@site, @n)", false),
        ("'one'", false),
    ] {
        let lacks = XPath::new(key).unwrap().on(&doc).lacks_input(hosts[0]);
        assert_eq!(lacks, Ok(is_lacking), "{key}");
    }
}

#[test]
fn common_kinds_of_expression_are_decided_by_the_index_alone() {
    for xpath in [
        "/a[@site='x']//b[@load > 1][@load <= 2]",
        "//HOST[@NAME='h'][METRIC[@NAME='m']/@VAL > 5][METRIC[@NAME='n' and @VAL < 2]]",
        "/c[a[@n='State']/s != 'Busy' or not(a)]",
        "//gpu[leading-number(temp) > 80][not(@state = 'off')]",
        "//item[contains(lower-case(title), 'storm')]",
        "/a/b/@v > 5",
        "//a[@x > @y + 1]",
        "//fs[used > 0.9 * size]",
        "//job[@started < now() - 300]",
    ] {
        let explanation = XPath::new(xpath).unwrap().explain();
        assert!(
            explanation.contains("the lookups decide"),
            "{xpath}\n{explanation}"
        );
    }

    let of_a_remainder = XPath::new("//a[@x > @y mod 2]").unwrap();
    assert!(of_a_remainder.explain().contains("not indexed"));
}

#[test]
fn subscriptions_share_the_states_of_their_common_prefix() {
    let mut filter = Filter::new();
    for xpath in ["/a/b[@v > 1]", "/a/b[@v > 2]", "/a//c", "/a/*"] {
        filter.add(xpath).unwrap();
    }
    assert_eq!(filter.to_dot().matches("->").count(), 4);
}
