//! Reading XML into a flat array of nodes, and writing parts of it back.
//!
//! [`reader`] holds the limits, and [`documents`] turns bytes into text and finds where each
//! document ends. [`prolog`] and [`dtd`] read what precedes the root element. [`plain`] reads the
//! commonest markup. For the rest, [`content`] takes quick-xml's events, and [`tag`] checks what
//! quick-xml does not. All of them add nodes through one [`builder::Builder`].
//!
//! # Invariant
//!
//! Nodes lie in document order, and an element is followed by its attributes and then by its
//! descendants. So a subtree is one range of ids, which ends at its top node's `end`. Adjacent text
//! is one node, and no text node is empty. Names and values are ranges of one string. A read yields
//! a whole well-formed document within the limits, or an error and no nodes.
//!
//! # Example
//!
//! `<a k="1"><b>x&amp;y</b><c/></a>` is stored as:
//!
//! ```text
//! id  kind       name  value  parent  content  end
//! 0   root                            1        6
//! 1   element    a            0       3        6
//! 2   attribute  k     1      1                3
//! 3   element    b            1       4        5
//! 4   text             x&y    3                5
//! 5   element    c            1       6        6
//! ```
//!
//! The first child of `a` is its `content`, 3. The next is that child's `end`, 5. The one after
//! would be 6, which is the `end` of `a`, so there are no more.

mod assembly;
mod attributes;
mod builder;
pub(crate) mod chars;
mod content;
mod copy;
mod cursor;
mod document;
mod documents;
mod dtd;
mod dtd_syntax;
mod entity;
mod error;
mod namespaces;
mod node;
mod plain;
mod prolog;
mod reader;
mod tag;
pub(crate) mod write;

pub use assembly::DocumentBuilder;
pub(crate) use copy::Copier;
pub use document::Document;
pub(crate) use document::XML_NAMESPACE;
pub use documents::Documents;
pub use error::XmlError;
pub use node::Node;
pub(crate) use node::{Kind, NodeId};
pub use reader::Reader;
