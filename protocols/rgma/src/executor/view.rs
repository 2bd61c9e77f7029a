//! The SQL view that stands for a table in one query.
//!
//! The view has a row only if no rival outranks it, and only if the reader may see it. Suppose the
//! cache has host `a` at 12:00, and a peer sends `a` at 12:05. A latest query's view is then, in
//! outline:
//!
//! ```sql
//! SELECT Host, Level FROM (
//!     SELECT * FROM latest t WHERE NOT EXISTS (a newer r of t's key, in latest or in loose)
//!     UNION ALL
//!     SELECT * FROM loose t WHERE NOT EXISTS (a newer r of t's key, in latest or in loose)
//! ) WHERE the reader's conditions
//! ```
//!
//! Only the peer's row is left. Throughout, `t` is the row that is tested and `r` is its rival.

use rusqlite::Connection;

use super::cache::TableCache;
use super::query_table::{CachedRows, MergeRule, QueryTable};
use super::sqlite::{and_same_key, latest_key, load_temporary_table};
use crate::model::EntryId;
use crate::schema::timestamp;
use crate::sql::{SelectQuery, literal, quoted};

const TESTED: &str = "t";
const RIVAL: &str = "r";

/// Makes the view, and returns its name and those of the tables beneath it.
pub(super) fn create_view(
    table: &QueryTable,
    select: &SelectQuery,
    connection: &Connection,
    cache: &TableCache,
) -> rusqlite::Result<Vec<String>> {
    let mut sources = Vec::new();
    if let Some(cached) = &table.cached {
        sources.push(cached_source(table, cached, cache));
    }
    if sources.is_empty() || !table.loose.is_empty() {
        let name = cache.loose_name(&table.as_queried().name);
        load_loose_rows(table, &name, connection)?;
        sources.push(RowSource {
            name,
            order: sources.len(),
            cached: None,
            has_rivals_within: true,
        });
    }

    connection.execute_batch(&view_statement(table, select, &sources))?;

    let mut names: Vec<String> = sources.into_iter().map(|source| source.name).collect();
    names.push(table.as_queried().name.clone());
    Ok(names)
}

/// An SQLite table that holds some of the view's rows.
struct RowSource<'q> {
    name: String,
    /// Of two equal rows, the one from the earlier source wins.
    order: usize,
    /// A table of the cache holds other rows too, and this says which are wanted.
    cached: Option<&'q CachedRows>,
    has_rivals_within: bool,
}

fn cached_source<'q>(
    table: &QueryTable,
    cached: &'q CachedRows,
    cache: &TableCache,
) -> RowSource<'q> {
    if table.merge == MergeRule::Latest {
        RowSource {
            name: cache.latest_name(cached.table),
            order: 0,
            cached: Some(cached),
            has_rivals_within: cached.entries.len() > 1,
        }
    } else {
        RowSource {
            name: cache.history_name(cached.table),
            order: 0,
            cached: Some(cached),
            has_rivals_within: cached.has_copies,
        }
    }
}

fn load_loose_rows(
    table: &QueryTable,
    name: &str,
    connection: &Connection,
) -> rusqlite::Result<()> {
    let mut rows = table
        .loose
        .iter()
        .map(|row| (row.cells.as_slice(), row.entry.0));
    load_temporary_table(connection, name, &table.definition, &mut rows)?;

    if table.merge != MergeRule::KeepAll {
        let key = rival_key(table).join(",");
        connection.execute_batch(&format!("CREATE INDEX {name}_key ON {name} ({key})"))?;
    }
    Ok(())
}

/// Rows that agree in these columns are rivals.
fn rival_key(table: &QueryTable) -> Vec<String> {
    match table.merge {
        MergeRule::Latest => latest_key(&table.definition),
        _ => vec!["RgmaOrigin".into(), "RgmaSequence".into()],
    }
}

fn view_statement(table: &QueryTable, select: &SelectQuery, sources: &[RowSource<'_>]) -> String {
    let name = quoted(&table.as_queried().name);
    let base_name = quoted(&table.definition.name);
    let columns = visible_columns(table, select).join(", ");
    let selects: Vec<String> = sources
        .iter()
        .map(|source| unrivalled_rows(table, source, sources))
        .collect();
    let rows = selects.join(" UNION ALL ");
    let is_readable = readable_when(table, None).unwrap_or("0".into());

    let mut view = format!(
        "CREATE TEMP VIEW {name} AS SELECT {columns} FROM ({rows}) AS {base_name} \
         WHERE {is_readable}"
    );
    if let Some(since) = table.since {
        view += &format!(" AND RgmaTimestamp >= {}", literal(&timestamp(since)));
    }

    // A limit keeps SQLite from trying the user's conditions on hidden rows, where an error would
    // give them away.
    let hides_rows =
        table.has_hidden_producers || !table.narrowed.is_empty() || !table.access.is_everything();
    if hides_rows {
        view += " LIMIT -1 OFFSET 0";
    }
    view
}

/// Selects the rows of one source that no rival in any source outranks.
fn unrivalled_rows(table: &QueryTable, source: &RowSource<'_>, all: &[RowSource<'_>]) -> String {
    let columns: Vec<String> = table
        .definition
        .all_columns()
        .map(|(name, _)| quoted(name))
        .collect();
    let columns = columns.join(",");
    let is_wanted = source.wanted_when(TESTED, table.merge);

    // SQLite tries a subquery after the user's conditions, which usually leave few rows.
    let mut select = format!(
        "SELECT {columns}, _entry FROM {} t WHERE (SELECT {is_wanted})",
        source.name
    );
    if table.merge == MergeRule::KeepAll {
        return select;
    }
    for rivals in all {
        if rivals.order != source.order || source.has_rivals_within {
            select += &format!(
                " AND NOT EXISTS ({})",
                winning_rivals(table, source, rivals)
            );
        }
    }
    select
}

