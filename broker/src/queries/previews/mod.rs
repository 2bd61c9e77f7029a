//! Trying a subscription out: on the current data (a preview), and on a view's history (a
//! back-test).
//!
//! This file fetches the data. A [`Sandbox`] runs the rules on it, and nothing is stored.

mod backtest;
mod preview;
mod sandbox;

use std::sync::Arc;

use xsieve_engine::catalog::View;
use xsieve_engine::rules::{Input, StoredRecord};
use xsieve_engine::{Mode, Result, Time};
use xsieve_filter::Document;
use xsieve_store::off_thread;
use xsieve_store::tables::{Listing, history, scopes};

pub use backtest::Backtest;
pub use preview::{Preview, PreviewItem};
pub use sandbox::Draft;

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::scopes::current_data;
use preview::{MOST_SCOPES, ScopeData};
use sandbox::Sandbox;

/// A stream has no current data, so its last publications stand in.
const STREAM_PUBLICATIONS: usize = 20;
// A back-test goes back as far as these allow, so that it answers while someone waits.
const BACKTEST_BYTES: u64 = 24 << 20;
const BACKTEST_PUBLICATIONS: usize = 25_000;

/// A record of a view's current data, within its event.
pub struct Sample {
    pub scope: String,
    pub key: Option<String>,
    pub doc: Document,
    pub node: xsieve_filter::Node,
}

pub struct Previews {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
}

impl Previews {
    /// Gives what would match now, and what looks like a mistake.
    pub async fn preview(&self, caller: &Caller, view: &str, draft: Draft) -> Result<Preview> {
        let view = self.readable_view(caller, view).await?;
        let sandbox = Sandbox::new(view.clone(), draft, &self.node.settings.limits)?;
        let data = self.data_of(&view, MOST_SCOPES, None).await?;
        off_thread(move || preview::run(&sandbox, data)).await?
    }

    /// Gives how often a subscription would have told of a match, over as much of the view's history
    /// as is quick to go through.
    pub async fn backtest(&self, caller: &Caller, name: &str, draft: Draft) -> Result<Backtest> {
        let view = self.readable_view(caller, name).await?;
        let sandbox = Sandbox::new(view, draft, &self.node.settings.limits)?;
        let now = self.node.now();
        let Some(from) = self.start_of_backtest(name).await? else {
            return Ok(Backtest::default());
        };
        let publications = history::since(&self.node.store, name, from).await?;
        off_thread(move || backtest::run(&sandbox, &publications, from, now)).await?
    }

    /// The newest publication is taken whatever its size.
    async fn start_of_backtest(&self, view: &str) -> Result<Option<Time>> {
        let mut start = None;
        let mut bytes = 0;
        for publication in history::sizes(&self.node.store, view, BACKTEST_PUBLICATIONS).await? {
            bytes += publication.compressed_bytes;
            if bytes > BACKTEST_BYTES && start.is_some() {
                break;
            }
            start = Some(publication.at);
        }
        Ok(start)
    }

    /// Gives up to `most` records of a view's current data.
    pub async fn samples(&self, caller: &Caller, view: &str, most: usize) -> Result<Vec<Sample>> {
        let view = self.readable_view(caller, view).await?;
        let data = self.data_of(&view, most, Some(most)).await?;
        off_thread(move || first_records(&view, data, most)).await?
    }

    async fn readable_view(&self, caller: &Caller, name: &str) -> Result<Arc<View>> {
        let catalog = self.catalog.current().await?;
        catalog.readable_view(&caller.user, name).cloned()
    }

    async fn data_of(
        &self,
        view: &Arc<View>,
        most_scopes: usize,
        most_records: Option<usize>,
    ) -> Result<Vec<ScopeData>> {
        if view.spec().mode == Mode::Stream {
            return self
                .last_of_stream(view.clone(), most_records.unwrap_or(usize::MAX))
                .await;
        }
        let store = &self.node.store;
        let listing = Listing {
            search: None,
            most_rows: most_scopes,
        };
        let mut all = Vec::new();
        for scope in scopes::list(store, view.name(), None, listing).await? {
            if let Some(input) =
                current_data(store, view, &scope.name, scope.latest, most_records).await?
            {
                all.push(ScopeData {
                    scope: scope.name,
                    at: scope.facts.published_at,
                    input,
                });
            }
        }
        Ok(all)
    }

    async fn last_of_stream(&self, view: Arc<View>, most_records: usize) -> Result<Vec<ScopeData>> {
        let publications =
            history::newest(&self.node.store, view.name(), STREAM_PUBLICATIONS).await?;
        let split = move || {
            let mut all = Vec::new();
            for publication in publications {
                let records =
                    StoredRecord::all_in(&view, &publication.xml()?, publication.at, most_records)?;
                all.push(ScopeData {
                    scope: publication.scope,
                    at: publication.at,
                    input: Input::Records(records),
                });
            }
            Ok(all)
        };
        off_thread(split).await?
    }
}

fn first_records(view: &View, all_data: Vec<ScopeData>, most: usize) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for data in all_data {
        let room = most - samples.len();
        if room == 0 {
            break;
        }
        let records = match data.input {
            Input::Snapshot(body) => StoredRecord::all_in(view, &body, data.at, room)?,
            Input::Records(records) => records,
        };
        for record in records.iter().take(room) {
            let (doc, node) = record.parse()?;
            let key = record.key.as_deref().map(Into::into);
            samples.push(Sample {
                scope: data.scope.clone(),
                key,
                doc,
                node,
            });
        }
    }
    Ok(samples)
}
