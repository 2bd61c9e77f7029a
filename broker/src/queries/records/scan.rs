//! Going through a view's current data, from the cache where it can and else from the store.

use std::sync::Arc;

use xsieve_engine::rules::{Key, StoredRecord, VisiblePart};
use xsieve_engine::{Mode, Result, UserId};
use xsieve_store::tables::history::{self, PublicationId, Repeats};
use xsieve_store::tables::records;
use xsieve_store::tables::scopes::{self, ScopeState};

use super::RecordQuery;
use super::cache::{self, TableCache, Tables};
use super::selection::{Provenance, Selection};
use super::table::Table;
use crate::base::node::Node;
use crate::queries::previews::{Turn, Turns};

const SCOPES_AT_ONCE: usize = 500;
const RECORDS_AT_ONCE: usize = 2000;
/// A stream has no current data, so the records of its last publications stand in.
const STREAM_PUBLICATIONS: usize = 200;
/// Those of one scope are looked for among this many.
const SEARCHED_PUBLICATIONS: usize = 25_000;

pub(super) struct Scan<'a> {
    pub node: &'a Node,
    pub turns: &'a Turns,
    /// Its tables have all records, so it is for readers only.
    pub cache: Option<&'a TableCache>,
    pub user: UserId,
    pub visible: VisiblePart,
    pub query: &'a RecordQuery,
}

