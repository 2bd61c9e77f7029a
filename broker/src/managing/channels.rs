//! Channels: making them, confirming their addresses, testing them and replacing their secrets.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Channel, Entity, Owner};
use xsieve_engine::deliveries::DeliveryKind;
use xsieve_engine::reports::{Content, Entry};
use xsieve_engine::rules::Notice;
use xsieve_engine::{
    ChannelId, ChannelSpec, DeliveryId, Error, Patch, Result, Span, Status, SubscriptionId,
    SubscriptionState, Time, patched, require,
};
use xsieve_notifiers::{Message, Reach};
use xsieve_store::Batch;
use xsieve_store::tables::channel_queues;
use xsieve_store::tables::deliveries::NewDelivery;

use super::channel_edits::{CheckedChannel, SITE_ADDRESS_STAYS, count_confirmation, new_secret};
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::{ChannelKinds, addresses_for};
use crate::base::node::Node;
use crate::base::page::{Page, Paging};
use crate::base::queueing::{log_finished, send_account_email, try_afresh};
use crate::base::throttle::Throttle;
use crate::editing::{Edit, Editor};
use crate::queries::{Deliveries, DeliveryInfo};
use crate::reporting::{Renderer, Rendering, ReportReader};

/// A callback's old secret signs beside the new one for this long.
const SECRET_OVERLAP: Span = Span::hours(24);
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
    /// What it does that you may not have meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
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
        let catalog = self.catalog.current().await?;
        let (owner, checked) = self.check_new(&catalog, caller, spec)?;
        self.save(caller, owner, checked).await
    }

    /// Refuses a second channel to an address, of which [`Self::create`] only warns.
    pub async fn create_unless_duplicate(
        &self,
        caller: &Caller,
        spec: ChannelSpec,
    ) -> Result<ChannelInfo> {
        let catalog = self.catalog.current().await?;
        let (owner, checked) = self.check_new(&catalog, caller, spec)?;
        if let Some(twin) = first_channel_like(&catalog, owner, &checked.spec) {
            let label = self.kinds.label(twin);
            let cause = format!("the channel {label:?} has this address already");
            return Err(Error::invalid_setting("address", cause));
        }
        self.save(caller, owner, checked).await
    }

    fn check_new(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        mut spec: ChannelSpec,
    ) -> Result<(Owner, CheckedChannel)> {
        let owner = catalog.acting_as(caller.id(), spec.team.as_deref())?;
        if spec.team.is_some() {
            spec.team = Some(catalog.name_of(owner).into());
        }
        let checked = CheckedChannel::new(catalog, &self.kinds, caller, owner, None, spec)?;
        Ok((owner, checked))
    }

    pub async fn change(
        &self,
        caller: &Caller,
        id: ChannelId,
        patch: Patch,
    ) -> Result<ChannelInfo> {
        let catalog = self.catalog.current().await?;
        let before = catalog.own_channel(caller.id(), id)?;
        let spec = patched(&before.spec.clone().with_secrets_hidden(), &patch)?;
        let owner = before.owner;
        let checked =
            CheckedChannel::new(&catalog, &self.kinds, caller, owner, Some(before), spec)?;
        self.save(caller, owner, checked).await
    }

    async fn save(
        &self,
        caller: &Caller,
        owner: Owner,
        checked: CheckedChannel,
    ) -> Result<ChannelInfo> {
        if checked.must_confirm {
            count_confirmation(&self.node, caller, &checked.spec.address).await?;
        }
        let user = caller.id();
        let save = move |edit: &mut Edit<'_>| {
            if !edit.acts_for(user, owner) {
                return Err(Error::conflict(
                    "you have left the channel's team meanwhile",
                ));
            }
            checked.clone().save(edit)
        };
        let id = self.editor.change_by(caller, save).await?;
        self.node.wakeups.outbox.notify_one();
        self.get(caller, id).await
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

    async fn own_channel(&self, caller: &Caller, id: ChannelId) -> Result<Arc<Channel>> {
        let catalog = self.catalog.current().await?;
        catalog.own_channel(caller.id(), id).cloned()
    }

    pub async fn get(&self, caller: &Caller, id: ChannelId) -> Result<ChannelInfo> {
        let standing = channel_queues::standing(&self.node.store, id).await?;
        let failure = standing.and_then(|standing| standing.failure);
        let catalog = self.catalog.current().await?;
        let channel = catalog.own_channel(caller.id(), id)?;
        Ok(self.describe(&catalog, channel, failure))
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
        Ok(page.map(|channel| self.describe(&catalog, channel, failures.remove(&channel.id))))
    }

    fn warning_of_duplicate(&self, catalog: &Catalog, channel: &Channel) -> Option<String> {
        if channel.is_for_consumer() {
            return None;
        }
        let first = first_channel_like(catalog, channel.owner, &channel.spec)?;
        if first.id == channel.id {
            return None;
        }
        let label = self.kinds.label(first);
        Some(format!(
            "The channel {label:?} has the same address, so a subscription with both tells it \
             everything twice."
        ))
    }

    fn describe(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        failure: Option<String>,
    ) -> ChannelInfo {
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
            warning: self.warning_of_duplicate(catalog, channel),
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
        self.editor.change_by(caller, delete).await
    }

    pub async fn resend_confirmation(&self, caller: &Caller, id: ChannelId) -> Result {
        let channel = self.own_channel(caller, id).await?;
        let reach = self.kinds.require(&channel.spec.kind)?.capabilities().reach;
        require(
            reach == Reach::Personal && !channel.confirmed,
            "the address is already confirmed, or needs no confirmation",
        )?;
        count_confirmation(&self.node, caller, &channel.spec.address).await?;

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
        self.editor.change_by(caller, rotate).await?;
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
        if channel.has_unsubscribed() {
            return Err(Error::conflict(
                "this address has unsubscribed, so it gets no test; enable the channel first",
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

fn first_channel_like<'c>(
    catalog: &'c Catalog,
    owner: Owner,
    spec: &ChannelSpec,
) -> Option<&'c Arc<Channel>> {
    let mut channels = catalog.channels_owned_by(owner);
    channels.find(|channel| !channel.is_for_consumer() && channel.spec.duplicates(spec))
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
