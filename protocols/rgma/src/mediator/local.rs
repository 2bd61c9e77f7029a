//! Gathering one table's rows from this server's own producers.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::Value;
use xsieve_broker::{Error, Result};

use super::cursor::StreamCursor;
use super::gathered::{Gathered, TableSearch};
use crate::access::Asker;
use crate::executor::{CachedRows, LooseRow, MergeRule, QueryTable};
use crate::model::{
    EntryId, ProducerId, ProducerKind, QueryOptions, QueryType, ReadAccess, RegistryEntry,
    StoredTable, no_table,
};
use crate::schema::Definition;
use crate::service::Rgma;
use crate::sql::{Predicate, Region};

/// A table's entries, sorted by what one asker may have of them.
#[derive(Default)]
struct EntryAccess<'e> {
    readable: Vec<&'e RegistryEntry>,
    /// The asker gets only part of these readable entries.
    narrowed: Vec<(EntryId, ReadAccess)>,
    /// The asker gets less than all of these, whether they are readable or not.
    withheld: Vec<EntryId>,
    has_hidden: bool,
    /// These are the predicates of the entries that are not hidden.
    predicates: Vec<Option<String>>,
}

impl<'e> EntryAccess<'e> {
    fn of(entries: &'e [RegistryEntry], asker: &Asker, options: &QueryOptions) -> Result<Self> {
        let mut sorted = Self::default();
        for entry in entries {
            let access = asker.access_to_producer(&entry.producer)?;
            let is_hidden = !asker.sees(&entry.producer) || access.is_nothing();
            let is_whole = access.is_everything();
            if is_hidden || !is_whole {
                sorted.withheld.push(entry.id);
            }
            if is_hidden {
                sorted.has_hidden = true;
                continue;
            }
            sorted.predicates.push(entry.declaration.predicate.clone());

            let is_skipped = (options.open_only && !entry.producer.is_unrestricted())
                || (options.whole_only && !is_whole);
            if is_skipped {
                continue;
            }
            if !is_whole {
                sorted.narrowed.push((entry.id, access));
            }
            sorted.readable.push(entry);
        }

        sorted.predicates.sort();
        sorted.predicates.dedup();
        Ok(sorted)
    }
}

impl Rgma {
    /// With `chosen`, only those producers are read.
    pub(super) async fn gather_locally(
        &self,
        search: TableSearch<'_>,
        chosen: Option<&[ProducerId]>,
    ) -> Result<Gathered> {
        let mut gathered = Gathered {
            cursor: self.starting_cursor(search),
            ..Gathered::default()
        };
        let Some(table) = self.find_table(search.table).await? else {
            return Ok(gathered);
        };
        let mut found = empty_query_table(&table, search)?;

        let all = self.entries_of_table(&table).await?;
        let access = EntryAccess::of(&all, search.asker, search.options)?;
        found.narrowed = access.narrowed;
        found.has_hidden_producers = access.has_hidden;
        gathered.predicates = access.predicates;

        let mut entries = access.readable;
        if let Some(chosen) = chosen {
            gathered.failures = keep_chosen(&mut entries, chosen, &table, search.options);
        } else {
            let unanswered = entries
                .iter()
                .filter_map(|entry| why_passed_over(entry, search.options));
            gathered.warnings.extend(unanswered);
            entries.retain(|entry| entry.producer.answers(search.options.query));
        }

        let can_matter = |entry: &&RegistryEntry| overlaps(entry, search.region, &table.definition);
        let mut registered = take_kind(&mut entries, ProducerKind::Registered);
        registered.retain(can_matter);
        gathered
            .failures
            .extend(self.unreachable_producers(&registered));

        let mut on_demand = take_kind(&mut entries, ProducerKind::OnDemand);
        on_demand.retain(can_matter);
        found.loose = self
            .fetch_on_demand(&on_demand, &mut gathered.failures)
            .await;

        if search.options.is_continuous() {
            entries.retain(can_matter);
            let still_exists = |id: &EntryId| all.iter().any(|entry| entry.id == *id);
            gathered.cursor.entries.retain(|id, _| still_exists(id));
            found.loose = self
                .read_new_rows(&table, &entries, search, &mut gathered)
                .await?;
            found
                .loose
                .retain(|row| !is_withheld_copy(row, &table.definition, &access.withheld));
        } else if !entries.is_empty() {
            // The cache has all the entries in one table, so the region would save nothing here.
            let cached = self.cached_rows(&table, &entries, access.withheld, search.options);
            found.cached = Some(cached.await?);
            found.since = search.options.since;
        }

        gathered.table = Some(found);
        Ok(gathered)
    }

    fn starting_cursor(&self, search: TableSearch<'_>) -> StreamCursor {
        match search.cursor {
            Some(cursor) => cursor.clone(),
            None => StreamCursor {
                since: search.options.since.unwrap_or(self.broker.node.now()),
                ..StreamCursor::default()
            },
        }
    }

