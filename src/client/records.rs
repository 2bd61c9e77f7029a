//! Listing a view's current records.

use anyhow::Result;
use serde_json::Value;

use super::connection::Connection;
use super::output::{self, cell, items_of, printable};

/// A table has this many fields unless some are chosen.
const USUAL_COLUMNS: usize = 6;

#[derive(clap::Args)]
pub struct RecordsArgs {
    view: String,
    /// Words that must each be in a record's scope, key or values
    search: Vec<String>,
    #[arg(long)]
    scope: Option<String>,
    /// Print all the fields of the record with this key
    #[arg(long)]
    key: Option<String>,
    /// A field to show, by its name or path; it can repeat
    #[arg(long = "field", value_name = "NAME")]
    fields: Vec<String>,
    /// The field to sort by
    #[arg(long, value_name = "NAME")]
    sort: Option<String>,
    #[arg(long)]
    descending: bool,
    #[arg(long, default_value_t = 100)]
    limit: usize,
}

pub async fn list(connection: &Connection, args: RecordsArgs) -> Result<()> {
    let search = args.search.join(" ");
    let mut parameters = vec![
        ("search", Some(search.as_str())),
        ("scope", args.scope.as_deref()),
        ("key", args.key.as_deref()),
        ("sort", args.sort.as_deref()),
        ("descending", args.descending.then_some("true")),
    ];
    for field in &args.fields {
        parameters.push(("field", Some(field)));
    }

    // One more than is wanted shows whether some are left out.
    let path = ["views", &args.view, "records"];
    let most = args.limit.saturating_add(1);
    let mut records = connection.list(&path, &parameters, most).await?;
    if records.len() > args.limit {
        records.truncate(args.limit);
        remark!("these are the first {}; --limit gives more", args.limit);
    }

    if connection.json || records.is_empty() {
        return connection.print_table(&records, &[]).await;
    }
    if args.key.is_some() {
        return print_in_full(&records);
    }
    if args.fields.is_empty() {
        return print_table(&records, &usual_columns(&records, args.sort));
    }
    print_table(&records, &args.fields)
}

fn print_in_full(records: &[Value]) -> Result<()> {
    let mut rows = vec![["SCOPE", "FIELD", "VALUE"].map(String::from).to_vec()];
    for record in records {
        for value in items_of(&record["values"]) {
            let scope = cell(&record["scope"]);
            rows.push(vec![scope, cell(&value["name"]), with_unit(value)]);
        }
    }
    Ok(output::aligned(&rows)?)
}

fn print_table(records: &[Value], columns: &[String]) -> Result<()> {
    let mut heading = vec!["SCOPE".to_owned(), "KEY".to_owned()];
    heading.extend(columns.iter().map(|column| printable(column)));

    let mut rows = vec![heading];
    for record in records {
        let mut row = vec![cell(&record["scope"]), cell(&record["key"])];
        row.extend(columns.iter().map(|column| values_in(record, column)));
        rows.push(row);
    }
    Ok(output::aligned(&rows)?)
}

/// The field that is sorted by, and then the first that do not repeat the key.
fn usual_columns(records: &[Value], sort: Option<String>) -> Vec<String> {
    let mut columns = Vec::from_iter(sort);
    for record in records {
        for value in items_of(&record["values"]) {
            let name = value["name"].as_str().unwrap_or_default().to_owned();
            if value["value"] == record["key"] || columns.contains(&name) {
                continue;
            }
            if columns.len() == USUAL_COLUMNS {
                remark!("there are more fields; choose with --field, or see all with --key");
                return columns;
            }
            columns.push(name);
        }
    }
    columns
}

fn values_in(record: &Value, column: &str) -> String {
    let is_in_column = |value: &&Value| value["name"] == column || value["path"] == column;
    let values = items_of(&record["values"]).iter().filter(is_in_column);
    let texts: Vec<String> = values.map(with_unit).collect();
    texts.join(", ")
}

fn with_unit(value: &Value) -> String {
    let text = format!("{} {}", cell(&value["value"]), cell(&value["unit"]));
    text.trim_end().into()
}
