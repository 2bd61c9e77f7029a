//! `xsieve sql`: statements from an argument, a file or a prompt.

use std::io::{IsTerminal, Read, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use reqwest::Method;
use rustyline::error::ReadlineError;
use serde_json::{Value, json};
use xsieve_rgma::{Answer, split_statements};

use super::connection::Connection;
use super::output;

const QUERY_TYPES: [&str; 4] = ["latest", "history", "continuous", "static"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    /// An object a line
    Json,
}

#[derive(clap::Args)]
pub struct SqlArgs {
    /// Without it, statements come from standard input, or from a prompt
    statements: Option<String>,
    /// Read the statements from a file
    #[arg(long, short, conflicts_with = "statements")]
    file: Option<PathBuf>,
    /// Which rows a SELECT sees; a continuous one runs until it is interrupted
    #[arg(long, short, default_value = "latest", value_parser = QUERY_TYPES)]
    query: String,
    /// Only rows from the last so long, such as 10m
    #[arg(long, value_name = "DURATION")]
    since: Option<String>,
    /// The name or id of the producer that an INSERT goes through
    #[arg(long)]
    producer: Option<String>,
    #[arg(long, default_value = "table")]
    format: Format,
}

/// A spreadsheet would run text that starts like a formula.
fn csv_cell(cell: &Value) -> String {
    match cell {
        Value::String(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn print(answer: &Answer, format: Format, with_heading: bool) -> Result<()> {
    let heading = with_heading.then(|| {
        answer
            .columns
            .iter()
            .map(|name| Value::from(name.as_str()))
            .collect::<Vec<_>>()
    });
    let rows = heading.iter().chain(&answer.rows);
    match format {
        Format::Table => {
            let cell = |cell: &Value| {
                if cell.is_null() {
                    "NULL".into()
                } else {
                    output::cell(cell)
                }
            };
            Ok(output::aligned(
                &rows
                    .map(|row| row.iter().map(cell).collect())
                    .collect::<Vec<_>>(),
            )?)
        }
        Format::Csv => {
            let mut text = csv::Writer::from_writer(Vec::new());
            rows.into_iter()
                .try_for_each(|row| text.write_record(row.iter().map(csv_cell)))?;
            Ok(std::io::stdout().write_all(&text.into_inner()?)?)
        }
        Format::Json => {
            // A join can give two columns one name, and an object could hold only one of them.
            let name = |(at, name): (usize, &String)| match answer.columns[..at]
                .iter()
                .filter(|own| *own == name)
                .count()
            {
                0 => json!(name),
                earlier => json!(format!("{name}:{}", earlier + 1)),
            };
            let (names, mut out) = (
                answer
                    .columns
                    .iter()
                    .enumerate()
                    .map(name)
                    .collect::<Vec<_>>(),
                std::io::stdout().lock(),
            );
            answer.rows.iter().try_for_each(|row| {
                let fields: Vec<String> = names
                    .iter()
                    .zip(row)
                    .map(|(name, cell)| format!("{name}:{cell}"))
                    .collect();
                Ok(writeln!(out, "{{{}}}", fields.join(","))?)
            })
        }
    }
}

impl SqlArgs {
    /// Says whether the answer was whole.
    async fn execute(&self, connection: &Connection, sql: &str) -> Result<bool> {
        let format = if connection.json {
            Format::Json
        } else {
            self.format
        };
        let mut request = json!({"sql": sql, "query": self.query, "since": self.since, "producer": self.producer});
        let mut warned = Vec::new();
        loop {
            let answer: Answer = serde_json::from_value(
                connection
                    .call(Method::POST, &["sql"], Some(&request))
                    .await?,
            )?;
            let news = answer
                .warnings
                .iter()
                .filter(|own| answer.missed > 0 || !warned.contains(*own));
            news.for_each(|warning| remark!("warning: {}", output::printable(warning)));
            match &answer.done {
                Some(done) => remark!("{}", output::printable(done)),
                None => print(&answer, format, request["cursor"].is_null())?,
            }
            let Some(cursor) = answer.cursor else {
                return Ok(!answer.partial);
            };
            (request["cursor"], request["wait"], warned) =
                (cursor.into(), "20s".into(), answer.warnings);
        }
    }

    async fn prompt(&mut self, connection: &Connection) -> Result<()> {
        remark!(
            "End a statement with a semicolon. \\tables lists the tables; \\latest, \\history and \\continuous choose the rows; Ctrl-D leaves."
        );
        let (mut editor, mut typed) = (rustyline::DefaultEditor::new()?, String::new());
        loop {
            let prompt = if typed.is_empty() {
                format!("{}> ", self.query)
            } else {
                "...> ".into()
            };
            let line = match tokio::task::block_in_place(|| editor.readline(&prompt)) {
                Err(ReadlineError::Eof) => return Ok(()),
                Err(ReadlineError::Interrupted) => {
                    typed.clear();
                    continue;
                }
                line => line?,
            };
            editor.add_history_entry(&line)?;
            let complain = |outcome: Result<()>| {
                outcome
                    .unwrap_or_else(|error| remark!("error: {}", crate::console::describe(&error)))
            };
            match line.trim().strip_prefix('\\').filter(|_| typed.is_empty()) {
                Some("q" | "quit") => return Ok(()),
                Some("tables") => complain(super::resources::TABLES.run(connection, None).await),
                Some(query) if QUERY_TYPES.contains(&query) => self.query = query.into(),
                Some(other) => remark!("error: \\{other} is no command"),
                None => {
                    typed.extend([&line, "\n"]);
                    let (statements, rest) = split_statements(&typed);
                    for sql in statements {
                        tokio::select! {
                            outcome = self.execute(connection, sql) => complain(outcome.map(drop)),
                            _ = tokio::signal::ctrl_c() => break,
                        }
                    }
                    typed = rest.into();
                }
            }
        }
    }

    pub async fn run(mut self, connection: &Connection) -> Result<()> {
        let text = match (self.statements.take(), &self.file) {
            (Some(text), _) => text,
            (_, Some(file)) => crate::text_file::read(file)?,
            _ if std::io::stdin().is_terminal() => return self.prompt(connection).await,
            _ => {
                let mut bytes = Vec::new();
                std::io::stdin().read_to_end(&mut bytes)?;
                crate::text_file::decode(&bytes, "standard input")?
            }
        };
        let (mut statements, rest) = split_statements(&text);
        statements.extend(Some(rest).filter(|rest| !rest.is_empty()));
        let mut is_whole = true;
        for (sql, number) in statements.iter().zip(1..) {
            let outcome = self.execute(connection, sql).await;
            is_whole &= outcome.map_err(|error| {
                if statements.len() > 1 {
                    error.context(format!("statement {number}"))
                } else {
                    error
                }
            })?;
        }
        ensure!(is_whole, "the answer is partial");
        Ok(())
    }
}
