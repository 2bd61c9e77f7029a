//! gLite's reply XML, written and read. Attributes other than `c`, `r`, `m` and `o` are ours; its
//! clients ignore them.

use serde_json::Value;
use xsieve_broker::Error;
use xsieve_filter::{Document, Node};
use xsieve_formats::Markup;

use crate::schema::text_of;
use xsieve_broker::ErrorKind;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Tuples {
    pub names: Option<Vec<String>>,
    pub rows: Vec<Vec<Value>>,
    pub warning: Option<String>,
    /// No more will ever come.
    pub is_end: bool,
    pub is_partial: bool,
    pub cursor: Option<String>,
}

pub(crate) enum ServletFault {
    /// The client makes the resource again, and tries once more.
    UnknownResource,
    Failed(Error),
}

impl From<Error> for ServletFault {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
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

    pub fn table(names: &[&str], rows: impl IntoIterator<Item = Vec<Value>>) -> Self {
        let names = Some(names.iter().map(|&name| name.into()).collect());
        Self {
            names,
            rows: rows.into_iter().collect(),
            is_end: true,
            ..Self::default()
        }
    }

    pub fn named(name: &str, value: impl Into<Value>) -> Self {
        Self::table(&[name], [vec![value.into()]])
    }

    pub fn warned(self, warnings: &[String]) -> Self {
        Self {
            warning: Some(warnings.join("; ")).filter(|text| !text.is_empty()),
            ..self
        }
    }

    pub fn write(&self) -> String {
        let mut xml = Markup::default();
        xml.open("r");
        let width = self
            .rows
            .first()
            .map(Vec::len)
            .or(self.names.as_ref().map(Vec::len))
            .unwrap_or(0);
        for (name, count) in [("c", width), ("r", self.rows.len())]
            .into_iter()
            .filter(|own| own.1 != 1)
        {
            xml.attribute(name, &count.to_string());
        }
        // A name such as max(a, b) must not count as two.
        let names = self.names.as_ref().map(|names| {
            names
                .iter()
                .map(|name| name.replace(',', ";"))
                .collect::<Vec<_>>()
                .join(",")
        });
        let partial = self.is_partial.then(|| "true".into());
        for (name, value) in [
            ("m", &self.warning),
            ("names", &names),
            ("partial", &partial),
            ("cursor", &self.cursor),
        ] {
            xml.optional(name, value.as_deref());
        }
        for cell in self.rows.iter().flatten() {
            match text_of(cell) {
                Some(text) => xml.open("v").text(&text).close(),
                None => xml.open("n").close(),
            };
        }
        if self.is_end {
            xml.open("e");
        }
        xml.finish()
    }

    /// `None` for an unknown resource.
    pub fn read(body: &[u8]) -> Result<Option<Self>, String> {
        let doc =
            Document::parse(body).map_err(|error| format!("its reply is not R-GMA's: {error}"))?;
        let attribute = |node: Node, name: &str| {
            doc.attributes_of(node)
                .find(|&own| doc.local_name(own) == name)
                .map(|own| doc.string_value(own).into_owned())
        };
        let root = doc.root_element();
        let sets: Vec<Node> = match doc.local_name(root) {
            "r" => vec![root],
            "s" => doc.elements_in(root).collect(),
            "u" => return Ok(None),
            "p" | "t" => {
                return Err(attribute(root, "m").unwrap_or("it failed, without saying why".into()));
            }
            other => return Err(format!("its reply is <{other}>, which is not R-GMA's")),
        };
        let mut tuples = Self::default();
        for set in sets {
            let count = |name| {
                attribute(set, name)
                    .map_or(Ok(1), |text| text.parse::<usize>())
                    .map_err(|_| "a count is no number")
            };
            let cells = doc
                .elements_in(set)
                .filter_map(|cell| match doc.local_name(cell) {
                    "v" => Some(Value::from(doc.string_value(cell))),
                    "n" => Some(Value::Null),
                    _ => None,
                });
            let (cells, width): (Vec<Value>, _) = (cells.collect(), count("c")?);
            if Some(cells.len()) != width.checked_mul(count("r")?) {
                return Err("its reply does not have the cells that it announces".into());
            }
            tuples
                .rows
                .extend(cells.chunks(width.max(1)).map(<[Value]>::to_vec));
            tuples.names =
                attribute(set, "names").map(|names| names.split(',').map(String::from).collect());
            tuples.warning = attribute(set, "m")
                .filter(|text| !text.is_empty())
                .or(tuples.warning);
            tuples.is_end |= doc.elements_in(set).any(|cell| doc.local_name(cell) == "e");
            (tuples.is_partial, tuples.cursor) = (
                attribute(set, "partial").is_some(),
                attribute(set, "cursor"),
            );
        }
        Ok(Some(tuples))
    }
}

impl ServletFault {
    /// `name` is what the 2002 report calls this operation's error.
    pub fn write(self, name: Option<&str>) -> String {
        let mut xml = Markup::default();
        let (element, message) = match self {
            Self::UnknownResource if name.is_none() => return "<u/>".into(),
            Self::UnknownResource => ("p", "there is no such connection".into()),
            Self::Failed(cause) if cause.is(ErrorKind::Internal) => {
                tracing::error!("{cause}");
                ("t", "the broker failed; its log has the cause".into())
            }
            Self::Failed(error)
                if matches!(
                    error.kind(),
                    ErrorKind::Store
                        | ErrorKind::Outdated
                        | ErrorKind::Unavailable
                        | ErrorKind::Throttled
                ) =>
            {
                ("t", error.to_string())
            }
            Self::Failed(error) => ("p", error.to_string()),
        };
        // A batch is stored whole or not at all, so no operation of it has succeeded.
        xml.open(element)
            .attribute("m", &message)
            .attribute("o", "0")
            .optional("name", name);
        xml.finish()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_orders_of_the_end_mark_and_several_sets_are_read() {
        let read = |xml: &str| Tuples::read(xml.as_bytes());
        for xml in [
            r#"<r c="2" r="2"><e/><v>a</v><n/><v/><v>b</v></r>"#,
            r#"<s><r c="2"><v>a</v><n/></r><r c="2"><v/><v>b</v><e/></r></s>"#,
        ] {
            let tuples = read(xml).unwrap().unwrap();
            assert_eq!(
                (json!(tuples.rows), tuples.is_end),
                (json!([["a", null], ["", "b"]]), true)
            );
        }
        assert_eq!(read(r#"<r c="0" r="0"></r>"#), Ok(Some(Tuples::default())));
        assert_eq!(
            (read("<u/>"), read(r#"<t m="busy" o="0"/>"#)),
            (Ok(None), Err("busy".into()))
        );
        assert!(read(r#"<r c="2"><v>a</v></r>"#).is_err());
    }
}