fn winning_rivals(table: &QueryTable, source: &RowSource<'_>, rivals: &RowSource<'_>) -> String {
    let mut select = format!("SELECT 1 FROM {} r WHERE ", rivals.name);
    // A cached latest row nearly always meets only itself, and this test sees that quickly.
    if table.merge == MergeRule::Latest && source.cached.is_some() && rivals.cached.is_some() {
        select += "r._entry <> t._entry AND ";
    }
    select += &rivals.wanted_when(RIVAL, table.merge);
    select += &and_same_key(&rival_key(table));
    select += &format!(" AND {} > {}", rivals.rank(RIVAL), source.rank(TESTED));
    select
}

impl RowSource<'_> {
    /// The newest row ranks highest, and then the original. The rest only breaks ties.
    fn rank(&self, row: &str) -> String {
        let order = self.order;
        let unique = if self.cached.is_some() {
            "_entry"
        } else {
            "rowid"
        };
        format!(
            "({row}.RgmaTimestamp, {row}.RgmaOrigin, {row}.RgmaSequence, \
             {row}._entry = {row}.RgmaOrigin, -{order}, {row}.{unique})"
        )
    }

    /// Says in SQL when a row of this source is part of the query's table.
    fn wanted_when(&self, row: &str, merge: MergeRule) -> String {
        let Some(cached) = self.cached else {
            return "1".into();
        };

        // The plus keeps the planner from taking this for a way to find rows.
        let mut terms = vec![format!("+{row}._entry IN ({})", id_list(&cached.entries))];

        // A latest row that has expired has still replaced the older ones, so it counts as a rival.
        if merge != MergeRule::Latest {
            terms.push(format!("{row}._until > {}", cached.now.millis()));
        } else if row == TESTED {
            terms.push(format!(
                "{row}.RgmaLRT > {}",
                literal(&timestamp(cached.now))
            ));
        }

        if merge == MergeRule::Latest && !cached.replaced.is_empty() {
            terms.push(not_replaced(row, &cached.replaced));
        }
        if cached.has_copies && !cached.withheld.is_empty() {
            let withheld = id_list(&cached.withheld);
            terms.push(format!(
                "({row}._entry = {row}.RgmaOrigin OR +{row}.RgmaOrigin NOT IN ({withheld}))"
            ));
        }
        if !cached.single_rows.is_empty() {
            terms.push(only_single_rows(row, &cached.single_rows));
        }
        terms.join(" AND ")
    }
}

fn not_replaced(row: &str, replaced: &[(EntryId, i64)]) -> String {
    let mut cases = String::new();
    for (entry, number) in replaced {
        cases += &format!(" WHEN {entry} THEN {number}");
    }
    format!("+{row}.RgmaSequence > CASE {row}.RgmaOrigin{cases} ELSE 0 END")
}

fn only_single_rows(row: &str, single_rows: &[(EntryId, i64)]) -> String {
    let mut entries = Vec::new();
    let mut pairs = Vec::new();
    for &(entry, number) in single_rows {
        entries.push(entry);
        pairs.push(format!("({entry},{number})"));
    }
    let entries = id_list(&entries);
    let pairs = pairs.join(",");
    format!("({row}._entry NOT IN ({entries}) OR ({row}._entry, {row}._row) IN (VALUES {pairs}))")
}

fn id_list(entries: &[EntryId]) -> String {
    let ids: Vec<String> = entries.iter().map(EntryId::to_string).collect();
    ids.join(",")
}

/// Says in SQL when a row, or that column of it, can be read by the rules of both the table and
/// the row's producer. `None` means never.
fn readable_when(table: &QueryTable, column: Option<&str>) -> Option<String> {
    let by_table = table.access.condition(column)?;
    if table.narrowed.is_empty() {
        return Some(format!("({by_table})"));
    }

    let mut cases = String::new();
    for (entry, access) in &table.narrowed {
        let by_producer = access.condition(column).unwrap_or("0".into());
        cases += &format!(" WHEN {entry} THEN {by_producer}");
    }
    Some(format!("({by_table}) AND CASE _entry{cases} ELSE 1 END"))
}

/// A column that the reader can never see is left out. One that they can see in some rows is NULL
/// in the others.
fn visible_columns(table: &QueryTable, select: &SelectQuery) -> Vec<String> {
    let whole_row = readable_when(table, None);
    let mut columns = Vec::new();
    for column in &table.as_queried().columns {
        let name = quoted(&column.name);
        let condition = readable_when(table, Some(&column.name));
        if condition == whole_row {
            columns.push(name);
        } else if let Some(condition) = condition {
            let affinity = column.kind.affinity();
            columns.push(format!(
                "CAST(CASE WHEN {condition} THEN {name} END AS {affinity}) AS {name}"
            ));
        }
    }
    columns.extend(select.system_columns.iter().map(|&name| name.to_owned()));
    columns
}
