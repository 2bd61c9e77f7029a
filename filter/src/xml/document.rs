//! A parsed document: its nodes in document order, in one array.

use std::borrow::Cow;
use std::collections::HashMap;

use super::chars::trim;
use super::node::{Binding, BindingId, Kind, Node, NodeId, Slot, Span};
use super::{Reader, XmlError};
use crate::name::{Name, NameKey};
use crate::xpath::TrendValues;

const XML_PREFIX: &str = "xml";
pub(crate) const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";

type ElementsById = HashMap<Box<str>, NodeId>;

/// A well-formed XML document. Reuse one with [`Documents::read_into`](super::Documents::read_into)
/// to avoid allocating.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) slots: Vec<Slot>,
    pub(super) text: String,
    pub(super) bindings: Vec<Binding>,
    /// This has the binding of each node's name. It ends at the last node that has one.
    namespaces: Vec<BindingId>,
    /// Hardly any document has ids, and a publication may have a million documents.
    pub(super) ids: Option<Box<ElementsById>>,
    pub(super) replaced: usize,
    time: f64,
    /// Few documents have any.
    pub(crate) trends: Option<Box<TrendValues>>,
}

impl Default for Document {
    /// A document with no nodes but the root.
    fn default() -> Self {
        let xml = Binding {
            prefix: Span {
                start: 0,
                len: XML_PREFIX.len() as u32,
            },
            uri: Span {
                start: XML_PREFIX.len() as u32,
                len: XML_NAMESPACE.len() as u32,
            },
            ..Binding::default()
        };
        let root = Slot {
            key: NameKey::default(),
            parent: NodeId::ROOT,
            end: NodeId::ROOT.next(),
            value: Span::of_container(NodeId::ROOT.next(), BindingId::XML),
            name_start: 0,
            name_len: 0,
            has_prefix: false,
            kind: Kind::Root,
        };
        Self {
            slots: vec![root],
            text: format!("{XML_PREFIX}{XML_NAMESPACE}"),
            bindings: vec![Binding::default(), xml],
            namespaces: Vec::new(),
            ids: None,
            replaced: 0,
            time: f64::NAN,
            trends: None,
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
        if node.is_namespace() {
            return self.span(self.binding(node.binding).uri).into();
        }
        match self.simple_value(node.index) {
            Some(text) => Cow::Borrowed(text),
            None => Cow::Owned(self.joined_text(node.index)),
        }
    }

    #[inline(never)]
    fn joined_text(&self, id: NodeId) -> String {
        let inside = &self.slots[id.as_usize()..self.slot(id).end.as_usize()];
        inside
            .iter()
            .filter(|slot| slot.kind == Kind::Text)
            .map(|slot| self.span(slot.value))
            .collect()
    }

    /// The name of `node` without its prefix; empty for text and the root.
    pub fn local_name(&self, node: Node) -> &str {
        if node.is_namespace() {
            return self.span(self.binding(node.binding).prefix);
        }
        self.local(self.slot(node.index))
    }

    /// The outermost element.
    pub fn root_element(&self) -> Node {
        self.elements_in(Node::ROOT).next().unwrap_or(Node::ROOT)
    }

    /// The child elements of `node`.
    pub fn elements_in(&self, node: Node) -> impl Iterator<Item = Node> {
        let first = self.content(node.index);
        // A namespace node has its element's id, but not its children.
        let end = if node.is_namespace() {
            first
        } else {
            self.slot(node.index).end
        };
        self.siblings(first, end)
            .filter(|&child| self.slot(child).kind == Kind::Element)
            .map(Node::at)
    }

    /// The attributes of `node`, without namespace declarations.
    pub fn attributes_of(&self, node: Node) -> impl Iterator<Item = Node> {
        let first = node.index.next();
        // A namespace node has its element's id, but not its attributes.
        let end = if node.is_namespace() {
            first
        } else {
            self.content(node.index)
        };
        first.until(end).map(Node::at)
    }

    /// The prefixes in scope at an element, each with its namespace. That of the default namespace
    /// is empty.
    pub fn namespaces_at(&self, element: Node) -> impl Iterator<Item = (&str, &str)> {
        let innermost = match self.kind(element) {
            Kind::Element => self.slot(element.index).scope(),
            // Other nodes have only `xml` in scope, which is left out below.
            _ => BindingId::XML,
        };
        self.chain(innermost)
            .map(|id| self.binding(id))
            .map(|binding| (self.span(binding.prefix), self.span(binding.uri)))
            .filter(|(prefix, _)| *prefix != XML_PREFIX)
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
        for top in self.child_elements(NodeId::ROOT) {
            super::write::subtree(self, top, |id| is_omitted(Node::at(id)), &mut out);
        }
        out
    }

    /// The string-value, if it lies in one piece.
    #[inline(always)]
    pub(crate) fn simple_value(&self, id: NodeId) -> Option<&str> {
        let slot = self.slot(id);
        if !slot.is_container() {
            return Some(self.span(slot.value));
        }

        let first = slot.content_start();
        match first.distance_to(slot.end) {
            0 => Some(""),
            1 if self.slot(first).kind == Kind::Text => Some(self.span(self.slot(first).value)),
            _ => None,
        }
    }

    /// Whether nothing has ever been read into it.
    pub(super) fn is_new(&self) -> bool {
        self.slots.capacity() <= 1
    }

    /// Reserves what this XML is likely to need. Memory that stays unused costs only addresses, and
    /// if it is refused the arrays grow as usual.
    pub(super) fn make_room_for(&mut self, xml: &[u8]) {
        let tags = memchr::memchr_iter(b'<', xml).count();
        let attributes = memchr::memchr_iter(b'=', xml).count();
        let _ = self.slots.try_reserve(2 * tags + attributes);
        let _ = self.text.try_reserve(xml.len());
    }

    /// Copies all but the nodes, so that a node can be copied with its text where it was.
    pub(super) fn without_nodes(&self) -> Self {
        Self {
            slots: Vec::with_capacity(self.slots.len()),
            text: self.text.clone(),
            bindings: self.bindings.clone(),
            namespaces: Vec::new(),
            ids: self.ids.clone(),
            replaced: self.replaced,
            time: self.time,
            trends: None,
        }
    }

    /// Leaves only the root and the binding of `xml`, and keeps the memory.
    pub(super) fn clear(&mut self) {
        self.truncate(NodeId::ROOT.next());
        self.slot_mut(NodeId::ROOT).end = NodeId::ROOT.next();
        self.text.truncate(XML_PREFIX.len() + XML_NAMESPACE.len());
        self.bindings.truncate(BindingId::XML.as_usize() + 1);
        self.ids = None;
        self.trends = None;
        self.replaced = 0;
    }

    /// Removes the nodes from this one on.
    #[inline]
    pub(super) fn truncate(&mut self, end: NodeId) {
        self.slots.truncate(end.as_usize());
        self.namespaces.truncate(end.as_usize());
    }

    pub(crate) fn time(&self) -> f64 {
        self.time
    }

    /// What [budgets](crate::Options::budget) grow with: nodes, and text in units of 32 bytes.
    pub fn size(&self) -> u64 {
        (self.slots.len() + self.text.len() / 32) as u64
    }

    #[inline]
    pub(crate) fn slot(&self, id: NodeId) -> &Slot {
        &self.slots[id.as_usize()]
    }

    #[inline]
    pub(super) fn slot_mut(&mut self, id: NodeId) -> &mut Slot {
        &mut self.slots[id.as_usize()]
    }

    #[inline]
    pub(super) fn binding(&self, id: BindingId) -> &Binding {
        &self.bindings[id.as_usize()]
    }

    /// Returns the id after the last node, which the next node to be added gets.
    #[inline]
    pub(crate) fn end(&self) -> NodeId {
        NodeId::new(self.slots.len())
    }

    #[inline]
    pub(super) fn span(&self, span: Span) -> &str {
        &self.text[span.start as usize..(span.start + span.len) as usize]
    }

    #[inline]
    pub(crate) fn kind(&self, node: Node) -> Kind {
        if node.is_namespace() {
            Kind::Namespace
        } else {
            self.slot(node.index).kind
        }
    }

    /// The node that holds `node`; `None` for the root.
    #[inline]
    pub fn parent(&self, node: Node) -> Option<Node> {
        if node.is_namespace() {
            Some(Node::at(node.index))
        } else if node.index == NodeId::ROOT {
            None
        } else {
            Some(Node::at(self.slot(node.index).parent))
        }
    }

    /// Returns the nodes above `node`, nearest first.
    #[inline]
    pub(crate) fn ancestors(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(self.parent(node), |&node| self.parent(node))
    }

    #[inline]
    pub(crate) fn self_and_ancestors(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |&node| self.parent(node))
    }

