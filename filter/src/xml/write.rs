//! Writing nodes back as XML.

use super::{Document, Kind, Node};

/// Writes a start tag, with its own namespace declarations, up to but not including its `>`.
pub(crate) fn open_tag(doc: &Document, element: u32, omit: impl Fn(u32) -> bool, out: &mut String) {
    out.push('<');
    out.push_str(doc.qualified_name(Node::at(element)));
    let mut declarations: Vec<Node> = doc.declarations(element).collect();
    declarations.reverse();
    for node in declarations.into_iter().chain(
        doc.attributes(element)
            .filter(|&index| !omit(index))
            .map(Node::at),
    ) {
        let name = doc.qualified_name(node);
        out.push_str(match (node.binding, name) {
            (0, _) => " ",
            (_, "") => " xmlns",
            _ => " xmlns:",
        });
        out.extend([name, "=\""]);
        escape(
            &doc.string_value(node),
            |byte| matches!(byte, b'&' | b'<' | b'"' | b'\t' | b'\n' | b'\r'),
            out,
        );
        out.push('"');
    }
}

pub(crate) fn end_tag(doc: &Document, element: u32, out: &mut String) {
    out.extend(["</", doc.qualified_name(Node::at(element)), ">"]);
}

/// Writes the node `top` and what it holds, without the nodes that `omit` names.
pub(crate) fn subtree(doc: &Document, top: u32, omit: impl Fn(u32) -> bool, out: &mut String) {
    let mut open: Vec<u32> = Vec::new();
    let mut index = top;
    while index < doc.slot(top).end {
        let (slot, node) = (doc.slot(index), Node::at(index));
        let mut next = slot.end;
        match slot.kind {
            _ if omit(index) => {}
            // Indentation would pile up where elements are left out.
            Kind::Text if next < doc.slot(slot.parent).end && omit(next) && is_blank(doc, node) => {
            }
            Kind::Text => escape(
                &doc.string_value(node),
                |byte| matches!(byte, b'&' | b'<' | b'>' | b'\r'),
                out,
            ),
            Kind::Comment => out.extend(["<!--", &doc.string_value(node), "-->"]),
            Kind::Instruction => out.extend([
                "<?",
                doc.local_name(node),
                " ",
                &doc.string_value(node),
                "?>",
            ]),
            Kind::Element => {
                open_tag(doc, index, &omit, out);
                next = doc.content(index);
                out.push_str(if next == slot.end { "/>" } else { ">" });
                open.extend((next < slot.end).then_some(index));
            }
            _ => {}
        }
        index = next;
        while let Some(element) = open.pop_if(|element| doc.slot(*element).end <= index) {
            end_tag(doc, element, out);
        }
    }
}

/// A prefix can occur in text too, as in `xsi:type="t:job"`.
pub(crate) fn standalone(doc: &Document, element: Node) -> String {
    let (mut out, mut inherited) = (String::new(), String::new());
    subtree(doc, element.index, |_| false, &mut out);
    for (prefix, uri) in doc.namespaces_at(element) {
        let is_own = doc
            .declarations(element.index)
            .any(|own| doc.local_name(own) == prefix);
        if !is_own && (prefix.is_empty() || out.contains(&format!("{prefix}:"))) {
            inherited.extend([
                " xmlns",
                if prefix.is_empty() { "" } else { ":" },
                prefix,
                "=\"",
            ]);
            escape(
                uri,
                |byte| matches!(byte, b'&' | b'<' | b'"' | b'\t' | b'\n' | b'\r'),
                &mut inherited,
            );
            inherited.push('"');
        }
    }
    out.insert_str(1 + doc.qualified_name(element).len(), &inherited);
    out
}

fn is_blank(doc: &Document, node: Node) -> bool {
    super::chars::trim(&doc.string_value(node)).is_empty()
}

fn escape(text: &str, is_special: impl Fn(u8) -> bool, out: &mut String) {
    // Without an early exit this loop is vectorised, and most text needs no escape.
    if !text.bytes().fold(false, |any, byte| any | is_special(byte)) {
        return out.push_str(text);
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
