//! A source that fills tables. Its rows are committed together with its checkpoint.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::OnceCell;
use xsieve_broker::{Error, Mode, Result, Sink, SinkInput, Span, ViewSpec, off_thread};

use super::doubts::first_doubt;
use super::object_classes;
use super::packing::{Filling, Packer};
use super::records::{Record, RecordReader};
use super::source_producer::{LastData, SourceProducer};
use crate::admission::RowStamp;
use crate::executor::check_predicate;
use crate::model::{Declaration, ProducerKind, StoredTable};
use crate::schema::Definition;
use crate::service::{Local, Rgma, started};
use crate::sql::{Predicate, is_statement, parse_create};
use crate::store::RowsToStore;

pub enum FilledTables {
    /// This is a table's name, or its `CREATE TABLE` statement.
    One(String),
    /// Each of these LDAP object classes has a table. `*` stands for all.
    ObjectClasses(Vec<String>),
}

pub struct SinkSettings {
    /// The source's producers are named after it.
    pub source: String,
    pub tables: FilledTables,
    pub records: RecordReader,
    pub predicate: Option<String>,
    pub refuse: Option<String>,
    pub readers: Option<Vec<String>>,
    /// Each poll gives the whole state, which replaces the rows of the one before as the latest.
    pub is_snapshot: bool,
    /// This is `None` for a source with a schedule, or one that is followed.
    pub every: Option<Span>,
    pub keep_history: Option<Span>,
    pub keep_latest: Option<Span>,
}

enum Target {
    Named(String),
    Defined(Definition),
    ObjectClasses(Vec<String>),
}

pub struct TableSink {
    rgma: Local,
    view: ViewSpec,
    target: Target,
    records: Arc<RecordReader>,
    producer: SourceProducer,
    /// Other settings make another sink, so once is enough.
    settings_applied: OnceCell<()>,
}

/// Each snapshot repeats every row, so a long history of frequent polls would be huge.
const USUAL_SNAPSHOTS: i64 = 60;

fn declaration_of(settings: &SinkSettings) -> Result<Declaration> {
    let predicate = Predicate::normal_text(settings.predicate.as_deref())
        .map_err(|cause| cause.with_field("where"))?;
    let mut declaration = Declaration::usual(ProducerKind::Database, predicate);
    if let Some(every) = settings.every {
        let snapshots = Span(every.millis().saturating_mul(USUAL_SNAPSHOTS));
        declaration.keep_history = snapshots.clamp(Span::hours(1), declaration.keep_history);
    }
    declaration.keep_history = settings.keep_history.unwrap_or(declaration.keep_history);
    declaration.keep_latest = settings.keep_latest.unwrap_or(declaration.keep_latest);
    Ok(declaration)
}

impl TableSink {
    pub fn new(settings: SinkSettings, rgma: Local) -> Result<Self> {
        let declaration = declaration_of(&settings)?;
        let target = match settings.tables {
            FilledTables::ObjectClasses(classes) => Target::ObjectClasses(classes),
            FilledTables::One(text) if is_statement(&text) => {
                let definition = parse_create(&text).map_err(|cause| cause.with_field("table"))?;
                check_fit(&definition, &settings.records, &declaration)?;
                Target::Defined(definition)
            }
            FilledTables::One(name) => Target::Named(name),
        };

        let view = ViewSpec {
            mode: if settings.is_snapshot {
                Mode::Snapshot
            } else {
                Mode::Stream
            },
            split: Some(settings.records.split_text()),
            // The table has the keys, but a view of snapshots must name one.
            key: settings.is_snapshot.then(|| "''".into()),
            refuse: settings.refuse,
            ..ViewSpec::default()
        };
        Ok(Self {
            rgma,
            view,
            target,
            records: Arc::new(settings.records),
            producer: SourceProducer {
                source: settings.source,
                declaration,
                readers: settings.readers,
                every: settings.every,
            },
            settings_applied: OnceCell::new(),
        })
    }

    /// Gives `None` if the tables depend on the data.
    async fn only_table(&self, rgma: &Rgma) -> Result<Option<Arc<StoredTable>>> {
        let table = match &self.target {
            Target::ObjectClasses(_) => return Ok(None),
            Target::Defined(definition) => {
                let mut wanted = rgma.draft_filled_table(definition.clone());
                // An administrator may have changed who can use it since.
                if let Some(existing) = rgma.find_table(&definition.name).await? {
                    wanted.access = existing.access.clone();
                }
                rgma.ensure_stored(None, &wanted).await?.table
            }
            Target::Named(name) => rgma.find_table(name).await?.ok_or_else(|| {
                let advice = "make it, or give table its CREATE TABLE statement";
                Error::unavailable(format!("there is no table {name}; {advice}"))
            })?,
        };
        rgma.check_fillable(&table).await?;
        check_fit(&table.definition, &self.records, &self.producer.declaration)?;
        Ok(Some(table))
    }

