//! Waiting until a continuous query has something to say.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select_all;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use xsieve_broker::{Result, Span};

use super::cursor::StreamCursor;
use super::gathered::TableSearch;
use crate::access::Asker;
use crate::model::{Answer, QueryOptions};
use crate::service::Rgma;
use crate::sql::SelectQuery;

const LONGEST_WAIT: Span = Span::seconds(30);
/// A waiting consumer sees within this time what another node of the cluster stored.
const LOOK_AGAIN: Duration = Duration::from_millis(200);

pub(super) fn end_of_wait(wait: Span) -> Instant {
    Instant::now() + Duration::from(wait.min(LONGEST_WAIT))
}

impl Rgma {
    /// Goes on with a continuous query until it has news, for `wait` at most. Any other query is
    /// answered at once.
    pub(crate) async fn await_answer(
        &self,
        asker: &Asker,
        select: &SelectQuery,
        options: &QueryOptions,
        mut cursor: Option<String>,
        wait: Span,
    ) -> Result<Answer> {
        let deadline = end_of_wait(wait);
        // Rows that the query passed over are no reason to come back empty while more are waiting.
        let busy_deadline = deadline.max(Instant::now() + Duration::from(self.settings.timeout));
        loop {
            // Subscribing first means that no row can slip in between the answer and the wait.
            let mut new_rows = self.new_rows.subscribe();
            let answer = self
                .answer(asker, select, options, cursor.as_deref())
                .await?;

            let has_news = !answer.rows.is_empty() || answer.missed > 0;
            let give_up_at = if answer.has_more {
                busy_deadline
            } else {
                deadline
            };
            if has_news || Instant::now() >= give_up_at || self.stopping.is_cancelled() {
                return Ok(answer);
            }
            let Some(next_cursor) = &answer.cursor else {
                return Ok(answer);
            };

            if !answer.has_more
                && let [table] = &select.tables[..]
            {
                let table = self.resolve(asker, table).await?;
                let cursor = StreamCursor::read(next_cursor)?;
                let search = table.search(asker, options, Some(&cursor));
                self.await_rows_anywhere(search, &mut new_rows, deadline)
                    .await;
            }
            cursor = answer.cursor;
        }
    }

    async fn await_rows_anywhere(
        &self,
        search: TableSearch<'_>,
        new_rows: &mut watch::Receiver<()>,
        deadline: Instant,
    ) {
        let time_left = deadline.saturating_duration_since(Instant::now());
        let mut signals = vec![self.await_rows_here(new_rows, deadline).boxed()];
        for (peer, request) in self.requests_to_peers(search) {
            signals.push(peer.await_rows(search.table, request, time_left).boxed());
        }
        select_all(signals).await;
    }

    /// Returns when there may be new rows, at the deadline, or when the server stops.
    pub(super) async fn await_rows_here(
        &self,
        new_rows: &mut watch::Receiver<()>,
        mut deadline: Instant,
    ) {
        if self.store.is_shared() {
            deadline = deadline.min(Instant::now() + LOOK_AGAIN);
        }
        let signal = timeout_at(deadline, new_rows.changed());
        self.stopping.run_until_cancelled(signal).await;
    }
}
