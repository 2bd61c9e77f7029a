//! Telling failure from emptiness. Taken for a snapshot without records, an error reply would end
//! every alert.
//!
//! A view's `refuse` has the first word. After that, a snapshot is refused if it has no record and
//! shows that it is not this view's data. Whatever merely has no record is accepted.

mod signs;

use xsieve_filter::{Document, Node, OverBudget, XPath};

use super::{Scope, ScopeUpdate, read_stored};
use crate::catalog::View;
use crate::{Conversion, Error, Mode, Result};

/// What a source with `may_be_empty` publishes for no bytes.
const NO_BYTES: &str = "empty";

/// What one document of a snapshot turns out to be.
enum Finding {
    Records,
    /// It is the view's kind of data, or may be, and has no record.
    Empty,
    /// It says that something went wrong. It is refused even beside documents that have records.
    Failure(String),
    /// It is some other data, which does no harm beside documents that have records.
    Foreign(String),
}

struct Judge<'a> {
    view: &'a View,
    split: &'a XPath,
    conversion: Option<&'a Conversion>,
    /// The root element under which the scope last had records.
    usual_root: Option<&'a str>,
}

impl ScopeUpdate<'_> {
    /// Fails with the cause if the documents must not be taken for the view's data.
    pub fn admit(
        &self,
        scope: &mut Scope,
        docs: &mut [Document],
        conversion: Option<&Conversion>,
    ) -> Result {
        for doc in docs.iter_mut() {
            doc.set_time(self.now.seconds());
            check_refuse(self.view, doc)?;
        }
        check_fit(self.view, docs, conversion, &mut scope.facts.usual_root)
    }
}

/// Keeps `usual_root` up to date.
fn check_fit(
    view: &View,
    docs: &[Document],
    conversion: Option<&Conversion>,
    usual_root: &mut Option<String>,
) -> Result {
    let Some(split) = view
        .split
        .as_ref()
        .filter(|_| view.spec().mode == Mode::Snapshot)
    else {
        return Ok(());
    };
    let judge = Judge {
        view,
        split,
        conversion,
        usual_root: usual_root.as_deref(),
    };
    let mut root_with_records = None;
    let mut objection = None;
    for doc in docs {
        match judge.examine(doc).map_err(over_budget)? {
            Finding::Records => root_with_records = Some(root_name(doc)),
            Finding::Empty => {}
            Finding::Failure(cause) => return Err(Error::invalid(cause)),
            Finding::Foreign(cause) => objection = objection.or(Some(cause)),
        }
    }
    match (root_with_records, objection) {
        (Some(root), _) => *usual_root = Some(root.into()),
        (None, Some(cause)) => return Err(Error::invalid(cause)),
        (None, None) => {}
    }
    Ok(())
}

fn check_refuse(view: &View, doc: &Document) -> Result {
    let Some(refuse) = &view.refuse else {
        return Ok(());
    };
    let mut evaluation = refuse.on(doc);
    if !evaluation.boolean(Node::ROOT).map_err(over_budget)? {
        return Ok(());
    }
    let text = if refuse.selects_nodes() {
        signs::quote(doc, &evaluation.select(Node::ROOT).map_err(over_budget)?)
    } else {
        signs::shorten(&evaluation.string(Node::ROOT).map_err(over_budget)?)
    };
    Err(Error::invalid(match text.as_str() {
        "" | "true" => format!("the view refuses data of which this is true: {refuse}"),
        _ => format!("the view refuses this data: {text}"),
    }))
}

fn over_budget(_: OverBudget) -> Error {
    Error::invalid("the view's split, key or refuse exceeds its step budget on this data")
}

fn root_name(doc: &Document) -> &str {
    doc.local_name(doc.root_element())
}

fn mentions(expression: Option<&str>, name: &str) -> bool {
    let expression = expression.unwrap_or_default();
    let is_quoted = expression.split(['\'', '"']).any(|piece| piece == name);
    is_quoted
        || expression
            .split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))
            .any(|word| word == name)
}

impl Judge<'_> {
    fn examine(&self, doc: &Document) -> Result<Finding, OverBudget> {
        let records = self.split.on(doc).select(Node::ROOT)?;
        if self.any_has_key(doc, &records)? {
            return Ok(Finding::Records);
        }
        if root_name(doc) == NO_BYTES && signs::is_blank(doc, doc.root_element()) {
            return Ok(Finding::Empty);
        }
        if root_name(doc).eq_ignore_ascii_case("html") {
            return Ok(Finding::Failure(
                "it is a web page with no record in it, perhaps an error page".into(),
            ));
        }
        if let Some(specimen) = self.specimen().filter(|_| root_name(doc) == "table") {
            return self.examine_table(&specimen);
        }
        let fits_root = self
            .split
            .root_names()
            .is_none_or(|names| names.contains(&root_name(doc)));
        if fits_root && self.has_list(doc)? {
            return Ok(Finding::Empty);
        }
        if let Some(error) = signs::error_in(doc) {
            return Ok(Finding::Failure(format!(
                "{} has no record, and reports an error: {error}",
                self.subject()
            )));
        }
        if !fits_root || self.has_unusual_root(doc) {
            return Ok(self.wrong_root(doc));
        }
        if let Some(message) = signs::message_in(doc).filter(|_| self.conversion.is_some()) {
            return Ok(Finding::Foreign(format!(
                "{} has no record, only a message: {message}",
                self.subject()
            )));
        }
        // A scope that never had a key is spared, as its view may rely on records that share the
        // empty one.
        if self.usual_root.is_some() && records.iter().any(|&record| !signs::is_blank(doc, record))
        {
            return Ok(Finding::Foreign(format!(
                "no record has the view's key, {}",
                self.key()
            )));
        }
        Ok(Finding::Empty)
    }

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
        let mut empty_lists = self
            .conversion
            .iter()
            .flat_map(|conversion| &conversion.empty_lists);
        if empty_lists.any(|name| self.split_mentions(name)) {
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
        match (self.usual_root, self.conversion) {
            (Some(usual), _) => usual != root_name(doc),
            (None, Some(conversion)) => {
                let is_expected = conversion
                    .elements
                    .iter()
                    .any(|name| self.split_mentions(name));
                self.view.spec().split.is_some()
                    && !is_expected
                    && !signs::is_blank(doc, doc.root_element())
            }
            (None, None) => false,
        }
    }

    fn wrong_root(&self, doc: &Document) -> Finding {
        let (subject, root) = (self.subject(), root_name(doc));
        Finding::Foreign(format!(
            "{subject} is not this view's: the split {} finds no record in <{root}>",
            self.split
        ))
    }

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
