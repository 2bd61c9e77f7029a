//! gLite 6: consumers, producers and the service itself.

use xsieve_broker::{Error, ErrorKind, Role, from_json, require};
use xsieve_store::sql;

use super::{ServletFault, ServletReply, ServletSession, Tuples};
use crate::QueryType;
use crate::consumers::ServletConsumer;
use crate::mediator::QueryOptions;
use crate::registry::{Declaration, Producer, ProducerKind};
use crate::sql::{parse_select, plain_name};

/// The release whose interface this is.
const VERSION: &str = "6.2.0";
/// gLite's memory producers keep rows by time alone.
const MEMORY_ROWS: u32 = 1_000_000;

impl ServletSession<'_> {
    pub(super) async fn glite(&self) -> ServletReply {
        let (rgma, call) = (self.rgma, self.call);
        match (call.servlet.as_str(), call.operation.as_str()) {
            ("ConsumerServlet", _) => self.glite_consumer().await,
            ("SchemaServlet" | "RegistryServlet", _) => self.glite_schema().await,
            ("PrimaryProducerServlet", "createPrimaryProducer") => {
                self.create_producer(false).await
            }
            ("SecondaryProducerServlet", "createSecondaryProducer") => {
                self.create_producer(true).await
            }
            ("PrimaryProducerServlet", "insert") => {
                self.insert(&self.living_producer().await?).await
            }
            ("PrimaryProducerServlet" | "SecondaryProducerServlet", "declareTable") => {
                self.declare_table().await
            }
            ("PrimaryProducerServlet" | "SecondaryProducerServlet", "showSignOfLife") => {
                self.renew(&self.living_producer().await?).await?;
                Ok(Tuples::ok())
            }
            ("PrimaryProducerServlet" | "SecondaryProducerServlet", "close" | "destroy") => {
                self.end_producer().await
            }
            ("OnDemandProducerServlet", _) => self.on_demand(),
            ("RGMAService", "getVersion") => Ok(Tuples::value(VERSION)),
            ("RGMAService", "getTerminationInterval") => Ok(Tuples::value(
                rgma.settings.termination_interval.as_seconds(),
            )),
            ("RGMAService", "listTupleStores") => {
                let named = rgma
                    .producers_where(sql!(
                        "WHERE owner = ? AND name IS NOT NULL",
                        self.caller.id()
                    ))
                    .await?;
                let stores = named.into_iter().filter(|own| own.elsewhere.is_none());
                let row = |own: Producer| {
                    vec![
                        own.name.into(),
                        (!own.has_no_history).into(),
                        (!own.has_no_latest).into(),
                    ]
                };
                Ok(Tuples::table(
                    &["logicalName", "isHistory", "isLatest"],
                    stores.map(row),
                ))
            }
            ("RGMAService", "dropTupleStore") => {
                let name = call.text("logicalName")?;
                let store = rgma.producer_named(self.caller, name).await?;
                rgma.destroy_producer(
                    store
                        .ok_or_else(|| Error::not_found(format!("tuple store {name:?}")))?
                        .id,
                )
                .await?;
                Ok(Tuples::ok())
            }
            _ => Err(call.unknown()),
        }
    }

    async fn living_producer(&self) -> ServletReply<Producer> {
        Some(self.producer("connectionId").await?)
            .filter(|own| own.is_valid(self.rgma.broker.now()))
            .ok_or(ServletFault::UnknownResource)
    }

    async fn create_producer(&self, is_secondary: bool) -> ServletReply {
        let (call, storage) = (self.call, self.call.text("type")?);
        require(
            matches!(storage, "memory" | "database"),
            "type must be memory or database",
        )?;
        let kind = match storage {
            _ if is_secondary => ProducerKind::Archiver,
            "memory" => ProducerKind::Circular,
            _ => ProducerKind::Database,
        };
        let producer = Producer {
            name: call.optional("logicalName").map(String::from),
            kind,
            buffer: (kind == ProducerKind::Circular).then_some(MEMORY_ROWS),
            ttl: Some(self.rgma.settings.termination_interval),
            has_no_latest: !call.flag("isLatest")?,
            has_no_history: !call.flag("isHistory")?,
            ..Producer::default()
        };
        Ok(Tuples::value(
            self.rgma.open_producer(self.caller, producer).await?.id,
        ))
    }

    async fn declare_table(&self) -> ServletReply {
        let (call, producer) = (self.call, self.living_producer().await?);
        let table = self
            .rgma
            .table_to_publish(self.caller, call.text("tableName")?)
            .await?;
        call.text("hrpSec")?;
        if producer.kind != ProducerKind::Archiver {
            call.text("lrpSec")?;
        }
        let declaration = Declaration {
            predicate: call.optional("predicate").map(String::from),
            keep_history: call.seconds("hrpSec")?.unwrap_or_default(),
            keep_latest: call.seconds("lrpSec")?.unwrap_or_default(),
            ..Declaration::default()
        };
        self.rgma
            .declare(&self.asker, &producer, &table, declaration)
            .await?;
        Ok(Tuples::ok())
    }

    /// A store with a name outlives its producer.
    async fn end_producer(&self) -> ServletReply {
        match self
            .rgma
            .own_producer(&self.asker, self.call.id("connectionId")?)
            .await
        {
            Ok(producer) if self.call.operation == "destroy" && producer.name.is_none() => {
                self.rgma.destroy_producer(producer.id).await?;
            }
            Ok(producer) => {
                self.rgma
                    .close_producer(self.caller, &producer.id.to_string())
                    .await?
            }
            Err(error) if error.is(ErrorKind::NotFound) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(Tuples::ok())
    }

    /// A request never makes the server connect anywhere, so these calls only find what the
    /// configuration has.
    fn on_demand(&self) -> ServletReply {
        let (call, mut configured) = (self.call, self.rgma.settings.on_demand.iter());
        self.caller.require(Role::Publisher)?;
        match call.operation.as_str() {
            "createOnDemandProducer" => {
                let address = format!("{}:{}", call.text("hostName")?, call.number("port")?);
                let own = configured.find(|own| own.address.as_ref() == Some(&address)).ok_or_else(|| {
                    Error::forbidden(format!(
                        "an administrator must first configure {address} as an [[rgma.on_demand]]"
                    ))
                })?;
                Ok(Tuples::value(own.id()))
            }
            "declareTable" => {
                let (id, name) = (
                    call.id("connectionId")?,
                    plain_name(call.text("tableName")?),
                );
                let own = configured
                    .find(|own| own.id() == id)
                    .ok_or(ServletFault::UnknownResource)?;
                let refusal = format!(
                    "this producer is configured for the table {}",
                    own.table_name()
                );
                Ok(
                    require(own.table_name().eq_ignore_ascii_case(name), refusal)
                        .map(|()| Tuples::ok())?,
                )
            }
            "close" | "destroy" => Ok(Tuples::ok()),
            _ => Err(call.unknown()),
        }
    }

    async fn glite_consumer(&self) -> ServletReply {
        let (rgma, call, now) = (self.rgma, self.call, self.rgma.broker.now());
        match call.operation.as_str() {
            "createConsumer" => self.create_consumer().await,
            "pop" => self.pop().await,
            "close" | "destroy" => Ok(rgma
                .destroy_consumer(self.caller, call.id("connectionId")?)
                .await
                .map(|()| Tuples::ok())?),
            operation @ ("abort" | "hasAborted") => {
                let mut consumer = self.consumer("connectionId").await?;
                let has_aborted = consumer.abort_at.is_some_and(|time| time <= now);
                if operation == "abort" && !has_aborted {
                    consumer.abort_at = Some(now);
                }
                rgma.save_consumer(&consumer).await?;
                Ok(if operation == "abort" {
                    Tuples::ok()
                } else {
                    Tuples::value(has_aborted)
                })
            }
            _ => Err(call.unknown()),
        }
    }

    async fn create_consumer(&self) -> ServletReply {
        let (rgma, call, now) = (self.rgma, self.call, self.rgma.broker.now());
        let query: QueryType = from_json(call.text("queryType")?.into())?;
        let since = call.seconds("timeIntervalSec")?.map(|span| now - span);
        let manner = QueryOptions {
            query,
            since,
            producers: call.endpoints("producerConnections")?,
            ..QueryOptions::default()
        };
        let mut consumer = ServletConsumer::new(call.text("select")?, manner);
        let is_continuous = query == QueryType::Continuous;
        consumer.abort_at = call
            .seconds("timeoutSec")?
            .filter(|_| is_continuous)
            .map(|span| now + span);
        consumer.receive(
            rgma.answer(
                &self.asker,
                &parse_select(&consumer.select)?,
                &consumer.manner,
                None,
            )
            .await?,
        );
        Ok(Tuples::value(
            rgma.open_consumer(self.caller, None, &consumer).await?,
        ))
    }

    /// Says whether more is waiting.
    async fn read_on(&self, consumer: &mut ServletConsumer) -> ServletReply<bool> {
        let Some(cursor) = consumer.cursor.clone() else {
            return Ok(false);
        };
        let (select, manner) = (
            parse_select(&consumer.select)?,
            QueryOptions {
                until: consumer.abort_at,
                ..consumer.manner.clone()
            },
        );
        let wait = self.call.seconds("waitSec")?.unwrap_or_default();
        let answer = self
            .rgma
            .await_answer(&self.asker, &select, &manner, Some(cursor), wait)
            .await?;
        let has_more = answer.has_more && !answer.rows.is_empty();
        consumer.receive(answer);
        Ok(has_more)
    }

    /// Two parameters are ours: `waitSec` waits for a row, and `cursor` goes on from where an
    /// earlier reply ended.
    async fn pop(&self) -> ServletReply {
        let (mut consumer, most) = (
            self.consumer("connectionId").await?,
            self.call.number("maxCount")? as usize,
        );
        let has_aborted = consumer
            .abort_at
            .is_some_and(|time| time <= self.rgma.broker.now());
        if let Some(cursor) = self
            .call
            .optional("cursor")
            .filter(|_| consumer.cursor.is_some())
        {
            consumer.pop(usize::MAX);
            consumer.cursor = Some(cursor.into());
        }
        // What had come before an abort can still be popped.
        let has_more = consumer.waiting() > if has_aborted { most } else { 0 }
            || self.read_on(&mut consumer).await?;
        let tuples = consumer.tuples(most);
        self.rgma.save_consumer(&consumer).await?;
        let is_drained = consumer.waiting() == 0;
        let is_end = is_drained && (has_aborted && !has_more || consumer.cursor.is_none());
        Ok(Tuples {
            is_end,
            cursor: consumer.cursor.filter(|_| is_drained),
            ..tuples
        })
    }
}
