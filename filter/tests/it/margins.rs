//! Comparisons of two values are looked up, and agree with plain evaluation to the last bit.

use fastrand::Rng;
use xsieve_filter::{Document, Filter, Node, Options, Scratch, XPath};

use crate::seeds;

/// Sums and products of these round, overflow, underflow and give NaN.
const NUMBERS: [&str; 20] = [
    "0", "-0", "0.1", "0.2", "0.3", "0.9", "1", "3", "-1", "-0.1", "-3", "1e16", "-1e16", "1e308",
    "-1e308", "5e-324", "1e-300", "+Inf", "-Inf", "N/A",
];
/// `?` stands for a margin, and `~` for a comparison. The index decides each of these alone.
const DECIDED: [&str; 20] = [
    "//h[@a ~ @b + ?]",
    "//h[@a ~ @b - ?]",
    "//h[? - @b ~ @a]",
    "//h[@a ~ ? * @b]",
    "//h[@a ~ @b div ?]",
    "//h[@a ~ ? div @b]",
    "//h[@a ~ @b + ? * @c]",
    "//h[@a ~ @c - @b * ? div @a - @b]",
    "//h[@a ~ ? + @b + @c]",
    "//h[@a * 100 ~ @b div 100 * ?]",
    "//h[v ~ ? * v]",
    "//h[not(v ~ @b + ?)]",
    "//h[not(@a ~ @b * ?)]",
    "//h[@a ~ @b * ?][@c ~ ? * @a]",
    "//h[@c > 0][@a ~ @b * ?]",
    "//h[v[. ~ ../@b * ?]]",
    "//h[v[@k = 1][. ~ ../@b * ?]]",
    "//h[v[@k = 1] ~ ? * v[@k = 2]]",
    "//h[@a ~ @b * ?]/v",
    "/r/h/@a ~ /r/h/@b * ?",
];
/// These are evaluated, with or without a lookup before.
const EVALUATED: [&str; 6] = [
    "//h[v = @b + ?]",
    "//h[@a = @b * ?]",
    "//h[@a != @b * ?]",
    "//h[@a ~ (@b + ?) * @c]",
    "//h[@a ~ @b mod ?]",
    "//h[(@a > 1) ~ @b + ?]",
];

fn number(random: &mut Rng) -> &'static str {
    NUMBERS[random.usize(..NUMBERS.len())]
}

fn document(random: &mut Rng) -> String {
    let mut xml = String::from("<r>");
    for _ in 0..random.u8(1..30) {
        xml += "<h";
        for name in ["a", "b", "c"] {
            if random.u8(..20) > 0 {
                xml += &format!(" {name}='{}'", number(random));
            }
        }
        xml += ">";
        for _ in 0..random.u8(..4) {
            xml += &format!("<v k='{}'>{}</v>", random.u8(1..3), number(random));
        }
        xml += "</h>";
    }
    xml + "</r>"
}

/// Returns a margin at or just beside one where two sides could be equal.
fn margin(random: &mut Rng) -> String {
    let mut pick = || number(random).parse().unwrap_or(2.0);
    let (left, right): (f64, f64) = (pick(), pick());
    let near = [left, left - right, left / right][random.usize(..3)];
    let margin = [near, near.next_up(), near.next_down()][random.usize(..3)];
    match margin {
        f64::INFINITY => "1e999".into(),
        f64::NEG_INFINITY => "-1e999".into(),
        _ if margin.is_nan() => "(0 div 0)".into(),
        _ => format!("{margin:e}"),
    }
}

fn fill(template: &str, random: &mut Rng) -> String {
    let mut text = String::new();
    for character in template.chars() {
        match character {
            '?' => text += &margin(random),
            '~' => text += ["<", "<=", ">", ">="][random.usize(..4)],
            _ => text.push(character),
        }
    }
    text
}

#[test]
fn rounding_infinities_and_signs_change_no_answer() {
    for seed in seeds(3) {
        let mut random = Rng::with_seed(seed);
        for template in DECIDED.iter().chain(&EVALUATED) {
            let mut filter = Filter::new();
            let mut plain = Vec::new();
            for _ in 0..400 {
                let text = fill(template, &mut random);
                plain.push((filter.add(&text).unwrap(), XPath::new(&text).unwrap()));
            }
            for (id, _) in plain.split_off(350) {
                assert!(filter.remove(id));
            }

            let xml = document(&mut random);
            let doc = Document::parse(&xml).unwrap();
            let mut found = vec![Vec::new(); plain.len()];
            for (node, id) in filter.matches(&doc, &mut Scratch::new()).nodes() {
                found[id.index()].push(node);
            }
            for (id, xpath) in &plain {
                let expected = xpath.on(&doc).select(Node::ROOT).unwrap();
                assert_eq!(found[id.index()], expected, "{xpath}\n{xml}");
            }
        }
    }
}

#[test]
fn a_margin_costs_no_step_of_evaluation() {
    let no_steps = Options::new().budget(0, 0);
    let mut filter = Filter::new();
    for template in DECIDED {
        for margin in ["0", "0.9", "-3"] {
            let text = template.replace('~', ">").replace('?', margin);
            filter.add_with_options(&text, &no_steps).unwrap();
        }
    }

    let doc = Document::parse(document(&mut Rng::with_seed(1))).unwrap();
    let mut scratch = Scratch::new();
    let mut matches = filter.matches(&doc, &mut scratch);
    assert_eq!(matches.over_budget(), []);
    assert!(matches.subscriptions().len() > DECIDED.len());
}
