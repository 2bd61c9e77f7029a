//! A table as one query sees it: which rows it is made of, and what the reader may see of them.

use xsieve_broker::Time;

use crate::model::{EntryId, QueryType, ReadAccess, TableVersion};
use crate::schema::{Definition, RgmaRow};

/// Which rows compete with each other, so that only one of them is kept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MergeRule {
    /// The rows that have one primary key compete.
    Latest,
    /// A row competes with its archived copies.
    History,
    KeepAll,
}

impl MergeRule {
    pub fn of(query: QueryType) -> Self {
        match query {
            QueryType::Latest | QueryType::Static => Self::Latest,
            QueryType::History => Self::History,
            QueryType::Continuous => Self::KeepAll,
        }
    }
}

/// What a query takes from the cache.
pub(crate) struct CachedRows {
    pub table: TableVersion,
    pub entries: Vec<EntryId>,
    /// Each of these entries gives only the row with that number.
    pub single_rows: Vec<(EntryId, i64)>,
    /// Each of these entries has replaced its rows up to that number, and so their copies too.
    pub replaced: Vec<(EntryId, i64)>,
    /// One of the entries is an archiver's.
    pub has_copies: bool,
    /// This reader must not get the rows of these entries through an archiver.
    pub withheld: Vec<EntryId>,
    pub now: Time,
}

/// A row that comes from a peer, an on-demand producer or a stream, and not from the cache.
#[derive(Clone)]
pub(crate) struct LooseRow {
    pub cells: RgmaRow,
    pub entry: EntryId,
}

impl LooseRow {
    pub fn without_entry(cells: RgmaRow) -> Self {
        Self {
            cells,
            entry: EntryId::NONE,
        }
    }
}

pub(crate) struct QueryTable {
    pub definition: Definition,
    /// The query knows the table by the name and columns of this SQL view.
    pub view: Option<Definition>,
    pub merge: MergeRule,
    pub cached: Option<CachedRows>,
    pub loose: Vec<LooseRow>,
    pub since: Option<Time>,
    /// The table's own rules leave this to the reader.
    pub access: ReadAccess,
    /// The producers of these entries narrow it further, for their rows.
    pub narrowed: Vec<(EntryId, ReadAccess)>,
    /// The cache has rows of producers that this reader must not learn of.
    pub has_hidden_producers: bool,
}

impl QueryTable {
    pub fn new(definition: Definition, merge: MergeRule, access: ReadAccess) -> Self {
        Self {
            definition,
            view: None,
            merge,
            cached: None,
            loose: Vec::new(),
            since: None,
            access,
            narrowed: Vec::new(),
            has_hidden_producers: false,
        }
    }

    pub fn as_queried(&self) -> &Definition {
        self.view.as_ref().unwrap_or(&self.definition)
    }

    /// Gives a table with the same columns and access, and with only these rows.
    pub fn with_rows(&self, rows: &[LooseRow]) -> Self {
        let mut table = Self::new(
            self.definition.clone(),
            MergeRule::KeepAll,
            self.access.clone(),
        );
        table.view = self.view.clone();
        table.loose = rows.to_vec();
        table.narrowed = self.narrowed.clone();
        table
    }
}
