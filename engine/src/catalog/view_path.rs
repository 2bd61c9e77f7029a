//! A view's name as a path of XML names, for protocols that address data that way.
//!
//! Every view has a path, and every path names a view: `jobs/done` is the view `jobs.done`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_filter::Document;
use xsieve_formats::Markup;

use crate::codec::fingerprint;

/// The attribute that marks the last step in [`ViewPath::document`]. Stored selectors test it, so
/// its name must not change.
const LAST_STEP_ATTRIBUTE: &str = "topic";

/// A dot within a step, as a view's name has it.
const DOT_IN_NAME: &str = "_x002E_";
/// A dot of a name that cannot be parted into steps, as its path has it.
const DOT_IN_PATH: &str = "_x2E_";

#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[schema(as = Topic)]
pub struct ViewPath {
    /// Empty for none.
    pub namespace: String,
    /// XML names, parted by slashes.
    pub path: String,
}

impl ViewPath {
    pub fn view_name(&self) -> String {
        let parts: Vec<String> = self.path.split('/').map(name_part_of_step).collect();
        let mut name = parts.join(".");
        if !self.namespace.is_empty() {
            name.push_str(&namespace_suffix(&self.namespace));
        }
        name
    }

    /// The namespace counts only if the name ends with its suffix.
    pub fn of_view(name: &str, namespace: Option<&str>) -> Self {
        if let Some(namespace) = namespace
            && let Some(name) = name.strip_suffix(&namespace_suffix(namespace))
        {
            return Self {
                namespace: namespace.into(),
                path: path_of_name(name),
            };
        }
        Self {
            namespace: String::new(),
            path: path_of_name(name),
        }
    }

    /// The path as nested elements, of which the first has the namespace as an attribute, and the
    /// last is marked. A selector of views is an XPath on this.
    pub fn document(&self) -> Document {
        let mut xml = Markup::default();
        for (depth, step) in self.path.split('/').enumerate() {
            xml.open(step);
            if depth == 0 {
                xml.attribute("namespace", &self.namespace);
            }
        }
        xml.attribute(LAST_STEP_ATTRIBUTE, "");
        Document::parse(xml.finish()).unwrap_or_default()
    }
}

/// Tells apart equal paths in several namespaces, in the same way on every broker.
fn namespace_suffix(namespace: &str) -> String {
    format!("@{:06x}", fingerprint(&namespace) >> 8)
}

fn path_of_name(name: &str) -> String {
    // No step can be empty, so a name such as `a..b` becomes a single step.
    if name.split('.').any(str::is_empty) {
        return step_of_name_part(name).replace('.', DOT_IN_PATH);
    }
    let steps: Vec<String> = name.split('.').map(step_of_name_part).collect();
    steps.join("/")
}

/// Writes each sign that an XML name cannot hold as SQL/XML does, such as `_x002B_` for a plus.
fn step_of_name_part(part: &str) -> String {
    let mut step = String::new();
    for (at, sign) in part.char_indices() {
        if fits_xml_name(sign, at == 0) {
            step.push(sign);
        } else {
            step += &format!("_x{:04X}_", u32::from(sign));
        }
    }
    step.replace(DOT_IN_NAME, ".")
}

/// The parser is asked, so that the rules for XML names are written down only once.
fn fits_xml_name(sign: char, is_first: bool) -> bool {
    let before = if is_first { "" } else { "a" };
    sign.is_ascii_alphabetic() || Document::parse(format!("<{before}{sign}/>")).is_ok()
}

/// A dot within a step is escaped, as it would part two steps. A NUL, which no XML name holds,
/// stands in for it while the other signs are unescaped.
fn name_part_of_step(step: &str) -> String {
    let without_dots = step.replace('.', "\0");
    unescape_signs(&without_dots).replace('\0', DOT_IN_NAME)
}

fn unescape_signs(step: &str) -> String {
    let mut fragments = step.split("_x");
    let mut text = fragments.next().unwrap_or_default().to_owned();
    for fragment in fragments {
        if let Some((sign, rest)) = read_escaped_sign(fragment) {
            text.push(sign);
            text.push_str(rest);
        } else {
            text.push_str("_x");
            text.push_str(fragment);
        }
    }
    text
}

/// Reads what follows `_x`. Returns the sign, and the text after it.
fn read_escaped_sign(text: &str) -> Option<(char, &str)> {
    let (hex, rest) = text.split_once('_')?;
    let code = u32::from_str_radix(hex, 16).ok()?;
    Some((char::from_u32(code)?, rest))
}

#[cfg(test)]
mod tests {
    use xsieve_filter::{Node, XPath};

    use super::*;

    #[test]
    fn a_path_and_its_view_lead_to_each_other() {
        for (name, expected) in [
            ("jobs.done", "jobs/done"),
            ("1st.a+b", "_x0031_st/a_x002B_b"),
            ("v1_x002E_2.é-1", "v1.2/é-1"),
            ("a..b", "a_x2E__x2E_b"),
        ] {
            let path = ViewPath::of_view(name, None);
            assert_eq!(path.path, expected);
            assert_eq!(path.view_name(), name);
        }
        let path = ViewPath {
            namespace: "urn:a".into(),
            path: "jobs/done".into(),
        };
        assert_eq!(ViewPath::of_view(&path.view_name(), Some("urn:a")), path);
    }

    #[test]
    fn the_document_has_the_namespace_at_its_root_and_marks_the_last_step() {
        let namespace = "urn:a?<b>&'c'=\"d\"";
        let path = ViewPath {
            namespace: namespace.into(),
            path: "jobs/done".into(),
        };
        let document = path.document();

        let text = format!("/jobs[done/@{LAST_STEP_ATTRIBUTE}]/@namespace");
        let selector = XPath::new(&text).unwrap();
        assert_eq!(
            selector.on(&document).string(Node::ROOT).unwrap(),
            namespace
        );
    }
}
