//! The mediator: finds the producers that can matter to a query, here and on peers, and puts their
//! rows together.

mod local;
mod on_demand;
mod peers;
mod stream;

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{join_all, select_all, try_join_all};
pub use local::{Share, ShareRequest};
pub use on_demand::OnDemand;
pub use peers::{Peer, PeerSettings};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stream::StreamCursor;
use tokio::time::Instant;
use utoipa::ToSchema;
use xsieve_broker::{Error, ErrorKind, Result, Span, Time, require};

use crate::Rgma;
use crate::access::{Asker, ReadAccess};
use crate::executor::{Merge, QueryTable, ResultSet};
use crate::registry::{Producer, ProducerAddress, ProducerKind, no_table};
use crate::sql::{Region, SelectQuery};

pub(crate) const LONGEST_WAIT: Span = Span::seconds(30);
/// How soon a waiting consumer sees what another node of the cluster stored.
const LOOK_AGAIN: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum QueryType {
    /// The newest row of each primary key, unless it has expired.
    #[default]
    Latest,
    /// Every row that is kept.
    History,
    /// New rows, as they come.
    Continuous,
    /// Only what on-demand producers say now.
    Static,
}

impl QueryType {
    pub(crate) const ALL: [Self; 4] = [Self::Latest, Self::History, Self::Continuous, Self::Static];

    fn merge(self) -> Merge {
        match self {
            Self::Latest | Self::Static => Merge::Latest,
            Self::History => Merge::History,
            Self::Continuous => Merge::None,
        }
    }
}

