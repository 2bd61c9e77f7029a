//! The resources that have verbs of their own beside list, show, add, set and delete.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use super::connection::Connection;
use super::made;
use super::output::{cell, items_of};
use super::resources::{
    CHANNELS, INVITATIONS, PRODUCERS, SILENCES, SUBSCRIPTIONS, USERS, Verb, pair, request_of,
};

#[derive(clap::Subcommand)]
pub enum SubscriptionVerb {
    #[command(flatten)]
    Usual(Verb),
    /// Stop hearing from a subscription for all owners
    OptOut { name: String },
    /// Hear from a subscription for all owners again
    OptIn { name: String },
    /// Choose the channels on which a subscription for all owners tells you
    Choose {
        name: String,
        /// With none, it tells you on your usual ones
        channels: Vec<String>,
    },
    /// Make many from a file of JSON Lines, all or nothing
    Import { file: PathBuf },
    /// Print them all as JSON Lines, for an import here or elsewhere
    Export,
}

#[derive(clap::Subcommand)]
pub enum ChannelVerb {
    #[command(flatten)]
    Usual(Verb),
    /// Send a test
    Test { name: String },
    /// Replace a feed's link or a webhook's secret
    Rotate { name: String },
    /// Send the confirmation link again
    Confirm { name: String },
}

#[derive(clap::Subcommand)]
pub enum SilenceVerb {
    #[command(flatten)]
    Usual(Verb),
    /// Show what a silence would cover, without making it
    Preview {
        #[arg(value_name = "FIELD=VALUE", value_parser = pair, required = true)]
        fields: Vec<(String, Value)>,
    },
}

#[derive(clap::Subcommand)]
pub enum ProducerVerb {
    #[command(flatten)]
    Usual(Verb),
    /// Take no more rows from it, and keep those that it has
    Close { name: String },
}

#[derive(clap::Subcommand)]
pub enum UserVerb {
    #[command(flatten)]
    Usual(Verb),
    /// Print a link with which someone makes an account
    Invite {
        #[arg(default_value = "subscriber", value_parser = ["subscriber", "publisher", "admin"])]
        role: String,
    },
    /// Print a link with which a user chooses a password
    Reset { name: String },
    /// List the invitations and password links that still work
    Invitations,
    /// Withdraw an invitation or a password link
    Withdraw { id: String },
}

pub async fn subscriptions(connection: &Connection, verb: Option<SubscriptionVerb>) -> Result<()> {
    match verb.unwrap_or(SubscriptionVerb::Usual(Verb::List)) {
        SubscriptionVerb::Usual(verb) => SUBSCRIPTIONS.run(connection, Some(verb)).await,
        SubscriptionVerb::OptOut { name } => {
            choose(connection, &name, json!({"opted_out": true})).await
        }
        SubscriptionVerb::OptIn { name } => {
            choose(connection, &name, json!({"opted_out": false})).await
        }
        SubscriptionVerb::Choose { name, channels } => {
            let chosen = (!channels.is_empty()).then_some(channels);
            choose(connection, &name, json!({"channels": chosen})).await
        }
        SubscriptionVerb::Export => {
            let request = connection.request(Method::GET, &["subscriptions", "export"], &[])?;
            let response = connection.open(request).await?;
            let lines = response.bytes().await?;
            Ok(std::io::stdout().write_all(&lines)?)
        }
        SubscriptionVerb::Import { file } => {
            let request = connection.request(Method::POST, &["subscriptions", "import"], &[])?;
            let lines = crate::text_file::read(&file)?;
            let reply = connection.send(request.body(lines)).await?;
            if reply["namesakes"].as_u64().is_some_and(|count| count > 0) {
                remark!(
                    "warning: some are now there twice under one name; `xsieve apply` changes by name"
                );
            }
            connection.print_fields(&reply).await
        }
    }
}

async fn choose(connection: &Connection, name: &str, choice: Value) -> Result<()> {
    let id = SUBSCRIPTIONS.id(connection, name).await?;
    let path = [SUBSCRIPTIONS.path, &id, "mine"];
    let subscription = connection.call(Method::PATCH, &path, Some(&choice)).await?;
    connection.print_fields(&subscription).await
}

pub async fn channels(connection: &Connection, verb: Option<ChannelVerb>) -> Result<()> {
    match verb.unwrap_or(ChannelVerb::Usual(Verb::List)) {
        ChannelVerb::Usual(verb) => CHANNELS.run(connection, Some(verb)).await,
        ChannelVerb::Test { name } => CHANNELS.act(connection, &name, "test").await,
        ChannelVerb::Rotate { name } => CHANNELS.act(connection, &name, "rotate").await,
        ChannelVerb::Confirm { name } => CHANNELS.act(connection, &name, "confirmation").await,
    }
}

pub async fn silences(connection: &Connection, verb: Option<SilenceVerb>) -> Result<()> {
    match verb.unwrap_or(SilenceVerb::Usual(Verb::List)) {
        SilenceVerb::Usual(verb) => SILENCES.run(connection, Some(verb)).await,
        SilenceVerb::Preview { fields } => preview_silence(connection, fields).await,
    }
}

async fn preview_silence(connection: &Connection, fields: Vec<(String, Value)>) -> Result<()> {
    let silence = request_of(fields);
    let preview = connection
        .post(&[SILENCES.path, "preview"], Some(&silence))
        .await?;
    if connection.json {
        return connection.print_fields(&preview).await;
    }

    let preview = connection.in_local_time(preview).await;
    for window in items_of(&preview["windows"]) {
        remark!(
            "in force from {} until {}",
            cell(&window["starts_at"]),
            cell(&window["ends_at"])
        );
    }
    if !preview["warning"].is_null() {
        remark!("warning: {}", cell(&preview["warning"]));
    }
    let at_least = if preview["is_partial"] == true {
        "at least "
    } else {
        ""
    };
    remark!(
        "open alerts that it covers: {at_least}{}, of which {} are other people's",
        preview["covered"],
        preview["of_others"]
    );
    let columns = ["id", "severity", "subscription", "view", "host", "key"];
    connection
        .print_table(items_of(&preview["items"]), &columns)
        .await
}

pub async fn producers(connection: &Connection, verb: Option<ProducerVerb>) -> Result<()> {
    match verb.unwrap_or(ProducerVerb::Usual(Verb::List)) {
        ProducerVerb::Usual(verb) => PRODUCERS.run(connection, Some(verb)).await,
        ProducerVerb::Close { name } => PRODUCERS.act(connection, &name, "close").await,
    }
}

pub async fn users(connection: &Connection, verb: Option<UserVerb>) -> Result<()> {
    match verb.unwrap_or(UserVerb::Usual(Verb::List)) {
        UserVerb::Usual(verb) => USERS.run(connection, Some(verb)).await,
        UserVerb::Reset { name } => {
            let id = USERS.id(connection, &name).await?;
            let link = connection.post(&[USERS.path, &id, "reset"], None).await?;
            made::print(connection, &link, made::password_link).await
        }
        UserVerb::Invitations => INVITATIONS.list(connection).await,
        UserVerb::Withdraw { id } => INVITATIONS.call_on(connection, Method::DELETE, &id).await,
        UserVerb::Invite { role } => {
            let body = json!({"role": role});
            INVITATIONS.add_as_given(connection, &body).await
        }
    }
}
