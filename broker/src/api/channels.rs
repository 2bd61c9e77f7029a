//! Channels: making them, confirming their addresses, testing them and replacing their secrets.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use utoipa::ToSchema;
use xsieve_notifiers::{Capabilities, Message, Outcome, Role as Reach, Status, SubscriptionState};

use super::{Caller, DeliveryInfo, Page, Paging, Patch, check_line, patched};
use crate::catalog::{Catalog, Channel, Entity, Owner};
use crate::change::Edit;
use crate::outbox::{INSERT_DELIVERIES, delivery_row, note_outcome, try_afresh};
use crate::reports::{Content, Entry};
use crate::require;
use crate::rules::Notice;
use crate::store::{Batch, sql};
use crate::{
    Broker, ChannelId, ChannelSpec, DeliveryId, Error, Result, Role, Span, SubscriptionId, Time,
};

/// A webhook's old secret signs beside the new one for this long.
const SECRET_OVERLAP: Span = Span::hours(24);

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
    /// It belongs to a SOAP consumer's subscription, and can serve no other.
    pub reserved: bool,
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

fn own<'c>(catalog: &'c Catalog, caller: &Caller, id: ChannelId) -> Result<&'c Arc<Channel>> {
    catalog
        .channels
        .get(&id)
        .filter(|channel| channel.user == caller.id())
        .ok_or_else(|| id.not_found())
}

pub(super) fn new_secret(reach: Reach) -> Option<String> {
    match reach {
        Reach::Personal => None,
        Reach::Callback => Some(format!(
            "whsec_{}",
            BASE64_STANDARD.encode(rand::random::<[u8; 32]>())
        )),
        Reach::Fetched => Some(crate::ids::secret()),
    }
}

impl Edit<'_> {
    pub(super) fn remove_channel(&mut self, id: ChannelId) -> Result {
        let owners = self
            .channels
            .get(&id)
            .map(|channel| self.owners_for(channel.user))
            .unwrap_or_default();
        self.retain_channels(&owners, |other| other != id)?;
        for table in ["notices", "lanes", "outlets"] {
            self.batch
                .push(sql!(format!("DELETE FROM {table} WHERE channel = ?"), id));
        }
        self.batch.push(sql!(
            "UPDATE deliveries SET state = 'failed' WHERE channel = ? AND state = 'pending'",
            id
        ));
        self.batch.push(sql!(
            "UPDATE deliveries SET debt = NULL WHERE channel = ? AND debt IS NOT NULL",
            id
        ));
        self.remove(id.0)
    }

    /// Takes channels out of these owners' subscriptions.
    pub(super) fn retain_channels(
        &mut self,
        owners: &[Owner],
        is_kept: impl Fn(ChannelId) -> bool,
    ) -> Result {
        let all = owners
            .iter()
            .flat_map(|&owner| self.subscriptions_of(owner, SubscriptionId::default()));
        for subscription in all
            .filter(|own| !own.spec().all_channels().all(&is_kept))
            .cloned()
            .collect::<Vec<_>>()
        {
            let mut record = subscription.record.clone();
            let lists = record
                .spec
                .escalate
                .iter_mut()
                .map(|level| &mut level.channels)
                .chain([&mut record.spec.channels]);
            lists.for_each(|channels| channels.retain(|&id| is_kept(id)));
            self.put(Entity::Subscription(Box::new(record)))?;
        }
        Ok(())
    }
}

impl Broker {
    /// The kinds of channel that are set up.
    pub fn channel_kinds(&self) -> Vec<Capabilities> {
        self.kinds
            .values()
            .map(|kind| kind.channel.capabilities())
            .collect()
    }

    fn check_channel(&self, spec: &mut ChannelSpec) -> Result<Reach> {
        let carrier = &self.kind(&spec.kind)?.channel;
        let Capabilities {
            kind,
            role,
            formats,
            ..
        } = carrier.capabilities();
        check_line("address", Some(spec.address.trim()), 2000)?;
        check_line("name", spec.name.as_deref(), 200)?;
        spec.address = carrier
            .check(&spec.address)
            .map_err(|cause| Error::invalid_field("address", cause))?;
        let known = if formats.is_empty() {
            "has no formats".into()
        } else {
            format!("has these formats: {}", formats.join(", "))
        };
        require(
            spec.format
                .as_deref()
                .is_none_or(|format| formats.contains(&format)),
            format!("format: a channel of the kind {kind} {known}"),
        )?;
        let most = if role == Reach::Callback {
            1_000_000
        } else {
            1000
        };
        require(
            spec.max_items
                .is_none_or(|items| (1..=most).contains(&items)),
            format!("max_items must be from 1 to {most}"),
        )?;
        Ok(role)
    }

