//! A table as one query sees it: a view over the cache and the rows that came from elsewhere.

use rusqlite::Connection;
use xsieve_broker::{Result, Time};

use super::cache::{TableCache, latest_key};
use super::{failed, load};
use crate::access::ReadAccess;
use crate::schema::{Definition, TableRow, timestamp};
use crate::sql::{SelectQuery, literal, quoted};

/// What SQL calls the row that may stand for another.
const RIVAL: &str = "r";

/// Which rows stand for one another, so that only one of them is kept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Merge {
    /// Those with one primary key.
    Latest,
    /// A row and its archived copies.
    History,
    None,
}

/// What to take from the cache.
pub(crate) struct Cached {
    pub table: i64,
    pub entries: Vec<i64>,
    /// The entries that give only this row.
    pub single_rows: Vec<(i64, i64)>,
    pub has_copies: bool,
    /// The entries whose rows this reader must not get through an archiver.
    pub withheld: Vec<i64>,
    pub now: Time,
}

pub(crate) struct QueryTable {
    pub definition: Definition,
    pub merge: Merge,
    pub cached: Option<Cached>,
    /// Each with its entry, or 0.
    pub loose: Vec<(TableRow, i64)>,
    pub since: Option<Time>,
    pub sight: ReadAccess,
    /// The entries whose producers let this reader see less than everything.
    pub narrowed: Vec<(i64, ReadAccess)>,
    /// The cache has rows of producers that this reader must not learn of.
    pub has_secrets: bool,
}

/// A table that holds some of a relation's rows, and when a row in it, called by a given name, is
/// among them.
struct RowSource<'r> {
    name: String,
    admits: Box<dyn Fn(&str) -> String + 'r>,
    has_rivals_within: bool,
}

impl Cached {
    fn admits(&self, row: &str, merge: Merge) -> String {
        let list = |ids: &mut dyn Iterator<Item = i64>| {
            ids.map(|id| id.to_string()).collect::<Vec<_>>().join(",")
        };
        // The plus keeps the planner from taking this for a way to find rows.
        let mut condition = format!(
            "+{row}._entry IN ({})",
            list(&mut self.entries.iter().copied())
        );
        condition += &match merge {
            // A row that has expired has still replaced the older ones.
            Merge::Latest if row == RIVAL => String::new(),
            Merge::Latest => format!(" AND {row}.RgmaLRT > {}", literal(&timestamp(self.now))),
            _ => format!(" AND {row}._until > {}", self.now.millis()),
        };
        if self.has_copies && !self.withheld.is_empty() {
            let withheld = list(&mut self.withheld.iter().copied());
            condition += &format!(
                " AND ({row}._entry = {row}.RgmaOrigin OR +{row}.RgmaOrigin NOT IN ({withheld}))"
            );
        }
        if !self.single_rows.is_empty() {
            let pairs: Vec<_> = self
                .single_rows
                .iter()
                .map(|(entry, row)| format!("({entry},{row})"))
                .collect();
            let (entries, pairs) = (
                list(&mut self.single_rows.iter().map(|own| own.0)),
                pairs.join(","),
            );
            condition += &format!(
                " AND ({row}._entry NOT IN ({entries}) OR ({row}._entry, {row}._row) IN (VALUES {pairs}))"
            );
        }
        condition
    }
}

impl QueryTable {
    pub fn new(definition: Definition, merge: Merge, sight: ReadAccess) -> Self {
        let (cached, loose, since, narrowed, has_secrets) = Default::default();
        Self {
            definition,
            merge,
            cached,
            loose,
            since,
            sight,
            narrowed,
            has_secrets,
        }
    }

    /// Like it, but with only these rows.
    pub fn with_rows(&self, loose: &[(TableRow, i64)]) -> Self {
        let (loose, narrowed) = (loose.to_vec(), self.narrowed.clone());
        Self {
            loose,
            narrowed,
            ..Self::new(self.definition.clone(), Merge::None, self.sight.clone())
        }
    }

    fn key(&self) -> Vec<String> {
        match self.merge {
            Merge::Latest => latest_key(&self.definition),
            _ => vec!["RgmaOrigin".into(), "RgmaSequence".into()],
        }
    }

