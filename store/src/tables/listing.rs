//! What the queries behind a page of a list have in common.

use crate::{Statement, sql};

#[derive(Clone, Copy)]
pub struct Listing<'a> {
    /// A row must hold this text, in any letter case.
    pub search: Option<&'a str>,
    pub most_rows: usize,
}

impl Listing<'_> {
    /// Ends a query that has its `WHERE`. `searched` is the expression in which to look.
    pub(super) fn finish(self, query: Statement, searched: &str, order: &str) -> Statement {
        query
            .then_if(containing(searched, self.search))
            .then(sql!(format!("ORDER BY {order} LIMIT ?"), self.most_rows))
    }
}

/// Gives `AND expression LIKE …`, if there is anything to search for.
pub(super) fn containing(expression: &str, search: Option<&str>) -> Option<Statement> {
    let search = search.filter(|search| !search.is_empty())?;
    let escaped = escape_like(search);
    let condition = format!("AND lower({expression}) LIKE lower(?) ESCAPE '!'");
    Some(sql!(condition, format!("%{escaped}%")))
}

/// Makes a text stand for itself in a `LIKE` with `ESCAPE '!'`.
pub(super) fn escape_like(text: &str) -> String {
    without_nulls(text)
        .replace('!', "!!")
        .replace('%', "!%")
        .replace('_', "!_")
}

/// PostgreSQL refuses a text with a null character.
pub(super) fn without_nulls(text: &str) -> String {
    text.replace('\0', "")
}
