//! Archivers: continuous consumers that store what they read, in one commit with how far they have
//! read.

use futures_util::future::join_all;
use xsieve_broker::{Error, ErrorKind, Result, Time};

use crate::access::Asker;
use crate::model::{Answer, ArchiverProgress, Producer, QueryOptions, QueryType, RegistryEntry};
use crate::schema::{Definition, RgmaRow};
use crate::service::Rgma;
use crate::sql::{Predicate, SelectQuery};

impl Rgma {
    /// Lets every archiver catch up. Several nodes may do so at once, because only one of them can
    /// move an archiver on.
    pub(crate) async fn archive(&self) -> Result {
        loop {
            let mut archivers = self.store.entries_of_archivers().await?;
            archivers.retain(|entry| entry.producer.is_valid(self.broker.node.now()));

            let steps = archivers.iter().map(|entry| self.archive_more(entry));
            let mut is_any_behind = false;
            for is_behind in join_all(steps).await {
                is_any_behind |= is_behind?;
            }
            if !is_any_behind {
                return Ok(());
            }
        }
    }

    /// Says whether more is waiting.
    async fn archive_more(&self, entry: &RegistryEntry) -> Result<bool> {
        let before = entry.progress();
        let answer = match self
            .read_for_archiver(entry, before.cursor.as_deref())
            .await
        {
            Ok(answer) => answer,
            Err(error) if matches!(error.kind(), ErrorKind::Store | ErrorKind::Internal) => {
                return Err(error);
            }
            // The archiver stays where it is, and its owner can read why.
            Err(refusal) => Answer {
                cursor: before.cursor.clone(),
                partial: true,
                warnings: vec![refusal.to_string()],
                ..Answer::default()
            },
        };

        let progress = ArchiverProgress {
            cursor: answer.cursor.clone(),
            missed: before.missed + answer.missed,
            failure: answer.why_partial().or(answer.passed_over.first()).cloned(),
        };
        if progress == before {
            return Ok(false);
        }

        let now = self.broker.node.now();
        let is_stored = self
            .store
            .insert_archived_rows(entry, &progress, &answer.rows, now)
            .await?;
        if is_stored && !answer.rows.is_empty() {
            self.new_rows.send_replace(());
        }
        Ok(is_stored && answer.has_more)
    }

    async fn read_for_archiver(
        &self,
        entry: &RegistryEntry,
        cursor: Option<&str>,
    ) -> Result<Answer> {
        let asker = self.owner_as_asker(&entry.producer).await?;
        let table = self.table_by_id(entry.table).await?;
        asker.require_archiving(&table)?;

        let options = QueryOptions {
            query: QueryType::Continuous,
            since: Some(Time::default()),
            producers: entry.declaration.sources.clone(),
            // A public archiver skips restricted producers, so that it cannot publish their rows.
            open_only: !entry.producer.is_private(),
            whole_only: true,
            ..QueryOptions::default()
        };
        let predicate = entry.declaration.predicate.as_deref();
        let region = Predicate::region_of(predicate);
        let select = SelectQuery::whole_rows(table.name(), predicate, region);
        let mut answer = self.answer(&asker, &select, &options, cursor).await?;

        if self.table_by_id(table.id).await?.revision != table.revision {
            return Err(Error::unavailable("the table's columns are being changed"));
        }

        let received = answer.rows.len();
        answer
            .rows
            .retain(|row| can_be_archived(row, &table.definition));
        answer.missed += (received - answer.rows.len()) as u64;
        for row in &mut answer.rows {
            table.add_dropped_cells(row);
        }
        Ok(answer)
    }

    async fn owner_as_asker(&self, producer: &Producer) -> Result<Asker> {
        let directory = self.broker.users.directory().await?;
        let Some(owner) = producer.owner.and_then(|owner| directory.user(owner)) else {
            return Err(Error::not_found("owner any more"));
        };
        self.asker(Some(&owner)).await
    }
}

/// A copy is useless if a peer has withheld part of the row's key, or a system column.
fn can_be_archived(row: &RgmaRow, table: &Definition) -> bool {
    row.iter().enumerate().all(|(index, cell)| {
        let is_needed = table
            .columns
            .get(index)
            .is_none_or(|column| column.primary_key);
        !(is_needed && cell.is_null())
    })
}
