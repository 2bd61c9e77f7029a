//! A parsed document: its nodes in document order, in one array.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::{Reader, XmlError};
use crate::name::{Name, NameKey};

pub(crate) const ROOT: u32 = 0;
pub(super) const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";

/// A node of a [`Document`]. Nodes of one document order as they do in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub(crate) index: u32,
    /// Namespace nodes are not stored: one is its element's index with a binding here. Otherwise 0.
    pub(crate) binding: u32,
}

impl Node {
    /// The node above the root element, which XPath calls `/`.
    pub const ROOT: Self = Self::at(ROOT);

    #[inline]
    pub(crate) const fn at(index: u32) -> Self {
        Self { index, binding: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Root,
    Element,
    Attribute,
    Text,
    Comment,
    Instruction,
    Namespace,
}

/// A range of the document's text.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub start: u32,
    pub len: u32,
}

/// An element is followed by its attributes, then by its descendants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub key: NameKey,
    pub parent: u32,
    /// The index after the last descendant.
    pub end: u32,
    /// For the root and elements, `start` is the index after the attributes and `len` the innermost
    /// binding.
    pub(super) value: Span,
    pub(super) name_start: u32,
    pub(super) name_len: u16,
    /// With the colon.
    pub(super) prefix_len: u16,
    /// The binding that gives the name its namespace, or 0.
    pub(super) namespace: u32,
    pub kind: Kind,
}

/// A namespace declaration. `outer` chains those in scope, ending in 0.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Binding {
    pub prefix: Span,
    pub uri: Span,
    pub outer: u32,
    pub depth: u32,
}

/// A well-formed XML document. Reuse one with [`Documents::read_into`](super::Documents::read_into)
/// to avoid allocating.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) slots: Vec<Slot>,
    pub(super) text: String,
    pub(super) bindings: Vec<Binding>,
    pub(super) ids: HashMap<Box<str>, u32>,
    pub(super) replaced: usize,
    time: f64,
}

impl Default for Document {
    /// A document with no nodes but the root.
    fn default() -> Self {
        let xml = Binding {
            prefix: Span { start: 0, len: 3 },
            uri: Span {
                start: 3,
                len: XML_NAMESPACE.len() as u32,
            },
            ..Binding::default()
        };
        let root = Slot {
            key: NameKey::default(),
            parent: ROOT,
            end: 1,
            value: Span { start: 1, len: 1 },
            name_start: 0,
            name_len: 0,
            prefix_len: 0,
            namespace: 0,
            kind: Kind::Root,
        };
        Self {
            slots: vec![root],
            text: format!("xml{XML_NAMESPACE}"),
            bindings: vec![Binding::default(), xml],
            ids: HashMap::new(),
            replaced: 0,
            time: f64::NAN,
        }
    }
}

impl Document {
    /// Reads exactly one document, with the default limits of [`Reader`].
    pub fn parse(input: impl AsRef<[u8]>) -> Result<Self, XmlError> {
        Reader::new().documents(input.as_ref()).only()
    }

    /// Sets what `now()` returns, in seconds since 1970. Until then it is NaN.
    pub fn set_time(&mut self, seconds: f64) {
        self.time = seconds;
    }

    /// How many characters [`Reader::replace_illegal_characters`] replaced.
    pub fn replaced_characters(&self) -> usize {
        self.replaced
    }

