//! The servlets of DataGrid's report of 2002. Their `rdbms`, `user`, `password` and `flags` are
//! never read.

use std::sync::Arc;

use xsieve_broker::{Error, Result, Span, require};
use xsieve_store::sql;

use super::{Call, ServletFault, ServletReply, ServletSession, Tuples};
use crate::consumers::ServletConsumer;
use crate::mediator::QueryOptions;
use crate::registry::{Declaration, OVERRUN, Producer, ProducerAddress, ProducerKind, StoredTable};
use crate::schema::Definition;
use crate::sql::{Predicate, literal_of_value, parse_select, plain_name, quoted};
use crate::{ProducerFilter, ProducerInfo, QueryType};

const CIRCULAR: &str = "CircularBufferProducerServlet";
const DATABASE: &str = "DataBaseProducerServlet";

/// What the report calls an operation's error; `None` if the operation is not one of its own.
pub(super) fn error_name(call: &Call) -> Option<&'static str> {
    Some(match (call.servlet.as_str(), call.operation.as_str()) {
        (CIRCULAR, "CircularBufferProducer")
        | (DATABASE, "DataBaseProducer" | "add")
        | ("RegistryServlet", "register")
        | ("ArchiverServlet", "Archiver") => "RegistrationError",
        (CIRCULAR | DATABASE, "insert") => "InsertError",
        (CIRCULAR | DATABASE | "ConsumerServlet", "execute" | "getStatus")
        | (CIRCULAR, "stream") => "QueryError",
        // gLite has a pop too, which takes a count.
        ("ConsumerServlet", "pop") if call.optional("consumerId").is_some() => "QueryError",
        (CIRCULAR | "ConsumerServlet", "setBufferSize" | "getBufferSize")
        | ("ConsumerServlet", "count") => "BufferError",
        ("RegistryServlet", "getProducerConnections" | "getProducerInfo") => "NoSuchProducerError",
        ("SchemaServlet", "translateTableName" | "getTableInfo") => "NoSuchTableError",
        ("SchemaServlet", "translateColumnName") => "NoSuchColumnNameError",
        ("ConsumerServlet", "Consumer" | "destroyConsumer") => "SubscriptionError",
        ("ArchiverServlet", "add") => "ArchivingError",
        _ => return None,
    })
}

/// `name=value` pairs as a predicate.
fn predicate_of<'p>(
    pairs: impl Iterator<Item = &'p str>,
    table: &Definition,
) -> Result<Option<String>> {
    let test = |pair: &str| {
        let (name, value) = pair.split_once('=').ok_or(format!(
            "a fixed column is written name=value, not {pair:?}"
        ))?;
        let column = table
            .columns
            .get(table.require_index(name.trim())?)
            .ok_or(format!("{name} cannot be fixed"))?;
        let value = value.trim();
        let value = column.admit(
            value
                .strip_prefix('\'')
                .and_then(|rest| rest.strip_suffix('\''))
                .unwrap_or(value)
                .into(),
        )?;
        Ok(format!(
            "{} = {}",
            quoted(&column.name),
            literal_of_value(&value)
        ))
    };
    let tests = pairs
        .filter(|pair| !pair.trim().is_empty())
        .map(test)
        .collect::<Result<Vec<_>, String>>();
    Ok(Some(tests.map_err(Error::invalid)?.join(" AND ")).filter(|text| !text.is_empty()))
}

fn column_names<'c>(names: impl Iterator<Item = &'c str>) -> Tuples {
    Tuples::table(&["columnName"], names.map(|name| vec![name.into()]))
}

