//! How many items the pages ask for.

use xsieve_broker::Paging;

pub(super) const PAGE_ROWS: usize = 50;
const MAX_CHOICES: usize = 1000;

/// One page of a list, at the visitor's cursor and with their search.
pub(super) fn paged(paging: Paging) -> Paging {
    Paging {
        limit: Some(PAGE_ROWS),
        ..paging
    }
}

/// A list that has no pager, such as the choices of a form.
pub(super) fn unpaged() -> Paging {
    Paging::first(MAX_CHOICES)
}
