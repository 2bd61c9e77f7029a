//! The producers of a source that fills tables: one for each of its scopes.

use xsieve_broker::{Error, Result, Role, Span};

use crate::model::{Declaration, Producer, ProducerId, RegistryEntry, StoredTable};
use crate::service::Rgma;
use crate::store::RowsToStore;

pub(super) struct SourceProducer {
    pub source: String,
    pub declaration: Declaration,
    /// With `None`, the rows are for all the table's readers.
    pub readers: Option<Vec<String>>,
    pub every: Option<Span>,
}

impl SourceProducer {
    /// Brings the registry in line with the configuration, and gives all the producer's entries.
    pub async fn register(
        &self,
        rgma: &Rgma,
        scope: &str,
        tables: &[&StoredTable],
    ) -> Result<(ProducerId, Vec<RegistryEntry>)> {
        let producer = self.open(rgma, scope).await?;
        let entries = rgma.store.entries_of_producer(producer.id).await?;

        let mut has_changed = false;
        for table in tables {
            let entry = entries.iter().find(|entry| entry.table == table.id);
            if entry.is_none_or(|entry| self.has_other_periods(&entry.declaration)) {
                let asker = rgma.asker(None).await?;
                rgma.declare(&asker, &producer, table, self.declaration.clone())
                    .await?;
                has_changed = true;
            }
        }
        if !has_changed {
            return Ok((producer.id, entries));
        }

        let entries = rgma.store.entries_of_producer(producer.id).await?;
        let is_declared =
            |table: &&StoredTable| entries.iter().any(|entry| entry.table == table.id);
        if !tables.iter().all(is_declared) {
            return Err(Error::conflict("its table was dropped meanwhile"));
        }
        Ok((producer.id, entries))
    }

    /// Its rows stay in the history, but none is the latest any more.
    pub async fn retire(&self, rgma: &Rgma, scope: &str) -> Result {
        let Some(producer) = rgma.store.producer_of_source(&self.name(scope)).await? else {
            return Ok(());
        };
        let mut no_rows = RowsToStore::new(producer.id, rgma.broker.node.now());
        for entry in rgma.store.entries_of_producer(producer.id).await? {
            no_rows.replace_earlier_rows(&entry);
        }
        rgma.store_rows(no_rows).await?;
        Ok(())
    }

    fn has_other_periods(&self, stored: &Declaration) -> bool {
        stored.keep_history != self.declaration.keep_history
            || stored.keep_latest != self.declaration.keep_latest
    }

    /// A producer's predicate cannot change, so another predicate makes another producer.
    fn name(&self, scope: &str) -> String {
        let mut name = self.source.clone();
        if !scope.is_empty() && !name.ends_with(&format!("/{scope}")) {
            name += &format!("/{scope}");
        }
        if let Some(predicate) = &self.declaration.predicate {
            name += &format!(" where {predicate}");
        }
        name
    }

    async fn open(&self, rgma: &Rgma, scope: &str) -> Result<Producer> {
        let name = self.name(scope);
        let directory = rgma.broker.users.directory().await?;
        // A reader who has no account yet gets the rows from the first poll after they have one.
        let visible_to = self.readers.as_ref().map(|names| {
            let known = names.iter().filter_map(|name| directory.named(name).ok());
            known.collect()
        });
        let two_polls = Span(self.every.unwrap_or_default().millis().saturating_mul(2));
        let ttl = Some(two_polls.max(rgma.settings.termination_interval));

        let Some(mut producer) = rgma.store.producer_of_source(&name).await? else {
            let producer = Producer {
                id: ProducerId::random(),
                name: Some(name),
                alive_at: rgma.broker.node.now(),
                ttl,
                visible_to,
                ..Producer::default()
            };
            rgma.store.insert_producer(&producer).await?;
            return Ok(producer);
        };

        if producer.visible_to != visible_to || producer.ttl != ttl || producer.closed_at.is_some()
        {
            producer.visible_to = visible_to;
            producer.ttl = ttl;
            producer.closed_at = None;
            rgma.save_producer(&producer).await?;
        }
        Ok(producer)
    }
}

impl Rgma {
    /// Any publisher can take a table's name, and would then decide who reads the source's data.
    pub(super) async fn check_fillable(&self, table: &StoredTable) -> Result {
        self.asker(None).await?.require_publishing(table)?;
        let directory = self.broker.users.directory().await?;
        match table.owner.and_then(|owner| directory.user(owner)) {
            Some(owner) if owner.role() != Role::Admin => Err(Error::forbidden(format!(
                "the table {} is {}'s, and a source fills only the administrators' tables",
                table.name(),
                owner.name()
            ))),
            _ => Ok(()),
        }
    }
}
