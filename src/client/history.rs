//! A view's history: what it covers, its whole publications, and a record's values over time.

use std::io::Write;

use anyhow::Result;
use reqwest::Method;

use super::connection::Connection;
use super::output;

#[derive(clap::Args)]
pub struct SeriesArgs {
    view: String,
    /// A field's name, or an XPath expression on the record
    field: String,
    /// The record's key, unless the view has none
    #[arg(long)]
    key: Option<String>,
    /// Needed if the view has several
    #[arg(long)]
    scope: Option<String>,
    /// A time, or a duration back from now, such as 4h [default: a day before --until]
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Likewise [default: now]
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
}

pub async fn series(connection: &Connection, args: SeriesArgs) -> Result<()> {
    let parameters = [
        ("field", Some(args.field.as_str())),
        ("key", args.key.as_deref()),
        ("scope", args.scope.as_deref()),
        ("since", args.since.as_deref()),
        ("until", args.until.as_deref()),
    ];
    let request = connection.request(Method::GET, &["views", &args.view, "series"], &parameters)?;
    let reply = connection.send(request).await?;
    if connection.json {
        return connection.print_fields(&reply).await;
    }
    output::warnings(&reply);
    let points = output::items_of(&reply["points"]);
    connection.print_table(points, &["at", "text"]).await
}

pub async fn coverage(connection: &Connection, view: &str, scope: Option<&str>) -> Result<()> {
    let path = ["views", view, "coverage"];
    let request = connection.request(Method::GET, &path, &[("scope", scope)])?;
    let reply = connection.send(request).await?;
    if connection.json {
        return connection.print_fields(&reply).await;
    }

    output::warnings(&reply);
    let mut size = String::new();
    // Whoever sees only their own records is not told it.
    if !reply["bytes"].is_null() {
        size = format!(
            "; the view's history takes {} of {} bytes",
            reply["bytes"], reply["most_bytes"]
        );
    }
    say!(
        "{} publications, kept for {}{size}",
        reply["publications"],
        output::cell(&reply["kept_for"])
    );
    let mut periods = output::items_of(&reply["periods"]).to_vec();
    for period in &mut periods {
        if period["resolution"].is_null() {
            period["resolution"] = "full".into();
        }
    }
    connection
        .print_table(&periods, &["from", "to", "resolution"])
        .await
}

pub async fn download(connection: &Connection, view: &str, id: &str) -> Result<()> {
    let request = connection.request(Method::GET, &["views", view, "history", id], &[])?;
    let xml = connection.open(request).await?.bytes().await?;
    let mut out = std::io::stdout().lock();
    out.write_all(&xml)?;
    Ok(out.flush()?)
}
