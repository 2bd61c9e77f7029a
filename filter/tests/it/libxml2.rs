//! The plain evaluator and the reader agree with libxml2, through lxml.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use xsieve_filter::{Document, Node, Options, XPath};

use crate::generate::Generator;
use crate::seeds;

/// For each document, null if libxml2 refuses it, else the string of each expression.
fn ask(cases: &[(String, Vec<String>)]) -> Vec<Value> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/libxml2.py");
    let mut python = Command::new("python3")
        .arg(script)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    python
        .stdin
        .take()
        .unwrap()
        .write_all(json!(cases).to_string().as_bytes())
        .unwrap();
    serde_json::from_slice(&python.wait_with_output().unwrap().stdout)
        .expect("lxml must be installed")
}

fn compare(cases: &[(String, Vec<String>)]) {
    let options = Options::new()
        .namespace("p", "urn:p")
        .strict_namespaces(true)
        .budget(u64::MAX, 0);
    for ((xml, expressions), answers) in cases.iter().zip(ask(cases)) {
        let parsed = Document::parse(xml);
        assert_eq!(
            parsed.is_ok(),
            !answers.is_null(),
            "{xml:?}: {:?}",
            parsed.as_ref().err()
        );
        for (expression, answer) in expressions
            .iter()
            .zip(answers.as_array().into_iter().flatten())
        {
            let ours = XPath::with_options(expression, &options)
                .unwrap()
                .on(parsed.as_ref().unwrap())
                .string(Node::ROOT);
            assert_eq!(
                ours.unwrap(),
                answer.as_str().unwrap(),
                "{expression}\n{xml:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs lxml"]
fn on_random_expressions() {
    let case = |seed| {
        let mut generator = Generator::new(seed, true);
        let fingerprint = |text: String| match XPath::with_options(
            &text,
            &Options::new().namespace("p", "urn:p"),
        ) {
            Ok(xpath) if xpath.selects_nodes() => {
                format!("concat(count({text}), ' ', sum(({text})/@n) mod 99991, ' ', {text})")
            }
            _ => text,
        };
        (
            generator.document(),
            (0..100)
                .map(|_| fingerprint(generator.expression()))
                .collect(),
        )
    };
    compare(&seeds(200).map(case).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs lxml"]
fn on_what_is_well_formed_after_random_damage() {
    const SAMPLE: &str = "<!DOCTYPE r [<!ENTITY e 'a<b/>&#99;'><!ENTITY t 'x y'><!ELEMENT r (a|b)*><!ATTLIST b d CDATA 'v' \
        k NMTOKENS #IMPLIED><!-- c -->]><r xmlns:p='urn:p' p:a=\"1&amp;&t;\r\n\"><b k=' m  n '>&e;&#x41;\r\n<![CDATA[<]]></b>\
        <?t d?><!-- c --><p:c é='2'/></r>";
    let damage = [
        "<", ">", "&", ";", "'", "\"", "/", "=", " ", "-", "]", "!", "?", "#", "\u{1}", "x", "]]>",
        "(", "1", "",
    ];
    let case = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut pieces: Vec<String> = SAMPLE.chars().map(String::from).collect();
        let at = random.usize(1..pieces.len());
        pieces[at] = format!(
            "{}{}",
            damage[random.usize(..damage.len())],
            if random.bool() { &pieces[at] } else { "" }
        );
        let checks = [
            "string(/*)",
            "count(/*//node())",
            "count(//@*)",
            "string(/*/@*)",
            "string(//b/@k)",
            "string(//b/@d)",
        ];
        (pieces.concat(), checks.map(String::from).to_vec())
    };
    // libxml2 checks the syntax of namespace URIs, which XML does not ask for, and lets
    // `<!DOCTYPEr` through.
    let is_fair = |(xml, _): &(String, _)| xml.contains("'urn:p'") && xml.starts_with("<!DOCTYPE ");
    compare(&seeds(5000).map(case).filter(is_fair).collect::<Vec<_>>());
}