    /// Why an object class is left out is added to `faults`.
    async fn fillings(
        &self,
        rgma: &Rgma,
        records: &Arc<Vec<Record>>,
        faults: &mut Vec<String>,
    ) -> Result<Vec<Filling>> {
        let Target::ObjectClasses(wanted) = &self.target else {
            let table = self.only_table(rgma).await?;
            let filling = table.map(|table| Filling {
                table,
                records: (0..records.len()).collect(),
            });
            return Ok(Vec::from_iter(filling));
        };

        let wanted = wanted.clone();
        let entries = records.clone();
        let classes = off_thread(move || object_classes::sort(&entries, &wanted)).await??;
        let mut fillings = Vec::new();
        for class in classes {
            match rgma.table_for_class(&class).await? {
                Ok(table) => fillings.push(Filling {
                    table,
                    records: class.records,
                }),
                Err(cause) => faults.push(cause),
            }
        }
        Ok(fillings)
    }

    async fn doubt_about(
        &self,
        fillings: &Arc<Vec<Filling>>,
        records: &Arc<Vec<Record>>,
    ) -> Result<Option<String>> {
        let fillings = fillings.clone();
        let records = records.clone();
        let declaration = self.producer.declaration.clone();
        let is_snapshot = self.is_snapshot();
        off_thread(move || first_doubt(&fillings, &records, &declaration, is_snapshot)).await
    }

    fn is_snapshot(&self) -> bool {
        self.view.mode == Mode::Snapshot
    }
}

fn check_fit(table: &Definition, records: &RecordReader, declaration: &Declaration) -> Result {
    records.check_fit(table)?;
    match &declaration.predicate {
        Some(predicate) => {
            check_predicate(table, predicate).map_err(|cause| cause.with_field("where"))
        }
        None => Ok(()),
    }
}

/// A queue passes over a message that is refused for its content. A fault of the table is none of
/// the data's, so the data must wait.
fn not_about_the_data(cause: Error) -> Error {
    if cause.is_about_the_data() {
        return Error::unavailable(cause.to_string());
    }
    cause
}

#[async_trait]
impl Sink for TableSink {
    fn as_view(&self) -> &ViewSpec {
        &self.view
    }

    async fn prepare(&self) -> Result {
        let rgma = started(&self.rgma)?;
        self.settings_applied
            .get_or_try_init(|| self.producer.apply_settings(rgma))
            .await?;
        self.only_table(rgma).await?;
        Ok(())
    }

    async fn usual_root(&self, scope: &str) -> Result<Option<String>> {
        let producer = self.producer.find(started(&self.rgma)?, scope).await?;
        Ok(producer.and_then(|producer| producer.source?.usual_root))
    }

    async fn retire(&self, scope: &str) -> Result {
        let rgma = started(&self.rgma)?;
        match self.producer.find(rgma, scope).await? {
            Some(mut producer) => rgma.close(&mut producer).await,
            None => Ok(()),
        }
    }

    async fn store(&self, input: SinkInput) -> Result<Option<Error>> {
        let rgma = started(&self.rgma)?;
        let reader = self.records.clone();
        let is_quiet = input.documents.is_empty();
        let documents = input.documents;
        let records = Arc::new(off_thread(move || reader.records_in(&documents)).await??);

        let mut faults = Vec::new();
        let fillings = self.fillings(rgma, &records, &mut faults).await;
        let fillings = Arc::new(fillings.map_err(not_about_the_data)?);

        let mut last_data = LastData {
            usual_root: input.usual_root,
            warning: input.warnings.into_iter().next(),
        };
        if last_data.warning.is_none() && !is_quiet {
            last_data.warning = self.doubt_about(&fillings, &records).await?;
        }
        let tables: Vec<&StoredTable> = fillings.iter().map(|filling| &*filling.table).collect();
        let registered = self
            .producer
            .register(rgma, &input.scope, last_data, &tables);
        let (producer, entries) = registered.await.map_err(not_about_the_data)?;

        let stamp = RowStamp::new(&rgma.broker, &self.producer.source);
        let mut rows = RowsToStore::new(producer, stamp.now);
        rows.commit_with(input.alongside);
        let packer = Packer {
            records,
            stamp,
            is_snapshot: self.is_snapshot(),
            faults,
        };
        let (rows, faults) = off_thread(move || packer.pack(rows, &fillings, &entries)).await??;

        if !rgma.store_rows(rows).await? {
            return Err(Error::conflict(
                "the source was taken over, or its table was dropped",
            ));
        }
        Ok(match &faults[..] {
            [] => None,
            [only] => Some(Error::invalid(format!("a part was left out: {only}"))),
            [first, others @ ..] => Some(Error::invalid(format!(
                "a part was left out: {first} (and {} more)",
                others.len()
            ))),
        })
    }
}
