//! Channels: making them, confirming their addresses, testing them and replacing their secrets.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Channel, Entity};
use xsieve_engine::deliveries::DeliveryKind;
use xsieve_engine::reports::{Content, Entry};
use xsieve_engine::rules::Notice;
use xsieve_engine::{
    ChannelId, ChannelSpec, DeliveryId, Error, Patch, Result, Role, Span, Status, SubscriptionId,
    SubscriptionState, Time, check_line, ids, patched, require,
};
use xsieve_notifiers::{Capabilities, Message, Reach};
use xsieve_store::Batch;
use xsieve_store::tables::channel_queues;
use xsieve_store::tables::deliveries::NewDelivery;

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::{ChannelKinds, addresses_for, destination_of};
use crate::base::node::Node;
use crate::base::page::{Page, Paging};
use crate::base::queueing::{enqueue_account_email, log_finished, send_account_email, try_afresh};
use crate::base::throttle::Throttle;
use crate::editing::{Edit, Editor};
use crate::queries::{Deliveries, DeliveryInfo};
use crate::reporting::{Renderer, Rendering, ReportReader};

/// A callback's old secret signs beside the new one for this long.
const SECRET_OVERLAP: Span = Span::hours(24);
const SITE_ADDRESS_STAYS: &str = "the site gives you this address, so it stays; you can \
    disable it, and add a channel of your own";

// These limit what strangers can be sent.
const CONFIRMATIONS_BY_USER: Throttle = Throttle {
    most_uses: 10,
    within: Span::hours(1),
    refusal: "too many confirmation messages were asked for; try again later",
};
const CONFIRMATIONS_TO_ADDRESS: Throttle = Throttle {
    most_uses: 3,
    within: Span::hours(24),
    ..CONFIRMATIONS_BY_USER
};
const TESTS_OF_CHANNEL: Throttle = Throttle {
    most_uses: 30,
    within: Span::hours(1),
    refusal: "too many tests of this channel; try again later",
};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ChannelInfo {
    pub id: ChannelId,
    #[serde(flatten)]
    pub spec: ChannelSpec,
    /// Its name, or else something to know it by.
    pub label: String,
    /// Reports can go to it.
    pub verified: bool,
    /// Its confirmation link was followed, so a link to reset the password can go to it too.
    pub confirmed: bool,
    pub disabled_because: Option<String>,
    /// It belongs to a consumer's subscription, and can serve no other.
    pub reserved: bool,
    /// The site gives you this address, so you can disable it, but not change or delete it.
    pub is_site_address: bool,
    /// Why the last attempt failed, if it did.
    pub failure: Option<String>,
    /// A feed's secret link, as RSS 2.0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub atom_url: Option<String>,
    /// What a webhook's calls are signed with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    pub created_at: Time,
}

pub struct Channels {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) kinds: Arc<ChannelKinds>,
    pub(crate) editor: Arc<Editor>,
    pub(crate) renderer: Arc<Renderer>,
    pub(crate) deliveries: Arc<Deliveries>,
}

impl Channels {
    pub async fn create(&self, caller: &Caller, spec: ChannelSpec) -> Result<ChannelInfo> {
        let mut spec = spec.with_secrets_of(&ChannelSpec::default())?;
        let catalog = self.catalog.current().await?;
        let owner = catalog.acting_as(caller.id(), spec.team.as_deref())?;
        if spec.team.is_some() {
            spec.team = Some(catalog.name_of(owner).into());
        }
        self.take_address(caller, &mut spec).await?;
        let reach = self.check(&mut spec)?;
        let must_confirm = self.allow_new_address(caller, reach, &spec.address).await?;
        let id = ChannelId(self.node.next_id());
        let channel = Channel {
            id,
            owner,
            spec,
            verified: !must_confirm,
            secret: new_secret(reach),
            created_at: self.node.now(),
            ..Channel::default()
        };
        self.editor
            .change(move |edit| save(edit, channel.clone(), must_confirm))
            .await?;
        self.node.wakeups.outbox.notify_one();
        self.get(caller, id).await
    }