impl ServletSession<'_> {
    pub(super) async fn datagrid(&self) -> ServletReply {
        match self.call.servlet.as_str() {
            "RegistryServlet" => self.registry().await,
            "SchemaServlet" => self.schema().await,
            "ConsumerServlet" => self.datagrid_consumer().await,
            _ => self.datagrid_producer().await,
        }
    }

    async fn table_to_publish(&self) -> Result<Arc<StoredTable>> {
        let name = self.call.text("tableName")?;
        if let Some(create) = self.call.optional("tableDesc") {
            let is_it = crate::sql::parse_create(create)?
                .name
                .eq_ignore_ascii_case(plain_name(name));
            require(
                is_it,
                format!("tableDesc does not describe the table {name}"),
            )?;
        }
        self.rgma
            .table_to_publish(self.caller, self.call.optional("tableDesc").unwrap_or(name))
            .await
    }

    async fn declaration(&self, kind: ProducerKind) -> Result<(Arc<StoredTable>, Declaration)> {
        let (table, call) = (self.table_to_publish().await?, self.call);
        let fixed = call
            .all("fixedColumns")
            .flat_map(|all| all.split(':'))
            .chain(call.all("fixed"));
        let declaration = kind.usual_declaration(predicate_of(fixed, &table.definition)?);
        let mut declaration = Declaration {
            sources: call.endpoints("producerConnection")?,
            ..declaration
        };
        self.rgma
            .check_declaration(&self.asker, kind, &table, &mut declaration)
            .map(|()| (table, declaration))
    }

    fn new_producer(&self, kind: ProducerKind) -> Producer {
        // An archiver has no call by which it could show that it is alive.
        let ttl =
            (kind != ProducerKind::Archiver).then_some(self.rgma.settings.termination_interval);
        Producer {
            kind,
            ttl,
            buffer: (kind == ProducerKind::Circular).then_some(1),
            ..Producer::default()
        }
    }

    async fn datagrid_producer(&self) -> ServletReply {
        let (rgma, call) = (self.rgma, self.call);
        let kind = match call.servlet.as_str() {
            CIRCULAR => ProducerKind::Circular,
            DATABASE => ProducerKind::Database,
            _ => ProducerKind::Archiver,
        };
        match call.operation.as_str() {
            "CircularBufferProducer" => {
                let (table, declaration) = self.declaration(kind).await?;
                let producer = rgma
                    .open_producer(self.caller, self.new_producer(kind))
                    .await?;
                rgma.declare(&self.asker, &producer, &table, declaration)
                    .await?;
                return Ok(Tuples::named("connectionId", producer.id));
            }
            "DataBaseProducer" | "Archiver" => {
                return Ok(Tuples::named(
                    "connectionId",
                    rgma.open_producer(self.caller, self.new_producer(kind))
                        .await?
                        .id,
                ));
            }
            "execute" => {
                return self
                    .execute(
                        call.text("select")?,
                        self.directed_to("connectionId").await?,
                    )
                    .await;
            }
            "stream" => return self.stream().await,
            _ => {}
        }
        let producer = Some(self.producer("connectionId").await?)
            .filter(|own| own.kind == kind)
            .ok_or(ServletFault::UnknownResource)?;
        match call.operation.as_str() {
            "insert" => self.insert(&producer).await,
            "add" => {
                let (table, declaration) = self.declaration(kind).await?;
                rgma.declare(&self.asker, &producer, &table, declaration)
                    .await?;
                Ok(if kind == ProducerKind::Archiver {
                    Tuples::named("connectionId", producer.id)
                } else {
                    Tuples::ok()
                })
            }
            "setBufferSize" => {
                let size = call.number("bufferSize")?;
                require(size > 0, "bufferSize must be at least 1")?;
                Ok(rgma
                    .save_producer(&Producer {
                        buffer: Some(size),
                        ..producer
                    })
                    .await
                    .map(|()| Tuples::ok())?)
            }
            "getBufferSize" => Ok(self
                .renew(&producer)
                .await
                .map(|()| Tuples::named("bufferSize", producer.buffer))?),
            _ => {
                self.renew(&producer).await?;
                let Some(entry) = rgma
                    .entries_of(&producer)
                    .await?
                    .pop()
                    .filter(|_| kind == ProducerKind::Circular)
                else {
                    return Ok(Tuples::named("connectionId", producer.id));
                };
                let table = rgma.table_by_id(entry.table).await?;
                let names: Vec<&str> = table
                    .definition
                    .columns
                    .iter()
                    .map(|column| column.name.as_str())
                    .collect();
                let status = vec![
                    producer.id.into(),
                    producer.buffer.into(),
                    names.join(",").into(),
                ];
                Ok(Tuples::table(
                    &["connectionId", "bufferSize", "columnNames"],
                    [status],
                ))
            }
        }
    }

    /// A producer of this server that the caller may know of.
    async fn directed_to(&self, parameter: &str) -> Result<Vec<ProducerAddress>> {
        let id = self.call.id(parameter)?;
        self.rgma
            .producer(self.caller, &id.to_string())
            .await
            .map(|_| {
                vec![ProducerAddress {
                    url: String::new(),
                    id,
                }]
            })
    }

    async fn execute(&self, select: &str, producers: Vec<ProducerAddress>) -> ServletReply {
        let manner = QueryOptions {
            query: QueryType::History,
            producers,
            newest_only: true,
            ..QueryOptions::default()
        };
        let answer = self
            .rgma
            .answer(&self.asker, &parse_select(select)?, &manner, None)
            .await?;
        let tuples = Tuples {
            names: Some(answer.columns),
            rows: answer.rows,
            is_end: true,
            is_partial: answer.partial,
            ..Tuples::default()
        };
        Ok(tuples.warned(&answer.warnings))
    }

    /// Each call gives the rows since the last, for that consumer's number; the first starts with
    /// the buffer.
    async fn stream(&self) -> ServletReply {
        let (rgma, call, producers) = (self.rgma, self.call, self.directed_to("producerId").await?);
        let name = format!("{} {}", call.id("producerId")?, call.id("consumerId")?);
        let before = rgma.consumer_named(self.caller, &name).await?;
        if call.optional("interruptStreaming").is_some() && call.flag("interruptStreaming")? {
            if let Some(before) = before {
                rgma.destroy_consumer(self.caller, before.id).await?;
            }
            return Ok(Tuples::ok());
        }
        let manner = QueryOptions {
            query: QueryType::Continuous,
            since: Some(Default::default()),
            producers,
            ..QueryOptions::default()
        };
        let mut consumer = before.unwrap_or_else(|| ServletConsumer::new("", manner));
        let select = parse_select(call.text("select")?)?;
        consumer.receive(
            rgma.await_answer(
                &self.asker,
                &select,
                &consumer.manner,
                consumer.cursor.clone(),
                Span::default(),
            )
            .await?,
        );
        let tuples = consumer.tuples(usize::MAX);
        match consumer.id {
            0 => drop(
                rgma.open_consumer(self.caller, Some(&name), &consumer)
                    .await?,
            ),
            _ => rgma.save_consumer(&consumer).await?,
        }
        Ok(tuples)
    }

    async fn datagrid_consumer(&self) -> ServletReply {
        let (rgma, call) = (self.rgma, self.call);
        if call.operation == "Consumer" {
            let url = call.optional("producerURL").unwrap_or_default().to_owned();
            let producer = call
                .optional("producerId")
                .map(|_| call.id("producerId").map(|id| ProducerAddress { url, id }))
                .transpose()?;
            let manner = QueryOptions {
                query: QueryType::Continuous,
                producers: Vec::from_iter(producer),
                ..QueryOptions::default()
            };
            let consumer = ServletConsumer::new(call.text("select")?, manner);
            for crate::sql::TableUse { name: table, .. } in &parse_select(&consumer.select)?.tables
            {
                rgma.table(self.caller, table).await?;
            }
            return Ok(Tuples::named(
                "consumerId",
                rgma.open_consumer(self.caller, None, &consumer).await?,
            ));
        }
        let mut consumer = self
            .consumer(if call.optional("connectionId").is_some() {
                "connectionId"
            } else {
                "consumerId"
            })
            .await?;
        let reply = match call.operation.as_str() {
            "destroyConsumer" => {
                return Ok(rgma
                    .destroy_consumer(self.caller, consumer.id)
                    .await
                    .map(|()| Tuples::ok())?);
            }
            "execute" => {
                self.execute(&consumer.select, consumer.manner.producers.clone())
                    .await?
            }
            "getStatus" => Tuples::named("connectionId", consumer.id),
            "getBufferSize" => Tuples::named("bufferSize", consumer.manner.queue),
            "setBufferSize" => {
                consumer.manner.queue = call.number("bufferSize")?;
                require(
                    i64::from(consumer.manner.queue) <= OVERRUN,
                    format!("bufferSize can be {OVERRUN} at most"),
                )?;
                self.fill_queue(&mut consumer)
                    .await
                    .map(|()| Tuples::ok())?
            }
            operation => {
                require(
                    consumer.manner.queue > 0,
                    "this consumer is not streaming; set its bufferSize above 0",
                )?;
                self.fill_queue(&mut consumer).await?;
                if operation == "count" {
                    Tuples::named("count", consumer.waiting())
                } else {
                    consumer.tuples(1)
                }
            }
        };
        Ok(rgma.save_consumer(&consumer).await.map(|()| reply)?)
    }

    /// The queue is circular too: it keeps the newest rows.
    async fn fill_queue(&self, consumer: &mut ServletConsumer) -> Result {
        let (select, size, mut dropped) = (
            parse_select(&consumer.select)?,
            consumer.manner.queue as usize,
            0,
        );
        if size == 0 {
            consumer.pop(usize::MAX);
            consumer.cursor = None;
            return Ok(());
        }
        for _ in 0..100 {
            let answer = self
                .rgma
                .answer(
                    &self.asker,
                    &select,
                    &consumer.manner,
                    consumer.cursor.as_deref(),
                )
                .await?;
            let has_more = answer.has_more;
            consumer.receive(answer);
            dropped += consumer.pop(consumer.waiting().saturating_sub(size)).len();
            if !has_more {
                break;
            }
        }
        consumer.warnings.extend(
            (dropped > 0).then(|| format!("{dropped} rows did not fit in the consumer's buffer")),
        );
        Ok(())
    }

    async fn registry(&self) -> ServletReply {
        let (rgma, call) = (self.rgma, self.call);
        if call.operation == "register" {
            let at = ProducerAddress {
                url: call.text("producerURL")?.into(),
                id: call.id("connectionId")?,
            };
            xsieve_sources::web_address(&at.url)
                .map_err(|_| Error::invalid("producerURL must be an http or https URL"))?;
            let (table, declaration) = self.declaration(ProducerKind::Registered).await?;
            let declaration = Declaration {
                predicate: declaration.predicate,
                ..Declaration::default()
            };
            let name = Some(format!("{} {}", at.id, at.url));
            let producer = Producer {
                name,
                elsewhere: Some(at),
                ..self.new_producer(ProducerKind::Registered)
            };
            rgma.declare(
                &self.asker,
                &rgma.open_producer(self.caller, producer).await?,
                &table,
                declaration,
            )
            .await?;
            return Ok(Tuples::ok());
        }
        let is_search = call.operation == "getProducerConnections";
        let table = if is_search {
            Some(rgma.table(self.caller, call.text("tableName")?).await?)
        } else {
            None
        };
        let filter = ProducerFilter {
            table: table.as_ref().map(|table| table.name.clone()),
            local: false,
        };
        let (mut producers, warnings) = rgma.all_producers(&self.asker, &filter).await?;
        producers.retain(|own| own.kind != ProducerKind::Registered || own.state == "active");
        let url = |own: &ProducerInfo| {
            self.servlet_url(
                own.server.as_deref(),
                if own.buffer.is_some() {
                    CIRCULAR
                } else {
                    DATABASE
                },
            )
        };
        if let Some(table) = table.map(|table| Definition {
            name: table.name,
            columns: table.columns,
        }) {
            let wanted = Predicate::region_of(predicate_of(call.all("fixed"), &table)?.as_deref());
            producers.retain(|own| {
                Predicate::region_of(own.predicate.as_deref()).overlaps(&wanted, &table)
            });
            let rows = producers
                .iter()
                .map(|own| vec![url(own).into(), own.connection_id().into()]);
            return Ok(Tuples::table(&["producerURL", "connectionId"], rows).warned(&warnings));
        }
        let (id, at) = (call.id("connectionId")?, call.text("producerURL")?);
        producers.retain(|own| {
            own.connection_id() == id.to_string()
                && own
                    .server
                    .as_ref()
                    .is_none_or(|server| at.starts_with(server))
        });
        let mut columns = Vec::new();
        for own in &producers {
            columns.extend(rgma.table(self.caller, &own.table).await?.columns);
        }
        let unknown = || Error::not_found(format!("producer {id} at {at}")).into();
        if columns.is_empty() {
            Err(unknown())
        } else {
            Ok(column_names(columns.iter().map(|own| own.name.as_str())))
        }
    }

    async fn schema(&self) -> ServletReply {
        let (rgma, call) = (self.rgma, self.call);
        if call.operation == "translateTableName" {
            return Ok(Tuples::named(
                "tableId",
                rgma.known_table(&self.asker, call.text("tableName")?)
                    .await?
                    .id,
            ));
        }
        let id = call.id("tableId")?;
        let table = rgma
            .tables_where(sql!("WHERE id = ?", id))
            .await?
            .pop()
            .filter(|table| self.asker.knows(table));
        let table = &table
            .ok_or_else(|| Error::not_found(format!("table {id}")))?
            .definition;
        Ok(match call.operation.as_str() {
            "getTableInfo" => column_names(table.columns.iter().map(|column| column.name.as_str())),
            _ => Tuples::named(
                "columnId",
                table
                    .require_index(call.text("columnName")?)
                    .map_err(Error::invalid)?
                    + 1,
            ),
        })
    }
}
