//! What is asked for of one table, and what is found.

use std::sync::Arc;

use serde_json::Value;
use xsieve_broker::Result;

use super::cursor::StreamCursor;
use crate::access::Asker;
use crate::executor::{LooseRow, MergeRule, QueryTable};
use crate::model::{QueryOptions, ReadAccess, StoredTable};
use crate::peers::Share;
use crate::schema::Definition;
use crate::service::Rgma;
use crate::sql::{Region, TableUse};

#[derive(Clone, Copy)]
pub(super) struct TableSearch<'s> {
    pub asker: &'s Asker,
    pub table: &'s str,
    /// The query reads the table through this SQL view.
    pub view: Option<&'s StoredTable>,
    pub region: &'s Region,
    pub options: &'s QueryOptions,
    /// A continuous query has a cursor from its second answer on.
    pub cursor: Option<&'s StreamCursor>,
}

/// What a name in a query stands for.
pub(super) struct ResolvedTable {
    name: String,
    view: Option<Arc<StoredTable>>,
    region: Region,
}

impl ResolvedTable {
    pub fn search<'s>(
        &'s self,
        asker: &'s Asker,
        options: &'s QueryOptions,
        cursor: Option<&'s StreamCursor>,
    ) -> TableSearch<'s> {
        TableSearch {
            asker,
            table: &self.name,
            view: self.view.as_deref(),
            region: &self.region,
            options,
            cursor,
        }
    }
}

impl Rgma {
    pub(super) async fn resolve(&self, asker: &Asker, used: &TableUse) -> Result<ResolvedTable> {
        let mut resolved = ResolvedTable {
            name: used.name.clone(),
            view: None,
            region: used.region.clone(),
        };
        let Some(named) = self.find_table(&used.name).await? else {
            return Ok(resolved);
        };

        // The query can give a hidden column's name to something else. Choosing rows by the hidden
        // column would then give its values away.
        let access = asker.access_to_table(&named)?;
        resolved.region = used.region.of_columns(|column| {
            named.definition.index_of(column).is_some() && access.condition(Some(column)).is_some()
        });
        if let Some(base) = &named.view_of {
            resolved.name = base.name.clone();
            resolved.view = Some(named);
        }
        Ok(resolved)
    }
}

#[derive(Default)]
pub(super) struct Gathered {
    /// This is `None` until some server turns out to have the table.
    pub table: Option<QueryTable>,
    pub failures: Vec<String>,
    /// These do not make the answer partial.
    pub warnings: Vec<String>,
    pub cursor: StreamCursor,
    pub missed: u64,
    pub has_more: bool,
    /// These are the predicates of the producers here that the asker may know of.
    pub predicates: Vec<Option<String>>,
}

impl Gathered {
    pub fn add_share(&mut self, peer: &str, share: Share, merge: MergeRule) {
        let table = self.table.get_or_insert_with(|| {
            QueryTable::new(share.table.clone(), merge, ReadAccess::everything())
        });
        let definition = &table.definition;
        if !have_same_columns(definition, &share.table) {
            let failure = format!("{peer} has other columns in its table {}", definition.name);
            self.failures.push(failure);
            return;
        }

        // A peer leaves out the columns that it withholds, and they become NULL.
        let indexes: Vec<Option<usize>> = share
            .columns
            .iter()
            .map(|name| definition.index_of(name))
            .collect();
        for cells in share.rows {
            let mut row = vec![Value::Null; definition.width()];
            for (&index, cell) in indexes.iter().zip(cells) {
                if let Some(index) = index {
                    row[index] = cell;
                }
            }
            table.loose.push(LooseRow::without_entry(row));
        }

        if let Some(cached) = &mut table.cached {
            cached.replaced.extend(share.replaced);
        }

        for cause in share.failures {
            self.failures.push(format!("at {peer}, {cause}"));
        }
        if let Some(cursor) = share.cursor {
            self.cursor.peers.insert(peer.into(), cursor);
        }
        self.missed += share.missed;
        self.has_more |= share.has_more;
    }
}

/// The sizes may differ, and so may types that SQLite treats alike.
fn have_same_columns(ours: &Definition, theirs: &Definition) -> bool {
    let mut pairs = ours.columns.iter().zip(&theirs.columns);
    ours.columns.len() == theirs.columns.len()
        && pairs.all(|(ours, theirs)| {
            ours.name.eq_ignore_ascii_case(&theirs.name)
                && ours.kind.affinity() == theirs.kind.affinity()
                && ours.primary_key == theirs.primary_key
        })
}
