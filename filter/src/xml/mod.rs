//! Reading XML into a flat array of nodes, and writing parts of it back.

mod builder;
pub(crate) mod chars;
mod content;
mod cursor;
mod document;
mod dtd;
mod error;
mod prolog;
mod reader;
mod tag;
pub(crate) mod write;

pub use document::{Document, Node};
pub(crate) use document::{Kind, ROOT};
pub use error::XmlError;
pub use reader::{Documents, Reader};