    pub async fn change(
        &self,
        caller: &Caller,
        id: ChannelId,
        patch: Patch,
    ) -> Result<ChannelInfo> {
        let before = self.own_channel(caller, id).await?;
        let shown = before.spec.clone().with_secrets_hidden();
        let mut spec = patched(&shown, &patch)?.with_secrets_of(&before.spec)?;
        require(
            spec.kind == before.spec.kind,
            "a channel's kind cannot change; make a new channel",
        )?;
        require(
            spec.team == before.spec.team,
            "a channel's team cannot change; make a new channel",
        )?;
        // A channel whose address has been withdrawn can still be disabled or renamed.
        if spec.address != before.spec.address || spec.format != before.spec.format {
            self.take_address(caller, &mut spec).await?;
        }
        let reach = self.check(&mut spec)?;
        let has_new_address = spec.address != before.spec.address;
        require(
            !(has_new_address && before.is_site_address),
            SITE_ADDRESS_STAYS,
        )?;
        let must_confirm =
            has_new_address && self.allow_new_address(caller, reach, &spec.address).await?;

        let user = caller.id();
        let change = move |edit: &mut Edit<'_>| {
            let mut channel = Channel::clone(edit.own_channel(user, id)?);
            if channel.spec.address != before.spec.address {
                return Err(Error::conflict(
                    "the channel's address was changed meanwhile",
                ));
            }
            if has_new_address {
                channel.verified = !must_confirm;
                channel.confirmed = false;
            }
            if !spec.disabled {
                channel.disabled_because = None;
            }
            if channel.secret.is_none() {
                channel.secret = new_secret(reach);
            }
            channel.spec = spec.clone();
            save(edit, channel, must_confirm)
        };
        self.editor.change(change).await?;
        self.node.wakeups.outbox.notify_one();
        self.get(caller, id).await
    }

    /// An address of the configuration must be the caller's to use, and brings its own format.
    async fn take_address(&self, caller: &Caller, spec: &mut ChannelSpec) -> Result {
        let catalog = self.catalog.current().await?;
        let configured = self.kinds.configured_address(&catalog, caller.id(), spec);
        if let Some(configured) = configured.map_err(|cause| cause.with_field("address"))? {
            spec.format = Some(configured.format.into());
        }
        Ok(())
    }

    /// Gives those addresses of the configuration that the caller may use, such as actions' names.
    pub async fn offered_addresses(&self, caller: &Caller) -> Result<Vec<String>> {
        let catalog = self.catalog.current().await?;
        let mut addresses = Vec::new();
        for carrier in self.kinds.carriers() {
            addresses.extend(addresses_for(carrier, &catalog, caller.id()));
        }
        Ok(addresses)
    }

    /// It also brings the address into its usual form.
    fn check(&self, spec: &mut ChannelSpec) -> Result<Reach> {
        let carrier = self.kinds.require(&spec.kind)?;
        let capabilities = carrier.capabilities();
        if spec.address.trim().is_empty()
            && let Some(usual) = carrier.usual_address(spec.format.as_deref().unwrap_or_default())
        {
            spec.address = usual.into();
        }
        check_line("address", Some(spec.address.trim()), 2000)?;
        check_line("name", spec.name.as_deref(), 200)?;
        spec.address = carrier
            .check(&spec.address)
            .map_err(|cause| Error::invalid_field("address", &cause).with_source(cause))?;

        if let Some(format) = &spec.format {
            check_format(&capabilities, format)?;
        }
        carrier.check_settings(&destination_of(spec))?;
        if let Some(items) = spec.max_items {
            let most = match capabilities.reach {
                Reach::Callback | Reach::Action => 1_000_000,
                Reach::Personal | Reach::Fetched => 1000,
            };
            require(
                (1..=most).contains(&items),
                format!("max_items must be from 1 to {most}"),
            )?;
        }
        Ok(capabilities.reach)
    }

    /// Returns whether the address must be confirmed before it gets reports.
    async fn allow_new_address(
        &self,
        caller: &Caller,
        reach: Reach,
        address: &str,
    ) -> Result<bool> {
        let must_confirm = reach == Reach::Personal && caller.role() != Role::Admin;
        if must_confirm {
            self.count_confirmation(caller, address).await?;
        }
        Ok(must_confirm)
    }

    async fn count_confirmation(&self, caller: &Caller, address: &str) -> Result {
        let by_user = format!("confirm by {}", caller.id());
        let to_address = format!("confirm {}", address.to_lowercase());
        CONFIRMATIONS_BY_USER.count(&self.node, &by_user).await?;
        CONFIRMATIONS_TO_ADDRESS
            .count(&self.node, &to_address)
            .await
    }

    async fn own_channel(&self, caller: &Caller, id: ChannelId) -> Result<Arc<Channel>> {
        let catalog = self.catalog.current().await?;
        catalog.own_channel(caller.id(), id).cloned()
    }

    pub async fn get(&self, caller: &Caller, id: ChannelId) -> Result<ChannelInfo> {
        let standing = channel_queues::standing(&self.node.store, id).await?;
        let failure = standing.and_then(|standing| standing.failure);
        let channel = self.own_channel(caller, id).await?;
        Ok(self.describe(&channel, failure))
    }

    pub async fn list(&self, caller: &Caller, paging: &Paging) -> Result<Page<ChannelInfo>> {
        let catalog = self.catalog.current().await?;
        let mut failures = channel_queues::failures(&self.node.store).await?;
        let owners = catalog.owners_for(caller.id()).into_iter();
        let mut channels: Vec<&Arc<Channel>> = owners
            .flat_map(|owner| catalog.channels_owned_by(owner))
            .collect();
        channels.sort_by_key(|channel| channel.id);
        let found = channels
            .into_iter()
            .filter(|channel| paging.finds(&self.kinds.label(channel)));
        let page = paging.of(found, |channel| channel.id)?;
        Ok(page.map(|channel| self.describe(channel, failures.remove(&channel.id))))
    }

    fn describe(&self, channel: &Channel, failure: Option<String>) -> ChannelInfo {
        let mut info = ChannelInfo {
            id: channel.id,
            spec: channel.spec.clone().with_secrets_hidden(),
            label: self.kinds.label(channel),
            verified: channel.verified,
            confirmed: channel.confirmed,
            disabled_because: channel.disabled_because.clone(),
            reserved: channel.is_for_consumer(),
            is_site_address: channel.is_site_address,
            failure,
            url: None,
            atom_url: None,
            secret: channel.secret.clone(),
            created_at: channel.created_at,
        };
        if self.kinds.reach(channel) == Some(Reach::Fetched)
            && let Some(secret) = info.secret.take()
        {
            let feed = format!(
                "{}/feeds/{}/{secret}",
                self.node.settings.public_url, channel.id
            );
            info.url = Some(format!("{feed}/rss"));
            info.atom_url = Some(format!("{feed}/atom"));
        }
        info
    }

    pub async fn delete(&self, caller: &Caller, id: ChannelId) -> Result {
        let user = caller.id();
        let delete = move |edit: &mut Edit<'_>| {
            require(
                !edit.own_channel(user, id)?.is_site_address,
                SITE_ADDRESS_STAYS,
            )?;
            edit.remove_channel(id)
        };
        self.editor.change(delete).await
    }

    pub async fn resend_confirmation(&self, caller: &Caller, id: ChannelId) -> Result {
        let channel = self.own_channel(caller, id).await?;
        let reach = self.kinds.require(&channel.spec.kind)?.capabilities().reach;
        require(
            reach == Reach::Personal && !channel.confirmed,
            "the address is already confirmed, or needs no confirmation",
        )?;
        self.count_confirmation(caller, &channel.spec.address)
            .await?;

        send_account_email(&self.node, &channel, DeliveryKind::Confirmation).await
    }

    /// A feed's old link stops working at once. A callback's old secret signs for another day.
    pub async fn rotate_secret(&self, caller: &Caller, id: ChannelId) -> Result<ChannelInfo> {
        let kinds = self.kinds.clone();
        let user = caller.id();
        let rotate = move |edit: &mut Edit<'_>| {
            let mut channel = Channel::clone(edit.own_channel(user, id)?);
            let reach = kinds.require(&channel.spec.kind)?.capabilities().reach;
            let Some(old_secret) = channel.secret.take() else {
                return Err(Error::invalid("only webhooks and feeds have a secret"));
            };
            channel.secret = new_secret(reach);
            channel.retiring = match reach {
                Reach::Callback => Some((old_secret, edit.now + SECRET_OVERLAP)),
                Reach::Personal | Reach::Fetched | Reach::Action => None,
            };
            edit.put(Entity::Channel(channel))
        };
        self.editor.change(rotate).await?;
        self.get(caller, id).await
    }

    /// Makes one attempt at once, ahead of any queue, and returns it as it stands in the log.
    pub async fn test(&self, caller: &Caller, id: ChannelId) -> Result<DeliveryInfo> {
        let channel = self.own_channel(caller, id).await?;
        if !channel.verified {
            return Err(Error::conflict(
                "the address is not confirmed yet; follow the link that was sent to it",
            ));
        }
        let catalog = self.catalog.current().await?;
        self.kinds
            .configured_address(&catalog, caller.id(), &channel.spec)?;
        TESTS_OF_CHANNEL
            .count(&self.node, &format!("test {id}"))
            .await?;

        let now = self.node.now();
        let delivery = DeliveryId(self.node.next_id());
        let content = test_report(now);
        let rendering = Rendering {
            id: delivery,
            created_at: now,
            content: &content,
            reader: ReportReader::of(&catalog, channel.owner),
            personal_channel: None,
            with_acknowledge_links: false,
            with_events: false,
        };
        let report = self.renderer.render(rendering).await?;
        let outcome = self.kinds.send(&channel, &Message::Report(report)).await?;

        let mut batch = Batch::default();
        let row = NewDelivery::pending(delivery, DeliveryKind::Test, &content);
        log_finished(&mut batch, &channel, row, &outcome, now);
        if outcome.is_delivered() {
            try_afresh(&mut batch, id, now);
        }
        self.node.store.write(batch).await?;
        self.node.wakeups.reports_queued(&channel);
        self.deliveries.get(caller, delivery).await
    }
}

