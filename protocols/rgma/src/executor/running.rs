//! Running a few queries at a time, each on a thread of its own.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use xsieve_broker::{Error, Result, Span, off_thread};

use super::cache::TableCache;
use super::copying::CacheUpdater;
use super::query_table::QueryTable;
use super::sandbox::{self, ResultSet};
use super::sqlite::failed;
use super::view::create_view;
use crate::sql::SelectQuery;
use crate::store::RgmaStore;

const QUERIES_AT_ONCE: usize = 8;

pub(crate) struct Executor {
    pub cache: CacheUpdater,
    tables: Arc<TableCache>,
    permits: Arc<Semaphore>,
    timeout: Span,
}

impl Executor {
    pub fn open(store: RgmaStore, folder: Option<&Path>, timeout: Span) -> Result<Self> {
        let tables = Arc::new(TableCache::open(folder)?);
        Ok(Self {
            cache: CacheUpdater::new(store, tables.clone()),
            tables,
            permits: Arc::new(Semaphore::new(QUERIES_AT_ONCE)),
            timeout,
        })
    }

    pub async fn execute(
        &self,
        select: &SelectQuery,
        tables: Vec<QueryTable>,
        max_rows: usize,
    ) -> Result<ResultSet> {
        let permit = self.permit().await?;
        let cache = self.tables.clone();
        let select = select.clone();
        let timeout = self.timeout;

        let run = move || {
            // The thread goes on if the caller gives up, so the thread holds the permit.
            let _permit = permit;
            let needs_cache = tables.iter().any(|table| table.cached.is_some());
            let connection = cache.connect(needs_cache).map_err(failed)?;
            let mut readable = Vec::new();
            for table in tables {
                let names = create_view(&table, &select, &connection, &cache).map_err(failed)?;
                readable.extend(names);
            }
            sandbox::run(connection, &select.text, readable, timeout, max_rows)
        };
        off_thread(run).await?
    }

    async fn permit(&self) -> Result<OwnedSemaphorePermit> {
        let acquire = self.permits.clone().acquire_owned();
        match tokio::time::timeout(self.timeout.into(), acquire).await {
            Ok(permit) => permit.map_err(Error::internal_from),
            Err(_) => Err(Error::throttled(
                "too many queries are running",
                Span::seconds(2),
            )),
        }
    }
}
