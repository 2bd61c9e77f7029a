//! Entering a producer's share of a table in the registry.

use xsieve_broker::{Result, retrying};

use crate::access::Asker;
use crate::executor::check_predicate;
use crate::model::{Declaration, Producer, ProducerKind, StoredTable};
use crate::service::Rgma;
use crate::sql::Predicate;

/// Checks that the asker may make this declaration, and returns it in the form that is stored.
pub(crate) fn check_declaration(
    asker: &Asker,
    kind: ProducerKind,
    table: &StoredTable,
    mut declaration: Declaration,
) -> Result<Declaration> {
    if kind == ProducerKind::Archiver {
        asker.require_archiving(table)?;
    } else {
        asker.require_publishing(table)?;
    }

    declaration.predicate = Predicate::normal_text(declaration.predicate.as_deref())?;
    if let Some(predicate) = &declaration.predicate {
        check_predicate(&table.definition, predicate)?;
    }
    Ok(declaration)
}

impl Rgma {
    /// Declaring a table again changes its retention.
    pub(crate) async fn declare(
        &self,
        asker: &Asker,
        producer: &Producer,
        table: &StoredTable,
        declaration: Declaration,
    ) -> Result {
        let declaration = check_declaration(asker, producer.kind, table, declaration)?;
        retrying(|| self.store_declaration(producer, table, declaration.clone())).await?;
        self.wake_archivers.notify_one();
        Ok(())
    }

    async fn store_declaration(
        &self,
        producer: &Producer,
        table: &StoredTable,
        mut declaration: Declaration,
    ) -> Result {
        declaration.reopenings = producer.reopenings;
        let before = self.store.entry(producer.id, table.id).await?;
        let now = self.broker.node.now();
        match before {
            Some(entry) => {
                entry.check_same_predicate(&declaration, table)?;
                declaration.created_at = entry.declaration.created_at;
                self.store
                    .update_declaration(&entry, &declaration, now)
                    .await
            }
            None => {
                declaration.created_at = now;
                self.store
                    .insert_entry(producer, table.id, &declaration, now)
                    .await
            }
        }
    }
}
