//! Any one statement of SQL, as the API, the command line and the UI send it.

use futures_util::future::BoxFuture;
use serde::Deserialize;
use utoipa::ToSchema;
use xsieve_broker::{Caller, Error, ErrorKind, Result, Span, off_thread};

use crate::access::Asker;
use crate::admission::OfferedRows;
use crate::model::{
    Answer, Declaration, Producer, ProducerId, ProducerKind, QueryOptions, QueryType,
};
use crate::schema::Definition;
use crate::service::Rgma;
use crate::sql::{self, Insert, InsertedRows, SqlStatement};

/// A user's `INSERT` goes through their producer of this name, unless it names another.
const DEFAULT_PRODUCER: &str = "sql";

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SqlRequest {
    /// One `SELECT`, `INSERT` or `ALTER TABLE`, or a `CREATE` or `DROP` of a table, view or index.
    pub sql: String,
    #[serde(default)]
    pub query: QueryType,
    /// Only rows from the last so long. A continuous query starts that far back.
    #[serde(default, deserialize_with = "Span::or_never")]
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
    /// The future is boxed, so that its code is compiled here and not in each crate that calls it.
    pub fn run_sql<'a>(
        &'a self,
        caller: &'a Caller,
        request: SqlRequest,
    ) -> BoxFuture<'a, Result<Answer>> {
        Box::pin(self.run_statement(caller, request))
    }

    async fn run_statement(&self, caller: &Caller, request: SqlRequest) -> Result<Answer> {
        let asker = self.asker(Some(caller)).await?;
        let text = request.sql;
        let statement = off_thread(move || sql::parse(&text)).await??;
        let options = QueryOptions {
            query: request.query,
            since: request.since.map(|span| self.broker.node.now() - span),
            ..QueryOptions::default()
        };

        let done = match statement {
            SqlStatement::Select(select) => {
                let wait = request.wait.unwrap_or_default();
                return self
                    .await_answer(&asker, &select, &options, request.cursor, wait)
                    .await;
            }
            SqlStatement::Create {
                definition,
                if_absent,
            } => self.run_create(caller, definition, if_absent).await?,
            SqlStatement::Drop { table, if_present } => {
                self.run_drop(caller, &table, if_present).await?
            }
            SqlStatement::CreateView(wanted) => {
                let view = self.draft_view(&asker, &wanted).await?;
                self.ensure_stored(Some(caller), &view).await?;
                format!("the view {} is ready", view.name())
            }
            SqlStatement::DropView { view, if_present } => {
                self.run_drop_view(caller, &view, if_present).await?
            }
            SqlStatement::Alter(alteration) => {
                let table = &alteration.table;
                if self.alter_table(caller, &alteration).await? {
                    format!("the table {table} is changed")
                } else {
                    format!("the table {table} was so already")
                }
            }
            SqlStatement::Insert(insert) => {
                let producer = match &request.producer {
                    Some(name) => self.producer_by_name_or_id(caller, &asker, name).await?,
                    None => {
                        self.default_producer_of(caller, &asker, &insert.table)
                            .await?
                    }
                };
                self.run_insert(&asker, &producer, insert, &options).await?
            }
        };
        Ok(Answer {
            done: Some(done),
            ..Answer::default()
        })
    }

    async fn run_create(
        &self,
        caller: &Caller,
        definition: Definition,
        if_absent: bool,
    ) -> Result<String> {
        if if_absent && self.find_table(&definition.name).await?.is_some() {
            return Ok(format!("the table {} exists", definition.name));
        }
        let table = self.ensure_table(Some(caller), definition).await?;
        Ok(format!("the table {} is ready", table.name()))
    }

    async fn run_drop(&self, caller: &Caller, table: &str, if_present: bool) -> Result<String> {
        match self.drop_table(caller, table).await {
            Ok(()) => Ok(format!("the table {table} is dropped")),
            Err(error) if if_present && error.is(ErrorKind::NotFound) => {
                Ok(format!("there is no table {table}"))
            }
            Err(error) => Err(error),
        }
    }

    async fn run_drop_view(&self, caller: &Caller, view: &str, if_present: bool) -> Result<String> {
        if self.drop_view(caller, view).await? {
            Ok(format!("the view {view} is dropped"))
        } else if if_present {
            Ok(format!("there is no view {view}"))
        } else {
            Err(Error::not_found(format!("SQL view {view:?}")))
        }
    }

    async fn run_insert(
        &self,
        asker: &Asker,
        producer: &Producer,
        insert: Insert,
        options: &QueryOptions,
    ) -> Result<String> {
        let rows = match insert.rows {
            InsertedRows::Values(rows) => rows,
            InsertedRows::Select(select) => {
                let answer = self.answer(asker, &select, options, None).await?;
                if let Some(warning) = answer.why_partial() {
                    return Err(Error::unavailable(format!(
                        "no row was stored, as {warning}"
                    )));
                }
                answer.rows
            }
        };

        let offer = OfferedRows::new(insert.table, insert.columns, rows);
        match self.publish(asker, producer, vec![offer], None).await? {
            1 => Ok("1 row is stored".into()),
            count => Ok(format!("{count} rows are stored")),
        }
    }

    async fn producer_by_name_or_id(
        &self,
        caller: &Caller,
        asker: &Asker,
        name: &str,
    ) -> Result<Producer> {
        if let Some(producer) = self.producer_named(caller, name).await? {
            return Ok(producer);
        }
        match name.parse() {
            Ok(id) => self.own_producer(asker, ProducerId(id)).await,
            Err(_) => Err(Error::not_found(format!("producer {name:?} of yours"))),
        }
    }

    /// Opens the caller's default producer, and declares the table for it, if either is needed.
    async fn default_producer_of(
        &self,
        caller: &Caller,
        asker: &Asker,
        table: &str,
    ) -> Result<Producer> {
        let table = self.table_to_publish(caller, table).await?;
        asker.require_publishing(&table)?;

        let producer = match self.producer_named(caller, DEFAULT_PRODUCER).await? {
            Some(producer) if producer.closed_at.is_none() => producer,
            _ => {
                let wanted = Producer {
                    name: Some(DEFAULT_PRODUCER.into()),
                    ttl: Some(self.settings.termination_interval),
                    ..Producer::default()
                };
                self.open_producer(caller, wanted).await?
            }
        };

        if self.store.entry(producer.id, table.id).await?.is_none() {
            let declaration = Declaration::usual(ProducerKind::Database, None);
            self.declare(asker, &producer, &table, declaration).await?;
        }
        Ok(producer)
    }
}