    fn describe_channel(&self, channel: &Channel, failure: Option<String>) -> ChannelInfo {
        let Channel {
            id,
            spec,
            verified,
            confirmed,
            disabled_because,
            secret,
            created_at,
            ..
        } = channel.clone();
        let (feed_secret, secret) = if spec.kind == "feed" {
            (secret, None)
        } else {
            (None, secret)
        };
        let url = |format| {
            feed_secret
                .as_ref()
                .map(|secret| format!("{}/feeds/{id}/{secret}/{format}", self.settings.public_url))
        };
        ChannelInfo {
            id,
            spec,
            label: channel.label(),
            reserved: channel.consumer.is_some(),
            verified,
            confirmed,
            disabled_because,
            failure,
            url: url("rss"),
            atom_url: url("atom"),
            secret,
            created_at,
        }
    }

    /// Limits what strangers can be sent: for each user, and for each address whoever asks.
    async fn allow_confirmation(&self, caller: &Caller, address: &str) -> Result {
        let refusal = "too many confirmation messages were asked for; try again later";
        self.throttle(
            &format!("confirm by {}", caller.id()),
            10,
            Span::hours(1),
            refusal,
        )
        .await?;
        self.throttle(
            &format!("confirm {}", address.to_lowercase()),
            3,
            Span::hours(24),
            refusal,
        )
        .await
    }

    pub async fn create_channel(&self, caller: &Caller, spec: ChannelSpec) -> Result<ChannelInfo> {
        let (id, created_at) = (ChannelId(self.ids.next(self.now())), self.now());
        let channel = Channel {
            id,
            user: caller.id(),
            spec: spec.clone(),
            created_at,
            ..Channel::default()
        };
        self.save_channel(caller, channel, spec, true).await
    }

    pub async fn change_channel(
        &self,
        caller: &Caller,
        id: ChannelId,
        patch: Patch,
    ) -> Result<ChannelInfo> {
        let channel = Channel::clone(own(&*self.catalog().await?, caller, id)?);
        let spec = patched(&channel.spec, &patch)?;
        require(
            spec.kind == channel.spec.kind,
            "a channel's kind cannot change; make a new channel",
        )?;
        self.save_channel(caller, channel, spec, false).await
    }

    async fn save_channel(
        &self,
        caller: &Caller,
        before: Channel,
        mut spec: ChannelSpec,
        is_new: bool,
    ) -> Result<ChannelInfo> {
        let reach = self.check_channel(&mut spec)?;
        let has_new_address = is_new || spec.address != before.spec.address;
        let must_confirm =
            has_new_address && reach == Reach::Personal && caller.0.role != Role::Admin;
        if must_confirm {
            self.allow_confirmation(caller, &spec.address).await?;
        }
        let (broker, user, id) = (self.clone(), caller.clone(), before.id);
        let save = self.change(move |edit| {
            let mut channel = if is_new {
                before.clone()
            } else {
                Channel::clone(own(edit, &user, id)?)
            };
            if channel.spec.address != before.spec.address {
                return Err(Error::conflict(
                    "the channel's address was changed meanwhile",
                ));
            }
            channel.verified = if has_new_address {
                !must_confirm
            } else {
                channel.verified
            };
            channel.confirmed &= !has_new_address;
            channel.disabled_because = channel.disabled_because.filter(|_| spec.disabled);
            (channel.spec, channel.secret) =
                (spec.clone(), channel.secret.or_else(|| new_secret(reach)));
            // A corrected address should not wait for the retry that the wrong one earned.
            try_afresh(id, edit.now, &mut edit.batch);
            if must_confirm {
                broker.enqueue_letter(&channel, "confirmation", &mut edit.batch);
            }
            edit.put(Entity::Channel(channel))
        });
        save.await?;
        self.wake_outbox.notify_one();
        self.channel(caller, id).await
    }