impl Scan<'_> {
    pub async fn run(&self, mut selection: Selection) -> Result<Selection> {
        if self.visible.view.spec().mode == Mode::Stream {
            return self.add_stream(selection).await;
        }

        let store = &self.node.store;
        let view = self.visible.view.name();
        let only = self.query.scope.as_deref();
        let mut after = None;
        loop {
            let states =
                scopes::states(store, view, only, after.as_deref(), SCOPES_AT_ONCE).await?;
            let is_last = states.len() < SCOPES_AT_ONCE;
            after = states.last().map(|state| state.name.clone());

            selection = self.add_scopes(selection, states).await?;
            if is_last {
                return Ok(selection);
            }
        }
    }

    async fn add_scopes(&self, selection: Selection, states: Vec<ScopeState>) -> Result<Selection> {
        let mut cached = Vec::new();
        let mut unread = Vec::new();
        for state in states {
            match self.cached_tables(&state) {
                Some(tables) => cached.push((provenance_of(&state), tables)),
                None => unread.push(state),
            }
        }

        let mut selection = self.add_tables(selection, cached).await?;
        for state in unread {
            selection = match (self.visible.view.spec().mode, &self.query.key) {
                (Mode::Update, Some(key)) => self.add_one_record(selection, &state, key).await?,
                (Mode::Update, None) => self.add_records(selection, &state).await?,
                _ => self.add_snapshot(selection, &state).await?,
            };
        }
        Ok(selection)
    }

    fn cached_tables(&self, state: &ScopeState) -> Option<Tables> {
        self.cache?
            .get(&self.visible.view, &state.name, data_version(state))
    }

    fn keep_tables(&self, state: &ScopeState, version: i64, tables: Tables) {
        if let Some(cache) = self.cache {
            cache.keep(&self.visible.view, &state.name, version, tables);
        }
    }

    async fn add_snapshot(&self, selection: Selection, state: &ScopeState) -> Result<Selection> {
        let turn = self.turn().await?;
        let mut table = None;
        let mut id = state.latest;
        if let Some(latest) = id {
            table = self.read_publication(&turn, latest).await?;
        }
        // It may have been replaced and purged since its scope was read.
        if table.is_none()
            && let Some(newer) =
                history::current(&self.node.store, self.visible.view.name(), &state.name).await?
        {
            id = Some(newer.id);
            table = self.read_publication(&turn, newer.id).await?;
        }
        drop(turn);

        let (Some(id), Some((_, table))) = (id, table) else {
            return Ok(selection);
        };
        self.keep_tables(state, id.0, vec![table.clone()]);
        self.add_table(selection, provenance_of(state), table).await
    }

    async fn add_records(&self, mut selection: Selection, state: &ScopeState) -> Result<Selection> {
        // The scope's version was read before this, so the records are at least as new as it.
        let store = self.node.store_up_to_date().await?;
        let view = self.visible.view.name();
        let mut tables = Vec::new();
        let mut bytes = 0;
        let mut after = None;
        loop {
            let turn = self.turn().await?;
            let portion =
                records::portion(store, view, &state.name, after, RECORDS_AT_ONCE).await?;
            let table = self.read_records(turn, portion.records).await?;

            bytes += table.bytes();
            if bytes <= cache::MOST_BYTES {
                tables.push(table.clone());
            } else {
                tables.clear();
            }
            selection = self
                .add_table(selection, provenance_of(state), table)
                .await?;

            after = portion.next;
            if after.is_none() {
                break;
            }
        }

        if !tables.is_empty() {
            self.keep_tables(state, data_version(state), tables);
        }
        Ok(selection)
    }

    async fn add_one_record(
        &self,
        selection: Selection,
        state: &ScopeState,
        key: &str,
    ) -> Result<Selection> {
        let store = self.node.store_up_to_date().await?;
        let key: Key = Some(key.into());
        let turn = self.turn().await?;
        let found =
            records::with_keys(store, self.visible.view.name(), &state.name, &[&key]).await?;
        let table = self.read_records(turn, found).await?;
        self.add_table(selection, provenance_of(state), table).await
    }

    async fn add_stream(&self, mut selection: Selection) -> Result<Selection> {
        let only = self.query.scope.as_deref();
        let searched = match only {
            Some(_) => SEARCHED_PUBLICATIONS,
            None => STREAM_PUBLICATIONS,
        };
        let mut wanted = history::summaries(
            &self.node.store,
            self.visible.view.name(),
            Repeats::LeftOut,
            searched,
        )
        .await?;
        wanted.retain(|summary| only.is_none_or(|scope| scope == summary.scope));

        let mut publications = 0;
        let mut bytes = 0;
        for summary in wanted.iter().take(STREAM_PUBLICATIONS) {
            if bytes > self.node.settings.limits.preview_bytes {
                break;
            }
            let turn = self.turn().await?;
            let Some((provenance, table)) = self.read_publication(&turn, summary.id).await? else {
                continue;
            };
            drop(turn);
            publications += 1;
            bytes += table.bytes();
            selection = self.add_table(selection, provenance, table).await?;
        }

        let source = match publications {
            0 => return Ok(selection),
            1 => "publication".into(),
            several => format!("{several} publications"),
        };
        selection.warnings.push(format!(
            "a stream has no current data, so these are the records of its last {source}"
        ));
        Ok(selection)
    }

    async fn read_publication(
        &self,
        turn: &Turn,
        id: PublicationId,
    ) -> Result<Option<(Provenance, Arc<Table>)>> {
        let Some(publication) = history::get(&self.node.store, id).await? else {
            return Ok(None);
        };
        let provenance = Provenance {
            scope: publication.scope.clone(),
            published_at: publication.at,
            is_stale: false,
            publication: id.0,
        };

        let visible = self.visible.clone();
        let bytes_read = self.node.counters.preview_bytes.clone();
        let table = turn.run(move |_| {
            let xml = publication.xml()?;
            bytes_read.inc_by(xml.len() as u64);
            let xml = visible.of_publication(xml, publication.at)?;
            Table::of_publication(&visible.view, &xml, publication.at)
        });
        Ok(Some((provenance, Arc::new(table.await?))))
    }

    async fn read_records(&self, turn: Turn, records: Vec<StoredRecord>) -> Result<Arc<Table>> {
        let bytes: usize = records.iter().map(|record| record.event.len()).sum();
        self.node.counters.preview_bytes.inc_by(bytes as u64);

        let visible = self.visible.clone();
        let table =
            turn.run(move |_| Table::of_records(&visible.view, &visible.of_records(records)?));
        Ok(Arc::new(table.await?))
    }

    async fn add_table(
        &self,
        selection: Selection,
        provenance: Provenance,
        table: Arc<Table>,
    ) -> Result<Selection> {
        self.add_tables(selection, vec![(provenance, vec![table])])
            .await
    }

    async fn add_tables(
        &self,
        mut selection: Selection,
        sources: Vec<(Provenance, Tables)>,
    ) -> Result<Selection> {
        let turn = self.turn().await?;
        let add_all = turn.run(move |interest| {
            for (provenance, tables) in &sources {
                for table in tables {
                    interest.check()?;
                    selection.add(provenance, table);
                }
            }
            Ok(selection)
        });
        add_all.await
    }

    /// A user has one turn at a time, so none may be held while this waits.
    async fn turn(&self) -> Result<Turn> {
        self.turns.wait(self.user).await
    }
}

/// A snapshot's scope also gets a new version when only its alerts change.
fn data_version(state: &ScopeState) -> i64 {
    state.latest.map_or(state.version.0, |latest| latest.0)
}

fn provenance_of(state: &ScopeState) -> Provenance {
    Provenance {
        scope: state.name.clone(),
        published_at: state.published_at,
        is_stale: state.is_stale,
        publication: 0,
    }
}
