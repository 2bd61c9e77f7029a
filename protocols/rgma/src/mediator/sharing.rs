//! Answering a peer that asks for this server's rows of a table.

use futures_util::future::BoxFuture;
use tokio::time::Instant;
use xsieve_broker::{Caller, Result, Span};

use super::cursor::StreamCursor;
use super::gathered::{Gathered, TableSearch};
use super::waiting::end_of_wait;
use crate::executor::QueryTable;
use crate::model::{ProducerId, QueryType, no_table};
use crate::peers::{Share, ShareRequest};
use crate::service::Rgma;
use crate::sql::{Region, SelectQuery};

impl Rgma {
    /// The future is boxed, so that its code is compiled here and not in each crate that calls it.
    pub fn share<'a>(
        &'a self,
        caller: &'a Caller,
        name: &'a str,
        request: ShareRequest,
    ) -> BoxFuture<'a, Result<Share>> {
        Box::pin(self.answer_peer(caller, name, request))
    }

    async fn answer_peer(
        &self,
        caller: &Caller,
        name: &str,
        request: ShareRequest,
    ) -> Result<Share> {
        let asker = self.asker(Some(caller)).await?;
        let region = request.region.bounded();
        let options = &request.options;
        let cursor = request
            .cursor
            .as_deref()
            .map(StreamCursor::read)
            .transpose()?;
        let search = TableSearch {
            asker: &asker,
            table: name,
            view: None,
            region: &region,
            options,
            cursor: cursor.as_ref(),
        };
        let wait = request.wait.unwrap_or_default();
        let (table, gathered) = self.await_local_rows(search, wait).await?;

        let definition = table.definition.clone();
        let cached = table.cached.as_ref();
        let replaced = cached
            .map(|cached| cached.replaced.clone())
            .unwrap_or_default();
        let select = select_for_peer(&table, &region, options.query);
        let result = self
            .executor
            .execute(&select, vec![table], usize::MAX)
            .await?;
        Ok(Share {
            table: definition,
            predicates: gathered.predicates,
            columns: result.columns,
            rows: result.rows,
            failures: gathered.failures,
            cursor: options.is_continuous().then(|| gathered.cursor.write()),
            missed: gathered.missed,
            has_more: gathered.has_more,
            replaced,
        })
    }

    async fn await_local_rows(
        &self,
        search: TableSearch<'_>,
        wait: Span,
    ) -> Result<(QueryTable, Gathered)> {
        let producers = &search.options.producers;
        let ids: Vec<ProducerId> = producers.iter().map(|address| address.id).collect();
        let chosen = if ids.is_empty() {
            None
        } else {
            Some(ids.as_slice())
        };

        let deadline = end_of_wait(wait);
        loop {
            let mut new_rows = self.new_rows.subscribe();
            let mut gathered = self.gather_locally(search, chosen).await?;
            let Some(table) = gathered.table.take() else {
                return Err(no_table(search.table));
            };

            let has_news = !table.loose.is_empty() || gathered.missed > 0;
            if has_news || Instant::now() >= deadline || self.stopping.is_cancelled() {
                return Ok((table, gathered));
            }
            self.await_rows_here(&mut new_rows, deadline).await;
        }
    }
}

/// Selects the rows in the peer's region, as far as it is safe to leave the others out.
fn select_for_peer(table: &QueryTable, region: &Region, query: QueryType) -> SelectQuery {
    let definition = &table.definition;
    let can_filter_by = |column: &str| {
        let is_readable = table.access.condition(Some(column)).is_some();
        // A latest row that fails the condition must still go, to displace an older one of its key
        // from another server. Only a test of the key itself fails for both rows alike.
        let is_in_key = definition.key().any(|key| key.eq_ignore_ascii_case(column));
        is_readable && (query != QueryType::Latest || is_in_key)
    };
    let condition = region.condition(definition, &can_filter_by);
    SelectQuery::whole_rows(&definition.name, Some(&condition), Region::default())
}
