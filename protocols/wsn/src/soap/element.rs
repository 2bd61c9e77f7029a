//! Finding the way through a message that was read.

use xsieve_filter::{Document, Node};

use super::Fault;

#[derive(Clone, Copy)]
pub(crate) struct Element<'d> {
    document: &'d Document,
    node: Node,
}

impl<'d> Element<'d> {
    pub fn root_of(document: &'d Document) -> Self {
        Self {
            document,
            node: document.root_element(),
        }
    }

    pub fn namespace(self) -> &'d str {
        self.document.namespace_uri(self.node)
    }

    pub fn local_name(self) -> &'d str {
        self.document.local_name(self.node)
    }

    pub fn is(self, namespace: &str, local_name: &str) -> bool {
        self.namespace() == namespace && self.local_name() == local_name
    }

    /// Gives each prefix that is bound here, with its namespace.
    pub fn namespaces_in_scope(self) -> impl Iterator<Item = (&'d str, &'d str)> {
        self.document.namespaces_at(self.node)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.document
            .elements_in(self.node)
            .map(move |node| Self { node, ..self })
    }

    /// Only the local name counts, as toolkits differ over which namespace a part is in.
    pub fn children_named(self, name: &str) -> impl Iterator<Item = Self> {
        self.children()
            .filter(move |child| child.local_name() == name)
    }

    pub fn child(self, name: &str) -> Option<Self> {
        self.children_named(name).next()
    }

    pub fn required_child(self, name: &str) -> Result<Self, Fault> {
        self.child(name)
            .ok_or_else(|| Fault::unnamed(format!("{} needs {name}", self.local_name())))
    }

    /// Gives the elements in the child of this name, or none if there is no such child.
    pub fn elements_within(self, name: &str) -> Vec<Self> {
        match self.child(name) {
            Some(child) => child.children().collect(),
            None => Vec::new(),
        }
    }

    pub fn attribute(self, name: &str) -> Option<String> {
        let mut attributes = self.document.attributes_of(self.node);
        let found = attributes.find(|&attribute| self.document.local_name(attribute) == name)?;
        Some(self.document.string_value(found).trim().into())
    }

    pub fn has_true_attribute(self, name: &str) -> bool {
        self.attribute(name).is_some_and(|value| is_true(&value))
    }

    pub fn text(self) -> String {
        self.document.string_value(self.node).trim().into()
    }

    pub fn has_true_text(self) -> bool {
        is_true(&self.text())
    }

    pub fn to_xml(self) -> String {
        self.document.to_xml(self.node)
    }
}

/// Reads a boolean of XML Schema.
fn is_true(text: &str) -> bool {
    matches!(text, "true" | "1")
}
