//! LDIF: `<ldif><entry dn="…">`, with an element for each value.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;

use super::{Fault, Markup, Output, excerpt, fault};

/// `cn;lang-de` is `<cn options="lang-de">`, and a value that is no text stays in base64.
pub fn write_value(xml: &mut Markup, description: &str, value: &[u8]) {
    let (name, options) = description
        .split_once(';')
        .map_or((description, None), |(name, rest)| (name, Some(rest)));
    xml.open_field(name).optional("options", options);
    match crate::text::exact(value)
        .filter(|text| !text.contains(|c: char| c < ' ' && !"\t\n\r".contains(c)))
    {
        Some(text) => xml.text(&text),
        None => xml
            .attribute("encoding", "base64")
            .text(&BASE64.encode(value)),
    }
    .close();
}

/// With their numbers.
fn unfolded(text: &str) -> impl Iterator<Item = (usize, String)> {
    let mut lines = (1..).zip(text.lines()).peekable();
    std::iter::from_fn(move || {
        let (number, mut line) = lines
            .next()
            .map(|(number, line)| (number, line.to_owned()))?;
        // A space alone between two entries is an editor's, not a fold.
        while let Some((_, more)) = lines.next_if(|next| {
            next.1.starts_with(' ') && !next.1.trim().is_empty() && !line.is_empty()
        }) {
            line.push_str(&more[1..]);
        }
        Some((number, line))
    })
}

pub(super) fn write(text: &str, output: &mut Output) -> Result<(), Fault> {
    let mut in_entry = false;
    output.xml.open("ldif");
    for (number, line) in
        unfolded(text).filter(|(_, line)| !line.starts_with('#') && line.trim() != "-")
    {
        let xml = &mut output.xml;
        if line.trim().is_empty() {
            if std::mem::take(&mut in_entry) {
                xml.close();
            }
            continue;
        }
        let pair = line
            .split_once(':')
            .filter(|(name, _)| !name.is_empty() && !name.contains(char::is_whitespace));
        let (name, rest) =
            pair.ok_or_else(|| fault(number, format!("{} is not name: value", excerpt(&line))))?;
        let value = match rest.strip_prefix(':') {
            Some(encoded) => BASE64
                .decode(encoded.trim())
                .map_err(|_| fault(number, format!("the value of {name} is not base64")))?,
            None if rest.starts_with('<') => {
                return Err(fault(
                    number,
                    format!("the value of {name} is a URL, and nothing is ever loaded"),
                ));
            }
            None => rest.trim_matches([' ', '\t']).into(),
        };
        match (name.to_lowercase().as_str(), in_entry) {
            ("dn", true) => {
                return Err(fault(
                    number,
                    "an entry starts here, with no empty line before it",
                ));
            }
            ("dn", false) => {
                xml.open("entry")
                    .attribute("dn", &crate::text::lossy(&value));
                in_entry = true;
            }
            (_, true) => write_value(xml, name, &value),
            // What ldapsearch writes around the entries.
            ("result", _) if !value.starts_with(b"0") => {
                return Err(fault(
                    number,
                    format!(
                        "the search ended with {}, so entries may be missing",
                        rest.trim()
                    ),
                ));
            }
            ("version" | "search" | "result" | "ref" | "control" | "pagedresults", _) => {}
            _ => {
                return Err(fault(
                    number,
                    format!("an entry starts with dn, not {name}"),
                ));
            }
        }
        output.check_size()?;
    }
    Ok(())
}
