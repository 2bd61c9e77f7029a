//! This server's share of a table, for its own queries and for its peers'.

use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;
use xsieve_broker::{Caller, Error, Result, Span};

use super::{Gathered, LONGEST_WAIT, Peer, QueryOptions, QueryType, StreamCursor};
use crate::Rgma;
use crate::access::Asker;
use crate::executor::{Cached, QueryTable, ResultSet};
use crate::registry::{ProducerKind, RegistryEntry, no_table};
use crate::schema::Definition;
use crate::sql::{Predicate, Region, SelectQuery};

/// What one server asks of another. It never passes the question on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ShareRequest {
    manner: QueryOptions,
    region: Region,
    cursor: Option<String>,
    /// Say nothing until there are rows after the cursor, for this long at most.
    pub(super) wait: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Share {
    pub(super) table: Definition,
    /// Those of all the producers that the asker may know of.
    pub(super) predicates: Vec<Option<String>>,
    pub(super) columns: Vec<String>,
    pub(super) rows: Vec<Vec<Value>>,
    pub(super) failures: Vec<String>,
    pub(super) cursor: Option<String>,
    pub(super) missed: u64,
    pub(super) has_more: bool,
}

impl ShareRequest {
    /// `None` if the query is directed to producers elsewhere.
    pub(super) fn for_peer(
        peer: &Peer,
        region: &Region,
        manner: &QueryOptions,
        cursor: Option<&StreamCursor>,
    ) -> Option<Self> {
        let producers: Vec<_> = manner
            .producers
            .iter()
            .filter(|own| peer.serves(&own.url))
            .cloned()
            .collect();
        // A peer that could not be reached at the start is asked for all that has come since.
        let since = cursor.map(|cursor| cursor.since).or(manner.since);
        let cursor = cursor.and_then(|cursor| cursor.peers.get(peer.url()).cloned());
        (manner.producers.is_empty() || !producers.is_empty()).then(|| Self {
            manner: QueryOptions {
                producers,
                since,
                ..manner.clone()
            },
            region: region.clone(),
            cursor,
            wait: None,
        })
    }
}

impl Rgma {
    pub async fn share(&self, caller: &Caller, name: &str, request: ShareRequest) -> Result<Share> {
        let (asker, region, manner) = (
            self.asker(Some(caller)).await?,
            request.region.bounded(),
            &request.manner,
        );
        let only = Some(
            manner
                .producers
                .iter()
                .map(|own| own.id)
                .collect::<Vec<_>>(),
        )
        .filter(|ids| !ids.is_empty());
        let cursor = request
            .cursor
            .as_deref()
            .map(StreamCursor::read)
            .transpose()?;
        let deadline =
            Instant::now() + Duration::from(request.wait.unwrap_or_default().min(LONGEST_WAIT));
        let (relation, findings) = loop {
            let mut news = self.news.subscribe();
            let mut findings = self
                .find_locally(&asker, name, &region, manner, only.clone(), cursor.as_ref())
                .await?;
            let relation = findings.relation.take().ok_or_else(|| no_table(name))?;
            if !relation.loose.is_empty()
                || findings.missed > 0
                || Instant::now() >= deadline
                || self.stopping.is_cancelled()
            {
                break (relation, findings);
            }
            self.await_news(&mut news, deadline).await;
        };
        let table = relation.definition.clone();
        // A newer row that fails the condition must still go, to displace an older one of its key
        // from elsewhere.
        let can_filter = |column: &str| {
            (manner.query != QueryType::Latest
                || table.key().any(|key| key.eq_ignore_ascii_case(column)))
                && relation.sight.condition(Some(column)).is_some()
        };
        let select = SelectQuery::whole_rows(
            &table.name,
            Some(&region.condition(&table, &can_filter)),
            Region::default(),
        );
        let ResultSet { columns, rows } = self.execute(&select, vec![relation], usize::MAX).await?;
        let Gathered {
            failures,
            cursor,
            missed,
            has_more,
            predicates,
            ..
        } = findings;
        let cursor = (manner.query == QueryType::Continuous).then(|| cursor.write());
        Ok(Share {
            table,
            predicates,
            columns,
            rows,
            failures,
            cursor,
            missed,
            has_more,
        })
    }

