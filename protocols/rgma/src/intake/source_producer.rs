//! The producers of a source that fills tables: one for each of its scopes.

use xsieve_broker::{Error, Principal, Result, Role, Span};
use xsieve_store::codec::to_json;

use crate::model::{
    Declaration, FillingSource, Producer, ProducerId, RegistryEntry, StoredTable, TableAccess,
};
use crate::schema::Definition;
use crate::service::Rgma;

pub(super) struct SourceProducer {
    pub source: String,
    pub declaration: Declaration,
    /// With `None`, the rows are for all the table's readers.
    pub readers: Option<Vec<String>>,
    pub every: Option<Span>,
}

/// What a producer remembers of its source's last data.
pub(super) struct LastData {
    pub usual_root: Option<String>,
    pub warning: Option<String>,
}

impl SourceProducer {
    /// Brings the registry in line with the configuration, and gives all the producer's entries.
    pub async fn register(
        &self,
        rgma: &Rgma,
        scope: &str,
        last_data: LastData,
        tables: &[&StoredTable],
    ) -> Result<(ProducerId, Vec<RegistryEntry>)> {
        let producer = self.open(rgma, scope, last_data).await?;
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

    pub async fn find(&self, rgma: &Rgma, scope: &str) -> Result<Option<Producer>> {
        rgma.store.producer_of_source(&self.name(scope)).await
    }

    /// Applies changed settings to all the source's producers, of which some may never store again.
    pub async fn apply_settings(&self, rgma: &Rgma) -> Result {
        let visible_to = self.visible_to(rgma).await?;
        for mut producer in rgma.store.producers_of_sources().await? {
            let Some(source) = &producer.source else {
                continue;
            };
            if source.name != self.source {
                continue;
            }
            if source.predicate != self.declaration.predicate && producer.closed_at.is_none() {
                rgma.close(&mut producer).await?;
            }
            if producer.visible_to != visible_to {
                producer.visible_to = visible_to.clone();
                rgma.save_producer(&producer).await?;
            }
        }
        Ok(())
    }

    /// A reader who has no account yet gets the rows from the first poll after they have one.
    async fn visible_to(&self, rgma: &Rgma) -> Result<Option<Vec<Principal>>> {
        let directory = rgma.broker.users.directory().await?;
        Ok(self.readers.as_ref().map(|names| {
            let known = names.iter().filter_map(|name| directory.named(name).ok());
            known.collect()
        }))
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

    async fn open(&self, rgma: &Rgma, scope: &str, last_data: LastData) -> Result<Producer> {
        let stored = self.find(rgma, scope).await?;
        let two_polls = Span(self.every.unwrap_or_default().millis().saturating_mul(2));
        let wanted = Producer {
            id: stored
                .as_ref()
                .map_or_else(ProducerId::random, |stored| stored.id),
            name: Some(self.name(scope)),
            alive_at: rgma.broker.node.now(),
            ttl: Some(two_polls.max(rgma.settings.termination_interval)),
            visible_to: self.visible_to(rgma).await?,
            readers: stored.as_ref().and_then(|stored| stored.readers.clone()),
            source: Some(FillingSource {
                name: self.source.clone(),
                predicate: self.declaration.predicate.clone(),
                usual_root: last_data.usual_root,
                warning: last_data.warning,
            }),
            ..Producer::default()
        };

        match stored {
            None => rgma.store.insert_producer(&wanted).await?,
            Some(stored) if to_json(&stored) != to_json(&wanted) => {
                rgma.save_producer(&wanted).await?
            }
            Some(_) => {}
        }
        Ok(wanted)
    }
}

impl Rgma {
    /// Gives a table that is not stored yet. It has no writers, who could outdo the source's rows.
    pub(super) fn draft_filled_table(&self, definition: Definition) -> StoredTable {
        let access = TableAccess {
            writers: Some(Vec::new()),
            ..TableAccess::default()
        };
        StoredTable::new(definition, None, access, self.broker.node.now())
    }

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
