//! Reading the reply of another server's servlet.

use serde_json::Value;
use xsieve_broker::{Error, Result};
use xsieve_filter::{Document, Node};

#[derive(Debug, PartialEq)]
pub(super) enum RemoteReply {
    Rows(RemoteRows),
    /// The server does not know the consumer, or has forgotten it.
    UnknownResource,
    /// The same call would be refused again.
    Refused(String),
    /// The same call may succeed later.
    Failed(String),
}

/// Only an xsieve gives `names`, `is_partial` and `cursor`.
#[derive(Debug, Default, PartialEq)]
pub(super) struct RemoteRows {
    pub names: Option<Vec<String>>,
    pub rows: Vec<Vec<Value>>,
    pub warning: Option<String>,
    /// No more rows will ever come.
    pub is_end: bool,
    pub is_partial: bool,
    pub cursor: Option<String>,
}

pub(super) fn read_reply(body: &[u8]) -> Result<RemoteReply> {
    let document =
        Document::parse(body).map_err(|error| Error::failed("its reply is not R-GMA's", error))?;
    let root = document.root_element();
    let message =
        || attribute(&document, root, "m").unwrap_or("it failed, without saying why".into());

    let sets: Vec<Node> = match document.local_name(root) {
        "r" => vec![root],
        "s" => document.elements_in(root).collect(),
        "u" => return Ok(RemoteReply::UnknownResource),
        "p" => return Ok(RemoteReply::Refused(message())),
        "t" => return Ok(RemoteReply::Failed(message())),
        other => {
            return Err(Error::unavailable(format!(
                "its reply is <{other}>, which is not R-GMA's"
            )));
        }
    };

    let mut rows = RemoteRows::default();
    for set in sets {
        rows.add_set(&document, set)?;
    }
    Ok(RemoteReply::Rows(rows))
}

impl RemoteRows {
    fn add_set(&mut self, document: &Document, set: Node) -> Result {
        let mut cells = Vec::new();
        for element in document.elements_in(set) {
            match document.local_name(element) {
                "v" => cells.push(Value::from(document.string_value(element))),
                "n" => cells.push(Value::Null),
                "e" => self.is_end = true,
                _ => {}
            }
        }

        let width = count(document, set, "c")?;
        let height = count(document, set, "r")?;
        if width.checked_mul(height) != Some(cells.len()) {
            return Err(Error::unavailable(
                "its reply does not have the cells that it announces",
            ));
        }
        for row in cells.chunks(width.max(1)) {
            self.rows.push(row.to_vec());
        }

        if let Some(warning) = attribute(document, set, "m")
            && !warning.is_empty()
        {
            self.warning = Some(warning);
        }
        let names = attribute(document, set, "names");
        self.names = names.map(|names| names.split(',').map(String::from).collect());
        self.is_partial = attribute(document, set, "partial").is_some();
        self.cursor = attribute(document, set, "cursor");
        Ok(())
    }

    /// Adds the rows of a later pop. The first warning is the one that is kept.
    pub fn followed_by(mut self, later: Self) -> Self {
        self.rows.extend(later.rows);
        Self {
            rows: self.rows,
            warning: self.warning.or(later.warning),
            ..later
        }
    }
}

fn attribute(document: &Document, element: Node, name: &str) -> Option<String> {
    let node = document
        .attributes_of(element)
        .find(|&node| document.local_name(node) == name)?;
    Some(document.string_value(node).into_owned())
}

/// A count that is left out is 1.
fn count(document: &Document, set: Node, name: &str) -> Result<usize> {
    match attribute(document, set, name) {
        Some(text) => text
            .parse::<usize>()
            .map_err(|error| Error::unavailable("a count is no number").with_source(error)),
        None => Ok(1),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(xml: &str) -> Result<RemoteReply> {
        read_reply(xml.as_bytes())
    }

    #[test]
    fn both_orders_of_the_end_mark_and_several_sets_are_read() {
        for xml in [
            r#"<r c="2" r="2"><e/><v>a</v><n/><v/><v>b</v></r>"#,
            r#"<s><r c="2"><v>a</v><n/></r><r c="2"><v/><v>b</v><e/></r></s>"#,
        ] {
            let Ok(RemoteReply::Rows(reply)) = read(xml) else {
                panic!("{xml} gave no rows");
            };
            assert_eq!(json!(reply.rows), json!([["a", null], ["", "b"]]));
            assert!(reply.is_end);
        }
    }

    #[test]
    fn a_set_must_have_the_cells_that_it_announces() {
        let empty = RemoteReply::Rows(RemoteRows::default());
        assert_eq!(read(r#"<r c="0" r="0"></r>"#).unwrap(), empty);
        assert!(read(r#"<r c="2"><v>a</v></r>"#).is_err());
    }

    #[test]
    fn a_fault_is_told_by_its_element() {
        assert_eq!(read("<u/>").unwrap(), RemoteReply::UnknownResource);
        assert_eq!(
            read(r#"<t m="busy" o="0"/>"#).unwrap(),
            RemoteReply::Failed("busy".into())
        );
        assert_eq!(
            read(r#"<p m="no" o="0"/>"#).unwrap(),
            RemoteReply::Refused("no".into())
        );
    }
}