    /// With `only`, just those producers are read. There is no relation if there is no such table
    /// here.
    pub(super) async fn find_locally(
        &self,
        asker: &Asker,
        name: &str,
        region: &Region,
        manner: &QueryOptions,
        only: Option<Vec<i64>>,
        cursor: Option<&StreamCursor>,
    ) -> Result<Gathered> {
        let now = self.broker.now();
        let start = || StreamCursor {
            since: manner.since.unwrap_or(now),
            ..StreamCursor::default()
        };
        let mut findings = Gathered {
            cursor: cursor.cloned().unwrap_or_else(start),
            ..Gathered::default()
        };
        let Some(table) = self.find_table(name).await? else {
            return Ok(findings);
        };
        let mut relation = QueryTable::new(
            table.definition.clone(),
            manner.query.merge(),
            asker.sight_of_table(&table)?,
        );
        if relation.sight.is_nothing() {
            let refusal = Error::forbidden(format!(
                "you are not among the readers of the table {}",
                table.name()
            ));
            return Err(if asker.knows(&table) {
                refusal
            } else {
                no_table(name)
            });
        }
        let all = self.entries_of_table(&table).await?;
        let (mut entries, mut withheld): (Vec<&RegistryEntry>, Vec<i64>) = Default::default();

        for entry in &all {
            let (sight, producer) = (asker.sight_of_entry(entry)?, &entry.producer);
            withheld.extend((!asker.sees(entry) || !sight.is_everything()).then_some(entry.id));
            if !asker.sees(entry) || sight.is_nothing() {
                relation.has_secrets = true;
                continue;
            }
            findings
                .predicates
                .push(entry.declaration.predicate.clone());
            if (producer.is_open() || !manner.open_only)
                && (sight.is_everything() || !manner.whole_only)
            {
                relation
                    .narrowed
                    .extend((!sight.is_everything()).then_some((entry.id, sight)));
                entries.push(entry);
            }
        }
        findings.predicates.sort();
        findings.predicates.dedup();
        for id in only
            .iter()
            .flatten()
            .filter(|id| entries.iter().all(|entry| entry.producer.id != **id))
        {
            findings
                .failures
                .push(format!("there is no producer {id} of {}", table.name()));
        }
        let can_matter = |entry: &RegistryEntry| {
            region.is_everything()
                || Predicate::region_of(entry.declaration.predicate.as_deref())
                    .overlaps(region, &table.definition)
        };
        entries.retain(|entry| {
            entry.producer.answers(manner.query)
                && only
                    .as_ref()
                    .is_none_or(|ids| ids.contains(&entry.producer.id))
        });
        let mut of_kind = |kind| {
            entries
                .extract_if(.., |entry| entry.producer.kind == kind)
                .filter(|entry| can_matter(entry))
                .collect::<Vec<_>>()
        };
        let (registered, on_demand) = (
            of_kind(ProducerKind::Registered),
            of_kind(ProducerKind::OnDemand),
        );
        for at in registered
            .iter()
            .filter(|entry| entry.producer.is_valid(now))
            .filter_map(|entry| entry.producer.elsewhere.as_ref())
        {
            if !self.settings.peers.iter().any(|peer| peer.serves(&at.url)) {
                findings.failures.push(format!(
                    "the producer {} is at {}, which is not among rgma.peer",
                    at.id, at.url
                ));
            }
        }
        for rows in join_all(
            on_demand
                .iter()
                .map(|entry| self.ask_on_demand(entry, &table)),
        )
        .await
        {
            match rows {
                Ok(rows) => relation.loose.extend(rows.into_iter().map(|row| (row, 0))),
                Err(cause) => findings.failures.push(cause),
            }
        }
        if manner.query == QueryType::Continuous {
            entries.retain(|entry| can_matter(entry));
            findings
                .cursor
                .entries
                .retain(|id, _| all.iter().any(|entry| entry.id == *id));
            relation.loose = self
                .read_on(&entries, manner, cursor.is_none(), &mut findings)
                .await?;
        } else if !entries.is_empty() {
            // The cache has them all in one table, where leaving some out would save nothing.
            self.refresh_cache(&table, &entries).await?;
            let circular = entries
                .iter()
                .filter(|entry| manner.newest_only && entry.producer.buffer.is_some());
            relation.since = manner.since;
            relation.cached = Some(Cached {
                table: table.id,
                entries: entries.iter().map(|entry| entry.id).collect(),
                single_rows: circular
                    .filter(|_| manner.query == QueryType::History)
                    .map(|entry| (entry.id, entry.head))
                    .collect(),
                withheld,
                has_copies: entries
                    .iter()
                    .any(|entry| entry.producer.kind == ProducerKind::Archiver),
                now: self.broker.now(),
            });
        }
        Ok(Gathered {
            relation: Some(relation),
            ..findings
        })
    }
}
