//! Regular expressions keep little memory, and still answer as the `regex` crate does.

use fastrand::Rng;
use regex::RegexBuilder;
use xsieve_filter::{Document, Filter, Node, Options, XPath};

use crate::seeds;

const ATOMS: &str = r"\w \W \d \s \S . \pL \p{Greek} \P{Lu} [\w&&[^é]] [à-ü] [^ß] a 7 é ж 中 (?i:k)
    (?i:σ) \b \B \< (?-u:\b) (?-u:\w) ^ $ (\w|-) (é|\d\d) [\x{D7FF}-\x{E000}] \x{10FFFF}";
const CHARACTERS: &str = "ak7_- éèßжЖσςΣ中٣\u{212A}\u{A0}\u{80}€😀\u{D7FF}\u{E000}\u{10FFFF}";

fn compile(pattern: &str) -> XPath {
    let options = Options::new().variable("pattern", pattern);
    XPath::with_options("matches(., $pattern)", &options).unwrap()
}

#[test]
fn text_in_any_script_matches_as_it_does_with_the_whole_of_each_class() {
    let atoms: Vec<&str> = ATOMS.split_whitespace().collect();
    let characters: Vec<char> = CHARACTERS.chars().collect();
    for seed in seeds(150) {
        let mut random = Rng::with_seed(seed);
        let mut pattern = String::new();
        for _ in 0..random.u8(1..4) {
            pattern += atoms[random.usize(..atoms.len())];
            pattern += ["", "", "", "+", "?", "{2}"][random.usize(..6)];
        }
        let xpath = compile(&pattern);
        let whole = RegexBuilder::new(&pattern).build().unwrap();

        for _ in 0..100 {
            let len = random.u8(..5);
            let text: String = (0..len)
                .map(|_| characters[random.usize(..characters.len())])
                .collect();
            let doc = Document::parse(format!("<t>{text}</t>")).unwrap();
            let matched = xpath.on(&doc).boolean(Node::ROOT);
            assert_eq!(matched, Ok(whole.is_match(&text)), "{pattern} {text:?}");
        }
    }
}

#[test]
fn a_repeated_class_keeps_kilobytes() {
    let bytes = compile(r"^\w{3,16}-7$").compiled_bytes();
    assert!((10_000..40_000).contains(&bytes), "{bytes}");
}

#[test]
fn a_footprint_counts_patterns_alternatives_and_variables() {
    let options = Options::new().variable("name", "x".repeat(100_000));
    let mut filter = Filter::new();
    let mut footprint = |xpath: &str| {
        let id = filter.add_with_options(xpath, &options).unwrap();
        filter.footprint(id).unwrap()
    };

    let threshold = footprint("//h[@load > 4]");
    assert!(threshold.own_bytes < 200 && threshold.shared_bytes < 4000);
    assert_eq!(footprint("//h[@load > 5]").shape, threshold.shape);
    assert_ne!(footprint("//h[@load < 4]").shape, threshold.shape);

    assert!(footprint("//h[matches(@name, '(a{100}){100}')]").own_bytes > 200_000);
    assert!(footprint("//h[@name = $name]").own_bytes > 200_000);
    let alternatives = format!("//h{}", "[@a = 1 or @b = 2]".repeat(6));
    assert!(footprint(&alternatives).shared_bytes > 100_000);
}

#[test]
fn the_deepest_pattern_compiles_on_an_ordinary_stack() {
    let pattern = format!("{}\\w{}", "(a|b".repeat(60), ")?".repeat(60));
    assert!(compile(&pattern).compiled_bytes() > 0);
}
