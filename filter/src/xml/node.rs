//! The nodes of a document, and how each is stored.

use crate::id::id_type;
use crate::name::NameKey;

id_type! {
    /// The place of a node in its document's array. Ids order as the nodes do.
    NodeId
}

impl NodeId {
    pub const ROOT: Self = Self(0);

    #[inline]
    pub const fn next(self) -> Self {
        Self(self.0 + 1)
    }

    #[inline]
    pub fn previous(self) -> Self {
        Self(self.0 - 1)
    }

    /// Counts the ids from this one up to `end`, which must not be before it.
    #[inline]
    pub fn distance_to(self, end: Self) -> usize {
        (end.0 - self.0) as usize
    }

    /// Returns the ids from this one up to but not including `end`.
    #[inline]
    pub fn until(
        self,
        end: Self,
    ) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        (self.0..end.0).map(Self)
    }
}

id_type! {
    /// The place of a namespace declaration among its document's bindings.
    BindingId
}

impl BindingId {
    /// This stands for no binding. Its prefix and namespace are empty.
    pub const NONE: Self = Self(0);
    /// This binds the prefix `xml`, and is the outermost binding of every scope.
    pub const XML: Self = Self(1);
}

/// A node of a [`Document`](super::Document). Nodes of one document order as they do in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub(crate) index: NodeId,
    /// Namespace nodes are not stored: one is its element's id with a binding here. Any other node
    /// has [`BindingId::NONE`].
    pub(crate) binding: BindingId,
}

impl Node {
    /// The node above the root element, which XPath calls `/`.
    pub const ROOT: Self = Self::at(NodeId::ROOT);

    #[inline]
    pub(crate) const fn at(index: NodeId) -> Self {
        Self {
            index,
            binding: BindingId::NONE,
        }
    }

    #[inline]
    pub(crate) fn is_namespace(self) -> bool {
        self.binding != BindingId::NONE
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

impl Span {
    /// The root and elements have no text of their own, so their span holds these two ids instead.
    #[inline]
    pub fn of_container(content: NodeId, scope: BindingId) -> Self {
        Self {
            start: content.0,
            len: scope.0,
        }
    }
}

/// A stored node. An element is followed by its attributes, then by its descendants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub key: NameKey,
    pub parent: NodeId,
    /// This is the id after the last descendant.
    pub end: NodeId,
    /// For the root and elements, see [`Span::of_container`].
    pub(super) value: Span,
    pub(super) name_start: u32,
    pub(super) name_len: u16,
    pub(super) has_prefix: bool,
    pub kind: Kind,
}

// Most of a publication's memory is its slots, and two of this size fill a cache line.
const _: () = assert!(size_of::<Slot>() == 32);

impl Slot {
    /// Whether this is the root or an element.
    #[inline]
    pub fn is_container(&self) -> bool {
        matches!(self.kind, Kind::Root | Kind::Element)
    }

    /// Returns the id after a container's attributes.
    #[inline]
    pub(super) fn content_start(&self) -> NodeId {
        NodeId(self.value.start)
    }

    /// Returns the innermost binding in scope at a container.
    #[inline]
    pub(super) fn scope(&self) -> BindingId {
        BindingId(self.value.len)
    }

    /// Returns where the name lies, with its prefix.
    #[inline]
    pub(super) fn name(&self) -> Span {
        Span {
            start: self.name_start,
            len: self.name_len.into(),
        }
    }
}

/// A namespace declaration.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Binding {
    pub prefix: Span,
    pub uri: Span,
    /// This chains the declarations in scope, and ends in [`BindingId::NONE`].
    pub outer: BindingId,
    pub depth: u32,
}
