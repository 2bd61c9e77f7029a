//! Listing a view's current records: searched, sorted, and a page at a time.
//!
//! Records are stored as XML, so SQL can neither search nor sort them. A listing therefore goes
//! through all of them, one [`Table`](table::Table) at a time, and its [`Selection`] keeps only
//! those of the page. Tables are cached, so only the scopes that have changed are parsed again. A
//! listing takes a new turn for each piece of work, so that a long one lets others in between.

mod cache;
mod order;
mod scan;
mod selection;
mod table;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use xsieve_engine::{Result, Time};

use super::previews::Turns;
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::page::Paging;
use cache::TableCache;
use scan::Scan;
use selection::Selection;

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RecordQuery {
    /// Only the records of this scope. The default scope's name is empty.
    pub scope: Option<String>,
    /// Only the records with exactly this key.
    pub key: Option<String>,
    /// The name or path of the field to sort by; otherwise they come by scope and key.
    pub sort: Option<String>,
    /// Reverses the order. Records that lack the field still come last.
    #[serde(default)]
    pub descending: bool,
    /// Only the values of the fields with these names or paths; all, if there is none.
    #[serde(skip)]
    #[param(ignore)]
    pub fields: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RecordList {
    pub items: Vec<RecordInfo>,
    #[schema(required)]
    pub next: Option<String>,
    /// How many records were found, on all pages together.
    pub total: u64,
    /// The first 1,500 fields of the records that were looked at, whether or not they were found.
    pub fields: Vec<RecordField>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RecordInfo {
    pub scope: String,
    /// Null in a view without a `key`.
    pub key: Option<String>,
    /// When it was last published.
    pub at: Time,
    /// Its scope has been silent for longer than the view's `stale_after`.
    pub stale: bool,
    /// In the order of the record. A field that repeats has several.
    pub values: Vec<RecordValue>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RecordField {
    /// As the builder names it.
    pub name: String,
    /// XPath, relative to the record.
    pub path: String,
    /// The unit that the data gives apart from the value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

impl RecordField {
    pub fn is_called(&self, name_or_path: &str) -> bool {
        self.name == name_or_path || self.path == name_or_path
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RecordValue {
    #[serde(flatten)]
    pub field: RecordField,
    /// Its first 4 KiB.
    pub value: String,
}

pub struct Records {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    turns: Turns,
    cache: TableCache,
}

impl Records {
    pub(crate) fn new(node: Arc<Node>, catalog: Arc<CatalogCache>) -> Self {
        let at_once = node.settings.limits.previews_at_once;
        let turns = Turns::new(at_once, node.counters.previews_running.clone());
        Self {
            node,
            catalog,
            turns,
            cache: TableCache::default(),
        }
    }

    /// Each word of the search must be in a record's scope, its key or one of its values.
    pub async fn list(
        &self,
        caller: &Caller,
        view: &str,
        query: &RecordQuery,
        paging: &Paging,
    ) -> Result<RecordList> {
        let visible = self.catalog.visible_part(caller, view).await?;
        let selection = Selection::new(query, paging, visible.view.spec().mode)?;
        let scan = Scan {
            node: &self.node,
            turns: &self.turns,
            cache: visible.is_everything().then_some(&self.cache),
            user: caller.id(),
            visible,
            query,
        };
        Ok(scan.run(selection).await?.finish())
    }

    pub(crate) fn forget_tables(&self) {
        self.cache.clear();
    }
}
