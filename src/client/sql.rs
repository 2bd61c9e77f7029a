//! `xsieve sql`: statements from an argument, a file or a prompt.

use std::io::{IsTerminal, Read, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rustyline::error::ReadlineError;
use serde_json::{Value, json};
use xsieve_rgma::{Answer, split_statements};

use super::connection::Connection;
use super::output;
use super::resources::TABLES;
use crate::console::describe;
use crate::text_file;

const QUERY_TYPES: [&str; 4] = ["latest", "history", "continuous", "static"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum AnswerFormat {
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
    format: AnswerFormat,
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

fn table_cell(cell: &Value) -> String {
    if cell.is_null() {
        return "NULL".into();
    }
    output::cell(cell)
}

fn print(answer: &Answer, format: AnswerFormat, with_heading: bool) -> Result<()> {
    match format {
        AnswerFormat::Table => Ok(output::aligned(&text_rows(
            answer,
            with_heading,
            table_cell,
        ))?),
        AnswerFormat::Csv => print_csv(&text_rows(answer, with_heading, csv_cell)),
        AnswerFormat::Json => print_json(answer),
    }
}

fn text_rows(
    answer: &Answer,
    with_heading: bool,
    as_text: fn(&Value) -> String,
) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    if with_heading {
        let names = answer.columns.iter().map(|name| as_text(&json!(name)));
        rows.push(names.collect());
    }
    for row in &answer.rows {
        rows.push(row.iter().map(as_text).collect());
    }
    rows
}

/// The text is made first, so that a closed pipe comes back as a plain I/O error.
fn print_csv(rows: &[Vec<String>]) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row)?;
    }
    let text = writer.into_inner()?;
    Ok(std::io::stdout().write_all(&text)?)
}

fn print_json(answer: &Answer) -> Result<()> {
    let keys = distinct_keys(&answer.columns);
    let mut out = std::io::stdout().lock();
    for row in &answer.rows {
        let fields = keys.iter().zip(row);
        let fields: Vec<String> = fields.map(|(key, cell)| format!("{key}:{cell}")).collect();
        writeln!(out, "{{{}}}", fields.join(","))?;
    }
    Ok(())
}

/// A join can give two columns one name, and an object could hold only one of them.
fn distinct_keys(columns: &[String]) -> Vec<Value> {
    let mut keys = Vec::new();
    for (index, name) in columns.iter().enumerate() {
        let occurrence = columns[..=index]
            .iter()
            .filter(|other| *other == name)
            .count();
        if occurrence == 1 {
            keys.push(json!(name));
        } else {
            keys.push(json!(format!("{name}:{occurrence}")));
        }
    }
    keys
}

impl SqlArgs {
    pub async fn run(mut self, connection: &Connection) -> Result<()> {
        let script = match (self.statements.take(), &self.file) {
            (Some(text), _) => text,
            (None, Some(file)) => text_file::read(file)?,
            (None, None) if std::io::stdin().is_terminal() => return self.prompt(connection).await,
            (None, None) => {
                let mut bytes = Vec::new();
                std::io::stdin().read_to_end(&mut bytes)?;
                text_file::decode(&bytes, "standard input")?
            }
        };
        self.run_script(connection, &script).await
    }

    async fn run_script(&self, connection: &Connection, script: &str) -> Result<()> {
        let (mut statements, rest) = split_statements(script);
        // The last statement needs no semicolon.
        if !rest.is_empty() {
            statements.push(rest);
        }

        let mut are_all_whole = true;
        for (number, sql) in (1..).zip(&statements) {
            match self.execute(connection, sql).await {
                Ok(is_whole) => are_all_whole &= is_whole,
                Err(error) if statements.len() == 1 => return Err(error),
                Err(error) => return Err(error.context(format!("statement {number}"))),
            }
        }
        ensure!(are_all_whole, "the answer is partial");
        Ok(())
    }

    /// Says whether the answer was whole.
    async fn execute(&self, connection: &Connection, sql: &str) -> Result<bool> {
        let format = if connection.json {
            AnswerFormat::Json
        } else {
            self.format
        };
        let mut request = json!({
            "sql": sql,
            "query": self.query,
            "since": self.since,
            "producer": self.producer,
        });

        // A continuous query gives a cursor each time, and so goes round for ever.
        let mut warned = Vec::new();
        loop {
            let reply = connection.post(&["sql"], Some(&request)).await?;
            let answer: Answer = serde_json::from_value(reply)?;
            for warning in &answer.warnings {
                if answer.missed > 0 || !warned.contains(warning) {
                    remark!("warning: {}", output::printable(warning));
                }
            }
            let is_first_part = request["cursor"].is_null();
            match &answer.done {
                Some(done) => remark!("{}", output::printable(done)),
                None => print(&answer, format, is_first_part)?,
            }

            let Some(cursor) = answer.cursor else {
                return Ok(!answer.partial);
            };
            request["cursor"] = cursor.into();
            request["wait"] = "20s".into();
            warned = answer.warnings;
        }
    }

    async fn prompt(&mut self, connection: &Connection) -> Result<()> {
        remark!(
            "End a statement with a semicolon. \\tables lists the tables; \\latest, \\history and \
             \\continuous choose the rows; Ctrl-D leaves."
        );
        let mut editor = rustyline::DefaultEditor::new()?;
        let mut typed = String::new();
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

            match line.trim().strip_prefix('\\') {
                Some("q" | "quit") if typed.is_empty() => return Ok(()),
                Some(command) if typed.is_empty() => self.obey(connection, command).await,
                _ => {
                    typed.extend([&line, "\n"]);
                    typed = self.execute_finished(connection, &typed).await;
                }
            }
        }
    }

    /// Carries out a command that started with a backslash.
    async fn obey(&mut self, connection: &Connection, command: &str) {
        if QUERY_TYPES.contains(&command) {
            self.query = command.into();
        } else if command != "tables" {
            remark!("error: \\{command} is no command");
        } else if let Err(error) = TABLES.list(connection).await {
            remark!("error: {}", describe(&error));
        }
    }

    /// Runs the statements that have their semicolon, and gives back the rest.
    async fn execute_finished(&self, connection: &Connection, typed: &str) -> String {
        let (statements, rest) = split_statements(typed);
        for sql in statements {
            let outcome = tokio::select! {
                outcome = self.execute(connection, sql) => outcome,
                _ = tokio::signal::ctrl_c() => break,
            };
            if let Err(error) = outcome {
                remark!("error: {}", describe(&error));
            }
        }
        rest.into()
    }
}