    /// The server connects only to its peers, whatever address a client has registered.
    fn unreachable_producers(&self, registered: &[&RegistryEntry]) -> Vec<String> {
        let now = self.broker.node.now();
        let mut failures = Vec::new();
        for entry in registered {
            if let Some(address) = &entry.producer.elsewhere
                && entry.producer.is_valid(now)
                && !self.is_at_a_peer(&address.url)
            {
                failures.push(format!(
                    "the producer {} is at {}, which is not among rgma.peer",
                    address.id, address.url
                ));
            }
        }
        failures
    }

    async fn fetch_on_demand(
        &self,
        entries: &[&RegistryEntry],
        failures: &mut Vec<String>,
    ) -> Vec<LooseRow> {
        let mut fetches = Vec::new();
        for entry in entries {
            match self.on_demand_producer(entry.producer.id) {
                Some(producer) => fetches.push(producer.rows(&self.broker, self.settings.timeout)),
                None => failures.push("a producer is gone".into()),
            }
        }

        let mut all_rows = Vec::new();
        for fetched in join_all(fetches).await {
            match fetched {
                Ok(rows) => all_rows.extend(rows.into_iter().map(LooseRow::without_entry)),
                Err(cause) => failures.push(cause.to_string()),
            }
        }
        all_rows
    }

    async fn cached_rows(
        &self,
        table: &Arc<StoredTable>,
        entries: &[&RegistryEntry],
        withheld: Vec<EntryId>,
        options: &QueryOptions,
    ) -> Result<CachedRows> {
        self.executor.cache.refresh(table, entries).await?;

        let mut cached = CachedRows {
            table: table.version(),
            entries: Vec::new(),
            single_rows: Vec::new(),
            replaced: Vec::new(),
            has_copies: false,
            withheld,
            now: self.broker.node.now(),
        };
        let is_newest_only = options.newest_only && options.query == QueryType::History;
        for entry in entries {
            cached.entries.push(entry.id);
            cached.has_copies |= entry.producer.kind == ProducerKind::Archiver;
            if entry.replaced > 0 {
                cached.replaced.push((entry.id, entry.replaced));
            }
            if is_newest_only && entry.producer.buffer.is_some() {
                cached.single_rows.push((entry.id, entry.head));
            }
        }
        Ok(cached)
    }
}

/// This fails if the asker may read nothing of the table.
fn empty_query_table(table: &StoredTable, search: TableSearch<'_>) -> Result<QueryTable> {
    let is_asked_for = match search.view {
        Some(view) => view.is_view_of(table.id),
        None => table.view_of.is_none(),
    };
    let named = search.view.unwrap_or(table);
    if !is_asked_for || !search.asker.knows(named) {
        return Err(no_table(
            search.view.map_or(search.table, StoredTable::name),
        ));
    }

    let access = search.asker.access_to_table(named)?;
    if access.is_nothing() {
        return Err(Error::forbidden(format!(
            "you are not among the readers of the table {}",
            named.name()
        )));
    }
    let merge = MergeRule::of(search.options.query);
    let mut found = QueryTable::new(table.definition.clone(), merge, access);
    found.view = search.view.map(|view| view.definition.clone());
    Ok(found)
}

/// Without this, the history of an on-demand table would be empty for no visible reason.
fn why_passed_over(entry: &RegistryEntry, options: &QueryOptions) -> Option<String> {
    let producer = &entry.producer;
    if producer.kind != ProducerKind::OnDemand || producer.answers(options.query) {
        return None;
    }
    Some(format!(
        "the on-demand producer {} keeps no rows, so it gives no history and nothing to archive; \
         a [[source]] with a table does",
        producer.name.as_deref().unwrap_or_default()
    ))
}

/// Says of each chosen producer that cannot answer why not.
fn keep_chosen(
    entries: &mut Vec<&RegistryEntry>,
    chosen: &[ProducerId],
    table: &StoredTable,
    options: &QueryOptions,
) -> Vec<String> {
    let mut failures = Vec::new();
    for &id in chosen {
        match entries.iter().find(|entry| entry.producer.id == id) {
            Some(entry) if entry.producer.answers_when_chosen(options) => {}
            Some(_) => {
                let query = options.query.name();
                failures.push(format!("the producer {id} does not answer {query} queries"));
            }
            None => failures.push(format!("there is no producer {id} of {}", table.name())),
        }
    }
    entries.retain(|entry| chosen.contains(&entry.producer.id));
    entries.retain(|entry| entry.producer.answers_when_chosen(options));
    failures
}

/// An archiver's copy is withheld from whoever may not have its original.
fn is_withheld_copy(row: &LooseRow, table: &Definition, withheld: &[EntryId]) -> bool {
    let origin = row.cells.get(table.origin_index()).and_then(Value::as_i64);
    origin
        .map(EntryId)
        .is_some_and(|origin| origin != row.entry && withheld.contains(&origin))
}

fn take_kind<'e>(
    entries: &mut Vec<&'e RegistryEntry>,
    kind: ProducerKind,
) -> Vec<&'e RegistryEntry> {
    entries
        .extract_if(.., |entry| entry.producer.kind == kind)
        .collect()
}

fn overlaps(entry: &RegistryEntry, region: &Region, table: &Definition) -> bool {
    if region.is_everything() {
        return true;
    }
    let declared = Predicate::region_of(entry.declaration.predicate.as_deref());
    declared.overlaps(region, table)
}
