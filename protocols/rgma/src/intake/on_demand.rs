//! On-demand producers: a source of the configuration is fetched for each query, and its records
//! are the rows.

use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;
use xsieve_broker::{Broker, Error, Fetched, PolledSource, Result, Span, Time, off_thread};
use xsieve_filter::Reader;

use super::records::{RecordReader, offer_of};
use crate::admission::{RowStamp, admit};
use crate::executor::check_predicate;
use crate::model::{
    Declaration, EntryId, Producer, ProducerId, ProducerKind, RegistryEntry, StoredTable,
};
use crate::schema::{Definition, RgmaRow};
use crate::sql::{Predicate, parse_create};

pub struct OnDemand {
    maker: Arc<RowMaker>,
    source: PolledSource,
    /// A gLite client asks for this producer by the `host:port` of its `tcp` source.
    pub address: Option<String>,
    /// However many queries come, the source is fetched for one at a time.
    fetching: Mutex<()>,
}

impl OnDemand {
    pub fn new(
        create: &str,
        predicate: Option<&str>,
        records: RecordReader,
        source: PolledSource,
    ) -> Result<Self> {
        let definition = parse_create(create)?;
        let predicate = Predicate::normal_text(predicate)?;
        if let Some(predicate) = &predicate {
            check_predicate(&definition, predicate)?;
        }
        records.check_fit(&definition)?;

        let maker = RowMaker {
            entry: EntryId(stable_id(&definition.name, &source.name)),
            definition,
            declaration: Declaration {
                predicate,
                ..Declaration::default()
            },
            records,
        };
        Ok(Self {
            maker: Arc::new(maker),
            source,
            address: None,
            fetching: Mutex::default(),
        })
    }

    /// The producer has the same number as its one entry.
    pub(crate) fn id(&self) -> ProducerId {
        ProducerId(self.maker.entry.0)
    }

    pub(crate) fn definition(&self) -> &Definition {
        &self.maker.definition
    }

    pub(crate) fn table_name(&self) -> &str {
        &self.definition().name
    }

    /// Makes up the producer's entry of the registry, if this is its table.
    pub(crate) fn entry_in(&self, table: &StoredTable, now: Time) -> Option<RegistryEntry> {
        if !table.is_named(self.table_name())
            || table.definition.columns != self.definition().columns
        {
            return None;
        }
        let producer = Producer {
            id: self.id(),
            name: Some(self.source.name.clone()),
            alive_at: now,
            kind: ProducerKind::OnDemand,
            ..Producer::default()
        };
        Some(RegistryEntry {
            id: self.maker.entry,
            table: table.id,
            declaration: self.maker.declaration.clone(),
            producer,
            ..RegistryEntry::default()
        })
    }

    pub(crate) async fn rows(&self, broker: &Broker, timeout: Span) -> Result<Vec<RgmaRow>> {
        let failed = |cause: Error| {
            let name = &self.source.name;
            cause.with_context(format!("the on-demand producer {name} failed"))
        };
        let fetched = self.fetch(broker, timeout).await.map_err(failed)?;

        let maker = self.maker.clone();
        let xml_reader = broker.node.settings().limits.reader();
        let stamp = RowStamp::new(broker, &self.source.name);
        let rows = off_thread(move || maker.rows(fetched, &xml_reader, &stamp)).await;
        rows.flatten().map_err(failed)
    }

    async fn fetch(&self, broker: &Broker, timeout: Span) -> Result<Vec<Fetched>> {
        let poll = broker.polling.poll_without_view();
        let fetch = async {
            let _guard = self.fetching.lock().await;
            self.source.source.fetch(&poll).await
        };

        let timeout = timeout.min(self.source.timeout);
        match tokio::time::timeout(timeout.into(), fetch).await {
            Ok(fetched) => fetched,
            Err(_) => Err(Error::unavailable(format!(
                "it did not finish within {timeout}"
            ))),
        }
    }
}

/// The id is the same on every node and at every start, and it fits a client's 32-bit integer.
fn stable_id(table: &str, source: &str) -> i64 {
    let digest = Sha256::digest(format!("{table} {source}"));
    let first_bits = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]);
    i64::from(first_bits >> 1)
}

/// Turns what the source gave into rows of the table.
struct RowMaker {
    entry: EntryId,
    definition: Definition,
    declaration: Declaration,
    records: RecordReader,
}

impl RowMaker {
    fn rows(
        &self,
        fetched: Vec<Fetched>,
        reader: &Reader,
        stamp: &RowStamp,
    ) -> Result<Vec<RgmaRow>> {
        let mut documents = Vec::new();
        for piece in fetched {
            match piece {
                Fetched::Data(data) => {
                    for document in reader.documents(&data.xml) {
                        documents.push(document?);
                    }
                }
                Fetched::Failed(cause) => return Err(cause),
                _ => {}
            }
        }
        let records = self.records.records_in(&documents)?;
        let offer = offer_of(&records, &self.definition)?;
        let mut rows = admit(&self.definition, &self.declaration, vec![offer], stamp)?;

        // These rows are never stored, so nothing else would give them an origin.
        for (row, number) in rows.iter_mut().zip(1..) {
            if let [.., origin, sequence] = &mut row[..] {
                *origin = self.entry.into();
                *sequence = Value::from(number);
            }
        }
        Ok(rows)
    }
}