impl Producer {
    /// An archiver's rows were all streamed by someone else before.
    pub(crate) fn answers(&self, query: QueryType) -> bool {
        match (self.kind, query) {
            (ProducerKind::OnDemand, _) => matches!(query, QueryType::Latest | QueryType::Static),
            (_, QueryType::Latest) => !self.has_no_latest,
            (_, QueryType::History) => !self.has_no_history,
            (kind, QueryType::Continuous) => kind != ProducerKind::Archiver,
            (_, QueryType::Static) => false,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Answer {
    pub columns: Vec<String>,
    #[schema(value_type = Vec<Vec<Value>>)]
    pub rows: Vec<Vec<Value>>,
    /// Some producer that may matter could not be asked; the warnings say which.
    pub partial: bool,
    pub warnings: Vec<String>,
    /// Of a continuous query: how many rows were gone before it could read them.
    pub missed: u64,
    /// Of a continuous query: where to go on from.
    pub cursor: Option<String>,
    /// Of a statement that is no query: what it did.
    pub done: Option<String>,
    /// More rows are waiting.
    #[serde(skip)]
    pub(crate) has_more: bool,
}

/// How a query is to be answered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct QueryOptions {
    pub query: QueryType,
    /// Only rows from then on: by their timestamps, or for a continuous query by when they were
    /// stored.
    pub since: Option<Time>,
    /// A continuous query reads nothing that was stored later.
    pub until: Option<Time>,
    /// Only these; with none, the mediator chooses.
    pub producers: Vec<ProducerAddress>,
    /// A circular buffer gives only its newest row, as in 2002.
    pub newest_only: bool,
    /// How many overwritten rows the consumer's own queue would have held.
    pub queue: u32,
    /// Leave out producers that are not open to all, as the rows will be.
    pub open_only: bool,
    /// Leave out producers that the asker cannot read whole.
    pub whole_only: bool,
}

/// What was found of one table, and what went wrong.
#[derive(Default)]
pub(crate) struct Gathered {
    pub relation: Option<QueryTable>,
    pub failures: Vec<String>,
    pub cursor: StreamCursor,
    pub missed: u64,
    pub has_more: bool,
    /// The predicates of the producers that were considered.
    pub predicates: Vec<Option<String>>,
}

impl Rgma {
    /// One look at the producers.
    pub(crate) async fn answer(
        &self,
        asker: &Asker,
        select: &SelectQuery,
        manner: &QueryOptions,
        cursor: Option<&str>,
    ) -> Result<Answer> {
        let is_continuous = manner.query == QueryType::Continuous;
        let row_by_row = "a continuous query tests each row of one table alone: \
            it has no join, subquery, aggregate, DISTINCT, ORDER BY or LIMIT";
        require(!is_continuous || select.is_row_by_row, row_by_row)?;
        require(
            is_continuous || cursor.is_none(),
            "only a continuous query takes a cursor",
        )?;
        let cursor = cursor.map(StreamCursor::read).transpose()?;
        let gather = |crate::sql::TableUse {
                          name: table,
                          region,
                      }: &'_ crate::sql::TableUse| {
            let (table, region, cursor) = (table.clone(), region.clone(), cursor.as_ref());
            async move { self.gather(asker, &table, &region, manner, cursor).await }
        };
        let (mut answer, mut relations) = (Answer::default(), Vec::new());
        for findings in try_join_all(select.tables.iter().map(gather).collect::<Vec<_>>()).await? {
            answer.partial |= !findings.failures.is_empty();
            answer.warnings.extend(
                findings
                    .failures
                    .iter()
                    .map(|cause| format!("the answer is partial: {cause}")),
            );
            (answer.missed, answer.has_more) = (findings.missed, findings.has_more);
            answer.cursor = is_continuous.then(|| findings.cursor.write());
            relations.extend(findings.relation);
        }
        answer.warnings.dedup();
        if answer.missed > 0 {
            answer.warnings.push(format!(
                "{} rows were overwritten or expired before they were read",
                answer.missed
            ));
        }
        answer.warnings.extend(advice(select, manner, &relations));
        let Some(relation) = relations.first().filter(|_| is_continuous) else {
            let ResultSet { columns, rows } = self
                .execute(select, relations, self.settings.max_rows)
                .await?;
            return Ok(Answer {
                columns,
                rows,
                ..answer
            });
        };
        let ResultSet { columns, rows } = self
            .execute(select, vec![relation.with_rows(&[])], usize::MAX)
            .await?;
        // Only an aggregate makes a row out of none.
        require(rows.is_empty(), row_by_row)?;
        self.filter_rows(select, relation, &mut answer).await?;
        Ok(Answer { columns, ..answer })
    }

    /// A row on which the query fails must not stop the stream for good, so it is found by halving,
    /// and left out.
    async fn filter_rows(
        &self,
        select: &SelectQuery,
        relation: &QueryTable,
        answer: &mut Answer,
    ) -> Result {
        let (mut waiting, mut failures) = (vec![&relation.loose[..]], (0, None));
        let deadline = Instant::now() + Duration::from(self.settings.timeout);
        while let Some(rows) = waiting.pop().filter(|rows| !rows.is_empty()) {
            match self
                .execute(select, vec![relation.with_rows(rows)], usize::MAX)
                .await
            {
                Ok(output) => answer.rows.extend(output.rows),
                Err(cause)
                    if cause.is(ErrorKind::Invalid) && rows.len() == 1
                        || Instant::now() > deadline =>
                {
                    failures = (failures.0 + rows.len() as u64, Some(cause.to_string()));
                }
                Err(error) if error.is(ErrorKind::Invalid) => {
                    waiting.extend([&rows[rows.len() / 2..], &rows[..rows.len() / 2]])
                }
                Err(error) => return Err(error),
            }
        }
        answer.missed += failures.0;
        answer.warnings.extend(failures.1.map(|cause| {
            format!(
                "{} rows were left out, as the query failed: {cause}",
                failures.0
            )
        }));
        Ok(())
    }

    /// Goes on with a continuous query until it has something to say, for `wait` at most.
    pub(crate) async fn await_answer(
        &self,
        asker: &Asker,
        select: &SelectQuery,
        manner: &QueryOptions,
        mut cursor: Option<String>,
        wait: Span,
    ) -> Result<Answer> {
        let start = Instant::now();
        let deadline = start + Duration::from(wait.min(LONGEST_WAIT));
        loop {
            let mut news = self.news.subscribe();
            let answer = self
                .answer(asker, select, manner, cursor.as_deref())
                .await?;
            // Rows that the query passed over are no reason to come back empty.
            let patience = if answer.has_more {
                deadline.max(start + Duration::from(self.settings.timeout))
            } else {
                deadline
            };
            let has_news = !answer.rows.is_empty() || answer.missed > 0 || answer.cursor.is_none();
            if has_news || Instant::now() >= patience || self.stopping.is_cancelled() {
                return Ok(answer);
            }
            cursor = answer.cursor;
            if let (
                [
                    crate::sql::TableUse {
                        name: table,
                        region,
                    },
                ],
                Some(cursor),
                false,
            ) = (&select.tables[..], &cursor, answer.has_more)
            {
                let (cursor, left) = (
                    StreamCursor::read(cursor)?,
                    deadline.saturating_duration_since(Instant::now()),
                );
                let mut signals = vec![self.await_news(&mut news, deadline).boxed()];
                for (peer, request) in self.requests_to_peers(asker, region, manner, Some(&cursor))
                {
                    signals.push(peer.await_rows(table, request, left).boxed());
                }
                select_all(signals).await;
            }
        }
    }

    async fn await_news(&self, news: &mut tokio::sync::watch::Receiver<()>, deadline: Instant) {
        let until = if self.broker.store().is_shared() {
            deadline.min(Instant::now() + LOOK_AGAIN)
        } else {
            deadline
        };
        self.stopping
            .run_until_cancelled(tokio::time::timeout_at(until, news.changed()))
            .await;
    }

    fn requests_to_peers(
        &self,
        asker: &Asker,
        region: &Region,
        manner: &QueryOptions,
        cursor: Option<&StreamCursor>,
    ) -> Vec<(&Peer, ShareRequest)> {
        let is_usable = |peer: &&Peer| {
            asker.is_named(peer.readers()) && !(manner.open_only && peer.readers().is_some())
        };
        let request = |peer| {
            let request = ShareRequest::for_peer(peer, region, manner, cursor)?;
            Some((peer, request))
        };
        self.settings
            .peers
            .iter()
            .filter(is_usable)
            .filter_map(request)
            .collect()
    }

    async fn gather(
        &self,
        asker: &Asker,
        name: &str,
        region: &Region,
        manner: &QueryOptions,
        cursor: Option<&StreamCursor>,
    ) -> Result<Gathered> {
        let is_here =
            |own: &&ProducerAddress| !self.settings.peers.iter().any(|peer| peer.serves(&own.url));
        let here = (!manner.producers.is_empty()).then(|| {
            manner
                .producers
                .iter()
                .filter(is_here)
                .map(|own| own.id)
                .collect()
        });
        let requests = self.requests_to_peers(asker, region, manner, cursor);
        let shares = join_all(
            requests
                .iter()
                .map(|(peer, request)| peer.share(name, request, self.settings.timeout)),
        );
        let (findings, shares) = tokio::join!(
            self.find_locally(asker, name, region, manner, here, cursor),
            shares
        );
        let mut findings = findings?;
        for ((peer, _), share) in requests.iter().zip(shares) {
            match share {
                Ok(None) => {}
                Ok(Some(share)) => findings.add(peer, share, manner.query.merge()),
                Err(_) if peer.is_known_not_to_matter(name, region) => {}
                Err(cause) => findings
                    .failures
                    .push(format!("{} cannot be asked: {cause}", peer.url())),
            }
        }
        match (&findings.relation, findings.failures.first()) {
            (Some(_), _) => Ok(findings),
            (None, Some(failure)) => Err(Error::unavailable(format!(
                "this server has no table {name}, and {failure}"
            ))),
            (None, None) => Err(no_table(name)),
        }
    }
}

impl Gathered {
    fn add(&mut self, peer: &Peer, share: Share, merge: Merge) {
        let relation = self.relation.get_or_insert_with(|| {
            QueryTable::new(share.table.clone(), merge, ReadAccess::everything())
        });
        let table = &relation.definition;
        let shape = |own: &crate::schema::Definition| {
            own.columns
                .iter()
                .map(|column| {
                    (
                        column.name.to_lowercase(),
                        column.kind.affinity(),
                        column.primary_key,
                    )
                })
                .collect::<Vec<_>>()
        };
        if shape(table) != shape(&share.table) {
            return self.failures.push(format!(
                "{} has other columns in its table {}",
                peer.url(),
                table.name
            ));
        }
        let places: Vec<_> = share
            .columns
            .iter()
            .map(|name| table.index_of(name))
            .collect();
        for cells in share.rows {
            let mut row = vec![Value::Null; table.width()];
            places
                .iter()
                .zip(cells)
                .filter_map(|(place, cell)| Some(((*place)?, cell)))
                .for_each(|(at, cell)| row[at] = cell);
            relation.loose.push((row, 0));
        }
        self.failures.extend(
            share
                .failures
                .iter()
                .map(|cause| format!("at {}, {cause}", peer.url())),
        );
        self.cursor
            .peers
            .extend(share.cursor.map(|cursor| (peer.url().into(), cursor)));
        self.missed += share.missed;
        self.has_more |= share.has_more;
    }
}

/// What would otherwise give a wrong answer without a word.
fn advice(select: &SelectQuery, manner: &QueryOptions, relations: &[QueryTable]) -> Vec<String> {
    let keyless = relations
        .iter()
        .map(|own| &own.definition)
        .filter(|table| table.key().next().is_none());
    let keyless = keyless.filter(|_| manner.query == QueryType::Latest).map(|table| {
        format!("{} has no primary key, so latest gives only each producer's newest row; history gives all", table.name)
    });
    let times = select
        .has_iso_time
        .then(|| "timestamps compare as text: write 'YYYY-MM-DD hh:mm:ss', with no T".into());
    keyless.chain(times).collect()
}
