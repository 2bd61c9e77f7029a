//! An action that runs a statement of SQL for each item, all in one transaction.

use sqlx::error::ErrorKind;
use sqlx::{AssertSqlSafe, Executor, SqlSafeStr, Statement};
use xsieve_engine::{Error, Span};
use xsieve_notifiers::{Outcome, Report, short_reply};
use xsieve_sources::{SqlConnection, WatchedDatabase, on_any};

use crate::Parameters;
use crate::parameters::Values;

/// In the SQL standard, the states of this class say that a value is wrong.
const DATA_EXCEPTION: &str = "22";

pub struct SqlAction {
    pub database: WatchedDatabase,
    pub sql: String,
    pub parameters: Parameters,
}

fn try_again(cause: Error) -> Outcome {
    Outcome::Retry(short_reply(&cause.to_string()), None)
}

/// A value that the database refuses would be refused again, and must not block later reports.
fn outcome_of(error: sqlx::Error) -> Outcome {
    let Some(refusal) = error.as_database_error() else {
        return Outcome::Retry(short_reply(&error.to_string()), None);
    };
    let is_bad_value = refusal
        .code()
        .is_some_and(|state| state.len() == 5 && state.starts_with(DATA_EXCEPTION));
    let reply = short_reply(refusal.message());
    if is_bad_value || refusal.kind() != ErrorKind::Other {
        Outcome::Refused(reply)
    } else {
        Outcome::Retry(reply, None)
    }
}

impl SqlAction {
    /// Has the database check the statement, and runs nothing.
    pub(crate) async fn test(&self, timeout: Span) -> Outcome {
        match self.begin(timeout).await {
            Ok(_) => {
                Outcome::Delivered("the database understands the statement; it was not run".into())
            }
            Err(outcome) => outcome,
        }
    }

    pub(crate) async fn run(&self, report: &Report, timeout: Span) -> Outcome {
        let changed = match self.run_for_each_item(report, timeout).await {
            Ok(changed) => changed,
            Err(outcome) => return outcome,
        };
        let mut reply = format!("items: {}; rows changed: {changed}", report.items.len());
        let omitted: u64 = report.omitted.values().sum();
        if omitted > 0 {
            reply +=
                &format!("; items that the report only counts, and that were not run: {omitted}");
        }
        Outcome::Delivered(reply)
    }

    /// Gives the number of rows that changed.
    async fn run_for_each_item(&self, report: &Report, timeout: Span) -> Result<u64, Outcome> {
        let mut connection = self.begin(timeout).await?;
        let mut changed = 0;
        for item in &report.items {
            let values = self.parameters.values_for(report, item);
            let values = values.map_err(|cause| Outcome::Refused(cause.to_string()))?;
            changed += self
                .execute(&mut connection, values)
                .await
                .map_err(outcome_of)?;
        }
        on_any!(&mut connection, driver => {
            driver.execute("COMMIT").await.map_err(outcome_of)?;
        });
        Ok(changed)
    }

    async fn begin(&self, timeout: Span) -> Result<SqlConnection, Outcome> {
        let mut connection = self
            .database
            .begin_writing(timeout.into())
            .await
            .map_err(try_again)?;

        // SQLite would take a parameter that is missing for NULL.
        let sql = AssertSqlSafe(self.sql.clone()).into_sql_str();
        let placeholders = on_any!(&mut connection, driver => {
            let statement = driver.prepare(sql).await.map_err(outcome_of)?;
            statement.parameters().map_or(0, |known| known.either(<[_]>::len, |count| count))
        });
        let given = self.parameters.count();
        if placeholders != given {
            let cause =
                format!("its sql has {placeholders} placeholders, but it has {given} parameters");
            return Err(Outcome::Retry(cause, None));
        }
        Ok(connection)
    }

    async fn execute(&self, connection: &mut SqlConnection, values: Values) -> sqlx::Result<u64> {
        on_any!(connection, driver => {
            // A statement that is kept would stay in a pooler's session.
            let mut query = sqlx::query(AssertSqlSafe(self.sql.clone())).persistent(false);
            for value in values {
                query = query.bind(value);
            }
            Ok(query.execute(driver).await?.rows_affected())
        })
    }
}
