use serde_json::{Value, json};
use xsieve_filter::{Document, Node, XPath};

use super::Conditions;

#[derive(Debug, PartialEq)]
enum Verdict {
    Matches,
    /// The record does not match, but an alert that is open stays so.
    StaysOpen,
    Clears,
}

use Verdict::{Clears, Matches, StaysOpen};

fn verdict(conditions: &Value, record: &str) -> Verdict {
    let conditions: Conditions = serde_json::from_value(conditions.clone()).unwrap();
    let expressions = conditions.expressions(None).unwrap();
    let document = Document::parse(record).unwrap();
    let holds = |text: &str, node| {
        XPath::new(text)
            .unwrap()
            .on(&document)
            .boolean(node)
            .unwrap()
    };

    let is_match = holds(&expressions.xpath, Node::ROOT);
    let is_clear = match &expressions.clear {
        Some(clear) => holds(clear, document.root_element()),
        None => !is_match,
    };
    assert!(!(is_match && is_clear), "{record} both matches and clears");
    if is_match {
        Matches
    } else if is_clear {
        Clears
    } else {
        StaysOpen
    }
}

fn is_match(conditions: &Value, record: &str) -> bool {
    verdict(conditions, record) == Matches
}

#[test]
fn a_hovering_or_unreadable_value_does_not_clear() {
    let hot = json!({"rows": [
        {"path": "t", "has_unit": true, "repeats": true, "comparison": ">", "value": "80"},
    ]});
    assert_eq!(verdict(&hot, "<h><t>81 C</t></h>"), Matches);
    assert_eq!(verdict(&hot, "<h><t>78 C</t><t>9 C</t></h>"), StaysOpen);
    assert_eq!(verdict(&hot, "<h><t>N/A</t></h>"), StaysOpen);
    assert_eq!(verdict(&hot, "<h><t>76 C</t></h>"), Clears);
}

#[test]
fn a_size_is_compared_whatever_its_unit() {
    let low = json!({"rows": [
        {"path": "avail", "has_unit": true, "measure": "bytes", "comparison": "<", "value": "50 GB"},
    ]});
    assert_eq!(verdict(&low, "<r><avail>900M</avail></r>"), Matches);
    assert_eq!(
        verdict(&low, "<r><avail unit='KiB'>48000000</avail></r>"),
        Matches
    );
    assert_eq!(verdict(&low, "<r><avail>52GB</avail></r>"), StaysOpen);
    assert_eq!(verdict(&low, "<r><avail>2.0T</avail></r>"), Clears);
}

#[test]
fn a_duration_is_compared_whatever_its_form() {
    let long = json!({"rows": [
        {"path": "@t", "has_unit": true, "measure": "seconds", "comparison": ">", "value": "2 days"},
    ]});
    assert_eq!(verdict(&long, "<j t='2-04:00:00'/>"), Matches);
    assert_eq!(verdict(&long, "<j t='47:00:00'/>"), StaysOpen);
    assert_eq!(verdict(&long, "<j t='59:00'/>"), Clears);
}

#[test]
fn a_bare_number_is_in_the_field_s_unit_or_is_refused() {
    let mut row = json!({"path": "m", "has_unit": true, "measure": "bytes", "comparison": ">", "value": "900"});
    let conditions: Conditions = serde_json::from_value(json!({"rows": [row]})).unwrap();
    assert!(
        conditions
            .expressions(None)
            .err()
            .unwrap()
            .contains("like 50 GB")
    );

    row["unit"] = "MiB".into();
    assert!(is_match(&json!({"rows": [row]}), "<g><m>1 GiB</m></g>"));
    assert!(!is_match(&json!({"rows": [row]}), "<g><m>899 MiB</m></g>"));
}

#[test]
fn a_count_or_a_percentage_can_always_clear() {
    let count = json!({"rows": [{"path": "@n", "counts": true, "comparison": "<", "value": "1"}]});
    assert_eq!(verdict(&count, "<h n='1'/>"), Clears);

    let percentage = json!({"rows": [{"path": "@n", "comparison": "<", "value": "99.5"}]});
    assert_eq!(verdict(&percentage, "<h n='100'/>"), Clears);
}

#[test]
fn a_column_changed_from_one_value_to_another() {
    let changes = [
        "<change><old><s>a</s></old><new><s>b</s></new></change>",
        "<change><old><s>b</s></old><new><s>b</s></new></change>",
        "<change><new><s>b</s></new></change>",
        "<change><old><s null='true'/></old><new><s/></new></change>",
    ];
    let matches = |comparison, from, to| {
        let row = json!({"path": "new/s", "comparison": comparison, "value": from, "level": to});
        changes.map(|change| is_match(&json!({"rows": [row]}), change))
    };
    assert_eq!(matches("changed", "", ""), [true, false, false, true]);
    assert_eq!(
        matches("changed-from", "a", "b"),
        [true, false, false, false]
    );
    assert_eq!(matches("changed-from", "", "c"), [false; 4]);
}

