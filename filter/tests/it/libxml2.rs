//! The plain evaluator and the reader agree with libxml2, through lxml.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use xsieve_filter::{Document, Node, Options, XPath};

use crate::generate::Generator;
use crate::seeds;

/// A document, and the expressions to evaluate on it.
struct Case {
    xml: String,
    expressions: Vec<String>,
}

/// Returns for each document the string of each expression, or `None` if libxml2 refuses it.
fn ask_libxml2(cases: &[Case]) -> Vec<Option<Vec<String>>> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/libxml2.py");
    let mut python = Command::new("python3")
        .arg(script)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();

    let request: Value = cases
        .iter()
        .map(|case| json!([case.xml, case.expressions]))
        .collect();
    let mut stdin = python.stdin.take().unwrap();
    stdin.write_all(request.to_string().as_bytes()).unwrap();
    drop(stdin);

    let output = python.wait_with_output().unwrap();
    serde_json::from_slice(&output.stdout).expect("lxml must be installed")
}

fn compare(cases: &[Case]) {
    let options = Options::new()
        .namespace("p", "urn:p")
        .strict_namespaces(true)
        .budget(u64::MAX, 0);
    for (Case { xml, expressions }, answers) in cases.iter().zip(ask_libxml2(cases)) {
        let parsed = Document::parse(xml);
        let error = parsed.as_ref().err();
        assert_eq!(parsed.is_ok(), answers.is_some(), "{xml:?}: {error:?}");
        let (Ok(doc), Some(answers)) = (parsed, answers) else {
            continue;
        };

        for (expression, answer) in expressions.iter().zip(answers) {
            let xpath = XPath::with_options(expression, &options).unwrap();
            let ours = xpath.on(&doc).string(Node::ROOT).unwrap();
            assert_eq!(ours, answer, "{expression}\n{xml:?}");
        }
    }
}

/// Wraps a path so that its string tells which nodes it selected.
fn fingerprint(text: String) -> String {
    let options = Options::new().namespace("p", "urn:p");
    match XPath::with_options(&text, &options) {
        Ok(xpath) if xpath.selects_nodes() => {
            format!("concat(count({text}), ' ', sum(({text})/@n) mod 99991, ' ', {text})")
        }
        _ => text,
    }
}

fn random_case(seed: u64) -> Case {
    let mut generator = Generator::portable(seed);
    let xml = generator.document();
    let expressions = (0..100)
        .map(|_| fingerprint(generator.expression()))
        .collect();
    Case { xml, expressions }
}

#[test]
#[ignore = "needs lxml"]
fn on_random_expressions() {
    let cases: Vec<Case> = seeds(200).map(random_case).collect();
    compare(&cases);
}

/// Replaces one character of a document that uses most of XML, or puts something before it.
fn damaged_case(seed: u64) -> Case {
    const SAMPLE: &str = "<!DOCTYPE r [<!ENTITY e 'a<b/>&#99;'><!ENTITY t 'x y'>\
        <!ELEMENT r (a|b)*><!ATTLIST b d CDATA 'v' k NMTOKENS #IMPLIED><!-- c -->]>\
        <r xmlns:p='urn:p' p:a=\"1&amp;&t;\r\n\"><b k=' m  n '>&e;&#x41;\r\n<![CDATA[<]]></b>\
        <?t d?><!-- c --><p:c é='2'/></r>";
    const DAMAGE: [&str; 20] = [
        "<", ">", "&", ";", "'", "\"", "/", "=", " ", "-", "]", "!", "?", "#", "\u{1}", "x", "]]>",
        "(", "1", "",
    ];
    const CHECKS: [&str; 6] = [
        "string(/*)",
        "count(/*//node())",
        "count(//@*)",
        "string(/*/@*)",
        "string(//b/@k)",
        "string(//b/@d)",
    ];

    let mut random = fastrand::Rng::with_seed(seed);
    let mut pieces: Vec<String> = SAMPLE.chars().map(String::from).collect();
    let at = random.usize(1..pieces.len());
    let damage = DAMAGE[random.usize(..DAMAGE.len())];
    let kept = if random.bool() { &pieces[at] } else { "" };
    pieces[at] = format!("{damage}{kept}");
    Case {
        xml: pieces.concat(),
        expressions: CHECKS.map(String::from).to_vec(),
    }
}

#[test]
#[ignore = "needs lxml"]
fn on_what_is_well_formed_after_random_damage() {
    // libxml2 checks the syntax of namespace URIs, which XML does not ask for, and lets
    // `<!DOCTYPEr` through.
    let is_fair = |case: &Case| case.xml.contains("'urn:p'") && case.xml.starts_with("<!DOCTYPE ");
    let cases: Vec<Case> = seeds(5000).map(damaged_case).filter(is_fair).collect();
    compare(&cases);
}
