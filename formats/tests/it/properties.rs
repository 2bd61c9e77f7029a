//! Seeded: whatever is written in a format is read back, and whatever is damaged is read or
//! refused.

use base64::Engine;
use fastrand::Rng;
use serde_json::json;
use xsieve_filter::{Document, Node, Reader, XPath};
use xsieve_formats::{Format, indented};

use crate::convert_as;

const FORMATS: [Format; 6] = [
    Format::Jsonl,
    Format::Csv,
    Format::Tsv,
    Format::Ldif,
    Format::Prometheus,
    Format::Netlogger,
];

fn value(random: &mut Rng, format: Format) -> String {
    let signs: Vec<char> = "ab1 ,;\t\"'\\=<&>{}#:é😀\n"
        .chars()
        .filter(|&c| c != '\n' || format != Format::Netlogger)
        .collect();
    format!(
        "x{}y",
        (0..random.usize(..8))
            .map(|_| signs[random.usize(..signs.len())])
            .collect::<String>()
    )
}

/// Records with the fields `p` and `q`.
fn written(format: Format, records: &[[String; 2]], random: &mut Rng) -> String {
    let escaped = |text: &str| {
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n")
    };
    let delimiter = if format == Format::Tsv {
        '\t'
    } else {
        [',', ';'][random.usize(..2)]
    };
    let record = |[p, q]: &[String; 2]| match format {
        Format::Jsonl => format!("{}\n", json!({"p": p, "q": [q]})),
        Format::Csv | Format::Tsv => {
            format!(
                "\"{}\"{delimiter}\"{}\"\n",
                p.replace('"', "\"\""),
                q.replace('"', "\"\"")
            )
        }
        Format::Ldif => {
            let [mut p, q] = [p, q].map(|text| base64::prelude::BASE64_STANDARD.encode(text));
            p.insert_str(random.usize(..p.len()), "\n ");
            format!("dn: cn=a\np:: {p}\nq:: {q}\n\n")
        }
        Format::Prometheus => format!("m{{q=\"{}\", p=\"{}\"}} 1\n", escaped(q), escaped(p)),
        _ => format!("p=\"{}\" q=\"{}\"\n", escaped(p), escaped(q)),
    };
    let mut text = String::new();
    if matches!(format, Format::Csv | Format::Tsv) {
        text = format!("p{delimiter}q\n");
    }
    text.extend(records.iter().map(record));
    text
}

fn sample(format: Format, random: &mut Rng) -> (Vec<[String; 2]>, String) {
    let records: Vec<_> = (0..random.usize(1..5))
        .map(|_| [value(random, format), value(random, format)])
        .collect();
    let text = written(format, &records, random);
    (records, text)
}

#[test]
fn every_value_comes_through_as_it_was() {
    let mut random = Rng::with_seed(7);
    let fields = XPath::new("//p | //q").unwrap();
    for format in FORMATS.into_iter().cycle().take(1800) {
        let (records, text) = sample(format, &mut random);
        let xml = convert_as(Some(format), &text);
        for xml in [indented(xml.as_bytes()), xml.into()] {
            let docs: Vec<Document> = Reader::new()
                .documents(&xml)
                .collect::<Result<_, _>>()
                .unwrap_or_else(|_| panic!("{text}"));
            let values = |doc| {
                fields
                    .on(doc)
                    .select(Node::ROOT)
                    .unwrap()
                    .into_iter()
                    .map(move |node| Document::string_value(doc, node))
            };
            assert_eq!(
                docs.iter().flat_map(values).collect::<Vec<_>>(),
                records.concat(),
                "{text}"
            );
        }
    }
}

#[test]
fn damaged_input_is_refused_or_well_formed() {
    let mut random = Rng::with_seed(8);
    let mut inputs = Vec::new();
    for format in FORMATS.into_iter().cycle().take(6000) {
        inputs.push((format, sample(format, &mut random).1));
    }
    let alerts = json!([{"labels": {"alertname": "é"}, "endsAt": "2026-03-04T10:00:00Z"}]);
    for _ in 0..1000 {
        inputs.push((Format::Aligned, crate::sample("sinfo.txt")));
        inputs.push((Format::Syslog, crate::sample("rfc5424.log")));
        inputs.push((Format::Syslog, crate::sample("messages.log")));
        inputs.push((Format::Alerts, alerts.to_string()));
    }

    for (format, text) in inputs {
        let mut bytes = text.into_bytes();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            match random.u8(..4) {
                0 => bytes.truncate(at + 1),
                1 => bytes[at] = random.u8(..),
                _ => bytes.insert(at, bytes[random.usize(..bytes.len())]),
            }
        }
        let xml = convert_as(Some(format), &bytes);
        assert!(
            xml.starts_with("refused: ")
                || Reader::new()
                    .documents(xml.as_bytes())
                    .all(|doc| doc.is_ok()),
            "{xml}"
        );
    }
}
