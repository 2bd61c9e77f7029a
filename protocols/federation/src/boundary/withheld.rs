//! The fields that are taken out of everything that is exported.

use std::collections::HashSet;

use xsieve_broker::Result;
use xsieve_filter::{Document, Node, Options, OverBudget, XPath};

use super::compile_path;

#[derive(Default)]
pub(super) struct Withheld {
    /// These paths start at the root, so each is tried only once.
    absolute: Vec<XPath>,
    /// These paths are tried at the root and at every element.
    relative: Vec<XPath>,
}

impl Withheld {
    pub fn new(fields: &[String], options: &Options) -> Result<Self> {
        let mut withheld = Self::default();
        for branch in fields.iter().flat_map(|field| union_branches(field)) {
            let xpath = compile_path("withhold", &as_path(branch), options)?;
            if branch.starts_with('/') {
                withheld.absolute.push(xpath);
            } else {
                withheld.relative.push(xpath);
            }
        }
        Ok(withheld)
    }

    pub fn nodes_in(&self, document: &Document) -> Result<HashSet<Node>, OverBudget> {
        let mut nodes = HashSet::new();
        for xpath in &self.absolute {
            nodes.extend(xpath.on(document).select(Node::ROOT)?);
        }
        for xpath in &self.relative {
            let mut evaluation = xpath.on(document);
            let mut contexts = vec![Node::ROOT];
            while let Some(context) = contexts.pop() {
                nodes.extend(evaluation.select(context)?);
                contexts.extend(document.elements_in(context));
            }
        }
        Ok(nodes)
    }
}

/// A bare name stands for both the elements and the attributes of that name.
fn as_path(field: &str) -> String {
    let is_name_character = |c: char| c.is_alphanumeric() || "-_.:".contains(c);
    let is_bare_name = field.chars().all(is_name_character) && !field.starts_with('.');
    if is_bare_name {
        format!("{field} | @{field}")
    } else {
        field.into()
    }
}

/// Splits an expression at each `|` that is outside all quotes and brackets.
fn union_branches(union: &str) -> Vec<&str> {
    let mut depth = 0;
    let mut open_quote = None;
    let is_separator = |c: char| {
        match (open_quote, c) {
            (Some(quote), _) if c == quote => open_quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"') => open_quote = Some(c),
            (None, '[' | '(') => depth += 1,
            (None, ']' | ')') => depth -= 1,
            (None, _) => return c == '|' && depth == 0,
        }
        false
    };
    union.split(is_separator).map(str::trim).collect()
}
