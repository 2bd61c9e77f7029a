//! `xsieve traces`: application traces, and the time that they spent in each region.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use reqwest::Method;
use serde_json::{Value, json};
use xsieve_rgma::traces::name_from_file;

use super::connection::Connection;
use super::{made, output};
use crate::input;

const TRACE_COLUMNS: [&str; 5] = ["name", "state", "processes", "seconds", "heard_at"];
const REGION_COLUMNS: [&str; 5] = [
    "region",
    "blocks",
    "unfinished",
    "seconds",
    "longest_seconds",
];

#[derive(clap::Subcommand)]
pub enum TraceVerb {
    /// List them
    List,
    /// Show the time that one spent in each region
    Show { name: String },
    /// Register the producer through which a program publishes a new trace
    Add {
        name: String,
        #[command(flatten)]
        options: TraceOptions,
    },
    /// Make one from a file in Chrome's trace-event format, which may be gzipped
    Import {
        /// Standard input is -
        file: PathBuf,
        /// By default the file's
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        options: TraceOptions,
    },
    /// Delete one, with its rows
    Delete { name: String },
}

#[derive(clap::Args)]
pub struct TraceOptions {
    /// How long its rows are kept [default: 7d]
    #[arg(long, value_name = "DURATION")]
    keep: Option<String>,
    /// Who may see it besides you and administrators, with commas [default: all users]
    #[arg(long, value_name = "NAMES")]
    visible_to: Option<String>,
}

pub async fn run(connection: &Connection, verb: Option<TraceVerb>) -> Result<()> {
    match verb.unwrap_or(TraceVerb::List) {
        TraceVerb::List => {
            let traces = connection.list_all(&["traces"]).await?;
            connection.print_table(&traces, &TRACE_COLUMNS).await
        }
        TraceVerb::Show { name } => show(connection, &name).await,
        TraceVerb::Add { name, options } => add(connection, &name, options).await,
        TraceVerb::Import {
            file,
            name,
            options,
        } => import(connection, file, name, options).await,
        TraceVerb::Delete { name } => {
            let path = ["traces", &name];
            connection.call(Method::DELETE, &path, None).await?;
            Ok(())
        }
    }
}

/// Takes a list out of a reply, so that it can be printed in a form of its own.
fn take_list(reply: &mut Value, field: &str) -> Vec<Value> {
    match reply.as_object_mut().and_then(|reply| reply.remove(field)) {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    }
}

fn print_warnings(reply: &mut Value) {
    output::warnings(reply);
    take_list(reply, "warnings");
}

async fn show(connection: &Connection, name: &str) -> Result<()> {
    let mut trace = connection
        .call(Method::GET, &["traces", name], None)
        .await?;
    if connection.json {
        return connection.print_fields(&trace).await;
    }

    print_warnings(&mut trace);
    let regions = take_list(&mut trace, "regions");
    connection.print_fields(&trace).await?;
    say!("");
    output::table(&regions, &REGION_COLUMNS)
}

async fn add(connection: &Connection, name: &str, options: TraceOptions) -> Result<()> {
    let mut spec = json!({"name": name, "keep": options.keep});
    if let Some(names) = &options.visible_to {
        let names = names.split(',').map(str::trim);
        spec["visible_to"] = names.filter(|name| !name.is_empty()).collect();
    }
    let trace = connection.post(&["traces"], Some(&spec)).await?;
    made::print(connection, &trace, made::trace).await
}

async fn import(
    connection: &Connection,
    file: PathBuf,
    name: Option<String>,
    options: TraceOptions,
) -> Result<()> {
    let name = name.unwrap_or_else(|| name_from_file(&file));
    if name.is_empty() {
        bail!("give the trace a name with --name");
    }
    let mut body = Vec::new();
    input::open(&file)?
        .read_to_end(&mut body)
        .with_context(|| input::cannot_read(&file))?;

    let parameters = [
        ("keep", options.keep.as_deref()),
        ("visible_to", options.visible_to.as_deref()),
    ];
    let request = connection.request(Method::POST, &["traces", &name, "import"], &parameters)?;
    let mut trace = connection.send(request.body(body)).await?;
    if connection.json {
        return connection.print_fields(&trace).await;
    }

    print_warnings(&mut trace);
    for skipped in take_list(&mut trace, "skipped") {
        let what = output::cell(&skipped["what"]);
        remark!("skipped {what}: {}", skipped["count"]);
    }
    connection.print_fields(&trace).await
}