    /// The XPath string-value of `node`, which must belong to this document.
    #[inline]
    pub fn string_value(&self, node: Node) -> Cow<'_, str> {
        if node.binding != 0 {
            return self.span(self.bindings[node.binding as usize].uri).into();
        }
        self.simple_value(node.index)
            .map_or_else(|| self.joined_text(node.index).into(), Cow::Borrowed)
    }

    #[inline(never)]
    fn joined_text(&self, index: u32) -> String {
        let inside = &self.slots[index as usize..self.slot(index).end as usize];
        inside
            .iter()
            .filter(|slot| slot.kind == Kind::Text)
            .map(|slot| self.span(slot.value))
            .collect()
    }

    /// The name of `node` without its prefix; empty for text and the root.
    pub fn local_name(&self, node: Node) -> &str {
        if node.binding != 0 {
            return self.span(self.bindings[node.binding as usize].prefix);
        }
        self.local(self.slot(node.index))
    }

    /// The outermost element.
    pub fn root_element(&self) -> Node {
        self.elements_in(Node::ROOT).next().unwrap_or(Node::ROOT)
    }

    /// The child elements of `node`.
    pub fn elements_in(&self, node: Node) -> impl Iterator<Item = Node> {
        self.child_elements(node.index)
            .filter(move |_| node.binding == 0)
            .map(Node::at)
    }

    /// The attributes of `node`, without namespace declarations.
    pub fn attributes_of(&self, node: Node) -> impl Iterator<Item = Node> {
        self.attributes(node.index)
            .filter(move |_| node.binding == 0)
            .map(Node::at)
    }

    /// The prefixes in scope at an element, each with its namespace. That of the default namespace
    /// is empty.
    pub fn namespaces_at(&self, element: Node) -> impl Iterator<Item = (&str, &str)> {
        let scope = (self.kind(element) == Kind::Element)
            .then(|| self.scope(element.index))
            .into_iter()
            .flatten();
        let bindings = scope.map(|node| &self.bindings[node.binding as usize]);
        bindings
            .map(|binding| (self.span(binding.prefix), self.span(binding.uri)))
            .filter(|binding| binding.0 != "xml")
    }

    /// An element as a document of its own, which declares the inherited prefixes that occur in it.
    /// Empty for any other node.
    pub fn to_xml(&self, element: Node) -> String {
        if self.kind(element) == Kind::Element {
            super::write::standalone(self, element)
        } else {
            String::new()
        }
    }

    /// The root element as XML, without the elements, attributes and other nodes that `is_omitted`
    /// names.
    pub fn to_xml_without(&self, is_omitted: impl Fn(Node) -> bool) -> String {
        let mut out = String::new();
        for top in self.child_elements(ROOT) {
            super::write::subtree(self, top, |index| is_omitted(Node::at(index)), &mut out);
        }
        out
    }

    /// The string-value, if it lies in one piece.
    #[inline(always)]
    pub(crate) fn simple_value(&self, index: u32) -> Option<&str> {
        let slot = self.slot(index);
        if !matches!(slot.kind, Kind::Root | Kind::Element) {
            return Some(self.span(slot.value));
        }
        match slot.end - slot.value.start {
            0 => Some(""),
            1 if self.slot(slot.value.start).kind == Kind::Text => {
                Some(self.span(self.slot(slot.value.start).value))
            }
            _ => None,
        }
    }

    pub(super) fn clear(&mut self) {
        self.slots.truncate(1);
        self.slots[0].end = 1;
        self.text.truncate(3 + XML_NAMESPACE.len());
        self.bindings.truncate(2);
        self.ids.clear();
        self.replaced = 0;
    }

    pub(crate) fn time(&self) -> f64 {
        self.time
    }

    /// What budgets grow with: nodes, and text in units of 32 bytes.
    pub(crate) fn size(&self) -> u64 {
        (self.slots.len() + self.text.len() / 32) as u64
    }

    #[inline]
    pub(crate) fn slot(&self, index: u32) -> &Slot {
        &self.slots[index as usize]
    }

    #[inline]
    pub(super) fn span(&self, span: Span) -> &str {
        &self.text[span.start as usize..(span.start + span.len) as usize]
    }

    #[inline]
    pub(crate) fn kind(&self, node: Node) -> Kind {
        if node.binding != 0 {
            Kind::Namespace
        } else {
            self.slot(node.index).kind
        }
    }

    /// The node that holds `node`; `None` for the root.
    #[inline]
    pub fn parent(&self, node: Node) -> Option<Node> {
        match node {
            Node::ROOT => None,
            Node { index, binding: 0 } => Some(Node::at(self.slot(index).parent)),
            Node { index, .. } => Some(Node::at(index)),
        }
    }

    /// Whether `inner` is `outer` or lies within it.
    pub(crate) fn contains(&self, outer: u32, inner: u32) -> bool {
        (outer..self.slot(outer).end).contains(&inner)
    }

    /// The index of the first child, or the node's end if it has none.
    #[inline]
    pub(crate) fn content(&self, index: u32) -> u32 {
        let slot = self.slot(index);
        if matches!(slot.kind, Kind::Root | Kind::Element) {
            slot.value.start
        } else {
            slot.end
        }
    }

    #[inline]
    pub(crate) fn attributes(&self, index: u32) -> Range<u32> {
        index + 1..self.content(index)
    }

    #[inline]
    pub(crate) fn children(&self, index: u32) -> impl Iterator<Item = u32> {
        self.siblings(self.content(index)..self.slot(index).end)
    }

    /// The nodes that follow one another from the start of `range` to its end.
    #[inline]
    pub(crate) fn siblings(
        &self,
        Range { mut start, end }: Range<u32>,
    ) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let index = start;
            (index < end)
                .then(|| start = self.slot(index).end)
                .map(|()| index)
        })
    }

    pub(crate) fn child_elements(&self, index: u32) -> impl Iterator<Item = u32> {
        self.children(index)
            .filter(|&child| self.slot(child).kind == Kind::Element)
    }

    #[inline]
    pub(crate) fn local(&self, slot: &Slot) -> &str {
        let start = slot.name_start as usize;
        &self.text[start + usize::from(slot.prefix_len)..start + usize::from(slot.name_len)]
    }

    #[inline]
    pub(crate) fn is_named(&self, slot: &Slot, name: &Name) -> bool {
        slot.key == name.key && (name.key.is_whole() || self.local(slot) == &*name.text)
    }

    pub(crate) fn qualified_name(&self, node: Node) -> &str {
        if node.binding != 0 {
            return self.local_name(node);
        }
        let slot = self.slot(node.index);
        self.span(Span {
            start: slot.name_start,
            len: slot.name_len.into(),
        })
    }

    /// The namespace of an element or attribute; empty if it has none.
    pub fn namespace_uri(&self, node: Node) -> &str {
        if node.binding != 0 {
            return "";
        }
        self.span(self.bindings[self.slot(node.index).namespace as usize].uri)
    }

    /// The declarations in scope at an element, innermost first, shadowed ones included.
    pub(crate) fn scope(&self, element: u32) -> impl Iterator<Item = Node> {
        self.chain(self.slot(element).value.len)
            .map(move |binding| Node {
                index: element,
                binding,
            })
    }

    pub(super) fn chain(&self, innermost: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(innermost), |&at| {
            Some(self.bindings[at as usize].outer).filter(|&outer| outer != 0)
        })
    }

    /// The declarations that an element itself makes.
    pub(crate) fn declarations(&self, element: u32) -> impl Iterator<Item = Node> {
        let inherited = self.slot(self.slot(element).parent).value.len;
        self.scope(element)
            .take_while(move |node| node.binding != inherited)
    }

    /// How many declarations are in scope at an element.
    pub(crate) fn scope_len(&self, element: u32) -> usize {
        match self.slot(element) {
            Slot {
                kind: Kind::Element,
                value,
                ..
            } => self.bindings[value.len as usize].depth as usize + 1,
            _ => 0,
        }
    }

    pub(crate) fn element_with_id(&self, id: &str) -> Option<Node> {
        self.ids.get(id).map(|&index| Node::at(index))
    }

    pub(crate) fn is_xml_lang(&self, attribute: u32) -> bool {
        let slot = self.slot(attribute);
        slot.namespace == 1 && self.local(slot) == "lang"
    }
}
