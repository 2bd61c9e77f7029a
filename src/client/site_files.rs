//! `xsieve apply` and `xsieve export`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};
use xsieve_broker::{ApplyRequest, SecretReference};

use super::connection::Connection;
use super::output::{self, cell, items_of};
use crate::config::Secret;
use crate::site_paths;

#[derive(clap::Args)]
pub struct ApplyArgs {
    /// Site files, or folders to search for *.toml other than xsieve.toml and *.test.toml
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Print the difference, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also delete what these files once defined, and no longer do; each needs a label
    #[arg(long)]
    prune: bool,
}

pub async fn apply(connection: &Connection, args: ApplyArgs) -> Result<()> {
    let mut request = ApplyRequest {
        files: Vec::new(),
        dry_run: args.dry_run,
        prune: args.prune,
    };
    for path in site_paths::site_files(&args.paths)? {
        let folder = site_paths::folder_of(&path);
        request.files.push(site_paths::read(&path, |reference| {
            look_up(reference, folder)
        })?);
    }

    let applied = connection
        .post(&["site", "apply"], Some(&json!(request)))
        .await?;
    if connection.json {
        return connection.print_fields(&applied).await;
    }
    let changes = items_of(&applied["changes"]);
    for change in changes {
        print_change(change);
    }
    output::warnings(&applied);
    say!("{}", summary(changes, &applied["unchanged"], args.dry_run));
    Ok(())
}

/// The broker decides whether it can do without a secret that is not here. It stops at the first
/// that it needs, so all of them are named here.
fn look_up(reference: &SecretReference, folder: &Path) -> Result<Option<String>> {
    match reference {
        SecretReference::Env(name) => {
            let value = std::env::var(name).ok();
            if value.is_none() {
                remark!("the variable {} is not set", output::printable(name));
            }
            Ok(value)
        }
        SecretReference::File(file) if !folder.join(file).exists() => {
            let path = folder.join(file).display().to_string();
            remark!("there is no file {}", output::printable(&path));
            Ok(None)
        }
        SecretReference::File(file) => Secret::File { file: file.into() }.reveal(folder).map(Some),
    }
}

fn print_change(change: &Value) {
    let sign = match change["action"].as_str() {
        Some("create") => '+',
        Some("delete") => '-',
        _ => '~',
    };
    let owner = match &change["owner"] {
        Value::Null => String::new(),
        owner => format!(" of {}", cell(owner)),
    };
    say!(
        "{sign} {} \"{}\"{owner}",
        cell(&change["kind"]),
        cell(&change["name"])
    );

    let or_none = |value: &Value| {
        if value.is_null() {
            "(none)".into()
        } else {
            cell(value)
        }
    };
    for field in items_of(&change["fields"]) {
        let name = cell(&field["field"]);
        let after = or_none(&field["after"]);
        if change["action"] == "create" {
            say!("    {name} = {after}");
        } else {
            say!("    {name}: {} -> {after}", or_none(&field["before"]));
        }
    }
    if !change["warning"].is_null() {
        say!("    ! {}", cell(&change["warning"]));
    }
}

fn summary(changes: &[Value], unchanged: &Value, is_dry_run: bool) -> String {
    if changes.is_empty() {
        return format!("Nothing to change: {unchanged} as the files say.");
    }
    let count = |action: &str| {
        changes
            .iter()
            .filter(|change| change["action"] == action)
            .count()
    };
    let (created, changed, deleted) = (count("create"), count("change"), count("delete"));
    if is_dry_run {
        return format!(
            "Dry run: {created} to create, {changed} to change, {deleted} to delete, {unchanged} unchanged."
        );
    }
    format!(
        "Applied: {created} created, {changed} changed, {deleted} deleted, {unchanged} unchanged."
    )
}

pub async fn export(connection: &Connection) -> Result<()> {
    let request = connection.request(Method::GET, &["site", "export"], &[])?;
    let text = connection.open(request).await?.bytes().await?;
    Ok(std::io::stdout().write_all(&text)?)
}
