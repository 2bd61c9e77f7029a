//! A body that was converted to XML, and what the broker is told of it.

use xsieve_filter::Document;

use crate::Format;

pub struct Converted {
    pub xml: Vec<u8>,
    pub format: Format,
    /// It is `None` if the body was XML already.
    pub conversion: Option<Conversion>,
}

pub struct ConvertedDocuments {
    pub documents: Vec<Document>,
    pub warnings: Vec<String>,
}

/// What a body was before it was XML.
#[derive(Clone, Debug, Default)]
pub struct Conversion {
    pub format: &'static str,
    /// Its size once it was unpacked, which is what the size limit counts.
    pub input_bytes: usize,
    /// The names that the format gives to its root and its records.
    pub elements: &'static [&'static str],
    pub warnings: Vec<String>,
    /// Its source has seen to its pages, so a link to a further one shows nothing missing.
    pub has_all_wanted_pages: bool,
    /// In JSON, the keys whose lists were empty, and so left no element.
    pub empty_lists: Box<[String]>,
    /// For a table, its XML with one row of the columns' names, which shows the columns even if it
    /// had no row.
    pub specimen: Option<Box<str>>,
}
