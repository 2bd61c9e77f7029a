//! On-demand producers: a source of the configuration is fetched for each query, and its records
//! are the rows.

use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};
use xsieve_broker::{Error, Fetched, Patch, Poll, PolledSource, Result, Time};
use xsieve_filter::{Document, Node, XPath};

use crate::registry::{
    Declaration, Offered, Producer, ProducerKind, RegistryEntry, Rows, StoredTable, TableSpec,
    admit,
};
use crate::schema::{Definition, TableRow};
use crate::sql::{Predicate, parse_create};
use crate::{Rgma, executor};

pub struct OnDemand {
    definition: Definition,
    predicate: Option<String>,
    split: Arc<XPath>,
    source: PolledSource,
    /// The `host:port` of a `tcp` source, by which a gLite client asks for this producer.
    pub address: Option<String>,
    /// However many queries come, the source is fetched for one at a time.
    turn: tokio::sync::Mutex<()>,
}

impl OnDemand {
    pub fn new(
        create: &str,
        predicate: Option<&str>,
        split: Option<&str>,
        source: PolledSource,
    ) -> Result<Self> {
        let (definition, predicate) = (
            parse_create(create)?,
            Predicate::parse(predicate.unwrap_or_default())?,
        );
        predicate
            .iter()
            .try_for_each(|own| executor::check_predicate(&definition, &own.text))?;
        let split = XPath::new(split.unwrap_or("/*/*"))
            .map_err(|error| Error::invalid_field("split", error))?;
        let (predicate, turn) = (predicate.map(|own| own.text), Default::default());
        Ok(Self {
            definition,
            predicate,
            split: Arc::new(split),
            source,
            address: None,
            turn,
        })
    }

    /// The same on every node, and at every start.
    pub(crate) fn id(&self) -> i64 {
        let digest = Sha256::digest(format!("{} {}", self.definition.name, self.source.name));
        i64::from(u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]) >> 1)
    }

    pub(crate) fn table_name(&self) -> &str {
        &self.definition.name
    }

    pub(crate) fn entry_in(&self, table: &StoredTable, now: Time) -> Option<RegistryEntry> {
        let is_ours = table.name().eq_ignore_ascii_case(self.table_name())
            && table.definition.columns == self.definition.columns;
        let (id, name) = (self.id(), Some(self.source.name.clone()));
        is_ours.then(|| RegistryEntry {
            id,
            table: table.id,
            declaration: Declaration {
                predicate: self.predicate.clone(),
                ..Declaration::default()
            },
            producer: Producer {
                id,
                name,
                alive_at: now,
                kind: ProducerKind::OnDemand,
                ..Producer::default()
            },
            ..RegistryEntry::default()
        })
    }
}

/// A record's attributes and children that are named as the table's columns. In a column of numbers
/// or times, an empty one is NULL.
fn row_of(doc: &Document, record: Node, table: &Definition) -> Patch {
    let cell = |node| {
        let at = table.index_of(doc.local_name(node))?;
        let kind = table.type_of(doc.local_name(node))?;
        let (text, is_null) = (
            doc.string_value(node),
            doc.attributes_of(node)
                .any(|own| doc.local_name(own) == "null"),
        );
        let is_text = matches!(
            kind,
            crate::schema::ColumnType::Char | crate::schema::ColumnType::Varchar
        );
        let value = if text.is_empty() && (is_null || !is_text) {
            Value::Null
        } else {
            text.into()
        };
        Some((table.columns.get(at)?.name.clone(), value))
    };
    doc.attributes_of(record)
        .chain(doc.elements_in(record))
        .filter_map(cell)
        .collect()
}

impl Rgma {
    pub(crate) async fn check_on_demand(&self) -> Result {
        for own in &self.settings.on_demand {
            self.ensure_table(None, own.definition.clone(), &TableSpec::default())
                .await?;
        }
        Ok(())
    }

    pub(super) async fn ask_on_demand(
        &self,
        entry: &RegistryEntry,
        table: &StoredTable,
    ) -> Result<Vec<TableRow>, String> {
        let own = self
            .settings
            .on_demand
            .iter()
            .find(|own| own.id() == entry.id)
            .ok_or("a producer is gone")?;
        let (scope, view_name, view, checkpoint) = Default::default();
        let poll = Poll {
            broker: self.broker.clone(),
            scope,
            view_name,
            view,
            checkpoint,
        };
        let fetch = async {
            let _turn = own.turn.lock().await;
            own.source.source.fetch(&poll).await
        };
        let timeout = own.source.timeout.min(self.settings.timeout);
        let fetched = tokio::time::timeout(timeout.into(), fetch).await;
        let fetched =
            fetched.unwrap_or_else(|_| Err(format!("it did not finish within {timeout}")));
        let (reader, split, stamp) = (
            self.broker.settings().limits.reader(),
            own.split.clone(),
            self.stamp(&own.source.name),
        );
        let (table, entry) = (table.definition.clone(), entry.clone());
        let read = move || {
            let mut rows = Vec::new();
            for piece in fetched? {
                let xml = match piece {
                    Fetched::Data(data) => data.xml,
                    Fetched::Failed(cause) => return Err(cause),
                    _ => continue,
                };
                for doc in reader.documents(&xml) {
                    let doc = doc.map_err(|error| error.to_string())?;
                    let records = split
                        .on(&doc)
                        .select(Node::ROOT)
                        .map_err(|_| "split exceeds its step budget")?;
                    rows.extend(
                        records
                            .into_iter()
                            .map(|record| row_of(&doc, record, &table)),
                    );
                }
            }
            let offer = Offered::of_objects(Rows { table: None, rows });
            let rows =
                offer.and_then(|offer| admit(&table, &entry.declaration, vec![offer], &stamp));
            let mut rows = rows.map_err(|error| error.to_string())?;
            for (row, number) in rows.iter_mut().zip(1..) {
                row.splice(table.width() - 2.., [entry.id.into(), Value::from(number)]);
            }
            Ok(rows)
        };
        let rows = xsieve_broker::off_thread(read)
            .await
            .unwrap_or_else(|error| Err(error.to_string()));
        rows.map_err(|cause| format!("the on-demand producer {} failed: {cause}", own.source.name))
    }
}
