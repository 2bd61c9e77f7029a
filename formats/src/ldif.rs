//! LDIF: `<ldif><entry dn="…">`, with an element for each value.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;

use crate::output::{Fault, Output, excerpt, fault};
use crate::{Markup, text};

/// `cn;lang-de` is `<cn options="lang-de">`, and a value that is no text stays in base64.
pub fn write_value(xml: &mut Markup, description: &str, value: &[u8]) {
    match description.split_once(';') {
        Some((name, options)) => xml.open_field(name).attribute("options", options),
        None => xml.open_field(description),
    };

    let is_control = |c: char| c < ' ' && !"\t\n\r".contains(c);
    match text::exact(value) {
        Some(text) if !text.contains(is_control) => {
            xml.text(&text);
        }
        _ => {
            xml.attribute("encoding", "base64");
            xml.text(&BASE64.encode(value));
        }
    }
    xml.close();
}

pub(crate) fn write(text: &str, output: &mut Output) -> Result<(), Fault> {
    let mut in_entry = false;
    output.xml.open("ldif");
    for (number, line) in unfolded_lines(text) {
        if line.starts_with('#') || line.trim() == "-" {
            continue;
        }
        if line.trim().is_empty() {
            if in_entry {
                output.xml.close();
            }
            in_entry = false;
            continue;
        }

        let attribute = LdifAttribute::parse(&line).map_err(|cause| fault(number, cause))?;
        let is_dn = attribute.name.eq_ignore_ascii_case("dn");
        if is_dn && in_entry {
            let cause = "an entry starts here, with no empty line before it";
            return Err(fault(number, cause));
        }
        if is_dn {
            output.xml.open("entry");
            output.xml.attribute("dn", &text::lossy(&attribute.value));
            in_entry = true;
        } else if in_entry {
            write_value(&mut output.xml, attribute.name, &attribute.value);
        } else {
            check_outside_entry(&attribute).map_err(|cause| fault(number, cause))?;
        }
        output.check_size()?;
    }
    Ok(())
}

/// Joins each line with those that continue it, and gives it with its number.
fn unfolded_lines(text: &str) -> impl Iterator<Item = (usize, String)> {
    // A space alone between two entries is an editor's, not a fold.
    let is_fold = |line: &str| line.starts_with(' ') && !line.trim().is_empty();
    let mut lines = (1..).zip(text.lines()).peekable();
    std::iter::from_fn(move || {
        let (number, start) = lines.next()?;
        let mut line = start.to_owned();
        while !line.is_empty()
            && let Some((_, more)) = lines.next_if(|(_, next)| is_fold(next))
        {
            line.push_str(&more[1..]);
        }
        Some((number, line))
    })
}

struct LdifAttribute<'l> {
    name: &'l str,
    /// All that follows the first colon.
    written: &'l str,
    value: Vec<u8>,
}

impl<'l> LdifAttribute<'l> {
    fn parse(line: &'l str) -> Result<Self, String> {
        let (name, written) = line.split_once(':').unwrap_or_default();
        if name.is_empty() || name.contains(char::is_whitespace) {
            return Err(format!("{} is not name: value", excerpt(line)));
        }
        if written.starts_with('<') {
            return Err(format!(
                "the value of {name} is a URL, and nothing is ever loaded"
            ));
        }

        let value = match written.strip_prefix(':') {
            Some(encoded) => BASE64
                .decode(encoded.trim())
                .map_err(|_| format!("the value of {name} is not base64"))?,
            None => written.trim_matches([' ', '\t']).into(),
        };
        Ok(Self {
            name,
            written,
            value,
        })
    }
}

/// Only what ldapsearch writes around the entries may stand there.
fn check_outside_entry(attribute: &LdifAttribute<'_>) -> Result<(), String> {
    match attribute.name.to_lowercase().as_str() {
        "result" if !attribute.value.starts_with(b"0") => Err(format!(
            "the search ended with {}, so entries may be missing",
            attribute.written.trim()
        )),
        "version" | "search" | "result" | "ref" | "control" | "pagedresults" => Ok(()),
        _ => Err(format!("an entry starts with dn, not {}", attribute.name)),
    }
}
