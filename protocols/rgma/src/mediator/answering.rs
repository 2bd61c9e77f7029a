//! Answering a query from one look at the producers.

use std::time::Duration;

use futures_util::future::{BoxFuture, try_join_all};
use tokio::time::Instant;
use xsieve_broker::{ErrorKind, Result, require};

use super::cursor::StreamCursor;
use crate::access::Asker;
use crate::executor::QueryTable;
use crate::model::{Answer, QueryOptions, QueryType};
use crate::service::Rgma;
use crate::sql::SelectQuery;

const NOT_ROW_BY_ROW: &str = "a continuous query tests each row of one table alone: \
    it has no join, subquery, aggregate, DISTINCT, ORDER BY or LIMIT";

impl Rgma {
    /// The future is boxed, so that its large state is no part of every caller's.
    pub(crate) fn answer<'a>(
        &'a self,
        asker: &'a Asker,
        select: &'a SelectQuery,
        options: &'a QueryOptions,
        cursor: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Answer>> {
        Box::pin(async move {
            if options.is_continuous() {
                require(select.is_row_by_row, NOT_ROW_BY_ROW)?;
            } else {
                require(cursor.is_none(), "only a continuous query takes a cursor")?;
            }
            let cursor = cursor.map(StreamCursor::read).transpose()?;

            let mut answer = Answer::default();
            let tables = self
                .gather_tables(asker, select, options, cursor.as_ref(), &mut answer)
                .await?;
            add_advice(select, options, &tables, &mut answer);

            if options.is_continuous()
                && let Some(table) = tables.first()
            {
                answer.columns = self.columns_of_stream(select, table).await?;
                self.filter_stream(select, table, &mut answer).await?;
            } else {
                let result = self
                    .executor
                    .execute(select, tables, self.settings.max_rows)
                    .await?;
                answer.columns = result.columns;
                answer.rows = result.rows;
            }
            Ok(answer)
        })
    }

    /// Notes in the answer what could not be gathered, and where a continuous query goes on.
    async fn gather_tables(
        &self,
        asker: &Asker,
        select: &SelectQuery,
        options: &QueryOptions,
        cursor: Option<&StreamCursor>,
        answer: &mut Answer,
    ) -> Result<Vec<QueryTable>> {
        let mut resolved = Vec::new();
        for table in &select.tables {
            resolved.push(self.resolve(asker, table).await?);
        }
        let searches = resolved
            .iter()
            .map(|table| self.gather(table.search(asker, options, cursor)));
        let searches: Vec<_> = searches.collect();

        let mut tables = Vec::new();
        for gathered in try_join_all(searches).await? {
            for cause in &gathered.failures {
                answer.partial = true;
                answer
                    .warnings
                    .push(format!("the answer is partial: {cause}"));
            }
            answer.passed_over.extend(gathered.warnings);
            answer.missed = gathered.missed;
            answer.has_more = gathered.has_more;
            if options.is_continuous() {
                answer.cursor = Some(gathered.cursor.write());
            }
            tables.extend(gathered.table);
        }

        answer.warnings.extend_from_slice(&answer.passed_over);
        answer.warnings.dedup();
        if answer.missed > 0 {
            answer.warnings.push(format!(
                "{} rows were overwritten or expired before they were read",
                answer.missed
            ));
        }
        Ok(tables)
    }

    /// Runs the query on no rows. That also exposes an aggregate, which makes a row out of none.
    async fn columns_of_stream(
        &self,
        select: &SelectQuery,
        table: &QueryTable,
    ) -> Result<Vec<String>> {
        let empty = vec![table.with_rows(&[])];
        let result = self.executor.execute(select, empty, usize::MAX).await?;
        require(result.rows.is_empty(), NOT_ROW_BY_ROW)?;
        Ok(result.columns)
    }

    /// A row on which the query fails must not stop the stream for good. So it is found by
    /// halving, and left out.
    async fn filter_stream(
        &self,
        select: &SelectQuery,
        table: &QueryTable,
        answer: &mut Answer,
    ) -> Result {
        if table.loose.is_empty() {
            return Ok(());
        }

        let deadline = Instant::now() + Duration::from(self.settings.timeout);
        let mut untried = vec![table.loose.as_slice()];
        let mut left_out = 0;
        let mut last_error = None;
        while let Some(rows) = untried.pop() {
            let tables = vec![table.with_rows(rows)];
            let error = match self.executor.execute(select, tables, usize::MAX).await {
                Ok(result) => {
                    answer.rows.extend(result.rows);
                    continue;
                }
                Err(error) => error,
            };

            let is_about_a_row = error.is(ErrorKind::Invalid);
            if (is_about_a_row && rows.len() == 1) || Instant::now() > deadline {
                left_out += rows.len() as u64;
                last_error = Some(error);
            } else if is_about_a_row {
                let (first_half, second_half) = rows.split_at(rows.len() / 2);
                untried.push(second_half);
                untried.push(first_half);
            } else {
                return Err(error);
            }
        }

        if let Some(error) = last_error {
            answer.missed += left_out;
            let warning = format!("{left_out} rows were left out, as the query failed: {error}");
            answer.warnings.push(warning);
        }
        Ok(())
    }
}

/// Warns of mistakes that would otherwise give a wrong answer in silence.
fn add_advice(
    select: &SelectQuery,
    options: &QueryOptions,
    tables: &[QueryTable],
    answer: &mut Answer,
) {
    for table in tables {
        if options.query == QueryType::Latest && !table.definition.has_key() {
            answer.warnings.push(format!(
                "{} has no primary key, so latest gives only each producer's newest row; \
                 history gives all",
                table.definition.name
            ));
        }
    }
    if select.has_iso_time {
        let advice = "timestamps compare as text: write 'YYYY-MM-DD hh:mm:ss', with no T";
        answer.warnings.push(advice.into());
    }
}
