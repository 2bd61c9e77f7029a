//! Reading a view's current data one scope at a time, and no more of it than is wanted.

use std::collections::VecDeque;
use std::sync::Arc;

use xsieve_engine::catalog::View;
use xsieve_engine::rules::{Input, StoredRecord, VisiblePart};
use xsieve_engine::trends::Past;
use xsieve_engine::{Mode, Result, Time};
use xsieve_filter::Trend;
use xsieve_store::tables::history::{self, PublicationId, Repeats, StoredPublication};
use xsieve_store::tables::{Listing, records, scopes};

use super::recent::RecentPublications;
use super::sandbox::ChosenScopes;
use super::turns::Turn;
use crate::base::node::Node;
use crate::scopes::{current_data, fetch_past};

/// A stream has no current data, so its last publications stand in.
const STREAM_PUBLICATIONS: usize = 20;
/// Most are other people's, so an owner needs more.
const STREAM_PUBLICATIONS_FOR_AN_OWNER: usize = 200;
/// Those of chosen scopes are looked for among this many.
const SEARCHED_PUBLICATIONS: usize = 25_000;
/// This many records show how large a scope's records are, and so how many may be read.
const MEASURED_RECORDS: usize = 500;
const RECORDS_AT_ONCE: usize = 2000;

/// How much of a view's data to read.
pub(super) struct Extent {
    pub scopes: ChosenScopes,
    pub most_scopes: usize,
    /// The scope that crosses this is the last. A snapshot is read whole.
    pub most_bytes: usize,
}

/// Which bound of the [`Extent`] kept some data from being read.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    Scopes,
    Bytes,
}

/// A scope's current data.
pub(super) struct ScopeData {
    pub scope: String,
    pub at: Time,
    pub input: Input,
}

impl ScopeData {
    pub fn is_empty(&self) -> bool {
        bytes_in(&self.input) == 0
    }
}

/// Data that has yet to be read.
enum Unread {
    Scope {
        name: String,
        at: Time,
        latest: Option<PublicationId>,
    },
    OfStream(Arc<StoredPublication>),
}

pub(super) struct CurrentDataReader<'a> {
    node: &'a Node,
    turn: &'a Turn,
    visible: VisiblePart,
    unread: VecDeque<Unread>,
    bytes_read: usize,
    most_bytes: usize,
    pub cut_short_by: Option<Bound>,
}

impl<'a> CurrentDataReader<'a> {
    pub async fn open(
        node: &'a Node,
        turn: &'a Turn,
        visible: VisiblePart,
        extent: Extent,
    ) -> Result<Self> {
        let mut data = Self {
            node,
            turn,
            visible,
            unread: VecDeque::new(),
            bytes_read: 0,
            most_bytes: extent.most_bytes,
            cut_short_by: None,
        };
        if data.visible.view.spec().mode == Mode::Stream {
            data.find_publications(&extent).await?;
        } else {
            data.find_scopes(&extent).await?;
        }
        Ok(data)
    }

    async fn find_publications(&mut self, extent: &Extent) -> Result {
        let store = &self.node.store;
        let most = if self.visible.is_everything() {
            STREAM_PUBLICATIONS
        } else {
            STREAM_PUBLICATIONS_FOR_AN_OWNER
        };
        let searched = if extent.scopes.are_all() {
            most
        } else {
            SEARCHED_PUBLICATIONS
        };
        let mut wanted =
            history::summaries(store, self.visible.view.name(), Repeats::LeftOut, searched).await?;
        wanted.retain(|summary| extent.scopes.include(&summary.scope));
        wanted.truncate(most);

        let recent = RecentPublications::fetch(store, &wanted, extent.most_bytes).await?;
        if recent.is_cut_short {
            self.cut_short_by = Some(Bound::Bytes);
        }
        for publication in recent.newest_first {
            self.unread.push_back(Unread::OfStream(publication.into()));
        }
        Ok(())
    }

    async fn find_scopes(&mut self, extent: &Extent) -> Result {
        let listing = Listing {
            search: None,
            most_rows: extent.most_scopes + 1,
        };
        let store = self.node.store_up_to_date().await?;
        let mut after = None;
        loop {
            let page =
                scopes::list(store, self.visible.view.name(), after.as_deref(), listing).await?;
            let is_last_page = page.len() < listing.most_rows;
            after = page.last().map(|scope| scope.name.clone());

            for scope in page {
                if !extent.scopes.include(&scope.name) {
                    continue;
                }
                if self.unread.len() == extent.most_scopes {
                    self.cut_short_by = Some(Bound::Scopes);
                    return Ok(());
                }
                self.unread.push_back(Unread::Scope {
                    name: scope.name,
                    at: scope.facts.published_at,
                    latest: scope.latest,
                });
            }
            if is_last_page {
                return Ok(());
            }
        }
    }

