//! The functions of numbers that XPath 1.0 lacks.

use xsieve_filter::{Document, Node, XPath};

fn value(expression: &str) -> String {
    let doc = Document::parse("<h><t>3</t><t>-4.5</t><t>9</t><fan>N/A</fan></h>").unwrap();
    let xpath = XPath::new(expression).unwrap();
    xpath.on(&doc).string(Node::ROOT).unwrap()
}

#[test]
fn statistics_take_node_sets_and_numbers() {
    for (expression, expected) in [
        ("abs(/h/t[2])", "4.5"),
        ("min(/h/t)", "-4.5"),
        ("max(/h/t)", "9"),
        ("avg(/h/t)", "2.5"),
        ("max(/h/t, 10)", "10"),
        ("min(2, 1, 3)", "1"),
        ("max(/h/none, 1)", "1"),
        ("max(/h/none)", "NaN"),
        ("avg(/h/none)", "NaN"),
        ("max(/h/*)", "NaN"),
        ("min(1, /h/fan)", "NaN"),
    ] {
        assert_eq!(value(expression), expected, "{expression}");
    }
}

#[test]
fn a_number_is_formatted_by_its_picture() {
    for (number, picture, expected) in [
        ("1234567.891", "#,##0.0", "1,234,567.9"),
        ("999.96", "#,##0.0", "1,000.0"),
        ("2.5", "0.00", "2.50"),
        ("2.5", "0.##", "2.5"),
        ("2", "0.##", "2"),
        ("0.5", ".00", "0.50"),
        ("7", "000", "007"),
        ("0.934", "0%", "93%"),
        ("-3.14", "0.0 °C", "-3.1 °C"),
        ("-0.01", "0.0", "0.0"),
        ("12", "about 0 s.", "about 12 s."),
        ("12", "0.", "12."),
        ("12.6", "", "13"),
        ("/h/fan", "0.0%", "NaN"),
        ("1 div 0", "0.0", "Infinity"),
    ] {
        let expression = format!("format-number({number}, '{picture}')");
        assert_eq!(value(&expression), expected, "{expression}");
    }
}