    /// Makes the view, and returns its name and those of the tables beneath it.
    pub(super) fn install(
        &self,
        connection: &Connection,
        cache: &TableCache,
        select: &SelectQuery,
    ) -> Result<Vec<String>> {
        let mut parts = Vec::new();
        if let Some(cached) = &self.cached {
            let is_latest = self.merge == Merge::Latest;
            parts.push(RowSource {
                name: cache.name(if is_latest { "latest" } else { "history" }, cached.table),
                admits: Box::new(|row| cached.admits(row, self.merge)),
                has_rivals_within: if is_latest {
                    cached.entries.len() > 1
                } else {
                    cached.has_copies
                },
            });
        }
        if parts.is_empty() || !self.loose.is_empty() {
            let name = cache.name("loose", &self.definition.name);
            let rows = self
                .loose
                .iter()
                .map(|(row, entry)| (row.as_slice(), *entry));
            load(connection, &name, &self.definition, rows).map_err(failed)?;
            if self.merge != Merge::None {
                let index = format!(
                    "CREATE INDEX {name}_key ON {name} ({})",
                    self.key().join(",")
                );
                connection.execute_batch(&index).map_err(failed)?;
            }
            parts.push(RowSource {
                name,
                admits: Box::new(|_| "1".into()),
                has_rivals_within: true,
            });
        }
        let name = quoted(&self.definition.name);
        let rows: Vec<String> = (0..parts.len())
            .map(|at| self.unrivalled(&parts, at))
            .collect();
        let since = self
            .since
            .map(|time| format!(" AND RgmaTimestamp >= {}", literal(&timestamp(time))));
        // A limit keeps the user's conditions from being tried on hidden rows, where an error would
        // give them away.
        let is_guarded =
            self.has_secrets || !self.narrowed.is_empty() || !self.sight.is_everything();
        let view = format!(
            "CREATE TEMP VIEW {name} AS SELECT {} FROM ({}) AS {name} WHERE {}{} {}",
            self.columns(select).join(", "),
            rows.join(" UNION ALL "),
            self.readable(None).unwrap_or("0".into()),
            since.unwrap_or_default(),
            if is_guarded { "LIMIT -1 OFFSET 0" } else { "" },
        );
        connection.execute_batch(&view).map_err(failed)?;
        Ok(parts
            .into_iter()
            .map(|part| part.name)
            .chain([self.definition.name.clone()])
            .collect())
    }

    /// The rows of one part that no other row stands for: the newest wins, and then the original.
    fn unrivalled(&self, parts: &[RowSource<'_>], at: usize) -> String {
        let columns: Vec<String> = self
            .definition
            .all_columns()
            .map(|(name, _)| quoted(name))
            .collect();
        let own = &parts[at];
        // As a subquery it is tried after the user's conditions, which usually leave few rows.
        let mut select = format!(
            "SELECT {}, _entry FROM {} t WHERE (SELECT {})",
            columns.join(","),
            own.name,
            (own.admits)("t")
        );
        let same: String = self
            .key()
            .iter()
            .map(|column| format!(" AND r.{column} = t.{column}"))
            .collect();
        for (other, rival) in parts
            .iter()
            .enumerate()
            .filter(|_| self.merge != Merge::None)
        {
            if other != at || own.has_rivals_within {
                let rank = |row: &str, part: usize| {
                    let last = if self.cached.is_some() && part == 0 {
                        "_entry"
                    } else {
                        "rowid"
                    };
                    let is_original = format!("{row}._entry = {row}.RgmaOrigin");
                    format!(
                        "({row}.RgmaTimestamp, {row}.RgmaOrigin, {row}.RgmaSequence, {is_original}, -{part}, {row}.{last})"
                    )
                };
                let (admitted, wins) = (
                    (rival.admits)(RIVAL),
                    format!("{} > {}", rank(RIVAL, other), rank("t", at)),
                );
                // Nearly always a latest row meets only itself, which is quick to see.
                let is_own_table =
                    self.merge == Merge::Latest && self.cached.is_some() && (at, other) == (0, 0);
                let apart = if is_own_table {
                    "r._entry <> t._entry AND "
                } else {
                    ""
                };
                select += &format!(
                    " AND NOT EXISTS (SELECT 1 FROM {} r WHERE {apart}{admitted}{same} AND {wins})",
                    rival.name
                );
            }
        }
        select
    }

    /// When a row can be read, or that column of it, by the table's rules and its producer's.
    fn readable(&self, column: Option<&str>) -> Option<String> {
        let by_table = self.sight.condition(column)?;
        let case = |(entry, sight): &(i64, ReadAccess)| {
            format!(
                " WHEN {entry} THEN {}",
                sight.condition(column).unwrap_or("0".into())
            )
        };
        Some(match self.narrowed.iter().map(case).collect::<String>() {
            cases if cases.is_empty() => format!("({by_table})"),
            cases => format!("({by_table}) AND CASE _entry{cases} ELSE 1 END"),
        })
    }

    /// A column that the reader can never see is left out; one that they can see in some rows is
    /// NULL in the others.
    fn columns(&self, select: &SelectQuery) -> Vec<String> {
        let whole_row = self.readable(None);
        let own = self.definition.columns.iter().filter_map(|column| {
            let (name, affinity) = (quoted(&column.name), column.kind.affinity());
            Some(match self.readable(Some(&column.name)) {
                condition if condition == whole_row => name,
                condition => format!(
                    "CAST(CASE WHEN {} THEN {name} END AS {affinity}) AS {name}",
                    condition?
                ),
            })
        });
        own.chain(select.system_columns.iter().map(|&name| name.into()))
            .collect()
    }
}
