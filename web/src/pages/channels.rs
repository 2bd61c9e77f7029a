//! Listing, adding and changing channels.

use axum::Router;
use serde::Serialize;
use serde_json::{Value, json};
use xsieve_broker::{
    Broker, Caller, ChannelId, ChannelInfo, ChannelSpec, DeliveryState, Error, Page, Paging, Patch,
    TeamInfo, from_json,
};
use xsieve_notifiers::{Capabilities, Reach};

use super::form::{Form, non_blank};
use super::on_call::own_teams;
use super::paging::paged;
use super::request::{PageResponse, SignedIn};
use super::revision::Revision;
use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/channels", get(list_channels))
        .route("/channels", post(add_channel))
        .route("/channels/{id}", post(act_on_channel))
}

#[derive(Serialize)]
struct ChannelsPage {
    channels: Page<ChannelInfo>,
    choices: Vec<KindOption>,
    /// The user may give a channel the name of one of these as its address.
    actions: Vec<String>,
    /// These say why some kinds of channel are not among the choices.
    not_set_up: Vec<&'static str>,
    /// A link to reset a password can go to a channel of these kinds.
    kinds_for_resets: Vec<&'static str>,
    /// A channel can belong to one of these.
    teams: Vec<TeamInfo>,
}

#[derive(Serialize)]
struct KindOption {
    /// This is a kind, or a kind and a format with a colon between them.
    value: String,
    label: &'static str,
}

impl ChannelsPage {
    async fn load(broker: &Broker, me: &Caller, paging: Paging) -> Result<Self, Error> {
        let kinds = broker.channel_kinds.list();
        let for_resets = kinds.iter().filter(|kind| kind.takes_password_resets);
        Ok(Self {
            channels: broker.channels.list(me, &paged(paging)).await?,
            actions: broker.channels.offered_addresses(me).await?,
            not_set_up: broker.channel_kinds.why_some_are_missing(),
            kinds_for_resets: for_resets.map(|capabilities| capabilities.kind).collect(),
            choices: options_of(kinds),
            teams: own_teams(broker, me).await?,
        })
    }
}

fn options_of(mut kinds: Vec<Capabilities>) -> Vec<KindOption> {
    // Most people want a channel that reaches themselves.
    kinds.sort_by_key(|capabilities| match capabilities.reach {
        Reach::Personal => 0,
        Reach::Fetched => 1,
        Reach::Callback => 2,
        Reach::Action => 3,
    });
    let mut options = Vec::new();
    for Capabilities { kind, choices, .. } in kinds {
        for choice in choices {
            let value = match choice.format {
                Some(format) => format!("{kind}:{format}"),
                None => kind.into(),
            };
            options.push(KindOption {
                value,
                label: choice.label,
            });
        }
    }
    options
}

async fn list_channels(
    SignedIn(request, me): SignedIn,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let page = ChannelsPage::load(&request.broker, &me, paging).await?;
    request.show("channels", &page)
}

async fn add_channel(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let (kind, format) = form.choice("kind");
    check_address_is_used(&request.broker, kind, &form)?;
    let mut fields = shared_fields(&form);
    fields["kind"] = kind.into();
    fields["format"] = format.into();
    fields["team"] = form.filled("team").into();
    let spec = from_json(fields)?;
    let channels = &request.broker.channels;
    let channel = channels.create_unless_duplicate(&me, spec).await?;
    request.report_done("/channels", &next_step(&channel))
}

/// On a site without email, a feed is the first kind in the list, and would take an email address
/// for its name.
fn check_address_is_used(broker: &Broker, kind: &str, form: &Form) -> Result<(), Error> {
    let kinds = broker.channel_kinds.list();
    let is_a_feed = |known: &Capabilities| known.kind == kind && known.reach == Reach::Fetched;
    if !form.has("address") || !kinds.iter().any(is_a_feed) {
        return Ok(());
    }
    let mut causes = vec!["a feed sends nothing to an address, so empty it or choose another kind"];
    causes.extend(broker.channel_kinds.why_some_are_missing());
    Err(Error::invalid_field("address", causes.join("; ")))
}

/// The fields that the forms for adding and for changing a channel both have.
fn shared_fields(form: &Form) -> Value {
    let mut fields = form.object(&["name", "min_severity", "token", "body", "content_type"]);
    fields["address"] = form.text("address").into();
    fields["on_call"] = form.has("on_call").into();
    fields["headers"] = header_lines(form).collect();
    fields
}

/// Each line is `Name: value`. One without a colon is all name, which the channel then refuses.
fn header_lines(form: &Form) -> impl Iterator<Item = (&str, &str)> {
    let lines = form.text("headers").lines().filter_map(non_blank);
    lines.map(|line| {
        let (name, value) = line.split_once(':').unwrap_or((line, ""));
        (name.trim(), value.trim())
    })
}

fn next_step(added: &ChannelInfo) -> String {
    if added.verified {
        "The channel is added. Choose it in a subscription to be told there.".into()
    } else {
        format!(
            "A link to confirm it is on its way to {}.",
            added.spec.address
        )
    }
}

async fn act_on_channel(
    SignedIn(request, me): SignedIn,
    Path(id): Path<ChannelId>,
    form: Form,
) -> PageResponse {
    let broker = &request.broker;
    match form.text("do") {
        "test" => match send_test(broker, &me, id).await {
            Ok(reply) => request.report_done("/channels", &reply),
            Err(error) => request.report_error("/channels", error),
        },
        "confirm" => {
            let sent = broker.channels.resend_confirmation(&me, id).await;
            request.report("/channels", sent, "The link is on its way again.")
        }
        "rotate" => {
            let rotated = broker.channels.rotate_secret(&me, id).await;
            request.report("/channels", rotated, "The secret is replaced.")
        }
        "delete" => {
            let deleted = broker.channels.delete(&me, id).await;
            request.report("/channels", deleted, "The channel is deleted.")
        }
        action => {
            let patch = if action == "save" {
                touched_settings(&form)?
            } else {
                from_json(json!({"disabled": action == "disable"}))?
            };
            let saved = broker.channels.change(&me, id, patch).await;
            request.report("/channels", saved, "The channel is saved.")
        }
    }
}

async fn send_test(broker: &Broker, me: &Caller, id: ChannelId) -> Result<String, Error> {
    let test = broker.channels.test(me, id).await?;
    let reply = test.attempts.first().map_or("", |attempt| &attempt.reply);
    match test.state {
        DeliveryState::Delivered => Ok(format!("The test was delivered: {reply}")),
        _ => Err(Error::invalid(format!("The test failed: {reply}"))),
    }
}

fn touched_settings(form: &Form) -> Result<Patch, Error> {
    let mut saved = shared_fields(form);
    saved["max_items"] = form.number("max_items");
    // Only some kinds have this field.
    if let Some(choice) = form.filled("events") {
        saved["events"] = (choice == "yes").into();
    }

    let Some(opened) = form.carried::<Patch>("opened")? else {
        return from_json(saved);
    };
    Ok(Revision::new(opened.into(), saved).patch())
}

/// Makes a feed for someone who subscribes without having a channel.
pub(super) async fn create_feed(broker: &Broker, me: &Caller) -> Result<ChannelId, Error> {
    let kinds = broker.channel_kinds.list();
    let Some(feed) = kinds.iter().find(|kind| kind.reach == Reach::Fetched) else {
        return Err(Error::invalid(
            "add a channel first; this site has no feeds",
        ));
    };
    let spec = ChannelSpec {
        kind: feed.kind.into(),
        ..ChannelSpec::default()
    };
    Ok(broker.channels.create(me, spec).await?.id)
}