    /// `most_records` does not apply to a snapshot.
    pub async fn next(&mut self, most_records: usize) -> Result<Option<ScopeData>> {
        while let Some(unread) = self.unread.pop_front() {
            if self.bytes_read > self.most_bytes {
                self.stop_for_bytes();
                break;
            }
            if let Some(data) = self.read_within_bytes(&unread, most_records).await? {
                let bytes = bytes_in(&data.input);
                self.bytes_read += bytes;
                self.node.counters.preview_bytes.inc_by(bytes as u64);
                return Ok(Some(data));
            }
        }
        Ok(None)
    }

    /// What these functions of time would have seen of the scope. It counts among the bytes read.
    pub async fn past_of(
        &mut self,
        data: &ScopeData,
        calls: &[Arc<Trend>],
    ) -> Result<Option<Past>> {
        let fetching = fetch_past(
            &self.node.store,
            &self.visible.view,
            &data.scope,
            calls.into(),
            data.at,
        );
        let Some(fetched) = fetching.await? else {
            return Ok(None);
        };
        self.bytes_read += fetched.xml_bytes;
        self.node
            .counters
            .preview_bytes
            .inc_by(fetched.xml_bytes as u64);
        Ok(Some(fetched.past))
    }

    fn stop_for_bytes(&mut self) {
        self.unread.clear();
        self.cut_short_by = Some(Bound::Bytes);
    }

    /// Each record repeats its ancestors, so a scope's records can be far larger than any
    /// publication.
    async fn read_within_bytes(
        &mut self,
        unread: &Unread,
        most_records: usize,
    ) -> Result<Option<ScopeData>> {
        let measured = most_records.min(MEASURED_RECORDS);
        let Some(first) = self.read(unread, measured).await? else {
            return Ok(None);
        };
        let may_have_more =
            matches!(&first.input, Input::Records(records) if records.len() == measured);
        if !may_have_more || measured == most_records {
            return Ok(Some(first));
        }

        let record_bytes = bytes_in(&first.input) / MEASURED_RECORDS;
        let room = (self.most_bytes - self.bytes_read) / record_bytes.max(1);
        let affordable = room.clamp(measured, most_records);
        let mut data = self.read(unread, affordable.saturating_add(1)).await?;
        if let Some(data) = &mut data
            && let Input::Records(records) = &mut data.input
            && records.len() > affordable
        {
            records.truncate(affordable);
            self.stop_for_bytes();
        }
        Ok(data)
    }

    async fn read(&self, unread: &Unread, most_records: usize) -> Result<Option<ScopeData>> {
        if self.visible.is_everything() {
            return self.read_of_everyone(unread, most_records).await;
        }

        let mut own = match unread {
            Unread::Scope { name, at, .. } if self.visible.view.spec().mode == Mode::Update => {
                ScopeData {
                    scope: name.clone(),
                    at: *at,
                    input: Input::Records(self.own_records(name, most_records).await?),
                }
            }
            _ => {
                let Some(mut data) = self.read_of_everyone(unread, usize::MAX).await? else {
                    return Ok(None);
                };
                let visible = self.visible.clone();
                data.input = self
                    .turn
                    .run(move |_| visible.of_input(data.input, data.at))
                    .await?;
                data
            }
        };
        if let Input::Records(records) = &mut own.input {
            records.truncate(most_records);
        }
        Ok(Some(own))
    }

    /// An owner's records may lie anywhere among the others, so all are gone through.
    async fn own_records(&self, scope: &str, enough: usize) -> Result<Vec<StoredRecord>> {
        let mut own = Vec::new();
        let mut after = None;
        loop {
            let portion = records::portion(
                &self.node.store,
                self.visible.view.name(),
                scope,
                after,
                RECORDS_AT_ONCE,
            )
            .await?;
            let visible = self.visible.clone();
            own.extend(
                self.turn
                    .run(move |_| visible.of_records(portion.records))
                    .await?,
            );
            after = portion.next;
            if after.is_none() || own.len() >= enough {
                return Ok(own);
            }
        }
    }

    async fn read_of_everyone(
        &self,
        unread: &Unread,
        most_records: usize,
    ) -> Result<Option<ScopeData>> {
        match unread {
            Unread::Scope { name, at, latest } => {
                let store = &self.node.store;
                let input =
                    current_data(store, &self.visible.view, name, *latest, Some(most_records));
                Ok(input.await?.map(|input| ScopeData {
                    scope: name.clone(),
                    at: *at,
                    input,
                }))
            }
            Unread::OfStream(publication) => {
                let view = self.visible.view.clone();
                let publication = publication.clone();
                let data = self
                    .turn
                    .run(move |_| split(&view, &publication, most_records));
                data.await.map(Some)
            }
        }
    }
}

fn split(view: &View, publication: &StoredPublication, most_records: usize) -> Result<ScopeData> {
    let xml = publication.xml()?;
    let records = StoredRecord::all_in(view, &xml, publication.at, most_records)?;
    Ok(ScopeData {
        scope: publication.scope.clone(),
        at: publication.at,
        input: Input::Records(records),
    })
}

fn bytes_in(input: &Input) -> usize {
    match input {
        Input::Snapshot(xml) => xml.len(),
        Input::Records(records) => records.iter().map(|record| record.event.len()).sum(),
    }
}