    /// Whether `inner` is `outer` or lies within it.
    pub(crate) fn contains(&self, outer: NodeId, inner: NodeId) -> bool {
        (outer..self.slot(outer).end).contains(&inner)
    }

    /// Counts a node and all that lie within it.
    #[inline]
    pub(crate) fn subtree_len(&self, id: NodeId) -> usize {
        id.distance_to(self.slot(id).end)
    }

    /// The id of the first child, or the node's end if it has none.
    #[inline]
    pub(crate) fn content(&self, id: NodeId) -> NodeId {
        let slot = self.slot(id);
        if slot.is_container() {
            slot.content_start()
        } else {
            slot.end
        }
    }

    #[inline]
    pub(crate) fn attributes(&self, id: NodeId) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        id.next().until(self.content(id))
    }

    /// Returns the attributes of the element whose start tag is being read.
    #[inline]
    pub(super) fn attributes_so_far(
        &self,
        element: NodeId,
    ) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        element.next().until(self.end())
    }

    #[inline]
    pub(crate) fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.siblings(self.content(id), self.slot(id).end)
    }

    /// Returns the nodes that follow one another from `first` up to `end`.
    #[inline]
    pub(crate) fn siblings(&self, first: NodeId, end: NodeId) -> impl Iterator<Item = NodeId> {
        let mut next = first;
        std::iter::from_fn(move || {
            if next >= end {
                return None;
            }
            let current = next;
            next = self.slot(current).end;
            Some(current)
        })
    }

    #[inline]
    pub(crate) fn child_elements(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.children(id)
            .filter(|&child| self.slot(child).kind == Kind::Element)
    }

    #[inline]
    pub(crate) fn local(&self, slot: &Slot) -> &str {
        let (_, local) = self.split_name(slot);
        local
    }

    pub(super) fn prefix(&self, slot: &Slot) -> &str {
        let (prefix, _) = self.split_name(slot);
        prefix
    }

    #[inline]
    fn split_name(&self, slot: &Slot) -> (&str, &str) {
        let name = self.span(slot.name());
        if slot.has_prefix
            && let Some(colon) = name.bytes().position(|byte| byte == b':')
        {
            return (&name[..colon], &name[colon + 1..]);
        }
        ("", name)
    }

    /// Returns the binding that gives a node's name its namespace.
    #[inline]
    pub(super) fn namespace(&self, id: NodeId) -> BindingId {
        let binding = self.namespaces.get(id.as_usize());
        binding.copied().unwrap_or(BindingId::NONE)
    }

    /// Nodes must be given theirs in document order.
    #[inline]
    pub(super) fn set_namespace(&mut self, id: NodeId, binding: BindingId) {
        if binding != BindingId::NONE {
            self.namespaces.resize(id.as_usize(), BindingId::NONE);
            self.namespaces.push(binding);
        }
    }

    #[inline]
    pub(crate) fn is_named(&self, slot: &Slot, name: &Name) -> bool {
        slot.key == name.key && (name.key.is_whole() || self.local(slot) == &*name.text)
    }

    pub(crate) fn qualified_name(&self, node: Node) -> &str {
        if node.is_namespace() {
            return self.local_name(node);
        }
        self.span(self.slot(node.index).name())
    }

    /// The namespace of an element or attribute; empty if it has none.
    pub fn namespace_uri(&self, node: Node) -> &str {
        if node.is_namespace() {
            return "";
        }
        let binding = self.binding(self.namespace(node.index));
        self.span(binding.uri)
    }

    /// The declarations in scope at an element, innermost first, shadowed ones included.
    pub(crate) fn scope(&self, element: NodeId) -> impl Iterator<Item = Node> {
        self.chain(self.slot(element).scope())
            .map(move |binding| Node {
                index: element,
                binding,
            })
    }

    /// Returns a binding and those outside it.
    pub(super) fn chain(&self, innermost: BindingId) -> impl Iterator<Item = BindingId> {
        std::iter::successors(Some(innermost), |&id| match self.binding(id).outer {
            BindingId::NONE => None,
            outer => Some(outer),
        })
    }

    /// The declarations that an element itself makes.
    pub(crate) fn declarations(&self, element: NodeId) -> impl Iterator<Item = Node> {
        let parent = self.slot(element).parent;
        let inherited = self.slot(parent).scope();
        self.scope(element)
            .take_while(move |node| node.binding != inherited)
    }

    /// How many declarations are in scope at an element.
    pub(crate) fn scope_len(&self, element: NodeId) -> usize {
        let slot = self.slot(element);
        if slot.kind != Kind::Element {
            return 0;
        }
        self.binding(slot.scope()).depth as usize + 1
    }

    /// Notes an id for XPath's `id()`. The first element to have it keeps it.
    pub(super) fn register_id(&mut self, value: Span, element: NodeId) {
        let id = trim(self.span(value)).into();
        let ids = self.ids.get_or_insert_default();
        ids.entry(id).or_insert(element);
    }

    #[inline]
    pub(super) fn is_xml_id(&self, attribute: NodeId) -> bool {
        self.namespace(attribute) == BindingId::XML && self.local(self.slot(attribute)) == "id"
    }

    pub(crate) fn element_with_id(&self, id: &str) -> Option<Node> {
        let index = self.ids.as_ref()?.get(id)?;
        Some(Node::at(*index))
    }

    pub(crate) fn is_xml_lang(&self, attribute: NodeId) -> bool {
        self.namespace(attribute) == BindingId::XML && self.local(self.slot(attribute)) == "lang"
    }
}
