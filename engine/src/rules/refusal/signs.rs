//! How tools say that something went wrong, and quoting what they say.

use xsieve_filter::{Document, Node};

const LONGEST_QUOTE: usize = 300;
const MOST_QUOTED_NODES: usize = 20;

/// These are compared in lower case, and without `_` and `-`.
const ERROR_NAMES: [&str; 9] = [
    "error",
    "errors",
    "err",
    "errordescription",
    "errormessage",
    "errormsg",
    "errmsg",
    "exception",
    "fault",
];
const MESSAGE_NAMES: [&str; 3] = ["message", "msg", "detail"];
const STATUS_NAMES: [&str; 4] = ["status", "result", "success", "ok"];

/// What a field for errors holds when there is none.
const NO_ERROR: [&str; 5] = ["0", "false", "none", "null", "ok"];
const BAD_STATUSES: [&str; 5] = ["error", "fail", "failed", "failure", "false"];
const GOOD_STATUSES: [&str; 3] = ["ok", "success", "true"];

/// The words of an error that the document reports at its top.
pub(super) fn error_in(doc: &Document) -> Option<String> {
    let root = doc.root_element();
    let errors = fields_named(doc, &ERROR_NAMES).filter(|&field| holds_an_error(doc, field));
    let bad_statuses =
        fields_named(doc, &STATUS_NAMES).filter(|&field| holds(doc, field, &BAD_STATUSES));
    let mut fields: Vec<Node> = errors.chain(bad_statuses).collect();

    let is_bare_error =
        is_named(doc, root, &ERROR_NAMES) && !is_blank(doc, root) && !has_children(doc, root);
    if is_bare_error {
        fields.push(root);
    }
    if fields.is_empty() {
        return None;
    }
    fields.extend(fields_named(doc, &MESSAGE_NAMES));
    Some(quote(doc, &fields))
}

fn holds_an_error(doc: &Document, field: Node) -> bool {
    !doc.string_value(field).trim().is_empty() && !holds(doc, field, &NO_ERROR)
}

fn has_children(doc: &Document, element: Node) -> bool {
    doc.elements_in(element).next().is_some()
}

/// A message in place of data, such as `{"message": "Unauthorized"}` or a bare string.
pub(super) fn message_in(doc: &Document) -> Option<String> {
    let root = doc.root_element();
    if fields_named(doc, &STATUS_NAMES).any(|field| holds(doc, field, &GOOD_STATUSES)) {
        return None;
    }
    let fields = if has_children(doc, root) {
        fields_named(doc, &MESSAGE_NAMES).collect()
    } else {
        vec![root]
    };
    if fields.iter().all(|&field| is_blank(doc, field)) {
        return None;
    }
    Some(quote(doc, &fields))
}

/// Whether an element holds nothing, as JSON's `{}` and `null` do.
pub(super) fn is_blank(doc: &Document, element: Node) -> bool {
    !has_children(doc, element)
        && doc
            .attributes_of(element)
            .all(|attribute| doc.local_name(attribute) == "null")
        && doc.string_value(element).trim().is_empty()
}

/// The root's attributes and children, and those of a child that only wraps the reply, as in
/// `{"data": {…}}`.
fn fields_named(doc: &Document, names: &[&str]) -> impl Iterator<Item = Node> {
    let root = doc.root_element();
    std::iter::once(root)
        .chain(wrapper_in(doc, root))
        .flat_map(|holder| doc.attributes_of(holder).chain(doc.elements_in(holder)))
        .filter(move |&field| is_named(doc, field, names))
}

/// The root's only child, unless that is an error itself.
fn wrapper_in(doc: &Document, root: Node) -> Option<Node> {
    let mut children = doc.elements_in(root);
    let first = children.next()?;
    if children.next().is_some() || is_named(doc, first, &ERROR_NAMES) {
        return None;
    }
    Some(first)
}

fn is_named(doc: &Document, node: Node, names: &[&str]) -> bool {
    let name = doc.local_name(node).to_lowercase().replace(['_', '-'], "");
    names.contains(&name.as_str())
}

fn holds(doc: &Document, field: Node, values: &[&str]) -> bool {
    let value = doc.string_value(field).trim().to_lowercase();
    values.contains(&value.as_str())
}

/// The text of some nodes, as one short line.
pub(super) fn quote(doc: &Document, nodes: &[Node]) -> String {
    let mut texts: Vec<String> = nodes
        .iter()
        .take(MOST_QUOTED_NODES)
        .map(|&node| text_of(doc, node))
        .collect();
    texts.retain(|text| !text.is_empty());
    texts.dedup();
    shorten(&texts.join("; "))
}

/// An element with children is named, and their texts are kept apart.
fn text_of(doc: &Document, node: Node) -> String {
    let children = doc.elements_in(node).take(MOST_QUOTED_NODES);
    let texts: Vec<String> = children
        .map(|child| shorten(&doc.string_value(child)))
        .collect();
    if texts.is_empty() {
        return shorten(&doc.string_value(node));
    }
    shorten(&format!("<{}> {}", doc.local_name(node), texts.join(" ")))
}

pub(super) fn shorten(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().take(LONGEST_QUOTE).collect();
    let mut line = words.join(" ");
    if let Some((cut, _)) = line.char_indices().nth(LONGEST_QUOTE) {
        line.replace_range(cut.., "…");
    }
    line
}
