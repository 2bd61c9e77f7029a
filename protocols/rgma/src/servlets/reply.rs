//! Writing gLite's reply XML. Attributes other than `c`, `r`, `m` and `o` are xsieve's own, and
//! gLite's clients ignore them.

use serde_json::Value;
use xsieve_broker::{Error, ErrorKind};
use xsieve_formats::Markup;

use crate::model::ServletConsumer;
use crate::schema::text_of;

pub(super) type ServletReply<T = Tuples> = Result<T, ServletFault>;

/// Every successful call is answered with a set of rows.
#[derive(Default)]
pub(super) struct Tuples {
    pub names: Option<Vec<String>>,
    pub rows: Vec<Vec<Value>>,
    pub warnings: Vec<String>,
    /// No more rows will ever come.
    pub is_end: bool,
    pub is_partial: bool,
    pub cursor: Option<String>,
}

impl Tuples {
    pub fn value(value: impl Into<Value>) -> Self {
        Self {
            rows: vec![vec![value.into()]],
            is_end: true,
            ..Self::default()
        }
    }

    pub fn ok() -> Self {
        Self::value("OK")
    }

    pub fn table(names: &[&str], rows: Vec<Vec<Value>>) -> Self {
        Self {
            names: Some(names.iter().map(|&name| name.into()).collect()),
            rows,
            is_end: true,
            ..Self::default()
        }
    }

    pub fn named(name: &str, value: impl Into<Value>) -> Self {
        Self::table(&[name], vec![vec![value.into()]])
    }

    /// Takes rows and all the warnings out of a consumer.
    pub fn popped(consumer: &mut ServletConsumer, most: usize) -> Self {
        Self {
            names: Some(consumer.columns.clone()),
            rows: consumer.pop(most),
            warnings: std::mem::take(&mut consumer.warnings),
            is_partial: consumer.is_partial,
            ..Self::default()
        }
    }

    pub fn with_warnings(self, warnings: Vec<String>) -> Self {
        Self { warnings, ..self }
    }

    pub fn to_xml(&self) -> String {
        let mut xml = Markup::default();
        xml.open("r");
        self.write_attributes(&mut xml);
        for cell in self.rows.iter().flatten() {
            match text_of(cell) {
                Some(text) => xml.leaf("v", &text),
                None => xml.open("n").close(),
            };
        }
        if self.is_end {
            xml.open("e").close();
        }
        xml.finish()
    }

    fn write_attributes(&self, xml: &mut Markup) {
        // A count of columns or rows that is left out is 1.
        let width = match self.rows.first() {
            Some(row) => row.len(),
            None => self.names.as_ref().map_or(0, Vec::len),
        };
        if width != 1 {
            xml.attribute("c", &width.to_string());
        }
        if self.rows.len() != 1 {
            xml.attribute("r", &self.rows.len().to_string());
        }

        let warning = self.warnings.join("; ");
        if !warning.is_empty() {
            xml.attribute("m", &warning);
        }
        if let Some(names) = &self.names {
            // A name such as max(a, b) must not count as two.
            let names: Vec<String> = names.iter().map(|name| name.replace(',', ";")).collect();
            xml.attribute("names", &names.join(","));
        }
        if self.is_partial {
            xml.attribute("partial", "true");
        }
        xml.optional("cursor", self.cursor.as_deref());
    }
}

pub(super) enum ServletFault {
    /// On this, a client makes its producer or consumer again, and tries once more.
    UnknownResource,
    Failed(Error),
}

impl From<Error> for ServletFault {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

const PERMANENT: &str = "p";
const TEMPORARY: &str = "t";

impl ServletFault {
    /// `name` is what the report of 2002 calls this operation's error. gLite's have no name.
    pub fn into_xml(self, name: Option<&str>) -> String {
        match self {
            Self::UnknownResource if name.is_none() => "<u/>".into(),
            Self::UnknownResource => fault_xml(PERMANENT, "there is no such connection", name),
            Self::Failed(error) => match error.kind() {
                ErrorKind::Internal => {
                    tracing::error!("{error}");
                    fault_xml(TEMPORARY, "the broker failed; its log has the cause", name)
                }
                ErrorKind::Store
                | ErrorKind::Outdated
                | ErrorKind::Unavailable
                | ErrorKind::Throttled => fault_xml(TEMPORARY, &error.to_string(), name),
                _ => fault_xml(PERMANENT, &error.to_string(), name),
            },
        }
    }
}

fn fault_xml(element: &str, message: &str, name: Option<&str>) -> String {
    let mut xml = Markup::default();
    xml.open(element);
    xml.attribute("m", message);
    // This counts the operations that succeeded. A batch is stored whole or not at all.
    xml.attribute("o", "0");
    xml.optional("name", name);
    xml.finish()
}

/// Writes an error as R-GMA's clients expect it, for a call that did not get as far as a servlet.
pub fn refusal(error: Error) -> String {
    ServletFault::Failed(error).into_xml(None)
}