#[test]
fn is_not_means_that_no_value_is() {
    let records = [
        "<h><s>1</s><s>2</s></h>",
        "<h><s>2</s></h>",
        "<h><s>1</s></h>",
        "<h/>",
    ];
    let matches = |comparison| {
        let row = json!({"path": "s", "repeats": true, "comparison": comparison, "value": "1"});
        records.map(|record| is_match(&json!({"rows": [row]}), record))
    };
    assert_eq!(matches("is-not"), [false, true, false, true]);
    assert_eq!(matches("!="), [false, true, false, false]);
}

#[test]
fn unversioned_conditions_keep_their_expression() {
    let rows = json!([
        {"path": "s", "comparison": "is-not", "value": "a"},
        {"path": "n", "numeric": true, "repeats": true, "comparison": "!=", "value": "1"},
    ]);
    let old = Conditions::from_saved(&json!({"rows": rows})).unwrap();
    let saved_again = Conditions::from_saved(&old.to_saved()).unwrap();
    for conditions in [old, saved_again] {
        let xpath = conditions.expressions(None).unwrap().xpath;
        assert_eq!(xpath, "/*[s != 'a' and (n < 1 or n > 1)]");
    }
}

#[test]
fn rows_combine_and_typed_text_stays_text() {
    let rows = json!([
        {"path": "@s", "comparison": "is", "value": "a'\"] | //*['"},
        {"path": "@k", "comparison": "one-of", "value": "x, y"},
    ]);
    let matches = |combine, record| is_match(&json!({"combine": combine, "rows": rows}), record);

    let meets_one = "<h s='a' k='y'/>";
    assert!(!matches("all", meets_one));
    assert!(matches("any", meets_one));
    assert!(!matches("none", meets_one));
    assert!(matches("all", "<h s=\"a'&quot;] | //*['\" k='x'/>"));
    assert!(matches("none", "<h/>"));
}

#[test]
fn a_trend_is_written_with_a_level_at_which_it_clears() {
    for (comparison, variant, value, window, test, clear) in [
        (
            "rises",
            "gauge",
            "10",
            "5m",
            "change(@x, '5m') > 10",
            "change(@x, '5m') <= 8",
        ),
        (
            "rises",
            "counter",
            "10",
            "5m",
            "rate(@x, '5m') * 300 > 10",
            "* 300 <= 8",
        ),
        (
            "averages",
            "below",
            "20",
            "1h",
            "avg-over(@x, '1h') < 20",
            ">= 21",
        ),
        (
            "will-reach",
            "falling",
            "0",
            "4h",
            "(@x <= 0 or (time-until(@x, 0, '1h') >= 0 and time-until(@x, 0, '1h') < 14400))",
            "(@x > 0 and (time-until(@x, 0, '1h') < 0 or time-until(@x, 0, '1h') >= 21600))",
        ),
        (
            "unusual",
            "either",
            "3",
            "1d",
            "abs(deviation(@x, '1d')) > 3",
            "<= 2",
        ),
    ] {
        let row = json!({
            "path": "@x",
            "numeric": true,
            "comparison": comparison,
            "variant": variant,
            "value": value,
            "window": window,
        });
        let conditions: Conditions = serde_json::from_value(json!({"rows": [row]})).unwrap();
        let expressions = conditions.expressions(None).unwrap();
        assert!(expressions.xpath.contains(test), "{}", expressions.xpath);
        let written = expressions.clear.unwrap();
        assert!(written.contains(clear), "{written}");
    }
}

#[test]
fn a_trend_s_period_must_be_a_duration() {
    let row = json!({"path": "@x", "comparison": "rises", "value": "1", "window": "5m') or ('1"});
    let conditions: Conditions = serde_json::from_value(json!({"rows": [row]})).unwrap();
    assert!(
        conditions
            .expressions(None)
            .err()
            .unwrap()
            .contains("is not a duration")
    );
}

#[test]
fn an_average_of_a_count_can_always_clear() {
    let row = json!({
        "path": "@up",
        "counts": true,
        "comparison": "averages",
        "variant": "below",
        "value": "1",
        "window": "15m",
    });
    let conditions: Conditions = serde_json::from_value(json!({"rows": [row]})).unwrap();
    let clear = conditions.expressions(None).unwrap().clear.unwrap();
    assert_eq!(clear, "avg-over(@up, '15m') >= 1");
}

#[test]
fn a_field_s_name_suggests_the_kind_of_its_trend() {
    for (label, comparison, variant) in [
        ("errors_total", "rises", "counter"),
        ("temperature", "rises", "gauge"),
        ("node_filesystem_avail_bytes", "will-reach", "falling"),
        ("used_percent", "will-reach", "rising"),
    ] {
        let row = json!({"label": label, "comparison": comparison});
        let mut row: super::Condition = serde_json::from_value(row).unwrap();
        row.set_trend("", "");
        assert_eq!(row.variant, variant, "{label}");
    }
}
