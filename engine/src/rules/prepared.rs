//! A document as subscriptions see it, with the view's fields.

use xsieve_filter::{Document, Node};

use super::context::SplitDocument;
use crate::Result;
use crate::catalog::View;

/// The fields go into a copy, as the publication may have to be evaluated again under another
/// version of the view.
pub(super) struct PreparedDocument<'d> {
    published: &'d mut Document,
    with_fields: Option<Box<Document>>,
    pub records: Vec<Node>,
}

impl<'d> PreparedDocument<'d> {
    pub fn new(view: &View, published: &'d mut Document, records: Vec<Node>) -> Result<Self> {
        let (with_fields, records) = match view.with_fields(published, &records)? {
            Some((copy, copied_records)) => (Some(Box::new(copy)), copied_records),
            None => (None, records),
        };
        Ok(Self {
            published,
            with_fields,
            records,
        })
    }

    pub fn doc(&self) -> &Document {
        self.with_fields.as_deref().unwrap_or(self.published)
    }

    pub fn doc_mut(&mut self) -> &mut Document {
        self.with_fields.as_deref_mut().unwrap_or(self.published)
    }

    pub fn split(&self) -> SplitDocument<'_> {
        SplitDocument::new(self.doc(), &self.records)
    }
}