    pub async fn channel(&self, caller: &Caller, id: ChannelId) -> Result<ChannelInfo> {
        let failure = self
            .store
            .all(
                sql!("SELECT failure FROM outlets WHERE channel = ?", id),
                |row| row.get(0),
            )
            .await?
            .pop()
            .flatten();
        Ok(self.describe_channel(own(&*self.catalog().await?, caller, id)?, failure))
    }

    pub async fn channels(&self, caller: &Caller, paging: &Paging) -> Result<Page<ChannelInfo>> {
        let (catalog, mut failures) = (self.catalog().await?, self.channel_failures().await?);
        let page = paging.of(
            catalog
                .channels_of(caller.id())
                .filter(|own| paging.finds(&own.label())),
            |own| own.id,
        )?;
        Ok(page.map(|channel| self.describe_channel(channel, failures.remove(&channel.id.0))))
    }

    pub async fn delete_channel(&self, caller: &Caller, id: ChannelId) -> Result {
        let caller = caller.clone();
        self.change(move |edit| edit.remove_channel(own(edit, &caller, id)?.id))
            .await
    }

    pub async fn resend_confirmation(&self, caller: &Caller, id: ChannelId) -> Result {
        let channel = own(&*self.catalog().await?, caller, id)?.clone();
        let is_personal =
            self.kind(&channel.spec.kind)?.channel.capabilities().role == Reach::Personal;
        require(
            is_personal && !channel.confirmed,
            "the address is already confirmed, or needs no confirmation",
        )?;
        self.allow_confirmation(caller, &channel.spec.address)
            .await?;
        let mut batch = Batch::default();
        self.enqueue_letter(&channel, "confirmation", &mut batch);
        self.store
            .write(batch)
            .await
            .map(|()| self.wake_outbox.notify_one())
    }

    /// A feed's old link stops working at once; a webhook's old secret signs for another day.
    pub async fn rotate_secret(&self, caller: &Caller, id: ChannelId) -> Result<ChannelInfo> {
        let (broker, user) = (self.clone(), caller.clone());
        let rotate = self.change(move |edit| {
            let mut channel = Channel::clone(own(edit, &user, id)?);
            let reach = broker.kind(&channel.spec.kind)?.channel.capabilities().role;
            let old = std::mem::replace(&mut channel.secret, new_secret(reach));
            require(old.is_some(), "only webhooks and feeds have a secret")?;
            channel.retiring = old
                .filter(|_| reach == Reach::Callback)
                .map(|old| (old, edit.now + SECRET_OVERLAP));
            edit.put(Entity::Channel(channel))
        });
        rotate.await?;
        self.channel(caller, id).await
    }

    /// Makes one attempt at once, ahead of any queue, and returns it as it stands in the log.
    pub async fn test_channel(&self, caller: &Caller, id: ChannelId) -> Result<DeliveryInfo> {
        let channel = own(&*self.catalog().await?, caller, id)?.clone();
        if !channel.verified {
            return Err(Error::conflict(
                "the address is not confirmed yet; follow the link that was sent to it",
            ));
        }
        self.throttle(
            &format!("test {id}"),
            30,
            Span::hours(1),
            "too many tests of this channel; try again later",
        )
        .await?;
        let (delivery, now, subscription) = (
            DeliveryId(self.ids.next(self.now())),
            self.now(),
            SubscriptionId::default(),
        );
        let notice = Notice {
            status: Status::Test,
            at: now,
            ..Notice::default()
        }
        .saying("this channel works");
        let state = SubscriptionState {
            id: subscription.to_string(),
            name: "A test".into(),
            state: "unmatched".into(),
            ..SubscriptionState::default()
        };
        let entries = vec![Entry::new(subscription, "", "", notice)];
        let content = Content {
            entries,
            subscriptions: [(subscription, state)].into(),
            part: 1,
            parts: 1,
            ..Content::default()
        };
        let report = self
            .render_report((delivery, now), content.clone(), &caller.0, None, false)
            .await?;
        let outcome = self.send(&channel, &Message::Report(report)).await?;
        let mut batch = Batch::default();
        batch.insert(
            INSERT_DELIVERIES,
            [delivery_row(
                delivery,
                &channel,
                "test",
                now,
                &content,
                Some(&outcome),
            )],
            "",
        );
        note_outcome(id, &outcome, now, &mut batch);
        if matches!(outcome, Outcome::Delivered(_)) {
            try_afresh(id, now, &mut batch);
        }
        self.store.write(batch).await?;
        self.delivery(caller, delivery).await
    }
}
