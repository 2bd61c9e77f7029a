//! Judging one document of a snapshot: records, emptiness, a failure, or some other data.

use xsieve_filter::{Document, Node, OverBudget, XPath};

use super::signs;
use crate::Conversion;
use crate::catalog::View;
use crate::rules::read_stored;

/// The root element that a source with `may_be_empty` publishes for no bytes.
const NO_BYTES: &str = "empty";

/// What one document of a snapshot turns out to be.
pub(super) enum Finding {
    Records,
    /// It is the view's kind of data, or may be, and has no record.
    Empty,
    /// It says that something went wrong. It is refused even beside documents that have records.
    Failure(String),
    /// It is some other data, which does no harm beside documents that have records.
    Foreign(String),
}

pub(super) struct Judge<'a> {
    pub view: &'a View,
    pub split: &'a XPath,
    pub conversion: Option<&'a Conversion>,
    /// The root element under which the scope last had records.
    pub usual_root: Option<&'a str>,
}

impl Judge<'_> {
    pub fn examine(&self, doc: &Document) -> Result<Finding, OverBudget> {
        let records = self.split.on(doc).select(Node::ROOT)?;
        if self.any_has_key(doc, &records)? {
            return Ok(Finding::Records);
        }

        let root = root_name(doc);
        if root == NO_BYTES && is_blank(doc) {
            return Ok(Finding::Empty);
        }
        if root.eq_ignore_ascii_case("html") {
            let cause = "it is a web page with no record in it, perhaps an error page";
            return Ok(Finding::Failure(cause.into()));
        }
        if root == "table"
            && let Some(specimen) = self.specimen()
        {
            return self.examine_table(&specimen);
        }
        if self.split_allows_root(doc) && self.has_list(doc)? {
            return Ok(Finding::Empty);
        }
        Ok(self.examine_without_list(doc, &records))
    }

    /// Judges a document that has no list of records. `keyless` is what the split selects in it.
    fn examine_without_list(&self, doc: &Document, keyless: &[Node]) -> Finding {
        if let Some(error) = signs::error_in(doc) {
            let subject = self.subject();
            return Finding::Failure(format!(
                "{subject} has no record, and reports an error: {error}"
            ));
        }
        if !self.split_allows_root(doc) || self.has_unusual_root(doc) {
            return self.wrong_root(doc);
        }
        if self.conversion.is_some()
            && let Some(message) = signs::message_in(doc)
        {
            let subject = self.subject();
            return Finding::Foreign(format!(
                "{subject} has no record, only a message: {message}"
            ));
        }

        // A scope that never had a key is spared, as its view may rely on records that share the
        // empty one.
        let had_keys = self.usual_root.is_some();
        if had_keys && keyless.iter().any(|&record| !signs::is_blank(doc, record)) {
            return Finding::Foreign(format!("no record has the view's key, {}", self.key()));
        }
        Finding::Empty
    }

    fn split_allows_root(&self, doc: &Document) -> bool {
        let names = self.split.root_names();
        names.is_none_or(|names| names.contains(&root_name(doc)))
    }

    /// A table without rows is judged by a specimen, which is a row made up from its header.
    fn examine_table(&self, specimen: &Document) -> Result<Finding, OverBudget> {
        let candidates = self
            .split
            .without_predicates()
            .on(specimen)
            .select(Node::ROOT)?;
        if candidates.is_empty() {
            return Ok(self.wrong_root(specimen));
        }
        if self.any_has_key(specimen, &candidates)? {
            return Ok(Finding::Empty);
        }
        let rows = specimen.elements_in(specimen.root_element());
        let columns: Vec<Node> = rows.flat_map(|row| specimen.elements_in(row)).collect();
        let header = signs::quote(specimen, &columns);
        Ok(Finding::Foreign(format!(
            "the table has no column for the view's key, {}; its header is: {header}",
            self.key()
        )))
    }

    fn specimen(&self) -> Option<Document> {
        let xml = self.conversion?.specimen.as_ref()?;
        read_stored(xml.as_bytes()).ok()?.pop()
    }

    fn any_has_key(&self, doc: &Document, records: &[Node]) -> Result<bool, OverBudget> {
        let Some(key) = &self.view.key else {
            return Ok(!records.is_empty());
        };
        let mut key = key.on(doc);
        for &record in records {
            if !key.lacks_input(record)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the list of records is there: empty, or with only such items as the split's
    /// predicates leave out.
    fn has_list(&self, doc: &Document) -> Result<bool, OverBudget> {
        if let Some(conversion) = self.conversion
            && conversion
                .empty_lists
                .iter()
                .any(|name| self.split_mentions(name))
        {
            return Ok(true);
        }
        let candidates = self.split.without_predicates().on(doc).select(Node::ROOT)?;
        self.any_has_key(doc, &candidates)
    }

    fn split_mentions(&self, name: &str) -> bool {
        mentions(self.view.spec().split.as_deref(), name)
    }

    /// A split such as `//HOST` names no root element, so the scope's earlier data must tell, or
    /// else the format.
    fn has_unusual_root(&self, doc: &Document) -> bool {
        // A `refuse` that names the root element has judged it already, and may allow several.
        if self.split.root_names().is_some()
            || mentions(self.view.spec().refuse.as_deref(), root_name(doc))
        {
            return false;
        }
        if let Some(usual) = self.usual_root {
            return usual != root_name(doc);
        }
        let Some(conversion) = self.conversion else {
            return false;
        };
        let fits_format = conversion
            .elements
            .iter()
            .any(|name| self.split_mentions(name));
        self.view.spec().split.is_some() && !fits_format && !is_blank(doc)
    }

    fn wrong_root(&self, doc: &Document) -> Finding {
        let subject = self.subject();
        let root = root_name(doc);
        Finding::Foreign(format!(
            "{subject} is not this view's: the split {} finds no record in <{root}>",
            self.split
        ))
    }

    /// What a message calls the data.
    fn subject(&self) -> String {
        match self.conversion {
            Some(conversion) => format!("the data, which reads as {},", conversion.format),
            None => "the data".into(),
        }
    }

    fn key(&self) -> &str {
        self.view.spec().key.as_deref().unwrap_or_default()
    }
}

pub(super) fn root_name(doc: &Document) -> &str {
    doc.local_name(doc.root_element())
}

fn is_blank(doc: &Document) -> bool {
    signs::is_blank(doc, doc.root_element())
}

/// Whether an expression has the name as a word, or as a literal.
fn mentions(expression: Option<&str>, name: &str) -> bool {
    let expression = expression.unwrap_or_default();
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let mut literals = expression.split(['\'', '"']);
    let mut words = expression.split(|c| !is_in_name(c));
    literals.any(|literal| literal == name) || words.any(|word| word == name)
}
