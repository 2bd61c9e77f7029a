//! Archivers: continuous consumers that store what they read, in one commit with how far they have
//! read.

use futures_util::future::join_all;
use xsieve_broker::{Error, ErrorKind, Result, Time};
use xsieve_store::codec::to_json;
use xsieve_store::{Batch, sql};

use crate::mediator::QueryOptions;
use crate::registry::{ArchiverProgress, RegistryEntry};
use crate::sql::{Predicate, SelectQuery};
use crate::{Answer, QueryType, Rgma};

impl Rgma {
    /// Lets every archiver catch up. Nodes that meet here do no harm, as only one of them can move
    /// an archiver on.
    pub(crate) async fn archive(&self) -> Result {
        loop {
            let mut archivers = self.entries_where(sql!("WHERE e.progress <> ''")).await?;
            archivers.retain(|entry| entry.producer.is_valid(self.broker.now()));
            let behind = join_all(archivers.iter().map(|entry| self.archive_more(entry))).await;
            if !behind
                .into_iter()
                .collect::<Result<Vec<bool>>>()?
                .contains(&true)
            {
                return Ok(());
            }
        }
    }

    /// Says whether more is waiting.
    async fn archive_more(&self, entry: &RegistryEntry) -> Result<bool> {
        let before = entry.progress();
        let (answer, failure) = match self.read_for(entry, before.cursor.as_deref()).await {
            Ok(answer) => {
                let failure = answer.warnings.first().filter(|_| answer.partial).cloned();
                (answer, failure)
            }
            Err(error) if matches!(error.kind(), ErrorKind::Store | ErrorKind::Internal) => {
                return Err(error);
            }
            Err(refusal) => (
                Answer {
                    cursor: before.cursor.clone(),
                    ..Answer::default()
                },
                Some(refusal.to_string()),
            ),
        };
        let progress = ArchiverProgress {
            cursor: answer.cursor,
            missed: before.missed + answer.missed,
            failure,
        };
        if progress == before {
            return Ok(false);
        }
        let advance = "UPDATE rgma_entries SET progress = ? WHERE id = ? AND progress = ?";
        let mut batch =
            Batch::guarded(sql!(advance, to_json(&progress), entry.id, &entry.progress));
        entry.append(&answer.rows, self.broker.now(), &mut batch);
        Ok(self.broker.store().try_write(batch).await? && answer.has_more)
    }

    async fn read_for(&self, entry: &RegistryEntry, cursor: Option<&str>) -> Result<Answer> {
        let (producer, predicate) = (&entry.producer, entry.declaration.predicate.as_deref());
        let directory = self.broker.directory().await?;
        let owner = producer.owner.and_then(|owner| directory.user(owner));
        let asker = self
            .asker(Some(&owner.ok_or(Error::not_found("owner any more"))?))
            .await?;
        let table = self.table_by_id(entry.table).await?;
        asker.require_archiving(&table)?;
        let manner = QueryOptions {
            query: QueryType::Continuous,
            since: Some(Time::default()),
            producers: entry.declaration.sources.clone(),
            // An archiver that anyone can read must not republish what was kept from them.
            open_only: !producer.is_for_few(),
            whole_only: true,
            ..QueryOptions::default()
        };
        let select =
            SelectQuery::whole_rows(table.name(), predicate, Predicate::region_of(predicate));
        let mut answer = self.answer(&asker, &select, &manner, cursor).await?;
        // What a peer kept back of a row's key or time would make the copy useless.
        let (own, before) = (table.definition.columns.len(), answer.rows.len());
        let is_whole = |row: &Vec<serde_json::Value>| {
            table
                .definition
                .columns
                .iter()
                .zip(row)
                .all(|(column, cell)| !(column.primary_key && cell.is_null()))
                && row.iter().skip(own).all(|cell| !cell.is_null())
        };
        answer.rows.retain(is_whole);
        answer.missed += (before - answer.rows.len()) as u64;
        Ok(answer)
    }
}
