//! Any one statement of SQL, as the API, the command line and the UI send it.

use serde::Deserialize;
use utoipa::ToSchema;
use xsieve_broker::{Caller, Error, ErrorKind, Result, Span};

use crate::access::Asker;
use crate::mediator::QueryOptions;
use crate::registry::{Offered, Producer, ProducerKind};
use crate::sql::{self, Insert, InsertedRows, SqlStatement};
use crate::{Answer, QueryType, Rgma, TableSpec};

/// The name of the producer that a user's `INSERT` goes through, unless it names another.
const OWN_PRODUCER: &str = "sql";

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SqlRequest {
    /// One `SELECT`, `INSERT`, `CREATE TABLE` or `DROP TABLE`.
    pub sql: String,
    #[serde(default)]
    pub query: QueryType,
    /// Only rows from the last so long. A continuous query starts that far back.
    pub since: Option<Span>,
    /// Where a continuous query goes on from.
    pub cursor: Option<String>,
    /// How long a continuous query may wait for a row, up to 30s.
    pub wait: Option<Span>,
    /// The id or name of the producer that an `INSERT` goes through; by default your database
    /// producer `sql`.
    pub producer: Option<String>,
}

impl Rgma {
    pub async fn run_sql(&self, caller: &Caller, request: SqlRequest) -> Result<Answer> {
        let SqlRequest {
            sql,
            query,
            since,
            cursor,
            wait,
            producer,
        } = request;
        let (asker, statement) = (
            self.asker(Some(caller)).await?,
            xsieve_broker::off_thread(move || sql::parse(&sql)).await??,
        );
        let manner = QueryOptions {
            query,
            since: since.map(|span| self.broker.now() - span),
            ..QueryOptions::default()
        };
        let done = match statement {
            SqlStatement::Select(select) => {
                return self
                    .await_answer(&asker, &select, &manner, cursor, wait.unwrap_or_default())
                    .await;
            }
            SqlStatement::Create {
                definition,
                if_absent: true,
            } if self.find_table(&definition.name).await?.is_some() => {
                format!("the table {} exists", definition.name)
            }
            SqlStatement::Create { definition, .. } => {
                format!(
                    "the table {} is ready",
                    self.ensure_table(Some(caller), definition, &TableSpec::default())
                        .await?
                        .name()
                )
            }
            SqlStatement::Drop { table, if_present } => match self.drop_table(caller, &table).await
            {
                Err(error) if error.is(ErrorKind::NotFound) && if_present => {
                    format!("there is no table {table}")
                }
                dropped => dropped.map(|()| format!("the table {table} is dropped"))?,
            },
            SqlStatement::Insert(insert) => {
                let producer = self
                    .producer_for(caller, &asker, producer.as_deref(), &insert.table)
                    .await?;
                let offer = self.rows_to_insert(&asker, insert, &manner).await?;
                match self.publish(&asker, &producer, vec![offer], None).await? {
                    1 => "1 row is stored".into(),
                    count => format!("{count} rows are stored"),
                }
            }
        };
        Ok(Answer {
            done: Some(done),
            ..Answer::default()
        })
    }

    async fn rows_to_insert(
        &self,
        asker: &Asker,
        insert: Insert,
        manner: &QueryOptions,
    ) -> Result<Offered> {
        let InsertedRows::Select(select) = &insert.rows else {
            return Offered::of_values(insert);
        };
        let answer = self.answer(asker, select, manner, None).await?;
        match answer.warnings.first().filter(|_| answer.partial) {
            Some(warning) => Err(Error::unavailable(format!(
                "no row was stored, as {warning}"
            ))),
            None => Ok(Offered::new(insert.table, insert.columns, answer.rows)),
        }
    }

    async fn producer_for(
        &self,
        caller: &Caller,
        asker: &Asker,
        named: Option<&str>,
        table: &str,
    ) -> Result<Producer> {
        if let Some(name) = named {
            return match (self.producer_named(caller, name).await?, name.parse()) {
                (Some(producer), _) => Ok(producer),
                (None, Ok(id)) => self.own_producer(asker, id).await,
                (None, Err(_)) => Err(Error::not_found(format!("producer {name:?} of yours"))),
            };
        }
        let table = self.table_to_publish(caller, table).await?;
        asker.require_publishing(&table)?;
        let producer = match self
            .producer_named(caller, OWN_PRODUCER)
            .await?
            .filter(|own| own.closed_at.is_none())
        {
            Some(producer) => producer,
            None => {
                let (name, ttl) = (
                    Some(OWN_PRODUCER.into()),
                    Some(self.settings.termination_interval),
                );
                self.open_producer(
                    caller,
                    Producer {
                        name,
                        ttl,
                        ..Producer::default()
                    },
                )
                .await?
            }
        };
        if self
            .entries_of(&producer)
            .await?
            .iter()
            .all(|entry| entry.table != table.id)
        {
            self.declare(
                asker,
                &producer,
                &table,
                ProducerKind::Database.usual_declaration(None),
            )
            .await?;
        }
        Ok(producer)
    }
}
