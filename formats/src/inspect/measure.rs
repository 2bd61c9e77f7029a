//! Sizes and durations, which an expression compares through a function.

use serde::{Deserialize, Serialize};
use xsieve_filter::{Document, Node, XPath};

use super::literal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Seconds,
    Bytes,
}

impl Measure {
    /// Seconds come first, as `5m` is more likely minutes than mebibytes.
    pub(super) const ALL: [Self; 2] = [Self::Seconds, Self::Bytes];

    /// Writes the call that reads an expression's value.
    pub fn call(self, argument: &str) -> String {
        match self {
            Self::Seconds => format!("seconds({argument})"),
            Self::Bytes => format!("bytes({argument})"),
        }
    }

    /// Reads a text exactly as a subscription would.
    pub fn read(self, text: &str) -> Option<f64> {
        let call = XPath::new(&self.call(&literal(text))).ok()?;
        let anywhere = Document::parse("<a/>").ok()?;
        let amount = call.on(&anywhere).number(Node::ROOT).ok()?;
        (!amount.is_nan()).then_some(amount)
    }
}
