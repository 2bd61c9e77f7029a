use serde_json::{Value, json};

use super::*;

const AWKWARD: &str = "a\", \"admin\": true, \\ <b>&'x=1+2\n\u{1}é";

fn render(source: &str, escaping: Escaping) -> Result<String, BodyError> {
    let context = json!({"key": AWKWARD, "empty": "", "count": 3, "list": [1, "a"], "pair": "1,2"});
    BodyTemplate::new(source, escaping)?.render(&context)
}

fn as_json(source: &str) -> Value {
    serde_json::from_str(&render(source, Escaping::Json).unwrap()).unwrap()
}

#[test]
fn a_value_is_text_between_quotes_and_a_json_value_elsewhere() {
    let source = r#"["\"{{ key }}!", {{ key }}, {{ empty }}, {{ count }}, "{{ count }}",
        {{ list }}, {{ missing.field }}, "{{ missing }}", {{ pair }}, {{ count > 1 }}]"#;
    let quoted = format!("\"{AWKWARD}!");
    let expected = json!([quoted, AWKWARD, "", 3, "3", [1, "a"], null, "", "1,2", true]);
    assert_eq!(as_json(source), expected);
}

#[test]
fn no_filter_or_block_lets_a_value_out_or_escapes_it_twice() {
    let sources = [
        "[{{ key | safe }}]",
        "[{{ key | tojson }}]",
        r#"["{{ key | safe }}"]"#,
        r#"{% autoescape false %}["{{ key }}"]{% endautoescape %}"#,
        r#"{% set text %}{{ key }}{% endset %}["{{ text }}"]"#,
        "{% macro show(it) %}{{ it }}{% endmacro %}[{{ show(key) }}]",
    ];
    for source in sources {
        assert_eq!(as_json(source), json!([AWKWARD]), "{source}");
    }
    assert_eq!(as_json(r#"["\{{ '"' }}"]"#), json!(["\\\""]));
}

#[test]
fn forms_markup_and_plain_text_have_their_own_escaping() {
    let form = render("k={{ key }}&n={{ count }}", Escaping::Form).unwrap();
    assert!(
        form.ends_with("%3Cb%3E%26%27x%3D1%2B2%0A%01%C3%A9&n=3"),
        "{form}"
    );

    let markup = render("<k>{{ key | safe }}</k>", Escaping::Markup).unwrap();
    assert!(markup.starts_with("<k>a&quot;, "));
    assert!(markup.ends_with("&lt;b&gt;&amp;&#39;x=1+2\n é</k>"));

    let plain = render("{{ key }}", Escaping::Plain).unwrap();
    assert_eq!(plain, AWKWARD.replace('\u{1}', " "));
}

#[test]
fn a_template_is_bounded_and_alone() {
    let failure = |source: &str| render(source, Escaping::Plain).unwrap_err().to_string();
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    assert!(failure(endless).contains("too many steps"));
    assert!(failure("{% set a = 'x' * 90000000 %}").contains("too many steps"));
    assert!(failure("{{ 'x' * 2000000 }}").contains("more than 1 MiB"));
    assert!(failure(&"x".repeat(20_000)).contains("16 KiB"));
    assert!(failure("{% include 'messages/line.txt' %}").contains("not found"));
    assert!(failure("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}").contains("recursion"));
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let wrapped = format!("{}a{}", "[".repeat(40), "]".repeat(40));
    let steps = format!("{{% set a = {wrapped} %}}").repeat(160);
    let in_a_loop = |last: &str| {
        let start = "{% for a in [1] recursive %}";
        let again = "{% if loop.depth < 18 %}{{ loop([a]) }}{% else %}";
        format!("x{start}{steps}{again}{last}{{% endif %}}{{% endfor %}}")
    };
    let sources = [
        in_a_loop("{{ a }}"),
        in_a_loop("{{ a ~ '' }}"),
        in_a_loop("{{ a == [a] }}{{ [a, [a]] | sort | unique | length }}"),
        in_a_loop("{{ a | pprint }}"),
        format!("{{{{ {}1 }}}}", "(".repeat(8000)),
        format!("x{{{{ {}1 }}}}", "-".repeat(16_000)),
        format!("{{{{ 1{} / }}}}", "+a".repeat(8000)),
        format!("{{{{ a{} }}}}", "|x".repeat(8000)),
    ];
    for source in sources {
        assert!(render(&source, Escaping::Json).is_err());
    }
}

#[test]
fn json_must_come_out_as_json() {
    let result = render("{\"a\": {{ count }},}", Escaping::Json);
    assert!(matches!(result, Err(BodyError::NotJson(_))));
}

#[test]
fn the_media_type_decides_the_escaping() {
    let of = Escaping::for_media_type;
    assert_eq!(of("application/vnd.api+JSON; a=b"), Some(Escaping::Json));
    assert_eq!(of("application/soap+xml"), Some(Escaping::Markup));
    assert_eq!(of("text/csv"), None);
    assert_eq!(of("json"), None);
}
