//! What a sample of data shows: where its records are, what names them, and what fields they have.

mod fields;
mod records;

pub use fields::{Field, FieldType, Group, groups, values};
pub use records::{Proposal, propose};

/// Any text as an XPath literal.
pub fn literal(text: &str) -> String {
    match (text.contains('\''), text.contains('"')) {
        (false, _) => format!("'{text}'"),
        (_, false) => format!("\"{text}\""),
        _ => format!("concat('{}')", text.replace('\'', "', \"'\", '")),
    }
}