pub(super) fn new_secret(reach: Reach) -> Option<String> {
    match reach {
        Reach::Personal | Reach::Action => None,
        Reach::Callback => {
            let key: [u8; 32] = rand::random();
            Some(format!("whsec_{}", BASE64_STANDARD.encode(key)))
        }
        Reach::Fetched => Some(ids::secret()),
    }
}

fn check_format(capabilities: &Capabilities, format: &str) -> Result {
    if capabilities.formats.contains(&format) {
        return Ok(());
    }
    let known = match capabilities.formats {
        [] => "has no formats".into(),
        formats => format!("has these formats: {}", formats.join(", ")),
    };
    let cause = format!("a channel of the kind {} {known}", capabilities.kind);
    Err(Error::invalid_field("format", cause))
}

fn save(edit: &mut Edit<'_>, mut channel: Channel, must_confirm: bool) -> Result {
    channel.hears_acknowledgements = edit.kinds.hears_acknowledgements(&channel);
    // A corrected address should not wait for the retry that the wrong one earned.
    try_afresh(&mut edit.batch, channel.id, edit.now);
    if must_confirm {
        enqueue_account_email(
            edit.node,
            &mut edit.batch,
            &channel,
            DeliveryKind::Confirmation,
        );
    }
    edit.put(Entity::Channel(channel))
}

fn test_report(now: Time) -> Content {
    let notice = Notice {
        status: Status::Test,
        at: now,
        ..Notice::default()
    };
    let entry = Entry::of_xsieve(notice.saying("this channel works"));
    let subscription = SubscriptionId::default();
    let state = SubscriptionState {
        id: subscription.to_string(),
        name: "A test".into(),
        state: SubscriptionState::name_for(0).into(),
        ..SubscriptionState::default()
    };
    let content = Content {
        entries: vec![entry],
        subscriptions: [(subscription, state)].into(),
        ..Content::default()
    };
    content.in_one_part()
}
