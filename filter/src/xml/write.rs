//! Writing nodes back as XML.

use super::{Document, Kind, Node, NodeId};

/// Writes a start tag, with its own namespace declarations, up to but not including its `>`.
pub(crate) fn open_tag(
    doc: &Document,
    element: NodeId,
    omit: impl Fn(NodeId) -> bool,
    out: &mut String,
) {
    out.push('<');
    out.push_str(doc.qualified_name(Node::at(element)));

    let declarations: Vec<Node> = doc.declarations(element).collect();
    for &node in declarations.iter().rev() {
        declaration(doc.local_name(node), &doc.string_value(node), out);
    }

    for attribute in doc.attributes(element).filter(|&id| !omit(id)) {
        let node = Node::at(attribute);
        out.push(' ');
        out.push_str(doc.qualified_name(node));
        attribute_value(&doc.string_value(node), out);
    }
}

fn declaration(prefix: &str, uri: &str, out: &mut String) {
    out.push_str(" xmlns");
    if !prefix.is_empty() {
        out.push(':');
        out.push_str(prefix);
    }
    attribute_value(uri, out);
}

/// Writes `="value"`.
fn attribute_value(value: &str, out: &mut String) {
    let is_special = |byte| matches!(byte, b'&' | b'<' | b'"' | b'\t' | b'\n' | b'\r');
    out.push_str("=\"");
    escape(value, is_special, out);
    out.push('"');
}

pub(crate) fn end_tag(doc: &Document, element: NodeId, out: &mut String) {
    out.extend(["</", doc.qualified_name(Node::at(element)), ">"]);
}

/// Writes the node `top` and what it holds, without the nodes that `omit` names.
pub(crate) fn subtree(
    doc: &Document,
    top: NodeId,
    omit: impl Fn(NodeId) -> bool,
    out: &mut String,
) {
    let mut open: Vec<NodeId> = Vec::new();
    let mut id = top;
    while id < doc.slot(top).end {
        let slot = doc.slot(id);
        let node = Node::at(id);
        let mut next = slot.end;
        match slot.kind {
            _ if omit(id) => {}
            Kind::Text => {
                // Indentation would pile up where elements are left out.
                let precedes_omitted = next < doc.slot(slot.parent).end && omit(next);
                if !precedes_omitted || !is_blank(doc, node) {
                    let is_special = |byte| matches!(byte, b'&' | b'<' | b'>' | b'\r');
                    escape(&doc.string_value(node), is_special, out);
                }
            }
            Kind::Comment => out.extend(["<!--", &doc.string_value(node), "-->"]),
            Kind::Instruction => {
                let target = doc.local_name(node);
                out.extend(["<?", target, " ", &doc.string_value(node), "?>"]);
            }
            Kind::Element => {
                open_tag(doc, id, &omit, out);
                next = doc.content(id);
                if next == slot.end {
                    out.push_str("/>");
                } else {
                    out.push('>');
                    open.push(id);
                }
            }
            _ => {}
        }

        id = next;
        while let Some(element) = open.pop_if(|element| doc.slot(*element).end <= id) {
            end_tag(doc, element, out);
        }
    }
}

/// Writes an element as a document of its own, which declares the inherited prefixes that it uses.
pub(crate) fn standalone(doc: &Document, element: Node) -> String {
    let mut out = String::new();
    subtree(doc, element.index, |_| false, &mut out);

    let mut inherited = String::new();
    for (prefix, uri) in doc.namespaces_at(element) {
        let is_own = doc
            .declarations(element.index)
            .any(|declaration| doc.local_name(declaration) == prefix);
        // A prefix can occur in text too, as in `xsi:type="t:job"`.
        if !is_own && (prefix.is_empty() || out.contains(&format!("{prefix}:"))) {
            declaration(prefix, uri, &mut inherited);
        }
    }

    let name_end = "<".len() + doc.qualified_name(element).len();
    out.insert_str(name_end, &inherited);
    out
}

fn is_blank(doc: &Document, node: Node) -> bool {
    super::chars::trim(&doc.string_value(node)).is_empty()
}

fn escape(text: &str, is_special: impl Fn(u8) -> bool, out: &mut String) {
    // Without an early exit this loop is vectorised, and most text needs no escape.
    let mut has_special = false;
    for byte in text.bytes() {
        has_special |= is_special(byte);
    }
    if !has_special {
        out.push_str(text);
        return;
    }

    let mut rest = text;
    while let Some(at) = rest.bytes().position(&is_special) {
        out.push_str(&rest[..at]);
        out.push_str(match rest.as_bytes()[at] {
            b'&' => "&amp;",
            b'<' => "&lt;",
            b'>' => "&gt;",
            b'"' => "&quot;",
            b'\t' => "&#9;",
            b'\n' => "&#10;",
            _ => "&#13;",
        });
        rest = &rest[at + 1..];
    }
    out.push_str(rest);
}
